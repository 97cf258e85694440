"""The values of windows."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from featwright.formulas.evaluation import finite
from featwright.formulas.window import Field, Window
from featwright.kinds import Indices, Values
from featwright.relations.links import Links
from featwright.relations.ranges import (
    distinct_counts,
    merged_by,
    merged_decay,
    merged_spread,
    merged_trend,
    reduced,
)
from featwright.relations.rows import Rows
from featwright.relations.scope import Scope
from featwright.relations.timeline import Timeline

# Statistics that share one pass, since each is a sum over a range of rows, or its mean.
_PASSES = dict.fromkeys(("sum_of", "mean_of", "share_of", "first_of", "last_of"), "sums")
# The ranges of one pass, which bounds its memory.
_RANGES_AT_ONCE = 2_000_000


@np.errstate(all="ignore")
def window_values(
    windows: Iterable[Window], links: Links, main: Rows, tables: Mapping[str, Rows]
) -> dict[str, Values]:
    """Each window's values for the main rows, under its text."""
    result = {}
    for alike in _grouped(
        windows, lambda each: (links.path_of(each)[-1].name, links.keys_of(each))
    ):
        scope = Scope(links, links.path_of(alike[0]), links.keys_of(alike[0]), main, tables)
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
    return window.table, window.column, window.where, window.statistic == "share_of"


def _of_same_rows(windows: list[Window], scope: Scope) -> Iterable[tuple[Window, Values]]:
    """Rows whose value is blank, or that fail the condition, are as if they were not there."""
    first, timeline = windows[0], scope.timeline
    x: Values = np.zeros(len(timeline.times))
    if first.column is not None:
        x = scope.values(Field(first.table, first.column))
    if first.where and first.statistic == "share_of":
        x = scope.meets(first.where)
    kept = ~pd.isna(x)
    if first.where and first.statistic != "share_of":
        kept &= scope.meets(first.where) == 1
    if not kept.all():
        x, timeline = x[kept], timeline.only(kept)
    step = max(_RANGES_AT_ONCE // max(len(scope.asked), 1), 1)
    for alike in _grouped(windows, lambda w: (_PASSES.get(w.statistic, w.statistic), w.half_life)):
        for some in (alike[start : start + step] for start in range(0, len(alike), step)):
            yield from zip(some, _one_pass(some, x, timeline, scope.time_unit), strict=True)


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
    row = np.where(start < end, end - 1 if name == "since_last" else start, -1)
    if name == "value_of":
        return np.append(x, None if x.dtype == object else np.nan)[row]  # type: ignore[arg-type]
    return (np.resize(timeline.clock.asked, len(row)) - np.append(times, np.nan)[row]) / unit
