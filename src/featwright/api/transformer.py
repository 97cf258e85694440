"""What every scikit-learn transformer that holds a plan does alike."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from featwright.api.labels import output_names_for
from featwright.api.lazy import is_lazy
from featwright.api.plan import Plan
from featwright.data import as_frame, like_input
from featwright.data.sources.frame import FrameSource
from featwright.engines.numpy import frame_of
from featwright.engines.opening import check_names, warn_if_stale
from featwright.errors import FeatwrightError, InputError
from featwright.formulas import uses_target
from featwright.formulas.window import PAST
from featwright.kinds import Values


class UnfittedError(FeatwrightError, NotFittedError):
    """A transformer was used before `fit`."""


class PlanTransformer(TransformerMixin, BaseEstimator):
    plan_: Plan
    # The columns at fit. Older pickles lack this, and their plans know every column.
    _names: Sequence[str] = ()

    def transform(self, X: Any, tables: Mapping[str, Any] | None = None) -> Any:
        """The kept columns and the features, in the kind of table that X is.

        Args:
            tables: Other tables by name, in place of those that it was fitted with. "past" is the
                rows so far, with their target under the name that y had.
        """
        plan, table = self._fitted_plan(), self._named(X)
        result = plan.transform(table, tables=self._tables(table, tables))
        return result if table is X else like_input(result, X)

    def get_feature_names_out(self, input_features: Iterable[str] | None = None) -> Values:
        """The columns of what `transform` gives."""
        plan, names = self._fitted_plan(), self._columns_at_fit()
        given = names if input_features is None else list(input_features)
        if hasattr(self, "feature_names_in_") and given != names:
            raise InputError("input_features is not equal to feature_names_in_.")
        if len(given) != len(names):
            raise InputError(f"input_features should have length equal to {len(names)}.")
        return np.array(output_names_for(plan, dict(zip(names, given, strict=True))), dtype=object)

    def _own_tables(self) -> dict[str, Any]:
        """The other tables that it was fitted with."""
        raise NotImplementedError

    def _hold(self, plan: Plan, X: Any, names: Sequence[str]) -> None:
        self.plan_, self._names = plan, names
        self.n_features_in_ = len(names)
        self._by_position = not hasattr(X, "columns")
        if hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns):
            self.feature_names_in_ = np.array(names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _fitted_plan(self) -> Plan:
        if not hasattr(self, "plan_"):
            raise UnfittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        return self.plan_

    def _columns_at_fit(self) -> list[str]:
        return list(self._names or self.plan_.schema.given)

    def _lazy_training_table(self, X: Any) -> Any:
        if leaky := [each.name for each in self.plan_.features if uses_target(each.formula)]:
            raise InputError(
                f"{', '.join(leaky)} must be cross-fitted on training rows, which cannot be done "
                "lazily. The plan is fitted: call transform on other rows. Or pass X.compute(), "
                "or do without target means and text scores."
            )
        return self.transform(X)

    def _tables(self, X: Any, given: Mapping[str, Any] | None) -> dict[str, Any]:
        own = self._own_tables()
        check_names(given, own)
        links, history = self.plan_.links, own.get(PAST)
        if (
            isinstance(history, FrameSource)
            and PAST not in (given or {})
            and links
            and not is_lazy(X)
        ):
            warn_if_stale(links, history, frame_of(X))
        return {**own, **(given or {})}

    def _named(self, X: Any) -> Any:
        """X itself where its columns go by name, and otherwise a frame with the fitted names."""
        if hasattr(X, "columns") and not self._by_position:
            return X
        frame = as_frame(X)
        if frame.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return frame.set_axis(self._columns_at_fit(), axis=1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
