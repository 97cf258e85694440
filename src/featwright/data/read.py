"""Read a file against a schema. `read_table` and every command take this route.

A file gives its cells as they were saved. The columns that a plan's schema has are read as it
says, and the others as their own cells show.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from os import PathLike, fspath
from typing import Any, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa

from featwright.data.cells.checks import (
    check_mostly_read,
    check_one_unit,
    check_order_is_known,
    count_rows,
    form_in_words,
)
from featwright.data.cells.notations import bare_floats
from featwright.data.cells.reading import (
    WEAK_BLANKS,
    Form,
    Reading,
    are_integers,
    as_series,
    distinct,
    is_plain_number,
    spell,
)
from featwright.data.cells.units import in_unit, is_currency
from featwright.data.column_spec import ColumnSpec
from featwright.data.conventions import Evidence, settle
from featwright.data.files import ReadOptions, TableFile, open_file
from featwright.data.files.table_file import Codes, Header
from featwright.data.files.writing import ISO_TIME
from featwright.data.form_guessing import (
    CONVENTIONS,
    Finding,
    as_plain_numbers,
    has_long_integers,
    survey,
    tally,
)
from featwright.data.names import find_name, fold, names_a_date
from featwright.data.notation_guessing import find_notation
from featwright.data.provenance import attach
from featwright.data.schema import Schema
from featwright.data.zone_guessing import unless_utc, zone_of
from featwright.errors import InputError, warn_caller
from featwright.kinds import Kind, Values

_MAX_WARNINGS = 5


class Fitted(Protocol):
    """A `Plan`, which this package lies below and cannot import."""

    @property
    def schema(self) -> Schema: ...

    @property
    def inputs(self) -> Collection[str]: ...

    @property
    def dropped(self) -> Collection[str]: ...


def unused_by(plan: Fitted) -> set[str]:
    """The columns that neither a feature nor the model reads."""
    return set(plan.dropped).difference(plan.inputs)


def read_table(
    path: str | PathLike[str],
    *,
    sheet: str | int | None = None,
    header: Header = "auto",
    separator: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    missing: Codes | Mapping[str, Codes] = (),
    like: Fitted | None = None,
) -> pd.DataFrame:
    """Read a file as people save them, into a table of numbers, dates, booleans and text.

    It reads CSV and TSV (also gzipped), Parquet, JSON, xlsx, xls, ods and ARFF. With the
    extra `stats`, it also reads the files of Stata, SAS and SPSS. Where a file can be read in two
    ways, a `FeatwrightWarning` says which was taken.

    Args:
        path: The file, or "-" for standard input.
        sheet: A workbook's sheet, by name or by number from 1. By default it is the first visible
            one that holds a table.
        header: The row that names the columns, counting from 1; None if no row does. By default
            it is looked for in about the first 50.
        separator: The character between cells, if it is not detected.
        encoding: Needed only for text that is not UTF-8, UTF-16 or Windows-1252. The first 32 MiB
            decide among those, and a later byte that does not fit is an error. A SAS transport
            file is taken to be in Windows-1252.
        decimal: "." or ",": how to read 1.250 in a column where no cell settles it.
        dayfirst: How to read 01/02/2024 in a column where no cell settles it.
        missing: Codes that mean a blank, such as `[-999]`, or `{"pdays": [999]}` for some columns.
        like: A plan. Its columns are read as they were at fit.
    """
    if not isinstance(path, str | PathLike):
        raise InputError(f"read_table takes the path of a file, not a {type(path).__name__}.")
    if like is not None and not hasattr(like, "schema"):
        raise InputError("like takes a plan, such as Plan.load(path) or search.plan_.")
    codes: Mapping[Any, Codes] = missing if isinstance(missing, Mapping) else {None: missing}
    options = ReadOptions(sheet, header, separator, encoding, decimal, dayfirst, codes)
    if like is None:
        return read_file(fspath(path), options)
    return read_file(fspath(path), options, like.schema, unused_by(like))


def read_file(
    path: str, options: ReadOptions, schema: Schema | None = None, unused: Collection[str] = ()
) -> pd.DataFrame:
    """Read a whole file: the columns of `schema` as it says, and the others as their cells show."""
    with open_file(path, options if schema is None else options.for_plan(schema.names)) as file:
        cells = file.whole()
    reader = TableReader(file, options, schema or Schema(()), [cells], unused)
    reader.infer_other_columns(cells)
    table = reader.read(cells)
    reader.warn()
    return table


class TableReader:
    """Decide how each column of a file is read, and then read any block of its rows in that way.

    Attributes:
        columns: All of the file's, but for those with neither a name nor a cell.
        rows: How many rows the file has.
        specs: The schema's columns that the file has, by the file's names for them. One that
            mostly cannot be read is an error, unless it is among the `unused`.
        findings: How each column is read, and the cells so far that could not be.
    """

    def __init__(
        self,
        file: TableFile,
        options: ReadOptions,
        schema: Schema,
        blocks: Iterable[pd.DataFrame],
        unused: Collection[str] = (),
    ) -> None:
        self._file, self._options, self._unused = file, options, unused
        self.rows = 0
        self._units: dict[str, list[str]] = {}
        self._evidence: dict[str, Evidence] = {}
        # Whether each column held only bare numbers, in the block that was read last.
        self._is_bare: dict[str, bool] = {}
        # An empty or constant column showed nothing of how its cells are spelt.
        specs = [s for s in schema if not s.source and s.kind not in (Kind.EMPTY, Kind.CONSTANT)]
        self.columns = self._scan(blocks, specs)
        if not self.rows or not self.columns:
            raise InputError(f"{file.label} has no rows of data.")
        for name in filter(None, options.missing):
            find_name(name, self.columns)
        self.specs: dict[str, ColumnSpec] = {}
        present = dict.fromkeys(self.columns)
        for spec in specs:
            with suppress(InputError):
                self.specs[schema.locate(spec.name, present)] = spec
        self.findings = self._as_at_fit()

    def infer_other_columns(self, cells: pd.DataFrame) -> None:
        """Find how to read the columns that the schema lacks, from all the file's cells."""
        others = [name for name in self.columns if name not in self.specs]
        found = {name: self._infer(cells[name]) for name in others}
        self.findings = settle(found, self._options, self._file.separator) | self.findings

    def read(self, block: pd.DataFrame) -> pd.DataFrame:
        """Turn a block's cells into values. A column with no finding stays as it was saved."""
        columns = {
            name: self._typed(block[name]) if name in self.findings else block[name]
            for name in self.columns
        }
        table = pd.DataFrame(columns, copy=False)
        attach(table, block, self._file, self.findings, planned=self.specs)
        return table

    def has_other_units(self, name: str) -> bool:
        """Whether some cells of a plan's column are in a unit that bare numbers would not imply."""
        units, at_fit = self._units.get(name, []), self.specs[name].reading.units
        if at_fit:
            return any(in_unit(1, unit, at_fit[0]) != 1 for unit in units)
        return not all(map(is_currency, units))

    def as_text(
        self, block: pd.DataFrame, typed: pd.DataFrame, used: Collection[str]
    ) -> dict[str, pd.Series]:
        """Give the last block's cells as saved, but spell the `used` numbers and dates plainly."""
        columns = {}
        for name, column in block.items():
            found = self.findings[name] if name in used else None
            if found and self._is_bare[name] and not found.reading.missing:
                columns[name] = column
            elif found and found.form in CONVENTIONS and not found.reading.notation:
                columns[name] = _spelt_plainly(column, typed[name], found)
            elif column.dtype == np.float32:  # 1.1, and not 1.100000023841858
                columns[name] = column.astype(str).astype(float).map(spell, na_action="ignore")
            elif pd.api.types.infer_dtype(column) != "string":
                columns[name] = column.astype(object).map(_as_saved, na_action="ignore")
            else:
                columns[name] = column
        return columns

    def warn(self) -> None:
        """Warn of each guess, and of the cells that could not be read."""
        messages = self._file.doubts + [
            f"in column {name!r}, {warning}"
            for name, found in self.findings.items()
            for warning in found.warnings
        ]
        if len(messages) > _MAX_WARNINGS:
            more = len(messages) - _MAX_WARNINGS + 1
            messages[_MAX_WARNINGS - 1 :] = [f"there are {more} more such notes"]
        for message in messages:
            warn_caller(f"{self._file.label}: {message}.")

    def _scan(self, blocks: Iterable[pd.DataFrame], specs: list[ColumnSpec]) -> list[str]:
        """Count the rows, gather the evidence of how they are spelt, and list the columns."""
        by_name = {fold(spec.name): spec for spec in specs} | {spec.name: spec for spec in specs}
        is_kept: dict[str, bool] = {}
        for block in blocks:
            self.rows += len(block)
            for name in block.columns:
                is_named = name not in self._file.unnamed
                is_kept[name] = is_kept.get(name) or is_named or _is_filled(block[name])
                spec = by_name and (by_name.get(name) or by_name.get(fold(name)))
                if spec and spec.form in CONVENTIONS:
                    self._gather_evidence(name, block[name], spec)
        return [name for name, kept in is_kept.items() if kept]

    def _gather_evidence(self, name: str, column: pd.Series, spec: ColumnSpec) -> None:
        """Note what a block shows of a column's convention, and of its units."""
        reading = self._with_codes(name, spec.reading)
        evidence = self._evidence.setdefault(name, Evidence(spec.form, reading))
        marks = _beyond_digits(column) if spec.form == "number" else None
        if marks is None or b"." in marks or b"," in marks:
            evidence.add(column)
        if spec.form == "number" and (marks is None or marks.translate(None, b".,")):
            units = [*self._units.get(name, ()), *_units_in(column, spec.reading)]
            self._units[name] = list(dict.fromkeys(units))

    def _as_at_fit(self) -> dict[str, Finding]:
        """Decide how the schema's columns are read, from the evidence of the whole file."""
        evidence = {name: self._evidence[name] for name in self.specs if name in self._evidence}
        telling = [each for each in evidence.values() if each.counts]
        findings = {}
        for name, spec in self.specs.items():
            if name in evidence:
                found = evidence[name].finding(telling, self._options, self._file.separator)
            else:
                found = Finding(spec.form, self._with_codes(name, spec.reading))
            if found.doubt and found.form == "date" and self._is_used(name):
                check_order_is_known(name, [found.doubt], spec.reading)
            if (units := self._units.get(name)) and not spec.reading.units:
                if self._is_used(name):
                    check_one_unit(name, units)
                found = replace(found, reading=replace(found.reading, units=tuple(units)))
            findings[name] = replace(found, zone=unless_utc(self._file.zones.get(name, "")))
        return findings

    def _is_used(self, name: str) -> bool:
        spec = self.specs.get(name)
        return spec is not None and spec.kind.usable and spec.name not in self._unused

    def _infer(self, column: pd.Series) -> Finding:
        name, file = str(column.name), self._file
        hint = self._with_codes(name, Reading())
        found = _at_a_glance(column, hint, was_text=bool(file.separator))
        found = found or _from_cells(column, hint, self._options)
        if found.form == "text":
            return found
        is_key = found.form == "number" and fold(name) in map(fold, self._options.keys)
        is_category = fold(name) in map(fold, self._options.categories)
        if is_category and _merges_cells(column, found):
            return Finding("text", hint)
        if is_key or (name in file.nominal and found.form != "date"):
            return Finding("text", hint)
        if name in file.zones:
            found = replace(found, zone=unless_utc(file.zones[name]))
        elif found.form == "date" and (found.zoned or column.dtype.kind == "O"):
            found = replace(found, zone=zone_of(column, found.reading))
        return replace(found, strays=0, stray="")  # they are counted as the cells are read

    def _with_codes(self, name: str, reading: Reading) -> Reading:
        codes = dict.fromkeys([*reading.missing, *self._options.codes_for(name)])
        return replace(reading, missing=tuple(codes))

    def _typed(self, column: pd.Series) -> pd.Series:
        name = str(column.name)
        found = self.findings[name]
        numbers = _parsed_by_arrow(column, found)
        self._is_bare[name] = numbers is not None
        # A file's text is always tidied, even for a plan that tidies none.
        reading = replace(found.reading, tidied=True)
        values, unread = reading.column(column if numbers is None else numbers, found.form)
        if unread:
            count = count_rows(column, unread)
            if self._is_used(name):
                check_mostly_read(
                    name, count, values, form_in_words(found.form, found.reading), unread[0]
                )
            stray = found.stray or spell(unread[0])[:40]
            self.findings[name] = replace(found, strays=found.strays + count, stray=stray)
        typed = _in_narrowest_dtype(values, found.form)
        if name in self.specs:
            return typed
        if name in self._file.nominal:
            return typed.astype("category")
        # A fit must see that these are float32, to match them later with a CSV file's 1.1.
        is_float32 = column.dtype == np.float32 and typed.dtype == float
        return typed.astype(np.float32) if is_float32 else typed


