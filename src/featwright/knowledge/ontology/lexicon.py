"""From a phrase to the concepts that go by it."""

from collections.abc import Iterable
from typing import NamedTuple

from featwright.knowledge.ontology.spelling import Speller
from featwright.knowledge.ontology.words import Language, Name, Words, split
from featwright.knowledge.reasoning.graph import Graph, local_name

_LABELS = ("rdfs:label", "skos:prefLabel", "skos:altLabel")
_SHORTEST_STEM = 3


class Entry(NamedTuple):
    concept: str
    is_loose: bool = False
    """The phrase names this concept only beside certain others."""
    is_weak: bool = False
    """The phrase has other meanings too, so it only hints at this concept."""


class Lexicon:
    """Phrases are keyed without their spaces, so that BloodPressure meets bloodpressure."""

    def __init__(self, graph: Graph, language: Language, concepts: Iterable[str]) -> None:
        self._language = language
        self._phrases: dict[str, list[Entry]] = {}
        self._bags: dict[Words, list[Entry]] = {}
        self._members: dict[str, list[str]] = {}
        self._endings: dict[str, str] = {}
        self._named: set[str] = set()
        self.leading = set()
        for concept in concepts:
            if "pattern" not in graph.triples[concept]:
                self._add_concept(graph, concept)
            if "leadsNames" in graph.triples[concept]:
                self.leading.add(concept)
        self.speller = Speller(graph, language, self._named, self._phrases)

    def read(self, column: str, cell_unit: str | None = None) -> Name:
        return self._language.read(column, cell_unit, self.speller.parted)

    def spelt(self, words: Words) -> list[Entry]:
        return self._phrases.get("".join(words), [])

    def in_any_order(self, words: Words) -> list[Entry]:
        return self._bags.get(tuple(sorted(words)), [])

    def with_member(self, words: Words) -> list[str]:
        """The concepts that have this among their values, as Colour has red."""
        return self._members.get("".join(words), [])

    def by_ending(self, word: str) -> list[str]:
        """The concepts whose names are built as this word is, as arthritis is a Diagnosis."""
        endings = (word[at:] for at in range(_SHORTEST_STEM, len(word)))
        return [self._endings[ending] for ending in endings if ending in self._endings]

    def _add_concept(self, graph: Graph, concept: str) -> None:
        self._endings |= dict.fromkeys(graph.listed(concept, "nameEndings"), concept)
        weak = list(map(split, graph.listed(concept, "weakNames")))
        labels = [text for label in _LABELS for text in graph.texts(concept, label)]
        for words in map(split, (local_name(concept), *labels, *graph.listed(concept, "names"))):
            if words not in weak:
                self._add(words, Entry(concept))
        for words in weak:
            self._add(words, Entry(concept, is_weak=True))
        for words in map(split, graph.listed(concept, "looseNames")):
            self._add(words, Entry(concept, is_loose=True))
        for words in map(split, graph.listed(concept, "members")):
            self._members.setdefault("".join(words), []).append(concept)
            self._named.update(words)

    def _add(self, words: Words, entry: Entry) -> None:
        expanded = self._language.expanded(words)
        self._named.update(expanded)
        for key in dict.fromkeys(("".join(words), "".join(expanded))):
            self._phrases.setdefault(key, []).append(entry)
        if len(words) > 1 and "per" not in words and "to" not in words:
            self._bags.setdefault(tuple(sorted(expanded)), []).append(entry)
