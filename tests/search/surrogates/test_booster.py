"""The surrogate booster against LightGBM, and its compiled trees against a slow, obvious twin."""

import numpy as np
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor

from featwright.formulas import Target
from featwright.search.dataset import Matrices
from featwright.search.surrogates import boosting
from featwright.search.surrogates.booster import SurrogateBooster, binned


def best_cut(bins, y, rows, leaf_rows):
    """The gain and the left rows of the best of all cuts, with the blanks on either side."""
    sides = [
        (column[rows] <= edge) & ((column[rows] > 0) | with_blanks)
        for column in bins
        for edge in range(column.max() + 1)
        for with_blanks in (True, False)
    ]
    sides = [left for left in sides if min(left.sum(), (~left).sum()) >= leaf_rows]
    gains = [sum(y[rows][s].sum() ** 2 / s.sum() for s in (left, ~left)) for left in sides]
    unsplit = y[rows].sum() ** 2 / len(rows)
    return (max(gains) - unsplit, sides[np.argmax(gains)]) if gains else (0.0, None)


@pytest.mark.parametrize("columns", [1, 4, 7])
def test_a_tree_takes_the_best_cut_each_time(columns):
    rng = np.random.default_rng(columns)
    bins = rng.integers(0, 9, (columns, 300)).astype(np.uint8)
    y = np.sin(bins[0]) + (bins[-1] == 0) * bins[0] / 4 + rng.normal(0, 0.3, 300)
    leaves = [np.arange(300)]
    for _ in range(5):
        cuts = [best_cut(bins, y, rows, 8) for rows in leaves]
        place = np.argmax([gain for gain, _ in cuts])
        rows, left = leaves.pop(place), cuts[place][1]
        leaves += [rows[left], rows[~left]]
    expected = np.zeros(300)
    for rows in leaves:
        expected[rows] = y[rows].mean()

    # The same rows again as test rows, and too few rounds for a stop.
    scores, turns = np.zeros((1, 600)), np.ones((1, columns), bool)
    counts, truth = np.full(columns, 9), np.tile(y, (1, 2))
    table = boosting.Table(np.tile(bins, 2), counts, truth, np.ones(600), 300, columns)
    settings = boosting.Settings(boosting.IDENTITY, None, leaf_rows=8, rate=1.0, held_out=False)
    room = boosting.Room.of(table, leaves=6)
    boosting.boost(table, settings, turns, room, scores, np.empty((1, 300)), np.zeros(columns))
    np.testing.assert_allclose(scores[0], np.tile(expected, 2), atol=2e-3)


@pytest.mark.parametrize("task", ["regression", "counts", "two classes", "three classes"])
def test_it_is_about_as_good_as_lightgbm(task):
    rng = np.random.default_rng(0)
    X = np.c_[rng.integers(30, size=6000), rng.normal(size=(6000, 4))]
    signal = X[:, 1] * X[:, 2] / 2 + np.cos(X[:, 0] * 7) + (X[:, 3] > 1)
    X[X[:, 3] > 1, 3] = np.nan
    classes = {"two classes": ("a", "b"), "three classes": ("a", "b", "c")}.get(task, ())
    y = rng.poisson(np.exp(signal / 2)) if task == "counts" else signal + rng.normal(0, 0.5, 6000)
    y = np.digitize(y, [0, 1][: len(classes) - 1]) if classes else y
    blocks = [binned(x[:4000, None], x[4000:, None], is_category=not n) for n, x in enumerate(X.T)]
    train, test = (Target(part.astype(float), None, classes) for part in (y[:4000], y[4000:]))
    sides = map(np.hstack, zip(*blocks, strict=True))
    matrices = Matrices(*sides, tuple(range(5)), tuple("abcde"), (0,), test_target=test)
    surrogate = SurrogateBooster(16, 10, 0.15, power=1.0 if task == "counts" else None)
    ours, importance = surrogate.fit_and_predict(matrices, train)

    settings = {"num_leaves": 16, "min_child_samples": 10, "n_jobs": 1, "verbose": -1}
    objective = "poisson" if task == "counts" else None
    model = (LGBMClassifier if classes else LGBMRegressor)(objective=objective, **settings)
    model.fit(X[:4000], y[:4000], categorical_feature=[0])
    theirs = model.booster_.predict(X[4000:]).reshape(2000, -1)
    truth = y[4000:, None] == np.arange(len(classes)) if classes else y[4000:, None]
    errors = [np.square(each[:, -1] - truth[:, -1]).mean() for each in (ours, theirs)]
    assert errors[0] == pytest.approx(errors[1], rel=0.08)
    assert (importance.argmax(), importance.argmin()) == (0, 4)


def fit_on(codes, y, *, is_category, **settings):
    """Fit on the first half of the rows of some columns of bins."""
    half, width = len(y) // 2, codes.shape[1]
    train, test = (Target(part, None, ()) for part in (y[:half], y[half:]))
    bins, categorical = codes.astype(np.uint8), tuple(range(width)) if is_category else ()
    names = tuple("abcde"[:width])
    matrices = Matrices(
        bins[:half], bins[half:], tuple(range(width)), names, categorical, test_target=test
    )
    return SurrogateBooster(leaf_rows=5, **settings).fit_and_predict(matrices, train)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("levels", "odd"), [(4, [2]), (12, [2, 5, 11])])
def test_one_cut_parts_the_odd_levels_of_a_category_from_the_rest(levels, odd, sign):
    codes = np.tile(np.arange(1, levels + 1), 200)[:, None]
    y = sign * np.isin(codes[:, 0], odd).astype(float)
    predictions, _ = fit_on(codes, y, is_category=True, leaves=2, rate=1.0)
    np.testing.assert_allclose(predictions[:, 0], y[len(y) // 2 :], atol=1e-3)


def test_held_out_importance_ignores_what_helps_only_the_fitted_rows():
    codes = np.random.default_rng(0).integers(1, 9, (2000, 2))
    y = codes[:, 0] + codes[:, 1] * (np.arange(2000) < 1000) * 1.0
    y[1000:] += 4.5
    fitted, held_out = (
        fit_on(codes, y, is_category=False, leaves=4, rate=0.2, held_out=each)[1]
        for each in (False, True)
    )
    assert fitted[1] > 0.25
    assert held_out.tolist() == [1.0, 0.0]
