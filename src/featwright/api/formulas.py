"""Given formulas, as a scikit-learn transformer that searches for nothing."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np

from featwright.api.lazy import is_lazy
from featwright.api.refitting import Recipe, Refit, refit
from featwright.api.transformer import PlanTransformer
from featwright.data.related import Past, Related
from featwright.formulas import Operator
from featwright.plan.editing import Given
from featwright.plan.value import Output


class Formulas(PlanTransformer):
    """Fits the formulas that you give, or those of a plan. It adds and removes none.

    >>> import pandas as pd
    >>> people = pd.DataFrame({"weight": [81.0, 64.0], "height": [1.8, 1.6]})
    >>> Formulas({"bmi": "weight / square(height)"}).fit_transform(people)
       weight  height   bmi
    0    81.0     1.8  25.0
    1    64.0     1.6  25.0

    Where a setting is None, a plan's own is used, and otherwise the default of `FeatureSearch`.

    Args:
        formulas: A list of formulas, a dictionary of them by name, a `Plan`, or a list that mixes
            those. A plan brings its names, its dropped columns and how it reads each column.
        model: What the numeric output is for. Any model that is not made of trees gets one-hot
            categories, and features clipped to their training range.
        task: "classification" or "regression".
        time: The column that orders the rows. A row's target means then use only earlier rows.
        past: A `Past`, for windows over the table's own earlier rows. A plan needs none.
        related: A list of `Related`, for windows over other tables. A plan needs only the
            tables, which `fit` also takes.
        columns: `{name: {"kind": ...}}` overrides guesses, where there is no plan.
        operators: Your own `Operator` records, if a written formula uses them.
        output: "numeric", "table", "new" or "categorical", as in `FeatureSearch`.
        random_state: The seed of the folds that cross-fit.

    Attributes:
        plan_: The fitted formulas, with every export.
    """

    def __init__(
        self,
        formulas: Given = (),
        *,
        model: Any = None,
        task: Literal["auto", "classification", "regression"] = "auto",
        time: str | int | None = None,
        past: Past | None = None,
        related: Sequence[Related] | None = None,
        columns: Mapping[str, Mapping[str, str]] | None = None,
        operators: Sequence[Operator] | None = None,
        output: Output | None = None,
        random_state: int | np.random.RandomState | None = 0,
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

    def fit(
        self,
        X: Any,
        y: Any = None,
        groups: Any = None,
        sample_weight: Any = None,
        tables: Mapping[str, Any] | None = None,
    ) -> Self:
        """Learn what the formulas need from these rows. Only some formulas need y.

        Args:
            tables: The other tables by name. By default, "past" is X with y.
        """
        self._fit(X, y, groups, sample_weight, tables)
        return self

    def fit_transform(
        self,
        X: Any,
        y: Any = None,
        groups: Any = None,
        sample_weight: Any = None,
        tables: Mapping[str, Any] | None = None,
    ) -> Any:
        """Fit, and transform the training rows with target means and scores cross-fitted."""
        fitted = self._fit(X, y, groups, sample_weight, tables)
        return self._lazy_training_table(X) if is_lazy(X) else fitted.training_table(X)

    def _fit(self, X: Any, y: Any, groups: Any, sample_weight: Any, tables: Any) -> Refit:
        fitted = refit(Recipe(**self.get_params(deep=False)), X, y, groups, sample_weight, tables)
        self._hold(fitted.plan, X, fitted.names)
        self._fitted_with = fitted.tables
        return fitted

    def _own_tables(self) -> dict[str, Any]:
        return dict(self._fitted_with)
