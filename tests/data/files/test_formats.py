"""The formats that state their own types: Parquet, Stata, SAS, SPSS and ARFF."""

import sys
from datetime import date
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from featwright import Formulas, Related, read_table
from featwright.data import Schema
from featwright.data.provenance import labels_of
from featwright.errors import InputError, MissingExtraError

pytestmark = pytest.mark.filterwarnings("error::featwright.errors.FeatwrightWarning")

KEY = 1234567890123456000


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


@pytest.mark.parametrize("kind", [pa.decimal128(38, 0), pa.decimal128(38, 9), pa.int64()])
def test_long_keys_in_parquet_keep_every_digit(kind, path):
    keys = [KEY + n for n in range(60)]
    orders = {"customer": pa.array([*keys, *keys, None]).cast(kind), "paid": np.arange(121.0)}
    pq.write_table(pa.table(orders), path)
    main = read_table(path)[:60].drop(columns="paid").assign(x=np.arange(60) * 1.5)
    assert main["customer"].tolist() == list(map(str, keys))
    related = [Related("orders", path, on="customer")]
    fitted = Formulas({"n": "count_of(orders)"}, related=related, output="new").fit(main, main["x"])
    assert set(fitted.transform(main)["n"]) == {2}


def test_long_keys_that_a_frame_holds_as_decimals_stay_apart():
    frame = pd.DataFrame({"customer": [Decimal(KEY + n % 5) for n in range(30)]})
    values = Schema.infer(frame).values(frame)["customer"]
    assert values.tolist() == [str(KEY + n % 5) for n in range(30)]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("1.15::DECIMAL(9,2)", 1.15),
        ("1.15::DECIMAL(38,9)", 1.15),
        ("true", True),
        ("'a'::ENUM('a', 'b')", "a"),
        ("'00000000-0000-0000-0000-00000000000a'::UUID", "00000000-0000-0000-0000-00000000000a"),
        ("DATE '2024-01-02'", pd.Timestamp("2024-01-02")),
        ("TIMESTAMPTZ '2024-01-02 03:00:00+02'", pd.Timestamp("2024-01-02 01:00")),
        ("['a', 'b']", "['a', 'b']"),
        ("MAP {'a': 1}", "{'a': 1}"),
        (r"'a\xFF'::BLOB", r"a\xff"),
    ],
)
def test_the_types_that_a_database_writes_to_parquet(cell, expected, path):
    duckdb.sql(f"SELECT {cell} AS c UNION ALL SELECT NULL").write_parquet(str(path))
    column = read_table(path)["c"]
    assert (column[0], column.isna().tolist()) == (expected, [False, True])


def test_the_intervals_of_parquet_are_durations(path):
    duckdb.sql("SELECT INTERVAL 90 SECOND * range AS c FROM range(3)").write_parquet(str(path))
    table = read_table(path)
    assert Schema.infer(table).values(table)["c"].tolist() == [0, 90, 180]


