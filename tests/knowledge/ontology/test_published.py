"""Ontologies as Protégé saves them and as they are published."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import rdflib
from knowledge.knowing import PREFIXES, Known, dates, ontology

from featwright.errors import FeatwrightWarning, InputError
from featwright.formulas import parse
from featwright.knowledge.reasoning import forward_chaining, rdf

SOME = (1, 100)
FARMS = {"farm": ["Hilltop", "Côte"]}
ALTITUDES = "our:Hilltop our:altitude 410 . our:Côte our:altitude 35 .\n"
PROTEGE_XML = """<?xml version="1.0" encoding="{encoding}"?>
<!DOCTYPE rdf:RDF [
    <!ENTITY xsd "http://www.w3.org/2001/XMLSchema#" >
    <!ENTITY site "https://example.org/" >
    <!ENTITY our "&site;ours#" >{entities}
]>
<rdf:RDF xmlns="https://example.org/ours#" xml:base="https://example.org/ours"
     xmlns:owl="http://www.w3.org/2002/07/owl#"
     xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
    <owl:Ontology rdf:about="https://example.org/ours">
        <owl:priorVersion rdf:resource="https://example.org/ours/1"/>
    </owl:Ontology>
    <!-- Individuals -->
    <owl:NamedIndividual rdf:about="&our;Hilltop">
        <altitude rdf:datatype="&xsd;integer">410</altitude>
        <founded rdf:datatype="&xsd;date">long ago</founded>{more}
    </owl:NamedIndividual>
    <owl:NamedIndividual rdf:about="#Côte">
        <altitude rdf:datatype="&xsd;decimal">35.0</altitude>
    </owl:NamedIndividual>
</rdf:RDF>
"""
NO_LOGS = """
    our:f a swrl:Variable . our:z a swrl:Variable .
    [ <http://swrl.stanford.edu/ontologies/3.3/swrla.owl#isRuleEnabled> "{}"^^xsd:boolean ;
      a swrl:Imp ; swrl:body (
        [ a swrl:ClassAtom ; swrl:classPredicate :Logarithm ; swrl:argument1 our:f ]
        [ swrl:propertyPredicate :hasOutput ; swrl:argument1 our:f ; swrl:argument2 our:z ] ) ;
      swrl:head ( [ swrl:classPredicate :NonInterpretable ; swrl:argument1 our:z ] ) ] .
