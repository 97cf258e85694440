from pathlib import Path

import holidays
import numpy as np
import pandas as pd
import pytest
from knowledge.knowing import Known, dates, ontology

from featwright import FeatureSearch, Plan
from featwright.errors import FeatwrightWarning, InputError


def test_a_saved_plan_holds_its_facts(tmp_path):
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.permutation(1400), "D")
    X = pd.DataFrame({"day": days, "country": "France", "noise": rng.normal(size=len(days))})
    is_holiday = np.isin(days.date, list(holidays.France(years=range(2021, 2025))))
    search = FeatureSearch(model="linear", effort="quick", validate=False, output="new")
    search.fit(X, 10 * is_holiday + rng.normal(size=len(days))).plan_.save(tmp_path / "p.json")
    later = X.head(2).assign(day=pd.to_datetime(["2028-07-14", "2028-07-15"]))
    assert Plan.load(tmp_path / "p.json").transform(later)["day_is_holiday"].tolist() == [1, 0]
    with pytest.warns(FeatwrightWarning, match="no calendar of holidays for 1 of the rows"):
        far = search.plan_.transform(later.assign(day=pd.to_datetime(["2028-07-14", "2060-07-14"])))
    assert far["day_is_holiday"].isna().tolist() == [False, True]


def test_a_plan_of_the_first_release_keeps_its_national_calendars():
    plan = Plan.load(Path(__file__).with_name("format_1_holidays.json"))
    days = pd.to_datetime(["2024-07-01", "2024-07-01", "2024-05-27", "2024-08-26", "2024-08-26"])
    rows = pd.DataFrame({"day": days, "country": ["Canada", *["United Kingdom"] * 3, "Spain"]})
    assert plan.transform(rows)["day_is_holiday"].tolist() == [1, 0, 1, 0, 0]
    with pytest.warns(FeatwrightWarning, match="no calendar of holidays"):
        far = plan.transform_row({"day": "2060-12-25", "country": "Canada"})
    assert np.isnan(far["day_is_holiday"])
    assert np.isnan(plan.transform_row({"day": None, "country": "Canada"})["day_is_holiday"])


def holidays_of(known):
    days = known.frame["day"][known.values("day_is_holiday") == 1]
    return days.dt.strftime("%m-%d").tolist()


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"country": ["France"]}, ["07-14"]),
        ({"city": ["Chicago", "Seattle"]}, ["06-19", "07-04"]),
        ({"lat": (40.7, 40.8), "lon": (-74, -73.9)}, ["06-19", "07-04"]),
        ({"country": ["France", "USA"]}, ["07-04"]),
        ({"province": ["Québec"]}, ["06-24", "07-01"]),
        ({"region": ["North", "South", "East"], "country": ["France"]}, ["07-14"]),
    ],
)
def test_holidays_are_those_of_the_rows_country(columns, expected):
    assert holidays_of(Known({"day": dates("2023-06-01")} | columns)) == expected


def test_holidays_need_a_country_and_end_with_the_years_frozen(tmp_path):
    columns = {"day": dates("2023-06-01")}
    assert "day_is_holiday" not in Known(columns).features
    known = Known(columns, knowledge=ontology(tmp_path, ':Date :holidaysIn "FR" .'))
    later = np.array([pd.Timestamp(day).timestamp() for day in ("2030-07-14", "2060-07-14")])
    np.testing.assert_array_equal(known.values("day_is_holiday", {"day": later}), [1, np.nan])
    with pytest.raises(InputError, match=r"ours\.ttl: Date: :holidaysIn takes a code"):
        Known(columns, knowledge=ontology(tmp_path, ':Date :holidaysIn "Narnia" .'))


def flags_on(known, day, **places):
    """Whether the day is a holiday in each of some places."""
    ((column, names),) = places.items()
    days = np.full(len(names), pd.Timestamp(day).timestamp())
    return known.values("day_is_holiday", {"day": days, column: np.array(names, object)})


@pytest.mark.parametrize(
    ("column", "places", "day", "expected"),
    [
        ("country", ["England", "Scotland"], "2023-08-28", [1, 0]),
        ("region", ["England", "Scotland"], "2023-08-07", [0, 1]),
        ("country", ["France", "Spain", "Scotland"], "2023-08-07", [0, 0, 1]),
        ("province", ["Ontario", "Quebec"], "2023-02-20", [1, 0]),
        ("state", ["MA", "NY", "OH", "TX", "WA"], "2023-04-17", [1, 0, 0, 0, 0]),
    ],
)
def test_each_row_keeps_the_holidays_of_its_region(column, places, day, expected):
    known = Known({"day": dates("2022-12-25", "4D"), column: places})
    found = flags_on(known, day, **{column: [*places, "Atlantis"]})
    np.testing.assert_array_equal(found, [*expected, np.nan])


def test_a_region_may_be_stated(tmp_path):
    paths = ontology(tmp_path, ':Date :holidaysIn "GB-ENG" .')
    assert holidays_of(Known({"day": dates("2023-08-01")}, knowledge=paths)) == ["08-28"]


def test_points_of_the_compass_are_no_countrys_regions():
    columns = {"day": dates("2023-01-01", "6D"), "region": ["North", "South", "East", "West"]}
    assert "day_is_holiday" not in Known(columns).features


@pytest.mark.parametrize("never", ["9999-12-31", "2099-12-31", "1900-01-01"])
def test_a_date_that_means_never_leaves_the_other_rows_unharmed(never):
    days = [f"{day:%Y-%m-%d}" for day in dates("2023-06-01")]
    flags = Known({"day": [never, *days[1:]], "country": ["France"]}).values("day_is_holiday")
    np.testing.assert_array_equal(flags, [np.nan, *(day == "2023-07-14" for day in days[1:])])


@pytest.mark.parametrize(("country", "first_year"), [("Germany", 1991), ("India", 2001)])
def test_a_year_that_the_calendar_lacks_is_blank(country, first_year):
    known = Known({"day": dates(f"{first_year - 1}-12-31", "5D"), "country": [country]})
    assert np.isnan(known.values("day_is_holiday")[:2]).tolist() == [True, False]
