"""Split rows into folds. Groups stay whole, and no fit sees rows later than its test."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from featwright.data.timing import NO_DELAY, Timing
from featwright.errors import InputError
from featwright.formulas import Split, group_codes
from featwright.kinds import Floats, Indices
from featwright.search.dataset import Dataset

_AVERAGED_BELOW = 6_000
_FEWEST_SPANS = 8
# A class with less than this share of the rows is rare.
_RARE = 0.15
# Folds need more groups than this to deal.
FEWEST_GROUPS = 10


@dataclass(frozen=True)
class Folds:
    """Divides any subset of the rows. `cv` is the user's: None, a number or a splitter.

    `timing` says which targets are known by the time that a test begins, and so may be fitted on.
    """

    cv: Any = None
    seed: int = 0
    timing: Timing = NO_DELAY

    @property
    def has_splitter(self) -> bool:
        return hasattr(self.cv, "split")

    def split(self, data: Dataset, count: int) -> list[Split]:
        """Make folds for scoring: by the user's `cv` where there is one, or else `count`."""
        if self.has_splitter:
            return self._usable(_by_splitter(self.cv, data), data)
        return self.k_fold(data, self.cv or count)

    def k_fold(self, data: Dataset, count: int) -> list[Split]:
        if data.times is None:
            masks = self._random_masks(data, count)
        else:
            blocks = time_blocks(data.times, count + 1)
            masks = [self._forward_masks(data, blocks, block) for block in range(1, count + 1)]
        splits = [(np.flatnonzero(fit), np.flatnonzero(test)) for fit, test in masks]
        return self._usable(splits, data)

    def cross_fitting(self, data: Dataset) -> list[Split]:
        """Make splits that give each row target statistics learnt from other rows only."""
        if data.times is None:
            masks = self._random_masks(data, 5)
        else:
            blocks = time_blocks(data.times, 8)
            parts = self.deal(data, 3) if data.groups is not None else np.zeros_like(blocks)
            masks = [
                (
                    (blocks < b) & ((parts != p) | (data.groups is None)),
                    (blocks == b) & (parts == p),
                )
                for b in range(1, 8)
                for p in np.unique(parts)
            ]
        splits = [(np.flatnonzero(fit), np.flatnonzero(test)) for fit, test in masks]
        return [split for split in self._with_gap(splits, data) if all(map(len, split))]

    def deal(self, data: Dataset, count: int) -> Indices:
        """Assign rows, or whole groups, to random parts with the classes spread evenly."""
        units = np.arange(len(data)) if data.groups is None else group_codes([data.groups])
        order = np.random.default_rng([self.seed, count]).permutation(units.max() + 1)
        if data.class_count:
            labels = np.empty(len(order))
            labels[units] = data.target.values
            order = order[np.argsort(labels[order], kind="stable")]
        parts = np.empty(len(order), dtype=np.intp)
        parts[order] = np.arange(len(order)) % count
        return parts[units]

    def blocks(self, data: Dataset, rows: Indices, count: int) -> Indices:
        """Assign these rows to nearly independent blocks, to resample for a standard error.

        A row that several folds test is in one block, or it would count as fresh evidence.
        """
        positions, distinct = pd.factorize(rows)
        data = data.only(()).take(distinct)
        if self._overlaps(data, count):
            data = replace(data, groups=data.entities)
        if data.times is not None and data.groups is None:
            spans = time_blocks(data.times, count)
            # A few moments give no interval. What differs between them shows between the folds.
            if len(np.unique(spans)) >= _FEWEST_SPANS:
                return spans[positions]
        return self.deal(data, count)[positions]

    def can_split(self, data: Dataset, rows: Indices) -> bool:
        """Whether a search could divide these rows again."""
        try:
            return bool(self.split(data.only(()).take(rows), 2))
        except InputError:
            return False

    def relaxed(self, data: Dataset) -> tuple["Folds", Dataset]:
        """Make do where the history is too short for the gap, in folds that make no claim.

        Without the gap, an entity's unfinished targets are in the fit and in the test, so they
        test on other entities. They do without the order too, if it leaves no fold.
        """
        folds = self
        if self.timing.gap and not self.can_split(data, np.arange(len(data))):
            folds = replace(self, timing=NO_DELAY)
            if data.groups is None and data.entities is not None and can_hold_out(data.entities):
                data = replace(data, groups=data.entities)
        if data.times is not None:
            is_stuck = not (self.has_splitter or folds.can_split(data, np.arange(len(data))))
            if is_stuck or not np.ptp(data.times):
                data = replace(data, times=None)
        return folds, data

    def sample(self, data: Dataset, most: int) -> Dataset:
        """Draw at most `most` rows, and keep their order."""
        return data if len(data) <= most else data.take(self.some(len(data), most))

    def some(self, rows: int, most: int) -> Indices:
        """Draw the sorted positions of at most `most` of this many rows."""
        if rows <= most:
            return np.arange(rows)
        return np.sort(np.random.default_rng([self.seed, most]).choice(rows, most, replace=False))

    def with_rare_events(self, data: Dataset, most: int) -> tuple[Indices, Dataset]:
        """Draw `most` rows, as evenly as may be from each class, or from zeros and the rest.

        Their weights make up for the rows that were left out. Also give their positions.
        """
        y, weights = data.target.values, data.target.weights
        strata = y.astype(np.intp) if data.class_count else (y != 0).astype(np.intp)
        counts = np.bincount(strata)
        if len(y) <= most or counts[counts > 0].min() > _RARE * len(y):
            some = self.some(len(y), most)
            return some, data.take(some)
        sizes = np.sort(counts)
        cap = int(np.max((most - np.cumsum(sizes) + sizes) / np.arange(len(sizes), 0, -1)))
        members = (np.flatnonzero(strata == stratum) for stratum in range(len(counts)))
        some = np.sort(np.concatenate([own[self.some(len(own), cap)] for own in members]))
        stands_for = (counts / cap).clip(1)[strata[some]]
        weights = stands_for if weights is None else stands_for * weights[some]
        return some, replace(
            data.take(some), target=replace(data.target.take(some), weights=weights)
        )

    def stopping(self, data: Dataset) -> list[Split]:
        """Make splits for early stopping, into rows that a booster fits and rows that it watches.

        On few rows one such booster is noisy, so there are several to average.
        """
        data = data.only(())
        try:
            splits = self.k_fold(data, 5)[::-1]
        except InputError:  # one group, or one moment
            splits = self.k_fold(replace(data, groups=None, times=None), 5)
        several = data.times is None and len(data) < _AVERAGED_BELOW
        return [_with_every_class(split, data) for split in splits[: 3 if several else 1]]

    def _overlaps(self, data: Dataset, count: int) -> bool:
        """Whether an entity's targets overlap across so many periods that those are not apart."""
        span, times = self.timing.label_span, data.times
        if not span or times is None or data.entities is None or data.groups is not None:
            return False
        periods = len(np.unique(time_blocks(times, count)))
        return bool(span.length * periods > 2 * np.ptp(times)) and can_hold_out(data.entities)

    def _random_masks(self, data: Dataset, count: int) -> list[tuple[Any, Any]]:
        parts = self.deal(data, count)
        return [(parts != part, parts == part) for part in range(count)]

    def _usable(self, splits: list[Split], data: Dataset) -> list[Split]:
        if not (splits := _with_rows(splits)):
            raise InputError(
                "The rows cannot be split into folds that keep to cv, groups and time together. "
                "There are too few groups or distinct times, or cv mixes earlier and later rows."
            )
        if not (splits := _with_rows(self._with_gap(splits, data))):
            raise InputError(
                "The label span or the horizon is too long for this history: no target is known "
                "by the time that the latest rows are predicted. Give more history."
            )
        return splits

    def _with_gap(self, splits: list[Split], data: Dataset) -> list[Split]:
        if not self.timing.gap or (times := data.times) is None:
            return splits
        starts = np.array([times[test].min(initial=times.max()) for _, test in splits])
        ends = self.timing.latest_target(starts)
        return [
            (fit[times[fit] <= end], test) for (fit, test), end in zip(splits, ends, strict=True)
        ]

    def _forward_masks(self, data: Dataset, blocks: Indices, block: int) -> tuple[Any, Any]:
        fit, test = blocks < block, blocks == block
        if data.groups is not None:
            # Groups that span the cut go to one side or the other, so that neither is left empty.
            spans = np.isin(data.groups, np.intersect1d(data.groups[fit], data.groups[test]))
            tested = self.deal(data, 3) == block % 3
            fit, test = fit & ~(spans & tested), test & ~(spans & ~tested)
        return fit, test


