"""Work out what each input of a step is, and ask `grades` how much sense the step makes."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featwright.caching import remember
from featwright.formulas import Call, Constant, Formula, Operator, Slot, Window, walk
from featwright.formulas.tree import is_call_to
from featwright.kinds import Floats, Kind
from featwright.knowledge.ontology.units import is_scaling
from featwright.knowledge.rules.grades import (
    PAIRS,
    SENSELESS,
    TELLING,
    WAVES,
    Scale,
    Shape,
    Traits,
    grade_pair,
    grade_step,
)
from featwright.knowledge.rules.signatures import Signatures


class Semantics(NamedTuple):
    """What a formula is about: its concept, its classes, and the telling words of its name."""

    concept: str | None = None
    classes: frozenset[str] = frozenset()
    words: frozenset[str] = frozenset()
    sort: Hashable = None
    """Equal for two formulas of one sort, such as two counts. Only `Sense.profile` sets it."""
    is_named: bool = False
    is_sure: bool = False
    period: float | None = None
    shape: Shape = Shape()


def window_semantics(window: Window, source: Semantics | None) -> Semantics:
    """Describe a window. Those of one column, or counting one table, are about one thing."""
    counted = frozenset(("Count", "Extensive") if window.statistic == "count_of" else ())
    about = source or Semantics(classes=counted)
    words = about.words | ({f.column for f in window.operands} or {window.table})
    return Semantics(about.concept, about.classes, words)


# Sorts of number that no dimension tells apart.
_SORTS = ("PointInTime", "Count", "Ratio", "Score", "Rank")
_CLOCK = frozenset(
    {"Month", "Day", "DayOfYear", "WeekOfYear", "Weekday", "Hour", "Minute", "Quarter", "Season"}
    | {"TimeOfDay", "HourOfWeek"}
)
_SCALES = (
    (Scale.CODE, {"Code"}),
    (Scale.CLOCK, _CLOCK),
    (Scale.CLASS, {"Category"}),
    (Scale.POSITION, {"PointInTime", "Coordinate", "MonthsElapsed"}),
    (Scale.WAVE, {"CycleSine", "CycleCosine"}),
)
_CALENDAR = {"month": 12, "weekday": 7, "hour": 24, "time_of_day": 24, "day_of_year": 365.25}
_PERIODS = {**_CALENDAR, "bearing": 360}
_OPERATOR_SCALES = {
    **dict.fromkeys(WAVES, Scale.WAVE),
    **dict.fromkeys((*_CALENDAR, "day"), Scale.CLOCK),
    **dict.fromkeys(("year", "year_in"), Scale.POSITION),
    **dict.fromkeys(("group_deviation", "group_spread"), Scale.RESIDUAL),
    **dict.fromkeys(("count", "group_ratio"), Scale.FITTED),
    **dict.fromkeys(("text_score", "class_score"), Scale.TEXT_SCORE),
}


@dataclass(frozen=True)
class Sense:
    """Grade steps, given the `known` semantics of the columns and the inferred features."""

    signatures: Signatures
    known: Mapping[Formula, Semantics]
    _traits_of: dict[Formula, Traits] = field(default_factory=dict, repr=False)
    _topics_of: dict[Formula, frozenset[Hashable]] = field(default_factory=dict, repr=False)

    def of(self, step: Call) -> float:
        """Grade the step, from 0 to 1."""
        operator = step.operator
        parts = [arg for arg in step.args if not isinstance(arg, Constant)]
        if not parts:
            return 1.0
        if operator.name in PAIRS and len(parts) > 1:
            return min(self._pair(operator.name, parts[0], other) for other in parts[1:])
        if operator.name in ("cycle_sin", "cycle_cos") and (period := self.period(parts[0])):
            turns = period / (getattr(step.args[1], "value", None) or np.inf)
            return 1.0 if abs(turns - round(turns)) < 0.01 < turns else SENSELESS
        # One over a number is its inverse.
        is_inverse = operator.name == "divide" and isinstance(step.args[0], Constant)
        name = "inverse" if is_inverse else operator.name
        grade = grade_step(name, _slots(operator, len(step.args)), tuple(map(self._traits, parts)))
        if _is_statistic(operator) and self._is_by_itself(parts[:1], parts[1:]).any():
            return min(grade, SENSELESS)
        return grade

    def of_pairs(
        self, operator: Operator, left: Sequence[Formula], right: Sequence[Formula]
    ) -> Floats:
        """Grade the operator on each of `left` with each of `right`, or on `left` alone."""
        (rows, firsts), (columns, seconds) = self._distinct(left), self._distinct(right)

        def table(is_akin: bool) -> Floats:
            grades = [_of_two(operator, a, b, is_akin) for a in firsts for b in seconds]
            return np.reshape(grades, (len(firsts), len(seconds)))[rows][:, columns]

        if operator.name in PAIRS:
            are_akin = share_a_label([*map(self._topics, left)], [*map(self._topics, right)])
            return np.where(are_akin, table(True), table(False))
        if _is_statistic(operator):
            by_itself = self._is_by_itself(left, right)
            return np.where(by_itself, np.minimum(table(False), SENSELESS), table(False))
        return table(False)

    def by_groups(
        self, operator: Operator, numbers: Sequence[Formula], keys: Sequence[Formula]
    ) -> Floats:
        slots, groups = _slots(operator, 1 + len(keys)), tuple(map(self._traits, keys))
        rows, distinct = self._distinct(numbers)
        return np.array([grade_step(operator.name, slots, (x, *groups)) for x in distinct])[rows]

    def is_named(self, formula: Formula) -> bool:
        return self._traits(formula).is_named

    def period(self, formula: Formula) -> float | None:
        """The length of the formula's cycle, if it has one."""
        if isinstance(formula, Call) and formula not in self.known:
            return _PERIODS.get(formula.operator.name)
        return self.known.get(formula, Semantics()).period

    def profile(self, formula: Formula) -> Semantics:
        about = self._semantics(formula)
        return about._replace(words=self._words(formula), sort=self._sort(formula))

    def _pair(self, name: str, first: Formula, second: Formula) -> float:
        is_akin = not self._topics(first).isdisjoint(self._topics(second))
        return grade_pair(name, self._traits(first), self._traits(second), is_akin)

    def _is_by_itself(
        self, numbers: Sequence[Formula], keys: Sequence[Formula]
    ) -> NDArray[np.bool_]:
        """Mark where a number is grouped by one of its own columns, which only restates that."""
        left, right = (
            [self._leaves(each) if self.is_named(each) else () for each in side]
            for side in (numbers, keys)
        )
        return share_a_label(left, right)

    def _distinct(self, formulas: Sequence[Formula]) -> tuple[list[int], list[Traits]]:
        codes: dict[Traits, int] = {}
        return [codes.setdefault(self._traits(each), len(codes)) for each in formulas], [*codes]

    def _topics(self, formula: Formula) -> frozenset[Hashable]:
        """Its telling words and its concept. Two formulas that share one are akin."""
        if (topics := self._topics_of.get(formula)) is None:
            about = self._semantics(formula)
            # The two axes of a map are about one place.
            concept = "Coordinate" if about.classes & {"Latitude", "Longitude"} else about.concept
            topics = self._words(formula) | ({(concept,)} if concept else set())
            remember(self._topics_of, formula, topics)
        return topics

    def _traits(self, formula: Formula) -> Traits:
        if traits := self._traits_of.get(formula):
            return traits
        about, leaves = self._semantics(formula), self._leaves(formula)
        is_new = isinstance(formula, Call) and formula not in self.known
        traits = Traits(
            self.scale(formula),
            self._sort(formula),
            about.classes & TELLING,
            Shape() if is_new else about.shape,
            is_number=self.signatures.of(formula).kind is Kind.NUMBER,
            is_named=all(self._semantics(leaf).is_named for leaf in leaves),
            is_sure=about.is_sure,
            is_compound=is_new and len(leaves) > 1,
            is_weighted=is_new and _is_weighted(formula),
            is_cell=isinstance(formula, Call) and formula.operator.concept == "Binning",
        )
        return remember(self._traits_of, formula, traits)

    def scale(self, formula: Formula) -> Scale:
        about, kind = self._semantics(formula), self.signatures.of(formula).kind
        if kind is Kind.BOOLEAN:
            return Scale.FLAG
        if isinstance(formula, Call) and formula.operator.name in _OPERATOR_SCALES:
            return _OPERATOR_SCALES[formula.operator.name]
        if isinstance(formula, Call) and formula not in self.known:
            parts = [arg for arg in formula.args if not isinstance(arg, Constant)]
            # A shift or a weight leaves a number what it is. Two positions have a distance.
            is_same = len(parts) == 1 and (formula.operator.name in PAIRS or is_scaling(formula))
            scale = self.scale(parts[0]) if is_same else Scale.QUANTITY
            return Scale.QUANTITY if scale is Scale.FLAG and not about.is_named else scale
        if about.is_named and about.shape.has_two and "Count" not in about.classes:
            return Scale.FLAG
        return next((scale for scale, names in _SCALES if about.classes & names), Scale.QUANTITY)

    def _sort(self, formula: Formula) -> Hashable:
        """A value that is equal for two formulas of one sort, or None if nothing is known."""
        classes, measure = self._semantics(formula).classes, self.signatures.of(formula).measure
        if isinstance(formula, Call) and formula.operator.concept == "DatePart":
            return "PointInTime"
        if named := next((sort for sort in _SORTS if sort in classes), None):
            return named
        return (measure and measure.dimension) or None

    def _semantics(self, formula: Formula) -> Semantics:
        """Look a formula up. A sum, a mean or a multiple takes after its first input."""
        if formula in self.known or not isinstance(formula, Call):
            return self.known.get(formula, Semantics())
        parts = [arg for arg in formula.args if not isinstance(arg, Constant)]
        is_scaled = formula.operator.name == "multiply" and len(parts) == 1
        keeps = formula.operator.unit in ("same", "first") or is_scaled
        return self._semantics(parts[0]) if keeps and parts else Semantics()

    def _words(self, formula: Formula) -> frozenset[str]:
        """The telling words that all of the formula's columns share."""
        words = [self._semantics(leaf).words for leaf in self._leaves(formula)]
        return frozenset.intersection(*words) if words else frozenset()

    def _leaves(self, formula: Formula) -> set[Formula]:
        return {part for part in walk(formula) if not isinstance(part, Call | Constant)}


