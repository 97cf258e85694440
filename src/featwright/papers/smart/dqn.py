"""Deep Q-learning as in SMART's section III-C1, with a mask on the actions."""

from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from featwright.kinds import Singles
from featwright.papers.smart.environment import ConceptState
from featwright.papers.smart.layers import Adam, initial_layers, squared_error, through_layers
from featwright.papers.weights import AGENT, SavableNetwork, Weights, WeightsFile

# It takes the main network's weights, the target network's, a batch and the discount. It gives the
# loss, and its gradient in the first.
Loss: TypeAlias = Callable[[Weights, Weights, Any, float], tuple[float, Weights]]

# Rewards are a few hundredths, which one step of Adam would overshoot.
REWARD_SCALE = 10.0
# Each step of the environment costs a cross-validation, so it is learnt from several times.
_UPDATES_PER_STEP = 8
_HIDDEN = 64


@dataclass(frozen=True)
class QLearningSettings:
    """The settings of `Smart` that concern learning."""

    discount: float  # γ, the weight of later rewards
    learning_rate: float  # Adam's step size
    batch_size: int  # transitions in each update
    replay_size: int  # transitions that the replay buffer holds
    target_every: int  # steps between copies of the main network to the target network


@dataclass(frozen=True, eq=False, repr=False)
class QNetwork(SavableNetwork):
    """A fully connected network from counts of `concepts` to a value for each of `actions`."""

    concepts: tuple[str, ...]
    actions: tuple[str, ...]
    weights: Weights

    @classmethod
    def untrained(cls, concepts: Sequence[str], actions: Sequence[str], seed: int = 0) -> Self:
        weights = initial_layers(len(concepts), _HIDDEN, len(actions), np.random.default_rng(seed))
        return cls(tuple(concepts), tuple(actions), weights)

    def extended(self, concepts: Iterable[str], actions: Iterable[str]) -> Self:
        """The same network, with an inert input or output for each name that it lacks."""
        inputs = tuple(dict.fromkeys([*self.concepts, *concepts]))
        outputs = tuple(dict.fromkeys([*self.actions, *actions]))
        rows, columns = (0, len(inputs) - len(self.concepts)), (0, len(outputs) - len(self.actions))
        padding = {"input": (rows, (0, 0)), "output": ((0, 0), columns), "output_bias": (columns,)}
        padded = {name: np.pad(self.weights[name], widths) for name, widths in padding.items()}
        return type(self)(inputs, outputs, self.weights | padded)

    def state(self, concepts: Counter[str]) -> Singles:
        # A table may have one date and four hundred numbers; the log keeps both in range.
        return np.log1p([concepts.get(name, 0) for name in self.concepts], dtype=np.float32)

    def mask(self, actions: Collection[str]) -> NDArray[np.bool_]:
        return np.array([name in actions for name in self.actions])

    def values(self, concepts: Counter[str]) -> dict[str, float]:
        """Q(s, a) for each action, at a table with these counts of concepts."""
        values = through_layers(self.weights, self.state(concepts))
        return dict(zip(self.actions, values.tolist(), strict=True))

    def to_file(self) -> WeightsFile:
        metadata = {"chooses": "classes", "concepts": self.concepts, "actions": self.actions}
        return WeightsFile(AGENT, self.weights, metadata)

    @classmethod
    def from_file(cls, file: WeightsFile) -> Self:
        concepts, actions = file.names("concepts"), file.names("actions")
        return cls(concepts, actions, file.weights_like(cls.untrained(concepts, actions).weights))

    def __repr__(self) -> str:
        return f"<SMART agent: {len(self.concepts)} concepts, {len(self.actions)} actions>"


class Transition(NamedTuple):
    state: Singles
    action: np.int32
    reward: np.float32
    next_state: Singles
    next_mask: NDArray[np.bool_]


def loss(
    weights: Weights, target: Weights, batch: Transition, discount: float
) -> tuple[float, Weights]:
    """Equation 4, with the maximum over the valid actions. Nothing follows an episode's end."""
    later = np.where(batch.next_mask, through_layers(target, batch.next_state), -np.inf).max(axis=1)
    wanted = batch.reward + discount * np.where(batch.next_mask.any(axis=1), later, 0.0)
    return squared_error(weights, batch.state, batch.action, wanted)


class QLearner:
    """What both agents learn with: a replay buffer, and a target network that lags.

    `network` is a dataclass with `weights`, and a transition is a named tuple of arrays.
    """

    def __init__(self, network: Any, loss: Loss, settings: QLearningSettings, seed: int) -> None:
        self.network = self.target = network
        self.settings = settings
        self.replay: deque[Any] = deque(maxlen=settings.replay_size)
        self._rng, self._steps = np.random.default_rng(seed), 0
        self._loss, self._adam = loss, Adam(network.weights)

    def train(self, updates: int) -> None:
        """Take steps of Adam on uniform draws from the buffer."""
        settings, weights = self.settings, self.network.weights
        for places in self._rng.choice(len(self.replay), (updates, settings.batch_size)):
            drawn = [self.replay[place] for place in places]
            batch = drawn[0]._make(map(np.array, zip(*drawn, strict=True)))
            _, gradient = self._loss(weights, self.target.weights, batch, settings.discount)
            weights = self._adam.step(weights, gradient, settings.learning_rate)
        self.network = replace(self.network, weights=weights)
        self._steps += 1
        if self._steps % settings.target_every == 0:
            self.target = self.network


class DQN(QLearner):
    """The paper's agent, which chooses a class of transformations."""

    network: QNetwork

    def __init__(self, network: QNetwork, settings: QLearningSettings, seed: int) -> None:
        super().__init__(network, loss, settings, seed)

    def act(self, state: ConceptState, epsilon: float) -> str:
        """Choose ε-greedily among the valid actions. Ties are broken at random."""
        shuffled = [state.actions[place] for place in self._rng.permutation(len(state.actions))]
        if self._rng.random() < epsilon:
            return shuffled[0]
        return max(shuffled, key=self.network.values(state.concepts).__getitem__)

    def learn(self, before: ConceptState, action: str, reward: float, after: ConceptState) -> None:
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
        self.train(_UPDATES_PER_STEP)