def _beyond_digits(column: pd.Series) -> bytes | None:
    """All that a column's text holds beside whole numbers, or None if not all of it is text.

    This is far quicker than a look at each cell, and often shows that none is needed.
    """
    if column.dtype.kind != "O":
        return None
    try:
        text = "".join(column.to_numpy().tolist())
    except TypeError:
        filled = column.dropna()
        return _beyond_digits(filled) if len(filled) < len(column) else None
    return text.encode(errors="replace").translate(None, b"-+0123456789eE ")


def _units_in(column: pd.Series, reading: Reading) -> list[str]:
    """The units in a column's cells, whichever decimal mark the file proves to have."""
    if column.dtype.kind == "m":
        return ["s"]
    return reading.units_in(column) or reading.opposite.units_in(column)


def _parsed_by_arrow(column: pd.Series, found: Finding) -> pd.Series | None:
    """A short cut for text that Arrow holds, if every filled cell is a bare number."""
    reading = found.reading
    is_usual = found.form == "number" and reading.decimal != "," and not reading.notation
    if not (is_usual and isinstance(column.array, pd.arrays.ArrowStringArray)):
        return None
    texts = pa.array(column)
    try:
        texts[:100].cast(pa.float64())  # Arrow is slow to refuse many cells
        numbers = texts.cast(pa.float64()).to_pandas()
    except pa.ArrowInvalid:
        return None
    return numbers if numbers.count() == column.count() else None


