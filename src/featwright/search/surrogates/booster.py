"""Fit a compiled gradient booster, the surrogate of LightGBM during a search.

Selection compares many sets that differ by one column. Here each column is binned once for all of
them, and a tree draws a column by its name, so two sets differ by that column and not by luck.
"""

import zlib
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from featwright.formulas import Target
from featwright.kinds import Floats, Indices
from featwright.search.compiling import compiled, subroutine
from featwright.search.dataset import Matrices

Bins: TypeAlias = NDArray[np.uint8]
Flags: TypeAlias = NDArray[np.bool_]
Rows: TypeAlias = NDArray[np.uint32]
# A gradient in the upper half of each integer, and a hessian in the lower: one addition sums both.
Packed: TypeAlias = NDArray[np.int64]
# Room to sort a category's bins by their means, and for those means.
Ranking: TypeAlias = tuple[Indices, Floats]

_NUMBER_BINS = 100
_COLUMN_SHARE = 0.7
_MOST_ROUNDS = 300
MAX_BINS = 256
# How scores become predictions.
IDENTITY, LOGISTIC, SOFTMAX, EXPONENT = range(4)
# LightGBM's defaults for categories: the surrogate must find them as hard as it does.
_ONE_AGAINST_REST, _RARE, _SMOOTHING, _GROUP_ROWS, _MOST_TOGETHER = 5, 10, 10.0, 100, 32
_PATIENCE, _CHECK_EVERY = 12, 4
# A leaf without events would otherwise step towards minus infinity.
_POISSON_DAMPING = 2.0
_HALF, _ROOM, _LEAST_HESSIAN = 2**32, 2.0**30, 1e-3
# The fields of a leaf.
_START, _END, _TEST_START, _TEST_END, _COLUMN, _TOTAL, _LEFT = range(7)


