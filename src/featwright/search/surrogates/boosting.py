"""Run the compiled loops of the surrogate booster, which grow trees on histograms of binned rows.

The first fit after installing waits for this file to compile. numba optimises a function again in
every caller above it, and compiles code for each kind of array that is made. So calls nest little
here, and Python makes the arrays. `np.maximum` is built in, whereas `max` must be compiled.
"""

from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from featwright.kinds import Floats, Indices
from featwright.search.compiling import compiled, inlined, subroutine

Bins: TypeAlias = NDArray[np.uint8]
Flags: TypeAlias = NDArray[np.bool_]
Rows: TypeAlias = NDArray[np.uint32]
# A gradient in the upper half of each integer, and a hessian in the lower: one addition sums both.
Packed: TypeAlias = NDArray[np.int64]
Records: TypeAlias = NDArray[Any]
Leaf: TypeAlias = Any  # one record of `LEAF`

MAX_BINS = 256
# How scores become predictions.
IDENTITY, LOGISTIC, SOFTMAX, EXPONENT = range(4)
# LightGBM's defaults for categories: the surrogate must find them as hard as it does.
_ONE_AGAINST_REST, _RARE, _SMOOTHING, _GROUP_ROWS, _MOST_TOGETHER = 5, 10, 10.0, 100, 32
_PATIENCE, _CHECK_EVERY = 12, 4
# A leaf without events would otherwise step towards minus infinity.
_POISSON_DAMPING = 2.0
_HALF, _LARGEST_SUM, _LEAST_HESSIAN = 2**32, 2.0**30, 1e-3

LEAF = np.dtype(
    [
        # Its span of `Room.rows`, which starts with the fitted rows, and the packed sum of those.
        ("start", np.int64),
        ("end", np.int64),
        ("fitted", np.int64),
        ("total", np.int64),
        # Its best cut. The column is a place in `Room.columns`.
        ("gain", np.float64),
        ("column", np.int64),
        ("left_total", np.int64),
        ("goes_left", np.uint8, (MAX_BINS,)),
    ],
    align=True,
)
RANKED_BIN = np.dtype([("bin", np.int64), ("total", np.int64), ("mean", np.float64)], align=True)


class Table(NamedTuple):
    """The rows of a fit.

    Attributes:
        bins: [column, row].
        counts: How many bins each column has.
        truth: [output, row].
        fitted: How many rows are fitted. The test rows follow them.
        numbers: How many columns are no categories. The categories follow them.
    """

    bins: Bins
    counts: Indices
    truth: Floats
    weights: Floats
    fitted: int
    numbers: int


class Settings(NamedTuple):
    """The link, and what `SurrogateBooster` holds. With no power, its code is not compiled."""

    link: int
    power: float | None
    leaf_rows: int
    rate: float
    held_out: bool


class Room(NamedTuple):
    """The arrays that all trees of a fit work in.

    Attributes:
        means: The [output, row] predictions.
        slopes: Each row's gradient, and each row's hessian.
        columns: Those that this round may use.
        at: Where the bins of each of those start in a histogram.
        histograms: For each leaf, running sums of `packed` over each column's bins.
        rows: All rows, leaf by leaf.
        ranking: A category's bins, in the order of their means.
    """

    means: Floats
    slopes: Floats
    packed: Packed
    columns: Rows
    at: Rows
    leaves: Records
    histograms: Packed
    rows: Rows
    spare_rows: Rows
    ranking: Records

    @classmethod
    def of(cls, table: Table, leaves: int) -> Self:
        width, rows = table.bins.shape
        return cls(
            means=np.empty(table.truth.shape),
            slopes=np.empty((2, rows)),
            packed=np.empty(table.fitted, np.int64),
            columns=np.empty(width, np.uint32),
            at=np.zeros(width + 1, np.uint32),
            leaves=np.zeros(leaves, LEAF),
            histograms=np.empty((leaves, table.counts.sum()), np.int64),
            rows=np.empty(rows, np.uint32),
            spare_rows=np.empty(rows, np.uint32),
            ranking=np.empty(MAX_BINS, RANKED_BIN),
        )


