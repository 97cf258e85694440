import holidays
import numpy as np
import pandas as pd
import pytest
from knowledge.knowing import Known, dates, ontology

from featwright import FeatureSearch, Plan
from featwright.errors import InputError
from featwright.knowledge.features import gazetteer


def test_a_city_gives_its_population_and_position():
    known = Known({"city": ["Tokyo", "são paulo", "München", "Springfield", "Nowhereville"]})
    population, latitude = (known.values(f"city_{fact}")[:5] for fact in ("population", "latitude"))
    assert (population[:3] > [8e6, 1e7, 1e6]).all()
    np.testing.assert_allclose(latitude, [35.7, -23.5, 48.1, np.nan, np.nan], atol=0.1)


def test_facts_are_frozen_so_a_new_city_is_blank():
    known = Known({"city": ["Tokyo", "Lima"]})
    values = known.values("city_population", {"city": np.array(["Lima", "Cairo"], dtype=object)})
    assert np.isnan(values).tolist() == [False, True]


def test_a_saved_plan_holds_its_facts(tmp_path):
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.permutation(1400), "D")
    X = pd.DataFrame({"day": days, "country": "France", "noise": rng.normal(size=len(days))})
    is_holiday = np.isin(days.date, list(holidays.France(years=range(2021, 2025))))
    search = FeatureSearch(model="linear", effort="quick", validate=False, output="new")
    search.fit(X, 10 * is_holiday + rng.normal(size=len(days))).plan_.save(tmp_path / "p.json")
    later = X.head(2).assign(day=pd.to_datetime(["2028-07-14", "2028-07-15"]))
    assert Plan.load(tmp_path / "p.json").transform(later)["day_is_holiday"].tolist() == [1, 0]


def test_an_ambiguous_name_is_settled_only_by_evidence():
    def country(name, *others):
        place = gazetteer.cities([name, *others]).get(name)
        return place and place.country

    assert country("Birmingham") is None
    assert country("Birmingham, UK") == "GB"
    assert country("Birmingham", "Leeds", "Cardiff", "Edinburgh") == "GB"
    assert country("Springfield", "Chicago", "Seattle", "Houston") is None
    assert country("Paris") == "FR"


def test_a_country_goes_by_its_names_and_codes():
    places = gazetteer.countries(["USA", "us", "United States", "NA", "Atlantis"])
    assert [place.country for place in places.values()] == ["US", "US", "US", "NA"]


def test_two_cities_give_their_distance():
    known = Known({"from_city": ["Paris", "Tokyo"], "to_city": ["Berlin", "Osaka"]})
    distances = known.values("distance_from_city_to_to_city")[:2]
    np.testing.assert_allclose(distances, [878, 397], rtol=0.02)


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


def test_the_users_graph_gives_facts_by_outgoing_and_incoming_edges(tmp_path):
    graph = """
        our:University rdfs:subClassOf our:School .
        our:School a owl:Class .
        our:locatedIn a owl:TransitiveProperty .
        our:Ash our:floorSpace 120 ; our:locatedIn our:North .
        our:Elm our:floorSpace 80.5 ; our:locatedIn our:South ; rdfs:label "Elm Park" .
        our:Oak1 our:floorSpace 1 ; rdfs:label "Oak" .
        our:Oak2 our:floorSpace 2 ; rdfs:label "Oak" .
        our:North our:rainfall 900 . our:South our:rainfall 400 .
        our:Campus our:locatedIn our:Ash . our:Elm a our:Outlet .
        our:U1 a our:University ; our:locatedIn our:Campus .
        our:U2 a our:University ; our:locatedIn our:Ash .
    """
    known = Known({"branch": ["ash", "Elm Park", "Oak"]}, knowledge=ontology(tmp_path, graph))
    expected = {
        "branch_floor_space": [120, 80.5, np.nan],
        "branch_membership_of_outlet": [0, 1, np.nan],
        "branch_located_in_rainfall": [900, 400, np.nan],
        "branch_located_in_north": [1, 0, np.nan],
        "branch_university_count_by_located_in": [2, 0, np.nan],
        "branch_school_count_by_located_in": [2, 0, np.nan],
    }
    for name, values in expected.items():
        np.testing.assert_array_equal(known.values(name)[:3], values)
