"""Read-only connections to DuckDB, SQLite and PostgreSQL.

Each query opens and closes its own, so that no file stays locked and no transaction stays open.
"""

import json
import re
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import pandas as pd
import pyarrow as pa

from featwright.atomic_write import temporary_folder
from featwright.data.cells.reading import spell
from featwright.data.files.parquet import as_cells
from featwright.data.sources.duckdb import connect, exact_path, first_line, quoted
from featwright.errors import InputError, did_you_mean, import_extra

# No formula reads a column of these types.
_UNREAD = re.compile(r"BLOB|BYTEA|JSON|STRUCT|MAP\(|UNION|ARRAY|\[|GEOM|INTERVAL|VECTOR", re.I)
_CONNECT_SECONDS = 10
# How DuckDB says that this process has a file open already.
_OPEN_HERE = "file handle conflict"
# SQLite has no function that raises an error, so a query passes its message off as a JSON path.
_SQLITE_FAILURE = re.compile(r"(?:JSON path error near|bad JSON path:) '(.*)'", re.DOTALL)
_SECRET = re.compile(r"password|passwd|pwd", re.IGNORECASE)
_SETTING_IN_NAME = re.compile(rf"(?:{_SECRET.pattern})\s*=", re.IGNORECASE)


class Declared(NamedTuple):
    """A primary key, or with a `parent` a foreign key.

    Attributes:
        width: The number of its columns. Only one of them is named.
    """

    table: str
    column: str
    parent: str | None
    parent_column: str | None
    width: int


class Connection(ABC):
    """Runs SELECTs on one schema of a database.

    Attributes:
        dialect: The name of its SQL among `DIALECTS`.
        label: What messages call the database. It holds no password.
    """

    dialect: ClassVar[str]
    # These queries list each table's columns, the declared keys, and the items of a JSON array.
    _COLUMNS: ClassVar[str] = (
        "SELECT table_name, column_name, data_type FROM information_schema.columns "
        "WHERE table_schema = {schema} ORDER BY table_name, ordinal_position"
    )
    _KEYS: ClassVar[str]
    _ITEMS: ClassVar[str]

    def __init__(self, label: str, schema: str | None) -> None:
        self.label, self.schema = label, schema

    @abstractmethod
    def query(self, sql: str, *, parallel: bool = False) -> pd.DataFrame:
        """Run a query. If it may be `parallel`, a sum's last digits can differ from run to run."""

    def columns(self) -> dict[str, list[str]]:
        """List the columns of each table and view."""
        tables: dict[str, list[str]] = {}
        for table, column, kind in self._about_schema(self._COLUMNS):
            if not _UNREAD.search(kind):
                tables.setdefault(table, []).append(column)
        if not tables:
            raise InputError(f"{self.label} has no tables{self._other_schemas()}")
        return tables

    def declared_keys(self) -> list[Declared]:
        return [Declared(*row) for row in self._about_schema(self._KEYS)]

    def name(self, name: str) -> str:
        return quoted(name)

    def table(self, name: str) -> str:
        return f"{quoted(self.schema)}.{quoted(name)}" if self.schema else quoted(name)

    def cast(self, sql: str, duckdb_type: str) -> str:
        return f"CAST({sql} AS {duckdb_type})"

    def translate(self, duckdb_sql: str, x: str = "") -> str:
        """Stand in for a `Translator`, for the few functions that all three databases share."""
        return duckdb_sql.replace("_fw_x", x)

    def items(self, values: Iterable[Any], sql_type: str) -> str:
        """Write a query with a row for each value. It is one literal, however many they are."""
        return self._ITEMS.format(array=_literal(json.dumps(list(values))), type=sql_type)

    def _about_schema(self, template: str) -> list[list[Any]]:
        schema = _literal(self.schema) if self.schema else "current_schema()"
        rows = self.query(template.format(schema=schema)).astype(object)
        return rows.where(rows.notna(), None).to_numpy().tolist()

    def _other_schemas(self) -> str:
        schemas = self.query(
            "SELECT DISTINCT table_schema FROM information_schema.tables "
            "WHERE table_schema NOT IN ('information_schema', 'pg_catalog') ORDER BY 1"
        )["table_schema"].tolist()
        if not schemas:
            return "."
        where = f"the schema {self.schema!r}" if self.schema else "its default schema"
        hint = did_you_mean(self.schema or "", schemas)
        return f" in {where}.{hint or f' Give schema= (--schema), one of {schemas[:12]}.'}"


