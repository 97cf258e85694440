"""Given formulas, as a scikit-learn transformer that searches for nothing."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np

from featwright.api.fitting import given_features, plan_for, plans_in, with_target_named
from featwright.api.plan import Tables
from featwright.api.saved_model import for_later_rows, per_exposure, refitted
from featwright.api.settings import TaskSettings, as_list
from featwright.api.task import Task
from featwright.api.transformer import PlanTransformer
from featwright.data import Schema
from featwright.data.database import Database
from featwright.data.related import Past, Related
from featwright.data.timing import Duration
from featwright.errors import InputError
from featwright.formulas import Operator, Target, uses_target, windows_in
from featwright.global_state import thread_warnings
from featwright.knowledge import Understanding, understand
from featwright.plan.editing import Given, check_name, listed, trimmed
from featwright.plan.model import with_terms_as_features
from featwright.plan.value import Feature, Output, checked_output
from featwright.search.models.model import wants_one_hot


class Formulas(PlanTransformer):
    """Fits the formulas that you give, or those of a plan. It adds and removes none.

    Where a setting is None, a plan's own is used, and otherwise the default of `FeatureSearch`.
    The knowledge graph is asked only for a fact or a holiday, so a formula that you write gets no
    unit. One may use the name of another before it.

    Examples:
        >>> import pandas as pd
        >>> people = pd.DataFrame({"weight": [81.0, 64.0], "height": [1.8, 1.6]})
        >>> Formulas({"bmi": "weight / square(height)"}).fit_transform(people)
           weight  height   bmi
        0    81.0     1.8  25.0
        1    64.0     1.6  25.0

    Args:
        formulas: A list of formulas, a dictionary of them by name, a `Plan`, or a list that mixes
            those. A plan brings its names, its dropped columns and how it reads each column. That
            of a readable model comes alone, and has its effects fitted again for the same terms.
        model: What the numeric output is for. Any model that is not made of trees gets one-hot
            categories, and features clipped to their training range.
        task: "classification" or "regression".
        time: The column that orders the rows. A row's target means then use only earlier rows.
        past: A `Past`, for windows over the table's own earlier rows. A plan needs none.
        related: A `Database` or a list of `Related`, for windows over other tables. A plan needs
            only the tables, which `fit` also takes.
        columns: `{name: {"kind": ...}}` overrides guesses, where there is no plan.
        operators: Your own `Operator` records, if a written formula uses them.
        output: "numeric", "table", "new" or "categorical", as in `FeatureSearch`.
        random_state: The seed of the folds that cross-fit.
        label_span: How long after a row's time its target is known, as in `FeatureSearch`.
        horizon: How long before its time a row is predicted.
        split: "auto" or "random": how the rows are split to cross-fit.

    Attributes:
        plan_: The fitted formulas, as a `Plan`.
        n_features_in_: The number of columns at fit.
        feature_names_in_: Their names, if X had names.
    """

    def __init__(
        self,
        formulas: Given = (),
        *,
        model: Any = None,
        task: Literal["auto", "classification", "regression"] = "auto",
        time: str | int | None = None,
        past: Past | None = None,
        related: Sequence[Related] | Database | None = None,
        columns: Mapping[str, Mapping[str, str]] | None = None,
        operators: Sequence[Operator] | None = None,
        output: Output | None = None,
        random_state: int | np.random.RandomState | None = 0,
        label_span: Duration | None = None,
        horizon: Duration | None = None,
        split: Literal["auto", "random"] | None = None,
    ) -> None:
        self.formulas = formulas
        self.model = model
        self.task = task
        self.time = time
        self.past = past
        self.related = related
        self.columns = columns
        self.operators = operators
        self.output = output
        self.random_state = random_state
        self.label_span = label_span
        self.horizon = horizon
        self.split = split

    def fit(
        self,
        X: Any,
        y: Any = None,
        groups: Any = None,
        sample_weight: Any = None,
        tables: Tables = None,
        allow_stale: bool = False,
        exposure: Any = None,
    ) -> Self:
        """Learn what the formulas need from these rows. Only some formulas need y.

        X may be a `Question`, which brings its own target, time and tables.

        Args:
            groups: A label for each row. A row's target means never come from its own group.
            sample_weight: Counts in target means and text scores, and a row of weight 0 sets no
                feature's range. Other statistics count every row alike.
            tables: The other tables by name. X with y is added to any "past".
            allow_stale: Refit a plan even on a table that ended long before these rows.
            exposure: Each row's, to refit a readable model that was fitted with one.
        """
        self._fit(X, y, groups, sample_weight, tables, allow_stale, exposure)
        return self

    def fit_transform(
        self,
        X: Any,
        y: Any = None,
        groups: Any = None,
        sample_weight: Any = None,
        tables: Tables = None,
        allow_stale: bool = False,
        exposure: Any = None,
    ) -> Any:
        """Fit, and transform the training rows with target means and scores cross-fitted.

        `groups`, `sample_weight`, `tables`, `allow_stale` and `exposure` are as in `fit`.
        """
        task = self._fit(X, y, groups, sample_weight, tables, allow_stale, exposure)
        return self._training_table(task)

    def _fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        sample_weight: Any = None,
        tables: Tables = None,
        allow_stale: bool = False,
        exposure: Any = None,
    ) -> Task[Any]:
        checked_output(self.output or "numeric")
        settings = TaskSettings(
            model=self.model,
            task=self.task,
            time=self.time,
            label_span=self.label_span,
            horizon=self.horizon,
            split=self.split,
            past=self.past,
            related=self.related,
            columns=self.columns,
            random_state=self.random_state,
        )
        plans = plans_in(self.formulas)
        if self.columns and plans:
            raise InputError("A plan reads each column as it always has, so it takes no columns=.")
        model = next((each for each in plans if each.is_model), None)
        if model and (len(list(listed(self.formulas))) > 1 or self.model is not None):
            raise InputError(
                "A readable model is refitted as it is, with no other formula or model. To add a "
                "term, fit a readable model with keep=[plan, formula] (fit --readable --keep)."
            )
        y, sample_weight = per_exposure(model, y, exposure, sample_weight)
        plans = [for_later_rows(each, "refitted") for each in plans]
        job = "refit" if model else "target means"
        task = Task(settings, X, y, groups, sample_weight, tables=tables, plans=plans, job=job)
        given = with_terms_as_features(model) if model else self.formulas
        features, old = self._features(given, task), task.plan
        if not allow_stale:
            task.check_feeds(windows_in(each.formula for each in features))
        if model:
            model = replace(model, output=self.output or model.output)
            self._hold(refitted(model, features, task), task, task.tables)
            return task
        one_hot = (
            bool(old and old.training.one_hot) if self.model is None else wants_one_hot(self.model)
        )
        target = _target_for(features, task)
        classes = target.classes if target else ()
        plan = plan_for(
            task,
            [with_target_named(feature, task, classes) for feature in features],
            target,
            task.splitting if any(uses_target(each.formula) for each in features) else None,
            output=self.output or (old.output if old else "numeric"),
            one_hot=one_hot,
            status="refitted" if old else "not validated",
        )
        self._hold(trimmed(plan, plan.status), task, task.tables)
        return task

    def _features(self, given: Given, task: Task[TaskSettings]) -> list[Feature]:
        schema, links = task.schema, task.links

        def understanding() -> Understanding:
            return understand(Schema(tuple(schema[name] for name in task.columns)), task.columns)

        operators = as_list(self.operators)
        try:
            features = given_features(given, schema, links, operators, understanding)
        except InputError as error:
            if not task.is_array:
                raise
            array = f"X is an array of {len(task.names)} feature(s), which are named from x0 on."
            raise InputError(f"{array} {error}") from None
        for feature in features:
            check_name(feature.name, [task.target_name or ""])
        return features


def _target_for(features: Sequence[Feature], task: Task[TaskSettings]) -> Target | None:
    """Where no feature learns from the target, it only helps to fill blanks, so any y will do."""
    if learners := [feature.name for feature in features if uses_target(feature.formula)]:
        if task.y is None:
            raise InputError(f"{learners[0]!r} is learnt from the target, so fit needs y.")
        return task.target
    with suppress(InputError), thread_warnings("ignore"):
        return task.target
    return None
