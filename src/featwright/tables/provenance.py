"""What was found in a column's cells, and how that travels with a frame that was read from a file.

It rides in `DataFrame.attrs`, which survives selecting rows and columns. It is one JSON string,
because pandas deep-copies attrs at every step and writes them into Parquet files.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache

import pandas as pd

from featwright.errors import InputError
from featwright.tables.cells.durations import parse_duration
from featwright.tables.cells.notations import DURATIONS
from featwright.tables.cells.numbers import unit_key
from featwright.tables.cells.reading import Form, Reading, spell
from featwright.tables.column_spec import ColumnSpec, reading_from_json, reading_to_json

_KEY = "featwright.v1"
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
        return [*doubts, f"{strays} and count as blank"] if self.strays else doubts

    def reconcile(self, column: pd.Series, spec: ColumnSpec) -> pd.Series:
        """A column that a file's reader converted without knowing how it was read at fit."""
        here, at_fit = self.reading, spec.reading
        if at_fit.notation in DURATIONS and len(here.units) == 1:
            seconds = parse_duration(f"1 {here.units[0]}")
            if seconds and self.form == "number":
                return column * seconds
        if (
            here.units
            and at_fit.units
            and unit_key(here.units[0]) not in map(unit_key, at_fit.units)
        ):
            raise InputError(
                f"Column {spec.name!r} is in {here.units[0]!r}, but at fit it was in "
                f"{at_fit.units[0]!r}. Convert it first."
            )
        if self.doubt and self.form == "number" and at_fit.decimal not in (None, here.decimal):
            raise InputError(
                f"Column {spec.name!r} has numbers such as {self.doubt}, which were read otherwise "
                "at fit. Read the file with read_table(path, like=plan)."
            )
        if self.doubt and column.dtype.kind == "M" and at_fit.dayfirst not in (None, here.dayfirst):
            return _swap_day_and_month(column)
        return column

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
        if reading.width:
            notes.append("codes with leading zeros")
        return notes

    def _doubt(self) -> str:
        if self.reading.notation == "year first":
            return (
                f"{self.doubt} is ambiguous and was read year first: to change that, use "
                "--dayfirst or --monthfirst (in read_table, dayfirst=True or False)"
            )
        if self.form == "date":
            taken = "day first" if self.reading.dayfirst else "month first"
            flag = "--monthfirst" if self.reading.dayfirst else "--dayfirst"
            keyword = f"dayfirst={not self.reading.dayfirst}"
        else:
            taken = f"as {spell(self.reading.number(self.doubt))}"
            other = "." if self.reading.decimal == "," else ","
            flag, keyword = f"--decimal {other!r}", f"decimal={other!r}"
        return (
            f"{self.doubt} is ambiguous and was read {taken}: "
            f"to change that, use {flag} (in read_table, {keyword})"
        )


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
        name: {**asdict(found), "reading": reading_to_json(found.reading)}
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
