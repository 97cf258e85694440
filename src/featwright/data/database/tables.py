"""A database's tables, with what the guesses need to know of each. All of it is fetched once."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import pandas as pd

from featwright.data import ColumnSpec, Schema
from featwright.data.database.views import Evidence, ForeignKey, Reference, View
from featwright.data.names import fold
from featwright.data.sources import Source
from featwright.data.sources.connections import Connection
from featwright.data.sources.database import DatabaseSource
from featwright.errors import InputError, did_you_mean
from featwright.kinds import Floats, Kind

# A key's share of matches is measured on this many of its rows.
_ROWS_MATCHED = 1_000_000
# A table of more rows than this is never fetched whole.
LARGE_TABLE = 500_000


class Table(DatabaseSource):
    def __init__(self, connection: Connection, name: str, columns: Sequence[str]) -> None:
        super().__init__(connection, connection.table(name), columns, f"Table {name!r}")
        self.name = name
        self._unique: dict[str, bool] = {}

    @cached_property
    def schema(self) -> Schema:
        return Schema.infer(self.spread.frame) if self.size else Schema(())

    @property
    def dates(self) -> list[str]:
        return [spec.name for spec in self.schema if spec.kind is Kind.DATE]

    def column(self, name: str) -> str:
        """Find a column by its name, in any case or spacing."""
        return _found(name, self.columns, f"{self.label} has no column")

    def cells(self, column: str) -> pd.Series:
        """The filled cells of the sample."""
        return self.spread.frame[column].dropna()

    def holds_numbers(self, column: str) -> bool:
        return self.spread.frame[column].dtype.kind in "iuf"

    def is_unique(self, column: str) -> bool:
        """Whether no two rows have the same cell. Blanks do not count."""
        if column not in self._unique:
            is_unique = self.cells(column).is_unique
            if is_unique and len(self.spread) < self.size:
                x = f"t.{self.connection.name(column)}"
                is_unique = not self.ask(f"COUNT({x}) - COUNT(DISTINCT {x})").iat[0, 0]
            self._unique[column] = is_unique
        return self._unique[column]


class Tables(Mapping[str, Table]):
    """The tables by name, in any case or spacing. An unknown name is an `InputError`."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._tables = {
            name: Table(connection, name, columns) for name, columns in connection.columns().items()
        }

    def __getitem__(self, name: str) -> Table:
        return self._tables[_found(name, list(self), f"{self.connection.label} has no table")]

    def __contains__(self, name: object) -> bool:
        return fold(name) in map(fold, self._tables)

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def sql_name(self, name: str) -> str:
        return self[name].table

    def locate(self, text: str) -> tuple[Table, str | None]:
        """Read "table" or "table.column". Either name may itself hold a dot."""
        if text in self or "." not in text:
            return self[text], None
        places = [place for place, mark in enumerate(text) if mark == "."]
        dot = next((place for place in places if text[:place] in self), places[0])
        table = self[text[:dot]]
        return table, table.column(text[dot + 1 :])

    def spec(self, table: str, column: Reference) -> ColumnSpec:
        """How a column is read, be it the table's own or a borrowed one."""
        return self[column.path[-1].parent if column.path else table].schema[column.column]

    def times(self, table: str, time: Reference, cells: pd.Series) -> Floats:
        """Read cells of a table's time as numbers."""
        spec = self.spec(table, time)
        return spec.reading.column(cells, spec.form if spec.numeric else "date")[0]

    def source(self, view: View, *, in_utc: bool = False) -> DatabaseSource:
        """Open a view afresh, so that it has today's rows."""
        for column, path in view.columns.values():
            self[path[-1].parent if path else view.table].column(column)
        query = view.select(self.connection, self.sql_name)
        label = f"Table {view.name!r}"
        return DatabaseSource(self.connection, f"({query})", list(view.columns), label, in_utc)

    def open(self, view: View, *, in_utc: bool = False) -> Source:
        """Open a view for windows. A small one is fetched once, and a large one stays put."""
        source = self.source(view, in_utc=in_utc)
        return source if self[view.table].size > LARGE_TABLE else source.rows("")

    def key(
        self, child: Table, column: str, parent: Table, its: str, source: Evidence
    ) -> ForeignKey:
        """Make a foreign key, and measure how far it matches."""
        numeric = child.holds_numbers(column), parent.holds_numbers(its)
        key = ForeignKey(child.name, column, parent.name, its, 0.0, source, numeric)
        return key._replace(matched=0.0 if math.isnan(share := self.matched(key)) else share)

    def matched(self, key: ForeignKey, rows: str | None = None) -> float:
        """The share of a key's cells that the parent has, in all rows or a query's; NaN if none."""
        ours, theirs = key.sides(self.connection, "t", "p")
        cells = (
            f"SELECT {ours} AS k FROM {rows or self[key.table].table} AS t "
            f"WHERE {ours} IS NOT NULL LIMIT {_ROWS_MATCHED}"
        )
        known = f"SELECT {theirs} FROM {self[key.parent].table} AS p"
        filled, found = self.connection.query(
            f"WITH _fw_cells AS ({cells}) SELECT (SELECT COUNT(*) FROM _fw_cells), "
            f"(SELECT COUNT(*) FROM _fw_cells WHERE k IN ({known}))"
        ).iloc[0]
        return float(found / filled) if filled else math.nan


def _found(name: str, names: Sequence[str], lacks: str) -> str:
    matches = [name] if name in names else [each for each in names if fold(each) == fold(name)]
    if len(matches) != 1:
        listed = f" It has {', '.join(map(repr, names[:12]))}{', ...' * (len(names) > 12)}."
        raise InputError(f"{lacks} {name!r}.{did_you_mean(str(name), names) or listed}")
    return matches[0]