class DuckDB(Connection):
    """A DuckDB file, or else some frames and Parquet files, which DuckDB reads where they lie."""

    dialect = "duckdb"
    _KEYS = (
        "SELECT table_name, constraint_column_names[1], referenced_table, "
        "referenced_column_names[1], len(constraint_column_names) FROM duckdb_constraints() "
        "WHERE schema_name = {schema} AND constraint_type IN ('PRIMARY KEY', 'FOREIGN KEY')"
    )
    _ITEMS = "SELECT UNNEST(CAST(CAST({array} AS JSON) AS {type}[]))"

    def __init__(
        self, label: str, schema: str | None, tables: Path | Mapping[str, pd.DataFrame | Path]
    ) -> None:
        super().__init__(label, schema)
        self._file = tables if isinstance(tables, Path) else None
        self._tables = {
            name: table if isinstance(table, Path) else _as_arrow(table)
            for name, table in ({} if isinstance(tables, Path) else tables).items()
        }

    def query(self, sql: str, *, parallel: bool = False) -> pd.DataFrame:
        import duckdb

        try:
            with self._opened(parallel) as database:
                rows = database.sql(sql).to_arrow_table()
        except duckdb.Error as error:
            reason = first_line(error)
            if "set lock" in reason or _OPEN_HERE in reason or "different configuration" in reason:
                reason = "it is open for writing elsewhere. Close that connection first."
            raise InputError(f"{self.label} cannot be read: {reason}") from error
        return _as_frame(rows.column_names, (each.combine_chunks() for each in rows.columns))

    @contextmanager
    def _opened(self, parallel: bool) -> Iterator[Any]:
        import duckdb

        with ExitStack() as stack:
            spill = _literal(str(stack.enter_context(temporary_folder())))
            database = stack.enter_context(connect())
            database.execute(f"SET temp_directory = {spill}{'; RESET threads' if parallel else ''}")
            try:
                if self._file:
                    file = _literal(str(self._file))
                    database.execute(f"ATTACH {file} AS featwright (READ_ONLY); USE featwright")
            except duckdb.Error as error:
                if _OPEN_HERE not in str(error):
                    raise
                # A notebook often has the file open for writing, and DuckDB lets us join it.
                database = stack.enter_context(duckdb.connect(str(self._file)))
                database.execute("SET SESSION TimeZone = 'UTC'; BEGIN TRANSACTION READ ONLY")
            for name, table in self._tables.items():
                if isinstance(table, Path):
                    file = f"read_parquet({_literal(exact_path(table))}, hive_partitioning = false)"
                    database.execute(f"CREATE VIEW {quoted(name)} AS FROM {file}")
                else:
                    database.register(name, table)
            yield database


class SQLite(Connection):
    dialect = "sqlite"
    _TABLES = "FROM sqlite_master AS m, pragma_table_info(m.name) AS c"
    _COLUMNS = (
        f"SELECT m.name, c.name, c.type {_TABLES} WHERE m.type IN ('table', 'view') "
        "AND m.name NOT GLOB 'sqlite_*' ORDER BY m.name, c.cid"
    )
    _KEYS = (
        f"SELECT m.name, MAX(c.name), NULL, NULL, COUNT(*) {_TABLES} "
        "WHERE m.type = 'table' AND c.pk GROUP BY m.name UNION ALL "
        'SELECT m.name, k."from", k."table", k."to", COUNT(*) '
        "FROM sqlite_master AS m, pragma_foreign_key_list(m.name) AS k "
        "GROUP BY m.name, k.id"
    )
    _ITEMS = "SELECT value FROM json_each({array})"

    def __init__(self, label: str, schema: str | None, file: Path) -> None:
        if schema:
            raise InputError(f"{label} is a SQLite file, which has no schemas.")
        super().__init__(label, None)
        self._uri = f"{file.as_uri()}?mode=ro"

    def query(self, sql: str, *, parallel: bool = False) -> pd.DataFrame:
        try:
            with closing(sqlite3.connect(self._uri, uri=True)) as database:
                database.text_factory = lambda raw: raw.decode(errors="replace")
                cursor = database.execute(sql)
                return _of_rows([each[0] for each in cursor.description], cursor.fetchall())
        except sqlite3.Error as error:
            reason = failure[1] if (failure := _SQLITE_FAILURE.fullmatch(str(error))) else error
            raise InputError(f"{self.label} cannot be read: {reason}") from error

    def _other_schemas(self) -> str:
        return "."