@pytest.mark.parametrize("encoding", [None, "PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view()])
def test_text_in_each_encoding_of_parquet(encoding, kind, path):
    table = pa.table({"c": pa.array(["oak", None, "elm", "oak"], kind)})
    pq.write_table(table, path, use_dictionary=not encoding, column_encoding=encoding)
    assert read_table(path)["c"].fillna("").tolist() == ["oak", "", "elm", "oak"]


def test_a_sas_table():
    table = read_table(Path(__file__).parents[1] / "shops.sas7bdat")
    assert table.to_dict("list") == {
        "weight": [n / 4 for n in range(50)],
        "shop": ["ab", "cd"] * 25,
    }


@pytest.mark.parametrize("version", [5, 8])
def test_a_transport_file_keeps_its_last_row_and_its_dates(version, path):
    notes = pd.DataFrame({"ID": np.arange(50.0), "NOTE": ["needs a second look"] + [""] * 49})
    pyreadstat.write_xport(notes, str(path), file_format_version=version)
    assert read_table(path)["ID"].tolist() == list(range(50))
    days = pd.DataFrame({"D": [date(2024, 1, 1)], "M": [23376.0], "T": [86400.5]})
    formats = {"M": "MONYY7.", "T": "E8601DT23.3"}
    pyreadstat.write_xport(days, str(path), file_format_version=version, variable_format=formats)
    expected = ["2024-01-01", "2024-01-01", "1960-01-02 00:00:00.5"]
    assert read_table(path).iloc[0].tolist() == list(map(pd.Timestamp, expected))


def test_two_codes_of_stata_may_share_a_label(path):
    table = pd.DataFrame({"q": np.int8([1, 2, 8, 9])})
    labels = {"q": {1: "yes", 2: "no", 8: "no answer", 9: "no answer"}}
    table.to_stata(path, write_index=False, value_labels=labels, version=118)
    answers = read_table(path)["q"]
    assert (answers.dtype, answers.tolist()) == ("category", list(labels["q"].values()))


def test_an_old_stata_file_is_read_in_the_encoding_given(path):
    saved = "Москва".encode("cp1251").decode("latin-1")
    pd.DataFrame({"city": [saved, "x"]}).to_stata(path, write_index=False, version=117)
    assert read_table(path, encoding="cp1251")["city"][0] == "Москва"
    with pytest.raises(InputError, match="no encoding"):
        read_table(path, encoding="klingon")


@pytest.mark.parametrize("unit", ["tc", "td", "tw", "tm", "tq", "th", "ty"])
def test_the_dates_of_stata(unit, path):
    days = pd.DataFrame({"day": pd.to_datetime(["2024-08-15 10:30", "1951-02-03 00:00", None])})
    days.to_stata(path, write_index=False, convert_dates={"day": unit})
    assert read_table(path)["day"].equals(pd.read_stata(path)["day"].astype("M8[us]"))


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_por])
def test_an_spss_table(write, path):
    table = pd.DataFrame({"KG": [60.5, 70], "BORN": [date(1990, 1, 2), date(1985, 3, 4)]})
    write(table, str(path), column_labels={"KG": "Body weight"})
    read = read_table(path)
    assert read.iloc[0].tolist() == [60.5, pd.Timestamp("1990-01-02")]
    assert labels_of(read) == {"KG": "Body weight"}


def test_the_value_labels_and_missing_codes_of_spss(path):
    pyreadstat.write_sav(
        pd.DataFrame({"wood": [1.0, 2, 9]}),
        str(path),
        variable_value_labels={"wood": {1: "oak", 2: "elm"}},
        missing_ranges={"wood": [9]},
    )
    assert read_table(path)["wood"].astype(object).fillna("").tolist() == ["oak", "elm", ""]


def test_a_damaged_file_or_an_absent_extra_is_named(path, monkeypatch):
    path.write_bytes(b"$FL2@(#) SPSS DATA FILE\0")
    with pytest.raises(InputError, match="SPSS file that cannot be read"):
        read_table(path)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(MissingExtraError, match=r"featwright\[stats\]"):
        read_table(path)


ARFF = """\
% A comment
@RELATION r
@attribute k {1,2}
@attribute 'the job' {clerk,'shop, owner',"Zoë's"}
@attribute x REAL
@attribute day date "dd/MM/yyyy"
@attribute note string
@data
2,clerk,0.5,01/02/2024,a
% Another
1, 'shop, owner' ,3,02/02/2024,'it\\'s'
1\t"Zoë's"\t-1\t03/02/2024\tb, {5}
"""


def test_arff_is_quoted_cell_by_cell(path):
    path.write_text(ARFF + "?,?,?,?,?\n", encoding="utf-8")
    table = read_table(path)
    assert table[:3].to_dict("list") == {
        "k": ["2", "1", "1"],
        "the job": ["clerk", "shop, owner", "Zoë's"],
        "x": [0.5, 3, -1],
        "day": list(pd.date_range("2024-02-01", periods=3)),
        "note": ["a", "it's", "b"],
    }
    assert table.iloc[3].isna().all()


@pytest.mark.parametrize(
    ("row", "cause"),
    [("{0 1}", "sparse"), ("1,clerk", "does not have 5 cells"), ("1,?,two,?,?", "'x' is real")],
)
def test_a_bad_row_of_arff_gives_its_cause(row, cause, path):
    path.write_text(ARFF + row, encoding="utf-8")
    with pytest.raises(InputError, match=cause):
        read_table(path)
