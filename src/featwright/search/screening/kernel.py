"""Run the compiled loops of screening, which compute and score a candidate without storing it.

Values are C-ordered float32, and sums have 64 bits. The loops that every first fit waits for are
given the arrays that they work in, since making one in compiled code is slow to compile.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from featwright.kinds import Singles
from featwright.search.compiling import compiled, subroutine

Doubles: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int32]

# A candidate is a row (code, left, right) and a weight. For group codes, `right` holds key codes.
ADD, MULTIPLY, DIVIDE, ABS_DIFF, MIN, MAX = range(6)
GROUP_MEAN, GROUP_DEVIATION, GROUP_RATIO, GROUP_SPREAD = range(6, 10)

VIEWS = 3
SAMPLE = 128
MAX_SEGMENTS = 32
_LARGEST = np.float32(1e38)
_NAN = np.float32(np.nan)
_EDGES_AT_ONCE, _HALF = 8, 2**32
# A segment's sums of 1, x, x², y and xy, and then the line that they give.
SEGMENT = np.dtype(
    [(name, np.float64) for name in ("n", "x", "xx", "y", "xy", "start", "slope")], align=True
)


@compiled
def compute(
    code: int, a: Singles, b: Singles, weight: np.float32, out: Singles, scratch: Doubles
) -> None:
    """Compute one candidate's values. `scratch` has a row of three for each row of the table."""
    rows = len(out)
    if code == ADD:
        for row in range(rows):
            out[row] = a[row] + weight * b[row]
    elif code == MULTIPLY:
        for row in range(rows):
            out[row] = a[row] * b[row]
    elif code == DIVIDE:
        for row in range(rows):
            out[row] = a[row] / b[row]
    elif code == ABS_DIFF:
        for row in range(rows):
            out[row] = abs(a[row] - b[row])
    elif code == MIN:
        for row in range(rows):
            out[row] = b[row] if (a[row] != a[row]) | (b[row] < a[row]) else a[row]
    elif code == MAX:
        for row in range(rows):
            out[row] = b[row] if (a[row] != a[row]) | (b[row] > a[row]) else a[row]
    else:
        _group(code, a, b, out, scratch)
    for row in range(rows):
        out[row] = out[row] if abs(out[row]) <= _LARGEST else _NAN


@subroutine
def _group(code: int, x: Singles, keys: Singles, out: Singles, scratch: Doubles) -> None:
    for key in keys:
        group = scratch[np.uint32(key)]
        group[0] = group[1] = group[2] = 0.0
    for row in range(len(x)):
        group, value = scratch[np.uint32(keys[row])], np.float64(x[row])
        if value == value:
            group[0] += 1.0
            group[1] += value
            group[2] += value * value
    for row in range(len(x)):
        group = scratch[np.uint32(keys[row])]
        mean = group[1] / group[0]
        if code == GROUP_MEAN:
            out[row] = mean
        elif code == GROUP_DEVIATION:
            out[row] = x[row] - mean
        elif code == GROUP_RATIO:
            out[row] = x[row] / mean
        else:
            out[row] = np.sqrt(abs(group[2] / group[0] - mean * mean))


def packed(views: Singles) -> tuple[NDArray[np.int64], float]:
    """Pack [view, component, row] residuals for `binned_gains`, and give the size of a step.

    Each view, and a count, is a whole number in half an integer: two additions sum all four.
    """
    step = max(float(np.abs(views).sum(axis=2).max()), 1.0) / 2**30
    first, second, third = np.rint(views.astype(np.float64) / step).astype(np.int64)
    return np.stack([first * _HALF + second, third * _HALF + 1], axis=2), step


def binned_gains(
    operands: Singles,
    candidates: Integers,
    weights: Singles,
    residuals: NDArray[np.int64],
    step: float,
    bins: int,
    gains: Doubles,
) -> None:
    """The sum of squares that each candidate's bin means explain, less what chance would.

    The residuals were centred and of variance 1 before they were `packed`.
    `gains` is [candidate, view].
    """
    room = room_for(operands.shape[1], bins)
    gains[:] = len(residuals)
    add_binned_gains(operands, candidates, weights, residuals, step, bins, gains, room)


