"""Writing CSV and Parquet, block by block. A file appears whole or not at all."""

import csv
import gzip
import io
import shutil
import sys
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import pandas as pd

from featwright.atomic_write import (
    atomic_path,
    blamed_on_temporary_folder,
    reason_of,
    temporary_folder,
)
from featwright.data.cells.reading import Form, are_integers
from featwright.data.files.engine import connect, exact_path, first_line, quoted
from featwright.errors import InputError, warn_caller

ISO_TIME = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d(\.\d{1,6})?)?"

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_TYPES = {"b": "BOOLEAN", "i": "BIGINT", "u": "UBIGINT", "f": "DOUBLE", "M": "TIMESTAMP"}
_PARQUET = (".parquet", ".pq")
_NOT_WRITTEN = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".ndjson", ".zip", ".feather")
# When a column of text `c` can take each type without a cell changing.
_LOSSLESS = {
    "BIGINT": "TRY_CAST({c} AS BIGINT)::VARCHAR = {c}",
    "DOUBLE": "TRY_CAST({c} AS DOUBLE)::VARCHAR IN ({c}, {c} || '.0')",
    "DATE": "TRY_CAST({c} AS DATE)::VARCHAR = {c}",
    "TIMESTAMP": f"regexp_full_match({{c}}, '{ISO_TIME}') AND TRY_CAST({{c}} AS TIMESTAMP) NOTNULL",
    "BOOLEAN": "lower({c}) IN ('true', 'false')",
}
# The type that a column of each form takes if it has no cell to test.
_IF_EMPTY = {("number", "DOUBLE"), ("date", "TIMESTAMP")}
_OF_NUMBERS = {"BIGINT": _LOSSLESS["BIGINT"], "DOUBLE": "TRY_CAST({c} AS DOUBLE) NOTNULL"}


@dataclass(frozen=True)
class Columns:
    """What a table's dtypes do not say of its columns.

    Attributes:
        made: In CSV, their names and their text are kept from starting a spreadsheet's formula.
        types: DuckDB's types.
        titles: What the header of a CSV file calls them.
        untyped: Those that are text only because a file was, each with its form if that is known.
            Parquet gives them another type where that loses nothing.
    """

    made: Collection[str] = ()
    types: Mapping[str, str] = field(default_factory=dict)
    titles: Mapping[str, str] = field(default_factory=dict)
    untyped: Mapping[str, Form | None] = field(default_factory=dict)


def check_table_format(path: Path) -> None:
    if path.suffix.lower() in _NOT_WRITTEN:
        raise InputError(f"{path}: tables are written as .csv, .tsv, .csv.gz or .parquet.")


def write_table(
    blocks: Iterable[pd.DataFrame], path: Path | None, columns: Columns | None = None
) -> None:
    """Write Parquet or CSV, as the name says; with no path, CSV to standard output."""
    import duckdb

    try:
        with connect() as database:
            writer = _Writer(database, columns or Columns())
            if path is None:
                with temporary_folder() as scratch, blamed_on_temporary_folder(duckdb.IOException):
                    writer.csv(blocks, sys.stdout.buffer, scratch, ",")
                return
            check_table_format(path)
            with atomic_path(path) as draft, temporary_folder(draft.parent) as scratch:
                writer.file(blocks, draft, scratch, path.name.lower())
    except duckdb.Error as error:
        reason = reason_of(error) if isinstance(error, duckdb.IOException) else first_line(error)
        raise InputError(f"{path or 'The table'} cannot be written: {reason}.") from error


def narrow_types(table: pd.DataFrame) -> dict[str, str]:
    """The `types` that write a whole table's 12.0 as 12, and its midnights as plain dates."""
    types = {}
    for name, column in table.items():
        filled = column.dropna()
        if column.dtype.kind == "M" and (filled == filled.dt.normalize()).all():
            types[name] = "DATE"
        elif column.dtype.kind == "f" and len(filled) and are_integers(filled.to_numpy()):
            types[name] = "BIGINT"
    return types


