"""Choose round constants, on which two samples of a table agree."""

import math
from itertools import pairwise

import numpy as np

from featwright.formulas.canonical import rounded
from featwright.kinds import Floats

_BANDS = (0.02, 0.12, 0.35, 0.65, 0.88, 0.98)


def roundest(low: float, high: float) -> float:
    """The roundest number from `low` to `high`.

    >>> roundest(17, 26), roundest(131, 138), roundest(-0.3, 4), roundest(0.41, 0.44)
    (20.0, 135.0, 0.0, 0.42)
    """
    if low <= 0 <= high:
        return 0.0
    if high < 0:
        return -roundest(-high, -low)
    top = math.floor(math.log10(high))
    for power in range(top, top - 12, -1):
        for step in (10.0 * 10.0**power, 5 * 10.0**power, 2 * 10.0**power):
            if (multiple := rounded(math.ceil(low / step - 1e-9) * step, 13)) <= high:
                return multiple
    return float(low)


def round_knots(values: Floats) -> list[float]:
    """The roundest number in each of a few bands of the values."""
    edges = np.quantile(values, _BANDS).tolist()
    return sorted({roundest(low, high) for low, high in pairwise(edges)})


def roundness(number: float, values: Floats) -> float:
    """From 0 to 1: how coarse a grid the number is on, beside the spread of the values."""
    if not number:
        return 1.0
    some = np.sort(values[~np.isnan(values)][:: len(values) // 1000 + 1])
    low, high = some[[len(some) // 20, -1 - len(some) // 20]]
    top = math.floor(math.log10(abs(number)))
    steps = (m * 10.0**p for p in range(top, top - 12, -1) for m in (10, 5, 2))
    step = next((s for s in steps if abs(number / s - round(number / s)) < 1e-6), 0.0)
    return min(step / (high - low + 1e-300), 1.0)
