import runpy
from pathlib import Path

import pandas as pd
import pytest

from featwright.data import Schema
from featwright.data.cells import unit_table
from featwright.data.cells.reading import Reading
from featwright.data.cells.units import in_unit

SCRIPT = Path(__file__).parents[3] / "scripts" / "tabulate_units.py"


def test_the_table_has_the_units_of_the_ontology():
    written = Path(unit_table.__file__).read_text(encoding="utf-8")
    assert written == runpy.run_path(str(SCRIPT))["source"](), f"Run {SCRIPT.name}."


@pytest.mark.parametrize(
    ("value", "unit", "wanted", "expected"),
    [
        (100, "Lbs", "KG", 45.359237),
        (2, "km", "m", 2000),
        (-40, "°F", "°C", -40),
        (32, "°F", "°C", 0),
        (60, "mph", "km/h", 96.56064),
        (100, "sqft", "m²", 9.290304),
        (2, "Years", "months", 24),
        (5, "EUR", "€", 5),
        (3, "Box", "boxs", 3),
        (5, "€", "$", None),
        (5, "kg", "km", None),
        (5, "mW", "W", None),
        (5, "mWh", "MWh", None),
        (5, "Mb", "GB", None),
    ],
)
def test_a_unit_converts_only_at_a_fixed_rate(value, unit, wanted, expected):
    assert in_unit(value, unit, wanted) == expected


@pytest.mark.parametrize("pounds", [3, 15, 49])
def test_a_second_unit_is_converted_to_the_commonest_at_fit(pounds):
    table = pd.DataFrame({"w": ["100 lb"] * pounds + [f"{n} kg" for n in range(pounds, 100)]})
    schema = Schema.infer(table)
    assert schema["w"].unit == "kg"
    assert schema.values(table)["w"].tolist() == [45.359237] * pounds + [*range(pounds, 100)]


def test_a_duration_is_read_in_the_unit_of_its_column():
    cells = [pd.Timedelta(minutes=90), "1h 30m", "1:30:00", "1.5 hours", "90", "1:30"]
    assert list(map(Reading(units=("min",)).number, cells)) == [90] * 5 + [None]
    assert Reading(units=("kg",)).number(cells[0]) is None


def test_a_listed_unit_counts_as_the_first_only_if_the_ontology_lacks_one_of_them():
    assert Reading(units=("pcs", "pieces")).number("3 pieces") == 3
    assert Reading(units=("$", "€")).number("3 €") is None
