"""Fit a compiled random forest, the surrogate of scikit-learn's during a search.

It is the same algorithm on binned columns, and several times as fast. A node draws a column by its
name, so two sets that differ by one column differ by that column, and less by luck.
"""

import math
import zlib
from dataclasses import dataclass
from functools import lru_cache
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from featwright.formulas import Target
from featwright.kinds import Floats
from featwright.search.compiling import compiled, inlined, subroutine
from featwright.search.dataset import Matrices
from featwright.search.surrogates.boosting import MAX_BINS, Bins, Rows

_FORESTS = ("RandomForestClassifier", "RandomForestRegressor")
# The settings that it repeats, and those that change no prediction.
_SUPPORTED = ("n_estimators", "max_features", "min_samples_leaf", "max_depth", "random_state")
_IRRELEVANT = ("n_jobs", "verbose", "oob_score", "warm_start")
# A bit for each bin, set if a node has rows in it.
Bits: TypeAlias = NDArray[np.uint64]
_ONE, _SIX, _WORD = np.uint64(1), np.uint64(6), np.uint64(63)
_TAKEN, _ROUNDING = np.uint32(2**32 - 1), 1e-12
# A histogram is [bin, (rows, weight, a sum for each output)].
_ROWS, _WEIGHT, _SUMS = range(3)


@dataclass(frozen=True)
class SurrogateForest:
    """A random forest on binned columns, with scikit-learn's `max_features`."""

    trees: int
    max_features: Any
    leaf_rows: int
    depth: int | None
    seed: int

    @classmethod
    def of(cls, estimator: Any, seed: int) -> "SurrogateForest | None":
        """Make the surrogate of a random forest, or None if it has unsupported settings."""
        kind = type(estimator)
        if not kind.__module__.startswith("sklearn.") or kind.__name__ not in _FORESTS:
            return None
        given, usual = estimator.get_params(), kind().get_params()
        if any(
            repr(given[name]) != repr(usual[name])
            for name in usual.keys() - {*_SUPPORTED, *_IRRELEVANT}
        ):
            return None
        trees, tried, leaf_rows, depth, _ = map(given.get, _SUPPORTED)
        counts = [trees, leaf_rows, 1 if depth is None else depth]
        is_share = isinstance(tried, float) and 0 < tried <= 1
        counts += [] if is_share or tried in ("sqrt", "log2", None) else [tried]
        if not all(isinstance(each, Integral) and int(each) > 0 for each in counts):
            return None
        return cls(trees, tried, leaf_rows, depth, seed)

    def fit_and_predict(self, matrices: Matrices, target: Target) -> tuple[Floats, Floats]:
        """Predict the test rows, and give each matrix column's share of what the cuts gained."""
        bins = np.ascontiguousarray(np.vstack([matrices.train, matrices.test]).T)
        names = (name.encode(errors="replace") for name in matrices.names)
        keys = np.fromiter(map(zlib.crc32, names), np.uint32)
        y, classes = target.values.astype(np.float64), len(target.classes)
        origin = 0.0 if classes else y.mean()
        # Gini's impurity is the squared error of a flag for each class, and two need only one.
        outputs, values = (y, np.ones(len(y))) if classes > 2 else (np.zeros(len(y)), y - origin)
        outputs = outputs.astype(np.uint32)
        limits = self._columns_tried(len(bins)), int(self.leaf_rows), int(self.depth or -1)
        sums = np.zeros((len(matrices.test), classes if classes > 2 else 1))
        gains = np.zeros(len(bins))
        counts, seeds = _bootstraps(len(y), self.trees, self.seed)
        for count, seed in zip(counts, seeds, strict=True):
            weights = count.astype(np.float64)
            if target.weights is not None:
                weights *= target.weights
                weights = weights if weights.any() else np.array(target.weights, dtype=np.float64)
            _grow_tree(bins, keys, outputs, values, weights, seed, limits, sums, gains)
        means = origin + sums / self.trees
        predictions = np.hstack([1 - means, means]) if classes == 2 else means
        return predictions, gains / (gains.sum() or 1.0)

    def _columns_tried(self, width: int) -> int:
        if isinstance(self.max_features, Integral):
            return int(self.max_features)
        named = {"sqrt": math.sqrt(width), "log2": math.log2(width), None: width}
        count = named.get(self.max_features)
        return max(int(self.max_features * width if count is None else count), 1)


