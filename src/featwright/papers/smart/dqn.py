"""Deep Q-learning as in SMART's section III-C1, with a mask on the actions."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from featwright.papers.smart.dqn_network import QNetwork, State, q_values
from featwright.papers.smart.replay import Learning, Replay
from featwright.papers.weights import Weights

# Rewards are a few hundredths, which one step of Adam would overshoot.
REWARD_SCALE = 10.0
# Each step of the environment costs a cross-validation, so it is learnt from several times.
_UPDATES_PER_STEP = 8


class Observation(NamedTuple):
    """The sum of the concept vectors, and the actions allowed: none at the end of an episode."""

    concepts: Counter[str]
    actions: Sequence[str]


class Transition(NamedTuple):
    state: State
    action: np.int32
    reward: np.float32
    next_state: State
    next_mask: NDArray[np.bool_]


class DQN(Replay):
    """An agent that chooses a class of operators."""

    network: QNetwork

    def __init__(self, network: QNetwork, learning: Learning, seed: int) -> None:
        super().__init__(network, loss, learning, seed)

    def act(self, seen: Observation, epsilon: float) -> str:
        """ε-greedy among the allowed actions. Ties are broken at random."""
        shuffled = [seen.actions[place] for place in self._rng.permutation(len(seen.actions))]
        if self._rng.random() < epsilon:
            return shuffled[0]
        return max(shuffled, key=self.network.values(seen.concepts).__getitem__)

    def learn(self, before: Observation, action: str, reward: float, after: Observation) -> None:
        network = self.network
        self.replay.append(
            Transition(
                network.state(before.concepts),
                np.int32(network.actions.index(action)),
                np.float32(reward * REWARD_SCALE),
                network.state(after.concepts),
                network.mask(after.actions),
            )
        )
        self.rehearse(_UPDATES_PER_STEP)


def loss(xp: Any, weights: Weights, target: Weights, batch: Transition, discount: float) -> Any:
    """Equation 4, with the maximum over the allowed actions. Nothing follows an episode's end."""
    later = xp.where(batch.next_mask, q_values(xp, target, batch.next_state), -xp.inf).max(axis=1)
    wanted = batch.reward + discount * xp.where(batch.next_mask.any(axis=1), later, 0.0)
    values = q_values(xp, weights, batch.state)
    return xp.square(wanted - values[xp.arange(len(values)), batch.action]).mean()
