"""Keeping a ratio defined where its divisor is 0."""

import numpy as np

from featwright.kinds import Floats

# The share of rows on which a feature may be undefined.
RARELY = 0.02
# A rate over something that so many rows lack says little.
_MOSTLY = 0.35
# A 0 far below all other values, as a pulse of 0 is, stands for a blank.
_NEAR_ZERO = 0.25


def step_from_zero(dividend: Floats, divisor: Floats, is_time: bool) -> float:
    """What to add to the divisor, or 0 if it needs nothing or nothing would help.

    A time of 0 marks the newest rows, which matter however few they are.

    >>> step_from_zero(np.array([5.0, 9, 20]), np.array([0.0, 1, 4]), is_time=True)
    1.0
    """
    dividend, divisor = np.broadcast_arrays(dividend, divisor)
    present = ~np.isnan(dividend + divisor)
    dividend, divisor = dividend[present], divisor[present]
    zeros = np.mean(divisor == 0) if len(divisor) else 0.0
    if not (0 if is_time else RARELY) < zeros <= _MOSTLY or divisor.min() < 0:
        return 0.0
    positive = divisor[divisor > 0]
    is_whole = not (positive % 1).any()
    is_near = positive.min() <= max(_NEAR_ZERO * np.median(positive), is_whole)
    if not is_near and dividend[divisor == 0].any():
        return 0.0
    return 1.0 if is_whole else float(f"{np.quantile(positive, 0.05):.1g}")
