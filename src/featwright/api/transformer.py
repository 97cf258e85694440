"""What every scikit-learn transformer that holds a plan does alike."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from sklearn.base import TransformerMixin

from featwright.api.fitting import cross_fitted_features, training_table
from featwright.api.plan import Plan, Tables
from featwright.api.plan_holder import PlanHolder
from featwright.api.task import Task
from featwright.api.training_rows import TrainingRows
from featwright.data import like_input
from featwright.data.sources.dask import is_lazy
from featwright.errors import InputError
from featwright.formulas import (
    Column,
    Formula,
    abbreviated,
    suggest_name,
    unique_names,
    uses_target,
)
from featwright.kinds import Values
from featwright.plan.value import KEPT


class PlanTransformer(TransformerMixin, PlanHolder):
    _training_rows: TrainingRows | None = None
    _fit: Callable[..., Task[Any]]

    def transform(self, X: Any, tables: Tables = None, allow_stale: bool = False) -> Any:
        """The kept columns and the features, in the kind of table that X is.

        A row that it was fitted on gets the values that `fit_transform` gave it.

        Args:
            tables: A `Database` or other tables by name, in place of those that it was fitted with.
                "past" is the rows so far, with their target under the name that y had.
            allow_stale: Take even a table that ended long before these rows.
        """
        plan, table = self._fitted_plan(), self._named(X)
        tables = self._tables_with_past(table, tables, allow_stale)
        if self._training_rows is None or is_lazy(table):
            result = plan.transform(table, tables=tables, allow_stale=allow_stale)
        else:
            batch = self._batch(table, tables, allow_stale)
            self._training_rows.restore(batch, X)
            result = batch.like(table, plan.output)
        return result if table is X else like_input(result, X)

    def get_feature_names_out(self, input_features: Iterable[str] | None = None) -> Values:
        """The columns of what `transform` gives. `input_features` names those of an array."""
        plan, names = self._fitted_plan(), self._names
        given = names if input_features is None else list(input_features)
        if hasattr(self, "feature_names_in_") and given != names:
            raise InputError("input_features is not equal to feature_names_in_.")
        if len(given) != len(names):
            raise InputError(f"input_features should have length equal to {len(names)}.")
        return np.array(_output_names_for(plan, dict(zip(names, given, strict=True))), dtype=object)

    def _hold(self, plan: Plan, task: Task[Any], tables: Mapping[str, Any]) -> None:
        super()._hold(plan, task, tables)
        learnt = cross_fitted_features(task, plan)
        self._training_rows = (
            TrainingRows.of(plan, task.X, task.columns, learnt) if learnt else None
        )

    def _training_table(self, task: Task[Any]) -> Any:
        if task.origin and (question := task.origin.sampled):
            return self.transform(question.training_rows()[0])
        if not is_lazy(task.X):
            learnt = self._training_rows.values if self._training_rows else {}
            return training_table(task, self.plan_, learnt=learnt)
        if leaky := [each.name for each in self.plan_.features if uses_target(each.formula)]:
            raise InputError(
                f"{', '.join(leaky)} must be cross-fitted on training rows, which cannot be done "
                "lazily. The plan is fitted: call transform on other rows. Or pass X.compute(), "
                "or do without target means and text scores."
            )
        return self.transform(task.X)

    def __getstate__(self) -> dict[str, Any]:
        rows = self._training_rows
        return super().__getstate__() | ({"_training_rows": rows.plain()} if rows else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if fields := vars(self).get("_training_rows"):
            self._training_rows = TrainingRows(**fields)


def fit_task(transformer: PlanTransformer, X: Any, y: Any, **arguments: Any) -> Task[Any]:
    """Fit as `fit` does, and return the task, on whose rows any plan can be cross-fitted."""
    return transformer._fit(X, y, **arguments)


def _output_names_for(plan: Plan, renamed: Mapping[str, str]) -> list[str]:
    """The plan's outputs, had its columns been called as `renamed` says. An array has no names."""
    if all(old == new for old, new in renamed.items()):
        return plan.output_names()
    columns: dict[Formula, str] = {Column(old): str(new) for old, new in renamed.items()}
    wanted = {
        each.name: suggest_name(abbreviated(each.formula, columns), columns.values())
        for each in plan.features
        if each.name == suggest_name(each.formula, renamed) or each.source not in ("user", KEPT)
    }
    for block in plan.blocks if plan.output == "numeric" else ():
        stem = wanted.get(block.source) or renamed.get(block.source)
        if stem and block.encoding.one_hot:
            wanted |= {name: name.replace(block.source, stem, 1) for name in block.names}
    made = dict(zip(wanted, unique_names(wanted.values(), columns.values()), strict=True))
    return [made.get(name) or renamed.get(name, name) for name in plan.output_names()]
