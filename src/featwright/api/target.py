"""Reading the target, the groups and the weights, however they were given."""

import re
from typing import Any, Literal, TypeAlias

import narwhals as nw
import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from featwright.data.cells.reading import Reading
from featwright.data.form_guessing import survey, tally
from featwright.data.frames import unmasked
from featwright.data.names import words as words_of
from featwright.data.notation_guessing import find_notation
from featwright.errors import InputError, warn_caller
from featwright.formulas import Target, group_codes
from featwright.kinds import Floats, Indices, Values

TaskKind: TypeAlias = Literal["auto", "classification", "regression"]

MAX_GUESSED_CLASSES = 10
MAX_CLASSES = 200
# Beyond this, sums of squared errors overflow.
_LARGEST = 1e100
_COUNT_WORDS = {
    "count",
    "counts",
    "cnt",
    "n",
    "nb",
    "num",
    "claims",
    "visits",
    "events",
    "accidents",
}


def read_target(
    y: Any, rows: int, task: TaskKind, name: str | None = None
) -> tuple[Target, Values | None]:
    """The target, with NaN where it is blank, and its class labels if it has any."""
    if y is None:
        raise InputError("This requires y to be passed, but the target y is None.")
    series = one_column(y, rows, "y")
    is_declared = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype) or _is_categorical(y)
    if series.dtype == object and any(isinstance(cell, tuple | list) for cell in series.head(100)):
        raise InputError("The target holds several values for each row. Search on one at a time.")
    if series.dtype.kind == "m":
        series = series.dt.total_seconds()
    if series.dtype.kind in "Mc":
        raise InputError(f"The target holds {series.dtype} values. Give numbers or class labels.")
    if series.dtype.kind not in "biuf":
        series = series.astype(object)
        series = series.mask(series.map(lambda cell: isinstance(cell, str) and not cell.strip()))
    if series.isna().all():
        raise InputError("The target is blank on every row (y contains NaN only).")
    numbers = pd.to_numeric(series, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    is_blank = series.isna().to_numpy()
    if task != "classification" and (np.isnan(numbers) & ~is_blank).any():
        numbers, is_blank = _written_numbers(series) or (numbers, is_blank)
    if np.isinf(numbers).any():
        raise InputError("The target contains infinity. Remove those rows, or leave them blank.")
    words = series[np.isnan(numbers) & ~is_blank]
    if task == "auto":
        is_labelled = (is_declared or _has_padded_codes(series)) and series.nunique() <= MAX_CLASSES
        task = "classification" if is_labelled else _guess_task(numbers, words, name or "")
    if task == "classification":
        return _classes(series)
    if len(words):
        raise InputError(
            f"Regression needs a target of numbers, but it holds {words.iloc[0]!r}. "
            "Blank such cells, or set the task to classification."
        )
    if np.nanmin(numbers) == np.nanmax(numbers):
        value = np.nanmin(numbers)
        raise InputError(f"The target has one value only, {value:g}: {_why_unlearnable(rows)}")
    if np.nanmax(np.abs(numbers)) > _LARGEST:
        raise InputError(f"The target has values beyond {_LARGEST:g}. Rescale it, or take its log.")
    return Target(numbers), None


def name_of(y: Any) -> str | None:
    """The name of a series, or of a table's one column."""
    name = next(iter(y.columns), None) if hasattr(y, "columns") else getattr(y, "name", None)
    return None if name is None else str(name)


def _written_numbers(series: pd.Series) -> tuple[Floats, Values] | None:
    """Cells such as 12%, $1,930 or 1:23:45 as numbers, and where they are blank; if all are so."""
    cells = tally(series, Reading())[0]
    usual = survey(cells, "", Reading())
    found = find_notation(cells, "", Reading(), usual) or usual
    is_respelt = found.reading != Reading() or any("," in str(cell) for cell in cells)
    if found.form != "number" or found.strays or not is_respelt:
        return None
    for warning in found.warnings:
        warn_caller(f"In the target, {warning}.")
    numbers = found.reading.column(series, "number")[0]
    return numbers, np.isnan(numbers)


def _why_unlearnable(rows: int) -> str:
    return "there is only 1 sample." if rows == 1 else "there is nothing to learn."


def _is_categorical(y: Any) -> bool:
    """Whether y is declared as categories, in polars or in a table of one column."""
    native = nw.from_native(y, allow_series=True, eager_only=True, pass_through=True)
    dtypes = (
        native.schema.dtypes()
        if isinstance(native, nw.DataFrame)
        else [getattr(native, "dtype", None)]
    )
    return any(isinstance(dtype, nw.Categorical | nw.Enum) for dtype in dtypes)


def _has_padded_codes(series: pd.Series) -> bool:
    """Whether any cell has leading zeros, as the code 007 has and no quantity does."""
    cells = series.unique() if series.dtype == object else ()
    return any(isinstance(cell, str) and re.fullmatch(r"0\d+", cell.strip()) for cell in cells)


def _guess_task(numbers: Floats, words: pd.Series, name: str) -> TaskKind:
    levels, counts = np.unique_counts(numbers[~np.isnan(numbers)])
    if len(levels) > MAX_GUESSED_CLASSES and len(words) < len(numbers) / 2:
        return "regression"
    if len(words):
        return "classification"
    if np.any(levels % 1):
        return "regression"
    if len(levels) > 2 and levels[0] == 0 and _COUNT_WORDS.intersection(words_of(name)):
        return "regression"
    # Counts of rare events fall away steeply from 0, but so can classes that are numbered by size.
    if len(levels) > 3 and levels[0] == 0 and np.all(counts[1:3] < counts[:2] / 2):
        warn_caller(
            f"The target is taken as {len(levels)} classes, though it looks like a count. If it is "
            'one, set the task to regression, or use scoring="neg_mean_poisson_deviance".'
        )
    return "classification"


def _classes(series: pd.Series) -> tuple[Target, Values]:
    codes, found = pd.factorize(series, sort=True)
    labels = np.array(found.tolist())
    names = tuple(_class_name(label) for label in found.tolist())
    if len(names) == 1:
        why = _why_unlearnable(len(series))
        raise InputError(f"The target has one class only, {names[0]!r}: {why}")
    if labels.dtype.kind == "f" and (labels % 1).any() and len(names) > len(series) / 2:
        raise InputError(
            "The task, model or scoring is for classes, but the target is continuous: "
            f"{len(names):,} distinct numbers on {len(series):,} rows. "
            "If it is a quantity, set the task to regression."
        )
    if len(names) > MAX_CLASSES:
        raise InputError(
            f"The target has {len(names):,} classes, and the limit is {MAX_CLASSES}. "
            "If it is a quantity, set the task to regression."
        )
    lone = [names[code] for code in np.flatnonzero(np.bincount(codes[codes >= 0]) == 1)]
    if lone:
        warn_caller(f"These classes have a single row, so they cannot be learnt: {lone}.")
    return Target(np.where(codes < 0, np.nan, codes), classes=names), labels


def _class_name(label: object) -> str:
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)


