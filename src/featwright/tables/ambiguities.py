"""Gathering what a file's cells show, block by block, and settling what they leave open."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from featwright.kinds import Kind
from featwright.tables.cells.reading import (
    EXACT_INTEGERS,
    WEAK_BLANKS,
    Form,
    Reading,
    are_integers,
    is_plain_number,
)
from featwright.tables.column_spec import ColumnSpec
from featwright.tables.files import ReadOptions
from featwright.tables.names import names_a_date
from featwright.tables.notation_guessing import find_notation
from featwright.tables.provenance import Finding
from featwright.tables.text_forms import (
    Tally,
    as_dates,
    as_numbers,
    as_plain_numbers,
    as_text,
    survey,
    tally,
)
from featwright.tables.zone_guessing import zone_of

_DAY = 86400
_CHOICES: dict[Form, str] = {"number": "decimal", "date": "dayfirst"}


@dataclass(frozen=True)
class Evidence:
    finding: Finding
    empty: bool = False
    whole: bool = True
    """Whether every number is an integer, or every date is at midnight."""

    def __add__(self, later: "Evidence") -> "Evidence":
        if self.empty or later.empty:
            return later if self.empty else self
        first, second = self.finding, later.finding
        ours, theirs = shown(first), shown(second)
        if first.form != second.form or (None not in (ours, theirs) and ours != theirs):
            return Evidence(Finding("text", Reading(missing=first.reading.missing)))
        best = first if ours is not None or (theirs is None and first.doubt) else second
        reading = replace(
            best.reading,
            units=tuple(dict.fromkeys(first.reading.units + second.reading.units)),
            words=tuple(sorted({*first.reading.words, *second.reading.words})),
            width=first.reading.width if first.reading.width == second.reading.width else 0,
        )
        strays, stray = first.strays + second.strays, first.stray or second.stray
        finding = replace(best, reading=reading, strays=strays, stray=stray)
        return Evidence(finding, whole=self.whole and later.whole)


def examine(
    column: pd.Series, missing: tuple[str, ...], spec: ColumnSpec | None, options: ReadOptions
) -> Evidence:
    """`spec` is the column as it was at fit, which then decides its form."""
    hint = Reading(missing=missing, words=spec.reading.words if spec else ())
    wanted = spec.form if spec and spec.kind.usable else None
    if spec and spec.kind in (Kind.ID, Kind.TEXT) and not spec.numeric:
        wanted = "text"
    if spec and spec.reading.notation not in ("", "float32") and column.dtype.kind != "m":
        wanted = "text"  # which the plan then reads by its notation
    finding = _at_a_glance(column, hint, wanted)
    if finding is None:
        cells, blanks = tally(column, hint)
        if not cells:
            return Evidence(Finding("text" if wanted == "text" else "number", hint), empty=True)
        finding = _survey(cells, blanks, str(column.name), hint, wanted, options)
    if finding.form == "date" and (finding.zoned or column.dtype.kind == "O") and spec is None:
        finding = replace(finding, zone=zone_of(column, finding.reading))
    return _measured(column, finding) if finding.form in _CHOICES else Evidence(finding)


def _at_a_glance(column: pd.Series, hint: Reading, wanted: Form | None) -> Finding | None:
    kind = column.dtype.kind
    if kind == "M":
        return Finding("date", hint, zoned=column.dt.tz is not None)
    if wanted == "date":
        return None
    if kind in "iu" and (column.abs() >= EXACT_INTEGERS).any():
        return Finding("text", hint)
    if is_plain_number(column):
        return Finding("boolean" if kind == "b" else "number", hint)
    if wanted == "text" or names_a_date(str(column.name)):
        return None
    return as_plain_numbers(column, hint)


def _survey(
    cells: Tally,
    blanks: set[str],
    name: str,
    hint: Reading,
    wanted: Form | None,
    options: ReadOptions,
) -> Finding:
    finding = as_text(cells, hint) if wanted == "text" else survey(cells, name, hint)
    chosen = replace(hint, decimal=options.decimal, dayfirst=options.dayfirst)
    if wanted is None and find_notation(cells, name, chosen, finding):
        # Only a plan says how such cells are read, so they stay as they were saved.
        return Finding("text", chosen)
    if wanted in _CHOICES and finding.form not in (wanted, "boolean"):
        finding = (as_dates if wanted == "date" else as_numbers)(cells, hint) or finding
    if finding.form != "text":
        return finding
    # NA among US and EU is a place, and None among other words may well be an answer.
    initials = all(isinstance(c, str) and len(c) in (2, 3, 4) and c.isupper() for c in cells)
    kept = {b for b in blanks if b.casefold() in WEAK_BLANKS or (b == "NA" and initials)}
    words = tuple(sorted({*hint.words, *kept} - {*hint.missing}))
    return replace(finding, reading=replace(finding.reading, words=words))


def _measured(column: pd.Series, finding: Finding) -> Evidence:
    values = finding.reading.column(column, finding.form)[0]
    filled = values[~np.isnan(values)]
    whole = are_integers(filled / _DAY if finding.form == "date" else filled)
    return Evidence(finding, empty=not filled.size and not finding.strays, whole=whole)


def shown(finding: Finding) -> Any:
    """The decimal mark or the order of dates that the cells prove, if they do."""
    choice = _CHOICES.get(finding.form)
    return getattr(finding.reading, choice) if choice and not finding.doubt else None


def settle(
    findings: Mapping[str, Finding],
    options: ReadOptions,
    at_fit: Mapping[str, ColumnSpec],
    semicolons: bool,
) -> dict[str, Finding]:
    """For each column in doubt, ask the user's option, the file's other columns, then the fit."""
    proven = {
        form: _agreed(shown(found) for found in findings.values() if found.form == form)
        for form in _CHOICES
    }
    settled = dict(findings)
    for name, found in findings.items():
        if not found.doubt:
            continue
        choice = _CHOICES[found.form]
        fitted = getattr(at_fit[name].reading, choice) if name in at_fit else None
        anywhere = _agreed(getattr(spec.reading, choice) for spec in at_fit.values())
        answers = (getattr(options, choice), proven[found.form], fitted, anywhere)
        answer: Any = next((answer for answer in answers if answer is not None), None)
        if answer is not None:
            found = replace(found, doubt="")
        elif semicolons or proven["number"] == ",":  # saved where commas are decimal and days lead
            answer = True if found.form == "date" else "," if "," in found.doubt else "."
        if answer is not None:
            settled[name] = replace(found, reading=replace(found.reading, **{choice: answer}))
    return settled


def _agreed(answers: Iterable[Any]) -> Any:
    given = set(answers) - {None}
    return given.pop() if len(given) == 1 else None
