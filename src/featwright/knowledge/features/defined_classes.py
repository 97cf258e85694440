"""Turn each defined class, such as LoanApproval, into a formula that a row meets or does not."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce

from featwright.formulas import Formula, call, canonical, describe, walk
from featwright.kinds import Kind
from featwright.knowledge.features.column_matching import sureness_of
from featwright.knowledge.mapping.by_name import HEAD
from featwright.knowledge.ontology.concepts import read_unit, snake_name
from featwright.knowledge.ontology.index import Ontology
from featwright.knowledge.ontology.units import Measure, convert
from featwright.knowledge.reasoning.logic import (
    THING,
    AllOf,
    AnyOf,
    Between,
    Exactly,
    Expression,
    Some,
)
from featwright.knowledge.reasoning.rdf import Literal
from featwright.knowledge.terms import SURE, Proposal, Term

_COMPARISONS = {
    "xsd:minInclusive": "at_least",
    "xsd:minExclusive": "above",
    "xsd:maxInclusive": "at_most",
    "xsd:maxExclusive": "below",
}
# A class of the whole row says more than a cut in one column; a user's own comes before either.
_OF_ROW, _OF_COLUMN, _OWN = 0.7, 0.3, 1.2

# True where it holds of every row, and False where it cannot be shown of any.
Condition = Formula | bool


def class_memberships(
    terms: Sequence[Term], row: frozenset[str], ontology: Ontology
) -> Iterator[Proposal]:
    known = [term for term in terms if term.concept]
    trusted = [term for term in known if term.is_feature or term.confidence >= SURE]
    # A bureau_credit_score will do where the table has no surer one.
    covered = frozenset[str]().union(*(term.classes for term in trusted))
    likely = [term for term in known if term.confidence >= HEAD and term.concept not in covered]
    trusted += [term for term in likely if sum(t.concept == term.concept for t in likely) == 1]
    compiler = _ClassCompiler(trusted, row, ontology)
    for name in ontology.conditions:
        # Such a class is only a step in the definition of another.
        if ontology.graph.number(name, "trust") == 0:
            continue
        of_columns = (compiler.of(name, term, None, ()) for term in trusted)
        of_column = next((found for found in of_columns if found is not False), None)
        condition = of_column or compiler.of(name, None, None, ())
        if not isinstance(condition, bool):
            formula = canonical(condition)
            trust = _OWN if name in ontology.own else _OF_COLUMN if of_column else _OF_ROW
            sentence = ontology.graph.text(name, "rdfs:comment") or describe(formula)
            label, classes = snake_name(ontology.graph, name), frozenset({name})
            read = (term for term in trusted if term.formula in walk(formula))
            sureness = min((sureness_of(t) for t in read if not t.is_feature), default=1.0)
            yield Proposal(
                formula,
                label,
                Kind.BOOLEAN,
                name,
                classes,
                confidence=trust * sureness,
                sentence=sentence,
                sureness=sureness,
            )


@dataclass
class _ClassCompiler:
    terms: Sequence[Term]
    row: frozenset[str]
    ontology: Ontology

    def of(
        self, expression: Expression, term: Term | None, unit: Measure | None, path: tuple[str, ...]
    ) -> Condition:
        """The condition on which a term's value, or the row if `term` is None, is in the class."""
        match expression:
            case str():
                return self._named(expression, term, path)
            case AllOf(parts) | AnyOf(parts):
                operator = "and" if isinstance(expression, AllOf) else "or"
                return _joined((self.of(part, term, unit, path) for part in parts), operator)
            case Some("value", filler) if term:
                return _compared(term, filler, unit)
            case Some(relation, filler) if term is None and self._links_row(relation):
                wanted = AllOf((*self.ontology.graph.links(relation, "rdfs:range"), filler))
                return _joined((self.of(wanted, other, unit, path) for other in self.terms), "or")
        return False

    def _links_row(self, relation: str) -> bool:
        return "has" in (relation, *self.ontology.graph.links(relation, "rdfs:subPropertyOf"))

    def _named(self, name: str, term: Term | None, path: tuple[str, ...]) -> Condition:
        if name == THING or name in (term.classes if term else self.row):
            return True
        defined = self.ontology.conditions
        if name in path or name not in defined:
            return False
        if term and not self.ontology.ancestors[name] - term.classes <= defined.keys():
            return False
        graph = self.ontology.graph
        text = graph.text(name, "unit")
        unit = read_unit(graph, self.ontology.units, name, text) if text else None
        ways = (self.of(narrow, term, unit, (*path, name)) for narrow in defined[name])
        return _joined(ways, "or")


def _compared(term: Term, values: Expression, unit: Measure | None) -> Condition:
    formula: Formula | None = term.formula
    if unit:
        formula = term.measure and convert(term.formula, term.measure, unit)
    if formula is None:
        return False
    match values:
        case Between(facets) if term.kind is Kind.NUMBER:
            limits = (call(_COMPARISONS[facet], formula, bound) for facet, bound in facets)
            return _joined(limits, "and")
        case Exactly(Literal(value)) if term.kind is not Kind.DATE:
            return call("one_hot", formula, value)
    return False


def _joined(parts: Iterable[Condition], operator: str) -> Condition:
    decisive = operator == "or"
    formulas = []
    for part in parts:
        if part is decisive:
            return decisive
        if not isinstance(part, bool):
            formulas.append(part)
    return reduce(partial(call, operator), dict.fromkeys(formulas)) if formulas else not decisive
