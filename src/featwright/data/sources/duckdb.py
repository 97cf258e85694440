"""DuckDB, kept from the network, the working folder and the machine's time zone."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def connect() -> Iterator[Any]:
    import duckdb

    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": "",
            "threads": 1,
        }
    )
    try:
        with database:
            database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            yield database
    except (RuntimeError, duckdb.Error) as error:
        if str(error) == "Query interrupted" or "KeyboardInterrupt" in first_line(error):
            raise KeyboardInterrupt from error
        raise


def exact_path(path: Path) -> str:
    """Escape a path, since DuckDB takes a name with brackets or stars for a pattern."""
    return glob.escape(str(path.absolute()))


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]


def quoted(name: str) -> str:
    return '"' + (name.replace('"', '""') or " ") + '"'
