"""Time and peak memory to fit and apply a plan over a Parquet file of events, in fresh processes.

Each main row has 50 events, and its target follows their total in the 30 days before it.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from featwright import FeatureSearch, Plan, Related

EVENTS_A_ROW, BLOCK = 50, 50_000
START, DAY = np.datetime64("2025-01-01", "s"), 86_400


def generate(folder: Path, rows: int) -> None:
    """Every block of the file has events of all the customers, as a log does."""
    rng = np.random.default_rng(0)
    cut_off, recent = rng.integers(120, 360, rows) * DAY, np.zeros(rows)
    fields = {"customer": pa.int64(), "at": pa.timestamp("s"), "amount": pa.float64()}
    with pq.ParquetWriter(folder / "events.parquet", pa.schema(fields)) as file:
        for _ in range(rows // BLOCK):
            size = BLOCK * EVENTS_A_ROW
            customer, at = rng.integers(rows, size=size), rng.integers(360 * DAY, size=size)
            amount, age = rng.gamma(2, 20, size).round(2), cut_off[customer] - at
            recent += np.bincount(customer, amount * ((age > 0) & (age <= 30 * DAY)), rows)
            file.write_table(pa.table([customer, START + at, amount], names=list(fields)))
    main = {
        "customer": np.arange(rows),
        "as_of": START + cut_off,
        "age": rng.integers(18, 80, rows),
    }
    pd.DataFrame(main).assign(y=recent + rng.normal(0, 40, rows)).to_parquet(
        folder / "main.parquet"
    )


def measure(step: str, folder: Path) -> dict:
    started = time.perf_counter()
    X, events = pd.read_parquet(folder / "main.parquet"), folder / "events.parquet"
    y = X.pop("y")
    if step == "fit":
        related = [Related("events", events, on="customer", time="at")]
        plan = FeatureSearch(time="as_of", related=related, verbose=0).fit(X, y).plan_
        plan.save(folder / "plan.json")
    else:
        plan = Plan.load(folder / "plan.json")
        plan.transform(X, "new", tables={"events": events})
    return {
        "rows": len(X),
        "step": step,
        "seconds": round(time.perf_counter() - started, 1),
        "GiB": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, 2),
        "features": [str(feature.formula) for feature in plan.features],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for rows in parser.parse_args().rows:
            with tempfile.TemporaryDirectory() as folder:
                pool.apply(generate, (Path(folder), rows))
                for step in ("fit", "apply"):
                    print(pool.apply(measure, (step, Path(folder))), flush=True)


if __name__ == "__main__":
    main()
