"""A column has the same kind and values from every source, at any size."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from featwright.data import Schema
from featwright.data.sources import open_source, parquet

LONG = 1234567890123456000
WAITS = [timedelta(seconds=90), timedelta(days=2)]
NOON = datetime(2024, 1, 1, 12, tzinfo=UTC)
# Two cells, their Arrow type, and their values.
COLUMNS = {
    "price": ([Decimal("1.10"), Decimal("2.35")], pa.decimal128(9, 2), [1.1, 2.35]),
    "rate": ([Decimal("1.1"), Decimal("2.35")], pa.decimal128(38, 10), [1.1, 2.35]),
    "card": ([LONG + 1, LONG + 2], pa.decimal128(38, 0), [str(LONG + 1), str(LONG + 2)]),
    "account": ([LONG + 1, LONG + 2], pa.int64(), [str(LONG + 1), str(LONG + 2)]),
    **{f"wait_{u}": (WAITS, pa.duration(u), [90, 172800]) for u in ("s", "ms", "us", "ns")},
    "tags": ([["a", "b"], ["c"]], pa.list_(pa.string()), ["['a', 'b']", "['c']"]),
    "sizes": ([[1, 2], [3]], pa.list_(pa.int64()), ["[1, 2]", "[3]"]),
    "dose": ([1.1, 2.2], pa.float32(), np.float32([1.1, 2.2]).tolist()),
    "paid": ([True, False], pa.bool_(), [1, 0]),
    "born": ([date(1970, 1, 2), date(1970, 1, 3)], pa.date32(), [86400, 172800]),
    "opens": ([time(9), time(10, 30)], pa.time64("us"), [32400, 37800]),
    "seen": (
        [NOON, NOON + WAITS[0]],
        pa.timestamp("us", "Asia/Tokyo"),
        [1704110400, 1704110490],
    ),
}
TABLE = pa.table(
    {"key": range(12)}
    | {name: pa.array([*cells, None] * 4, kind) for name, (cells, kind, _) in COLUMNS.items()}
)
PLACES = ["arrow", "polars", "pandas", "dask", "small file", "large file", "partitions"]


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    folder = tmp_path_factory.mktemp("types")
    pq.write_table(TABLE, path := folder / "table.parquet")
    typed, keys = TABLE.to_pandas(types_mapper=pd.ArrowDtype), pd.Series(range(12))
    given = {"arrow": TABLE, "polars": pl.from_arrow(TABLE), "pandas": typed, "small file": path}
    given["dask"] = dd.from_pandas(typed, npartitions=2)
    sources = {place: open_source("t", table) for place, table in given.items()}
    sources["large file"] = large = parquet.ParquetSource(path, "t")
    rows = {place: source.matching("key", keys) for place, source in sources.items()}
    rows["partitions"] = large.partitioned("key", [keys], TABLE.column_names, folder / "parts")(0)
    return {place: each.frame.sort_values("key") for place, each in rows.items()}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_plan_from_any_source_reads_every_other(frames, name):
    specs = {place: Schema.infer(frames[place][[name]])[name] for place in PLACES}
    kinds = {place: (s.kind, s.unit, s.zone, s.reading.notation) for place, s in specs.items()}
    assert kinds == dict.fromkeys(PLACES, kinds["arrow"])
    for spec in specs.values():
        values = {place: spec.values(frames[place][name]) for place in PLACES}
        assert {p: v[:2].tolist() for p, v in values.items()} == dict.fromkeys(
            PLACES, COLUMNS[name][2]
        )
        assert all(pd.isna(each[2]) for each in values.values())


def test_the_intervals_of_a_large_file_are_durations(tmp_path):
    rows = "SELECT * FROM (VALUES (1, INTERVAL '1 month 90 seconds'), (2, NULL)) AS t(key, took)"
    duckdb.sql(rows).write_parquet(str(path := tmp_path / "calls.parquet"))
    took = parquet.ParquetSource(path, "t").sample.column("took")
    assert took.tolist() == [timedelta(days=30, seconds=90), pd.NaT]


def test_a_large_file_with_decimals_beyond_duckdb_is_read_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "LARGE_FILE", 1)
    keys = pa.array([10**40 + 1, 10**40 + 2], pa.decimal256(50, 0))
    pq.write_table(pa.table({"key": keys}), path := tmp_path / "t.parquet")
    assert open_source("t", path).sample.column("key").nunique() == 2
