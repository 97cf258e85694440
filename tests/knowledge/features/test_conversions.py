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


# For each feature: its value in the first row, and the first cell of each column.
CONVERTED = [
    ("interest_burden", 1200, {"loan_amnt": 10_000, "int_rate": 12}),
    ("interest_burden", 1200, {"loan_amount": 10_000, "interest_rate": 0.12}),
    ("interest_burden", 1200, {"loan_amount": 10_000, "monthly_interest_rate_pct": 1}),
    ("implied_credit_limit", 5000, {"revol_bal": 2000, "utilization": 40}),
    ("implied_credit_limit", 5000, {"revol_bal": 2000, "utilization": 0.4}),
    ("payment_to_income", 0.1, {"installment": 500, "annual_income": 60_000}),
    ("payment_to_income", 0.1, {"installment": 500, "income_per_month": 5000}),
    ("payment_to_income", 0.1, {"annual_repayment": 6000, "monthly_income": 5000}),
    ("income_after_payment", 54_000, {"installment": 500, "annual_income": 60_000}),
    ("disposable_income", 36_000, {"annual_income": 60_000, "monthly_expenses": 2000}),
    ("loan_to_income", 2, {"loan_amount": 120_000, "monthly_income": 5000}),
    ("loan_to_income", 2, {"loan_amount_thousands": 120, "annual_income": 60_000}),
    ("loan_to_income", 2, {"loan_amount": 120_000, "Income (thousands)": 60}),
    ("repayment_multiple", 1.2, {"installment": 100, "term_years": 3, "loan_amount": 3000}),
    ("rental_yield", 0.06, {"monthly_rent": 1000, "price": 200_000}),
    ("profit", 400, {"quarterly_revenue": 1000, "monthly_cost": 200}),
    ("income_per_hour", 25, {"annual_salary": 52_179, "hours_per_week": 40}),
    ("premiums_to_date", 1200, {"monthly_premium": 50, "tenure_years": 2}),
    ("charge_drift", 1, {"monthly_charges": 50, "tenure_years": 2, "total_charges": 1200}),
    ("average_monthly_charge", 50, {"tenure_years": 2, "total_charges": 1200}),
    ("distance_per_year", 9000, {"odometer": 18_000, "car_age_months": 24}),
    ("kinetic_energy", 100, {"mass_g": 500, "speed_kmh": 72}),
    ("shaft_power", 1047.2, {"Torque [Nm]": 10, "Rotational speed [rpm]": 1000}),
    ("froude_number", 1, {"speed_kmh": 35.316, "length_cm": 981}),
    ("box_volume", 6, {"length_m": 3, "width_cm": 200, "height_mm": 1000}),
    ("round_volume", 6283.2, {"diameter_cm": 20, "height_m": 0.2}),
    ("driving_range", 500, {"fuel_efficiency_mpg": 23.5215, "tank_capacity_litres": 50}),
    ("lean_mass", 60, {"body_weight": 80, "body_fat": 25}),
    ("lean_mass", 60, {"body_weight": 80, "body_fat": 0.25}),
    ("cholesterol_ratio", 4, {"cholesterol": 200, "hdl": 1.293}),
    ("non_hdl_cholesterol", 150, {"cholesterol": 200, "hdl": 1.293}),
    ("urea_to_creatinine", 14, {"bun_mg_dl": 14, "creatinine": 88.42}),
    ("cell_haemoglobin", 35, {"haemoglobin": 14, "haematocrit": 40}),
    ("food_energy", 170, {"protein_g": 10, "carbs_g": 10, "fat (mg)": 10_000}),
    ("dew_point_depression", 15, {"air_temperature": 38, "dew_point": 23}),
]


def spread(firsts):
    """Columns that begin with these cells, and vary a little and apart."""
    rng = np.random.default_rng(0)
    return {name: [cell, *cell * rng.uniform(0.9, 1.1, 19)] for name, cell in firsts.items()}


@pytest.mark.parametrize(("name", "value", "firsts"), CONVERTED, ids=str)
def test_percentages_periods_scales_and_units_are_converted(name, value, firsts):
    assert first(spread(firsts), name) == pytest.approx(value, rel=1e-3)


@pytest.mark.parametrize(
    ("name", "firsts"),
    [
        ("disposable_income", {"salary": 60_000, "monthly_expenses": 2000}),
        ("income_per_hour", {"hourly_wage": 25, "hours_per_week": 40}),
        ("income_per_hour", {"hourly_wage": 25, "hours_worked": 40}),
        ("repayment_multiple", {"installment": 100, "term": 3, "loan_amount": 3000}),
        ("interest_burden", {"loan_amount": 10_000, "interest_rate": 0.7}),
    ],
)
def test_a_formula_is_not_used_where_its_units_cannot_be_told(name, firsts):
    assert name not in Known(spread(firsts)).features
