import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from featwright.atomic_write import check_output
from featwright.data import read_table
from featwright.data.files.writing import Columns, narrow_types, write_table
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
    write_table([TABLE[:1], TABLE[1:]], tmp_path / name, Columns(types=narrow_types(TABLE)))
    assert_frame_equal(read_table(tmp_path / name), TABLE, check_exact=True)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_csv_has_points_and_iso_dates(capsys):
    table = TABLE[["n", "x", "day"]][:2]
    write_table([table], None, Columns(types=narrow_types(table)))
    assert capsys.readouterr().out == "n,x,day\n1,0.30000000000000004,2024-01-02\n,-1e-300,\n"


def test_nothing_made_starts_a_formula_and_the_users_own_cells_are_unchanged(capsys):
    table = pd.DataFrame({"own": ["=A1"], "@pair": ["=A1|x"], "gap": [-1.5]})
    write_table([table], None, Columns(made=["@pair", "gap"]))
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


WITHOUT_PYARROW = """
import sys
sys.modules["pyarrow"] = None
from pathlib import Path
import polars as pl
from featwright.data import as_frame, like_input, read_table
from featwright.data.files.writing import write_table

X = pl.DataFrame({"shop": ["a", None], "price": [None, 2.5]})
write_table([as_frame(X)], Path("t.parquet"))
assert like_input(read_table("t.parquet"), X).equals(X)
"""


def test_parquet_and_polars_need_no_pyarrow(tmp_path):
    subprocess.run([sys.executable, "-c", WITHOUT_PYARROW], cwd=tmp_path, check=True)
