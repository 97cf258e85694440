"""A scorecard is read here as a person would read it: by the labels of its bands."""

import csv
import math
import re

import numpy as np
import pandas as pd
import pytest
from api.readable.books import (
    classifier,
    grade_model,
    grades,
    loan_model,
    loans,
    policies,
    regressor,
)

from featwright import Formulas
from featwright.formulas.operators.effects import decimal_year
from featwright.report.model import effect_line


def _midnight(day):
    return pd.Timestamp(day).timestamp()


def holds(band, value):
    """Whether a band's label takes in a number."""
    band = re.sub(r"\d{4}-\d\d-\d\d", lambda day: str(decimal_year(_midnight(day[0]))), band)
    band = band.replace("before", "under").replace("or later", "or more")
    for pattern, test in {
        "under (.+)": lambda end: value < end,
        "(.+) or more": lambda start: value >= start,
        "(.+) to under (.+)": lambda start, end: start <= value < end,
        "(.+) to (.+)": lambda start, end: start <= value <= end,
        "any value": lambda: True,
        "(.+)": lambda only: value == only,
    }.items():
        if found := re.fullmatch(pattern, band):
            return test(*map(float, found.groups()))
    return False


def points_by_label(bands, value, is_curve):
    if is_curve:
        found = [
            points
            for band, points in bands.items()
            if (band == "blank" if pd.isna(value) else band != "blank" and holds(band, value))
        ]
        (points,) = found
        return points
    listed = {
        name: points
        for band, points in bands.items()
        for name in next(csv.reader([band], skipinitialspace=True))
    }
    name = "blank" if pd.isna(value) else {1: "yes", 0: "no"}.get(value, value)
    return listed[name if name in listed else "any other"]


def read_off(model, card, X):
    """Each row's points for each term."""
    terms, values = model.terms_["name"], X
    if made := {name: text for name, text in model.terms_.iloc[:, :2].to_numpy() if name not in X}:
        values = X.join(Formulas(made, output="new").fit(X).transform(X))
    curves = set(model.effects_.query("kind == 'point'")["term"])
    table = {"base": card.query("term == 'base'")["points"].item()}
    for name in terms:
        bands = card[card["term"] == name].set_index("band")["points"]
        table[name] = [points_by_label(bands, each, name in curves) for each in values[name]]
    return pd.DataFrame(table)


def awkward_loans():
    """Every age, each edge of a band of usage, and what training did not have."""
    X, card = loans(300, seed=1)[0], loan_model().scorecard()
    edges = re.findall(r"[\d.]+", " ".join(card.query("term == 'usage'")["band"]))
    X.loc[: len(edges) + 2, "usage"] = [*map(float, edges), -5, 5, np.nan]
    X.loc[:99, "age"] = np.arange(100.0)
    X.loc[:9, "region"] = ["abroad", None] * 5
    return X.assign(owner=X["owner"].astype("boolean").mask(X.index % 9 == 0))


def test_the_plan_gives_each_row_the_points_of_the_band_that_its_label_names():
    model, X = loan_model(), awkward_loans()
    card, computed = model.scorecard(), model.scorecard_plan().transform(X)
    assert card["points"].dtype.kind == "i" and list(card) == ["term", "band", "points", "effect"]
    by_hand = read_off(model, card, X)
    for name in model.terms_["name"]:
        assert list(computed[f"{name}_points"]) == list(by_hand[name])
    assert list(computed)[-1] == "score" and list(computed["score"]) == list(by_hand.sum(axis=1))


@pytest.mark.parametrize(
    "scale",
    [{"points": 600, "odds": 50, "doubling": 20}, {"points": 0, "odds": 1, "doubling": -40}],
)
def test_a_score_tracks_the_log_odds_on_the_scale_that_was_asked_for(scale):
    model, X = loan_model(), loans(500, seed=2)[0]
    scores = model.scorecard_plan(**scale).transform(X)["score"]
    against = math.log(scale["odds"]) + (scores - scale["points"]) / scale["doubling"] * math.log(2)
    misses = -against - model.explain(X).sum(axis=1)
    assert abs(misses.mean()) < 0.06 and misses.std() < 0.25


def test_a_flag_says_yes_and_no():
    bands = loan_model().scorecard().query("term == 'owner'")["band"]
    assert sorted(bands) == ["blank", "no", "yes"]


def test_a_level_is_quoted_if_it_could_be_misread():
    levels = {"a, b": 0, "a": 3, "any other": 6, 'the "c"': 9}
    X = pd.DataFrame({"job": list(levels) * 30})
    y = X["job"].map(levels) + np.random.default_rng(0).normal(0, 0.1, 120)
    bands = regressor().fit(X, y).scorecard()["band"][1:]
    assert list(bands) == ['"a, b"', "a", "any other, blank", '"any other"', '"the ""c"""']


