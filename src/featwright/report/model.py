"""Put a readable model into words, from its plan alone: for a terminal, a notebook or a page."""

import math

import numpy as np
import pandas as pd

from featwright.formulas import Formula
from featwright.formulas.operators.dates import in_zone
from featwright.formulas.operators.effects import YEAR
from featwright.formulas.tree import is_call_to
from featwright.kinds import Kind
from featwright.plan.model import bands_of, constants_of, input_of, scores_of, zone_of
from featwright.plan.value import PlanValue, Recipe, result_kind
from featwright.report.wording import (
    GainVerdict,
    Interval,
    State,
    counted,
    distinguishable,
    number,
    percent,
    saved_figures,
)
from featwright.results import BLANK, Price

_REFITTED = "Its effects were fitted again after its validation. Evaluate it on new rows."


def recipe_of(plan: PlanValue) -> Recipe:
    assert plan.recipe
    return plan.recipe


def target_of(plan: PlanValue) -> str:
    asked = plan.lineage and plan.lineage.asked
    return asked.target if asked else plan.target_name or "the target"


def as_quoted(metric: str, *values: float) -> tuple[str, list[float]]:
    """Undo the sign and the prefix with which scikit-learn makes an error into a score.

    >>> as_quoted("neg_mean_poisson_deviance", -1.4)
    ('mean poisson deviance', [1.4])
    """
    if metric.startswith("neg_") or metric.endswith("_deviance"):
        return metric.removeprefix("neg_").replace("_", " "), [abs(each) for each in values]
    return metric, list(values)


def price_verdict(plan: PlanValue) -> GainVerdict:
    recipe, price = recipe_of(plan), saved_figures(plan, Price)
    terms = counted(len(recipe.terms), "term")
    if recipe.is_scorecard:
        evidence = "Its points round the effects of a model, whose own plan has the validation."
        return GainVerdict("nothing found", f"A scorecard of {terms}", evidence)
    if price is None:
        why = "It was never compared with LightGBM on untouched rows."
        why = _REFITTED if plan.status == "refitted" else why
        return GainVerdict("not validated", f"A model of {terms}, {plan.status}", why)
    metric, values = as_quoted(price.metric, price.readable, price.lightgbm)
    ours, theirs = distinguishable(*values)
    way = "more" if price.price > 0 else "less"
    state: State = (
        "improved" if price.high < 0 else "probable" if price.low > 0 else "nothing found"
    )
    is_known = math.isfinite(price.high - price.low) and price.high > price.low
    return GainVerdict(
        state,
        f"A model of {terms} has {percent(abs(price.price))} {way} error than LightGBM",
        f"Its {metric} is {ours} and LightGBM’s is {theirs}, on {counted(price.rows, 'row')} that "
        "neither saw.",
        Interval(price.low, price.price, price.high) if is_known else None,
        "" if recipe.terms else "No term was found to help, so every row has the same prediction.",
    )


def equation(plan: PlanValue) -> str:
    """Say how the terms make the prediction."""
    recipe, target, classes = recipe_of(plan), target_of(plan), plan.training.classes or ()
    base = constants_of(scores_of(plan)[0].total.formula)[0]
    terms = counted(len(recipe.terms), "term")
    added = f"plus the {'points' if recipe.is_scorecard else 'effects'} of {terms}"
    if recipe.link == "softmax":
        return (
            f"Each of the {len(classes)} classes of {target} has a score, which is its own base "
            f"{added}. The class with the highest score is the likeliest."
        )
    if recipe.is_scorecard:
        return f"The score for {target} is {value_text(base)} {added}."
    if recipe.link == "logit":
        return f"The log-odds that {target} is {classes[1]} are {number(base, 4)} {added}."
    predicted = f"The predicted {target}"
    predicted += f" for each unit of {recipe.exposure}" if recipe.exposure else ""
    if recipe.link == "log":
        return f"{predicted} is {number(_exp(base), 4)} times the factors of {terms}."
    return f"{predicted} is {number(base, 4)} {added}."