def can_hold_out(owners: Indices) -> bool:
    """Whether there are enough of these owners to test on some, and none has most of the rows."""
    sizes = np.bincount(owners)
    return int(np.count_nonzero(sizes)) >= 2 * FEWEST_GROUPS and 3 * int(sizes.max()) <= len(owners)


def _by_splitter(splitter: Any, data: Dataset) -> list[Split]:
    order = np.arange(len(data)) if data.times is None else np.argsort(data.times, kind="stable")
    groups = None if data.groups is None else data.groups[order]
    y = data.target.values[order]
    try:
        splits = [(order[a], order[b]) for a, b in splitter.split(order[:, None], y, groups)]
    except (ValueError, IndexError) as error:
        raise InputError(f"cv={splitter!r} cannot split {len(data):,} rows: {error}") from error
    if data.groups is not None:
        splits = [_whole_groups(split, data.groups) for split in splits]
    if data.times is not None:
        splits = [_earlier_only(split, data.times) for split in splits]
    return splits


def _whole_groups(split: Split, groups: Indices) -> Split:
    """Give each group that a splitter divided to one side, in proportion to the sides' sizes."""
    fit, test = split
    divided = np.intersect1d(groups[fit], groups[test])
    share = len(test) / (len(fit) + len(test))
    tested = divided[np.random.default_rng(test[:8]).random(len(divided)) < share]
    fitted = np.setdiff1d(divided, tested)
    return fit[~np.isin(groups[fit], tested)], test[~np.isin(groups[test], fitted)]


def _earlier_only(split: Split, times: Floats) -> Split:
    """Keep the fitted rows that precede the test, unless they are just a few left by chance."""
    fit, test = split
    earlier = fit[times[fit] < times[test].min(initial=np.inf)]
    return earlier if 4 * len(earlier) >= min(len(fit), len(test)) else earlier[:0], test


def time_blocks(times: Floats, count: int) -> Indices:
    """Cut time into blocks of about equal size. Rows of one moment share a block."""
    return np.searchsorted(np.sort(times), times) * count // len(times)


def _with_every_class(split: Split, data: Dataset) -> Split:
    """Add the rows of any class that the fit lacks, since a booster refuses an unseen class.

    It also refuses counts that are all 0, so a target that is not 0 is like a class.
    """
    (fit, watched), y = split, data.target.values
    if not data.class_count:
        if y[fit].any():
            return split
        y = y != 0
    lacking = np.setdiff1d(np.arange(len(data)), fit)
    return np.union1d(fit, lacking[~np.isin(y[lacking], y[fit])]), watched


def _with_rows(splits: list[Split]) -> list[Split]:
    return [(fit, test) for fit, test in splits if len(fit) > 1 and len(test)]
