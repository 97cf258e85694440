"""SMART's second agent, whose every action adds one feature: its environment, network and loss.

The paper has no such agent. Its network values a candidate from named facts about it, so it can be
pre-trained on other tables. The shipped agent is of this kind.
"""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from featwright.formulas import Formula
from featwright.kinds import Singles
from featwright.papers.smart.dqn import QLearner, QLearningSettings
from featwright.papers.smart.environment import with_features
from featwright.papers.smart.facts import CandidateFacts, FeatureActions
from featwright.papers.smart.layers import initial_layers, squared_error, through_layers
from featwright.papers.weights import AGENT, SavableNetwork, Weights, WeightsFile
from featwright.search.scorer import Trial
from featwright.search.screening.cache import FormulaCache
from featwright.search.selection import Selection

SHIPPED = Path(__file__).with_name("smart_agent.safetensors")

_HIDDEN = 48
# Of the next state's candidates, a transition keeps this many: those that screening ranks first.
_LOOKAHEAD = 24
# Rewards are squashed beyond this share of the error, or a few tables would teach everything.
_TYPICAL_REWARD = 0.01
_WEIGHT_DECAY = 0.01
# A search gives a few dozen noisy rewards, which must not undo those of pre-training.
_FINE_TUNING = 0.1


class FeatureState(NamedTuple):
    """The features that may be added, each with its facts: none at an episode's end."""

    actions: Mapping[Formula, CandidateFacts]


class FeatureEnvironment:
    """An episode goes on from the best table so far, so every step scores a new one.

    Attributes:
        gains: For each feature that was tried, its relative cut in error.
    """

    def __init__(self, selection: Selection, cache: FormulaCache, steps: int) -> None:
        self.gains: dict[Formula, float] = {}
        self._selection, self._cache, self._steps = selection, cache, steps
        self._screened: Trial | None = None
        self._facts: dict[Formula, CandidateFacts] = {}
        self._steps_left = 0

    def reset(self) -> FeatureState:
        self._cache.clear()
        self._steps_left = self._steps
        return self._state()

    def step(self, feature: Formula) -> tuple[float, FeatureState]:
        """Try a feature. The reward is its gain, less a price that rises as readability falls."""
        selection, before = self._selection, self._selection.best
        self.gains[feature], price = 0.0, selection.space.price_of(feature)
        for after in selection.attempt([with_features(selection, before, [feature])]):
            self.gains[feature] = selection.error_cut(after) - selection.error_cut(before)
            # One that pruning would take out must not stand in the way of a plainer one.
            if self.gains[feature] > price:
                selection.consider([after])
        self._steps_left -= 1
        return self.gains[feature] - price, self._state()

    def _state(self) -> FeatureState:
        selection = self._selection
        if not self._steps_left or selection.monitor.out_of_time:
            return FeatureState({})
        if self._screened is not selection.best:
            actions = FeatureActions(self._cache, selection.best, selection.scorer.tested)
            self._screened, self._facts = selection.best, actions.describe([*self.gains])
        return FeatureState(
            {each: facts for each, facts in self._facts.items() if each not in self.gains}
        )


