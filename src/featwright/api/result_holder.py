"""What every estimator that searches does alike: it holds a result, and reports on it."""

from collections.abc import Sequence
from typing import Any, Generic, TypeVar, cast

from featwright.api.plan import Plan
from featwright.api.plan_holder import PlanHolder
from featwright.api.settings import as_list
from featwright.api.task import Task
from featwright.data.database import Database
from featwright.data.related import Past, Related
from featwright.formulas.window import PAST
from featwright.results import ModelResult, Result

Found = TypeVar("Found", Result, ModelResult)


class ResultHolder(PlanHolder, Generic[Found]):
    past: Past | None
    related: Sequence[Related] | Database | None
    result_: Found
    _result_type: type[Found]

    def _hold_result(self, result: Found, task: Task[Any]) -> None:
        self._hold(cast(Plan, result.plan), task, {PAST: task.tables[PAST]} if self.past else {})
        self._publish(result)

    def _publish(self, result: Found) -> None:
        """Set the fitted attributes."""
        self.result_ = result
        self.proxies_ = result.proxies
        self.split_ = result.split
        self.columns_ = result.columns

    def _fitted(self) -> Found:
        self._fitted_plan()
        return self.result_

    def _own_tables(self) -> dict[str, Any]:
        related = [] if isinstance(self.related, Database) else as_list(self.related)
        return {each.name: each.table for each in related} | self._tables

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return state | {"result_": self.result_.plain()} if "result_" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if plain := vars(self).get("result_"):
            self._publish(self._result_type.from_plain(plain))

    @property
    def _repr_html_(self) -> Any:
        diagram = super()._repr_html_  # absent where scikit-learn is set to display text
        holder: Any = self
        return (lambda: holder.report()._repr_html_()) if hasattr(self, "result_") else diagram

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        page = {"text/html": self._repr_html_()} if hasattr(self, "_repr_html_") else {}
        return {"text/plain": repr(self), **page}
