"""Guess a column's notation: a rarer way to write numbers or dates, such as 1h 30m or Unix time."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from featwright.data.cells.dates import (
    UNIX_SCALES,
    parse_date,
    parse_duration,
    parse_loose_date,
)
from featwright.data.cells.notations import (
    YEAR_MONTH,
    could_be_number,
    decoded,
    parse_number,
    without_limit_sign,
)
from featwright.data.cells.reading import (
    Form,
    Reading,
    spell,
)
from featwright.data.form_guessing import (
    GLANCE,
    SAMPLE,
    STRAY_NEEDS_DISTINCT,
    YEAR_2200,
    Finding,
    Tally,
    are_few,
    as_numbers,
    choose_convention,
    is_plausible_date,
    survey,
    with_strays,
)
from featwright.data.names import names_a_label, names_a_moment, words
from featwright.kinds import Floats

_YEAR_1973, _YEAR_1995, _YEAR_2040 = 1e8, 7.9e8, 2.2e9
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
    """Find the unit in which these numbers are Unix times. Unless `sure`, they must be recent."""
    first, last = (_YEAR_1973, YEAR_2200) if sure else (_YEAR_1995, _YEAR_2040)
    for notation, scale in UNIX_SCALES.items():
        ends = [max(abs(low), abs(high))] if sure else [low, high]
        if all(first <= end / scale < last for end in ends):
            return notation
    return ""


def _candidates(cells: Tally, name: str, hint: Reading, asked: bool) -> Iterator[Finding]:
    """Try each notation in turn. Where the user `asked` for a kind, less proof is needed."""
    for finder in (_bytes, _durations, _limits, _months, _unix_times, _loose_dates):
        if found := finder(cells, name, hint, asked):
            yield found


def _mostly(cells: Tally, holds: Callable[[str], Any]) -> bool:
    some = [spell(cell) for cell in islice(cells, GLANCE)]
    return 2 * sum(bool(holds(text)) for text in some) > len(some)


def _numbers_in(cells: Tally) -> list[float]:
    return [number[0] for cell in cells if (number := parse_number(spell(cell)))]


def _respelt(cells: Tally, respell: Callable[[Any], Any], hint: Reading) -> Tally:
    counts: Counter[Any] = Counter()
    for cell, count in cells.items():
        if not hint.is_blank(text := respell(cell)):
            counts[text.strip() if isinstance(text, str) else text] += count
    return dict(counts)


def _with_notation(finding: Finding, notation: str) -> Finding:
    return replace(finding, reading=replace(finding.reading, notation=notation))


def _with_unread(finding: Finding, cells: Tally) -> Finding:
    read = getattr(finding.reading, finding.form)
    return with_strays(finding, {cell: n for cell, n in cells.items() if read(cell) is None})


def _bytes(cells: Tally, name: str, hint: Reading, asked: bool) -> Finding | None:
    if all(decoded(cell) is cell for cell in islice(cells, GLANCE)):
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

    if not _mostly(cells, lambda text: could_be_number(bare(text))):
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
    if not (asked and are_months(np.array(_numbers_in(cells)), name)):
        return None
    return _with_unread(Finding("date", replace(hint, notation=YEAR_MONTH)), cells)


def _unix_times(cells: Tally, name: str, hint: Reading, asked: bool) -> Finding | None:
    if not (asked or names_a_moment(name)):
        return None
    numbers = _numbers_in(cells)
    notation = unix_notation(min(numbers), max(numbers), asked) if numbers else ""
    return (
        _with_unread(Finding("date", replace(hint, notation=notation)), cells) if notation else None
    )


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
    texts = [text for text in map(spell, islice(cells, SAMPLE)) if not text[:4].isdigit()]
    has_points = any(re.search(r"\d\.\d\d?\.\d", text) for text in texts[:1])
    usual = has_points if hint.dayfirst is None else hint.dayfirst
    dayfirst, doubt = choose_convention(texts, parse_loose_date, usual, (False, True))
    if all(parse_date(text, dayfirst) is not None for text in map(spell, cells)):
        return None  # the usual rules read all of these
    reading = replace(hint, dayfirst=dayfirst, notation="loose date")
    return _with_unread(Finding("date", reading, doubt if hint.dayfirst is None else ""), cells)


def _year_first(cells: Tally, hint: Reading) -> Finding | None:
    """Of 23-05-24, the part that takes few values is the year, and the one up to 31 the day."""
    if hint.dayfirst is not None or not _mostly(cells, _THREE_SHORT_PARTS.search):
        return None
    found = filter(None, (_THREE_SHORT_PARTS.search(spell(c)) for c in islice(cells, SAMPLE)))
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
    return _with_unread(Finding("date", reading, "" if is_proven else min(texts)), cells)
