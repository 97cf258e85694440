"""`fit --readable`, the commands on a model's plan, and the manual's page as it is written."""

import json
import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from readable_models import outcomes, policies
from shop_database import CHURN, END, ROOT, save_duckdb

from featwright import LeakWarning, Plan

PAGE = (ROOT / "docs" / "readable.md").read_text(encoding="utf-8")
QUICK = ["--readable", "--effort", "quick", "--max-order", 1, "--no-validate"]


def blocks(language):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.M | re.S))


def save_policies(name, seed, *columns):
    X, risk = policies(500, seed)
    X.join(outcomes(risk, seed)[list(columns)]).to_csv(name, index=False)


def test_the_manual_runs(run):
    Path("page.py").write_text(blocks("python"))
    with pytest.warns(LeakWarning, match="training rows"):
        page = runpy.run_path("page.py")
    model, loans, scored = page["model"], page["loans"], page["scored"]
    assert {"income", "debt"} <= set(model.plan_.inputs)
    chances = model.predict_proba(loans)[:, 1]
    exact = 600 + 20 * np.log2((1 - chances) / chances / 50)
    assert (scored["score"] - exact).abs().mean() < 8

    loans.join(page["bad"]).to_csv("loans.csv", index=False)
    for line in blocks("sh").replace("\\\n", "").splitlines():
        result = run(*shlex.split(line)[1:])
        assert result.code == 0, result
    assert 'AS "score"' in result.out
    predicted = pd.read_csv("predicted.csv")
    assert predicted.columns[-1] == "prediction"
    np.testing.assert_allclose(predicted["prediction"], chances, atol=1e-9)
    assert pd.read_csv("card.csv")["points"].tolist() == model.scorecard()["points"].tolist()


def test_a_rate_is_fitted_shown_evaluated_and_refitted(run):
    save_policies("now.csv", 0, "years", "claims")
    save_policies("later.csv", 1, "years", "claims")
    options = ["--loss", "tweedie", "--power", 1.2, "--exposure", "Years", "--monotone", "age=down"]
    outputs = ["-o", "model.json", "--json", "--report", "model.html"]
    found = json.loads(run("fit", "now.csv", "-t", "claims", *QUICK, *options, *outputs).out)
    assert (found["link"], found["exposure"], found["monotone"]) == ("log", "years", {"age": -1})
    assert "years" not in Plan.load("model.json").schema
    assert "for each unit of years" in Path("model.html").read_text()
    assert "As age rises, the prediction never rises." in run("show", "model.json").out

    later = run("apply", "model.json", "later.csv").table
    checked = run("evaluate", "model.json", "later.csv", "--json", "--check")
    rates = [later["prediction"] @ later["years"], later["claims"].sum()] / later["years"].sum()
    assert (checked.code, json.loads(checked.out)["metric"]) == (0, "Tweedie deviance")
    assert json.loads(checked.out)["means"] == pytest.approx(rates)
    assert "refitted" in run("refit", "model.json", "later.csv", "-o", "next.json").out
    again = run("apply", "next.json", "later.csv").table
    assert again["prediction"] @ again["years"] == pytest.approx(later["claims"].sum(), rel=0.01)


def test_the_past_and_a_link_are_taken(run):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"shop": np.repeat(list("abcdefgh"), 60), "week": np.tile(range(60), 8)})
    table["sales"] = np.exp(rng.normal(0, 0.2, (8, 60)).cumsum(axis=1)).ravel()
    table[table["week"] < 59].to_csv("past.csv", index=False)
    table[table["week"] == 59].drop(columns="sales").to_csv("next.csv", index=False)
    options = ["--time", "week", "--by", "shop", "--label-span", 1, "--link", "log", "-o", "m.json"]
    assert "times the factors" in run("fit", "past.csv", "-t", "sales", *QUICK, *options).out
    predicted = run("apply", "m.json", "next.csv", "--past", "past.csv").table["prediction"]
    assert np.corrcoef(predicted, table["sales"][table["week"] == 59])[0, 1] > 0.8


def test_a_question_goes_to_a_checked_model_in_its_database(run, shop_frames):
    save_duckdb("shop.duckdb", shop_frames)
    question = ["--for", CHURN["entity"], "--predict", CHURN["target"], "--among", CHURN["among"]]
    cutoffs = [
        "--at",
        "2022-10-01",
        "--at",
        "2022-12-01",
        "--at",
        "2023-02-01",
        "--at",
        "2023-04-01",
    ]
    fitted = run(
        "fit",
        "shop.duckdb",
        *question,
        *cutoffs,
        *QUICK,
        "-o",
        "model.json",
        "--report",
        "model.html",
    )
    assert "How the tables link" in Path("model.html").read_text()
    assert fitted.code == 0 and Plan.load("model.json").windows, fitted
    today = run("apply", "model.json", "shop.duckdb", "--as-of", END).table
    assert today.columns[-1] == "prediction" and today["prediction"].between(0, 1).all()
    checked = json.loads(run("check", "model.json", "shop.duckdb", "--as-of", END, "--json").out)
    assert ("drift", "prediction") in [(f["check"], f["subject"]) for f in checked["findings"]]
    assert json.loads(run("evaluate", "model.json", "shop.duckdb", "--json").out)["kept"]
    assert run("refit", "model.json", "shop.duckdb", "-o", "next.json").code == 0
    assert run("export", "next.json", "--to", "dbt", "-o", "models").code == 0
    assert "to_probability(log_odds)" in next(Path("models").glob("*.yml")).read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--max-terms 3", "--max-terms is for a readable model"),
        ("--link log", "--link is for a readable model"),
        ("--readable --model linear", "--model is for a search of features"),
        ("--readable --max-features 0", "Give --max-terms"),
        ("--readable --no-drop", "--no-drop is for a search"),
        ("--readable --link logit", "identity or log"),
        ("--readable --monotone age", "COLUMN=up or COLUMN=down"),
        ("--readable --monotone age=up --monotone Age=down", "both up and down"),
        ("--readable --loss poisson", "'grade' holds classes"),
        ("--readable --power 1.5", "--loss tweedie"),
        ("--readable --exposure grade", "cannot be the exposure"),
        ("--readable --points 500", "Ask for one"),
        ("--readable --odds 0 --scorecard c.csv", "odds must be above 0"),
        ("--readable --scorecard now.csv", "is an input"),
        ("--readable --scorecard-plan m.json -o m.json", "a file of their own"),
    ],
)
def test_an_option_that_does_not_apply_is_refused(run, options, message):
    save_policies("now.csv", 0, "grade")
    result = run("fit", "now.csv", "-t", "grade", *options.split())
    assert (result.code, result.out) == (2, "") and message in result.err
