"""Find duplicate rows. One in the fit and one in the test would be a free answer."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from featwright.formulas import group_codes
from featwright.kinds import Indices
from featwright.search.dataset import Dataset
from featwright.search.folds import FEWEST_GROUPS

# Equal rows are copies if columns drawn apart would give fewer such rows than this.
_BY_CHANCE = 0.2
# Of the rows that equal another in every column, this share must equal it in the target too.
_PURE = 0.7
# Unless the target has so many values that two rows share one less often than this.
_VARIED = 0.05


def with_copies(data: Dataset, copies: Indices) -> Dataset | None:
    """The rows with groups that hold each one's copies, unless too few groups would be left."""
    groups = copies if data.groups is None else merged(copies, data.groups)
    if groups.max() < FEWEST_GROUPS:
        return None
    if data.copies is not None:
        copies = merged(copies, data.copies)
    # Folds never divide a moment, so copies of one moment need no groups.
    if data.times is not None and group_codes([copies, data.times]).max() == copies.max():
        return replace(data, copies=copies)
    return replace(data, groups=groups, copies=copies)


def duplicates_of(data: Dataset) -> Indices | None:
    """One code for each row and its copies. Rows of a few coarse columns are equal by chance."""
    rows, alike = _equal_rows(data)
    if not len(rows):
        return None
    y = data.target.values
    expected = len(data) * _shares(y)[rows]
    for name in data.usable:
        if expected.max() >= _BY_CHANCE:
            expected *= _shares(data.columns[name])[rows]
    rows, alike = rows[expected < _BY_CHANCE], alike[expected < _BY_CHANCE]
    same = group_codes([alike, y[rows]])
    copied = np.bincount(same)[same] > 1
    is_pure = np.bincount(same)[same] == np.bincount(alike)[alike]
    if not copied.any() or (is_pure.mean() < _PURE and _shares(y).mean() > _VARIED):
        return None
    codes = np.arange(len(data))
    codes[rows] = len(data) + same
    return group_codes([codes])


def _equal_rows(data: Dataset) -> tuple[Indices, Indices]:
    """The rows that equal another in all that a model sees, and a code for what they hold."""
    rows, codes = np.arange(len(data) if data.usable else 0), np.zeros(len(data), np.intp)
    # The most varied columns go first, and usually leave no row to compare.
    for name in sorted(data.usable, key=lambda name: -len(pd.unique(data.columns[name][:100]))):
        codes = group_codes([codes, data.columns[name][rows]])
        repeated = np.bincount(codes)[codes] > 1
        rows, codes = rows[repeated], codes[repeated]
        if not len(rows):
            break
    return rows, codes


def _shares(values: np.ndarray) -> np.ndarray:
    """For each row, the share of rows that have its value."""
    codes = group_codes([values])
    return np.bincount(codes)[codes] / len(codes)


def merged(first: Indices, second: Indices) -> Indices:
    """The smallest groups that divide no group of either."""
    count = first.max() + second.max() + 2
    links = coo_array((np.ones(len(first)), (first, first.max() + 1 + second)), (count, count))
    return group_codes([connected_components(links, directed=False)[1][first]])
