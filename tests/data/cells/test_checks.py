"""A column that no longer means what it did at fit is refused, and a stray cell is a blank."""

import numpy as np
import pandas as pd
import pytest
from plan.support import run_exported

from featwright import FeatwrightWarning, Formulas
from featwright.errors import InputError

ROWS = np.arange(60)
TABLE = pd.DataFrame(
    {
        "weight": [f"{n}.5 kg" for n in ROWS],
        "price": [f"{n}.25" for n in ROWS],
        "day": pd.date_range("2024-01-01", periods=60).strftime("%m/%d/%Y"),
        "card": (ROWS // 10 + 4 * 10**18).astype(str),
    }
)
FORMULAS = {"w": "2 * weight", "p": "group_mean(price, card)", "d": "month(day)"}


@pytest.fixture(scope="module")
def plan():
    return Formulas(FORMULAS).fit(TABLE).plan_


@pytest.mark.parametrize(
    ("name", "cells", "message"),
    [
        ("weight", "heavy", "held a number in 'kg' at fit, but 60 of its 60 cells"),
        ("weight", "12 km", "such as '12 km'"),
        ("weight", [f"1.{n:03}" if n > 2 else f"{n},5" for n in ROWS], "another decimal mark"),
        ("day", [f"{n % 15 + 1}/01/2024" for n in ROWS], "another order of day and month"),
        ("card", TABLE["card"].astype(float), "long keys as floats"),
    ],
)
def test_a_changed_column_is_refused(plan, name, cells, message):
    later = TABLE.assign(**{name: cells})
    with pytest.raises(InputError, match=message):
        plan.transform(later)
    with pytest.raises(ValueError, match=message):
        run_exported(plan)["features"](later)


def test_a_long_key_as_a_float_is_refused_in_one_row_too(plan):
    with pytest.raises(InputError, match="long keys as floats"):
        plan.transform_row({**TABLE.iloc[0], "card": 4e18})


@pytest.mark.parametrize(("rows", "strays"), [(1, 1), (4, 4), (60, 30)])
def test_strays_are_blank_even_if_they_fill_a_small_batch(plan, rows, strays):
    later = TABLE[:rows].assign(weight=TABLE["weight"].where(strays <= ROWS, "heavy"))
    with pytest.warns(FeatwrightWarning, match="'heavy' cannot be read"):
        assert plan.transform(later, "new")["w"].isna().sum() == strays


def test_another_unit_is_converted_by_exported_python_too(plan):
    later = TABLE.assign(weight="10 lb")
    assert set(plan.transform(later, "new")["w"]) == {2 * 4.5359237}
    assert set(run_exported(plan)["features"](later)["w"]) == {2 * 4.5359237}


def test_mixed_units_are_refused_where_the_fit_had_none(plan):
    with pytest.raises(InputError, match="had no unit at fit, and now mixes 'kg' with 'lb'"):
        plan.transform(TABLE[:3].assign(price=["1 kg", "2 kg", "3 lb"]))


@pytest.mark.parametrize(
    "spelling", ["%Y.%m.%d.", "%d.%m.%Y.", "%Y. %m. %d. %H:%M", "%d. %m. %Y", "%Y年%m月%d日"]
)
def test_dates_whose_parts_are_ordinals(spelling):
    days = pd.date_range("2019-01-01", periods=60)
    made = Formulas({"d": "day_of_year(booked)"}, output="new")
    table = pd.DataFrame({"booked": [format(day, spelling) for day in days]})
    assert made.fit_transform(table)["d"].tolist() == days.dayofyear.tolist()


BARE = pd.DataFrame({"wait": ROWS + 1.5, "shop": ["New York", "Paris"] * 30})


@pytest.mark.parametrize(
    ("name", "cells", "message"),
    [
        ("wait", pd.to_timedelta(BARE["wait"], "min"), "had no unit at fit. It is now in 's'"),
        ("wait", [f"{60 * n} sec" for n in ROWS], "It is now in 'sec'"),
        ("wait", np.where(ROWS % 10, 5, -999), "holds -999 in 6 rows"),
        ("shop", "NEW_YORK", "'NEW_YORK' for 'New York'"),
    ],
)
def test_values_that_training_shows_to_have_changed_are_refused(name, cells, message):
    plan = Formulas({"m": "group_mean(wait, shop)"}).fit(BARE).plan_
    with pytest.raises(InputError, match=message):
        plan.transform(BARE.assign(**{name: cells}), "numeric")
    drifted = BARE.assign(wait=[f"${n + 100}" for n in ROWS], shop="Oslo")
    assert plan.transform(drifted, "numeric")["wait"].tolist() == (ROWS + 100).tolist()