def binned(
    train: Floats, test: Floats, *, is_category: bool, most: int = _NUMBER_BINS
) -> tuple[Bins, Bins]:
    """Bin one matrix column from 1 up, with 0 for a blank or a category too rare to count."""
    present = np.sort(train[~np.isnan(train)])
    levels, counts = np.unique_counts(present)
    if is_category:
        common = np.sort(levels[np.argsort(-counts, kind="stable")[: MAX_BINS - 1]])
        places = [np.isin(x, common) * (np.searchsorted(common, x) + 1) for x in (train, test)]
    else:
        below = np.arange(len(levels) - 1)
        if len(levels) > most:
            below = np.flatnonzero(np.diff(np.cumsum(counts) * most // (len(present) + 1)))
        edges = (levels[below] + levels[below + 1]) / 2
        places = [~np.isnan(x) * (np.searchsorted(edges, x) + 1) for x in (train, test)]
    return places[0].astype(np.uint8), places[1].astype(np.uint8)


@dataclass(frozen=True)
class SurrogateBooster:
    """A booster that stops at its best round on the test rows, an optimism that all sets share.

    Attributes:
        power: Tweedie's, for a target with a log link.
        held_out: Whether importance is what the cuts gained on the test rows, not the fitted ones.
    """

    leaves: int
    leaf_rows: int
    rate: float
    power: float | None = None
    seed: int = 0
    held_out: bool = False

    def fit_and_predict(self, matrices: Matrices, target: Target) -> tuple[Floats, Floats]:
        """Predict the test rows, and give each matrix column's share of what the cuts gained."""
        assert matrices.test_target is not None
        targets, width = (target, matrices.test_target), len(matrices.names)
        is_category = np.isin(range(width), matrices.categorical)
        order = np.argsort(is_category, kind="stable")
        bins = np.hstack([matrices.train.T, matrices.test.T])[order]
        truth, weights = (np.hstack([*map(part, targets)]) for part in (_truth, _weights))
        link, start = self._start(target)
        schedule = np.array(
            [_rounds_of_column(matrices.names[column], self.seed) for column in order]
        ).T
        # Each class has trees of its own.
        schedule = schedule[: max(3 * _MOST_ROUNDS // max(len(truth), 3), 20)]
        schedule = np.ascontiguousarray(schedule | ~schedule.any(axis=1, keepdims=True))
        means, gains = np.empty((len(truth), len(matrices.test))), np.zeros(width)
        boost(
            bins=np.ascontiguousarray(bins),
            counts=bins.max(axis=1).astype(np.intp) + 1,
            numbers=int(width - is_category.sum()),
            schedule=schedule,
            truth=truth,
            weights=weights,
            loss=(link, float(self.power or 0)),
            tree=TreeSettings(self.leaves, self.leaf_rows, self.rate),
            scores=np.repeat(start[:, None], len(weights), axis=1),
            best=means,
            gains=gains,
            misses=np.zeros(len(weights) * self.held_out),
        )
        gains = gains.clip(0)
        predictions = np.vstack([1 - means, means]) if link == LOGISTIC else means
        return predictions.T, gains[np.argsort(order)] / (gains.sum() or 1.0)

    def _start(self, target: Target) -> tuple[int, Floats]:
        """The link, and each output's score before any tree."""
        mean = np.average(_truth(target), axis=1, weights=target.weights)
        if len(target.classes) == 2:
            return LOGISTIC, logit(mean)
        if target.classes or self.power:
            return SOFTMAX if target.classes else EXPONENT, np.log(mean.clip(1e-6))
        return IDENTITY, mean


def _truth(target: Target) -> Floats:
    """The target as [output, row]. Two classes need one output."""
    classes, y = len(target.classes), target.values[None]
    return (y == np.arange(classes == 2, classes)[:, None] if classes else y).astype(np.float64)


def _weights(target: Target) -> Floats:
    weights = np.ones(len(target.values)) if target.weights is None else target.weights
    return weights / (weights.mean() or 1.0)


@lru_cache(maxsize=4096)
def _rounds_of_column(name: str, seed: int) -> Flags:
    """Draw the rounds in which a column may be used."""
    rng = np.random.default_rng([seed, zlib.crc32(name.encode(errors="replace"))])
    return rng.random(_MOST_ROUNDS) < _COLUMN_SHARE


class TreeSettings(NamedTuple):
    leaves: int
    leaf_rows: int
    rate: float


class _Room(NamedTuple):
    """The arrays that a tree is grown in, which all trees of a fit share."""

    leaves: Indices
    histograms: Packed
    cut_gains: Floats
    left_bins: Flags
    rows: Rows
    spare_rows: Rows
    ranking: Ranking


@compiled
def boost(
    bins: Bins,
    counts: Indices,
    numbers: int,
    schedule: Flags,
    truth: Floats,
    weights: Floats,
    loss: tuple[int, float],
    tree: TreeSettings,
    scores: Floats,
    best: Floats,
    gains: Floats,
    misses: Floats,
) -> None:
    """Add trees to the [output, row] `scores`, for as long as the test rows gain from them.

    Args:
        counts: The bins of each column.
        numbers: How many of the columns are no categories.
        schedule: [round, column]: those that each round may use.
        loss: The link, and Tweedie's power or 0.
        best: Receives the [output, test row] predictions of the best round.
        gains: Receives each column's total of what its cuts gained.
        misses: Room for each row's gradient, if those gains are to be measured on the test rows.
    """
    (link, power), (outputs, rows), width = loss, scores.shape, len(counts)
    fitted, least, waited = rows - best.shape[1], np.inf, 0
    means, slopes = np.empty((outputs, rows)), np.empty((2, fitted))
    packed = np.empty(fitted, np.int64)
    columns, at = np.empty(width, np.uint32), np.empty(width + 1, np.uint32)
    at[0] = 0
    room = _Room(
        np.empty((tree.leaves, _LEFT + 1), np.int64),
        np.empty((tree.leaves, MAX_BINS * width), np.int64),
        np.empty(tree.leaves),
        np.empty((tree.leaves, MAX_BINS), np.bool_),
        np.empty(rows, np.uint32),
        np.empty(rows, np.uint32),
        (np.empty(MAX_BINS, np.int64), np.empty(MAX_BINS)),
    )
    for number in range(len(schedule)):
        taken = cuttable = 0
        for column in range(width):
            if schedule[number, column]:
                columns[taken], at[taken + 1] = column, at[taken] + counts[column]
                taken, cuttable = taken + 1, cuttable + (column < numbers)
        _predict(scores, link, 0, max(fitted, len(misses)), means)
        for output in range(outputs):
            _note_misses(means[output], truth[output], weights, power, fitted, misses)
            scale = _pack(means[output], truth[output], weights, link, power, slopes, packed)
            used, starts, own = columns[:taken], at[: taken + 1], scores[output]
            _grow_tree(bins, used, starts, cuttable, packed, scale, tree, room, own, gains, misses)
        if number % _CHECK_EVERY == _CHECK_EVERY - 1:
            _predict(scores, link, fitted, rows, means)
            error, waited = _error(means, truth, weights, power, fitted), waited + _CHECK_EVERY
            if error < least or least == np.inf:
                least, waited = error, 0
                for output in range(outputs):
                    for row in range(rows - fitted):
                        best[output, row] = means[output, fitted + row]
            if waited >= _PATIENCE:
                break


@subroutine
def _predict(scores: Floats, link: int, start: int, end: int, means: Floats) -> None:
    for output in range(len(scores)):
        for row in range(np.uint64(start), np.uint64(end)):
            score = scores[output, row]
            mean = score if link == IDENTITY else np.exp(np.float32(min(max(score, -80.0), 80.0)))
            means[output, row] = mean / (1 + mean) if link == LOGISTIC else mean
    for row in range(start, end if link == SOFTMAX else start):
        total = 0.0
        for output in range(len(scores)):
            total += means[output, row]
        for output in range(len(scores)):
            means[output, row] /= total


@subroutine
def _pack(
    means: Floats,
    truth: Floats,
    weights: Floats,
    link: int,
    power: float,
    slopes: Floats,
    packed: Packed,
) -> float:
    """Fill `packed` with gradients and hessians; return the scale that made them whole numbers."""
    gradients, hessians, size = slopes[0], slopes[1], 1e-12
    for row in range(len(packed)):
        mean, weight, curvature = means[row], weights[row], 1.0
        if link == EXPONENT:
            weight, curvature = weight * mean ** (1 - power), _POISSON_DAMPING * mean
        elif link != IDENTITY:
            curvature = mean * (1 - mean) * (1.0 if link == LOGISTIC else 1.5)
        gradients[row], hessians[row] = weight * (mean - truth[row]), weight * curvature
        size += abs(gradients[row]) + hessians[row]
    scale = _ROOM / size
    for row in range(len(packed)):
        gradient, hessian = np.rint(gradients[row] * scale), np.rint(hessians[row] * scale)
        packed[row] = np.int32(gradient) * _HALF + np.int32(hessian)
    return scale


@subroutine
def _note_misses(
    means: Floats, truth: Floats, weights: Floats, power: float, start: int, misses: Floats
) -> None:
    """The test rows' gradients, over the error that is left, so a late gain counts in full."""
    left = 1e-12
    for row in range(start, len(misses)):
        miss, scale = means[row] - truth[row], means[row] ** (1 - power) if power else 1.0
        misses[row] = weights[row] * scale * miss
        left += misses[row] * miss / (means[row] if power else 1.0)
    for row in range(start, len(misses)):
        misses[row] /= left


@subroutine
def _unpack(packed: int) -> tuple[np.int32, np.int32]:
    return np.int32(packed >> 32), np.int32(packed)


@subroutine
def _error(means: Floats, truth: Floats, weights: Floats, power: float, start: int) -> float:
    """Squared error, or Tweedie's deviance, of the rows from `start` on."""
    error = 0.0
    for output in range(len(means)):
        for row in range(np.uint64(start), np.uint64(len(weights))):
            mean, real = means[output, row], truth[output, row]
            loss = (mean - real) ** 2
            if power:
                first = np.log(mean) if power == 1 else mean ** (1 - power) / (1 - power)
                second = np.log(mean) if power == 2 else mean ** (2 - power) / (2 - power)
                loss = second - real * first
            error += weights[row] * loss
    return error


@subroutine
def _grow_tree(
    bins: Bins,
    columns: Rows,
    at: Rows,
    numbers: int,
    packed: Packed,
    scale: float,
    tree: TreeSettings,
    room: _Room,
    scores: Floats,
    gains: Floats,
    misses: Floats,
) -> None:
    """Fit one tree to the `packed` of the fitted rows, and add it to every row's score."""
    leaves, sums, cut_gains, sides, rows, spare, ranking = room
    fitted, total = len(packed), 0
    for row in range(len(rows)):
        rows[row] = row
    for row in range(fitted):
        total += packed[row]
    leaves[0, _START], leaves[0, _END], leaves[0, _TEST_START] = 0, fitted, fitted
    leaves[0, _TEST_END], leaves[0, _TOTAL], parent, size = len(rows), total, 0, 1
    while size < tree.leaves:
        # The newest leaf is the smaller half of its parent, and is the only one to be summed.
        new, own, rest, running = leaves[size - 1], sums[size - 1], sums[parent], 0
        for place in range(at[-1]):
            own[place] = 0
        for k in range(1, len(columns)):
            own[at[k]] = -new[_TOTAL]
        _fill_histogram(own, bins, packed, rows[new[_START] : new[_END]], columns, at)
        for place in range(at[-1]):
            running += own[place]
            rest[place] -= running
            own[place] = running
        for n in range(parent, size, max(size - 1 - parent, 1)):
            cut_gains[n] = _best_cut(
                sums[n], at, numbers, leaves[n], tree.leaf_rows, scale, sides[n], ranking
            )
        for n in range(size):
            parent = n if cut_gains[n] > cut_gains[parent] else parent
        if cut_gains[parent] <= 1e-9:
            break
        column, first, second = columns[leaves[parent, _COLUMN]], size, parent
        for part in (_START, _TEST_START):
            start, end = leaves[parent, part], leaves[parent, part + 1]
            middle = start + _partition(rows[start:end], bins[column], sides[parent], spare)
            if part == _START and 2 * middle >= start + end:
                first, second = parent, size
            leaves[first, part], leaves[first, part + 1] = start, middle
            leaves[second, part], leaves[second, part + 1] = middle, end
        left, total = leaves[parent, _LEFT], leaves[parent, _TOTAL]
        leaves[first, _TOTAL], leaves[second, _TOTAL], size = left, total - left, size + 1
        gains[column] += 0.0 if len(misses) else cut_gains[parent]
        for n in (first, second):
            change = _step(leaves[n, _TOTAL], scale, tree) - _step(total, scale, tree)
            for row in rows[leaves[n, _TEST_START] : min(leaves[n, _TEST_END], len(misses))]:
                gains[column] -= change * misses[row]
    for n in range(size):
        step = _step(leaves[n, _TOTAL], scale, tree)
        for part in (_START, _TEST_START):
            for row in rows[leaves[n, part] : leaves[n, part + 1]]:
                scores[row] += step


@subroutine
def _step(packed: int, scale: float, tree: TreeSettings) -> float:
    gradient, hessian = _unpack(packed)
    return -tree.rate * gradient / (hessian + _LEAST_HESSIAN * scale)


@subroutine
def _fill_histogram(
    sums: Packed, bins: Bins, packed: Packed, rows: Rows, columns: Rows, at: Rows
) -> None:
    """Sum rows into bins, four columns at a time: reading a row costs as much as adding it."""
    whole = len(columns) - len(columns) % 4
    for k in range(0, whole, 4):
        a, b, c, d = columns[k], columns[k + 1], columns[k + 2], columns[k + 3]
        at_a, at_b, at_c, at_d = at[k], at[k + 1], at[k + 2], at[k + 3]
        for row in rows:
            pair = packed[row]
            sums[at_a + bins[a, row]] += pair
            sums[at_b + bins[b, row]] += pair
            sums[at_c + bins[c, row]] += pair
            sums[at_d + bins[d, row]] += pair
    for k in range(whole, len(columns)):
        a, at_a = columns[k], at[k]
        for row in rows:
            sums[at_a + bins[a, row]] += packed[row]


@subroutine
def _best_cut(
    sums: Packed,
    at: Rows,
    numbers: int,
    leaf: Indices,
    leaf_rows: int,
    scale: float,
    left: Flags,
    ranking: Ranking,
) -> float:
    """Find a leaf's best cut, note it in `leaf` and in the `left` bins, and return its gain."""
    total, held = leaf[_TOTAL], leaf[_END] - leaf[_START]
    per_row = _unpack(total)[1] / max(held, 1)
    least = max((leaf_rows - 0.5) * per_row, _LEAST_HESSIAN * scale, 1.0)
    if held < 2 * leaf_rows or _unpack(total)[1] < 2 * least:
        return 0.0
    (best, edge), blanks = _cut_numbers(sums[: at[numbers]], 0, total, least), 0
    for k in range(numbers):
        if sums[at[k]]:
            gain, place = _cut_numbers(sums[at[k] : at[k + 1]], sums[at[k]], total, least)
            if gain > best:
                best, edge, blanks = gain, at[k] + place, sums[at[k]]
    column = 0
    while at[column + 1] <= edge:
        column += 1
    leaf[_COLUMN], leaf[_LEFT], last = column, sums[edge] - blanks, edge - at[column]
    for place in range(MAX_BINS):
        left[place] = place <= last
    left[0] = not blanks
    for k in range(numbers, len(at) - 1):
        own = sums[at[k] : at[k + 1]]
        gain, part = _cut_category(own, least, per_row, scale, best, left, ranking)
        if gain > best:
            best, leaf[_COLUMN], leaf[_LEFT] = gain, k, part
    return best / scale


@subroutine
def _cut_numbers(sums: Packed, less: int, total: int, least: float) -> tuple[float, int]:
    """Find the greatest gain of a cut, and the first place that has it. `less` goes right."""
    gradient, hessian = _unpack(total)
    mean, floor, best = np.float32(gradient / hessian), np.float32(least), np.int64(0)
    for place in range(len(sums)):
        g, h = _unpack(sums[place] - less)
        left, right = np.float32(h), np.float32(np.int32(hessian - h))
        excess = np.float32(g) - mean * left
        gain = excess * excess / (left * right) if min(left, right) >= floor else np.float32(0)
        # Positive floats are ordered as their bits are, and a greatest integer vectorises.
        best = np.maximum(best, np.float32(gain).view(np.int32) * _HALF - place)
    bits = np.int32((best + _HALF - 1) >> 32)
    return float(bits.view(np.float32)) * float(hessian), -int(np.int32(best))


@subroutine
def _cut_category(
    sums: Packed,
    least: float,
    per_row: float,
    scale: float,
    beat: float,
    left: Flags,
    ranking: Ranking,
) -> tuple[float, int]:
    """Find a category's best cut, and its left side's sum. If it can `beat`, mark it in `left`."""
    order, means = ranking
    size, few, smoothing = 0, len(sums) <= _ONE_AGAINST_REST, _SMOOTHING * scale
    for place in range(1, len(sums)):
        g, h = _unpack(sums[place] - sums[place - 1])
        if h >= (least if few else _RARE * per_row):
            mean, slot = g / (h + smoothing), size
            while slot and means[slot - 1] > mean:
                order[slot], means[slot], slot = order[slot - 1], means[slot - 1], slot - 1
            order[slot], means[slot], size = place, mean, size + 1
    gradient, hessian = _unpack(sums[-1])
    best, best_start, best_end, best_sum = beat, 0, 0, 0
    ridge, group = (0.0, least) if few else (smoothing, max(least, _GROUP_ROWS * per_row))
    for side in range(size if few else 2):
        together, last = 0, 0.0
        for taken in range(1, 2 if few else min(_MOST_TOGETHER, (size + 1) // 2) + 1):
            start = side if few else side * (size - taken)
            place = order[start if few or side else taken - 1]
            together += sums[place] - sums[place - 1]
            g, h = _unpack(together)
            if h - last >= group and hessian - h >= group:
                last, gain = float(h), float(g) ** 2 / (h + ridge) - float(gradient) ** 2 / hessian
                gain += float(gradient - g) ** 2 / (hessian - h + ridge)
                if gain > best:
                    best, best_start, best_end, best_sum = gain, start, start + taken, together
    for place in range(MAX_BINS if best_end else 0):
        left[place] = False
    for slot in range(best_start, best_end):
        left[order[slot]] = True
    return best, best_sum


@subroutine
def _partition(rows: Rows, bins: Bins, left: Flags, spare: Rows) -> int:
    """Put the rows that go left first, keeping their order, and say how many they are."""
    kept = moved = np.uint64(0)
    for row in rows:
        goes_left = np.uint64(left[bins[row]])
        rows[kept], spare[moved] = row, row
        kept, moved = kept + goes_left, moved + np.uint64(1) - goes_left
    for place in range(moved):
        rows[kept + np.uint64(place)] = spare[place]
    return int(np.intp(kept))
