"""Noticing dates that lie outside the years whose holidays a plan holds."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from featwright.errors import warn_caller
from featwright.formulas import Call, calls, evaluate, inputs
from featwright.kinds import Columns
from featwright.plan.feature import Feature


def holiday_calls(feature: Feature) -> list[Call]:
    names = ("is_holiday", "is_local_holiday")
    return [call for call in calls(feature.formula) if call.operator.name in names]


def warn_of_unknown_years(feature: Feature, columns: Columns, states: Mapping[Call, Any]) -> None:
    for call in holiday_calls(feature):
        is_given = np.all([pd.notna(columns[name]) for name in inputs(call)], axis=0)
        if rows := np.count_nonzero(is_given & np.isnan(evaluate(call, columns, states))):
            warn_caller(
                f"{feature.name!r} has no calendar of holidays for {rows:,} of the rows, so "
                "whether they are holidays is left blank. A plan holds the holidays of the "
                "places and years that it was fitted on, and of ten years more."
            )
            return
