"""Guess a column's form, which is number, date, boolean or text, and how its cells are spelt."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from featwright.data.cells.checks import form_in_words
from featwright.data.cells.dates import (
    could_be_date,
    parse_date,
)
from featwright.data.cells.notations import (
    DURATIONS,
    PLAIN,
    could_be_number,
    parse_number,
)
from featwright.data.cells.reading import (
    DATE_TYPES,
    EXACT_INTEGERS,
    NUMBER_TYPES,
    TRUTHS,
    Form,
    Reading,
    distinct,
    spell,
)
from featwright.data.cells.units import in_unit, unit_key
from featwright.data.limits import MAX_CODE_WIDTH
from featwright.data.names import names_a_date, names_a_label

# Each distinct cell that is not blank, and how many rows hold it.
Tally: TypeAlias = dict[Any, int]

# A few stray words do not turn a column of many different numbers or dates into text.
_STRAY_SHARE, STRAY_NEEDS_DISTINCT = 0.02, 20
_NEAR_MISS_SHARE = 0.2
_MAIN_UNIT_SHARE = 0.9
_LABEL = re.compile(r"0\d+|\d{16,}|\+\d{9,}")  # a postcode, a card number, a phone number
_ZONE = re.compile(r":\d\d(\.\d+)?\s*(Z|UTC|GMT|[-+]\d\d:?\d\d)$")
_YEAR_1700, YEAR_2200 = -8.52e9, 7.26e9
# How many distinct cells a quick look takes, and how many a closer one.
GLANCE, SAMPLE = 40, 5000
# The field of a reading that says which of two ways a cell of this form is read.
CONVENTIONS: dict[Form, str] = {"number": "decimal", "date": "dayfirst"}
# Dates are evenly spaced if no gap is longer than the shortest by more than this factor.
_EVEN_GAPS = 1.2
_NOTATION_NOTES = {
    "duration": "durations or times of day, in seconds",
    "duration in minutes": "durations in seconds, with 12:30 as minutes and seconds",
    "limit": "a result such as <0.5 counts as its limit",
    "bytes": "written as bytes",
    "year first": "year first",
    "unix s": "Unix times in seconds",
    "unix ms": "Unix times in milliseconds",
    "unix us": "Unix times in microseconds",
    "unix ns": "Unix times in nanoseconds",
}


@dataclass(frozen=True)
class Finding:
    """How a column's cells are read, and what the user should be told of that."""

    form: Form
    reading: Reading
    doubt: str = ""
    """A cell that could as well be read another way, where nothing settles it."""
    strays: int = 0
    """How many cells cannot be read in this form."""
    stray: str = ""
    """The first of them, or for text, a cell that keeps it from being numbers or dates."""
    zoned: bool = False
    """Whether the times state a zone, even if that is UTC."""
    zone: str = ""
    """The zone that the times were in, before they were converted to UTC."""

    @property
    def note(self) -> str:
        return "; ".join(filter(None, [*self._spelling(), *self.warnings]))

    @property
    def warnings(self) -> list[str]:
        """The part of the note that nobody should miss."""
        if self.form == "text" and self.stray:
            return [
                f"cells such as {self.stray!r} keep it as text: correct them, or if they mean "
                "a blank, give them to --missing"
            ]
        what = form_in_words(self.form, self.reading)
        strays = f"{self.strays:,} of its cells, such as {self.stray!r}, hold no {what}"
        doubts = [self._doubt()] if self.doubt else []
        if not self.strays:
            return doubts
        is_other = (
            self.form in CONVENTIONS
            and getattr(self.reading.opposite, self.form)(self.stray) is not None
        )
        advice = f": if the file is spelt so throughout, {self._advice()}" if is_other else ""
        return [*doubts, f"{strays} and count as blank{advice}"]

    def _spelling(self) -> list[str]:
        reading, settled = self.reading, not self.doubt
        notes = [f"{', '.join(reading.missing)} read as blank"] if reading.missing else []
        notes.append(_NOTATION_NOTES.get(reading.notation, ""))
        if self.form == "number" and reading.units and reading.notation not in DURATIONS:
            main, *others = map(repr, reading.units)
            rare = f" (converted from {', '.join(others)})" if others else ""
            notes.append(f"written with {main}{rare}")
        if self.form == "number" and settled and reading.decimal == ",":
            notes.append("decimal commas")
        if self.form == "date" and settled and reading.dayfirst is not None:
            notes.append("day first" if reading.dayfirst else "month first")
        if self.zoned:
            notes.append("times with a zone are converted to UTC")
        if reading.width > 1:
            notes.append("codes with leading zeros")
        return notes

    def _doubt(self) -> str:
        if self.reading.notation == "year first":
            return (
                f"{self.doubt} is ambiguous and was read year first: to change that, use "
                "--dayfirst or --monthfirst (in read_table, dayfirst=True or False)"
            )
        taken = "day first" if self.reading.dayfirst else "month first"
        if self.form == "number":
            taken = f"as {spell(self.reading.number(self.doubt))}"
        return f"{self.doubt} is ambiguous and was read {taken}: to change that, {self._advice()}"

    def _advice(self) -> str:
        other = self.reading.opposite
        if self.form == "number":
            return f"use --decimal {other.decimal!r} (in read_table, decimal={other.decimal!r})"
        flag = "--dayfirst" if other.dayfirst else "--monthfirst"
        return f"use {flag} (in read_table, dayfirst={other.dayfirst})"


