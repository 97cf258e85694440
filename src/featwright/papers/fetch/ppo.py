"""Train FETCH's policy by PPO (Appendix A.3), and by imitation of a teacher."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from featwright.errors import import_extra
from featwright.kinds import Floats, Singles
from featwright.papers.fetch import policy
from featwright.papers.fetch.state import FORBIDDEN, State
from featwright.papers.weights import Weights

_MINIBATCHES = 4
# The share of the baseline that one epoch hands on to the next.
_MEMORY = 0.5


class ReturnBaseline:
    """Appendix A.3's baseline: the moving average of past returns at each step."""

    def __init__(self, discount: float) -> None:
        self._discount = discount
        self._average: Floats | None = None

    def advantages(self, rewards: Floats) -> Floats:
        """Turn [step, worker] rewards into advantages of size about 1, whatever their unit."""
        returns = np.array(rewards, dtype=np.float64)
        for step in reversed(range(len(returns) - 1)):
            returns[step] += self._discount * returns[step + 1]
        mean = returns.mean(axis=1, keepdims=True)
        average = mean if self._average is None else self._average
        self._average = _MEMORY * average + (1 - _MEMORY) * mean
        advantages = returns - average
        rounding = 1e-9 * np.abs(returns).max() + 1e-300
        return advantages / (np.sqrt(np.mean(advantages**2)) + rounding)


class Experience(NamedTuple):
    """The actions that were sampled in one padded state.

    Attributes:
        moves: [worker, member].
        partners: [worker, member].
        log_probabilities: [worker, member], under the policy that sampled them.
        advantages: [worker, member].
        shares: [worker]: its weight in the epoch; 0 for a worker that was in another state.
        anchor: [member, move, partner]: the log-probabilities that entropy is measured against.
    """

    state: State
    moves: Any
    partners: Any
    log_probabilities: Any
    advantages: Any
    shares: Any
    anchor: Any


def ppo_loss(
    xp: ModuleType, weights: Weights, batch: Experience, clip: float, entropy: float
) -> Any:
    """Equation 9, negated, with a ratio for each member's action."""
    state = batch.state
    every = policy.log_probabilities(xp, weights, state)
    shares = batch.shares[:, None] * state.observation.present / state.observation.present.sum()
    taken = every[xp.arange(len(every)), batch.moves, batch.partners]
    log_ratio = xp.where(shares > 0, taken - batch.log_probabilities, 0).clip(-20, 20)
    ratio = xp.exp(log_ratio)  # Equation 5
    clipped = ratio.clip(1 - clip, 1 + clip) * batch.advantages  # Equations 6 and 7
    objective = xp.minimum(ratio * batch.advantages, clipped)  # Equation 8
    # Plain entropy would reward a move for having many partners, and undo any pre-training.
    surprise = xp.where(state.prior > FORBIDDEN, batch.anchor - every, 0)
    objective += entropy * (xp.exp(every) * surprise).sum(axis=(1, 2))
    return -(shares * objective).sum()


class Lesson(NamedTuple):
    """What pre-training's teacher would do in one padded state.

    Attributes:
        best: [view, binary operator, left, right]: the chance of being a view's best candidate.
            What is short of 1 is the chance that none is of any use.
        actions: [member, move, partner]: the chance of each action.
    """

    state: State
    best: Any
    actions: Any


def imitation_loss(xp: ModuleType, weights: Weights, lesson: Lesson) -> Any:
    """Cross-entropies with the teacher's best candidates and its actions, less blind choice's."""
    state, seen = lesson.state, lesson.state.observation
    tokens = policy.encode(xp, weights, seen)
    logits = policy.point(xp, weights, seen, tokens)
    total = policy.log_total_odds(xp, logits, policy.valid_pairs(state))
    ranking = (total - (lesson.best * logits).sum(axis=(1, 2, 3))).mean()
    every = policy.decode(xp, weights, state, tokens, logits)
    surprise = xp.where(state.prior > FORBIDDEN, state.prior - every, 0)
    return ranking + (lesson.actions * surprise).sum() / seen.present.sum()


