"""Featwright beside its peers: the same split, the same model, one core each.

python benchmarks/peers.py DATA named --peers openfe tabprep skrub autofeat featuretools

Each peer is installed in a virtual environment of its own on first use. Times leave out imports
and compiling, on both sides. A peer is compared only on the tables that it finishes.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import venv
import warnings
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import protocol
import yardstick
from ledger import RUNS, Ledger
from matplotlib.figure import Figure
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

PACKAGES = {
    "openfe": ["openfe==0.0.12", "matplotlib", "scikit-learn<1.6", "pandas<3", "pyarrow"],
    "tabprep": ["autogluon.tabular==1.6.3", "lightgbm"],
    "skrub": ["skrub"],
    "autofeat": ["autofeat==2.1.3", "scikit-learn==1.5.2"],
    "featuretools": ["featuretools==1.31.0", "pandas==2.2.3", "numpy<2.3", "setuptools<80"],
    "mlforecast": ["mlforecast"],
    "tsfresh": ["tsfresh"],
    "ebm": ["interpret-core==0.7.8"],
}
# Those for one table with no time. `other_rows.py` runs the rest.
PEERS = ("openfe", "tabprep", "skrub", "autofeat", "featuretools")
OURS = {"featwright": {}, "featwright quick": {"effort": "quick"}}
# Rows times columns squared, beyond which a peer is not started: it would take many minutes.
LARGEST = {"openfe": 2_100_000, "autofeat": 60_000, "featuretools": 60_000}
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def python_of(peer: str, folder: Path) -> Path:
    home = folder.absolute() / peer
    python, installed = home / "bin" / "python", home / "installed"
    if not installed.exists():
        venv.create(home, with_pip=True, clear=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PACKAGES[peer]], check=True)
        installed.touch()
    return python


def run_worker(python: Path, folder: Path, limit: float, script: str) -> str | None:
    """Why it failed, if it did."""
    command, log = [python, Path(__file__).absolute().with_name(script)], folder / "log"
    with log.open("w") as out:
        settings = {"cwd": folder, "env": os.environ | ONE_THREAD, "stdout": out, "stderr": out}
        worker = subprocess.Popen(command, process_group=0, **settings)
    try:
        # OpenFE exits with 0 on an error.
        worker.wait(limit)
        return None if (folder / "result.npz").exists() else log.read_text()[-300:] or "crashed"
    except subprocess.TimeoutExpired:
        return f"stopped after {limit:g} s"
    finally:
        if worker.poll() is None:
            os.killpg(worker.pid, signal.SIGKILL)  # OpenFE has processes of its own
            worker.wait()


def made_by_worker(folder: Path) -> tuple[pd.DataFrame, float]:
    """Its table, and the seconds that it took."""
    result = dict(np.load(folder / "result.npz"))
    as_text = dict.fromkeys(np.flatnonzero(result["coded"]), str)
    return pd.DataFrame(result["values"]).astype(as_text), float(result["seconds"])


def peer_trial(
    peer: str, split: protocol.Split, seed: int, args: argparse.Namespace
) -> dict[str, Any]:
    table = split.table
    dates = [name for name in table.entry.get("dates", []) if name in split.train]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        inputs = {
            "train": split.train,
            "test": split.test,
            "target": split.y_train.rename("target"),
        }
        for stem, rows in inputs.items():
            rows.to_csv(folder / f"{stem}.csv", index=False)
        job = {"peer": peer, "task": table.task, "dates": dates}
        (folder / "job.json").write_text(json.dumps(job))
        if failure := run_worker(python_of(peer, args.venvs), folder, args.limit, "peer_worker.py"):
            return {"failure": failure}
        both, seconds = made_by_worker(folder)
    rows = len(split.train)
    after = protocol.measure(args.model, replace(split, train=both[:rows], test=both[rows:]))
    return {
        "seconds": seconds,
        "features": both.shape[1] - split.train.shape[1],
        **yardstick.against(yardstick.raw(args.suite, args.model, split, seed), after),
    }


def summary(runs: pd.DataFrame) -> pd.DataFrame:
    """Over the tables that a peer finished, each as the mean of the splits that it finished."""
    figures = ["seconds", "features", "gain", "error_cut"]
    finished = {
        who: rows.set_index(["table", "seed"])[figures]
        for who, rows in runs.dropna(subset="gain").groupby("who")
    }
    lines = {}
    for peer in finished.keys() - OURS.keys():
        theirs = finished[peer].groupby("table").mean()
        lines[peer] = {
            "tables": len(theirs),
            "of": runs["table"][runs["who"] == peer].nunique(),
            "median seconds": theirs["seconds"].median(),
            "median features": theirs["features"].median(),
            "gain": theirs["gain"].mean(),
            "error cut": theirs["error_cut"].mean(),
            "over 2% worse": (theirs["error_cut"] < -2).sum(),
        }
        for who in finished.keys() & OURS.keys():
            ours = finished[who].loc[finished[peer].index].groupby("table").mean()
            lines[peer] |= {
                f"{who}: gain": ours["gain"].mean(),
                f"{who}: error cut": ours["error_cut"].mean(),
                f"{who}: over 2% worse": (ours["error_cut"] < -2).sum(),
                f"{who}: times faster": gmean(theirs["seconds"] / ours["seconds"]),
            }
    return pd.DataFrame(lines).sort_index(axis=1)


def plot(runs: pd.DataFrame, path: Path) -> None:
    cuts = runs.pivot_table("error_cut", "table", "who").sort_values("featwright")
    figure = Figure(figsize=(7.5, 0.24 * len(cuts) + 1), layout="constrained")
    axes = figure.subplots()
    axes.barh(cuts.index, cuts["featwright"], color="#0072b2", label="featwright")
    for peer, marker, colour in (("tabprep", "D", "#d55e00"), ("openfe", "x", "black")):
        if peer in cuts:
            axes.plot(cuts[peer], cuts.index, marker, color=colour, markersize=5, label=peer)
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.set_xlabel("cut in error on held-out rows, %")
    axes.margins(y=0.01)
    axes.legend(frameon=False, loc="lower right")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("suite")
    parser.add_argument("--model", choices=protocol.MODELS, default="tuned")
    parser.add_argument("--seeds", type=int, nargs="+", default=[3, 4, 5])
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--only", nargs="+", default=[], metavar="TABLE")
    parser.add_argument(
        "--limit", type=float, default=150, help="seconds for one peer on one table"
    )
    parser.add_argument("--venvs", type=Path, default=RUNS / "venvs")
    parser.add_argument("--plot", type=Path)
    args, ledger, runs = parser.parse_args(), Ledger("peers"), []
    warnings.simplefilter("ignore")
    yardstick.warm_up()
    for seed, name in product(args.seeds, args.only or protocol.index(args.data, args.suite)):
        split = protocol.load(args.data, args.suite, name).split(seed)
        trials = {
            peer: partial(peer_trial, peer, split, seed, args)
            for peer in args.peers
            if split.train.size * split.train.shape[1] <= LARGEST.get(peer, np.inf)
        }
        for who, settings in OURS.items():
            trials[who] = partial(yardstick.trial, args.suite, args.model, split, seed, settings)
        key = {"suite": args.suite, "model": args.model, "seed": seed, "table": name}
        with threadpool_limits(1):
            runs += [ledger.run(key | {"who": who}, trial) for who, trial in trials.items()]
        print(name, file=sys.stderr)
    table = pd.DataFrame(runs)
    print(table.pivot_table("error_cut", "table", "who").round(1).to_string())
    print(summary(table).round(3).to_string())
    if args.plot:
        plot(table, args.plot)


if __name__ == "__main__":
    main()
