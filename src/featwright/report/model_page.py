"""Build the HTML report of a readable model, from the parts that `html` has for a search's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featwright.formulas import Call, Column, Formula, inputs
from featwright.formulas.tree import is_call_to
from featwright.kinds import Floats, Indices, Kind
from featwright.plan.model import scores_of, zone_of
from featwright.plan.value import ModelTerm, PlanValue, result_kind
from featwright.report import charts, model_charts
from featwright.report.charts import drawing, inline
from featwright.report.html import ERROR_METRICS, Report, link_chart, page_of, queries_of
from featwright.report.model import (
    effect_text,
    equation,
    price_verdict,
    promises,
    recipe_of,
    score_direction,
    value_text,
)
from featwright.report.model_charts import COLOURS, Curve, Line
from featwright.report.wording import number, percent
from featwright.results import BASE, BLANK, OTHER, ModelResult

_AXES = {"log": "Factor", "logit": "Effect on the log-odds", "softmax": "Effect on the score"}
# A curve's axis spans at least this share of the widest term's effects.
_LEAST_SPAN = 0.4
_MOST_CALIBRATED = 4


class Cell(NamedTuple):
    """An effect in words. `places` are its low, itself, its high and 0, as percentages of a bar."""

    effect: str
    band: str
    places: tuple[float, ...]
    tint: str


class Row(NamedTuple):
    """A point of a curve or a group of a table, with a cell for each of the model's scores."""

    label: str
    share: float
    cells: list[Cell]
    is_reference: bool = False


@dataclass(frozen=True)
class TermCard:
    """One term's entry. `legend` has the label and the colour of each class that is drawn.

    Attributes:
        computed: The term's formula, with any floors that a monotone constraint needs.
    """

    term: ModelTerm
    computed: Formula
    rows: list[Row]
    summary: str
    held_by: list[str]
    curve: Curve | None
    legend: list[tuple[str, str]]

    @property
    def is_column(self) -> bool:
        return type(self.term.feature.formula) is Column


class Scorecard(NamedTuple):
    """The scorecard as a table and as a plan, with its settings.

    Attributes:
        factor: The points for each unit of the model's score.
    """

    table: pd.DataFrame
    plan: PlanValue
    points: float
    odds: float
    doubling: float
    factor: float


def render_model(result: ModelResult, scorecard: Scorecard) -> Report:
    plan, verdict = result.plan, price_verdict(result.plan)
    pairs = zip(recipe_of(plan).terms, scores_of(plan)[0].effects, strict=True)
    cards = [_card(result, term, effect.formula) for term, effect in pairs]
    with drawing():
        drawn: dict[str, Any] = {
            "curves": [
                card.curve and inline(model_charts.curve(card.curve), f"t{n}", card.summary)
                for n, card in enumerate(cards)
            ]
        }
        drawn |= link_chart(plan)
        if price := verdict.interval:
            colour = {"improved": charts.GOOD, "probable": charts.DOUBT}.get(verdict.state)
            chart = charts.interval(price, "Error above LightGBM’s", colour or charts.MUTED)
            drawn["interval"] = inline(chart, "interval", str(price))
        calibration = calibration_view(result.calibration, result.classes)
    return page_of(
        "model.html",
        result=result,
        recipe=recipe_of(plan),
        verdict=verdict,
        metric_meaning=result.price and ERROR_METRICS.get(result.price.metric),
        equation=equation(plan),
        labels=result.classes if len(result.outputs) > 1 else (),
        bases=[number(each.base, 4) for each in result.outputs],
        cards=cards,
        charts=drawn,
        calibration=calibration,
        promises=promises(plan),
        proxies={
            n: own.to_dict("records") for n, own in result.proxies.groupby("name", sort=False)
        },
        points=_points(scorecard.table),
        direction=score_direction(plan, scorecard.doubling),
        scale=_scale(scorecard, result),
        columns=result.columns.to_dict("records"),
        queries=queries_of(plan),
        card_queries=queries_of(scorecard.plan) if cards else [],
    )


