"""Statistics of many ranges of one sorted array at once.

A running sum would be quicker, but after 1e12 it has lost the 1, 2 and 3 that follow. Here a range
is put together from blocks of 1, 2, 4 ... of its own rows, so no other row can touch its value.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from featwright.kinds import Floats, Indices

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
    """How many different codes each range holds. No range may lie strictly inside another."""
    by_code = np.argsort(codes, kind="stable")
    repeats = np.flatnonzero(np.diff(codes[by_code]) == 0)
    filled = np.flatnonzero(end > start)
    order = filled[np.lexsort((start[filled], end[filled]))]
    # A row and the next with its code are both in a run of neighbouring ranges.
    first = np.searchsorted(end[order], by_code[repeats + 1], "right")
    last = np.maximum(np.searchsorted(start[order], by_code[repeats], "right"), first)
    steps = np.bincount(first, minlength=len(order) + 1) - np.bincount(
        last, minlength=len(order) + 1
    )
    counts = (end - start).astype(float)
    counts[order] -= np.cumsum(steps)[:-1]
    return counts
