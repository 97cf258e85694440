"""SMART's Q-network. Its inputs and outputs have names, so it moves from table to table."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from featwright.papers.weights import AGENT, SavableNetwork, Weights, WeightsFile

State = NDArray[np.float32]

HIDDEN = 64
_LEAK = 0.1


def through_layers(xp: Any, weights: Weights, inputs: Any) -> Any:
    """The fully connected network of both of SMART's agents, in NumPy or JAX."""
    hidden = inputs
    for layer in ("input", "hidden"):
        hidden = hidden @ weights[layer] + weights[f"{layer}_bias"]
        hidden = xp.maximum(hidden, _LEAK * hidden)
    return hidden @ weights["output"] + weights["output_bias"]


def initial_layers(inputs: int, hidden: int, outputs: int, rng: np.random.Generator) -> Weights:
    """The outer layers start at 0, so an input or an output never met in training is inert."""
    weights = {
        "input": np.zeros((inputs, hidden)),
        "input_bias": rng.normal(0, 0.5, hidden),
        "hidden": rng.normal(0, hidden**-0.5, (hidden, hidden)),
        "hidden_bias": np.zeros(hidden),
        "output": np.zeros((hidden, outputs)),
        "output_bias": np.zeros(outputs),
    }
    return {name: array.astype(np.float32) for name, array in weights.items()}


def q_values(xp: Any, weights: Weights, states: Any) -> Any:
    """Q(s, a) for each action."""
    # A table may have one date and four hundred numbers; the log keeps both in range.
    return through_layers(xp, weights, xp.log1p(states))


@dataclass(frozen=True, eq=False, repr=False)
class QNetwork(SavableNetwork):
    """A fully connected network from counts of `concepts` to a value for each of `actions`."""

    concepts: tuple[str, ...]
    actions: tuple[str, ...]
    weights: Weights

    @classmethod
    def untrained(cls, concepts: Sequence[str], actions: Sequence[str], seed: int = 0) -> Self:
        weights = initial_layers(len(concepts), HIDDEN, len(actions), np.random.default_rng(seed))
        return cls(tuple(concepts), tuple(actions), weights)

    def extended(self, concepts: Iterable[str], actions: Iterable[str]) -> Self:
        """The same network, with an inert input or output for each name that it lacks."""
        inputs = tuple(dict.fromkeys([*self.concepts, *concepts]))
        outputs = tuple(dict.fromkeys([*self.actions, *actions]))
        rows, columns = (0, len(inputs) - len(self.concepts)), (0, len(outputs) - len(self.actions))
        padding = {"input": (rows, (0, 0)), "output": ((0, 0), columns), "output_bias": (columns,)}
        padded = {name: np.pad(self.weights[name], widths) for name, widths in padding.items()}
        return type(self)(inputs, outputs, self.weights | padded)

    def state(self, concepts: Counter[str]) -> State:
        return np.array([concepts[name] for name in self.concepts], dtype=np.float32)

    def mask(self, actions: Collection[str]) -> NDArray[np.bool_]:
        return np.array([name in actions for name in self.actions])

    def values(self, concepts: Counter[str]) -> dict[str, float]:
        """What it expects of each action, for a table with these counts of concepts."""
        values = q_values(np, self.weights, self.state(concepts))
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