def calibration_view(table: pd.DataFrame, classes: Sequence[str]) -> dict[str, Any] | None:
    """What `calibration.html` shows. Of many classes it has the commonest. Call it in `drawing`."""
    if table.empty:
        return None
    table = table.assign(**{"class": table.get("class", "")})
    by_class = dict(iter(table.groupby("class", sort=False)))
    means = {
        label: np.average(own[["predicted", "observed"]], axis=0, weights=own["rows"])
        for label, own in by_class.items()
    }
    commonest = sorted(means, key=lambda label: -means[label][1])[:_MOST_CALIBRATED]
    colours = dict(zip([n for n in by_class if n in commonest], COLOURS, strict=False))
    bands = [(colour, by_class[label]) for label, colour in colours.items()]
    chart = model_charts.calibration(bands, is_share=bool(classes))
    spell = percent if classes else number
    own = table if len(by_class) == 1 else table[:0]
    return {
        "chart": inline(chart, "calibration", "What was observed against what was predicted"),
        "legend": [(label, colour) for label, colour in colours.items() if label],
        "bands": [(spell(b.predicted), spell(b.observed), b.rows) for b in own.itertuples()],
        "classes": [(label, *map(spell, each)) for label, each in means.items() if label],
    }


def _card(result: ModelResult, term: ModelTerm, formula: Formula) -> TermCard:
    feature, effects = term.feature, result.effects
    own = effects[effects["term"] == feature.name]
    outputs = len(result.outputs)
    # Each is [node, output].
    effect, low, high = (
        own[n].to_numpy().reshape(outputs, -1).T for n in ("effect", "low", "high")
    )
    nodes = own[: len(effect)]
    kind = result_kind(feature.formula, result.plan.leaves)
    zone = zone_of(feature.formula, result.plan)
    special = {OTHER: "any other", BLANK: BLANK}
    names = [
        special.get(role) or value_text(value, feature.formula, kind, zone)
        for role, value in zip(nodes["kind"], nodes["value"], strict=True)
    ]
    shares = nodes["rows"].to_numpy() / max(nodes["rows"].sum(), 1)
    is_curve = bool((nodes["kind"] == "point").any())
    if is_curve:
        groups = [[at] for at in range(len(names))]
    else:
        is_listed = (nodes["kind"] != OTHER) | (kind is not Kind.BOOLEAN)
        groups = _groups(np.flatnonzero(is_listed), effect, shares)
    figures = np.stack([low, effect, high], axis=2)
    # The band of something that no row had would flatten all the others.
    ends = figures[shares > 0].min(initial=0.0), figures[shares > 0].max(initial=0.0)
    reference = None if is_curve else max(groups, key=lambda group: shares[group].sum())
    rows = [
        Row(
            ", ".join(names[at] for at in group),
            shares[group].sum(),
            [_cell(each, ends, result.link) for each in figures[group[0]]],
            group is reference and not effect[group[0]].any(),
        )
        for group in groups
    ]
    moved = np.argsort(-np.ptp(effect[shares > 0], axis=0), kind="stable")
    drawn = dict(zip(sorted(moved[: len(COLOURS)]), COLOURS, strict=False)) if is_curve else {}
    curve = Curve(
        across=f"{feature.name} ({feature.unit})" if feature.unit else feature.name,
        up=_AXES.get(result.link, f"Effect on {result.target}"),
        knots=nodes["value"][nodes["kind"] == "point"].to_numpy(float),
        lines=[Line(c, effect[:, at], low[:, at], high[:, at]) for at, c in drawn.items()],
        quantiles=np.array(result.quantiles.get(feature.name, ())),
        least_span=_LEAST_SPAN * effects.groupby("term")["effect"].agg(np.ptp).max(),
        has_blanks=bool(shares[-1]),
        is_factor=result.link == "log",
        is_date=is_call_to(feature.formula, "decimal_year"),
        is_whole=feature.name in result.whole,
        zone=zone,
    )
    seen = [
        (row.label, effect[g[0], moved[0]])
        for row, g in zip(rows, groups, strict=True)
        if row.share or (is_curve and row.label != BLANK)
    ]
    whose = f" on the score of {result.classes[moved[0]]}" if outputs > 1 else ""
    return TermCard(
        term,
        formula.args[0] if isinstance(formula, Call) else formula,
        rows,
        _summary(seen, whose, result.link, "at" if is_curve else "for"),
        [name for name in inputs(feature.formula) if name in recipe_of(result.plan).monotone],
        curve if is_curve else None,
        [(result.classes[at], colour) for at, colour in drawn.items() if outputs > 1],
    )


