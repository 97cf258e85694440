"""Split a column's name into words, and find its unit, its role and its main noun."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from featwright.knowledge.ontology.units import Measure, Units, is_time
from featwright.knowledge.reasoning.rdf import Graph

_Value = TypeVar("_Value")
Words: TypeAlias = tuple[str, ...]

_CASE_CHANGE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_WORD = re.compile(r"°?[^\W\d_]+|\d+|[%$€£#]")
BRACKETED = re.compile(r"\(([^()]*)\)|\[([^\[\]]*)\]")
_COMPOUND_UNIT = re.compile(r"[\s_]([^\s_/]+/[^\s_]+)$")
# After these, a unit belongs to a rate or a window of time: price_per_kg, calls_last_months.
_OPENS_A_WINDOW = ("last", "past", "next")
_NOT_BEFORE_A_UNIT = ("per", *_OPENS_A_WINDOW)
_LONGEST_UNIT = 3


def split(text: str) -> Words:
    """Split text into lower-case words, at punctuation, digits and changes of case.

    >>> split("AMT_INCOME"), split("petalWidth2"), split("BMIScore")
    (('amt', 'income'), ('petal', 'width', '2'), ('bmi', 'score'))
    """
    plain = text if text.isascii() else unicodedata.normalize("NFKC", text)
    return tuple(_WORD.findall(_CASE_CHANGE.sub(" ", plain).lower()))


def is_plural(word: str) -> bool:
    return len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "is"))


def singular(word: str) -> str:
    if not is_plural(word):
        return word
    if word.endswith(("sses", "xes", "tches", "nches", "shes")):
        return word[:-2]
    return word[:-3] + "y" if word.endswith("ies") else word.removesuffix("s")


@dataclass(frozen=True)
class Name:
    """A column's name, parsed."""

    words: Words
    bare: Words
    """The words without the unit."""
    unit: Measure | None = None
    unit_is_loose: bool = False
    """The unit's spelling has other meanings, so a concept of another dimension overrules it."""
    role: str | None = None
    per: float | None = None
    scale: float = 1.0
    periodic: Words = ()
    """The words with "per month" written as "monthly", which leaves an amount its concept."""


def _pairs(
    graph: Graph, term: str, read: Callable[[str], _Value], example: str
) -> dict[str, _Value]:
    """Read a list in which each item is a word, and then what it stands for."""
    found = {}
    for item in graph.listed("words", term):
        try:
            word, value = item.split()
            found[word] = read(value)
        except ValueError:
            problem = f'write each item of :{term} like "{example}", and not {item!r}'
            raise graph.error("words", problem) from None
    return found


def _positive(text: str) -> float:
    if not 0 < (number := float(text)) < math.inf:
        raise ValueError(text)
    return number


