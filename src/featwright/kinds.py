"""The kinds of column, and how their values are held in memory."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Indices: TypeAlias = NDArray[np.intp]

# One column or feature. Numbers, booleans (0 or 1), dates (seconds since 1970) and categories
# that were given as integer codes are float64, with NaN for a blank and never an infinity.
# Everything else is an object array of str, with None for a blank.
Values: TypeAlias = NDArray[Any]
Columns: TypeAlias = Mapping[str, Values]


class Kind(StrEnum):
    """What a column or a feature holds."""

    NUMBER = "number"
    CATEGORY = "category"
    BOOLEAN = "boolean"
    DATE = "date"
    TEXT = "text"
    ID = "id"
    CONSTANT = "constant"
    EMPTY = "empty"

    @property
    def usable(self) -> bool:
        """Whether a model can learn from it as it is; the other kinds are set aside."""
        return self in (Kind.NUMBER, Kind.CATEGORY, Kind.BOOLEAN, Kind.DATE)
