import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from knowledge.knowing import Known, dates

from featwright import FeatureSearch
from featwright.errors import InputError

SOME = (1, 100)
PIECES = [
    *"_ ()[]/%²^1é{}",
    "lat",
    "Lon",
    "min",
    "max",
    "kg",
    "per",
    "total",
    "x",
    "y",
    "of",
    "num",
]


@pytest.mark.parametrize(
    ("name", "cells", "concept", "unit"),
    [
        ("annual_income", SOME, "AnnualIncome", None),
        ("AnnualIncome", SOME, "AnnualIncome", None),
        ("AMT_INCOME_TOTAL", SOME, "Income", None),
        ("bloodpressure", (60, 90), "BloodPressure", "mmHg"),
        ("pressure_systolic", (100, 160), "SystolicPressure", "mmHg"),
        ("temprature", SOME, "Temperature", None),
        ("sepalwidth", SOME, "Width", None),
        ("Wind speed (m/s)", SOME, "WindSpeed", "m/s"),
        ("speed_km/h", SOME, "Velocity", "km/h"),
        ("Temperature(°F)", SOME, "Temperature", "degF"),
        ("Radiation (MJ/m²)", SOME, "Intensity", "MJ/m^2"),
        ("temp_c", SOME, "Temperature", "degC"),
        ("height_m", SOME, "Height", "m"),
        ("sqft_living", SOME, "LivingArea", "ft^2"),
        ("detour_km", SOME, "Distance", "km"),
        ("price_eur", SOME, "Price", "EUR"),
        ("hours", SOME, "Interval", "h"),
        ("hour", (0, 23), "Hour", None),
        ("age", (18, 80), "Age", "year"),
        ("age", (9000, 25000), "Age", "day"),
        ("number_of_children_at_home", (0, 5), "Children", None),
        ("seat_count", (2, 9), "Seats", None),
        ("capacity", ["1248 CC", "998 CC", "1498 CC"], "Volume", "cc"),
        ("price", ["$12.50", "$3.10", "$8.00"], "Price", "USD"),
        ("result", ["3 points", "8 points", "5 points"], None, "points"),
        ("estimated_delivery_date", dates("2024-01-01"), "DueDate", None),
        ("when", dates("2024-01-01"), "Date", None),
        # Names that only look like a concept or a unit.
        ("NAME_INCOME_TYPE", ["Working", "Pensioner", "Student"], "Category", None),
        ("income", ["low", "middle", "high"], "Level", None),
        ("lat", (100, 900), None, None),
        ("germination", ["early", "late", "none"], None, None),
        ("fare", SOME, "Fare", None),
        ("C", SOME, None, None),
        ("LB", SOME, None, None),
        ("price_per_kg", SOME, "Rate", None),
        ("visits_last_30_days", SOME, "Visits", None),
        ("Revenue (M)", SOME, "Revenue", None),
        ("вес", SOME, None, None),
        ("???", SOME, None, None),
    ],
)
def test_a_column_is_read_from_its_name_and_cells(name, cells, concept, unit):
    meaning = Known({name: cells}).it.meanings[name]
    assert (meaning.concept, meaning.unit) == (concept, unit)
    assert (meaning.confidence > 0) == (concept is not None)


@pytest.mark.parametrize(
    ("name", "concept", "words"),
    [
        ("bodywt", "BodyWeight", "body weight"),
        ("brainwt", "Mass", "brain weight"),
        ("popdens", "PopulationDensity", "population density"),
        ("TOTALFLOORAREA", "TotalFloorArea", "total floor area"),
        ("maxwindspd", "WindSpeed", "max wind speed"),
        ("hhinc", "HouseholdIncome", "household income"),
        ("unemprate", "UnemploymentRate", "unemployment rate"),
        ("dlvry_cost", "Cost", "delivery cost"),
        ("gizzardlength", "PlainLength", "gizzard length"),
        # Ordinary words that only look like two, or like the start of another.
        ("hardener", None, "hardener"),
        ("caliper", None, "caliper"),
        ("marriage", None, "marriage"),
        ("proposal", None, "proposal"),
        ("casual", None, "casual"),
        ("charity", None, "charity"),
    ],
)
def test_run_together_and_shortened_names_are_spelt_out(name, concept, words):
    meaning = Known({name: SOME}).it.meanings[name]
    assert (meaning.concept, " ".join(meaning.gloss)) == (concept, words)


