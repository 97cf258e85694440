from datetime import time
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

from featwright.atomic_write import check_output
from featwright.data import read_table
from featwright.data.files.writing import narrowed, write_table
from featwright.errors import InputError

TABLE = pd.DataFrame(
    {
        'a "b", c': [None, 'say "hi",\nthen go', "é"],
        "n": [1.0, np.nan, 3.0],
        "x": [0.1 + 0.2, -1e-300, np.nan],
        "day": np.array(["2024-01-02", "NaT", "1999-12-31"], "M8[us]"),
        "at": np.array(["2024-01-02T03:04:05.25", "2024-01-02", "NaT"], "M8[us]"),
    }
)


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.csv.gz", "t [1].PARQUET"])
def test_blocks_are_read_back_as_the_whole_table(name, tmp_path):
    columns = narrowed(TABLE).items()
    blocks = [{name: cells[rows] for name, cells in columns} for rows in (slice(1), slice(1, 3))]
    write_table(blocks, tmp_path / name)
    assert_frame_equal(read_table(tmp_path / name), TABLE, check_exact=True)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_csv_has_points_and_iso_dates(capsys):
    table = TABLE[["n", "x", "day"]][:2]
    write_table([narrowed(table)], None)
    assert capsys.readouterr().out == "n,x,day\n1,0.30000000000000004,2024-01-02\n,-1e-300,\n"


@pytest.mark.parametrize("cell", ["", "a,b", 'a"b', "a\nb", "a\rb"])
def test_only_the_cell_that_needs_quotes_gets_them(cell, tmp_path):
    table = pd.DataFrame({"text": ["plain", None, cell], "x": [2.0, None, 0.5]})
    write_table([table, table.iloc[:0], table.iloc[1:2]], tmp_path / "t.csv")
    quoted = '"' + cell.replace('"', '""') + '"'
    written = (tmp_path / "t.csv").read_bytes().decode()
    assert written == f"text,x\nplain,2.0\n,\n{quoted},0.5\n,\n"


def test_nothing_made_starts_a_formula_and_the_users_own_cells_are_unchanged(capsys):
    table = pd.DataFrame({"own": ["=A1"], "@pair": ["=A1|x"], "gap": [-1.5]})
    write_table([table], None, made=["@pair", "gap"])
    assert capsys.readouterr().out == "own,'@pair,gap\n=A1,'=A1|x,-1.5\n"


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_a_failure_midway_leaves_the_old_file(name, tmp_path):
    def blocks():
        yield TABLE
        raise InputError("the second block is bad")

    (tmp_path / name).write_text("old")
    with pytest.raises(InputError, match="second block"):
        write_table(blocks(), tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_an_input_is_recognised_under_another_name(tmp_path):
    (tmp_path / "in.csv").write_text("a\n1\n")
    (tmp_path / "link.csv").symlink_to(tmp_path / "in.csv")
    with pytest.raises(InputError, match="never written over"):
        check_output(tmp_path / "link.csv", [tmp_path / "in.csv"])


def test_csv_spells_every_type_of_parquet(capsys):
    columns = {
        "whole": pa.array([12345678901234.0, None]),
        "short": pa.array([1.1, np.inf], pa.float32()),
        "at": pa.array([0, 1500], pa.timestamp("ms", "Asia/Tokyo")),
        "clock": pa.array([time(10), time(0, 0, 1, 500000)]),
        "paid": pa.array([Decimal(0), None], pa.decimal128(20, 8)),
        "tags": pa.array([["a", "b"], []]),
        "note": pa.array(["", None]),
    }
    write_table([columns], None)
    assert capsys.readouterr().out.splitlines()[1:] == [
        '12345678901234.0,1.1,1970-01-01 00:00:00+00,10:00:00,0.00000000,"[""a"", ""b""]",""',
        ",inf,1970-01-01 00:00:01.5+00,00:00:01.5,,[],",
    ]


@pytest.mark.parametrize(
    ("cells", "form", "expected"),
    [
        (["1", None, "-2"], None, pa.int64()),
        (["1", "2.5", "3.0"], None, pa.float64()),
        (["1", "1.10"], None, pa.string()),
        (["1", " 1.10"], "number", pa.float64()),
        (["1", "007"], None, pa.string()),
        (["1", "2"], "text", pa.string()),
        (["2024-01-02", None], None, pa.date32()),
        (["2024-01-02", "2024-01-02T03:04:05.25"], "date", pa.timestamp("us")),
        (["TRUE", "false"], None, pa.bool_()),
        (["true", "0"], None, pa.string()),
        ([None], "number", pa.float64()),
        ([None], None, pa.string()),
    ],
)
def test_parquet_types_text_only_where_no_cell_of_any_block_changes(
    cells, form, expected, tmp_path
):
    blocks = (pd.DataFrame({"c": [cell]}) for cell in cells)
    write_table(blocks, tmp_path / "t.parquet", untyped={"c": form})
    assert pq.read_schema(tmp_path / "t.parquet").field("c").type == expected


def test_csv_spells_a_time_with_no_end_as_databases_do(capsys):
    write_table([{"until": pa.array([2**63 - 1, 1 - 2**63], pa.timestamp("us"))}], None)
    assert capsys.readouterr().out == "until\ninfinity\n-infinity\n"


def test_parquet_keeps_names_that_differ_only_in_case(tmp_path):
    write_table([pd.DataFrame({"t": [1], "T": [2]})], tmp_path / "t.parquet")
    assert pq.read_schema(tmp_path / "t.parquet").names == ["t", "T"]
