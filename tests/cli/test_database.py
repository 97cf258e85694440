"""The manual's page on databases, as it is written, and the dbt model that it ends with."""

import json
import os
import re
import runpy
import shlex
import subprocess
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from shop_database import CHURN, END, ROOT, save_duckdb

from featwright import Database, Formulas, Plan, Question

PAGE = (ROOT / "docs" / "database.md").read_text(encoding="utf-8")
HOSTILE = "{{ 1 / 0 }} {% endraw %} {# '"
PROFILE = "shop: {target: here, outputs: {here: {type: duckdb, path: shop.duckdb}}}"
PROJECT = "{name: shop, profile: shop, flags: {send_anonymous_usage_stats: false}}"


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.M | re.S)


def test_the_manual_runs(run):
    runpy.run_path(ROOT / "scripts" / "shop_database.py", run_name="__main__")
    printed = ""
    for line in "".join(blocks("sh")).replace("\\\n", "").splitlines():
        result = run(*shlex.split(line)[1:])
        assert result.code == 0, result
        printed += result.out
    assert set(blocks("text")[0].splitlines()) <= set(printed.splitlines())
    assert "features cut the error" in printed and "passed" in printed

    Path("page.py").write_text(blocks("python")[0])
    names = runpy.run_path("page.py")
    assert len(names["train"]) == len(names["y"])
    assert names["today"]["id"].tolist() == pd.read_csv("today.csv")["id"].tolist()
    Path("shop.toml").write_text(blocks("toml")[0])
    assert (
        "customers.region" in json.loads(run("inspect", "shop.toml", "--json").out)["overwritten"]
    )
    with duckdb.connect("shop.duckdb", read_only=True) as database:
        database.execute("SET TimeZone = 'UTC'")
        exported = database.sql(run("export", "plan.json", "--to", "duckdb").out).df()
    assert sorted(exported["id"]) == names["today"]["id"].tolist()

    late = run("check", "plan.json", "shop.duckdb", "--as-of", "2200-01-01", "--json")
    assert late.code == 3 and json.loads(late.out)["findings"][0]["check"] == "stale"
    assert "is an input" in run("apply", "plan.json", "shop.toml", "-o", "shop.duckdb").err
    assert "is a DuckDB database" in run("fit", "shop.duckdb", "--target", "region").err
    assert "--predict" in run("fit", "shop.duckdb", "--for", "customers").err


def test_a_plan_is_evaluated_on_later_cutoffs_and_refitted(run, shop_frames):
    save_duckdb("shop.duckdb", shop_frames)
    question = Question("shop.duckdb", **CHURN, at=pd.date_range("2022-10", "2023-03", freq="MS"))
    Formulas(["since_last(invoices)"]).fit(question).plan_.save("plan.json")
    result = run("evaluate", "plan.json", "shop.duckdb", "--json")
    assert json.loads(result.out)["gain"] > 0 and "training rows" not in result.err
    assert run("refit", "plan.json", "shop.duckdb", "-o", "next.json").code == 0
    assert "No label has been finished" in run("evaluate", "next.json", "shop.duckdb").err

    assert "takes no --target" in run("evaluate", "plan.json", "shop.duckdb", "--weights", "id").err

    question.rows_at(END).to_csv("rows.csv", index=False)
    applied = run("apply", "plan.json", "rows.csv", "--related", "shop.duckdb").table
    in_database = run("apply", "plan.json", "shop.duckdb", "--as-of", END).table
    pd.testing.assert_series_equal(applied.iloc[:, -1], in_database.iloc[:, -1])


def test_a_refit_on_a_sample_still_writes_the_features_of_all_rows(run, shop_frames, monkeypatch):
    question = Question(save_duckdb("shop.duckdb", shop_frames), **CHURN, every="90D")
    Formulas({"n": "count_of(invoices)"}).fit(question).plan_.save("plan.json")
    refit = "refit", "plan.json", "shop.duckdb", "-o", "next.json", "--features-out"
    assert run(*refit, "whole.csv").code == 0
    monkeypatch.setattr("featwright.api.question._SAMPLE_EVENTS", 1)
    assert question.sampled_rows()[2] < 1
    assert run(*refit, "sampled.csv").code == 0
    assert Path("sampled.csv").read_text() == Path("whole.csv").read_text()


def test_dbt_builds_the_model_and_runs_none_of_the_users_text(run, shop_frames):
    if not (dbt := os.environ.get("FEATWRIGHT_TEST_DBT")):
        pytest.skip("no dbt: export FEATWRIGHT_TEST_DBT=$(.ci/dbt)")
    tables = shop_frames | {"invoices": shop_frames["invoices"].replace("web", HOSTILE)}
    formulas = {
        "odd": f"count_of(invoices, where=invoices.channel == {json.dumps(HOSTILE)})",
        "spend": 'sum_of(lines.amount, within="90D")',
    }
    shop = Database(save_duckdb("shop.duckdb", tables))
    Formulas(formulas).fit(Question(shop, **CHURN, every="60D")).plan_.save("plan.json")
    expected = Plan.load("plan.json").apply(shop, END)
    assert expected["odd"].sum() > 0

    assert not run(
        "export", "plan.json", "--to", "dbt", "-o", "models", "--tables", "lines=stg"
    ).code
    for name, text in (("profiles.yml", PROFILE), ("dbt_project.yml", PROJECT)):
        Path(name).write_text(text)
    Path("models/stg.sql").write_text("SELECT * FROM main.lines")
    done = subprocess.run(
        [dbt, "run", "--no-version-check", "--vars", f"as_of: {END:%Y-%m-%d}"],
        env=os.environ | {"DO_NOT_TRACK": "1", "DBT_PROFILES_DIR": ".", "PYTHONPATH": ""},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    with duckdb.connect("shop.duckdb") as database:
        built = database.sql("FROM customers_features ORDER BY id").df()
    pd.testing.assert_frame_equal(built, expected, check_dtype=False)
    model = json.loads(Path("target/manifest.json").read_text())["nodes"]
    model = model["model.shop.customers_features"]
    assert "model.shop.stg" in model["depends_on"]["nodes"]
    assert HOSTILE in model["columns"]["odd"]["description"]
