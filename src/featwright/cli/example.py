"""featwright example: write the tutorial's tables."""

import gzip
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from featwright.atomic_write import atomic_path
from featwright.errors import InputError

_TABLES = ("flights.csv", "weather.csv")


def example(
    folder: Annotated[Path, typer.Argument(help="Where to write them.")] = Path(),
) -> None:
    """Write the tutorial's two tables: flights from New York, and the weather there."""
    folder = folder.expanduser()
    paths = [folder / name for name in _TABLES]
    if taken := [str(path) for path in paths if path.exists()]:
        raise InputError(f"There is a {' and a '.join(taken)} already. Give another folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be made: {error.strerror}.") from error
    for path in paths:
        packed = files("featwright.cli") / "example_tables" / f"{path.name}.gz"
        with atomic_path(path) as draft:
            draft.write_bytes(gzip.decompress(packed.read_bytes()))
        print(f"Wrote {path}")
