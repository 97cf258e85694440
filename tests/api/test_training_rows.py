"""A transformer gives its training rows their cross-fitted values, and new rows the plan's."""

import pickle
import pickletools
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal

from featwright import Formulas, LeakWarning

pytestmark = pytest.mark.filterwarnings("error::featwright.LeakWarning")
ROWS = 600


def sellers(kind, seed=0):
    """The training rows, as many new ones with later labels, and the target."""
    rng = np.random.default_rng(seed)
    who = rng.integers(6 if kind == "coarse" else 200, size=2 * ROWS)
    table = pd.DataFrame({"seller": [f"s{code}" for code in who]})
    table["x"] = rng.normal(size=2 * ROWS) if kind == "fine" else rng.integers(4, size=2 * ROWS)
    return table[:ROWS], table[ROWS:], pd.Series(rng.normal(size=ROWS), name="income")


def fitted(X, y, **settings):
    formulas = Formulas({"usual": "target_mean(seller)"}, output="new", **settings)
    return formulas, formulas.fit_transform(X, y)


def ordinary(formulas, X):
    return pd.concat([formulas.plan_.transform(X[:1]), formulas.plan_.transform(X[1:])])


KINDS = pytest.mark.parametrize("kind", ["fine", "middling", "coarse"])


@KINDS
def test_training_rows_get_what_fit_transform_gave(kind):
    X, _, y = sellers(kind)
    _, crossed = fitted(X, y)
    formulas = Formulas({"usual": "target_mean(seller)"}, output="new").fit(X, y)
    for rows in (
        X,
        X[100:130],
        X.sample(frac=1, random_state=0),
        X.sample(900, replace=True, random_state=0),
    ):
        assert_frame_equal(formulas.transform(rows), crossed.loc[rows.index])


@KINDS
@pytest.mark.parametrize("seed", range(3))
def test_new_rows_keep_the_plans_values_though_they_equal_training_rows(kind, seed):
    X, new, y = sellers(kind, seed)
    formulas, _ = fitted(X, y)
    for rows in (new, new.reset_index(drop=True), new[:3], pd.concat([new[:1]] * 50)):
        assert_frame_equal(formulas.transform(rows), ordinary(formulas, rows))


def test_sorted_new_rows_and_a_grid_are_not_taken_for_training_rows():
    X, new, y = sellers("coarse")
    X, new = (each.sort_values(["seller", "x"], ignore_index=True) for each in (X, new))
    formulas, _ = fitted(X, y)
    assert_frame_equal(formulas.transform(new), ordinary(formulas, new))
    grid = X.drop_duplicates(ignore_index=True)
    formulas, _ = fitted(grid, y[: len(grid)])
    with warnings.catch_warnings(action="ignore"):  # the plan's few hashes cannot tell
        assert_frame_equal(formulas.transform(new[::9]), ordinary(formulas, new[::9]))


@KINDS
def test_each_row_of_a_mixture_gets_its_own(kind):
    X, new, y = sellers(kind)
    formulas, crossed = fitted(X, y)
    expected = pd.concat([ordinary(formulas, new), crossed])
    mixed = pd.concat([new, X])
    shuffled = mixed.sample(frac=0.7, random_state=0)
    assert_frame_equal(formulas.transform(shuffled), expected.loc[shuffled.index])
    for relabelled in (mixed.reset_index(drop=True), pd.concat([new.reset_index(drop=True), X])):
        np.testing.assert_array_equal(formulas.transform(relabelled), expected)


def test_distinct_rows_need_no_index_and_no_unread_column():
    X, new, y = sellers("fine")
    formulas, crossed = fitted(X.assign(key=[f"k{row}" for row in range(ROWS)]), y)
    mixed = pd.concat([X[:9], new]).sample(frac=1, random_state=0)
    expected = pd.concat([crossed, ordinary(formulas, new)]).loc[mixed.index]
    np.testing.assert_array_equal(formulas.transform(pl.DataFrame(mixed.to_dict("list"))), expected)


def test_equal_rows_that_lost_their_index_get_a_warning():
    X, _, y = sellers("middling")
    formulas, _ = fitted(X, y)
    with pytest.warns(LeakWarning, match="cannot be told from others"):
        formulas.transform(X.sample(frac=1, random_state=0, ignore_index=True))


def test_rows_in_time_and_with_blank_targets_are_as_in_fit_transform():
    X, _, y = sellers("fine")
    X = X.assign(t=np.arange(ROWS) / 2)
    with pytest.warns(match="blank target"):
        formulas, crossed = fitted(X, y.where(y < 1), time="t")
    assert crossed["usual"].isna().any()
    assert_frame_equal(formulas.transform(X[::-2]), crossed[::-2])


def test_a_pickle_keeps_them_and_names_no_inner_class():
    X, _, y = sellers("middling")
    formulas, crossed = fitted(X, y)
    formulas.transform(X)
    saved = pickle.dumps(formulas)
    loaded = pickle.loads(saved)  # noqa: S301
    assert_frame_equal(loaded.transform(X[::-1]), crossed[::-1])
    texts = {arg for _, arg, _ in pickletools.genops(saved) if isinstance(arg, str)}
    assert {text for text in texts if text.startswith("featwright.")} == {"featwright.pickling"}


def test_a_later_fit_forgets_them():
    X, new, y = sellers("fine")
    formulas, _ = fitted(X, y)
    formulas.fit(new, y)
    assert_frame_equal(formulas.transform(X), ordinary(formulas, X))
