"""What the cells of a column of text turn out to be: numbers, dates, booleans or just text."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from statistics import median
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from featwright.tables.dates import parse_date
from featwright.tables.names import names_a_date, names_a_label
from featwright.tables.numbers import parse_number, unit_key
from featwright.tables.reading import (
    DATE_TYPES,
    NUMBER_TYPES,
    TRUTHS,
    Form,
    Reading,
    distinct,
    spell,
)

# Each distinct cell that is not blank, and how many rows hold it.
Tally: TypeAlias = dict[Any, int]

# A few stray words do not turn a column of many different numbers or dates into text.
STRAY_SHARE, STRAY_NEEDS_DISTINCT = 0.02, 20
MAIN_UNIT_SHARE = 0.9
_LEADING_ZERO_OR_LONG = re.compile(r"0\d+|\+?\d{16,}")
_ZONE = re.compile(r":\d\d(\.\d+)?\s*(Z|UTC|GMT|[-+]\d\d:?\d\d)$")
_YEAR_1700, _YEAR_2200 = -8.52e9, 7.26e9


@dataclass(frozen=True)
class Finding:
    form: Form
    reading: Reading
    note: str = ""
    guessed: bool = False
    """Whether the cells allow another reading just as well."""
    strays: int = 0
    """How many cells cannot be read in this form."""


def tally(column: pd.Series, reading: Reading) -> tuple[Tally, set[str]]:
    """The cells that hold something, and the spellings of blank among the others."""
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
    """The form that fits the cells. The hint settles whatever they leave open."""
    if all(isinstance(cell, bool | np.bool_) or spell(cell).casefold() in TRUTHS for cell in cells):
        return Finding("boolean" if cells else "text", hint)
    if all(isinstance(cell, timedelta) for cell in cells):
        return Finding("number", replace(hint, units=("s",)), "durations, in seconds")
    finders = (as_dates, as_numbers) if names_a_date(name) else (as_numbers, as_dates)
    for finder in finders:
        finding = finder(cells, hint) if _may_be(finder, cells, name) else None
        if finding and _few(finding.strays, cells):
            return finding
    return as_text(cells, hint)


def as_text(cells: Tally, hint: Reading) -> Finding:
    first = spell(next(iter(cells), ""))
    codes = all(isinstance(c, str) and c.isdigit() and len(c) == len(first) for c in cells)
    if codes and any(cell[0] == "0" for cell in cells):
        return Finding("text", replace(hint, width=len(first)), "codes with leading zeros")
    return Finding("text", hint)


def as_numbers(cells: Tally, hint: Reading) -> Finding | None:
    texts = [cell for cell in cells if isinstance(cell, str)]
    decimal, guessed = _choose(texts, parse_number, hint.decimal or ".", (".", ","))
    parsed = {text: parse_number(text, decimal or ".") for text in texts}
    units = _units(parsed, cells)
    if units is None:
        return None
    reading = replace(hint, decimal=decimal or hint.decimal, units=units)
    notes = [_units_note(units), "decimal commas" if decimal == "," and not guessed else ""]
    if guessed:
        example = next(text for text in texts if "." in text or "," in text)
        other = "," if decimal == "." else "."
        notes.append(
            f"ambiguous: {example} was read as {spell(reading.number(example))}; "
            f"--decimal {other!r} reads it the other way"
        )
    strays = [c for c in cells if not (parsed.get(c) or isinstance(c, NUMBER_TYPES))]
    return _finding("number", reading, notes, guessed, {cell: cells[cell] for cell in strays})


def as_dates(cells: Tally, hint: Reading) -> Finding | None:
    texts = [spell(cell) for cell in cells if not isinstance(cell, DATE_TYPES)]
    ordered = [text for text in texts if not text[:4].isdigit()]
    usual = bool(ordered and "." in ordered[0][:3]) if hint.dayfirst is None else hint.dayfirst
    dayfirst, guessed = _choose(ordered, parse_date, usual, (False, True))
    reading = replace(hint, dayfirst=hint.dayfirst if dayfirst is None else dayfirst)
    notes = ["times with a zone are converted to UTC" * any(map(_ZONE.search, texts[:500]))]
    if dayfirst is not None:
        order, flag = ("day", "--monthfirst") if dayfirst else ("month", "--dayfirst")
        doubt = f"ambiguous: {ordered[0]} was read {order} first; {flag} reads it the other way"
        notes.append(doubt if guessed else f"{order} first")
    strays = {cell: count for cell, count in cells.items() if reading.date(cell) is None}
    return _finding("date", reading, notes, guessed, strays)


def _may_be(finder: Callable[..., Any], cells: Tally, name: str) -> bool:
    """A quick look at some cells, which also rules out labels that only resemble a value."""
    some = [cell for cell, _ in zip(cells, range(40), strict=False)]
    if finder is as_numbers:
        hits = sum(
            isinstance(cell, NUMBER_TYPES)
            or any(parse_number(spell(cell), decimal) for decimal in ".,")
            for cell in some
        )
        return 2 * hits > len(some) and not any(
            isinstance(cell, str) and _LEADING_ZERO_OR_LONG.fullmatch(cell) for cell in cells
        )
    if all(isinstance(cell, DATE_TYPES) for cell in some):
        return True
    if names_a_label(name) and all(len(spell(cell)) < 10 for cell in some):
        return False
    if not names_a_date(name) and all(spell(cell).isdigit() for cell in some):
        return False
    moments = [Reading(dayfirst=order).date(cell) for cell in some for order in (False, True)]
    plausible = [moment is not None and _YEAR_1700 < moment < _YEAR_2200 for moment in moments]
    return 2 * sum(map(max, plausible[::2], plausible[1::2])) > len(some)


def _choose(
    texts: list[str], parse: Callable[[str, Any], Any], usual: Any, both: tuple[Any, Any]
) -> tuple[Any, bool]:
    """Which of two conventions reads more cells (None if it is all one), and whether it is a tie."""
    other = both[usual == both[0]]
    lead, differ = 0, False
    for text in texts:
        first, second = parse(text, usual), parse(text, other)
        lead += (first is not None) - (second is not None)
        differ = differ or first != second
        if abs(lead) > 100:
            break
    if not differ:
        return None, False
    return usual if lead >= 0 else other, lead == 0


def _units(parsed: dict[str, tuple[float, str] | None], cells: Tally) -> tuple[str, ...] | None:
    """The units in the cells, or None where their numbers cannot stand side by side."""
    rows: Counter[str] = Counter()
    values, spellings = defaultdict(list), {}
    for text, number in parsed.items():
        if number and number[1]:
            rows[unit_key(number[1])] += cells[text]
            values[unit_key(number[1])].append(abs(number[0]))
            spellings[unit_key(number[1])] = number[1]
    if not rows:
        return ()
    (main, count), *others = rows.most_common()
    # "3+" among plain counts is a category; "10,000+" throughout is a number.
    if count < MAIN_UNIT_SHARE * (sum(cells.values()) if main == "+" else rows.total()):
        return None
    size = median(values[main])
    if any(not size / 3 <= median(values[unit]) <= size * 3 for unit, _ in others):
        return None
    return tuple(spellings[unit] for unit, _ in rows.most_common())


def _units_note(units: tuple[str, ...]) -> str:
    if len(units) < 2:
        return f"numbers written with {units[0]!r}" if units else ""
    others = ", ".join(map(repr, units[1:]))
    return f"numbers written with {units[0]!r}; a few with {others} are not converted"


def _finding(
    form: Form, reading: Reading, notes: list[str], guessed: bool, strays: Tally
) -> Finding:
    count = sum(strays.values())
    if strays:
        example = spell(next(iter(strays)))[:40]
        notes.append(f"blank in {count} of its cells that hold no {form}, such as {example!r}")
    return Finding(form, reading, "; ".join(filter(None, notes)), guessed, count)


def _few(strays: int, cells: Tally) -> bool:
    tolerated = STRAY_SHARE * sum(cells.values()) if len(cells) > STRAY_NEEDS_DISTINCT else 0
    return strays <= tolerated
