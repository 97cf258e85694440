from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from search.planted import ratio_table

from featwright import FeatureSearch
from featwright.search import steady, validation
from featwright.search.round import Round


@pytest.mark.parametrize(("rows", "scored"), [(160, 160), (800, 200)])
def test_a_clear_gain_ends_validation_only_on_enough_rows(rows, scored):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-2, 2, (rows, 3)), columns=list("abc"))
    y = X["a"] * X["b"] + rng.normal(0, 0.4, rows)
    search = FeatureSearch("linear", max_order=1, knowledge=False).fit(X, y)
    assert search.validation_.kept
    assert search.validation_.rows == scored


@pytest.mark.parametrize(
    ("rows", "effort", "scored"),
    [(800, "normal", 400), (1200, "normal", 300), (1200, "thorough", 1200)],
)
def test_one_fold_that_finds_nothing_ends_validation_only_on_enough_rows(rows, effort, scored):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.uniform(1, 2, rows)})
    search = FeatureSearch(effort=effort, knowledge=False).fit(X, X["a"] + rng.normal(0, 0.2, rows))
    assert search.features_.empty
    assert search.validation_.rows == scored


@pytest.mark.parametrize(("rows", "folds"), [(400, 4), (1200, 1)])
def test_a_line_that_loses_on_a_small_table_gets_every_fold(monkeypatch, rows, folds):
    compare = validation.compare_on_holdout

    def losing(*args):
        result = compare(*args)
        return replace(result, engineered=result.without + 3, undropped=result.without + 3)

    monkeypatch.setattr(validation, "compare_on_holdout", losing)
    search = FeatureSearch("linear", max_order=1, knowledge=False, n_jobs=1).fit(*ratio_table(rows))
    assert search.validation_.rows == folds * rows // 4
    assert search.features_.empty


@pytest.mark.parametrize(("noise", "rounds"), [(0.05, 2), (2.5, 1)])
def test_a_quick_search_goes_on_only_after_a_large_gain(monkeypatch, noise, rounds):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-2, 2, (1500, 3)), columns=list("abc"))
    y = X["a"] * X["b"] * 0.7 + rng.normal(0, noise, 1500)
    begun = []
    monkeypatch.setattr(steady, "Round", lambda *args: begun.append(args) or Round(*args))
    search = FeatureSearch("linear", effort="quick", knowledge=False, validate=False).fit(X, y)
    assert search.features_["formula"][0] == "a * b"
    assert len(begun) == rounds


def held_out(monkeypatch, shifts):
    """Replace each fold's predictions by the truth plus noise, to which features do `shifts`."""
    compare, rng, left = validation.compare_on_holdout, np.random.default_rng(0), iter(shifts)

    def planted(problem, *args):
        result = compare(problem, *args)
        truth = problem.data.truth[result.rows]
        misses = rng.normal(0, 0.1, truth.shape)
        engineered = truth + next(left)(misses)
        return replace(result, without=truth + misses, engineered=engineered, undropped=engineered)

    monkeypatch.setattr(validation, "compare_on_holdout", planted)
    monkeypatch.setattr(validation, "_gain_of_features", lambda _: 0.0)


def halved(misses):
    return misses / 2


def halved_but_for_one(misses):
    """A slight gain in all, since one wild row takes back nearly all that the others gain."""
    better = misses / 2
    better[0] = np.sqrt(0.98 * np.square(misses).sum() - np.square(better).sum())
    return better


@pytest.mark.parametrize(
    ("shifts", "scored", "searched"),
    [([halved], 2500, 7500), ([halved_but_for_one, halved, halved, halved], 10_000, 10_000)],
)
def test_a_large_table_gets_more_folds_where_a_few_rows_hide_a_gain(
    monkeypatch, shifts, scored, searched
):
    held_out(monkeypatch, shifts)
    search = FeatureSearch("tree", max_order=1, knowledge=False).fit(*ratio_table(10_000))
    assert search.validation_.kept
    assert (search.validation_.rows, search.result_.searched_rows) == (scored, searched)


@pytest.mark.parametrize(("effort", "kept"), [("normal", False), ("thorough", True)])
def test_a_thorough_search_goes_on_after_one_fold_without_a_gain(monkeypatch, effort, kept):
    held_out(monkeypatch, [lambda misses: misses, halved, halved, halved])
    search = FeatureSearch("tree", effort=effort, max_order=1, knowledge=False)
    assert search.fit(*ratio_table(3000)).validation_.kept == kept


def test_a_thorough_search_tries_what_only_the_folds_found(monkeypatch):
    shortlist = Round.shortlist
    monkeypatch.setattr(
        Round, "shortlist", lambda self, ranker: shortlist(self, ranker) * (self.cache.rows < 800)
    )
    search = FeatureSearch("tree", effort="thorough", max_order=1, knowledge=False)
    search.fit(*ratio_table(800))
    assert (search.features_["formula"][0], search.result_.searched_rows) == ("a / b", 800)
