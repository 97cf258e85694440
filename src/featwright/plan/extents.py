"""What each column covered in training."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from featwright.kinds import Kind, Values

MAX_LEVELS = 50_000


@dataclass(frozen=True)
class Range:
    low: float
    high: float

    def excludes(self, values: Values) -> Values:
        return (values < self.low) | (values > self.high)


@dataclass(frozen=True)
class Levels:
    known: tuple[str | float, ...]

    def excludes(self, values: Values) -> Values:
        cells = pd.Series(values, dtype=values.dtype)
        return (cells.notna() & ~cells.isin(self.known)).to_numpy()


Extent: TypeAlias = Range | Levels


def extent_of(values: Values, kind: Kind) -> Extent | None:
    """What the training rows covered. None for a blank column, or too many categories to list."""
    if kind is Kind.CATEGORY:
        levels = pd.factorize(values)[1]
        return Levels(tuple(sorted(levels.tolist()))) if len(levels) <= MAX_LEVELS else None
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    return None if np.isnan(low) else Range(low, high)
