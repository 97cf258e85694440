"""Statistics of many ranges of one array at once. A range is from `start` up to `end`.

None takes the difference of two running sums, so no value outside a range costs it any precision.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from featwright.kinds import Floats, Indices


def changes_within(values: Floats, start: Indices, end: Indices) -> Floats:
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


# Partial results for runs of rows, such as their sums, with one array for each quantity.
Parts: TypeAlias = list[Floats]
# Combines the parts of one run of rows with those of the next, given the length of each run.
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
    """The first value, the mean's distance from it, and the sum of squared deviations.

    The mean itself would be rounded to the size of the values, and lose their small differences.
    """
    step, share = _step(first, second), more / (count + more)
    return [first[0], first[1] + step * share, first[2] + second[2] + step * step * (count * share)]


def merged_trend(first: Parts, second: Parts, count: Floats | int, more: int) -> Parts:
    """The parts of `merged_spread` for times, and then for values with their joint deviations."""
    step, share = _step(first[3:], second[3:]), more / (count + more)
    joint = first[5] + second[5] + step * _step(first, second) * (count * share)
    return [*merged_spread(first, second, count, more), first[3], first[4] + step * share, joint]


def _step(first: Parts, second: Parts) -> Floats:
    return (second[0] - first[0]) + (second[1] - first[1])


def merged_decay(half_life: float) -> Merge:
    """The latest time, and the total of values and of weights as seen from then."""

    def merge(first: Parts, second: Parts, *_: object) -> Parts:
        weight = np.exp2(np.minimum(first[0] - second[0], 0) / half_life)
        return [second[0], first[1] * weight + second[1], first[2] * weight + second[2]]

    return merge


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
