"""The neighbours of a window: another span, another statistic, a condition, or a comparison."""

from collections.abc import Iterator
from dataclasses import replace

from featwright.formulas import Call, Formula, Window, call, windows_in
from featwright.formulas.window import STATISTICS, flaw_of
from featwright.search.windows.rhythm import Rhythm
from featwright.search.windows.seeds import latest
from featwright.search.windows.survey import Events, Measure

_MOST_CONDITIONS, _CONDITIONS_AT_ONCE = 8, 2
_LATEST_ROWS = (3, 10)
_OF_NUMBERS = ("mean_of", "median_of", "max_of", "min_of", "spread_of", "trend_of")
_OF_ROWS = ("count_of", "days_of", "gap_of", "since_last")


def neighbours(formula: Formula, events: Events) -> Iterator[Formula]:
    """The formulas that differ in one respect. Of two windows, the one with a span is changed."""
    windows = windows_in([formula])
    if len(windows) > 2:
        return
    moved = next((each for each in windows if each.spans or each.last), windows[-1])
    measure = events.measure_of(moved) if moved.column or moved.statistic == "share_of" else None
    rhythm = (measure or events).rhythm
    if len(windows) == 2:
        yield from (_swapped(formula, moved, each) for each in _spans(moved, rhythm))
        yield from windows
        return
    others = [
        *_spans(moved, rhythm),
        *_statistics(moved, events, measure),
        *_narrowed(moved, events),
    ]
    yield from (_swapped(formula, moved, each) for each in others if _makes_sense(each))
    if formula == moved:
        yield from _comparisons(moved, rhythm, measure)


def _makes_sense(window: Window) -> bool:
    """A total of totals is the plain total."""
    return not flaw_of(window) and not (window.per and window.statistic == "sum_of")


def _spans(window: Window, rhythm: Rhythm) -> Iterator[Window]:
    if not rhythm.ladder or window.statistic in ("since_last", "since_first", "first_of"):
        return
    ever = _ever(window)
    yield ever
    yield from (replace(ever, within=span) for span in rhythm.ladder if span.length > rhythm.hidden)
    if STATISTICS[ever.statistic].takes_half_life:
        yield from (replace(ever, half_life=span) for span in rhythm.ladder)
        yield from (replace(ever, ago=span) for span in rhythm.lags)
        yield latest(ever)
    if not rhythm.step and ever.statistic not in ("count_of", "days_of"):
        yield from (replace(ever, last=count) for count in _LATEST_ROWS)


def _ever(window: Window) -> Window:
    """Over all of the history."""
    statistic = "mean_of" if window.statistic == "last_of" else window.statistic
    spans = dict.fromkeys(("within", "before", "ago", "last", "half_life"))
    return replace(window, statistic=statistic, **spans)  # type: ignore[arg-type]


def _statistics(window: Window, events: Events, measure: Measure | None) -> Iterator[Window]:
    rhythm = (measure or events).rhythm
    if window.ago or window.statistic in ("last_of", "distinct_of"):
        return
    if half_life := window.half_life:
        # A plain span of about the same reach.
        longer = (each for each in rhythm.ladder if each.length > rhythm.hidden + half_life.length)
        window = replace(window, half_life=None, within=next(longer, None))
    if window.column is None:
        names = [*_OF_ROWS, "share_of"] if events.are_counted else []
    else:
        names = ["mean_of"] if not measure or measure.is_flag else [*_OF_NUMBERS]
        names += ["sum_of"] if measure and measure.is_flow and events.are_counted else []
    for name in names:
        has_days = bool(rhythm.ladder and rhythm.ladder[0].unit)
        if (rhythm.ladder or not STATISTICS[name].needs_time) and (has_days or name != "days_of"):
            other = replace(window, statistic=name)
            yield _ever(other) if name == "since_last" else other


def _narrowed(window: Window, events: Events) -> Iterator[Window]:
    """With one more condition or one fewer, by parent, or for the key's whole team."""
    read = {each.column for each in window.fields}
    if len(window.where) < _CONDITIONS_AT_ONCE:
        free = [each for each in events.conditions if each.field.column not in read]
        for condition in free[:_MOST_CONDITIONS]:
            yield replace(window, where=tuple(sorted([*window.where, condition], key=str)))
    if window.where:
        yield replace(window, where=window.where[:-1])
    measure = events.measure_of(window)
    if measure and measure.is_flow and window.column:
        yield from (replace(window, per=name) for name in events.parents if name not in read)
    yield from (replace(window, via=name) for name in events.teams if name not in read)


def _comparisons(window: Window, rhythm: Rhythm, measure: Measure | None) -> Iterator[Formula]:
    """Against the row's own value, against all of the history, and against the span before."""
    is_total = STATISTICS[window.statistic].empty == 0
    is_level = window.statistic in ("mean_of", "median_of", "share_of", "last_of")
    if measure and measure.own and (is_level or window.statistic in ("min_of", "max_of")):
        yield call("subtract" if measure.is_flag else "divide", measure.own, window)
        yield call("subtract", measure.own, window)
    if (ever := _ever(window)) != window and (is_total or is_level):
        yield call("divide" if is_total else "subtract", window, ever)
        if is_level and rhythm.usual and (usual := replace(ever, within=rhythm.usual)) != window:
            yield call("subtract", window, usual)
        if window.within and not window.before:
            yield call("subtract", window, replace(window, before=window.within))


def _swapped(formula: Formula, old: Window, new: Window) -> Formula:
    if isinstance(formula, Call):
        return Call(formula.operator, tuple(_swapped(arg, old, new) for arg in formula.args))
    return new if formula == old else formula
