"""Search for the terms of a readable model: rounds of proposing formulas, and choosing among all.

Each round proposes against what the model so far has missed, so the search is spent on what curves
of the columns cannot say. The last choice is repeated on resamples, and favours what recurs.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from featwright.formulas import Call, Column, Formula, call, size, walk
from featwright.formulas.operators.effects import MOST_LEVELS, MOST_POINTS
from featwright.kinds import Floats, Kind
from featwright.search import thresholds
from featwright.search.additive.basis import Basis, basis_of
from featwright.search.additive.loss import Loss, Quadratic
from featwright.search.additive.regression import (
    Fit,
    Rows,
    cross_products,
    fit_additive,
    parts_of,
    spans_of,
)
from featwright.search.dataset import learns
from featwright.search.monitor import Monitor, OutOfTime
from featwright.search.problem import Problem
from featwright.search.round import Round
from featwright.search.scorer import FeatureSet, Trial
from featwright.search.screening.cache import FormulaCache
from featwright.search.screening.sketch import by_estimated_gain
from featwright.search.terms.evidence import Screen, Stepwise, penalties_for
from featwright.search.terms.model import Term, rows_of
from featwright.search.terms.monotone import Monotone
from featwright.search.window_search import with_best_windows

# The most that compete for a place at once, besides the chosen: columns, and formulas.
_COLUMNS, _FORMULAS = 36, 36
# Among more columns than this, some would look useful by luck.
_FREE_COLUMNS = 15
# The runners-up that a round builds on, and those that the resamples choose among.
_OPERANDS, _RIVALS = 4, 20
_BLOCKS, _RESAMPLES = 10, 20
# The most values of a whole number that may be taken as levels, as hours are.
_MOST_CODES = 31
# Functions of one number, which its curve has no need of.
_BENDS = (
    *("log", "sqrt", "square", "cube", "inverse", "power", "exp", "abs", "hinge", "bin", "cell"),
    *("cycle_sin", "cycle_cos"),
)
# Statistics with one value for each group, which a table of the groups has no need of.
_OF_GROUPS = ("count", "group_mean", "group_sum", "group_spread", "target_mean", "class_rate")
_SURE = 4.0
_FEW_WILD = 0.002


@dataclass(frozen=True)
class Wishes:
    """What the user asks of the model. It takes the first of `losses`, unless a later is better."""

    losses: Sequence[Loss]
    most: int
    monotone: Monotone
    kept: Sequence[Formula] = ()


class Choice(NamedTuple):
    """The loss and the terms, each with the share of resamples that chose it too."""

    loss: Loss
    stability: Mapping[Term, float]


class _Candidate(NamedTuple):
    """`luck` is the evidence that the best of its like has by chance; `order`, its rounds."""

    basis: Basis
    luck: float
    order: int


def find_terms(problem: Problem, wishes: Wishes, monitor: Monitor) -> Choice:
    problem = problem.sampled()
    if problem.windows:
        monitor.show("Finding windows", 0.0)
        problem = with_best_windows(problem, monitor)[0]
    return _Search(problem, wishes, monitor).run()


class _Search:
    def __init__(self, problem: Problem, wishes: Wishes, monitor: Monitor) -> None:
        problem = replace(problem, data=replace(problem.data, kept=()))
        self.problem, self.wishes, self.monitor = problem, wishes, monitor
        self.cache, self.space = FormulaCache(problem), problem.space
        self.rows = rows_of(problem.data)
        self.candidates: dict[Term, _Candidate] = {}
        self.chosen: list[Term] = []
        self.rivals: list[Term] = []
        self.fit = self._fitted([], wishes.losses[0])
        self.kept = [next(self._terms_of(each)) for each in wishes.kept]
        for term in self.kept:
            self.candidates[term] = _Candidate(self._basis(term), 0.0, 0)

    def run(self) -> Choice:
        space, monitor = self.space, self.monitor
        columns = [Column(name) for name in self.problem.data.usable]
        self.columns = self._admit(dict.fromkeys(columns, max(len(columns) // _FREE_COLUMNS, 1)))
        known = [*space.formulas, *space.inferred[: thresholds.MOST_TRUSTED], *space.windows]
        self.rivals = self._admit({each: place for place, each in enumerate(known, 1)})
        self._choose([])
        self._choose_loss()
        rounds = max(space.max_order + self.problem.effort.extra_rounds, 1)
        with suppress(OutOfTime), monitor.reserving(thresholds.TIME_TO_FIT_TERMS):
            for number in range(rounds if self.wishes.most > len(self.kept) else 0):
                monitor.show(f"Round {number + 1}", number / (rounds + 1))
                before = set(self.chosen)
                self._choose(self._proposals())
                if set(self.chosen) <= before and number:
                    break
        self._choose_loss()
        monitor.show("Resampling", 0.9)
        return Choice(self.fit.loss, self._steady())

    # Candidates

    def _terms_of(self, formula: Formula) -> Iterator[Term]:
        kind = self.cache.kind(formula)
        if kind is Kind.DATE:
            yield Term(call("decimal_year", formula))
            return
        yield Term(formula, is_table=kind is not Kind.NUMBER)
        if kind is Kind.NUMBER and self._may_be_codes(formula):
            yield Term(formula, is_table=True)

    def _may_be_codes(self, formula: Formula) -> bool:
        """Whether it is a place in a cycle, with more turns than a curve can take."""
        is_part = not isinstance(formula, Call) or formula.operator.concept == "DatePart"
        if not is_part or self.wishes.monotone.direction(formula) != 0:
            return False
        values, counts = np.unique_counts(self.cache.values(formula))
        is_full = len(values) > MOST_POINTS and np.all(np.diff(values) == 1)
        return bool(is_full and len(values) <= _MOST_CODES and 20 * counts.min() > counts.max())

    def _basis(self, term: Term) -> Basis:
        return basis_of(self.cache.values(term.formula), is_table=term.is_table)

    def _columns(self, term: Term) -> Floats:
        return self.candidates[term].basis(self.cache.values(term.formula))

    def _admit(self, tried: Mapping[Formula, int]) -> list[Term]:
        """Make candidates of those that are allowed. `tried` counts each one's like."""
        terms = []
        for proposed, count in tried.items():
            formula = proposed if proposed in self.space.formulas else self._plainest(proposed)
            for term in self._terms_of(formula) if formula and self._is_allowed(formula) else ():
                if term not in self.candidates:
                    parts = (self.candidates.get(Term(each)) for each in walk(formula)[:-1])
                    order = isinstance(formula, Call) + max([0, *(p.order for p in parts if p)])
                    self.candidates[term] = _Candidate(self._basis(term), math.log(count), order)
                if self.candidates[term].basis.width:
                    terms.append(term)
        return terms

    def _plainest(self, formula: Formula) -> Formula | None:
        """The simplest formula whose curve or table can do all that this one's can."""
        if not isinstance(formula, Call):
            return formula
        name, plain = formula.operator.name, None
        if name in _BENDS:
            return self._plainest(formula.args[0])
        if name == "abs_diff":
            plain = call("subtract", *formula.args)
        elif name in _OF_GROUPS and self.cache.codes(*formula.keys).max() < MOST_LEVELS:
            keys = [self.cache.values(each) for each in formula.keys]
            if len(keys) == 1:
                return formula.keys[0]
            if not any(each.dtype != object and np.any(each % 1 > 0) for each in keys):
                plain = reduce(partial(call, "cross"), formula.keys)
        elif name in ("group_mean", "group_sum", "group_spread"):
            return None if formula not in self.space.inferred else formula
        return (plain and self.space.as_candidate(plain)) or formula

    def _is_allowed(self, formula: Formula) -> bool:
        if formula not in self.space.formulas and self.problem.is_clock(formula):
            return False
        if type(formula) is Column and formula.name not in self.problem.data.usable:
            return False
        return self.wishes.monotone.direction(formula) is not None

    def _proposals(self) -> list[Term]:
        data, most = self.problem.data, self.space.max_order
        formulas = tuple(each.formula for each in self.chosen)
        dropped = frozenset(name for name in data.usable if Column(name) not in formulas)
        predictions = self.fit.loss.predictions(self.fit.scores)
        trial = Trial(FeatureSet(formulas, dropped), 0.0, np.zeros(0), predictions, {})
        operands = [
            term.formula
            for term in (*self.chosen, *self.rivals[:_OPERANDS])
            if 0 < self.candidates[term].order < most and self.space.allows(term.formula)
            if not learns(term.formula)
        ]
        self.cache.clear()
        self.cache.check_time = self.monitor.check_time
        try:
            everyone = np.arange(len(data))
            tried = Round(self.cache, trial, everyone, operands, formulas).finalists(
                by_estimated_gain
            )
            return self._admit(tried)
        finally:
            self.cache.check_time = Monitor().check_time

    # Choosing

    def _fitted(self, terms: Sequence[Term], loss: Loss, scores: Floats | None = None) -> Fit:
        parts = parts_of([self.candidates[each].basis for each in terms])
        columns = list(map(self._columns, terms))
        fit = fit_additive(columns, parts, self.rows, loss, scores, passes=2)
        if loss.classes or not terms or not _SURE:
            return fit
        misses = np.abs(fit.quadratic().slopes[:, 0])
        few = max(3, round(_FEW_WILD * len(misses)))
        limit = max(_SURE * np.sqrt(np.mean(misses**2)), np.sort(misses)[-few - 1])
        if misses.max() <= limit:
            return fit
        rows = self.rows._replace(weights=self.rows.weights * np.square(limit / misses.clip(limit)))
        return fit_additive(columns, parts, rows, loss, fit.scores, passes=1)

    def _prices(self, terms: Iterable[Term], near: Quadratic) -> Floats:
        """The evidence that each needs: for its luck, and for a share of the error if obscure."""
        fit, (truth, weights, _) = self.fit, self.fit.rows
        left = fit.loss.deviance(fit.scores, truth, weights)
        whole = fit.loss.deviance(0 * fit.scores + fit.loss.base(truth, weights), truth, weights)
        # To cut the error by a share is to gain this many times that share.
        scale = min(left, thresholds.WEAK_MODEL * max(whole - left, 0.0)) / near.dispersion
        return np.array([self._price(each, scale) for each in terms])

    def _price(self, term: Term, scale: float) -> float:
        formula, candidate = term.formula, self.candidates[term]
        share = thresholds.TERM_COST
        if candidate.order and formula not in self.space.formulas:
            obscurity = 1 - self.space.understanding.interpretability(formula)
            weight = thresholds.PRICE_OF_OBSCURE_TERM * self.space.interpretability
            share += weight * obscurity**2 + thresholds.FORMULA_COST * math.log2(size(formula))
        luck = thresholds.LUCK_OF_TERMS * candidate.luck
        return thresholds.EVIDENCE_FOR_A_TERM + luck + share * scale

    def _best(self, terms: Sequence[Term], most: int) -> list[Term]:
        """Those with the most evidence for joining the model."""
        terms = [each for each in dict.fromkeys(terms) if each not in self.chosen]
        if len(terms) <= most:
            return terms
        screen, prices = Screen(self.fit), self._prices(terms, self.fit.quadratic())
        merits = np.array([screen(self._columns(each)) for each in terms]) - prices / 2
        return [terms[at] for at in np.argsort(-merits, kind="stable")[:most]]

    def _pool(self, fresh: Sequence[Term]) -> list[Term]:
        formulas = self._best([*self.rivals, *fresh], 2 * _FORMULAS)
        formulas = [each for each in formulas if not self.problem.reconstructs(each.formula)]
        parts = {part for each in self.chosen for part in walk(each.formula)}
        columns = self._best(self.columns, _COLUMNS)
        columns += [each for each in self.columns if each.formula in parts]
        return list(dict.fromkeys([*self.kept, *self.chosen, *columns, *formulas[:_FORMULAS]]))

    def _stepwise(self, pool: Sequence[Term], gram: Floats, moments: Floats) -> Stepwise:
        near, formulas = self.fit.quadratic(), [each.formula for each in pool]
        codes = np.array(list(map(formulas.index, formulas)))
        return Stepwise(
            gram,
            moments,
            spans_of([self.candidates[each].basis for each in pool]),
            self._prices(pool, near),
            rivals=np.equal.outer(codes, codes),
            penalties=penalties_for(near, self.fit.loss.largest_effect),
            dispersion=near.dispersion,
            most=self.wishes.most,
            kept=[pool.index(each) for each in self.kept],
        )

    def _design(self, pool: Sequence[Term]) -> Floats:
        return np.hstack([self.fit.design[:, :1], *map(self._columns, pool)])

    def _choose(self, fresh: Sequence[Term]) -> None:
        """Choose among the best candidates, and fit. A first choice is made twice."""
        for _ in range(1 if self.chosen else 2):
            if not (pool := self._pool(fresh)):
                return
            products = cross_products(self._design(pool), self.fit.quadratic(), self.fit.scores)
            stepwise = self._stepwise(pool, *products)
            chosen = stepwise.choose([pool.index(each) for each in self.chosen])
            ranked = np.argsort(-stepwise.merits(chosen)[0], kind="stable")
            others = [pool[at] for at in ranked if at not in chosen]
            self.rivals = [each for each in others if each not in self.columns]
            scores = self.fit.scores if self.chosen else None
            self.chosen = [pool[at] for at in chosen]
            self.fit = self._fitted(self.chosen, self.fit.loss, scores)

    def _choose_loss(self) -> None:
        """Change the link if the other gives the same terms clearly less squared error."""
        first, *others = self.wishes.losses
        for other in others if self.chosen else ():
            rival = self._fitted(self.chosen, first if self.fit.loss == other else other)
            usual, unusual = (rival, self.fit) if rival.loss == first else (self.fit, rival)
            is_better = _error(unusual, self.rows) < (1 - thresholds.WORTH_A_LINK) * _error(usual, self.rows)
            if (unusual if is_better else usual) is rival:
                self.fit = rival
                self._choose([])

    def _steady(self) -> dict[Term, float]:
        """Choose on halves of the rows, and then on all, where a term pays for being rare."""
        pool = list(dict.fromkeys([*self.kept, *self.chosen, *self._best(self.columns, _RIVALS)]))
        pool += [each for each in self.rivals if each not in pool][: _RIVALS // 2]
        parts = {part for each in self.chosen for part in walk(each.formula)}
        pool += [each for each in self.columns if each.formula in parts and each not in pool]
        if not pool:
            return {}
        near, scores, design = self.fit.quadratic(), self.fit.scores, self._design(pool)
        data, folds = self.problem.data, self.problem.folds
        blocks = folds.blocks(data, np.arange(len(data)), _BLOCKS)
        products = [
            cross_products(
                design[own], Quadratic(near.slopes[own], near.weights[own], 0), scores[own]
            )
            for own in (blocks == block for block in np.unique(blocks))
        ]
        grams, moments = (np.array(each) for each in zip(*products, strict=True))
        whole = self._stepwise(pool, grams.sum(axis=0), moments.sum(axis=0))
        start, shares = [pool.index(each) for each in self.chosen], np.zeros(len(pool))
        random = np.random.default_rng(self.problem.seed)
        for _ in range(_RESAMPLES):
            weights = random.dirichlet(np.ones(len(grams))) * len(grams)
            gram, moment = np.tensordot(weights, grams, 1), np.tensordot(weights, moments, 1)
            chosen = replace(whole, gram=gram, moments=moment).choose(start, sweeps=1)
            shares[list(chosen)] += 1 / _RESAMPLES
        prices = whole.prices - thresholds.PRICE_OF_UNSTEADINESS * np.log(shares + 1e-9)
        prices[shares < thresholds.LEAST_STABILITY] = np.inf
        steady = replace(whole, prices=prices).choose([at for at in start if prices[at] < np.inf])
        return {pool[at]: round(float(shares[at]), 2) for at in steady}


def _error(fit: Fit, rows: Rows) -> float:
    """The RMSE to be expected on new rows, by generalised cross-validation."""
    truth, weights, _ = rows
    misses = weights @ np.square(truth - fit.loss.predictions(fit.scores))[:, 0] / weights.sum()
    return math.sqrt(misses) / max(1 - fit.used / len(truth), 0.01)
