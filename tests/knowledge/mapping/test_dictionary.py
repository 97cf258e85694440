from pathlib import Path

import pandas as pd
import pytest
from knowledge.knowing import Known, table

from featwright import FeatureSearch, read_table
from featwright.errors import FeatwrightWarning, InputError
from featwright.knowledge.mapping.dictionary import descriptions_of

SOME = (1, 100)
PEOPLE = table({"v1": (120, 220), "V 2": (150, 190), "name": ["Ann", "Bo", "Cy"]})
SAID = {"v1": "Body weight, in lbs", "V 2": "Height (cm)"}
QUOTED = 'v1,"Body weight, in lbs"\nV 2,Height (cm)\n'


def understood(X, **settings):
    search = FeatureSearch("linear", max_features=0, validate=False, effort="quick", **settings)
    columns = search.fit(X, PEOPLE["v1"].to_numpy() % 7).columns_
    return list(zip(columns["concept"], columns["unit"], strict=True))[:2]


@pytest.mark.parametrize(
    ("description", "cells", "concept", "unit"),
    [
        ("The patient's weight at the first visit, in lbs", SOME, "BodyWeight", "lb"),
        ("Systolic blood pressure (mm Hg)", (100, 160), "SystolicPressure", "mmHg"),
        ("Distance in miles to the nearest school", SOME, "Distance", "mi"),
        ("Glucose after two hours", (80, 160), "Glucose", "mg/dL"),
        ("Number of calls made in a year", [0, 3, 9], "Calls", None),
        ("Age of the mother in years at the birth", (18, 45), "Age", "year"),
        ("Percentage of homes that were built before 1940", SOME, "Percentage", "%"),
        ("Wind speed; km/h", SOME, "WindSpeed", "km/h"),
        ("Price of the book(s)", SOME, "Price", None),
        ("1 if the person is married, 0 otherwise", [0, 1], "MaritalStatus", None),
        ("Latitude of the site", (100, 900), None, None),
        ("Body mass index (weight in kg/(height in m)^2)", (18, 40), "BodyMassIndex", "kg/m^2"),
        ("Miles per gallon", (10, 40), "Rate", "mpg"),
        ("Top speed km/h", SOME, "Velocity", "km/h"),
        ("Oven temperature in degrees Fahrenheit at noon", SOME, "Temperature", "degF"),
        ("Per capita income of the town", SOME, "Income", None),
        ("See the appendix", SOME, None, None),
    ],
)
def test_a_description_gives_a_concept_and_a_unit(description, cells, concept, unit):
    meaning = Known({"v1": cells}, descriptions={"v1": description}).it.meanings["v1"]
    assert (meaning.concept, meaning.unit) == (concept, unit)


def test_a_description_corrects_a_name_and_yields_to_an_override():
    columns, said = {"length": (60, 200)}, {"length": "Duration of the film in minutes"}
    meaning = Known(columns, descriptions=said).it.meanings["length"]
    assert (meaning.concept, meaning.unit) == ("Interval", "min")
    given = {"length": {"concept": "Width", "unit": "cm"}}
    meaning = Known(columns, descriptions=said, overrides=given).it.meanings["length"]
    assert (meaning.concept, meaning.unit) == ("Width", "cm")


def test_described_columns_bind_formulas():
    known = Known({"v1": (120, 220), "V 2": (150, 190)}, descriptions=SAID)
    assert known.text("body_mass_index") == "0.45359237 * v1 / square(`V 2` / 100)"


def test_a_description_gives_a_role():
    said = {"v1": "Weight before the diet", "v2": "Weight after the diet"}
    meanings = Known({"v1": SOME, "v2": SOME}, descriptions=said).it.meanings
    assert [meaning.role for meaning in meanings.values()] == ["previous", "current"]


def test_a_search_takes_a_mapping_a_file_or_positions(tmp_path):
    (path := tmp_path / "columns.csv").write_text(QUOTED)
    right = [("BodyWeight", "lb"), ("BodyHeight", "cm")]
    assert understood(PEOPLE, dictionary=SAID) == understood(PEOPLE, dictionary=path) == right
    array = PEOPLE.iloc[:, :2].to_numpy()
    assert understood(array, dictionary=dict(enumerate(SAID.values()))) == right
    with pytest.warns(FeatwrightWarning, match="not used, since knowledge is off"):
        understood(PEOPLE, dictionary=SAID, knowledge=False)


