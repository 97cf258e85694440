"""One column of a schema, frozen at fit so that new rows are read as the old were."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from featwright.data.cells.checks import (
    check_keys_are_exact,
    check_order_is_known,
    checked_values,
    warn_of_stray,
)
from featwright.data.cells.notations import NOTATIONS
from featwright.data.cells.reading import EXACT_INTEGERS, Form, Reading, as_series
from featwright.data.limits import MAX_CODE_WIDTH
from featwright.errors import InputError
from featwright.kinds import Kind, Values


@dataclass(frozen=True)
class ColumnSpec:
    """A column's name, its kind, and how its cells are read."""

    name: str
    kind: Kind
    note: str = ""
    """Why the column is set aside, or how it was read."""
    unit: str | None = None
    """The unit as the cells spell it."""
    numeric: bool = True
    """Whether its values are float64; if not, they are text."""
    reading: Reading = field(default_factory=Reading)
    source: str | None = None
    """The column whose cells it is a part of, as a latitude is of a pair of coordinates."""
    in_index: bool = False
    """Whether no output holds it: a level of the index, or an ignored time or key."""

    levels: tuple[str, ...] = field(default=(), compare=False)
    """The few categories that a related table's column had, to tell if they are renamed later."""

    # Only a fit reads the rest.
    order: tuple[str, ...] = field(default=(), compare=False)
    """Its categories from low to high, if they have an order."""
    zone: str = field(default="", compare=False)
    """The time zone of its dates, if they have one other than UTC."""
    doubt: str = field(default="", compare=False)
    """What the user should be warned of."""

    @property
    def cells_from(self) -> str:
        """The table's column that holds its cells."""
        return self.source or self.name

    @property
    def is_shown(self) -> bool:
        """Whether the model is given it."""
        return self.kind.usable and not self.in_index

    @property
    def form(self) -> Form:
        if not self.numeric:
            return "text"
        return _FORMS.get(self.kind, "number")

    def values(self, column: pd.Series) -> Values:
        if self.kind is Kind.EMPTY:
            return np.full(len(column), np.nan)
        if not self.kind.usable:
            return self.unchecked_values(column)
        return checked_values(self.name, column, self.form, self.reading)

    def unchecked_values(self, column: pd.Series) -> Values:
        """Read a column with no warning or error, since no feature may ever use it."""
        return self.reading.column(column, self.form)[0]

    def typed(self, column: pd.Series) -> pd.Series:
        if not self.kind.usable:
            return column.reset_index(drop=True)
        return as_series(self.values(column), self.form)

    def cell_values(self, cell: Any) -> Values:
        """What `values` gives for a column of this one cell."""
        if not self.numeric:
            is_long = isinstance(cell, float) and abs(cell) >= EXACT_INTEGERS
            if is_long and self.kind.usable and not self.reading.numbered:
                check_keys_are_exact(self.name, pd.Series([cell]))
            return np.array([self.reading.text(cell)], dtype=object)
        value = np.nan if self.kind is Kind.EMPTY else getattr(self.reading, self.form)(cell)
        if value is None and self.kind.usable:
            warn_of_stray(self.name, self.form, self.reading, cell)
        if self.kind is Kind.DATE:
            check_order_is_known(self.name, [cell], self.reading)
        return np.array([value], dtype=np.float64)

    def to_json(self) -> dict[str, Any]:
        rare = {key: getattr(self, key) for key in _RARE_FIELDS} | {
            "order": list(self.order),
            "levels": list(self.levels),
        }
        return {
            "name": self.name,
            "kind": self.kind.value,
            "note": self.note,
            "unit": self.unit,
            "numeric": self.numeric,
            "reading": reading_to_json(self.reading),
            **{key: value for key, value in rare.items() if value},
        }

    @classmethod
    def from_json(cls, data: Any) -> "ColumnSpec":
        _check_fields(data, _SPEC_FIELDS | _RARE_FIELDS, required=_SPEC_FIELDS)
        if data["kind"] not in list(Kind):
            raise InputError(f"Column {data['name']!r} has the unknown kind {data['kind']!r}.")
        kind = Kind(data["kind"])
        if kind in (Kind.NUMBER, Kind.BOOLEAN, Kind.DATE) and not data["numeric"]:
            raise InputError(f"Column {data['name']!r} is a {kind}, yet is not marked numeric.")
        lists = {key: tuple(map(str, data.get(key, ()))) for key in ("order", "levels")}
        return cls(**{**data, **lists, "kind": kind, "reading": reading_from_json(data["reading"])})


def reading_to_json(reading: Reading) -> dict[str, Any]:
    """List the fields that differ from their defaults."""
    return {
        key: list(value) if isinstance(value, tuple) else value
        for key, value in asdict(reading).items()
        if value != getattr(Reading, key)
    }


def reading_from_json(data: Any) -> Reading:
    _check_fields(data, _READING_FIELDS, required=())
    lists = {key: tuple(value) for key, value in data.items() if isinstance(value, list)}
    valid = data.get("decimal", ".") in (".", ",") and 0 <= data.get("width", 0) <= MAX_CODE_WIDTH
    valid = valid and data.get("notation", NOTATIONS[0]) in NOTATIONS
    if not valid or not all(isinstance(item, str) for items in lists.values() for item in items):
        raise InputError(f"A column's reading is damaged: {str(data)[:200]}")
    return Reading(**{**data, **lists})


def _check_fields(data: Any, types: dict[str, Any], required: Iterable[str]) -> None:
    if not isinstance(data, dict):
        raise InputError(f"A column's description is damaged: {str(data)[:80]} is no object.")
    for key in [*data, *required]:
        if key not in types or key not in data or not isinstance(data[key], types[key]):
            raise InputError(f"A column's description is damaged: see its field {key!r}.")


_FORMS: dict[Kind, Form] = {Kind.BOOLEAN: "boolean", Kind.DATE: "date"}
_SPEC_FIELDS = {
    "name": str,
    "kind": str,
    "note": str,
    "unit": str | None,
    "numeric": bool,
    "reading": dict,
}
_RARE_FIELDS = {"source": str, "in_index": bool, "zone": str, "order": list, "levels": list}
_READING_FIELDS = {
    "decimal": str,
    "dayfirst": bool,
    "units": list,
    "missing": list,
    "words": list,
    "width": int,
    "numbered": bool,
    "notation": str,
    "tidied": bool,
}
