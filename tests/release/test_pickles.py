"""What users pickled with a release opens whole: it gives the same values, and does all it did."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from release.samples import assert_same, each, labelled_rows, load, name_of, pickled_again, unpacked
from release.tables import WINDOWS, customers, visits, write_large_orders
from sklearn.base import clone

from featwright import FeatureSearch, Fetch, Formulas, RandomSearch, Smart

pytestmark = [
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning"),
    pytest.mark.filterwarnings("ignore::featwright.FeatwrightWarning"),
]

SEARCHES = [
    f"{name}.pickle"
    for name in (
        *("default", "classes", "own_*", "svm", "poisson", "settings", "array", "polars", "text"),
        *("random", "fetch", "smart*", "past", "related", "dask_past"),
    )
]
FORMULAS = "formulas*.pickle"


@pytest.fixture(scope="module")
def folder_of_orders(tmp_path_factory):
    folder = tmp_path_factory.mktemp("orders")
    write_large_orders(folder / "orders.parquet")
    return folder


@pytest.fixture
def sample(path, request, monkeypatch):
    if name_of(path) == "formulas_on_disk":
        monkeypatch.chdir(request.getfixturevalue("folder_of_orders"))
    return load(path)


def settings_of(estimator):
    """As text, since tables and estimators cannot be compared with ==."""
    return {name: repr(value) for name, value in estimator.get_params().items()}


@each(*SEARCHES, FORMULAS)
def test_a_transformer_gives_the_same_values_and_pickles_again(sample):
    for transformer in (sample.kept, pickled_again(sample.kept)):
        assert_same(transformer.transform(sample.new), sample.values)
        if isinstance(sample.values, pd.DataFrame):
            assert list(transformer.get_feature_names_out()) == list(sample.values)


@each(*SEARCHES)
def test_a_search_keeps_its_results_and_reports_them(sample):
    for search in (sample.kept, pickled_again(sample.kept)):
        names, page = list(search.features_["name"]), search.report().html
        assert names == search.plan_.output_names("new")
        assert all(name in page for name in names)
        assert not set(search.dropped_) & set(search.get_feature_names_out())
        assert len(search.columns_) and len(search.history_)
        assert (search.validation_ is not None) == search.validate
        assert (search.agent_ is not None) == isinstance(search.strategy, Fetch | Smart)
        sizes = [len(plan.features) for plan in search.tradeoff_["plan"]]
        assert sizes == list(search.tradeoff_["size"])


@each(*SEARCHES)
def test_a_search_still_explains_its_features(sample):
    X, y = labelled_rows(sample)
    shares = sample.kept.importance(X[:80], y[:80])
    assert set(shares["name"][shares["generated"]]) == set(sample.kept.features_["name"])
    assert shares["share"].sum() == pytest.approx(1)


@each(*SEARCHES)
def test_a_search_clones_and_fits_again(sample):
    search, (X, y) = sample.kept, labelled_rows(sample)
    assert settings_of(clone(search)) == settings_of(search)
    if isinstance(search.strategy, RandomSearch):  # the changelog's step for an unpruned result
        search.set_params(strategy=replace(search.strategy, protocol="paper"))
    old = search.plan_
    assert search.fit(X, y).plan_ is not old
    assert len(search.features_)
    assert len(search.transform(sample.new, allow_stale=True)) == len(sample.values)


def upgraded(formulas):
    """With the changelog's step for a past's horizon that was not meant to cut related tables.

    The samples' new rows also run ten days beyond their past, so a new fit needs `allow_stale`.
    """
    return formulas.set_params(label_span=formulas.past.horizon) if formulas.past else formulas


@each(FORMULAS)
def test_formulas_clone_and_fit_again_to_the_same_values(sample):
    for formulas in (clone(sample.kept), sample.kept):
        fitted = upgraded(formulas).fit(*labelled_rows(sample))
        assert_same(fitted.transform(sample.new, allow_stale=True), sample.values)


@each("pipeline.pickle")
def test_a_pipeline_predicts_the_same_and_fits_again(sample):
    for pipeline in (sample.kept, pickled_again(sample.kept)):
        assert_same(pipeline.predict(sample.new), sample.values)
    assert clone(sample.kept).fit(*visits()).score(*visits(seed=2)) > 0.8


@each("unfitted.pickle")
def test_unfitted_transformers_fit(sample):
    kept, (X, y) = pickled_again(sample.kept), visits()
    assert "a / b" in list(kept["search"].fit(X, y).features_["formula"])
    np.testing.assert_allclose(kept["formulas"].fit_transform(X)["ratio"], X["a"] / X["b"])


@each("unfitted.pickle")
def test_settings_of_strategies_are_equal_to_new_ones(sample):
    new = [Fetch(epochs=1, workers=2), RandomSearch(1, 2), Smart(episodes=1, steps=3)]
    assert sample.kept["strategies"] == new


@each("unfitted.pickle")
def test_a_past_and_related_tables_give_the_same_windows(path, sample):
    linked = load(path.with_name("formulas_linked"))
    kept = pickled_again(sample.kept)
    formulas = Formulas(WINDOWS, time="as_of", past=kept["past"], related=kept["related"])
    fitted = upgraded(formulas).fit(*customers())
    assert_same(fitted.transform(linked.new, allow_stale=True), linked.values)


@each("unfitted.pickle")
def test_own_operators_still_compute(sample):
    X, _ = visits()
    written = {"length": "hypot(a, b)", "spread": "minus_median(a, city)"}
    found = Formulas(written, operators=sample.kept["operators"], output="new").fit_transform(X)
    np.testing.assert_allclose(found["length"], np.hypot(X["a"], X["b"]))
    np.testing.assert_allclose(found["spread"], X["a"] - X.groupby("city")["a"].transform("median"))


@each("read_table.pickle")
def test_a_table_from_a_file_is_read_as_it_was(sample):
    assert_same(Formulas(["engine / a"]).fit_transform(sample.kept), sample.values)


@each("validation.pickle", "evaluation.pickle")
def test_a_result_keeps_its_figures(sample):
    expected = {name: value for name, value in sample.values.items() if name != "features"}
    for result in (sample.kept, pickled_again(sample.kept)):
        assert {name: getattr(result, name) for name in expected} == expected


@each("evaluation.pickle")
def test_an_evaluation_still_prints_and_reports(sample):
    for evaluation in (sample.kept, pickled_again(sample.kept)):
        assert evaluation.features.to_csv() == sample.values["features"]
        page = evaluation.report().html.replace("<wbr>", "")
        assert all(name in page and name in str(evaluation) for name in evaluation.features["name"])


@each("report.pickle")
def test_a_report_keeps_its_page(sample):
    assert sample.kept.html == pickled_again(sample.kept).html == sample.values


@each("frames.pickle")
def test_the_tables_of_results_are_unchanged(sample):
    assert {name: table.to_csv() for name, table in sample.kept.items()} == sample.values


@each("tradeoff.pickle")
def test_each_plan_of_a_tradeoff_gives_the_same_values(sample):
    for plan, values in zip(sample.kept["plan"], sample.values, strict=True):
        assert_same(plan.transform(sample.new), values)


@each("agent_*.pickle")
def test_an_agent_searches_as_its_saved_file_does(path, sample, tmp_path):
    X, y = visits()

    def curve_from(policy):
        if name_of(path) == "agent_fetch":
            strategy = Fetch(epochs=1, workers=2, policy=policy)
        else:
            strategy = Smart(episodes=1, policy=policy)
        search = FeatureSearch("linear", strategy=strategy, effort="quick", validate=False)
        return list(search.fit(X[["a", "b", "city"]], y).history_["score"])

    pickled_again(sample.kept).save(tmp_path / "again.safetensors")
    released = unpacked(path.with_name(f"{name_of(path)}.safetensors.gz"), tmp_path)
    expected = curve_from(released)
    assert curve_from(sample.kept) == curve_from(tmp_path / "again.safetensors") == expected


@each("fetch.pickle", "smart*.pickle")
def test_the_agent_of_a_search_saves_and_starts_another(sample, tmp_path):
    search, file = sample.kept, tmp_path / "agent.safetensors"
    search.agent_.save(file)
    if isinstance(search.strategy, Fetch):
        assert len(search.agent_.curve)
        search.set_params(strategy=Fetch(epochs=1, workers=2, policy=file))
    else:
        search.set_params(strategy=Smart(episodes=1, policy=file))
    assert len(search.fit(*visits()).features_)


@each("plan.pickle")
def test_a_plan_loads_where_nothing_was_imported_and_needs_no_model(path):
    script = (
        "import gzip, pickle, sys\n"
        "sample = pickle.load(gzip.open(sys.argv[1]))\n"
        "sample['kept'].transform(sample['new'])\n"
        "print(sorted({'numba', 'lightgbm', 'sklearn', 'rdflib', 'jax'} & set(sys.modules)))"
    )
    command = [sys.executable, "-c", script, path]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "[]\n"
