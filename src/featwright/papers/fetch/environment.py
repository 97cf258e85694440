"""FETCH's Markov decision process: a state is a table, and a step acts on all of its columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from featwright.formulas import Call, Column, Formula, Operator, depth
from featwright.kinds import Floats, Kind, Singles
from featwright.papers.fetch.actions import Choices, Members, feature_of, moves_of
from featwright.papers.fetch.background import background
from featwright.papers.fetch.credit import Critic
from featwright.papers.fetch.state import WIDTHS, State, blind_prior, observe
from featwright.papers.fetch.traits import Move, Selector
from featwright.search.monitor import Monitor
from featwright.search.problem import Problem
from featwright.search.scorer import FeatureSet, Trial
from featwright.search.screening.cache import FormulaCache
from featwright.search.screening.operands import own_signal
from featwright.search.screening.picking import CurvePicker
from featwright.search.screening.residuals import residual_views, target_view

MAX_MEMBERS = WIDTHS[-1]
STATE_ROWS = 2048
_REMEMBERED = 4000
# Of about the size of the other inputs. At twice this, a policy stops reading the table.
_CREDIT_SCALE = 5.0


@dataclass(frozen=True)
class Table:
    """Where an episode stands."""

    feature_set: FeatureSet
    terminated: frozenset[Formula] = frozenset()


class Action(NamedTuple):
    """`preference` is how much likelier than blind choice the policy made it, in logs."""

    member: Formula
    move: Move
    partner: Formula
    preference: float = 0.0


def reward(before: Trial, after: Trial) -> float:
    """Equations 2 and 3: the mean score, less each fold's shortfall from the mean before."""
    return after.score + float(np.minimum(after.fold_scores - before.score, 0).sum())


