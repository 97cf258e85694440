"""Guess each column's kind, or check the one that the user gave."""

import re
from dataclasses import replace
from datetime import date
from itertools import islice

import numpy as np
import pandas as pd

from featwright.data import names
from featwright.data.bands import band_order
from featwright.data.cells.checks import TELLING_ROWS
from featwright.data.cells.notations import (
    YEAR_MONTH,
    YEAR_MONTH_DAY,
    printed_array,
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
    Finding,
    Tally,
    as_dates,
    as_numbers,
    as_text,
    has_long_integers,
    survey,
    tally,
)
from featwright.data.notation_guessing import are_months, find_notation, notation_for, unix_notation
from featwright.data.provenance import Origin
from featwright.data.set_aside import aside_note, kind_setting, lookalike
from featwright.data.zone_guessing import SEVERAL, zone_of
from featwright.errors import InputError
from featwright.kinds import Floats, Kind

# An id has a different value in this share of the rows, and fewer rows than this cannot show it.
_ID_SHARE, _ID_NEEDS_ROWS = 0.95, 20
# Free text has this many words a cell, and a different value in this share of the rows.
_PROSE_WORDS, _PROSE_SHARE = 5, 0.5
_MOST_BANDS = 100
MISSING_CODE = re.compile(r"(?:-99|-?9{3,9})(?:\.9+)?|-9\.99+|-999\.25|-200")
_INTERVAL = re.compile(r"[(\[][-+.\w]+, [-+.\w]+[)\]]")


def infer_column(column: pd.Series, known: Origin | None, kind: Kind | None) -> ColumnSpec:
    """Describe a column. `known` says how its file was read, and `kind` is the user's choice."""
    name, hint = str(column.name), known.reading if known else Reading()
    spec = _guess(name, column, hint) if kind is None else _as_given(name, column, hint, kind)
    spec = replace(spec, reading=replace(spec.reading, tidied=not spec.numeric))
    if spec.kind is Kind.DATE:
        spec = _with_zone(spec, (known and known.zone) or zone_of(column, spec.reading))
    if spec.form == "text" and _holds_lists(column):
        spec = replace(spec, reading=replace(spec.reading, notation="list"))
    elif spec.kind is Kind.CATEGORY and not spec.numeric:
        spec = _with_order(_with_one_spelling(spec, column), column)
        ends = f"ordered from {spec.order[0]!r} to {spec.order[-1]!r}" if spec.order else ""
        spec = replace(spec, note=_joined(spec.note, ends))
    elif spec.kind is Kind.NUMBER and _may_be_float32_keys(column):
        spec = replace(spec, reading=replace(spec.reading, notation="float32"))
    unit = next((unit for unit in spec.reading.units[:1] if unit != "+"), None)
    return replace(spec, note=_joined(spec.note, known.note if known else ""), unit=unit)


def _guess(name: str, column: pd.Series, hint: Reading) -> ColumnSpec:
    if column.dtype.kind == "M":
        return _of_dates(name, column, Finding("date", hint))
    if is_plain_number(column) and not _has_long_keys(name, column):
        return _of_numbers(name, column, Finding("number", hint))
    cells, blanks = tally(column, hint)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _of_text(name, len(column), cells, blanks, as_text(cells, hint), declared=True)
    is_key = _has_long_keys(name, column)
    usual = Finding("text", hint) if is_key else survey(cells, name, hint)
    finding = find_notation(cells, name, hint, usual) or usual
    if finding.form == "text":
        return _of_text(name, len(column), cells, blanks, finding)
    spec = (_of_dates if finding.form == "date" else _of_numbers)(name, column, finding)
    return _with_doubt(spec, finding)


def _with_doubt(spec: ColumnSpec, finding: Finding) -> ColumnSpec:
    """Keep the warning about ambiguous text. A file's reader has already given its own."""
    return replace(spec, doubt=finding.warnings[0]) if finding.doubt else spec


def _with_zone(spec: ColumnSpec, zone: str) -> ColumnSpec:
    if zone == SEVERAL:
        doubt = "its times are in several zones, so hours and weekdays are those of UTC"
        return replace(spec, note=_joined(spec.note, doubt), doubt=spec.doubt or doubt)
    note = f"hours and weekdays are those of {'UTC' * (zone[0] in '+-')}{zone}" if zone else ""
    return replace(spec, note=_joined(spec.note, note), zone=zone)


