"""Find the concepts that a column's name could mean."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from featwright.knowledge.ontology.index import Ontology
from featwright.knowledge.ontology.lexicon import Entry
from featwright.knowledge.ontology.units import Measure
from featwright.knowledge.ontology.words import Name, Words, is_plural, split

# The confidence of each kind of match, with a name that matches Income in that way.
WHOLE = 0.95  # income
QUALIFIED = 0.85  # total_income_2020
COMPLETED = 0.7  # incomme, incm
HEAD = 0.65  # farm_income, where the concept is the noun that the rest describes
HINT = 0.55  # income_farm

_LONGEST_PHRASE = 5
_MOST_WORDS = 16
_LONGEST_TAG = 4


class Match(NamedTuple):
    """A concept that a column could hold. Of two matches, the greater is the better."""

    confidence: float
    length: int
    end: int
    is_exact: bool
    entry: Entry

    def at_most(self, confidence: float) -> "Match":
        return self._replace(confidence=min(self.confidence, confidence))


def matches(name: Name, ontology: Ontology) -> list[Match]:
    if len(name.words) > _MOST_WORDS:
        return []
    found = _NameMatcher(name, ontology).matches()
    complete = ontology.lexicon.spelling.completed
    if (words := complete(name.words)) != name.words:
        in_full = _NameMatcher(replace(name, words=words, bare=complete(name.bare)), ontology)
        found += [match.at_most(COMPLETED) for match in in_full.matches()]
    return [match.at_most(HINT) if match.entry.is_weak else match for match in found]


def guess(concept: str, confidence: float = HINT) -> Match:
    """A match that rests on no phrase of the name, and so loses any tie."""
    return Match(confidence, 0, 0, False, Entry(concept))


def date_matches(name: Name, ontology: Ontology) -> list[Match]:
    """Match a column of dates. Any word of its name may say which event it dates."""
    words = name.words[:_MOST_WORDS]
    named = [
        Match(WHOLE, end - start - (words[end - 1] == "date"), end, is_exact, entry)
        for start, end, is_exact, entry in _phrases(words, ontology)
        if entry.concept != "Date" and "Date" in ontology.ancestors[entry.concept]
    ]
    return [*named, Match(WHOLE, 0, 0, True, Entry("Date"))]


def concept_of_unit(measure: Measure, ontology: Ontology) -> str | None:
    """The narrowest concept measured in this very unit, or else the widest of its dimension."""
    alike = [(m, name) for m, name in ontology.measured if m.dimension == measure.dimension]
    exact = [name for other, name in alike if other.unit == measure.unit]
    if exact or not measure.dimension:
        return exact[-1] if exact else None
    return alike[0][1] if alike else None


def trailing_units(name: Name, ontology: Ontology) -> list[Measure]:
    """The units that the last word could stand for, as in height_m."""
    return ontology.units.loose.get(name.words[-1], []) if len(name.words) > 1 else []


def _phrases(words: Words, ontology: Ontology) -> Iterator[tuple[int, int, bool, Entry]]:
    language, lexicon = ontology.language, ontology.lexicon
    for spelling in dict.fromkeys((words, language.expanded(words), language.normal(words))):
        for start in range(len(words)):
            for end in range(start + 1, min(start + _LONGEST_PHRASE, len(words)) + 1):
                for entry in lexicon.spelt(spelling[start:end]):
                    yield start, end, spelling is words, entry


class _NameMatcher:
    def __init__(self, name: Name, ontology: Ontology) -> None:
        self.name = name
        self.ancestors = ontology.ancestors
        self.ontology = ontology
        self.language = ontology.language
        self.lexicon = ontology.lexicon
        self.unit_words = set(name.words) - set(name.bare)
        self.core = tuple(word for word in name.bare if not self.language.qualifies(word))
        self.leader, self.leading_words = self._leader()

    def matches(self) -> list[Match]:
        name, timeless = self.name, self.language.without_window(self.name.bare)
        found = [
            match
            for words in dict.fromkeys((name.words, name.bare, timeless))
            for match in self._in_order(words)
        ]
        found += self._in_any_order(tuple(word for word in name.bare if not word.isdigit()))
        found += self._in_any_order(self.core)
        found += self._with_unit_as_noun()
        found += self._counted()
        if name.periodic and name.periodic != name.words:
            amounts = self._in_order(name.periodic)
            found += (each for each in amounts if "Amount" in self.ancestors[each.entry.concept])
        if self.leader == "Count":
            found = [match for match in found if "Count" in self.ancestors[match.entry.concept]]
        return [*found, guess("Rate")] if "per" in name.words[1:] else found

    def _leader(self) -> tuple[str | None, Words]:
        """Find a general concept that opens the name, as in amt_rent and number_of_rooms."""
        for words in (self.name.bare[:2], self.core[:1]):
            for entry in self.lexicon.spelt(self.language.expanded(words)):
                is_leader = entry.concept in self.lexicon.leading and not entry.is_weak
                if is_leader and (len(words) == 1 or "of" in words):
                    return entry.concept, words
        return None, ()

    def _in_order(self, words: Words) -> Iterator[Match]:
        for start, end, is_exact, entry in _phrases(words, self.ontology):
            phrase = words[start:end]
            confidence = self._confidence(entry.concept, words[:start], phrase, words[end:])
            if self.unit_words.issuperset(phrase):
                # "hours" is a unit, and no plural of the hour of the day.
                confidence = min(confidence, HEAD if self.core else WHOLE) if is_exact else 0.0
            if start and self._yields_to_leader(entry):
                continue
            if confidence >= QUALIFIED or (confidence and not self._narrows(entry, phrase)):
                yield Match(confidence, end - start, end, is_exact, entry)

    def _yields_to_leader(self, entry: Entry) -> bool:
        """Whether the opening concept overrules a weak name: amt_fuel_week is not a week."""
        classes = self.ancestors[entry.concept]
        return entry.is_weak and "Quantity" in classes and self.leader not in (None, *classes)

    def _narrows(self, entry: Entry, phrase: Words) -> bool:
        """Whether a loose name narrows a concept, as "area" may to living area."""
        others = self.lexicon.spelt(self.language.expanded(phrase)) if entry.is_loose else []
        return any(not o.is_loose and o.concept in self.ancestors[entry.concept] for o in others)

    def _in_any_order(self, words: Words) -> Iterator[Match]:
        """Match the words in any order, as in pressure_systolic."""
        for spelling in (self.language.expanded(words), self.language.normal(words)):
            for entry in self.lexicon.in_any_order(spelling):
                yield Match(QUALIFIED, len(words), 0, False, entry)

    def _counted(self) -> Iterator[Match]:
        """Match a count by its plural, as seat_count and num_seat both match "seats"."""
        things = [w for w in self.core if Entry("Count") not in self.lexicon.spelt((w,))]
        if len(things) == 1 < len(self.core):
            for entry in self.lexicon.spelt((things[0] + "s",)):
                if "Count" in self.ancestors[entry.concept]:
                    yield Match(QUALIFIED, 2, 0, False, entry)

    def _with_unit_as_noun(self) -> Iterator[Match]:
        """Match with the unit in place of the noun: in sqft_living, it stands for "area"."""
        unit, words = self.name.unit, self.core
        if not unit and len(words) > 1 and (units := trailing_units(self.name, self.ontology)):
            unit, words = units[0], words[:-1]
        if unit and (noun := split(concept_of_unit(unit, self.ontology) or "")):
            yield from self._in_any_order(words + noun)
            if len(words) > 1:
                for match in self._in_any_order(words[-1:] + noun):
                    yield match._replace(confidence=HEAD)

    def _confidence(self, concept: str, before: Words, phrase: Words, after: Words) -> float:
        if not before and not after:
            return WHOLE
        if "per" in before or "per" in after or before[-1:] in (("non",), ("not",)):
            return 0.0
        prepositions = self.language.prepositions
        is_led = self.leader in self.ancestors[concept] and all(
            word in self.leading_words or self.language.qualifies(word) for word in before
        )
        # After a preposition comes something else: value_sent_to_contract is no contract.
        if not is_led and not (prepositions - {"of"}).isdisjoint(before[1:]):
            return HINT if len(phrase) > 1 and not after else 0.0
        unexplained = [word for word in after if not self._explains(concept, word)]
        if not unexplained and (is_led or all(self._explains(concept, word) for word in before)):
            return QUALIFIED
        if is_led and (self.leader == "Count" or concept != self.leader):
            return HEAD
        noun_ends = next((at for at, word in enumerate(after) if word in prepositions), len(after))
        rest = [word for word in after[:noun_ends] if word in unexplained]
        # In rooms_abv_ground, "abv" follows the noun, and is no alcohol by volume.
        is_trailer = bool(before and rest) and all(map(self.language.trails, phrase))
        if "of" not in before[1:] and len("".join(phrase)) > 1 and not is_trailer:
            is_quantity = "Quantity" in self.ancestors[concept]
            if not rest or (is_quantity and all(map(self.language.trails, rest))):
                return HEAD
            # An order or a claim is as often what the column is about as what it counts.
            is_thing = "Count" in self.ancestors[concept] and not is_plural(phrase[-1])
            if is_quantity and not is_thing and all(map(self._is_tag, rest)):
                return HINT
        return HINT if is_led else 0.0

    def _is_tag(self, word: str) -> bool:
        """Whether the word only tells one such column from another, as in mass_lhs."""
        is_code = len(word) <= _LONGEST_TAG and not self.lexicon.spelling.knows(word)
        return is_code or len(word) == 1 or self.language.trails(word)

    def _explains(self, concept: str, word: str) -> bool:
        """Whether a word beside the concept's name is consistent with that concept."""
        if self.language.qualifies(word) or word in self.unit_words:
            return True
        if word == self.name.words[-1] and (own := self.ontology.concept(concept).measure):
            units = trailing_units(self.name, self.ontology)
            if any(unit.dimension == own.dimension for unit in units):
                return True
        entries = self.lexicon.spelt(self.language.normal([word]))
        return any(e.concept in self.ancestors[concept] and not e.is_weak for e in entries)
