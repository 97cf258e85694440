"""From one column's values to the numbers that a model takes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featwright.kinds import Floats, Values

MAX_ONE_HOT = 30
_LIMIT = 1e38


@dataclass(frozen=True)
class Encoding:
    """How a column or a feature is encoded, as learnt from the training rows.

    Attributes:
        fill: What a blank becomes: the median, or for a category the code -1.
        levels: A category's known values, sorted. None for numbers.
        one_hot: One output for each level, and not one of codes.
    """

    fill: float
    levels: tuple[str, ...] | None = None
    one_hot: bool = False

    @classmethod
    def fit(cls, values: Values, *, one_hot: bool) -> "Encoding":
        if values.dtype != object:
            present = values[~np.isnan(values)]
            return cls(float(np.median(present.clip(-_LIMIT, _LIMIT))) if len(present) else 0.0)
        counts = pd.Series(values, dtype=object).value_counts(sort=False).sort_index()
        if one_hot:
            counts = counts.nlargest(MAX_ONE_HOT).sort_index()
        return cls(-1.0, tuple(counts.index), one_hot)

    def __call__(self, values: Values, *, keep_blanks: bool = False) -> Floats:
        """A matrix with a row for each value. An unseen category counts as a blank."""
        if self.levels is None:
            numbers = values.clip(-_LIMIT, _LIMIT)
        else:
            levels = pd.Index(self.levels, dtype=object)
            codes = levels.get_indexer(pd.Index(values, dtype=object))
            if self.one_hot:
                return (codes[:, None] == np.arange(len(levels))).astype(np.float64)
            numbers = np.where(codes < 0, np.nan, codes)
        return (numbers if keep_blanks else np.where(np.isnan(numbers), self.fill, numbers))[
            :, None
        ]
