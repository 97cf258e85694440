"""The "categorical" output, whose categories LightGBM, XGBoost and CatBoost take as they are."""

import numpy as np
import pandas as pd

from featwright.encoding import Encoding
from featwright.formulas import LARGEST
from featwright.kinds import Values
from featwright.plan.extents import Levels
from featwright.plan.value import PlanValue
from featwright.tables.cells.reading import spell

# CatBoost refuses a missing category, so these are categories too.
OTHER, BLANK = "(other)", "(blank)"


def categorical_column(plan: PlanValue, name: str, values: Values) -> pd.Series:
    """Every batch gets the same categories in the same order, since some models go by codes."""
    levels = _levels(plan, name)
    if levels is None:
        return pd.Series(values.clip(-LARGEST, LARGEST), copy=False)
    labels = [level if isinstance(level, str) else spell(level) for level in levels]
    categories = pd.Index(list(dict.fromkeys([*labels, OTHER, BLANK])), dtype=object)
    found = pd.Index(levels, dtype=values.dtype).get_indexer(pd.Index(values, dtype=values.dtype))
    codes = np.where(found < 0, categories.get_loc(OTHER), found)
    codes[pd.isna(values)] = categories.get_loc(BLANK)
    return pd.Series(pd.Categorical.from_codes(codes, categories))


def _levels(plan: PlanValue, name: str) -> tuple[str | float, ...] | None:
    """None for a number. An encoding's levels are in order, but a one-hot one may lack some."""
    encoding, extent = plan.encodings.get(name, Encoding(0.0)), plan.extents.get(name)
    if isinstance(extent, Levels) and (encoding.levels is None or encoding.one_hot):
        return extent.known
    return encoding.levels