def tally(column: pd.Series, reading: Reading) -> tuple[Tally, set[str]]:
    """Count the cells that hold something, and gather the spellings of blank among the rest."""
    positions, cells = distinct(column)
    counts = np.bincount(positions + 1, minlength=len(cells) + 1)[1:].tolist()
    filled: Tally = {}
    blanks = set()
    for cell, count in zip(cells, counts, strict=True):
        key = cell.strip() if isinstance(cell, str) else cell
        if not reading.is_blank(key):
            filled[key] = filled.get(key, 0) + count
        elif key and isinstance(key, str):
            blanks.add(key)
    return filled, blanks


def survey(cells: Tally, name: str, hint: Reading) -> Finding:
    """Find the form that fits the cells. The hint settles whatever they leave open."""
    if all(isinstance(cell, bool | np.bool_) or spell(cell).casefold() in TRUTHS for cell in cells):
        return Finding("boolean" if cells else "text", hint)
    if all(isinstance(cell, timedelta) for cell in cells):
        return Finding("number", replace(hint, units=("s",), notation="duration"))
    finders = ((_may_be_numbers, as_numbers), (_may_be_dates, as_dates))
    stray = ""
    for may_be, finder in finders[::-1] if names_a_date(name) else finders:
        finding = finder(cells, hint) if may_be(cells, name) else None
        if finding and are_few(finding.strays, cells):
            return finding
        if finding and _is_near_miss(finding, cells):
            stray = finding.stray
    return replace(as_text(cells, hint), stray=stray)


def has_long_integers(column: pd.Series) -> bool:
    """Whether its cells are all whole numbers, and a float would lose the last digits of some."""
    held_as = pd.api.types.infer_dtype(column)
    if held_as not in ("integer", "decimal"):
        return False
    filled = column.dropna()
    if filled.empty or -EXACT_INTEGERS < filled.min() <= filled.max() < EXACT_INTEGERS:
        return False
    return held_as == "integer" or all(cell == cell.to_integral_value() for cell in filled)


def as_plain_numbers(column: pd.Series, hint: Reading) -> Finding | None:
    """A short cut past the survey, for a column of bare numbers that leave no doubt."""
    cells = distinct(column)[1]
    for mark, plain in PLAIN.items():
        if all((type(c) is str and plain.fullmatch(c)) or hint.is_blank(c) for c in cells):
            marked = (c for c in cells if type(c) is str and mark in c and plain.fullmatch(c))
            some = list(islice(marked, 100))
            decimal, doubt = choose_convention(some, parse_number, mark, (".", ","))
            return None if doubt else Finding("number", replace(hint, decimal=decimal))
    return None


def as_text(cells: Tally, hint: Reading) -> Finding:
    """Read the cells as text, and note whether they are codes of digits or numbers."""
    first = spell(next(iter(cells), ""))
    codes = all(isinstance(c, str) and c.isdigit() and len(c) == len(first) for c in cells)
    if codes and len(first) <= MAX_CODE_WIDTH and any(cell[0] == "0" for cell in cells):
        return Finding("text", replace(hint, width=len(first)))
    numbers = bool(cells) and all(isinstance(cell, NUMBER_TYPES) for cell in cells)
    digits = [cell for cell in cells if isinstance(cell, str) and cell.removesuffix(".0").isdigit()]
    has_codes = bool(digits) and all(map(str.isdigit, digits))
    return Finding("text", replace(hint, numbered=numbers, width=int(has_codes)))


def as_numbers(cells: Tally, hint: Reading) -> Finding | None:
    """Find the decimal mark, the units and the strays; None where the units do not convert."""
    texts = [cell for cell in cells if isinstance(cell, str)]
    marked = [text for text in texts if "." in text or "," in text]
    decimal, doubt = choose_convention(marked, parse_number, hint.decimal or ".", (".", ","))
    parsed = {text: parse_number(text, decimal or ".") for text in texts}
    units = _units(parsed, cells)
    if units is None:
        return None
    reading = replace(hint, decimal=decimal or hint.decimal, units=units)
    known = {"", *map(unit_key, units)}
    read = {text for text, number in parsed.items() if number and unit_key(number[1]) in known}
    strays = [cell for cell in cells if not (cell in read or isinstance(cell, NUMBER_TYPES))]
    return with_strays(Finding("number", reading, doubt), {cell: cells[cell] for cell in strays})


