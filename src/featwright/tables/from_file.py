"""Reading a file into a typed table, whole or block by block."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike, fspath
from typing import Any, Protocol

import numpy as np
import pandas as pd

from featwright.errors import InputError, warn_caller
from featwright.kinds import Values
from featwright.tables.ambiguities import Evidence, examine, settle
from featwright.tables.cells.reading import are_integers, as_series, spell
from featwright.tables.column_spec import ColumnSpec
from featwright.tables.files import ReadOptions, Source, open_source
from featwright.tables.files.source import Codes, Header
from featwright.tables.names import find_name, fold
from featwright.tables.provenance import attach
from featwright.tables.schema import Schema
from featwright.tables.zone_guessing import unless_utc

_MAX_WARNINGS = 5


class Fitted(Protocol):
    @property
    def schema(self) -> Schema: ...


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

    It reads CSV and TSV (also gzipped), Parquet, JSON Lines, xlsx, xls, Stata, SAS and ARFF.
    Where a file can be read in two ways, a `FeatwrightWarning` says which was taken.

    Parameters
    ----------
    path : The file, or "-" for standard input.
    sheet : A workbook's sheet, by name or by number from 1. By default the first with a table.
    header : The row that names the columns, counting from 1; None if no row does.
    separator : The character between cells, if it is not detected.
    encoding : Needed only for text that is not UTF-8, UTF-16 or Windows-1252.
    decimal : "." or ",": how to read 1.250 in a column where no cell settles it.
    dayfirst : How to read 01/02/2024 in a column where no cell settles it.
    missing : Codes that mean a blank, such as [-999], or such a list for each of some columns.
    like : A plan. Its columns are read as they were at fit, wherever the file allows it.
    """
    if not isinstance(path, str | PathLike):
        raise InputError(f"read_table takes the path of a file, not a {type(path).__name__}.")
    if like is not None and not hasattr(like, "schema"):
        raise InputError("like takes a plan, such as Plan.load(path) or search.plan_.")
    codes: Mapping[Any, Codes] = missing if isinstance(missing, Mapping) else {None: missing}
    options = ReadOptions(sheet, header, separator, encoding, decimal, dayfirst, codes)
    return read_file(fspath(path), options, like.schema if like else None)


def read_file(path: str, options: ReadOptions, schema: Schema | None = None) -> pd.DataFrame:
    with _open(path, options, schema) as source:
        blocks = [block for block in source.blocks() if len(block)]
    whole = [pd.concat(blocks, ignore_index=True)] if blocks else []
    del blocks
    return TableReader(source, options, schema, whole).typed(whole[0], integers=True)


@contextmanager
def stream_file(path: str, options: ReadOptions, schema: Schema) -> Iterator["TableReader"]:
    """Read the file once to settle its reading; the reader's `blocks` then read it again."""
    with _open(path, options, schema) as source:
        yield TableReader(source, options, schema, source.blocks())


@contextmanager
def _open(path: str, options: ReadOptions, schema: Schema | None) -> Iterator[Source]:
    with open_source(path, options) as source:
        source.verbatim = {fold(spec.name) for spec in schema or () if not spec.numeric}
        yield source


