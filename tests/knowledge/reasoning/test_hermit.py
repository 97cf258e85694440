"""HermiT is the oracle for the built-in reasoner."""

import itertools
import shutil

import numpy as np
import pytest
from knowledge.knowing import Known, dates

from featwright.kinds import Kind
from featwright.knowledge.features.inference import row_facts
from featwright.knowledge.ontology.index import load
from featwright.knowledge.reasoning import forward_chaining, hermit
from featwright.knowledge.reasoning.logic import Atom, atom
from featwright.knowledge.reasoning.rdf import Literal
from featwright.knowledge.rules.signatures import RESULT, VERDICT, Signature, application

pytest.importorskip("owlready2", reason="HermiT comes with the hermit extra")
pytestmark = pytest.mark.skipif(not shutil.which("java"), reason="HermiT needs Java")

ONTOLOGY = load()
LOANS = 12


def renamed(facts, tag):
    return [Atom(fact.predicate, tuple(f"{arg} {tag}" for arg in fact.args)) for fact in facts]


def uses_of_operators():
    def signature(*classes, unit=None):
        return Signature(Kind.NUMBER, frozenset(classes), unit and ONTOLOGY.units.parse(unit))

    kg, km, degrees = (signature(unit=unit) for unit in ("kg", "km", "deg"))
    singles = [kg, degrees, *map(signature, ("Inventory", "Temperature", "PostalCode", "Year"))]
    pairs = [[kg, km], [kg, kg], [kg, signature()]]
    yield from itertools.product(("Addition", "Subtraction", "Division"), pairs)
    yield from itertools.product(("Sin", "Logarithm", "AggregationSum"), ([s] for s in singles))


@pytest.fixture(scope="module")
def loans():
    return Known({"income": [0, 900, 500, 20], "credit_score": [669, 670, 800]})


@pytest.fixture(scope="module")
def verdicts(loans):
    """One member of every class, uses of operators and rows of a table, put to both at once."""
    facts = [atom(name, f"a {name}") for name in ONTOLOGY.ancestors]
    for tag, (operator, inputs) in enumerate(uses_of_operators()):
        facts += renamed(application(operator, inputs, []), tag)
    for row in range(LOANS):
        facts += renamed(row_facts(["Income", "CreditScore"]), row)
        for concept, column in {"Income": "income", "CreditScore": "credit_score"}.items():
            facts.append(atom("value", f"a {concept} {row}", Literal(loans.columns[column][row])))
    return hermit.classify(ONTOLOGY.axioms, facts), forward_chaining.classify(
        ONTOLOGY.axioms, facts
    )


def test_both_give_every_individual_the_same_classes(verdicts):
    oracle, ours = verdicts
    assert ours == oracle
    assert sum(VERDICT in classes for name, classes in oracle.items() if RESULT in name) == 9


def test_a_defined_class_holds_the_rows_that_its_formula_picks(verdicts, loans):
    approved = ["LoanApproval" in verdicts[0][f"the row {row}"] for row in range(LOANS)]
    np.testing.assert_array_equal(loans.values("loan_approval")[:LOANS], approved)


def test_both_infer_the_same_features():
    columns = dict.fromkeys(["water", "cement", "slag", "mass", "velocity", "income"], (1, 100))
    columns |= {"credit_score": (500, 800), "order_date": dates("2024-01-01")}
    ours = Known(columns).it.inferred
    assert {"water_to_binder", "loan_approval", "order_date_month"} <= {f.name for f in ours}
    assert Known(columns, reasoner="hermit").it.inferred == ours
