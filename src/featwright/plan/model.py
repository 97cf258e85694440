"""Find the parts of a readable model among its plan's features."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar

from featwright.formulas import Formula, abbreviated
from featwright.formulas.tree import is_call_to
from featwright.plan.value import MODEL, Feature, PlanValue

P = TypeVar("P", bound=PlanValue)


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
    """The plan of what a model's effects are applied to, with none of its coefficients."""
    assert plan.recipe
    return replace(plan, features=tuple(term.feature for term in plan.recipe.terms), recipe=None)


def short_formulas(plan: PlanValue) -> Iterator[tuple[Feature, Formula]]:
    """Each feature with its formula, in which the earlier parts of a model go by their names."""
    names: dict[Formula, str] = {}
    for feature in plan.features:
        yield feature, abbreviated(feature.formula, names)
        if feature.source == MODEL:
            names[feature.formula] = feature.name
