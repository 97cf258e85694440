"""Opening a database: every kind reads alike, nothing is written, and no password gets out."""

import os
import pickle
import socket
import traceback

import duckdb
import pandas as pd
import pytest
from shop_database import KINDS, postgres_engine, save_duckdb

from featwright import Database, FeatwrightError, Formulas, Plan, Related, read_table

SECRET = "s3cr3t-word"
ODD = """o"dd'; DROP TABLE t --"""


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_has_the_same_links_times_and_overwritten_columns(stored, shop_frames, kind):
    shop = stored(kind, shop_frames)
    assert shop.links.to_numpy().tolist() == [
        ["invoices", "customer_id", "customers", "id", 1.0, "guessed"],
        ["lines", "invoice_id", "invoices", "id", 1.0, "guessed"],
        ["lines", "product_id", "products", "id", 1.0, "guessed"],
    ]
    assert shop.times == {
        "customers": "joined_on",
        "invoices": "invoiced_at",
        "lines": "invoices.invoiced_at",
    }
    assert list(shop.overwritten) == ["customers.total_spent"]


@pytest.mark.parametrize("kind", ["duckdb", "sqlite", "postgres"])
def test_a_declared_key_needs_no_hint_and_nothing_can_be_written(stored, kind):
    database = stored(
        kind,
        {},
        "CREATE TABLE a (x INTEGER PRIMARY KEY)",
        "CREATE TABLE b (y INTEGER REFERENCES a (x))",
        "INSERT INTO a VALUES (1), (2)",
        "INSERT INTO b VALUES (1), (1)",
    )
    assert database.links.to_numpy().tolist() == [["b", "y", "a", "x", 1.0, "declared"]]
    with pytest.raises(FeatwrightError, match=r"read-?only"):
        database.catalog.connection.query(f"DELETE FROM {database.catalog['b'].table}")


@pytest.mark.parametrize("kind", ["frames", "duckdb", "sqlite", "postgres"])
def test_rows_are_fetched_by_keys_that_stay_text_however_they_are_spelt(stored, kind):
    keys = ["007", " 8", ODD, "\\' 100%", "é", None]
    table = stored(kind, {ODD: pd.DataFrame({ODD: keys, "n": range(6)})}).catalog[ODD]
    found = table.matching(ODD, pd.Series([7, 8, ODD, "\\' 100%", "é", "other", None]), ["n"])
    assert found.frame.to_dict("list") == {"n": [0, 1, 2, 3, 4]}
    assert table.count("n", pd.Series(["001", "2.0", "x"])) == 2


def test_a_duckdb_file_is_not_kept_locked(tmp_path):
    path = save_duckdb(tmp_path / "a.duckdb", {"a": pd.DataFrame({"x": [1]})})
    database = Database(path)
    save_duckdb(path, {}, "INSERT INTO a VALUES (2)")
    assert database.catalog["a"].size == 2


def test_a_duckdb_file_that_this_process_is_writing_is_only_read(tmp_path):
    with duckdb.connect(path := tmp_path / "a.duckdb") as own:
        own.execute("CREATE TABLE a AS SELECT 1 AS x; SET TimeZone = 'Asia/Tokyo'")
        database = Database(path)
        with pytest.raises(FeatwrightError, match="read-only"):
            database.catalog.connection.query("DELETE FROM a")
        assert database.catalog["a"].size == 1
        assert own.sql("SELECT current_setting('TimeZone')").fetchall() == [("Asia/Tokyo",)]


def test_a_toml_file_names_the_database_and_corrects_it(tmp_path, shop_frames):
    save_duckdb(tmp_path / "shop.duckdb", shop_frames)
    (path := tmp_path / "shop.toml").write_text(
        'database = "shop.duckdb"\n[links]\nlines.product_id = false\n[times]\ncustomers = false\n'
        '[overwritten]\n"customers.region" = true\ncustomers.total_spent = false\n'
    )
    shop = pickle.loads(pickle.dumps(Database(path)))  # noqa: S301
    assert shop.links["parent"].tolist() == ["customers", "invoices"]
    assert list(shop.times) == ["invoices", "lines"]
    assert list(shop.overwritten) == ["customers.region"]
    path.write_text('database = "shop.duckdb"\n[link]\n')
    with pytest.raises(FeatwrightError, match="Did you mean 'links'"):
        Database(path)


