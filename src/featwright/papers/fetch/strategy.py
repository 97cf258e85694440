"""FETCH, and the random search that its paper compares it with."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from os import PathLike
from typing import Any, ClassVar

import numpy as np

from featwright.errors import InputError, check_count, check_share, import_extra
from featwright.papers.fetch.environment import Environment
from featwright.papers.fetch.experience import Baseline
from featwright.papers.fetch.policy import Policy, shipped_policy
from featwright.papers.fetch.rollout import Epoch, explore
from featwright.search.monitor import Monitor
from featwright.search.problem import Findings, Problem

EPOCHS = {"quick": 2, "normal": 10, "thorough": 100}

# About what JAX takes to compile an update, which cannot be stopped once it has begun.
_FIRST_UPDATE_SECONDS = 5.0
_USUAL_ENTROPY = 0.15


@dataclass(frozen=True)
class _Exploration:
    outer_folds: ClassVar[int] = 1

    epochs: int | None = None
    workers: int = 24

    def __post_init__(self) -> None:
        if self.epochs is not None:
            check_count("epochs", self.epochs, least=1)
        check_count("workers", self.workers, least=1)

    def _explore(
        self, environment: Environment, policy: Callable[[], Policy | None]
    ) -> Iterator[Epoch]:
        problem, monitor = environment.problem, environment.monitor
        rng = np.random.default_rng(problem.seed)
        epochs = self.epochs or EPOCHS[problem.effort.name]
        for number in range(epochs if problem.data.usable else 0):
            monitor.show(f"Epoch {number + 1} of {epochs}", number / epochs)
            epoch = explore(environment, policy(), self.workers, rng)
            if epoch is None:
                return
            yield epoch


@dataclass(frozen=True)
class RandomSearch(_Exploration):
    """FETCH's baseline: the same environment, with every valid action drawn blindly.

    Attributes:
        epochs: Rounds of plans. None leaves it to `effort`: 2, 10 or 100.
        workers: Plans in each epoch. `n_jobs` says how many are judged at once.
    """

    name: ClassVar[str] = "random"

    def search(self, problem: Problem, monitor: Monitor) -> Findings:
        environment = Environment(problem, monitor)
        for _ in self._explore(environment, lambda: None):
            pass
        return _findings(environment)


@dataclass(frozen=True)
class Fetch(_Exploration):
    """FETCH: a policy reads the table, acts on every column, and learns from the scores by PPO.

    Attributes:
        epochs: Rounds of plans (N). None leaves it to `effort`: 2, 10 or 100.
        workers: Plans in each epoch (W). `n_jobs` says how many are judged at once.
        policy: Where to start: "shipped", the path of a saved policy, an earlier search's
            `agent_`, or None for scratch.
        learning_rate: Adam's step.
        discount: How much the next step's reward counts (γ).
        clip: How far an update may change an action's probability (ε).
        entropy: The weight of keeping the policy varied. None is 0.15. With less, a policy soon
            settles on a few tables.
    """

    name: ClassVar[str] = "fetch"

    policy: str | PathLike[str] | Policy | None = "shipped"
    learning_rate: float = 0.001
    discount: float = 0.95
    clip: float = 0.2
    entropy: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        shares = {"learning_rate": self.learning_rate, "discount": self.discount, "clip": self.clip}
        for setting, value in (shares | {"entropy": self.entropy_weight}).items():
            check_share(setting, value)
        if not isinstance(self.policy, str | PathLike | Policy | None):
            raise InputError(f"policy must be 'shipped', a path or None, not {self.policy!r}.")

    @property
    def entropy_weight(self) -> float:
        return _USUAL_ENTROPY if self.entropy is None else self.entropy

    def search(self, problem: Problem, monitor: Monitor) -> Findings:
        learner = start_learner(self._first_policy(problem.seed))
        baseline, curve, seconds = Baseline(self.discount), [], _FIRST_UPDATE_SECONDS
        environment = Environment(problem, monitor)
        epochs = self._explore(environment, lambda: Policy(learner.weights))
        for number, epoch in enumerate(epochs, start=1):
            evaluations, _, best = monitor.history[-1]
            reward = float(epoch.rewards.mean())
            curve.append(
                {"epoch": number, "evaluations": evaluations, "reward": reward, "score": best}
            )
            began = time.time()
            experience = epoch.experience(baseline.advantages(epoch.rewards), environment)
            if monitor.has_time_for(seconds):
                learner.reinforce(
                    experience, rate=self.learning_rate, clip=self.clip, entropy=self.entropy_weight
                )
                seconds = max(time.time() - began, _FIRST_UPDATE_SECONDS)
        return _findings(environment, Policy(learner.weights, tuple(curve)))

    def _first_policy(self, seed: int) -> Policy:
        if self.policy is None:
            return Policy.untrained(seed)
        if isinstance(self.policy, Policy):
            return self.policy
        return shipped_policy() if self.policy == "shipped" else Policy.load(self.policy)


def start_learner(policy: Policy, moments: Any = ()) -> Any:
    """A `ppo.Learner`. JAX is imported here and no sooner."""
    for module in ("jax", "optax"):
        import_extra(module, "train")
    from featwright.papers.fetch.ppo import Learner

    return Learner(policy.weights, moments)


def _findings(environment: Environment, agent: Policy | None = None) -> Findings:
    """Equation 1: the table with the best score."""
    trials = tuple(environment.trials.values())
    best = max(trials, key=lambda trial: trial.score)
    return Findings(trials[0], best, trials, agent, environment.searched)
