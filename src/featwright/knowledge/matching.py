"""The concepts that a column's name could mean, going by the name alone."""

from collections.abc import Iterator
from typing import NamedTuple

from featwright.knowledge.lexicon import Entry
from featwright.knowledge.loading import Ontology
from featwright.knowledge.units import Measure
from featwright.knowledge.words import Name, Words, split

# How far a match is believed. WHOLE: "income". QUALIFIED: "total_income_2020". HEAD: "wife_farm_income",
# where the concept is the noun that the rest describes. HINT: a prefix, a misspelling or a unit.
WHOLE, QUALIFIED, HEAD, HINT = 0.95, 0.85, 0.65, 0.55
_LONGEST_PHRASE = 5
_MOST_WORDS = 16


class Match(NamedTuple):
    """Of two matches, the greater is the better."""

    confidence: float
    length: int
    end: int
    is_exact: bool
    entry: Entry


def matches(name: Name, ontology: Ontology) -> list[Match]:
    return [] if len(name.words) > _MOST_WORDS else _Matcher(name, ontology).matches()


def date_matches(name: Name, ontology: Ontology) -> list[Match]:
    """Any word of a date's name may say which event it is the date of."""
    words = name.words[:_MOST_WORDS]
    named = [
        Match(QUALIFIED, end - start - (words[end - 1] == "date"), end, is_exact, entry)
        for start, end, is_exact, entry in _phrases(words, ontology)
        if entry.concept != "Date" and "Date" in ontology.ancestors[entry.concept]
    ]
    return [*named, Match(QUALIFIED, 0, 0, True, Entry("Date", is_loose=False))]


def concept_of_unit(measure: Measure, ontology: Ontology) -> str | None:
    """The narrowest concept measured in this very unit, or else the widest of its dimension."""
    alike = [(m, name) for m, name in ontology.measured if m.dimension == measure.dimension]
    exact = [name for other, name in alike if other.unit == measure.unit]
    if exact or not measure.dimension:
        return exact[-1] if exact else None
    return alike[0][1] if alike else None


def trailing_units(name: Name, ontology: Ontology) -> list[Measure]:
    """What the last word would mean as a unit, as in height_m."""
    return ontology.units.loose.get(name.words[-1], []) if len(name.words) > 1 else []


def _phrases(words: Words, ontology: Ontology) -> Iterator[tuple[int, int, bool, Entry]]:
    language, lexicon = ontology.language, ontology.lexicon
    for spelling in dict.fromkeys((words, language.expanded(words), language.normal(words))):
        for start in range(len(words)):
            for end in range(start + 1, min(start + _LONGEST_PHRASE, len(words)) + 1):
                for entry in lexicon.spelt(spelling[start:end]):
                    yield start, end, spelling is words, entry


class _Matcher:
    def __init__(self, name: Name, ontology: Ontology) -> None:
        self.name = name
        self.ontology = ontology
        self.language = ontology.language
        self.lexicon = ontology.lexicon
        self.unit_words = set(name.words) - set(name.bare)
        self.core = tuple(word for word in name.bare if not self.language.qualifies(word))
        self.leaders = {entry.concept for entry in self.lexicon.spelt(self.core[:1])}
        self.leaders &= self.lexicon.leading

    def matches(self) -> list[Match]:
        name = self.name
        found = [*self._in_order(name.words), *self._reordered()]
        if name.bare != name.words:
            found += self._in_order(name.bare)
        if "Count" in self.leaders or name.words[:2] == ("no", "of"):
            found = [m for m in found if "Count" in self.ontology.ancestors[m.entry.concept]]
        return found or list(self._hints())

    def _in_order(self, words: Words) -> Iterator[Match]:
        for start, end, is_exact, entry in _phrases(words, self.ontology):
            # "hours" is a unit, and no plural of the hour of the day.
            if self.unit_words.issuperset(words[start:end]) and not is_exact:
                continue
            confidence = self._confidence(entry.concept, words, start, end)
            if confidence >= (
                HEAD
                if entry.is_loose and not self.leaders
                else QUALIFIED
                if entry.is_loose
                else HINT
            ):
                if self.unit_words.issuperset(words[start:end]) and self.core:
                    confidence = min(confidence, HEAD)
                yield Match(confidence, end - start, end, is_exact, entry)

    def _reordered(self) -> Iterator[Match]:
        """As in pressure_systolic, and in sqft_living, where the unit stands for "area"."""
        unit = self.name.unit
        noun = split(concept_of_unit(unit, self.ontology) or "") if unit else ()
        unnumbered = tuple(word for word in self.name.bare if not word.isdigit())
        for words in dict.fromkeys((unnumbered, self.core, self.core + noun)):
            for spelling in (self.language.expanded(words), self.language.normal(words)):
                for entry in self.lexicon.in_any_order(spelling):
                    yield Match(QUALIFIED, len(words), 0, False, entry)

    def _confidence(self, concept: str, words: Words, start: int, end: int) -> float:
        before, after = words[:start], words[end:]
        if not before and not after:
            return WHOLE
        if "per" in before + after:
            return 0.0
        if all(self._explains(concept, word) for word in before + after):
            return QUALIFIED
        if self.leaders & self.ontology.ancestors[concept] and all(
            self._explains(concept, word) for word in before
        ):
            is_counted = "Count" in self.leaders or concept not in self.leaders
            if is_counted or not self._is_head(concept, before, after):
                return HEAD if is_counted else HINT
        return HEAD if self._is_head(concept, before, after) else 0.0

    def _is_head(self, concept: str, before: Words, after: Words) -> bool:
        prepositions = self.language.prepositions
        if not prepositions.isdisjoint(before[1:]):
            return False
        for word in after:
            if word in prepositions:
                break
            if not self._explains(concept, word):
                return False
        # One letter is a name only on its own.
        return (
            len(self.name.words) - len(before) - len(after) > 1
            or len("".join(self.name.words[len(before) : len(before) + 1])) > 1
        )

    def _explains(self, concept: str, word: str) -> bool:
        """Whether a word beside the concept's name leaves it that concept."""
        if self.language.qualifies(word) or word in self.unit_words:
            return True
        if word == self.name.words[-1] and (own := self.ontology.concept(concept).measure):
            units = trailing_units(self.name, self.ontology)
            if any(unit.dimension == own.dimension for unit in units):
                return True
        ancestors = self.ontology.ancestors[concept]
        entries = self.lexicon.spelt(self.language.normal([word]))
        return any(entry.concept in ancestors for entry in entries)

    def _hints(self) -> Iterator[Match]:
        if "per" in self.name.words[1:]:
            entries = [Entry("Rate", is_loose=False)]
        else:
            entries = self.lexicon.misspelt(self.core) or self.lexicon.ending(
                "".join(self.core[-1:])
            )
        return (Match(HINT, 1, 0, False, entry) for entry in entries if not entry.is_loose)
