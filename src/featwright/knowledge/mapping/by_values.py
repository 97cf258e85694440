"""Find the concepts that a column's values suggest, alone or with the form of its name."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from featwright.formulas.evaluation import finite
from featwright.kinds import Floats, Values
from featwright.knowledge.mapping.by_name import HINT, WHOLE, Match, guess
from featwright.knowledge.ontology.index import Ontology
from featwright.knowledge.ontology.words import Name, is_plural, split

# Ranges are checked without this share of the values at each end, which may be errors or codes.
_TAIL = 0.05
_MOST_CODES = 40
_YEARS, _RECENT_YEARS, _FEWEST_YEARS = (1900, 2100), (1900, 2035), 5

# Known values outrank a hint in the name, but not its noun: a black hair_colour is no ethnicity.
_BY_MEMBERS = 0.6
# A shared scale outranks the noun: among other answers from 1 to 5, leisure_time is no duration.
_BY_SCALE = 0.7
_LAST_RESORT = 0.5
_MOST_MEMBERS = 60
_LEAST_SHARE_OF_MEMBERS = 0.6
_LONGEST_MEMBER = 3
# A shorter word, such as day or car, has too many uses to speak for a longer name.
_SHORTEST_TELLING_MEMBER = 6
_BAND = re.compile(r"[<>=\u2264\u2265]+ ?\d.*|\d+\+.*|[(\[]?[\d.]+ ?(-|\u2013|to|, ) ?[\d.]+[)\]]?")
_MOST_BANDS, _MOST_GRADES = 20, 6
# The usual scales, with how many columns must share one. Counts and codes often end up on some.
_SCALES = {(1, 5): 4, (1, 7): 4, (1, 10): 4, (0, 10): 4, (0, 3): 8, (0, 4): 8, (1, 4): 8, (0, 5): 8}


@dataclass
class Cells:
    """A summary of one column's values."""

    values: Values | None

    @cached_property
    def numbers(self) -> Floats:
        """The numbers, sorted. As in a formula, a huge one is a blank. Text has none."""
        if self.values is None or self.values.dtype == object:
            return np.empty(0)
        return np.sort(self.values[~np.isnan(finite(self.values))])

    @cached_property
    def texts(self) -> list[str]:
        """The distinct texts. A column of numbers has none."""
        if self.values is None or self.values.dtype != object:
            return []
        return [text for text in pd.unique(self.values) if isinstance(text, str)]

    @cached_property
    def levels(self) -> int:
        return len(self.texts) or len(np.unique(self.numbers))

    @cached_property
    def are_whole(self) -> bool:
        return not (self.numbers % 1).any()

    @property
    def could_be_codes(self) -> bool:
        """Whether they are a few whole numbers, as the codes of a category are."""
        return self.levels <= _MOST_CODES and self.are_whole

    @property
    def look_like_years(self) -> bool:
        return bool(len(self.numbers)) and self.are_whole and self.lie_within(*_YEARS)

    @property
    def are_recent_years(self) -> bool:
        """Whether they are so surely years that the column's name does not matter."""
        is_varied = self.look_like_years and self.levels >= _FEWEST_YEARS
        return is_varied and self.lie_within(*_RECENT_YEARS)

    def lie_within(self, low: float, high: float) -> bool:
        tail = int(_TAIL * len(self.numbers))
        return bool(low <= self.numbers[tail] and self.numbers[-1 - tail] <= high)


def on_shared_scales(columns: Mapping[str, Cells]) -> frozenset[str]:
    """Find the columns that hold the answers of a questionnaire, or the items of a checklist."""
    spans = {
        name: (int(cells.numbers[0]), int(cells.numbers[-1]))
        for name, cells in columns.items()
        if len(cells.numbers) and cells.are_whole and cells.levels > 3
    }
    tally = Counter(spans.values())
    return frozenset(n for n, span in spans.items() if tally[span] >= _SCALES.get(span, 1e9))


