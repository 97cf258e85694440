"""What was found in a column's cells, and how that travels with a frame that was read from a file.

It rides in `DataFrame.attrs`, which survives selecting rows and columns. It is one JSON string,
because pandas deep-copies attrs at every step and writes them into Parquet files.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache

import pandas as pd

from featwright.data.cells.dates import parse_duration
from featwright.data.cells.notations import DURATIONS, unit_key
from featwright.data.cells.reading import WEAK_BLANKS, Form, Reading, spell
from featwright.data.column_spec import ColumnSpec, reading_from_json, reading_to_json
from featwright.errors import InputError, warn_caller
from featwright.kinds import Kind

# The field of a reading that says which of two ways a cell of this form is read.
CHOICES: dict[Form, str] = {"number": "decimal", "date": "dayfirst"}
# A file is plainly spelt one way only if this many different cells can be read only so.
PLAIN_CELLS = 3

_KEY = "featwright.v1"
_MAX_WARNINGS = 5
_USE_LIKE = "Read the file with read_table(path, like=plan)."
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
    planned: bool = False
    """Whether a plan had its say in the reading, which is then never undone."""
    digest: int = 0
    """Of the values as they were read, to tell whether the user has changed them since."""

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
        strays = f"{self.strays:,} of its cells, such as {self.stray!r}, hold no {self.form}"
        doubts = [self._doubt()] if self.doubt else []
        if not self.strays:
            return doubts
        is_other = self.form in CHOICES and getattr(self._other, self.form)(self.stray) is not None
        advice = f": if the file is spelt so throughout, {self._advice()}" if is_other else ""
        return [*doubts, f"{strays} and count as blank{advice}"]

    def reconcile(self, column: pd.Series, spec: ColumnSpec) -> pd.Series:
        """A column that a file's reader converted without knowing how it was read at fit."""
        if not self.planned and (risk := self._risk(column, spec)):
            warn_caller(f"Column {spec.name!r} {risk}. {_USE_LIKE}")
        clash, mended = self._clash(column, spec) if column.dtype.kind != "O" else ("", None)
        if clash and self.digest and self.digest == _digest(column):
            if mended is None:
                raise InputError(f"Column {spec.name!r} {clash}")
            return mended
        if clash:
            warn_caller(f"Unless you have corrected it, column {spec.name!r} {clash}")
        return column

    def _clash(self, column: pd.Series, spec: ColumnSpec) -> tuple[str, pd.Series | None]:
        """What the reader did otherwise than the plan, and the column without that, if possible."""
        here, at_fit = self.reading, spec.reading
        unit = next(iter(here.units), "")
        is_span = at_fit.notation in DURATIONS and not here.notation and len(here.units) == 1
        if is_span and (seconds := parse_duration(f"1 {unit}")):
            return f"is in {unit!r}, not in seconds. {_USE_LIKE}", column * seconds
        if unit and at_fit.units and unit_key(unit) not in map(unit_key, at_fit.units):
            return f"is in {unit!r}, but at fit it was in {at_fit.units[0]!r}. Convert it.", None
        choice = CHOICES.get(self.form, "")
        is_guess = self.doubt and not self.planned
        if is_guess and getattr(at_fit, choice) not in (None, getattr(here, choice)):
            mended = _swap_day_and_month(column) if column.dtype.kind == "M" else None
            return f"has cells such as {self.doubt}, read otherwise at fit. {_USE_LIKE}", mended
        return "", None

    def _risk(self, column: pd.Series, spec: ColumnSpec) -> str:
        """What the reader may have lost for good, where the values cannot show it."""
        here, at_fit, dtype = self.reading, spec.reading, column.dtype.kind
        if dtype == "M" and not self.doubt and {here.dayfirst, at_fit.dayfirst} == {False, True}:
            days = column.dt.day
            is_swayed = column[days > 12].nunique() < PLAIN_CELLS and (days <= 12).any()
            if is_swayed and (days > 12).any():
                return "had day and month in the other order at fit, and few cells show this one"
        if spec.form != "text" or spec.kind is Kind.CONSTANT:
            return ""
        is_respelt = dtype != "O" and (self.form != "number" or here.units or here.decimal)
        if is_respelt and not (at_fit.numbered or at_fit.notation or at_fit.width > 1):
            return (
                f"was text at fit, but was now read as a {self.form}, so known categories may go "
                "unseen"
            )
        kept = WEAK_BLANKS if self.form == "text" else ()
        lost = [word for word in at_fit.words if word not in here.words]
        lost = [word for word in lost if word.casefold() not in kept]
        if lost and column.hasnans:
            return f"has the category {lost[0]!r}, which may now have been read as blank"
        return ""

    def _spelling(self) -> list[str]:
        reading, settled = self.reading, not self.doubt
        notes = [f"{', '.join(reading.missing)} read as blank"] if reading.missing else []
        notes.append(_NOTATION_NOTES.get(reading.notation, ""))
        if self.form == "number" and reading.units and reading.notation not in DURATIONS:
            main, *others = map(repr, reading.units)
            rare = f" (a few with {', '.join(others)}, not converted)" if others else ""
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

    @property
    def _other(self) -> Reading:
        mark = "." if self.reading.decimal == "," else ","
        return replace(self.reading, decimal=mark, dayfirst=not self.reading.dayfirst)

    def _advice(self) -> str:
        other = self._other
        if self.form == "number":
            return f"use --decimal {other.decimal!r} (in read_table, decimal={other.decimal!r})"
        flag = "--dayfirst" if other.dayfirst else "--monthfirst"
        return f"use {flag} (in read_table, dayfirst={other.dayfirst})"