@dataclass(frozen=True, eq=False, repr=False)
class FeatureNetwork(SavableNetwork):
    """A Q-network that values one candidate at a time.

    It ignores a fact that is not among its `facts`, and takes a missing one for 0.

    Attributes:
        curve: A record for each stage of its pre-training.
        trained_with: The settings of that training.
    """

    facts: tuple[str, ...]
    weights: Weights
    curve: tuple[Mapping[str, Any], ...] = ()
    trained_with: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def untrained(cls, facts: Sequence[str], seed: int = 0) -> Self:
        rng = np.random.default_rng(seed)
        weights = initial_layers(len(facts), _HIDDEN, 1, rng)
        weights["output"] = rng.normal(0, _HIDDEN**-0.5, (_HIDDEN, 1)).astype(np.float32)
        return cls(tuple(facts), weights)

    def as_inputs(self, candidates: Sequence[CandidateFacts]) -> Singles:
        rows = [[each.get(name, 0.0) for name in self.facts] for each in candidates]
        return np.array(rows, np.float32).reshape(len(candidates), len(self.facts))

    def values(self, candidates: Sequence[CandidateFacts]) -> Singles:
        """Q(s, a) for each candidate."""
        return through_layers(self.weights, self.as_inputs(candidates))[:, 0]

    def to_file(self) -> WeightsFile:
        metadata = {"chooses": "features", "facts": self.facts}
        training = {"curve": self.curve, "trained_with": self.trained_with}
        return WeightsFile(AGENT, self.weights, metadata | training)

    @classmethod
    def from_file(cls, file: WeightsFile) -> Self:
        facts, metadata = file.names("facts"), file.metadata
        weights = file.weights_like(cls.untrained(facts).weights)
        curve, trained_with = metadata.get("curve", ()), metadata.get("trained_with", {})
        return cls(facts, weights, tuple(curve), trained_with)

    def __repr__(self) -> str:
        return f"<SMART agent that chooses features, from {len(self.facts)} facts>"


@functools.cache
def shipped_agent() -> FeatureNetwork:
    return FeatureNetwork.from_file(WeightsFile.load(SHIPPED, AGENT))


class FeatureTransition(NamedTuple):
    """`following` is [_LOOKAHEAD, fact], of which the first `offered` rows are real."""

    chosen: Singles
    reward: np.float32
    following: Singles
    offered: Any

    @classmethod
    def of(
        cls, network: FeatureNetwork, chosen: CandidateFacts, reward: float, after: FeatureState
    ) -> Self:
        following = network.as_inputs([*after.actions.values()][:_LOOKAHEAD])
        padded = np.pad(following, ((0, _LOOKAHEAD - len(following)), (0, 0)))
        return cls(
            network.as_inputs([chosen])[0], np.float32(reward), padded, np.int32(len(following))
        )


def feature_loss(
    weights: Weights, target: Weights, batch: FeatureTransition, discount: float
) -> tuple[float, Weights]:
    """Equation 4, where what follows is worth at least 0, since a step can be undone."""
    is_real = np.arange(_LOOKAHEAD) < batch.offered[:, None]
    later = np.maximum(through_layers(target, batch.following)[..., 0] * is_real, 0).max(axis=1)
    return value_loss(weights, batch.chosen, squashed(batch.reward) + discount * later)


def squashed(rewards: Any) -> Singles:
    """Rewards on the scale of the network's values."""
    return np.arcsinh(rewards / _TYPICAL_REWARD)


def value_loss(weights: Weights, facts: Singles, wanted: Singles) -> tuple[float, Weights]:
    """The squared error of the candidates' values, and its gradient with a weight decay."""
    error, gradient = squared_error(weights, facts, 0, wanted)
    for name in ("input", "hidden"):
        gradient[name] += 2 * _WEIGHT_DECAY * weights[name]
    return error, gradient


class FeatureDQN(QLearner):
    """A trained network at work on one table, where it goes on learning slowly."""

    network: FeatureNetwork

    def __init__(self, network: FeatureNetwork, settings: QLearningSettings, seed: int) -> None:
        slowly = replace(settings, learning_rate=_FINE_TUNING * settings.learning_rate)
        super().__init__(network, feature_loss, slowly, seed)

    def act(self, state: FeatureState, epsilon: float) -> Formula:
        """Choose a feature ε-greedily."""
        features = [*state.actions]
        if self._rng.random() < epsilon:
            return features[self._rng.integers(len(features))]
        return features[self.network.values([*state.actions.values()]).argmax()]

    def learn(
        self, before: FeatureState, action: Formula, reward: float, after: FeatureState
    ) -> None:
        chosen = before.actions[action]
        self.replay.append(FeatureTransition.of(self.network, chosen, reward, after))
        self.train(1)
