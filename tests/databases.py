"""One SQL engine for each dialect. Each fixture loads a frame as a table and runs a query.

The engines keep their default settings. Only the session's time zone is set, and not to UTC.
"""

import os
import shutil
import sqlite3
import sys
from contextlib import closing
from copy import deepcopy

import duckdb
import pandas as pd
import pytest
import sqlglot

DIALECTS = ["duckdb", "sqlite", "postgres", "spark", "bigquery"]
_TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "M": "TIMESTAMP"}
_BIGQUERY_TYPES = {"f": "DOUBLE", "i": "INT64", "b": "BOOL", "M": "DATETIME"}


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _rows(frame):
    plain = frame.astype(object).where(frame.notna(), None)
    return [
        tuple(cell.to_pydatetime() if isinstance(cell, pd.Timestamp) else cell for cell in row)
        for row in plain.itertuples(index=False)
    ]


def _sql_type(dtype):
    if dtype == "float32":
        return "REAL"
    return "TIMESTAMPTZ" if getattr(dtype, "tz", None) else _TYPES.get(dtype.kind, "TEXT")


def _runner(cursor, placeholder, adapt=lambda cell: cell):
    def run(query, frame, table="rows"):
        columns = ", ".join(f"{_quoted(n)} {_sql_type(t)}" for n, t in frame.dtypes.items())
        cursor.execute(f"DROP TABLE IF EXISTS {_quoted(table)}")
        cursor.execute(f"CREATE TEMPORARY TABLE {_quoted(table)} ({columns})")
        insert = (
            f"INSERT INTO {_quoted(table)} VALUES ({', '.join([placeholder] * frame.shape[1])})"
        )
        cursor.executemany(insert, [tuple(map(adapt, row)) for row in _rows(frame)])
        cursor.execute(f"ANALYZE {_quoted(table)}")  # or PostgreSQL plans for millions of rows
        rows = cursor.execute(query).fetchall()
        return pd.DataFrame(rows, columns=[column[0] for column in cursor.description])

    return run


@pytest.fixture(scope="session")
def on_duckdb():
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as connection:
        connection.execute("SET TimeZone = 'Asia/Tokyo'")
        yield _runner(connection, "?")


@pytest.fixture(scope="session")
def as_snowflake(on_duckdb):
    """Runs Snowflake's SQL on DuckDB, as sqlglot translates it. Names come in small letters.

    That says nothing of Snowflake's own types, limits or order of evaluation. The emulator fakesnow
    0.12.1 cannot stand in: it lacks SYSTEM$TYPEOF, and gives 007 for LTRIM('007', '0').
    """
    kind = "REPLACE(TYPEOF(x), 'TIMESTAMP WITH TIME ZONE', 'TIMESTAMP_TZ')"
    on_duckdb(f"CREATE MACRO snowflake_type(x) AS {kind}; SELECT 1", pd.DataFrame({"x": [1]}))

    def run(query, frame, table="rows"):
        query = query.replace("SYSTEM$TYPEOF(", "SNOWFLAKE_TYPE(")
        [translated] = sqlglot.transpile(query, read="snowflake", write="duckdb")
        return on_duckdb(translated, frame, table).rename(columns=str.lower)

    return run


@pytest.fixture(scope="session")
def on_sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        as_iso = lambda cell: cell.isoformat() if hasattr(cell, "isoformat") else cell  # noqa: E731
        yield _runner(connection.cursor(), "?", as_iso)


@pytest.fixture(scope="session")
def on_postgres():
    url = os.environ.get("FEATWRIGHT_TEST_POSTGRES")
    if not url:
        pytest.skip("no PostgreSQL: export FEATWRIGHT_TEST_POSTGRES=$(.ci/postgres start)")
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("SET TIME ZONE 'Asia/Tokyo'")
        yield _runner(connection.cursor(), "%s")


