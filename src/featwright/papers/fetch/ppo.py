"""Training FETCH's policy with JAX: PPO (Equations 5 to 9), and imitation of a teacher."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from featwright.papers.fetch import network
from featwright.papers.fetch.experience import Experience, Lesson
from featwright.papers.fetch.state import FORBIDDEN
from featwright.papers.weights import Weights

_MINIBATCHES = 4

_ADAM = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam())


def ppo_loss(weights: Weights, batch: Experience, clip: float, entropy: float) -> Any:
    """The negated objective, with a ratio for each column's action."""
    state = batch.state
    every = network.log_probabilities(jnp, weights, state)
    shares = batch.shares[:, None] * state.observation.present / state.observation.present.sum()
    taken = every[jnp.arange(len(every)), batch.moves, batch.partners]
    log_ratio = jnp.where(shares > 0, taken - batch.log_probabilities, 0).clip(-20, 20)
    ratio, advantages = jnp.exp(log_ratio), batch.advantages
    objective = jnp.minimum(ratio * advantages, ratio.clip(1 - clip, 1 + clip) * advantages)
    # Measured against blind choice, or a move would earn entropy for merely having many partners.
    surprise = jnp.where(state.prior > FORBIDDEN, state.prior - every, 0)
    objective += entropy * (jnp.exp(every) * surprise).sum(axis=(1, 2))
    return -(shares * objective).sum()


def imitation_loss(weights: Weights, lesson: Lesson) -> Any:
    """Cross-entropies with the teacher's best candidates and its actions, less blind choice's."""
    state, seen = lesson.state, lesson.state.observation
    tokens = network.encode(jnp, weights, seen)
    logits = network.point(jnp, weights, seen, tokens)
    total = network.against_nothing(jnp, logits, network.valid_pairs(state))
    ranking = (total - (lesson.best * logits).sum(axis=(1, 2, 3))).mean()
    every = network.decode(jnp, weights, state, tokens, logits)
    surprise = jnp.where(state.prior > FORBIDDEN, state.prior - every, 0)
    return ranking + (lesson.actions * surprise).sum() / seen.present.sum()


_ppo_gradient = jax.jit(jax.grad(ppo_loss))
_imitation_gradient = jax.jit(jax.value_and_grad(imitation_loss))


@jax.jit
def _add(total: Any, gradient: Any, share: float) -> Any:
    return jax.tree.map(lambda a, b: a + share * b, total, gradient)


@jax.jit
def _descend(weights: Any, moments: Any, gradient: Any, rate: float) -> tuple[Any, Any]:
    direction, moments = _ADAM.update(gradient, moments)
    return _add(weights, direction, -rate), moments


class Learner:
    """A policy's weights, and Adam's memory of their gradients."""

    def __init__(self, weights: Weights, moments: Sequence[Any] = ()) -> None:
        self._zeros = jax.device_put({name: np.zeros_like(w) for name, w in weights.items()})
        self._weights, self._moments = jax.device_put(weights), jax.jit(_ADAM.init)(weights)
        if moments:
            self._moments = jax.tree.unflatten(jax.tree.structure(self._moments), moments)

    @property
    def weights(self) -> Weights:
        return {name: np.array(array) for name, array in self._weights.items()}

    @property
    def moments(self) -> list[Any]:
        return [np.array(array) for array in jax.tree.leaves(self._moments)]

    def reinforce(
        self,
        batches: Sequence[Experience],
        *,
        rate: float,
        clip: float,
        entropy: float,
        lessons: Sequence[Lesson] = (),
    ) -> None:
        """One PPO update. `lessons` are rehearsed with it, so that they are not forgotten."""
        # A state that many plans stood in, such as the first, is in every minibatch.
        common = [batch for batch in batches if np.count_nonzero(batch.shares) > 1]
        single = [batch for batch in batches if np.count_nonzero(batch.shares) <= 1]
        for number in range(_MINIBATCHES):
            total = self._imitation(lessons[number::_MINIBATCHES])[1]
            for part, share in ((common, 1.0), (single[number::_MINIBATCHES], _MINIBATCHES)):
                for batch in part:
                    gradient = _ppo_gradient(self._weights, batch, clip, entropy)
                    total = _add(total, gradient, float(share))
            self._weights, self._moments = _descend(self._weights, self._moments, total, rate)

    def imitate(self, lessons: Sequence[Lesson], *, rate: float) -> float:
        """One step towards the teacher. Returns the loss before it."""
        loss, gradient = self._imitation(lessons)
        self._weights, self._moments = _descend(self._weights, self._moments, gradient, rate)
        return loss

    def _imitation(self, lessons: Sequence[Lesson]) -> tuple[float, Any]:
        mean, total = 0.0, self._zeros
        for lesson in lessons:
            loss, gradient = _imitation_gradient(self._weights, lesson)
            mean, total = mean + float(loss) / len(lessons), _add(total, gradient, 1 / len(lessons))
        return mean, total