def test_what_is_no_database_is_named(tmp_path):
    (tmp_path / "a.csv").write_text("x\n1\n")
    (tmp_path / "empty").mkdir()
    other = save_duckdb(
        tmp_path / "b.duckdb", {}, "CREATE SCHEMA shop; CREATE TABLE shop.a (x INT)"
    )
    (tmp_path / "cut.duckdb").write_bytes(other.read_bytes()[:100])
    for source, message in (
        (tmp_path / "a.csv", "neither a DuckDB nor a SQLite file"),
        (tmp_path / "none.duckdb", "no file or folder"),
        (tmp_path / "empty", "no file of a table"),
        (tmp_path / "cut.duckdb", "cannot be read"),
        (other, r"default schema.*\['shop'\]"),
        (pd.DataFrame(), "not a DataFrame"),
    ):
        with pytest.raises(FeatwrightError, match=message):
            Database(source)
    assert not (tmp_path / "none.duckdb").exists()
    assert Database(other, schema="shop").tables == ["a"]
    with pytest.raises(FeatwrightError, match="is a DuckDB database"):
        read_table(other)


def test_no_error_holds_the_password():
    url = postgres_engine().url
    with socket.socket() as deaf:  # a port of our own, at which nothing listens
        deaf.bind(("127.0.0.1", 0))
        down = f"127.0.0.1:{deaf.getsockname()[1]}"
        for opens, address, message in (
            (Database, f"postgresql://me:{SECRET}@{down}/shop", "cannot be reached"),
            (Database, f"postgresql://me@{down}/shop?password={SECRET}", "cannot be reached"),
            (Database, f"postgresql://me:a@{SECRET}@{down}/shop", "%40"),
            (Database, f"postgresql://me@{down}/shop?pwd={SECRET}", "cannot be reached"),
            (Database, f"postgresql://me@{down}/shop;password={SECRET}", "cannot be read"),
            (Database, f"dbname=shop password = '{SECRET}'", "give a URL"),
            (Database, f"me:{SECRET}@{down}/shop", "give a URL"),
            (Database, f"mysql://me:{SECRET}@{down}/shop", "is for mysql"),
            (Database, url.set(password=SECRET), "authentication failed"),
            (read_table, f"postgresql://me:{SECRET}@{down}/shop", "featwright.Database"),
        ):
            with pytest.raises(FeatwrightError, match=message) as caught:
                opens(address)
            assert SECRET not in "".join(traceback.format_exception(caught.value))
        with pytest.raises(FeatwrightError, match=r"me:\*\*\*@"):
            Plan.load(f"postgresql://me:{SECRET}@{down}/shop")


def test_a_pickle_has_no_password_and_connects_with_the_environments(stored, monkeypatch):
    database = stored("postgres", {"a": pd.DataFrame({"x": [1]})})
    password, saved = postgres_engine().url.password, pickle.dumps(database)
    assert password in os.environ["FEATWRIGHT_TEST_POSTGRES"]
    assert password.encode() not in saved and password not in repr(database)
    monkeypatch.setenv("PGPASSWORD", password)
    assert pickle.loads(saved).tables == ["a"]  # noqa: S301


def test_a_relation_works_wherever_a_table_does():
    people = duckdb.sql("SELECT range AS id, 2.5 * range AS size FROM range(3)")
    visits = duckdb.sql("SELECT range % 3 AS id, DATE '2024-01-01' AS day FROM range(4)")
    related = [Related("visits", visits, on="id", planned="day")]
    fitted = Formulas({"n": "count_of(visits) + size"}, related=related, output="new").fit(people)
    assert fitted.plan_.transform(people, tables={"visits": visits})["n"].tolist() == [2, 3.5, 6]
    assert Database({"people": people}).catalog["people"].size == 3
