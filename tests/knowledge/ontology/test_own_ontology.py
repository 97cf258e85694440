import re
from pathlib import Path

import numpy as np
import pytest
from knowledge.knowing import PREFIXES, Known, ontology

from featwright.errors import InputError
from featwright.formulas import parse

SOME = (1, 100)
FIRST_LINE = PREFIXES.count("\n") + 1


def test_the_example_in_the_docs_works(tmp_path):
    page = (Path(__file__).parents[3] / "docs/ontology.md").read_text(encoding="utf-8")
    path = tmp_path / "ours.ttl"
    # Saved as Notepad saves it.
    path.write_text(re.findall(r"```turtle\n(.*?)```", page, re.S)[0], "utf-8-sig", newline="\r\n")
    columns = {"harvest_lb": SOME, "field_acres": SOME, "farm": ["Hilltop", "Riverside"]}
    known = Known(columns, knowledge=[path])
    tonnes, hectares = (
        known.columns["harvest_lb"] / 2204.6226,
        known.columns["field_acres"] / 2.4710538,
    )
    np.testing.assert_allclose(known.values("crop_yield"), tonnes / hectares, rtol=1e-6)
    assert known.it.inferred[0].unit == "t/ha"
    assert known.values("farm_altitude")[:2].tolist() == [410, 35]
    assert "crop_yield" not in Known(columns).features


def test_a_concept_inherits_our_rules_and_formulas(tmp_path):
    text = """our:Takings rdfs:subClassOf :Revenue ; rdfs:label "Umsatz"@de .
        our:Silo rdfs:subClassOf :Stock ."""
    columns = {"umsatz": SOME, "cost": SOME, "silo": SOME, "shop": ["a", "b", "c"]}
    known = Known(columns, knowledge=ontology(tmp_path, text))
    assert known.text("profit") == "umsatz - cost"
    assert not known.it.permits(parse("group_sum(silo, shop)"))


def test_a_concept_may_share_a_name_with_ours(tmp_path):
    text = """our:Water a owl:Class ; :names "h2o" .
        our:Wetness a owl:Class ; :formula "2 * Water" ."""
    known = Known({"h2o": SOME, "cement": SOME}, knowledge=ontology(tmp_path, text))
    assert known.text("wetness") == "2 * h2o"


def test_a_unit_may_be_added(tmp_path):
    text = 'our:stone a :Unit ; :symbol "st" ; :equals "14 lb" ; :names "stone" .'
    known = Known(
        {"weight_stone": (8, 15), "height_m": (1.5, 2)}, knowledge=ontology(tmp_path, text)
    )
    kilograms = known.columns["weight_stone"] * 6.35029318
    expected = kilograms / known.columns["height_m"] ** 2
    np.testing.assert_allclose(known.values("body_mass_index"), expected, rtol=1e-7)


def test_a_swrl_rule_masks(tmp_path):
    text = """
        our:f a swrl:Variable . our:x a swrl:Variable . our:z a swrl:Variable .
        [] a swrl:Imp ; swrl:body (
            [ swrl:classPredicate :Logarithm ; swrl:argument1 our:f ]
            [ swrl:propertyPredicate :hasInput ; swrl:argument1 our:f ; swrl:argument2 our:x ]
            [ swrl:classPredicate :Money ; swrl:argument1 our:x ]
            [ swrl:propertyPredicate :hasOutput ; swrl:argument1 our:f ; swrl:argument2 our:z ] ) ;
          swrl:head ( [ swrl:classPredicate :NonInterpretable ; swrl:argument1 our:z ] ) .
    """
    columns = {"price": SOME, "width": SOME}
    it = Known(columns, knowledge=ontology(tmp_path, text)).it
    assert [it.permits(parse(f"log({name})")) for name in columns] == [False, True]
    assert Known(columns).it.permits(parse("log(price)"))


def test_a_defined_class_may_test_numbers_and_text(tmp_path):
    text = """
        our:Rich owl:equivalentClass [ owl:intersectionOf ( :Income [ owl:onProperty :value ;
            owl:someValuesFrom [ owl:withRestrictions ( [ xsd:minExclusive 50 ] ) ] ] ) ] .
        our:Red owl:equivalentClass [ owl:intersectionOf ( :Colour
            [ owl:onProperty :value ; owl:hasValue "red" ] ) ] .
        our:Prospect owl:equivalentClass [ owl:intersectionOf (
            [ owl:onProperty :has ; owl:someValuesFrom our:Rich ]
            [ owl:onProperty :has ; owl:someValuesFrom our:Red ] ) ] .
    """
    known = Known(
        {"salary": SOME, "colour": ["red", "tan", "blue"]}, knowledge=ontology(tmp_path, text)
    )
    assert known.text("prospect") == 'colour == "red" and salary > 50'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("our:A a owl:Class .\nour:B a a a .\nour:C a owl:Class .", f", line {FIRST_LINE + 1}: "),
        ("our:A a nope:B .", f', line {FIRST_LINE}: .*"nope:" not bound'),
        ('our:A a owl:Class .\nour:B :names "open', f", line {FIRST_LINE + 1}: "),
        ("our:A a owl:Class", f", line {FIRST_LINE}: "),
        ("our:A rdfs:subClassOf :Mony .", ": A: the ontology has no :Mony. Did you mean 'Money'"),
        ('our:A a owl:Class ; :formla "Mass" .', ": A: .*Did you mean 'formula'"),
        ('our:A :formula "Mas / Area" .', ": A: .*'Mas', which is no concept. Did you mean 'Mass'"),
        ('our:A :formula "open(Mass)" .', ": A: in its formula: There is no operator 'open'"),
        ('our:A :formula "2 * Mass" ; :unit "blobs" .', ": A: there is no unit 'blobs'"),
        ('our:A :formula "2 * Mass" ; :trust "high" .', ": A: its :trust must be a number"),
        ('our:A :formula "2 * x" ; :pattern "find" .', ": A: its :pattern must be one of"),
        ('our:A :formula "target_mean(City)" .', ": A: its formula uses the target"),
        (':words :periods "fortnightly" .', ": words: write .*:periods .* not 'fortnightly'"),
        (':words :scales "lakh many" .', ": words: write .*:scales .* not 'lakh many'"),
        (':words :scales "lakh 0" .', ": words: write .*:scales .* not 'lakh 0'"),
        ('our:A a owl:Class ; :range "low" .', ": A: write .*:range"),
        ('our:u a :Unit ; :symbol "u" ; :equals "3 blobs" .', ": u: a unit needs"),
        ('our:u a :Unit ; :symbol "u" ; :equals "1.000.000 m" .', ": u: a unit needs"),
        ('our:u a :Unit ; :symbol "u" ; :equals "1 K + 1.000.5" .', ": u: a unit needs"),
    ],
)
def test_a_fault_is_named_with_its_file(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"ours\.ttl{message}"):
        Known({"a": SOME}, knowledge=ontology(tmp_path, text))


def test_a_contradiction_is_refused(tmp_path):
    paths = ontology(tmp_path, "our:Odd rdfs:subClassOf :Mass, :Addition .")
    with pytest.raises(InputError, match=r"contradicts itself: .*Odd"):
        Known({"a": SOME}, knowledge=paths)


def test_only_a_local_file_is_read(tmp_path):
    with pytest.raises(InputError, match="must be a local file"):
        Known({"a": SOME}, knowledge=[tmp_path / "absent.ttl"])
    (tmp_path / "old.ttl").write_bytes("# café".encode("cp1252"))
    with pytest.raises(InputError, match="not UTF-8"):
        Known({"a": SOME}, knowledge=tmp_path / "old.ttl")
