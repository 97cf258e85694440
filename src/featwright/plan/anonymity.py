"""Keep a plan from naming anybody: it holds no value that only a few training rows had.

Lookups leave out their rare keys where they are fitted, in `formulas/evaluation.py`.
"""

import ast
import math
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from featwright.data import ColumnSpec
from featwright.formulas.lookup import FEWEST_ROWS
from featwright.kinds import Floats, Values

# An order of no more levels than this is a scale, such as sizes or bands of age, and not data.
_LONGEST_SCALE = 30
_QUOTED = re.compile(r"""(?<!\w)(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")""")


def common(values: Values) -> pd.Series:
    """How many rows have each value that may be named, in the order of the values."""
    counts = pd.Series(values, dtype=values.dtype).value_counts(sort=False)
    return counts[counts >= FEWEST_ROWS].sort_index()


def blurred_range(values: Floats, steps: int) -> tuple[float, float]:
    """The least and the most. An end that few rows hold moves outwards, to a round number.

    Args:
        steps: The range holds at least this many steps between round numbers.

    >>> blurred_range(np.array([0, 0, 0, 0, 0, 31_250.5, 987_654.3]), steps=4)
    (0.0, 1000000.0)
    """
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    if math.isnan(low):
        return low, high
    digits = _digits(high / steps - low / steps or abs(low) / steps)

    def outwards(end: float, sign: int) -> float:
        if np.count_nonzero(values == end) >= FEWEST_ROWS:
            return end
        near = round(end, digits)
        moved = near if sign * (near - end) > 0 else round(near + sign * 10.0**-digits, digits)
        return moved if math.isfinite(moved) else end

    return outwards(low, -1), outwards(high, 1)


def blurred(points: Floats, values: Floats) -> Floats:
    """Points among the values, such as their deciles. One that few rows hold is rounded."""
    present = values[~np.isnan(values)]
    if not len(present):
        return points
    low, high = np.quantile(present, [0.05, 0.95], method="nearest")
    digits = _digits(high / 50 - low / 50 or abs(low) / 50)
    return np.array(
        [
            point if np.count_nonzero(present == point) >= FEWEST_ROWS else round(point, digits)
            for point in points.tolist()
        ]
    )


def _digits(step: float) -> int:
    return min(-math.floor(math.log10(step)), 300) if step > 0 else 0


def without_rare_cells(spec: ColumnSpec, cells: pd.Series) -> ColumnSpec:
    """A column's description, with no rare cell as an example in its note or in a long order."""
    is_long = len(spec.order) > _LONGEST_SCALE
    if not is_long and not _QUOTED.search(spec.note):
        return spec
    counts = cells.astype(str).str.strip().value_counts()
    rare = counts.index[counts < FEWEST_ROWS]

    def masked(quoted: re.Match[str]) -> str:
        try:
            text = ast.literal_eval(quoted[0])
        except (SyntaxError, ValueError):
            return quoted[0]
        is_scale = text in spec.order and not is_long
        # An example may have been cut short.
        is_rare = text in rare or (len(text) >= 20 and rare.str.startswith(text).any())
        return "a rare value" if is_rare and not is_scale and text != spec.name else quoted[0]

    order = tuple(level for level in spec.order if counts.get(level, 0) >= FEWEST_ROWS)
    return replace(
        spec, note=_QUOTED.sub(masked, spec.note), order=order if is_long else spec.order
    )
