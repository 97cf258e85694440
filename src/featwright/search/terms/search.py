"""Search for the terms of a readable model: rounds of proposing formulas, and choosing among all.

Each round proposes against what the model so far has missed, so the search is spent on what curves
of the columns cannot say. The last choice is repeated on resamples, and favours what recurs.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from featwright.formulas import Call, Column, Constant, Formula, walk
from featwright.kinds import Floats
from featwright.search import thresholds
from featwright.search.additive.loss import Loss
from featwright.search.additive.regression import (
    Fit,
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
from featwright.search.terms.candidates import Candidates
from featwright.search.terms.evidence import EvidenceStepwise, Screen, penalties_for
from featwright.search.terms.model import Term, rows_of
from featwright.search.terms.monotone import Monotone
from featwright.search.window_search import with_best_windows

# The most columns and the most formulas that compete with the chosen terms: in a round, and in a
# resample.
_IN_A_ROUND, _IN_A_RESAMPLE = (36, 36), (14, 6)
# The runners-up that a round builds on.
_OPERANDS = 4
_BLOCKS, _RESAMPLES = 10, 20


@dataclass(frozen=True)
class TermOptions:
    """What the user asks of the model. It takes the first of `losses`, unless a later is better."""

    losses: Sequence[Loss]
    max_terms: int
    monotone: Monotone
    kept: Sequence[Formula] = ()


class Choice(NamedTuple):
    """The loss and the terms, each with the share of resamples that chose it too."""

    loss: Loss
    stability: Mapping[Term, float]


def find_terms(problem: Problem, options: TermOptions, monitor: Monitor) -> Choice:
    problem = problem.sampled()
    if problem.windows:
        monitor.show("Finding windows", 0.0)
        problem = with_best_windows(problem, monitor)[0]
    return _Search(problem, options, monitor).run()


class _Search:
    """The model so far, and the moves that may improve it.

    Attributes:
        columns: The terms of the table's own columns, which may join in any round.
        rivals: The terms of formulas that came nearest to being chosen, the nearest first.
        stand_ins: Those that could replace a chosen term. They add little beside it.
    """

    def __init__(self, problem: Problem, options: TermOptions, monitor: Monitor) -> None:
        self.problem = replace(problem, data=replace(problem.data, kept=()))
        self.options, self.monitor, self.rows = options, monitor, rows_of(problem.data)
        self.candidates, space = Candidates(self.problem, options.monotone), problem.space
        self.kept = list(map(self.candidates.given, options.kept))
        self.columns = self.candidates.admit({Column(name): 1 for name in problem.data.usable})
        known = [*space.formulas, *space.inferred[: thresholds.MOST_TRUSTED], *space.windows]
        self.rivals = self.candidates.admit({each: at for at, each in enumerate(known, 1)})
        self.chosen: list[Term] = []
        self.stand_ins: list[Term] = []
        self.fit = self._fitted([], options.losses[0])

    def run(self) -> Choice:
        rounds, monitor = self.problem.rounds, self.monitor
        # The first choice takes all of the target's variance for noise, so it is made again.
        self._choose()
        self._choose()
        self._choose_link()
        with suppress(OutOfTime), monitor.reserving(thresholds.TIME_TO_FIT_TERMS):
            for number in range(rounds if self.options.max_terms > len(self.kept) else 0):
                monitor.show(f"Round {number + 1}", number / (rounds + 1))
                before = set(self.chosen)
                self._choose(self._proposals())
                if number and before.issuperset(self.chosen):
                    break
        self._choose_link()
        monitor.show("Resampling", 0.9)
        return Choice(self.fit.loss, self._steady())

    def _proposals(self) -> list[Term]:
        data, space, order = self.problem.data, self.problem.space, self.candidates.order
        formulas = tuple(each.formula for each in self.chosen)
        dropped = frozenset(name for name in data.usable if Column(name) not in formulas)
        predictions = self.fit.loss.predictions(self.fit.scores)
        trial = Trial(FeatureSet(formulas, dropped), 0.0, np.zeros(0), predictions, {})
        operands = [
            term.formula
            for term in (*self.chosen, *self.rivals[:_OPERANDS])
            if 0 < order(term) < space.max_order
            and space.allows(term.formula)
            and not learns(term.formula)
        ]
        cache = FormulaCache(self.problem, self.monitor)
        screening = Round(cache, trial, np.arange(len(data)), operands, formulas)
        return self.candidates.admit(screening.finalists(by_estimated_gain))

    def _choose(self, fresh: Sequence[Term] = ()) -> None:
        """Choose again among the chosen terms and the best others, and fit."""
        if not (pool := self._pool([*self.rivals, *fresh], *_IN_A_ROUND)):
            return
        products = cross_products(self._design(pool), self.fit.quadratic(), self.fit.scores)
        stepwise = self._stepwise(pool, *products)
        chosen = stepwise.choose(list(map(pool.index, self.chosen)))
        ranked = np.argsort(-stepwise.merits(chosen)[0], kind="stable")
        self.rivals = [
            pool[at] for at in ranked if at not in chosen and pool[at] not in self.columns
        ]
        self.stand_ins = [pool[at] for at in stepwise.stand_ins(chosen)]
        scores = self.fit.scores if self.chosen else None
        self.chosen = [pool[at] for at in chosen]
        self.fit = self._fitted(self.chosen, self.fit.loss, scores)

    def _choose_link(self) -> None:
        """Take the second loss if, and only if, it gives these terms clearly less squared error."""
        if len(self.options.losses) < 2 or not self.chosen:
            return
        usual, other = (
            self.fit if loss == self.fit.loss else self._fitted(self.chosen, loss)
            for loss in self.options.losses
        )
        is_better = self._error(other) < (1 - thresholds.WORTH_A_LINK) * self._error(usual)
        if (best := other if is_better else usual) is not self.fit:
            self.fit = best
            self._choose()

    def _steady(self) -> dict[Term, float]:
        """Choose on resamples, and then on all rows, where a term pays for having been rare."""
        if not (pool := self._pool(self.rivals, *_IN_A_RESAMPLE)):
            return {}
        grams, moments = map(np.array, zip(*self._products_by_block(pool), strict=True))
        whole = self._stepwise(pool, grams.sum(axis=0), moments.sum(axis=0))
        start, shares = list(map(pool.index, self.chosen)), np.zeros(len(pool))
        random = np.random.default_rng(self.problem.seed)
        # The Bayesian bootstrap, of whole blocks.
        for weights in len(grams) * random.dirichlet(np.ones(len(grams)), _RESAMPLES):
            gram, moment = np.tensordot(weights, grams, 1), np.tensordot(weights, moments, 1)
            resample = replace(whole, gram=gram, moments=moment)
            shares[list(resample.choose(start, sweeps=1))] += 1 / _RESAMPLES
        surcharges = -thresholds.PRICE_OF_UNSTEADINESS * np.log(shares.clip(1e-9))
        steady = replace(whole, prices=whole.prices + surcharges).choose(start)
        return {pool[at]: round(float(shares[at]), 2) for at in steady}

    def _pool(self, others: Iterable[Term], columns: int, formulas: int) -> list[Term]:
        """The chosen terms, their own columns, and at most so many other columns and formulas."""
        parts = self._parts()
        own = [each for each in self.columns if each.formula in parts]
        # In a full model, a formula that adds nothing may still free a place by replacing two.
        least = 0.0 if len(self.chosen) < self.options.max_terms else -math.inf
        screen = Screen(self.fit)
        promising = (term for term, merit in self._merits(others, screen).items() if merit > least)
        allowed = filter(self._may_join, promising)
        best = [*islice(self._merits(self.columns, screen), columns), *islice(allowed, formulas)]
        return list(dict.fromkeys([*self.kept, *self.chosen, *own, *self.stand_ins, *best]))

    def _may_join(self, term: Term) -> bool:
        """A cross-fitted mean must rise with the residuals, or it only leaks its row's target."""
        formula, fit = term.formula, self.fit
        if isinstance(formula, Call) and formula.operator.uses_target:
            first, classes = formula.args[0], self.problem.data.target.classes
            label = first.value if isinstance(first, Constant) and len(classes) > 2 else None
            misses = fit.quadratic().slopes[:, 0 if label is None else classes.index(label)]
            if self.candidates.columns(term)[:, 0] @ misses <= 0:
                return False
        return not self.problem.reconstructs(formula)

    def _merits(self, terms: Iterable[Term], screen: Screen) -> dict[Term, float]:
        """Each new term's evidence, best first, less only half its price, as it may replace one."""
        terms = [each for each in dict.fromkeys(terms) if each not in self.chosen]
        gains = np.array(list(map(screen, map(self.candidates.columns, terms))))
        merits = gains - self._prices(terms) / 2
        return {terms[at]: float(merits[at]) for at in np.argsort(-merits, kind="stable")}

    def _prices(self, terms: Iterable[Term]) -> Floats:
        loss, scores, (truth, weights, _) = self.fit.loss, self.fit.scores, self.fit.rows
        left = loss.deviance(scores, truth, weights)
        whole = loss.deviance(0 * scores + loss.base(truth, weights), truth, weights)
        at_stake = min(left, thresholds.WEAK_MODEL * max(whole - left, 0.0))
        scale = at_stake / self.fit.quadratic().dispersion
        odds = self._odds_against_columns()
        return np.array([self.candidates.price(each, scale, odds) for each in terms])

    def _odds_against_columns(self) -> float:
        """Where most columns have proved useful, another is likely to be; among noise it is not."""
        columns = {each.formula for each in self.columns}
        useful = len(columns & self._parts())
        return math.log((len(columns) - useful + 1) / (useful + 1))

    def _parts(self) -> set[Formula]:
        return {part for each in self.chosen for part in walk(each.formula)}

    def _stepwise(self, pool: Sequence[Term], gram: Floats, moments: Floats) -> EvidenceStepwise:
        near, subjects = self.fit.quadratic(), [_subject(each.formula) for each in pool]
        codes = np.array(list(map(subjects.index, subjects)))
        return EvidenceStepwise(
            gram,
            moments,
            spans_of(list(map(self.candidates.basis, pool))),
            self._prices(pool),
            rivals=np.equal.outer(codes, codes),
            penalties=penalties_for(near, self.fit.loss.largest_effect),
            dispersion=near.dispersion,
            most=self.options.max_terms,
            kept=list(map(pool.index, self.kept)),
        )

    def _design(self, pool: Sequence[Term]) -> Floats:
        return np.hstack([self.fit.design[:, :1], *map(self.candidates.columns, pool)])

    def _products_by_block(self, pool: Sequence[Term]) -> Iterator[tuple[Floats, Floats]]:
        """Blocks keep together the rows of one group, or of one period."""
        near, scores, design = self.fit.quadratic(), self.fit.scores, self._design(pool)
        blocks = self.problem.folds.blocks(self.problem.data, np.arange(len(design)), _BLOCKS)
        for own in (blocks == block for block in np.unique(blocks)):
            part = near._replace(slopes=near.slopes[own], weights=near.weights[own])
            yield cross_products(design[own], part, scores[own])

    def _fitted(self, terms: Sequence[Term], loss: Loss, scores: Floats | None = None) -> Fit:
        """The few wildest misses are given less weight, so that they cannot choose terms."""
        parts = parts_of(list(map(self.candidates.basis, terms)))
        columns = list(map(self.candidates.columns, terms))
        fit = fit_additive(columns, parts, self.rows, loss, scores, passes=2)
        if loss.classes or not terms:
            return fit
        misses = np.abs(fit.quadratic().slopes[:, 0])
        few = max(3, round(thresholds.WILD_ROWS * len(misses)))
        usual = math.sqrt(np.square(misses).mean())
        limit = max(thresholds.WILD_MISS * usual, np.sort(misses)[-few - 1])
        if misses.max() <= limit:
            return fit
        weights = self.rows.weights * np.square(limit / misses.clip(limit))
        return fit_additive(
            columns, parts, self.rows._replace(weights=weights), loss, fit.scores, 1
        )

    def _error(self, fit: Fit) -> float:
        """The RMSE to be expected on new rows, by generalised cross-validation."""
        truth, weights, _ = self.rows
        squares = np.square(truth - fit.loss.predictions(fit.scores))[:, 0]
        return math.sqrt(np.average(squares, weights=weights)) / max(
            1 - fit.used / len(truth), 0.01
        )


def _subject(formula: Formula) -> Formula:
    """Terms of one subject say the same, as a table of a key and its target mean do."""
    if (
        isinstance(formula, Call)
        and formula.operator.name == "target_mean"
        and not formula.args[1:]
    ):
        return formula.args[0]
    return formula
