"""Writing CSV and Parquet, block by block. A file appears whole or not at all."""

import csv
import gzip
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pandas as pd

from featwright.errors import InputError, warn_caller
from featwright.tables.cells.reading import are_integers
from featwright.tables.files.engine import connect, exact_path, first_line

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_TYPES = {"b": "BOOLEAN", "i": "BIGINT", "u": "UBIGINT", "f": "DOUBLE", "M": "TIMESTAMP"}
_PARQUET = (".parquet", ".pq")
_NOT_WRITTEN = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".ndjson", ".zip", ".feather")


def check_output(path: Path, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse, before any long work, a path that cannot be written or that is also read."""
    path, read = path.expanduser(), [Path(other).expanduser() for other in inputs]
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    if not path.parent.is_dir():
        raise InputError(f"{path} cannot be written: there is no folder {path.parent}.")
    if not _is_device(path) and not os.access(path.resolve().parent, os.W_OK):
        raise InputError(f"{path} cannot be written: its folder is read-only.")
    if path.is_file() and any(other.exists() and path.samefile(other) for other in read):
        raise InputError(f"{path} is an input, and is never written over. Give another name.")


def check_table_format(path: Path) -> None:
    if path.suffix.lower() in _NOT_WRITTEN:
        raise InputError(f"{path}: tables are written as .csv, .tsv, .csv.gz or .parquet.")


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary path in a folder of its own, moved to `path` if all goes well."""
    target = Path(path).expanduser()
    check_output(target)
    device = _is_device(target)
    try:
        folder = None if device else target.resolve().parent
        with tempfile.TemporaryDirectory(dir=folder, prefix=".featwright-") as scratch:
            draft = Path(scratch) / f"draft{target.suffix}"
            yield draft
            if device:
                with draft.open("rb") as source, target.open("wb") as sink:
                    shutil.copyfileobj(source, sink)
            else:
                if target.exists():
                    shutil.copymode(target, draft)
                draft.replace(target.resolve())
    except OSError as error:
        raise InputError(f"{target} cannot be written: {error.strerror}.") from error


def write_table(
    blocks: Iterable[pd.DataFrame],
    path: Path | None,
    made: Collection[str] = (),
    types: Mapping[str, str] | None = None,
) -> None:
    """Write Parquet or CSV, as the name says; with no path, CSV to standard output.

    In CSV, the names and the text of the `made` columns are kept from starting a spreadsheet's
    formula. `types` gives DuckDB types for columns whose dtype does not say enough.
    """
    import duckdb

    try:
        with connect() as database:
            writer = _Writer(database, made, types or {})
            if path is None:
                with tempfile.TemporaryDirectory() as scratch:
                    writer.csv(blocks, sys.stdout.buffer, Path(scratch), ",")
                return
            check_table_format(path)
            with atomic_path(path) as draft:
                writer.file(blocks, draft, path.name.lower())
    except duckdb.Error as error:
        raise InputError(f"{path or 'The table'} cannot be written: {first_line(error)}") from error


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
    def __init__(self, database: Any, made: Collection[str], types: Mapping[str, str]) -> None:
        self._database, self._made, self._types = database, made, dict(types)

    def file(self, blocks: Iterable[pd.DataFrame], draft: Path, name: str) -> None:
        if name.endswith(_PARQUET):
            self.parquet(blocks, draft)
            return
        opener: Any = gzip.open if name.endswith(".gz") else open
        with opener(draft, "wb") as sink:
            self.csv(blocks, sink, draft.parent, "\t" if ".tsv" in name[-7:] else ",")

    def csv(self, blocks: Iterable[pd.DataFrame], sink: IO[bytes], scratch: Path, gap: str) -> None:
        part = scratch / "part.csv"
        for number, block in enumerate(blocks):
            if number == 0:
                header = io.StringIO()
                names = [_defuse(name) if name in self._made else name for name in block.columns]
                csv.writer(header, delimiter=gap, lineterminator="\n").writerow(names)
                sink.write(header.getvalue().encode())
            self._rows(block, defuse=True).write_csv(str(part), header=False, sep=gap)
            with part.open("rb") as file:
                shutil.copyfileobj(file, sink)
        sink.flush()

    def parquet(self, blocks: Iterable[pd.DataFrame], draft: Path) -> None:
        """DuckDB cannot append to a Parquet file, so each block is a part, and they are joined."""
        parts, names = [], []
        for number, block in enumerate(blocks):
            part, names = draft.with_name(f"part{number}"), list(block.columns)
            self._rows(block, defuse=False).write_parquet(str(part))
            parts.append(exact_path(part))
        if len({name.lower() for name in names}) < len(names):
            message = "Of two names that differ only in case, the second ends in _1 in Parquet."
            warn_caller(message)
        renamed = ", ".join(f"c{at} AS {_quoted(name)}" for at, name in enumerate(names))
        joined = self._database.read_parquet(parts, hive_partitioning=False).project(renamed)
        joined.write_parquet(str(draft), row_group_size=max(2048, 2_000_000 // len(names)))

    def _rows(self, block: pd.DataFrame, defuse: bool) -> Any:
        columns, casts = {}, []
        for at, (name, column) in enumerate(block.items()):
            kind = self._types.setdefault(name, _TYPES.get(column.dtype.kind, "VARCHAR"))
            if column.dtype.kind == "m" and kind == "DOUBLE":
                column = column.dt.total_seconds()
            if column.dtype.kind == "O":
                column = column.astype(object).where(column.notna(), None)
            if defuse and name in self._made and kind == "VARCHAR":
                column = column.map(_defuse, na_action="ignore").astype(object)
            columns[f"c{at}"] = column
            casts.append(f"CAST(c{at} AS {kind}) AS c{at}")
        return self._database.from_df(pd.DataFrame(columns, copy=False)).project(", ".join(casts))


def _defuse(text: str) -> str:
    return f"'{text}" if str(text).startswith(_FORMULA_STARTS) else text


def _quoted(name: str) -> str:
    return '"' + (name.replace('"', '""') or " ") + '"'


def _is_device(path: Path) -> bool:
    """Such as /dev/null or a named pipe, which must be written to and never replaced."""
    return path.exists() and not path.is_file()
