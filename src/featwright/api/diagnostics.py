"""Warnings about a search as a whole, which only the user can put right."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from featwright.api.splitting.group_leakage import likely_owners
from featwright.data.names import words
from featwright.formulas import operator_names
from featwright.kinds import Floats, Indices, Kind
from featwright.search import thresholds
from featwright.search.monitor import Monitor
from featwright.search.problem import Findings, Problem, Space
from featwright.search.scorer import FeatureSet, Scorer, paired_error

_ROWS_TO_READ, _ROWS_TO_FIT, _FEWEST_ROWS = 30_000, 4_000, 100
_MOST_NAMED = 6
# The share of neighbouring rows that are in order, in a table sorted by time or by owner and time.
_SORTED = 0.8
_TIME_WORDS = {"year", "month", "week", "day", "date", "time", "timestamp", "period", "quarter"}


class _Suspicion(NamedTuple):
    """Rows of one unit may tell on each other. The `apart` ones stand for what the future holds."""

    units: Indices
    apart: np.ndarray
    warning: str


def unsearched(space: Space, findings: Findings, strategy: str) -> Iterator[str]:
    """Names the operators that the user asked for, and that no candidate could be made with."""
    if findings.searched is None:
        return
    used = findings.searched | operator_names(space.formulas)
    if idle := [repr(label) for label, names in space.asked.items() if names.isdisjoint(used)]:
        advice = "To judge a formula that uses it, give that in formulas=."
        if any(
            space.operators[n].family == "fact"
            for n in space.operators.keys() & space.requested - used
        ):
            advice += " A fact or a holiday needs a column of places: name its concept in columns=."
        yield (
            f"Nothing could be tried with {', '.join(idle)} of the operators asked for. Either no "
            f"column suits it under the graph's rules, or strategy={strategy!r} cannot choose its "
            f"inputs. {advice}"
        )


def undeclared(
    problem: Problem, kept: FeatureSet, monitor: Monitor, *, grouped: bool
) -> Iterator[str]:
    """Warns of drift without `time`, and of owners without `groups`, where a trial shows either."""
    if len(problem.data) < _FEWEST_ROWS or problem.data.times is not None:
        return
    problem = replace(problem, data=problem.folds.sample(problem.data, _ROWS_TO_READ))
    for suspicions in (_periods(problem), () if grouped else _owners(problem)):
        for suspicion in suspicions:
            if not monitor.has_time_for(2 * monitor.trial_seconds):
                return
            if rise := _rise_in_error(problem, kept, suspicion):
                yield suspicion.warning.replace("{rise}", f"{rise:.0%}")
                break


def _periods(problem: Problem) -> Iterator[_Suspicion]:
    """By the column that the rows are sorted by, or else by the first date of an event."""
    data, meanings = problem.data, problem.space.understanding.meanings
    dates = [
        n for n in data.usable if data.kinds[n] is Kind.DATE and meanings[n].concept != "BirthDate"
    ]
    clocks = [n for n in data.usable if data.kinds[n] is Kind.NUMBER and _TIME_WORDS & {*words(n)}]
    for name in [*filter(lambda n: _is_sorted(data.columns[n]), dates + clocks), *dates][:1]:
        times = data.columns[name]
        yield _Suspicion(
            np.arange(len(data)),
            times >= np.nanquantile(times, 0.75),
            f"The target drifts with {name!r}: on the latest rows, the model's error is {{rise}} "
            "higher if it has seen only earlier ones. These figures mix earlier and later rows, so "
            f"they do not hold for the future. To predict that, pass time={name!r} (--time).",
        )


def _is_sorted(values: Floats) -> bool:
    steps = np.sign(np.diff(values[~np.isnan(values)]))
    return (
        max(int(np.sum(steps > 0)), int(np.sum(steps < 0)))
        > _SORTED * int(np.count_nonzero(steps))
        > 1
    )


def _owners(problem: Problem) -> Iterator[_Suspicion]:
    for columns, codes in likely_owners(problem.data):
        named = ", ".join(map(repr, columns[:_MOST_NAMED]))
        yield _Suspicion(
            codes,
            np.random.default_rng(problem.seed).permutation(codes.max() + 1)[codes] % 3 == 0,
            f"Rows with the same {named} seem to belong to one person or thing. On those that the "
            "model has not met, its error is {rise} higher, so these figures do not hold for new "
            "ones. To predict those, say whose each row is with groups= (--groups).",
        )


def _rise_in_error(problem: Problem, kept: FeatureSet, suspicion: _Suspicion) -> float:
    """The same rows are predicted with their fellows among the training rows, and without.

    Returns:
        The share by which the error rises without them, or 0 unless that is clear and large.
    """
    folds, metric, rng = problem.folds, problem.metric, np.random.default_rng(problem.seed)
    units = suspicion.units
    rows = np.flatnonzero(rng.random(units.max() + 1)[units] * len(units) < _ROWS_TO_FIT)
    data, apart = problem.data.take(rows), suspicion.apart[rows]
    tested = apart & (folds.deal(data, 2) == 0)
    test, strangers = np.flatnonzero(tested), np.flatnonzero(~apart)
    if min(len(test), len(strangers)) < 10:
        return 0.0
    mixed = np.sort(rng.choice(np.flatnonzero(~tested), len(strangers), replace=False))
    judge = Scorer(
        data, [(mixed, test), (strangers, test)], problem.model.as_surrogate(), metric, folds
    )
    (trial,) = judge([kept])
    pair = trial.predictions[: len(test)], trial.predictions[len(test) :]
    blocks = units[rows][test] % 40
    error = paired_error(metric, data.truth[test], pair, data.weights[test], blocks)
    met, unmet = trial.fold_scores
    rise, is_clear = (
        -metric.error_cut(met, unmet),
        met - unmet > thresholds.EVIDENCE_TO_WARN * error,
    )
    return rise if is_clear and rise > thresholds.RISE_TO_WARN else 0.0
