"""From one column's values to the numbers that a model takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd

from featwright.formulas import LARGEST, Target, unique_names
from featwright.formulas.naming import slug, spelt_signs
from featwright.kinds import Floats, Values
from featwright.plan.anonymity import common

MAX_ONE_HOT = 30
UNSEEN = -1.0
_MEDIAN_ROWS = 100_000
# The standard errors by which blank rows must differ from middling ones to be kept apart.
_TELLING = 3.0


@dataclass(frozen=True)
class Encoding:
    """How a column or a feature is encoded, as learnt from the training rows.

    Attributes:
        fill: What a blank becomes. For a number, the median, or a value below all the others where
            the median would lose what a blank says. For a category, the code after the last, or -1
            if training had no blank.
        levels: A category's values, in their order or else sorted, but for rare ones. None for
            numbers.
        one_hot: One output for each level, and not one of codes.
        spells_signs: Those outputs' names have words for signs, which alone tell A+ from A-.
    """

    fill: float
    levels: tuple[str, ...] | None = None
    one_hot: bool = False
    spells_signs: bool = False

    @classmethod
    def fit(
        cls,
        values: Values,
        *,
        one_hot: bool,
        target: Target | None = None,
        order: tuple[str, ...] = (),
    ) -> "Encoding":
        """`one_hot` is for models that a far-off fill would bend, and which get a flag instead."""
        if values.dtype != object:
            return cls(_fill(values, None if one_hot else target))
        if one_hot:
            levels = tuple(common(values).nlargest(MAX_ONE_HOT).sort_index().index)
            plain, spelt = set(map(slug, levels)), {slug(spelt_signs(each)) for each in levels}
            return cls(UNSEEN, levels, one_hot, spells_signs=len(spelt) > len(plain))
        levels = tuple(dict.fromkeys([*order, *common(values).index]))
        return cls(float(len(levels)) if pd.isna(values).any() else UNSEEN, levels)

    def __call__(self, values: Values, *, keep_blanks: bool = False) -> Floats:
        """A matrix with a row for each value. `keep_blanks` leaves NaN for what has no number."""
        if self.levels is None:
            numbers = values.clip(-LARGEST, LARGEST)[:, None]
            return numbers if keep_blanks else np.where(np.isnan(numbers), self.fill, numbers)
        levels = pd.Index(self.levels, dtype=object)
        codes = levels.get_indexer(pd.Index(values, dtype=object))
        if self.one_hot:
            return (codes[:, None] == np.arange(len(levels))).astype(np.float64)
        numbers = codes.astype(np.float64)
        unknown = np.flatnonzero(codes < 0)
        numbers[unknown[pd.isna(values[unknown])]] = self.fill
        return (np.where(numbers < 0, np.nan, numbers) if keep_blanks else numbers)[:, None]


def _fill(values: Floats, target: Target | None) -> float:
    blank = np.isnan(values)
    present = values[~blank]
    if not len(present):
        return 0.0
    many = len(present) > _MEDIAN_ROWS
    sample = np.random.default_rng(0).choice(present, _MEDIAN_ROWS) if many else present
    median = float(np.median(sample.clip(-LARGEST, LARGEST)))
    if not blank.any():
        return median
    low, high = (float(np.clip(end, -LARGEST, LARGEST)) for end in (present.min(), present.max()))
    if low == high or (target and _blanks_tell(np.abs(values - median), target)):
        return max(low - (high - low or abs(low) or 1.0), -LARGEST)
    return median


def _blanks_tell(distances: Floats, target: Target) -> bool:
    """Whether blank rows differ in their target from those nearest the median."""
    labelled = ~np.isnan(target.values)
    y, distances = target.values[labelled], distances[labelled]
    blank = np.isnan(distances)
    if blank.sum() < 2 or (~blank).sum() < 2:
        return False
    reach = np.quantile(distances[~blank], 0.2)
    sides = y[blank], y[distances <= reach]
    if target.classes:
        shares = [np.bincount(side.astype(np.intp), None, len(target.classes)) for side in sides]
        both = sum(shares) / sum(map(len, sides))
        gap, variance = shares[0] / len(sides[0]) - shares[1] / len(sides[1]), both * (1 - both)
    else:
        gap, variance = sides[0].mean() - sides[1].mean(), np.concatenate(sides).var()
    return bool(np.any(gap**2 > _TELLING**2 * variance * sum(1 / len(side) for side in sides)))


@dataclass(frozen=True)
class Block:
    """The "numeric" outputs that one column or feature becomes."""

    source: str
    encoding: Encoding
    names: tuple[str, ...]

    @cached_property
    def codes(self) -> dict[str, float]:
        return {level: float(code) for code, level in enumerate(self.encoding.levels or ())}


def numeric_blocks(encodings: Mapping[str, Encoding], taken: Sequence[str]) -> tuple[Block, ...]:
    """A one-hot output is named for its level, and differs from every name in `taken`."""
    levels = {source: e.levels or () for source, e in encodings.items() if e.one_hot}
    wanted = [
        f"{source}_{spelt_signs(level) if encodings[source].spells_signs else level}"
        for source in levels
        for level in levels[source]
    ]
    names = iter(unique_names(wanted, taken))
    return tuple(
        Block(source, e, tuple(islice(names, len(levels[source]))) if e.one_hot else (source,))
        for source, e in encodings.items()
    )