class PPOLearner:
    """A policy's weights, and Adam's moments of their gradients. It needs JAX.

    Adam gets the weights as one vector, since JAX takes seconds to compile it for each layer.
    """

    def __init__(self, weights: Weights, moments: Sequence[Any] = ()) -> None:
        self._jax = jax = import_extra("jax", "train")
        self._compiled = _compile(jax, import_extra("optax", "train"))
        self._weights = _joined(np, weights)
        self._moments = self._compiled.start(self._weights)
        if moments:
            self._moments = jax.tree.unflatten(jax.tree.structure(self._moments), moments)

    @property
    def weights(self) -> Weights:
        return _parted(self._weights)

    @property
    def moments(self) -> list[Any]:
        return [np.array(array) for array in self._jax.tree.leaves(self._moments)]

    def reinforce(
        self,
        batches: Sequence[Experience],
        *,
        rate: float,
        clip: float,
        entropy: float,
        lessons: Sequence[Lesson] = (),
    ) -> None:
        """Lines 15 to 17 of Algorithm 1. `lessons` are rehearsed, so as not to be forgotten."""
        # A state that many workers stood in, such as the first, is in every minibatch.
        common = [batch for batch in batches if np.count_nonzero(batch.shares) > 1]
        single = [batch for batch in batches if np.count_nonzero(batch.shares) <= 1]
        for number in range(_MINIBATCHES):
            _, total = self._imitation(lessons[number::_MINIBATCHES])
            for part, share in ((common, 1.0), (single[number::_MINIBATCHES], _MINIBATCHES)):
                for batch in part:
                    _, gradient = self._compiled.ppo(self._weights, batch, clip, entropy)
                    total += share * np.asarray(gradient)
            self._descend(total, rate)

    def imitate(self, lessons: Sequence[Lesson], *, rate: float) -> float:
        """Take one step towards the teacher, and return the loss before it."""
        loss, gradient = self._imitation(lessons)
        self._descend(gradient, rate)
        return loss

    def _imitation(self, lessons: Sequence[Lesson]) -> tuple[float, Singles]:
        """The mean loss and its gradient."""
        mean, total = 0.0, np.zeros_like(self._weights)
        for lesson in lessons:
            loss, gradient = self._compiled.imitation(self._weights, lesson)
            mean += float(loss) / len(lessons)
            total += np.asarray(gradient) / len(lessons)
        return mean, total

    def _descend(self, gradient: Singles, rate: float) -> None:
        direction, self._moments = self._compiled.adam(gradient, self._moments)
        self._weights = self._weights - rate * np.asarray(direction)


def _joined(xp: ModuleType, weights: Weights) -> Any:
    return xp.concatenate([weights[name].ravel() for name in policy.SHAPES])


def _parted(vector: Any) -> Weights:
    ends = np.cumsum([0, *map(np.prod, policy.SHAPES.values())])
    places = zip(policy.SHAPES.items(), ends, ends[1:], strict=False)
    return {name: vector[start:end].reshape(shape) for (name, shape), start, end in places}


class _CompiledSteps:
    def __init__(self, jax: ModuleType, optax: ModuleType) -> None:
        # Harder optimising takes seconds, and makes these no faster.
        jit = partial(jax.jit, compiler_options={"xla_backend_optimization_level": 1})

        def with_gradient(loss: Callable[..., Any]) -> Any:
            def of_vector(vector: Any, *arguments: Any) -> tuple[Any, Any]:
                value, slopes = jax.value_and_grad(loss, 1)(jax.numpy, _parted(vector), *arguments)
                return value, _joined(jax.numpy, slopes)

            return jit(of_vector)

        adam = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam())
        self.start, self.adam = jit(adam.init), jit(adam.update)
        self.ppo, self.imitation = with_gradient(ppo_loss), with_gradient(imitation_loss)


_compile = cache(_CompiledSteps)
