"""Stop where a column no longer means what it did at fit. A stray cell only becomes a blank."""

import re
from typing import Any

import pandas as pd

from featwright.data.cells.reading import EXACT_INTEGERS, Form, Reading, distinct, spell
from featwright.data.cells.units import in_unit
from featwright.errors import InputError, warn_caller
from featwright.kinds import Values

# Fewer rows than this may all be strays by chance.
TELLING_ROWS = 5
# A smaller share of keys or categories in another spelling are strays too.
RESPELT_SHARE = 0.05
# A column is plainly spelt one way only if this many different cells can be read only so, and if
# they outnumber those that can be read only the other way by the factor below.
PLAIN_CELLS, PLAIN_LEAD = 3, 10
_CHECKED_CELLS = 5000
_EITHER_ORDER = re.compile(r"\s*0?([1-9]|1[0-2])([-/])(?!0?\1\2)0?([1-9]|1[0-2])\2\d\d")
_MONTH_FIRST = re.compile(r"\s*(0?[1-9]|1[0-2])([-/])(1[3-9]|2\d|3[01])\2\d\d")


def checked_values(name: str, column: pd.Series, form: Form, reading: Reading) -> Values:
    """Read a column of a frame. Warn of a few cells that cannot be read, and refuse a misfit."""
    values, unread = reading.column(column, form)
    if form == "text" and not reading.numbered:
        check_keys_are_exact(name, column)
    if form == "number" and not reading.units:
        check_one_unit(name, reading.units_in(column))
    if form == "date" and column.dtype.kind == "O":
        check_order_is_known(name, column.iloc[:_CHECKED_CELLS].tolist(), reading)
    if unread:
        _check_convention(name, column, form, reading, unread)
        check_mostly_read(
            name, count_rows(column, unread), values, form_in_words(form, reading), unread[0]
        )
        warn_of_stray(name, form, reading, unread[0])
    return values


def count_rows(column: pd.Series, cells: list[Any]) -> int:
    """How many rows hold one of these distinct cells."""
    return max(len(cells), int(column.astype(object).isin(cells).sum()))


def form_in_words(form: Form, reading: Reading) -> str:
    return f"{form} in {reading.units[0]!r}" if reading.units else form


def warn_of_stray(name: str, form: Form, reading: Reading, cell: Any) -> None:
    warn_caller(
        f"Column {name!r} holds a {form_in_words(form, reading)}, so cells such as "
        f"{str(cell)[:40]!r} cannot be read and count as blank."
    )


def check_mostly_read(name: str, strays: int, values: Values, what: str, example: Any) -> None:
    read = int(pd.notna(values).sum())
    if strays >= TELLING_ROWS and strays > read:
        raise InputError(
            f"Column {name!r} held a {what} at fit, but {strays:,} of its {strays + read:,} cells, "
            f"such as {str(example)[:40]!r}, cannot be read so. Write them as they were at fit, "
            "or leave them blank if they are missing. If the column has changed, fit again."
        )


def check_keys_are_exact(name: str, column: pd.Series) -> None:
    if column.dtype.kind != "f":
        return
    is_short = "32" in str(column.dtype) or str(column.dtype) == "float[pyarrow]"
    if (column.abs() >= (2**24 if is_short else EXACT_INTEGERS)).any():
        raise InputError(
            f"Column {name!r} holds long keys as floats, which have lost their last digits. Load "
            "it as text or as the dtype Int64, as read_table does."
        )


def check_one_unit(name: str, units: list[str]) -> None:
    """Refuse mixed units in a column that had none at fit, and so has none to convert to."""
    if other := next((unit for unit in units if in_unit(1, unit, units[0]) != 1), None):
        raise InputError(
            f"Column {name!r} had no unit at fit, and now mixes {units[0]!r} with {other!r}. "
            "Convert it to the unit that it was in."
        )


def check_order_is_known(name: str, cells: list[Any], reading: Reading) -> None:
    """Refuse dates in either order, if neither the fit nor another cell shows which it is."""
    if reading.dayfirst is not None or reading.notation == "year first":
        return
    texts = [cell for cell in cells if isinstance(cell, str)]
    either = next(filter(_EITHER_ORDER.match, texts), None)
    if either and not any(map(_MONTH_FIRST.match, texts)):
        raise InputError(
            f"Column {name!r} showed no order of day and month at fit, so {either.strip()!r} could "
            "be in either. Convert it to dates first, or use --dayfirst or --monthfirst (in "
            "read_table with like=plan, dayfirst=True or False)."
        )


def _check_convention(
    name: str, column: pd.Series, form: Form, reading: Reading, unread: list[Any]
) -> None:
    """Refuse a column in the other convention, since the cells that can be read would be wrong."""
    if form not in ("number", "date"):
        return
    other = getattr(reading.opposite, form)
    proofs = [cell for cell in unread[:_CHECKED_CELLS] if other(cell) is not None]
    if len(proofs) < PLAIN_CELLS:
        return
    cells, strays = distinct(column)[1][:_CHECKED_CELLS], set(unread)
    if len(proofs) > PLAIN_LEAD * sum(c not in strays and other(c) is None for c in cells):
        what = "decimal mark" if form == "number" else "order of day and month"
        raise InputError(
            f"Column {name!r} has cells such as {spell(proofs[0])[:40]!r}, with another {what} "
            "than at fit. Convert it first, or read its file with read_table(path, like=plan)."
        )
