"""The values of windows."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from featwright.data.links import Links
from featwright.data.sources.base import FrameSource
from featwright.engines.timeline import Scope, Timeline
from featwright.formulas.evaluation import Evaluator, finite
from featwright.formulas.window import Field, Window
from featwright.kinds import Floats, Indices, Values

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
    for alike in _grouped(windows, links.scope_of):
        scope = Scope(links, alike[0], main, tables)
        for same in _grouped(alike, _rows_counted):
            for window, values in _of_same_rows(same, scope):
                is_text = values.dtype == object
                result[window.name] = np.full(len(main), None if is_text else np.nan)
                result[window.name][scope.asked] = values if is_text else finite(values)
    return result


def _grouped(windows: Iterable[Window], key: Callable[[Window], Any]) -> list[list[Window]]:
    groups = defaultdict(list)
    for window in dict.fromkeys(windows):
        groups[key(window)].append(window)
    return list(groups.values())


def _rows_counted(window: Window) -> Any:
    return window.table, window.column, window.where, window.per, window.statistic == "share_of"


def _of_same_rows(windows: list[Window], scope: Scope) -> Iterable[tuple[Window, Values]]:
    """Rows whose value is blank, or that fail the condition, are as if they were not there."""
    first, timeline = windows[0], scope.timeline
    x: Values = np.zeros(len(timeline.times))
    if first.value is not None:
        x = Evaluator({field.name: scope.values(field) for field in first.operands})(first.value)
    met = math.prod(map(scope.meets, first.where), start=np.ones(len(x)))
    if first.statistic == "share_of":
        x = met
    kept = ~pd.isna(x) & ((met == 1) | (first.statistic == "share_of"))
    if first.per:
        x, kept = _totals(x, kept, timeline, scope.values(Field(first.table, first.per)))
    if not kept.all():
        x, timeline = x[kept], timeline.only(kept)
    step = max(_RANGES_AT_ONCE // max(len(scope.asked), 1), 1)
    for alike in _grouped(windows, lambda w: (_PASSES.get(w.statistic, w.statistic), w.half_life)):
        for some in (alike[start : start + step] for start in range(0, len(alike), step)):
            yield from zip(some, _one_pass(some, x, timeline, scope.time_unit), strict=True)


def _totals(
    x: Values, kept: np.ndarray, timeline: Timeline, labels: Values
) -> tuple[Values, np.ndarray]:
    """Add up the kept rows of each key, moment and label, and keep only the first of them."""
    rows = np.flatnonzero(kept & ~pd.isna(labels))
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
        parts = [timeline.times / half_life.length, x, np.ones(len(x))]
        _, total, weight = reduced(parts, merged_decay, start, end)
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
        return np.sqrt(reduced([x, nothing], merged_spread, start, end)[1] / (end - start))
    if name == "trend_of":
        _, squares, _, joint = reduced([times, nothing, x, nothing], merged_trend, start, end)
        return joint / squares * unit
    if name == "median_of":
        return medians(x, start, end)
    if name == "days_of":
        return _changes(timeline.limits.days(times), start, end) + (start < end)
    if name == "gap_of":
        padded = np.append(times, np.nan)
        return (padded[end - 1] - padded[start]) / _changes(times, start, end) / unit
    if name not in ("value_of", "since_first", "since_last"):
        raise NotImplementedError(f"Nothing here computes the statistic {name}.")
    row = np.where(start < end, end - 1 if name == "since_last" else start, -1)
    if name == "value_of":
        return np.append(x, None if x.dtype == object else np.nan)[row]  # type: ignore[arg-type]
    return (np.resize(timeline.clock.asked, len(row)) - np.append(times, np.nan)[row]) / unit


def _changes(values: Floats, start: Indices, end: Indices) -> Floats:
    """How many rows of each range differ from the one before them in it."""
    so_far = np.cumsum(np.diff(values, prepend=np.nan, append=np.nan) != 0)
    return np.where(start < end, so_far[end - 1] - so_far[start], 0.0)


def medians(x: Floats, start: Indices, end: Indices) -> Floats:
    """The median of each range, by a wavelet matrix: one pass for each bit of the values' ranks."""
    levels, ranks = np.unique(x, return_inverse=True)
    filled = np.flatnonzero(start < end)
    lengths = (end - start)[filled]
    # Each range is asked twice, for its lower and its upper middle.
    low, high = np.tile(start[filled], 2), np.tile(end[filled], 2)
    wanted, found = np.append((lengths - 1) // 2, lengths // 2), np.zeros_like(low)
    for bit in reversed(range(max(len(levels) - 1, 0).bit_length())):
        is_small = (ranks >> bit) & 1 == 0
        small = np.append(0, np.cumsum(is_small))
        before, until = small[low], small[high]
        is_large = wanted >= until - before
        wanted -= is_large * (until - before)
        found = 2 * found + is_large
        low = np.where(is_large, small[-1] + low - before, before)
        high = np.where(is_large, small[-1] + high - until, until)
        ranks = np.append(ranks[is_small], ranks[~is_small])
    result = np.full(len(start), np.nan)
    result[filled] = levels[found].reshape(2, -1).mean(axis=0)
    return result


# What is known of some neighbouring rows, as one array for each part.
Parts: TypeAlias = list[Floats]
# From the parts of some rows and of those after them, and how many each are, to those of all.
Merge: TypeAlias = Callable[[Parts, Parts, Floats | int, int], Parts]


def reduced(parts: Parts, merge: Merge, start: Indices, end: Indices) -> Parts:
    """The merged parts of each range of rows, which is NaN for an empty one."""
    lengths, taken = end - start, np.zeros(len(start), np.intp)
    result = [np.full(len(start), np.nan) for _ in parts]
    longest, size = int(lengths.max(initial=0)), 1
    while size <= longest:
        ranges = np.flatnonzero(lengths & size)
        before = taken[ranges]
        block = [part[start[ranges] + before] for part in parts]
        merged = merge([part[ranges] for part in result], block, before.astype(float), size)
        for part, alone, together in zip(result, block, merged, strict=True):
            part[ranges] = np.where(before, together, alone)
        taken[ranges] += size
        if 2 * size <= longest:
            parts = merge(
                [each[:-size] for each in parts], [each[size:] for each in parts], size, size
            )
        size *= 2
    return result


def merged_by(function: Callable[[Floats, Floats], Floats]) -> Merge:
    return lambda first, second, *_: [function(first[0], second[0])]


def merged_spread(first: Parts, second: Parts, count: Floats | int, more: int) -> Parts:
    """The mean, and the sum of squared deviations from it."""
    step, share = second[0] - first[0], more / (count + more)
    return [first[0] + step * share, first[1] + second[1] + step * step * (count * share)]


def merged_trend(first: Parts, second: Parts, count: Floats | int, more: int) -> Parts:
    """The mean time with its squared deviations, the mean value, and their joint deviations."""
    times = merged_spread(first, second, count, more)
    step, share = second[2] - first[2], more / (count + more)
    joint = first[3] + second[3] + step * (second[0] - first[0]) * (count * share)
    return [*times, first[2] + step * share, joint]


def merged_decay(first: Parts, second: Parts, *_: object) -> Parts:
    """The latest time, in half-lives; and the total of values and of weights as seen from then."""
    weight = np.exp2(np.minimum(first[0] - second[0], 0))
    return [second[0], first[1] * weight + second[1], first[2] * weight + second[2]]


def distinct_counts(codes: Indices, start: Indices, end: Indices) -> Floats:
    """How many different codes each range holds."""
    by_code = np.argsort(codes, kind="stable")
    repeats = np.flatnonzero(np.diff(codes[by_code]) == 0)
    filled = np.flatnonzero(end > start)
    waiting = filled[np.lexsort((start[filled], end[filled]))]
    counts = (end - start).astype(float)
    # A range that encloses another, as some do at the end of a month, waits for a later turn.
    while len(waiting):
        is_in_step = start[waiting] == np.maximum.accumulate(start[waiting])
        order, waiting = waiting[is_in_step], waiting[~is_in_step]
        # A row and the next with its code are both in a run of neighbouring ranges.
        first = np.searchsorted(end[order], by_code[repeats + 1], "right")
        last = np.maximum(np.searchsorted(start[order], by_code[repeats], "right"), first)
        size = len(order) + 1
        steps = np.bincount(first, minlength=size) - np.bincount(last, minlength=size)
        counts[order] -= np.cumsum(steps)[:-1]
    return counts
