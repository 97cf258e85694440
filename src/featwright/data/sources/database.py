"""A table that stays in its database, which is asked for the rows of some keys at a time."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

import pandas as pd

from featwright.data.cells.reading import spell
from featwright.data.keys import spelt_keys
from featwright.data.sources.base import SAMPLE_ROWS, FrameSource, Source
from featwright.data.sources.connections import Connection

# Multiples of the golden ratio spread evenly, and keep step with no period of the rows.
_GOLDEN, _WHOLE = 618_034, 1_000_003
# What is left of a key's text in any form of key, so that 007 meets 7.
BARE_KEY = "LTRIM(TRIM(CAST(_fw_x AS TEXT)), '0')"
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_ZONED = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:[\d:.]+ ?(Z|[-+]\d\d(:?\d\d)?)")


class DatabaseSource(Source):
    """`table` is what follows FROM: a table's quoted name, or a query in brackets.

    Attributes:
        columns: Those that may be read. No other is ever fetched.
        in_utc: Whether times that have a zone are given as UTC with none.
    """

    place = "disk"

    def __init__(
        self,
        connection: Connection,
        table: str,
        columns: Sequence[str],
        label: str,
        in_utc: bool = False,
    ) -> None:
        super().__init__(table, label)
        self.connection, self.columns, self.in_utc = connection, list(columns), in_utc

    @cached_property
    def size(self) -> int:
        return int(self.ask("COUNT(*)").iat[0, 0])

    @cached_property
    def sample(self) -> FrameSource:
        return self.rows(f"LIMIT {SAMPLE_ROWS}")

    @cached_property
    def spread(self) -> FrameSource:
        """About as many rows as the `sample`, from all over the table."""
        if self.size <= SAMPLE_ROWS:
            return self.sample
        some = thinned(f"{self.table} AS t", self._listed(None), SAMPLE_ROWS / self.size)
        return self._fetched(f"SELECT {self._listed(None)} FROM {some} AS t")

    def latest(self, by: Sequence[str], columns: Sequence[str], keys: int) -> Iterator[FrameSource]:
        quoted = self.connection.name
        time, *others = (name for name in columns if name not in by)
        filled = " AND ".join(f"t.{quoted(name)} IS NOT NULL" for name in columns)
        lasts = [f"MAX(t.{quoted(name)}) AS {quoted(name)}" for name in (time, *others)]
        groups = ", ".join(f"t.{quoted(name)}" for name in by)
        rest = f"WHERE {filled} {groups and 'GROUP BY'} {groups} ORDER BY 1 DESC LIMIT {keys}"
        yield FrameSource(self.ask(", ".join(filter(None, [*lasts, groups])), rest), self.label)

    def count(self, key: str, wanted: pd.Series) -> int:
        return int(self.ask("COUNT(*)", f"WHERE {self.among(key, wanted)}").iat[0, 0])

    def matching(
        self, key: str, wanted: pd.Series, columns: Sequence[str] | None = None
    ) -> FrameSource:
        return self.rows(f"WHERE {self.among(key, wanted)}", columns)

    def holds_numbers(self, column: str) -> bool:
        return self.sample.column(column).dtype.kind in "iuf"

    def among(self, key: str, wanted: pd.Series) -> str:
        """Write a condition on `t` that holds at least where its key is a wanted cell."""
        connection, cells = self.connection, wanted.dropna().drop_duplicates()
        column = self._listed([key])
        if self.holds_numbers(key):
            numbers = pd.to_numeric(cells, errors="coerce").dropna()
            if (numbers % 1 != 0).any():
                return f"{column} IN ({connection.items(numbers.tolist(), 'FLOAT8')})"
            return f"{column} IN ({connection.items(map(int, numbers), 'BIGINT')})"
        texts = {*filter(None, spelt_keys(cells, "digits")[1]), *map(spell, cells)}
        texts |= {f"{text}.0" for text in texts if text.isdigit()}
        texts |= {f"{text} 00:00:00" for text in texts if _DAY.fullmatch(text)}
        bare = sorted({text.strip(" ").lstrip("0") for text in texts})
        return f"{connection.translate(BARE_KEY, x=column)} IN ({connection.items(bare, 'TEXT')})"

    def rows(self, rest: str, columns: Sequence[str] | None = None) -> FrameSource:
        """Fetch some columns of `t`. `rest` is what follows the FROM clause."""
        return self._fetched(f"SELECT {self._listed(columns)} FROM {self.table} AS t {rest}")

    def ask(self, results: str, rest: str = "") -> pd.DataFrame:
        return self.connection.query(f"SELECT {results} FROM {self.table} AS t {rest}")

    def _fetched(self, sql: str) -> FrameSource:
        frame = self.connection.query(sql)
        return FrameSource(without_zones(frame) if self.in_utc else frame, self.label)

    def _listed(self, columns: Sequence[str] | None) -> str:
        names = dict.fromkeys(columns or self.columns)
        return ", ".join(f"t.{self.connection.name(name)}" for name in names)


def has_zone(column: pd.Series) -> bool:
    """Whether a column holds times with a zone. SQLite holds them as text."""
    first = next(iter(column.dropna()[:1]), None)
    return bool(_ZONED.fullmatch(first) if isinstance(first, str) else getattr(first, "tzinfo", 0))


def without_zones(frame: pd.DataFrame) -> pd.DataFrame:
    """Convert each time that has a zone to UTC, and drop the zone."""
    zoned = (name for name in frame.columns if has_zone(frame[name]))
    times = {
        n: pd.to_datetime(frame[n], utc=True, format="ISO8601", errors="coerce") for n in zoned
    }
    return frame.assign(**{name: each.dt.tz_localize(None) for name, each in times.items()})


def thinned(source: str, columns: str, share: float, order: str = "") -> str:
    """Write a query in brackets for an even share of the rows. With an `order`, it repeats."""
    place = f"ROW_NUMBER() OVER ({order and 'ORDER BY'} {order}) AS _fw_place"
    is_chosen = f"(_fw_place * {_GOLDEN}) % {_WHOLE} < {int(share * _WHOLE) + 1}"
    return f"(SELECT * FROM (SELECT {columns}, {place} FROM {source}) AS u WHERE {is_chosen})"
