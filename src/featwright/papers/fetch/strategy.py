"""FETCH's Algorithm 1, and the random search that its paper compares it with."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import ClassVar, Literal, TypeAlias, get_args

import numpy as np

from featwright.errors import InputError, check_choice, check_count, check_share
from featwright.kinds import Floats, Indices, Singles
from featwright.papers.fetch.actions import Action
from featwright.papers.fetch.choice import luckiest, most_promising
from featwright.papers.fetch.environment import EpisodeTable, FetchEnvironment
from featwright.papers.fetch.policy import Policy, policy_named
from featwright.papers.fetch.ppo import Experience, PPOLearner, ReturnBaseline
from featwright.papers.fetch.state import State, padded
from featwright.pickling import Public
from featwright.search.monitor import Monitor
from featwright.search.problem import Findings, Problem

Protocol: TypeAlias = Literal["fresh", "paper"]

EPOCHS = {"quick": 2, "normal": 10, "thorough": 100}

# About what JAX takes to compile an update, which cannot be stopped once it has begun.
_FIRST_UPDATE_SECONDS = 5.0
_DEFAULT_ENTROPY = 0.15
# The epochs over which a trained policy's learning rate rises to the full one.
_WARM_UP = 10
# The share of a time limit that is kept for choosing and pruning the result.
_TIME_TO_CHOOSE = 0.2
# An action's advantage is its effect by the critic, plus this share of its step's advantage.
_STEP_SHARE = 0.3
_GREATEST_EFFECT = 4.0
_USUAL_FEATURES = 20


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
    protocol: Protocol = "fresh"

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
    protocol: Protocol = "fresh"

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
    check_choice("protocol", search.protocol, get_args(Protocol))


def _time_for_episodes(protocol: Protocol, monitor: Monitor) -> AbstractContextManager[None]:
    return monitor.reserving(_TIME_TO_CHOOSE if protocol == "fresh" else 0)


def _epochs(
    environment: FetchEnvironment,
    policy: Callable[[], Policy | None],
    epochs: int | None,
    workers: int,
    protocol: Protocol,
) -> Iterator["Epoch"]:
    """Run each epoch with the policy as it then is, until time runs out, and show the progress."""
    problem, rng = environment.problem, np.random.default_rng(environment.problem.seed)
    total = epochs or EPOCHS[problem.effort.name]
    for done in range(total if problem.data.usable else 0):
        environment.monitor.show(f"Epoch {done + 1} of {total}", done / total)
        if not environment.next_epoch(deal=protocol == "fresh" and done > 0):
            return
        if (epoch := run_episodes(environment, policy(), workers, rng)) is None:
            return
        yield epoch


def _result(environment: FetchEnvironment, protocol: Protocol) -> Findings:
    choose = most_promising if protocol == "fresh" else luckiest
    return replace(choose(environment), searched=environment.searched)


def run_episodes(
    environment: FetchEnvironment, policy: Policy | None, workers: int, rng: np.random.Generator
) -> "Epoch | None":
    """Lines 2 to 14 of Algorithm 1, with the W episodes side by side. None if time runs out."""
    tables = [environment.start] * workers
    rewards, scores, samples = [], [], []
    for step in range(environment.space.max_order):
        environment.cache.clear()
        before, tables = tables, list(tables)
        # Workers that stand at the same table share one pass of the policy.
        for table in dict.fromkeys(before):
            if environment.monitor.out_of_time:
                return None
            sample = ActionSample.draw(environment, table, policy, step, workers, rng)
            for worker in range(workers):
                if before[worker] == table:
                    actions = sample.actions_of(worker, environment, table)
                    tables[worker] = environment.step(table, actions)
                    sample.taken[worker] = actions, tables[worker]
            samples.append(sample)
        if not environment.evaluate([table.feature_set for table in tables]):
            return None
        rewards.append(list(map(environment.reward, before, tables)))
        scores.append([environment.trials[table.feature_set].score for table in tables])
    return Epoch(np.array(rewards), np.array(scores), samples)


@dataclass(frozen=True)
class ActionSample:
    """The actions drawn at one table. Its arrays are [worker, member].

    Attributes:
        state: What the policy saw; None in a blind draw.
        preferences: As in `Action`.
        taken: What came of them, for the workers that stood at this table.
    """

    step: int
    state: State | None
    moves: Indices
    partners: Indices
    log_probabilities: Singles
    preferences: Floats
    taken: dict[int, tuple[list[Action], EpisodeTable]] = field(default_factory=dict)

    @classmethod
    def draw(
        cls,
        environment: FetchEnvironment,
        table: EpisodeTable,
        policy: Policy | None,
        step: int,
        workers: int,
        rng: np.random.Generator,
    ) -> "ActionSample":
        """Equation 4: draw each member's action from the policy's softmax, or else blindly."""
        if policy:
            state = environment.state(table)
            prior, log_softmax = state.prior, policy.log_probabilities(state)
        else:
            state = None
            prior = log_softmax = environment.prior(table)
        chances = np.exp(log_softmax.reshape(len(prior), -1), dtype=np.float64)
        ends = chances.cumsum(axis=1)
        darts = rng.random((len(ends), workers)) * ends[:, -1:]
        drawn = [row.searchsorted(own, "right") for row, own in zip(ends, darts, strict=True)]
        moves, partners = np.unravel_index(np.transpose(drawn), prior.shape[1:])
        chosen = np.arange(len(prior)), moves, partners
        # The jitter decides between actions that are preferred alike.
        preferences = (log_softmax - prior)[chosen] + rng.uniform(0, 1e-3, moves.shape)
        return cls(step, state, moves, partners, log_softmax[chosen], preferences)

    def actions_of(
        self, worker: int, environment: FetchEnvironment, table: EpisodeTable
    ) -> list[Action]:
        members = environment.members(table)
        drawn = self.moves[worker], self.partners[worker], self.preferences[worker]
        return [
            Action(member, environment.moves[move], members[partner], preference)
            for member, move, partner, preference in zip(members, *drawn, strict=True)
        ]


@dataclass(frozen=True)
class Epoch:
    """The record of W episodes. `rewards` and `scores` are [step, worker]."""

    rewards: Floats
    scores: Floats
    samples: list[ActionSample]

    def experience(
        self, advantages: Floats, environment: FetchEnvironment, anchor: Policy | None = None
    ) -> list[Experience]:
        """Train the critic, and share the [step, worker] advantages among the members' actions.

        Entropy will pull towards the `anchor`, or else towards blind choice.
        """
        environment.critic.learn()
        workers, batches = np.arange(advantages.shape[1]), []
        # One width for the whole search, since JAX takes seconds to compile for each.
        widest = len(environment.problem.data.usable) + _USUAL_FEATURES
        for sample, effects in zip(self.samples, self._effects(environment), strict=True):
            assert sample.state is not None
            state = padded(sample.state, widest)
            margins = (0, 0), (0, len(state.roles) - len(sample.state.roles))
            own = effects + _STEP_SHARE * advantages[sample.step, :, None]
            batches.append(
                Experience(
                    state,
                    moves=np.pad(sample.moves, margins),
                    partners=np.pad(sample.partners, margins),
                    log_probabilities=np.pad(sample.log_probabilities, margins),
                    advantages=np.pad(np.nan_to_num(own), margins).astype(np.float32),
                    shares=np.isin(workers, list(sample.taken)) / advantages.size,
                    anchor=anchor.log_probabilities(state) if anchor else state.prior,
                )
            )
        return batches

    def _effects(self, environment: FetchEnvironment) -> list[Floats]:
        """For each sample, the [worker, member] effects by the critic, standardised."""
        every = [np.full(sample.moves.shape, np.nan) for sample in self.samples]
        for sample, effects in zip(self.samples, every, strict=True):
            for worker, (actions, after) in sample.taken.items():
                effects[worker] = environment.effects(actions, after)
        flat = np.concatenate([effects[~np.isnan(effects)] for effects in every])
        mean, spread = (flat.mean(), flat.std() + 1e-12) if len(flat) else (0.0, 1.0)
        return [np.clip((e - mean) / spread, -_GREATEST_EFFECT, _GREATEST_EFFECT) for e in every]
