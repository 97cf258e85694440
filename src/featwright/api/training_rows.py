"""Recognise a transformer's training rows, so that they get their cross-fitted values again.

In a table of few coarse columns, a new row may equal a training row by chance. So rows count as
training rows only where their index, their order or their number is more than chance explains.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.stats import binom

from featwright.api.plan import Plan
from featwright.engines.batch import Batch
from featwright.errors import InputError, LeakWarning, warn_caller
from featwright.kinds import Columns, Indices, Values

Hashes: TypeAlias = NDArray[np.uint64]

# Matches are believed if chance would give as many less often than this.
_BY_CHANCE = 0.001
# So many rows in their training order are no accident, if this many differ from the one before.
_STRETCH, _CHANGES = 40, 10
_NEW = -1


@dataclass(frozen=True)
class TrainingRows:
    """The hashes of the training rows, and their cross-fitted values.

    Attributes:
        values: Those of each feature that learns from the target, by its formula.
        labels: The hash of each row's label in the index.
        views: For all columns, and for the fewer that a later table may have: their names, the
            hash of each row, and the chance that independent columns would repeat a row.
    """

    values: Mapping[str, Values]
    labels: Hashes
    views: tuple[tuple[tuple[str, ...], Hashes, float], ...]

    @classmethod
    def of(
        cls, plan: Plan, X: Any, columns: Columns, values: Mapping[str, Values]
    ) -> "TrainingRows":
        read = set(plan.read_columns).union(plan.inputs)
        choices = (set(plan.schema.names), read.union(plan.kept_columns("numeric")), read)
        cells = {n: _cell_hashes(columns[n]) for n in plan.schema.names if n in columns}
        views = []
        for names in dict.fromkeys(tuple(n for n in cells if n in each) for each in choices):
            if own := [cells[name] for name in names]:
                views.append((names, _row_hashes(own), _chance_of_repeat(own)))
        rows = len(next(iter(values.values())))
        return cls(dict(values), _label_hashes(X, rows), tuple(views))

    def plain(self) -> dict[str, Any]:
        """Its fields, as a pickle holds them."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def restore(self, batch: Batch, X: Any) -> None:
        """Give the training rows in a batch their cross-fitted values. `X` has its index."""
        for names, matcher in self._matchers.items():
            with suppress(InputError):  # the table need not have what the plan does not read
                cells = [_cell_hashes(each) for each in batch.read(names).values()]
                places, guessed = matcher(_row_hashes(cells), _label_hashes(X, len(batch.frame)))
                if (places == _NEW).all():
                    break
                self._fill(batch, places)
                self._warn_of_guesses(matcher, places[guessed])
                return
        batch.warn_if_training_rows()

    @cached_property
    def _matchers(self) -> dict[tuple[str, ...], "_Matcher"]:
        return {
            names: _Matcher(hashes, self.labels, chance) for names, hashes, chance in self.views
        }

    def _fill(self, batch: Batch, places: Indices) -> None:
        for feature in batch.plan.features:
            if (values := self.values.get(str(feature.formula))) is not None:
                ordinary = batch.values[feature.name]
                batch.values[feature.name] = np.where(places == _NEW, ordinary, values[places])

    def _warn_of_guesses(self, matcher: "_Matcher", guessed: Indices) -> None:
        """Equal rows that were in one fold have equal values, so no guess between them is wrong."""
        if not len(guessed):
            return
        kinds = pd.DataFrame(self.values).groupby(matcher.codes).nunique(dropna=False).max(axis=1)
        if count := np.count_nonzero(kinds.to_numpy()[matcher.codes[guessed]] > 1):
            warn_caller(
                f"{count:,} of these training rows cannot be told from others that equal them, so "
                "their features may have seen their own target. Keep the index that the rows had "
                "at fit, or use fit_transform.",
                LeakWarning,
            )


