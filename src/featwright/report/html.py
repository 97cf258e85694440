"""Build the HTML report of a search: one page that needs no other file and no network.

Its numbers are computed here, `charts` draws them, and the files in `templates/` lay them out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from featwright import __version__
from featwright.atomic_write import atomic_path
from featwright.data.links import Links
from featwright.engines.sql import SqlEngine, SqlTable
from featwright.engines.sql.dialects import DIALECTS
from featwright.errors import FeatwrightWarning, InputError
from featwright.formulas import Column, Constant, calls, titles
from featwright.formulas.naming import window_label
from featwright.global_state import thread_warnings
from featwright.kinds import Kind
from featwright.pickling import Public
from featwright.plan.value import KEPT, Feature, PlanValue, result_kind
from featwright.report import charts
from featwright.report.charts import FeatureSetRow, Node, TargetProfile, drawing, inline
from featwright.report.wording import counted, number, percent, search_verdict
from featwright.results import Edge, Result

# The metrics that a result holds negated, and that people quote as positive, in plain words.
ERROR_METRICS = {
    "RMSE": "the typical size of a prediction’s miss",
    "root Brier score": "how far the predicted chances are from what happened",
    "error rate": "the share of rows given the wrong class",
}
_LONGEST_SQL = 100_000
_ORIGINS = {
    "search": "Found by search",
    "knowledge": "Known formula",
    "user": "Your formula",
    KEPT: "Kept by you",
}
_Z90 = 1.645


def _breakable(name: str) -> Markup:
    """Let a long name wrap between its words."""
    return Markup("_<wbr>").join(name.split("_"))


_TEMPLATES = Environment(
    loader=PackageLoader("featwright.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(number=number, percent=percent, counted=counted, breakable=_breakable)


@dataclass(frozen=True)
class Report(Public):
    """A page that a notebook displays. `html` is its whole text."""

    html: str = field(repr=False)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the page to `path`. The file is whole or untouched, whatever happens."""
        with atomic_path(path) as temporary:
            temporary.write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        # In a frame, the notebook's styles and the report's cannot reach each other.
        return (
            f'<iframe srcdoc="{escape(self.html)}" sandbox="allow-scripts" '
            'title="Featwright report" style="width:100%;height:760px;border:0"></iframe>'
        )


@dataclass(frozen=True)
class Card:
    """One feature's entry. `gain` is in the metric's units, and `share` is its part of all."""

    feature: Feature
    origin: str
    gain: float
    share: float
    stability: float | None
    profile: TargetProfile | None


@dataclass(frozen=True)
class Query:
    """The plan in one dialect: either its `sql`, or the `obstacle` to showing it."""

    dialect: str
    sql: str = ""
    obstacle: str = ""


def page_of(template: str, **values: Any) -> Report:
    return Report(_TEMPLATES.get_template(template).render(version=__version__, **values))


def render(result: Result) -> Report:
    verdict, cards, sets = search_verdict(result), _cards(result), feature_sets(result)
    with drawing():
        drawn = _summary_charts(result, sets) | _feature_charts(result, cards)
        drawn |= link_chart(result.plan)
        if gain := verdict.interval:
            drawn["interval"] = inline(charts.interval(gain), "interval", str(gain))
    return page_of(
        "report.html",
        result=result,
        verdict=verdict,
        metric_meaning=ERROR_METRICS.get(result.metric),
        cards=cards,
        sets=sets,
        charts=drawn,
        columns=result.columns.to_dict("records"),
        queries=queries_of(result.plan) if cards else [],
    )


def link_chart(plan: PlanValue) -> dict[str, Markup]:
    if not plan.links:
        return {}
    return {"links": inline(charts.tree(_table_tree(plan.links)), "links", "How the tables link")}


def _summary_charts(result: Result, sets: list[FeatureSetRow]) -> dict[str, Any]:
    better = "lower" if result.metric in ERROR_METRICS else "higher"
    measure, drawn = f"{result.metric} ({better} is better)", {}
    if len(important := _most_important(result)):
        drawn["importance"] = inline(charts.importance(important), "importance", "Importance")
    if len(sets) > 1:
        drawn["front"] = inline(charts.front(sets, measure), "front", "Score against readability")
    if len(scores := history(result)) > 1:
        drawn["curve"] = inline(charts.curve(scores, measure), "curve", "The best score so far")
    return drawn


def _feature_charts(result: Result, cards: list[Card]) -> dict[str, Any]:
    trees = feature_trees(result.plan, result.decomposition)
    return {
        "profiles": [
            card.profile and inline(charts.profile(card.profile), f"f{n}", card.profile.summary)
            for n, card in enumerate(cards)
        ],
        "trees": [
            inline(charts.tree(tree), f"tree{n}", f"How {tree.label} is built")
            for n, tree in enumerate(trees)
        ],
    }


def _cards(result: Result) -> list[Card]:
    gains = result.features["search_gain"].tolist()
    cards, total = [], sum(gains) or 1.0
    shares = [None if pd.isna(each) else each for each in result.features["stability"]]
    for feature, gain, stability in zip(result.plan.features, gains, shares, strict=True):
        origin = _ORIGINS.get(feature.source, feature.source)
        cards.append(
            Card(feature, origin, gain, gain / total, stability, target_profile(result, feature))
        )
    return cards


