"""Deep Q-learning where an action is one feature."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from featwright.kinds import Singles
from featwright.papers.smart.feature_network import Facts, FeatureNetwork, feature_values
from featwright.papers.smart.replay import Learning, Replay
from featwright.papers.weights import Weights

# Of the next state's candidates, a transition keeps this many: those that screening ranks first.
LOOKAHEAD = 24
# Rewards are squashed beyond this share of the error, or a few tables would teach everything.
_TYPICAL_REWARD = 0.01
_DECAY = 0.002
# A search gives a few dozen noisy rewards, which must not undo those of pre-training.
_FINE_TUNING = 0.1


class Offer(NamedTuple):
    """The features that may be added, each with its facts: none at the end of an episode."""

    actions: Mapping[Any, Facts]


class Step(NamedTuple):
    """`following` is [LOOKAHEAD, fact], of which the first `offered` are real."""

    chosen: Singles
    reward: np.float32
    following: Singles
    offered: Any

    @classmethod
    def of(cls, network: FeatureNetwork, chosen: Facts, reward: float, after: Offer) -> "Step":
        following = network.described([*after.actions.values()][:LOOKAHEAD])
        padded = np.pad(following, ((0, LOOKAHEAD - len(following)), (0, 0)))
        return cls(
            network.described([chosen])[0], np.float32(reward), padded, np.int32(len(following))
        )


def loss(xp: Any, weights: Weights, target: Weights, batch: Step, discount: float) -> Any:
    """Equation 4, where what follows is worth at least 0, since a step can be undone."""
    is_real = xp.arange(LOOKAHEAD) < batch.offered[:, None]
    later = xp.maximum(feature_values(xp, target, batch.following) * is_real, 0).max(axis=1)
    wanted = xp.arcsinh(batch.reward / _TYPICAL_REWARD) + discount * later
    error = xp.square(wanted - feature_values(xp, weights, batch.chosen)).mean()
    return error + _DECAY * sum(xp.square(weights[name]).sum() for name in ("input", "hidden"))


class FeatureDQN(Replay):
    """A trained network at work on one table, where it goes on learning slowly."""

    network: FeatureNetwork

    def __init__(self, network: FeatureNetwork, learning: Learning, seed: int) -> None:
        slowly = replace(learning, learning_rate=_FINE_TUNING * learning.learning_rate)
        super().__init__(network, loss, slowly, seed)

    def act(self, seen: Offer, epsilon: float) -> Hashable:
        """ε-greedy."""
        features = [*seen.actions]
        if self._rng.random() < epsilon:
            return features[self._rng.integers(len(features))]
        return features[self.network.values([*seen.actions.values()]).argmax()]

    def learn(self, before: Offer, action: Hashable, reward: float, after: Offer) -> None:
        self.replay.append(Step.of(self.network, before.actions[action], reward, after))
        self.rehearse(1)
