"""featwright example: write the manual's tables."""

import gzip
import io
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from featwright.atomic_write import atomic_path
from featwright.errors import InputError

_FILES = (
    "chicago.csv",
    "chicago_later.csv",
    "landings.csv",
    "landings.toml",
    "flights.csv",
    "weather.csv",
    "fleet.duckdb",
)
_LINK = """\
[landings]
file = "landings.csv"
on = "destination"
time = "landed_at"
"""


def example(
    folder: Annotated[Path, typer.Argument(help="Where to write them.")] = Path(),
) -> None:
    """Write the manual's tables of real flights from New York. No file is replaced."""
    folder = folder.expanduser()
    paths = [folder / name for name in _FILES]
    if taken := [str(path) for path in paths if path.exists()]:
        raise InputError(f"There is a {' and a '.join(taken)} already. Give another folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be made: {error.strerror}.") from error
    for path in paths:
        with atomic_path(path) as temporary:
            _write(path.name, temporary)
        print(f"Wrote {path}")


def _write(name: str, path: Path) -> None:
    if name == "fleet.duckdb":
        _write_fleet(path)
    else:
        path.write_bytes(_LINK.encode() if name == "landings.toml" else _shipped(name))


def _write_fleet(path: Path) -> None:
    import duckdb
    import pandas as pd

    with duckdb.connect(path) as database:
        for name, times in {"planes": [], "departures": ["departed_at"]}.items():
            table = pd.read_csv(io.BytesIO(_shipped(f"{name}.csv")), parse_dates=times)
            database.from_df(table).create(name)


def _shipped(name: str) -> bytes:
    return gzip.decompress((files("featwright.cli") / "example_tables" / f"{name}.gz").read_bytes())