@pytest.fixture(scope="session")
def on_spark(tmp_path_factory):
    spark_sql = pytest.importorskip("pyspark.sql", reason="no Spark: pip install pyspark")
    if not shutil.which("java"):
        pytest.skip("no Spark: it needs Java 17 or later")
    folder = tmp_path_factory.mktemp("spark")
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = (
            spark_sql.SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
        )

    def run(query, frame, table="rows", zone=None):
        # In any zone but UTC, a column of instants stops the query.
        has_instants = any(getattr(dtype, "tz", None) for dtype in frame.dtypes)
        zone = zone or ("UTC" if has_instants else "America/New_York")
        session.conf.set("spark.sql.session.timeZone", zone)
        path = folder / f"{len(list(folder.iterdir()))}.parquet"
        frame.to_parquet(path, index=False, coerce_timestamps="us")
        view = "`" + table.replace("`", "``") + "`"
        session.read.parquet(str(path)).createOrReplaceTempView(view)
        result = session.sql(query)
        # Collected as Python objects, a timestamp would move to this machine's time zone.
        texts = [kind.startswith("timestamp") for _, kind in result.dtypes]
        plain = result.toDF(*(f"c{i}" for i in range(len(texts))))
        cells = (f"CAST(c{i} AS STRING)" if text else f"c{i}" for i, text in enumerate(texts))
        return pd.DataFrame(map(tuple, plain.selectExpr(*cells).collect()), columns=result.columns)

    yield run
    session.stop()


def _bigquery_type(dtype):
    return "TIMESTAMP" if getattr(dtype, "tz", None) else _BIGQUERY_TYPES.get(dtype.kind, "STRING")


def _bigquery_value(cell, kind):
    """Give the fields of ZetaSQL's message for one value."""
    if cell is None:
        return {}
    if kind == "DATETIME":
        day = cell.year << 9 | cell.month << 5 | cell.day
        packed = day << 17 | cell.hour << 12 | cell.minute << 6 | cell.second
        cell = {"bit_field_datetime_seconds": packed, "nanos": cell.microsecond * 1000}
    return {f"{kind.lower()}_value": str(cell) if kind == "STRING" else cell}


def _bigquery_cell(value):
    kind = value.WhichOneof("value")
    if kind == "timestamp_value":
        return value.timestamp_value.ToDatetime()
    return getattr(value, kind) if kind else None


@pytest.fixture(scope="session")
def on_bigquery():
    """Runs on ZetaSQL, which is the reference engine of BigQuery's language.

    It has features that BigQuery lacks, and none of the service's limits on a query's complexity,
    on correlated subqueries or on the characters in a name.
    """
    pytest.importorskip("zetasql", reason="no ZetaSQL: pip install zetasql")
    import wasmtime
    from zetasql import types
    from zetasql.api import CatalogBuilder
    from zetasql.core import ZetaSqlLocalService
    from zetasql.wasi._pb2.zetasql.local_service.local_service_pb2 import EvaluateQueryResponse

    def quick_to_start():
        # It is WebAssembly, which takes most of a minute to compile unless it is in the cache.
        config = wasmtime.Config()
        config.cache = True
        config.cranelift_opt_level = "none"
        return config

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("zetasql.core.wasm_client.Config", quick_to_start)
        service = ZetaSqlLocalService.get_instance()
    language = types.LanguageOptions.maximum_features()
    language.product_mode = types.ProductMode.PRODUCT_EXTERNAL
    language.enabled_language_features += [
        types.LanguageFeature.FEATURE_ANNOTATION_FRAMEWORK,
        types.LanguageFeature.FEATURE_COLLATION_SUPPORT,
    ]
    functions = types.ZetaSQLBuiltinFunctionOptions(language_options=language)
    catalog = CatalogBuilder("tests").with_builtin_functions(functions).build()
    options = types.AnalyzerOptions(language_options=language, default_timezone="UTC")
    blank = types.EvaluateQueryRequest(options=options, simple_catalog=catalog).to_proto()
    tables = {}

    def run(query, frame, table="rows"):
        tables[table] = frame
        request = deepcopy(blank)
        request.sql = query
        for name, stored in tables.items():
            kinds = list(map(_bigquery_type, stored.dtypes))
            declared = request.simple_catalog.table.add(name=name)
            for column, kind in zip(stored, kinds, strict=True):
                declared.column.add(name=column, type={"type_kind": f"TYPE_{kind}"})
            content = request.table_content[name].table_data
            content.SetInParent()
            for row in _rows(stored):
                content.row.add(cell=map(_bigquery_value, row, kinds))
        # The binding's own `evaluate_query` loses the values of timestamps.
        result = service.wasm_client.call_grpc_func(
            "ZetaSqlLocalService_EvaluateQuery", request, EvaluateQueryResponse
        )
        cells = [list(map(_bigquery_cell, row.cell)) for row in result.content.table_data.row]
        return pd.DataFrame(cells, columns=[column.name for column in result.prepared.columns])

    return run


@pytest.fixture(params=DIALECTS)
def database(request):
    """Runs a plan's query on a frame."""
    run = request.getfixturevalue(f"on_{request.param}")
    return lambda plan, frame, table="rows": run(plan.to_sql(table, request.param), frame, table)
