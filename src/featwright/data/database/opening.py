"""Connect to whatever a user calls a database, and read the TOML file that corrects its guesses."""

import re
import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from featwright.data import Schema, as_frame
from featwright.data.cells.dates import UNIX_SCALES
from featwright.data.files import SUFFIXES, ReadOptions, database_in
from featwright.data.read import read_file
from featwright.data.sources.connections import Connection, DuckDB, PostgreSQL, SQLite, parse_url
from featwright.data.sources.parquet import ParquetSource
from featwright.errors import InputError, did_you_mean
from featwright.kinds import Kind

_SETTINGS = {"database": str, "schema": str, "links": dict, "times": dict, "overwritten": dict}
_ROWS_FOR_DATES = 10_000


def is_url(source: object) -> bool:
    return "://" in source if isinstance(source, str) else hasattr(source, "drivername")


def is_database(source: str | Path) -> bool:
    """Whether a path or a URL names a database, and not one table or a list of related ones."""
    if is_url(source):
        return True
    path = Path(source).expanduser()
    if is_toml(path) and path.is_file():
        return isinstance(_read_toml(path).get("database"), str)
    return path.is_dir() or bool(database_in(path))


def files_of(source: str | Path) -> list[Path]:
    """All the files that a database is read from. Any other path is just itself."""
    if is_url(source):
        return [Path(name)] if (name := parse_url(source).database) and "///" in str(source) else []
    path = Path(source).expanduser()
    if is_toml(path) and is_database(path):
        return [path, *files_of(read_settings(path)["database"])]
    return list(_files_in(path).values()) if path.is_dir() else [Path(source)]


def is_toml(source: object) -> bool:
    is_path = isinstance(source, str | PathLike) and not is_url(source)
    return is_path and str(source).lower().endswith(".toml")


def connect_to(source: Any, schema: str | None) -> Connection:
    if isinstance(source, Mapping):
        return DuckDB("The database", None, _opened(source))
    if is_url(source):
        url = parse_url(source)
        backend = url.get_backend_name()
        if backend in ("postgres", "postgresql"):
            return PostgreSQL(url, schema)
        if backend not in ("duckdb", "sqlite") or not url.database:
            raise InputError(
                f"A URL must name a PostgreSQL server, or a DuckDB or SQLite file, and this one is "
                f"for {backend}. Save its tables to a folder as Parquet files, and give that."
            )
        source = url.database
    if not isinstance(source, str | PathLike):
        raise InputError(
            "A database is a DuckDB or SQLite file, a URL, a folder of files or a dictionary of "
            f"frames, and not a {type(source).__name__}."
        )
    path, label = Path(source).expanduser().absolute(), str(source)
    if path.is_dir():
        return DuckDB(label, None, _opened(_files_in(path)))
    if not path.is_file():
        if re.search(r":.*@|\w=", label):  # it may hold a password, so it is not repeated
            raise InputError(
                "The database is no file or folder. For a server, give a URL such as "
                "postgresql://user@host/name."
            )
        raise InputError(f"There is no file or folder {label}.")
    if not (kind := database_in(path)):
        raise InputError(
            f"{label} is neither a DuckDB nor a SQLite file. For a table in each file, give their "
            "folder."
        )
    return DuckDB(label, schema, path) if kind == "DuckDB" else SQLite(label, schema, path)


def read_settings(path: Path) -> dict[str, Any]:
    """Read a database's TOML file. A path in it is relative to its folder, and false is None."""
    settings = _read_toml(path)
    for name, value in settings.items():
        if not isinstance(value, _SETTINGS.get(name, ())):
            hint = did_you_mean(name, set(_SETTINGS) - {name})
            wanted = 'database = "...", schema = "...", [links], [times] and [overwritten]'
            raise InputError(f"In {path}, {name!r} cannot be used.{hint or f' It takes {wanted}.'}")
    if "database" not in settings:
        raise InputError(f'{path} must name its database, as in database = "shop.duckdb".')
    if not is_url(settings["database"]):
        settings["database"] = path.parent / Path(settings["database"]).expanduser()
    for section in settings.keys() & {"links", "times", "overwritten"}:
        settings[section] = _flat(settings[section])
    return settings


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.expanduser().read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}.") from None


def _flat(section: dict[str, Any]) -> dict[str, Any]:
    """Join nested names with dots, since TOML nests a bare key such as orders.customer."""
    flat: dict[str, Any] = {}
    for name, value in section.items():
        inner = _flat(value).items() if isinstance(value, dict) else [("", value)]
        flat |= {f"{name}.{part}" if part else name: each for part, each in inner}
    return flat


def _files_in(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        whole = Path(path.name.removesuffix(".gz"))
        if whole.suffix.lower() in SUFFIXES and path.is_file() and path.name[0] not in ".~":
            if whole.stem in files:
                raise InputError(f"{folder} has both {files[whole.stem].name} and {path.name}.")
            files[whole.stem] = path
    if not files:
        raise InputError(f"{folder} has no file of a table, such as orders.csv.")
    return files


def _opened(tables: Mapping[str, Any]) -> dict[str, pd.DataFrame | Path]:
    if len({str(name).lower() for name in tables}) < len(tables):
        raise InputError("Two tables have names that differ only in case. Rename one.")
    return {str(name): _table(str(name), table) for name, table in tables.items()}


def _table(name: str, table: Any) -> pd.DataFrame | Path:
    """Open one table. A large Parquet file stays on disk, and dates are parsed for SQL."""
    if isinstance(table, str | PathLike):
        if ParquetSource.if_large(Path(table), name):
            return Path(table)
        return read_file(str(table), ReadOptions())
    if not hasattr(table, "columns"):
        raise InputError(f"Table {name!r} must be a frame or a file, not a {type(table).__name__}.")
    if isinstance(table, pd.DataFrame):
        levels = [level for level in table.index.names if level and level not in table.columns]
        table = table.reset_index(levels) if levels else table
        if not len(table):
            return table
    frame = as_frame(table)
    for spec in Schema.infer(frame.iloc[:: len(frame) // _ROWS_FOR_DATES + 1]):
        is_read = frame[spec.name].dtype.kind == "M" or spec.reading.notation in UNIX_SCALES
        if spec.kind is Kind.DATE and not is_read:
            frame[spec.name] = spec.typed(frame[spec.name])
    return frame
