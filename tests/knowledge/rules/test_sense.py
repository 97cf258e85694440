"""Steps that no reader could explain are refused, and their sensible neighbours are not."""

import numpy as np
import pandas as pd
import pytest
from knowledge.knowing import Known

from featwright.formulas import OPERATORS, Call, Column, parse
from featwright.search.thresholds import LEAST_SENSE

ROWS = 400


@pytest.fixture(scope="module")
def known():
    rng = np.random.default_rng(0)

    def whole(low, high):
        return rng.integers(low, high + 1, ROWS)

    def days(start, span):
        return pd.Timestamp(start) + pd.to_timedelta(whole(0, span), "D")

    month = whole(1, 12)
    columns = {
        **{name: whole(1, 300) for name in ("flight", "TrainNo", "route_number", "flights")},
        **{name: rng.uniform(1, 99, ROWS) for name in ("air_time", "delay", "x1", "x2", "income")},
        **{name: rng.choice(list("ABCD"), ROWS) for name in ("carrier", "origin", "x3")},
        "month": month,
        "wobble": np.sin(2 * np.pi * month / 12),
        "hour": whole(0, 23),
        "heading": whole(0, 359),
        "bonus_class": whole(1, 7),
        "children": whole(0, 7),
        "sleep_hours": whole(1, 24),
        "term_months": whole(1, 12),
        "loan_term": rng.choice([12, 36, 60], ROWS),
        "blood_pressure": 10 * whole(8, 18),
        "heart_rate": whole(55, 95),
        "age": whole(18, 80),
        "smoker": whole(0, 1),
        "dob": days("1950", 18_000),
        "date_built": days("1950", 18_000),
        "paid_on": days("2010", 4000),
    }
    return Known(pd.DataFrame(columns))


@pytest.mark.parametrize(
    "text",
    [
        "air_time / cycle_sin(month, 12)",
        "inverse(cycle_cos(hour, 24))",
        "1 / cycle_sin(month, 12)",
        "log(cycle_sin(month, 12))",
        "air_time / wobble",
        "x1 / group_deviation(x2, x3)",
        "group_ratio(cycle_sin(month, 12), carrier)",
        "group_mean(flight, carrier)",
        "delay / TrainNo",
        "log(route_number)",
        "target_mean(blood_pressure)",
        "count(heart_rate, carrier)",
        "group_mean(delay, age)",
        "day_of_year(dob)",
        "is_weekend(dob)",
        "cycle_sin(month(date_built), 12)",
    ],
)
def test_no_strategy_may_build_it(known, text):
    assert not known.it.permits(parse(text))
    assert known.it.interpretability(parse(text)) == 0


@pytest.mark.parametrize(
    "text",
    [
        "cycle_cos(bonus_class, 7)",
        "cycle_sin(children, 7)",
        "cycle_sin(month, 7)",
        "age + 0.4 * delay",
        "hour - 14 * smoker",
        "income / hour",
        "income / bonus_class",
        "hour * month",
        "delay + count(carrier)",
        "group_deviation(group_deviation(delay, carrier), origin)",
        "group_mean(delay, carrier, origin)",
        "group_mean(bonus_class, carrier)",
    ],
)
def test_it_is_senseless(known, text):
    assert known.it.weakest_step(parse(text)) < LEAST_SENSE


@pytest.mark.parametrize(
    "text",
    [
        "cycle_sin(hour, 12)",
        "cycle_cos(heading, 360)",
        "cycle_sin(day_of_year(paid_on), 365.25)",
        "smoker * cycle_sin(hour, 24)",
        "age * smoker",
        "hinge(bonus_class, 3)",
        "income / flights",
        "target_mean(flight)",
        "target_mean(loan_term)",
        "target_mean(children)",
        "group_mean(delay, carrier, month)",
        "year(dob)",
        "days_between(dob, paid_on)",
        "x1 + 0.4 * x2",
        "group_mean(x1, x3, carrier)",
    ],
)
def test_it_makes_sense_or_nothing_is_known_against_it(known, text):
    assert known.it.permits(parse(text))
    assert known.it.weakest_step(parse(text)) > LEAST_SENSE


def test_only_what_goes_round_has_a_period(known):
    periods = {name: known.it.period(Column(name)) for name in known.frame}
    assert {name: each for name, each in periods.items() if each} == {
        "month": 12,
        "hour": 24,
        "heading": 360,
    }


def test_only_the_year_of_a_birth_is_proposed(known):
    of_birth = [text for text in known.formulas if "(dob)" in text]
    assert set(of_birth) <= {"year(dob)"}
    assert "month(dob)" in Known({"dob": list(pd.date_range("2024", periods=60))}).formulas


@pytest.mark.parametrize("name", ["add", "divide", "multiply", "max", "group_ratio", "cross"])
def test_pairs_are_graded_together_as_they_are_alone(known, name):
    texts = ["2 * age", "delay / air_time", "count(carrier)", "cycle_sin(hour, 24)"]
    parts = [*map(Column, known.frame), *map(parse, texts)]
    alone = known.it._decomposition.sense.of
    expected = [[alone(Call(OPERATORS[name], (a, b))) for b in parts] for a in parts]
    assert known.it.sense(OPERATORS[name], parts, parts).tolist() == expected
