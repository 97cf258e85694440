"""Define what every strategy is given, a `Problem`, and what it gives back, its `Findings`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Protocol, runtime_checkable

import numpy as np

from featwright.caching import remember
from featwright.data.links import kind_of_window
from featwright.formulas import (
    Call,
    Formula,
    Operator,
    Split,
    Window,
    calls,
    canonical,
    inputs,
    size,
    uses_target,
    windows_in,
)
from featwright.formulas.canonical import cancels
from featwright.formulas.operators.dates import DAY
from featwright.formulas.simplify import simplified
from featwright.formulas.tree import is_arithmetic
from featwright.formulas.window import PAST
from featwright.kinds import Indices
from featwright.knowledge import Understanding
from featwright.search import thresholds
from featwright.search.dataset import Dataset
from featwright.search.folds import Folds
from featwright.search.linear_scorer import AdditiveScorer, LinearScorer
from featwright.search.metrics import Metric
from featwright.search.models.model import Model
from featwright.search.monitor import Monitor
from featwright.search.protected import Protection
from featwright.search.scorer import FeatureSet, Scorer, Trial
from featwright.search.span import Span
from featwright.search.surrogates.booster import SurrogateBooster
from featwright.search.windows.store import WindowStore

_YEAR = 365 * DAY
_PERIODS_WITH_WINDOWS, _LEAVES_WITH_WINDOWS = 3, 10


@dataclass(frozen=True)
class Effort:
    """A budget of work. It is not one of time, so that a seed repeats exactly."""

    name: str
    rows: int = 12_000  # the most that a search looks at
    cells: int = 60_000_000  # candidates times rows, screened in each round
    picks: int = 8  # shortlisted in each round, for each view on average
    extra_rounds: int = 0  # beyond max_order
    longest: int = 17  # the size of the longest formula that the search builds
    outer_folds: int = 4  # the most times that validation repeats the search
    windows: int = 300  # those that a search starts from, unless there are more columns
    refinements: int = 2  # the times that the neighbours of the best windows are tried
    finalists: int = 8  # the candidates that get a second look, for each pick
    worth_a_round: float = 0.0  # the share of the error that a round must cut to earn another
    inner_folds: int = 2  # those of selection
    few_rows: int = 2_500  # on no more rows than this, selection has one more fold


EFFORTS = {
    "quick": Effort(
        "quick",
        rows=2_000,
        cells=15_000_000,
        picks=4,
        extra_rounds=-1,
        longest=13,
        outer_folds=1,
        windows=100,
        refinements=1,
        finalists=6,
        worth_a_round=0.1,
        few_rows=1_000,
    ),
    "normal": Effort("normal"),
    "thorough": Effort(
        "thorough",
        rows=40_000,
        cells=600_000_000,
        picks=12,
        extra_rounds=3,
        longest=25,
        windows=600,
        refinements=4,
        inner_folds=4,
    ),
}


@dataclass(frozen=True)
class Space:
    """The search space: what a search may build and remove, and how it weighs readability.

    Attributes:
        asked: Each operator or family that the user singled out, with the operators that it names.
        windows: The first candidates that draw on other rows.
        text_columns: The columns to be read as words.
        lists: The columns that hold lists, each with its separator.
    """

    understanding: Understanding
    operators: Mapping[str, Operator]
    asked: Mapping[str, frozenset[str]] = field(default_factory=dict)
    excluded: frozenset[str] = frozenset()
    droppable: frozenset[str] = frozenset()
    formulas: tuple[Formula, ...] = ()
    windows: tuple[Formula, ...] = ()
    text_columns: tuple[str, ...] = ()
    lists: Mapping[str, str] = field(default_factory=dict)
    max_features: int = 20
    max_order: int = 3
    interpretability: float = 0.0

    @property
    def requested(self) -> frozenset[str]:
        return frozenset().union(*self.asked.values())

    def allows(self, formula: Formula) -> bool:
        """Whether the user's settings and the rules of the knowledge graph permit a formula."""
        return self.may_use(formula) and self.understanding.permits(formula)

    def as_candidate(self, formula: Formula) -> Formula | None:
        """Give a formula its plainest form. None if it is no feature, forbidden or senseless."""
        try:
            return self._candidates[formula]
        except KeyError:
            standard = self.plainest(formula)
            is_new = isinstance(standard, Call | Window) and not cancels(standard)
            is_fit = is_new and self.allows(standard) and not self._is_senseless(standard)
            candidate = self._candidates[standard] = standard if is_fit else None
            return remember(self._candidates, formula, candidate)

    def plainest(self, formula: Formula) -> Formula:
        """The plainest spelling that the user's operators allow, in canonical form."""
        plain = simplified(formula)
        return plain if self.may_use(plain) else canonical(formula)

    @cached_property
    def _candidates(self) -> dict[Formula, Formula | None]:
        """A cache, since every round and every fold proposes much the same formulas."""
        return {}

    def _is_senseless(self, formula: Formula) -> bool:
        """Whether a step of it joins things that seem unlike, though no rule is sure of that."""
        if any(map(_freezes_a_window, calls(formula))):
            return True
        least = thresholds.LEAST_SENSE if self.interpretability else 0.0
        return self.understanding.weakest_step(formula) < least

    def may_use(self, formula: Formula) -> bool:
        if self.excluded:
            past = (f.column for w in windows_in([formula]) if w.table == PAST for f in w.fields)
            if not self.excluded.isdisjoint([*inputs(formula), *past]):
                return False
        return all(call.operator.name in self.operators for call in calls(formula))

    @property
    def inferred(self) -> list[Formula]:
        """The knowledge graph's features, most trusted first."""
        return [each.formula for each in self.understanding.inferred if self.may_use(each.formula)]

    def has_room_for(self, features: Sequence[Formula]) -> bool:
        reading = (sum(name in inputs(each) for each in features) for name in self.text_columns)
        return (
            len(features) <= self.max_features
            and max(reading, default=0) <= thresholds.MOST_FROM_A_TEXT
        )

    def readability(self, features: Sequence[Formula]) -> float:
        """The mean interpretability of some features; 1 for none."""
        scores = [self.understanding.interpretability(formula) for formula in features]
        return sum(scores) / len(scores) if scores else 1.0

    def preference_for(self, formula: Formula) -> float:
        """A factor on a formula's gain, so that of two that help alike the more readable wins."""
        power = min(thresholds.READABILITY_POWER * self.interpretability, thresholds.MOST_POWER)
        readability, parts = self.understanding.interpretability(formula), size(formula)
        is_guess = is_arithmetic(formula) and not self.understanding.is_named(formula)
        by_length = min(power, 1) if is_guess else 0
        per_part = thresholds.LENGTH_DISCOUNT * thresholds.UNNAMED_PART**by_length
        return readability ** (power - by_length) * per_part**parts

    def price_of(self, formula: Formula) -> float:
        """The share of the error that a feature must cut, to be worth reading."""
        weight = thresholds.PRICE_OF_OBSCURITY * min(self.interpretability, thresholds.MOST_PRICED)
        readability = self.understanding.interpretability(formula)
        price = (1 - readability) ** 2
        if self.understanding.is_named(formula):
            price += thresholds.PRICE_OF_NONSENSE * max(thresholds.MAKES_SENSE - readability, 0)
        return thresholds.FEATURE_COST + weight * price


