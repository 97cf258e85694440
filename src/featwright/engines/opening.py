"""From what the user gave as a table, to its rows."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featwright.data import Schema, as_frame
from featwright.data.files import ReadOptions
from featwright.data.links import Links
from featwright.data.read import read_file
from featwright.data.sources.frame import MAIN, FrameSource
from featwright.data.sources.parquet import ParquetSource
from featwright.engines.chunked import Table
from featwright.engines.dask import DaskSource
from featwright.errors import InputError, did_you_mean, warn_caller
from featwright.formulas.window import PAST


def open_table(
    name: str, table: Any, schema: Schema | None = None, options: ReadOptions | None = None
) -> Table | DaskSource:
    """A file is read as `schema` says, wherever it allows that."""
    label = f"Table {name!r}"
    if isinstance(table, FrameSource | ParquetSource | DaskSource):
        return table
    if hasattr(table, "npartitions") and hasattr(table, "columns"):
        return DaskSource(table, label)
    if isinstance(table, str | PathLike):
        # The past may have no key to be fetched by.
        stored = None if name == PAST else ParquetSource.if_large(Path(table), label)
        return stored or FrameSource(
            read_file(fspath(table), options or ReadOptions(), schema), label
        )
    if not hasattr(table, "columns"):
        raise InputError(f"{label} must be a data frame or a file, not a {type(table).__name__}.")
    if hasattr(table, "__len__") and not len(table):
        return FrameSource(pd.DataFrame(columns=list(map(str, table.columns))), label)
    return FrameSource(as_frame(table), label)


def open_tables(
    links: Links, tables: Mapping[str, Any] | None, of_past: ReadOptions | None = None
) -> dict[str, Table | DaskSource]:
    """Those that the links need. Others may be given too, since a search may have used fewer."""
    given = {} if tables is None else tables
    check_is_by_name(given)
    for link in links.tables:
        if link.name not in given:
            what = (
                "the earlier rows with their target" if link.name == PAST else "a frame or a file"
            )
            raise InputError(
                f"The features need the table {link.name!r}. Give "
                f"{what}, as in tables={{{link.name!r}: ...}}."
            )
    opened = {}
    for link in links.tables:
        keys = [key.ours for key in link.keys if key.form != "number"]
        below = (each.keys for each in links.tables if each.parent == link.name)
        keys += [key.theirs for each in below for key in each if key.form != "number"]
        options = replace(of_past if of_past and link.name == PAST else ReadOptions(), keys=keys)
        opened[link.name] = open_table(link.name, given[link.name], Schema(link.columns), options)
    return opened


def check_is_by_name(given: object) -> None:
    if not isinstance(given, Mapping | None):
        raise InputError('tables takes a dictionary by name, such as {"orders": orders}.')


def check_names(given: Mapping[str, Any] | None, known: Collection[str]) -> None:
    """Where tables have fallbacks, a misspelt one would otherwise be passed over in silence."""
    check_is_by_name(given)
    for name in given or ():
        if name not in known:
            hint = did_you_mean(str(name), known)
            raise InputError(f"The fit had no table {name!r}.{hint}")


def warn_if_stale(links: Links, history: FrameSource, frame: pd.DataFrame) -> None:
    """Warns if, by the last of these rows, more of the past should have been known."""
    if links.time is None or all(link.name != PAST for link in links.tables) or frame.empty:
        return
    moments = np.unique(history.values(links.time))
    moments = moments[~np.isnan(moments)]
    asked = np.fmax.reduce(FrameSource(frame, MAIN).values(links.time))
    step = float(np.median(np.diff(moments))) if len(moments) > 1 else 0.0
    if asked - moments[-1] > max(links.horizon, step) + step / 2:
        warn_caller(
            "Some of these rows come well after the last that the search was fitted on, so their "
            "features lack the past in between. Give the rows so far, with their target, as "
            'transform(X, tables={"past": rows}).'
        )
