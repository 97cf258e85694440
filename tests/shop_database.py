"""The manual's invented shop, and the same tables in each kind of database."""

import os
import runpy
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path

import duckdb
import pandas as pd
import pytest

from featwright import Database

ROOT = Path(__file__).parents[1]
END = pd.Timestamp("2024-07-01")
KINDS = ["frames", "folder", "duckdb", "sqlite", "postgres"]
CHURN = {
    "entity": "customers",
    "target": 'count_of(invoices, next="60D") == 0',
    "among": 'count_of(invoices, within="180D") > 0',
}


def shop_tables(customers=150):
    return runpy.run_path(ROOT / "scripts" / "shop_database.py")["tables"](END, customers)


def save_duckdb(path, tables, *statements):
    with duckdb.connect(path) as database:
        for name, table in tables.items():
            database.register("given", table)
            database.execute('CREATE TABLE "{}" AS FROM given'.format(name.replace('"', '""')))
        for statement in statements:
            database.execute(statement)
    return path


def postgres_engine():
    url = os.environ.get("FEATWRIGHT_TEST_POSTGRES")
    if not url:
        pytest.skip("no PostgreSQL: export FEATWRIGHT_TEST_POSTGRES=$(.ci/postgres start)")
    sqlalchemy = pytest.importorskip("sqlalchemy")
    url = sqlalchemy.make_url(url).set(drivername="postgresql+psycopg")
    return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)


@pytest.fixture
def stored(tmp_path):
    """Saves frames as a database of some kind, runs any statements on it, and opens it."""
    schemas = []

    def store(kind, tables, *statements, **corrections):
        path = tmp_path / f"{kind}{len(list(tmp_path.iterdir()))}"
        if kind == "frames":
            return Database(tables, **corrections)
        if kind == "postgres":
            schemas.append(schema := f"test_{uuid.uuid4().hex}")
            with postgres_engine().begin() as server:
                server.exec_driver_sql(f"CREATE SCHEMA {schema}; SET search_path = {schema}")
                for name, table in tables.items():
                    table.to_sql(name, server, schema=schema, index=False)
                    server.exec_driver_sql('ANALYZE "{}"'.format(name.replace('"', '""')))
                for statement in statements:
                    server.exec_driver_sql(statement)
            return Database(os.environ["FEATWRIGHT_TEST_POSTGRES"], schema=schema, **corrections)
        if kind == "folder":
            path.mkdir()
            for name, table in tables.items():
                table.to_csv(path / f"{name}.csv", index=False)
        elif kind == "duckdb":
            save_duckdb(path, tables, *statements)
        else:
            with closing(sqlite3.connect(path)) as database:
                for name, table in tables.items():
                    table.to_sql(name, database, index=False)
                database.executescript(";".join(statements))
        return Database(path, **corrections)

    yield store
    for schema in schemas:
        with postgres_engine().begin() as server:
            server.exec_driver_sql(f"DROP SCHEMA {schema} CASCADE")


@pytest.fixture(scope="session")
def shop_frames():
    return shop_tables()