@compiled
def boost(
    table: Table,
    settings: Settings,
    schedule: Flags,
    room: Room,
    scores: Floats,
    best: Floats,
    gains: Floats,
) -> None:
    """Add trees to the [output, row] `scores`, for as long as the test rows gain from them.

    Args:
        schedule: [round, column]: those that each round may use.
        best: Receives the [output, test row] predictions of the best round.
        gains: Receives each column's total of what its cuts gained.
    """
    bins, counts, truth, weights, fitted, numbers = table
    link, power, means, rows = settings.link, settings.power, room.means, len(weights)
    least, best_round, needed = np.inf, 0, rows if settings.held_out else fitted
    for done in range(len(schedule) + 1):
        is_checked = done > 0 and done % _CHECK_EVERY == 0
        _predict(scores, link, rows if is_checked else needed, means)
        if is_checked:
            error = _test_error(means, truth, weights, power, fitted)
            if error < least or least == np.inf:
                least, best_round = error, done
                for output in range(len(best)):
                    for row in range(best.shape[1]):
                        best[output, row] = means[output, fitted + row]
        if done == len(schedule) or done - best_round >= _PATIENCE:
            break
        drawn = _draw_columns(schedule[done], counts, numbers, room.columns, room.at)
        for output in range(len(scores)):
            _derive(means[output], truth[output], weights, link, power, fitted, needed, room.slopes)
            _grow_tree(bins, drawn, settings, room, scores[output], gains)


@subroutine
def _predict(scores: Floats, link: int, rows: int, means: Floats) -> None:
    for output in range(len(scores)):
        for row in range(rows):
            score = scores[output, row]
            bounded = np.float32(np.minimum(np.maximum(score, -80.0), 80.0))
            mean = score if link == IDENTITY else np.exp(bounded)
            means[output, row] = mean / (1 + mean) if link == LOGISTIC else mean
    if link == SOFTMAX:
        for row in range(rows):
            total = 0.0
            for output in range(len(scores)):
                total += means[output, row]
            for output in range(len(scores)):
                means[output, row] /= total


@subroutine
def _test_error(
    means: Floats, truth: Floats, weights: Floats, power: float | None, fitted: int
) -> float:
    """Sum the squared error, or Tweedie's deviance."""
    error = 0.0
    for output in range(len(means)):
        for row in range(np.uint64(fitted), np.uint64(len(weights))):
            mean, real = means[output, row], truth[output, row]
            if power is None:
                error += weights[row] * (mean - real) * (mean - real)
            else:
                first = np.log(mean) if power == 1 else mean ** (1 - power) / (1 - power)
                second = np.log(mean) if power == 2 else mean ** (2 - power) / (2 - power)
                error += weights[row] * (second - real * first)
    return error


@subroutine
def _draw_columns(
    is_drawn: Flags, counts: Indices, numbers: int, columns: Rows, at: Rows
) -> tuple[int, int]:
    """Fill `columns` and `at` for a round. Count those columns, and the numbers among them."""
    drawn = numbers_drawn = 0
    for column in range(len(counts)):
        if is_drawn[column]:
            columns[drawn], at[drawn + 1] = column, at[drawn] + counts[column]
            drawn, numbers_drawn = drawn + 1, numbers_drawn + (column < numbers)
    return drawn, numbers_drawn


