"""What a plan remembers of its training rows, so that it can be refitted and checked on others."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from featwright.kinds import Values
from featwright.plan.fingerprint import Fingerprint

_BANDS, _MOST_LEVELS, _MOST_ROWS = 10, 20, 50_000
# A category of fewer rows than this may be somebody's name, and says little of drift.
_FEWEST_ROWS = 5


@dataclass(frozen=True)
class Histogram:
    """
    Attributes:
        bands: The top of each band of numbers, or the commonest categories.
        counts: The rows in each, then all other rows that have a value, and then the blank ones.
    """

    bands: tuple[float, ...] | tuple[str, ...]
    counts: tuple[int, ...]

    @classmethod
    def of(cls, values: Values) -> "Histogram":
        if len(values) > _MOST_ROWS:
            values = np.random.default_rng(0).choice(values, _MOST_ROWS, replace=False)
        bands = _commonest(values) if values.dtype == object else _tops(values)
        return cls(bands, tuple(_counts(bands, values).tolist()))

    def drift(self, values: Values) -> float:
        """The population stability index, less what chance alone would give on so many rows.

        >>> before = Histogram.of(np.arange(1000.0))
        >>> before.drift(np.arange(0.0, 1000, 7)), round(before.drift(np.arange(300.0, 1300)), 1)
        (0.0, 1.9)
        """
        counts = np.array([self.counts, _counts(self.bands, values)], dtype=np.float64)
        counts = counts[:, counts.any(axis=0)]
        by_chance = (counts.shape[1] - 1) * np.sum(1 / counts.sum(axis=1))
        # Half a row keeps an empty band from counting without end.
        before, after = (counts + 0.5) / (counts + 0.5).sum(axis=1, keepdims=True)
        return max(float(np.sum((after - before) * np.log(after / before)) - by_chance), 0.0)


@dataclass(frozen=True)
class Training:
    """
    Attributes:
        classes: The target's: none in regression, and None where there was no target.
        time: The column that ordered the rows.
        model: The name of the model that judged the features, unless it was the user's own.
        scoring: Likewise the metric's, if one was chosen.
        one_hot: Whether the numeric output is for a model that is not made of trees.
        histograms: Of each feature, by its name.
    """

    classes: tuple[str, ...] | None
    time: str | None
    model: str | None
    scoring: str | None
    one_hot: bool
    fingerprint: Fingerprint | None
    histograms: Mapping[str, Histogram]


def _commonest(values: Values) -> tuple[str, ...]:
    counts = pd.Series(values, dtype=object).value_counts()
    return tuple(sorted(counts[counts >= _FEWEST_ROWS].index[:_MOST_LEVELS]))


def _tops(values: Values) -> tuple[float, ...]:
    ordered = np.sort(values[~np.isnan(values)])
    tops = np.unique(ordered)
    if len(tops) > _BANDS:
        deciles = ordered[np.arange(1, _BANDS) * len(ordered) // _BANDS]
        # A flag that is nearly always set needs a band below its top.
        tops = np.unique(np.minimum(deciles, tops[-2]))
    return tuple(tops.tolist())


def _counts(bands: tuple[float, ...] | tuple[str, ...], values: Values) -> Values:
    if values.dtype == object:
        found = pd.Index(bands, dtype=object).get_indexer(pd.Index(values, dtype=object))
        places = np.where(found < 0, len(bands), found)
    else:
        places = np.searchsorted(np.array(bands, dtype=np.float64), values)
    return np.bincount(np.where(pd.isna(values), len(bands) + 1, places), minlength=len(bands) + 2)