class Environment:
    """Episodes start from the columns and the user's formulas, and last `max_order` steps.

    The model judges on all of the problem's rows. States describe a sample of STATE_ROWS.
    """

    def __init__(self, problem: Problem, monitor: Monitor) -> None:
        self.problem, self.space, self.monitor = problem, problem.space, monitor
        self.moves = moves_of(self.space)
        self._judge = problem.scorer(5)
        tested = self._judge.tested
        drawn = np.random.default_rng(problem.seed).permutation(len(tested))[:STATE_ROWS]
        rows, first = np.unique(tested[drawn], return_index=True)
        self._sample = drawn[first]
        self.bench = FormulaCache(replace(problem, data=problem.data.take(rows)))
        self._known = Members(self.bench, self.moves)
        self.feature_of = lru_cache(_REMEMBERED)(partial(feature_of, self.bench))
        self.trials: dict[FeatureSet, Trial] = {}
        self.critic = Critic(problem.data.usable)
        self.searched: frozenset[str] | None = None  # the operators of all valid actions so far
        own = self._in_order([*self.space.formulas, *self._windows()][: self.space.max_features])
        self.evaluate([FeatureSet()])
        self.start = Table(FeatureSet(own) if self.evaluate([FeatureSet(own)]) else FeatureSet())

    def _windows(self) -> list[Formula]:
        """No action makes a window, so episodes start with the strongest, and may delete them."""
        offered = {each: 1 for each in self.space.windows if each not in self.space.formulas}
        most = (self.space.max_features + 1) // 2
        return CurvePicker(self.bench).pick(offered, target_view(self.bench.data), [], [], most)

    def evaluate(self, feature_sets: Sequence[FeatureSet]) -> bool:
        """Judge, in parallel, those that are not yet in `trials`. False if time ran out."""
        new = [each for each in dict.fromkeys(feature_sets) if each not in self.trials]
        trials = self.monitor.evaluate(self._judge, new)
        for trial in trials:
            # A long search meets thousands of tables, and a state needs only its own rows.
            kept = trial.predictions[self._sample]
            self.trials[trial.feature_set] = replace(trial, predictions=kept)
        return len(trials) == len(new)

    def members(self, table: Table) -> list[Formula]:
        """Those that act: all, or in a very wide table those that the model leant on most."""
        members = table.feature_set.members(self.problem.data.usable)
        chosen = set(self._ranked(table, members)[:MAX_MEMBERS])
        return [member for member in members if member in chosen]

    def values(self, table: Table) -> Singles:
        """[member, row], with categories as their rank by frequency."""
        bench, members = self.bench, self.members(table)
        rows = [
            bench.positions(each) if bench.kind(each) is Kind.CATEGORY else bench.values(each)
            for each in members
        ]
        return np.array(rows, dtype=np.float32)

    def residuals(self, table: Table) -> Singles:
        predictions = self.trials[table.feature_set].predictions
        return residual_views(
            self.bench, self.members(table), np.arange(self.bench.rows), predictions
        )

    def prior(self, table: Table) -> Singles:
        choices = Choices(self._known, self.members(table), table.terminated)
        valid = choices.valid(self.moves)
        open_moves = compress(self.moves, valid.any(axis=(0, 2)))
        names = frozenset(move.name for move in open_moves if isinstance(move, Operator))
        self.searched = names.union(self.searched or ())
        return blind_prior(valid)

    def state(self, table: Table) -> State:
        members, residuals = self.members(table), self.residuals(table)
        signal = own_signal(self.bench, members, residuals)
        known = background(self.space.understanding, members)
        seen = observe(self.values(table), signal, residuals, self.moves, known)
        credit = _CREDIT_SCALE * self.critic.expected(members, self.moves)
        return State(seen, self._roles(table, members), self.prior(table), credit)

    def _roles(self, table: Table, members: Sequence[Formula]) -> Any:
        importance, family = self.trials[table.feature_set].importance, self.problem.model.family
        typical = np.median([importance[member] for member in members])
        roles = [
            (
                np.log(importance[member] * len(members) + 0.01),
                np.log((importance[member] + 1e-4) / (typical + 1e-4)) / 2,
                isinstance(member, Call),
                min(depth(member), 4) / 2,
                self.bench.kind(member) is Kind.CATEGORY,
                len(table.feature_set.features) / max(self.space.max_features, 1),
                family == "trees",
                family == "linear",
                bool(self.problem.data.class_count),
            )
            for member in members
        ]
        return np.array(roles, dtype=np.float32)

    def step(self, table: Table, actions: Sequence[Action]) -> Table:
        """Carry out a plan. If it makes too many features, the least preferred are not made."""
        deleted = {action.member for action in actions if action.move is Selector.DELETE}
        stopped = {action.member for action in actions if action.move is Selector.TERMINATE}
        members = table.feature_set.members(self.problem.data.usable)
        if len(deleted) == len(members):
            deleted.remove(self._ranked(table, members)[0])
        kept = self._ranked(table, [f for f in table.feature_set.features if f not in deleted])
        most = self.space.max_features
        # Up to half of the places go to new features, or a full table could reach no higher order.
        made = self._made(actions, members)[: max(most - len(kept), (most + 1) // 2)]
        features = self._in_order([*made, *kept][:most])
        dropped = {member.name for member in deleted if type(member) is Column}
        feature_set = FeatureSet(features, table.feature_set.dropped | dropped)
        return Table(feature_set, table.terminated | stopped)

    def effects(self, actions: Sequence[Action], before: Table, after: Table) -> Floats:
        """For each action, the worth of what it made or removed; NaN if it came to nothing."""
        was, now = (set(t.feature_set.members(self.problem.data.usable)) for t in (before, after))
        effects = np.zeros(len(actions))
        for place, (member, move, partner, _) in enumerate(actions):
            if move is Selector.DELETE:
                effects[place] = -self.critic.worth(member)
            elif isinstance(move, Operator):
                made = self.feature_of(move, member, partner)
                is_new = made in now and made not in was
                effects[place] = self.critic.worth(made) if is_new else np.nan
        return effects

    def _made(self, actions: Sequence[Action], members: Sequence[Formula]) -> list[Formula]:
        made = dict.fromkeys(
            self.feature_of(action.move, action.member, action.partner)
            for action in sorted(actions, key=lambda action: -action.preference)
            if isinstance(action.move, Operator)
        )
        return [each for each in made if each not in members and self.space.allows(each)]

    def _ranked(self, table: Table, members: Sequence[Formula]) -> list[Formula]:
        importance = self.trials[table.feature_set].importance
        return sorted(members, key=lambda member: -importance[member])

    @staticmethod
    def _in_order(features: Sequence[Formula]) -> tuple[Formula, ...]:
        """One order, so that plans which make the same table are equal."""
        return tuple(sorted(features, key=str))