class _Matcher:
    """Finds rows among the training rows.

    Attributes:
        codes: A number for each training row, which equal rows share.
    """

    def __init__(self, hashes: Hashes, labels: Hashes, chance_of_repeat: float) -> None:
        self._hashes, self._labels = hashes, pd.Index(labels)
        self.codes, distinct = pd.factorize(hashes)
        self._distinct, self._counts = pd.Index(distinct), np.bincount(self.codes)
        self._chance_of_repeat = chance_of_repeat

    def __call__(self, hashes: Hashes, labels: Hashes) -> tuple[Indices, NDArray[np.bool_]]:
        """Each row's place in training, and whether that is a guess between equal rows."""
        codes, guessed = self._distinct.get_indexer(pd.Index(hashes)), np.zeros(len(hashes), bool)
        if (codes == _NEW).all():
            return codes, guessed
        places, is_settled = self._by_label(hashes, labels)
        if not is_settled:
            in_order = self._by_order(hashes)
            places = np.where((in_order != _NEW) | np.isin(places, in_order), in_order, places)
        left = places == _NEW
        if self._are_too_many(hashes[left], codes[left]):
            found = left & (codes != _NEW)
            places[found] = self._by_content(codes[found])
            guessed = found & (self._counts[codes] > 1)
        return places, guessed

    def _by_label(self, hashes: Hashes, labels: Hashes) -> tuple[Indices, bool]:
        """Match rows by their index, and say whether no other row has a training row's label."""
        nothing = np.full(len(hashes), _NEW), False
        if not self._labels.is_unique:
            return nothing
        places = self._labels.get_indexer(pd.Index(labels))
        is_known = places != _NEW
        agrees = is_known & (self._hashes[places] == hashes)
        found = np.unique(places[agrees])
        chance = np.prod(self._counts[self.codes[found]] / len(self.codes))
        if chance > _BY_CHANCE or not np.isin(places[is_known], found).all():
            return nothing
        return np.where(agrees, places, _NEW), bool(agrees[is_known].all())

    def _by_order(self, hashes: Hashes) -> Indices:
        """Match the stretches of rows that follow each other as they did in training."""
        if np.array_equal(hashes, self._hashes):
            return np.arange(len(hashes))
        places = np.full(len(hashes), _NEW)
        if min(len(hashes), len(self._hashes)) < _STRETCH:
            return places
        starts = self._stretches.reindex(_stretch_hashes(hashes), fill_value=_NEW).to_numpy()
        found = np.flatnonzero(starts != _NEW)
        for step in range(_STRETCH):
            places[found + step] = starts[found] + step
        return places

    @cached_property
    def _stretches(self) -> pd.Series:
        """Where each telling stretch of training rows starts, by its hash."""
        changes = sliding_window_view(np.diff(self.codes) != 0, _STRETCH - 1).sum(axis=1)
        starts = pd.Series(np.arange(len(changes)), _stretch_hashes(self._hashes))
        return starts[(changes >= _CHANGES) & ~starts.index.duplicated(keep=False)]

    def _are_too_many(self, hashes: Hashes, codes: Indices) -> bool:
        """Whether more of these rows equal a training row than new rows would.

        By Good and Turing's estimate, a new row is unlike all training rows as often as one of
        those has no equal, and equals such a single row as often as one of those has one equal.
        """
        if len(hashes) == len(self._hashes) and (np.sort(hashes) == np.sort(self._hashes)).all():
            return True
        unlike = len(np.unique(hashes[codes == _NEW]))
        alike = np.count_nonzero(self._counts[np.unique(codes[codes != _NEW])] == 1)
        singles, pairs = (np.count_nonzero(self._counts == count) for count in (1, 2))
        paired = 2 * (pairs + 2 * np.sqrt(pairs))  # two standard errors more than were seen
        chance = max(paired / max(singles + paired, 1), self._chance_of_repeat)
        return bool(binom.sf(alike - 1, alike + unlike, chance) < _BY_CHANCE)

    def _by_content(self, codes: Indices) -> Indices:
        """Equal rows take the places of their equals in training, in turn."""
        turns = pd.Series(codes).groupby(codes).cumcount().to_numpy() % self._counts[codes]
        order, starts = self._grouped
        return order[starts[codes] + turns]

    @cached_property
    def _grouped(self) -> tuple[Indices, Indices]:
        """The training rows in order of their code, and where each code starts."""
        return np.argsort(self.codes, kind="stable"), np.cumsum(self._counts) - self._counts


def _cell_hashes(values: Values) -> Hashes:
    """A trip through a text file may change a fraction's last digits, or the sign of a zero."""
    if values.dtype != object:
        rounded = values.clip(-1e38, 1e38).astype(np.float32)
        values = np.nan_to_num(np.where(values == values.round(), values, rounded), nan=3e38) + 0
    return pd.util.hash_array(values)


def _row_hashes(cells: list[Hashes]) -> Hashes:
    table = pd.DataFrame(dict(enumerate(cells)), copy=False)
    return pd.util.hash_pandas_object(table, index=False).to_numpy()


def _stretch_hashes(hashes: Hashes) -> Hashes:
    return _row_hashes(list(sliding_window_view(hashes, _STRETCH).T))


def _label_hashes(X: Any, rows: int) -> Hashes:
    """A table with no index labels its rows by their position."""
    index = X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(rows)
    return pd.util.hash_pandas_object(index).to_numpy()


def _chance_of_repeat(cells: list[Hashes]) -> float:
    """How often a new row would equal one of these, if the columns were independent.

    A grid with one row for each shop and weekday repeats no row, and yet every new row repeats it.
    """
    chances = np.ones(len(cells[0]))
    for column in cells:
        codes = pd.factorize(column)[0]
        counts = np.bincount(codes)[codes]
        chances *= np.where(counts > 1, counts / len(codes), 0.0)
    return min(float(chances.sum()), 1.0)
