"""What a committee reads: the terms, their effects, and each row's explanation and reasons."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from api.readable.books import (
    classifier,
    effects,
    formulas,
    grade_model,
    grades,
    loan_model,
    loans,
    regressor,
)
from scipy.special import logit, softmax

NEW, _, LOG_ODDS = loans(400, seed=1)
NEW.index = NEW.index[::-1] + 1000


def test_the_planted_terms_are_found_and_no_other():
    terms = loan_model().terms_
    assert set(terms["formula"]) == {"usage", "age", "region", "owner", "decimal_year(opened)"}
    assert terms["importance"].is_monotonic_decreasing
    assert terms["importance"].sum() == pytest.approx(1)
    assert (terms["stability"] > 0.8).all()
    misses = loan_model().explain(NEW).sum(axis=1).to_numpy() - LOG_ODDS
    assert np.sqrt(np.mean(misses**2)) < 0.35


def test_an_explanation_adds_up_to_the_log_odds():
    model = loan_model()
    parts = model.explain(NEW)
    assert list(parts) == [*model.terms_["name"], "base"] and parts.index.equals(NEW.index)
    np.testing.assert_allclose(parts.sum(axis=1), logit(model.predict_proba(NEW)[:, 1]))
    against = model.explain(NEW, label=False)
    np.testing.assert_allclose(against.sum(axis=1), logit(model.predict_proba(NEW)[:, 0]))


def test_each_class_has_its_own_explanation():
    model, X = grade_model(3), grades(3, 100, seed=1)[0]
    scores = np.column_stack([model.explain(X, label=c).sum(axis=1) for c in model.classes_])
    np.testing.assert_allclose(softmax(scores, axis=1), model.predict_proba(X))
    np.testing.assert_allclose(model.explain(X).sum(axis=1), scores.max(axis=1))


@pytest.mark.parametrize("label", [True, False, "grade 0", "grade 2"])
def test_reasons_are_the_terms_furthest_above_their_training_average(label):
    model, train = (loan_model(), loans()[0]) if label in (0, 1) else (grade_model(3), grades(3)[0])
    rises = (model.explain(train, label=label) - model.explain(train, label=label).mean())[:200]
    reasons = model.reasons(train[:200], count=7, label=label)
    assert list(reasons) == [f"reason_{place}" for place in range(1, 8)]
    for (_, row), given in zip(rises.iterrows(), reasons.to_numpy(), strict=True):
        named = [each for each in given if each is not None]
        assert list(given[: len(named)]) == named
        assert row[named].is_monotonic_decreasing and (row[named] > 0).all()
        assert (row.drop(named) < 0.01).all()


def test_by_default_the_reasons_are_for_the_likeliest_of_several_classes():
    model, X = grade_model(3), grades(3, 60, seed=1)[0]
    for label in model.classes_:
        own = X[model.predict(X) == label]
        pd.testing.assert_frame_equal(model.reasons(own), model.reasons(own, label=label))


def test_curves_are_short_flat_beyond_the_data_and_have_a_blank():
    model = loan_model()
    for term in ("usage", "age"):
        points = effects(model, term).query("kind == 'point'")
        assert 2 <= len(points) <= 8
        beyond = model.explain(NEW[:3].assign(**{term: [-1e9, 1e9, np.nan]}))[term]
        blank = effects(model, term).query("kind == 'blank'")["effect"].item()
        assert list(beyond) == [points["effect"].iloc[0], points["effect"].iloc[-1], blank]
    ages = model.explain(NEW[:2].assign(age=[45, np.nan]))["age"]
    assert ages.iloc[1] - ages.iloc[0] == pytest.approx(2.5, abs=0.6)


def test_alike_categories_merge_against_a_reference():
    rng = np.random.default_rng(0)
    truth = dict(zip("abcdefghijkl", [0] * 6 + [2] * 3 + [-2] * 3, strict=True))
    X = pd.DataFrame({"job": rng.choice(list(truth), 6000)})
    model = regressor().fit(X, X["job"].map(truth) + rng.normal(0, 1, 6000))
    levels = effects(model, "job").query("kind == 'level'").set_index("value")
    assert levels["effect"].nunique() <= 6
    reference = levels.groupby("effect")["rows"].sum().idxmax()
    assert reference == 0 and not levels.query("effect == 0")[["low", "high"]].any(axis=None)
    assert levels["effect"].to_dict() == pytest.approx(truth, abs=0.15)


def test_what_training_never_saw_has_the_average_effect_and_is_no_reason():
    model = loan_model()
    unseen = NEW[:20].assign(region="abroad", owner=None, usage=np.nan)
    terms = ["region", "owner", "usage"]
    average = model.explain(loans()[0])[terms].mean()
    assert model.explain(unseen)[terms].iloc[0].to_dict() == pytest.approx(dict(average), abs=0.01)
    assert not model.reasons(unseen).isin(terms).any(axis=None)


def test_bands_cover_the_truth_about_nine_times_in_ten():
    covered = []
    for seed in range(16):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({"wave": rng.uniform(0, 5, 500), "line": rng.uniform(0, 1, 500)})
        truths = {"wave": np.sin, "line": lambda x: 2 * x}
        y = np.sin(X["wave"]) + 2 * X["line"] + rng.normal(0, 0.7, 500)
        model = regressor(2, keep=list(X), link="identity").fit(X, y)
        for name, truth in truths.items():
            points = effects(model, name).query("kind == 'point'")
            centred = truth(points["value"].astype(float)) - truth(X[name]).mean()
            covered += list(centred.between(points["low"], points["high"]))
    assert 0.82 < np.mean(covered) < 0.98


def test_nothing_names_anybody():
    rng = np.random.default_rng(0)
    who = np.r_[rng.integers(0, 20, 900), 1000 + np.arange(100) // 4]
    X = pd.DataFrame({"seller": [f"u{k}@example.com" for k in who]})
    X["wage"], X["children"] = rng.lognormal(10, 0.5, 1000).round(2), rng.integers(0, 4, 1000)
    X.loc[7, ["wage", "children"]] = 987_654.32, 17
    y = rng.normal(0, 2, 1100)[who] + 3 * np.log(X["wage"]) + X["children"] + rng.normal(size=1000)
    model = regressor(monotone={"wage": 1}).fit(X, y)
    assert {"seller", "wage", "children"} <= set(formulas(model))
    plans = model.plan_, model.scorecard_plan()
    texts = [json.dumps(plan.__getstate__(), default=str) for plan in plans]
    texts += [model.plan_.to_sql("t"), model.effects_.to_csv(), model.scorecard().to_csv()]
    words = set(re.findall(r"[\w.@]+", " ".join(texts)))
    assert "u7@example.com" in words
    assert words.isdisjoint([*X["seller"][who >= 1000], *(f"{each:.2f}" for each in X["wage"])])
    assert 17 not in list(effects(model, "children")["value"])


def test_a_column_or_a_kept_formula_may_be_called_base():
    X, y, _ = loans(600)
    column = classifier(operators=[]).fit(X.rename(columns={"usage": "base"}), y)
    formula = classifier(1, keep={"base": "usage * 100"}).fit(X, y)
    for model, table in ((column, X.rename(columns={"usage": "base"})), (formula, X)):
        parts = model.explain(table)
        assert parts.columns.is_unique and parts["base"].nunique() == 1
        assert parts["base_2"].nunique() > 100
        assert list(model.scorecard()["term"]).count("base") == 1
