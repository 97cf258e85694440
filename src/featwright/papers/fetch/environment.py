"""FETCH's Markov decision process (Appendix A.1): a step acts on every member of a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import compress

import numpy as np

from featwright.formulas import Call, Column, Formula, Operator, depth
from featwright.kinds import Floats, Kind, Singles
from featwright.papers.fetch.actions import (
    Action,
    ActionMask,
    Selector,
    feature_of,
    moves_of,
    summarise_member,
)
from featwright.papers.fetch.critic import Critic
from featwright.papers.fetch.state import WIDTHS, State, blind_prior, graph_context, observe
from featwright.search.monitor import Monitor
from featwright.search.problem import Problem
from featwright.search.scorer import FeatureSet, Trial
from featwright.search.screening.cache import FormulaCache
from featwright.search.screening.operands import divides_by_noise, own_signal
from featwright.search.screening.picking import CurvePicker
from featwright.search.screening.residuals import residual_views, target_view

MAX_MEMBERS = WIDTHS[-1]
STATE_ROWS = 2048
# Thousands of states share the same members.
_CACHED_MEMBERS, _CACHED_FEATURES = 2000, 4000
# Of about the size of the other inputs. At twice this, a policy stops reading the table.
_CREDIT_SCALE = 5.0


@dataclass(frozen=True)
class EpisodeTable:
    """The paper's Xᵢ: the table that an episode has reached, and the members that it terminated."""

    feature_set: FeatureSet
    terminated: frozenset[Formula] = frozenset()