def as_dates(cells: Tally, hint: Reading) -> Finding:
    """Find the order of day and month, and the strays."""
    texts = {cell: spell(cell) for cell in cells if not isinstance(cell, DATE_TYPES)}
    ordered = [text for text in texts.values() if not text[:4].isdigit()]
    usual = bool(ordered and "." in ordered[0][:3]) if hint.dayfirst is None else hint.dayfirst
    dayfirst, doubt = choose_convention(ordered, parse_date, usual, (False, True))
    if doubt and hint.dayfirst is None:
        dayfirst, doubt = _order_by_rhythm(ordered, dayfirst, doubt)
    reading = replace(hint, dayfirst=hint.dayfirst if dayfirst is None else dayfirst)
    zoned = any(map(_ZONE.search, islice(texts.values(), 500)))
    strays = {
        cell: cells[cell]
        for cell, text in texts.items()
        if parse_date(text, dayfirst) is None and reading.date(cell) is None
    }
    return with_strays(Finding("date", reading, doubt, zoned=zoned), strays)


def _order_by_rhythm(texts: list[str], usual: bool, doubt: str) -> tuple[bool, str]:
    """Where every cell fits both orders, take the one in which the dates are a regular series."""
    is_series, is_monthly = {}, {}
    for order in (False, True):
        moments = [at for text in texts[:SAMPLE] if (at := parse_date(text, order)) is not None]
        days = pd.DatetimeIndex(np.unique(np.array(moments) // 86400).astype("datetime64[D]"))
        gaps = np.diff(days.to_numpy()).astype(float)
        is_monthly[order] = days.day.nunique() == 1 and days.month.nunique() >= 4
        is_even = len(gaps) >= 3 and bool(gaps.max() <= _EVEN_GAPS * gaps.min())
        is_series[order] = is_even or (is_monthly[order] and days.year.nunique() > 1)
    if is_series[False] != is_series[True]:
        return is_series[True], ""
    # The first of each month of one year could still be the first days of January.
    return usual != (is_monthly[not usual] and not is_monthly[usual]), doubt


def _may_be_numbers(cells: Tally, name: str) -> bool:
    """Take a quick look at some cells, and rule out labels that only resemble numbers."""
    some = list(islice(cells, GLANCE))
    hits = sum(isinstance(cell, NUMBER_TYPES) or could_be_number(spell(cell)) for cell in some)
    labels = (cell for cell in cells if isinstance(cell, str) and _LABEL.fullmatch(cell))
    return 2 * hits > len(some) and not any(labels)


def _may_be_dates(cells: Tally, name: str) -> bool:
    """Take a quick look at some cells, and rule out labels that only resemble dates."""
    some = list(islice(cells, GLANCE))
    if all(isinstance(cell, DATE_TYPES) for cell in some):
        return True
    if names_a_label(name) and all(len(spell(cell)) < 10 for cell in some):
        return False
    if not names_a_date(name) and all(spell(cell).isdigit() for cell in some):
        return False
    moments = [parse_date(spell(cell), order) for cell in some for order in (False, True)]
    plausible = list(map(is_plausible_date, moments))
    return 2 * sum(map(max, plausible[::2], plausible[1::2])) > len(some)


def is_plausible_date(moment: float | None) -> bool:
    return moment is not None and _YEAR_1700 < moment < YEAR_2200


def choose_convention(
    texts: list[str], parse: Callable[[str, Any], Any], usual: Any, both: tuple[Any, Any]
) -> tuple[Any, str]:
    """The convention that reads more cells (None if they agree), and on a tie, a cell in doubt."""
    other = both[usual == both[0]]
    lead, example = 0, ""
    for text in texts:
        first, second = parse(text, usual), parse(text, other)
        lead += (first is not None) - (second is not None)
        example = example or (text if first != second else "")
        if abs(lead) > 100:
            break
    if not example:
        return None, ""
    return usual if lead >= 0 else other, "" if lead else example


def _units(parsed: dict[str, tuple[float, str] | None], cells: Tally) -> tuple[str, ...] | None:
    """The units in the cells, or None where their numbers cannot stand side by side."""
    rows: Counter[str] = Counter()
    spellings = {}
    for text, number in parsed.items():
        if number and number[1]:
            rows[unit_key(number[1])] += cells[text]
            spellings[unit_key(number[1])] = number[1]
    if not rows:
        return ()
    seen = [spellings[key] for key, _ in rows.most_common()]
    units = tuple(unit for unit in seen if in_unit(1, unit, seen[0]) is not None)
    # "3+" among plain counts is a category; "10,000+" throughout is a number.
    total = sum(cells.values()) if seen[0] == "+" else rows.total()
    return units if sum(rows[unit_key(u)] for u in units) >= _MAIN_UNIT_SHARE * total else None


def with_strays(finding: Finding, strays: Tally) -> Finding:
    example = spell(next(iter(strays), ""))[:40]
    return replace(finding, strays=sum(strays.values()), stray=example)


def are_few(strays: int, cells: Tally) -> bool:
    varied = len(cells) > STRAY_NEEDS_DISTINCT
    return strays <= (max(1, _STRAY_SHARE * sum(cells.values())) if varied else 0)


def _is_near_miss(finding: Finding, cells: Tally) -> bool:
    """Whether few of the cells are something else, or the column mixes two conventions."""
    mixed = (could_be_date if finding.form == "date" else could_be_number)(finding.stray)
    return mixed or finding.strays <= _NEAR_MISS_SHARE * sum(cells.values())