class Language:
    """The words that names have besides a concept's: abbreviations, fillers, roles and units."""

    def __init__(self, graph: Graph, units: Units) -> None:
        self.units = units
        pairs = (item.partition(" ") for item in graph.listed("words", "abbreviations"))
        self._expansions = {short: full for short, _, full in pairs}
        self.prepositions = frozenset(graph.listed("words", "prepositions"))
        self.placeholders = frozenset(graph.listed("words", "placeholders"))
        self.connectives = frozenset(graph.listed("words", "connectives"))
        self.questions = frozenset(graph.listed("words", "questions"))
        self.uncounted = frozenset(graph.listed("words", "uncounted"))
        self._trailers = frozenset(graph.listed("words", "trailers"))
        roles = list(graph.instances("Role"))
        self.roles = {word: role for role in roles for word in graph.listed(role, "names")}
        self.counterparts = [(a, b) for b in roles for a in graph.links(b, "follows")]
        self._periods = _pairs(graph, "periods", str, "weekly week")
        self._scales = _pairs(graph, "scales", _positive, "thousands 1e3")
        fillers = graph.listed("words", "fillers")
        self._qualifiers = frozenset(fillers).union(self.roles, self._scales)
        self.vocabulary = self._qualifiers.union(
            self._expansions, self._expansions.values(), self._trailers, units.firm
        )
        self.vocabulary |= self.prepositions | self.placeholders | self.connectives
        self.vocabulary |= self.questions | self.uncounted

    def expanded(self, words: Iterable[str]) -> Words:
        return tuple(self._expansions.get(word, word) for word in words)

    def normal(self, words: Iterable[str]) -> Words:
        """The words with abbreviations expanded and plurals made singular."""
        return tuple(map(singular, self.expanded(words)))

    def qualifies(self, word: str) -> bool:
        """Whether the word only qualifies a concept and does not change it, as "max" and "2" do."""
        return word.isdigit() or not self._qualifiers.isdisjoint((word, *self.expanded([word])))

    def trails(self, word: str) -> bool:
        """Whether the word may follow the noun that it describes, as in runs_scored."""
        is_participle = len(word) > 4 and word.endswith("ed") and not word.endswith("eed")
        return is_participle or word in self._trailers

    def noun(self, words: Words) -> str:
        """The word that the others describe: "calls" in failed_calls_to_support_last_month."""
        words = self.without_window(words)
        if words[:1] and self.qualifies(words[0]) and words[1:2] == ("of",):
            words = words[2:]
        end = next((at for at, w in enumerate(words) if at and w in self.prepositions), len(words))
        nouns = (w for w in reversed(words[:end]) if not (self.qualifies(w) or self.trails(w)))
        return next(nouns, "")

    def without_window(self, words: Words) -> Words:
        """Drop a closing span of time, as in rain_24h and calls_last_month."""
        last = "".join(words[-1:])
        units = [self.units.firm.get(last), *self.units.loose.get(last, ())]
        end = len(words) - 1
        while end > 1 and (words[end - 1].isdigit() or words[end - 1] in _OPENS_A_WINDOW):
            end -= 1
        return words[:end] if end < len(words) - 1 and any(map(is_time, units)) else words

    def _period(self, words: Words) -> tuple[float | None, Words]:
        """Find the period of monthly_rent or rent_per_month, and write the second as the first."""
        for at, word in enumerate(self.expanded(words)):
            if at > 1 and words[at - 1] == "per":
                unit = self._periods.get(word, word)
                if plain := next((w for w, own in self._periods.items() if own == unit), None):
                    return self._seconds(unit), (plain, *words[: at - 1], *words[at + 1 :])
            if word in self._periods:
                return self._seconds(self._periods[word]), words
        return None, words

    def _seconds(self, period: str) -> float | None:
        unit = self.units.parse("month" if period == "quarter" else period)
        return unit.scale * (3 if period == "quarter" else 1) if unit and unit.scale else None

    def _scale(self, words: Words) -> float:
        return next((self._scales[word] for word in words if word in self._scales), 1.0)

    def read(self, column: str, cell_unit: str | None, segment: Callable[[Words], Words]) -> Name:
        outside = BRACKETED.sub(" ", column).strip()
        remarks = ["".join(groups) for groups in BRACKETED.findall(column)]
        if (compound := _COMPOUND_UNIT.search(outside)) and self.units.parse(compound[1]):
            outside, remarks = outside[: compound.start()], [compound[1], *remarks]
        words = self._joined(segment(split(outside) or split(column)))
        # On its own, an acronym or a numbered name is no unit: LB, m2.
        is_label = len(outside) <= 2 and not (outside.isalpha() and outside.islower())
        unit, bare = (None, words) if is_label else self._unit_in(words)
        is_loose = False
        for text in filter(None, [cell_unit, *remarks]):
            if stated := self.units.parse(text.removeprefix("in ")):
                unit, is_loose = stated, len(text) == 1 and text.isalpha()
                break
        said = (*words, *split(" ".join(remarks)))
        per, periodic = self._period(words)
        per = per or self._period(said)[0]
        return Name(words, bare, unit, is_loose, self.role(bare), per, self._scale(said), periodic)

    def _joined(self, words: Words) -> Words:
        """Join a role that is written as two words, such as "drop off"."""
        for at in range(len(words) - 1):
            if (word := words[at] + words[at + 1]) in self.roles and len(word) > 5:
                return (*words[:at], word, *words[at + 2 :])
        return words

    def _unit_in(self, words: Words) -> tuple[Measure | None, Words]:
        for length in range(_LONGEST_UNIT, 0, -1):
            for start in range(len(words) - length + 1):
                unit = self.units.firm.get("".join(words[start : start + length]))
                before = words[start - 1] if start else ""
                is_window = before.isdigit() and start > 1 and is_time(unit)
                if unit and before not in _NOT_BEFORE_A_UNIT and not is_window:
                    return unit, words[:start] + words[start + length :]
        return None, words

    def role(self, words: Words) -> str | None:
        # "from" and "to" are roles only at either end: not in distance_to_school.
        telling = [w for w in words if w not in self.prepositions or w in (words[0], words[-1])]
        roles = [self.roles[word] for word in telling if word in self.roles]
        return roles[0] if roles else None