def room_for(rows: int, bins: int) -> tuple[NDArray[Any], ...]:
    """Make the arrays that `add_binned_gains` works in."""
    blank = bins + -bins % _EDGES_AT_ONCE
    values, binned = np.empty(rows, np.float32), np.empty(rows, np.int32)
    scratch, sorting = np.empty((rows, 3), np.float64), np.empty((2, SAMPLE), np.float32)
    edges, sums = np.empty(blank, np.float32), np.zeros((2, blank + 1), np.int64)
    return values, scratch, sorting, edges, binned, sums


@compiled
def add_binned_gains(
    operands: Singles,
    candidates: Integers,
    weights: Singles,
    residuals: NDArray[np.int64],
    step: float,
    bins: int,
    gains: Doubles,
    room: tuple[NDArray[Any], ...],
) -> None:
    """Run the loop of `binned_gains`."""
    values, scratch, sorting, edges, binned, sums = room
    for index in range(len(candidates)):
        code, left, right = candidates[index, 0], candidates[index, 1], candidates[index, 2]
        compute(code, operands[left], operands[right], weights[index], values, scratch)
        _edges(values, bins, edges, sorting)
        _bin(values, edges, binned)
        for component in range(len(residuals)):
            for row in range(len(binned)):
                place = np.uint32(binned[row])
                sums[0, place] += residuals[component, row, 0]
                sums[1, place] += residuals[component, row, 1]
            for slot in range(sums.shape[1]):
                second, count = np.int32(sums[0, slot]), np.int32(sums[1, slot])
                totals = (sums[0, slot] - second) >> 32, np.int64(second), sums[1, slot] >> 32
                if count:
                    for view in range(VIEWS):
                        gains[index, view] += (totals[view] * step) ** 2 / count - 1.0
                sums[0, slot] = sums[1, slot] = 0


