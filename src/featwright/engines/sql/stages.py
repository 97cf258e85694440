"""Build a subquery from stages: the named tables of one WITH, each a short SELECT."""

from collections.abc import Iterable, Mapping, Sequence

from featwright.engines.sql.steps import Steps
from featwright.engines.sql.translator import Translator

_WIDTH = 96


class Stages:
    """Each method that adds a stage returns its name."""

    def __init__(self, translator: Translator) -> None:
        self.translator = translator
        self._tables: dict[str, str] = {}

    def add(self, label: str, sql: str) -> str:
        name, number = f"_fw_{label}", 1
        while self._tables.setdefault(name, sql) != sql:
            number += 1
            name = f"_fw_{label}{number}"
        return name

    def to_join(self, label: str, sql: str) -> str:
        """Add a stage that will be one side of a LEFT JOIN."""
        return self._indexed(self.add(label, sql))

    def after(self, steps: Steps, label: str, columns: Mapping[str, str], stage: str) -> str:
        """Add these columns of an earlier stage, and of the steps that were taken on it."""
        if not steps.names:
            return self.add(label, select(aliased(columns), stage))
        return self.add(label, steps.select(", ".join(aliased(columns)), f"{stage} AS t"))

    def joined(
        self,
        label: str,
        columns: Sequence[str],
        tables: Mapping[str, str],
        on: Sequence[str],
        where: Sequence[str] = (),
    ) -> str:
        """Add an inner join of stages, by their aliases. `on` starts with the second's."""
        dialect, join, fence = self.translator.dialect, "JOIN", ""
        if dialect.underestimates and on:
            # It takes an outer join to keep its rows, and a condition in this form to keep most.
            where = [f"CASE WHEN {' AND '.join([*on, *where])} THEN 1 ELSE 0 END <> 0"]
            join, fence = "FULL JOIN", dialect.fence
        source, *others = (
            f"{self._indexed(stage) if on else stage} AS {alias}" for alias, stage in tables.items()
        )
        for table, condition in zip(others, on, strict=True):
            source += f"\n  {join} {table} ON {condition}"
        return self.add(label, select(columns, source, where) + fence)

    def numbers(self, column: str, values: Iterable[int]) -> str:
        """Add a table of one column."""
        listed = list(map(str, values))
        sql = self.translator.dialect.numbers.format(
            name=column, values=", ".join(listed), rows=", ".join(f"({n})" for n in listed)
        )
        return self.add(f"each_{column}", sql)

    def over(self, partition: Sequence[str], order: str = "", frame: str = "") -> str:
        """Write the OVER of a window function."""
        keys = ", ".join(self.translator.dialect.partition.format(x=key) for key in partition)
        clauses = (keys and f"PARTITION BY {keys}", order and f"ORDER BY {order}", frame)
        return f"OVER ({' '.join(filter(None, clauses))})"

    def query(self, result: str) -> str:
        tables = ", ".join(f"{name} AS (\n  {sql}\n)" for name, sql in self._tables.items())
        return f"WITH {tables}\n  {result}"

    def _indexed(self, stage: str) -> str:
        indexed = self.translator.dialect.indexed
        return self.add("indexed", indexed.format(x=stage)) if indexed else stage


def select(
    columns: Sequence[str], source: str, where: Iterable[str] = (), group: Sequence[str] = ()
) -> str:
    listed = " " + ", ".join(columns)
    if len(listed) > _WIDTH:
        listed = ",".join(f"\n    {column}" for column in columns)
    sql = f"SELECT{listed}\n  FROM {source}"
    if conditions := " AND ".join(where):
        sql += f"\n  WHERE {conditions}"
    return sql + (f"\n  GROUP BY {', '.join(group)}" if group else "")


def aliased(columns: Mapping[str, str]) -> list[str]:
    return [name if sql == name else f"{sql} AS {name}" for name, sql in columns.items()]


def of(table: str, columns: Iterable[str]) -> list[str]:
    return [f"{table}.{column}" for column in columns]


def equal(first: str, second: str, columns: Iterable[str]) -> str:
    return " AND ".join(f"{first}.{column} = {second}.{column}" for column in columns)


def chosen(number: str, results: Sequence[str]) -> str:
    """Pick the result whose place in the list is the column `number`."""
    if len(set(results)) == 1:
        return results[0]
    whens = (f"WHEN {place} THEN {sql}" for place, sql in enumerate(results) if sql != "NULL")
    return f"CASE {number} {' '.join(whens)} END"
