"""Infer a table's features: ask the reasoner which formulas apply, and bind them to columns."""

import heapq
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from featwright.formulas import Call, Column, Evaluator, Formula, inputs
from featwright.kinds import Columns, Kind
from featwright.knowledge.features.binding import Binder, Binding
from featwright.knowledge.features.column_matching import ColumnMatcher
from featwright.knowledge.features.defined_classes import class_memberships
from featwright.knowledge.features.facts import Facts
from featwright.knowledge.features.families import Families, centred, grouped
from featwright.knowledge.features.patterns import LATE_PATTERNS, Patterns
from featwright.knowledge.features.public_holidays import PublicHolidays
from featwright.knowledge.ontology.concepts import DomainFormula
from featwright.knowledge.ontology.index import Ontology
from featwright.knowledge.reasoning.logic import Atom, Reasoner, atom
from featwright.knowledge.terms import ORIGIN_DATE, SURE, Proposal, Term

MOST_INFERRED = 60
_LONGEST_CHAIN = 4
_MOST_COMBINATIONS = 200
# How many features one formula may give: a named one, a general one, and a pattern's.
_MOST_NAMED, _MOST_GENERAL, _MOST_BY_PATTERN = 3, 3, 10
_ROW = "the row"
# The correlation from which two features are one, and the rows that it takes to tell.
_SAME, _FEWEST_ROWS = 1 - 1e-9, 10


def row_facts(concepts: Iterable[str]) -> Iterator[Atom]:
    """Describe to the reasoner a row that has one column of each concept."""
    for concept in dict.fromkeys(concepts):
        yield from (atom(concept, f"a {concept}"), atom("has", _ROW, f"a {concept}"))


