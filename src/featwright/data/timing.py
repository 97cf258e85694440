"""What is known when. Every split, cross-fit, window and export asks a `Timing`."""

import re
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import TypeAlias

import numpy as np
import pandas as pd

from featwright.data.calendar import from_clock, months_before, to_clock
from featwright.errors import InputError
from featwright.formulas.operators.dates import DAY
from featwright.formulas.window import Span
from featwright.kinds import Floats

# A length of time as a user gives it: "28D", a timedelta, or a number where time is a number.
Duration: TypeAlias = str | float | timedelta


@dataclass(frozen=True)
class Timing:
    """When a row is predicted, and which targets are known by then. None is no time at all.

    Attributes:
        label_span: How long after a row's time its target is known.
        horizon: How long before its time a row is predicted.
        past_age: How old a target of the past must at least be, whatever those two allow.
        zone: The time zone on whose clocks days are counted, unless that is UTC.
        calendar: Whether days, months and years follow the calendar, or have their mean lengths.
    """

    label_span: Span | None = None
    horizon: Span | None = None
    past_age: Span | None = None
    zone: str = ""
    calendar: bool = True

    @property
    def gap(self) -> float:
        """About how much earlier than a row the latest target is that it may know."""
        label_span, horizon, age = (
            span.length if span else 0.0 for span in (self.label_span, self.horizon, self.past_age)
        )
        return max(label_span + horizon, age)

    @property
    def clauses(self) -> list[str]:
        """Say what it holds, for a summary."""
        said = []
        if self.horizon:
            ahead = (
                f"each row is predicted {self.horizon.phrase} ahead, and other rows are cut there"
            )
            advice = " (if the target merely takes that long to be known, give label_span instead)"
            said.append(ahead if self.label_span else ahead + advice)
        if self.label_span:
            said.append(f"a target is known {self.label_span.phrase} after its row's time")
        if self.past_age and self.gap > replace(self, past_age=None).gap:
            said.append(f"no target is used until it is {self.past_age.phrase} old")
        return said

    def follows_calendar(self, span: Span) -> bool:
        """Whether the span's length depends on when it is. Only whole days and months do."""
        is_days = span.unit in ("D", "W") and span.length % DAY == 0
        return self.calendar and bool(span.months or (is_days and self.zone))

    def reach(self, ago: Span) -> float:
        """How far to either side of the moment that long ago a row may lie."""
        return (Span(1, "M") if self.calendar and ago.unit == "Y" else ago).grain / 2

    def before(
        self, times: Floats, span: Span | None, further: float = 0.0, *, in_full: bool = False
    ) -> Floats:
        """The moments that lie this long before these, and then `further` seconds or steps.

        Args:
            in_full: A month that begins on a month's last day lasts until the next such day.
        """
        if span is None:
            return times
        if not self.follows_calendar(span):
            return times - (span.length + further)
        shown = to_clock(times, self.zone)
        if span.months:
            shown = months_before(shown, span.months, in_full=in_full)
        else:
            shown = shown - span.length
        return from_clock(shown, self.zone) - further

    def predicted_at(self, times: Floats) -> Floats:
        """When the rows of these times are predicted."""
        return self.before(times, self.horizon)

    def latest_target(self, times: Floats) -> Floats:
        """For rows of these times, the latest time of a row whose target they may know.

        A target of that very time is known, unless there is no gap: no row knows its own moment's.
        """
        finished = self.before(self.predicted_at(times), self.label_span, in_full=True)
        return np.minimum(finished, self.before(times, self.past_age, in_full=True))


# Each row is predicted at its own time, and knows all that is earlier.
NO_DELAY = Timing()


def read_duration(given: Duration | None, setting: str) -> Span | None:
    """A length of 0 is None.

    >>> read_duration(timedelta(days=7), "horizon"), read_duration("0D", "horizon")
    (Span(amount=7.0, unit='D'), None)
    """
    if isinstance(given, timedelta | np.timedelta64):
        seconds = pd.Timedelta(given).total_seconds()
        given = f"{seconds}s" if seconds % DAY else f"{seconds / DAY}D"
    if given is None or re.fullmatch(r"\s*0+\.?0*\s*[A-Za-z]*\s*", str(given)):
        return None
    try:
        return Span.read(given)
    except InputError as error:
        raise InputError(f"In {setting}: {error}") from None


def as_span(length: float, *, is_date: bool) -> Span:
    """A length in the largest unit that it is a whole number of.

    >>> print(as_span(14 * DAY, is_date=True), as_span(5400, is_date=True))
    "14D" "90min"
    """
    if not is_date:
        return Span(length)
    units = (Span(1, unit) for unit in ("D", "h", "min"))
    unit = next((each for each in units if length % each.length == 0), Span(1, "s"))
    return Span(length / unit.length, unit.unit)
