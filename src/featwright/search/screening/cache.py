"""Compute and cache formulas on the searched rows: as values, as group codes and as ranks."""

import numpy as np

from featwright.formulas import (
    Evaluator,
    Formula,
    cross_fit,
    group_codes,
    kind_of,
    uses_target,
)
from featwright.kinds import Floats, Indices, Kind, Singles, Values
from featwright.search.dataset import KeyCoder
from featwright.search.monitor import Monitor
from featwright.search.problem import Problem
from featwright.search.screening import kernel


class FormulaCache:
    """Keeps what it computes until `clear`, so that memory follows one round's work.

    With a monitor, it raises `OutOfTime` in place of computing anything that would come too late.
    """

    def __init__(self, problem: Problem, monitor: Monitor | None = None) -> None:
        self.check_time = (monitor or Monitor()).check_time
        self.problem, self.data, self.space = problem, problem.data, problem.space
        self.rows = len(self.data)
        self.segments = 4 if self.rows < 500 else 8 if self.rows < 5000 else 16
        self.searched: frozenset[str] | None = None  # the operators of all candidates so far
        self._inner = problem.folds.cross_fitting(self.data)
        self._positions: dict[Formula, Singles] = {}
        self.clear()

    def clear(self) -> None:
        self._coder = KeyCoder(self.data.columns)
        self._evaluator = Evaluator(
            self._coder.columns, stands_for=self.data.stands_for, pools_rare=True
        )
        self._values: dict[Formula, Values] = {}
        self._last_positions, self._positions = self._positions, {}
        self._codes: dict[tuple[Formula, ...], Indices] = {}

    def kind(self, formula: Formula) -> Kind:
        return kind_of(formula, self.data.kinds)

    def values(self, formula: Formula) -> Values:
        if formula not in self._values:
            self.check_time()
            coded, evaluator = self._coder(formula), self._evaluator
            if uses_target(formula):
                values = cross_fit(
                    coded,
                    evaluator.columns,
                    self.data.target,
                    self._inner,
                    self.data.stands_for,
                    pools_rare=True,
                )
            else:
                evaluator.fit(coded)
                values = evaluator(coded)
            self._values[formula] = values
        return self._values[formula]

    def codes(self, *parts: Formula) -> Indices:
        """A code for each distinct value, or for each combination of several formulas' values."""
        if parts not in self._codes:
            keys = [*map(self.codes, parts)] if parts[1:] else [self.values(parts[0])]
            self._codes[parts] = group_codes(keys)
        return self._codes[parts]

    def levels(self, formula: Formula) -> int:
        return int(self.codes(formula).max()) + 1

    def positions(self, formula: Formula) -> Singles:
        """Each row's rank, scaled to the segments that `kernel.fit_segments` fits."""
        if formula in self._last_positions:
            self._positions[formula] = self._last_positions.pop(formula)
        if formula not in self._positions:
            self._positions[formula] = (
                _by_frequency(self.codes(formula))
                if self._is_text(formula)
                else self.ranked(self.values(formula))
            )
        return self._positions[formula]

    def _is_text(self, formula: Formula) -> bool:
        return bool(self.values(formula).dtype == object)

    def fine_positions(self, formula: Formula) -> Singles:
        """The `positions`, in several times as many segments."""
        finer = min(4, kernel.MAX_SEGMENTS // self.segments)
        return self.positions(formula) * (1 if self.values(formula).dtype == object else finer)

    def ranked(self, values: Floats) -> Singles:
        values = np.array(values, dtype=np.float64)
        positions = np.empty(len(values), np.float32)
        kernel.rank_positions(values, np.argsort(values), self.segments, positions)
        return positions


def _by_frequency(codes: Indices) -> Singles:
    """Give a segment to each of the commonest categories, and one to all the rest."""
    places = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
    return np.minimum(places, kernel.MAX_SEGMENTS)[codes].astype(np.float32)
