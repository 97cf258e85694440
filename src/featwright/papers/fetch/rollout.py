"""One epoch of Algorithm 1: W plans go through the environment side by side."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from featwright.kinds import Floats, Indices, Singles
from featwright.papers.fetch.environment import Action, Environment, Table, reward
from featwright.papers.fetch.experience import Experience
from featwright.papers.fetch.policy import Policy
from featwright.papers.fetch.state import State, padded

# An action's advantage is mostly the critic's verdict on it, and this much of its whole plan's.
_PLAN_SHARE, _GREATEST_EFFECT = 0.3, 4.0


class _Taken(NamedTuple):
    actions: list[Action]
    before: Table
    after: Table


class _Choice(NamedTuple):
    """A [plan, column] action for every plan, of which those in `taken` stood in this state."""

    state: State | None
    step: int
    taken: dict[int, _Taken]
    moves: Indices
    partners: Indices
    log_probabilities: Singles


@dataclass(frozen=True)
class Epoch:
    """`rewards` and `scores` are [step, plan]."""

    rewards: Floats
    scores: Floats
    choices: list[_Choice]

    def experience(self, advantages: Floats, environment: Environment) -> list[Experience]:
        """Share out the [step, plan] advantages among the columns, once the critic has learnt."""
        environment.critic.learn(environment.trials)
        batches = []
        for choice, effects in zip(self.choices, self._effects(environment), strict=True):
            assert choice.state is not None
            state = padded(choice.state)
            margins = (0, 0), (0, len(state.roles) - len(choice.state.roles))
            shares = np.isin(np.arange(advantages.shape[1]), [*choice.taken]) / advantages.size
            own = effects + _PLAN_SHARE * advantages[choice.step, :, None]
            batches.append(
                Experience(
                    state,
                    np.pad(choice.moves, margins),
                    np.pad(choice.partners, margins),
                    np.pad(choice.log_probabilities, margins),
                    np.pad(np.nan_to_num(own), margins).astype(np.float32),
                    shares,
                )
            )
        return batches

    def _effects(self, environment: Environment) -> list[Floats]:
        """For each choice, [plan, column] effects of size about 1."""
        every = [np.full(choice.moves.shape, np.nan) for choice in self.choices]
        for choice, effects in zip(self.choices, every, strict=True):
            for plan, taken in choice.taken.items():
                effects[plan] = environment.effects(*taken)
        flat = np.concatenate([effects[~np.isnan(effects)] for effects in every])
        mean, spread = (flat.mean(), flat.std() + 1e-12) if len(flat) else (0.0, 1.0)
        return [np.clip((e - mean) / spread, -_GREATEST_EFFECT, _GREATEST_EFFECT) for e in every]


def explore(
    environment: Environment, policy: Policy | None, workers: int, rng: np.random.Generator
) -> Epoch | None:
    """Sample and judge the plans, blindly without a policy. None if time runs out."""
    tables, trials = [environment.start] * workers, environment.trials
    rewards, scores, choices = [], [], []
    for step in range(environment.space.max_order):
        environment.bench.clear()
        before, tables = tables, list(tables)
        for table in dict.fromkeys(before):
            if environment.monitor.out_of_time:
                return None
            plans = [plan for plan, each in enumerate(before) if each == table]
            state = environment.state(table) if policy else None
            prior = state.prior if state else environment.prior(table)
            every = policy.log_probabilities(state) if policy and state else prior
            moves, partners = _sample(every, workers, rng)
            taken = np.arange(len(prior)), moves, partners
            choices.append(_Choice(state, step, {}, moves, partners, every[taken]))
            # The jitter decides between actions that are preferred alike.
            preferences = (every - prior)[taken] + rng.uniform(0, 1e-3, moves.shape)
            for plan in plans:
                actions = _actions(
                    environment, table, moves[plan], partners[plan], preferences[plan]
                )
                tables[plan] = environment.step(table, actions)
                choices[-1].taken[plan] = _Taken(actions, table, tables[plan])
        if not environment.evaluate([table.feature_set for table in tables]):
            return None
        pairs = [
            (trials[old.feature_set], trials[new.feature_set])
            for old, new in zip(before, tables, strict=True)
        ]
        rewards.append([reward(*pair) for pair in pairs])
        scores.append([after.score for _, after in pairs])
    return Epoch(np.array(rewards), np.array(scores), choices)


def _sample(every: Singles, plans: int, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """Equation 4: a move and a partner for each [plan, column]."""
    chances = np.exp(every.reshape(len(every), -1), dtype=np.float64)
    drawn = [rng.choice(len(row), plans, p=row / row.sum()) for row in chances]
    moves, partners = np.unravel_index(np.transpose(drawn), every.shape[1:])
    return moves, partners


def _actions(
    environment: Environment, table: Table, moves: Indices, partners: Indices, preferences: Floats
) -> list[Action]:
    members = environment.members(table)
    return [
        Action(member, environment.moves[move], members[partner], preference)
        for member, move, partner, preference in zip(
            members, moves, partners, preferences, strict=True
        )
    ]
