"""Pre-training SMART's agent: episodes on many tables, rewarded on rows that they never saw."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from featwright.papers.pretraining.checkpoint import Checkpoint
from featwright.papers.pretraining.corpus import draw_problem, with_untouched_rows
from featwright.papers.pretraining.fetch import Pretraining
from featwright.papers.smart.candidates import FACTS
from featwright.papers.smart.feature_dqn import Step, loss
from featwright.papers.smart.feature_environment import FeatureEnvironment
from featwright.papers.smart.feature_network import FeatureNetwork
from featwright.papers.smart.replay import Learning, Replay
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


def play(problem: Problem, rng: np.random.Generator) -> list[Step]:
    """One episode that leans towards screening's order, with rewards from untouched rows."""
    searched, untouched = with_untouched_rows(problem, rng)
    selection, network = Selection(searched, Monitor()), FeatureNetwork.untrained(FACTS)
    environment = FeatureEnvironment(selection, FormulaCache(searched), _EPISODE_STEPS)

    @cache
    def score(feature_set: FeatureSet) -> float:
        return untouched([feature_set])[0].score

    steps, seen = [], environment.reset()
    while seen.actions:
        feature = [*seen.actions][(rng.geometric(_EAGERNESS) - 1) % len(seen.actions)]
        _, following = environment.step(feature)
        gain = problem.metric.error_cut(*(score(each.feature_set) for each in environment.last))
        reward = float(np.clip(gain, -1, 1)) - problem.space.price_of(feature)
        steps.append(Step.of(network, seen.actions[feature], reward, following))
        seen = following
    return steps


class SmartPretrainer:
    """Each episode is saved as it ends. Learning from them takes seconds, and is not resumed.

    Args:
        show: As for `Pretrainer`.
    """

    def __init__(
        self,
        corpus: Mapping[str, Problem],
        settings: Pretraining,
        folder: Path,
        show: Callable[[str, int, int, str], None],
        n_jobs: int | None = None,
    ) -> None:
        self._real, self._settings, self._show = list(corpus.values()), settings, show
        self._n_jobs = n_jobs
        self.checkpoint = Checkpoint(folder, settings.draws(corpus) | {"facts": FACTS}, {})

    def run(self) -> FeatureNetwork:
        settings, steps = self._settings, []
        for number in range(settings.lessons):
            self._show("Playing episodes", number, settings.lessons, "")
            if not self.checkpoint.has_lessons(number):
                self.checkpoint.save_steps(number, self._play(number))
            steps += self.checkpoint.steps(number)
        network = self.learn(steps)
        used = ("lessons", "steps", "generated", "seed")
        trained_with = {name: getattr(settings, name) for name in used}
        return replace(network, trained_with=trained_with | {"corpus": len(self._real)})

    def _play(self, number: int) -> list[Step]:
        rng = np.random.default_rng([self._settings.seed, number])
        rows = int(np.exp(rng.uniform(*np.log(_ROWS))))
        problem = draw_problem(self._real, self._settings.generated, rows, _COLUMNS, rng)
        return play(replace(problem, n_jobs=self._n_jobs), rng)

    def learn(self, steps: list[Step]) -> FeatureNetwork:
        total, seed = self._settings.steps if steps else 0, self._settings.seed
        learning = Learning(_DISCOUNT, _RATE, _BATCH, len(steps), target_every=2)
        agent = Replay(FeatureNetwork.untrained(FACTS, seed), loss, learning, seed)
        agent.replay.extend(steps)
        curve: list[dict[str, Any]] = []
        for done in range(0, total, _UPDATES_PER_STAGE):
            self._show("Learning", done, total, "")
            agent.learning = replace(learning, learning_rate=_RATE * (1 - done / total))
            updates = min(_UPDATES_PER_STAGE, total - done)
            curve.append({"step": done + updates, "loss": agent.rehearse(updates)})
        return replace(agent.network, curve=tuple(curve))
