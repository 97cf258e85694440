"""SMART's second agent, whose every action adds one feature: its environment, network and loss.

The paper has no such agent. Its network values a candidate from named facts about it, so it can be
pre-trained on other tables. The shipped agent is of this kind.
"""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from featwright.formulas import OPERATORS, Formula, inputs, size, uses_target, walk
from featwright.kinds import Floats, Indices, Kind, Singles
from featwright.papers.fetch.state import CONCEPTS
from featwright.papers.smart.dqn import QLearner, QLearningSettings, initial_layers, through_layers
from featwright.papers.smart.environment import ClassActions, action_of, with_features
from featwright.papers.weights import AGENT, SavableNetwork, Weights, WeightsFile
from featwright.search.scorer import Trial
from featwright.search.screening.cache import FormulaCache
from featwright.search.screening.fused import FusedCandidates
from featwright.search.screening.picking import RivalCounts
from featwright.search.screening.residuals import (
    MODEL,
    clip_outliers,
    explained,
    noise_floor,
    standardised,
)
from featwright.search.selection import Selection

CandidateFacts: TypeAlias = Mapping[str, float]

SHIPPED = Path(__file__).with_name("smart_agent.safetensors")

# Of the kernel's candidates, enough for this many picks are taken from each view.
_PICKS_WORTH = 3
_MOST_OFFERED = 60
_HIDDEN = 48
# Of the next state's candidates, a transition keeps this many: those that screening ranks first.
_LOOKAHEAD = 24
# Rewards are squashed beyond this share of the error, or a few tables would teach everything.
_TYPICAL_REWARD = 0.01
_WEIGHT_DECAY = 0.002
# A search gives a few dozen noisy rewards, which must not undo those of pre-training.
_FINE_TUNING = 0.1

# Saved agents know the facts by these names.
_VIEWS = ("target", "additive", "model")
_OF_A_VIEW = ("evidence", "margin", "share")
_OF_A_FEATURE = (
    "shortlisted", "place", "rivals", "line", "echo of a column", "echo of a feature",
    "least used input", "most used input", "inputs", "built on a feature", "size",
    "readability", "inferred", "reads the target", "category", "levels", "blanks",
)  # fmt: skip
_OF_A_STATE = ("rows", "columns", "features", "classes", "trees", "linear", "unexplained")
FACTS = (
    *(f"{view} {fact}" for view in _VIEWS for fact in _OF_A_VIEW),
    *_OF_A_FEATURE,
    *_OF_A_STATE,
    *(f"input is {concept}" for concept in CONCEPTS),
    *sorted({f"made by {operator.concept}" for operator in OPERATORS.values()}),
)


class FeatureState(NamedTuple):
    """The features that may be added, each with its facts: none at an episode's end."""

    actions: Mapping[Formula, CandidateFacts]


class FeatureEnvironment:
    """An episode goes on from the best table so far, so every step scores a new one.

    Attributes:
        gains: For each feature that was tried, its relative cut in error.
        last: The trials before and after the latest step, whether or not it was undone.
    """

    def __init__(self, selection: Selection, cache: FormulaCache, steps: int) -> None:
        self.gains: dict[Formula, float] = {}
        self.last = selection.best, selection.best
        self._selection, self._cache, self._steps = selection, cache, steps
        self._screened: Trial | None = None
        self._facts: dict[Formula, CandidateFacts] = {}
        self._steps_left = 0

    def reset(self) -> FeatureState:
        self._steps_left = self._steps
        return self._state()

    def step(self, feature: Formula) -> tuple[float, FeatureState]:
        """Try a feature. The reward is its gain, less a price that rises as readability falls."""
        selection, before = self._selection, self._selection.best
        self.gains[feature] = 0.0
        for after in selection.attempt([with_features(selection, before, [feature])]):
            self.gains[feature] = selection.error_cut(after) - selection.error_cut(before)
            self.last = before, after
            selection.consider([after])
        self._steps_left -= 1
        return self.gains[feature] - selection.space.price_of(feature), self._state()

    def _state(self) -> FeatureState:
        selection = self._selection
        if not self._steps_left or selection.monitor.out_of_time:
            return FeatureState({})
        if self._screened is not selection.best:
            self._cache.clear()
            actions = FeatureActions(self._cache, selection.best, selection.scorer.tested)
            self._screened, self._facts = selection.best, actions.describe([*self.gains])
        return FeatureState(
            {each: facts for each, facts in self._facts.items() if each not in self.gains}
        )


