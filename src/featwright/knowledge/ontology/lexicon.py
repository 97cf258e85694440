"""Look up the concepts that a phrase names, and mend words that are run together or misspelt."""

import re
from bisect import bisect_left
from collections.abc import Container, Iterable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from featwright.knowledge.ontology.words import Language, Name, Words, singular, split
from featwright.knowledge.reasoning.rdf import Graph

_SHORTEST_STEM = 3
_SHORTEST_PIECE = 3
_SHORTEST_CUT = 4
# The shortest words in which two letters may be swapped, one added or lost, and one replaced.
_SHORTEST_SWAPPED, _SHORTEST_RESIZED, _SHORTEST_REPLACED = 6, 7, 8
_LONGEST_RUN = 40
# What a piece costs. The cheapest split wins, and it may cost so much for each letter.
_WORD, _SHORT_WORD, _PARTICLE, _CUT_WORD = 1.0, 1.2, 1.3, 1.7
_MOST_PER_LETTER = 0.5
_SUFFIX = re.compile(r"(ed|ing|ers?|ly)$")


class Entry(NamedTuple):
    """A concept that a phrase can name."""

    concept: str
    is_loose: bool = False
    """The phrase names this concept only beside certain others."""
    is_weak: bool = False
    """The phrase has other meanings too, so it only hints at this concept."""


class Lexicon:
    """The concepts by name. Keys have no spaces, so BloodPressure matches bloodpressure."""

    def __init__(self, graph: Graph, language: Language, concepts: Iterable[str]) -> None:
        self._language = language
        self._phrases: dict[str, list[Entry]] = {}
        self._bags: dict[Words, list[Entry]] = {}
        self._members: dict[str, list[str]] = {}
        self._endings: dict[str, str] = {}
        self._named: set[str] = set()
        self.leading: set[str] = set()
        for concept in concepts:
            if "pattern" not in graph.triples[concept]:
                self._add_concept(graph, concept)
            if "leadsNames" in graph.triples[concept]:
                self.leading.add(concept)
        self.spelling = SpellChecker(graph, language, self._named, self._phrases)

    def read(self, column: str, cell_unit: str | None = None) -> Name:
        return self._language.read(column, cell_unit, self.spelling.segmented)

    def spelt(self, words: Words) -> list[Entry]:
        return self._phrases.get("".join(words), [])

    def in_any_order(self, words: Words) -> list[Entry]:
        return self._bags.get(tuple(sorted(words)), [])

    def with_member(self, words: Words) -> list[str]:
        """The concepts that have this among their values, as Colour has red."""
        return self._members.get("".join(words), [])

    def by_ending(self, word: str) -> list[str]:
        """The concepts that the word's ending suggests, as arthritis suggests Diagnosis."""
        endings = (word[at:] for at in range(_SHORTEST_STEM, len(word)))
        return [self._endings[ending] for ending in endings if ending in self._endings]

    def _add_concept(self, graph: Graph, concept: str) -> None:
        self._endings |= dict.fromkeys(graph.listed(concept, "nameEndings"), concept)
        weak = list(map(split, graph.listed(concept, "weakNames")))
        for words in map(split, graph.names(concept)):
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


