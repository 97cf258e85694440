import html
import re
from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
import sklearn

from featwright import FeatureSearch, Operator
from featwright.errors import InputError
from featwright.formulas import parse
from featwright.plan.value import Feature
from featwright.report import charts
from featwright.report.charts import Node, drawing, inline
from featwright.report.html import feature_sets, feature_trees, history, render, target_profile
from featwright.results import Edge

SEARCH = ["importance", "front", "curve", "columns"]
FEATURES = ["features", "decomposition", *SEARCH, "sql"]


@pytest.mark.parametrize(
    ("state", "sections"),
    [
        ("improved", FEATURES),
        ("not validated", FEATURES),
        ("refused", ["nearest-miss", *SEARCH]),
        ("nothing found", SEARCH),
        ("too few rows", ["columns"]),
    ],
)
def test_each_state_has_its_sections(results, state, sections):
    page = render(results[state]).html
    first = ["leaks", "verdict"] if results[state].leaks else ["verdict"]
    assert re.findall('<section id="(.*?)"', page) == [*first, *sections]


def test_the_file_repeats_exactly_whatever_the_users_plotting_style(search, tmp_path):
    search.report(tmp_path / "report.html")
    with matplotlib.rc_context({"font.size": 40, "text.usetex": True}):
        assert search.report().html == (tmp_path / "report.html").read_text("utf-8")
        assert matplotlib.rcParams["font.size"] == 40
    with pytest.raises(InputError, match="no folder"):
        search.report(tmp_path / "absent" / "report.html")
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]


def test_a_notebook_shows_the_report_once_the_search_is_fitted(search):
    framed = re.match('<iframe srcdoc="(.*?)"', search._repr_mimebundle_()["text/html"], re.S)
    assert html.unescape(framed[1]) == search.report().html
    assert "<iframe" not in FeatureSearch()._repr_mimebundle_()["text/html"]
    with sklearn.config_context(display="text"):
        assert list(search._repr_mimebundle_()) == ["text/plain"]


def test_errors_are_shown_as_positive(search):
    assert history(search.result_)["score"].equals(-search.history_["score"])
    assert [each.size for each in feature_sets(search.result_) if each.kept] == [
        len(search.features_)
    ]


def test_classes_and_an_operator_with_no_sql():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["a", "b"])
    y = pd.Series(np.where(np.hypot(X.a, X.b) > 1, "far", "near"), name="zone")
    radius = Operator("radius", np.hypot, inputs=("number", "number"))
    search = FeatureSearch("linear", operators=[radius], formulas=["radius(a, b)"], validate=False)
    with pytest.warns(match="follows almost exactly"):
        page = search.fit(X, y).report().html
    assert "Share with zone = near runs from 0.0% to 100.0%" in page
    assert "root Brier score (lower is better)" in page
    assert "has no SQL" in page


@pytest.mark.parametrize(
    ("formula", "values", "labels"),
    [("a > 2", [0.0, 1.0], ["no", "yes"]), ("cross(a, b)", ["$^$", "z"], ["z", "$^$"])],
)
def test_conditions_and_categories_are_plotted_by_name(search, formula, values, labels):
    bands = pd.DataFrame({"value": values, "rows": 9, "mean": [2.0, 1.0], "error": 0.1})
    feature = Feature("f", parse(formula), "", None, 1.0, "user")
    profile = target_profile(replace(search.result_, profiles={"f": bands}), feature)
    assert profile.labels == labels
    with drawing():
        assert f">{labels[1]}</text>" in inline(charts.profile(profile), "f", "")


def test_a_feature_built_on_another_shows_it_by_name(search):
    formulas = {"ratio": "a / b", "root": "power(a / b, 0.3)"}
    features = [Feature(n, parse(text), "", None, 1.0, "user") for n, text in formulas.items()]
    steps = [Edge(column, "a / b", "divide") for column in "ab"]
    steps.append(Edge("a / b", formulas["root"], "power"))
    ratio, root = feature_trees(replace(search.plan_, features=tuple(features)), steps)
    assert [part.label for part in ratio.parts[0].parts] == ["a", "b"]
    assert root.parts[0].label == "power (0.3)"
    assert root.parts[0].parts == (Node("ratio", "feature"),)


def test_a_long_sum_is_one_step(search):
    feature = Feature("total", parse("a + b + c"), "", None, 1.0, "user")
    steps = [Edge(column, "a + b", "add") for column in "ab"]
    steps += [Edge(source, "a + b + c", "add") for source in ("a + b", "c")]
    (tree,) = feature_trees(replace(search.plan_, features=(feature,)), steps)
    assert [part.label for part in tree.parts[0].parts] == ["a", "b", "c"]
