"""Record on a frame from `read_table` how its file was read.

A plan that is fitted on the frame takes over those readings, since values no longer show that
the file had decimal commas. The record rides in `DataFrame.attrs`, which survives selecting rows
and columns. It is one JSON string, because pandas deep-copies attrs at every step.
"""

import json
from collections.abc import Container, Mapping
from dataclasses import dataclass
from functools import lru_cache

import pandas as pd

from featwright.data.cells.dates import parse_duration
from featwright.data.cells.notations import DURATIONS, unit_key
from featwright.data.cells.reading import WEAK_BLANKS, Form, Reading
from featwright.data.column_spec import ColumnSpec, reading_from_json, reading_to_json
from featwright.data.files import TableFile
from featwright.data.form_guessing import CONVENTIONS, PLAIN_CELLS, Finding
from featwright.errors import InputError, warn_caller
from featwright.kinds import Kind

_KEY = "featwright.file"
_USE_LIKE = "Read the file with read_table(path, like=plan)."


def attach(
    frame: pd.DataFrame, file: TableFile, findings: Mapping[str, Finding], planned: Container[str]
) -> None:
    """Record how the frame was read. The `planned` columns were read against a plan's schema."""
    columns = {
        name: {
            "form": found.form,
            "reading": reading_to_json(found.reading),
            "zone": found.zone,
            "zoned": found.zoned or name in file.zones,
            "note": found.note,
            "doubt": found.doubt,
            "planned": name in planned,
            "digest": _digest(frame[name]) if found.doubt or found.reading.units else 0,
        }
        for name, found in findings.items()
    }
    record = {"notes": file.notes + file.doubts, "labels": file.labels, "columns": columns}
    frame.attrs[_KEY] = json.dumps(record)


def origins_of(frame: pd.DataFrame) -> Mapping[str, "Origin"]:
    return _origins(frame.attrs[_KEY]) if _KEY in frame.attrs else {}


def notes_of(frame: pd.DataFrame) -> list[str]:
    """What the reader has to say of the file as a whole, such as a title that it skipped."""
    return json.loads(frame.attrs[_KEY])["notes"] if _KEY in frame.attrs else []


def labels_of(frame: pd.DataFrame) -> dict[str, str]:
    """The file's own descriptions of its columns, from our reader or from `pandas.read_spss`."""
    ours = json.loads(frame.attrs[_KEY])["labels"] if _KEY in frame.attrs else None
    labels = ours or frame.attrs.get("column_names_to_labels") or {}
    return {name: label for name, label in labels.items() if label}


@dataclass(frozen=True)
class Origin:
    """How one column of a frame was read from its file."""

    form: Form
    reading: Reading
    zone: str
    note: str
    doubt: str
    """A cell that could as well have been read another way."""
    planned: bool
    """Whether it was read against a plan's schema, and so by no guess."""
    digest: int
    """Of the values as they were read, to tell whether the user has changed them since."""
    zoned: bool = False
    """Whether its times had a zone, be that UTC."""

    def checked(self, column: pd.Series, spec: ColumnSpec) -> pd.Series:
        """Guard a plan against a column that was read without it, and otherwise than at fit."""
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
        """Say how the two readings differ, and give the column as the plan reads it if possible."""
        here, at_fit = self.reading, spec.reading
        unit = next(iter(here.units), "")
        is_span = at_fit.notation in DURATIONS and not here.notation and len(here.units) == 1
        if is_span and (seconds := parse_duration(f"1 {unit}")):
            return f"is in {unit!r}, not in seconds. {_USE_LIKE}", column * seconds
        if unit and at_fit.units and unit_key(unit) not in map(unit_key, at_fit.units):
            return f"is in {unit!r}, but at fit it was in {at_fit.units[0]!r}. Convert it.", None
        choice = CONVENTIONS.get(self.form, "")
        is_guess = self.doubt and not self.planned
        if is_guess and getattr(at_fit, choice) not in (None, getattr(here, choice)):
            mended = _swap_day_and_month(column) if column.dtype.kind == "M" else None
            return f"has cells such as {self.doubt}, read otherwise at fit. {_USE_LIKE}", mended
        return "", None

    def _risk(self, column: pd.Series, spec: ColumnSpec) -> str:
        """Say what reading without the plan may have lost, where the values cannot show it."""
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


@lru_cache(maxsize=4)
def _origins(record: str) -> Mapping[str, Origin]:
    return {
        name: Origin(**fields | {"reading": reading_from_json(fields["reading"])})
        for name, fields in json.loads(record)["columns"].items()
    }


def _digest(column: pd.Series) -> int:
    """The same for the rows in any order."""
    return int(pd.util.hash_pandas_object(column).to_numpy().sum())


def _swap_day_and_month(dates: pd.Series) -> pd.Series:
    parts = {"year": dates.dt.year, "month": dates.dt.day, "day": dates.dt.month}
    days = pd.to_datetime(pd.DataFrame(parts), errors="coerce")
    return (days + (dates - dates.dt.normalize())).fillna(dates)
