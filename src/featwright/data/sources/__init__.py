"""Sources: tables wherever they live. `open_source` picks the one for what a user gives."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import pandas as pd

from featwright.data import Schema, as_frame
from featwright.data.files import ReadOptions
from featwright.data.frames import with_index, with_text_names
from featwright.data.links import Links
from featwright.data.read import read_file
from featwright.data.sources.base import FrameSource, Source
from featwright.data.sources.dask import DaskSource, is_lazy
from featwright.data.sources.parquet import ParquetSource
from featwright.errors import InputError, did_you_mean
from featwright.formulas.window import PAST

__all__ = ["FrameSource", "Source", "check_tables", "main_source", "open_source", "open_sources"]


def main_source(X: Any) -> FrameSource:
    """The rows that features are made for, with the named levels of the index as columns."""
    has_no_rows = isinstance(X, pd.DataFrame) and len(X) == 0
    frame = with_text_names(X).reset_index(drop=True) if has_no_rows else as_frame(X)
    return FrameSource(with_index(frame, X))


def open_source(
    name: str, table: Any, schema: Schema | None = None, options: ReadOptions | None = None
) -> Source:
    """Open the past or a related table. A file that is loaded whole is read as `schema` says."""
    label = f"Table {name!r}"
    if isinstance(table, Source):
        return table
    if not (isinstance(table, str | PathLike) or hasattr(table, "columns")):
        raise InputError(f"{label} must be a data frame or a file, not a {type(table).__name__}.")
    if isinstance(table, str | PathLike):
        # The past may have no key to be fetched by.
        if name != PAST and (large := ParquetSource.if_large(Path(table), label)):
            return large
        return FrameSource(read_file(fspath(table), options or ReadOptions(), schema), label)
    if is_lazy(table):
        return DaskSource(table, label)
    if hasattr(table, "__len__") and not len(table):
        return FrameSource(pd.DataFrame(columns=list(map(str, table.columns))), label)
    return FrameSource(as_frame(table), label)


def open_sources(
    links: Links | None, tables: Mapping[str, Any] | None, of_past: ReadOptions | None = None
) -> dict[str, Source]:
    """Open the tables that the links need. Any others that are given are ignored."""
    if links is None:
        return {}
    check_tables(tables)
    given = tables or {}
    if absent := next((link.name for link in links.tables if link.name not in given), None):
        what = "the earlier rows with their target" if absent == PAST else "a frame or a file"
        raise InputError(
            f"The features need the table {absent!r}. "
            f"Give {what}, as in tables={{{absent!r}: ...}}."
        )
    sources = {}
    for link in links.tables:
        keys = [key.ours for key in link.keys if key.form != "number"]
        below = (each.keys for each in links.tables if each.parent == link.name)
        keys += [key.theirs for each in below for key in each if key.form != "number"]
        options = replace(of_past if of_past and link.name == PAST else ReadOptions(), keys=keys)
        sources[link.name] = open_source(link.name, given[link.name], Schema(link.columns), options)
    return sources


def check_tables(given: object, known: Collection[str] | None = None) -> None:
    """Check that `tables=` is a dictionary, and has no name beyond the `known`, if any."""
    if not isinstance(given, Mapping | None):
        raise InputError('tables takes a dictionary by name, such as {"orders": orders}.')
    for name in given or ():
        if known is not None and name not in known:
            raise InputError(f"The fit had no table {name!r}.{did_you_mean(str(name), known)}")