class TableReader:
    """Settles how each column is read from all the blocks, then converts any of them that way."""

    def __init__(
        self,
        source: Source,
        options: ReadOptions,
        schema: Schema | None,
        blocks: Iterable[pd.DataFrame],
    ) -> None:
        self.source, self.rows = source, 0
        self._options = options
        self._specs = {fold(spec.name): spec for spec in schema or ()} | {
            spec.name: spec for spec in schema or ()
        }
        self._evidence = self._gather(blocks)
        found = {name: evidence.finding for name, evidence in self._evidence.items()}
        at_fit = {name: spec for name in found if (spec := self._spec(name))}
        self.findings = settle(found, options, at_fit, source.semicolons)
        self._warn()

    @property
    def types(self) -> dict[str, str]:
        """The DuckDB types, narrower than pandas shows, that hold the columns of `lossless`."""
        narrow = {"number": "BIGINT", "date": "DATE"}
        return self.source.types or {
            name: narrow[found.form]
            for name, found in self.findings.items()
            if found.form in narrow and not found.strays and self._is_whole(name)
        }

    def blocks(self) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """Each block as typed, and as it is to be written out again with nothing lost."""
        for block in self.source.blocks():
            if len(block):
                block = block.reindex(columns=list(self.findings)).reset_index(drop=True)
                typed = self.typed(block)
                yield typed, block if self.source.types else self._lossless(block, typed)

    def typed(self, block: pd.DataFrame, integers: bool = False) -> pd.DataFrame:
        columns = {name: self._convert(block[name], name, integers) for name in self.findings}
        table = pd.DataFrame(columns, copy=False)
        attach(table, self.findings, self.source.notes + self.source.doubts, self.source.labels)
        return table

    def _gather(self, blocks: Iterable[pd.DataFrame]) -> dict[str, Evidence]:
        gathered: dict[str, Evidence] = {}
        for block in filter(len, blocks):
            self.rows += len(block)
            for name, column in block.items():
                evidence = self._examine(name, column)
                gathered[name] = gathered[name] + evidence if name in gathered else evidence
        if not self.rows or not gathered:
            raise InputError(f"{self.source.label} has no rows of data.")
        for name in filter(None, self._options.missing):
            find_name(name, list(gathered))
        unnamed = self.source.unnamed
        return {name: e for name, e in gathered.items() if not (e.empty and name in unnamed)}

    def _examine(self, name: str, column: pd.Series) -> Evidence:
        spec = self._spec(name)
        at_fit = spec.reading.missing if spec else ()
        codes = dict.fromkeys([*self._options.codes_for(name), *at_fit])
        evidence = examine(column, tuple(codes), spec, self._options)
        found = evidence.finding
        if name in self.source.zones:
            return replace(
                evidence, finding=replace(found, zone=unless_utc(self.source.zones[name]))
            )
        # Fractions that came ready parsed from text were written with a point.
        if found.form == "number" and column.dtype.kind == "f" and not evidence.whole:
            reading = replace(found.reading, decimal="." if self.source.is_text else None)
            return replace(evidence, finding=replace(found, reading=reading))
        return evidence

    def _spec(self, name: str) -> ColumnSpec | None:
        return self._specs.get(name) or self._specs.get(fold(name))

    def _is_whole(self, name: str) -> bool:
        """A guess that was overturned may have turned 1,250 into a fraction."""
        evidence = self._evidence[name]
        same = evidence.finding.reading.decimal == self.findings[name].reading.decimal
        return evidence.whole and same and not evidence.empty

    def _convert(self, column: pd.Series, name: str, integers: bool) -> pd.Series:
        found = self.findings[name]
        values = found.reading.column(column, found.form)[0]
        if integers and name in self.source.nominal and found.form != "date":
            cells = _composed(found.reading.column(column, "text")[0])
            return as_series(cells, "text").astype("category")
        if found.form == "text":
            return as_series(_composed(values), "text")
        complete = integers and not np.isnan(values).any()
        if found.form == "boolean":
            return pd.Series(values).astype(bool if complete else "boolean")
        if found.form == "number" and complete and are_integers(values):
            return pd.Series(values.astype(np.int64))
        return as_series(values, found.form)

    def _lossless(self, block: pd.DataFrame, typed: pd.DataFrame) -> pd.DataFrame:
        """A column with cells that cannot be read is written as text, with those cells in it."""
        kept = typed.copy(deep=False)
        for name, found in self.findings.items():
            if found.strays:
                cells = typed[name].astype(object).where(typed[name].notna(), block[name])
                kept[name] = as_series(found.reading.column(cells, "text")[0], "text")
            elif found.form == "text" and (risky := _starts_a_formula(typed[name])).any():
                # Trimming must not turn " =1+1" into something that a spreadsheet runs.
                saved = block[name].map(lambda cell: cell if isinstance(cell, str) else spell(cell))
                kept[name] = typed[name].mask(risky, saved)
        return kept

    def _warn(self) -> None:
        messages = [*self.source.doubts] + [
            f"in column {name!r}, {warning}"
            for name, found in self.findings.items()
            for warning in found.warnings
        ]
        if len(messages) > _MAX_WARNINGS:
            more = len(messages) - _MAX_WARNINGS + 1
            messages[_MAX_WARNINGS - 1 :] = [f"`featwright inspect` shows {more} more such notes"]
        for message in messages:
            warn_caller(f"{self.source.label}: {message}.")


def _starts_a_formula(column: pd.Series) -> pd.Series:
    return column.isin([text for text in column.dropna().unique() if text[0] in "=+-@"])


def _composed(texts: Values) -> Values:
    """The same text whether accents were saved apart, as macOS does, or spaces as no-break."""
    odd = {text for text in set(texts) if text and not text.isascii()}
    plain = {text: unicodedata.normalize("NFC", text).replace("\xa0", " ") for text in odd}
    if all(text == other for text, other in plain.items()):
        return texts
    return np.array([plain.get(text, text) for text in texts], dtype=object)
