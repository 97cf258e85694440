"""What a policy learns from: its own rewarded actions, and a teacher's lessons."""

from typing import Any, NamedTuple

import numpy as np

from featwright.kinds import Floats
from featwright.papers.fetch.state import State


class Experience(NamedTuple):
    """The plans that were sampled in one padded state.

    Attributes:
        moves: [plan, column].
        partners: [plan, column].
        log_probabilities: [plan, column], under the policy that sampled them.
        advantages: [plan, column].
        shares: [plan]: its weight in the epoch; 0 for a plan that was in another state.
    """

    state: State
    moves: Any
    partners: Any
    log_probabilities: Any
    advantages: Any
    shares: Any


class Lesson(NamedTuple):
    """What a teacher would do in one padded state.

    Attributes:
        best: [view, binary operator, left, right]: the chance of being a view's best candidate.
            What is short of 1 is the chance that none is of any use.
        actions: [column, move, partner]: the chance of each action.
    """

    state: State
    best: Any
    actions: Any


class Baseline:
    """The moving average of past returns at each step (Appendix A.3)."""

    def __init__(self, discount: float, memory: float = 0.5) -> None:
        self._discount, self._memory = discount, memory
        self._average: Floats | None = None

    def advantages(self, rewards: Floats) -> Floats:
        """From [step, plan] rewards to advantages of size about 1, whatever the metric's unit."""
        returns = np.array(rewards, dtype=np.float64)
        for step in reversed(range(len(returns) - 1)):
            returns[step] += self._discount * returns[step + 1]
        mean = returns.mean(axis=1, keepdims=True)
        average = mean if self._average is None else self._average
        self._average = self._memory * average + (1 - self._memory) * mean
        surprise = returns - average
        rounding = 1e-9 * np.abs(returns).max() + 1e-300
        return surprise / (np.sqrt(np.mean(surprise**2)) + rounding)
