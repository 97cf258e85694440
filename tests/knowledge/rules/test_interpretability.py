"""Readability follows what a formula means, and not only its shape."""

from itertools import pairwise

import pytest
from knowledge.knowing import Known, dates

from featwright.formulas import parse
from featwright.search.thresholds import LEAST_SENSE

SOME, WHOLE = (1, 100), list(range(1, 41))
COLUMNS = {
    **dict.fromkeys(["brain_weight", "body_weight", "x1", "x2", "x3", "price_usd"], SOME),
    **dict.fromkeys(["num_calls", "duration_minutes"], WHOLE),
    "temperature_f": (10, 90),
    "shop": ["north", "south", "east"],
    "colour": ["red", "blue"] * 2 + ["green"],
    "brand": list("ABCDEFG"),
}


@pytest.fixture(scope="module")
def it():
    return Known(COLUMNS).it


@pytest.mark.parametrize(
    "texts",
    [
        ["brain_weight / body_weight", "x1 / x2", "num_calls - duration_minutes"],
        ["x1 / x2", "x1 / x2 / x3", "log(x1 / x2 / x3)"],
        ["x1 - x2", "x1 - 0.37 * x2"],
        ["target_mean(shop)", "target_mean(shop, colour)", "target_mean(shop, colour, brand)"],
        ["group_mean(x1, shop)", "group_mean(x1, num_calls)"],
        ["price_usd / body_weight", "price_usd * body_weight"],
    ],
)
def test_each_is_more_readable_than_the_next(it, texts):
    scores = [it.interpretability(parse(text)) for text in texts]
    assert all(first > second for first, second in pairwise(scores))


def test_a_part_of_a_date_is_unlike_a_quantity():
    it = Known({"distance_km": SOME, "width_km": SOME, "day": dates("2024-01-01", "9D")}).it
    unlike, alike = (f"max(distance_km, {each})" for each in ("day_of_year(day)", "width_km"))
    assert it.weakest_step(parse(unlike)) < LEAST_SENSE < it.weakest_step(parse(alike))


@pytest.mark.parametrize(
    "text", ["num_calls + price_usd", "min(num_calls, price_usd)", "log(temperature_f)"]
)
def test_it_is_masked(it, text):
    assert not it.permits(parse(text))
