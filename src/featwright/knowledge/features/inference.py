"""Which features a table can yield: the reasoner says which formulas apply, and they are bound."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from featwright.formulas import Call, Column, Evaluator, Formula, inputs
from featwright.kinds import Columns
from featwright.knowledge.features.binding import Binder, Binding
from featwright.knowledge.features.conditions import conditions
from featwright.knowledge.features.facts import Facts
from featwright.knowledge.features.patterns import Patterns
from featwright.knowledge.mapping.terms import SURE, Term
from featwright.knowledge.ontology.concepts import DomainFormula
from featwright.knowledge.ontology.index import Ontology
from featwright.knowledge.reasoning.logic import Atom, Reasoner, atom

MOST_INFERRED = 150
_LONGEST_CHAIN = 4
_MOST_COMBINATIONS = 200
# How many features one formula may give: a named one, a general one, and a pattern's.
_MOST_NAMED, _MOST_GENERAL, _MOST_BY_PATTERN = 3, 8, 16
_ROW = "the row"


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
        self.patterns = Patterns(self.given, ontology, self._values)
        self._made: list[Term] = []

    def features(self, reasoner: Reasoner) -> list[Term]:
        """The most trusted first."""
        by_pattern = [formula for formula in self.ontology.formulas if formula.pattern]
        self._bind_patterns((f for f in by_pattern if f.pattern != "cycle"), self.patterns)
        row = self._reason(reasoner)
        yielded = [f for at, f in enumerate(self.ontology.formulas) if f"yields {at}" in row]
        self._chain([formula for formula in yielded if not self._is_given(formula)])
        terms = self.given + self._made
        cycles = (formula for formula in by_pattern if formula.pattern == "cycle")
        self._bind_patterns(cycles, Patterns(terms, self.ontology, self._values))
        facts = Facts(self._all, self.columns, self.ontology).features(
            self.patterns.families.points
        )
        extra = [*conditions(terms, row, self.ontology), *facts]
        self._made += [term for term in extra if self._binder.varies(term.formula)]
        best: dict[Formula, Term] = {}
        for term in sorted(self._made, key=lambda term: -term.confidence):
            if isinstance(term.formula, Call) and _reversed(term.formula) not in best:
                best.setdefault(term.formula, term)
        return list(best.values())[:MOST_INFERRED]

    def _reason(self, reasoner: Reasoner) -> frozenset[str]:
        """The classes of the row. Each column gains those that follow for it."""
        concepts = [term.concept for term in self.given + self._made if term.concept]
        if not concepts:
            return frozenset()
        found = reasoner(self.ontology.theory, row_facts(concepts))
        self.given = [
            replace(term, classes=found[f"a {term.concept}"]) if term.concept else term
            for term in self.given
        ]
        return found[_ROW]

    def _is_given(self, formula: DomainFormula) -> bool:
        return not formula.is_general and any(
            term.concept == formula.concept and term.confidence >= SURE for term in self.given
        )

    def _bind_patterns(self, formulas: Iterable[DomainFormula], patterns: Patterns) -> None:
        found: dict[str, list[Binding]] = {}
        for formula in formulas:
            if formula.pattern not in found:
                found[formula.pattern] = list(
                    itertools.islice(patterns.find(formula), _MOST_BY_PATTERN)
                )
            self._made += self._bound(formula, found[formula.pattern], _MOST_BY_PATTERN)

    def _bound(self, formula: DomainFormula, bindings: Iterable[Binding], most: int) -> list[Term]:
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
        fresh = self.given + self._made
        for _ in range(_LONGEST_CHAIN):
            for term in fresh:
                for name in self._serves_as(term):
                    by_class.setdefault(name, []).append(term)
            new, fresh = set(fresh), []
            for formula in formulas:
                most = _MOST_GENERAL if formula.is_general else _MOST_NAMED
                bindings = self._bindings(formula, by_class, new)[: 2 * most]
                fresh += self._bound(formula, bindings, most)
            self._made += fresh

    def _serves_as(self, term: Term) -> Iterable[str]:
        """A feature stands in only for its own concept and the next wider, or chains run wild."""
        if not term.is_feature or not term.concept:
            return term.classes
        return {term.concept, *self.ontology.graph.links(term.concept, "rdfs:subClassOf")}

    def _bindings(
        self, formula: DomainFormula, by_class: Mapping[str, list[Term]], new: set[Term]
    ) -> list[Binding]:
        """The best first. Each uses at least one new term."""
        options = {name: by_class[c] for name, c in formula.concepts.items() if c in by_class}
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
        spellings = {frozenset(term.words) for term in self.given + self._made}
        scored = []
        for choice in itertools.product(*ranked):
            fits, terms = zip(*choice, strict=True)
            if new.isdisjoint(terms) or not self._are_apart(terms, formula, options):
                continue
            # A general formula is named after its columns, so it claims nothing of a mixed pair.
            if formula.is_general or not _are_crossed(terms, options.values(), spellings):
                trust = min(fits) * math.prod(fits) ** 0.1
                binding = Binding(
                    {n: [t] for n, t in zip(options, terms, strict=True)}, trust=trust
                )
                scored.append((trust * (1 + _kinship(terms)), binding))
        return [binding for _, binding in sorted(scored, key=lambda pair: -pair[0])]

    def _fit(self, term: Term, formula: DomainFormula, variable: str) -> float:
        """Less for a feature than for a column, and for a concept narrower than the one asked."""
        steps = self.ontology.depth(term.concept or "") - self.ontology.depth(
            formula.concepts[variable]
        )
        closeness = 1.0 if formula.is_general else 0.93 ** min(steps, 3)
        return closeness * (0.9 * min(term.confidence, 1) if term.is_feature else term.confidence)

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


def _are_crossed(
    terms: Sequence[Term], rivals: Iterable[Sequence[Term]], spellings: set[frozenset[str]]
) -> bool:
    """Whether two names with their qualifiers exchanged are both in the table too.

    `mean area` and `worst perimeter` are crossed, given `worst area` and `mean perimeter`.
    """
    for term, others in zip(terms, rivals, strict=True):
        partners = [frozenset(each.words) for each in terms if each is not term]
        for rival in others:
            ours, theirs = set(term.words) - set(rival.words), set(rival.words) - set(term.words)
            if rival.concept == term.concept and rival not in terms and (ours or theirs):
                for words in partners:
                    if theirs <= words and not ours & words and words - theirs | ours in spellings:
                        return True
    return False


def _kinship(terms: Sequence[Term]) -> float:
    """How alike the names are: day_minutes goes with day_calls before night_calls."""
    words = [set(term.words) for term in terms]
    return len(set.intersection(*words)) / max(len(set.union(*words)), 1) if len(words) > 1 else 0.0
