"""General patterns, mostly in domains of which the ontology knows nothing."""

import numpy as np
import pandas as pd
import pytest
from knowledge.knowing import Known

ROWS = 400


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def proposed(**columns):
    return Known(pd.DataFrame(columns)).formulas


def sizes(rng, typical):
    return np.ceil(rng.lognormal(np.log(typical), 0.8, ROWS))


def near(rng, values, spread=0.15):
    return values * rng.lognormal(0, spread, ROWS)


@pytest.mark.parametrize(
    ("part", "whole", "shares"),
    [
        ("offers", "applications", (0.1, 0.9)),
        ("cases", "population", (0.001, 0.02)),
        ("germinated", "sown", (0.3, 1)),
        ("glazed_pots", "pots", (0.1, 0.9)),
        ("cracked", "total_fired", (0.1, 0.6)),
        ("tickets_sold", "capacity", (0.1, 0.9)),
        ("renewable_mwh", "generation_mwh", (0.1, 0.9)),
        ("lines_covered", "lines_of_code", (0.1, 0.9)),
        ("throws_made", "throws_attempted", (0.1, 0.9)),
        ("evictions", "renter_households", (0.005, 0.02)),
        ("new_cases", "pop2020", (0.005, 0.02)),
    ],
)
def test_a_part_is_divided_by_its_whole_only_if_it_lies_within_it(rng, part, whole, shares):
    wholes = sizes(rng, 5000)
    parts = np.round(wholes * rng.uniform(*shares, ROWS))
    assert f"{part} / {whole}" in proposed(**{part: parts, whole: wholes})
    assert f"{part} / {whole}" not in proposed(**{part: sizes(rng, 6000), whole: wholes})


def test_components_that_add_up_are_shares_whatever_their_names(rng):
    oak, ash, elm = (sizes(rng, typical) for typical in (50, 30, 20))
    found = proposed(oak=oak, ash=ash, elm=elm, stand=oak + ash + elm, gap=rng.uniform(0, 9, ROWS))
    assert {text: f.confidence for text, f in found.items()} == {
        "oak / stand": 1,
        "ash / stand": 1,
        "elm / stand": 1,
    }


def test_a_part_is_not_added_to_the_whole_that_holds_it(rng):
    above, below = sizes(rng, 1500), sizes(rng, 400)
    areas = {"sqft_above": above, "sqft_basement": below}
    assert "sqft_basement + sqft_living" not in proposed(**areas, sqft_living=above + below)
    assert "sqft_basement + sqft_living" in proposed(**areas, sqft_living=near(rng, above))


def test_a_ratio_that_only_the_values_suggest_is_less_sure_than_a_named_share(rng):
    wholes = sizes(rng, 200)
    parts = np.round(wholes * rng.uniform(0.2, 0.9, ROWS))
    (unnamed,) = proposed(germinated=parts, sown=wholes).values()
    named = proposed(web_sales=parts, total_sales=wholes)["web_sales / total_sales"]
    assert 0 < unnamed.confidence < 0.8 < named.confidence <= 1
    assert unnamed.description == "The ratio of germinated to sown, which it never exceeds."


@pytest.mark.parametrize(
    ("small", "large"),
    [("pot_lids", "pots"), ("glazed_pots", "fired_pots"), ("monthly_charges", "total_charges")],
)
def test_a_word_in_common_does_not_make_a_share(rng, small, large):
    wholes = sizes(rng, 500)
    found = proposed(**{small: np.ceil(wholes * rng.uniform(0.1, 0.9, ROWS)), large: wholes})
    assert not [f.name for f in found.values() if f.concept in ("PartShare", "Remainder")]


def test_a_part_goes_with_a_total_that_is_no_narrower_than_itself(rng):
    loans, cards = sizes(rng, 2), 40 + sizes(rng, 30)
    found = proposed(
        loan_accounts=loans, total_card_accounts=cards, total_accounts=cards + sizes(rng, 60)
    )
    assert "loan_accounts / total_accounts" in found


def test_wins_are_out_of_games_and_hits_out_of_attempts(rng):
    games = sizes(rng, 100)
    wins = np.ceil(games * rng.uniform(0.2, 0.8, ROWS))
    found = proposed(wins=wins, games=games, attempts=np.ceil(near(rng, 30 * games)))
    assert [text for text, f in found.items() if f.name == "success_rate"] == ["wins / games"]


def test_two_kinds_of_one_concept_are_not_part_and_whole(rng):
    found = proposed(fouls=sizes(rng, 3), passes=300 + sizes(rng, 200))
    assert not found


@pytest.mark.parametrize(
    ("amount", "count"),
    [
        *[("revenue", "units"), ("honey_kg", "hives"), ("eggs", "hens"), ("income", "households")],
        *[("box_office", "admissions"), ("fuel_cost", "litres"), ("fees", "billable_hours")],
    ],
)
def test_a_total_that_grows_with_a_count_gives_a_rate(rng, amount, count):
    counts = sizes(rng, 40)
    totals = np.round(near(rng, 250 * counts))
    assert f"{amount} / {count}" in proposed(**{amount: totals, count: counts})


def test_an_amount_that_does_not_grow_with_a_count_gives_none(rng):
    assert not proposed(honey_kg=near(rng, sizes(rng, 900)), hives=sizes(rng, 40))
    assert not proposed(revenue=near(rng, sizes(rng, 900)), passengers=sizes(rng, 40))


def test_an_amount_that_grows_with_many_counts_is_a_rate_over_none(rng):
    size = sizes(rng, 40)
    counts = {name: np.ceil(near(rng, size)) for name in ("hives", "frames", "smokers")}
    found = proposed(honey_kg=near(rng, 25 * size), **counts)
    assert not [text for text in found if "honey_kg" in text]


