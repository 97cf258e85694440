"""Deciding each column's kind from its cells and its name."""

import re
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from featwright.data import names
from featwright.data.categories import (
    has_long_keys,
    holds_lists,
    may_be_float32_keys,
    with_one_spelling,
    with_order,
)
from featwright.data.cells.reading import EXACT_INTEGERS, Form, Reading, is_plain_number, spell
from featwright.data.column_spec import ColumnSpec
from featwright.data.notation_guessing import find_notation, notation_for, unix_notation
from featwright.data.provenance import Finding
from featwright.data.set_aside import aside_note, lookalike
from featwright.data.text_forms import Tally, as_dates, as_numbers, as_text, survey, tally
from featwright.data.zone_guessing import SEVERAL, zone_of
from featwright.errors import InputError
from featwright.kinds import Floats, Kind

ID_SHARE, ID_NEEDS_ROWS = 0.95, 20
PROSE_WORDS, PROSE_SHARE = 5, 0.5
_MISSING_CODE = re.compile(r"(?:-99|-?9{3,6})(?:\.9+)?|-9\.99+|-999\.25|-200")


def infer_column(column: pd.Series, known: Finding | None, kind: Kind | None) -> ColumnSpec:
    """`known` is what a file's reader found, and `kind` is the user's own choice."""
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
    """A file's reader warns of its own guesses, but leaves the rarer notations to the fit."""
    is_guess = finding.doubt and finding.reading.notation
    return replace(spec, doubt=finding.warnings[0]) if is_guess else spec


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
    if np.isnan(low) or (low == high and not np.isnan(values).any()):
        return _useless(name, not np.isnan(low), numeric=True)
    spec = ColumnSpec(name, Kind.NUMBER, finding.note, reading=finding.reading)
    unix = "" if finding.reading.units else unix_notation(low, high, sure=False)
    if unix and names.names_a_moment(name):
        return _of_dates(name, column, Finding("date", replace(finding.reading, notation=unix)))
    if low >= 0 and _whole(values[:200]) and _whole(values) and not finding.reading.units:
        spec = _of_whole_numbers(spec, values[~np.isnan(values)], high)
    if spec.kind is Kind.NUMBER:
        notes = [spec.note, _missing_code_note(values, low), _missing_code_note(values, high)]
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
    if names.names_a_date(name) and values.min() > 19000000 and high < 22000000:
        if all(spec.reading.date(value) is not None for value in pd.unique(values)):
            return replace(spec, kind=Kind.DATE, note="dates written as YYYYMMDD")
    elif "date" in names.words(name) and values.min() > 20000 and high < 60000:
        return replace(spec, note="may be a spreadsheet's dates: if so, give it the kind date")
    elif names.names_a_code(name):
        return replace(spec, kind=Kind.CATEGORY, note="integer codes", numeric=exact)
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


def _missing_code_note(values: Floats, extreme: float) -> str:
    """A round extreme that repeats, and lies well apart from the rest, is likely a code."""
    code = f"{extreme:.7g}"
    if not _MISSING_CODE.fullmatch(code):
        return ""
    count = int((values == extreme).sum())
    rest = values[(values != extreme) & ~np.isnan(values)]
    if count < 2 or not rest.size or np.abs(rest - extreme).min() < abs(extreme) / 4:
        return ""
    return f"{code} in {count:,} rows may mean missing; if so, use --missing={code}"
