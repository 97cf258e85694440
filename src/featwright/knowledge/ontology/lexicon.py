"""From a phrase to the concepts that go by it."""

from collections.abc import Iterable
from typing import NamedTuple

from featwright.knowledge.ontology.words import Language, Words, split
from featwright.knowledge.reasoning.graph import Graph, local_name

_SHORTEST_MISSPELT = 6
_LEAST_LIKENESS = 91
_SHORTEST_GLUED = 5


class Entry(NamedTuple):
    concept: str
    is_loose: bool
    """The phrase names this concept only beside certain others."""


class Lexicon:
    """Phrases are keyed without their spaces, so that BloodPressure meets bloodpressure."""

    def __init__(self, graph: Graph, language: Language, concepts: Iterable[str]) -> None:
        self._language = language
        self._phrases: dict[str, list[Entry]] = {}
        self._bags: dict[Words, list[Entry]] = {}
        self.leading = set()
        for concept in concepts:
            said = graph.triples[concept]
            if "pattern" in said:
                continue
            if "leadsNames" in said:
                self.leading.add(concept)
            labels = [
                t
                for p in ("rdfs:label", "skos:prefLabel", "skos:altLabel")
                for t in graph.texts(concept, p)
            ]
            for phrase in (local_name(concept), *labels, *graph.listed(concept, "names")):
                self._add(split(phrase), Entry(concept, is_loose=False))
            for phrase in graph.listed(concept, "looseNames"):
                self._add(split(phrase), Entry(concept, is_loose=True))
        self._long = [phrase for phrase in self._phrases if len(phrase) >= _SHORTEST_MISSPELT]

    def spelt(self, words: Words) -> list[Entry]:
        return self._phrases.get("".join(words), [])

    def in_any_order(self, words: Words) -> list[Entry]:
        return self._bags.get(tuple(sorted(words)), [])

    def misspelt(self, words: Words) -> list[Entry]:
        from rapidfuzz import fuzz, process

        text = "".join(words)
        if len(text) < _SHORTEST_MISSPELT:
            return []
        near = process.extractOne(text, self._long, scorer=fuzz.ratio, score_cutoff=_LEAST_LIKENESS)
        # A slip of the keys seldom changes the first letter; another word often does.
        return self._phrases[near[0]] if near and near[0][0] == text[0] else []

    def ending(self, word: str) -> list[Entry]:
        """For words run together, such as sepalwidth."""
        endings = (word[start:] for start in range(3, len(word) - _SHORTEST_GLUED + 1))
        return next(filter(None, map(self._phrases.get, endings)), [])

    def _add(self, words: Words, entry: Entry) -> None:
        expanded = self._language.expanded(words)
        for key in dict.fromkeys(("".join(words), "".join(expanded))):
            self._phrases.setdefault(key, []).append(entry)
        if len(words) > 1 and "per" not in words and "to" not in words:
            self._bags.setdefault(tuple(sorted(expanded)), []).append(entry)
