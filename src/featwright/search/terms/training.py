"""Find the terms and fit them. A fit and its validation both do all of this."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from featwright.formulas import Call, Column, Formula, inputs
from featwright.search.dataset import Dataset
from featwright.search.monitor import Monitor
from featwright.search.problem import Problem
from featwright.search.terms.model import Term, TermModel, fit_terms
from featwright.search.terms.search import Choice, TermOptions, find_terms

_MOST_SEARCHES = 3


class Trained(NamedTuple):
    """A model, and the share of resamples that chose each of its terms."""

    model: TermModel
    stability: Mapping[Term, float]


def train(problem: Problem, options: TermOptions, monitor: Monitor) -> Trained:
    """A search is blind to directions, so it is repeated without the terms that ran against one."""
    if not np.ptp(problem.data.target.values):  # as in a fold that lacks the only event
        return fit_choice(Choice(options.losses[0], {}), problem.data, problem, options)
    for _ in range(_MOST_SEARCHES):
        choice = find_terms(problem, options, monitor)
        data = problem.with_windows(each.formula for each in choice.stability).data
        trained = fit_choice(choice, data, problem, options)
        wasted = [each for each in trained.model.contradicted if not _is_kept(each, options)]
        # A formula may have stood in for its other inputs, and any term may have taken a place.
        displaced = len(choice.stability) == options.max_terms or any(
            len(inputs(each.formula)) > 1 for each in wasted
        )
        if not (wasted and displaced) or monitor.out_of_time:
            break
        problem = _without(problem, wasted, trained.model, options)
    return trained


def fit_choice(choice: Choice, data: Dataset, problem: Problem, options: TermOptions) -> Trained:
    """Fit the chosen terms on these rows."""
    terms = list(choice.stability)
    kept = [each for each in terms if _is_kept(each, options)]
    model = fit_terms(terms, choice.loss, data, problem.folds, options.monotone, kept)
    return Trained(model, choice.stability)


def _is_kept(term: Term, options: TermOptions) -> bool:
    return term.formula in options.kept or _as_given(term) in options.kept


def _as_given(term: Term) -> Formula:
    """A date's term is a curve over its years."""
    formula = term.formula
    if isinstance(formula, Call) and formula.operator.name == "decimal_year":
        return formula.args[0]
    return formula


def _without(
    problem: Problem, wasted: Collection[Term], model: TermModel, options: TermOptions
) -> Problem:
    """Bar these terms, and any new formula of their constrained columns."""
    data, space, barred = problem.data, problem.space, set(map(_as_given, wasted))
    columns = {name for each in barred for name in options.monotone.constrained_in(each)}
    sound = [
        formula
        for formula in map(_as_given, model.terms)
        if not isinstance(formula, Column) and not columns.isdisjoint(inputs(formula))
    ]
    formulas = tuple(each for each in (*space.formulas, *sound) if each not in barred)
    unseen = data.unseen.union(each.name for each in barred if isinstance(each, Column))
    return replace(
        problem,
        data=replace(data, unseen=unseen),
        space=replace(space, excluded=space.excluded | columns, formulas=formulas),
    )