def test_each_class_has_a_card():
    model, X = grade_model(3), grades(3, 200, seed=1)[0]
    card, computed = model.scorecard(), model.scorecard_plan().transform(X)
    scores = computed[[f"score_grade_{number}" for number in range(3)]].to_numpy()
    for label, own in zip(model.classes_, scores.T, strict=True):
        assert list(read_off(model, card[card["class"] == label], X).sum(axis=1)) == list(own)
    assert np.mean(model.classes_[scores.argmax(axis=1)] == model.predict(X)) > 0.93


@pytest.mark.parametrize(("link", "unit"), [("identity", 1e-6), ("identity", 1e9), ("log", 1)])
def test_the_card_of_a_regression(link, unit):
    X, _, rate = policies(500)
    y = unit * rate * np.random.default_rng(0).lognormal(0, 0.1, 500)
    model = regressor(link=link, operators=[]).fit(X, y)
    card, scores = model.scorecard(), model.scorecard_plan().transform(X)["score"]
    assert list(read_off(model, card, X).sum(axis=1)) == list(scores)
    wanted = model.explain(X).sum(axis=1)
    assert np.corrcoef(scores, wanted)[0, 1] > 0.98
    if link == "log":
        assert np.polyfit(wanted, scores, 1)[0] == pytest.approx(20 / math.log(2), rel=0.05)


def test_the_score_does_not_take_the_name_of_an_ignored_column(on_duckdb):
    X, y, _ = loans(300)
    X = X.assign(score=-1.0)
    plan = classifier(ignore=["score"]).fit(X, y).scorecard_plan()
    found = on_duckdb(plan.to_sql("rows"), X[:5])
    assert found.columns.is_unique and list(found["score"]) == [-1] * 5
    assert list(found.iloc[:, -1]) == list(plan.transform(X[:5]).iloc[:, -1])


def test_a_term_with_two_values_has_two_bands_each_with_its_own_effect():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"months": rng.choice([36.5, 60.5], 800), "rate": rng.normal(size=800)})
    model = regressor().fit(X, 2.0 * (X["months"] > 40) + X["rate"] + rng.normal(0, 0.1, 800))
    bands = model.scorecard().query("term == 'months' and band != 'blank'")["effect"]
    effects = model.explain(X)["months"]
    assert list(bands) == pytest.approx([effects.min(), effects.max()], abs=0.02)


@pytest.mark.parametrize(
    ("unit", "zone", "first"),
    [
        ("D", None, r"2015-\d\d-\d\d"),
        ("D", "Europe/Paris", r"2015-\d\d-\d\d"),
        ("min", "Asia/Kolkata", r"2015-01-01 \d\d:00"),
        ("s", None, r"2015-01-01 00:\d\d"),
    ],
)
def test_the_bands_of_a_date_begin_at_the_local_times_that_they_name(unit, zone, first):
    rng = np.random.default_rng(0)
    steps = rng.integers(0, 2000, 800)
    X = pd.DataFrame({"opened": pd.Timestamp("2015", tz=zone) + pd.to_timedelta(steps, unit)})
    model = regressor().fit(X, steps / 100 + rng.normal(0, 0.5, 800))
    card = model.scorecard().query("term != 'base' and band != 'blank'")
    assert len(card) > 5 and re.fullmatch(f"before {first}", card["band"].iloc[0])
    starts = pd.to_datetime(card["band"].iloc[1:].str.split(" to | or ").str[0])
    starts = starts.dt.tz_localize(zone)
    for dates, points in ((starts, card[1:]), (starts - pd.Timedelta(seconds=1), card[:-1])):
        computed = model.scorecard_plan().transform(pd.DataFrame({"opened": dates}))
        assert list(computed.iloc[:, 0]) == list(points["points"])


def test_the_points_of_a_dates_curve_are_shown_in_local_time():
    rng = np.random.default_rng(0)
    steps = rng.integers(0, 300, 400)
    opened = pd.Timestamp("2015-06-02 09:00", tz="Asia/Tokyo") + pd.to_timedelta(steps, "min")
    model = regressor().fit(pd.DataFrame({"opened": opened}), steps / 30 + rng.normal(size=400))
    card = model.scorecard_plan()
    line = effect_line(card.features[0].formula, card)
    bands = model.scorecard().query("term != 'base' and band != 'blank'")["band"]
    assert re.findall(r"under (.{16})", line) == [band[:16] for band in bands[1:]]
    page = str(model.report().html)
    for pattern in (r"2015-06-02 (\d\d):", r"02 Jun (\d\d):"):  # the tables, and the axis
        hours = [int(hour) for hour in re.findall(pattern, page)]
        assert hours and min(hours) >= 8 and max(hours) <= 14


def test_no_band_ends_at_minus_zero():
    x = np.linspace(-2.53, 2.47, 400)
    model = regressor().fit(pd.DataFrame({"x": x}), x + np.resize([0.2, -0.2], 400))
    assert "-0.5 to under 0" in list(model.scorecard()["band"])


@pytest.mark.parametrize(("doubling", "likelier"), [(20, "False"), (-20, "True")])
def test_the_plan_says_which_class_a_high_score_stands_for(doubling, likelier):
    score = loan_model().scorecard_plan(doubling=doubling).features[-1]
    assert score.description.endswith(f"the likelier that default is {likelier}.")
