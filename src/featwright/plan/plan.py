"""The plan: everything that `transform` needs, and nothing of the search."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import fields
from functools import cached_property
from os import PathLike
from typing import Any, TypeAlias

from featwright.formulas import Operator
from featwright.plan import loading, saving
from featwright.plan.batch import transformed
from featwright.plan.feature import Output
from featwright.plan.partitions import lazily
from featwright.plan.row import RowProgram
from featwright.plan.value import PlanValue, checked_output

Tables: TypeAlias = Mapping[str, Any] | None


class Plan(PlanValue):
    """Features with their fitted state. A row's features never depend on the rows beside it.

    Attributes:
        schema: How each training column was understood.
        features: Best first.
        dropped: The columns that the output leaves out.
        output: What `transform` gives unless told otherwise.
        status: Whether the search was checked on untouched rows.
        summary: The figures of that check.
        links: How the other tables link, if any feature draws on other rows.
    """

    def transform(self, X: Any, output: Output | None = None, *, tables: Tables = None) -> Any:
        """The kept columns and then the features, in the kind of table that X is.

        A Dask DataFrame gives another, and nothing is computed yet.

        Args:
            output: "numeric" for finite floats, with categories encoded and blanks filled;
                "table" for the columns as typed; "new" for the features alone.
            tables: The other tables by name, each a frame or a file. "past" is the earlier rows,
                with their target.
        """
        chosen = checked_output(output or self.output)
        dask = sys.modules.get("dask.dataframe")
        if dask and isinstance(X, dask.DataFrame):
            return lazily(self, X, chosen, tables)
        return transformed(self, X, chosen, tables)

    def transform_row(
        self, row: Mapping[str, Any], output: Output | None = None, *, tables: Tables = None
    ) -> dict[str, Any]:
        """What `transform` gives for a table of this one row, fast enough to serve requests.

        A blank is NaN among numbers, None among text and NaT among dates.
        """
        return self._row_program(row, checked_output(output or self.output), tables)

    def to_sql(
        self, table: str, dialect: str = "duckdb", *, tables: Mapping[str, str] | None = None
    ) -> str:
        """One SELECT: all of that table's columns, and then the features by name.

        Args:
            table: Its name, with any schema before a dot.
            dialect: "duckdb", "sqlite", "postgres", "spark", "bigquery" or "snowflake".
            tables: What the database calls each other table. By default that is its name here, and
                the past is `table` itself.
        """
        from featwright.plan.sql import to_sql

        return to_sql(self, table, dialect, tables or {})

    def to_python(self) -> str:
        """A module with `transform(table)` and `features(table)`, on just pandas and NumPy."""
        from featwright.plan.python import to_python

        return to_python(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the plan as JSON. The file is whole or untouched, whatever happens."""
        saving.write(self, path)

    @classmethod
    def load(cls, path: str | PathLike[str], operators: Iterable[Operator] | None = None) -> "Plan":
        """Read a saved plan. `operators` supplies any of the user's own that it names."""
        return loading.read(cls, path, operators)

    @cached_property
    def _row_program(self) -> RowProgram:
        return RowProgram(self)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Plan) and saving.to_json(self) == saving.to_json(other)

    def __hash__(self) -> int:
        return hash(tuple(feature.formula for feature in self.features))

    def __repr__(self) -> str:
        count = f"{len(self.features)} feature{'s' * (len(self.features) != 1)}"
        lines = [f"  {feature.name} = {feature.formula}" for feature in self.features]
        drops = [f"  drops {', '.join(self.dropped)}"] if self.dropped else []
        return "\n".join([f"Plan of {count}, {self.status}", *lines, *drops])
