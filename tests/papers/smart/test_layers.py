"""The network's gradient and its optimiser, against JAX's and Optax's."""

import numpy as np
import pytest

from featwright.papers.smart.layers import Adam, initial_layers, squared_error

RNG = np.random.default_rng(0)
WEIGHTS = {
    name: RNG.normal(size=array.shape).astype(np.float32)
    for name, array in initial_layers(5, 4, 3, RNG).items()
}
INPUTS = RNG.normal(size=(8, 5)).astype(np.float32)
CHOSEN, WANTED = RNG.integers(3, size=8), RNG.normal(size=8)


def test_steps_of_training_are_those_of_automatic_differentiation():
    jax, optax = pytest.importorskip("jax"), pytest.importorskip("optax")

    def error(weights):
        hidden = INPUTS
        for layer in ("input", "hidden"):
            hidden = jax.nn.leaky_relu(hidden @ weights[layer] + weights[f"{layer}_bias"], 0.1)
        outputs = hidden @ weights["output"] + weights["output_bias"]
        return ((outputs[np.arange(8), CHOSEN] - WANTED) ** 2).mean()

    @jax.jit
    def step(weights, moments):
        value, gradient = jax.value_and_grad(error)(weights)
        moves, moments = optax.adam(0.01).update(gradient, moments)
        return value, gradient, optax.apply_updates(weights, moves), moments

    ours, adam, theirs, moments = WEIGHTS, Adam(WEIGHTS), WEIGHTS, optax.adam(0.01).init(WEIGHTS)
    for _ in range(5):
        value, gradient = squared_error(ours, INPUTS, CHOSEN, WANTED)
        ours = adam.step(ours, gradient, 0.01)
        their_value, their_gradient, theirs, moments = step(theirs, moments)
        assert value == pytest.approx(float(their_value), rel=1e-4)
        for name in WEIGHTS:
            np.testing.assert_allclose(gradient[name], their_gradient[name], rtol=1e-3, atol=1e-4)
            np.testing.assert_allclose(ours[name], theirs[name], atol=1e-5)
