"""Fitted state that maps keys to numbers: group means, counts, facts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from featwright.kinds import Floats, Indices, Values


def group_codes(keys: Sequence[Values]) -> Indices:
    """A code from 0 for each distinct row of keys, by first appearance. A blank is a value."""
    codes = np.zeros(len(keys[0]), dtype=np.intp)
    for position, key in enumerate(keys):
        own, levels = pd.factorize(key)
        if own.min(initial=0) < 0:  # pandas is far slower when it has to look for blanks
            own, levels = pd.factorize(own)
        codes = pd.factorize(codes * len(levels) + own)[0] if position else own
    return codes


def first_rows(codes: Indices) -> Indices:
    """Where each of `group_codes` first appears."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def _plain(cell: str | float | None) -> str | float | None:
    return None if isinstance(cell, float) and math.isnan(cell) else cell


@dataclass(frozen=True, eq=False)
class Lookup:
    """Entry i maps (keys[0][i], keys[1][i], ...) to values[i]; other keys give the default."""

    keys: tuple[Values, ...]
    values: Floats
    default: float = math.nan

    @cached_property
    def entries(self) -> dict[tuple[str | float | None, ...], float]:
        """The same as a dictionary, with None for a blank key."""
        rows = zip(*(map(_plain, key.tolist()) for key in self.keys), strict=True)
        return dict(zip(rows, self.values.tolist(), strict=True))

    def __call__(self, *keys: Values) -> Floats:
        if len(keys[0]) == 1:
            row = tuple(_plain(key.item()) for key in keys)
            return np.array([self.entries.get(row, self.default)])
        codes = group_codes([np.concatenate(pair) for pair in zip(self.keys, keys, strict=True)])
        known = len(self.values)
        by_code = np.full(len(codes), self.default)
        by_code[codes[:known]] = self.values
        return by_code[codes[known:]]
