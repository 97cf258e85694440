"""What the cells of a column of text turn out to be: numbers, dates, booleans or just text."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from itertools import islice
from statistics import median
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from featwright.data.cells.dates import parse_date
from featwright.data.cells.numbers import PLAIN, parse_number, unit_key
from featwright.data.cells.reading import DATE_TYPES, NUMBER_TYPES, TRUTHS, Reading, distinct, spell
from featwright.data.limits import MAX_CODE_WIDTH
from featwright.data.names import names_a_date, names_a_label
from featwright.data.provenance import Finding

# Each distinct cell that is not blank, and how many rows hold it.
Tally: TypeAlias = dict[Any, int]

# A few stray words do not turn a column of many different numbers or dates into text.
STRAY_SHARE, STRAY_NEEDS_DISTINCT = 0.02, 20
NEAR_MISS_SHARE = 0.2
MAIN_UNIT_SHARE = 0.9
_LABEL = re.compile(r"0\d+|\d{16,}|\+\d{9,}")  # a postcode, a card number, a phone number
_ZONE = re.compile(r":\d\d(\.\d+)?\s*(Z|UTC|GMT|[-+]\d\d:?\d\d)$")
_YEAR_1700, _YEAR_2200 = -8.52e9, 7.26e9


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
        return Finding("number", replace(hint, units=("s",), notation="duration"))
    finders = (as_dates, as_numbers) if names_a_date(name) else (as_numbers, as_dates)
    stray = ""
    for finder in finders:
        finding = finder(cells, hint) if _may_be(finder, cells, name) else None
        if finding and are_few(finding.strays, cells):
            return finding
        if finding and _is_near_miss(finding, cells):
            stray = finding.stray
    return replace(as_text(cells, hint), stray=stray)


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
    first = spell(next(iter(cells), ""))
    codes = all(isinstance(c, str) and c.isdigit() and len(c) == len(first) for c in cells)
    if codes and len(first) <= MAX_CODE_WIDTH and any(cell[0] == "0" for cell in cells):
        return Finding("text", replace(hint, width=len(first)))
    numbers = bool(cells) and all(isinstance(cell, NUMBER_TYPES) for cell in cells)
    digits = [cell for cell in cells if isinstance(cell, str) and cell.removesuffix(".0").isdigit()]
    has_codes = bool(digits) and all(map(str.isdigit, digits))
    return Finding("text", replace(hint, numbered=numbers, width=int(has_codes)))


def as_numbers(cells: Tally, hint: Reading) -> Finding | None:
    texts = [cell for cell in cells if isinstance(cell, str)]
    marked = [text for text in texts if "." in text or "," in text]
    decimal, doubt = choose_convention(marked, parse_number, hint.decimal or ".", (".", ","))
    parsed = {text: parse_number(text, decimal or ".") for text in texts}
    units = _units(parsed, cells)
    if units is None:
        return None
    reading = replace(hint, decimal=decimal or hint.decimal, units=units)
    strays = [c for c in cells if not (parsed.get(c) or isinstance(c, NUMBER_TYPES))]
    return with_strays(Finding("number", reading, doubt), {cell: cells[cell] for cell in strays})


def as_dates(cells: Tally, hint: Reading) -> Finding:
    texts = {cell: spell(cell) for cell in cells if not isinstance(cell, DATE_TYPES)}
    ordered = [text for text in texts.values() if not text[:4].isdigit()]
    usual = bool(ordered and "." in ordered[0][:3]) if hint.dayfirst is None else hint.dayfirst
    dayfirst, doubt = choose_convention(ordered, parse_date, usual, (False, True))
    reading = replace(hint, dayfirst=hint.dayfirst if dayfirst is None else dayfirst)
    zoned = any(map(_ZONE.search, islice(texts.values(), 500)))
    strays = {
        cell: cells[cell]
        for cell, text in texts.items()
        if parse_date(text, dayfirst) is None and reading.date(cell) is None
    }
    return with_strays(Finding("date", reading, doubt, zoned=zoned), strays)


def _may_be(finder: Callable[..., Any], cells: Tally, name: str) -> bool:
    """A quick look at some cells, which also rules out labels that only resemble a value."""
    some = list(islice(cells, 40))
    if finder is as_numbers:
        hits = sum(
            isinstance(cell, NUMBER_TYPES)
            or any(parse_number(spell(cell), decimal) for decimal in ".,")
            for cell in some
        )
        return 2 * hits > len(some) and not any(
            isinstance(cell, str) and _LABEL.fullmatch(cell) for cell in cells
        )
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
    return moment is not None and _YEAR_1700 < moment < _YEAR_2200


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


def with_strays(finding: Finding, strays: Tally) -> Finding:
    example = spell(next(iter(strays), ""))[:40]
    return replace(finding, strays=sum(strays.values()), stray=example)


def are_few(strays: int, cells: Tally) -> bool:
    varied = len(cells) > STRAY_NEEDS_DISTINCT
    return strays <= (max(1, STRAY_SHARE * sum(cells.values())) if varied else 0)


def _is_near_miss(finding: Finding, cells: Tally) -> bool:
    """Few of the cells are something else, or the column mixes two conventions."""
    if finding.form == "date":
        readings = [parse_date(finding.stray, order) for order in (False, True)]
        mixed = any(reading is not None for reading in readings)
    else:
        mixed = any(parse_number(finding.stray, mark) for mark in ".,")
    return mixed or finding.strays <= NEAR_MISS_SHARE * sum(cells.values())