def _freezes_a_window(step: Call) -> bool:
    """Whether it stores, for each group, a statistic of something that goes on changing."""
    windows = windows_in([step]) if step.operator.family == "group" else ()
    return any(each.spans or each.latest_rows or each.table == PAST for each in windows)


@dataclass(frozen=True)
class Problem:
    """One search. `leads` are features that searches of some of its rows have kept."""

    data: Dataset
    space: Space
    model: Model
    metric: Metric
    folds: Folds
    effort: Effort = EFFORTS["normal"]
    n_jobs: int | None = None
    windows: WindowStore | None = None
    protection: Protection | None = None
    leads: tuple[Formula, ...] = ()

    @property
    def seed(self) -> int:
        return self.folds.seed

    @property
    def rounds(self) -> int:
        """The most rounds of proposing that a search may run."""
        return max(self.space.max_order + self.effort.extra_rounds, 1)

    def sampled(self, rows: Indices | None = None) -> "Problem":
        """The same problem on as many of these rows as the effort allows."""
        rows = np.arange(len(self.data)) if rows is None else rows
        some, sample = self.sample(self.data.only(()).take(rows), self.effort.rows)
        return replace(self, data=replace(self.data.take(rows[some]), target=sample.target))

    def sample(self, data: Dataset, most: int) -> tuple[Indices, Dataset]:
        """Draw at most so many rows, with their positions. An additive model's keep rare events."""
        if self.model.family == "additive":
            return self.folds.with_rare_events(data, most)
        some = self.folds.some(len(data), most)
        return some, data.take(some)

    def reconstructs(self, formula: Formula) -> bool:
        """Whether a formula gives a protected column away. No strategy may choose one that does."""
        return bool(self.protection and self.protection.reconstructed_by(formula))

    def repeats(self, formula: Formula) -> bool:
        """Whether a linear model has a formula already, as a weighted sum of its columns.

        An additive model can bend such a sum, but it has no more use for a mean of a category.
        """
        family = self.model.family
        is_at_risk = family == "linear" or (family == "additive" and uses_target(formula))
        if not is_at_risk or not self.data.columns.keys() >= set(inputs(formula)):
            return False
        return formula in self._span

    @cached_property
    def _span(self) -> Span:
        return Span(self.data, FeatureSet().members(self.data.usable, self.data.kept))

    def admits(self, formula: Formula) -> bool:
        """Whether a strategy may add a formula, going by its values."""
        return not (self.repeats(formula) or self.reconstructs(formula))

    def dropping_only(self, names: Collection[str] = ()) -> "Problem":
        """The same problem, in which no column may go but these."""
        droppable = self.space.droppable.intersection(names)
        return replace(self, space=replace(self.space, droppable=droppable))

    def is_clock(self, formula: Formula) -> bool:
        """Whether a formula gives a tree the raw time again, which it cannot extrapolate.

        A year does, and so does a place in the year before a whole one has passed.
        """
        data = self.data
        if data.times is None or self.model.family == "linear":
            return False
        parts = {"year", "date"}
        if np.ptp(data.times) < _YEAR:
            parts |= {"month", "day_of_year"}
        return any(
            each.operator.name in parts and data.time_columns.issuperset(inputs(each))
            for each in calls(formula)
        )

    def with_windows(self, formulas: Iterable[Formula]) -> "Problem":
        """The same problem, with the values and meanings of the windows in these formulas."""
        data, store = self.data, self.windows
        new = [each for each in windows_in(formulas) if each.name not in data.windows]
        if not (store and new):
            return self
        values = {name: each[data.places] for name, each in store.values(new).items()}
        kinds = {each.name: kind_of_window(each, store.survey.linked.links) for each in new}
        data = replace(
            data,
            columns={**data.columns, **values},
            kinds={**data.kinds, **kinds},
            windows={**data.windows, **{each.name: each for each in new}},
        )
        understanding = store.survey.explained(self.space.understanding, new)
        return replace(self, data=data, space=replace(self.space, understanding=understanding))

    def scorer(self, folds: int, *, cheap: bool = False) -> Scorer:
        """Make a scorer with the user's `cv`, or else this many folds.

        A `cheap` one updates the score from cross-products, if the model allows that.
        """
        divider, data = self.folds.relaxed(self.data)
        if self.windows and data.times is not None and divider.cv is None:
            folds = max(folds, _PERIODS_WITH_WINDOWS)
            # The earliest rows have little past, and say little about what a window is worth.
            return self.scorer_on(divider.k_fold(data, 2 * folds)[-folds:], cheap=cheap)
        return self.scorer_on(divider.split(data, folds), cheap=cheap)

    def scorer_on(self, splits: Sequence[Split], *, cheap: bool = False) -> Scorer:
        model = self.model.as_surrogate()
        if self.windows and isinstance(model.estimator, SurrogateBooster):
            # A window that tells one week from another gains much on the fitted rows alone.
            booster = replace(model.estimator, leaves=_LEAVES_WITH_WINDOWS, held_out=True)
            model = replace(model, estimator=booster)
        kinds = (LinearScorer, AdditiveScorer) if cheap else ()
        kind = next((each for each in kinds if each.suits(self.data, splits, model)), Scorer)
        return kind(self.data, splits, model, self.metric, self.folds, self.n_jobs)


@dataclass(frozen=True)
class Findings:
    """What one search found.

    Attributes:
        trials: Those that the trade-off between score and readability is drawn from.
        searched: The operators that had any candidate; None if the search proposed nothing at all.
        hidden: The columns of a very wide table that the search left alone.
        losses: What the score lost without each feature, where that was measured.
        stability: The share of resamples that chose each feature, where that was measured.
    """

    baseline: Trial
    chosen: Trial
    trials: tuple[Trial, ...] = ()
    agent: Any = None
    searched: frozenset[str] | None = None
    hidden: frozenset[str] = frozenset()
    losses: Mapping[Formula, float] = field(default_factory=dict)
    stability: Mapping[Formula, float] = field(default_factory=dict)

    @property
    def gain(self) -> float:
        """The gain as seen while selecting, which is optimistic."""
        return self.chosen.score - self.baseline.score


@runtime_checkable
class Strategy(Protocol):
    """A way to search. It sees only `problem.data`, and stops when the monitor is out of time."""

    name: ClassVar[str]
    # The most times that validation repeats it.
    outer_folds: ClassVar[int]

    def search(self, problem: Problem, monitor: Monitor) -> Findings: ...
