"""Pre-train SMART's agent: play episodes on many tables, rewarded on rows that they never saw."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from featwright.papers.pretraining.corpus import with_untouched_rows
from featwright.papers.pretraining.trainer import Checkpoint, Pretrainer
from featwright.papers.smart.dqn import QLearner, QLearningSettings
from featwright.papers.smart.feature_agent import (
    FACTS,
    FeatureEnvironment,
    FeatureNetwork,
    FeatureTransition,
    feature_loss,
)
from featwright.papers.weights import EPISODE, WeightsFile
from featwright.search.monitor import Monitor
from featwright.search.problem import Problem
from featwright.search.scorer import FeatureSet
from featwright.search.screening.cache import FormulaCache
from featwright.search.selection import Selection

_ROWS, _COLUMNS, _EPISODE_STEPS = (600, 4000), 24, 12
# An episode takes the first candidate with this chance, or else the next with it, and so on.
_EAGERNESS = 0.12
_UPDATES_PER_STAGE = 50
_DISCOUNT, _RATE, _BATCH = 0.2, 0.002, 128


@dataclass
class SmartPretrainer(Pretrainer):
    """Each episode is saved as it ends. Learning from them takes seconds, and is not resumed."""

    def __post_init__(self) -> None:
        self.checkpoint = Checkpoint(self.folder, self._draw_settings() | {"facts": FACTS}, {})

    def run(self) -> FeatureNetwork:
        settings, transitions = self.settings, []
        for number in range(settings.lessons):
            self.show("Playing episodes", number, settings.lessons, "")
            if not (path := self.checkpoint.lessons(number)).exists():
                _save_episode(path, self._play(number))
            transitions += _load_episode(path)
        network = self._learn(transitions)
        used = ("lessons", "steps", "generated", "seed")
        trained_with = {name: getattr(settings, name) for name in used}
        return replace(network, trained_with=trained_with | {"corpus": len(self.corpus)})

    def _play(self, number: int) -> list[FeatureTransition]:
        rng = np.random.default_rng([self.settings.seed, number])
        rows = int(np.exp(rng.uniform(*np.log(_ROWS))))
        return play(self._draw(rows, _COLUMNS, rng), rng)

    def _learn(self, transitions: list[FeatureTransition]) -> FeatureNetwork:
        total, seed = self.settings.steps if transitions else 0, self.settings.seed
        settings = QLearningSettings(_DISCOUNT, _RATE, _BATCH, len(transitions), target_every=2)
        learner = QLearner(FeatureNetwork.untrained(FACTS, seed), feature_loss, settings, seed)
        learner.replay.extend(transitions)
        curve: list[dict[str, Any]] = []
        for done in range(0, total, _UPDATES_PER_STAGE):
            self.show("Learning", done, total, "")
            learner.settings = replace(settings, learning_rate=_RATE * (1 - done / total))
            updates = min(_UPDATES_PER_STAGE, total - done)
            curve.append({"step": done + updates, "loss": learner.train(updates)})
        return replace(learner.network, curve=tuple(curve))


def play(problem: Problem, rng: np.random.Generator) -> list[FeatureTransition]:
    """Play one episode that leans towards screening's order, with rewards from untouched rows."""
    searched, untouched = with_untouched_rows(problem, rng)
    selection, network = Selection(searched, Monitor()), FeatureNetwork.untrained(FACTS)
    environment = FeatureEnvironment(selection, FormulaCache(searched), _EPISODE_STEPS)

    @functools.cache
    def score(feature_set: FeatureSet) -> float:
        return untouched([feature_set])[0].score

    transitions, state = [], environment.reset()
    while state.actions:
        feature = [*state.actions][(rng.geometric(_EAGERNESS) - 1) % len(state.actions)]
        _, following = environment.step(feature)
        before, after = (score(trial.feature_set) for trial in environment.last)
        gain = float(np.clip(problem.metric.error_cut(before, after), -1, 1))
        reward = gain - problem.space.price_of(feature)
        transitions.append(FeatureTransition.of(network, state.actions[feature], reward, following))
        state = following
    return transitions


def _save_episode(path: Path, transitions: Sequence[FeatureTransition]) -> None:
    fields = FeatureTransition._fields
    arrays = {name: np.array([getattr(each, name) for each in transitions]) for name in fields}
    WeightsFile(EPISODE, arrays).save(path)


def _load_episode(path: Path) -> list[FeatureTransition]:
    arrays = WeightsFile.load(path, EPISODE).arrays
    columns = [arrays[name] for name in FeatureTransition._fields]
    return [FeatureTransition(*row) for row in zip(*columns, strict=True)]
