"""FETCH's Markov decision process (Appendix A.1): a step acts on every member of a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import compress
from typing import Any

import numpy as np

from featwright.formulas import Call, Column, Formula, Operator, depth, group_codes, kind_of
from featwright.kinds import Floats, Indices, Kind, Singles
from featwright.papers.fetch.actions import (
    Action,
    ActionMask,
    Selector,
    feature_of,
    moves_of,
    summarise_member,
)
from featwright.papers.fetch.critic import Critic
from featwright.papers.fetch.gains import line_gains
from featwright.papers.fetch.standings import Standings
from featwright.papers.fetch.state import (
    FORBIDDEN,
    WIDTHS,
    State,
    blind_prior,
    graph_context,
    observe,
    profile_of,
)
from featwright.search.dataset import learns
from featwright.search.linear_scorer import KeyLevels
from featwright.search.monitor import Monitor
from featwright.search.problem import Problem
from featwright.search.scorer import FeatureSet, Scorer, Trial
from featwright.search.screening.cache import FormulaCache
from featwright.search.screening.operands import divides_by_noise, own_signal
from featwright.search.screening.picking import CurvePicker
from featwright.search.screening.residuals import MODEL, residual_views, target_view

MAX_MEMBERS = WIDTHS[-1]
STATE_ROWS = 2048
# Thousands of states share the same members.
_CACHED_MEMBERS, _CACHED_FEATURES, _CACHED_TRIALS = 2000, 4000, 2000
_FOLDS = 5
# It brings the critic's credit to about the size of the policy's other inputs. With twice as much,
# a policy learns to ignore those.
_CREDIT_SCALE = 5.0


@dataclass(frozen=True)
class EpisodeTable:
    """The paper's Xᵢ: the table that an episode has reached, and the members that it terminated.

    `made` has the features that the last step added, each under the actions that made it.
    """

    feature_set: FeatureSet
    terminated: frozenset[Formula] = frozenset()
    made: Mapping[Action, Formula] = field(default_factory=dict, compare=False)


class _MemberCache(FormulaCache):
    """Numbers a cross's levels without building their text, which is most of a state's time."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._levels = KeyLevels(problem.data)
        self._kind = lru_cache(_CACHED_MEMBERS)(partial(kind_of, kinds=problem.data.kinds))

    def kind(self, formula: Formula) -> Kind:
        return self._kind(formula)

    def codes(self, *parts: Formula) -> Indices:
        key, *others = parts
        if parts not in self._codes and not others and self._is_text(key) and not learns(key):
            self._codes[parts] = group_codes([self._levels.of(key) + 1])
        return super().codes(*parts)

    def _is_text(self, formula: Formula) -> bool:
        return self.kind(formula) is Kind.CATEGORY


