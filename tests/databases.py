"""One real database for each dialect. Each fixture loads a frame as a table and runs a query."""

import os
import shutil
import sqlite3
import sys
from contextlib import closing

import duckdb
import pandas as pd
import pytest

_TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "M": "TIMESTAMP"}


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _rows(frame):
    plain = frame.astype(object).where(frame.notna(), None)
    return [
        tuple(cell.to_pydatetime() if isinstance(cell, pd.Timestamp) else cell for cell in row)
        for row in plain.itertuples(index=False)
    ]


def _sql_type(dtype):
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
        # Compiling a query of this size costs far more than interpreting it on a few rows.
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
        "spark.log.level": "OFF",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = (
            spark_sql.SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
        )

    def run(query, frame, table="rows"):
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


@pytest.fixture(params=["duckdb", "sqlite", "postgres", "spark"])
def database(request):
    """Runs a plan's query on a frame."""
    run = request.getfixturevalue(f"on_{request.param}")
    return lambda plan, frame, table="rows": run(plan.to_sql(table, request.param), frame, table)
