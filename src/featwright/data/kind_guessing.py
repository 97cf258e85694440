"""Guess each column's kind and its categories' order, and say why any column is set aside."""

import math
import re
from collections.abc import Collection
from dataclasses import replace
from datetime import date
from itertools import islice, pairwise
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from featwright.data import names
from featwright.data.cells.checks import TELLING_ROWS
from featwright.data.cells.dates import parse_duration
from featwright.data.cells.notations import (
    YEAR_MONTH,
    YEAR_MONTH_DAY,
    parse_number,
    parse_pair,
    printed_array,
    without_limit_sign,
)
from featwright.data.cells.reading import (
    EXACT_INTEGERS,
    Form,
    Reading,
    distinct,
    is_plain_number,
    spell,
)
from featwright.data.column_spec import ColumnSpec
from featwright.data.form_guessing import (
    SEVERAL,
    Finding,
    Tally,
    are_months,
    as_dates,
    as_numbers,
    as_text,
    find_notation,
    has_long_integers,
    notation_for,
    survey,
    tally,
    unix_notation,
    zone_of,
)
from featwright.data.provenance import Origin
from featwright.errors import InputError
from featwright.kinds import Floats, Kind

ID_SHARE, ID_NEEDS_ROWS = 0.95, 20
PROSE_WORDS, PROSE_SHARE = 5, 0.5
MISSING_CODE = re.compile(r"(?:-99|-?9{3,9})(?:\.9+)?|-9\.99+|-999\.25|-200")


def infer_column(column: pd.Series, known: Origin | None, kind: Kind | None) -> ColumnSpec:
    """Describe a column. `known` says how its file was read, and `kind` is the user's choice."""
    name, hint = str(column.name), known.reading if known else Reading()
    spec = _guess(name, column, hint) if kind is None else _obey(name, column, hint, kind)
    spec = replace(spec, reading=replace(spec.reading, tidied=not spec.numeric))
    if spec.kind is Kind.DATE:
        spec = _with_zone(spec, (known and known.zone) or zone_of(column, spec.reading))
    if spec.form == "text" and holds_lists(column):
        spec = replace(spec, reading=replace(spec.reading, notation="list"))
    elif spec.kind is Kind.CATEGORY and not spec.numeric:
        spec = with_order(with_one_spelling(spec, column), column)
        ends = f"ordered from {spec.order[0]!r} to {spec.order[-1]!r}" if spec.order else ""
        spec = replace(spec, note=_joined(spec.note, ends))
    elif spec.kind is Kind.NUMBER and may_be_float32_keys(column):
        spec = replace(spec, reading=replace(spec.reading, notation="float32"))
    unit = next((unit for unit in spec.reading.units[:1] if unit != "+"), None)
    return replace(spec, note=_joined(spec.note, known.note if known else ""), unit=unit)


def _guess(name: str, column: pd.Series, hint: Reading) -> ColumnSpec:
    if column.dtype.kind == "M":
        return _of_dates(name, column, Finding("date", hint))
    if is_plain_number(column) and not has_long_keys(name, column):
        return _of_numbers(name, column, Finding("number", hint))
    cells, blanks = tally(column, hint)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _of_text(name, len(column), cells, blanks, as_text(cells, hint), declared=True)
    is_key = has_long_keys(name, column)
    usual = Finding("text", hint) if is_key else survey(cells, name, hint)
    finding = find_notation(cells, name, hint, usual) or usual
    if finding.form == "text":
        return _of_text(name, len(column), cells, blanks, finding)
    spec = (_of_dates if finding.form == "date" else _of_numbers)(name, column, finding)
    return _with_doubt(spec, finding)


def _with_doubt(spec: ColumnSpec, finding: Finding) -> ColumnSpec:
    """For cells that are still text. A file's reader has warned of those that it turned."""
    return replace(spec, doubt=finding.warnings[0]) if finding.doubt else spec


def _with_zone(spec: ColumnSpec, zone: str) -> ColumnSpec:
    if zone == SEVERAL:
        doubt = "its times are in several zones, so hours and weekdays are those of UTC"
        return replace(spec, note=_joined(spec.note, doubt), doubt=spec.doubt or doubt)
    note = f"hours and weekdays are those of {'UTC' * (zone[0] in '+-')}{zone}" if zone else ""
    return replace(spec, note=_joined(spec.note, note), zone=zone)