class FetchEnvironment:
    """Episodes start from the columns and the user's formulas, and last `max_order` (K) steps.

    The model is scored on all of the problem's rows. States describe a sample of STATE_ROWS.

    Attributes:
        trials: The feature sets that have been scored on the present folds.
        standings: The best of those scored on any folds.
        searched: The operators of all valid actions so far.
    """

    def __init__(self, problem: Problem, monitor: Monitor) -> None:
        self.problem, self.space, self.monitor = problem, problem.space, monitor
        self.moves = moves_of(self.space)
        self.trials: dict[FeatureSet, Trial] = {}
        self.critic, self.standings = Critic(problem.data.usable), Standings()
        self.searched: frozenset[str] | None = None
        self._scorer = problem.scorer(_FOLDS, cheap=True)
        self._dealt = 0
        tested = self._scorer.tested
        drawn = np.random.default_rng(problem.seed).permutation(len(tested))[:STATE_ROWS]
        self._rows, first = np.unique(tested[drawn], return_index=True)
        self._sample = drawn[first]
        self.cache = _MemberCache(replace(problem, data=problem.data.take(self._rows)))
        self._summary = lru_cache(_CACHED_MEMBERS)(
            partial(summarise_member, self.cache, self.moves)
        )
        self._feature_of = lru_cache(_CACHED_FEATURES)(partial(feature_of, self.cache))
        self._is_fit = lru_cache(_CACHED_FEATURES)(self._may_add)
        self._profile = lru_cache(_CACHED_MEMBERS)(partial(profile_of, self.space.understanding))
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

    @property
    def can_deal(self) -> bool:
        """Whether there are other folds to be had. Time, or the user's splitter, fixes them."""
        return self.problem.data.times is None and not self.problem.folds.has_splitter

    def fresh_scorer(self, ahead: int = 1) -> Scorer:
        """A scorer on the folds that are this many dealings ahead of the present ones."""
        if not self.can_deal:
            return self._scorer
        rng = np.random.default_rng([self.problem.seed, self._dealt + ahead])
        folds = replace(self.problem.folds, seed=int(rng.integers(2**31)))
        return replace(self.problem, folds=folds).scorer(_FOLDS, cheap=True)

    def next_epoch(self, *, deal: bool) -> bool:
        """Deal the folds afresh, or keep them. False if time ran out."""
        starts = [FeatureSet(), self.start.feature_set]
        if deal and self.can_deal:
            self._scorer, self.trials = self.fresh_scorer(), {}
            self._dealt += 1
            places = np.zeros(len(self.problem.data), np.intp)
            places[self._scorer.tested] = np.arange(len(self._scorer.tested))
            self._sample = places[self._rows]
        elif len(self.trials) > _CACHED_TRIALS:
            self.trials = {each: self.trials[each] for each in starts}
        return self.evaluate(starts)

    def state(self, table: EpisodeTable) -> State:
        members, residuals = self.members(table), self.residuals(table)
        values, prior = self.values(table), self.prior(table)
        signal = own_signal(self.cache, members, residuals)
        context = graph_context(list(map(self._profile, members)))
        observation = observe(values, signal, residuals, self.moves, context)
        credit = _CREDIT_SCALE * self.critic.expected(members, self.moves)
        gains = np.log1p(self.gains(table, values, residuals, prior > FORBIDDEN))
        return State(observation, self._roles(table, members), prior, credit, gains)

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
        made = self._new_features(actions, members, max(most - len(kept), (most + 1) // 2))
        features = _in_order([*dict.fromkeys(made.values()), *kept][:most])
        dropped = {member.name for member in deleted if type(member) is Column}
        feature_set = FeatureSet(features, table.feature_set.dropped | dropped)
        return EpisodeTable(feature_set, table.terminated | stopped, made)

    def evaluate(self, feature_sets: Sequence[FeatureSet]) -> bool:
        """Line 9: score, in parallel, those not yet in `trials`. False if time ran out."""
        new = [each for each in dict.fromkeys(feature_sets) if each not in self.trials]
        trials = self.monitor.evaluate(self._scorer, new)
        for trial in trials:
            # A long search meets thousands of tables, and a state needs only its own rows.
            kept = replace(trial, predictions=trial.predictions[self._sample])
            self.trials[trial.feature_set] = kept
            baseline = self.trials[FeatureSet()]
            self.critic.note(trial.feature_set, trial.score - baseline.score)
            self.standings.add(kept, baseline)
        return len(trials) == len(new)

    def reward(self, before: EpisodeTable, after: EpisodeTable) -> float:
        """Equations 2 and 3: the mean score, less each fold's shortfall from the mean before."""
        old, new = self.trials[before.feature_set], self.trials[after.feature_set]
        return new.score + float(np.minimum(new.fold_scores - old.score, 0).sum())

    def effects(self, actions: Sequence[Action], after: EpisodeTable) -> Floats:
        """For each action, the worth of what it made or removed; NaN if it came to nothing."""
        effects = np.zeros(len(actions))
        for place, action in enumerate(actions):
            if action.move is Selector.DELETE:
                effects[place] = -self.critic.worth(action.member)
            elif isinstance(action.move, Operator):
                made = after.made.get(action)
                effects[place] = np.nan if made is None else self.critic.worth(made)
        return effects

    def members(self, table: EpisodeTable) -> list[Formula]:
        """The members that act: all, or in a very wide table the most important to the model."""
        members = self._all_members(table)
        if len(members) <= MAX_MEMBERS:
            return list(members)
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

    def gains(
        self, table: EpisodeTable, values: Singles, residuals: Singles, valid: Any
    ) -> Singles:
        """The `line_gains` of the valid actions, given this table's `values` and `residuals`."""
        members, cache = self.members(table), self.cache
        is_text = np.array([self._summary(each).kind is Kind.CATEGORY for each in members])
        ranks = np.array(list(map(cache.positions, members))) / cache.segments
        numbers = np.where(is_text[:, None], np.float32(0), values)
        return line_gains(numbers, ranks, self.keys(table), residuals[MODEL], self.moves, valid)

    def keys(self, table: EpisodeTable) -> dict[int, Indices]:
        """The codes of each member that may be crossed, by its place."""
        members = enumerate(self.members(table))
        return {
            place: self.cache.codes(each) for place, each in members if self._summary(each).is_key
        }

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

    def _new_features(
        self, actions: Sequence[Action], members: Sequence[Formula], most: int
    ) -> dict[Action, Formula]:
        made: dict[Action, Formula] = {}
        old = set(members)
        for action in sorted(actions, key=lambda action: -action.preference):
            if isinstance(action.move, Operator) and len(set(made.values())) < most:
                feature = self._feature_of(action.move, action.member, action.partner)
                if feature not in old and self._is_fit(feature):
                    made[action] = feature
        return made

    def _may_add(self, feature: Formula) -> bool:
        if not (isinstance(feature, Call) and self.space.allows(feature)):
            return False
        if divides_by_noise(self.cache, feature):
            return False
        if feature.operator.name == "cross":  # seldom a sum of columns, and slow to test for that
            return not self.problem.reconstructs(feature)
        return self.problem.admits(feature)

    def _all_members(self, table: EpisodeTable) -> Sequence[Formula]:
        return table.feature_set.members(self.problem.data.usable)

    def _ranked(self, table: EpisodeTable, members: Sequence[Formula]) -> list[Formula]:
        importance = self.trials[table.feature_set].importance
        return sorted(members, key=lambda member: -importance[member])


def _in_order(features: Sequence[Formula]) -> tuple[Formula, ...]:
    """Sort features, so that a table is the same whichever actions made it."""
    return tuple(sorted(features, key=str))