def matches(name: Name, cells: Cells, is_on_scale: bool, ontology: Ontology) -> Iterator[Match]:
    yield from _by_members(cells, ontology)
    if is_on_scale:
        yield guess("Rating", _BY_SCALE)
    if cells.levels == 2:
        yield from _yes_or_no(name, ontology)
    if is_count(name, cells, ontology):
        yield guess("Count")
    elif cells.are_recent_years:
        yield guess("EventYear")
    elif len(cells.numbers) and cells.levels > 2 and name.role == "average":
        yield guess("Average", _LAST_RESORT)
    if _is_numbered(name, cells, ontology):
        yield guess("Code", WHOLE)._replace(length=len(name.words) + 1)
    elif _numbers_things(name, cells, ontology):
        yield guess("Code", _LAST_RESORT)
    if 2 < len(cells.texts) <= _MOST_BANDS and all(map(_BAND.fullmatch, cells.texts)):
        yield guess("Level")
    if cells.levels > 1:
        # Two values say whether something is so, and not how much.
        for concept in ontology.lexicon.by_ending(ontology.language.noun(name.bare)):
            if cells.levels > 2 or "Quantity" not in ontology.ancestors[concept]:
                yield guess(concept)


def is_count(name: Name, cells: Cells, ontology: Ontology) -> bool:
    """Whether it counts things: whole numbers under a plural, or a plural's total or average."""
    if name.unit or not len(cells.numbers) or cells.levels <= 2:
        return False
    noun = ontology.language.noun(name.bare)
    if is_plural(noun) and noun not in ontology.language.uncounted:
        return cells.are_whole or name.role in ("total", "average")
    return cells.are_whole and len(name.bare) > 1 and name.bare[0] in ("unique", "distinct")


def are_classes(cells: Cells) -> bool:
    """Whether text such as "10-19" and "over 65", or a few words, could grade a quantity."""
    numbered = sum(any(map(str.isdigit, text)) for text in cells.texts)
    most = _MOST_BANDS if 2 * numbered > len(cells.texts) else _MOST_GRADES
    return 2 < len(cells.texts) <= most and "yes" not in map(str.lower, cells.texts)


def _is_numbered(name: Name, cells: Cells, ontology: Ontology) -> bool:
    """Whether it holds the numbers of flights or the like, as flight and FlightNum do."""
    if not len(cells.numbers) or not cells.are_whole or cells.levels <= 2 or name.unit:
        return False
    words = ontology.language.expanded(name.words)
    thing = words[-2:-1] if words[-1:] in (("number",), ("no",)) else words
    return len(thing) == 1 and thing[0] in ontology.graph.listed("cues", "numbered")


def _numbers_things(name: Name, cells: Cells, ontology: Ontology) -> bool:
    """Whether it holds whole numbers under the bare name of a place or an agent, as "store" is."""
    if not len(cells.numbers) or not cells.are_whole or cells.levels <= 2:
        return False
    entries = ontology.lexicon.spelt(name.words)
    return any({"Place", "Agent"} & ontology.ancestors[entry.concept] for entry in entries)


def _by_members(cells: Cells, ontology: Ontology) -> Iterator[Match]:
    """Match by known values: cells that say male and female are a Sex under any name."""
    if not 1 < len(cells.texts) <= _MOST_MEMBERS:
        return
    found = (ontology.lexicon.with_member(split(text[:40])) for text in cells.texts)
    for concept, members in Counter(c for concepts in found for c in set(concepts)).items():
        if members >= _LEAST_SHARE_OF_MEMBERS * len(cells.texts):
            yield guess(concept, _BY_MEMBERS)._replace(length=members)


def _yes_or_no(name: Name, ontology: Ontology) -> Iterator[Match]:
    """Match a column of two values that is named after a category's value, or as a question."""
    language, lexicon = ontology.language, ontology.lexicon
    words = tuple(word for word in lexicon.spelling.completed(name.bare) if not word.isdigit())
    for length in range(1, min(len(words), _LONGEST_MEMBER) + 1):
        member = words[-length:]
        is_alone = all(language.qualifies(w) or w in language.questions for w in words[:-length])
        if len("".join(member)) < (3 if is_alone else _SHORTEST_TELLING_MEMBER):
            continue
        for spelling in {member, language.normal(member)}:
            # "High" and "neutral" do not say of what.
            for concept in set(lexicon.with_member(spelling)) - {"Level"}:
                yield guess(concept, _BY_MEMBERS)._replace(length=length)
    if len(words) > 1 and (words[0] in language.questions or words[-1] in ("flag", "ind", "yn")):
        yield guess("Flag", HINT)
