"""What the cells of a file's columns show, and settling what they leave open."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from featwright.data.cells.reading import EXACT_INTEGERS, WEAK_BLANKS, Reading, is_plain_number
from featwright.data.files import ReadOptions, TableFile
from featwright.data.form_guessing import as_plain_numbers, find_notation, survey, tally, zone_of
from featwright.data.names import fold, names_a_date
from featwright.data.provenance import CHOICES, Finding


def examine(column: pd.Series, source: TableFile, options: ReadOptions) -> Finding:
    hint = Reading(missing=tuple(dict.fromkeys(options.codes_for(str(column.name)))))
    found = _at_a_glance(column, hint, bool(source.separator)) or _survey(column, hint, options)
    if found.form == "number" and fold(column.name) in map(fold, options.keys):
        return Finding("text", hint)
    if found.form == "date" and (found.zoned or column.dtype.kind == "O"):
        return replace(found, zone=zone_of(column, found.reading))
    return found


def _at_a_glance(column: pd.Series, hint: Reading, was_text: bool) -> Finding | None:
    kind = column.dtype.kind
    if kind == "M":
        return Finding("date", hint, zoned=column.dt.tz is not None)
    if kind in "iu" and (column.abs() >= EXACT_INTEGERS).any():
        return Finding("text", hint)
    if kind == "f" and was_text and (column.round() - column).abs().max() > 0:
        return Finding("number", replace(hint, decimal="."))  # pandas parses no other mark
    if is_plain_number(column):
        return Finding("boolean" if kind == "b" else "number", hint)
    return None if names_a_date(str(column.name)) else as_plain_numbers(column, hint)


def _survey(column: pd.Series, hint: Reading, options: ReadOptions) -> Finding:
    name, (cells, blanks) = str(column.name), tally(column, hint)
    if not cells:
        return Finding("number", hint)
    finding = survey(cells, name, hint)
    chosen = replace(hint, decimal=options.decimal, dayfirst=options.dayfirst)
    if find_notation(cells, name, chosen, finding):
        # Only a plan says how such cells are read, so they stay as they were saved.
        return Finding("text", chosen)
    if finding.form != "text":
        return finding
    # NA among US and EU is a place, and None among other words may well be an answer.
    initials = all(isinstance(c, str) and len(c) in (2, 3, 4) and c.isupper() for c in cells)
    kept = {b for b in blanks if b.casefold() in WEAK_BLANKS or (b == "NA" and initials)}
    words = tuple(sorted(kept - {*hint.missing}))
    return replace(finding, reading=replace(finding.reading, words=words))


def settle(
    findings: Mapping[str, Finding], source: TableFile, options: ReadOptions
) -> dict[str, Finding]:
    """For each column in doubt, ask the user's option and then the file's other columns."""
    sure = [found for found in findings.values() if not found.doubt]
    proven = {
        form: _agreed(getattr(found.reading, choice) for found in sure if found.form == form)
        for form, choice in CHOICES.items()
    }
    settled = dict(findings)
    for name, found in findings.items():
        if not found.doubt:
            continue
        choice = CHOICES[found.form]
        told = getattr(options, choice)
        answer: Any = proven[found.form] if told is None else told
        if answer is not None:
            found = replace(found, doubt="")
        elif source.separator == ";" or proven["number"] == ",":  # saved where days lead too
            answer = True if found.form == "date" else "," if "," in found.doubt else "."
        if answer is not None:
            settled[name] = replace(found, reading=replace(found.reading, **{choice: answer}))
    return settled


def _agreed(answers: Iterable[Any]) -> Any:
    given = set(answers) - {None}
    return given.pop() if len(given) == 1 else None
