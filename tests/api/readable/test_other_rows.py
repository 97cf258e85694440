"""Terms from text, from the past, from related tables and from a database."""

import pickle

import numpy as np
import pandas as pd
import pytest
from api.readable.books import classifier, formulas, regressor
from api.test_other_rows import PAST, X, Y, related, stores
from shop_database import CHURN, END

from featwright import Database, FeatwrightError, Question


def test_text():
    rng = np.random.default_rng(0)
    words = np.array([f"word{chr(97 + k)}{chr(97 + j)}" for k in range(8) for j in range(8)])
    is_late = rng.random(700) < 0.4
    notes = [" ".join([*rng.choice(words, 7), "overdue" if e else "fine"]) for e in is_late]
    table = pd.DataFrame({"note": notes, "noise": rng.normal(size=700)})
    y = 3 * is_late + rng.normal(0, 0.5, 700)
    model = regressor(validate=True).fit(table[:500], y[:500])
    assert "note" in formulas(model)[0] and model.score(table[500:], y[500:]) > 0.85
    # LightGBM is given the words too.
    assert model.validation_.lightgbm < 0.7 and 0.4 < model.validation_.readable < 0.7


def test_the_past():
    table, y = stores()
    model = regressor(time="week", past=PAST, split="auto", validate=True)
    model.fit(table[:1250], y[:1250])
    assert "past.sales" in formulas(model)[0] and model.split_.startswith("In time")
    # A week's step is 3, which nothing that is known beforehand can beat.
    assert 2.7 < model.validation_.readable < 5 and model.validation_.lightgbm < 9
    new = table.drop(columns="margin")[1250:]
    fresh = model.predict(new, {"past": table.assign(sales=y)})
    assert 2.7 < np.std(fresh - y[1250:]) < 6
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(new[:25]), fresh[:25])  # noqa: S301
    with pytest.raises(FeatwrightError, match="stale"):
        model.predict(new[-25:])


def test_related_tables():
    model = regressor(time="cutoff", related=related(), split="auto").fit(X[:400], Y[:400])
    assert "lines.amount" in formulas(model)[0] and model.score(X[400:], Y[400:]) > 0.8
    tables = {each.name: each.table for each in related()}
    computed = model.plan_.transform(X[400:], tables=tables)["prediction"]
    np.testing.assert_array_equal(computed, model.predict(X[400:]))


def test_a_question(shop_frames):
    shop = Database(shop_frames)
    question = Question(shop, **CHURN, every="60D")
    model = classifier(3, split="auto").fit(question)
    assert any("invoices" in each or "lines" in each for each in formulas(model))
    assert model.split_.startswith("In time")
    rows = question.rows_at(END)
    applied = model.plan_.apply(shop, END).set_index("id").loc[rows["id"]]
    np.testing.assert_allclose(applied["prediction"], model.predict_proba(rows)[:, 1])
    points = model.scorecard_plan().apply(shop, END).set_index("id").loc[rows["id"]]
    assert points["score"].corr(applied["log_odds"]) < -0.95
