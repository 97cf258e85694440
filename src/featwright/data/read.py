"""Reading a whole file into a typed table."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike, fspath
from typing import Any, Protocol

import numpy as np
import pandas as pd

from featwright.data.ambiguities import examine, settle
from featwright.data.cells.reading import Form, are_integers, as_series
from featwright.data.files import ReadOptions, open_file
from featwright.data.files.table_file import Codes, Header
from featwright.data.form_guessing import unless_utc
from featwright.data.later_file import LaterFile, for_plan
from featwright.data.provenance import attach, warn_of
from featwright.data.schema import Schema
from featwright.errors import InputError
from featwright.kinds import Values


class Fitted(Protocol):
    """A `Plan`, which this package lies below and cannot import."""

    @property
    def schema(self) -> Schema: ...


def read_table(
    path: str | PathLike[str],
    *,
    sheet: str | int | None = None,
    header: Header = "auto",
    separator: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    missing: Codes | Mapping[str, Codes] = (),
    like: Fitted | None = None,
) -> pd.DataFrame:
    """Read a file as people save them, into a table of numbers, dates, booleans and text.

    It reads CSV and TSV (also gzipped), Parquet, JSON Lines, xlsx, xls, Stata, SAS and ARFF.
    Where a file can be read in two ways, a `FeatwrightWarning` says which was taken.

    Parameters
    ----------
    path : The file, or "-" for standard input.
    sheet : A workbook's sheet, by name or by number from 1. By default the first with a table.
    header : The row that names the columns, counting from 1; None if no row does.
    separator : The character between cells, if it is not detected.
    encoding : Needed only for text that is not UTF-8, UTF-16 or Windows-1252.
    decimal : "." or ",": how to read 1.250 in a column where no cell settles it.
    dayfirst : How to read 01/02/2024 in a column where no cell settles it.
    missing : Codes that mean a blank, such as [-999], or such a list for each of some columns.
    like : A plan. Its columns are read as they were at fit, and every row is kept.
    """
    if not isinstance(path, str | PathLike):
        raise InputError(f"read_table takes the path of a file, not a {type(path).__name__}.")
    if like is not None and not hasattr(like, "schema"):
        raise InputError("like takes a plan, such as Plan.load(path) or search.plan_.")
    codes: Mapping[Any, Codes] = missing if isinstance(missing, Mapping) else {None: missing}
    options = ReadOptions(sheet, header, separator, encoding, decimal, dayfirst, codes)
    return read_file(fspath(path), options, like.schema if like else None)


def read_file(path: str, options: ReadOptions, schema: Schema | None = None) -> pd.DataFrame:
    """The columns that `schema` has are read as it says, and the others as their cells show."""
    with open_file(path, options if schema is None else for_plan(options, schema)) as source:
        saved = source.whole()
    later = LaterFile(source, options, schema or Schema(()), [saved])
    values = later.values(saved)
    new = [name for name in later.columns if name not in values]
    found = settle({name: examine(saved[name], source, options) for name in new}, source, options)
    for name, each in found.items():
        is_nominal = name in source.nominal and each.form != "date"
        form: Form = "text" if is_nominal else each.form
        values[name] = replace(each.reading, tidied=True).column(saved[name], form)[0]
    found |= {name: replace(each, planned=True) for name, each in later.findings.items()}
    for name in source.zones.keys() & found.keys():
        found[name] = replace(found[name], zone=unless_utc(source.zones[name]))
    columns = {name: _typed(values.pop(name), found[name].form) for name in later.columns}
    table = pd.DataFrame(columns, copy=False)
    for name in source.nominal.intersection(new):
        table[name] = table[name].astype("category")
    attach(table, found, source.notes + source.doubts, source.labels)
    warn_of(source.label, source.doubts, found)
    return table


def _typed(values: Values, form: Form) -> pd.Series:
    if values.dtype == object:
        return as_series(values, "text")
    if form == "boolean":
        return pd.Series(values).astype("boolean" if np.isnan(values).any() else bool)
    if form == "number" and are_integers(values):
        return pd.Series(values.astype(np.int64))
    return as_series(values, form)
