"""Turn a readable model into whole points for bands of its terms, as a table and as a plan."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Real
from typing import ClassVar, Literal, NamedTuple, cast

import numpy as np
import pandas as pd

from featwright.api.plan import Plan
from featwright.api.readable.planning import Outputs, total
from featwright.errors import InputError
from featwright.formulas import Call, Formula, call, kind_of
from featwright.formulas.naming import slug
from featwright.formulas.operators.dates import DAY, in_zone
from featwright.formulas.operators.effects import YEAR, decimal_year
from featwright.formulas.tree import is_call_to
from featwright.formulas.words import constant_text
from featwright.kinds import Floats, Kind
from featwright.plan.editing import trimmed
from featwright.plan.encoding import Encoding
from featwright.plan.model import zone_of
from featwright.report.model import date_of, score_direction
from featwright.results import BASE, BLANK, OTHER, ModelResult

# A band of a curve spans this share of the widest term's range, or of its own if that is less.
_OF_WIDEST, _OF_OWN = 0.1, 0.25
_MOST_BANDS = 16
_ANY_OTHER = "any other"
# The seconds to which the bands of a date are rounded, each with the last unit that a label shows.
_TICKS: dict[int, Literal["D", "m", "s"]] = {int(DAY): "D", 3600: "m", 60: "m", 1: "s"}


@dataclass(frozen=True)
class Scale:
    """A score of `points` means these `odds`, and `doubling` more points double them."""

    points: float
    odds: float
    doubling: float

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not (isinstance(value, Real) and math.isfinite(value)):
                raise InputError(f"{name} must be a number, not {value!r}.")
        if self.odds <= 0 or not self.doubling:
            raise InputError("odds must be above 0, and doubling must not be 0.")

    def of(self, result: ModelResult) -> tuple[float, float]:
        """The points of a score of 0, and those for each unit of it."""
        factor = self.doubling / math.log(2)
        if result.link == "logit":
            return self.points - factor * math.log(self.odds), -factor
        if result.link == "identity":  # the widest term spans from 30 to 300 points
            size = _widest(result) or abs(result.outputs[0].base) or 30
            factor = 10.0 ** -math.floor(math.log10(size / 30))
        return 0.0, factor


class _Card(NamedTuple):
    """One term's bands, as (label, effect), and its points as a formula."""

    bands: list[tuple[str, float]]
    formula: Formula


@dataclass(frozen=True)
class _Axis:
    """What a curve runs over. Each of the `quantiles` stands for an equal share of the rows."""

    words: ClassVar[tuple[str, str]] = "under", "or more"

    quantiles: Floats
    is_whole: bool

    def snapped(self, edges: Floats) -> Floats:
        """Move the edges of bands to values that their labels can spell exactly."""
        return np.unique(np.ceil(edges) if self.is_whole else edges) + 0.0  # never -0

    def band_names(self, edges: list[float]) -> list[str]:
        if not edges:
            return ["any value"]
        under, more = self.words
        middle = (
            " to ".join(dict.fromkeys(map(self._text, (start, end - 1))))
            if self.is_whole
            else f"{self._text(start)} to {under} {self._text(end)}"
            for start, end in pairwise(edges)
        )
        return [f"{under} {self._text(edges[0])}", *middle, f"{self._text(edges[-1])} {more}"]

    def _text(self, edge: float) -> str:
        return constant_text(edge)


@dataclass(frozen=True)
class _DateAxis(_Axis):
    """An axis of decimal years. Its bands start on a multiple of `tick` seconds, in a time zone."""

    words = "before", "or later"

    tick: int
    zone: str | None

    def snapped(self, edges: Floats) -> Floats:
        moments = (edges - 1970) * YEAR
        local = np.round((moments + self._offsets(moments)) / self.tick) * self.tick
        # The clocks may change between an edge and its tick.
        moments = local - self._offsets(local - self._offsets(moments))
        # An edge lies just before its tick, where no engine's rounding can matter.
        return np.unique(decimal_year(moments - 0.001))

    def _text(self, edge: float) -> str:
        ticks = round(date_of(edge, self.zone).timestamp() / self.tick)
        text = np.datetime_as_string(np.datetime64(ticks * self.tick, "s"), _TICKS[self.tick])
        return text.item().replace("T", " ")

    def _offsets(self, moments: Floats) -> Floats:
        """The seconds by which the zone's clocks lead UTC."""
        return np.round(in_zone(moments, self.zone) - moments) if self.zone else 0 * moments


