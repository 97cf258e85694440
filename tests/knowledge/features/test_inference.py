import numpy as np
import pytest
from knowledge.knowing import ROWS, Known, dates, ontology

from featwright.errors import InputError
from featwright.formulas import canonical, kind_of
from featwright.knowledge.features.inference import MOST_INFERRED

SOME = (1, 100)


@pytest.mark.parametrize(
    ("weight", "height", "to_kg", "to_m"),
    [
        ({"weight": (50, 100)}, {"height": (150, 190)}, 1, 0.01),
        ({"Weight": (120, 240)}, {"Height": (60, 76)}, 0.45359237, 0.0254),
        ({"weight_lb": (80, 120)}, {"height (m)": (1.5, 1.9)}, 0.45359237, 1),
    ],
)
def test_body_mass_index_is_right_in_any_units(weight, height, to_kg, to_m):
    known = Known(weight | height)
    pounds, length = known.columns.values()
    np.testing.assert_allclose(
        known.values("body_mass_index"), pounds * to_kg / (length * to_m) ** 2
    )
    assert known.it.inferred[0].name == "body_mass_index"
    assert known.it.inferred[0].unit == "kg/m^2"


def test_temperatures_convert_with_their_offset():
    known = Known({"air_temp_f": (20, 60)})
    celsius = (known.columns["air_temp_f"] - 32) / 1.8
    np.testing.assert_allclose(known.values("heating_degrees"), 18 - celsius, atol=1e-5)


def test_a_sum_converts_its_terms_and_never_mixes_currencies():
    known = Known({"living_area_sqm": SOME, "garage_area_sqft": SOME})
    expected = known.columns["living_area_sqm"] + known.columns["garage_area_sqft"] * 0.3048**2
    np.testing.assert_allclose(known.values("total_floor_area"), expected, rtol=1e-7)
    assert "profit" in Known({"revenue_usd": SOME, "cost_usd": SOME}).features
    assert "profit" not in Known({"revenue_usd": SOME, "cost_eur": SOME}).features


@pytest.mark.parametrize(
    ("columns", "name", "formula"),
    [
        ("water cement", "water_to_cement", "water / cement"),
        ("water cement slag", "water_to_binder", "water / (cement + slag)"),
        ("water cement slag fly_ash", "water_to_binder", "water / (cement + fly_ash + slag)"),
        ("mass velocity", "kinetic_energy", "0.5 * mass * square(velocity)"),
        ("length width depth weight", "bulk_density", "weight / (depth * length * width)"),
        ("old_score new_score", "new_score_minus_old_score", "new_score - old_score"),
        ("bill1 bill2 bill3", "mean_bill", "mean(bill1, bill2, bill3)"),
        ("x1 y1 x2 y2", "distance_1_to_2", "sqrt(square(x2 - x1) + square(y2 - y1))"),
        ("sand_kg lime_kg", "total_mass", "lime_kg + sand_kg"),
        ("heading", "heading_sin", "cycle_sin(heading, 360)"),
    ],
)
def test_a_table_yields_its_formulas(columns, name, formula):
    assert Known(dict.fromkeys(columns.split(), SOME)).text(name) == formula


@pytest.mark.parametrize(
    ("mass", "speed", "moves"),
    [
        ("vehicle_mass", "impact_speed", True),
        ("ac_mass", "speed", True),
        ("body_weight", "running_speed", True),
        ("curb_weight", "max_speed", True),
        ("laptop_weight", "cpu_speed", False),
        ("parcel_weight", "wind_speed", False),
    ],
)
def test_what_has_a_mass_and_moves_has_an_energy(mass, speed, moves):
    assert (f"0.5 * {mass} * square({speed})" in Known({mass: SOME, speed: SOME}).formulas) == moves


def test_smarts_other_examples_hold_under_prefixes():
    body = Known({"player_weight": (55, 95), "standing_height_cm": (150, 190)})
    assert body.text("body_mass_index") == "player_weight / square(standing_height_cm / 100)"
    loan = Known({"applicant_income": (1e4, 9e4), "bureau_credit_score": (500, 800)})
    assert loan.text("loan_approval") == "applicant_income > 0 and bureau_credit_score >= 670"


def test_a_part_must_lie_within_its_total():
    known = Known({"total_sales": (50, 100), "web_sales": (0, 50), "shop_sales": (0, 200)})
    assert known.text("web_sales_share_of_total_sales") == "web_sales / total_sales"
    assert "shop_sales_share_of_total_sales" not in known.features


def test_places_pair_up_from_start_to_end():
    names = ["DropOffLat", "pickup_lon", "pickup_lat", "DropOffLng"]
    known = Known(dict.fromkeys(names, (10, 11)))
    assert known.it.places == (("pickup_lat", "pickup_lon"), ("DropOffLat", "DropOffLng"))
    best = known.it.inferred[0]
    assert str(best.formula) == "haversine(pickup_lat, pickup_lon, DropOffLat, DropOffLng)"
    assert (best.name, best.unit) == ("distance_pickup_to_dropoff", "km")