@subroutine
def _edges(values: Singles, bins: int, edges: Singles, scratch: Singles) -> None:
    """Find the quantiles of evenly spaced rows. Any further edge has every number below it."""
    sample, ordered = scratch[0], scratch[1]
    taken, size = np.minimum(len(values), SAMPLE), 0
    for position in range(taken):
        value = values[np.uint32(position * len(values)) // np.uint32(taken)]
        sample[size], ordered[position] = value, -_LARGEST
        size += value == value
    for position in range(size, SAMPLE):
        sample[position] = _NAN
    # Sorting by counting has no branches to mispredict. Ties leave gaps, filled from below.
    for position in range(size):
        value, smaller = sample[position], np.int32(0)
        for other in range(SAMPLE):
            smaller = np.int32(smaller + (sample[other] < value))
        ordered[smaller] = value
    for position in range(1, size):
        ordered[position] = max(ordered[position], ordered[position - 1])
    for cut in range(1, len(edges) + 1):
        edges[cut - 1] = ordered[cut * size // bins] if size and cut < bins else _LARGEST


@subroutine
def _bin(values: Singles, edges: Singles, out: Integers) -> None:
    """Count the edges that each value is above, which for a blank is all of them."""
    for first in range(0, len(edges), _EDGES_AT_ONCE):
        a, b, c, d = edges[first], edges[first + 1], edges[first + 2], edges[first + 3]
        e, f, g, h = edges[first + 4], edges[first + 5], edges[first + 6], edges[first + 7]
        for row in range(len(values)):
            x, left = values[row], out[row] if first else np.int32(len(edges))
            below = (x <= a) + (x <= b) + (x <= c) + (x <= d)
            out[row] = left - below - ((x <= e) + (x <= f) + (x <= g) + (x <= h))


@compiled
def linear_gains(
    operands: Singles, candidates: Integers, weights: Singles, residuals: Singles, gains: Doubles
) -> None:
    """The sum of squares that a straight line in each candidate explains beyond its two inputs.

    `residuals` is [component, row], already free of straight lines in the inputs. Rows where the
    candidate or an input is blank are left out.
    """
    rows = operands.shape[1]
    values, scratch = np.empty(rows, np.float32), np.empty((rows, 3), np.float64)
    for index in range(len(candidates)):
        code, left, right = candidates[index, 0], candidates[index, 1], candidates[index, 2]
        first, second = operands[left], operands[right if code < GROUP_MEAN else left]
        compute(code, first, operands[right], weights[index], values, scratch)
        n = v = a = b = vv = aa = bb = va = vb = ab = 0.0
        for row in range(rows):
            total = values[row] + first[row] + second[row]
            present = total == total
            x = np.float64(values[row]) if present else 0.0
            p = np.float64(first[row]) if present else 0.0
            q = np.float64(second[row]) if present else 0.0
            values[row] = values[row] if present else _NAN
            n, v, a, b = n + present, v + x, a + p, b + q
            vv, aa, bb = vv + x * x, aa + p * p, bb + q * q
            va, vb, ab = va + x * p, vb + x * q, ab + p * q
        vv, aa, bb = vv - v * v / n, aa - a * a / n + 1e-30, bb - b * b / n
        va, vb, ab = va - v * a / n, vb - v * b / n, ab - a * b / n
        left_over = vv - va * va / aa
        if bb - ab * ab / aa > 1e-9 * bb:
            left_over -= (vb - va * ab / aa) ** 2 / (bb - ab * ab / aa)
        gains[index] = 0.0
        if left_over > 1e-6 * vv:
            for component in range(len(residuals)):
                along, mean = 0.0, v / n
                for row in range(rows):
                    centred = values[row] - mean if values[row] == values[row] else 0.0
                    along += centred * residuals[component, row]
                gains[index] += along * along / left_over


@compiled
def rank_positions(values: Doubles, order: NDArray[np.intp], segments: int, out: Singles) -> None:
    """Scale ranks to [0, segments), ties sharing their middle one. `order` puts blanks last."""
    present = start = 0
    for row in range(len(values)):
        present, out[row] = present + (values[row] == values[row]), segments
    for end in range(1, present + 1):
        if end == present or values[order[end]] != values[order[start]]:
            for position in range(start, end):
                out[order[position]] = (start + end) / 2 / present * segments
            start = end


def fit_segments(positions: Singles, residual: Singles, subtract: bool) -> float:
    """Fit a line in each whole step of `positions`; return the squares explained beyond chance.

    With `subtract`, the fit is taken from the residual in place.
    """
    return float(fit_lines(positions, residual, subtract, np.zeros(MAX_SEGMENTS + 1, SEGMENT)))


@compiled
def fit_lines(positions: Singles, residual: Singles, subtract: bool, segments: Any) -> float:
    """Run the loop of `fit_segments`, in zeroed records of `SEGMENT`."""
    for row in range(len(positions)):
        whole = np.uint32(positions[row])
        segment, x, y = segments[whole], np.float64(positions[row]) - whole, residual[row]
        segment.n += 1.0
        segment.x += x
        segment.xx += x * x
        segment.y += y
        segment.xy += x * y
    gain = 1.0
    for segment in segments:
        if segment.n:
            spread = segment.xx - segment.x * segment.x / segment.n
            along = segment.xy - segment.x * segment.y / segment.n
            segment.slope = along / spread if spread > 1e-6 else 0.0
            segment.start = (segment.y - segment.slope * segment.x) / segment.n
            gain += segment.y * segment.y / segment.n + segment.slope * along - 1 - (spread > 1e-6)
    if subtract:
        for row in range(len(positions)):
            whole = np.uint32(positions[row])
            segment = segments[whole]
            residual[row] -= segment.start + segment.slope * (positions[row] - whole)
    return gain
