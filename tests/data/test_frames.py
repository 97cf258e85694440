import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from featwright.data import Schema, as_frame, like_input
from featwright.data.limits import MAX_COLUMNS
from featwright.data.names import numbered_repeats
from featwright.errors import InputError


def test_names_become_unique_text_and_the_input_is_untouched():
    X = pd.DataFrame([[1, 2, 3]], columns=[0, "a", "a"], index=["row"])
    assert list(as_frame(X).columns) == ["0", "a", "a.1"]
    assert list(X.columns) == [0, "a", "a"]
    assert list(X.index) == ["row"]


def test_a_numbered_name_never_takes_a_given_one():
    assert numbered_repeats(["a", "a", "a.1", "a"]) == ["a", "a.2", "a.1", "a.3"]


def test_a_list_keeps_its_numbers_beside_text():
    frame = as_frame([[1.5, "a"], [2.5, "b"]])
    assert frame.to_dict("list") == {"x0": [1.5, 2.5], "x1": ["a", "b"]}


def test_an_array_is_not_copied():
    X = np.zeros((5, 3))
    assert np.shares_memory(as_frame(X)["x1"].to_numpy(), X)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.arange(3), "Reshape your data"),
        ([[1, 2], [3]], "rows of one length"),
        (np.ones((2, 2), dtype=complex), "Complex data not supported"),
        (np.empty((12, 0)), r"0 feature\(s\) \(shape=\(12, 0\)\) while a minimum of 1 is required"),
        (np.empty((0, 3)), r"0 sample\(s\)"),
        (sparse.eye(3, format="csr"), "sparse"),
        ("loans.csv", "read_table"),
        (pl.LazyFrame({"a": [1]}), "collect"),
        (np.zeros((1, MAX_COLUMNS + 1)), "the limit is 20,000"),
    ],
)
def test_what_is_no_table_is_refused(X, message):
    with pytest.raises(InputError, match=message):
        as_frame(X)


def test_the_result_takes_the_container_of_the_input():
    result = pd.DataFrame({"f": [1.0, np.nan]})
    assert list(like_input(result, pd.DataFrame({"a": [1, 2]}, index=[7, 7])).index) == [7, 7]
    assert like_input(result, [[1], [2]]).shape == (2, 1)
    assert like_input(result, pl.DataFrame({"a": [1, 2]}))["f"].to_list() == [1.0, None]


def test_polars_columns_are_typed_and_come_back():
    X = pl.DataFrame(
        {
            "n": [1, None, 3],
            "shop": pl.Series(["1", "2", None], dtype=pl.Categorical),
            "ok": [True, None, False],
            "at": ["2024-01-01T02:00+02:00", None, "2024-03-01T00:00+00:00"],
        }
    ).with_columns(pl.col("at").str.to_datetime("%Y-%m-%dT%H:%M%z", time_zone="Europe/Paris"))
    schema = Schema.infer(as_frame(X))
    assert list(schema.kinds.values()) == ["number", "category", "boolean", "date"]
    back = like_input(schema.typed(as_frame(X)), X)
    assert back.row(0) == (1.0, "1", 1.0, pd.Timestamp("2024-01-01"))
    assert back.row(1) == (None, "2", None, None)
