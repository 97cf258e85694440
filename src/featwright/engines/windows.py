"""The values of windows. `timeline` finds their ranges of rows, and `ranges` sums those up."""

import math
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from featwright.data.links import Links
from featwright.data.sources.base import FrameSource
from featwright.engines.ranges import (
    changes_within,
    distinct_counts,
    medians,
    merged_by,
    merged_decay,
    merged_spread,
    merged_trend,
    reduced,
)
from featwright.engines.timeline import Scope, Timeline
from featwright.formulas.evaluation import finite
from featwright.formulas.tree import Call, Constant, Formula
from featwright.formulas.window import Field, Window, grouped
from featwright.kinds import Indices, Values

# Statistics that share one pass, since each is a sum over a range of rows, or its mean.
_PASSES = dict.fromkeys(("sum_of", "mean_of", "share_of", "first_of", "last_of"), "sums")
# The ranges of one pass, which bounds its memory.
_RANGES_AT_ONCE = 2_000_000


@np.errstate(all="ignore")
def window_values(
    windows: Iterable[Window], links: Links, main: FrameSource, tables: Mapping[str, FrameSource]
) -> dict[str, Values]:
    """Each window's values for the main rows, under its text."""
    result = {}
    for alike in grouped(windows, links.scope_of):
        scope = Scope(links, alike[0], main, tables)
        for same in grouped(alike, lambda window: window.series):
            for window, values in _of_same_rows(same, scope):
                is_text = values.dtype == object
                result[window.name] = np.full(len(main), None if is_text else np.nan)
                result[window.name][scope.asked] = values if is_text else finite(values)
    return result


def _of_same_rows(windows: list[Window], scope: Scope) -> Iterable[tuple[Window, Values]]:
    """Compute windows of one series, without the rows that are blank or fail its condition."""
    first, timeline = windows[0], scope.timeline
    x = np.zeros(len(timeline.times)) if first.value is None else _value(first.value, scope)
    met = math.prod(map(scope.meets, first.where), start=np.ones(len(x)))
    if first.statistic == "share_of":
        x = met
    kept = ~pd.isna(x) & ((met == 1) | (first.statistic == "share_of"))
    if first.per:
        x, kept = _totals(x, kept, timeline, scope.labels(Field(first.table, first.per)))
    if not kept.all():
        x, timeline = x[kept], timeline.only(kept)
    step = max(_RANGES_AT_ONCE // max(len(scope.asked), 1), 1)
    for alike in grouped(windows, lambda w: (_PASSES.get(w.statistic, w.statistic), w.half_life)):
        for some in (alike[start : start + step] for start in range(0, len(alike), step)):
            yield from zip(some, _one_pass(some, x, timeline, scope.time_unit), strict=True)


def _value(value: Formula, scope: Scope) -> Values:
    if isinstance(value, Call):
        return finite(value.operator.function(*(_value(each, scope) for each in value.args)))
    if isinstance(value, Constant):
        return np.full(len(scope.owners), value.value)
    assert isinstance(value, Field)
    cells = scope.values(value)
    return cells if cells.dtype == object else finite(cells)


def _totals(
    x: Values, kept: np.ndarray, timeline: Timeline, labels: Indices
) -> tuple[Values, np.ndarray]:
    """Add up the kept rows of each key, moment and label, and keep only the first of them."""
    rows = np.flatnonzero(kept & (labels >= 0))
    moments, codes = pd.factorize(timeline.stamps[rows])[0], pd.factorize(labels[rows])[0]
    _, firsts, groups = np.unique(
        moments * len(rows) + codes, return_index=True, return_inverse=True
    )
    totals = np.full(len(x), np.nan)
    totals[rows[firsts]] = np.bincount(groups, x[rows])
    return totals, ~np.isnan(totals)


def _one_pass(
    windows: list[Window], x: Values, timeline: Timeline, unit: float
) -> Iterable[Values]:
    ranges = [timeline.range_of(window) for window in windows]
    statistic, half_life = windows[0].statistic, windows[0].half_life
    if statistic == "distinct_of":
        codes = pd.factorize(x)[0]
        return (distinct_counts(codes, *bounds) for bounds in ranges)
    start, end = map(np.concatenate, zip(*ranges, strict=True))
    if half_life:
        parts = [timeline.times, x, np.ones(len(x))]
        _, total, weight = reduced(parts, merged_decay(half_life.length), start, end)
        return np.split(total / weight, len(windows))
    if statistic not in _PASSES:
        return np.split(_statistic(statistic, x, timeline, unit, start, end), len(windows))
    totals = np.split(reduced([x], merged_by(np.add), start, end)[0], len(windows))
    return (
        np.nan_to_num(total) if window.statistic == "sum_of" else total / (until - since)
        for window, total, (since, until) in zip(windows, totals, ranges, strict=True)
    )


def _statistic(
    name: str, x: Values, timeline: Timeline, unit: float, start: Indices, end: Indices
) -> Values:
    times, nothing = timeline.times, np.zeros(len(x))
    if name == "count_of":
        return (end - start).astype(float)
    if name in ("min_of", "max_of"):
        merge = merged_by(np.minimum if name == "min_of" else np.maximum)
        return reduced([x], merge, start, end)[0]
    if name == "spread_of":
        return np.sqrt(reduced([x, nothing, nothing], merged_spread, start, end)[2] / (end - start))
    if name == "trend_of":
        parts = reduced([times, nothing, nothing, x, nothing, nothing], merged_trend, start, end)
        return parts[5] / parts[2] * unit
    if name == "median_of":
        return medians(x, start, end)
    if name == "days_of":
        return changes_within(timeline.limits.days(times), start, end) + (start < end)
    if name == "gap_of":
        padded = np.append(times, np.nan)
        return (padded[end - 1] - padded[start]) / changes_within(times, start, end) / unit
    if name not in ("value_of", "since_first", "since_last"):
        raise NotImplementedError(f"Nothing here computes the statistic {name}.")
    row = np.where(start < end, end - 1 if name == "since_last" else start, -1)
    if name == "value_of":
        return np.append(x, None if x.dtype == object else np.nan)[row]  # type: ignore[arg-type]
    return (np.resize(timeline.clock.asked, len(row)) - np.append(times, np.nan)[row]) / unit