def scorecard_of(result: ModelResult, scale: Scale) -> pd.DataFrame:
    (origin, factor), rows = scale.of(result), []
    for at, (label, output) in enumerate(zip(_labels(result), result.outputs, strict=True)):
        rows.append((label, BASE, "", round(origin + factor * output.base), output.base))
        for name, card in _cards(result, at, factor):
            rows += [(label, name, band, round(factor * e), e) for band, e in card.bands]
    table = pd.DataFrame(rows, columns=["class", "term", "band", "points", "effect"])
    return table if len(result.outputs) > 1 else table.drop(columns="class")


def scorecard_plan(result: ModelResult, scale: Scale, columns: Sequence[str]) -> Plan:
    """`columns` are all of the table's, whose names the points must not take."""
    plan, (origin, factor) = cast(Plan, result.plan), scale.of(result)
    made = Outputs([*columns, *plan.schema.names, result.target])
    direction = score_direction(plan, scale.doubling)
    for at, (label, output) in enumerate(zip(_labels(result), result.outputs, strict=True)):
        ending, cards = f"_{slug(label)}" if label else "", dict(_cards(result, at, factor))
        for name, card in cards.items():
            made.add(f"{slug(name)}_points{ending}", card.formula, f"The points for {name}.")
        base = round(origin + factor * output.base)
        score = total(base, [each.formula for each in cards.values()], plan.schema)
        sentence = f"The score: {base}, plus the points for each term. {direction}".rstrip()
        made.add(f"score{ending}", score, sentence)
    encodings = {name: each for name, each in plan.encodings.items() if name in plan.schema}
    card_plan = replace(
        plan,
        features=tuple(made.features),
        recipe=plan.recipe and replace(plan.recipe, is_scorecard=True),
        encodings=encodings | {each.name: Encoding(0.0) for each in made.features},
        training=replace(plan.training, histograms={}),
    )
    return trimmed(card_plan, "not validated")


def _labels(result: ModelResult) -> tuple[str, ...]:
    return result.classes if len(result.outputs) > 1 else ("",)


def _widest(result: ModelResult) -> float:
    """The largest range that any term's effect has."""
    return max((np.ptp(each) for _, each in result.effects.groupby("term")["effect"]), default=0.0)


def _cards(result: ModelResult, output: int, factor: float) -> Iterator[tuple[str, _Card]]:
    effects, formulas = result.effects, {f.name: f.formula for f in result.plan.features}
    if "class" in effects:
        effects = effects[effects["class"] == result.classes[output]]
    widest = _widest(result)
    for name, feature in zip(result.terms["name"], result.outputs[output].effects, strict=True):
        own, formula = effects[effects["term"] == name], cast(Call, formulas[feature]).args[0]
        if len(points := own[own["kind"] == "point"]):
            step = min(_OF_WIDEST * widest, _OF_OWN * np.ptp(own["effect"]))
            axis = _axis_of(result, name, formula, np.ptp(points["value"]))
            yield name, _of_curve(own, formula, factor, step, axis)
        else:
            is_flag = kind_of(formula, result.plan.leaves.kinds) is Kind.BOOLEAN
            yield name, _of_table(own, formula, factor, is_flag=is_flag)


def _axis_of(result: ModelResult, name: str, formula: Formula, span: float) -> _Axis:
    quantiles = np.array(result.quantiles.get(name, ()))
    if not is_call_to(formula, "decimal_year"):
        return _Axis(quantiles, is_whole=name in result.whole)
    tick = next((each for each in _TICKS if each <= _OF_OWN * span * YEAR), 1)
    return _DateAxis(quantiles, is_whole=False, tick=tick, zone=zone_of(formula, result.plan))