def read_groups(groups: Any, rows: int) -> Indices | None:
    if groups is None:
        return None
    codes = group_codes([one_column(groups, rows, "groups").to_numpy()])
    if codes.max() < 3:
        raise InputError(f"groups has {codes.max() + 1} distinct values; validation needs 4.")
    return codes


def read_weights(sample_weight: Any, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = _amounts(one_column(sample_weight, rows, "sample_weight"), "weight")
    if not weights.any():
        raise InputError("Every sample weight is zero; at least one must be a non-zero number.")
    return weights


def read_exposure(exposure: Any, rows: int) -> Floats:
    return _amounts(one_column(exposure, rows, "exposure"), "exposure")


def _amounts(cells: pd.Series, noun: str) -> Floats:
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if not (np.isfinite(numbers) & (numbers >= 0)).all():
        raise InputError(f"Every {noun} must be a number, 0 or more, and none may be blank.")
    return numbers


def rate_and_weights(y: Any, exposure: Any, sample_weight: Any) -> tuple[pd.Series, Floats]:
    """The target for each unit of exposure, and the weights that then make it the same model."""
    if y is None or isinstance(exposure, str):
        raise InputError("exposure takes a value for each row of y, such as table['years'].")
    rows = len(y)
    units = read_exposure(exposure, rows)
    totals = read_target(y, rows, "regression")[0].values
    if count := np.count_nonzero((units == 0) & (np.abs(totals) > 0)):
        raise InputError(f"{count:,} rows have no exposure, and yet a target other than 0.")
    weights = read_weights(sample_weight, rows)
    rates = pd.Series(totals / np.where(units > 0, units, 1.0), name=name_of(y))
    return rates, units if weights is None else units * weights


def one_column(values: Any, rows: int, what: str) -> pd.Series:
    """Read one value for each row. Rows pair by position, so any index is dropped."""
    if isinstance(values, str):
        raise InputError(f"{what} takes a value for each row, such as table[{values!r}].")
    if not isinstance(values, pd.Series):
        values = unmasked(values)
        array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
        if array.dtype.names:
            raise InputError(
                f"{what} has the fields {', '.join(array.dtype.names)}, as a survival target does, "
                "and must hold one value for each row. Search on one field, or on whether the "
                "event came within a set time."
            )
        if array.ndim == 2 and array.shape[1] == 1:
            if isinstance(values, np.ndarray) and what == "y":
                message = "A column-vector y was passed when a 1d array was expected."
                warn_caller(message, DataConversionWarning)
            array = array[:, 0]
        if array.ndim != 1:
            raise InputError(f"{what} should be a 1d array, but its shape is {array.shape}.")
        values = pd.Series(array)
    if len(values) != rows:
        raise InputError(f"X has {rows:,} rows but {what} has {len(values):,}.")
    return values.reset_index(drop=True).infer_objects()
