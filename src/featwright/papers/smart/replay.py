"""What both of SMART's agents learn with: a replay buffer, and a target network that lags."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from featwright.errors import import_extra
from featwright.papers.weights import Weights

# From the array module, the weights, the target network's, a batch and the discount.
Loss = Callable[[Any, Weights, Weights, Any, float], Any]


@dataclass(frozen=True)
class Learning:
    """`Smart` documents these."""

    discount: float
    learning_rate: float
    batch_size: int
    replay_size: int
    target_every: int


class Replay:
    """`network` is a dataclass with `weights`, and a transition is a named tuple of arrays."""

    def __init__(self, network: Any, loss: Loss, learning: Learning, seed: int) -> None:
        self.network = self.target = network
        self.learning = learning
        self.replay: deque[Any] = deque(maxlen=learning.replay_size)
        self._rng, self._steps = np.random.default_rng(seed), 0
        start, self._update = _optimiser(loss)
        self._moments = start(network.weights)

    def rehearse(self, updates: int) -> float:
        """Some steps of Adam on uniform draws from the buffer. Returns their mean loss."""
        learning = self.learning
        (weights, self._moments), losses = self._update(
            (self.network.weights, self._moments),
            self.target.weights,
            self._batches(updates),
            float(learning.discount),
            float(learning.learning_rate),
        )
        arrays = {name: np.asarray(array) for name, array in weights.items()}
        self.network = replace(self.network, weights=arrays)
        self._steps += 1
        if self._steps % learning.target_every == 0:
            self.target = self.network
        return float(np.mean(losses))

    def _batches(self, updates: int) -> Any:
        """Each field is [update, draw, ...]."""
        shape = (updates, self.learning.batch_size)
        drawn = [self.replay[place] for place in self._rng.choice(len(self.replay), np.prod(shape))]
        fields = map(np.array, zip(*drawn, strict=True))
        return drawn[0]._make(field.reshape(shape + field.shape[1:]) for field in fields)


@cache
def _optimiser(loss: Loss) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Adam's starting state, and a compiled run of its steps over a stack of batches."""
    jax, optax = import_extra("jax", "train"), import_extra("optax", "train")
    adam, with_gradient = optax.scale_by_adam(), jax.value_and_grad(loss, argnums=1)

    def update(start: Any, target: Weights, batches: Any, discount: float, rate: float) -> Any:
        def step(carried: Any, batch: Any) -> Any:
            weights, moments = carried
            value, gradients = with_gradient(jax.numpy, weights, target, batch, discount)
            directions, moments = adam.update(gradients, moments)
            return (jax.tree.map(lambda w, d: w - rate * d, weights, directions), moments), value

        return jax.lax.scan(step, start, batches)

    return jax.jit(adam.init), jax.jit(update)
