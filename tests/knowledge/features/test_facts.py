import numpy as np
from knowledge.knowing import Known, ontology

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
