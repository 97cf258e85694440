"""Time each kind of window as a query on DuckDB, against `transform` on the same tables.

    python benchmarks/sql_windows.py [WORD ...]

Every row of the events has a main row of its own. There are two shapes: one key with 100,000 rows,
and 10,000 keys with 100 rows each. "Growth" is the query's time over its time on a tenth of each
key's rows, which is 10 where the time is linear in them. Words choose among the windows.
"""

import sys
import time

import duckdb
import numpy as np
import pandas as pd

from featwright import Formulas, Related

WINDOWS = [
    'count_of(e, where=e.kind == "a" and e.x > 0, within="1M")',
    'share_of(e, where=e.x > 0, ago="7D")',
    'sum_of(e.x * e.y, within="30D", before="7D")',
    "mean_of(e.x)",
    'mean_of(e.x, half_life="7D")',
    "min_of(e.x, last=20)",
    "max_of(e.x, per=item)",
    "median_of(e.x)",
    "distinct_of(e.item)",
    'spread_of(e.x, within="30D")',
    "trend_of(e.x)",
    'first_of(e.x, within="30D")',
    "last_of(e.x, via=team)",
    "since_first(e)",
    "since_last(e)",
    "gap_of(e)",
    "days_of(e)",
]
SHAPES = [(1, 100_000), (10_000, 100)]


def tables(keys: int, rows: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Two years of rows, in no order."""
    rng, size = np.random.default_rng(0), keys * rows

    def moments() -> pd.DataFrame:
        seconds = pd.to_timedelta(rng.integers(0, 730 * 86_400, size), "s")
        key = rng.permutation(size) % keys
        return pd.DataFrame({"key": key, "at": pd.Timestamp("2023") + seconds})

    events = moments().assign(
        x=rng.normal(size=size),
        y=rng.lognormal(size=size),
        kind=rng.choice(list("abc"), size),
        item=rng.integers(0, size // 5, size),
        team=rng.integers(0, keys // 2 + 1, size),
    )
    return moments().assign(row=np.arange(size)), events


def fitted(text: str, keys: int):
    main, events = tables(keys, 50)
    related = [Related("e", events, on="key", time="at")]
    return Formulas({"f": text}, time="at", related=related, output="new").fit(main).plan_


def timed(plan, main: pd.DataFrame, events: pd.DataFrame, database, repeats: int):
    """The best seconds of the query and of `transform`, which must agree."""
    query = plan.to_sql("main", output="new", keys=["row"], allow_stale=True)
    in_sql, in_numpy = [], []
    for _ in range(repeats):
        start = time.perf_counter()
        found = database.execute(query).fetchnumpy()
        in_sql.append(time.perf_counter() - start)
        start = time.perf_counter()
        expected = plan.transform(main, tables={"e": events}, allow_stale=True)["f"]
        in_numpy.append(time.perf_counter() - start)
    values = np.ma.filled(found["f"], np.nan)[np.argsort(found["row"])]
    np.testing.assert_allclose(values, expected, rtol=1e-9, atol=1e-9)
    return min(in_sql), min(in_numpy)


def loaded(keys: int, rows: int):
    main, events = tables(keys, rows)
    database = duckdb.connect()
    database.from_df(main).create("main")
    database.from_df(events).create("e")
    return main, events, database


def main() -> None:
    sizes = [(loaded(keys, rows), loaded(keys, rows // 10)) for keys, rows in SHAPES]
    print(f"DuckDB {duckdb.__version__}\n")
    print("| Window | One key: SQL / transform | Growth | Many keys: SQL / transform | Growth |")
    print("|---|---|---|---|---|")
    for text in WINDOWS:
        if sys.argv[1:] and not any(word in text for word in sys.argv[1:]):
            continue
        cells = []
        for (keys, _), (whole, tenth) in zip(SHAPES, sizes, strict=True):
            plan = fitted(text, min(keys, 20))
            repeats = 2 if len(whole[0]) <= 100_000 else 1
            in_sql, in_numpy = timed(plan, *whole, repeats)
            growth = in_sql / timed(plan, *tenth, repeats)[0]
            cells += [f"{in_sql / in_numpy:.1f} ({in_sql:.2f} s)", f"{growth:.1f}"]
        print(f"| `{text}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
