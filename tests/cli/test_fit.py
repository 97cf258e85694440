import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from featwright import FeatureSearch, LeakWarning, Plan, read_table
from featwright.api import feature_search as estimator
from featwright.cli.options import column_name

QUICK = ["--model", "linear", "--effort", "quick", "-j", "1", "--no-knowledge", "--max-order", "1"]
OWN = """
import numpy as np
from featwright import Operator
over = Operator("over", lambda a, b: a / b, inputs=("number", "number"), sql="{0} / {1}")
"""


def test_inspect_shows_what_the_graph_would_try(run, tmp_path):
    (tmp_path / "mix.csv").write_text("water,cement\n150,300.5\n180.5,310\n175,420\n")
    path = str(tmp_path / "mix.csv")
    (proposal,) = json.loads(run("inspect", path, "--json").out)["proposals"]
    assert (proposal["formula"], proposal["confidence"]) == ("water / cement", 1)
    shown = " ".join(run("inspect", path).out.split())
    assert f"water_to_cement = water / cement {proposal['description']}" in shown
    assert json.loads(run("inspect", path, "--json", "--no-knowledge").out)["proposals"] == []


def test_inspect(run):
    Path("t.csv").write_text(
        "Survey\n\n[bold]weight;day;id\n70,5 kg;01/02/2024;1\n?;03/04/2024;2\n81 kg;;3\n"
    )
    shown = json.loads(run("inspect", "t.csv", "--json").out)
    assert (shown["rows"], shown["notes"][0][:19]) == (3, "the header is row 3")
    weight, day, row_id = shown["columns"]
    assert (weight["kind"], weight["unit"], weight["blanks"]) == ("number", "kg", 1)
    assert "--monthfirst" in day["note"]
    assert row_id["kind"] == "id"
    printed = run(
        "inspect", "t.csv", "--monthfirst", "--kind", "ID=number", "--missing", "id=3"
    ).out
    assert "[bold]weight" in printed
    assert "2024-01-02" in printed
    assert "set aside" not in printed


def test_fit_starts_an_agent_from_a_saved_policy(run, sales_file):
    Path("broken.safetensors").write_text("no weights")
    fit = "fit", sales_file, "-t", "sales", *QUICK, "--policy", "broken.safetensors"
    assert "--strategy fetch" in run(*fit).err
    pytest.importorskip("jax")
    refused = run(*fit, "--strategy", "fetch")
    assert refused.code == 2
    assert "broken.safetensors" in refused.err


def test_fit_saves_what_python_finds(run, sales_file):
    done = run("fit", sales_file, "-t", "Sales", *QUICK, "--groups", "customer", "--json",
               "-o", "plan.json", "--report", "report.html")  # fmt: skip
    result = json.loads(done.out)
    assert result["validation"]["low"] > 0
    table = read_table(sales_file)
    search = FeatureSearch("linear", effort="quick", knowledge=False, max_order=1)
    search.fit(table.drop(columns=["sales", "customer"]), table["sales"], table["customer"])
    assert Plan.load("plan.json") == search.plan_
    assert [feature["name"] for feature in result["features"]] == list(search.features_["name"])
    assert result["features"][0]["name"] in Path("report.html").read_text(encoding="utf-8")


def test_features_out_is_cross_fitted(run, sales, sales_file):
    run("fit", sales_file, "-t", "sales", *QUICK, "--no-validate", "--model", "tree",
        "--allow", "target_mean", "--formula", "target_mean(shop)",
        "-o", "plan.json", "--features-out", "out.csv")  # fmt: skip
    plan, written = Plan.load("plan.json"), pd.read_csv("out.csv")
    assert list(written) == [*sales, *plan.output_names("new")]
    name = next(f.name for f in plan.features if str(f.formula) == "target_mean(shop)")
    with pytest.warns(LeakWarning):
        leaky = plan.transform(sales, "new")[name]
    assert not np.allclose(written[name], leaky)
    assert written[name].corr(leaky) > 0.7


def test_own_operators_bans_and_the_trade_off(run, sales_file):
    Path("my_operators.py").write_text(OWN)
    own = ["--operators", "my_operators.py"]
    command = ["fit", sales_file, "-t", "sales", *QUICK, "--no-validate", "-o", "plan.json", *own]
    command += ["--allow", "log,/", "--ban", "/", "--exclude", "shop,day"]
    rows = json.loads(run(*command, "--json").out)["tradeoff"]
    formulas = " ".join(
        str(f["formula"]) for f in json.loads(Path("plan.json").read_text())["features"]
    )
    assert "over(" in formulas
    assert "/" not in formulas
    assert run("apply", "plan.json", sales_file).code == 2
    assert run("apply", "plan.json", sales_file, *own).code == 0
    picked = run(*command, "--pick", len(rows))
    assert f"{len(rows)} *" in picked.out
    assert Plan.load("plan.json").output_names("new") == rows[-1]["features"] == []


def test_ctrl_c_saves_the_best_so_far(run, sales_file, monkeypatch):
    search = estimator.run

    def interrupted(strategy, problem, monitor, validate):
        search(strategy, problem, monitor, validate=False)
        raise KeyboardInterrupt

    monkeypatch.setattr(estimator, "run", interrupted)
    done = run("fit", sales_file, "-t", "sales", *QUICK, "-o", "plan.json")
    plan = Plan.load("plan.json")
    assert (done.code, plan.status) == (130, "interrupted")
    assert plan.features
    assert "not validated" in done.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-t", "sails"], "Did you mean 'sales'"),
        (["-o", "absent/plan.json"], "no folder"),
        (["-o", "sales.csv"], "never written over"),
        (["-o", "a", "--report", "a"], "a file of their own"),
        (["--model", "lightgmb"], "lightgbm"),
        (["--effort", "huge"], "thorough"),
        (["--kind", "shop"], "COLUMN=KIND"),
        (["--time", "sales"], "no input of the search"),
        (["--ban", "divde"], "no operator 'divde'"),
        (["--header", "top"], "header"),
        (["--knowledge", "absent.ttl"], "absent.ttl"),
        (["--cv", "many"], "--cv"),
    ],
)
def test_a_mistake_exits_2_before_the_search(arguments, message, run, sales_file, monkeypatch):
    monkeypatch.setattr(estimator, "run", None)
    done = run("fit", sales_file, "-t", "sales", *arguments)
    assert (done.code, done.out) == (2, "")
    assert message in done.err
    assert [path.name for path in Path().iterdir()] == [sales_file]


def test_a_protected_column_is_not_in_the_plan(run, sales_file):
    arguments = "--target", "sales", "--protected", "shop", "-o", "plan.json"
    assert "reconstructs 'shop'" in " ".join(run("fit", sales_file, *arguments, *QUICK).out.split())
    assert "shop" not in Path("plan.json").read_text()


def test_only_a_number_stands_for_a_column_by_position():
    table = pd.DataFrame(columns=["xG", "g", "x2"])
    assert [column_name(name, table) for name in ("G", "2")] == ["g", "x2"]