class SpellChecker:
    """Split and complete words, given the concepts' names as words and as unspaced phrases."""

    def __init__(
        self, graph: Graph, language: Language, named: Iterable[str], phrases: Container[str]
    ) -> None:
        self._language = language
        self._phrases = phrases
        self._named = sorted({word for word in named if word.isalpha()})
        self._words = {*self._named, *language.vocabulary, *graph.listed("words", "everyday")}
        self._particles = frozenset(graph.listed("words", "particles"))
        self._suffixes = tuple(graph.listed("words", "suffixes"))
        self._beginnings = graph.listed("words", "beginnings")
        self._endings = graph.listed("words", "endings")
        self._segments = lru_cache(maxsize=4096)(self._segment)

    def knows(self, word: str) -> bool:
        if word in self._words or singular(word) in self._words:
            return True
        stem = _SUFFIX.sub("", word)
        forms = (stem, stem + "e", stem[:-1] if stem[-2:-1] == stem[-1:] else stem)
        return stem != word and len(stem) > _SHORTEST_PIECE and not self._words.isdisjoint(forms)

    def segmented(self, words: Words) -> Words:
        """Split words that were run together: bodywt is body and wt."""
        return tuple(piece for word in words for piece in self._segments(word))

    def completed(self, words: Words) -> Words:
        """Write each shortened or mistyped word in full, where only one word can be meant."""
        return tuple(
            word if self.knows(word) else self._complete(word, words[:at], words[at + 1 :])
            for at, word in enumerate(words)
        )

    def _segment(self, word: str) -> Words:
        is_run = _SHORTEST_PIECE < len(word) <= _LONGEST_RUN and word.isalpha()
        if not is_run or self.knows(word) or self._longer(word):
            return (word,)
        if pieces := self._cheapest(word):
            return pieces
        return (word,) if self._mistyped(word) else self._trimmed(word)

    def _cheapest(self, word: str) -> Words:
        best: dict[int, tuple[float, Words]] = {0: (0.0, ())}
        for start in range(len(word)):
            if start not in best:
                continue
            for end in range(start + 1, len(word) + 1):
                if cost := self._cost(word[start:end], start, len(word) - end):
                    option = best[start][0] + cost, (*best[start][1], word[start:end])
                    best[end] = min(option, best.get(end, option))
        cost, pieces = best.get(len(word), (0.0, ()))
        doubtful = [p for p in pieces if len(p) < _SHORTEST_PIECE or not self.knows(p)]
        is_likely = cost <= _MOST_PER_LETTER * len(word) and 2 * len(doubtful) <= len(pieces)
        return pieces if is_likely else ()

    def _cost(self, piece: str, before: int, after: int) -> float | None:
        if len(piece) < _SHORTEST_PIECE:
            # A letter only opens a name, as in nkids and xcoord.
            is_placed = len(piece) > 1 or (not before and after >= _SHORTEST_PIECE)
            return _PARTICLE if piece in self._particles and is_placed else None
        if before and not after and piece in self._suffixes:
            return None
        if self.knows(piece):
            return _WORD if len(piece) > _SHORTEST_PIECE else _SHORT_WORD
        # Neither marri and age, nor hard and ener, are words run together.
        is_placed = after >= _SHORTEST_CUT if after else not piece.endswith(self._suffixes)
        return _CUT_WORD if is_placed and self._longer(piece) else None

    def _trimmed(self, word: str) -> Words:
        """Split off a common beginning or ending, even if the rest is unknown."""
        for ending in self._endings:
            if word.endswith(ending) and len(word) - len(ending) >= _shortest_rest(ending):
                return (*self._segments(word.removesuffix(ending)), ending)
        for beginning in self._beginnings:
            if word.startswith(beginning) and len(word) - len(beginning) >= _SHORTEST_PIECE:
                return (beginning, *self._segments(word.removeprefix(beginning)))
        return (word,)

    def _complete(self, word: str, before: Words, after: Words) -> str:
        options = self._longer(word) or self._mistyped(word)
        left, right = ("".join(self._language.expanded(w)) for w in (before[-1:], after[:1]))
        for option in options:
            follows = left and left + option in self._phrases
            if follows or (right and option + right in self._phrases):
                return option
        # Forms of one word are no rivals: unemp is unemployed or unemployment.
        is_one_word = len({option[: len(word) + 2] for option in options}) == 1
        return min(options, key=lambda o: (o not in self._phrases, len(o))) if is_one_word else word

    def _longer(self, word: str) -> list[str]:
        """The words that give this one when they lose their end, or their vowels."""
        if len(word) < _SHORTEST_CUT:
            return []
        found = list(self._beginning_with(word))
        is_skeleton = not found and not re.search("[aeiou]", word[1:])
        return self._by_skeleton.get(_skeleton(word), []) if is_skeleton else found

    @cached_property
    def _by_skeleton(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for word in self._named:
            found.setdefault(_skeleton(word), []).append(word)
        return found

    def _beginning_with(self, start: str) -> Iterator[str]:
        at = bisect_left(self._named, start)
        while at < len(self._named) and self._named[at].startswith(start):
            yield self._named[at]
            at += 1

    def _mistyped(self, word: str) -> list[str]:
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        if len(word) < _SHORTEST_SWAPPED:
            return []
        # A slip of the keys seldom changes the first letter; another word often does.
        alike = list(self._beginning_with(word[0]))
        near = [hit[0] for hit in process.extract(word, alike, scorer=OSA.distance, score_cutoff=1)]
        return [meant for meant in near if _is_typo(word, meant)]


def _skeleton(word: str) -> str:
    """Drop a word's vowels and doubled letters.

    >>> _skeleton("payment"), _skeleton("pressure")
    ('pymnt', 'prsr')
    """
    return re.sub(r"(.)\1", r"\1", word[0] + re.sub("[aeiou]", "", word[1:]))


def _is_typo(word: str, meant: str) -> bool:
    """Whether a word one edit from another is a typo of it. A letter added at the end is not."""
    if len(word) != len(meant):
        return len(word) >= _SHORTEST_RESIZED and not word.startswith(meant)
    return len(word) >= _SHORTEST_REPLACED or sorted(word) == sorted(meant)


def _shortest_rest(ending: str) -> int:
    """The fewest letters before an ending. Initials may precede a long one, as in sfratio."""
    return 2 if len(ending) > _SHORTEST_CUT else _SHORTEST_PIECE
