import re
import runpy
import shlex
import tomllib
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from featwright import Plan
from featwright.cli.related import draft_related, read_related

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "other-rows.md").read_text()
FIT = ("fit", "customers.csv", "--target", "next_spend", "--time", "as_of", "--effort", "quick")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture
def shop(run):
    runpy.run_path(str(ROOT / "scripts" / "shop_tables.py"), run_name="__main__")


def test_the_manual_leads_from_three_files_to_a_query(run, shop):
    for line in "".join(blocks("sh")).splitlines():
        command, _, saved = line.partition(" > ")
        result = run(*shlex.split(command)[1:])
        assert result.code == 0, result.err
        if saved:
            Path(saved).write_text(result.out)
    assert tomllib.loads(Path("related.toml").read_text()) == tomllib.loads(blocks("toml")[0])

    names = [feature.name for feature in Plan.load("plan.json").features]
    assert names
    with duckdb.connect() as database:
        for table in ("customers", "orders", "lines"):
            database.read_csv(f"{table}.csv").create(table)
        queried = database.sql(Path("features.sql").read_text()).df()
    applied, queried = (
        frame.sort_values(["customer", "as_of"], ignore_index=True)[names]
        for frame in (pd.read_csv("with_features.csv"), queried)
    )
    assert_frame_equal(queried, applied, check_dtype=False)


def test_the_manuals_python_runs(shop):
    X = pd.read_csv("customers.csv")
    y = X.pop("next_spend")
    Path("example.py").write_text(blocks("python")[0])
    given = {"X": X, "y": y, "new_rows": X[:5], "orders": pd.read_csv("orders.csv")}
    assert len(runpy.run_path("example.py", given)["search"].features_)


def test_a_plan_of_the_past_asks_for_it(run):
    rng = np.random.default_rng(0)
    weeks = pd.date_range("2024-01-01", periods=40, freq="7D")
    table = pd.MultiIndex.from_product([list("abcdefghijkl"), weeks], names=["shop", "week"])
    walks = rng.normal(size=(12, 40)).cumsum(axis=1)
    pd.DataFrame({"sales": walks.ravel()}, table).to_csv("sales.csv")
    past = ("--time", "week", "--by", "shop", "--horizon", "7D")
    assert run("fit", "sales.csv", "--target", "sales", *past, "-o", "plan.json").code == 0

    without = run("apply", "plan.json", "sales.csv")
    assert without.code == 2
    assert "--past FILE" in without.err
    applied = run("apply", "plan.json", "sales.csv", "--past", "sales.csv").table
    assert applied.iloc[:, 3:].corrwith(applied["sales"]).max() > 0.8

    pd.read_csv("sales.csv").query("week < '2024-05'").to_csv("old.csv", index=False)
    stale = ("apply", "plan.json", "sales.csv", "--past", "old.csv")
    assert "--allow-stale" in run(*stale).err
    assert len(run(*stale, "--allow-stale").table) == len(applied)


def test_the_file_names_planned_dates(tmp_path):
    path = tmp_path / "related.toml"
    path.write_text('[bills]\nfile = "bills.csv"\non = "customer"\nplanned = ["due"]')
    assert read_related(path)[0].planned == ["due"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "names no table"),
        ("[orders\n", "is not TOML"),
        ('[orders]\nfile = "orders.csv"\n', "needs a file and a key"),
        ('[orders]\nfile = "orders.csv"\non = "customer"\ntiem = "ordered_at"\n', "'time'"),
        ('[orders]\nfile = "missing.csv"\non = "customer"\n', "missing.csv"),
    ],
)
def test_a_mistake_in_the_toml_file_is_named(run, shop, text, message):
    Path("related.toml").write_text(text)
    result = run(*FIT, "--related", "related.toml")
    assert result.code == 2
    assert message in result.err


def test_a_date_that_dates_the_key_is_not_drafted_as_the_time(tmp_path):
    customers = np.arange(60) % 12
    since = pd.Timestamp("2022") + pd.to_timedelta(customers, "D")
    at = pd.Timestamp("2024") + pd.to_timedelta(np.arange(60), "D")
    dates = {"since": since, "returned_at": at.where(customers % 2 == 0), "ordered_at": at}
    pd.DataFrame({"customer": customers, **dates}).to_csv(tmp_path / "orders.csv", index=False)
    pd.DataFrame({"customer": range(12), "y": 1.5}).to_csv(tmp_path / "main.csv", index=False)
    draft = draft_related(tmp_path, "main.csv")
    assert tomllib.loads(draft)["orders"]["time"] == "ordered_at"
    assert '# Or is its time "returned_at"?' in draft and "since" not in draft


def test_the_draft_follows_keys_of_other_names_and_no_ids_that_overlap_by_chance(tmp_path):
    tables = {
        "members": {"id": range(20), "y": 1.5},
        "loans": {"id": range(60), "member_id": np.arange(60) % 20, "book_id": np.arange(60) % 15},
        "books": {"id": range(15), "pages": np.arange(15) * 7.5},
        "visits": {"id": np.arange(40) % 20, "minutes": np.arange(40) / 3},
    }
    for name, table in tables.items():
        pd.DataFrame(table).to_csv(tmp_path / f"{name}.csv", index=False)
    (path := tmp_path / "related.toml").write_text(draft_related(tmp_path, "members.csv"))
    assert {each.name: (each.parent, *each.keys) for each in read_related(path)} == {
        "loans": (None, ("id", "member_id")),
        "books": ("loans", ("book_id", "id")),
        "visits": (None, ("id", "id")),
    }