def _obey(name: str, column: pd.Series, hint: Reading, kind: Kind) -> ColumnSpec:
    cells, blanks = tally(column, hint)
    if kind not in (Kind.NUMBER, Kind.BOOLEAN, Kind.DATE):
        reading = _keeping(blanks, as_text(cells, hint).reading)
        note = "" if kind.usable else aside_note(name, "asked")
        return ColumnSpec(name, kind, note, numeric=kind is Kind.EMPTY, reading=reading)
    finding = (as_dates if kind is Kind.DATE else as_numbers)(cells, hint)
    if kind is not Kind.BOOLEAN:
        missed = finding.strays if finding else sum(cells.values())
        form: Form = "date" if kind is Kind.DATE else "number"
        finding = notation_for(form, cells, name, hint, missed) or finding
    spec = ColumnSpec(name, kind, reading=finding.reading if finding else hint)
    unread = spec.reading.column(column, spec.form)[1]
    if 2 * sum(cells.get(spell(cell)) or cells.get(cell, 1) for cell in unread) > sum(
        cells.values()
    ):
        raise InputError(
            f"Column {name!r} cannot be read as a {kind}: it holds cells such as {unread[0]!r}. "
            "Give it another kind."
        )
    if not finding or kind is Kind.BOOLEAN:
        return spec
    return _with_doubt(replace(spec, note=finding.note), finding)


def _of_dates(name: str, column: pd.Series, finding: Finding) -> ColumnSpec:
    values = finding.reading.column(column.iloc[:200], "date")[0]
    if not _varies(values):
        values = finding.reading.column(column, "date")[0]
    if not _varies(values):
        return _useless(name, not np.isnan(values).all(), numeric=False)
    return ColumnSpec(name, Kind.DATE, finding.note, reading=finding.reading)


def _of_numbers(name: str, column: pd.Series, finding: Finding) -> ColumnSpec:
    values = finding.reading.column(column, "number")[0]
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    is_label = names.names_a_code(name) or names.names_an_id(name)
    extremes = () if is_label else (low,) if names.names_a_price(name) else (low, high)
    if code := next(filter(None, (_missing_code(values, each) for each in extremes)), None):
        reading = replace(finding.reading, missing=(*finding.reading.missing, code))
        spec = _of_numbers(name, column, replace(finding, reading=reading))
        doubt = (
            f"{code} lies far from all other values, and counts as blank: if it is a real value, "
            f"pass {_setting(name, 'number')}"
        )
        return replace(spec, doubt=doubt)
    if np.isnan(low) or (low == high and not np.isnan(values).any()):
        return _useless(name, not np.isnan(low), numeric=True)
    spec = ColumnSpec(name, Kind.NUMBER, finding.note, reading=finding.reading)
    unix = "" if finding.reading.units else unix_notation(low, high, sure=False)
    if unix and names.names_a_moment(name):
        return _of_dates(name, column, Finding("date", replace(finding.reading, notation=unix)))
    if low >= 0 and _whole(values[:200]) and _whole(values) and not finding.reading.units:
        spec = _of_whole_numbers(spec, values[~np.isnan(values)], high)
    if spec.kind is Kind.NUMBER:
        notes = [spec.note, _possible_code_note(values, low), _possible_code_note(values, high)]
        return replace(spec, note=_joined(*notes))
    return spec


def _of_whole_numbers(spec: ColumnSpec, values: Floats, high: float) -> ColumnSpec:
    name, exact = spec.name, bool(high < EXACT_INTEGERS)
    if high <= 1:
        return replace(spec, kind=Kind.BOOLEAN)
    if names.names_a_row_number(name) and len(values) > 2 and (np.diff(values) == 1).all():
        return replace(spec, kind=Kind.ID, note=aside_note(name, "row number"))
    if names.names_an_id(name) and len(pd.unique(values)) >= ID_SHARE * len(values):
        return replace(spec, kind=Kind.ID, note=aside_note(name, "row id"), numeric=exact)
    if names.names_a_period(name) and are_months(values, name):
        reading = replace(spec.reading, notation=YEAR_MONTH)
        return replace(spec, kind=Kind.DATE, note="months written as YYYYMM", reading=reading)
    if names.names_a_date(name) and values.min() > 19000000 and high < 22000000:
        if all(spec.reading.date(value) is not None for value in pd.unique(values)):
            reading = replace(spec.reading, notation=YEAR_MONTH_DAY)
            return replace(spec, kind=Kind.DATE, note="dates written as YYYYMMDD", reading=reading)
    elif "date" in names.words(name) and values.min() > 20000 and high < 60000:
        return replace(spec, note="may be a spreadsheet's dates: if so, give it the kind date")
    elif names.names_a_code(name):
        reading = replace(spec.reading, numbered=not exact)
        return replace(
            spec, kind=Kind.CATEGORY, note="integer codes", numeric=exact, reading=reading
        )
    return spec


