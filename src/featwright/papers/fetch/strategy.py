"""FETCH's Algorithm 1, and the random search that its paper compares it with."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from os import PathLike
from typing import ClassVar, NamedTuple

import numpy as np

from featwright.errors import InputError, check_count, check_share
from featwright.kinds import Floats, Indices, Singles
from featwright.papers.fetch.actions import Action
from featwright.papers.fetch.environment import EpisodeTable, FetchEnvironment
from featwright.papers.fetch.policy import Policy, shipped_policy
from featwright.papers.fetch.ppo import Experience, PPOLearner, ReturnBaseline
from featwright.papers.fetch.state import State, padded
from featwright.pickling import Public
from featwright.search.monitor import Monitor
from featwright.search.problem import Findings, Problem

EPOCHS = {"quick": 2, "normal": 10, "thorough": 100}

# About what JAX takes to compile an update, which cannot be stopped once it has begun.
_FIRST_UPDATE_SECONDS = 5.0
_DEFAULT_ENTROPY = 0.15
# An action's advantage is its effect by the critic, plus this share of its step's advantage.
_STEP_SHARE = 0.3
_GREATEST_EFFECT = 4.0


@dataclass(frozen=True)
class Fetch(Public):
    """FETCH: a policy reads the table, acts on every column, and learns from the scores by PPO.

    Attributes:
        epochs: Rounds of episodes (N). None leaves it to `effort`: 2, 10 or 100.
        workers: Episodes in each epoch (W). `n_jobs` says how many are scored at once.
        policy: Where to start: "shipped", the path of a saved policy, an earlier search's
            `agent_`, or None for scratch.
        learning_rate: Adam's step size.
        discount: How much the next step's reward counts (γ).
        clip: How far an update may change an action's probability (ε).
        entropy: The weight of keeping the policy varied. None is 0.15. With less, a policy soon
            settles on a few tables.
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

    def __post_init__(self) -> None:
        _check_budget(self.epochs, self.workers)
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
        learner = PPOLearner(self._first_policy(problem.seed).weights)
        environment, rng = FetchEnvironment(problem, monitor), np.random.default_rng(problem.seed)
        baseline, curve, seconds = ReturnBaseline(self.discount), [], _FIRST_UPDATE_SECONDS
        for number in _epoch_numbers(self.epochs, problem, monitor):
            epoch = run_episodes(environment, Policy(learner.weights), self.workers, rng)
            if epoch is None:
                break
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
        return _best_table(environment, Policy(learner.weights, tuple(curve)))

    def _first_policy(self, seed: int) -> Policy:
        if self.policy is None:
            return Policy.untrained(seed)
        if isinstance(self.policy, Policy):
            return self.policy
        return shipped_policy() if self.policy == "shipped" else Policy.load(self.policy)


@dataclass(frozen=True)
class RandomSearch(Public):
    """FETCH's baseline: the same environment, with every valid action drawn blindly.

    Attributes:
        epochs: Rounds of episodes. None leaves it to `effort`: 2, 10 or 100.
        workers: Episodes in each epoch. `n_jobs` says how many are scored at once.
    """

    name: ClassVar[str] = "random"
    outer_folds: ClassVar[int] = 1

    epochs: int | None = None
    workers: int = 24

    def __post_init__(self) -> None:
        _check_budget(self.epochs, self.workers)

    def search(self, problem: Problem, monitor: Monitor) -> Findings:
        """Section 4.2: Algorithm 1 with no policy and no update."""
        environment, rng = FetchEnvironment(problem, monitor), np.random.default_rng(problem.seed)
        for _ in _epoch_numbers(self.epochs, problem, monitor):
            if run_episodes(environment, None, self.workers, rng) is None:
                break
        return _best_table(environment)


def _check_budget(epochs: int | None, workers: int) -> None:
    if epochs is not None:
        check_count("epochs", epochs, least=1)
    check_count("workers", workers, least=1)


def _epoch_numbers(epochs: int | None, problem: Problem, monitor: Monitor) -> Iterator[int]:
    """Count the epochs from 1, and show the progress."""
    total = epochs or EPOCHS[problem.effort.name]
    for done in range(total if problem.data.usable else 0):
        monitor.show(f"Epoch {done + 1} of {total}", done / total)
        yield done + 1


def _best_table(environment: FetchEnvironment, agent: Policy | None = None) -> Findings:
    """Equation 1: the table with the best score."""
    trials = tuple(environment.trials.values())
    best = max(trials, key=lambda trial: trial.score)
    return Findings(trials[0], best, trials, agent, environment.searched)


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
                    sample.taken[worker] = _TakenActions(actions, table, tables[worker])
            samples.append(sample)
        if not environment.evaluate([table.feature_set for table in tables]):
            return None
        rewards.append(list(map(environment.reward, before, tables)))
        scores.append([environment.trials[table.feature_set].score for table in tables])
    return Epoch(np.array(rewards), np.array(scores), samples)


class _TakenActions(NamedTuple):
    actions: list[Action]
    before: EpisodeTable
    after: EpisodeTable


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
    taken: dict[int, _TakenActions] = field(default_factory=dict)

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
        drawn = [rng.choice(len(row), workers, p=row / row.sum()) for row in chances]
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

    def experience(self, advantages: Floats, environment: FetchEnvironment) -> list[Experience]:
        """Train the critic, and share the [step, worker] advantages among the members' actions."""
        environment.critic.learn(environment.trials)
        workers, batches = np.arange(advantages.shape[1]), []
        for sample, effects in zip(self.samples, self._effects(environment), strict=True):
            assert sample.state is not None
            state = padded(sample.state)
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
                )
            )
        return batches

    def _effects(self, environment: FetchEnvironment) -> list[Floats]:
        """For each sample, the [worker, member] effects by the critic, standardised."""
        every = [np.full(sample.moves.shape, np.nan) for sample in self.samples]
        for sample, effects in zip(self.samples, every, strict=True):
            for worker, taken in sample.taken.items():
                effects[worker] = environment.effects(taken.actions, taken.before, taken.after)
        flat = np.concatenate([effects[~np.isnan(effects)] for effects in every])
        mean, spread = (flat.mean(), flat.std() + 1e-12) if len(flat) else (0.0, 1.0)
        return [np.clip((e - mean) / spread, -_GREATEST_EFFECT, _GREATEST_EFFECT) for e in every]