class PostgreSQL(Connection):
    dialect = "postgres"
    # The information schema hides materialised views, and the keys of tables that one only reads.
    _COLUMNS = (
        "SELECT c.relname, a.attname, format_type(a.atttypid, NULL) FROM pg_class AS c "
        "JOIN pg_namespace AS n ON n.oid = c.relnamespace JOIN pg_attribute AS a "
        "ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped WHERE n.nspname = {schema} "
        "AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition "
        "AND has_column_privilege(c.oid, a.attnum, 'SELECT') ORDER BY c.relname, a.attnum"
    )
    _KEYS = (
        "SELECT c.relname, a.attname, p.relname, b.attname, cardinality(k.conkey) "
        "FROM pg_constraint AS k "
        "JOIN pg_class AS c ON c.oid = k.conrelid JOIN pg_namespace AS n ON n.oid = c.relnamespace "
        "JOIN pg_attribute AS a ON a.attrelid = c.oid AND a.attnum = k.conkey[1] "
        "LEFT JOIN pg_class AS p ON p.oid = k.confrelid "
        "LEFT JOIN pg_attribute AS b ON b.attrelid = p.oid AND b.attnum = k.confkey[1] "
        "WHERE n.nspname = {schema} "
        "AND (k.contype = 'p' OR k.contype = 'f' AND p.relnamespace = n.oid)"
    )
    _ITEMS = "SELECT CAST(value AS {type}) FROM json_array_elements_text({array})"
    # To compile a query of many windows takes longer than to run it.
    _SESSION = (
        "SET TRANSACTION READ ONLY; SET LOCAL TIME ZONE 'UTC'; SET LOCAL jit = off; "
        "SET LOCAL standard_conforming_strings = on"
    )

    def __init__(self, url: Any, schema: str | None) -> None:
        super().__init__(public_url(url), schema)
        self._sqlalchemy = import_extra("sqlalchemy", "postgres")
        if "+" not in url.drivername:
            import_extra("psycopg", "postgres")
            url = url.set(drivername="postgresql+psycopg")
        self._url = url.set(query={"connect_timeout": str(_CONNECT_SECONDS), **url.query})

    def query(self, sql: str, *, parallel: bool = False) -> pd.DataFrame:
        sqlalchemy, failure = self._sqlalchemy, "cannot be reached"
        try:
            engine = sqlalchemy.create_engine(self._url, poolclass=sqlalchemy.NullPool)
            with engine.connect().execution_options(no_parameters=True) as database:
                failure = "cannot be read"
                database.exec_driver_sql(self._SESSION)
                result = database.exec_driver_sql(sql)
                return _of_rows(list(result.keys()), result.fetchall())
        except (sqlalchemy.exc.SQLAlchemyError, ImportError) as error:
            reason = first_line(getattr(error, "orig", None) or error)
        # Raised out here, it carries no error of the driver's, which may hold the password.
        raise InputError(f"{self.label} {failure}: {reason}")


def parse_url(url: Any) -> Any:
    sqlalchemy = import_extra("sqlalchemy", "postgres")
    try:
        parsed = sqlalchemy.make_url(url)
    except (sqlalchemy.exc.ArgumentError, ValueError):
        parsed = None
    # Part of a password must not be taken for the host or the name, which messages repeat.
    address = f"{parsed.host}{parsed.database if parsed.host else ''}" if parsed else ""
    if parsed is None or "@" in address or _SETTING_IN_NAME.search(address):
        raise InputError(
            "The database's URL cannot be read. Write it as postgresql://user@host/name, with "
            "%40 for any @ in a password."
        )
    return parsed


def public_url(url: Any) -> str:
    """Spell a SQLAlchemy URL without its password."""
    query = {name: value for name, value in url.query.items() if not _SECRET.search(name)}
    parts = url.drivername, url.username, None, url.host, url.port, url.database, query
    return str(url.create(*parts).render_as_string())


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _as_array(cells: Any) -> pa.Array:
    """A column that mixes numbers with text, as SQLite and pandas allow, becomes text."""
    try:
        array = pa.array(cells, from_pandas=True)
        if not isinstance(array.type, pa.BaseExtensionType):
            return array
    except (pa.ArrowException, OverflowError):
        pass
    return pa.array([None if pd.isna(cell) is True else spell(cell) for cell in cells], pa.string())


def _as_arrow(frame: pd.DataFrame) -> pa.Table:
    return pa.table({str(name): _as_array(cells) for name, cells in frame.items()})


def _of_rows(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> pd.DataFrame:
    columns = ([_plain(row[place]) for row in rows] for place in range(len(names)))
    return _as_frame(names, map(_as_array, columns))


def _plain(cell: Any) -> Any:
    if not isinstance(cell, Decimal):
        return cell
    return int(cell) if cell.as_tuple().exponent == 0 else float(cell)


def _as_frame(names: Sequence[str], columns: Iterable[pa.Array]) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate(map(as_cells, columns))), copy=False).set_axis(names, axis=1)