def warn_of(label: str, doubts: Sequence[str], findings: Mapping[str, Finding]) -> None:
    messages = [*doubts] + [
        f"in column {name!r}, {warning}"
        for name, found in findings.items()
        for warning in found.warnings
    ]
    if len(messages) > _MAX_WARNINGS:
        more = len(messages) - _MAX_WARNINGS + 1
        messages[_MAX_WARNINGS - 1 :] = [f"there are {more} more such notes"]
    for message in messages:
        warn_caller(f"{label}: {message}.")


def _digest(column: pd.Series) -> int:
    """The same for the rows in any order."""
    return int(pd.util.hash_pandas_object(column).to_numpy().sum())


def _swap_day_and_month(dates: pd.Series) -> pd.Series:
    parts = {"year": dates.dt.year, "month": dates.dt.day, "day": dates.dt.month}
    days = pd.to_datetime(pd.DataFrame(parts), errors="coerce")
    return (days + (dates - dates.dt.normalize())).fillna(dates)


def attach(
    frame: pd.DataFrame,
    findings: Mapping[str, Finding],
    notes: Sequence[str],
    labels: Mapping[str, str],
) -> None:
    columns = {
        name: asdict(found)
        | {"reading": reading_to_json(found.reading)}
        | ({"digest": _digest(frame[name])} if found.doubt or found.reading.units else {})
        for name, found in findings.items()
    }
    frame.attrs[_KEY] = json.dumps({"notes": notes, "columns": columns, "labels": labels})


def findings_of(frame: pd.DataFrame) -> Mapping[str, Finding]:
    return _parse(frame.attrs[_KEY]) if _KEY in frame.attrs else {}


def notes_of(frame: pd.DataFrame) -> list[str]:
    """What the reader has to say of the file as a whole, such as a title that it skipped."""
    return json.loads(frame.attrs[_KEY])["notes"] if _KEY in frame.attrs else []


def labels_of(frame: pd.DataFrame) -> dict[str, str]:
    """The file's own descriptions of its columns, from our reader or from `pandas.read_spss`."""
    ours = json.loads(frame.attrs[_KEY]).get("labels") if _KEY in frame.attrs else None
    labels = ours or frame.attrs.get("column_names_to_labels") or {}
    return {name: label for name, label in labels.items() if label}


@lru_cache(maxsize=4)
def _parse(text: str) -> Mapping[str, Finding]:
    return {
        name: Finding(**{**found, "reading": reading_from_json(found["reading"])})
        for name, found in json.loads(text)["columns"].items()
    }
