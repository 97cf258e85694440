"""What it costs to refit and apply a plan of 20 features, on a made-up table of 50 columns.

python benchmarks/serving.py [--rows 1000000]

Times are CPU time, on one thread.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from featwright import Formulas

FORMULAS = [
    *(f"x{i} / x{i + 1}" for i in range(5)),
    *(f"x{i} * x{i + 1} / (x{i + 2} - x{i + 3})" for i in range(5, 9)),
    *("log(x12)", "x13 / square(x14)", "mean(x15, x16, x17)", "haversine(x18, x19, x20, x21)"),
    *("count(city)", "group_deviation(x22, shop)", "group_mean(x23, shop, city)"),
    *("target_mean(city)", "cross(shop, size)", "is_weekend(sold)", "days_between(made, sold)"),
]


def make_table(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    table = pd.DataFrame({f"x{i}": random.lognormal(size=rows) for i in range(45)})
    for name, levels in {"size": 4, "shop": 20, "city": 500}.items():
        table[name] = random.choice(np.array([f"{name}-{n}" for n in range(levels)], object), rows)
    for name in ("made", "sold"):
        table[name] = pd.Timestamp("2020") + pd.to_timedelta(random.integers(10**8, size=rows), "s")
    return table


def cpu_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    start = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - start) / repeats


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    table = make_table(parser.parse_args().rows)
    y = table["x43"] + table["x44"]
    plan = Formulas(FORMULAS).fit(table.head(10_000), y.head(10_000)).plan_

    new = table.assign(x0=table["x1"], x1=table["x0"])
    applied = cpu_seconds(partial(plan.transform, new), 2)
    print(f"transform, {len(new):,} rows: {applied:.1f} s")
    for name, fit in {
        "a refit of the plan": Formulas(plan).fit,
        "a first fit of its formulas": Formulas(FORMULAS).fit,
        "a refit with cross-fitted output": Formulas(plan).fit_transform,
    }.items():
        seconds = cpu_seconds(partial(fit, new, y))
        print(f"{name}: {seconds:.1f} s, {seconds / applied:.1f} times as long")

    row = new.head(1).to_dict("records")[0]
    for output in ("new", "numeric"):
        plan.transform_row(row, output)
        served = cpu_seconds(partial(plan.transform_row, row, output), 1000)
        as_table = cpu_seconds(partial(plan.transform, new.head(1), output), 20)
        print(
            f"transform_row, {output!r}: {served * 1000:.2f} ms, "
            f"{as_table / served:.0f} times as fast as transform on one row"
        )


if __name__ == "__main__":
    main()