def _merges_cells(column: pd.Series, found: Finding) -> bool:
    """Whether cells that differ have the same value, as 1.10 and 1.1 do."""
    cells = pd.Series(list(tally(column, found.reading)[0]), dtype=object)
    return pd.Series(found.reading.column(cells, found.form)[0]).nunique() < len(cells)


def _at_a_glance(column: pd.Series, hint: Reading, was_text: bool) -> Finding | None:
    """Find the form of a column that the file has typed, or that holds only bare numbers."""
    kind = column.dtype.kind
    if kind == "M":
        return Finding("date", hint, zoned=column.dt.tz is not None)
    if kind == "O" and any(isinstance(cell, list) for cell in column.dropna().iloc[:1]):
        return Finding("text", replace(hint, notation="list"))
    if has_long_integers(column):
        return Finding("text", hint)
    if kind == "f" and was_text and (column.round() - column).abs().max() > 0:
        return Finding("number", replace(hint, decimal="."))  # pandas parses no other mark
    if is_plain_number(column):
        return Finding("boolean" if kind == "b" else "number", hint)
    return None if names_a_date(str(column.name)) else as_plain_numbers(column, hint)


def _from_cells(column: pd.Series, hint: Reading, options: ReadOptions) -> Finding:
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


def _in_narrowest_dtype(values: Values, form: Form) -> pd.Series:
    if form == "boolean":
        return pd.Series(values).astype("boolean" if np.isnan(values).any() else bool)
    if form == "number" and are_integers(values):
        return pd.Series(values.astype(np.int64))
    return as_series(values, form)