def _of_table(effects: pd.DataFrame, formula: Formula, factor: float, *, is_flag: bool) -> _Card:
    """Levels that have the same effect share a band."""
    levels = effects[effects["kind"] == "level"]
    by_level = dict(zip(levels["value"], levels["effect"], strict=True))
    other, blank = (
        effects.loc[effects["kind"] == kind, "effect"].item() for kind in (OTHER, BLANK)
    )
    if is_flag:
        named = {"no": by_level.get(0.0, other), "yes": by_level.get(1.0, other)}
    else:
        named = {_level_name(level): e for level, e in by_level.items()} | {_ANY_OTHER: other}
    alike: dict[float, list[str]] = {}
    for name, effect in (named | {BLANK: blank}).items():
        alike.setdefault(effect, []).append(name)
    # The operator needs a level, even where none is told from the rest.
    pairs = ((level, round(factor * e)) for level, e in (by_level or {0.0: other}).items())
    entries = [part for pair in pairs for part in pair]
    points = call("effect_table", formula, round(factor * blank), round(factor * other), *entries)
    return _Card([(", ".join(alike[effect]), effect) for effect in sorted(alike)], points)


def _level_name(level: str | float) -> str:
    """In quotes, as in a CSV file, if it could be taken for several levels or for none."""
    name = constant_text(level)
    is_clear = name not in (BLANK, _ANY_OTHER) and not {",", '"', "\n"}.intersection(name)
    return name if is_clear else '"' + name.replace('"', '""') + '"'


def _of_curve(
    effects: pd.DataFrame, formula: Formula, factor: float, step: float, axis: _Axis
) -> _Card:
    """Each band has the curve's mean over its rows. Neighbours with the same points are joined."""
    points = effects[effects["kind"] == "point"]
    knots, values = points["value"].to_numpy(float), points["effect"].to_numpy()
    edges = axis.snapped(_edges(knots, values, max(step, 1 / abs(factor))))
    # A band between two values, such as terms of 36 and 60 months, would have no rows.
    before = np.searchsorted(axis.quantiles, edges)
    is_tail = (before == 0) | (before == len(axis.quantiles))
    edges = edges[is_tail | (np.diff(before, prepend=0) > 0)]
    places = np.searchsorted(edges, axis.quantiles, side="right")
    counts = np.bincount(places, minlength=len(edges) + 1)
    sums = np.bincount(places, np.interp(axis.quantiles, knots, values), len(edges) + 1)
    # The tails have too few rows for a quantile. A band of whole numbers ends before the next.
    starts, ends = np.r_[knots[0], edges], np.r_[edges - axis.is_whole, knots[-1]]
    evenly = np.interp(np.linspace(starts, ends, 9), knots, values).mean(axis=0)
    means = np.where(counts, sums / counts.clip(1), evenly)
    differs = np.diff(np.round(factor * means)) != 0
    edges, means = edges[differs].tolist(), means[np.r_[True, differs]].tolist()
    blank = float(effects["effect"].iloc[-1])
    bands = [*zip(axis.band_names(edges), means, strict=True), (BLANK, blank)]
    entries = [part for band, mean in enumerate(means) for part in (band, round(factor * mean))]
    banded = call("bin", formula, *(edges or [float(knots[0])]))
    return _Card(bands, call("effect_table", banded, round(factor * blank), entries[-1], *entries))


def _edges(knots: Floats, values: Floats, step: float) -> Floats:
    """Round numbers that cut a curve wherever it has risen and fallen by about a step."""
    travelled = np.r_[0.0, np.cumsum(np.abs(np.diff(values)))]
    count = min(round(travelled[-1] / step), _MOST_BANDS)
    cuts = np.interp(np.linspace(0, travelled[-1], count + 1), travelled, knots)
    widths = np.diff(cuts)
    room = np.minimum(widths[:-1], widths[1:]).tolist()
    pairs = zip(cuts[1:-1].tolist(), room, strict=True)
    return np.array([round(cut, -math.floor(math.log10(near / 2))) for cut, near in pairs])
