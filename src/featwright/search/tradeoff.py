"""The feature sets that no other beats on score, readability and size at once."""

from featwright.scoring.judge import Trial
from featwright.search.problem import Findings, Space

MAX_SETS = 12


def front(findings: Findings, space: Space) -> list[Trial]:
    """Best score first. The chosen set is always there, unless another is better in every way."""
    trials = [
        trial
        for trial in dict.fromkeys([findings.baseline, findings.chosen, *findings.trials])
        if len(trial.feature_set.features) <= space.max_features
        and trial.feature_set.dropped <= findings.chosen.feature_set.dropped
    ]
    merits = {
        trial: (
            trial.score,
            space.readability(trial.feature_set.features),
            -len(trial.feature_set.features),
        )
        for trial in trials
    }
    kept: list[Trial] = []
    for trial in sorted(trials, key=merits.__getitem__, reverse=True):
        pairs = (zip(merits[other], merits[trial], strict=True) for other in kept)
        if not any(all(theirs >= ours for theirs, ours in pair) for pair in pairs):
            kept.append(trial)
    step = max((len(kept) - 1) / (MAX_SETS - 1), 1)
    spaced = {round(position * step) for position in range(MAX_SETS)}
    return [each for place, each in enumerate(kept) if place in spaced or each is findings.chosen]
