"""The target against each feature, small enough to keep for a report."""

import numpy as np
import pandas as pd

from featwright.formulas import Formula, uses_target
from featwright.scoring.dataset import Dataset
from featwright.scoring.fold import training_values
from featwright.scoring.folds import Folds

_BANDS = 12


def profiled_class(data: Dataset) -> int:
    """The second of two classes, or the commonest of several."""
    return 1 if data.class_count == 2 else int(data.truth.sum(axis=0).argmax())


def profile(formula: Formula, data: Dataset, folds: Folds) -> pd.DataFrame:
    inner = folds.cross_fitting(data) if uses_target(formula) else []
    values = pd.Series(training_values(*data.for_formula(formula), inner))
    table = pd.DataFrame({"value": values, "y": data.truth[:, profiled_class(data)]}).dropna()
    bands = min(_BANDS, max(len(table) // 25, 3))
    if values.dtype.kind != "f":
        band = table["value"].where(table["value"].isin(values.value_counts().index[:_BANDS]))
    elif values.nunique() <= _BANDS:
        band = table["value"]
    else:
        band = np.ceil(table["value"].rank(pct=True) * bands)
    return (
        table.groupby(band.to_numpy())
        .agg(
            value=("value", "median" if values.dtype.kind == "f" else "first"),
            rows=("y", "size"),
            mean=("y", "mean"),
            error=("y", "sem"),
        )
        .fillna({"error": 0.0})
        .reset_index(drop=True)
    )
