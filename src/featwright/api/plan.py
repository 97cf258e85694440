"""The plan: everything that `transform` needs, and nothing of the search."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

import pandas as pd

from featwright.data.database import Database
from featwright.data.sources import Source, open_sources
from featwright.engines import engine_for
from featwright.engines.row import RowEngine
from featwright.errors import warn_caller
from featwright.formulas import Operator
from featwright.pickling import Public
from featwright.plan import editing, loading, saving
from featwright.plan.editing import Given
from featwright.plan.lineage import by_name, view_of
from featwright.plan.value import Output, PlanValue, checked_output
from featwright.report import notebook

Tables: TypeAlias = Mapping[str, Any] | Database | None


class Plan(Public, PlanValue):
    """Features with their fitted state. A row's features never depend on the rows beside it.

    Attributes:
        schema: How each training column was understood.
        features: Best first. Each has a `name`, a `formula`, a `description`, and any `bounds` that
            it is clipped to.
        inputs: The columns that the features read.
        dropped: The columns that the output leaves out.
        output: What `transform` gives unless told otherwise.
        status: Whether the search was checked on untouched rows, or the plan has changed since.
        summary: The figures of that check.
        links: How the other tables link, if any feature draws on other rows.
        lineage: The question and the views of the database that it was fitted on, if any.
        training: How it was fitted, and what `evaluate` compares new rows with.
        recipe: The terms, loss and constraints of a readable model, if it is one.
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
            tables: A `Database`, or the other tables by name, each a frame or a file. "past" is the
                earlier rows, with their target.
            allow_stale: Take even a table that ended long before these rows.
        """
        engine = engine_for(self._opened(tables), X, allow_stale=allow_stale)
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

        A blank is NaN among numbers, None among text and NaT among dates. `output`, `tables` and
        `allow_stale` are as in `transform`.

        Args:
            row: Each column's value, by its name.
        """
        engine = RowEngine(self._opened(tables), allow_stale=allow_stale)
        return engine.transform(self, row, checked_output(output or self.output))

    def to_sql(
        self,
        table: str | None = None,
        dialect: str = "duckdb",
        *,
        tables: Mapping[str, str] | None = None,
        output: Literal["table", "numeric", "new"] = "table",
        keys: str | Sequence[str] = (),
        allow_stale: bool = False,
        as_of: Any = None,
    ) -> str:
        """One SELECT, with a row for each of the table's.

        Args:
            table: Its name, with any schema before a dot. The plan of a `Question` needs none, and
                then has a row for each entity that is eligible on the day that the query runs.
            dialect: "duckdb", "sqlite", "postgres", "spark", "bigquery" or "snowflake".
            tables: What the database calls each other table. By default that is its name here, and
                the past is `table` itself.
            output: "table" for all of the table's columns and then the features; "numeric" for
                the model's input, as `transform` gives it; "new" for the features alone.
            keys: Columns that come first and untouched in those last two, to tell the rows apart.
                One that is also an output gets the ending `_key`.
            allow_stale: Do not stop at a table that ended long before the rows of `table`.
            as_of: The cut-off of a question's rows, in place of that day.
        """
        from featwright.engines.sql.database import plan_query

        return plan_query(self, table, dialect, tables, output, _listed(keys), as_of, allow_stale)

    def to_dbt(
        self,
        folder: str | PathLike[str],
        name: str | None = None,
        *,
        dialect: str | None = None,
        table: str | None = None,
        tables: Mapping[str, str] | None = None,
        output: Literal["table", "numeric", "new"] = "table",
        keys: str | Sequence[str] = (),
        allow_stale: bool = False,
    ) -> list[Path]:
        """Write the query of `to_sql` as a dbt model, with a file that describes each feature.

        A question's cut-off is dbt's variable `as_of`, or else the day of the run in UTC. `table`,
        `output`, `keys` and `allow_stale` are as in `to_sql`.

        Args:
            folder: Where to write, such as a dbt project's `models`.
            name: The model's. By default it is like `customers_features`.
            dialect: By default, that of the database that the plan was fitted on.
            tables: For each table, a model to `ref`, or one of your own sources as "source.table".
                Any other table is declared as a source in the second file.

        Returns:
            The two files.
        """
        from featwright.engines.sql.dbt import write_model

        return write_model(
            self,
            Path(folder),
            name,
            dialect,
            table,
            tables or {},
            output,
            _listed(keys),
            allow_stale,
        )

    def apply(
        self,
        database: Any,
        as_of: Any = None,
        *,
        table: str | None = None,
        output: Literal["table", "numeric", "new"] = "table",
        allow_stale: bool = False,
    ) -> pd.DataFrame:
        """Run the query of `to_sql` in a database, so that only its result is fetched.

        Args:
            database: A `Database`, or anything that one opens.
            as_of: The cut-off of a question's rows. By default it is today, in UTC.
            table: A table of the database to take the rows from instead.
            output: "table", "numeric" or "new", as in `to_sql`.
            allow_stale: Do not stop at a table that ended long before the cut-off.
        """
        from featwright.engines.sql.database import run_plan

        return run_plan(self, self._database(database), table, as_of, output, allow_stale)

    def check(self, database: Any, as_of: Any = None) -> pd.DataFrame:
        """Measure whether a question's database is still as it was at fit. This needs no labels.

        Keys and categories are measured on a table's last 30 days, so that old rows hide no fault.

        Args:
            database: A `Database`, or anything that one opens.
            as_of: The cut-off. By default it is today, in UTC.

        Returns:
            A row for each measurement, the failed ones first. It has the `check` ("stale", "keys",
            "entities", "categories" or "drift"), its `subject`, whether it is `ok`, its `value`,
            the `limit` of that, and a `message`.
        """
        from featwright.engines.sql.check import Checker

        return pd.DataFrame(Checker(self, self._database(database), as_of).findings())

    def to_python(self) -> str:
        """A module with `transform(table)` and `features(table)`, on just pandas and NumPy."""
        from featwright.engines.python import to_python

        if links := self.links:
            views = (view_of(link, links, self.lineage) for link in links.tables)
            for view in (view for view in views if view.borrows):
                joined = {name: str(each) for name, each in view.columns.items() if each.path}
                warn_caller(f"The module needs {view.name!r} with these columns joined: {joined}.")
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

        A readable model loses none of its parts, and so keeps its status.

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
        """Write the plan to `path` as JSON. The file is whole or untouched, whatever happens."""
        saving.write(self, path)

    @classmethod
    def load(cls, path: str | PathLike[str], operators: Iterable[Operator] | None = None) -> "Plan":
        """Read the plan at `path`. `operators` supplies any of your own that it names."""
        return loading.read(cls, path, operators)

    def _database(self, given: Any) -> Database:
        return Database.of(given, self.lineage.schema if self.lineage else None)

    def _opened(self, tables: Tables) -> dict[str, Source]:
        return open_sources(self.links, by_name(tables, self.links, self.lineage))

    def __getstate__(self) -> dict[str, Any]:
        return saving.to_pickle(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(loading.from_pickle(state)))

    def __deepcopy__(self, _: object) -> Self:
        """A plan never changes, so scikit-learn's `clone` can share it."""
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Plan) and saving.to_json(self) == saving.to_json(other)

    def __hash__(self) -> int:
        return hash(tuple(feature.formula for feature in self.features))

    def __repr__(self) -> str:
        return notebook.as_text(self)

    def _repr_html_(self) -> str:
        return notebook.as_html(self)


def _listed(keys: str | Sequence[str]) -> list[str]:
    return [keys] if isinstance(keys, str) else list(keys)
