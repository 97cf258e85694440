"""The plan: everything that `transform` needs, and nothing of the search."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from functools import cached_property
from os import PathLike
from typing import Any, Literal, TypeAlias

from featwright.engines.numpy import transformed
from featwright.engines.partitions import lazily
from featwright.engines.row import RowProgram
from featwright.formulas import Operator
from featwright.plan import editing
from featwright.plan import storage as loading
from featwright.plan import storage as saving
from featwright.plan.editing import Given
from featwright.plan.value import Output, PlanValue, checked_output
from featwright.report import notebook as display

Tables: TypeAlias = Mapping[str, Any] | None


class Plan(PlanValue):
    """Features with their fitted state. A row's features never depend on the rows beside it.

    Attributes:
        schema: How each training column was understood.
        features: Best first.
        dropped: The columns that the output leaves out.
        output: What `transform` gives unless told otherwise.
        status: Whether the search was checked on untouched rows, or the plan has changed since.
        summary: The figures of that check.
        links: How the other tables link, if any feature draws on other rows.
        training: What `evaluate` compares new rows with. The first release's plans have none.
    """

    def transform(self, X: Any, output: Output | None = None, *, tables: Tables = None) -> Any:
        """The kept columns and then the features, in the kind of table that X is.

        A Dask DataFrame gives another, and nothing is computed yet.

        Args:
            output: "numeric" for finite floats, with categories encoded and blanks filled;
                "table" for the columns as typed; "new" for the features alone; "categorical" for
                floats and categories, as boosters take them.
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
        self,
        table: str,
        dialect: str = "duckdb",
        *,
        tables: Mapping[str, str] | None = None,
        output: Literal["table", "numeric", "new"] = "table",
        keys: str | Sequence[str] = (),
    ) -> str:
        """One SELECT, with a row for each of the table's.

        Args:
            table: Its name, with any schema before a dot.
            dialect: "duckdb", "sqlite", "postgres", "spark", "bigquery" or "snowflake".
            tables: What the database calls each other table. By default that is its name here, and
                the past is `table` itself.
            output: "table" for all of the table's columns and then the features; "numeric" for
                the model's input, as `transform` gives it; "new" for the features alone.
            keys: Columns that come first and untouched in those last two, to tell the rows apart.
        """
        from featwright.engines.sql import SqlEngine

        named = [keys] if isinstance(keys, str) else list(keys)
        return SqlEngine(dialect, tables or {}).transform(self, table, output, named)

    def to_python(self) -> str:
        """A module with `transform(table)` and `features(table)`, on just pandas and NumPy."""
        from featwright.engines.python import to_python

        return to_python(self)

    def edit(
        self,
        *,
        remove: str | Sequence[str] = (),
        rename: Mapping[str, str] | None = None,
        add: Given = (),
        restore: str | Sequence[str] = (),
        operators: Iterable[Operator] | None = None,
    ) -> "Plan":
        """A copy with other features, whose status is "edited". The rest keep their values.

        Args:
            remove: The names of features to take out.
            rename: `{old name: new name}`.
            add: Formulas that learn nothing from rows, as a list or by name. To add any other,
                fit `Formulas([plan, formulas])`.
            restore: Dropped columns to give back to the model.
            operators: Your own, if an added formula uses them.
        """
        return editing.edited(self, remove, rename, add, restore, operators)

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
        return display.as_text(self)

    def _repr_html_(self) -> str:
        return display.as_html(self)
