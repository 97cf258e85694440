"""What every scikit-learn estimator that holds a plan does alike."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from featwright.api.plan import Plan, Tables
from featwright.api.task import Task
from featwright.data import as_frame
from featwright.data.database import Database
from featwright.data.names import fold
from featwright.data.related import with_columns_of, with_later_rows
from featwright.data.sources import (
    FrameSource,
    Source,
    check_tables,
    main_source,
    open_source,
    open_sources,
)
from featwright.data.sources.dask import is_lazy
from featwright.engines import engine_for
from featwright.engines.batch import Batch
from featwright.errors import FeatwrightError, InputError
from featwright.formulas.window import PAST
from featwright.migrations import pickles
from featwright.pickling import Public
from featwright.plan.lineage import by_name


class UnfittedError(FeatwrightError, NotFittedError):
    """An estimator was used before `fit`."""


class PlanHolder(Public, BaseEstimator):
    plan_: Plan
    _database: Database | None = None

    def _hold(self, plan: Plan, task: Task[Any], tables: Mapping[str, Any]) -> None:
        """Keep what `transform` needs: the plan, the columns at fit and the other tables."""
        self.plan_, self._names, self._tables = plan, task.names, dict(tables)
        self._database = task.origin.database if task.origin else None
        if self._database:  # its tables are read again each time, and so are never out of date
            self._tables = {name: each for name, each in tables.items() if name == PAST}
        self.n_features_in_ = len(task.names)
        self._by_position = task.is_array
        if not task.is_array and all(isinstance(name, str) for name in task.X.columns):
            self.feature_names_in_ = np.array(task.names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _fitted_plan(self) -> Plan:
        if not hasattr(self, "plan_"):
            raise UnfittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        return self.plan_

    def _tables_with_past(self, table: Any, tables: Tables, allow_stale: bool) -> dict[str, Any]:
        """The other tables for these rows, which a past may have to be joined by."""
        plan, has_own_past = self.plan_, isinstance(tables, Database) or PAST not in (tables or {})
        tables = self._tables_for(tables)
        if plan.reads_past and not is_lazy(table):
            if has_own_past:
                tables[PAST] = _past_and_rows(plan, tables[PAST], table, allow_stale)
            else:
                tables[PAST] = self._with_own_columns(tables[PAST], table, allow_stale)
        return tables

    def _batch(self, table: Any, tables: Mapping[str, Any], allow_stale: bool) -> Batch:
        plan, main = self.plan_, main_source(table)
        engine = engine_for(open_sources(plan.links, tables), allow_stale=allow_stale)
        return Batch(plan, main.frame, engine.windows_of(plan, main))

    def _own_tables(self) -> dict[str, Any]:
        return self._tables

    def _tables_for(self, given: Tables) -> dict[str, Any]:
        plan, own, database = self._fitted_plan(), self._own_tables(), self._database
        if isinstance(given, Database):
            database, given = given, None
        check_tables(given, [*own, *(database.tables if database else ())])
        if database and plan.links:
            own = own | {link.name: database for link in plan.links.tables if link.name != PAST}
            own = dict.fromkeys(database.tables, database) | own
        return dict(by_name({**own, **(given or {})}, plan.links, plan.lineage))

    def _with_own_columns(self, given: Any, X: Any, allow_stale: bool) -> Source:
        """A past that was given, with any planned column that only the estimator's rows have."""
        plan, past, own = self.plan_, open_source(PAST, given), self._own_tables().get(PAST)
        assert plan.links
        link, there = plan.links.link(PAST), set(map(fold, past.header.frame.columns))
        lacking = [each.name for each in link.columns if fold(each.name) not in there]
        is_planned = bool(lacking) and {link.time, *link.afterwards}.isdisjoint(lacking)
        if not (is_planned and own and past.place == own.place == "memory"):
            return past
        rows = _past_and_rows(plan, own, X, allow_stale).sample
        return with_columns_of(past.sample, rows, lacking, plan.schema, link)

    def _named(self, X: Any) -> Any:
        """X itself where its columns go by name, and otherwise a frame with the fitted names."""
        self._fitted_plan()
        if hasattr(X, "columns") and not self._by_position:
            return X
        frame = as_frame(X)
        if frame.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return frame.set_axis(self._names, axis=1)

    def __getstate__(self) -> dict[str, Any]:
        state = {**super().__getstate__(), pickles.VERSION_KEY: pickles.VERSION}
        if hasattr(self, "_tables"):
            tables = self._tables.items()
            state["_tables"] = {n: e.table if isinstance(e, Source) else e for n, e in tables}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A parameter that is newer than the pickle has its default.
        parameters = inspect.signature(type(self)).parameters.values()
        defaults = {
            each.name: each.default for each in parameters if each.default is not each.empty
        }
        super().__setstate__(defaults | pickles.transformer_state(state))
        if PAST in getattr(self, "_tables", ()):
            self._tables[PAST] = open_source(PAST, self._tables[PAST])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _past_and_rows(plan: Plan, past: Source, X: Any, allow_stale: bool) -> Source:
    """The estimator's own past, and then the rows of X if a window reads what they hold.

    Of four weeks that are predicted at once, the last may read the price planned for the third.
    """
    assert plan.links
    link, rows = plan.links.link(PAST), main_source(X)
    of_past = [each for each in plan.windows if each.table == PAST]
    if not len(rows) or all(map(plan.links.reads_afterwards, of_past)):
        return past
    engine_for({PAST: past}, allow_stale=allow_stale).check_past_leads_up_to(plan.links, rows)
    unknown = [name for name in rows.frame.columns if fold(name) in map(fold, link.afterwards)]
    keys = tuple(key for key in link.keys if any(key.ours in each.by for each in of_past))
    known = FrameSource(rows.frame.drop(columns=unknown))
    return with_later_rows(past, known, replace(link, keys=keys))
