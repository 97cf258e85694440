"""A user's own operators. The samples name these functions, so they keep their names and module."""

import numpy as np
import pandas as pd

from featwright import Operator
from featwright.formulas import Lookup


def fit_medians(values, key):
    medians = pd.Series(values).groupby(key).median()
    return Lookup((medians.index.to_numpy(object),), medians.to_numpy(), 0.0)


def minus_median(medians, values, key):
    return values - medians(key)


def fit_largest(values):
    return {"largest": float(np.nanmax(values))}


def over_largest(state, values):
    return values / state["largest"]


def over_largest_sql(state, values):
    return f"{values} / {state['largest']}"


OWN = [
    Operator(
        "hypot",
        np.hypot,
        inputs=("number", "number"),
        sql="SQRT({0} * {0} + {1} * {1})",
        wording="the length of ({0}, {1})",
        commutative=True,
    ),
    Operator(
        "minus_median",
        minus_median,
        inputs=("number", "category"),
        fit=fit_medians,
        sql="{0} - {lookup}",
    ),
    Operator("over_largest", over_largest, fit=fit_largest, sql=over_largest_sql),
]