def promises(plan: PlanValue) -> list[str]:
    """Say what each monotone constraint guarantees."""
    recipe, classes = recipe_of(plan), plan.training.classes
    what = (
        f"the probability that {target_of(plan)} is {classes[-1]}" if classes else "the prediction"
    )
    return [
        f"As {name} rises, {what} never {'falls' if sign > 0 else 'rises'}."
        + ("" if name in plan.read_columns else " No term reads that column.")
        for name, sign in recipe.monotone.items()
    ]


def score_direction(plan: PlanValue, doubling: float) -> str:
    """Say which of two classes a high score stands for, since either may be the good one."""
    if recipe_of(plan).link != "logit" or not (classes := plan.training.classes):
        return ""
    return f"The higher the score, the likelier that {target_of(plan)} is {classes[doubling < 0]}."


def effect_text(effect: float, link: str) -> str:
    """Write an effect with its sign, or as a factor where effects multiply.

    >>> effect_text(0.25, "logit"), effect_text(0.25, "log"), effect_text(-1234.5, "identity")
    ('+0.250', '×1.284', '-1,234')
    """
    if link == "log":
        factor = _exp(effect)
        return f"×{factor:.3f}" if 0.1 <= factor < 100 else f"×{number(factor)}"
    if link != "identity" and effect:
        return f"{effect:+.3f}"
    return f"{'+' if effect > 0 else ''}{number(effect)}" if effect else "0"


def value_text(
    value: float | str,
    term: Formula | None = None,
    kind: Kind | None = None,
    zone: str | None = None,
) -> str:
    """Write a term's value: a date as a local one, and a condition as yes or no."""
    if isinstance(value, str):
        return value
    if kind is Kind.BOOLEAN:
        return "yes" if value else "no"
    if term and is_call_to(term, "decimal_year") and 2 < value < 9999:
        # A point is a round number of years, and a thousandth of one is about nine hours.
        if round(value, 3) == value:
            return str(date_of(value, zone).round("D").date())
        return str(date_of(value, zone).round("min"))[:16]
    is_long = kind is not Kind.CATEGORY and abs(value) >= 1e4
    return f"{value:,.10g}" if is_long else f"{value:.15g}"


def date_of(year: float, zone: str | None) -> pd.Timestamp:
    """What the clocks of a zone show at a decimal year."""
    moment = np.round([(year - 1970) * YEAR])
    return pd.Timestamp(round((in_zone(moment, zone) if zone else moment).item()), unit="s")


def effect_line(effect: Formula, plan: PlanValue) -> str:
    """List a curve's points, a table's groups or a scorecard's bands, each with its effect."""
    recipe, term = recipe_of(plan), input_of(effect)
    kind, (blank, *rest) = result_kind(term, plan.leaves), constants_of(effect)

    def value(node: float | str) -> str:
        return value_text(node, term, kind, zone_of(term, plan))

    if bands := bands_of(effect):
        entries = [(f"under {value(end)}", added) for end, added in bands[:-1]]
        entries.append(("else", bands[-1][1]))
    elif is_call_to(effect, "effect_curve"):
        entries = [(f"at {value(x)}", y) for x, y in zip(rest[::2], rest[1::2], strict=True)]
    else:
        groups: dict[float, list[str]] = {}
        for level, added in zip(rest[1::2], rest[2::2], strict=True):
            groups.setdefault(float(added), []).append(value(level))
        entries = [(", ".join(levels), added) for added, levels in sorted(groups.items())]
        entries += [] if kind is Kind.BOOLEAN else [("any other", rest[0])]

    def effect_of(added: float) -> str:
        return f"{added:+.0f}" if recipe.is_scorecard and added else effect_text(added, link)

    link = "identity" if recipe.is_scorecard else recipe.link
    return "; ".join(f"{label}: {effect_of(added)}" for label, added in [*entries, (BLANK, blank)])


def _exp(score: float) -> float:
    return math.exp(min(score, 700))