def _groups(listed: Indices, effect: Floats, shares: Floats) -> list[list[int]]:
    """The levels that share an effect, from the highest effect down. Any with no row come last."""
    groups: dict[tuple[float, ...], list[int]] = {}
    for at in listed.tolist():
        groups.setdefault(tuple(effect[at]), []).append(at)
    ranked = sorted(groups, key=lambda key: (shares[groups[key]].any(), key), reverse=True)
    return [groups[key] for key in ranked]


def _cell(figures: Floats, ends: tuple[float, float], link: str) -> Cell:
    low, effect, high = figures
    span = ends[1] - ends[0] or 1.0
    places = np.clip((np.r_[figures, 0] - ends[0]) / span, 0, 1)
    has_band = high - low > 1e-6 * span
    strength = min(abs(effect) / (max(-ends[0], ends[1]) or 1.0), 1.0)
    return Cell(
        effect_text(effect, link),
        f"{effect_text(low, link)} to {effect_text(high, link)}" if has_band else "",
        tuple(np.round(100 * places, 1).tolist()),
        f"{COLOURS[int(effect < 0)]}{round(70 * strength):02x}",
    )


def _summary(seen: list[tuple[str, float]], whose: str, link: str, preposition: str) -> str:
    def end(label: str, effect: float) -> str:
        short = label if len(label) <= 40 else f"{label.partition(', ')[0]} and its group"
        place = "for a blank" if label == BLANK else f"{preposition} {short}"
        return f"{place} ({effect_text(effect, link)})"

    least, most = (pick(seen, key=lambda each: each[1]) for pick in (min, max))
    noun = "factor" if link == "log" else "effect"
    return f"Its {noun}{whose} is lowest {end(*least)}, and highest {end(*most)}."


def _scale(card: Scorecard, result: ModelResult) -> str:
    """Say what the points mean."""
    points, odds, step = map(value_text, (card.points, card.odds, abs(card.doubling)))
    further = f"{step} points {'more' if card.doubling > 0 else 'fewer'}"
    if result.link == "logit":
        event = f"{result.target} being {result.classes[1]}"
        return (
            f"A score of {points} means odds of {odds} to 1 against {event}, and each {further} "
            "double those odds."
        )
    if result.link == "identity":
        return f"A point is {value_text(1 / card.factor)} of {result.target}."
    if result.link == "log":
        return f"A score of 0 is a prediction of 1, and each {further} double that."
    return f"Each class has a card, and {further} than another’s make it twice as likely as that."


def _points(table: pd.DataFrame) -> list[dict[str, Any]]:
    """For each class, or for the one card: its base, and each term's bands with their points."""
    table = table.assign(**{"class": table.get("class", "")})
    return [
        {
            "label": label,
            "base": own["points"].iloc[0],
            "terms": {
                name: list(zip(bands["band"], bands["points"], strict=True))
                for name, bands in own[own["term"] != BASE].groupby("term", sort=False)
            },
        }
        for label, own in table.groupby("class", sort=False)
    ]
