"""Judge whether columns belong together in a named formula, and how sure that is."""

import itertools
from collections.abc import Iterable, Mapping
from functools import cache

from featwright.formulas import Call
from featwright.kinds import Kind
from featwright.knowledge.ontology.concepts import DomainFormula
from featwright.knowledge.ontology.index import Ontology, shipped_graph
from featwright.knowledge.ontology.words import split
from featwright.knowledge.reasoning.rdf import local_name
from featwright.knowledge.terms import SURE, Proposal, Term

# What is left of the sureness for each step of a chain, and for a qualifier on one side alone.
_CHAINED, _ONE_SIDED = 0.97, 0.85
# Below this, a concept rests on a hint, and needs its partners' names to agree.
_HINTED = 0.84

Choice = Mapping[str, Term]


def sureness_of(term: Term) -> float:
    if isinstance(term, Proposal):
        return _CHAINED * term.sureness
    return float(min(1.0, term.confidence / SURE) ** 0.5)


def _mix_dates(terms: Iterable[Term]) -> bool:
    """Whether the terms are parts of different dates, as one's year and another's month are."""
    parts = [t.formula for t in terms if isinstance(t.formula, Call)]
    return len({part.args for part in parts if part.operator.concept == "DatePart"}) > 1


class ColumnMatcher:
    """Match columns by their qualifiers, the words that their concepts do not explain.

    For example, the qualifier of home_distance is "home".
    """

    def __init__(self, ontology: Ontology) -> None:
        self._ontology = ontology
        self._language = ontology.language
        # Each of our files is one domain.
        self._domains = shipped_graph().origins
        self.qualifiers = cache(self._qualifiers)
        self._vocabulary = cache(self._concept_words)

    def suits(self, term: Term, formula: DomainFormula, variable: str) -> bool:
        """Whether the term is of the formula's domain: blood pressure is not, for a gas law."""
        if formula.any_names_but:
            return formula.any_names_but.isdisjoint(term.words)
        asked = formula.concepts[variable]
        if formula.is_general or not self._is_ours(formula.concept) or not self._is_bare(asked):
            return True
        narrower = term.classes - self._ontology.ancestors[asked]
        near = {self._domains[name] for name in (formula.concept, "Quantity")}
        measured = (name for name in narrower if asked in self._ontology.ancestors.get(name, ()))
        return all(self._domains[name] in near for name in measured if self._is_ours(name))

    def sureness(
        self, formula: DomainFormula, choice: Choice, options: Mapping[str, Iterable[Term]]
    ) -> float:
        """Rate a choice of terms from 0 to 1. It gets 0 if another term would belong better."""
        unshared = self._unshared_words(choice.values())
        is_named = self._is_ours(formula.concept) and not formula.is_general
        must_agree = unshared and is_named and not formula.any_names_but
        if _mix_dates(choice.values()) or (must_agree and self._are_unrelated(choice)):
            return 0.0
        least = min(map(sureness_of, choice.values()))
        if not unshared:
            # petal_length is only probably a length, but it surely goes with petal_width.
            return least**0.5
        for variable, term in choice.items():
            for rival in options[variable]:
                is_rival = rival.concept == term.concept or not formula.is_general
                swapped = {**choice, variable: rival}.values()
                is_fresh = rival not in choice.values()
                if is_rival and is_fresh and len(self._unshared_words(swapped)) < len(unshared):
                    return 0.0
        return 0.0 if least < _HINTED and self._is_ours(formula.concept) else _ONE_SIDED * least

    def _are_unrelated(self, choice: Choice) -> bool:
        said = {term: words for term in choice.values() if (words := self.qualifiers(term))}
        if any(one.isdisjoint(other) for one, other in itertools.combinations(said.values(), 2)):
            return True
        # photo_quantity counts photos, and so is not the quantity that was bought.
        if any("Count" in t.classes and t.confidence < SURE and not t.is_feature for t in said):
            return True
        # Only their names could say that a bare distance and a bare time are of one journey.
        return len(said) < len(choice) and all(self._is_bare(t.concept) for t in choice.values())

    def _unshared_words(self, terms: Iterable[Term]) -> frozenset[str]:
        said = [self.qualifiers(term) for term in terms if term.kind is not Kind.DATE]
        return frozenset.union(*said) - frozenset.intersection(*said) if said else frozenset()

    def _is_ours(self, concept: str) -> bool:
        return concept in self._domains

    def _is_bare(self, concept: str | None) -> bool:
        """Whether the concept says no more than its dimension, as Mass and Pressure do."""
        units = self._ontology.graph.listed(concept or "", "measuredIn")
        return bool(units) and units[0] not in ("money", "1", "%")

    def _qualifiers(self, term: Term) -> frozenset[str]:
        if isinstance(term, Proposal):
            return term.qualifiers
        if term.kind is Kind.DATE or term.confidence >= 1:
            return frozenset()
        language, known = self._language, self._vocabulary(term.concept)
        if "".join(language.normal(term.words)) in known:
            return frozenset()
        return frozenset(
            normal
            for word, normal in zip(term.words, language.normal(term.words), strict=True)
            if normal not in known and not self._says_nothing(word)
        )

    def _says_nothing(self, word: str) -> bool:
        language = self._language
        if word.isdigit() or word in language.roles:
            return language.roles.get(word) == "total" or word in language.prepositions
        is_unit = word in self._ontology.units.loose
        return is_unit or language.qualifies(word) or word in language.prepositions

    def _concept_words(self, concept: str | None) -> frozenset[str]:
        """The names of a concept and of those above it, whole and word by word."""
        graph = self._ontology.graph
        phrases = [
            self._language.normal(split(phrase))
            for name in self._ontology.ancestors.get(concept or "", ())
            for phrase in (
                local_name(name),
                *graph.texts(name, "rdfs:label"),
                *graph.listed(name, "names"),
                *graph.listed(name, "looseNames"),
            )
        ]
        return frozenset(word for words in phrases for word in (*words, "".join(words)))