def _as_given(name: str, column: pd.Series, hint: Reading, kind: Kind) -> ColumnSpec:
    cells, blanks = tally(column, hint)
    if kind not in (Kind.NUMBER, Kind.BOOLEAN, Kind.DATE):
        reading = _with_words(blanks, as_text(cells, hint).reading)
        note = "" if kind.usable else aside_note(name, "asked")
        return ColumnSpec(name, kind, note, numeric=kind is Kind.EMPTY, reading=reading)
    finding = (as_dates if kind is Kind.DATE else as_numbers)(cells, hint)
    if kind is not Kind.BOOLEAN:
        missed = finding.strays if finding else sum(cells.values())
        form: Form = "date" if kind is Kind.DATE else "number"
        finding = notation_for(form, cells, name, hint, missed) or finding
    spec = ColumnSpec(name, kind, reading=finding.reading if finding else hint)
    unread = spec.reading.column(column, spec.form)[1]
    unread_rows = sum(cells.get(spell(cell)) or cells.get(cell, 1) for cell in unread)
    if 2 * unread_rows > sum(cells.values()):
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
        return _constant_or_empty(name, not np.isnan(values).all(), numeric=False)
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
            f"pass {kind_setting(name, 'number')}"
        )
        return replace(spec, doubt=doubt)
    if np.isnan(low) or (low == high and not np.isnan(values).any()):
        return _constant_or_empty(name, not np.isnan(low), numeric=True)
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
    if names.names_an_id(name) and len(pd.unique(values)) >= _ID_SHARE * len(values):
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
        return _constant_or_empty(name, bool(cells), numeric=False)
    reading = _with_words(blanks, finding.reading)
    spec = ColumnSpec(name, Kind.CATEGORY, finding.note, numeric=False, reading=reading)
    if declared or (filled < _ID_NEEDS_ROWS and not names.names_an_id(name)):
        return spec
    lengths = [len(spell(cell).split()) for cell in islice(cells, 200)]
    if np.mean(lengths) >= _PROSE_WORDS and len(cells) >= _PROSE_SHARE * filled:
        kind, doubt = lookalike(name, cells)
        return replace(spec, kind=Kind.TEXT, note=aside_note(name, "text", kind), doubt=doubt)
    if len(cells) >= _ID_SHARE * filled:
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


def _with_words(blanks: set[str], reading: Reading) -> Reading:
    """Keep words such as NA as categories, since text in memory is as the user wants it."""
    return replace(reading, words=tuple(sorted({*reading.words, *blanks} - {*reading.missing})))


def _constant_or_empty(name: str, filled: bool, numeric: bool) -> ColumnSpec:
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
    """Note a round extreme that repeats and lies apart. It may be a code, or only a cap."""
    code = f"{extreme:.7g}"
    if not MISSING_CODE.fullmatch(code):
        return ""
    count = int((values == extreme).sum())
    rest = values[(values != extreme) & ~np.isnan(values)]
    if count < 2 or not rest.size or np.abs(rest - extreme).min() < abs(extreme) / 4:
        return ""
    return f"{code} in {count:,} rows may mean missing; if so, use --missing={code}"


def _has_long_keys(name: str, column: pd.Series) -> bool:
    """Whether it holds whole numbers that label things, and that no float holds exactly."""
    if not has_long_integers(column):
        return False
    filled = column.dropna()
    keys = filled.unique().tolist()
    are_merged = len({float(str(key)) for key in keys}) < len(keys)
    is_named = names.names_an_id(name) or names.names_a_code(name)
    return is_named or are_merged or 2 * len(keys) <= len(filled)


def _holds_lists(column: pd.Series) -> bool:
    some = column.dropna().iloc[:20] if column.dtype.kind == "O" else ()
    containers = (list, tuple, set, frozenset, np.ndarray)
    return any(isinstance(cell, containers) or len(printed_array(cell)) > 1 for cell in some)


def _may_be_float32_keys(column: pd.Series) -> bool:
    """Whether float32 values repeat enough to group rows, where a file's 1.2 would match none."""
    if not _is_float32(column.dtype):
        return False
    levels = np.asarray(column.dropna().unique(), np.float32)
    return 2 * len(levels) <= len(column) and any(
        float(str(each)) != float(each) for each in levels
    )


def _is_float32(dtype: object) -> bool:
    return str(dtype).casefold() in ("float32", "float[pyarrow]")


def _with_one_spelling(spec: ColumnSpec, column: pd.Series) -> ColumnSpec:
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


def _with_order(spec: ColumnSpec, column: pd.Series) -> ColumnSpec:
    is_declared = isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered
    cells = column.cat.categories.tolist() if is_declared else distinct(column)[1]
    if not is_declared and len(cells) > _MOST_BANDS:
        return spec
    levels = tuple(dict.fromkeys(filter(None, map(spec.reading.text, cells))))
    order = levels if is_declared else band_order(levels)
    return replace(spec, order=order) if len(order) > 1 else spec
