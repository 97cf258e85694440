"""Pre-train SMART's feature agent: learn what candidates earn on rows that a search never saw.

An episode only serves to reach tables with some features. At each of those, many candidates are
rewarded, since screening them costs more than scoring them. The network learns a candidate's own
reward, without those that follow, which depend little on the choice and are mostly noise.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from featwright.formulas import Formula
from featwright.kinds import Singles
from featwright.papers.pretraining.corpus import draw_problem, with_untouched_rows
from featwright.papers.pretraining.trainer import Checkpoint, Pretrainer
from featwright.papers.smart.facts import FACTS
from featwright.papers.smart.feature_agent import (
    FeatureEnvironment,
    FeatureNetwork,
    squashed,
    value_loss,
)
from featwright.papers.smart.layers import Adam
from featwright.papers.weights import EPISODE, WeightsFile
from featwright.search.monitor import Monitor
from featwright.search.problem import Problem
from featwright.search.scorer import FeatureSet, Scorer
from featwright.search.screening.cache import FormulaCache
from featwright.search.selection import Selection

_ROWS, _COLUMNS, _EPISODE_STEPS = (600, 4000), 16, 10
# Features matter most to the first two, and their rewards are cheap.
_MODELS = ("linear", "linear", "additive", "additive", "lightgbm")
# The candidates that are rewarded at each table, for trees and for other models.
_REWARDED_FOR_TREES, _REWARDED = 8, 16
# A candidate is drawn less often the later it comes in screening's order, by this power.
_EAGERNESS_TO_REWARD, _EAGERNESS_TO_STEP = 1.0, 1.5
# Cross-validation would undo a step that loses more than this share of the error.
_WORST_REWARD = -0.02
_UPDATES_PER_STAGE, _RATE, _BATCH = 50, 0.003, 256


class Episode(NamedTuple):
    """The [candidate, fact] inputs of the rewarded candidates, and what each earned."""

    facts: Singles
    rewards: Singles


@dataclass
class SmartPretrainer(Pretrainer):
    """Each episode is saved as it ends. Learning from them takes seconds, and is not resumed."""

    def __post_init__(self) -> None:
        self.checkpoint = Checkpoint(self.folder, self._draw_settings() | {"facts": FACTS}, {})

    def run(self) -> FeatureNetwork:
        settings, episodes = self.settings, []
        for number in range(settings.lessons):
            self.show("Playing episodes", number, settings.lessons, "")
            if not (path := self.checkpoint.lessons(number)).exists():
                WeightsFile(EPISODE, self._play(number)._asdict()).save(path)
            episodes.append(Episode(**WeightsFile.load(path, EPISODE).arrays))
        network = self._learn(_joined(episodes))
        used = ("lessons", "steps", "generated", "seed")
        trained_with = {name: getattr(settings, name) for name in used}
        return replace(network, trained_with=trained_with | {"corpus": len(self.corpus)})

    def _play(self, number: int) -> Episode:
        rng = np.random.default_rng([self.settings.seed, number])
        rows, real = int(np.exp(rng.uniform(*np.log(_ROWS)))), [*self.corpus.values()]
        problem = draw_problem(real, self.settings.generated, rows, _COLUMNS, rng, _MODELS)
        return play(replace(problem, n_jobs=self.n_jobs), rng)

    def _learn(self, played: Episode) -> FeatureNetwork:
        total, seed = self.settings.steps if len(played.rewards) else 0, self.settings.seed
        network, rng = FeatureNetwork.untrained(FACTS, seed), np.random.default_rng(seed)
        weights, adam = network.weights, Adam(network.weights)
        wanted = squashed(played.rewards.clip(_WORST_REWARD))
        curve: list[dict[str, Any]] = []
        for done in range(0, total, _UPDATES_PER_STAGE):
            self.show("Learning", done, total, "")
            losses = []
            for drawn in rng.choice(len(wanted), (min(_UPDATES_PER_STAGE, total - done), _BATCH)):
                loss, gradient = value_loss(weights, played.facts[drawn], wanted[drawn])
                weights = adam.step(weights, gradient, _RATE * (1 - done / total))
                losses.append(loss)
            curve.append({"step": done + len(losses), "loss": float(np.mean(losses))})
        return replace(network, weights=weights, curve=tuple(curve))


def play(problem: Problem, rng: np.random.Generator) -> Episode:
    """Play one episode on half of the rows, with rewards from the other half."""
    return _joined(list(_rewarded_offers(problem, rng)))


def _rewarded_offers(problem: Problem, rng: np.random.Generator) -> Iterator[Episode]:
    searched, untouched = with_untouched_rows(problem, rng)
    selection, network = Selection(searched, Monitor(), cheap=True), FeatureNetwork.untrained(FACTS)
    environment = FeatureEnvironment(selection, FormulaCache(searched), _EPISODE_STEPS)
    count = _REWARDED_FOR_TREES if problem.model.family == "trees" else _REWARDED
    state, rewarded = environment.reset(), None
    while offered := [*state.actions]:
        if selection.best is not rewarded:
            rewarded, features = selection.best, _some(offered, count, _EAGERNESS_TO_REWARD, rng)
            facts = network.as_inputs([state.actions[each] for each in features])
            yield Episode(facts, _rewards(problem, untouched, rewarded.feature_set, features))
        _, state = environment.step(*_some(offered, 1, _EAGERNESS_TO_STEP, rng))


def _some(
    offered: Sequence[Formula], count: int, eagerness: float, rng: np.random.Generator
) -> list[Formula]:
    odds = np.arange(2.0, len(offered) + 2) ** -eagerness
    places = rng.choice(len(odds), min(count, len(odds)), replace=False, p=odds / odds.sum())
    return [offered[place] for place in places]


def _rewards(
    problem: Problem, untouched: Scorer, start: FeatureSet, features: Sequence[Formula]
) -> Singles:
    """What each feature alone would add to the set, less its price."""
    wider = [replace(start, features=(*start.features, each)) for each in features]
    before, *after = (trial.score for trial in untouched([start, *wider]))
    gains = np.clip([problem.metric.error_cut(before, each) for each in after], -1, 1)
    return (gains - [*map(problem.space.price_of, features)]).astype(np.float32)


def _joined(episodes: Sequence[Episode]) -> Episode:
    nothing = Episode(np.zeros((0, len(FACTS)), np.float32), np.zeros(0, np.float32))
    return Episode(*map(np.concatenate, zip(nothing, *episodes, strict=True)))
