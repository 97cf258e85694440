"""Choose a question's cut-offs, from how far its tables reach."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from featwright.errors import InputError, warn_caller
from featwright.formulas.operators.dates import DAY
from featwright.formulas.window import Span

MAX_CUTOFFS = 10_000
# By default, labels follow one another. They overlap, up to fourfold, to give this many cut-offs.
_ENOUGH_CUTOFFS, _MOST_OVERLAP, _MOST_BY_DEFAULT = 24, 4, 1_000
_ROOM_FOR_SPLITS = 1.5
# At either end, this share of the rows may be misdated, if they lie far from all the others.
_STRAYS = 0.001


class History(NamedTuple):
    """The first and last times of a table."""

    table: str
    start: pd.Timestamp
    end: pd.Timestamp

    @classmethod
    def of(cls, table: str, days: pd.DataFrame) -> "History":
        """`days` has each day's number of `rows`, and their `first` and `last` Unix times.

        One misdated row would make labels of zeros look finished, so such rows do not count.
        """
        days = days[days["last"] <= pd.Timestamp.now("UTC").timestamp() + DAY].sort_values("first")
        if days.empty:
            raise InputError(f"Table {table!r} has no row with a time in the past.")
        first, last, rows = (days[name].to_numpy(float) for name in ("first", "last", "rows"))
        strays, gaps = max(_STRAYS * rows.sum(), 1), first[1:] - last[:-1]
        before = np.cumsum(rows)[:-1]
        is_early, is_late = before <= strays, rows.sum() - before <= strays
        inner = gaps[~is_early & ~is_late]
        is_wide = gaps > max(2 * inner.max(), 7 * DAY) if len(inner) else gaps < 0
        start = first[1:][is_early & is_wide].max(initial=first[0])
        end = last[:-1][is_late & is_wide].min(initial=last[-1])
        return cls(table, *pd.to_datetime([start, end], unit="s").round("ms").as_unit("us"))

    def __str__(self) -> str:
        return f"{self.table!r} runs from {self.start:%Y-%m-%d} to {self.end:%Y-%m-%d}"


def later_by(moment: pd.Timestamp, span: Span, count: int = 1) -> pd.Timestamp:
    """A month after the last day of one month is the last day of the next."""
    if not span.months:
        return moment + pd.Timedelta(seconds=count * span.length).as_unit("us")
    moved = moment + pd.DateOffset(months=count * span.months)
    return moved + pd.offsets.MonthEnd(0) if moment.is_month_end else moved


def cutoffs_in(
    history: History, span: Span, every: Span | None, at: Sequence[pd.Timestamp] | None
) -> pd.DatetimeIndex:
    """Those whose label, which takes `span` to be known, is finished by the history's end."""
    length = (history.end - history.start).total_seconds()
    if span.length > length:
        raise _too_short(history, span)
    if at is None:
        room = length - 2 * span.length
        at = _regular(history, span, every or _usual_step(span, room))
        # A split in time needs a label's length between cut-offs. One cut-off is split at random.
        at = at[-1:] if not every and room < _ROOM_FOR_SPLITS * span.length else at
    finished = [each for each in at if later_by(each, span) <= history.end]
    if not finished:
        raise _too_short(history, span)
    if len(finished) < len(at):
        warn_caller(
            f"{len(at) - len(finished)} of the cut-offs are left out, since their labels are not "
            f"finished: {history}."
        )
    return pd.DatetimeIndex(finished)


def _regular(history: History, span: Span, every: Span) -> list[pd.Timestamp]:
    """Back from the latest cut-off that is finished, to one with a label's length behind it."""
    last = later_by(history.end, span, -1)
    last = last.floor("D" if every.length >= DAY else pd.Timedelta(seconds=every.length))
    last = last.replace(day=1) if every.months else last
    first = later_by(history.start.normalize(), span)
    count = math.floor((last - first).total_seconds() / every.length) + 2
    if count > MAX_CUTOFFS:
        raise InputError(
            f"With every={every} there would be {count:,} cut-offs, and the limit is "
            f"{MAX_CUTOFFS:,}: {history}."
        )
    moments = (later_by(last, every, -steps) for steps in reversed(range(count)))
    return [each for each in moments if each >= first and later_by(each, span) <= history.end]


def _usual_step(span: Span, room: float) -> Span:
    if span.months:
        return Span(1, "M") if room < _ENOUGH_CUTOFFS * span.length else span
    step = np.clip(room / _ENOUGH_CUTOFFS, span.length / _MOST_OVERLAP, span.length)
    step = max(step, room / _MOST_BY_DEFAULT)
    unit = next(
        Span(1, u) for u in ("W", "D", "h", "min", "s") if Span(1, u).length <= max(step, 1)
    )
    return Span(max(step // unit.length, 1), unit.unit)


def _too_short(history: History, span: Span) -> InputError:
    return InputError(
        f"The history is too short: {history}, and a cut-off needs {span.phrase} of rows after it "
        "for its label, and some before it. Try a shorter next=, or earlier dates in at=."
    )
