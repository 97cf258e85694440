"""Guess how a column's cells are written: their form, their notation and their time zone.

The *form* is number, date, boolean or text. A *notation* is a rarer way to write one of those.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo
from itertools import islice
from typing import Any, TypeAlias
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from featwright.data.cells.checks import form_in_words
from featwright.data.cells.dates import (
    UNIX_SCALES,
    clock_and_offset,
    parse_date,
    parse_duration,
    parse_loose_date,
)
from featwright.data.cells.notations import (
    DURATIONS,
    PLAIN,
    YEAR_MONTH,
    decoded,
    parse_number,
    without_limit_sign,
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
from featwright.data.names import names_a_date, names_a_label, names_a_moment, words
from featwright.kinds import Floats

# Each distinct cell that is not blank, and how many rows hold it.
Tally: TypeAlias = dict[Any, int]

# A few stray words do not turn a column of many different numbers or dates into text.
STRAY_SHARE, STRAY_NEEDS_DISTINCT = 0.02, 20
NEAR_MISS_SHARE = 0.2
MAIN_UNIT_SHARE = 0.9
_LABEL = re.compile(r"0\d+|\d{16,}|\+\d{9,}")  # a postcode, a card number, a phone number
_ZONE = re.compile(r":\d\d(\.\d+)?\s*(Z|UTC|GMT|[-+]\d\d:?\d\d)$")
_YEAR_1700, _YEAR_1973, _YEAR_1995, _YEAR_2040, _YEAR_2200 = -8.52e9, 1e8, 7.9e8, 2.2e9, 7.26e9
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
    finders = (as_dates, as_numbers) if names_a_date(name) else (as_numbers, as_dates)
    stray = ""
    for finder in finders:
        finding = finder(cells, hint) if _may_be(finder, cells, name) else None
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
    known = {"", *map(unit_key, units)}
    read = {text for text, number in parsed.items() if number and unit_key(number[1]) in known}
    strays = [cell for cell in cells if not (cell in read or isinstance(cell, NUMBER_TYPES))]
    return with_strays(Finding("number", reading, doubt), {cell: cells[cell] for cell in strays})


def as_dates(cells: Tally, hint: Reading) -> Finding:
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
        moments = [at for text in texts[:_SAMPLE] if (at := parse_date(text, order)) is not None]
        days = pd.DatetimeIndex(np.unique(np.array(moments) // 86400).astype("datetime64[D]"))
        gaps = np.diff(days.to_numpy()).astype(float)
        is_monthly[order] = days.day.nunique() == 1 and days.month.nunique() >= 4
        is_even = len(gaps) >= 3 and bool(gaps.max() <= _EVEN_GAPS * gaps.min())
        is_series[order] = is_even or (is_monthly[order] and days.year.nunique() > 1)
    if is_series[False] != is_series[True]:
        return is_series[True], ""
    # The first of each month of one year could still be the first days of January.
    return usual != (is_monthly[not usual] and not is_monthly[usual]), doubt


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
    return units if sum(rows[unit_key(u)] for u in units) >= MAIN_UNIT_SHARE * total else None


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


_GLANCE, _SAMPLE = 40, 5000
# With fewer different numbers than this, "<30" beside them is a band and no measurement.
_MEASUREMENTS = 10
_THREE_SHORT_PARTS = re.compile(r"(?<![\d:])(\d\d)([-/.])(\d\d?)\2(\d\d?)(?![\d:])")
_TWO_PARTS = re.compile(r"-?(\d+):\d\d([.,]\d+)?")
_LETTER_AFTER_NUMBER = re.compile(r"[\d.]+ ?[A-Za-z]")
_NO_DURATION_WORDS = {"aspect", "dilution", "odds", "ratio", "scale", "score", "titer", "verse"}
_MINUTE_WORDS = {"lap", "min", "mins", "minutes", "mmss", "pace", "song", "split", "track"}
_HOUR_WORDS = {"hhmm", "hour", "hours", "hrs"}


def find_notation(cells: Tally, name: str, hint: Reading, usual: Finding) -> Finding | None:
    """Find a notation that reads the cells better than `usual`, which the survey found."""
    if usual.form == "date" and (found := _year_first(cells, hint)):
        return found
    # pandas writes whole days as "1 days", which no person does.
    has_odd_units = len(usual.reading.units) > 1 or "1 days" in cells or "0 days" in cells
    if not cells or not (usual.form == "text" or usual.strays or has_odd_units):
        return None
    for found in _candidates(cells, name, hint, asked=False):
        is_better = usual.form == "text" or found.strays < usual.strays + has_odd_units
        if is_better and are_few(found.strays, cells):
            return found
    return None


def notation_for(form: Form, cells: Tally, name: str, hint: Reading, missed: int) -> Finding | None:
    """Find a notation of the form that the user gave, if the usual rules miss some cells."""
    if form == "date" and (found := _year_first(cells, hint)):
        return found
    fitting = (each for each in _candidates(cells, name, hint, asked=True) if each.form == form)
    return next((each for each in fitting if each.strays < missed), None) if missed else None


def unix_notation(low: float, high: float, sure: bool) -> str:
    """The unit in which these numbers are dates; recent ones, unless they are `sure` to be some."""
    first, last = (_YEAR_1973, _YEAR_2200) if sure else (_YEAR_1995, _YEAR_2040)
    for notation, scale in UNIX_SCALES.items():
        ends = [max(abs(low), abs(high))] if sure else [low, high]
        if all(first <= end / scale < last for end in ends):
            return notation
    return ""


def _candidates(cells: Tally, name: str, hint: Reading, asked: bool) -> Iterator[Finding]:
    """Where the user `asked` for a kind, the finders need less proof."""
    for finder in (_bytes, _durations, _limits, _months, _unix_times, _loose_dates):
        if found := finder(cells, name, hint, asked):
            yield found


def _mostly(cells: Tally, holds: Callable[[str], Any]) -> bool:
    some = [spell(cell) for cell in islice(cells, _GLANCE)]
    return 2 * sum(bool(holds(text)) for text in some) > len(some)


def _respelt(cells: Tally, respell: Callable[[Any], Any], hint: Reading) -> Tally:
    counts: Counter[Any] = Counter()
    for cell, count in cells.items():
        if not hint.is_blank(text := respell(cell)):
            counts[text.strip() if isinstance(text, str) else text] += count
    return dict(counts)


def _with_notation(finding: Finding, notation: str) -> Finding:
    return replace(finding, reading=replace(finding.reading, notation=notation))


def _checked(finding: Finding, cells: Tally) -> Finding:
    read = getattr(finding.reading, finding.form)
    return with_strays(finding, {cell: n for cell, n in cells.items() if read(cell) is None})


def _bytes(cells: Tally, name: str, hint: Reading, asked: bool) -> Finding | None:
    if all(decoded(cell) is cell for cell in islice(cells, _GLANCE)):
        return None
    texts = _respelt(cells, decoded, hint)
    usual = survey(texts, name, hint)
    found = find_notation(texts, name, hint, usual) or (as_numbers(texts, hint) if asked else usual)
    if not found or found.form not in ("number", "date"):
        return None
    return _with_notation(found, found.reading.notation or "bytes")


def _durations(cells: Tally, name: str, hint: Reading, asked: bool) -> Finding | None:
    if not _mostly(cells, lambda text: parse_duration(text) is not None):
        return None
    said, texts = set(words(name)), [spell(cell) for cell in cells]
    # 2D and 3D are labels, and so is 16:10 under the name of a ratio.
    are_labels = len(texts) <= STRAY_NEEDS_DISTINCT and all(
        _LETTER_AFTER_NUMBER.fullmatch(text) for text in texts
    )
    if not asked and (are_labels or names_a_label(name) or said & _NO_DURATION_WORDS):
        return None
    notation = "duration in minutes" if _are_minutes(texts, said) else "duration"
    strays = {
        cell: cells[cell]
        for cell, text in zip(cells, texts, strict=True)
        if parse_duration(text) is None and text != "0"
    }
    return with_strays(Finding("number", replace(hint, units=("s",), notation=notation)), strays)


def _are_minutes(texts: list[str], said: set[str]) -> bool:
    """Whether cells of two parts, such as 12:30, are minutes and seconds."""
    short = list(filter(None, map(_TWO_PARTS.fullmatch, texts)))
    if not short or said & _HOUR_WORDS:
        return False
    return bool(said & _MINUTE_WORDS) or any(int(each[1]) > 24 or each[2] for each in short)


def _limits(cells: Tally, name: str, hint: Reading, asked: bool) -> Finding | None:
    def bare(cell: Any) -> Any:
        return without_limit_sign(cell) if isinstance(cell, str) else cell

    if not _mostly(cells, lambda text: any(parse_number(bare(text), mark) for mark in ".,")):
        return None
    measured = sum(bare(cell) == cell for cell in cells)
    if measured == len(cells) or (measured < _MEASUREMENTS and not asked):
        return None
    found = as_numbers(_respelt(cells, bare, hint), hint)
    return found and _with_notation(found, "limit")


def are_months(values: Floats, name: str) -> bool:
    """Whether these numbers are months written as 202311. Weeks and quarters are written so too."""
    years, months = np.divmod(values[~np.isnan(values)], 100)
    is_valid = (years >= 1900) & (years <= 2100) & np.isin(months, range(1, 13))
    return bool(len(months) and is_valid.all()) and {"week", "quarter"}.isdisjoint(words(name))


def _months(cells: Tally, name: str, hint: Reading, asked: bool) -> Finding | None:
    if not asked:
        return None
    numbers = [number[0] for cell in cells if (number := parse_number(spell(cell)))]
    reading = replace(hint, notation=YEAR_MONTH)
    return (
        _checked(Finding("date", reading), cells) if are_months(np.array(numbers), name) else None
    )


def _unix_times(cells: Tally, name: str, hint: Reading, asked: bool) -> Finding | None:
    if not (asked or names_a_moment(name)):
        return None
    numbers = [number[0] for cell in cells if (number := parse_number(spell(cell)))]
    notation = unix_notation(min(numbers), max(numbers), asked) if numbers else ""
    return _checked(Finding("date", replace(hint, notation=notation)), cells) if notation else None


def _loose_dates(cells: Tally, name: str, hint: Reading, asked: bool) -> Finding | None:
    def is_date(text: str) -> bool:
        readings = [(False, False), (True, False), (None, True)]
        return not text.isdigit() and any(
            is_plausible_date(parse_loose_date(text, *reading)) for reading in readings
        )

    if (names_a_label(name) and not asked) or not _mostly(cells, is_date):
        return None
    if found := _year_first(cells, hint):
        return found
    texts = [text for text in map(spell, islice(cells, _SAMPLE)) if not text[:4].isdigit()]
    has_points = any(re.search(r"\d\.\d\d?\.\d", text) for text in texts[:1])
    usual = has_points if hint.dayfirst is None else hint.dayfirst
    dayfirst, doubt = choose_convention(texts, parse_loose_date, usual, (False, True))
    if all(parse_date(text, dayfirst) is not None for text in map(spell, cells)):
        return None  # the survey has had its say on these
    reading = replace(hint, dayfirst=dayfirst, notation="loose date")
    return _checked(Finding("date", reading, doubt if hint.dayfirst is None else ""), cells)


def _year_first(cells: Tally, hint: Reading) -> Finding | None:
    """Of 23-05-24, the part that takes few values is the year, and the one up to 31 the day."""
    if hint.dayfirst is not None or not _mostly(cells, _THREE_SHORT_PARTS.search):
        return None
    found = filter(None, (_THREE_SHORT_PARTS.search(spell(c)) for c in islice(cells, _SAMPLE)))
    parts = [(int(each[1]), int(each[3]), int(each[4]), each.string) for each in found]
    if any(not (1 <= month <= 12 and 1 <= day <= 31) for _, month, day, _ in parts):
        return None
    years, _, days, texts = map(set, zip(*parts, strict=True))
    is_proven = any(not 1 <= year <= 31 for year in years)
    # Dates on the first or the last of each month have few different days too.
    is_likely = len(years) < len(days) and years != {1} and not years <= {28, 29, 30, 31}
    if not is_proven and not (is_likely and (max(days) >= 28 or len(years) <= 2)):
        return None
    reading = replace(hint, notation="year first")
    return _checked(Finding("date", reading, "" if is_proven else min(texts)), cells)


# Stands for the zone of a column whose offsets no one zone has.
SEVERAL = "several"
_ZONE_GLANCE, _ZONE_SAMPLE = 50, 2000
# Many zones share their clocks, so these are tried before the others.
_POPULOUS = (
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"),
    *("Europe/London", "Europe/Berlin", "Europe/Athens", "Australia/Sydney", "Pacific/Auckland"),
)


def zone_of(column: pd.Series, reading: Reading) -> str:
    """Find the column's zone: "Asia/Tokyo", "+09:00", or nothing for UTC and for no zone."""
    if column.dtype.kind == "M":
        zone = getattr(next(iter(column.dropna().iloc[:1]), None), "tzinfo", None)
        name = _name_of(zone) if zone else ""
        if name is not None:
            return unless_utc(name)
    cells = distinct(column.iloc[:: max(len(column) // _ZONE_SAMPLE, 1)])[1]
    if not any(_offsets(cells[:_ZONE_GLANCE], reading)):
        return ""
    offsets = list(_offsets(cells, reading))
    different = {offset for _, offset in offsets}
    if len(different) == 1:
        return _spelt(different.pop())
    names = (*_POPULOUS, *sorted(available_timezones()))
    return next((name for name in names if _has_offsets(ZoneInfo(name), offsets)), SEVERAL)


def unless_utc(name: str) -> str:
    return "" if name.removeprefix("Etc/") in ("UTC", "GMT", "+00:00") else name


def _name_of(zone: tzinfo) -> str | None:
    """zoneinfo calls it the key, and pytz the zone."""
    return getattr(zone, "key", None) or getattr(zone, "zone", None)


def _offsets(cells: Sequence[Any], reading: Reading) -> Iterator[tuple[float, float]]:
    """The moment and the offset of each cell that states one."""
    for cell in cells:
        found = clock_and_offset(spell(cell), reading.dayfirst, reading.notation == "year first")
        if found and found[1] is not None and is_plausible_date(found[0]):
            yield found[0] - found[1], found[1]


def _has_offsets(zone: ZoneInfo, offsets: list[tuple[float, float]]) -> bool:
    start = datetime(1970, 1, 1, tzinfo=ZoneInfo("UTC"))
    return all(
        (start + timedelta(seconds=moment)).astimezone(zone).utcoffset() == timedelta(0, offset)
        for moment, offset in offsets
    )


def _spelt(offset: float) -> str:
    hours, minutes = divmod(round(abs(offset) / 60), 60)
    return unless_utc(f"{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}")
