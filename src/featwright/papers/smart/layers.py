"""The fully connected network that both of SMART's agents have, with its gradient and Adam.

It is plain NumPy, since importing JAX and compiling these few products takes longer than a search.
"""

from typing import Any

import numpy as np

from featwright.kinds import Singles
from featwright.papers.weights import Weights

_LAYERS = ("input", "hidden", "output")
_LEAK = 0.1
_MEAN_DECAY, _SQUARE_DECAY = 0.9, 0.999


def initial_layers(inputs: int, hidden: int, outputs: int, rng: np.random.Generator) -> Weights:
    """Make weights whose outer layers are 0, so an input or output never trained is inert."""
    weights = {
        "input": np.zeros((inputs, hidden)),
        "input_bias": rng.normal(0, 0.5, hidden),
        "hidden": rng.normal(0, hidden**-0.5, (hidden, hidden)),
        "hidden_bias": np.zeros(hidden),
        "output": np.zeros((hidden, outputs)),
        "output_bias": np.zeros(outputs),
    }
    return {name: array.astype(np.float32) for name, array in weights.items()}


def through_layers(weights: Weights, inputs: Singles) -> Singles:
    """[..., output] from [..., input]."""
    return _activations(weights, inputs)[-1]


def _activations(weights: Weights, inputs: Singles) -> list[Singles]:
    """What each layer receives, and then the outputs."""
    found = [inputs]
    for layer in _LAYERS:
        sums = found[-1] @ weights[layer] + weights[f"{layer}_bias"]
        found.append(sums if layer == "output" else np.maximum(sums, _LEAK * sums))
    return found


def squared_error(
    weights: Weights, inputs: Singles, chosen: Any, wanted: Any
) -> tuple[float, Weights]:
    """The mean squared miss of each row's `chosen` output, and its gradient in the weights."""
    *received, outputs = _activations(weights, inputs)
    places = np.arange(len(inputs)), chosen
    misses, slopes = outputs[places] - wanted, np.zeros_like(outputs)
    slopes[places] = 2 * misses / len(misses)
    gradient: Weights = {}
    for layer, given in zip(_LAYERS[::-1], received[::-1], strict=True):
        gradient |= {layer: given.T @ slopes, f"{layer}_bias": slopes.sum(axis=0)}
        if layer != "input":
            slopes = slopes @ weights[layer].T
            slopes = np.where(given > 0, slopes, _LEAK * slopes)
    return float(np.square(misses).mean()), gradient


class Adam:
    """Kingma and Ba's optimiser. It never changes the weights that it is given."""

    def __init__(self, weights: Weights) -> None:
        self._means = {name: np.zeros_like(array) for name, array in weights.items()}
        self._squares = {name: np.zeros_like(array) for name, array in weights.items()}
        self._steps = 0

    def step(self, weights: Weights, gradient: Weights, rate: float) -> Weights:
        self._steps += 1
        rate *= (1 - _SQUARE_DECAY**self._steps) ** 0.5 / (1 - _MEAN_DECAY**self._steps)
        moved = {}
        for name, array in weights.items():
            mean, square = self._means[name], self._squares[name]
            mean += (1 - _MEAN_DECAY) * (gradient[name] - mean)
            square += (1 - _SQUARE_DECAY) * (np.square(gradient[name]) - square)
            moved[name] = array - rate * mean / (np.sqrt(square) + 1e-8)
        return moved
