"""A `cv` that lists its splits, such as one development sample and one validation sample."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.model_selection import PredefinedSplit

from featwright.errors import InputError
from featwright.formulas import Split
from featwright.kinds import Indices


@dataclass(frozen=True, eq=False)
class FixedSplits:
    """Pairs of positions in X, to fit and to test. It is a splitter of any subset of the rows.

    Attributes:
        places: The position in X of each row of that subset.
    """

    splits: list[Split]
    places: Indices | None = None

    @classmethod
    def of(cls, cv: Any) -> Self | None:
        """None for a `cv` of any other sort."""
        if isinstance(cv, PredefinedSplit):
            cv = cv.split()
        if not isinstance(cv, Iterable) or isinstance(cv, str):
            return None
        splits = [_checked(each) for each in cv]
        if not splits:
            raise InputError("cv lists no split. A generator is spent after one fit: pass a list.")
        return cls(splits)

    def check_within(self, rows: int) -> None:
        if (last := max(side.max() for split in self.splits for side in split)) >= rows:
            raise InputError(f"cv names the row at position {last:,}, but X has {rows:,} rows.")

    def among(self, places: Indices) -> Self:
        return replace(self, places=places)

    def split(self, X: Indices, *_: Any) -> Iterator[Split]:
        """X has one column, of positions in the subset."""
        assert self.places is not None
        places = self.places[X[:, 0]]
        for fitted, tested in self.splits:
            yield np.flatnonzero(np.isin(places, fitted)), np.flatnonzero(np.isin(places, tested))

    def __repr__(self) -> str:
        return "[your splits]"


def _checked(split: Any) -> Split:
    sides = [np.asarray(side) for side in split] if isinstance(split, tuple | list) else []
    if len(sides) != 2 or not all(map(_are_positions, sides)):
        raise InputError(
            "cv must be a number of folds, a splitter such as KFold(5), or a list of pairs: the "
            "positions of the rows to fit, and those of the rows to test."
        )
    if shared := len(np.intersect1d(sides[0], sides[1])):
        raise InputError(f"A split of cv tests {shared:,} of the rows that it fits.")
    return sides[0], sides[1]


def _are_positions(side: np.ndarray) -> bool:
    return side.ndim == 1 and side.dtype.kind in "iu" and len(side) > 0 and side.min() >= 0