def target_profile(result: Result, feature: Feature) -> TargetProfile | None:
    bands = result.profiles.get(feature.name)
    if bands is None or len(bands) < 2:
        return None
    kind = result_kind(feature.formula, result.plan.leaves)
    bands = bands.sort_values("mean") if kind is Kind.CATEGORY else bands
    is_share = result.profiled_class is not None
    target = titles([result.target, *result.plan.schema.names])[result.target]
    measure = f"Share with {target} = {result.profiled_class}"
    mean, margin = bands["mean"].to_numpy(), _Z90 * bands["error"].to_numpy()
    limits = (0, 1) if is_share else (-float("inf"), float("inf"))
    return TargetProfile(
        f"{feature.name} ({feature.unit})" if feature.unit else feature.name,
        measure if is_share else f"Average {target}",
        is_share,
        bands,
        None if kind is Kind.NUMBER else [_band_label(value, kind) for value in bands["value"]],
        (mean - margin).clip(*limits),
        (mean + margin).clip(*limits),
    )


def _band_label(value: float | str, kind: Kind) -> str:
    if kind is Kind.BOOLEAN:
        return "yes" if value else "no"
    return str(pd.Timestamp(value, unit="s").date() if kind is Kind.DATE else value)


def _sign(result: Result) -> int:
    return -1 if result.metric in ERROR_METRICS else 1


def history(result: Result) -> pd.DataFrame:
    """Return the search's history, with an error as a positive number."""
    return result.history.assign(score=result.history["score"] * _sign(result))


def feature_sets(result: Result) -> list[FeatureSetRow]:
    table = result.tradeoff[["score", "interpretability", "size", "plan"]]
    return [
        FeatureSetRow(score * _sign(result), readable, size, len(plan.dropped), plan is result.plan)
        for score, readable, size, plan in table.itertuples(index=False)
    ]


def _most_important(result: Result) -> pd.DataFrame:
    table = result.importance
    if table.empty:
        return table
    short, top = titles(result.plan.schema.names), table[table["share"] > 0].head(12)
    return top.assign(name=[short.get(name, name) for name in top["name"]])


def feature_trees(plan: PlanValue, steps: Sequence[Edge]) -> list[Node]:
    """Split the decomposition graph into a tree for each feature, so that no two lines cross.

    A feature that another is built on appears there by name.
    """
    named = {str(each.formula): each.name for each in plan.features}
    columns = {str(Column(name)): title for name, title in titles(plan.schema.names).items()}
    columns |= {window.name: window_label(window) for window in plan.windows}
    arguments = {str(call): call.args for each in plan.features for call in calls(each.formula)}

    def made(formula: str, above: frozenset[str]) -> Node:
        into = [step for step in steps if step.target == formula and step.source not in above]
        if not into:
            return Node(columns.get(formula, formula), "column")
        parts = tuple(part(step.source, above | {formula}) for step in into)
        constants = [str(arg) for arg in arguments.get(formula, ()) if isinstance(arg, Constant)]
        operator = into[0].operator.replace("_", " ")
        if operator in ("add", "multiply") and not constants:  # a long sum is one step
            parts = tuple(p for each in parts for p in _inputs_of(each, operator))
        return Node(
            f"{operator} ({', '.join(constants)})" if constants else operator, "step", parts
        )

    def part(formula: str, above: frozenset[str]) -> Node:
        return Node(named[formula], "feature") if formula in named else made(formula, above)

    return [Node(name, "feature", (made(text, frozenset()),)) for text, name in named.items()]


def _inputs_of(node: Node, operator: str) -> tuple[Node, ...]:
    return node.parts if (node.role, node.label) == ("step", operator) else (node,)


def _table_tree(links: Links, parent: str | None = None) -> Node:
    """Put the main table at the root, and each other one behind the step that joins it."""
    joins = []
    for link in (each for each in links.tables if each.parent == parent):
        how = "look up" if link.is_lookup else "earlier rows" if link.time else "rows"
        keys = ", ".join(key.ours for key in link.keys)
        joins.append(
            Node(f"{how} by {keys}" if keys else how, "step", (_table_tree(links, link.name),))
        )
    return Node(parent or "main table", "column" if parent else "feature", tuple(joins))


def queries_of(plan: PlanValue) -> list[Query]:
    """Write the plan in each dialect. Once a query is far too long, the rest are not written."""
    queries, length = [], 0
    for dialect in DIALECTS:
        if length < 2 * _LONGEST_SQL:
            query = _query(plan, dialect)
            length = len(query.sql)
        if length > _LONGEST_SQL:
            export = f"featwright export plan.json --to {dialect}"
            query = Query(dialect, obstacle=f"The query is too long for this page. Run: {export}")
        queries.append(query)
    return queries


def _query(plan: PlanValue, dialect: str) -> Query:
    try:
        # An export's warnings concern no reader of the report, and the query has its own errors.
        with thread_warnings("ignore", FeatwrightWarning):
            sql = SqlEngine({}, dialect).transform(plan, SqlTable("my_table", plan.schema), "table")
    except InputError as error:
        return Query(dialect, obstacle=str(error))
    return Query(dialect, sql)
