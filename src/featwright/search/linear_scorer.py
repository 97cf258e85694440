"""Score feature sets for the named linear and additive models from cross-products, with no refit.

It departs from `Scorer` in ways that move a score very little. A blank's fill and a category's
levels come from all rows, though never from their target. One ridge penalty serves all folds. A
generalised linear model takes a few steps from the fit without features, and stops there.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from featwright.caching import remember
from featwright.formulas import Call, Evaluator, Formula, Split, kind_of
from featwright.formulas.lookup import FEWEST_ROWS
from featwright.kinds import Floats, Indices, Kind
from featwright.plan.encoding import MAX_ONE_HOT
from featwright.search.additive.basis import basis_of
from featwright.search.additive.estimator import MOST_CURVES
from featwright.search.additive.loss import Loss
from featwright.search.additive.regression import next_penalties
from featwright.search.dataset import Dataset, learns
from featwright.search.folds import Folds
from featwright.search.metrics import Metric
from featwright.search.models.model import Model
from featwright.search.models.named import RIDGE_PENALTIES
from featwright.search.parallel import on_threads
from featwright.search.scorer import MAX_ROWS, FeatureSet, Fold, Scorer, Trial
from featwright.search.surrogates.linear import (
    Design,
    Equations,
    FoldLoss,
    LogLoss,
    Parts,
    Term,
    TweedieLoss,
    descend,
)

# Memory grows with the parts of the rows, and with the square of the inputs.
_MAX_PARTS, _MAX_CATEGORIES = 32, 64
_CACHED_CELLS = 2_000_000
_STEPS, _BASELINE_STEPS, _SMOOTHINGS = 8, 60, 5
# The share of its fit that a member keeps as importance, however much of that could be chance.
_LEAST_CREDIT = 0.05


class KeyLevels:
    """Numbers the levels of keys. A cross's come from those of its keys, with no text built."""

    def __init__(self, data: Dataset) -> None:
        self._columns, self._most = data.columns, _CACHED_CELLS // len(data)
        self._known: dict[Formula, Indices] = {}

    def of(self, formula: Formula) -> Indices:
        """A code for each row, or -1 for a blank. The formula must learn nothing from rows."""
        if formula not in self._known:
            remember(self._known, formula, self._codes(formula), self._most)
        return self._known[formula]

    def _codes(self, formula: Formula) -> Indices:
        if isinstance(formula, Call) and formula.operator.name == "cross":
            first, second = map(self.of, formula.args)
            pairs = pd.factorize(first * (second.max() + 1) + second)[0]
            return np.where((first < 0) | (second < 0), -1, pairs)
        values = Evaluator(self._columns)(formula)
        return pd.factorize(values if values.dtype == object else np.floor(values))[0]


class _Inputs(NamedTuple):
    """A feature set as the model takes it.

    Attributes:
        owners: For each term but the intercept, the position of its member.
        known: The first inputs are also the baseline's, and these are their places in it.
        shared: How many terms those inputs make.
        idle: [fold, input]: whether an input is meant for another fold.
    """

    design: Design
    owners: Indices
    known: Indices
    shared: int
    idle: Any