def _of_text(
    name: str, rows: int, cells: Tally, blanks: set[str], finding: Finding, declared: bool = False
) -> ColumnSpec:
    filled = sum(cells.values())
    if not cells or (len(cells) == 1 and filled == rows):
        return _useless(name, bool(cells), numeric=False)
    reading = _keeping(blanks, finding.reading)
    spec = ColumnSpec(name, Kind.CATEGORY, finding.note, numeric=False, reading=reading)
    if declared or (filled < ID_NEEDS_ROWS and not names.names_an_id(name)):
        return spec
    lengths = [len(spell(cell).split()) for cell in islice(cells, 200)]
    if np.mean(lengths) >= PROSE_WORDS and len(cells) >= PROSE_SHARE * filled:
        kind, doubt = lookalike(name, cells)
        return replace(spec, kind=Kind.TEXT, note=aside_note(name, "text", kind), doubt=doubt)
    if len(cells) >= ID_SHARE * filled:
        kind, doubt = lookalike(name, cells)
        note = _joined(aside_note(name, "all different", kind), spec.note)
        return replace(spec, kind=Kind.ID, note=note, doubt=doubt)
    return replace(spec, note=_joined(spec.note, _near_twins_note(cells)))


def _near_twins_note(cells: Tally) -> str:
    seen: dict[str, str] = {}
    for text in map(spell, islice(cells, 1000)):
        twin = seen.setdefault(names.fold(text).rstrip("."), text)
        if twin != text and len(text) > 2:
            return f"{twin!r} and {text!r} count as two categories"
    return ""


def _joined(*notes: str) -> str:
    return "; ".join(dict.fromkeys(part for note in notes for part in note.split("; ") if part))


def _keeping(blanks: set[str], reading: Reading) -> Reading:
    """Text in memory is the user's own: NA or ? there is a category like any other."""
    return replace(reading, words=tuple(sorted({*reading.words, *blanks} - {*reading.missing})))


def _useless(name: str, filled: bool, numeric: bool) -> ColumnSpec:
    if filled:
        return ColumnSpec(name, Kind.CONSTANT, aside_note(name, "constant"), numeric=numeric)
    return ColumnSpec(name, Kind.EMPTY, aside_note(name, "empty"))


def _varies(values: Floats) -> bool:
    return len(pd.unique(values)) > 1


def _whole(values: Floats) -> bool:
    """Unlike `are_integers`, this allows blanks, and numbers too large to be exact."""
    return not (np.floor(values) < values).any()


def _missing_code(values: Floats, extreme: float) -> str:
    """A usual code for a blank, where the other values leave no doubt that it is one."""
    code = spell(extreme)
    if not MISSING_CODE.fullmatch(code):
        return ""
    count, rest = (values == extreme).sum(), values[(values != extreme) & ~np.isnan(values)]
    if not _varies(rest):
        return ""
    nearest = rest.min() if extreme < 0 else rest.max()
    # -200 or 999 may also be a refund or a price, of which there would be few.
    is_usual = extreme <= -999 or abs(extreme) > 9000
    needed = 1 if extreme <= -999 and nearest >= 0 else 2 if is_usual else TELLING_ROWS
    return code if count >= needed and nearest / extreme < 0.25 else ""


def _possible_code_note(values: Floats, extreme: float) -> str:
    """A round extreme that repeats and lies somewhat apart may be a code, or only a cap."""
    code = f"{extreme:.7g}"
    if not MISSING_CODE.fullmatch(code):
        return ""
    count = int((values == extreme).sum())
    rest = values[(values != extreme) & ~np.isnan(values)]
    if count < 2 or not rest.size or np.abs(rest - extreme).min() < abs(extreme) / 4:
        return ""
    return f"{code} in {count:,} rows may mean missing; if so, use --missing={code}"


_INTERVAL = re.compile(r"[(\[][-+.\w]+, [-+.\w]+[)\]]")


