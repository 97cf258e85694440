"""The compiled loops of the draft booster: trees grown leaf by leaf on binned columns.

`bins` is [row, column], with the rows to fit first and the rows to test after them. Bin 0 is a
blank. A histogram is [column, bin, (gradient, hessian)].
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from featwright.kinds import Floats, Indices
from featwright.scoring.compiling import compiled

Bins: TypeAlias = NDArray[np.uint8]
Flags: TypeAlias = NDArray[np.bool_]
Rows: TypeAlias = NDArray[np.uint32]

MAX_BINS = 256
# LightGBM's defaults for categories: the draft must find them as hard as it does.
_ONE_AGAINST_REST, _RARE, _SMOOTHING, _GROUP_ROWS, _MOST_TOGETHER = 5, 10, 10.0, 100, 32


@compiled
def _fill(histogram: Floats, bins: Bins, slopes: Floats, rows: Rows, columns: Rows) -> None:
    for row in rows:
        gradient, hessian = slopes[row, 0], slopes[row, 1]
        for column in columns:
            place = bins[row, column]
            histogram[column, place, 0] += gradient
            histogram[column, place, 1] += hessian


@compiled
def _cut_number(
    sums: Floats, count: int, total: tuple[float, float], least: float, left: Flags, beat: float
) -> float:
    """The best merit of a cut. If that is above `beat`, `left` gets the bins on its one side."""
    best, best_edge, best_blanks = beat, -1, 0
    for blanks in range(2 if sums[0, 1] > 1e-9 else 1):
        g, h = blanks * sums[0, 0], blanks * sums[0, 1]
        for edge in range(1, count):
            g, h = g + sums[edge, 0], h + sums[edge, 1]
            rest_g, rest_h = total[0] - g, total[1] - h
            if rest_h < least:
                break
            # The same as comparing g² / h + rest_g² / rest_h, without dividing.
            merit = g * g * rest_h + rest_g * rest_g * h
            if h >= least and merit > best * h * rest_h:
                best, best_edge, best_blanks = merit / (h * rest_h) * (1 + 1e-12), edge, blanks
    if best_edge >= 0:
        for place in range(MAX_BINS):
            left[place] = place <= best_edge
        left[0] = best_blanks == 1
    return best


@compiled
def _cut_category(
    sums: Floats,
    count: int,
    total: tuple[float, float],
    least: float,
    left: Flags,
    beat: float,
    per_row: float,
    order: Indices,
) -> float:
    """The same, with the categories in order of their mean gradient. `order` is scratch."""
    size, few = 0, count <= _ONE_AGAINST_REST
    for place in range(1, count):
        if sums[place, 1] >= (least if few else _RARE * per_row):
            mean, slot = sums[place, 0] / (sums[place, 1] + _SMOOTHING), size
            while slot and sums[order[slot - 1], 0] > mean * (
                sums[order[slot - 1], 1] + _SMOOTHING
            ):
                order[slot], slot = order[slot - 1], slot - 1
            order[slot], size = place, size + 1
    best, best_start, best_end = beat, 0, 0
    ridge, group = (0.0, least) if few else (_SMOOTHING, max(least, _GROUP_ROWS * per_row))
    for side in range(size if few else 2):
        g = h = last = 0.0
        for taken in range(1, 2 if few else min(_MOST_TOGETHER, (size + 1) // 2) + 1):
            start = side if few else side * (size - taken)
            place = order[start if few or side else taken - 1]
            g, h = g + sums[place, 0], h + sums[place, 1]
            if h - last >= group and total[1] - h >= group:
                last = h
                merit = g * g / (h + ridge) + (total[0] - g) ** 2 / (total[1] - h + ridge)
                if merit > best:
                    best, best_start, best_end = merit, start, start + taken
    if best_end:
        for place in range(MAX_BINS):
            left[place] = False
        for slot in range(best_start, best_end):
            left[order[slot]] = True
    return best


@compiled
def _divide(rows: Rows, bins: Bins, column: int, left: Flags, spare: Rows) -> int:
    """Put the rows that go left first, keeping their order, and say how many they are."""
    kept = moved = 0
    for row in rows:
        goes_left = left[bins[row, column]]
        rows[kept], spare[moved] = row, row
        kept, moved = kept + goes_left, moved + 1 - goes_left
    for place in range(moved):
        rows[kept + place] = spare[place]
    return kept


@compiled
def grow(
    bins: Bins,
    counts: Indices,
    categorical: Flags,
    columns: Rows,
    slopes: Floats,
    leaf_rows: int,
    rate: float,
    histograms: Floats,
    scores: Floats,
    gains: Floats,
) -> None:
    """Fit one tree to the `slopes` of the fitted rows, and add it to every row's score.

    Args:
        counts: The bins of each column.
        columns: Those that this tree may use.
        histograms: Scratch, with one for each leaf.
        gains: Each column's total of what its cuts gained, which this tree adds to.
    """
    leaves, fitted = len(histograms), len(slopes)
    rows, spare = np.empty(len(bins), np.uint32), np.empty(len(bins), np.uint32)
    for row in range(len(bins)):
        rows[row] = row
    # Each leaf's start and end among `rows`, fitted and then tested; and its best column.
    spans, order = np.zeros((leaves, 5), np.intp), np.empty(MAX_BINS, np.intp)
    # Each leaf's gradient, hessian, and the gain of its best cut.
    totals, sides = np.zeros((leaves, 3)), np.empty((leaves, MAX_BINS), np.bool_)
    spans[0, 1], spans[0, 2], spans[0, 3] = fitted, fitted, len(bins)
    parent, size = 0, 1
    while True:
        # The newest leaf is the smaller half of its parent, and is the only one to be summed.
        new = size - 1
        for column in columns:
            for place in range(counts[column]):
                histograms[new, column, place, 0] = histograms[new, column, place, 1] = 0.0
        _fill(histograms[new], bins, slopes, rows[spans[new, 0] : spans[new, 1]], columns)
        for part in range(2):
            for place in range(counts[columns[0]]):
                totals[new, part] += histograms[new, columns[0], place, part]
            if new:
                totals[parent, part] -= totals[new, part]
        if size == leaves:
            break
        for column in columns[: len(columns) if new else 0]:
            for place in range(counts[column]):
                histograms[parent, column, place, 0] -= histograms[new, column, place, 0]
                histograms[parent, column, place, 1] -= histograms[new, column, place, 1]
        for leaf in range(parent, size, max(new - parent, 1)):
            total, held = (totals[leaf, 0], totals[leaf, 1]), spans[leaf, 1] - spans[leaf, 0]
            per_row = total[1] / max(held, 1)
            least = max((leaf_rows - 0.5) * per_row, 1e-3)
            best = unsplit = total[0] ** 2 / (total[1] + 1e-9) + 1e-9
            for column in columns[: len(columns) if held >= 2 * leaf_rows else 0]:
                sums, count, left = histograms[leaf, column], counts[column], sides[leaf]
                if categorical[column]:
                    merit = _cut_category(sums, count, total, least, left, best, per_row, order)
                else:
                    merit = _cut_number(sums, count, total, least, left, best)
                if merit > best:
                    best, spans[leaf, 4] = merit, column
            totals[leaf, 2] = best - unsplit
        for leaf in range(size):
            parent = leaf if totals[leaf, 2] > totals[parent, 2] else parent
        if totals[parent, 2] <= 0:
            break
        cut_by, left_is_smaller = spans[parent, 4], False
        gains[cut_by] += totals[parent, 2]
        for part in (0, 2):
            start, end = spans[parent, part], spans[parent, part + 1]
            middle = start + _divide(rows[start:end], bins, cut_by, sides[parent], spare)
            left_is_smaller = left_is_smaller if part else 2 * middle < start + end
            first, second = (size, parent) if left_is_smaller else (parent, size)
            spans[first, part], spans[first, part + 1] = start, middle
            spans[second, part], spans[second, part + 1] = middle, end
        size += 1
    for leaf in range(size):
        step = -rate * totals[leaf, 0] / (totals[leaf, 1] + 1e-3)
        for part in (0, 2):
            for row in rows[spans[leaf, part] : spans[leaf, part + 1]]:
                scores[row] += step
