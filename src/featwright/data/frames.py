"""Convert the user's table to a pandas frame, and a result back to the user's container."""

import sys
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from featwright.data.cells.reading import EXACT_INTEGERS
from featwright.data.limits import check_width
from featwright.data.names import numbered_repeats
from featwright.errors import InputError


def as_frame(X: Any) -> pd.DataFrame:
    """A view of X with unique text names and rows numbered from 0. X is never changed."""
    frame = _to_pandas(X)
    rows, columns = frame.shape
    if columns == 0 or rows == 0:
        what = "feature(s)" if columns == 0 else "sample(s)"
        raise InputError(
            f"The table has 0 {what} (shape={frame.shape}) while a minimum of 1 is required."
        )
    check_width(columns)
    frame.columns = pd.Index(numbered_repeats(map(str, frame.columns)))
    frame.index = pd.RangeIndex(rows)
    for name, dtype in frame.dtypes.items():
        if dtype.kind == "c":
            raise InputError(f"Complex data not supported, and column {name!r} holds some.")
    return frame


def with_text_names(table: pd.DataFrame) -> pd.DataFrame:
    """Make every name text. One of two levels becomes one, such as "('load', 'max')"."""
    renamed = table.copy(deep=False)
    renamed.columns = pd.Index([str(name) for name in table.columns])
    return renamed


def with_index(frame: pd.DataFrame, X: Any) -> pd.DataFrame:
    """The frame of X, and then as columns the levels of X's index that have a name or dates."""
    levels = {name: cells for name, cells in index_levels(X).items() if name not in frame.columns}
    if levels:
        frame = frame.copy(deep=False)
        for name, cells in levels.items():
            frame[name] = cells.array
    return frame


def index_levels(X: Any) -> dict[str, pd.Index]:
    """The levels of an index that have a name or dates. One with no name is called "index"."""
    if not isinstance(X, pd.DataFrame):
        return {}
    levels = (X.index.get_level_values(place) for place in range(X.index.nlevels))
    return {
        "index" if level.name is None else str(level.name): level
        for level in levels
        if level.name is not None or holds_dates(level)
    }


def holds_dates(level: pd.Index) -> bool:
    return level.dtype.kind == "M" or level.inferred_type in ("date", "datetime", "period")


def unmasked(array: Any) -> Any:
    """A masked array as a plain one, with a blank wherever it is masked."""
    if not np.ma.isMaskedArray(array):
        return array
    if not np.ma.is_masked(array):
        return array.data
    # Floats and times take None as their own blank.
    cells = array.data.astype(array.dtype if array.dtype.kind in "fmM" else object)
    cells[array.mask] = None
    return cells


def like_input(frame: pd.DataFrame, X: Any, *, categories: bool = False) -> Any:
    """A result in the kind of container that X was: pandas with X's index, polars, or an array.

    In polars a categorical column becomes text, unless its `categories` are to stay.
    """
    if isinstance(X, pd.DataFrame):
        result = frame.copy(deep=False)
        result.index = X.index
        return result
    if nw.dependencies.is_into_dataframe(X):
        backend = nw.get_native_namespace(X)
        columns = {name: _from_pandas(frame[name], backend) for name in frame.columns}
        for name in frame.select_dtypes("category").columns if categories else ():
            columns[name] = columns[name].cast(nw.Enum(list(frame[name].cat.categories)))
        native = {name: column.to_native() for name, column in columns.items()}
        return nw.from_dict(native, backend=backend).to_native()
    return frame if nw.dependencies.is_duckdb_relation(X) else frame.to_numpy()


def _to_pandas(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X.copy(deep=False)
    if nw.dependencies.is_duckdb_relation(X):
        from featwright.data.files.parquet import as_cells

        rows = X.to_arrow_table()
        cells = (as_cells(column.combine_chunks()) for column in rows.columns)
        return pd.DataFrame(dict(enumerate(cells))).set_axis(rows.column_names, axis=1)
    if nw.dependencies.is_into_dataframe(X):
        table = nw.from_native(X, eager_only=True)
        return pd.DataFrame({name: _column(table[name]) for name in table.columns}, copy=False)
    if nw.dependencies.is_polars_lazyframe(X):
        raise InputError("The table is a LazyFrame. Call its .collect() first.")
    sparse = sys.modules.get("scipy.sparse")
    if sparse and sparse.issparse(X):
        raise InputError("The table is sparse, which is not supported. Pass X.toarray().")
    if isinstance(X, list) and X and all(isinstance(row, dict) for row in X):
        return pd.DataFrame(X)
    return _from_array(X)


def _from_array(X: Any) -> pd.DataFrame:
    if np.ma.isMaskedArray(X) and X.dtype.names:
        return pd.DataFrame({name: unmasked(X[name]) for name in X.dtype.names}).infer_objects()
    X = unmasked(X)
    # A list may mix numbers with text, which NumPy would turn into text throughout.
    array = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
    if array.dtype.names:
        return pd.DataFrame(array)
    if array.ndim == 0:
        raise InputError(
            f"Expected a table (pandas, polars or a 2D array), got {type(X).__name__}. "
            "To read a file, use featwright.read_table."
        )
    if array.ndim != 2:
        raise InputError(
            f"Expected a 2D table with rows of one length, got a {array.ndim}D array. Reshape your "
            "data with .reshape(-1, 1) if it is one column, or .reshape(1, -1) if it is one row."
        )
    frame = pd.DataFrame(array, columns=[f"x{i}" for i in range(array.shape[1])], copy=False)
    return frame.infer_objects() if array.dtype == object else frame


def _column(series: nw.Series[Any]) -> Any:
    """Convert one column, keeping its order, its zone and every digit of its keys."""
    dtype = series.dtype
    if isinstance(dtype, nw.Enum):
        return pd.Categorical(series.to_list(), list(dtype.categories), ordered=True)
    if dtype == nw.Categorical:
        return pd.Categorical(series.to_list())
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        in_utc = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return pd.Series(in_utc.to_numpy()).dt.tz_localize("UTC").dt.tz_convert(dtype.time_zone)
    # NumPy would hold these as floats, which lose the last digits of a long key.
    has_gaps = dtype in (nw.Int64, nw.UInt64) and 0 < series.null_count() < len(series)
    if has_gaps and max(series.max(), -series.min()) >= EXACT_INTEGERS:
        return pd.array(series.to_list(), dtype=str(dtype))
    if series.dtype.is_nested():
        return pd.Series(series.to_list(), dtype=object)
    return series.to_numpy()


def _from_pandas(column: pd.Series, backend: Any) -> nw.Series[Any]:
    name = str(column.name)
    if not isinstance(column.dtype, np.dtype) or column.dtype == object:
        cells = [
            None if blank else str(cell) for cell, blank in zip(column, column.isna(), strict=True)
        ]
        return nw.new_series(name, cells, nw.String(), backend=backend)
    series = nw.new_series(name, column.to_numpy(), backend=backend)
    if column.dtype.kind != "f" or not column.hasnans:
        return series
    nulls = nw.new_series(name, [None] * len(column), series.dtype, backend=backend)
    return series.zip_with(~series.is_nan(), nulls)