def has_long_keys(name: str, column: pd.Series) -> bool:
    """Whether it holds whole numbers that label things, and that no float holds exactly."""
    if not has_long_integers(column):
        return False
    filled = column.dropna()
    keys = filled.unique().tolist()
    are_merged = len({float(str(key)) for key in keys}) < len(keys)
    is_named = names.names_an_id(name) or names.names_a_code(name)
    return is_named or are_merged or 2 * len(keys) <= len(filled)


def holds_lists(column: pd.Series) -> bool:
    some = column.dropna().iloc[:20] if column.dtype.kind == "O" else ()
    containers = (list, tuple, set, frozenset, np.ndarray)
    return any(isinstance(cell, containers) or len(printed_array(cell)) > 1 for cell in some)


def may_be_float32_keys(column: pd.Series) -> bool:
    """Rows are grouped by values that repeat, and 1.2 from a file is not the float32 1.2."""
    if not _is_float32(column.dtype):
        return False
    levels = np.asarray(column.dropna().unique(), np.float32)
    return 2 * len(levels) <= len(column) and any(
        float(str(each)) != float(each) for each in levels
    )


def _is_float32(dtype: object) -> bool:
    return str(dtype).casefold() in ("float32", "float[pyarrow]")


def with_one_spelling(spec: ColumnSpec, column: pd.Series) -> ColumnSpec:
    """Fix one spelling for categories that pandas spells otherwise in another batch or a file."""
    is_declared = isinstance(column.dtype, pd.CategoricalDtype)
    if _is_float32(column.cat.categories.dtype if is_declared else column.dtype):
        return replace(spec, reading=replace(spec.reading, notation="float32"))
    some = column.dropna().iloc[:20]
    if len(some) and all(_INTERVAL.fullmatch(spell(cell)) for cell in some):
        return replace(spec, reading=replace(spec.reading, notation="interval"))
    if len(some) and all(isinstance(cell, date) for cell in some):
        return replace(spec, reading=replace(spec.reading, notation="date"))
    return spec


def with_order(spec: ColumnSpec, column: pd.Series) -> ColumnSpec:
    is_declared = isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered
    cells = column.cat.categories.tolist() if is_declared else distinct(column)[1]
    if not is_declared and len(cells) > MOST_BANDS:
        return spec
    levels = tuple(dict.fromkeys(filter(None, map(spec.reading.text, cells))))
    order = levels if is_declared else band_order(levels)
    return replace(spec, order=order) if len(order) > 1 else spec


MOST_BANDS = 100
# Beside the bands there may be a few answers such as "Unknown".
_MOST_OTHERS = 2
_NUMBER = r"(-?inf|-?\d+(?:\.\d+)?(?:e[-+]\d+)?)([km]\b)?"
_WORDS = r"[^\d<>]*"
_RANGE = re.compile(rf"[^\d-]*?{_NUMBER}{_WORDS}?(?:[-–—,]|to|and)\s*<?\s*{_NUMBER}{_WORDS}")
_SINGLE = re.compile(rf"([^\d-]*?){_NUMBER}(\D*)")
_BELOW = re.compile(r"[<≤]|\b(?:under|below|less|fewer|younger|up to|at most)\b")
_ABOVE = re.compile(r"[>≥+]|\b(?:over|above|more|greater|older|plus|and up|at least)\b")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_MULTIPLES = {"k": 1e3, "m": 1e6, "": 1.0}
_PERIOD = re.compile(r"min|hour|day|week|month|year")
_DAYS = {"min": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7, "month": 365 / 12, "year": 365}


def band_order(levels: Collection[str]) -> tuple[str, ...]:
    """The bands from low to high, or nothing where the categories are no bands.

    >>> band_order(["10+", "2-10", "Unknown", "<2"]), band_order(["1-0", "2-1", "0-3"])
    (('<2', '2-10', '10+'), ())
    """
    bands = {level: edges for level in levels if (edges := _edges(level))}
    others = [level for level in levels if level not in bands]
    if len(bands) < 2 or len(others) > _MOST_OTHERS or any(map(re.compile(r"\d").search, others)):
        return ()
    ordered = sorted(bands, key=lambda level: bands[level])
    edges_in_order = [bands[level] for level in ordered]
    are_apart = all(one[1] <= next_one[0] for one, next_one in pairwise(edges_in_order))
    are_ranges = all(low <= high for low, high in edges_in_order) and any(
        low < high for low, high in edges_in_order
    )
    return tuple(ordered) if are_apart and are_ranges else ()