class FeatureActions(ClassActions):
    """The default search's shortlist, and the runners-up that it would never show a model."""

    def __init__(self, cache: FormulaCache, trial: Trial, tested: Indices) -> None:
        super().__init__(cache, trial, tested)
        self._trial, self._inferred = trial, set(cache.space.inferred)
        self._residuals = [clip_outliers(view, cache.data) for view in self.views]
        self._degrees = 2 * cache.segments * self.views.shape[1]
        self._floor = functools.partial(noise_floor, self._degrees)
        self._gains: dict[Formula, Floats] = {}
        self._fused_margins = self._fused.margins(self.views, cache)

    def _margins(self, fused: FusedCandidates) -> Floats:
        return self._fused_margins if fused is self._fused else super()._margins(fused)

    def describe(self, closed: Sequence[Formula]) -> dict[Formula, CandidateFacts]:
        """Each candidate that is not `closed`, with its facts: the shortlist, then by evidence."""
        shortlist = self.pick(self._fused, self._others, self.effort.picks)
        tried: dict[Formula, int] = dict.fromkeys(shortlist, max(len(self._fused), 1))
        for gains in self._fused_margins.T:
            tried |= self._finalists(self._fused, gains, _PICKS_WORTH)
        tried |= self._others
        rest = [each for each in tried if each not in shortlist]
        rest.sort(key=lambda each: -(self._margin(each).max() - self._floor(tried[each])))
        barred = {*closed, *self.members}
        offered = [each for each in (*shortlist, *rest) if each not in barred][:_MOST_OFFERED]
        state = self._of_the_state()
        return {
            formula: state
            | self._evidence(formula, tried)
            | self._of_a_feature(formula, shortlist)
            | redundancy
            for formula, redundancy in zip(offered, self._redundancy(offered), strict=True)
        }

    def _gain(self, formula: Formula) -> Floats:
        if formula not in self._gains:
            positions = self.cache.positions(formula)
            self._gains[formula] = np.array([explained(positions, r) for r in self._residuals])
        return self._gains[formula]

    def _margin(self, formula: Formula) -> Floats:
        """[view]: what it explains beyond the best of its parts that the model has."""
        parents = [self._gain(part) for part in walk(formula) if part in self._trial.importance]
        return self._gain(formula) - np.max([np.zeros(len(_VIEWS)), *parents], axis=0)

    def _evidence(self, formula: Formula, tried: RivalCounts) -> dict[str, float]:
        gain, margin = self._gain(formula), self._margin(formula)
        facts = {"rivals": math.log(tried[formula]) / 5}
        measures = (
            np.arcsinh(gain / self._degrees) / 2,
            np.arcsinh(margin / self._floor(tried[formula])),
            np.arcsinh(50 * margin / self._residuals[0].size),
        )
        for name, by_view in zip(_OF_A_VIEW, measures, strict=True):
            facts |= {f"{view} {name}": each for view, each in zip(_VIEWS, by_view, strict=True)}
        return facts

    def _of_the_state(self) -> dict[str, float]:
        data, family = self.cache.data, self.cache.problem.model.family
        missed = np.square(data.truth - self.predictions).sum()
        total = np.square(data.truth - data.truth.mean(axis=0)).sum()
        return {
            "rows": math.log(len(data) / 800),
            "columns": math.log(max(len(data.usable), 1) / 12),
            "features": math.log1p(len(self._trial.feature_set.features)),
            "classes": bool(data.class_count),
            "trees": family == "trees",
            "linear": family == "linear",
            "unexplained": float(np.log(np.clip(missed / (total or 1), 0.01, 2))) / 2,
        }

    def _of_a_feature(self, formula: Formula, shortlist: Sequence[Formula]) -> dict[str, float]:
        cache, importance = self.cache, self._trial.importance
        understanding = cache.space.understanding
        parts = [part for part in walk(formula) if part in importance]
        used = [math.log(importance[part] * len(importance) + 0.05) / 2 for part in parts] or [0]
        classes = frozenset().union(*(understanding.profile(part).classes for part in parts))
        is_category = cache.kind(formula) is Kind.CATEGORY
        return {
            "shortlisted": formula in shortlist,
            "place": 1 / (1 + shortlist.index(formula)) if formula in shortlist else 0,
            "least used input": min(used),
            "most used input": max(used),
            "inputs": math.log(max(len(inputs(formula)), 1)),
            "built on a feature": any(part in self._trial.feature_set.features for part in parts),
            "size": math.log(size(formula) / 3),
            "readability": 2 * understanding.interpretability(formula) - 1,
            "inferred": formula in self._inferred,
            "reads the target": uses_target(formula),
            "category": is_category,
            "levels": math.log(cache.levels(formula)) / math.log(cache.rows + 1),
            f"made by {action_of(formula)}": 1,
            **{f"input is {concept}": 1 for concept in classes},
            **({} if is_category else self._of_numbers(cache.values(formula))),
        }

    def _of_numbers(self, values: Floats) -> dict[str, float]:
        blank = ~np.isfinite(values)
        filled = np.where(blank, 0.0, values).astype(np.float64).clip(-1e100, 1e100)
        spread = filled.std() or np.inf
        slopes = self._residuals[MODEL] @ ((filled - filled.mean()) / spread)
        return {"blanks": blank.mean(), "line": math.log1p(slopes @ slopes / len(values)) / 2}

    def _redundancy(self, offered: Sequence[Formula]) -> list[dict[str, float]]:
        """How nearly each orders the rows as a column does, and as a feature does."""
        if not offered:
            return []
        own, others = (
            standardised(np.array([self.cache.positions(each) for each in formulas]))
            for formulas in (offered, self.members)
        )
        nearness = -np.log(1.01 - np.square(own @ others.T / self.cache.rows).clip(max=1)) / 2
        is_feature = np.array([each in self._trial.feature_set.features for each in self.members])
        return [
            {
                "echo of a column": each[~is_feature].max(initial=0),
                "echo of a feature": each[is_feature].max(initial=0),
            }
            for each in nearness
        ]