class Inference:
    """Propose features for mapped columns. Values are checked on `sample`, some rows of them."""

    def __init__(
        self, terms: Sequence[Term], columns: Columns, sample: Columns, ontology: Ontology
    ) -> None:
        self.terms = terms
        self.ontology = ontology
        self._columns = columns
        self._usable = [term for term in terms if term.kind.usable]
        self.values = Evaluator(sample)
        kinds = {term.column: term.kind for term in terms}
        self._origins = frozenset(term.column for term in terms if ORIGIN_DATE in term.classes)
        self._binder = Binder(ontology, kinds, self.values, self._origins)
        self._matcher = ColumnMatcher(ontology)
        self.families = Families(self._usable, ontology)
        self.patterns = Patterns(self._usable, self.families, ontology, self.values, self._matcher)
        self._made: list[Proposal] = []

    def features(self, reasoner: Reasoner) -> list[Proposal]:
        """Propose features from patterns, formulas, classes and facts, the most trusted first."""
        by_pattern = self.ontology.pattern_formulas
        self._bind_patterns(f for f in by_pattern if f.pattern not in LATE_PATTERNS)
        row = self._reason(reasoner)
        self._chain([f for f in self.ontology.formulas_for(row) if not self._is_given(f)])
        self.patterns.made = tuple(self._made)
        facts = Facts(self.terms, self._columns, self.ontology)
        holidays = PublicHolidays(self.terms, self._columns, self.ontology, facts.places)
        extra = [
            *class_memberships(self._available, row, self.ontology),
            *facts.features(),
            *holidays.features(self.families.points),
        ]
        self._bind_patterns(f for f in by_pattern if f.pattern in LATE_PATTERNS)
        self._made += [term for term in extra if self._binder.varies(term.formula)]
        return list(itertools.islice(self._distinct(), MOST_INFERRED))

    @property
    def _available(self) -> list[Term]:
        return [*self._usable, *self._made]

    def _distinct(self) -> Iterator[Proposal]:
        """Drop the proposals that repeat a column or a better proposal, or only reverse one."""
        formulas: set[Formula] = set()
        numbers = (term.formula for term in self._usable if term.kind is Kind.NUMBER)
        shapes = {column: centred(self.values(column)) for column in numbers}
        for term in sorted(self._made, key=lambda term: -term.confidence):
            formula = term.formula
            if not isinstance(formula, Call) or formulas & {formula, _reversed(formula)}:
                continue
            formulas.add(formula)
            if term.kind is Kind.NUMBER and formula.operator.name != "fact":
                shape, read = centred(self.values(formula)), inputs(formula)
                # A feature of one column may be only that column with a better zero or unit.
                others = shapes.keys() - {Column(read[0])} if len(read) == 1 else shapes
                if len(shape) >= _FEWEST_ROWS and any(shape @ shapes[o] > _SAME for o in others):
                    continue
                shapes[formula] = shape
            yield term

    def _reason(self, reasoner: Reasoner) -> frozenset[str]:
        """Classify the row, and add to each column the classes that follow for it."""
        concepts = [term.concept for term in self._available if term.concept]
        if not concepts:
            return frozenset()
        # A column may be in a class of the user's besides its concept.
        own = (name for term in self._usable for name in term.classes & self.ontology.own.keys())
        found = reasoner(self.ontology.theory, row_facts([*concepts, *sorted(own)]))
        self._usable = [
            replace(term, classes=term.classes | found[f"a {term.concept}"])
            if term.concept
            else term
            for term in self._usable
        ]
        return found[_ROW]

    def _is_given(self, formula: DomainFormula) -> bool:
        return not formula.is_general and any(
            term.concept == formula.concept and term.confidence >= SURE for term in self._usable
        )

    def _bind_patterns(self, formulas: Iterable[DomainFormula]) -> None:
        found: dict[str, list[Binding]] = {}
        for formula in formulas:
            if formula.pattern not in found:
                bindings = self.patterns.find(formula)
                found[formula.pattern] = list(itertools.islice(bindings, 2 * _MOST_BY_PATTERN))
            self._made += self._bound(formula, found[formula.pattern], _MOST_BY_PATTERN)

    def _bound(
        self, formula: DomainFormula, bindings: Iterable[Binding], most: int
    ) -> list[Proposal]:
        bound = (self._binder.bind(formula, binding) for binding in bindings)
        terms = (t for t in bound if t and not self.patterns.part_whole.counts_twice(t.formula))
        decay = 0.96 if formula.is_general else 0.8
        return [
            replace(term, confidence=term.confidence * decay**rank)
            for rank, term in enumerate(itertools.islice(terms, most))
        ]

    def _chain(self, formulas: list[DomainFormula]) -> None:
        """Bind the formulas to columns, then again wherever they can use a feature just made."""
        by_class: dict[str, list[Term]] = {}
        ways = grouped(formulas, lambda formula: formula.concept)
        fresh: Sequence[Term] = self._available
        for _ in range(_LONGEST_CHAIN):
            for term in fresh:
                for name in self._serves_as(term):
                    by_class.setdefault(name, []).append(term)
            new, made = set(fresh), list[Proposal]()
            for concept in list(ways):
                # Of several ways to compute a concept, the one that fits best is enough.
                bound = [self._by_concepts(formula, by_class, new) for formula in ways[concept]]
                if best := max(bound, key=lambda terms: terms[0].confidence if terms else 0):
                    made += best
                    del ways[concept]
            self._made += made
            fresh = made

    def _by_concepts(
        self, formula: DomainFormula, by_class: Mapping[str, list[Term]], new: set[Term]
    ) -> list[Proposal]:
        most = _MOST_GENERAL if formula.is_general else _MOST_NAMED
        return self._bound(formula, self._bindings(formula, by_class, new)[: 2 * most], most)

    def _serves_as(self, term: Term) -> Iterable[str]:
        """The classes that a term can fill. A feature has few, or chains would multiply."""
        if not term.is_feature or not term.concept:
            return term.classes
        if "PointInTime" in term.classes and not self._origins.isdisjoint(inputs(term.formula)):
            return ()  # the year of a birth is not that of the record
        return {term.concept, *self.ontology.graph.links(term.concept, "rdfs:subClassOf")}

    def _bindings(
        self, formula: DomainFormula, by_class: Mapping[str, list[Term]], new: set[Term]
    ) -> list[Binding]:
        """Find the bindings that use at least one new term, the best first."""
        suits = self._matcher.suits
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
        ranked = {
            name: heapq.nlargest(width, terms, key=partial(self._fit, formula, name))
            for name, terms in options.items()
        }
        bindings = []
        for terms in itertools.product(*ranked.values()):
            chosen = dict(zip(ranked, terms, strict=True))
            if new.isdisjoint(terms) or not _are_apart(chosen, formula):
                continue
            if sureness := self._matcher.sureness(formula, chosen, ranked):
                fits = [self._fit(formula, name, term) for name, term in chosen.items()]
                binding = Binding(
                    {name: [term] for name, term in chosen.items()},
                    sureness=sureness,
                    fit=min(fits) * math.prod(fits) ** 0.1,
                    qualifiers=frozenset.union(*map(self._matcher.qualifiers, terms)),
                )
                bindings.append(binding)
        bindings.sort(key=lambda binding: -binding.fit * binding.sureness)
        if formula.is_general:
            return bindings
        # Only one for each set of qualifiers, or a reader could not tell the features apart.
        return [alike[0] for alike in grouped(bindings, lambda b: (b.qualifiers,)).values()]

    def _fit(self, formula: DomainFormula, variable: str, term: Term) -> float:
        """Rate a term for a variable: lower if it is a feature, or of a narrower concept."""
        depth = self.ontology.depth
        steps = depth(term.concept or "") - depth(formula.concepts[variable])
        closeness = 1.0 if formula.is_general else 0.93 ** min(steps, 3)
        trust = 0.9 * min(term.confidence, 1) if term.is_feature else term.confidence**0.5
        return closeness * trust


def _are_apart(chosen: Mapping[str, Term], formula: DomainFormula) -> bool:
    """Whether no column comes in twice, except through a feature that the formula names."""
    plain = [
        name
        for variable, term in chosen.items()
        if not term.is_feature or term.concept != formula.concepts[variable]
        for name in inputs(term.formula)
    ]
    formulas = {term.formula for term in chosen.values()}
    return len(set(plain)) == len(plain) and len(formulas) == len(chosen)


def _reversed(formula: Call) -> Call:
    """The same difference or ratio, taken the other way."""
    is_ordered = formula.operator.name in ("subtract", "divide", "days_between")
    return Call(formula.operator, formula.args[::-1]) if is_ordered else formula
