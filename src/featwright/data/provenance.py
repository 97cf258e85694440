"""Record on a frame from `read_table` how its file was read.

A plan that is fitted on the frame takes over those readings, since values no longer show that
the file had decimal commas. The record rides in `DataFrame.attrs`, which survives selecting rows
and columns. It is one JSON string, because pandas deep-copies attrs at every step.
"""

import json
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from featwright.data.cells.checks import PLAIN_CELLS
from featwright.data.cells.reading import Form, Reading, spell
from featwright.data.cells.units import in_unit
from featwright.data.column_spec import ColumnSpec, reading_from_json, reading_to_json
from featwright.data.files import TableFile
from featwright.data.form_guessing import CONVENTIONS, Finding
from featwright.errors import InputError

_KEY = "featwright.file"
_USE_LIKE = "Read the file with read_table(path, like=plan)."
_SKETCH_SIZE, _MOST_BLANKS = 256, 20


def attach(
    frame: pd.DataFrame,
    cells: pd.DataFrame,
    file: TableFile,
    findings: Mapping[str, Finding],
    planned: Container[str],
) -> None:
    """Record how the frame was read from the cells. The `planned` columns follow a plan."""
    columns = {
        name: {
            "form": found.form,
            "reading": reading_to_json(found.reading),
            "zone": found.zone,
            "zoned": found.zoned or name in file.zones,
            "note": found.note,
            "doubt": found.doubt,
            "planned": name in planned,
            **({} if name in planned else _traces(frame[name], cells[name], found)),
        }
        for name, found in findings.items()
    }
    record = {"notes": file.notes + file.doubts, "labels": file.labels, "columns": columns}
    frame.attrs[_KEY] = json.dumps(record)


def _traces(column: pd.Series, cells: pd.Series, found: Finding) -> dict[str, object]:
    """What shows later whether reading the column without its plan did any harm."""
    traces: dict[str, object] = {}
    if found.doubt or found.reading.units:
        traces = {"digest": _digest(column), "sketch": _hashes(column)[:_SKETCH_SIZE].tolist()}
    if cells.dtype.kind == "O":
        words = cells[column.isna().to_numpy()].dropna().map(spell).unique()
        traces["blanks"] = list(words[:_MOST_BLANKS])
    return traces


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
    digest: int = 0
    """A hash of the values as they were read, to tell whether the user has changed them since."""
    zoned: bool = False
    """Whether its times stated a zone, even if that was UTC."""
    sketch: Sequence[int] = ()
    """The lowest hashes of those values, to tell the same of only some rows."""
    blanks: Sequence[str] = ()
    """The words that were read as blank."""

    def checked(self, column: pd.Series, spec: ColumnSpec) -> pd.Series:
        """Guard a plan against a column that was read without it, and otherwise than at fit."""
        if self.planned or not spec.kind.usable:
            return column
        if loss := self._loss(column, spec):
            raise InputError(f"Column {spec.name!r} {loss}. {_USE_LIKE}")
        clash, mend = self._clash(column, spec) if column.dtype.kind != "O" else ("", None)
        if not clash:
            return column
        if self.digest == _digest(column):
            if mend is not None:
                return mend
        elif self._was_changed(column):
            return column
        raise InputError(
            f"Column {spec.name!r} {clash}. {_USE_LIKE} If you have corrected the column, call "
            "the frame's .attrs.clear()."
        )

    def _was_changed(self, column: pd.Series) -> bool:
        """Whether many of its values are none of those that were read."""
        hashes = _hashes(column)
        if len(self.sketch) == _SKETCH_SIZE:
            hashes = hashes[hashes <= self.sketch[-1]]
        return 4 * np.isin(hashes, self.sketch, invert=True).sum() > len(hashes)

    def _clash(self, column: pd.Series, spec: ColumnSpec) -> tuple[str, pd.Series | None]:
        """Say how the two readings differ, and give the column as the plan reads it if possible."""
        here, at_fit = self.reading, spec.reading
        choice = CONVENTIONS.get(self.form, "")
        if self.doubt and getattr(at_fit, choice) not in (None, getattr(here, choice)):
            mended = _swap_day_and_month(column) if column.dtype.kind == "M" else None
            return f"has cells such as {self.doubt}, which were read otherwise at fit", mended
        if not (here.units and at_fit.units):
            return "", None
        unit, wanted = here.units[0], at_fit.units[0]
        if (rate := in_unit(1, unit, wanted)) == 1:
            return "", None
        mended = None if rate is None else column.map(lambda value: in_unit(value, unit, wanted))
        return f"is in {unit!r}, but at fit it was in {wanted!r}", mended

    def _loss(self, column: pd.Series, spec: ColumnSpec) -> str:
        """Say what reading without the plan has lost, where the values cannot show it."""
        here, at_fit, dtype = self.reading, spec.reading, column.dtype.kind
        if dtype == "M" and not self.doubt and {here.dayfirst, at_fit.dayfirst} == {False, True}:
            days = column.dt.day
            if 0 < column[days > 12].nunique() < PLAIN_CELLS and (days <= 12).any():
                return "had day and month in the other order at fit, and few cells show this one"
        if spec.form != "text":
            return ""
        is_respelt = dtype != "O" and (self.form != "number" or here.units or here.decimal)
        if is_respelt and not (at_fit.numbered or at_fit.notation or at_fit.width > 1):
            return f"was text at fit, but was now read as a {self.form}, which respells its cells"
        lost = next((word for word in at_fit.words if word in self.blanks), None)
        if lost and column.hasnans:
            return f"has the category {lost!r}, which was now read as blank"
        return ""


@lru_cache(maxsize=4)
def _origins(record: str) -> Mapping[str, Origin]:
    return {
        name: Origin(**fields | {"reading": reading_from_json(fields["reading"])})
        for name, fields in json.loads(record)["columns"].items()
    }


def _digest(column: pd.Series) -> int:
    """Hash the values with their index, to the same number in any order of rows."""
    return int(pd.util.hash_pandas_object(column).to_numpy().sum())


def _hashes(column: pd.Series) -> np.ndarray:
    """Hash the distinct values, and sort the hashes."""
    values = column.dropna()
    values = values.astype(float) if values.dtype.kind in "biuf" else values
    hashes = pd.util.hash_pandas_object(values, index=False).to_numpy()
    return np.unique((hashes >> np.uint64(32)).astype(np.int64))


def _swap_day_and_month(dates: pd.Series) -> pd.Series:
    parts = {"year": dates.dt.year, "month": dates.dt.day, "day": dates.dt.month}
    days = pd.to_datetime(pd.DataFrame(parts), errors="coerce")
    return (days + (dates - dates.dt.normalize())).fillna(dates)
