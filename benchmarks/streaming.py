"""Peak memory and time of `featwright apply` as the rows grow.

    python benchmarks/streaming.py [--rows 1000000 10000000] [--formats csv parquet]

The table is made up: six columns, among them a category and a date, under a plan of five features.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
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


def measure(folder: Path, suffix: str) -> tuple[float, float]:
    """CPU seconds and peak MiB of one run, in a process of its own."""
    command = [sys.executable, "-m", "featwright.cli", "apply", "plan.json", f"in.{suffix}"]
    process = subprocess.Popen([*command, "-o", f"out.{suffix}"], cwd=folder)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"apply exited with {process.returncode}")
    per_mebibyte = 2**20 if sys.platform == "darwin" else 2**10
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / per_mebibyte


def main() -> None:
    from concurrent.futures import ProcessPoolExecutor

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--formats", nargs="+", default=["csv", "parquet"])
    arguments = parser.parse_args()
    print("format          rows  CPU seconds  peak MiB")
    for suffix in arguments.formats:
        for rows in arguments.rows:
            with tempfile.TemporaryDirectory() as name:
                # Elsewhere, since a child's peak memory starts from that of its parent.
                with ProcessPoolExecutor(1) as pool:
                    pool.submit(make_files, Path(name), rows, suffix).result()
                seconds, memory = measure(Path(name), suffix)
            print(f"{suffix:8} {rows:11,} {seconds:12.1f} {memory:9.0f}", flush=True)


if __name__ == "__main__":
    main()
