"""Formulas with their fitted state: applied to tables and rows, saved, and exported."""

from featwright.plan.dialects import DIALECTS
from featwright.plan.drift import Drift
from featwright.plan.feature import Feature, Output, Status
from featwright.plan.fitting import cross_fitted, fit_plan, select_features
from featwright.plan.plan import Plan

__all__ = [
    "DIALECTS",
    "Drift",
    "Feature",
    "Output",
    "Plan",
    "Status",
    "cross_fitted",
    "fit_plan",
    "select_features",
]