@subroutine
def _derive(
    means: Floats,
    truth: Floats,
    weights: Floats,
    link: int,
    power: float | None,
    fitted: int,
    rows: int,
    slopes: Floats,
) -> None:
    """Fill `slopes` for the first `rows`.

    A test row's gradient is divided by the error that is left, so that a late gain counts in full.
    """
    for row in range(rows):
        mean, weight, curvature = means[row], weights[row], 1.0
        if power is not None:
            weight, curvature = weight * mean ** (1 - power), _POISSON_DAMPING * mean
        elif link != IDENTITY:
            curvature = mean * (1 - mean) * (1.0 if link == LOGISTIC else 1.5)
        slopes[0, row], slopes[1, row] = weight * (mean - truth[row]), weight * curvature
    error, tested = 1e-12, range(np.uint64(fitted), np.uint64(rows))
    for row in tested:
        error += slopes[0, row] * (means[row] - truth[row]) / (1.0 if power is None else means[row])
    for row in tested:
        slopes[0, row] /= error


@inlined
def _grow_tree(
    bins: Bins,
    drawn: tuple[int, int],
    settings: Settings,
    room: Room,
    scores: Floats,
    gains: Floats,
) -> None:
    """Fit one tree to the fitted rows' slopes, and add it to every row's score."""
    _, slopes, packed, columns, at, leaves, histograms, rows, spare_rows, ranking = room
    _, _, leaf_rows, rate, held_out = settings
    (width, numbers), (scale, total) = drawn, _pack(slopes, packed)
    for row in range(len(rows)):
        rows[row] = row
    _set_leaf(leaves[0], 0, len(rows), len(packed), total)
    parent, size = 0, 1
    while size < len(leaves):
        # The last cut left its larger half in the parent's place. The root is its own parent.
        new = size - 1
        leaves[parent].gain = leaves[new].gain = 0.0
        if leaves[parent].fitted >= 2 * leaf_rows:
            _sum_leaf(leaves[new], bins, packed, rows, columns, at, width, histograms, new, parent)
            for n in range(parent, size, np.maximum(new - parent, 1)):
                find_cut(leaves[n], histograms[n], at, width, numbers, leaf_rows, scale, ranking)
        for n in range(size):
            if leaves[n].gain > leaves[parent].gain:
                parent = n
        leaf = leaves[parent]
        gain, column = leaf.gain / scale, columns[leaf.column]
        if gain <= 1e-9:
            break
        _split(leaf, leaves[size], bins[column], rows, spare_rows)
        if held_out:
            gain = _test_gain(leaf, leaves[size], rows, slopes, scale, rate)
        gains[column] += gain
        size += 1
    for n in range(size):
        step = _step(leaves[n].total, scale, rate)
        for place in range(np.uint64(leaves[n].start), np.uint64(leaves[n].end)):
            scores[rows[place]] += step


@compiled
def _pack(slopes: Floats, packed: Packed) -> tuple[float, Any]:
    """Pack the fitted rows' slopes. Return the scale that made them whole, and their sum."""
    size, total = 1e-12, np.int64(0)
    for row in range(len(packed)):
        size += abs(slopes[0, row]) + slopes[1, row]
    scale = _LARGEST_SUM / size
    for row in range(len(packed)):
        gradient, hessian = np.rint(slopes[0, row] * scale), np.rint(slopes[1, row] * scale)
        packed[row] = pair = np.int32(gradient) * _HALF + np.int32(hessian)
        total += pair
    return scale, total


@subroutine
def _unpack(packed: int) -> tuple[np.int32, np.int32]:
    return np.int32(packed >> 32), np.int32(packed)


@subroutine
def _step(total: int, scale: float, rate: float) -> float:
    gradient, hessian = _unpack(total)
    return -rate * gradient / (hessian + _LEAST_HESSIAN * scale)


@subroutine
def _set_leaf(leaf: Leaf, start: int, end: int, fitted: int, total: int) -> None:
    leaf.start, leaf.end, leaf.fitted, leaf.total = start, end, fitted, total