@lru_cache(maxsize=8)
def _bootstraps(rows: int, trees: int, seed: int) -> tuple[Any, Any]:
    """How often each [tree, row] is drawn, and a seed for each tree."""
    rng = np.random.default_rng(seed)
    drawn = (np.bincount(rng.integers(rows, size=rows), minlength=rows) for _ in range(trees))
    counts = np.array([each.astype(np.uint8) for each in drawn])
    return counts, rng.integers(2**64, size=trees, dtype=np.uint64)


@compiled
def _grow_tree(
    bins: Bins,
    keys: Rows,
    outputs: Rows,
    values: Floats,
    weights: Floats,
    seed: np.uint64,
    limits: tuple[int, int, int],
    predictions: Floats,
    gains: Floats,
) -> None:
    """Fit one tree, and add its answers to the [test row, output] `predictions`.

    Args:
        outputs: For each fitted row, the output that its value counts towards.
        limits: The columns tried at a node, the least rows of a leaf, and the greatest depth.
        gains: Each column's total of what its cuts gained, which this tree adds to.
    """
    (tried, leaf_rows, deepest), width, fitted = limits, len(bins), len(values)
    rows, spare = np.arange(bins.shape[1]).astype(np.uint32), np.empty(bins.shape[1], np.uint32)
    totals, left = np.empty(_SUMS + predictions.shape[1]), np.empty(_SUMS + predictions.shape[1])
    histogram, used = np.zeros((MAX_BINS, len(totals))), np.zeros(MAX_BINS // 64, np.uint64)
    draws, held = np.empty(width, np.uint32), 0
    is_plain = leaf_rows == 1 and predictions.shape[1] == 1
    # Each of a node's rows, and each bin, as its weight plus i times its weighted value.
    entries, bin_sums = np.empty(fitted, np.complex128), np.zeros(MAX_BINS, np.complex128)
    for row in range(fitted):
        rows[held], held = row, held + (weights[row] > 0)
    # A node's depth and hash, and the start and end of its fitted rows and of its test rows.
    waiting = [(0, seed, 0, held, fitted, len(rows))]
    while waiting:
        depth, node, start, end, test_start, test_end = waiting.pop()
        is_pure, first, held = True, rows[start], end - start
        for part in range(len(totals)):
            totals[part] = 0.0
        own, totals[_ROWS] = rows[start:end], held
        for place, row in enumerate(own):
            entries[place] = complex(weights[row], weights[row] * values[row])
            totals[_WEIGHT] += weights[row]
            totals[_SUMS + outputs[row]] += entries[place].imag
            is_pure &= (values[row] == values[first]) & (outputs[row] == outputs[first])
        best, best_column, best_draw, best_edge = -1.0, -1, _TAKEN, 0
        if not is_pure and depth != deepest and held >= 2 * leaf_rows:
            _draw_columns(keys, node, draws)
            # Any column that parts two rows is as good as another.
            wanted = 1 if held == 2 else tried
            for turn in range(width):
                if turn >= wanted and best_column >= 0:
                    break
                column = _lowest(draws) if wanted < width else turn
                draw, draws[column] = draws[column], _TAKEN
                if is_plain:
                    merit, edge = _plain_cut(bins[column], own, entries, bin_sums, used, totals)
                else:
                    for place, row in enumerate(own):
                        cell = np.uint64(bins[column, row])
                        used[cell >> _SIX] |= _ONE << (cell & _WORD)
                        histogram[cell, _ROWS] += 1
                        histogram[cell, _WEIGHT] += entries[place].real
                        histogram[cell, _SUMS + outputs[row]] += entries[place].imag
                    merit, edge = _best_cut(histogram, used, totals, left, leaf_rows)
                wins_tie = merit >= best * (1 - _ROUNDING) and draw < best_draw
                if merit >= 0 and (merit > best * (1 + _ROUNDING) or wins_tie):
                    best, best_column, best_draw, best_edge = merit, column, draw, edge
        if best_column < 0:
            for place in range(test_start, test_end):
                for output in range(predictions.shape[1]):
                    mean = totals[_SUMS + output] / totals[_WEIGHT]
                    predictions[rows[place] - fitted, output] += mean
            continue
        for output in range(_SUMS, len(totals)):
            best -= totals[output] ** 2 / totals[_WEIGHT]
        gains[best_column] += max(best, 0.0)
        middle = _partition(rows, start, end, bins[best_column], best_edge, spare)
        test_middle = _partition(rows, test_start, test_end, bins[best_column], best_edge, spare)
        # A branch that no test row reaches need not be grown.
        if test_start < test_middle:
            waiting.append((depth + 1, _hash(node), start, middle, test_start, test_middle))
        if test_middle < test_end:
            waiting.append((depth + 1, _hash(node + _ONE), middle, end, test_middle, test_end))


@subroutine
def _hash(number: np.uint64) -> np.uint64:
    """SplitMix64's hash."""
    number += np.uint64(0x9E3779B97F4A7C15)
    number = (number ^ (number >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    number = (number ^ (number >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return number ^ (number >> np.uint64(31))


@subroutine
def _draw_columns(keys: Rows, node: np.uint64, draws: Rows) -> None:
    for column in range(len(keys)):
        draw = np.uint32((keys[column] ^ np.uint32(node)) * np.uint32(0x85EBCA6B))
        draws[column] = np.uint32((draw ^ (draw >> 15)) * np.uint32(0xC2B2AE35)) >> 1


@subroutine
def _lowest(draws: Rows) -> int:
    least, column = _TAKEN, 0
    for other in range(len(draws)):
        least = min(least, draws[other])
    while draws[column] != least:
        column += 1
    return column


@inlined
def _plain_cut(
    bins: Bins, rows: Rows, entries: Any, bin_sums: Any, used: Bits, totals: Floats
) -> tuple[float, int]:
    """`_best_cut` for one output and leaves of any size: the usual case, and much quicker."""
    for place in range(len(rows)):
        cell = np.uint64(bins[rows[place]])
        used[cell >> _SIX] |= _ONE << (cell & _WORD)
        bin_sums[cell] += entries[place]
    weight = left = 0.0
    whole, total = totals[_WEIGHT], totals[_SUMS]
    best, edge, last = -1.0, 0, 0
    for word in range(MAX_BINS // 64):
        bits, used[word] = used[word], 0
        while bits:
            cell = np.uint64(64 * word) + trailing_zeros(bits)  # type: ignore[call-arg]
            bits &= bits - _ONE
            rest, right = whole - weight, total - left
            merit = (left * left * rest + right * right * weight) / (weight * rest)
            is_better = merit > best  # the first bin's merit is NaN
            edge = last + np.intp(cell) if is_better else edge
            best = merit if is_better else best
            weight, left = weight + bin_sums[cell].real, left + bin_sums[cell].imag
            bin_sums[cell], last = 0, np.intp(cell)
    return best, edge // 2


@subroutine
def _best_cut(
    histogram: Floats, used: Bits, totals: Floats, left: Floats, leaf_rows: int
) -> tuple[float, int]:
    """Find the best merit, or -1, and its edge. Only the `used` bins are read, and are emptied."""
    for output in range(_SUMS, len(left)):
        left[output] = 0.0
    rows = weight = left_squares = right_squares = 0.0
    best, edge, last = -1.0, 0, 0
    for word in range(len(used)):
        bits, used[word] = used[word], 0
        while bits:
            cell = np.uint64(64 * word) + trailing_zeros(bits)  # type: ignore[call-arg]
            bits &= bits - _ONE
            if leaf_rows <= rows <= totals[_ROWS] - leaf_rows:
                rest = totals[_WEIGHT] - weight
                merit = (left_squares * rest + right_squares * weight) / (weight * rest)
                if merit > best:
                    best, edge = merit, (last + np.intp(cell)) // 2
            rows, weight = rows + histogram[cell, _ROWS], weight + histogram[cell, _WEIGHT]
            histogram[cell, _ROWS] = histogram[cell, _WEIGHT] = 0.0
            last, left_squares, right_squares = np.intp(cell), 0.0, 0.0
            for output in range(_SUMS, len(left)):
                part = left[output] + histogram[cell, output]
                left[output], histogram[cell, output] = part, 0.0
                left_squares += part * part
                right_squares += (totals[output] - part) ** 2
    return best, edge


@subroutine
def _partition(rows: Rows, start: int, end: int, bins: Bins, edge: int, spare: Rows) -> int:
    """Put the rows up to the edge first, and say where the others start."""
    kept, moved = start, 0
    for place in range(start, end):
        row = rows[place]
        goes_left = bins[row] <= edge
        rows[kept], spare[moved] = row, row
        kept, moved = kept + goes_left, moved + 1 - goes_left
    for place in range(moved):
        rows[kept + place] = spare[place]
    return kept
