import numpy as np
import pandas as pd
import polars as pl
import pytest
from search.planted import formulas, quick, ratio_table

from featwright import FeatwrightError, FeatwrightWarning
from featwright.api.target import read_target

X, Y = ratio_table(noise=0.05)
HIGH = (Y > 1).to_numpy()


@pytest.fixture(scope="module")
def expected():
    found = formulas(quick().fit(X, HIGH.astype(int)))
    assert found
    return found


@pytest.mark.parametrize(
    "y",
    [
        HIGH.tolist(),
        pd.DataFrame({"high": HIGH}),
        np.where(HIGH, "yes", "no"),
        pd.Series(np.where(HIGH, "yes", "no"), dtype="category"),
        pd.Series(HIGH, dtype="boolean", index=np.arange(400)[::-1]),
        pd.Series(HIGH, index=np.zeros(400)),
        pl.Series(HIGH),
    ],
    ids=["list", "frame", "strings", "category", "shuffled index", "repeated index", "polars"],
)
def test_any_form_gives_the_same_features(y, expected):
    assert formulas(quick().fit(X, y)) == expected


@pytest.mark.parametrize("model", ["lightgbm", "linear"])
def test_a_class_of_one_row_fits_with_a_warning(model):
    y = pd.qcut(Y, 4, labels=list("abcd")).astype(str)
    y[0] = "e"
    with pytest.warns(FeatwrightWarning, match=r"single row.*'e'"):
        assert quick(model).fit(X, y).validation_.rows


def test_rows_with_a_blank_target_are_left_out_but_transformed():
    search = quick()
    with pytest.warns(FeatwrightWarning, match="50 rows have a blank target"):
        assert len(search.fit_transform(X, Y.mask(X.index < 50))) == 400
    assert formulas(search) == formulas(quick().fit(X[50:], Y[50:]))


def test_under_twenty_rows_nothing_is_added():
    with pytest.warns(FeatwrightWarning, match="needs 20 rows and has 12"):
        result = quick().fit_transform(X[:12], Y[:12])
    pd.testing.assert_frame_equal(result, X[:12])


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["yes"] * 400, "one class only, 'yes'"),
        (np.full(400, 2.5), "one value only"),
        (np.full(400, np.nan), "blank on every row"),
        (Y.mask(X.index == 3, np.inf), "infinity"),
        (Y[:10], "X has 400 rows but y has 10"),
        (np.c_[Y, Y], "1d array"),
        ("price", r"table\['price'\]"),
        (Y.astype(object).mask(X.index == 3, "see note"), "'see note'"),
        ([f"row {row}" for row in range(400)], "400 classes"),
        (pd.Series(pd.date_range("2020", periods=400)), "numbers or class labels"),
    ],
)
def test_a_bad_target_is_named(y, message):
    with pytest.raises(FeatwrightError, match=message):
        quick().fit(X, y)


def test_weights_decide_which_rows_matter():
    first_half = X.index < 200
    y = Y.where(first_half, X["n0"] / X["n1"] + Y - X["a"] / X["b"])
    for weights, formula in ((first_half + 0.001, "a / b"), (~first_half + 0.001, "n0 / n1")):
        assert formulas(quick(validate=False).fit(X, y, sample_weight=weights))[0] == formula


def test_one_blank_target_is_counted_in_the_singular():
    table, y = ratio_table(60)
    with pytest.warns(FeatwrightWarning, match="1 row has a blank target"):
        quick("linear", max_features=0).fit(table, [None, *y[1:]])


CODES = np.arange(240) % 12


@pytest.mark.parametrize(
    "y",
    [
        [f"{code:03d}" for code in CODES],
        pd.Series(CODES).astype("category"),
        pd.Categorical(CODES),
        pd.DataFrame({"grade": pd.Categorical(CODES)}),
        pl.Series(CODES.astype(str), dtype=pl.Categorical),
    ],
    ids=["padded", "series", "categorical", "frame", "polars"],
)
def test_labels_that_look_like_numbers_are_classes(y):
    assert len(read_target(y, 240, "auto")[0].classes) == 12


def test_plain_numbers_as_text_are_still_a_quantity():
    assert not read_target(CODES.astype(str), 240, "auto")[0].classes


def test_small_counts_are_a_quantity_by_their_name_and_are_doubted_without_one():
    counts = np.random.default_rng(0).poisson(0.3, 2000)
    assert not read_target(counts, 2000, "auto", "ClaimNb")[0].classes
    with pytest.warns(FeatwrightWarning, match="looks like a count"):
        assert read_target(counts, 2000, "auto", "y")[0].classes
