"""Check the reader against files as their publishers saved them.

    python benchmarks/asfound.py DATA_FOLDER [--fit]

DATA_FOLDER holds asfound.json, which gives the right reading of each file. With --fit,
`featwright fit` is also run on each.
"""

import argparse
import io
import json
import math
import sys
import warnings
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import pandas as pd

from featwright import cli, read_table

FORMS = {"i": "number", "f": "number", "M": "date", "O": "text"}


def column(table: pd.DataFrame, name: str | int) -> pd.Series:
    """The index gives the columns of a file with no header by position, and keeps padding."""
    return table.iloc[:, int(name)] if str(name).isdigit() else table[str(name).strip()]


def same(cell: Any, expected: Any) -> bool:
    if expected is None or pd.isna(cell):
        return expected is None and pd.isna(cell)
    if isinstance(cell, pd.Timestamp):
        return cell.isoformat() == expected
    return cell == expected if isinstance(expected, str) else math.isclose(cell, expected)


def faults(table: pd.DataFrame, right: dict[str, Any]) -> Iterator[str]:
    if table.shape != (right["rows"], right["columns"]):
        yield f"shape {table.shape}, not {(right['rows'], right['columns'])}"
    for name, form in right["types"].items():
        if FORMS.get(column(table, name).dtype.kind) != form:
            yield f"{name} is {column(table, name).dtype}, not {form}"
    for name, blanks in right["missing"].items():
        if column(table, name).isna().sum() != blanks:
            yield f"{name} has {column(table, name).isna().sum()} blanks, not {blanks}"
    for value in right["values"]:
        cell = column(table, value["column"]).iloc[value["row"]]
        if not same(cell, value["value"]):
            yield f"{value['column']}[{value['row']}] is {cell!r}, not {value['value']!r}"


def fit_faults(path: Path, target: str, missing: list[int]) -> Iterator[str]:
    command = ["fit", str(path), "--target", target, "--effort", "quick"]
    errors = io.StringIO()
    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(errors):
            cli.main([*command, *(f"--missing={code}" for code in missing)])
    except SystemExit as stop:
        if stop.code:
            yield f"fit exits {stop.code}: {errors.getvalue().strip().splitlines()[-1]}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    index = json.loads((arguments.data / "asfound.json").read_text(encoding="utf-8"))
    right = 0
    for name, entry in index.items():
        path, reading = arguments.data / entry["file"], entry["right_reading"]
        # A code for missing is never replaced unasked, so the option is given as a user would.
        missing = [-200] if "-200" in (reading["then"] or "") else []
        with warnings.catch_warnings(action="ignore"):
            found = list(faults(read_table(path, missing=missing), reading))
        if arguments.fit:
            found += fit_faults(path, str(entry["target"]), missing)
        right += not found
        print(f"{name:22} {'; '.join(found) or 'right'}", flush=True)
    print(f"{right} of {len(index)} right")
    return int(right < len(index))


if __name__ == "__main__":
    sys.exit(main())