class FetchEnvironment:
    """Episodes start from the columns and the user's formulas, and last `max_order` (K) steps.

    The model is scored on all of the problem's rows. States describe a sample of STATE_ROWS.

    Attributes:
        trials: Every feature set that has been scored.
        searched: The operators of all valid actions so far.
    """

    def __init__(self, problem: Problem, monitor: Monitor) -> None:
        self.problem, self.space, self.monitor = problem, problem.space, monitor
        self.moves = moves_of(self.space)
        self.trials: dict[FeatureSet, Trial] = {}
        self.critic = Critic(problem.data.usable)
        self.searched: frozenset[str] | None = None
        self._scorer = problem.scorer(5, cheap=True)
        tested = self._scorer.tested
        drawn = np.random.default_rng(problem.seed).permutation(len(tested))[:STATE_ROWS]
        rows, first = np.unique(tested[drawn], return_index=True)
        self._sample = drawn[first]
        self.cache = FormulaCache(replace(problem, data=problem.data.take(rows)))
        self._summary = lru_cache(_CACHED_MEMBERS)(
            partial(summarise_member, self.cache, self.moves)
        )
        self._feature_of = lru_cache(_CACHED_FEATURES)(partial(feature_of, self.cache))
        self.start = self._first_table()

    def _first_table(self) -> EpisodeTable:
        """X₀. No action makes a window, so it has the strongest, which an episode may delete."""
        space, cache = self.space, self.cache
        offered = {each: 1 for each in space.windows if each not in space.formulas}
        most = (space.max_features + 1) // 2
        windows = CurvePicker(cache).pick(offered, target_view(cache.data), [], [], most)
        given = FeatureSet(_in_order([*space.formulas, *windows][: space.max_features]))
        self.evaluate([FeatureSet()])
        return EpisodeTable(given if self.evaluate([given]) else FeatureSet())

    def state(self, table: EpisodeTable) -> State:
        members, residuals = self.members(table), self.residuals(table)
        signal = own_signal(self.cache, members, residuals)
        context = graph_context(self.space.understanding, members)
        observation = observe(self.values(table), signal, residuals, self.moves, context)
        credit = _CREDIT_SCALE * self.critic.expected(members, self.moves)
        return State(observation, self._roles(table, members), self.prior(table), credit)

    def step(self, table: EpisodeTable, actions: Sequence[Action]) -> EpisodeTable:
        """Line 8 of Algorithm 1. Of too many features, the least preferred are not made."""
        deleted = {action.member for action in actions if action.move is Selector.DELETE}
        stopped = {action.member for action in actions if action.move is Selector.TERMINATE}
        members = self._all_members(table)
        if len(deleted) == len(members):
            deleted.remove(self._ranked(table, members)[0])
        kept = self._ranked(table, [f for f in table.feature_set.features if f not in deleted])
        most = self.space.max_features
        # Up to half of the places go to new features, or a full table could reach no higher order.
        made = self._new_features(actions, members)[: max(most - len(kept), (most + 1) // 2)]
        features = _in_order([*made, *kept][:most])
        dropped = {member.name for member in deleted if type(member) is Column}
        feature_set = FeatureSet(features, table.feature_set.dropped | dropped)
        return EpisodeTable(feature_set, table.terminated | stopped)

    def evaluate(self, feature_sets: Sequence[FeatureSet]) -> bool:
        """Line 9: score, in parallel, those not yet in `trials`. False if time ran out."""
        new = [each for each in dict.fromkeys(feature_sets) if each not in self.trials]
        trials = self.monitor.evaluate(self._scorer, new)
        for trial in trials:
            # A long search meets thousands of tables, and a state needs only its own rows.
            kept = trial.predictions[self._sample]
            self.trials[trial.feature_set] = replace(trial, predictions=kept)
        return len(trials) == len(new)

    def reward(self, before: EpisodeTable, after: EpisodeTable) -> float:
        """Equations 2 and 3: the mean score, less each fold's shortfall from the mean before."""
        old, new = self.trials[before.feature_set], self.trials[after.feature_set]
        return new.score + float(np.minimum(new.fold_scores - old.score, 0).sum())

    def effects(
        self, actions: Sequence[Action], before: EpisodeTable, after: EpisodeTable
    ) -> Floats:
        """For each action, the worth of what it made or removed; NaN if it came to nothing."""
        added = set(self._all_members(after)).difference(self._all_members(before))
        effects = np.zeros(len(actions))
        for place, (member, move, partner, _) in enumerate(actions):
            if move is Selector.DELETE:
                effects[place] = -self.critic.worth(member)
            elif isinstance(move, Operator):
                made = self._feature_of(move, member, partner)
                effects[place] = self.critic.worth(made) if made in added else np.nan
        return effects

    def members(self, table: EpisodeTable) -> list[Formula]:
        """The members that act: all, or in a very wide table the most important to the model."""
        members = self._all_members(table)
        chosen = set(self._ranked(table, members)[:MAX_MEMBERS])
        return [member for member in members if member in chosen]

    def values(self, table: EpisodeTable) -> Singles:
        """[member, row], with categories as their rank by frequency."""
        cache = self.cache
        rows = [
            cache.positions(each) if cache.kind(each) is Kind.CATEGORY else cache.values(each)
            for each in self.members(table)
        ]
        return np.array(rows, dtype=np.float32)

    def residuals(self, table: EpisodeTable) -> Singles:
        predictions = self.trials[table.feature_set].predictions
        return residual_views(
            self.cache, self.members(table), np.arange(self.cache.rows), predictions
        )

    def prior(self, table: EpisodeTable) -> Singles:
        """As in `State`."""
        members = self.members(table)
        summaries = list(map(self._summary, members))
        valid = ActionMask(self.problem, members, summaries, table.terminated).valid(self.moves)
        open_moves = compress(self.moves, valid.any(axis=(0, 2)))
        names = frozenset(move.name for move in open_moves if isinstance(move, Operator))
        self.searched = names.union(self.searched or ())
        return blind_prior(valid)

    def _roles(self, table: EpisodeTable, members: Sequence[Formula]) -> Singles:
        importance, family = self.trials[table.feature_set].importance, self.problem.model.family
        typical = np.median([importance[member] for member in members])
        roles = [
            (
                np.log(importance[member] * len(members) + 0.01),
                np.log((importance[member] + 1e-4) / (typical + 1e-4)) / 2,
                isinstance(member, Call),
                min(depth(member), 4) / 2,
                self.cache.kind(member) is Kind.CATEGORY,
                len(table.feature_set.features) / max(self.space.max_features, 1),
                family == "trees",
                family == "linear",
                bool(self.problem.data.class_count),
            )
            for member in members
        ]
        return np.array(roles, dtype=np.float32)

    def _new_features(self, actions: Sequence[Action], members: Sequence[Formula]) -> list[Formula]:
        made = dict.fromkeys(
            self._feature_of(action.move, action.member, action.partner)
            for action in sorted(actions, key=lambda action: -action.preference)
            if isinstance(action.move, Operator)
        )
        new = (each for each in made if isinstance(each, Call) and each not in members)
        sound = (f for f in new if self.space.allows(f) and not divides_by_noise(self.cache, f))
        return list(filter(self.problem.admits, sound))

    def _all_members(self, table: EpisodeTable) -> Sequence[Formula]:
        return table.feature_set.members(self.problem.data.usable)

    def _ranked(self, table: EpisodeTable, members: Sequence[Formula]) -> list[Formula]:
        importance = self.trials[table.feature_set].importance
        return sorted(members, key=lambda member: -importance[member])


def _in_order(features: Sequence[Formula]) -> tuple[Formula, ...]:
    """Sort features, so that a table is the same whichever actions made it."""
    return tuple(sorted(features, key=str))
