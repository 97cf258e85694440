"""The outcome of a search in plain words, the same in a terminal and on a page."""

import math
from dataclasses import dataclass, fields
from typing import Literal, TypeAlias

from featwright.plan.value import KEPT, STALE, PlanValue
from featwright.report.wording import counted, number, percent, told_apart
from featwright.results import Result, Validation

State: TypeAlias = Literal["improved", "probable", "refused", "nothing found", "not validated"]
_OUT_OF_TIME = "the time limit ended the search early"


@dataclass(frozen=True)
class Interval:
    """A gain and its 90% interval, as shares of the error before."""

    low: float
    cut: float
    high: float

    def __str__(self) -> str:
        return f"90% interval {percent(self.low)} to {percent(self.high)}"


@dataclass(frozen=True)
class Verdict:
    """`caution` is for a gain that barely passed, and is otherwise empty."""

    state: State
    headline: str
    evidence: str
    interval: Interval | None = None
    caution: str = ""


def saved_validation(plan: PlanValue) -> Validation | None:
    """The validation that a plan carries. JSON holds an endless interval as nulls."""
    figures = {each.name: plan.summary.get(each.name) for each in fields(Validation)}
    figures["cut_short"] = figures["cut_short"] is True
    ends = {"low": -math.inf, "high": math.inf}
    figures |= {end: endless for end, endless in ends.items() if figures[end] is None}
    return None if None in figures.values() else Validation(**figures)  # type: ignore[arg-type]


def verdict_on(result: Result) -> Verdict:
    near_miss = bool(result.nearest_miss)
    return verdict_of(
        result.plan, result.validation, near_miss=near_miss, cut_short=result.cut_short
    )


def verdict_of(
    plan: PlanValue,
    validation: Validation | None,
    *,
    near_miss: bool = False,
    cut_short: bool = False,
) -> Verdict:
    if plan.status in STALE:
        headline = f"{counted(len(plan.features), 'feature')}, {plan.status}"
        return Verdict("not validated", headline, STALE[plan.status])
    if validation is None:
        return _unchecked(plan, cut_short)
    if validation.kept:
        return _improved(plan, validation)
    if validation.gain or near_miss:
        return _refused(plan, validation)
    why = _OUT_OF_TIME if validation.cut_short else "no formula helped this model"
    members = "those and the columns" if _count_kept(plan) else "the columns"
    return Verdict(
        "nothing found",
        f"Nothing added{_beside_kept(plan, 'to')}: {why}",
        f"{validation.metric} stays at {number(validation.baseline)} with {members} as they are.",
    )


def _count_kept(plan: PlanValue) -> int:
    """The features that the search was told to keep, and did not find."""
    return sum(feature.source == KEPT for feature in plan.features)


def _beside_kept(plan: PlanValue, preposition: str) -> str:
    count = _count_kept(plan)
    return f" {preposition} your {counted(count, 'kept feature')}" if count else ""


def _unchecked(plan: PlanValue, cut_short: bool) -> Verdict:
    stopped = plan.status == "interrupted"
    count = len(plan.features) - _count_kept(plan)
    if not count and not plan.dropped:
        why = _OUT_OF_TIME if cut_short else "the search found no formula to add"
        why = "the search was interrupted" if stopped else why
        headline = f"Nothing added{_beside_kept(plan, 'to')}: {why}"
        return Verdict("nothing found", headline, "The columns stay as they are.")
    is_given = plan.training is not None and all(each.source == "user" for each in plan.features)
    found = counted(count, "feature") + (" given" if is_given else " found")
    dropped = counted(len(plan.dropped), "column") + " dropped"
    why = "The search was interrupted, so this" if stopped else "This"
    return Verdict(
        "not validated",
        f"{found if count else dropped}, not validated",
        f"{why} was never checked on untouched rows: the gain may be luck.",
    )


def _improved(plan: PlanValue, validation: Validation) -> Verdict:
    count = len(plan.features) - _count_kept(plan)
    subject = (
        counted(count, "feature") if count else f"Dropping {counted(len(plan.dropped), 'column')}"
    )
    clear = validation.low > 0
    verb = f"{'' if clear else 'probably '}{'cut' if count > 1 else 'cuts'}"
    narrowly = "It passed narrowly" if clear else "The interval still includes no gain"
    barely = validation.low < validation.gain / 3
    return Verdict(
        "improved" if clear else "probable",
        f"{subject} {verb} the error by {percent(validation.error_cut)}"
        + _beside_kept(plan, "beyond"),
        f"{_before_and_after(validation)}.",
        interval_of(validation),
        f"{narrowly}, and such a figure tends to run a little high." if barely else "",
    )


def _refused(plan: PlanValue, validation: Validation) -> Verdict:
    why = "the gain could be luck" if validation.gain > 0 else "the gain did not hold up"
    return Verdict(
        "refused",
        f"Nothing added{_beside_kept(plan, 'to')}: {why}",
        f"{_before_and_after(validation)}.",
        interval_of(validation),
    )


def _before_and_after(validation: Validation) -> str:
    before, after = told_apart(validation.baseline, validation.engineered)
    rows = counted(validation.rows, "row")
    return f"{validation.metric} went from {before} to {after} on {rows} that the search never saw"


def interval_of(validation: Validation) -> Interval | None:
    if not validation.gain or not math.isfinite(validation.high - validation.low):
        return None
    scale = validation.error_cut / validation.gain
    return Interval(validation.low * scale, validation.error_cut, validation.high * scale)
