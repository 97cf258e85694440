"""What a plan remembers of its training rows, to tell whether later rows are like them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featwright.data.timing import Timing
from featwright.kinds import Columns, Kind, Values
from featwright.plan.anonymity import blurred, blurred_range, common

SPLITS = ("auto", "random")
MAX_LEVELS = 50_000
# From this share of training rows, a table counts as the training table.
ALL_TRAINING_ROWS = 0.9
# From this share, they are too many to pass over.
MANY_TRAINING_ROWS = 0.1
_COLUMNS, _HEAD_ROWS, _SKETCH_SIZE, _LEAST_MATCHES = 8, 20, 64, 5
_BANDS, _MOST_LEVELS, _MOST_ROWS = 10, 20, 50_000


@dataclass(frozen=True)
class Range:
    low: float
    high: float

    def excludes(self, values: Values) -> Values:
        return (values < self.low) | (values > self.high)


@dataclass(frozen=True)
class Levels:
    """`rare` is the share of training rows whose category was too rare to be among the `known`."""

    known: tuple[str | float, ...]
    rare: float = 0.0

    def excludes(self, values: Values) -> Values:
        unknown = ~pd.Series(values, dtype=values.dtype, copy=False).isin(self.known).to_numpy()
        unknown[unknown] = pd.notna(values[unknown])
        return unknown


Extent: TypeAlias = Range | Levels


def extent_of(values: Values, kind: Kind) -> Extent | None:
    """What the training rows covered. None for a blank column, or too many categories to list."""
    if kind is Kind.CATEGORY:
        counts = common(values)
        rare = round(float(pd.notna(values).sum() - counts.sum()) / len(values), 3)
        return Levels(tuple(counts.index.tolist()), rare) if len(counts) <= MAX_LEVELS else None
    low, high = blurred_range(values, steps=4)
    return None if np.isnan(low) else Range(low, high)


def has_same_ranges(columns: Columns, extents: Mapping[str, Extent]) -> bool:
    """Whether these look like the training rows. Whole numbers may be just the ends of a scale."""
    ranges = {name: each for name in columns if isinstance(each := extents[name], Range)}
    is_telling = any(each.low % 1 and each.high % 1 for each in ranges.values())
    return is_telling and all(
        Range(np.fmin.reduce(columns[name]), np.fmax.reduce(columns[name])) == each
        for name, each in ranges.items()
    )


@dataclass(frozen=True)
class Fingerprint:
    """Hashes that recognise the training rows.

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


@dataclass(frozen=True)
class Histogram:
    """How one feature's values were spread in training.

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
    """How a plan was fitted. A refit and an evaluation take their defaults from this.

    Attributes:
        classes: The target's: none in regression, and None where there was no target.
        time: The column that ordered the rows.
        timing: What was known when.
        split: The setting of that name.
        owners: The columns that were found to say whose a row is.
        model: The name of the model that judged the features, unless it was the user's own.
        scoring: Likewise the metric's, if one was chosen.
        one_hot: Whether the numeric output is for a model that is not made of trees.
        histograms: Of each feature, by its name.
        withheld: The dropped columns that the search's baseline lacked too: leaks, the raw time,
            and those that give a protected column away.
    """

    classes: tuple[str, ...] | None
    timing: Timing
    one_hot: bool
    fingerprint: Fingerprint | None
    histograms: Mapping[str, Histogram]
    time: str | None = None
    split: str = "auto"
    owners: tuple[str, ...] = ()
    model: str | None = None
    scoring: str | None = None
    withheld: tuple[str, ...] = ()


def _commonest(values: Values) -> tuple[str, ...]:
    return tuple(sorted(common(values).nlargest(_MOST_LEVELS).index))


def _tops(values: Values) -> tuple[float, ...]:
    ordered = np.sort(values[~np.isnan(values)])
    tops = np.unique(ordered)
    if len(tops) > _BANDS:
        deciles = ordered[np.arange(1, _BANDS) * len(ordered) // _BANDS]
        # A flag that is nearly always set needs a band below its top.
        tops = np.unique(np.minimum(deciles, tops[-2]))
    return tuple(np.unique(blurred(tops, ordered)).tolist())


def _counts(bands: tuple[float, ...] | tuple[str, ...], values: Values) -> Values:
    if values.dtype == object:
        found = pd.Index(bands, dtype=object).get_indexer(pd.Index(values, dtype=object))
        places = np.where(found < 0, len(bands), found)
    else:
        places = np.searchsorted(np.array(bands, dtype=np.float64), values)
    return np.bincount(np.where(pd.isna(values), len(bands) + 1, places), minlength=len(bands) + 2)
