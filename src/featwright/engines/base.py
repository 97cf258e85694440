"""What every engine can do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Generic, TypeVar

from featwright.plan.value import Output, PlanValue

Table = TypeVar("Table")


class Engine(ABC, Generic[Table]):
    """Computes a plan for the rows of a main table.

    Each engine takes tables and gives results in its own form: arrays, one row, a Dask graph or a
    query. The values are the same on all of them.

    Attributes:
        tables: The past and the related tables, by name.
        allow_stale: Whether `transform` takes a table that ended long before the main rows.
    """

    def __init__(self, tables: Mapping[str, Table], *, allow_stale: bool = False) -> None:
        self.tables, self.allow_stale = tables, allow_stale

    @abstractmethod
    def transform(self, plan: PlanValue, main: Any, output: Output) -> Any:
        """The plan's output."""