class LinearScorer(Scorer):
    """A `Scorer` that keeps the columns' cross-products, and computes only those of features."""

    name: ClassVar[str] = "linear"
    most_numbers: ClassVar[int] = 2000

    def __init__(
        self,
        data: Dataset,
        splits: Sequence[Split],
        model: Model,
        metric: Metric,
        folds: Folds,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(data, splits, model, metric, folds, n_jobs)
        self._splits = [(fit[folds.some(len(fit), MAX_ROWS)], test) for fit, test in splits]
        part_of, used = _parts_of(self._splits, len(data))
        self._order = np.argsort(part_of, kind="stable")
        self._parts = Parts(np.cumsum([0, *np.bincount(part_of)]), used)
        self._tests = [np.argsort(self._order)[test] for _, test in splits]
        self._encoder = _Encoder(data, self._order, self._splits, self._folds, self._term)
        # Each fold's weights average 1 on the rows that it is fitted on, and are 0 on the others.
        fitted = used[:, part_of[self._order]]
        self._rows, weights = fitted.sum(axis=1), fitted * data.weights[self._order]
        self._weights = weights * (self._rows / weights.sum(axis=1))[:, None]
        self._columns: dict[Formula, Indices] = {}
        self._fit_baseline()

    @classmethod
    def suits(cls, data: Dataset, splits: Sequence[Split], model: Model) -> bool:
        if not (model.is_named and model.name == cls.name and len(splits) < _MAX_PARTS):
            return False
        categories = sum(data.kinds[name] is Kind.CATEGORY for name in data.usable)
        numbers = len(data.usable) - categories
        is_narrow = numbers / cls.most_numbers + categories / _MAX_CATEGORIES <= 1
        return is_narrow and _parts_of(splits, len(data))[1].shape[1] <= _MAX_PARTS

    @staticmethod
    def _term(values: Floats, *, is_feature: bool) -> Term:
        """The inputs that a number gives the model."""
        return Term.of_numbers(values, is_clipped=is_feature)

    def __call__(self, feature_sets: Sequence[FeatureSet]) -> list[Trial]:
        members = [each.members(self.data.usable, self.data.kept) for each in feature_sets]
        tasks = (partial(self._fit, self._inputs(each), len(each)) for each in members)
        return list(map(self._trial, feature_sets, members, on_threads(tasks, self.n_jobs)))

    def _fit_baseline(self) -> None:
        """Fit the columns alone, and keep their cross-products and slopes."""
        data, power = self.data, self.model.power
        columns = FeatureSet().members(data.usable)
        design, truth = self._inputs(columns).design, data.truth[self._order].T
        self._columns = dict(
            zip(columns, np.split(np.arange(design.width), design.starts[1:-1])[1:], strict=True)
        )
        self._loss: FoldLoss | None = None  # for least squares, which is solved exactly
        self._origin, self._unit, self._truth = 0.0, 1.0, truth
        self._curvature = weights = data.weights[self._order]
        outputs = data.class_count if data.class_count > 2 else 1
        self._slopes = np.zeros((len(self._rows), outputs, design.width))
        if data.class_count:
            self._loss = LogLoss(np.ascontiguousarray(truth))
        elif power:
            self._unit = float(truth.mean()) or 1.0
            self._loss = TweedieLoss(truth / self._unit, power)
        else:
            self._origin, self._unit = float(truth.mean()), float(truth.std()) or 1.0
            self._truth = (truth - self._origin) / self._unit
            self._weights = (self._weights > 0) * weights
            self._products = design.cross_products(weights)
            return
        for steps in (_STEPS, _STEPS, _BASELINE_STEPS):
            curvature = self._loss.curvature(design.times(self._slopes)).mean(axis=0)
            # Features may unsettle the rows that the columns are sure of.
            self._curvature = weights * (curvature + 0.05 * curvature.mean())
            self._products = design.cross_products(self._curvature)
            self._slopes = self._solve(design, self._products, self._slopes, steps)[1]

    def _inputs(self, members: Sequence[Formula]) -> _Inputs:
        places = sorted(range(len(members)), key=lambda place: members[place] not in self._columns)
        known = [self._columns[member] for member in members if member in self._columns]
        terms = [(place, *each) for place in places for each in self._encoder.of(members[place])]
        intercept = Term.of_numbers(np.ones(len(self.data)))
        design = Design([intercept, *(term for _, term, _ in terms)], self._parts)
        meant_for = np.repeat([-1, *(fold for _, _, fold in terms)], np.diff(design.starts))
        idle = (meant_for >= 0) & (meant_for != np.arange(len(self._rows))[:, None])
        owners = np.array([place for place, _, _ in terms], dtype=np.intp)
        return _Inputs(design, owners, np.concatenate([[0], *known]), 1 + len(known), idle)

    def _fit(self, inputs: _Inputs, members: int) -> list[tuple[Floats, Floats]]:
        """Each fold's predictions and importance, as `Scorer._trial` takes them."""
        design, known, count = inputs.design, inputs.known, len(inputs.known)
        products = np.zeros((len(self._rows), design.width, design.width))
        products[:, :count, :count] = self._products.take(known, axis=1).take(known, axis=2)
        products[:, count:] = design.cross_products(self._curvature, inputs.shared)
        for own, idle in zip(products, inputs.idle, strict=True):
            # So great a penalty leaves an input's slope at zero.
            own[idle, idle] = 1e40 * (1 + own[idle, idle])
        start = np.pad(self._slopes[..., known], ((0, 0), (0, 0), (0, design.width - count)))
        equations, slopes = self._solve(design, products, start, _STEPS)
        links = design.times(slopes)
        predictions = self._loss.predictions(links) if self._loss else links
        misses = self._misses(links)
        importance = self._importance(inputs, equations[-1], slopes[-1], misses[-1], members)
        return [
            (self._origin + self._unit * own[:, rows].T, importance)
            for own, rows in zip(predictions, self._tests, strict=True)
        ]

    def _misses(self, links: Floats) -> Floats:
        """The slope of each row's loss in its links."""
        return self._loss(links)[1] if self._loss else links - self._truth

    def _solve(
        self, design: Design, products: Floats, start: Floats, steps: int
    ) -> tuple[list[Equations], Floats]:
        """Each fold's equations, and its slopes."""
        if self._loss is None:
            return self._ridge(design, products)
        penalties = self._standard_penalties(design)
        if self.model.power:
            penalties *= self._rows[:, None] * self.model.estimator[-1].alpha
        equations = list(map(Equations, products, penalties))
        return equations, descend(design, self._loss, self._weights, equations, start, steps)

    def _standard_penalties(self, design: Design) -> Floats:
        """[fold, input]: those of 1 on standardised inputs, and none on the intercept."""
        return design.variances * (np.arange(design.width) > 0)

    def _ridge(self, design: Design, products: Floats) -> tuple[list[Equations], Floats]:
        """Walk among the penalties while generalised cross-validation improves, and then solve."""
        mean_weights = self._weights.sum(axis=1) / self._rows
        penalties = self._standard_penalties(design) * mean_weights[:, None]
        right = design.transposed_times(self._weights[:, None] * self._truth)
        total = float(self._weights[-1] @ np.square(self._truth[0]))

        @cache
        def tried(place: int) -> tuple[float, Equations]:
            last = Equations(products[-1], RIDGE_PENALTIES[place] * penalties[-1])
            slopes = last.solve(right[-1])
            squares = total - np.vdot(slopes, right[-1] + last.penalties * slopes)
            return squares / max(self._rows[-1] - last.freedom.sum(), 1e-3) ** 2, last

        best = len(RIDGE_PENALTIES) // 2
        for way in (-1, 1):
            while 0 <= best + way < len(RIDGE_PENALTIES) and tried(best + way)[0] < tried(best)[0]:
                best += way
        others = map(Equations, products[:-1], RIDGE_PENALTIES[best] * penalties)
        equations = [*others, tried(best)[1]]
        return equations, np.array(list(map(Equations.solve, equations, right)))

    def _importance(
        self, inputs: _Inputs, equations: Equations, slopes: Floats, misses: Floats, members: int
    ) -> Floats:
        """Each member's share of what the last fold would lose without it, beyond chance."""
        starts, weights = inputs.design.starts, self._weights[-1]
        noise = weights @ np.square(misses).sum(axis=0) / self._curvature[weights > 0].sum()
        losses = equations.losses_without(slopes, starts)
        chance = noise * np.add.reduceat(equations.freedom * ~inputs.idle[-1], starts[:-1])
        credit = np.maximum(losses - chance, _LEAST_CREDIT * losses)[1:]
        return np.bincount(inputs.owners, credit, members) / (credit.sum() or 1.0)


class AdditiveScorer(LinearScorer):
    """The same for the additive model. Knots come from all rows, and each fold smooths its own."""

    name, most_numbers = "additive", MOST_CURVES

    @staticmethod
    def _term(values: Floats, *, is_feature: bool) -> Term:
        basis = basis_of(values, is_table=False)
        columns = np.ascontiguousarray(basis(values).T) if basis.width else 0 * values[None]
        places = np.zeros(columns.shape, np.uint8)
        return Term(places, columns, len(columns))

    def _solve(
        self, design: Design, products: Floats, start: Floats, steps: int
    ) -> tuple[list[Equations], Floats]:
        links, weights = design.times(start), self._weights[:, None]
        curvature, misses = self._curvature * (weights > 0), weights * self._misses(links)
        right = design.transposed_times(curvature * links - misses)
        noises = np.square(misses).sum(axis=(1, 2)) / curvature.sum(axis=(1, 2))
        folds = design.variances, products, right, noises, self._weights
        equations = [self._smoothed(design, *each) for each in zip(*folds, strict=True)]
        if self._loss is None:
            return equations, np.array(list(map(Equations.solve, equations, right)))
        return equations, descend(design, self._loss, self._weights, equations, start, steps)

    def _smoothed(
        self,
        design: Design,
        variances: Floats,
        products: Floats,
        right: Floats,
        noise: float,
        weights: Floats,
    ) -> Equations:
        """One fold's equations, with penalties that are chosen as the model chooses them."""
        # A curve's first input is its trend, and the rest share a penalty. A level has its own.
        is_first = np.isin(np.arange(design.width), design.starts)
        is_bend = design.is_dense & ~is_first
        parts = np.cumsum(~(is_bend & np.roll(is_bend, 1))[1:]) - 1
        scales, mass = np.where(design.is_dense, 1.0, variances)[1:], products[0, 0]
        loss = Loss(self.data.class_count, self.model.power or 0.0)
        dispersion = float(weights @ self._curvature / mass) if loss.classes else noise
        equations = Equations(products, np.r_[0, 0.01 * mass * scales])
        for _ in range(_SMOOTHINGS):
            slopes = equations.solve(right)
            if self._loss is None:
                explained = np.vdot(slopes, right + equations.penalties * slopes)
                left = max(1 - explained / (weights @ np.square(self._truth[0]) + 1e-300), 1e-5)
                dispersion = (
                    noise * left / max(1 - equations.freedom.sum() / np.count_nonzero(weights), 0.1)
                )
            sizes = scales * np.square(slopes).sum(axis=0)[1:]
            used = len(slopes) * equations.freedom[1:]
            penalties = next_penalties(parts, sizes, used, mass, dispersion + 1e-200, loss)
            equations = Equations(products, np.r_[0, penalties * scales])
        return equations


def _parts_of(splits: Sequence[Split], rows: int) -> tuple[Indices, Floats]:
    """Each row's part, and `Parts.used`. The rows of a part are fitted on by the same folds."""
    bits = np.zeros(rows, np.int64)
    for fold, (fit, _) in enumerate(splits):
        bits[fit] |= 1 << fold
    kinds, part_of = np.unique_inverse(bits)
    return part_of, 1.0 * (kinds >> np.arange(len(splits))[:, None] & 1)


class _Encoder:
    """Gives a formula's terms, with the rows in `order`, and keeps the latest.

    Each term comes with the fold that it is for, or -1 for all. A formula that learns from rows has
    other values in each fold, and so a term for each.
    """

    def __init__(
        self,
        data: Dataset,
        order: Indices,
        splits: Sequence[Split],
        folds: Sequence[Fold],
        term: Callable[..., Term],
    ) -> None:
        self._data, self._order, self._splits, self._folds = data, order, splits, folds
        self._levels, self._term = KeyLevels(data), term
        self._most = 2 * len(data.usable) + max(_CACHED_CELLS // len(data), 100)
        self._known: dict[Formula, list[tuple[Term, int]]] = {}

    def of(self, formula: Formula) -> list[tuple[Term, int]]:
        known = self._known.get(formula)
        return known or remember(self._known, formula, self._terms(formula), self._most)

    def _terms(self, formula: Formula) -> list[tuple[Term, int]]:
        if learns(formula):
            return [
                (self._term(_centred(values[self._order]), is_feature=False), fold)
                for fold in range(len(self._folds))
                for values in self._learnt(formula, fold)
            ]
        if kind_of(formula, self._data.kinds) is Kind.CATEGORY:
            return [(_one_hot(self._levels.of(formula)[self._order]), -1)]
        values = Evaluator(self._data.columns)(formula)[self._order]
        return [(self._term(_centred(values), is_feature=isinstance(formula, Call)), -1)]

    def _learnt(self, formula: Formula, fold: int) -> Floats:
        """[input, row], as `Scorer` would give them to this fold."""
        matrices, (fit, test) = self._folds[fold].matrices([formula]), self._splits[fold]
        values = np.full((len(self._data), matrices.train.shape[1]), np.nan)
        values[test], values[fit] = matrices.test, matrices.train
        return values.T


def _centred(values: Floats) -> Floats:
    """Values less their median, which fills the blanks. A mean would follow a wild value."""
    blank = np.isnan(values)
    if not blank.any():
        some = np.sort(values[:: len(values) // 64 + 1])  # any middling value will do here
        return values - some[len(some) // 2]
    return np.where(blank, 0.0, values - (0.0 if blank.all() else np.median(values[~blank])))


def _one_hot(codes: Indices) -> Term:
    """An input for each of the commonest levels, as in `Encoding`."""
    counts = np.bincount(codes + 1)[1:]
    levels = np.argsort(-counts, kind="stable")[:MAX_ONE_HOT]
    levels = levels[counts[levels] >= FEWEST_ROWS]
    places = np.full(len(counts) + 1, -1)
    places[levels] = np.arange(len(levels))
    own = places[codes][None]
    return Term(own.clip(0).astype(np.uint8), (own >= 0).astype(float), max(len(levels), 1))
