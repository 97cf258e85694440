"""Formulas with constants are right in any units, and only where they hold."""

import numpy as np
import pytest
from knowledge.knowing import Known

from featwright.formulas import parse
from featwright.knowledge.ontology.index import load

PERSON = {"age": [40, 50, 60], "body_weight_kg": [72, 80, 90]}


def first(columns, name):
    return Known(columns).values(name)[0]


@pytest.mark.parametrize(
    "columns",
    [
        {"glucose": [90.08, 120, 140], "insulin": [10, 14, 30]},
        {"glucose": [5, 6.5, 8], "insulin": [10, 14, 30]},
        {"Glucose (mmol/L)": [5, 6.5, 8], "Insulin (µU/mL)": [10, 14, 30]},
        {"glucose_mmol_l": [5, 6.5, 8], "Insulin (pmol/L)": [60, 90, 200]},
    ],
)
def test_homa_ir(columns):
    assert first(columns, "insulin_resistance") == pytest.approx(5 * 10 / 22.5, rel=2e-3)


def test_the_triglyceride_glucose_index_is_in_milligrams():
    columns = {"glucose": [5, 6.5, 8], "triglycerides": [1.5, 1.1, 2.6]}
    expected = np.log(132.9 * 90.1 / 2)
    assert first(columns, "triglyceride_glucose_index") == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    "column",
    [
        {"creatinine": [1, 0.8, 1.4]},
        {"creatinine": [88.42, 70, 120]},
        {"Creatinine (µmol/L)": [88.42, 70, 120]},
        {"creatinine_umol_l": [88.42, 70, 120]},
    ],
)
def test_creatinine_clearance(column):
    assert first(PERSON | column, "creatinine_clearance") == pytest.approx(100)


@pytest.mark.parametrize(
    "column",
    [
        {"pressure_hpa": [1013.25, 990, 1020]},
        {"air_pressure": [1013.25, 990, 1020]},
        {"Pressure (kPa)": [101.325, 99, 102]},
        {"pressure": [29.921, 29.5, 30.2]},
    ],
)
def test_air_density_is_that_of_the_standard_atmosphere(column):
    weather = {"air_temp_c": [15, 3, 27], "humidity": [50, 60, 90]}
    assert first(weather | column, "air_density") == pytest.approx(1.225, rel=1e-3)


def test_wind_chill_is_the_temperature_in_warm_or_still_air():
    known = Known({"air_temp_c": [-10, 25, 12, -10, None], "wind_speed_kmh": [30, 30, 30, 2, 9]})
    expected = [-19.5, 25, 12, -10, np.nan]
    np.testing.assert_allclose(known.values("wind_chill")[:5], expected, atol=0.05)
    assert "wind_chill" in known.features and known.it.permits(known.features["wind_chill"].formula)
    warm = Known({"air_temp_c": (15, 30), "wind_speed_kmh": (5, 30)})
    assert "wind_chill" not in warm.features


def test_the_dew_point_holds_in_dry_air_too():
    known = Known({"air_temp_c": [30, 20, 5], "humidity": [10, 50, 100]})
    np.testing.assert_allclose(known.values("estimated_dew_point")[:3], [-4.9, 9.3, 5], atol=0.1)


def test_a_scale_without_a_true_zero_has_no_logarithm():
    it = Known({"air_temp_f": (20, 90), "oven_temp_c": (90, 200), "core_kelvin": (280, 900)}).it
    assert [it.permits(parse(f"log({name})")) for name in it.meanings] == [False, False, True]


def test_a_month_is_a_twelfth_of_a_year_and_not_the_moons():
    ontology = load()
    assert ontology.graph.links("month", "rdfs:seeAlso") == ["MO_MeanJulian"]
    assert ontology.units.parse("year").rate_to(ontology.units.parse("month")) == (12, 0)
