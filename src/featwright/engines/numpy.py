"""Applying a plan to a table."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from featwright.data import as_frame, like_input
from featwright.data.cells.reading import as_series, spell
from featwright.data.frames import with_index, with_text_names
from featwright.data.sources.frame import MAIN, FrameSource
from featwright.engines.dask import values_anywhere
from featwright.engines.opening import open_tables
from featwright.errors import LeakWarning, warn_caller
from featwright.formulas import LARGEST, Call, calls, evaluate, inputs, uses_target
from featwright.kinds import Columns, Kind, Values
from featwright.plan.encoding import Encoding
from featwright.plan.training import Levels
from featwright.plan.value import Feature, Output, PlanValue, result_kind


def frame_of(X: Any) -> pd.DataFrame:
    has_no_rows = isinstance(X, pd.DataFrame) and len(X) == 0
    return with_index(with_text_names(X).reset_index(drop=True) if has_no_rows else as_frame(X), X)


def windows_of(plan: PlanValue, frame: pd.DataFrame, tables: Mapping[str, Any] | None) -> Columns:
    """The values of the plan's windows for these rows."""
    if plan.links is None:
        return {}
    opened = open_tables(plan.links, tables)
    return values_anywhere(plan.windows, plan.links, FrameSource(frame, MAIN), opened)


def transformed(
    plan: PlanValue,
    X: Any,
    output: Output,
    tables: Mapping[str, Any] | None,
    windows: Columns | None = None,
) -> Any:
    """For a table in memory. Its `windows` are computed from `tables`, unless they are given."""
    frame = frame_of(X)
    batch = Batch(plan, frame, windows or windows_of(plan, frame, tables))
    batch.warn_if_training_rows()
    return batch.like(X, output)


class Batch:
    """Some rows under a plan. `values` holds the windows, the features, and the columns read."""

    def __init__(self, plan: PlanValue, frame: pd.DataFrame, windows: Columns) -> None:
        self.plan, self.frame = plan, frame
        self.values: dict[str, Values] = dict(windows)
        for feature in plan.features:
            columns = self.read(inputs(feature.formula))
            computed = evaluate(feature.formula, columns, plan.states)
            warn_of_unknown_years(feature, columns, plan.states)
            self.values[feature.name] = feature.clipped(computed)

    def read(self, names: Iterable[str]) -> dict[str, Values]:
        wanted = list(names)
        unread = [name for name in wanted if name not in self.values]
        self.values.update(self.plan.schema.values(self.frame, unread))
        return {name: self.values[name] for name in wanted}

    def result(self, output: Output) -> pd.DataFrame:
        if output != "new":
            self._warn_of_taken_names()
        if output == "categorical":
            columns = self.read(self.plan.output_names(output)).items()
            return pd.DataFrame({n: categorical_column(self.plan, n, v) for n, v in columns})
        return self._numeric() if output == "numeric" else self._typed(output)

    def like(self, X: Any, output: Output) -> Any:
        """The result in the kind of table that X is."""
        return like_input(self.result(output), X, categories=output == "categorical")

    def warn_if_training_rows(self) -> None:
        fingerprint = self.plan.fingerprint
        if fingerprint is None or self.frame.empty:
            return
        present = self.plan.schema.present(fingerprint.columns, self.frame.columns)
        if len(present) == len(fingerprint.columns) and fingerprint.matches(self.read(present)):
            leaky = [f.name for f in self.plan.features if uses_target(f.formula)]
            warn_caller(
                f"These are the rows that the plan was fitted on, so each row's own target is in "
                f"{', '.join(leaky)}, and a model trained on them will look better than it is. "
                "For training rows use fit_transform, or `featwright fit --features-out`.",
                LeakWarning,
            )

    def _warn_of_taken_names(self) -> None:
        taken = [f.name for f in self.plan.features if f.name in self.frame.columns]
        if taken:
            warn_caller(
                f"The table already has {', '.join(map(repr, taken))}. The result holds the "
                "plan's feature of that name, computed afresh, and not the table's column."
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
