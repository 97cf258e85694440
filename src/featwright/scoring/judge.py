"""Cross-validation of feature sets by the user's model, on the same folds every time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from featwright.formulas import Column, Formula, Split, Target
from featwright.kinds import Floats, Indices
from featwright.scoring.dataset import Dataset
from featwright.scoring.draft_forest import DraftForest
from featwright.scoring.fitting import fit_and_predict
from featwright.scoring.fold import Fold, SharedBins
from featwright.scoring.folds import Folds
from featwright.scoring.matrices import Matrices
from featwright.scoring.metrics import Metric
from featwright.scoring.models import Model
from featwright.scoring.workers import on_workers

BLOCKS = 40


@dataclass(frozen=True)
class FeatureSet:
    """Features to add to the table, and columns to take from it."""

    features: tuple[Formula, ...] = ()
    dropped: frozenset[str] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.features or self.dropped)

    def members(self, columns: Sequence[str], kept: Sequence[Formula] = ()) -> list[Formula]:
        """All that the model sees."""
        staying = (Column(name) for name in columns if name not in self.dropped)
        return list(dict.fromkeys([*staying, *kept, *self.features]))


@dataclass(frozen=True, eq=False)
class Trial:
    """How a feature set did.

    Attributes:
        score: The mean of `fold_scores`; higher is better.
        predictions: Out of fold, for each of `Judge.tested`.
        importance: Each member's share of what the model leant on.
    """

    feature_set: FeatureSet
    score: float
    fold_scores: Floats
    predictions: Floats
    importance: Mapping[Formula, float]


class Judge:
    """Scores feature sets. Fits run on threads, or on any joblib backend in force."""

    def __init__(
        self,
        data: Dataset,
        splits: Sequence[Split],
        model: Model,
        metric: Metric,
        folds: Folds,
        n_jobs: int | None = None,
    ) -> None:
        self.data, self.model, self.metric, self.n_jobs = data, model, metric, n_jobs
        self.tested: Indices = np.concatenate([test for _, test in splits])
        self.blocks: Indices = folds.blocks(data, self.tested, BLOCKS)
        shared = SharedBins(data) if isinstance(model.estimator, DraftForest) else None
        self._folds = [Fold(data, split, model, folds, shared) for split in splits]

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
    """The standard error of a difference in score, by leaving out each block of rows in turn."""
    first, second = (metric.without_each(blocks, truth, side, weights) for side in pair)
    defined = (second - first)[np.isfinite(second - first)]
    return float(np.sqrt((len(defined) - 1) * defined.var())) if len(defined) > 1 else np.inf
