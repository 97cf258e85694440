"""The shipped ontology, checked entry by entry."""

import math
from dataclasses import replace

import numpy as np
import pytest
from knowledge.knowing import ROWS

from featwright.formulas import OPERATORS, Column, Constant, Evaluator, inputs
from featwright.kinds import Kind
from featwright.knowledge.features.binding import PLACEHOLDER, Binder, Binding
from featwright.knowledge.features.patterns import PATTERNS
from featwright.knowledge.ontology.index import load, parse_shipped_turtle, shipped_graph
from featwright.knowledge.terms import Term

ONTOLOGY = load()
FORMULAS = (*ONTOLOGY.pattern_formulas, *ONTOLOGY.concept_formulas)


def cardinalities():
    """For each class of operators, the least and the most inputs or outputs that it may have."""
    graph = ONTOLOGY.graph
    for subject in graph.triples:
        for parent in graph.links(subject, "rdfs:subClassOf"):
            for term in graph.triples.get(parent, ()):
                if term.endswith("Cardinality"):
                    count = graph.number(parent, term)
                    bounds = (count, math.inf) if term.startswith("owl:min") else (0, count)
                    yield subject, graph.links(parent, "owl:onProperty")[0], *bounds


CARDINALITIES = set(cardinalities())


def test_the_parsed_copy_is_current():
    is_current = shipped_graph().to_json() == parse_shipped_turtle().to_json()
    assert is_current, "run: python scripts/parse_ontology.py"


def test_it_is_as_broad_as_the_docs_say():
    named = [name for name in ONTOLOGY.concepts if ONTOLOGY.graph.listed(name, "names")]
    assert len(named) >= 300
    assert len({formula.concept for formula in FORMULAS}) >= 250
    assert all(formula.sentence.endswith(".") for formula in FORMULAS)
    assert {formula.pattern for formula in FORMULAS} == {"", *PATTERNS}


def test_every_term_used_is_declared_once():
    graph = ONTOLOGY.graph
    for subject, said in graph.triples.items():
        assert said.get("rdf:type", []).count("owl:Class") <= 1, subject
        for predicate in said:
            for term in (predicate, *graph.links(subject, predicate)):
                is_ours = f"urn:featwright:{term}" in graph.nodes
                assert not is_ours or term in graph.triples, (subject, term)


def test_every_concept_can_be_read_and_a_loose_name_has_company():
    for name in ONTOLOGY.concepts:
        assert bool(ONTOLOGY.concept(name).beside) == bool(
            ONTOLOGY.graph.listed(name, "looseNames")
        )


def test_every_formula_computes_from_columns_of_its_concepts():
    rng = np.random.default_rng(0)
    for formula in FORMULAS:
        terms, columns, kinds = {}, {}, {}
        for name in inputs(formula.template):
            concept = formula.concepts.get(name)
            is_date = name in ("earlier", "later") or "Date" in ONTOLOGY.ancestors.get(concept, ())
            measure = formula.input_units.get(name) or (
                concept and ONTOLOGY.concept(concept).measure
            )
            terms[name] = []
            for column in [name, "another"] if name == "members" else [name]:
                columns[column] = rng.uniform(1, 1e8 if is_date else 60, ROWS)
                kinds[column] = Kind.DATE if is_date else Kind.NUMBER
                value = Constant(24) if name == "period" else Column(column)
                terms[name].append(Term(value, column, kinds[column], measure=measure or None))
        unbounded = replace(formula, between=(-math.inf, math.inf))
        bound = Binder(ONTOLOGY, kinds, Evaluator(columns)).bind(unbounded, Binding(terms))
        assert bound is not None, formula.concept
        assert set(inputs(bound.formula)) == set(columns) - {"period"}, formula.concept


@pytest.mark.parametrize("operator", OPERATORS.values(), ids=list(OPERATORS))
def test_each_operator_is_what_its_class_says(operator):
    ancestors = ONTOLOGY.ancestors[operator.concept]
    assert "Function" in ancestors
    counts = {"hasInput": (len(operator.inputs), len(operator.inputs) + operator.repeats)}
    for subject, relation, least, most in CARDINALITIES:
        fewest, greatest = counts.get(relation, (1, 1))
        assert subject not in ancestors or (least <= fewest and greatest <= most)


def test_table_one_bounds_the_operators():
    assert {("Addition", "hasInput", 2, math.inf), ("Sin", "hasInput", 0, 1)} <= CARDINALITIES


def test_units_agree_with_pint():
    registry = pytest.importorskip("pint").UnitRegistry()
    bases = {"length": "m", "mass": "kg", "time": "s", "temperature": "K", "angle": "deg"}
    bases |= {"current": "A", "substance": "mol", "data": "B"}
    spelt = {"mpg": "mile/gallon", "kn": "knot"}
    for node in ONTOLOGY.graph.instances("Unit"):
        symbol = ONTOLOGY.graph.text(node, "symbol")
        measure = ONTOLOGY.units.parse(symbol)
        if not {"money", "potency"} & dict(measure.dimension).keys():
            base = "*".join(f"{bases[name]}**{power}" for name, power in measure.dimension)
            expected = registry.Quantity(7, spelt.get(symbol, symbol)).to(base).magnitude
            assert 7 * measure.scale + measure.offset == pytest.approx(expected, rel=1e-5), symbol


def test_a_formula_named_after_its_columns_has_them_in_its_sentence():
    for formula in FORMULAS:
        named = set(PLACEHOLDER.findall(formula.sentence))
        assert named <= {"columns", *inputs(formula.template)}, formula.concept
        assert named or not formula.is_general, formula.concept
