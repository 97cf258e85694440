"""DuckDB, kept from the network, the working folder and the machine's time zone."""

import glob
from pathlib import Path
from typing import Any


def connect() -> Any:
    import duckdb

    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": "",
            "threads": 1,
        }
    )
    database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return database


def exact_path(path: Path) -> str:
    """DuckDB takes a name with brackets or stars for a pattern."""
    return glob.escape(str(path.absolute()))


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
