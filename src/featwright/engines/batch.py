"""Compute a plan's features for rows in memory, and give them in each form of output."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from featwright.data import like_input
from featwright.data.cells.reading import as_series, spell
from featwright.data.sources import main_source
from featwright.errors import InputError, LeakWarning, warn_caller
from featwright.formulas import (
    LARGEST,
    Call,
    Evaluator,
    Formula,
    calls,
    evaluate,
    inputs,
    uses_target,
)
from featwright.kinds import Columns, Kind, Values
from featwright.plan.drift import check_meaning
from featwright.plan.encoding import Encoding
from featwright.plan.training import ALL_TRAINING_ROWS, Levels, has_same_ranges
from featwright.plan.value import Feature, Output, PlanValue, result_kind

# The categories of values that training did not have. CatBoost refuses a missing one.
OTHER, BLANK = "(other)", "(blank)"


def transform_with(plan: PlanValue, X: Any, windows: Columns, output: Output) -> Any:
    """The plan's output for rows in memory, whose windows are computed already."""
    batch = Batch(plan, main_source(X).frame, windows)
    batch.warn_if_training_rows()
    return batch.like(X, output)


class Batch:
    """A plan's features for some rows, given their `known` windows and any columns already read.

    Attributes:
        values: The windows, the features, and the columns read so far.
    """

    def __init__(self, plan: PlanValue, frame: pd.DataFrame, known: Columns) -> None:
        self.plan, self.frame = plan, frame
        self.values: dict[str, Values] = dict(known)
        earlier: dict[Formula, Values] = {}
        for feature in plan.features:
            columns = self.read(inputs(feature.formula))
            computed = Evaluator(columns, plan.states, known=earlier)(feature.formula)
            earlier[feature.formula] = computed
            warn_of_unknown_years(feature, columns, plan.states)
            self.values[feature.name] = feature.clipped(computed)

    def read(self, names: Iterable[str]) -> dict[str, Values]:
        wanted = list(names)
        unread = [name for name in wanted if name not in self.values]
        self.values.update(self.plan.schema.values(self.frame, unread))
        for name in unread:
            check_meaning(self.plan, self.frame, name, self.values[name])
        return {name: self.values[name] for name in wanted}

    def result(self, output: Output) -> pd.DataFrame:
        if output == "table":
            self._check_names_are_free()
        if output == "categorical":
            columns = self.read(self.plan.output_names(output)).items()
            return pd.DataFrame({n: categorical_column(self.plan, n, v) for n, v in columns})
        return self._numeric() if output == "numeric" else self._typed(output)

    def like(self, X: Any, output: Output) -> Any:
        """The result in the kind of table that X is."""
        return like_input(self.result(output), X, categories=output == "categorical")

    def training_share(self) -> float:
        """About how many of these rows the plan was fitted on."""
        plan, fingerprint = self.plan, self.plan.training.fingerprint
        if fingerprint is None:
            values = self.read(plan.schema.present(plan.extents, self.frame.columns))
            return float(has_same_ranges(values, plan.extents))
        present = plan.schema.present(fingerprint.columns, self.frame.columns)
        is_whole = len(present) == len(fingerprint.columns)
        return fingerprint.share_of(self.read(present)) if is_whole else 0.0

    def warn_if_training_rows(self) -> None:
        leaky = [f.name for f in self.plan.features if uses_target(f.formula)]
        is_at_risk = bool(leaky) and not (self.frame.empty or self.plan.is_model)
        if is_at_risk and self.training_share() >= ALL_TRAINING_ROWS:
            warn_caller(
                f"These are the rows that the plan was fitted on, so each row's own target is in "
                f"{', '.join(leaky)}, and a model trained on them will look better than it is. "
                "For training rows use fit_transform, or `featwright fit --features-out`.",
                LeakWarning,
            )

    def _check_names_are_free(self) -> None:
        if taken := [f.name for f in self.plan.features if f.name in self.frame.columns]:
            raise InputError(
                f"The table already has a column {taken[0]!r}, which is also a feature of the "
                "plan. Has the plan been applied to it before? Remove or rename that column."
            )

    def _numeric(self) -> pd.DataFrame:
        names = self.plan.output_names("numeric")
        matrix, start = np.empty((len(self.frame), len(names)), order="F"), 0
        for block in self.plan.blocks:
            values = self.read([block.source])[block.source]
            matrix[:, start : start + len(block.names)] = block.encoding(values)
            start += len(block.names)
        return pd.DataFrame(matrix, columns=names, copy=False)

    def _typed(self, output: Output) -> pd.DataFrame:
        schema = self.plan.schema
        kept = [
            name
            for name in self.plan.kept_columns(output)
            if schema[name].kind.usable or schema.present([name], self.frame.columns)
        ]
        columns = dict(schema.typed(self.frame, kept).items()) if kept else {}
        features = {feature.name: self._series(feature) for feature in self.plan.features}
        return pd.DataFrame(columns | features, index=self.frame.index)

    def _series(self, feature: Feature) -> pd.Series:
        values = self.values[feature.name]
        if values.dtype == object:
            return as_series(values, "text")
        is_date = result_kind(feature.formula, self.plan.leaves) is Kind.DATE
        return as_series(values, "date" if is_date else "number")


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
