"""What becomes of a readable model's plan: it is shown, measured, refitted, edited and kept."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from readable_models import QUICK, REGION, TERMS, model_of, outcomes, policies
from sklearn.metrics import mean_poisson_deviance

from featwright import (
    FeatureSearch,
    FeatwrightError,
    Formulas,
    LeakWarning,
    Plan,
    ReadableClassifier,
    evaluate,
)

X, RISK = policies(seed=5)
LATER = outcomes(RISK, seed=5)


def reloaded(plan, tmp_path):
    plan.save(tmp_path / "plan.json")
    return Plan.load(tmp_path / "plan.json")


def test_a_saved_plan_describes_its_model_in_a_few_lines(tmp_path):
    model = model_of("grade")
    plan = reloaded(model.plan_, tmp_path)
    assert plan == model.plan_
    assert len(repr(plan)) < 700
    assert "10 classes of grade" in repr(plan)
    assert f"{abs(model.validation_.price):.1%}" in repr(plan)
    assert "<b>region" not in plan._repr_html_()
    assert "&lt;b&gt;region" in plan._repr_html_()


@pytest.mark.parametrize("change", [{"terms": []}, {"link": "log"}, {"monotone": {"age": "up"}}])
def test_a_recipe_that_is_not_the_plans_own_is_refused(tmp_path, change):
    model_of("bad").plan_.save(path := tmp_path / "plan.json")
    data = json.loads(path.read_text())
    path.write_text(json.dumps(data | {"recipe": data["recipe"] | change}))
    with pytest.raises(FeatwrightError, match=f"damaged.*{next(iter(change))}"):
        Plan.load(path)


def test_evaluate_measures_the_models_own_predictions():
    model, y = model_of("bad"), LATER["bad"]
    found, chances = evaluate(model.plan_, X[TERMS], y), model.predict_proba(X)[:, 1]
    assert found.engineered == pytest.approx(np.sqrt(2 * np.mean((chances - y) ** 2)))
    assert found.baseline == pytest.approx(np.sqrt(2 * y.var(ddof=0)))
    assert found.kept and found.drift < 0.1
    assert found.means == pytest.approx((chances.mean(), y.mean()))
    assert found.validated == model.validation_.readable
    assert found.calibration["rows"].sum() == len(X)
    assert found.features["name"].tolist() == model.terms_["name"].tolist()
    assert (found.features["gain"] > 0).all()
    assert "less error than the average" in repr(pickle.loads(pickle.dumps(found)))  # noqa: S301
    assert "Calibration" in found.report().html


def test_evaluate_sees_drift_a_reversed_world_and_training_rows():
    plan = model_of("bad").plan_
    drift = evaluate(plan, X.assign(age=X["age"] / 2), LATER["bad"]).features.set_index("name")
    assert drift["drift"].idxmax() == "age" and drift["drift"].max() > 0.25
    assert not evaluate(plan, X, ~LATER["bad"]).kept
    own, risk = policies()
    with pytest.warns(LeakWarning, match="the model looks better"):
        evaluate(plan, own, outcomes(risk)["bad"])


def test_evaluate_needs_the_exposure_and_known_classes():
    model, claims, years = model_of("claims"), LATER["claims"], LATER["years"]
    expected = mean_poisson_deviance(claims / years, model.predict(X), sample_weight=years)
    assert evaluate(model.plan_, X, claims, exposure=years).engineered == pytest.approx(expected)
    with pytest.raises(FeatwrightError, match="each unit of 'years'"):
        evaluate(model.plan_, X, claims)

    model, some = model_of("grade"), LATER["grade"] > "b"
    misses = model.predict_proba(X[some]) - (
        LATER["grade"][some].to_numpy()[:, None] == model.classes_
    )
    found = evaluate(model.plan_, X[some], LATER["grade"][some])
    assert found.engineered == pytest.approx(np.sqrt((misses**2).sum(axis=1).mean()))
    with pytest.raises(FeatwrightError, match="this target holds 'z'"):
        evaluate(model.plan_, X, LATER["grade"].replace("a", "z"))


@pytest.mark.parametrize("target", ["bad", "grade"])
def test_a_refit_is_the_fit_of_the_same_terms_on_those_rows(target, tmp_path):
    old = model_of(target)
    plan = reloaded(Formulas(old.plan_).fit(X[TERMS], LATER[target]).plan_, tmp_path)
    anew = ReadableClassifier(4, monotone=old.monotone, keep=old.plan_, validate=False, **QUICK)
    anew.fit(X, LATER[target])
    assert set(anew.terms_["name"]) == set(old.terms_["name"])
    assert plan.output_names() == old.plan_.output_names()
    name = "prediction" if target == "bad" else "probability_j"
    values = plan.transform(X)[name]
    np.testing.assert_allclose(values, anew.predict_proba(X)[:, -1], atol=0.02)
    assert np.abs(values - old.predict_proba(X)[:, -1]).max() > 0.05
    assert (plan.status, plan.summary) == ("refitted", {})


def test_a_refit_keeps_the_loss_the_constraint_and_any_edit():
    old = model_of("claims").plan_
    edited = old.edit(rename={"prediction": "rate"}, add={"premium": "rate * 100"})
    assert (edited.status, edited.summary) == ("validated", old.summary)
    # The young are now the safest, which the constraint does not allow.
    claims = outcomes(RISK + (X["age"].fillna(45) - 45) / 12)["claims"]
    years = outcomes(RISK)["years"]
    made = Formulas(edited).fit_transform(X, claims, exposure=years)
    assert made["rate"] @ years == pytest.approx(claims.sum(), rel=0.01)
    np.testing.assert_allclose(made["premium"], 100 * made["rate"])
    assert made["age_effect"][X["age"].dropna().sort_values().index].is_monotonic_decreasing


def test_what_would_leave_a_wrong_model_is_refused():
    model, y = model_of("bad"), LATER["bad"]
    plan, card = model.plan_, model.scorecard_plan()
    for attempt, message in [
        (lambda: plan.edit(remove="age_effect"), "part of a readable model"),
        (lambda: Formulas([plan, "age * noise"]).fit(X, y), r"keep=\[plan, formula\]"),
        (lambda: Formulas(plan).fit(X), "requires y"),
        (lambda: Formulas(plan).fit(X, y.map({True: "x", False: "y"})), "holds 'x'"),
        (lambda: Formulas(card).fit(X, y), "cannot be refitted"),
        (lambda: evaluate(card, X, y), "cannot be evaluated"),
        (lambda: evaluate(plan, X, y, "linear"), "takes no model"),
        (lambda: evaluate(plan, X, y, exposure=LATER["years"]), "fitted with one"),
    ]:
        with pytest.raises(FeatwrightError, match=message):
            attempt()


def test_a_search_keeps_a_models_terms_and_none_of_its_effects():
    search = FeatureSearch("tree", keep=model_of("bad").plan_, max_features=0, **QUICK)
    search.set_params(validate=False).fit(X, LATER["bad"])
    assert search.features_["formula"].tolist() == ["decimal_year(since)"]
    assert not search.plan_.is_model and REGION not in search.dropped_
    assert isinstance(search.transform(X), pd.DataFrame)
