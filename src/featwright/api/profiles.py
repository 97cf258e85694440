"""The target against each feature, small enough to keep for a report."""

import numpy as np
import pandas as pd

from featwright.formulas import Formula, uses_target
from featwright.search.dataset import Dataset
from featwright.search.folds import Folds
from featwright.search.scorer import training_values

_BANDS = 12


def profiled_class(data: Dataset) -> int:
    """The second of two classes, or the commonest of several."""
    return 1 if data.class_count == 2 else int(data.truth.sum(axis=0).argmax())


def profile(formula: Formula, data: Dataset, folds: Folds) -> pd.DataFrame:
    inner = folds.cross_fitting(data) if uses_target(formula) else []
    values = training_values(*data.for_formula(formula), inner)
    is_present = pd.notna(values)
    values, y = pd.Series(values[is_present]), data.truth[is_present, profiled_class(data)]
    is_text = values.dtype.kind != "f"
    if is_text:
        bands = values.where(values.isin(values.value_counts().index[:_BANDS]))
    elif values.nunique() <= _BANDS:
        bands = values
    else:
        bands = np.ceil(values.rank(pct=True) * min(_BANDS, max(len(values) // 25, 3)))
    codes, labels = pd.factorize(bands, sort=True)
    rows = []
    for code, label in enumerate(labels):
        middle = label if is_text else np.median(values.to_numpy()[codes == code])
        own = y[codes == code]
        rows.append((middle, len(own), own.mean(), own.std() / np.sqrt(max(len(own) - 1, 1))))
    return pd.DataFrame(rows, columns=["value", "rows", "mean", "error"])
