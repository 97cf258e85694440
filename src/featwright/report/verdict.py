"""The outcome of a search in plain words, the same in a terminal and on a page."""

import math
from dataclasses import dataclass, fields
from typing import Literal, TypeAlias

from featwright.plan import Plan
from featwright.report.wording import counted, percent, told_apart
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


def saved_validation(plan: Plan) -> Validation | None:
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
    plan: Plan, validation: Validation | None, *, near_miss: bool = False, cut_short: bool = False
) -> Verdict:
    if validation is None:
        return _unchecked(plan, cut_short)
    if validation.kept:
        return _improved(plan, validation)
    if validation.gain or near_miss:
        return _refused(validation)
    why = _OUT_OF_TIME if validation.cut_short else "no formula helped this model"
    score, _ = told_apart(validation.baseline, validation.baseline)
    return Verdict(
        "nothing found",
        f"Nothing added: {why}",
        f"{validation.metric} stays at {score} with the columns as they are.",
    )


def _unchecked(plan: Plan, cut_short: bool) -> Verdict:
    stopped = plan.status == "interrupted"
    if not plan.features and not plan.dropped:
        why = _OUT_OF_TIME if cut_short else "the search found no formula to add"
        why = "the search was interrupted" if stopped else why
        return Verdict("nothing found", f"Nothing added: {why}", "The columns stay as they are.")
    found = counted(len(plan.features), "feature") + " found"
    dropped = counted(len(plan.dropped), "column") + " dropped"
    why = "The search was interrupted, so this" if stopped else "This"
    return Verdict(
        "not validated",
        f"{found if plan.features else dropped}, not validated",
        f"{why} was never checked on untouched rows: the gain may be luck.",
    )


def _improved(plan: Plan, validation: Validation) -> Verdict:
    count = len(plan.features)
    subject = (
        counted(count, "feature") if count else f"Dropping {counted(len(plan.dropped), 'column')}"
    )
    clear = validation.low > 0
    verb = f"{'' if clear else 'probably '}{'cut' if count > 1 else 'cuts'}"
    narrowly = "It passed narrowly" if clear else "The interval still includes no gain"
    barely = validation.low < validation.gain / 3
    return Verdict(
        "improved" if clear else "probable",
        f"{subject} {verb} the error by {percent(validation.error_cut)}",
        f"{_before_and_after(validation)}.",
        _interval(validation),
        f"{narrowly}, and such a figure tends to run a little high." if barely else "",
    )


def _refused(validation: Validation) -> Verdict:
    why = "the gain could be luck" if validation.gain > 0 else "the gain did not hold up"
    return Verdict(
        "refused",
        f"Nothing added: {why}",
        f"{_before_and_after(validation)}.",
        _interval(validation),
    )


def _before_and_after(validation: Validation) -> str:
    before, after = told_apart(validation.baseline, validation.engineered)
    rows = counted(validation.rows, "row")
    return f"{validation.metric} went from {before} to {after} on {rows} that the search never saw"


def _interval(validation: Validation) -> Interval | None:
    if not validation.gain or not math.isfinite(validation.high - validation.low):
        return None
    scale = validation.error_cut / validation.gain
    return Interval(validation.low * scale, validation.error_cut, validation.high * scale)
