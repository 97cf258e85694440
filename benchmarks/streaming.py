"""Peak memory and time of `featwright apply` as the rows grow.

    python benchmarks/streaming.py [--rows 1000000 10000000] [--formats csv parquet]
        [--release RELEASE/src] [--repeats 1]

The table is made up: six columns, among them a category and a date, under a plan of five features.
A release needs its `benchmarks` folder beside its `src`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path

BLOCK_ROWS = 200_000
FORMULAS = (
    "price / area",
    "price * units",
    "group_mean(price, shop)",
    "target_mean(shop)",
    "weekday(day)",
)


def make_files(folder: Path, rows: int, suffix: str) -> None:
    import numpy as np
    import pandas as pd

    from featwright.api.fitting import fit_plan
    from featwright.data import Schema
    from featwright.data.files.writing import narrowed, write_table
    from featwright.formulas import Target, parse
    from featwright.plan.value import Feature

    rng = np.random.default_rng(0)
    shops = np.array([f"shop {number}" for number in range(500)], dtype=object)

    def blocks(total: int) -> Iterator[pd.DataFrame]:
        for start in range(0, total, BLOCK_ROWS):
            size = min(BLOCK_ROWS, total - start)
            yield pd.DataFrame(
                {
                    "id": np.arange(start, start + size),
                    "shop": rng.choice(shops, size),
                    "day": np.datetime64("2020-01-01") + rng.integers(0, 1500, size),
                    "price": rng.uniform(1, 100, size).round(2),
                    "area": rng.uniform(10, 200, size).round(1),
                    "units": rng.integers(1, 20, size),
                }
            )

    training = next(blocks(20_000))
    schema = Schema.infer(training)
    features = [Feature(f"f{i}", parse(f), "", None, 1, "user") for i, f in enumerate(FORMULAS)]
    target = Target(rng.normal(size=len(training)))
    fit_plan(schema, schema.values(training), target, features).save(folder / "plan.json")
    write_table(map(narrowed, blocks(rows)), folder / f"in.{suffix}")


def make_files_with(source: Path, folder: str, rows: int, suffix: str) -> None:
    """Run the `make_files` that lies beside a source, since only an older plan opens in both.

    It has a process of its own, since a child's peak memory starts from that of its parent.
    """
    script = f"from streaming import Path, make_files; make_files(Path(), {rows}, {suffix!r})"
    paths = os.pathsep.join(map(str, (source, source.parent / "benchmarks")))
    environment = os.environ | {"PYTHONPATH": paths}
    subprocess.run([sys.executable, "-c", script], cwd=folder, env=environment, check=True)


def measure(folder: Path, suffix: str, source: Path) -> dict[str, float]:
    """One run, in a process of its own."""
    command = [sys.executable, "-m", "featwright.cli", "apply", "plan.json", f"in.{suffix}"]
    environment, started = os.environ | {"PYTHONPATH": str(source)}, time.perf_counter()
    process = subprocess.Popen([*command, "-o", f"out.{suffix}"], cwd=folder, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"apply exited with {process.returncode}")
    return {
        "wall seconds": time.perf_counter() - started,
        "CPU seconds": usage.ru_utime + usage.ru_stime,
        "peak MiB": usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--formats", nargs="+", default=["csv", "parquet"])
    parser.add_argument("--release", type=Path, help="another release's src, to run beside ours")
    parser.add_argument("--repeats", type=int, default=1)
    args = parser.parse_args()
    sources = {"release": args.release.resolve()} if args.release else {}
    sources["today"] = Path(__file__).resolve().parents[1] / "src"
    runs = []
    for suffix, rows in product(args.formats, args.rows):
        with tempfile.TemporaryDirectory() as name:
            make_files_with(sources.get("release", sources["today"]), name, rows, suffix)
            for _, (code, source) in product(range(args.repeats), sources.items()):
                case = {"format": suffix, "rows": rows, "code": code}
                runs.append(case | measure(Path(name), suffix, source))
    print(summary(runs))


def summary(runs: list[dict[str, object]]) -> str:
    import pandas as pd

    medians = pd.DataFrame(runs).groupby(["format", "rows", "code"]).median()
    table = medians.stack().unstack("code")
    if "release" in table:
        table["today / release"] = table["today"] / table["release"]
    return table.round(2).to_string()


if __name__ == "__main__":
    main()