"""


def saved(folder, text, encoding="utf-8"):
    path = folder / "ours.owl"
    path.write_text(text, encoding, newline="\r\n")
    return [path]


def xml(encoding="UTF-8", entities="", more=""):
    return PROTEGE_XML.format(encoding=encoding, entities=entities, more=more)


@pytest.mark.parametrize("encoding", ["UTF-8", "ISO-8859-1", "UTF-16"])
def test_rdf_xml_is_read_in_silence(tmp_path, caplog, encoding):
    known = Known(FARMS, knowledge=saved(tmp_path, xml(encoding), encoding))
    assert known.values("farm_altitude")[:2].tolist() == [410, 35]
    assert not caplog.records


@pytest.mark.parametrize("syntax", ["turtle", "xml", "pretty-xml", "nt"])
def test_a_formula_is_the_same_in_any_syntax(tmp_path, syntax):
    text = PREFIXES + 'our:Load a owl:Class ; :formula "Mass / Area" .'
    paths = saved(tmp_path, rdflib.Graph().parse(data=text).serialize(format=syntax))
    assert Known({"mass": SOME, "area": SOME}, knowledge=paths).text("load") == "mass / area"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<Ontology xmlns="http://www.w3.org/2002/07/owl#"/>', "is in OWL/XML.*Save as"),
        ("Prefix(:=<urn:a#>)\nOntology(<urn:a>)", "is in OWL Functional Syntax"),
        ("Prefix: a: <urn:a#>\nOntology: <urn:a>", "is in Manchester Syntax"),
        ('[ {\n "@id": "urn:a" } ]', "is in JSON-LD"),
        ('<!DOCTYPE html><html lang="en"></html>', "not RDF/XML"),
        ("\n", "is empty"),
        ('<urn:a> <urn:b> "c"\N{NO-BREAK SPACE}.', "line 1: .* has a no-break space"),
        (xml()[:-40], "line 19: this is not valid XML"),
        (xml(more='<a rdf:ID="1 2"/>'), "is not valid RDF/XML"),
        (xml(entities='<!ENTITY more SYSTEM "more.txt">'), "nothing is fetched"),
        (
            xml(
                entities='<!ENTITY e0 "ha">'
                + "".join(f'<!ENTITY e{at + 1} "{f"&e{at};" * 10}">' for at in range(9)),
                more="<note>&e9;</note>",
            ),
            "is too large: its entities",
        ),
    ],
    ids=range(11),
)
def test_what_cannot_be_read_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        Known(FARMS, knowledge=saved(tmp_path, text))


def test_what_cannot_be_run_is_skipped_with_one_warning(tmp_path):
    (tmp_path / "more.ttl").write_text(PREFIXES + "our:Hilltop our:cows 3 . our:Côte our:cows 9 .")
    text = f"""
        our:o a owl:Ontology ; owl:imports <{(tmp_path / "more.ttl").as_uri()}> .
        our:Hilltop owl:sameAs our:Top ; a [ owl:complementOf our:Marsh ] .
        our:altitude a owl:FunctionalProperty ; rdfs:domain [ owl:unionOf ( our:A our:B ) ] .
        our:A rdfs:subClassOf [ owl:onProperty our:p ; owl:allValuesFrom our:B ],
            [ owl:onProperty our:p ; owl:cardinality 1 ], [ owl:unionOf ( our:B our:C ) ],
            [ owl:onProperty our:p ], _:ring .
        _:ring owl:intersectionOf ( _:ring _:ring ) .
        our:Takings owl:equivalentClass [ owl:intersectionOf ( :Revenue
            [ owl:onProperty our:p ; owl:minCardinality 2 ] ) ] ; :names "umsatz" .
        [] a swrl:Imp ; swrl:head ( [ swrl:classPredicate our:A ; swrl:argument1 our:Top ] ) ;
            swrl:body ( [ swrl:builtin <http://www.w3.org/2003/11/swrlb#greaterThan> ] ) .
    """
    paths = ontology(tmp_path, ALTITUDES + text)
    with pytest.warns(FeatwrightWarning, match=r"ours\.ttl") as said:
        known = Known(FARMS | {"umsatz": SOME, "cost": SOME}, knowledge=paths)
    assert set(known.features) == {"farm_altitude", "profit", "profit_margin"}
    (warning,) = said
    for term in "imports sameAs FunctionalProperty allValuesFrom cardinality unionOf".split():  # noqa: SIM905
        assert f"owl:{term}" in str(warning.message)
    assert "swrlb:greaterThan" in str(warning.message)


def test_an_import_that_is_given_too_needs_no_warning(tmp_path):
    paths = ontology(tmp_path, "our:o owl:imports our:more, <urn:featwright:ontology> .")
    paths += saved(tmp_path, PREFIXES + ALTITUDES + "our:more a owl:Ontology .")
    assert "farm_altitude" in Known(FARMS, knowledge=paths).features


def test_an_inverse_property_gives_its_facts(tmp_path):
    text = """our:supplies owl:inverseOf our:buysFrom .
        our:Hilltop a our:Farm . our:Côte a our:Farm .
        our:Mill our:buysFrom our:Hilltop, our:Côte . our:Shop our:buysFrom our:Hilltop ."""
    known = Known(FARMS, knowledge=ontology(tmp_path, text))
    assert known.values("farm_supplies_count")[:2].tolist() == [2, 1]


@pytest.mark.parametrize("is_on", [True, False])
def test_a_rule_fires_only_if_it_is_switched_on(tmp_path, is_on):
    paths = ontology(tmp_path, NO_LOGS.format(str(is_on).lower()))
    assert Known({"price": SOME}, knowledge=paths).it.permits(parse("log(price)")) != is_on


@pytest.mark.parametrize(
    "text",
    [
        "our:City a owl:Class . our:Weight a owl:Class . our:Day a owl:Class .",
        "our:City rdfs:subClassOf our:Place, owl:Thing . our:Weight rdfs:subClassOf :Mass .",
        ":City a owl:Class . :names a owl:AnnotationProperty . :Mass owl:disjointWith :Quantity .",
        # The pizza ontology has such a class, which nothing can be in.
        "our:Odd rdfs:subClassOf our:A, our:B . our:A owl:disjointWith our:B .",
    ],
)
def test_the_users_file_only_adds(tmp_path, text):
    columns = {"city": ["Chicago", "Seattle"], "day": dates("2023-06-01")}
    columns |= {"weight": (50, 100), "height": (150, 190)}
    before = set(Known(columns).features)
    assert {"city_population", "day_is_holiday", "body_mass_index"} <= before
    assert set(Known(columns, knowledge=ontology(tmp_path, text)).features) == before


def test_a_column_serves_the_users_formula_and_ours(tmp_path):
    text = 'our:Water a owl:Class . our:Wetness a owl:Class ; :formula "2 * Water" .'
    known = Known({"water": SOME, "cement": SOME}, knowledge=ontology(tmp_path, text))
    assert list(known.formulas) == ["2 * water", "water / cement"]


def test_a_class_that_is_put_elsewhere_corrects_our_guess(tmp_path):
    paths = ontology(tmp_path, "our:Weight rdfs:subClassOf :Score .")
    known = Known({"weight": (50, 100), "height": (150, 190)}, knowledge=paths)
    assert known.it.meanings["weight"].concept == "Weight"
    assert "body_mass_index" not in known.features


def test_a_correction_holds_beside_the_users_file(tmp_path):
    overrides = {"water": {"concept": None}, "weight": {"unit": None}}
    columns = {"water": SOME, "weight": (50, 100), "height": (150, 190)}
    paths = ontology(tmp_path, "our:Weight a owl:Class .")
    meanings = Known(columns, knowledge=paths, overrides=overrides).it.meanings
    assert (meanings["water"].concept, meanings["weight"].unit) == (None, None)


@pytest.mark.skipif(not find_spec("owlready2"), reason="needs the hermit extra")
@pytest.mark.filterwarnings("ignore:Axioms of")
def test_the_dublin_core_vocabularies_are_read():
    paths = sorted((Path(find_spec("owlready2").origin).parent / "ontos").glob("dc*.owl"))
    columns = {"location": ["Paris", "Tokyo"], "water": SOME, "cement": SOME}
    assert len(paths) > 1
    assert set(Known(columns, knowledge=paths).features) == set(Known(columns).features)


def ring(size):
    edges = (f"our:s{at} our:in our:s{(at + 1) % size} ; our:size {at} ." for at in range(size))
    return "our:in a owl:TransitiveProperty .\n" + "\n".join(edges)


def test_a_transitive_property_is_closed_through_a_ring(tmp_path):
    text = ring(30) + "our:tail our:in our:s7 . our:far our:in our:tail ."
    known = Known({"site": ["s0", "tail", "far"]}, knowledge=ontology(tmp_path, text))
    np.testing.assert_array_equal(known.values("site_in_count")[:3], [30, 30, 31])


@pytest.mark.parametrize(
    ("module", "limit", "most", "message"),
    [
        (rdf, "MAX_TRIPLES", 300, "may have 300 triples"),
        (forward_chaining, "MAX_FACTS", 20_000, "Too much follows.* 20,000 facts"),
        (forward_chaining, "MAX_STEPS", 10_000, "Too much follows.* 10,000 steps"),
    ],
)
def test_an_ontology_past_a_limit_is_refused(tmp_path, monkeypatch, module, limit, most, message):
    Known(FARMS)
    monkeypatch.setattr(module, limit, most)
    with pytest.raises(InputError, match=message):
        Known({"site": ["s0", "s1"]}, knowledge=ontology(tmp_path, ring(400)))
