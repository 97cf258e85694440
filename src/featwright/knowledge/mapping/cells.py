"""What a column's cells show of it, whatever its name."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from featwright.kinds import Floats, Values

# Ranges are checked without this share of the values at each end, which may be errors or codes.
_TAIL = 0.05
_MOST_CODES = 40
_YEARS, _RECENT_YEARS, _FEWEST_YEARS = (1900, 2100), (1900, 2035), 5


@dataclass
class Cells:
    values: Values | None

    @cached_property
    def numbers(self) -> Floats:
        """In order, without blanks. Text has none."""
        if self.values is None or self.values.dtype == object:
            return np.empty(0)
        return np.sort(self.values[~np.isnan(self.values)])

    @cached_property
    def texts(self) -> list[str]:
        """Each different one. Numbers have none."""
        if self.values is None or self.values.dtype != object:
            return []
        return [text for text in pd.unique(self.values) if isinstance(text, str)]

    @cached_property
    def levels(self) -> int:
        return len(self.texts) or len(np.unique(self.numbers))

    @cached_property
    def are_whole(self) -> bool:
        return not (self.numbers % 1).any()

    @property
    def could_be_codes(self) -> bool:
        """A category is often written as a few whole numbers."""
        return self.levels <= _MOST_CODES and self.are_whole

    @property
    def look_like_years(self) -> bool:
        return bool(len(self.numbers)) and self.are_whole and self.lie_within(*_YEARS)

    @property
    def are_recent_years(self) -> bool:
        """Surely enough to say so under any name."""
        is_varied = self.look_like_years and self.levels >= _FEWEST_YEARS
        return is_varied and self.lie_within(*_RECENT_YEARS)

    def lie_within(self, low: float, high: float) -> bool:
        tail = int(_TAIL * len(self.numbers))
        return bool(low <= self.numbers[tail] and self.numbers[-1 - tail] <= high)