def share_a_label(
    left: Sequence[Iterable[Hashable]], right: Sequence[Iterable[Hashable]]
) -> NDArray[np.bool_]:
    """Say, for each of `left` and each of `right`, whether the two have a label in common.

    >>> share_a_label([{"a", "b"}, set()], [{"b"}, {"c"}]).tolist()
    [[True, False], [False, False]]
    """
    holders: dict[Hashable, list[int]] = {}
    for column, labels in enumerate(right):
        for label in labels:
            holders.setdefault(label, []).append(column)
    shared = np.zeros((len(left), len(right)), dtype=np.bool_)
    for row, labels in zip(shared, left, strict=True):
        for label in holders.keys() & labels:
            row[holders[label]] = True
    return shared


def _is_statistic(operator: Operator) -> bool:
    return operator.family == "group" and operator.inputs[0] is Slot.NUMBER


def _is_weighted(formula: Formula) -> bool:
    """Whether it, or a term of it, has a constant factor. The standard form puts that first."""
    if not isinstance(formula, Call):
        return False
    if is_call_to(formula, "add", "subtract"):
        return any(map(_is_weighted, formula.args))
    is_product = is_call_to(formula, "multiply", "divide")
    return is_product and (is_scaling(formula) or _is_weighted(formula.args[0]))


def _slots(operator: Operator, count: int) -> tuple[Slot, ...]:
    """The slots that take a formula. Only an operator that groups rows has keys."""
    groups = operator.family in ("group", "target", "category")
    slots = (slot for slot in operator.slots(count) if not slot.is_constant)
    return tuple(Slot.ANY if slot is Slot.KEY and not groups else slot for slot in slots)


def _of_two(operator: Operator, first: Traits, second: Traits, is_akin: bool) -> float:
    if operator.name in PAIRS:
        return grade_pair(operator.name, first, second, is_akin)
    slots = _slots(operator, len(operator.inputs) + min(operator.repeats, 1))[:2]
    return grade_step(operator.name, slots, (first, second)[: len(slots)])
