"""A file of later rows, whose columns are read by a plan's own readings."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from featwright.data.cells.notations import bare_floats
from featwright.data.cells.reading import Reading, as_series, distinct, spell
from featwright.data.column_spec import ColumnSpec
from featwright.data.files import ReadOptions, TableFile
from featwright.data.files.writing import ISO_TIME
from featwright.data.names import find_name, fold
from featwright.data.provenance import CHOICES, Finding
from featwright.data.respelling import Proofs
from featwright.data.schema import Schema
from featwright.errors import InputError
from featwright.kinds import Kind, Values


def for_plan(options: ReadOptions, schema: Schema, untouched: bool = False) -> ReadOptions:
    known = frozenset(map(fold, [*schema.names, *options.keys]))
    return replace(options, known=known, untouched=untouched)


class LaterFile:
    """
    Attributes:
        columns: All of the file's, but for those with neither a name nor a cell.
        specs: The plan's columns that the file has, by the file's names for them.
        findings: How each of those is read, and the cells so far that could not be.
    """

    def __init__(
        self,
        source: TableFile,
        options: ReadOptions,
        schema: Schema,
        blocks: Iterable[pd.DataFrame],
    ) -> None:
        self._options, self.rows, self._empty_rows = options, 0, 0
        # The other kinds say nothing of how cells are spelt.
        specs = [s for s in schema if not s.source and s.kind not in (Kind.EMPTY, Kind.CONSTANT)]
        self._by_name = {fold(s.name): s for s in specs} | {s.name: s for s in specs}
        self._proofs: dict[str, Proofs] = {}
        self.columns = self._survey(blocks, source.unnamed)
        if not self.rows or not self.columns:
            raise InputError(f"{source.label} has no rows of data.")
        if self._empty_rows and schema.specs and len(self.columns) > 1:
            source.doubts.append(f"{self._empty_rows:,} of the rows are empty, and are kept")
        for name in filter(None, options.missing):
            find_name(name, self.columns)
        self.specs: dict[str, ColumnSpec] = {}
        present = dict.fromkeys(self.columns)
        for spec in specs:
            with suppress(InputError):
                self.specs[schema.locate(spec.name, present)] = spec
        proofs = {name: self._proofs[name] for name in self.specs if name in self._proofs}
        telling = [each for each in proofs.values() if each.counts]
        self.findings = {
            name: proofs[name].finding(telling, options, source.separator)
            if name in proofs
            else Finding(spec.form, self._reading(name, spec))
            for name, spec in self.specs.items()
        }

    def values(self, block: pd.DataFrame) -> dict[str, Values]:
        """Those of the plan's columns."""
        values = {}
        for name, found in self.findings.items():
            # A file's text is always tidied, even for the first release's plans, which tidy none.
            reading = replace(found.reading, tidied=True)
            values[name], unread = reading.column(block[name], found.form)
            if unread:
                count = max(len(unread), int(block[name].isin(unread).sum()))
                stray = found.stray or spell(unread[0])[:40]
                self.findings[name] = replace(found, strays=found.strays + count, stray=stray)
        return values

    def typed(self, block: pd.DataFrame, values: dict[str, Values]) -> pd.DataFrame:
        """The block with these values in it, which the plan reads as they are."""
        typed = {name: as_series(values[name], self.findings[name].form) for name in values}
        return pd.DataFrame({name: typed.get(name, block[name]) for name in block}, copy=False)

    def written(
        self, block: pd.DataFrame, values: dict[str, Values], used: Collection[str]
    ) -> pd.DataFrame:
        """Each cell as the text that was saved, but the `used` numbers and dates spelt plainly."""
        columns = {}
        for name, column in block.items():
            found = self.findings[name] if name in used else None
            if found and found.form in CHOICES and not found.reading.notation:
                columns[name] = _plainly(column, values[name], found)
            elif column.dtype == np.float32:  # 1.1, and not 1.100000023841858
                columns[name] = column.astype(str).astype(float).map(spell, na_action="ignore")
            elif column.dtype != object or pd.api.types.infer_dtype(column) != "string":
                columns[name] = column.astype(object).map(_as_text, na_action="ignore")
            else:
                columns[name] = column
        return pd.DataFrame(columns, copy=False)

    def _survey(self, blocks: Iterable[pd.DataFrame], unnamed: Collection[str]) -> list[str]:
        is_kept: dict[str, bool] = {}
        for block in blocks:
            self.rows += len(block)
            self._empty_rows += block[block.iloc[:, :1].isna().all(axis=1)].isna().all(axis=1).sum()
            for name in block.columns:
                is_kept[name] = is_kept.get(name) or name not in unnamed or _is_filled(block[name])
                spec = self._by_name and (self._by_name.get(name) or self._by_name.get(fold(name)))
                if spec and spec.form in CHOICES:
                    proofs = Proofs(spec.form, self._reading(name, spec))
                    self._proofs.setdefault(name, proofs).add(block[name])
        return [name for name, kept in is_kept.items() if kept]

    def _reading(self, name: str, spec: ColumnSpec) -> Reading:
        codes = dict.fromkeys([*spec.reading.missing, *self._options.codes_for(name)])
        return replace(spec.reading, missing=tuple(codes))


def _is_filled(column: pd.Series) -> bool:
    return any(map(spell, column.dropna()))


def _as_text(cell: Any) -> str:
    return cell if isinstance(cell, str) else spell(cell)


def _plainly(column: pd.Series, values: Values, found: Finding) -> pd.Series:
    """A cell that is already plain stays as it is, and so does one that cannot be read."""
    reading, (positions, cells) = found.reading, distinct(column)
    if found.form == "number":
        has_point = reading.decimal != ","
        if has_point and not reading.missing and bare_floats(cells) is not None:
            return column
        plain = re.compile(r"-?\d+(\.\d+)?" if has_point else r"-?\d+")
    else:
        plain = re.compile(ISO_TIME)
    read = np.full(len(cells) + 1, np.nan)
    read[positions] = values
    typed = as_series(read[:-1], found.form)
    texts: list[str | None] = []
    for place, cell in enumerate(cells):
        if np.isnan(read[place]):
            texts.append(_as_text(cell) if getattr(reading, found.form)(cell) is None else None)
        else:
            is_plain = isinstance(cell, str) and plain.fullmatch(cell)
            texts.append(cell if is_plain else spell(typed.array[place]))
    return pd.Series(np.array([*texts, None], dtype=object)[positions], dtype=object)