def _is_filled(column: pd.Series) -> bool:
    return any(map(spell, column.dropna()))


def _as_saved(cell: Any) -> str:
    return cell if isinstance(cell, str) else spell(cell)


def _spelt_plainly(column: pd.Series, typed: pd.Series, found: Finding) -> pd.Series:
    """Spell numbers bare and dates in ISO. A cell that is plain, or cannot be read, stays."""
    reading = found.reading
    has_point = reading.decimal != ","
    is_usual = found.form == "number" and has_point and not reading.missing
    positions, cells = distinct(column)
    if is_usual and bare_floats(cells) is not None:
        return column
    if found.form == "number":
        plain = re.compile(r"-?\d+(\.\d+)?" if has_point else r"-?\d+")
    else:
        plain = re.compile(ISO_TIME)
    row_of_cell = np.zeros(len(cells) + 1, np.intp)
    row_of_cell[positions] = np.arange(len(column))
    values = typed.array[row_of_cell[:-1]]
    texts: list[str | None] = []
    for place, (cell, is_blank) in enumerate(zip(cells, values.isna(), strict=True)):
        if is_blank:
            texts.append(_as_saved(cell) if getattr(reading, found.form)(cell) is None else None)
        else:
            is_plain = isinstance(cell, str) and plain.fullmatch(cell)
            texts.append(cell if is_plain else spell(values[place]))
    return pd.Series(np.array([*texts, None], dtype=object)[positions], dtype=object)
