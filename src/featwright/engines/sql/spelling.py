"""Names, values and expressions as one dialect spells them."""

import csv
import re
from collections.abc import Iterable
from typing import Any

import sqlglot
from sqlglot import exp

from featwright.engines.sql.dialects import Dialect
from featwright.errors import InputError
from featwright.formulas import sql_number

_ESCAPES = {"\\": "\\\\", "`": "\\`", "\n": "\\n", "\r": "\\r"}
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_$]*")


class Speller:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self._generator = sqlglot.Dialect.get_or_raise(dialect.name).generator(
            unsupported_level=sqlglot.ErrorLevel.RAISE
        )

    def name(self, name: str, is_exact: bool = False) -> str:
        if not name or (self.dialect.name == "spark" and "${" in name):
            raise InputError(f"{self.dialect.name} cannot refer to the name {name!r}. Rename it.")
        if self.dialect.name == "bigquery":
            # Names have the escapes of text, which some releases of sqlglot leave out.
            escaped = (_ESCAPES.get(character, character) for character in name)
            return self._sql(exp.var(f"`{''.join(escaped)}`"))
        if self.dialect.capitalises and not is_exact and _PLAIN_NAME.fullmatch(name):
            name = name.upper()
        return self._sql(exp.to_identifier(name, quoted=True))

    def table(self, name: str) -> str:
        """Dots divide a schema from its table, except within double quotes."""
        parts = next(csv.reader([name], delimiter=".")) if name.isprintable() else [name]
        return ".".join(self.name(part, f'"{part}"' in name) for part in parts or [""])

    def literal(self, value: str | float) -> str:
        if not isinstance(value, str):
            return sql_number(value)
        return self._sql(exp.Literal.string(value))

    def literals(self, values: Iterable[str | float]) -> str:
        return ", ".join(map(self.literal, sorted(values)))

    def cast(self, sql: str, duckdb_type: str) -> str:
        return f"CAST({sql} AS {self._sql(exp.DataType.build(duckdb_type, dialect='duckdb'))})"

    def failure(self, x: str, column: str, wanted: str, sql_type: str) -> str:
        """Stops the query, in the place of a value of that type."""
        message = self.literal(f"Column {column} must hold {wanted}, and has: ")
        message += f" || {self.cast(x, 'TEXT')}"
        return self.dialect.fail.format(message=message, type=sql_type)

    def failure_as_text(self, x: str, column: str, wanted: str) -> str:
        """Some dialects fail by a cast, and one to text would succeed."""
        return self.cast(self.failure(x, column, wanted, "INTEGER"), "TEXT")

    def translate(self, duckdb_sql: str) -> str:
        """An expression in DuckDB's dialect. A condition becomes 1 or 0."""
        tree = sqlglot.parse_one(duckdb_sql, read="duckdb")
        for literal in list(tree.find_all(exp.Literal)):
            if literal.is_number and not literal.is_int:  # Spark divides 59 / 60.0 to six places
                literal.set("this", sql_number(float(literal.name)))
                if self.dialect.has_exact_literals:
                    literal.replace(exp.cast(literal.copy(), "double"))
        if isinstance(tree.unnest(), exp.Predicate | exp.Connector | exp.Not):
            tree = exp.cast(tree, "int")
        return self._rewritten(tree)

    def condition(self, duckdb_sql: str) -> str:
        """A condition in DuckDB's dialect, for a WHEN."""
        return self._rewritten(sqlglot.parse_one(duckdb_sql, read="duckdb"))

    def _sql(self, node: exp.Expression) -> str:
        sql = self._generator.generate(node)
        if "\0" in sql:
            raise InputError(f"SQL cannot hold the null character in {sql[:80]!r}.")
        # Spark replaces ${name} with a setting, even inside quotes.
        return sql.replace("${", "\\u0024{") if self.dialect.name == "spark" else sql

    def _rewritten(self, tree: Any) -> str:
        return self._sql(tree.transform(self._native))

    def _native(self, node: exp.Expression) -> exp.Expression:
        if isinstance(node, exp.Least | exp.Greatest) and self.dialect.extremes:
            args = [self._rewritten(arg) for arg in (node.this, *node.expressions)]
            filled = (f"COALESCE({', '.join(args[i:] + args[:i])})" for i in range(len(args)))
            name = self.dialect.extremes[isinstance(node, exp.Greatest)]
            return exp.var(f"{name}({', '.join(filled)})")
        if isinstance(node, exp.Func) and not isinstance(node, exp.Case | exp.If | exp.Anonymous):
            shape = node.copy()
            if node.this:
                shape.set("this", exp.column("x"))
            if template := self.dialect.functions.get(shape.sql("duckdb")):
                return exp.var(f"({template.format(x=node.this and self._rewritten(node.this))})")
        return node
