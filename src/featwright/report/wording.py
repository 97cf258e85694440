"""Put numbers, names and a search's verdict into words, alike for a terminal and a page."""

import math
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np

from featwright.plan.value import KEPT, STALE, PlanValue
from featwright.results import Price, Result, Validation

State: TypeAlias = Literal["improved", "probable", "refused", "nothing found", "not validated"]
Figures = TypeVar("Figures", Validation, Price)
_OUT_OF_TIME = "the time limit ended the search early"


def counted(count: int, noun: str) -> str:
    """Write a count with its noun.

    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def number(value: float, digits: int = 3) -> str:
    """Write a number to at least this many significant digits, with no exponent at everyday sizes.

    >>> number(48213.7), number(0.031415), number(-2.5), number(3e-9)
    ('48,214', '0.0314', '-2.50', '3e-09')
    """
    if not 1e-5 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    places = max(digits - 1 - math.floor(math.log10(abs(value))), 0)
    return f"{value:,.{places}f}"


def distinguishable(first: float, second: float) -> tuple[str, str]:
    """Write two numbers with enough digits to show how they differ.

    >>> distinguishable(0.99712, 0.99748)
    ('0.9971', '0.9975')
    """
    pairs = [(number(first, digits), number(second, digits)) for digits in range(3, 8)]
    return next((pair for pair in pairs if pair[0] != pair[1]), pairs[0])


def percent(share: float) -> str:
    """Write a share as a percentage.

    >>> percent(0.1234), percent(-0.0004), percent(0)
    ('12.3%', '-0.04%', '0.0%')
    """
    return f"{share:,.{2 if 0 < abs(share) < 0.001 else 1}%}"


def printable(text: str) -> str:
    r"""Spell out control characters, so that a name can neither steer a terminal nor hide.

    >>> print(printable("a\x1b[2Jb\nc"))
    a\x1b[2Jb c
    """
    spaced = (" " if character.isspace() else character for character in text)
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in spaced)


def shortened(text: str, most: int) -> str:
    """Cut a text in the middle, since long names tend to differ at their ends.

    >>> shortened("median_income_per_household", 16)
    'median_i…usehold'
    """
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


@dataclass(frozen=True)
class Interval:
    """A gain and its 90% interval, as shares of the error before."""

    low: float
    cut: float
    high: float

    def __str__(self) -> str:
        return f"90% interval {percent(self.low)} to {percent(self.high)}"


@dataclass(frozen=True)
class GainVerdict:
    """Whether a plan helps, in words. Only a gain that barely passed has a `caveat`."""

    state: State
    headline: str
    evidence: str
    interval: Interval | None = None
    caveat: str = ""


def interval_of(validation: Validation) -> Interval | None:
    if not validation.gain or not math.isfinite(validation.high - validation.low):
        return None
    scale = validation.error_cut / validation.gain
    return Interval(validation.low * scale, validation.error_cut, validation.high * scale)


def saved_figures(plan: PlanValue, kind: type[Figures]) -> Figures | None:
    """Read the validation that a plan carries, if it is whole."""
    figures: dict[str, Any] = {
        each.name: plan.summary.get(each.name, each.default) for each in fields(kind)
    }
    # JSON holds an endless interval as nulls.
    ends = {"low": -math.inf, "high": math.inf}
    figures |= {end: endless for end, endless in ends.items() if figures[end] is None}
    is_whole = all(
        isinstance(value, str if name == "metric" else Real | np.bool_)
        for name, value in figures.items()
    )
    return kind(**figures) if is_whole else None


def search_verdict(result: Result) -> GainVerdict:
    near_miss = bool(result.nearest_miss)
    return plan_verdict(
        result.plan, result.validation, near_miss=near_miss, cut_short=result.cut_short
    )


def plan_verdict(
    plan: PlanValue,
    validation: Validation | None,
    *,
    near_miss: bool = False,
    cut_short: bool = False,
) -> GainVerdict:
    if plan.status in STALE:
        headline = f"{counted(len(plan.features), 'feature')}, {plan.status}"
        return GainVerdict("not validated", headline, STALE[plan.status])
    if validation is None:
        return _not_validated(plan, cut_short)
    if validation.kept:
        return _improved(plan, validation)
    if validation.gain or near_miss:
        return _refused(plan, validation)
    why = _OUT_OF_TIME if validation.cut_short else "no formula helped this model"
    members = "those and the columns" if _count_kept(plan) else "the columns"
    return GainVerdict(
        "nothing found",
        f"Nothing added{_beside_kept(plan, 'to')}: {why}",
        f"{validation.metric} stays at {number(validation.baseline)} with {members} as they are.",
    )


def _count_kept(plan: PlanValue) -> int:
    """Count the features that the search was told to keep, and did not find."""
    return sum(feature.source == KEPT for feature in plan.features)


def _beside_kept(plan: PlanValue, preposition: str) -> str:
    count = _count_kept(plan)
    return f" {preposition} your {counted(count, 'kept feature')}" if count else ""


def _not_validated(plan: PlanValue, cut_short: bool) -> GainVerdict:
    stopped = plan.status == "interrupted"
    count = len(plan.features) - _count_kept(plan)
    if not count and not plan.dropped:
        why = _OUT_OF_TIME if cut_short else "the search found no formula to add"
        why = "the search was interrupted" if stopped else why
        headline = f"Nothing added{_beside_kept(plan, 'to')}: {why}"
        return GainVerdict("nothing found", headline, "The columns stay as they are.")
    is_given = all(each.source == "user" for each in plan.features)
    found = counted(count, "feature") + (" given" if is_given else " found")
    dropped = counted(len(plan.dropped), "column") + " dropped"
    why = "The search was interrupted, so this" if stopped else "This"
    return GainVerdict(
        "not validated",
        f"{found if count else dropped}, not validated",
        f"{why} was never checked on untouched rows: the gain may be luck.",
    )


def _improved(plan: PlanValue, validation: Validation) -> GainVerdict:
    count = len(plan.features) - _count_kept(plan)
    harmful = len(set(plan.dropped).difference(plan.training.withheld))
    subject = counted(count, "feature") if count else f"Dropping {counted(harmful, 'column')}"
    clear = validation.low > 0
    verb = f"{'' if clear else 'probably '}{'cut' if count > 1 else 'cuts'}"
    narrowly = "It passed narrowly" if clear else "The interval still includes no gain"
    barely = validation.low < validation.gain / 10
    return GainVerdict(
        "improved" if clear else "probable",
        f"{subject} {verb} the error by {percent(validation.error_cut)}"
        + _beside_kept(plan, "beyond"),
        f"{_before_and_after(validation)}.",
        interval_of(validation),
        f"{narrowly}, and such a figure tends to run a little high." if barely else "",
    )


def _refused(plan: PlanValue, validation: Validation) -> GainVerdict:
    why = "the gain could be luck" if validation.gain > 0 else "the gain did not hold up"
    return GainVerdict(
        "refused",
        f"Nothing added{_beside_kept(plan, 'to')}: {why}",
        f"{_before_and_after(validation)}.",
        interval_of(validation),
    )


def _before_and_after(validation: Validation) -> str:
    before, after = distinguishable(validation.baseline, validation.engineered)
    rows = counted(validation.rows, "row")
    return f"{validation.metric} went from {before} to {after} on {rows} that the search never saw"
