"""Which features a table can yield: the reasoner says which formulas apply, and they are bound."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from featwright.formulas import Call, Column, Evaluator, Formula, inputs
from featwright.kinds import Columns, Floats, Kind
from featwright.knowledge.features.binding import Binder, Binding
from featwright.knowledge.features.column_matching import ColumnMatcher
from featwright.knowledge.features.defined_classes import conditions
from featwright.knowledge.features.facts import Facts
from featwright.knowledge.features.families import grouped
from featwright.knowledge.features.patterns import LATE_PATTERNS, Patterns
from featwright.knowledge.features.public_holidays import PublicHolidays
from featwright.knowledge.ontology.concepts import DomainFormula
from featwright.knowledge.ontology.index import Ontology
from featwright.knowledge.reasoning.logic import Atom, Reasoner, atom
from featwright.knowledge.terms import SURE, Proposal, Term

MOST_INFERRED = 60
_LONGEST_CHAIN = 4
_MOST_COMBINATIONS = 200
# How many features one formula may give: a named one, a general one, and a pattern's.
_MOST_NAMED, _MOST_GENERAL, _MOST_BY_PATTERN = 3, 3, 10
_ROW = "the row"
# The correlation from which two features are one, and the rows that it takes to tell.
_SAME, _FEWEST_ROWS = 1 - 1e-9, 10


def row_facts(concepts: Iterable[str]) -> Iterator[Atom]:
    """A row that has one column of each concept, as the reasoner takes it."""
    for concept in dict.fromkeys(concepts):
        yield from (atom(concept, f"a {concept}"), atom("has", _ROW, f"a {concept}"))


class Inference:
    """`sample` is some rows of `columns`, which are enough to tell whether a feature varies."""

    def __init__(
        self, terms: Sequence[Term], columns: Columns, sample: Columns, ontology: Ontology
    ) -> None:
        self.ontology = ontology
        self.columns = columns
        self.given = [term for term in terms if term.kind.usable]
        self._all = terms
        self._values = Evaluator(sample)
        kinds = {term.formula.name: term.kind for term in terms if isinstance(term.formula, Column)}
        self._binder = Binder(ontology, kinds, self._values)
        self._belonging = ColumnMatcher(ontology)
        self.patterns = Patterns(self.given, ontology, self._values, self._belonging)
        self._made: list[Proposal] = []

    def features(self, reasoner: Reasoner) -> list[Proposal]:
        """The most trusted first."""
        by_pattern = [formula for formula in self.ontology.formulas if formula.pattern]
        self._bind_patterns(f for f in by_pattern if f.pattern not in LATE_PATTERNS)
        row = self._reason(reasoner)
        yielded = [f for at, f in enumerate(self.ontology.formulas) if f"yields {at}" in row]
        self._chain([formula for formula in yielded if not self._is_given(formula)])
        self.patterns.made = tuple(self._made)
        facts = Facts(self._all, self.columns, self.ontology)
        holidays = PublicHolidays(self._all, self.columns, self.ontology, facts.places)
        extra = [
            *conditions(self._terms, row, self.ontology),
            *facts.features(),
            *holidays.features(self.patterns.families.points),
        ]
        self._bind_patterns(f for f in by_pattern if f.pattern in LATE_PATTERNS)
        self._made += [term for term in extra if self._binder.varies(term.formula)]
        return list(itertools.islice(self._distinct(), MOST_INFERRED))

    @property
    def _terms(self) -> list[Term]:
        return [*self.given, *self._made]

    def _distinct(self) -> Iterator[Proposal]:
        """Without those that repeat a column or a better proposal, or only turn one round."""
        formulas: set[Formula] = set()
        shapes = {t.formula: self._shape(t) for t in self.given if t.kind is Kind.NUMBER}
        for term in sorted(self._made, key=lambda term: -term.confidence):
            formula = term.formula
            if not isinstance(formula, Call) or formulas & {formula, _reversed(formula)}:
                continue
            formulas.add(formula)
            if term.kind is Kind.NUMBER and formula.operator.name != "fact":
                shape, read = self._shape(term), inputs(formula)
                # A feature of one column may be only that column with a better zero or unit.
                others = shapes.keys() - {Column(read[0])} if len(read) == 1 else shapes
                if len(shape) >= _FEWEST_ROWS and any(shape @ shapes[o] > _SAME for o in others):
                    continue
                shapes[formula] = shape
            yield term

    def _shape(self, term: Term) -> Floats:
        """Its values without their scale and their zero."""
        values = self._values(term.formula)
        blank = np.isnan(values)
        centred = np.where(blank, 0.0, values - values[~blank].sum() / max((~blank).sum(), 1))
        return centred / (np.linalg.norm(centred) or 1.0)

    def _reason(self, reasoner: Reasoner) -> frozenset[str]:
        """The classes of the row. Each column gains those that follow for it."""
        concepts = [term.concept for term in self._terms if term.concept]
        if not concepts:
            return frozenset()
        # A column may be in a class of the user's besides its concept.
        own = (name for term in self.given for name in term.classes & self.ontology.own.keys())
        found = reasoner(self.ontology.theory, row_facts([*concepts, *sorted(own)]))
        self.given = [
            replace(term, classes=term.classes | found[f"a {term.concept}"])
            if term.concept
            else term
            for term in self.given
        ]
        return found[_ROW]

    def _is_given(self, formula: DomainFormula) -> bool:
        return not formula.is_general and any(
            term.concept == formula.concept and term.confidence >= SURE for term in self.given
        )

    def _bind_patterns(self, formulas: Iterable[DomainFormula]) -> None:
        found: dict[str, list[Binding]] = {}
        for formula in formulas:
            if formula.pattern not in found:
                found[formula.pattern] = list(
                    itertools.islice(self.patterns.find(formula), 2 * _MOST_BY_PATTERN)
                )
            self._made += self._bound(formula, found[formula.pattern], _MOST_BY_PATTERN)

    def _bound(
        self, formula: DomainFormula, bindings: Iterable[Binding], most: int
    ) -> list[Proposal]:
        terms = filter(None, (self._binder.bind(formula, binding) for binding in bindings))
        return [
            replace(
                term, confidence=term.confidence * (0.96 if formula.is_general else 0.8) ** rank
            )
            for rank, term in enumerate(itertools.islice(terms, most))
        ]

    def _chain(self, formulas: list[DomainFormula]) -> None:
        """Bind the formulas to columns, then again wherever they can use a feature just made."""
        by_class: dict[str, list[Term]] = {}
        ways = grouped(formulas, lambda formula: formula.concept)
        fresh: Sequence[Term] = self._terms
        for _ in range(_LONGEST_CHAIN):
            for term in fresh:
                for name in self._serves_as(term):
                    by_class.setdefault(name, []).append(term)
            new, made = set(fresh), list[Proposal]()
            for concept in list(ways):
                # Of several ways to compute a concept, the one that fits best is enough.
                bound = [self._by_name(formula, by_class, new) for formula in ways[concept]]
                if best := max(bound, key=lambda terms: terms[0].confidence if terms else 0):
                    made += best
                    del ways[concept]
            self._made += made
            fresh = made

    def _by_name(
        self, formula: DomainFormula, by_class: Mapping[str, list[Term]], new: set[Term]
    ) -> list[Proposal]:
        most = _MOST_GENERAL if formula.is_general else _MOST_NAMED
        return self._bound(formula, self._bindings(formula, by_class, new)[: 2 * most], most)

    def _serves_as(self, term: Term) -> Iterable[str]:
        """A feature stands in only for its own concept and the next wider, or chains run wild."""
        if not term.is_feature or not term.concept:
            return term.classes
        return {term.concept, *self.ontology.graph.links(term.concept, "rdfs:subClassOf")}

    def _bindings(
        self, formula: DomainFormula, by_class: Mapping[str, list[Term]], new: set[Term]
    ) -> list[Binding]:
        """The best first. Each uses at least one new term."""
        suits = self._belonging.suits
        options = {
            name: suited
            for name, concept in formula.concepts.items()
            if (suited := [t for t in by_class.get(concept, ()) if suits(t, formula, name)])
        }
        if not formula.optional.issuperset(formula.concepts.keys() - options.keys()) or all(
            new.isdisjoint(terms) for terms in options.values()
        ):
            return []
        width = round(_MOST_COMBINATIONS ** (1 / len(options)))
        ranked = [
            sorted(((self._fit(t, formula, name), t) for t in terms), key=lambda pair: -pair[0])[
                :width
            ]
            for name, terms in options.items()
        ]
        rivals = {name: [t for _, t in found] for name, found in zip(options, ranked, strict=True)}
        bindings = []
        for choice in itertools.product(*ranked):
            fits, terms = zip(*choice, strict=True)
            if new.isdisjoint(terms) or not self._are_apart(terms, formula, options):
                continue
            chosen = dict(zip(options, terms, strict=True))
            if sureness := self._belonging.sureness(formula, chosen, rivals):
                binding = Binding(
                    {name: [term] for name, term in chosen.items()},
                    sureness=sureness,
                    fit=min(fits) * math.prod(fits) ** 0.1,
                    qualifiers=frozenset.union(*map(self._belonging.qualifiers, terms)),
                )
                bindings.append(binding)
        bindings.sort(key=lambda binding: -binding.fit * binding.sureness)
        if formula.is_general:
            return bindings
        # A second one needs a word of its own, or a reader could not tell what it is of.
        return [alike[0] for alike in grouped(bindings, lambda b: (b.qualifiers,)).values()]

    def _fit(self, term: Term, formula: DomainFormula, variable: str) -> float:
        """Less for a feature than for a column, and for a concept narrower than the one asked."""
        steps = self.ontology.depth(term.concept or "") - self.ontology.depth(
            formula.concepts[variable]
        )
        closeness = 1.0 if formula.is_general else 0.93 ** min(steps, 3)
        return closeness * (
            0.9 * min(term.confidence, 1) if term.is_feature else term.confidence**0.5
        )

    @staticmethod
    def _are_apart(terms: Sequence[Term], formula: DomainFormula, variables: Iterable[str]) -> bool:
        """No column may come in twice, but through a feature that the formula asks for by name."""
        plain = [
            name
            for variable, term in zip(variables, terms, strict=True)
            if not term.is_feature or term.concept != formula.concepts[variable]
            for name in inputs(term.formula)
        ]
        return len(set(plain)) == len(plain) and len({t.formula for t in terms}) == len(terms)


def _reversed(formula: Call) -> Call:
    """The same difference or ratio, taken the other way."""
    is_ordered = formula.operator.name in ("subtract", "divide", "days_between")
    return Call(formula.operator, formula.args[::-1]) if is_ordered else formula
