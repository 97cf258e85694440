"""Recognising the training table from a few hashes, without keeping any of its rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featwright.kinds import Columns, Values

_COLUMNS = 8
_HEAD_ROWS = 20
_SKETCH_SIZE = 64
_LEAST_MATCHES = 5


@dataclass(frozen=True)
class Fingerprint:
    """
    Attributes:
        columns: The most varied columns. A row's hash covers these.
        head: The hashes of the first rows, in order.
        lowest: The lowest hashes of all rows, which recognise them shuffled or in part. Empty
            where rows often repeat, since new rows would then match as well.
    """

    columns: tuple[str, ...]
    head: tuple[int, ...]
    lowest: tuple[int, ...]

    @classmethod
    def of(cls, columns: Columns) -> "Fingerprint":
        by_variety = sorted(columns, key=lambda name: -len(pd.unique(columns[name][:2000])))
        names = tuple(by_variety[:_COLUMNS])
        hashes = _row_hashes([columns[name] for name in names])
        distinct = np.sort(pd.unique(hashes))
        lowest = distinct[: _SKETCH_SIZE if len(distinct) >= 0.9 * len(hashes) else 0]
        return cls(names, tuple(hashes[:_HEAD_ROWS].tolist()), tuple(lowest.tolist()))

    def matches(self, columns: Columns) -> bool:
        return self.share_of(columns) >= 0.9

    def share_of(self, columns: Columns) -> float:
        """About how many of these rows are training rows; 0 where too few are known to tell."""
        hashes = _row_hashes([columns[name] for name in self.columns])
        if tuple(hashes[:_HEAD_ROWS].tolist()) == self.head:
            return 1.0
        low = np.unique(hashes[hashes <= max(self.lowest, default=-1)])
        known = int(np.isin(low, self.lowest).sum())
        return known / len(low) if known >= _LEAST_MATCHES else 0.0


def _row_hashes(columns: list[Values]) -> NDArray[np.int64]:
    """48 bits each, which any JSON reader holds exactly."""
    table = pd.DataFrame(dict(enumerate(map(_comparable, columns))))
    hashes = pd.util.hash_pandas_object(table, index=False).to_numpy()
    return (hashes >> np.uint64(16)).astype(np.int64)


def _comparable(values: Values) -> pd.Series:
    """A trip through a text file may change a float's last digits, or the sign of a zero."""
    if values.dtype == object:
        return pd.Series(values, dtype=object)
    return pd.Series(np.nan_to_num(values.clip(-1e38, 1e38), nan=3e38).astype(np.float32) + 0)