@subroutine
def _sum_leaf(
    leaf: Leaf,
    bins: Bins,
    packed: Packed,
    rows: Rows,
    columns: Rows,
    at: Rows,
    width: int,
    histograms: Packed,
    new: int,
    parent: int,
) -> None:
    """Make the `new` leaf's histogram, and subtract it from its parent's to get its sibling's."""
    sums, rest, running = histograms[new], histograms[parent], 0
    own, whole = rows[leaf.start : leaf.start + leaf.fitted], width - width % 4
    for place in range(at[width]):
        sums[place] = 0
    # One running sum over all columns then starts from zero in each.
    for k in range(1, width):
        sums[at[k]] = -leaf.total
    # Four columns at a time, since reading a row costs as much as adding it.
    for k in range(0, whole, 4):
        a, b, c, d = columns[k], columns[k + 1], columns[k + 2], columns[k + 3]
        at_a, at_b, at_c, at_d = at[k], at[k + 1], at[k + 2], at[k + 3]
        for row in own:
            pair = packed[row]
            sums[at_a + bins[a, row]] += pair
            sums[at_b + bins[b, row]] += pair
            sums[at_c + bins[c, row]] += pair
            sums[at_d + bins[d, row]] += pair
    for k in range(whole, width):
        a, at_a = columns[k], at[k]
        for row in own:
            sums[at_a + bins[a, row]] += packed[row]
    for place in range(at[width]):
        running += sums[place]
        rest[place] -= running
        sums[place] = running


@subroutine
def _split(leaf: Leaf, new: Leaf, bins: Bins, rows: Rows, spare: Rows) -> None:
    """Make a leaf's best cut. The smaller half becomes the `new` leaf, whose rows are summed."""
    start, end, left = leaf.start, leaf.end, leaf.goes_left
    kept, moved, fitted_left = np.uint64(start), np.uint64(0), 0
    # The fitted rows, and then the test rows. What is kept between the two is `fitted_left`.
    for stop in (start + leaf.fitted, end):
        fitted_left = np.int64(kept) - start
        for place in range(kept + moved, np.uint64(stop)):
            row = rows[place]
            goes_left = np.uint64(left[bins[row]])
            rows[kept], spare[moved] = row, row
            kept, moved = kept + goes_left, moved + np.uint64(1) - goes_left
    for place in range(moved):
        rows[kept + place] = spare[place]
    middle = end - np.int64(moved)
    fitted_right, right_total = leaf.fitted - fitted_left, leaf.total - leaf.left_total
    first, second = (leaf, new) if fitted_left >= fitted_right else (new, leaf)
    _set_leaf(first, start, middle, fitted_left, leaf.left_total)
    _set_leaf(second, middle, end, fitted_right, right_total)


@subroutine
def _test_gain(a: Leaf, b: Leaf, rows: Rows, slopes: Floats, scale: float, rate: float) -> float:
    """Measure how far the test rows' error falls as their leaf is cut into `a` and `b`."""
    gain, before = 0.0, _step(a.total + b.total, scale, rate)
    for leaf in (a, b):
        change = _step(leaf.total, scale, rate) - before
        for row in rows[leaf.start + leaf.fitted : leaf.end]:
            gain -= change * slopes[0, row]
    return gain


@compiled
def find_cut(
    leaf: Leaf,
    sums: Packed,
    at: Rows,
    width: int,
    numbers: int,
    leaf_rows: int,
    scale: float,
    ranking: Records,
) -> None:
    """Note in a leaf its best cut, if one gains anything.

    This is no `subroutine`, so that a second process can compile it and leave it in the cache.
    """
    hessian = _unpack(leaf.total)[1]
    per_row = hessian / np.maximum(leaf.fitted, 1)
    least = np.maximum(np.maximum((leaf_rows - 0.5) * per_row, _LEAST_HESSIAN * scale), 1.0)
    if leaf.fitted >= 2 * leaf_rows and hessian >= 2 * least:
        _cut_numbers(leaf, sums, at, numbers, least)
        for k in range(numbers, width):
            _cut_category(leaf, sums, at, k, least, per_row, scale, ranking)


