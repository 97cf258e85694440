"""Open a file in any format. A new format is a `TableFile`, and a line in `_open`."""

import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from featwright.atomic_write import STDIN, blamed_on_temporary_folder, temporary_folder
from featwright.data.files.arff import Arff
from featwright.data.files.delimited import Delimited
from featwright.data.files.json_records import JsonRecords
from featwright.data.files.parquet import Parquet
from featwright.data.files.statistical import HEAD_BYTES, Statistical, package_of
from featwright.data.files.table_file import ReadOptions, TableFile
from featwright.data.files.text import TextFile
from featwright.data.files.workbook import Workbook
from featwright.errors import InputError

__all__ = ["SUFFIXES", "ReadOptions", "TableFile", "database_in", "open_file"]

# The files of a folder that are taken for tables.
SUFFIXES = {
    *(".csv", ".tsv", ".parquet", ".pq", ".jsonl", ".xlsx", ".xls", ".ods"),
    *(".dta", ".sas7bdat", ".xpt", ".sav", ".arff"),
}
_USE_AS_DATABASE = (
    "and not one table. Open it with featwright.Database, or ask it a question with "
    "`featwright fit --for TABLE --predict FORMULA`."
)


@contextmanager
def open_file(path: str | Path, options: ReadOptions) -> Iterator[TableFile]:
    """Open a file by its content, whatever its extension says."""
    label = "Standard input" if str(path) == STDIN else str(path)
    if "://" in label:
        raise InputError(f"{label} is an address, {_USE_AS_DATABASE}")
    with ExitStack() as stack:
        try:
            file = _open(_seekable(path, stack), label, options)
        except FileNotFoundError as error:
            raise InputError(f"There is no file {label}.") from error
        except IsADirectoryError as error:
            raise InputError(f"{label} is a folder. Give one file.") from error
        except OSError as error:
            raise InputError(f"{label} cannot be read: {error.strerror}.") from error
        yield file


def database_in(path: Path) -> str | None:
    """Say "DuckDB" or "SQLite" if the file is a database of that kind."""
    if not path.is_file() or not os.access(path, os.R_OK):
        return None
    with path.open("rb") as file:
        head = file.read(16)
    is_duckdb = head[8:12] == b"DUCK" and b"\0" in head[12:]
    return "DuckDB" if is_duckdb else "SQLite" if head == b"SQLite format 3\0" else None


def _seekable(path: str | Path, stack: ExitStack) -> Path:
    """Give a path that can be read twice. A pipe is copied into the temporary folder."""
    given = Path(path).expanduser()
    if str(path) != STDIN and stat.S_ISREG(given.stat().st_mode):
        return given
    if str(path) == STDIN and sys.stdin is None:
        raise InputError("Standard input is closed.")
    pipe = sys.stdin.buffer if str(path) == STDIN else stack.enter_context(given.open("rb"))
    copy = stack.enter_context(temporary_folder()) / "input"
    with blamed_on_temporary_folder(), copy.open("wb") as file:
        shutil.copyfileobj(pipe, file)
    return copy


def _open(path: Path, label: str, options: ReadOptions) -> TableFile:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if kind := database_in(path):
        raise InputError(f"{label} is a {kind} database, {_USE_AS_DATABASE}")
    magic = head[:4]
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return Workbook(path, label, options)
    if options.sheet is not None:
        raise InputError(f"{label} is no workbook, so it has no sheet {options.sheet!r}.")
    if magic == b"PAR1":
        return Parquet(path, label, keeps_row_labels=options.untouched)
    if package := package_of(head):
        return Statistical(path, label, package, options.encoding)
    text = TextFile(path, label, gzipped=magic[:2] == b"\x1f\x8b", encoding=options.encoding)
    if Arff.recognises(text.head):
        return Arff(text)
    return JsonRecords(text) if JsonRecords.recognises(text.head) else Delimited(text, options)
