"""Applying a plan to a table."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from featwright.errors import LeakWarning, warn_caller
from featwright.formulas import evaluate, inputs, uses_target
from featwright.kinds import Columns, Kind, Values
from featwright.plan.calendars import warn_of_unknown_years
from featwright.plan.categorical import categorical_column
from featwright.plan.feature import Feature, Output, result_kind
from featwright.plan.value import PlanValue
from featwright.relations.opening import open_tables
from featwright.relations.rows import MAIN, Rows
from featwright.relations.spreading import values_anywhere
from featwright.tables import as_frame, like_input
from featwright.tables.cells.reading import as_series
from featwright.tables.frames import with_index, with_text_names


def frame_of(X: Any) -> pd.DataFrame:
    has_no_rows = isinstance(X, pd.DataFrame) and len(X) == 0
    return with_index(with_text_names(X).reset_index(drop=True) if has_no_rows else as_frame(X), X)


def windows_of(plan: PlanValue, frame: pd.DataFrame, tables: Mapping[str, Any] | None) -> Columns:
    """The values of the plan's windows for these rows."""
    if plan.links is None:
        return {}
    opened = open_tables(plan.links, tables)
    return values_anywhere(plan.windows, plan.links, Rows(frame, MAIN), opened)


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
