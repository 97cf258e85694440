"""Run one epoch's episodes, and turn their record into the experience that PPO learns from."""

from dataclasses import dataclass, field

import numpy as np

from featwright.kinds import Floats, Indices, Singles
from featwright.papers.fetch.actions import Action
from featwright.papers.fetch.environment import EpisodeTable, FetchEnvironment
from featwright.papers.fetch.policy import Policy
from featwright.papers.fetch.ppo import Experience
from featwright.papers.fetch.state import State, padded

# An action's advantage is its effect by the critic, plus this share of its step's advantage.
_STEP_SHARE = 0.3
# In standard deviations of an epoch's effects.
_GREATEST_EFFECT = 4.0
# States are padded to leave room for this many features.
_USUAL_FEATURES = 20


def run_episodes(
    environment: FetchEnvironment, policy: Policy | None, workers: int, rng: np.random.Generator
) -> "Epoch | None":
    """Lines 2 to 14 of Algorithm 1, with the W episodes side by side. None if time runs out."""
    tables = [environment.start] * workers
    rewards, samples = [], []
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
    return Epoch(np.array(rewards), samples)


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
    """The record of W episodes. `rewards` are [step, worker]."""

    rewards: Floats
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