def test_dates_give_gaps_by_role_and_their_parts():
    known = Known(
        {
            "delivered_at": dates("2023-12-20", "30h"),
            "promised_date": dates("2024-01-01"),
            "dob": dates("1980-01-01", "20D"),
        }
    )
    assert known.text("days_late") == "days_between(promised_date, delivered_at)"
    assert known.text("age").startswith("days_between(dob, ")
    texts = {str(feature.formula) for feature in known.it.inferred}
    assert {"day(dob)", "month(dob)", "year(dob)", "hour(delivered_at)"} <= texts
    assert not {"hour(dob)", "days_between(delivered_at, promised_date)"} & texts


def test_dates_with_no_role_still_give_their_gap():
    known = Known({"b": dates("2024-03-01", "2D"), "a": dates("2024-01-01")})
    assert known.text("days_from_a_to_b") == "days_between(a, b)"


def test_a_defined_class_is_a_feature_of_each_row():
    known = Known({"income": [0, 30_000, 55_000], "credit_score": (500, 800)})
    expected = (known.columns["income"] > 0) & (known.columns["credit_score"] >= 670)
    assert 0 < expected.sum() < ROWS
    np.testing.assert_array_equal(known.values("loan_approval"), expected)


def test_a_defined_class_reaches_through_a_formula_and_a_conversion():
    columns = {"premium": SOME, "age": (7000, 22000), "weight": (50, 90), "height": (160, 190)}
    known = Known(columns)
    index = known.values("body_mass_index")
    expected = (index >= 18.5) & (index < 25) & (known.columns["age"] < 40 * 365.25)
    np.testing.assert_array_equal(known.values("premium_insured"), expected)


def test_nothing_is_inferred_that_is_given_or_that_means_nothing():
    given = Known({"weight": (50, 100), "height": (150, 190), "bmi": (18, 35)})
    assert "body_mass_index" not in given.features
    assert Known({f"feature_{number}": SOME for number in range(8)}).it.inferred == ()


def test_a_wide_table_gives_a_bounded_list_of_distinct_usable_features():
    nouns = ["cost", "calls", "minutes", "area", "guests", "weight_kg"]
    columns = {f"{kind}_{noun}": SOME for kind in ("red", "blue", "old", "new") for noun in nouns}
    columns |= {f"step_{at}_date": dates("2024-01-01", f"{at + 25}h") for at in range(10)}
    columns |= dict.fromkeys(["from_lat", "from_lon", "to_lat", "to_lon"], (10, 11))
    known = Known(columns)
    formulas = [feature.formula for feature in known.it.inferred]
    assert len(set(formulas)) == len(formulas) == MOST_INFERRED
    for feature in known.it.inferred:
        assert feature.formula == canonical(feature.formula)
        assert kind_of(feature.formula, known.schema.kinds).usable
        assert known.it.permits(feature.formula)
        assert "{" not in feature.name
        assert feature.description.endswith(".")


def test_blank_and_constant_columns_give_nothing():
    columns = {"lat": [np.nan], "lon": (0, 1), "water": [3.0], "cement": [5.0], "city": [None]}
    assert Known(columns).it.inferred == ()


def test_a_named_formula_never_crosses_qualifiers():
    names = ["mean area", "worst area", "area error"]
    names += ["mean perimeter", "worst perimeter", "perimeter error"]
    inferred = Known(dict.fromkeys(names, SOME)).it.inferred
    assert {str(each.formula) for each in inferred if each.name == "circularity"} == {
        "12.566 * `mean area` / square(`mean perimeter`)",
        "12.566 * `worst area` / square(`worst perimeter`)",
    }
    assert "circularity" in Known({"mean area": SOME, "perimeter": SOME}).features


def test_y_is_a_component_only_beside_x():
    assert Known({"y": SOME, "price": SOME}).it.meanings["y"].concept is None
    assert Known(dict.fromkeys("xyz", SOME)).text("box_volume") == "x * y * z"


def test_a_general_feature_names_its_columns_in_its_sentence():
    columns = {"sand_kg": (9, 200), "lime_kg": SOME, "acc_x": (-9, 9), "acc_y": (-9, 9)}
    features = Known(columns).features
    assert features["acc_magnitude"].description.endswith("components acc_x and acc_y.")
    assert features["sand_kg_share"].description == (
        "The share that sand_kg has in the total of sand_kg and lime_kg."
    )


def test_a_naming_must_use_the_variables_of_its_formula(tmp_path):
    text = 'our:A rdfs:subClassOf :Ratio ; :formula "Mass / Area" ; :naming "{Mas}_share" .'
    with pytest.raises(InputError, match=r"naming has \{Mas\}"):
        Known({"mass": SOME}, knowledge=ontology(tmp_path, text))
