"""The commands that work on a saved plan, and the manual's page about them."""

import json
import re
import runpy
import shlex
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

from featwright import Formulas, Past, Plan, Related
from featwright.engines.sql.dialects import DIALECTS

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "after-the-search.md").read_text()


def blocks(language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL))


def queried(query, file):
    with duckdb.connect() as database:
        database.read_csv(file).create("trips")
        return database.sql(query).df().sort_values("trip", ignore_index=True)


@pytest.fixture
def months(run):
    runpy.run_path(str(ROOT / "scripts" / "delivery_months.py"), run_name="__main__")


@pytest.fixture
def saved(run, sales, sales_file):
    old, X = sales[:100], sales.drop(columns="sales")[:100]
    Formulas({"ratio": "`unit price` / area"}, model="linear").fit(X, old["sales"]).plan_.save(
        "p.json"
    )
    sales[100:].to_csv("new.csv", index=False)


@pytest.mark.filterwarnings("ignore:With no rows to learn from")
def test_the_manuals_python_follows_a_plan_through_three_months(months):
    Path("page.py").write_text(blocks("python"))
    page = runpy.run_path("page.py")
    assert page["february"].kept
    drifts = page["march"].features.set_index("name")["drift"]
    assert drifts["driving_hours"] > 0.25 > drifts["load"]
    expected = page["plan"].transform(pd.read_csv("march.csv"))
    np.testing.assert_allclose(queried(page["query"], "march.csv").iloc[:, 1:], expected, 1e-9)
    names = [*page["plan"].output_names("new"), "usual_stops"]
    assert Plan.load("march.json").output_names("new") == names


def test_the_manuals_commands_do_the_same(run, months):
    for line in blocks("sh").splitlines():
        result = run(*shlex.split(line)[1:])
        assert result.code == 0, result.err
    plan = Plan.load("live.json")
    assert {"load", "km_per_stop"} < set(pd.read_csv("train.csv"))
    expected = plan.transform(pd.read_csv("march.csv"))
    np.testing.assert_allclose(
        queried(Path("input.sql").read_text(), "march.csv").iloc[:, 1:], expected
    )
    assert "The plan cuts the error" in Path("february.html").read_text()
    assert Plan.load("next.json").output_names("new")[-1] == "usual_stops"


def test_a_check_fails_only_when_asked_and_when_the_gain_is_gone(run, saved, sales):
    result = run("evaluate", "p.json", "new.csv", "--check", "--json")
    figures = json.loads(result.out)
    assert (result.code, figures["kept"], figures["features"][0]["name"]) == (0, True, "ratio")
    noise = np.random.default_rng(1).normal(0, 0.1, 100)
    sales[100:].assign(sales=sales["area"][100:] + noise).to_csv("gone.csv", index=False)
    assert run("evaluate", "p.json", "gone.csv").code == 0
    assert run("evaluate", "p.json", "gone.csv", "--check").code == 3


def test_show_says_that_a_plan_was_edited(run, saved):
    assert run("edit", "p.json", "--rename", "ratio=per_area", "-o", "e.json").code == 0
    shown = run("show", "e.json").out
    assert "per_area =" in shown
    assert "old validation no longer describes it" in shown


def test_other_tables_come_as_files(run, sales, sales_file):
    shops = pd.DataFrame({"shop": [f"s{n}" for n in range(12)], "kind": np.arange(12) % 3 * 1.5})
    shops.assign(staff=np.arange(12.0) + 0.5).to_csv("shops.csv", index=False)
    Path("related.toml").write_text('[shops]\nfile = "shops.csv"\non = "shop"')
    sales = sales.sort_values("day")
    old, texts = sales[:100], ["value_of(shops.kind)", "last = last_of(past.sales, by=shop)"]
    related = [Related("shops", shops, on="shop")]
    formulas = Formulas(texts, time="day", past=Past("shop"), related=related)
    formulas.fit(old.drop(columns="sales"), old["sales"]).plan_.save("p.json")
    sales[100:].to_csv("new.csv", index=False)
    files = ("p.json", "new.csv", "--past", sales_file, "--related", "related.toml")
    assert run("evaluate", *files, "--model", "tree").code == 0
    added = ("--add", "staff = value_of(shops.staff)", "--features-out", "train.csv")
    assert run("refit", *files, *added, "-o", "q.json").code == 0
    train = pd.read_csv("train.csv")
    assert train["last"].notna().all()
    assert (train["staff"] == train["shop"].str[1:].astype(int) + 0.5).all()
    assert "--related" in run("evaluate", "p.json", "new.csv").err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("edit p.json --remove ratoi -o e.json", "Did you mean 'ratio'"),
        ("edit p.json -o e.json", "Say what to change"),
        ("edit p.json --rename ratio -o e.json", "OLD=NEW"),
        ("edit p.json --remove ratio -o p.json", "p.json"),
        ("refit p.json new.csv -o new.csv", "new.csv"),
        ("refit p.json new.csv --add 'aera * 2' -o e.json", "Did you mean 'area'"),
        ("evaluate p.json new.csv --target sale", "Did you mean 'sales'"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(run, saved, command, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(*shlex.split(command))
    assert (result.code, message in result.err) == (2, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_help_of_export_names_every_dialect(run):
    shown = run("export", "--help").out
    assert [name for name in DIALECTS if name not in shown] == []
