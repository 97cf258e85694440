"""Choose a search's result by its expected score, and prune it. The paper takes the best score.

The best of many scores on the same folds is partly luck. So the leading tables are scored again on
folds that none of them has met, and the winner keeps only what still pays on yet other folds.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from featwright.formulas import Formula
from featwright.papers.fetch.environment import FetchEnvironment
from featwright.search import thresholds
from featwright.search.problem import Findings
from featwright.search.scorer import FeatureSet, Trial
from featwright.search.selection import Selection

_FINALISTS, _RETRIALS = 6, 2
# The standard errors that a feature must add. At 1, with a price on obscurity, pruning costs score.
_EVIDENCE = 0.5


def luckiest(environment: FetchEnvironment) -> Findings:
    """Equation 1: the table with the best score."""
    leaders = environment.monitor.leaders
    trials = {each.feature_set: each for each in (*environment.trials.values(), *leaders)}
    return Findings(leaders[0], leaders[-1], tuple(trials.values()))


def most_promising(environment: FetchEnvironment) -> Findings:
    """The table with the best expected score, pruned. If time runs out, it is as it stands."""
    standings, monitor = environment.standings, environment.monitor
    finalists = standings.best(_FINALISTS)
    scores = []
    for done in range(_RETRIALS if environment.can_deal and len(finalists) > 1 else 0):
        trials = monitor.evaluate(environment.fresh_scorer(done + 1), finalists)
        if len(trials) == len(finalists):
            scores.append([trial.score for trial in trials])
    winner = finalists[int(np.argmax(np.mean(scores, axis=0)))] if scores else finalists[0]
    scorer = environment.fresh_scorer(_RETRIALS + 1)
    trials = monitor.evaluate(scorer, [FeatureSet(), winner] if winner else [])
    if len(trials) < 2:
        return standings.findings(winner)
    selection = Selection(environment.problem, monitor, scorer, trials)
    selection.best = trials[1]
    for whole in selection.attempt([replace(winner, dropped=frozenset())]):
        if not selection.beats(selection.best, whole, thresholds.EVIDENCE_TO_DROP):
            selection.best = whole
    selection.prune(partial(_pays, selection))
    if not selection.beats(selection.best, selection.baseline, errors=0):
        selection.best = selection.baseline
    return selection.findings()


def _pays(selection: Selection, feature: Formula, trial: Trial, without: Trial) -> bool:
    if feature in selection.space.formulas:
        return selection.keeps_given(trial, without)
    if selection.problem.repeats(feature):
        return False
    cut = selection.error_cut(trial) - selection.error_cut(without)
    return cut > thresholds.FEATURE_COST and selection.beats(trial, without, _EVIDENCE)
