"""A database's foreign keys, and its tables as features read them. These are plain values."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Protocol, TypeAlias

from featwright.data.sources.database import BARE_KEY

# How a link or a time is known: by the database's own word, by the user's, or by a guess.
Evidence: TypeAlias = Literal["declared", "given", "guessed"]


class Writer(Protocol):
    """A `Connection`, or a `Translator`, which this package lies below."""

    def name(self, name: str) -> str: ...

    def cast(self, sql: str, duckdb_type: str) -> str: ...

    def translate(self, duckdb_sql: str, x: str = "") -> str: ...


class ForeignKey(NamedTuple):
    """A column whose cells each name a row of the `parent` table.

    Attributes:
        matched: The share of its filled cells that the parent has.
        numeric: Whether it holds numbers, and whether the parent's column does.
    """

    table: str
    column: str
    parent: str
    parent_column: str
    matched: float
    source: Evidence
    numeric: tuple[bool, bool]

    def sides(self, writer: Writer, child: str, parent: str) -> tuple[str, str]:
        """Write the two expressions that a join compares, for tables with these aliases."""

        def side(alias: str, column: str, is_number: bool) -> str:
            x = f"{alias}.{writer.name(column)}"
            if all(self.numeric):
                return x
            return writer.translate(BARE_KEY, x=writer.cast(x, "BIGINT") if is_number else x)

        ours, theirs = self.numeric
        return side(child, self.column, ours), side(parent, self.parent_column, theirs)

    def __str__(self) -> str:
        return f"{self.table}.{self.column} → {self.parent}.{self.parent_column}"


class Reference(NamedTuple):
    """A column as a table's rows see it: their own, or one at the end of a `path` of keys."""

    column: str
    path: tuple[ForeignKey, ...] = ()

    @property
    def name(self) -> str:
        """What a view calls it, such as races_date."""
        return f"{self.path[-1].parent}_{self.column}" if self.path else self.column

    def through(self, key: ForeignKey) -> "Reference":
        """The same column, as the rows of a child table see it."""
        return Reference(self.column, (key, *self.path))

    def __str__(self) -> str:
        return f"{self.path[-1].parent}.{self.column}" if self.path else self.column


@dataclass(frozen=True)
class View:
    """A table with only the columns that features may read, and with any that it borrows.

    Attributes:
        name: What formulas call it. A table that is reached in two ways has two views.
        columns: Each by its name in the view.
        time: The one that says when a row became known. It is guessed, unless the user gave it.
    """

    name: str
    table: str
    columns: dict[str, Reference]
    time: str | None
    is_time_given: bool = False

    @property
    def tables(self) -> list[str]:
        """All that it reads."""
        parents = (key.parent for each in self.columns.values() for key in each.path)
        return list(dict.fromkeys([self.table, *parents]))

    @property
    def borrows(self) -> bool:
        return any(each.path for each in self.columns.values())

    def only(self, columns: Collection[str | None]) -> "View":
        kept = {name: each for name, each in self.columns.items() if name in columns}
        return replace(self, columns=kept, time=self.time if self.time in kept else None)

    def select(self, writer: Writer, table_sql: Callable[[str], str]) -> str:
        """Write its query. `table_sql` quotes a table's name."""
        aliases: dict[tuple[ForeignKey, ...], str] = {(): "t"}
        joins, results = "", []
        for name, (column, path) in self.columns.items():
            for depth, key in enumerate(path):
                if (reached := path[: depth + 1]) not in aliases:
                    alias = aliases[reached] = f"p{len(aliases)}"
                    on = " = ".join(key.sides(writer, aliases[path[:depth]], alias))
                    joins += f"\nLEFT JOIN {table_sql(key.parent)} AS {alias} ON {on}"
            results.append(f"{aliases[path]}.{writer.name(column)} AS {writer.name(name)}")
        return f"SELECT {', '.join(results)}\nFROM {table_sql(self.table)} AS t{joins}"
