"""FETCH's Algorithm 1, and the random search that its paper compares it with."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from os import PathLike
from typing import ClassVar, Literal, TypeAlias, get_args

import numpy as np

from featwright.errors import InputError, check_choice, check_count, check_share
from featwright.papers.fetch.choice import luckiest, most_promising
from featwright.papers.fetch.environment import FetchEnvironment
from featwright.papers.fetch.episodes import Epoch, run_episodes
from featwright.papers.fetch.policy import Policy, policy_named
from featwright.papers.fetch.ppo import PPOLearner, ReturnBaseline
from featwright.pickling import Public
from featwright.search.monitor import Monitor
from featwright.search.problem import Findings, Problem

SearchProtocol: TypeAlias = Literal["fresh", "paper"]

EPOCHS = {"quick": 2, "normal": 10, "thorough": 100}

# About what JAX takes to compile an update, which cannot be stopped once it has begun.
_FIRST_UPDATE_SECONDS = 5.0
_DEFAULT_ENTROPY = 0.15
# The epochs over which a trained policy's learning rate rises to the full one.
_WARM_UP = 10
# The share of a time limit that is kept for choosing and pruning the result.
_TIME_TO_CHOOSE = 0.2


@dataclass(frozen=True)
class Fetch(Public):
    """FETCH: a policy reads the table, acts on every column, and learns from the scores by PPO.

    Attributes:
        epochs: Rounds of episodes (N). None leaves it to `effort`: 2, 10 or 100. With 0,
            one round is sampled and nothing is learnt, which needs no JAX.
        workers: Episodes in each epoch (W). `n_jobs` says how many are scored at once.
        policy: Where to start: "shipped", the path of a saved policy, an earlier search's
            `agent_`, or None for scratch.
        learning_rate: Adam's step size.
        discount: How much the next step's reward counts (γ).
        clip: How far an update may change an action's probability (ε).
        entropy: The pull back towards the policy that it started from. None is 0.15. With less, a
            policy soon settles on a few tables.
        protocol: "fresh" deals new folds in each epoch, takes the table with the best expected
            score, and prunes it. "paper" keeps one set of folds, and takes the best score on them.
    """

    name: ClassVar[str] = "fetch"
    outer_folds: ClassVar[int] = 1

    epochs: int | None = None
    workers: int = 24
    policy: str | PathLike[str] | Policy | None = "shipped"
    learning_rate: float = 0.001
    discount: float = 0.95
    clip: float = 0.2
    entropy: float | None = None
    protocol: SearchProtocol = "fresh"

    def __post_init__(self) -> None:
        _check_search(self, fewest_epochs=0)
        for setting in ("learning_rate", "discount", "clip"):
            check_share(setting, getattr(self, setting))
        check_share("entropy", self.entropy_weight)
        if not isinstance(self.policy, str | PathLike | Policy | None):
            raise InputError(f"policy must be 'shipped', a path or None, not {self.policy!r}.")

    @property
    def entropy_weight(self) -> float:
        return _DEFAULT_ENTROPY if self.entropy is None else self.entropy

    def search(self, problem: Problem, monitor: Monitor) -> Findings:
        """Algorithm 1: in each epoch, run W episodes and then update the policy."""
        policy = self._first_policy(problem.seed)
        learner = None if self.epochs == 0 else PPOLearner(policy.weights)
        environment = FetchEnvironment(problem, monitor)
        with _time_for_episodes(self.protocol, monitor):
            if learner:
                policy = self._train(learner, policy, environment)
            else:
                next(_epochs(environment, lambda: policy, 1, self.workers, self.protocol), None)
        return replace(_result(environment, self.protocol), agent=policy)

    def _train(self, learner: PPOLearner, first: Policy, environment: FetchEnvironment) -> Policy:
        monitor, anchor = environment.monitor, None if self.policy is None else first
        baseline, curve, seconds = ReturnBaseline(self.discount), [], _FIRST_UPDATE_SECONDS
        epochs = _epochs(
            environment, lambda: Policy(learner.weights), self.epochs, self.workers, self.protocol
        )
        for number, epoch in enumerate(epochs, 1):
            evaluations, _, best = monitor.history[-1]
            reward = float(epoch.rewards.mean())
            curve.append(
                {"epoch": number, "evaluations": evaluations, "reward": reward, "score": best}
            )
            if monitor.has_time_for(seconds):
                began = time.time()
                batches = epoch.experience(baseline.advantages(epoch.rewards), environment, anchor)
                # Adam's first steps move every weight by the full rate, on the noisiest evidence.
                rate = self.learning_rate * (min(number / _WARM_UP, 1) if anchor else 1)
                learner.reinforce(batches, rate=rate, clip=self.clip, entropy=self.entropy_weight)
                seconds = max(time.time() - began, _FIRST_UPDATE_SECONDS)
        return Policy(learner.weights, tuple(curve))

    def _first_policy(self, seed: int) -> Policy:
        if self.policy is None:
            return Policy.untrained(seed)
        return self.policy if isinstance(self.policy, Policy) else policy_named(self.policy)


@dataclass(frozen=True)
class RandomSearch(Public):
    """FETCH's baseline: the same environment, with every valid action drawn blindly.

    Attributes:
        epochs: Rounds of episodes. None leaves it to `effort`: 2, 10 or 100.
        workers: Episodes in each epoch. `n_jobs` says how many are scored at once.
        protocol: As in `Fetch`.
    """

    name: ClassVar[str] = "random"
    outer_folds: ClassVar[int] = 1

    epochs: int | None = None
    workers: int = 24
    protocol: SearchProtocol = "fresh"

    def __post_init__(self) -> None:
        _check_search(self, fewest_epochs=1)

    def search(self, problem: Problem, monitor: Monitor) -> Findings:
        """Section 4.2: Algorithm 1 with no policy and no update."""
        environment = FetchEnvironment(problem, monitor)
        with _time_for_episodes(self.protocol, monitor):
            for _ in _epochs(environment, lambda: None, self.epochs, self.workers, self.protocol):
                pass
        return _result(environment, self.protocol)


def _check_search(search: Fetch | RandomSearch, fewest_epochs: int) -> None:
    if search.epochs is not None:
        check_count("epochs", search.epochs, least=fewest_epochs)
    check_count("workers", search.workers, least=1)
    check_choice("protocol", search.protocol, get_args(SearchProtocol))


def _time_for_episodes(protocol: SearchProtocol, monitor: Monitor) -> AbstractContextManager[None]:
    return monitor.reserving(_TIME_TO_CHOOSE if protocol == "fresh" else 0)


def _epochs(
    environment: FetchEnvironment,
    policy: Callable[[], Policy | None],
    epochs: int | None,
    workers: int,
    protocol: SearchProtocol,
) -> Iterator[Epoch]:
    """Run each epoch with the policy as it then is, until time runs out, and show the progress."""
    problem, rng = environment.problem, np.random.default_rng(environment.problem.seed)
    if not problem.data.usable:
        return
    total = epochs or EPOCHS[problem.effort.name]
    for done in range(total):
        environment.monitor.show(f"Epoch {done + 1} of {total}", done / total)
        if not environment.next_epoch(deal=protocol == "fresh" and done > 0):
            return
        if (epoch := run_episodes(environment, policy(), workers, rng)) is None:
            return
        yield epoch


def _result(environment: FetchEnvironment, protocol: SearchProtocol) -> Findings:
    choose = most_promising if protocol == "fresh" else luckiest
    return replace(choose(environment), searched=environment.searched)
