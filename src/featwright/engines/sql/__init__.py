"""A plan as one SQL query. Only exporting imports this package, and with it sqlglot."""

from featwright.engines.sql.query import to_sql

__all__ = ["to_sql"]
