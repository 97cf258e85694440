"""A plan that a release saved, as JSON or as a pickle, opens whole."""

import runpy

import duckdb
import pandas as pd
import pytest
from release.own_operators import OWN
from release.samples import assert_same, each, labelled_rows, load, pickled_again, unpacked
from release.tables import customers, shop_tables

from featwright import Formulas, Plan, evaluate

pytestmark = [
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning"),
    pytest.mark.filterwarnings("ignore::featwright.FeatwrightWarning"),
]

# The files of searches and of `Formulas` are only read: the plans below stand for them otherwise.
every_plan = each("plan*.pickle", "plan*.json")


@pytest.fixture
def sample(path, tmp_path):
    """With its plan as `kept`, and the other tables that the plan needs."""
    sample = load(path)
    if path.name.endswith(".json.gz"):
        sample.kept = Plan.load(unpacked(path, tmp_path), operators=OWN)
    if sample.table == "customers":
        X, y = customers()
        sample.tables = shop_tables() | {"past": X.assign(spend=y)}
    return sample


def features_of(sample):
    return sample.kept.transform(sample.new, "new", tables=sample.tables)


@each("plan*.pickle", "*.json")
def test_it_gives_the_same_values_when_saved_or_pickled_again(sample, tmp_path):
    sample.kept.save(tmp_path / "again.json")
    again = Plan.load(tmp_path / "again.json", operators=OWN)
    for plan in (sample.kept, again, pickled_again(sample.kept)):
        assert plan == sample.kept
        assert_same(plan.transform(sample.new, tables=sample.tables), sample.values)


@each("plan*.json")
def test_its_file_and_its_pickle_hold_the_same_plan(path, sample):
    assert sample.kept == load(path).kept


@every_plan
def test_it_serves_single_rows(sample):
    rows = sample.new.reset_index().to_dict("records")
    for row, values in zip(rows[:5], sample.values.to_dict("records"), strict=False):
        assert sample.kept.transform_row(row, tables=sample.tables) == pytest.approx(values)


@every_plan
def test_its_exported_python_gives_the_same_features(sample, tmp_path):
    (tmp_path / "exported.py").write_text(sample.kept.to_python(), encoding="utf-8")
    features = runpy.run_path(str(tmp_path / "exported.py"))["features"]
    tables = {"tables": sample.tables} if sample.tables else {}
    found = features(sample.new, **tables)
    pd.testing.assert_frame_equal(found, features_of(sample), check_dtype=False, rtol=1e-9)


@every_plan
def test_it_exports_every_feature_as_sql(sample):
    query = sample.kept.to_sql("t", "postgres")
    assert all(feature.name in query for feature in sample.kept.features)


@each("plan_edited.*", "plan_own.*", "plan_windows.*")
def test_its_query_gives_the_same_features(sample):
    """Only for tables of typed columns, as SQL does not read every notation."""
    database = duckdb.connect()
    for name, table in {"t": sample.new.reset_index(), **(sample.tables or {})}.items():
        database.register(name, table)
    names = {"past": "past"} if sample.tables else None
    query = sample.kept.to_sql("t", tables=names, output="new", keys="index")
    found = database.sql(query).df().set_index("index").sort_index().reset_index(drop=True)
    pd.testing.assert_frame_equal(found, features_of(sample), check_dtype=False, rtol=1e-9)


@every_plan
def test_it_is_evaluated_on_new_rows(sample):
    X, y = labelled_rows(sample, seed=1)
    result = evaluate(sample.kept, X, y, "tree", cv=2, tables=sample.tables)
    assert list(result.features["name"]) == sample.kept.output_names("new")
    assert result.baseline > 0 and result.engineered > 0


@every_plan
def test_it_is_refitted_and_edited(sample):
    plan, (X, y) = sample.kept, labelled_rows(sample)
    if any("class_rate" in str(feature.formula) for feature in plan.features):
        y = (y > y.mean()).astype(int)
    refitted = Formulas(plan).fit(X, y, tables=sample.tables).plan_
    assert [str(f.formula) for f in refitted.features] == [str(f.formula) for f in plan.features]
    names = plan.output_names("new")
    found = refitted.transform(sample.new, "new", tables=sample.tables, allow_stale=True)
    assert list(found) == names and found.notna().any().all()
    edited = plan.edit(rename={names[0]: "renamed"})
    found = edited.transform(sample.new, "new", tables=sample.tables)
    assert_same(found, features_of(sample).rename(columns={names[0]: "renamed"}))