@dataclass(frozen=True, eq=False, repr=False)
class FeatureNetwork(SavableNetwork):
    """A Q-network that values one candidate at a time.

    It ignores a fact that is not among its `facts`, and takes a missing one for 0.

    Attributes:
        curve: A record for each stage of its pre-training.
        trained_with: The settings of that training.
    """

    facts: tuple[str, ...]
    weights: Weights
    curve: tuple[Mapping[str, Any], ...] = ()
    trained_with: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def untrained(cls, facts: Sequence[str], seed: int = 0) -> Self:
        rng = np.random.default_rng(seed)
        weights = initial_layers(len(facts), _HIDDEN, 1, rng)
        weights["output"] = rng.normal(0, _HIDDEN**-0.5, (_HIDDEN, 1)).astype(np.float32)
        return cls(tuple(facts), weights)

    def as_inputs(self, candidates: Sequence[CandidateFacts]) -> Singles:
        rows = [[each.get(name, 0.0) for name in self.facts] for each in candidates]
        return np.array(rows, np.float32).reshape(len(candidates), len(self.facts))

    def values(self, candidates: Sequence[CandidateFacts]) -> Singles:
        """Q(s, a) for each candidate."""
        return feature_values(np, self.weights, self.as_inputs(candidates))

    def to_file(self) -> WeightsFile:
        metadata = {"chooses": "features", "facts": self.facts}
        training = {"curve": self.curve, "trained_with": self.trained_with}
        return WeightsFile(AGENT, self.weights, metadata | training)

    @classmethod
    def from_file(cls, file: WeightsFile) -> Self:
        facts, metadata = file.names("facts"), file.metadata
        weights = file.weights_like(cls.untrained(facts).weights)
        curve, trained_with = metadata.get("curve", ()), metadata.get("trained_with", {})
        return cls(facts, weights, tuple(curve), trained_with)

    def __repr__(self) -> str:
        return f"<SMART agent that chooses features, from {len(self.facts)} facts>"


def feature_values(xp: Any, weights: Weights, facts: Any) -> Any:
    """Q(s, a) from [..., fact] inputs."""
    return through_layers(xp, weights, facts)[..., 0]


@functools.cache
def shipped_agent() -> FeatureNetwork:
    return FeatureNetwork.from_file(WeightsFile.load(SHIPPED, AGENT))


class FeatureTransition(NamedTuple):
    """`following` is [_LOOKAHEAD, fact], of which the first `offered` rows are real."""

    chosen: Singles
    reward: np.float32
    following: Singles
    offered: Any

    @classmethod
    def of(
        cls, network: FeatureNetwork, chosen: CandidateFacts, reward: float, after: FeatureState
    ) -> Self:
        following = network.as_inputs([*after.actions.values()][:_LOOKAHEAD])
        padded = np.pad(following, ((0, _LOOKAHEAD - len(following)), (0, 0)))
        return cls(
            network.as_inputs([chosen])[0], np.float32(reward), padded, np.int32(len(following))
        )


def feature_loss(
    xp: Any, weights: Weights, target: Weights, batch: FeatureTransition, discount: float
) -> Any:
    """Equation 4, where what follows is worth at least 0, since a step can be undone."""
    is_real = xp.arange(_LOOKAHEAD) < batch.offered[:, None]
    later = xp.maximum(feature_values(xp, target, batch.following) * is_real, 0).max(axis=1)
    wanted = xp.arcsinh(batch.reward / _TYPICAL_REWARD) + discount * later
    error = xp.square(wanted - feature_values(xp, weights, batch.chosen)).mean()
    penalty = sum(xp.square(weights[name]).sum() for name in ("input", "hidden"))
    return error + _WEIGHT_DECAY * penalty


class FeatureDQN(QLearner):
    """A trained network at work on one table, where it goes on learning slowly."""

    network: FeatureNetwork

    def __init__(self, network: FeatureNetwork, settings: QLearningSettings, seed: int) -> None:
        slowly = replace(settings, learning_rate=_FINE_TUNING * settings.learning_rate)
        super().__init__(network, feature_loss, slowly, seed)

    def act(self, state: FeatureState, epsilon: float) -> Formula:
        """Choose a feature ε-greedily."""
        features = [*state.actions]
        if self._rng.random() < epsilon:
            return features[self._rng.integers(len(features))]
        return features[self.network.values([*state.actions.values()]).argmax()]

    def learn(
        self, before: FeatureState, action: Formula, reward: float, after: FeatureState
    ) -> None:
        chosen = before.actions[action]
        self.replay.append(FeatureTransition.of(self.network, chosen, reward, after))
        self.train(1)
