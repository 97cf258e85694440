"""Write names, values and expressions in one SQL dialect."""

import csv
import re
from collections.abc import Iterable
from typing import Any

import sqlglot
from sqlglot import exp

from featwright.engines.sql.dialects import Dialect
from featwright.errors import InputError
from featwright.formulas import sql_number

_NAME_ESCAPES = {"\\": "\\\\", "`": "\\`", "\n": "\\n", "\r": "\\r"}
_WHOLE = re.compile(r"-?\d{1,9}e0")
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_$]*")


def table_parts(name: str) -> list[str]:
    """Split a table's name from its schema at each dot, except within double quotes.

    >>> table_parts('shop."orders.2024"')
    ['shop', 'orders.2024']
    """
    return next(csv.reader([name], delimiter=".")) if name and name.isprintable() else [name]


class Translator:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self._generator = sqlglot.Dialect.get_or_raise(dialect.name).generator(
            unsupported_level=sqlglot.ErrorLevel.RAISE
        )

    def name(self, name: str, keep_case: bool = False) -> str:
        if not name or (self.dialect.expands_settings and "${" in name):
            raise InputError(f"{self.dialect.name} cannot refer to the name {name!r}. Rename it.")
        if self.dialect.escapes_names:
            escaped = (_NAME_ESCAPES.get(character, character) for character in name)
            return self._sql(exp.var(f"`{''.join(escaped)}`"))
        if self.dialect.capitalises and not keep_case and _PLAIN_NAME.fullmatch(name):
            name = name.upper()
        return self._sql(exp.to_identifier(name, quoted=True))

    def column(self, name: str) -> str:
        """Refer to a column of the table that is being read, which is always called `t`."""
        return f"t.{self.name(name)}"

    def table(self, name: str) -> str:
        """Quote a table's name, with any schema before it."""
        parts = table_parts(name)
        return ".".join(self.name(part, keep_case=f'"{part}"' in name) for part in parts)

    def literal(self, value: str | float) -> str:
        if not isinstance(value, str):
            return sql_number(value)
        return self._sql(exp.Literal.string(value))

    def literals(self, values: Iterable[str | float]) -> str:
        return ", ".join(map(self.literal, sorted(values)))

    def cast(self, sql: str, duckdb_type: str) -> str:
        return f"CAST({sql} AS {self._sql(exp.DataType.build(duckdb_type, dialect='duckdb'))})"

    def as_float(self, sql: str) -> str:
        return self.cast(sql, "DOUBLE")

    def stop(self, message: str, x: str, sql_type: str = "INTEGER") -> str:
        """Write an expression of that type which stops the query, with `x` after the message."""
        text = f"{self.literal(message)} || {self.cast(x, 'TEXT')}"
        return self.dialect.fail.format(message=text, type=sql_type)

    def failure(self, x: str, column: str, wanted: str, sql_type: str) -> str:
        """Stop the query at the value `x`, which its column must not hold."""
        return self.stop(f"Column {column} must hold {wanted}, and has: ", x, sql_type)

    def failure_as_text(self, x: str, column: str, wanted: str) -> str:
        """Write a failure of type text. Some dialects fail by a cast, which to text succeeds."""
        return self.cast(self.failure(x, column, wanted, "INTEGER"), "TEXT")

    def translate(self, duckdb_sql: str, x: str = "", *, in_lines: bool = False) -> str:
        """Translate an expression from DuckDB's dialect. A condition becomes 1 or 0.

        `x` is SQL that is in this dialect already. It takes the place of the name `_fw_x`.
        With `in_lines`, the expression must be a CASE, and each branch gets a line.
        """
        tree = sqlglot.parse_one(duckdb_sql, read="duckdb")
        for literal in list(tree.find_all(exp.Literal)):
            if literal.is_number and not literal.is_int:  # Spark divides 59 / 60.0 to six places
                literal.set("this", sql_number(float(literal.name)))
                if self.dialect.has_exact_literals:
                    literal.replace(exp.cast(literal.copy(), "double"))
        if isinstance(tree.unnest(), exp.Predicate | exp.Connector | exp.Not):
            tree = exp.cast(tree, "int")
        return self._case_in_lines(tree) if in_lines else self._rewritten(tree, x)

    def condition(self, duckdb_sql: str, x: str = "") -> str:
        """Translate a condition from DuckDB's dialect, for use after WHEN."""
        return self._rewritten(sqlglot.parse_one(duckdb_sql, read="duckdb"), x)

    def _case_in_lines(self, case: Any) -> str:
        def result(node: exp.Expression) -> str:
            sql = self._rewritten(node.unnest())
            return sql.removesuffix("e0") if _WHOLE.fullmatch(sql) else sql

        branches = ((self._rewritten(b.this), result(b.args["true"])) for b in case.args["ifs"])
        lines = [f"WHEN {condition} THEN {value}" for condition, value in branches]
        lines.append(f"ELSE {result(case.args['default'])}")
        return "CASE" + "".join(f"\n        {line}" for line in lines) + "\n      END"

    def _sql(self, node: exp.Expression) -> str:
        sql = self._generator.generate(node)
        if "\0" in sql:
            raise InputError(f"SQL cannot hold the null character in {sql[:80]!r}.")
        return sql.replace("${", "\\u0024{") if self.dialect.expands_settings else sql

    def _rewritten(self, tree: Any, x: str = "") -> str:
        sql = self._sql(tree.transform(self._native))
        return sql.replace("_fw_x", x) if x else sql

    def _native(self, node: exp.Expression) -> exp.Expression:
        """Replace a call that sqlglot would get wrong with the one in the dialect's record."""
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