@pytest.mark.parametrize(
    ("name", "cells", "concept"),
    [
        ("v1", ["male", "female"], "Sex"),
        ("hair_colour", ["black", "white", "brown"], "Colour"),
        ("nodes", ["0-2", "3-5", "6-8"], "Level"),
        ("first_policy", [1988, 1995, 2003, 2011, 2012, 2020], "EventYear"),
        ("chimneys", [0, 1, 2, 5], "Count"),
        ("chimneys", (0, 5), None),
        ("avg_chimneys", (0, 5), "Count"),
        ("bowling_average", SOME, "Average"),
        ("brittleness", SOME, "Degree"),
        ("brittleness", [0, 1], None),
        ("bursitis", ["yes", "no"], "Disorder"),
        ("republican", [0, 1], "Party"),
        ("neutral", [0, 1], None),
        ("is_boxed", [0, 1], "Flag"),
        ("nonlivingarea", SOME, "Area"),
        ("store", [3, 17, 204], "Code"),
        ("store", SOME, None),
        ("amt_fuel_week", [0, 2, 5], "Amount"),
        ("depth_abv_bed", SOME, "Depth"),
        ("total_sent_contract", [0, 2, 5], None),
    ],
)
def test_the_cells_and_the_form_of_a_name_give_a_general_concept(name, cells, concept):
    assert Known({name: cells}).it.meanings[name].concept == concept


def test_columns_on_one_scale_are_ratings():
    answers = {name: [1, 2, 3, 4, 5] for name in ("queue", "wifi", "crew", "leisure_time")}
    assert {m.concept for m in Known(answers).it.meanings.values()} == {"Rating"}
    assert Known({"queue": [1, 2, 3, 4, 5]}).it.meanings["queue"].concept is None


def test_a_loose_name_needs_its_company_and_typical_values():
    def weight(**columns):
        return Known(columns).it.meanings["weight"].concept

    assert weight(weight=(50, 100)) == "Mass"
    assert weight(weight=(50, 100), height=(150, 190)) == "BodyWeight"
    assert weight(weight=(1500, 3000), horsepower=(60, 200)) == "VehicleWeight"
    assert weight(weight=(0.1, 3), height=(5, 40)) == "Mass"


def test_min_is_a_role_beside_max_and_otherwise_minutes():
    assert Known({"duration_min": SOME}).it.meanings["duration_min"].unit == "min"
    meaning = Known({"duration_min": SOME, "duration_max": SOME}).it.meanings["duration_min"]
    assert (meaning.unit, meaning.role) == (None, "low")


def test_overrides_replace_or_clear_the_guess():
    overrides = {
        "a": {"concept": "BodyWeight", "unit": "lbs"},
        "b": {"concept": "height", "unit": "cm"},
        "price_usd": {"concept": None, "unit": None},
    }
    known = Known({"a": (120, 220), "b": (150, 190), "price_usd": SOME}, overrides=overrides)
    meanings = [(m.concept, m.unit, m.confidence) for m in known.it.meanings.values()]
    assert meanings == [("BodyWeight", "lb", 1), ("BodyHeight", "cm", 1), (None, None, 0)]
    assert "body_mass_index" in known.features


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.lists(st.sampled_from(PIECES), max_size=5).map("".join), max_size=8, unique=True)
)
def test_any_names_can_be_understood(names):
    columns = {f"{name} ": (0, 100) for name in ["", *names]}
    it = Known(columns, overrides={" ": {"concept": "Age"}}).it
    assert list(it.meanings) == list(columns)
    assert all(it.permits(feature.formula) for feature in it.inferred)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"overrides": {"a": {"concept": "Incom"}}}, "'a'.*concept 'Incom'. Did you mean 'Income'"),
        ({"overrides": {"a": {"unit": "kilogrm"}}}, "'a'.*unit 'kilogrm'. Did you mean"),
        ({"overrides": {"b": {"unit": "kg"}}}, "no column 'b'"),
        ({"knowledge": 3}, "True, False or paths"),
    ],
)
def test_a_bad_setting_is_named(options, message):
    with pytest.raises(InputError, match=message):
        Known({"a": SOME}, **options)


def test_an_ontology_of_your_own_adds_hints_members_and_endings(tmp_path):
    (path := tmp_path / "boats.ttl").write_text("""
        @prefix : <urn:featwright:> .
        @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
        @prefix our: <https://example.org/boats#> .
        our:Bunker rdfs:subClassOf :Volume ; :weakNames "tank" .
        our:Rigging rdfs:subClassOf :Category ; :members "ketch, sloop, yawl" .
        our:SailArea rdfs:subClassOf :Area ; :nameEndings "sail" .
    """)
    columns = {"tank": SOME, "v1": ["ketch", "sloop", "brig"], "mizzensail": SOME}
    meanings = Known(columns, knowledge=[path]).it.meanings.values()
    found = [(meaning.concept, meaning.confidence) for meaning in meanings]
    assert found == [("Bunker", 0.55), ("Rigging", 0.6), ("SailArea", 0.55)]


@pytest.mark.filterwarnings("error")
def test_the_largest_numbers_do_not_overflow():
    wild = np.r_[1e308, -1e308, np.linspace(-20, 30, 98)]
    X = pd.DataFrame({"temperature": wild, "duration": np.resize(wild[:2], 100), "x": range(100)})
    y = np.random.default_rng(0).normal(size=100)
    search = FeatureSearch(effort="quick", max_features=0).fit(X, y)
    assert search.columns_["concept"].iloc[0] == "Temperature"
