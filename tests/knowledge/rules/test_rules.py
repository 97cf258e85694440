import pickle
import subprocess
import sys

import pytest
from knowledge.knowing import Known, dates

from featwright.formulas import OPERATORS, Call, Column, Constant, Operator, parse

SOME = (1, 100)
COLUMNS = {
    **dict.fromkeys(["load_kg", "tare_kg", "trip_km", "leg_miles", "mystery", "other"], SOME),
    **dict.fromkeys(["price_usd", "fee_eur", "income", "inventory", "sales", "temperature"], SOME),
    "farm_income": SOME,
    "heading": (0, 360),
    "latitude": (40, 50),
    "longitude": (5, 15),
    "year": (1990, 2020),
    "age": (18, 80),
    "weight": (50, 100),
    "height": (150, 190),
    "postal_code": (10_000, 99_999),
    "shop": ["north", "south", "east"],
    "day": dates("2024-01-01"),
}
ALLOWED = [
    "load_kg + tare_kg",
    "load_kg / trip_km",
    "load_kg + mystery",
    "load_kg + farm_income",
    "price_usd + income",
    "trip_km + 1.609 * leg_miles",
    "load_kg / trip_km - tare_kg / trip_km",
    "year - age",
    "latitude + 0.4 * longitude",
    "group_sum(sales, shop)",
    "group_mean(inventory, shop)",
    "group_mean(sales, postal_code)",
    "sin(heading)",
    "sin(mystery)",
    "sin(load_kg / tare_kg)",
    "log(load_kg)",
    "load_kg > 50",
]
MEANINGLESS = [
    "load_kg + trip_km",
    "load_kg + 0.4 * trip_km",
    "trip_km + leg_miles",
    "price_usd - fee_eur",
    "income - age",
    "load_kg > trip_km",
    "max(load_kg, tare_kg, trip_km)",
    "load_kg * tare_kg + load_kg",
    "log(mystery * (load_kg + trip_km))",
    "group_mean(load_kg, shop) - trip_km",
    "group_sum(inventory, shop)",
    "group_sum(2 * inventory, shop)",
    "group_sum(temperature, shop)",
    "postal_code * mystery",
    "log(year)",
    "mystery / latitude",
    "sin(load_kg)",
    "cos(income)",
]
ILL_FORMED = ["log(day)", "shop + 1", "month(mystery)", "sqrt(log(day))"]


@pytest.fixture(scope="module")
def it():
    return Known(COLUMNS).it


@pytest.mark.parametrize("text", ALLOWED)
def test_sense_is_permitted(it, text):
    assert it.permits(parse(text))
    assert 0 < it.interpretability(parse(text)) <= 1


@pytest.mark.parametrize("text", MEANINGLESS)
def test_nonsense_is_masked(it, text):
    assert not it.permits(parse(text))
    assert it.interpretability(parse(text)) == 0


@pytest.mark.parametrize("settings", [{"rules": False}, {"knowledge": False}])
def test_without_rules_only_kinds_forbid(settings):
    it = Known(COLUMNS, **settings).it
    assert all(it.permits(parse(text)) for text in MEANINGLESS)
    assert not any(it.permits(parse(text)) for text in ILL_FORMED)


@pytest.mark.parametrize("name", ["add", "divide", "above", "group_sum", "cross", "days_between"])
def test_the_mask_says_what_permits_says(it, name):
    left = [*map(Column, COLUMNS), parse("load_kg + trip_km"), parse("2 * year")]
    right = [*left[::2], parse("log(day)")]
    expected = [[it.permits(Call(OPERATORS[name], (a, b))) for b in right] for a in left]
    assert it.mask(OPERATORS[name], left, right).tolist() == expected


def test_the_mask_of_one_input_and_of_none(it):
    columns = [Column("heading"), Column("load_kg")]
    assert it.mask(OPERATORS["sin"], columns, [Constant(0)]).tolist() == [[True], [False]]
    assert it.mask(OPERATORS["add"], [], columns).shape == (0, 2)


def test_a_users_operator_is_judged_by_its_concept(it):
    args = (Column("load_kg"), Column("trip_km"))
    assert it.permits(Call(Operator("mix", max, ("number", "number"), concept="Odd"), args))
    assert not it.permits(
        Call(Operator("sum2", max, ("number", "number"), concept="Addition"), args)
    )


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("load_kg / trip_km", "kg/km"),
        ("price_usd / square(trip_km)", "USD/km^2"),
        ("sqrt(trip_km * trip_km)", "km"),
        ("1 / trip_km", "1/km"),
        ("load_kg + 0.5 * tare_kg", "kg"),
        ("group_mean(load_kg, shop)", "kg"),
        ("load_kg / days_between(day, day)", "kg/day"),
        ("load_kg / tare_kg", None),
        ("load_kg * mystery", None),
        ("log(load_kg)", None),
    ],
)
def test_units_propagate(it, text, unit):
    assert it.unit(parse(text)) == unit


def test_interpretability_follows_equations_5_and_6(it):
    texts = ("log(mystery)", "mystery / other", "mystery * other")
    log, divide, times = (it.interpretability(parse(text)) for text in texts)
    assert log == OPERATORS["log"].interpretability
    expected = {
        "mystery": 1,
        "log(mystery) / other": divide * log,
        "log(log(mystery) / other)": log * divide * log,
        "weight / square(height / 100)": 1,
        "weight / square(height)": 1,
        "log(weight / square(height))": log,
        # The best path leads through the body mass index, though it is not written so.
        "mystery * weight / square(height)": times,
    }
    assert {text: it.interpretability(parse(text)) for text in expected} == pytest.approx(expected)


def test_the_decomposition_graph_has_each_step_once(it):
    edges = it.decomposition([parse("log(mystery / other)"), parse("mystery / other")])
    assert edges == (
        ("mystery", "mystery / other", "divide"),
        ("other", "mystery / other", "divide"),
        ("mystery / other", "log(mystery / other)", "log"),
    )
    text = "mystery * weight / square(height)"
    assert ("weight / square(height / 100)", text, "multiply") in it.decomposition([parse(text)])


def test_the_semantic_vector_stays_within_the_vocabulary(it):
    assert it.concepts(Column("weight")) >= {"BodyWeight", "Mass", "Quantity", "MassUnit", "number"}
    assert it.concepts(Column("mystery")) == {"number"}
    assert it.concepts(parse("load_kg + tare_kg")) == {"number", "MassUnit"}
    formulas = [*map(Column, COLUMNS), *(feature.formula for feature in it.inferred)]
    assert set().union(*map(it.concepts, formulas)) <= set(it.vocabulary)


def test_it_crosses_to_another_process():
    columns = COLUMNS | {"country": ["France", "Chile"], "a_1": SOME, "cut1": SOME, "cut2": SOME}
    it = Known(columns | {"cut3": SOME}).it
    copy = pickle.loads(pickle.dumps(it))  # noqa: S301
    assert copy.inferred == it.inferred
    assert [copy.permits(parse(text)) for text in (ALLOWED[0], MEANINGLESS[0])] == [True, False]


def test_only_what_is_needed_is_loaded():
    script = """
import sys, pandas
from featwright.knowledge import understand
from featwright.knowledge.ontology.index import shipped_graph
from featwright.data import Schema
table = pandas.DataFrame({"water": [1.5, 2.5], "cement": [3.5, 4.0]})
schema = Schema.infer(table)
assert not understand(schema, schema.values(table), knowledge=False).inferred
assert shipped_graph.cache_info().misses == 0
assert understand(schema, schema.values(table)).inferred
assert not {"rdflib", "pint", "holidays", "owlready2"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
