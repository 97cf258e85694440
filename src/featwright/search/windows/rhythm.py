"""The spans that suit a table: from the usual gap between a key's rows, and its history."""

from dataclasses import dataclass

import numpy as np

from featwright.formulas.operators.dates import DAY
from featwright.formulas.window import Span
from featwright.kinds import Floats


@dataclass(frozen=True)
class Rhythm:
    """The spans of time that the windows over one table may have.

    Attributes:
        step: The usual gap between one key's neighbouring moments, where the rows keep to it.
        hidden: How far back from a main row the rows are not yet known.
        spans: A few that are far apart, for a first look, shortest first.
        ladder: All that a window may be moved to, shortest first.
        seasons: The cycles of a regular series that its history is long enough to show.
    """

    step: Span | None = None
    hidden: float = 0.0
    spans: tuple[Span, ...] = ()
    ladder: tuple[Span, ...] = ()
    seasons: tuple[Span, ...] = ()

    @property
    def usual(self) -> Span | None:
        """The middle of the `spans`. Of two that is the shorter, and of four the third."""
        count = len(self.spans)
        return self.spans[(count - 1) // 2 + (count > 3)] if count else None

    @property
    def lags(self) -> list[Span]:
        """The first steps back that are known."""
        if not (step := self.step):
            return []
        # A step may be a tenth shorter than usual, as February is.
        first = max(int(np.ceil(self.hidden / step.length - 0.1)), 1)
        return [Span((first + later) * step.amount, step.unit) for later in range(4)]


# Spans that people use, to which a window's length is rounded.
_ROUND = (
    *(Span(count, "s") for count in (1, 5, 15)),
    *(Span(count, "min") for count in (1, 5, 15)),
    *(Span(count, "h") for count in (1, 3, 6, 12)),
    *(Span(count, "D") for count in (1, 3, 7, 14, 30, 60, 92, 183, 366, 731, 1827, 3653)),
)
# A calendar's step, and the cycles that a series of such steps tends to repeat on.
_CYCLES = {
    Span(1, "Y"): (),
    Span(3, "M"): (12,),
    Span(1, "M"): (12,),
    Span(1, "W"): (52,),
    Span(1, "D"): (7, 364),
    Span(1, "h"): (24, 168),
    **{Span(count, "min"): (1440, 10_080) for count in (30, 15, 10, 5, 1)},
}
# A series is regular if this share of its gaps is one step, or nearly.
_REGULAR = 0.6
_GROWTH = 3.0
_MOST_SPANS, _MOST_RUNGS = 4, 10


def rhythm_of(gaps: Floats, history: float, hidden: float, *, is_date: bool) -> Rhythm:
    """`gaps` are the times above 0 between a key's rows, and `history` is the table's span."""
    gap = float(np.median(gaps)) if len(gaps) else history / 10 or 1.0
    step = _step(gaps, gap, is_date)
    # An event is worth knowing of sooner than the next is due.
    shortest = max(3 * gap if step else gap, 2 * hidden, history / 300 if not step else 0)
    longest = max(history / 2, shortest)
    count = int(np.clip(np.log(longest / shortest) / np.log(_GROWTH) + 1.5, 1, _MOST_SPANS))
    lengths = np.geomspace(shortest, min(longest, shortest * 4.0 ** (count - 1)), count)
    spans = dict.fromkeys(_rounded(length, is_date) for length in lengths)
    cycles = _CYCLES.get(step, ()) if is_date and step else ()
    seasons = [Span(cycle, step.unit) for cycle in cycles if step]
    first = 2 * gap if step else max(gap / 2, history / 500)
    rungs = np.geomspace(first, max(history * 0.75, first), 40)
    ladder = dict.fromkeys(_rounded(length, is_date) for length in rungs)
    return Rhythm(
        step,
        hidden,
        tuple(span for span in spans if span.length >= hidden),
        tuple(ladder)[:: len(ladder) // _MOST_RUNGS + 1],
        tuple(each for each in seasons if hidden <= each.length < history),
    )


def _step(gaps: Floats, usual: float, is_date: bool) -> Span | None:
    steps = list(_CYCLES) if is_date else [Span(round(usual))] if usual >= 1 else []
    for step in steps:
        if len(gaps) and np.mean(np.abs(gaps - step.length) <= 0.1 * step.length) >= _REGULAR:
            return step
    return None


def _rounded(length: float, is_date: bool) -> Span:
    if not is_date:
        return Span(float(f"{length:.1g}"))
    return min(_ROUND, key=lambda span: abs(np.log(span.length / min(length, 4000 * DAY))))