@subroutine
def _cut_numbers(leaf: Leaf, sums: Packed, at: Rows, numbers: int, least: float) -> None:
    """Note in a leaf its best cut of a number, with the blanks on the left or on the right."""
    (best, edge), blanks = _best_edge(sums, np.uint32(0), at[numbers], 0, leaf.total, least), 0
    for k in range(numbers):
        less = sums[at[k]]
        if less:
            gain, place = _best_edge(sums, at[k], at[k + 1], less, leaf.total, least)
            if gain > best:
                best, edge, blanks = gain, place, less
    column = 0
    while at[column + 1] <= edge:
        column += 1
    leaf.gain, leaf.column, leaf.left_total = best, column, sums[edge] - blanks
    left = leaf.goes_left
    for code in range(MAX_BINS):
        left[code] = False
    for code in range(edge - at[column] + 1):
        left[code] = True
    left[0] = not blanks


@subroutine
def _best_edge(
    sums: Packed, start: np.uint32, end: np.uint32, less: int, total: int, least: float
) -> tuple[float, np.int64]:
    """Find the greatest gain of a cut, and the first place that has it. `less` goes right."""
    gradient, hessian = _unpack(total)
    mean, floor, best = np.float32(gradient / hessian), np.float32(least), np.int64(0)
    for place in range(start, end):
        g, h = _unpack(sums[place] - less)
        left, right = np.float32(h), np.float32(np.int32(hessian - h))
        excess = np.float32(g) - mean * left
        gain = excess * excess / (left * right) if min(left, right) >= floor else np.float32(0)
        # Positive floats are ordered as their bits are, and a greatest integer vectorises.
        best = np.maximum(best, np.float32(gain).view(np.int32) * _HALF - np.int64(place))
    bits = np.int32((best + _HALF - 1) >> 32)
    return np.float64(bits.view(np.float32)) * hessian, -np.int64(np.int32(best))


@subroutine
def _cut_category(
    leaf: Leaf,
    sums: Packed,
    at: Rows,
    column: int,
    least: float,
    per_row: float,
    scale: float,
    ranking: Records,
) -> None:
    """Note in a leaf the best cut of a category, if it beats the cut that is there.

    Args:
        least: The least hessian of a side.
        per_row: The leaf's mean hessian, which stands in for a count of rows.
    """
    own = sums[at[column] : at[column + 1]]
    is_few, ridge, size = len(own) <= _ONE_AGAINST_REST, _SMOOTHING * scale, 0
    rare = least if is_few else _RARE * per_row
    for place in range(1, len(own)):
        total = own[place] - own[place - 1]
        g, h = _unpack(total)
        if h >= rare:
            mean, slot = g / (h + ridge), size
            while slot and ranking[slot - 1].mean > mean:
                ranking[slot] = ranking[slot - 1]
                slot -= 1
            ranked, size = ranking[slot], size + 1
            ranked.bin, ranked.total, ranked.mean = place, total, mean
    # The left side is any one of a few bins, or else a run from either end of the ranking.
    if is_few:
        stride, longest, ridge = 1, 1, 0.0
    else:
        stride, longest = np.maximum(size - 1, 1), np.minimum(_MOST_TOGETHER, (size + 1) // 2)
        least = np.maximum(least, _GROUP_ROWS * per_row)
    gradient, hessian = _unpack(leaf.total)
    start = end = 0
    for first in range(0, size, stride):
        together, last = 0, np.int32(0)
        for taken in range(longest):
            slot = taken if first == 0 else first - taken
            together += ranking[slot].total
            g, h = _unpack(together)
            if h - last >= least and hessian - h >= least:
                last, rest = h, gradient - g
                gain = g * g / (h + ridge) - gradient * gradient / hessian
                gain += rest * rest / (hessian - h + ridge)
                if gain > leaf.gain:
                    leaf.gain, leaf.column, leaf.left_total = gain, column, together
                    start, end = np.minimum(first, slot), np.maximum(first, slot) + 1
    if end:
        left = leaf.goes_left
        for place in range(len(own)):
            left[place] = False
        for slot in range(start, end):
            left[ranking[slot].bin] = True
