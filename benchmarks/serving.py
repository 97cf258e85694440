"""What it costs to refit, apply and query a plan of 20 features, on 50 made-up columns.

python benchmarks/serving.py [--rows 1000000]

Times are CPU time, on one thread.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import duckdb
import numpy as np
import pandas as pd

from featwright import Formulas, Plan

FORMULAS = [
    *(f"x{i} / x{i + 1}" for i in range(5)),
    *(f"x{i} * x{i + 1} / (x{i + 2} - x{i + 3})" for i in range(5, 9)),
    *("log(x12)", "x13 / square(x14)", "mean(x15, x16, x17)", "haversine(x18, x19, x20, x21)"),
    *("count(city)", "group_deviation(x22, shop)", "group_mean(x23, shop, city)"),
    *("target_mean(city)", "cross(shop, size)", "is_weekend(sold)", "days_between(made, sold)"),
]


# The arithmetic alone, and one group of 40 keys.
ONE_GROUP = [*FORMULAS[:13], "group_deviation(x22, region)"]


def make_table(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    table = pd.DataFrame({f"x{i}": random.lognormal(size=rows) for i in range(44)})
    for name, levels in {"size": 4, "shop": 20, "city": 500, "region": 40}.items():
        table[name] = random.choice(np.array([f"{name}-{n}" for n in range(levels)], object), rows)
    for name in ("made", "sold"):
        table[name] = pd.Timestamp("2020") + pd.to_timedelta(random.integers(10**8, size=rows), "s")
    return table


def cpu_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    start = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - start) / repeats


def as_sql(plan: Plan, table: pd.DataFrame) -> None:
    """Each side starts from a table in its own memory, and ends with columns."""
    database = duckdb.connect(config={"threads": 1})
    database.from_df(table).create("sales")
    for output in ("new", "table"):
        query = plan.to_sql("sales", output=output)
        ours = cpu_seconds(partial(plan.transform, table, output), 3)
        theirs = cpu_seconds(lambda query=query: database.sql(query).to_arrow_table(), 3)
        print(
            f"{len(plan.features)} features, {output!r}: transform {ours:.2f} s, "
            f"DuckDB {theirs:.2f} s, {theirs / ours:.1f} times as long"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    table = make_table(parser.parse_args().rows)
    y = table["x42"] + table["x43"]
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

    as_sql(Formulas(ONE_GROUP).fit(table.head(10_000)).plan_, new)
    as_sql(plan, new)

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