@pytest.mark.parametrize(
    "text",
    [
        QUOTED,
        f"name,description\n{QUOTED}y,The target\nname,\n",
        "Codebook\n\nVariable;Label\nV1;Body weight, in lbs\nv_2 ;Height (cm)\n",
        "Body weight, in\xa0lbs\tv1\nHeight (cm)\tV 2\n",
        '#,Column,Type,Description\n1,v1,real,"Body weight, in lbs"\n2,V 2,real,Height (cm)\n',
        '{"column": "v1", "text": "Body weight, in lbs"}\n{"column": "V 2", "text": "Height (cm)"}',
    ],
)
def test_a_file_is_read_as_people_save_it(tmp_path, text):
    (path := tmp_path / "columns.txt").write_text(text, encoding="utf-8")
    assert descriptions_of(PEOPLE, path) == SAID


def test_a_column_of_units_is_read_too(tmp_path):
    (path := tmp_path / "columns.csv").write_text("Field,Units,Meaning\nv1,lb,Weight\nV 2,,Size\n")
    assert descriptions_of(PEOPLE, path) == {"v1": "Weight [lb]", "V 2": "Size"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,Weight\nb,Height\n", "names none of the table's columns, such as 'v1'"),
        ("column,description\nv1,\nname,\n", "has names and no descriptions"),
        ("v1\nname\n", "has names and no descriptions"),
        ("column,description\nv1,Weight, in lbs\nV 2,Height, in cm\n", "Put quotes around"),
        (PEOPLE.to_csv(index=False), "has 3 columns"),
        ("", "is empty"),
    ],
    ids=["other names", "blanks", "one column", "no quotes", "the table itself", "empty"],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, message):
    (path := tmp_path / "columns.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        descriptions_of(PEOPLE, path)


@pytest.mark.parametrize(
    ("dictionary", "message"),
    [
        (["v1", "Weight"], "must look like .* not a list"),
        ({"v1": {"unit": "lb"}}, r"dictionary\['v1'\] must be text"),
        ({"Weight": "v1"}, "names none of the table's columns"),
        ("absent.csv", "no file absent.csv"),
    ],
)
def test_a_bad_dictionary_is_refused(dictionary, message):
    with pytest.raises(InputError, match=message):
        descriptions_of(PEOPLE, dictionary)


def test_slips_and_repeats_are_warned_of():
    frame = table({"weight": SOME, "height": SOME})
    with pytest.warns(FeatwrightWarning, match=r"'hieght' \(did you mean 'height'\?\)"):
        assert descriptions_of(frame, {"weight": "Load", "hieght": "Size"}) == {"weight": "Load"}
    with pytest.warns(FeatwrightWarning, match="describes 'weight' in more than one way"):
        assert descriptions_of(frame, {"weight": "Load", "WEIGHT": "Mass"}) == {"weight": "Load"}


def test_a_file_s_own_labels_are_a_dictionary(tmp_path):
    labels = {"v1": SAID["v1"], "v2": SAID["V 2"]}
    frame = PEOPLE.rename(columns={"V 2": "v2"})
    frame.to_stata(tmp_path / "people.dta", write_index=False, variable_labels=labels)
    read = read_table(tmp_path / "people.dta")
    assert understood(read.drop(columns="name")) == [("BodyWeight", "lb"), ("BodyHeight", "cm")]
    assert descriptions_of(read, {"v2": "Waist"}) == {**labels, "v2": "Waist"}


def test_the_labels_that_pandas_reads_from_spss_are_used():
    frame = pd.DataFrame({"v1": [1.0], "v2": [2.0]})
    frame.attrs["column_names_to_labels"] = {"v1": "Weight", "v2": None}
    assert descriptions_of(frame) == {"v1": "Weight"}


def test_the_labels_of_a_sas_transport_file_are_used():
    read = read_table(Path(__file__).with_name("people.xpt"))
    assert read.to_dict("list") == {"v1": [150, 0], "v2": [170, 182], "v3": [1, 2]}
    assert descriptions_of(read) == {"v1": "Body weight, in lbs", "v2": "Height (cm)"}
