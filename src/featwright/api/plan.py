"""The plan: everything that `transform` needs, and nothing of the search."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, Self, TypeAlias

from featwright.data.sources import open_sources
from featwright.engines import engine_for
from featwright.engines.row import RowEngine
from featwright.formulas import Operator
from featwright.pickling import Public
from featwright.plan import editing, storage
from featwright.plan.editing import Given
from featwright.plan.value import Output, PlanValue, checked_output
from featwright.report import notebook

Tables: TypeAlias = Mapping[str, Any] | None


class Plan(Public, PlanValue):
    """Features with their fitted state. A row's features never depend on the rows beside it.

    Attributes:
        schema: How each training column was understood.
        features: Best first.
        dropped: The columns that the output leaves out.
        output: What `transform` gives unless told otherwise.
        status: Whether the search was checked on untouched rows, or the plan has changed since.
        summary: The figures of that check.
        links: How the other tables link, if any feature draws on other rows.
        training: How it was fitted, and what `evaluate` compares new rows with.
    """

    def transform(
        self,
        X: Any,
        output: Output | None = None,
        *,
        tables: Tables = None,
        allow_stale: bool = False,
    ) -> Any:
        """The kept columns and then the features, in the kind of table that X is.

        A Dask DataFrame gives another, and nothing is computed yet.

        Args:
            output: "numeric" for finite floats, with categories encoded and blanks filled;
                "table" for the columns as typed; "new" for the features alone; "categorical" for
                floats and categories, as boosters take them.
            tables: The other tables by name, each a frame or a file. "past" is the earlier rows,
                with their target.
            allow_stale: Take even a table that ended long before these rows.
        """
        engine = engine_for(open_sources(self.links, tables), X, allow_stale=allow_stale)
        return engine.transform(self, X, checked_output(output or self.output))

    def transform_row(
        self,
        row: Mapping[str, Any],
        output: Output | None = None,
        *,
        tables: Tables = None,
        allow_stale: bool = False,
    ) -> dict[str, Any]:
        """What `transform` gives for a table of this one row, fast enough to serve requests.

        A blank is NaN among numbers, None among text and NaT among dates.
        """
        engine = RowEngine(open_sources(self.links, tables), allow_stale=allow_stale)
        return engine.transform(self, row, checked_output(output or self.output))

    def to_sql(
        self,
        table: str,
        dialect: str = "duckdb",
        *,
        tables: Mapping[str, str] | None = None,
        output: Literal["table", "numeric", "new"] = "table",
        keys: str | Sequence[str] = (),
        allow_stale: bool = False,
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
                One that is also an output gets the ending `_key`.
            allow_stale: Do not stop at a table that ended long before the rows of `table`.
        """
        from featwright.engines.sql import SqlEngine, SqlTable

        named = [keys] if isinstance(keys, str) else list(keys)
        return SqlEngine(tables or {}, dialect, allow_stale=allow_stale).transform(
            self, SqlTable(table, self.schema, named), output
        )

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
        storage.write(self, path)

    @classmethod
    def load(cls, path: str | PathLike[str], operators: Iterable[Operator] | None = None) -> "Plan":
        """Read a saved plan. `operators` supplies any of the user's own that it names."""
        return storage.read(cls, path, operators)

    def __getstate__(self) -> dict[str, Any]:
        return storage.to_pickle(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(storage.from_pickle(state)))

    def __deepcopy__(self, _: object) -> Self:
        """A plan never changes, so scikit-learn's `clone` can share it."""
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Plan) and storage.to_json(self) == storage.to_json(other)

    def __hash__(self) -> int:
        return hash(tuple(feature.formula for feature in self.features))

    def __repr__(self) -> str:
        return notebook.as_text(self)

    def _repr_html_(self) -> str:
        return notebook.as_html(self)
