"""Every source answers the same questions alike."""

import pandas as pd
import pytest

from featwright import Database
from featwright.data import Schema
from featwright.data.sources import FrameSource, open_source, parquet
from featwright.data.sources.dask import followed_by
from featwright.engines import engine_for

ORDERS = pd.DataFrame({"customer": [7, 8, 7, 9, 10, 8], "amount": [1.0, 2, 3, 4, 5, 6]})
WANTED = pd.Series(["007", "9", "11"])
ENGINES = {"memory": "NumpyEngine", "disk": "ChunkedEngine", "cluster": "DaskEngine"}


@pytest.fixture(params=[*ENGINES, "database"])
def source(request, tmp_path, monkeypatch):
    table = ORDERS
    if request.param == "database":
        return Database({"orders": ORDERS}).catalog["orders"]
    if request.param == "disk":
        monkeypatch.setattr(parquet, "LARGE_FILE", 1)
        ORDERS.to_parquet(table := tmp_path / "orders.parquet")
    elif request.param == "cluster":
        table = pytest.importorskip("dask.dataframe").from_pandas(ORDERS, npartitions=2)
    opened = open_source("orders", table)
    assert opened.place == request.param
    return opened


def test_a_large_file_in_the_home_folder_stays_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "LARGE_FILE", 1)
    monkeypatch.setenv("HOME", str(tmp_path))
    ORDERS.to_parquet(tmp_path / "orders.parquet")
    assert open_source("orders", "~/orders.parquet").place == "disk"


def amounts(rows):
    return sorted(rows.column("amount"))


def test_its_columns_size_and_sample(source):
    assert source.size == 6
    assert source.header.frame.dtypes.to_dict() == ORDERS.dtypes.to_dict()
    assert len(source.header) == 0
    pd.testing.assert_frame_equal(source.sample.frame, ORDERS[: max(len(source.sample), 1)])


def test_its_rows_by_key_however_that_is_spelt(source):
    assert amounts(source.matching("customer", WANTED)) == [1, 3, 4]
    assert source.count("customer", WANTED) == 3
    parent = FrameSource(pd.DataFrame({"id": [8]}))
    assert amounts(source.under(parent, [("id", "customer")])) == [2, 6]


def test_its_partitions(source, tmp_path):
    keys = [pd.Series([7, 10]), pd.Series([8]), pd.Series([12])]
    fetch = source.partitioned("customer", keys, ["customer", "amount"], tmp_path / "parts")
    assert [amounts(fetch(number)) for number in range(3)] == [[1, 3, 5], [2, 6], []]


def test_its_engine(source):
    assert type(engine_for({"orders": source})).__name__ == ENGINES[source.place]


def test_the_latest_rows_on_disk_keep_long_keys_beside_a_blank(tmp_path):
    keys = pd.array([2**60, 2**60 + 1, None], "Int64")
    pd.DataFrame({"key": keys, "time": [1, 2, 3]}).to_parquet(path := tmp_path / "rows.parquet")
    (rows,) = parquet.ParquetSource(path, "rows").latest(["key"], ["key", "time"], 2)
    assert rows.column("key").dropna().tolist() == [2**60, 2**60 + 1]


def test_all_rows_on_a_cluster_follow_an_empty_past():
    dask = pytest.importorskip("dask.dataframe")
    own = open_source("past", dask.from_pandas(ORDERS, npartitions=2))
    both = followed_by(open_source("past", ORDERS[:0]), own, Schema.infer(ORDERS)["amount"])
    assert both.size == len(ORDERS)
