"""FeatureSearch among scikit-learn's tools, and as a program that others run."""

import os
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from search.planted import formulas, quick, ratio_table, shop_table
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from featwright.search.selection import Selection

X, Y = ratio_table(noise=0.05)

EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": (
        "Repeating a row puts its copies in different folds, which weighting it does not."
    ),
}
small = pytest.mark.filterwarnings("ignore::featwright.FeatwrightWarning")


@small
@estimator_checks.parametrize_with_checks(
    [quick("tree")], expected_failed_checks=lambda _: EXPECTED_FAILURES
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@small
@pytest.mark.parametrize(
    "check",
    [
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
    ],
)
def test_the_checks_that_scikit_learn_leaves_out(check):
    getattr(estimator_checks, check)("FeatureSearch", quick("tree"))


def test_in_a_grid_search_over_a_pipeline():
    pipeline = make_pipeline(quick("linear"), Ridge())
    grid = GridSearchCV(pipeline, {"featuresearch__max_features": [0, 3]}, cv=2).fit(X, Y)
    assert grid.best_params_ == {"featuresearch__max_features": 3}
    assert grid.best_score_ > 0.98


def test_each_kind_of_table_comes_back_as_it_went_in():
    indexed = X.set_axis(np.arange(400)[::-1] * 2)
    frame = quick().fit_transform(indexed, Y)
    assert frame.index.equals(indexed.index)
    polars = quick().fit_transform(pl.DataFrame(X.to_dict("list")), Y)
    assert polars.columns == list(frame.columns)
    np.testing.assert_array_equal(polars.to_numpy(), frame)
    array = quick().fit_transform(X.to_numpy(), Y)
    assert isinstance(array, np.ndarray)
    np.testing.assert_allclose(array[:, -1], frame.iloc[:, -1])


def test_the_results_have_the_promised_shape():
    search = quick().fit(X, Y)
    assert list(search.features_) == [
        *("name", "formula", "description", "inputs", "unit"),
        *("interpretability", "search_gain", "source", "stability"),
    ]
    assert list(search.columns_) == ["name", "kind", "concept", "unit", "note"]
    assert list(search.history_) == ["evaluations", "seconds", "score"]
    assert search.history_["score"].is_monotonic_increasing
    assert quick(validate=False).fit(X, Y).validation_ is None


def test_useless_columns_are_set_aside_with_a_note():
    table = X.assign(
        a=X["a"].mask(X.index % 5 == 0),
        empty=np.nan,
        constant=7,
        row_id=np.arange(400),
        remark=[f"a long remark, number {row}, that nobody wrote twice" for row in range(400)],
    )
    search = quick().fit(table, Y)
    aside = search.columns_.set_index("name").loc["empty":]
    assert list(aside["kind"]) == ["empty", "constant", "id", "text"]
    assert aside["note"].str.len().gt(0).all()
    assert np.isfinite(search.transform(table).to_numpy()).all()


def test_fitting_on_its_own_output_overwrites_and_repeats_nothing():
    first = quick(output="table", drop=False).fit_transform(X, Y)
    again = quick(output="table", drop=False)
    second = again.fit_transform(first, Y)
    assert second.columns.is_unique
    pd.testing.assert_frame_equal(second[first.columns], first)
    assert "a / b" not in formulas(again)


def test_an_interrupted_fit_keeps_the_best_so_far(monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Selection, "prune", interrupt)
    search = quick()
    with pytest.raises(KeyboardInterrupt):
        search.fit(X, Y)
    assert "a / b" in formulas(search)
    assert (search.plan_.status, search.validation_) == ("interrupted", None)


def mixed_table():
    table, y = shop_table(400, shops=20)
    return pd.concat([table, X], axis=1), y + 2 * Y


def test_two_jobs_give_the_plan_of_one():
    plans = [quick(n_jobs=n_jobs).fit(*mixed_table()).plan_ for n_jobs in (1, 2)]
    assert plans[0].features
    assert plans[0] == plans[1]


def test_fits_on_threads_leave_the_warning_filters_as_they_were():
    before = list(warnings.filters)
    quick("forest", n_jobs=4, max_order=1).fit(X, Y)
    assert warnings.filters == before


def test_two_unguarded_scripts_at_once_give_that_plan_and_leave_no_files(tmp_path):
    tests = Path(__file__).parents[1]
    script = (
        f"import sys; sys.path.insert(0, {str(tests)!r})\n"
        "from api.test_estimator import mixed_table, quick\n"
        "print(quick(n_jobs=2).fit(*mixed_table()).plan_)"
    )
    tmp_path.chmod(0o555)
    runs = [
        subprocess.Popen(
            [sys.executable, "-c", script],
            cwd=tmp_path,
            env=os.environ | {"PYTHONHASHSEED": seed},
            stdout=subprocess.PIPE,
            text=True,
        )
        for seed in "12"
    ]
    expected = str(quick().fit(*mixed_table()).plan_)
    assert [run.communicate()[0].strip() for run in runs] == [expected, expected]
    assert not list(tmp_path.iterdir())


def test_an_interrupted_search_has_every_result(monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("featwright.api.feature_search.run", interrupt)
    search, (table, y) = quick(), ratio_table(100)
    with pytest.raises(KeyboardInterrupt):
        search.fit(table, y)
    assert search.agent_ is None
    assert set(search.importance(table, y)["name"]) == set(table)