class _Writer:
    def __init__(self, database: Any, columns: Columns) -> None:
        self._database, self._columns, self._types = database, columns, dict(columns.types)

    def file(self, blocks: Iterable[pd.DataFrame], draft: Path, scratch: Path, name: str) -> None:
        if name.endswith(_PARQUET):
            self.parquet(blocks, draft, scratch)
            return
        with draft.open("wb") as file:
            is_packed = name.endswith(".gz")
            sink: Any = gzip.GzipFile("", "wb", fileobj=file, mtime=0) if is_packed else file
            with sink:
                self.csv(blocks, sink, scratch, "\t" if ".tsv" in name[-7:] else ",")

    def csv(self, blocks: Iterable[pd.DataFrame], sink: IO[bytes], scratch: Path, gap: str) -> None:
        part = scratch / "part.csv"
        for number, block in enumerate(blocks):
            if number == 0:
                header = io.StringIO()
                made, titles = self._columns.made, self._columns.titles
                names = [_defuse(n) if n in made else titles.get(n, n) for n in block.columns]
                csv.writer(header, delimiter=gap, lineterminator="\n").writerow(names)
                sink.write(header.getvalue().encode())
            self._rows(block, defuse=True).write_csv(str(part), header=False, sep=gap)
            with part.open("rb") as file:
                shutil.copyfileobj(file, sink)
        sink.flush()

    def parquet(self, blocks: Iterable[pd.DataFrame], draft: Path, scratch: Path) -> None:
        """DuckDB cannot append to a Parquet file, so each block is a part, and they are joined."""
        parts, names = [], []
        for number, block in enumerate(blocks):
            part, names = scratch / f"part{number}", list(block.columns)
            self._rows(block, defuse=False).write_parquet(str(part))
            parts.append(exact_path(part))
        if len({name.lower() for name in names}) < len(names):
            message = "Of two names that differ only in case, the second ends in _1 in Parquet."
            warn_caller(message)
        joined = self._database.read_parquet(parts, hive_partitioning=False)
        renamed = (
            f"CAST(c{at} AS {kind}) AS {quoted(name)}"
            for at, (name, kind) in enumerate(self._final_types(joined, names).items())
        )
        size = max(2048, 2_000_000 // len(names))
        joined.project(", ".join(renamed)).write_parquet(str(draft), row_group_size=size)

    def _final_types(self, joined: Any, names: list[str]) -> dict[str, str]:
        untyped, types = self._columns.untyped, {name: self._types[name] for name in names}
        tests = {
            (name, kind): f"bool_and(coalesce({test.replace('{c}', f'c{at}')}, false)) "
            f"FILTER (c{at} NOTNULL)"
            for at, name in enumerate(names)
            if untyped.get(name, "text") != "text"
            for kind, test in (_OF_NUMBERS if untyped[name] == "number" else _LOSSLESS).items()
        }
        passed = joined.aggregate(", ".join(tests.values())).fetchall()[0] if tests else ()
        for (name, kind), holds in reversed(list(zip(tests, passed, strict=True))):
            if holds or (holds is None and (untyped[name], kind) in _IF_EMPTY):
                types[name] = kind
        return types

    def _rows(self, block: pd.DataFrame, defuse: bool) -> Any:
        columns, casts = {}, []
        for at, (name, column) in enumerate(block.items()):
            kind = self._types.setdefault(name, _TYPES.get(column.dtype.kind, "VARCHAR"))
            if column.dtype.kind == "m" and kind == "DOUBLE":
                column = column.dt.total_seconds()
            if column.dtype.kind == "O":
                column = column.astype(object).where(column.notna(), None)
            if kind.startswith("DECIMAL") and column.dtype == object:
                column = column.map("{:f}".format, na_action="ignore").astype(object)
            if defuse and name in self._columns.made and kind == "VARCHAR":
                column = column.map(_defuse, na_action="ignore").astype(object)
            columns[f"c{at}"] = column
            casts.append(f"CAST(c{at} AS {kind}) AS c{at}")
        return self._database.from_df(pd.DataFrame(columns, copy=False)).project(", ".join(casts))


def _defuse(text: str) -> str:
    return f"'{text}" if str(text).startswith(_FORMULA_STARTS) else text
