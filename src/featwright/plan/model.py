"""Find the parts of a readable model among its plan's features."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from featwright.formulas import Call, Column, Constant, Formula, abbreviated
from featwright.formulas.tree import is_call_to
from featwright.plan.value import MODEL, Feature, P, PlanValue


class Score(NamedTuple):
    """The features of one score: each term's effect, and their `total` with the base."""

    effects: tuple[Feature, ...]
    total: Feature


def scores_of(plan: PlanValue) -> list[Score]:
    """One, or one for each of more than two classes."""
    scores = []
    effects: list[Feature] = []
    for feature in (each for each in plan.features if each.source == MODEL):
        if is_call_to(feature.formula, "effect_sum"):
            scores.append(Score(tuple(effects), feature))
            effects = []
        else:
            effects.append(feature)
    return scores


def prediction_of(plan: PlanValue) -> Feature:
    """The last of the model's own features. In a scorecard, that is a score."""
    return [each for each in plan.features if each.source == MODEL][-1]


def with_terms_as_features(plan: P) -> P:
    """The plan of a model's terms that are no mere columns, with none of its effects."""
    assert plan.recipe
    made = (term.feature for term in plan.recipe.terms if type(term.feature.formula) is not Column)
    return replace(plan, features=tuple(made), recipe=None)


def short_formulas(plan: PlanValue) -> Iterator[tuple[Feature, Formula]]:
    """Each feature with its formula, in which the earlier parts of a model go by their names."""
    names: dict[Formula, str] = {}
    for feature in plan.features:
        yield feature, abbreviated(feature.formula, names)
        if feature.source == MODEL:
            names[feature.formula] = feature.name


def constants_of(call: Formula) -> list[Any]:
    assert isinstance(call, Call)
    return [arg.value for arg in call.args if isinstance(arg, Constant)]


def input_of(effect: Formula) -> Formula:
    """What an effect is applied to. For a table of bands, that is the number which they divide."""
    assert isinstance(effect, Call)
    term = effect.args[0]
    return term.args[0] if isinstance(term, Call) and bands_of(effect) else term


def bands_of(effect: Formula) -> list[tuple[float, float]]:
    """Where each band ends and what it adds, if the effect is a table of a number's bands."""
    assert isinstance(effect, Call)
    key = effect.args[0]
    if not (is_call_to(effect, "effect_table") and is_call_to(key, "bin")):
        return []
    ends, (_, other, *entries) = sorted(constants_of(key)), constants_of(effect)
    listed = dict(zip(map(float, entries[::2]), map(float, entries[1::2]), strict=True))
    return [(end, listed.get(band, other)) for band, end in enumerate([*ends, math.inf])]


def zone_of(term: Formula, plan: PlanValue) -> str | None:
    """The time zone in which the points of a date's curve are shown, if its column has one."""
    if not (isinstance(term, Call) and is_call_to(term, "decimal_year")):
        return None
    return next((spec.zone for spec in plan.schema if Column(spec.name) == term.args[0]), None)
