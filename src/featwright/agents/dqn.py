"""Deep Q-learning as in SMART's section III-C1, with a mask on the actions."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from featwright.agents.dqn_network import QNetwork, State, q_values
from featwright.agents.weights import Weights
from featwright.errors import import_extra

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


@dataclass(frozen=True)
class Learning:
    """`Smart` documents these."""

    discount: float
    learning_rate: float
    batch_size: int
    replay_size: int
    target_every: int


class DQN:
    """A main network, a target network that follows it late, and a replay buffer."""

    def __init__(self, network: QNetwork, learning: Learning, seed: int) -> None:
        self.network = self.target = network
        self.replay: deque[Transition] = deque(maxlen=learning.replay_size)
        self._learning, self._rng, self._steps = learning, np.random.default_rng(seed), 0
        start, self._update = _optimiser()
        self._moments = start(network.weights)

    def act(self, seen: Observation, epsilon: float) -> str:
        """ε-greedy among the allowed actions. Ties are broken at random."""
        shuffled = [seen.actions[place] for place in self._rng.permutation(len(seen.actions))]
        if self._rng.random() < epsilon:
            return shuffled[0]
        return max(shuffled, key=self.network.values(seen.concepts).__getitem__)

    def learn(self, before: Observation, action: str, reward: float, after: Observation) -> None:
        network, learning = self.network, self._learning
        self.replay.append(
            Transition(
                network.state(before.concepts),
                np.int32(network.actions.index(action)),
                np.float32(reward * REWARD_SCALE),
                network.state(after.concepts),
                network.mask(after.actions),
            )
        )
        weights, self._moments = self._update(
            (network.weights, self._moments),
            self.target.weights,
            self._batches(),
            float(learning.discount),
            float(learning.learning_rate),
        )
        self.network = replace(network, weights={k: np.asarray(v) for k, v in weights.items()})
        self._steps += 1
        if self._steps % learning.target_every == 0:
            self.target = self.network

    def _batches(self) -> Transition:
        """Uniform draws from the buffer; each field is [update, draw, ...]."""
        shape = (_UPDATES_PER_STEP, self._learning.batch_size)
        drawn = [self.replay[place] for place in self._rng.choice(len(self.replay), np.prod(shape))]
        fields = map(np.array, zip(*drawn, strict=True))
        return Transition._make(field.reshape(shape + field.shape[1:]) for field in fields)


def loss(xp: Any, weights: Weights, target: Weights, batch: Transition, discount: float) -> Any:
    """Equation 4, with the maximum over the allowed actions. Nothing follows an episode's end."""
    later = xp.where(batch.next_mask, q_values(xp, target, batch.next_state), -xp.inf).max(axis=1)
    wanted = batch.reward + discount * xp.where(batch.next_mask.any(axis=1), later, 0.0)
    values = q_values(xp, weights, batch.state)
    return xp.square(wanted - values[xp.arange(len(values)), batch.action]).mean()


@cache
def _optimiser() -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Adam's starting state, and a compiled run of its steps over a stack of batches."""
    jax, optax = import_extra("jax", "train"), import_extra("optax", "train")
    adam = optax.scale_by_adam()

    def update(
        start: Any, target: Weights, batches: Transition, discount: float, learning_rate: float
    ) -> Any:
        def step(carried: Any, batch: Transition) -> Any:
            weights, moments = carried
            gradients = jax.grad(loss, argnums=1)(jax.numpy, weights, target, batch, discount)
            directions, moments = adam.update(gradients, moments)
            moved = jax.tree.map(lambda w, d: w - learning_rate * d, weights, directions)
            return (moved, moments), None

        return jax.lax.scan(step, start, batches)[0]

    return jax.jit(adam.init), jax.jit(update)
