"""`Lookup`, the fitted state that maps keys to numbers, and the grouping of rows by their keys."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from featwright.kinds import Floats, Indices, Values

# A value of fewer training rows than this may be somebody's own, so no search stores it.
FEWEST_ROWS = 5


@dataclass(frozen=True, eq=False)
class Lookup:
    """Entry i maps (keys[0][i], keys[1][i], ...) to values[i]; other keys give the default."""

    keys: tuple[Values, ...]
    values: Floats
    default: float = math.nan

    @cached_property
    def entries(self) -> dict[tuple[str | float | None, ...], float]:
        """The same as a dictionary, with None for a blank key."""
        rows = zip(*(map(_none_if_nan, key.tolist()) for key in self.keys), strict=True)
        return dict(zip(rows, self.values.tolist(), strict=True))

    def __call__(self, *keys: Values) -> Floats:
        if len(keys[0]) == 1:
            row = tuple(_none_if_nan(key.item()) for key in keys)
            return np.array([self.entries.get(row, self.default)])
        both = [np.concatenate(pair) for pair in zip(self.keys, keys, strict=True)]
        codes = both[0] if len(both) == 1 and _are_codes(both[0]) else group_codes(both)
        known = len(self.values)
        by_code = np.full(codes.max(initial=0) + 1, self.default)
        by_code[codes[:known]] = self.values
        return by_code[codes[known:]]


def without_rare_keys(lookup: Lookup, keys: Sequence[Values], share: float) -> Lookup:
    """Leave out the keys of too few rows, which then get the default.

    Args:
        share: How much of the table these rows are. A key's rows in the rest are estimated from
            its own count as far as counts differ by more than chance, and otherwise from the mean.
    """
    size = len(lookup.values)
    places = Lookup(lookup.keys, np.arange(float(size)), size)(*keys).astype(np.intp)
    counts = np.bincount(places, minlength=size + 1)[:size].astype(float)
    if share < 1 and size:
        by_chance = counts.mean() * (1 - share)
        trust = 1 - by_chance / max(counts.var(), by_chance, 1e-9)
        counts += (1 / share - 1) * (trust * counts + (1 - trust) * counts.mean())
    kept = counts >= FEWEST_ROWS
    return Lookup(tuple(key[kept] for key in lookup.keys), lookup.values[kept], lookup.default)


def group_codes(keys: Sequence[Values]) -> Indices:
    """Number each distinct row of keys from 0, by first appearance. A blank is a value."""
    codes = np.zeros(len(keys[0]), dtype=np.intp)
    for position, key in enumerate(keys):
        own = _numbered(key)
        codes = _numbered(codes * (own.max(initial=0) + 1) + own) if position else own
    return codes


def first_rows(codes: Indices) -> Indices:
    """Find the row where each of `group_codes` first appears."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def _numbered(key: Values) -> Indices:
    if not _are_codes(key):
        codes = pd.factorize(key)[0]
        # pandas is far slower when it is asked to number the blanks too.
        return _numbered(codes + 1) if codes.min(initial=0) < 0 else codes
    firsts = np.full(int(key.max()) + 1, len(key))
    np.minimum.at(firsts, key, np.arange(len(key)))
    return firsts.argsort().argsort()[key]


def _are_codes(key: Values) -> bool:
    """Whether it holds whole numbers so small that a table of them is quicker than hashing."""
    return key.dtype.kind == "i" and len(key) > 0 and 0 <= key.min() <= key.max() < len(key)


def _none_if_nan(cell: str | float | None) -> str | float | None:
    return None if isinstance(cell, float) and math.isnan(cell) else cell