def _edges(level: str) -> tuple[float, float] | None:
    if len(level) > 60:
        return None
    text = re.sub(r"[$€£¥₹]", "", level.casefold())
    text = text if text[:1] in "([" and text.count(",") == 1 else _THOUSANDS.sub("", text)
    periods = [_DAYS[period] for period in _PERIOD.findall(text)] or [1.0]
    if match := _RANGE.fullmatch(text):
        low, first, high, last = match.groups("")
        # In 10-20k the k is for both.
        first = first or (last if float(low) <= float(high) else "")
        return (
            float(low) * _MULTIPLES[first] * periods[0],
            float(high) * _MULTIPLES[last] * periods[-1],
        )
    if not (match := _SINGLE.fullmatch(text)):
        return None
    before, number, multiple, after = match.groups("")
    value, said = float(number) * _MULTIPLES[multiple] * periods[0], f"{before} {after}"
    if _BELOW.search(said):
        return -math.inf, value
    if _ABOVE.search(said):
        return value, math.inf
    return None if before.strip() or math.isinf(value) else (value, value)


Reason: TypeAlias = Literal[
    "text", "all different", "row id", "row number", "constant", "empty", "asked"
]

PREFIX = "set aside: "
# Each reason in words, with the kind that would bring the column in.
_REASONS: dict[Reason, tuple[str, str | None]] = {
    "text": ("free text, which only features can read", "category"),
    "all different": ("a different value in nearly every row", "category"),
    "row id": ("a row id", "number"),
    "row number": ("a running row number", "number"),
    "constant": ("the same in every row", None),
    "empty": ("blank in every row", None),
    "asked": ("you gave it this kind", None),
}
_LONGEST_VALUE = 60
_DATE_WITHIN = re.compile(
    r"\b\d{4}[-/.]\d\d?[-/.]\d\d?(?!\d)|\b\d\d?[-/.]\d\d?[-/.]\d{4}\b|\b\d\d?/\d\d?/\d\d\b"
    r"|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b.{0,20}\b(?:19|20)\d\d\b",
    re.IGNORECASE,
)
_CLOCK_WITHIN = re.compile(r"(?<![\w:])\d+:[0-5]\d(?::[0-5]\d)?(?![\w:])")


def aside_note(name: str, reason: Reason, kind: str | None = None) -> str:
    """Say why a column is set aside, and which setting would give it to the model.

    >>> print(aside_note("no", "row number"))  # doctest: +ELLIPSIS
    set aside: a running row number; to give it to the model, pass columns={'no': {'kind': ...
    """
    said, usual = _REASONS[reason]
    kind = kind or usual
    return PREFIX + (
        f"{said}; to give it to the model, pass {_setting(name, kind)}" if kind else said
    )


def lookalike(name: str, cells: Tally) -> tuple[str | None, str]:
    """For text whose cells look like values, give the kind that could read them and a warning."""
    some = [spell(cell) for cell in islice(cells, 200)]
    looks = [_look(text) for text in some]
    for what, kind in (("dates", "date"), ("durations", "number"), ("numbers", "number")):
        if 2 * looks.count(what) > len(some) and not names.names_a_label(name):
            return kind, (
                f"it is set aside, though cells such as {some[looks.index(what)]!r} look like "
                f"{what}: write them all in one usual way, or pass {_setting(name, kind)} to have "
                "those that cannot be read count as blank"
            )
    if 2 * looks.count("places") > len(some):
        return None, (
            f"it is set aside, though cells such as {some[looks.index('places')]!r} look like "
            "coordinates: give the latitude and the longitude a column each"
        )
    return None, ""


def _look(text: str) -> str:
    # Digits alone were set aside on purpose: they are postcodes, card numbers or phone numbers.
    if len(text) > _LONGEST_VALUE or text.lstrip("+").isdigit():
        return ""
    if _DATE_WITHIN.search(text):
        return "dates"
    if _CLOCK_WITHIN.search(text) or parse_duration(text) is not None:
        return "durations"
    if any(parse_number(without_limit_sign(text), mark) for mark in ".,"):
        return "numbers"
    return "places" if text.count("°") == 2 or ("." in text and parse_pair(text)) else ""


def _setting(name: str, kind: str) -> str:
    flag = f"{name}={kind}"
    flag = flag if re.fullmatch(r"[\w=.-]+", flag) else f'"{flag}"'
    return f"columns={ {name: {'kind': kind}} } (--kind {flag})"