def test_a_rate_may_be_over_a_count_that_was_inferred(rng):
    adults, children = rng.integers(1, 4, ROWS), rng.integers(0, 4, ROWS)
    found = proposed(income=sizes(rng, 30_000), adults=adults, children=children)
    assert "income / (adults + children)" in found


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("reference_price", "price"),
        ("benchmark_turbidity", "turbidity"),
        ("turbidity_before", "turbidity_after"),
        ("planned_tonnage", "actual_tonnage"),
        ("turbidity_2019", "turbidity_2020"),
        ("opponent_wickets", "wickets"),
    ],
)
def test_two_readings_of_one_thing_are_compared(rng, first, second):
    values = sizes(rng, 90)
    found = proposed(**{first: values, second: np.ceil(near(rng, values))})
    assert f"{second} - {first}" in found


def test_a_value_is_divided_by_a_reference_of_its_own_size(rng):
    prices = near(rng, sizes(rng, 90))
    assert "price / reference_price" in proposed(price=near(rng, prices), reference_price=prices)
    apart = proposed(price=prices / 1000, reference_price=near(rng, prices))
    assert "price - reference_price" not in apart


def test_a_start_and_an_end_give_their_gap_and_no_ratio(rng):
    start = sizes(rng, 9000)
    found = proposed(gauge_start=start, gauge_end=start + sizes(rng, 50))
    assert list(found) == ["gauge_end - gauge_start"]


def test_a_range_needs_its_low_below_its_high(rng):
    low = rng.uniform(5, 20, ROWS)
    assert "temp_max - temp_min" in proposed(temp_min=low, temp_max=low + rng.uniform(1, 9, ROWS))
    assert not proposed(temp_min=low, temp_max=rng.uniform(5, 20, ROWS))


def test_only_a_series_that_drifts_has_a_trend(rng):
    steps = rng.normal(size=(4, ROWS))
    names = ["bill1", "bill2", "bill3", "bill10"]
    assert "bill10 - bill1" in proposed(**dict(zip(names, 50 + steps.cumsum(0), strict=True)))
    assert "bill10 - bill1" not in proposed(**dict(zip(names, 50 + steps, strict=True)))


def test_only_signed_components_have_a_magnitude(rng):
    x, y = rng.normal(size=(2, ROWS))
    assert list(proposed(acc_x=x, acc_y=y)) == ["sqrt(square(acc_x) + square(acc_y))"]
    assert not proposed(box_x=50 + x, box_y=50 + y)


def test_only_parts_of_one_whole_are_summed(rng):
    found = proposed(
        city_mpg=rng.uniform(15, 30, ROWS),
        highway_mpg=rng.uniform(20, 45, ROWS),
        year=rng.integers(1990, 2020, ROWS),
        owner_count=rng.integers(1, 6, ROWS),
        calories=sizes(rng, 300),
        fibre_grams=sizes(rng, 9),
        local_minutes=sizes(rng, 100),
        roaming_minutes=sizes(rng, 100),
    )
    sums = [text for text in found if "+" in text and "/" not in text and " - " not in text]
    assert sums == ["local_minutes + roaming_minutes"]


@pytest.mark.parametrize(
    ("distance", "time", "is_speed"),
    [
        ("DistanceFromHome", "YearsAtCompany", False),
        ("distance_to_school", "study_time", False),
        ("distance", "warranty_months", False),
        ("trip_distance", "trip_duration", True),
        ("distance", "duration", True),
    ],
)
def test_a_formula_binds_only_columns_that_belong_together(rng, distance, time, is_speed):
    times = sizes(rng, 8)
    found = proposed(**{distance: near(rng, 2 * times, 0.6), time: times})
    assert any(feature.name == "average_speed" for feature in found.values()) == is_speed


def test_columns_pair_with_those_of_like_name(rng):
    day, night = sizes(rng, 30), sizes(rng, 30)
    minutes = {"local_minutes": near(rng, 3 * day), "roaming_minutes": near(rng, 3 * night)}
    found = proposed(**minutes, roaming_calls=night, local_calls=day)
    rates = {text for text in found if "minutes" in text and "calls" in text}
    assert rates == {"local_minutes / local_calls", "roaming_minutes / roaming_calls"}


@pytest.mark.parametrize("newest", [2, 120])
def test_a_rate_is_defined_where_tenure_is_zero(rng, newest):
    tenure = np.where(np.arange(ROWS) < newest, 0, rng.integers(1, 72, ROWS))
    known = Known(pd.DataFrame({"support_calls": rng.poisson(1 + tenure / 9), "tenure": tenure}))
    feature = known.formulas["support_calls / (tenure + 1)"]
    assert feature.description.endswith("1 is added to tenure, which can be 0.")
    assert np.isfinite(known.values(feature.name)).all()


def test_a_divisor_with_fractions_is_raised_by_one_of_its_small_values(rng):
    debt = sizes(rng, 4)
    assets = np.where(np.arange(ROWS) < 60, 0, rng.uniform(0.1, 2, ROWS))
    assert "debt / (assets + 0.2)" in proposed(debt=debt, assets=assets)


@pytest.mark.parametrize(("zeros", "low"), [(300, 1), (60, 80)])
def test_nothing_is_divided_by_what_most_rows_lack_or_by_a_zero_that_is_a_blank(rng, zeros, low):
    assets = np.where(np.arange(ROWS) < zeros, 0, rng.integers(low, 120, ROWS))
    assert not [text for text in proposed(debt=sizes(rng, 90), assets=assets) if "/" in text]


def test_monthly_dates_have_no_weekday(rng):
    found = proposed(period=pd.date_range("1990-01-01", periods=ROWS, freq="MS"))
    assert "month(period)" in found
    assert not [text for text in found if "day" in text or "weekend" in text]
