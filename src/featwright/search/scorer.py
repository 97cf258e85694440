"""Score feature sets by cross-validating the user's model, on the same folds every time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np

from featwright.formulas import (
    Call,
    Column,
    Evaluator,
    Formula,
    Split,
    Target,
    cross_fit,
    uses_target,
)
from featwright.kinds import Floats, Indices, Values
from featwright.plan.encoding import Encoding
from featwright.search.dataset import Dataset, Matrices, learns
from featwright.search.folds import Folds
from featwright.search.metrics import Metric
from featwright.search.models.model import Model
from featwright.search.models.training import fit_and_predict
from featwright.search.parallel import on_workers
from featwright.search.surrogates.booster import binned
from featwright.search.surrogates.boosting import MAX_BINS, Bins
from featwright.search.surrogates.forest import SurrogateForest

# The blocks of rows that a standard error leaves out in turn.
BLOCKS = 40
_CACHED_CELLS = 10_000_000
# A model is fitted on no more rows than this, though its features learn from all.
MAX_ROWS = 40_000


@dataclass(frozen=True)
class FeatureSet:
    """Features to add to the table, and columns to take from it."""

    features: tuple[Formula, ...] = ()
    dropped: frozenset[str] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.features or self.dropped)

    def members(self, columns: Sequence[str], kept: Sequence[Formula] = ()) -> list[Formula]:
        """List all the columns and features that the model sees."""
        staying = (Column(name) for name in columns if name not in self.dropped)
        return list(dict.fromkeys([*staying, *kept, *self.features]))


@dataclass(frozen=True, eq=False)
class Trial:
    """The result of cross-validating one feature set.

    Attributes:
        score: The mean of `fold_scores`; higher is better.
        predictions: Out of fold, for each of `Scorer.tested`.
        importance: Each member's share of the model's feature importance.
    """

    feature_set: FeatureSet
    score: float
    fold_scores: Floats
    predictions: Floats
    importance: Mapping[Formula, float]


class Scorer:
    """Scores feature sets. Fits run on threads, or on any joblib backend in force."""

    def __init__(
        self,
        data: Dataset,
        splits: Sequence[Split],
        model: Model,
        metric: Metric,
        folds: Folds,
        n_jobs: int | None = None,
        most_rows: int | None = None,
    ) -> None:
        self.data, self.model, self.metric, self.n_jobs = data, model, metric, n_jobs
        self.tested: Indices = np.concatenate([test for _, test in splits])
        self.blocks: Indices = folds.blocks(data, self.tested, BLOCKS)
        shared = SharedBins(data) if isinstance(model.estimator, SurrogateForest) else None
        self._folds = [Fold(data, split, model, folds, shared, most_rows) for split in splits]

    def __call__(self, feature_sets: Sequence[FeatureSet]) -> list[Trial]:
        members = [each.members(self.data.usable, self.data.kept) for each in feature_sets]
        tasks = (
            partial(_fit_fold, self.model, fold.matrices(each), fold.train.target, len(each))
            for each in members
            for fold in self._folds
        )
        fits, count = on_workers(tasks, self.n_jobs), len(self._folds)
        return [
            self._trial(feature_set, members[position], fits[position * count :][:count])
            for position, feature_set in enumerate(feature_sets)
        ]

    def _trial(
        self, feature_set: FeatureSet, members: list[Formula], fits: list[tuple[Floats, Floats]]
    ) -> Trial:
        scores = np.array(
            [
                self.metric.score(fold.test.truth, predictions, fold.test.weights)
                for fold, (predictions, _) in zip(self._folds, fits, strict=True)
            ]
        )
        predictions = np.concatenate([predictions for predictions, _ in fits])
        if np.isnan(scores).any():
            # A fold that lacks a class leaves some metrics undefined; all folds together do not.
            truth, weights = self.data.truth[self.tested], self.data.weights[self.tested]
            scores[:] = np.nan_to_num(self.metric.score(truth, predictions, weights))
        importance = np.mean([importance for _, importance in fits], axis=0)
        by_member = dict(zip(members, importance.tolist(), strict=True))
        return Trial(feature_set, float(scores.mean()), scores, predictions, by_member)


def _fit_fold(
    model: Model, matrices: Matrices, target: Target, members: int
) -> tuple[Floats, Floats]:
    predictions, importance = fit_and_predict(model, matrices, target)
    by_member = np.bincount(np.array(matrices.owners, dtype=np.intp), importance, members)
    return predictions, by_member.astype(np.float64)


def paired_error(
    metric: Metric, truth: Floats, pair: tuple[Floats, Floats], weights: Floats, blocks: Indices
) -> float:
    """Estimate the standard error of a difference in score, by a jackknife over blocks of rows."""
    first, second = (metric.jackknife(blocks, truth, side, weights) for side in pair)
    defined = (second - first)[np.isfinite(second - first)]
    return float(np.sqrt((len(defined) - 1) * defined.var())) if len(defined) > 1 else np.inf


class _Encoded(NamedTuple):
    train: Values
    test: Values
    is_text: bool


class Fold:
    """One split of the rows. It builds matrices as a plan would, and caches their columns."""

    def __init__(
        self,
        data: Dataset,
        split: Split,
        model: Model,
        folds: Folds,
        shared: "SharedBins | None" = None,
        most_rows: int | None = None,
    ) -> None:
        self._shared = shared
        self._data, self._rows, self._model, self._folds = data, split[0], model, folds
        self._sample = folds.some(len(split[0]), most_rows or MAX_ROWS)
        self._split = split[0][self._sample], split[1]
        self.train, self.test = map(data.take, self._split)
        self._blocks: dict[Formula, _Encoded] = {}
        self._capacity = max(_CACHED_CELLS // sum(map(len, self._split)), 100)

    def matrices(self, formulas: Sequence[Formula]) -> Matrices:
        blocks = [self._block(formula) for formula in formulas]
        owners = [owner for owner, block in enumerate(blocks) for _ in range(block.train.shape[1])]
        return Matrices(
            train=_stacked([block.train for block in blocks], len(self.train)),
            test=_stacked([block.test for block in blocks], len(self.test)),
            owners=tuple(owners),
            names=tuple(str(formulas[owner]) for owner in owners),
            categorical=tuple(place for place, owner in enumerate(owners) if blocks[owner].is_text),
            stops=self._stops,
            test_target=self.test.target if self._model.takes_bins else None,
        )

    @cached_property
    def _stops(self) -> tuple[Split, ...]:
        return tuple(self._folds.stopping(self.train)) if self._model.stops_early else ()

    @cached_property
    def _inner(self) -> list[Split]:
        return self._folds.cross_fitting(self._data.only(()).take(self._rows))

    def _block(self, formula: Formula) -> _Encoded:
        known = formula in self._blocks
        self._blocks[formula] = self._blocks.pop(formula) if known else self._encode(formula)
        if len(self._blocks) > self._capacity:
            del self._blocks[next(iter(self._blocks))]
        return self._blocks[formula]

    def _encode(self, formula: Formula) -> _Encoded:
        if self._shared and (bins := self._shared.of(formula)) is not None:
            return _Encoded(bins[self._split[0]], bins[self._split[1]], is_text=False)
        model, (train, test) = self._model, self._values(formula)
        is_text = train.dtype == object
        encoding = Encoding(np.nan)
        if is_text or not model.takes_blanks:
            encoding = Encoding.fit(train, one_hot=model.one_hot, target=self.train.target)
        train, test = (encoding(each, keep_blanks=model.takes_blanks) for each in (train, test))
        if isinstance(model.estimator, SurrogateForest):
            train, test = _forest_bins(train, test)
        elif model.takes_bins:
            train, test = binned(train, test, is_category=is_text)
        return _Encoded(train, test, is_text)

    def _values(self, formula: Formula) -> tuple[Values, Values]:
        if not learns(formula):
            train, test = (Evaluator(each.columns)(formula) for each in (self.train, self.test))
            return train, self._clipped(formula, test, train)
        formula, data = self._data.for_formula(formula)
        fit_on, test_on = data.take(self._rows), data.take(self._split[1])
        fitted = Evaluator(
            fit_on.columns, None, data.stands_for, pools_rare=data.pools_rare, census=data.columns
        )
        fitted.fit(formula, fit_on.target)
        train, test = fitted(formula), Evaluator(test_on.columns, fitted.states)(formula)
        test = self._clipped(formula, test, train)
        if uses_target(formula):
            train = training_values(formula, fit_on, self._inner)
        return train[self._sample], test

    def _clipped(self, formula: Formula, test: Values, train: Values) -> Values:
        if self._model.family == "trees" or not isinstance(formula, Call) or train.dtype == object:
            return test
        return test.clip(np.fmin.reduce(train), np.fmax.reduce(train))


def training_values(formula: Formula, data: Dataset, inner: Sequence[Split]) -> Values:
    """Compute a formula on the rows that it is fitted on, cross-fitted if it uses the target."""
    if uses_target(formula):
        return cross_fit(
            formula, data.columns, data.target, inner, data.stands_for, pools_rare=data.pools_rare
        )
    evaluator = Evaluator(data.columns, stands_for=data.stands_for, pools_rare=data.pools_rare)
    evaluator.fit(formula)
    return evaluator(formula)


class SharedBins:
    """Bins of all the rows, shared by a surrogate forest's folds. They only say where to cut."""

    def __init__(self, data: Dataset) -> None:
        self._data = data
        self.of = lru_cache(max(_CACHED_CELLS // len(data), 100))(self._binned)

    def _binned(self, formula: Formula) -> Bins | None:
        """Bin a formula's values, or give None if it learns from rows."""
        if learns(formula):
            return None
        values = Evaluator(self._data.columns)(formula)
        is_text = values.dtype == object
        numbers = Encoding.fit(values, one_hot=False)(values) if is_text else values[:, None]
        return _forest_bins(numbers, numbers[:0])[0]


def _forest_bins(train: Values, test: Values) -> tuple[Bins, Bins]:
    """Bin a column for a forest, which takes a category's codes for numbers."""
    return binned(train, test, is_category=False, most=MAX_BINS - 2)


def _stacked(blocks: Sequence[Values], rows: int) -> Values:
    return np.hstack(blocks) if blocks else np.empty((rows, 0))
