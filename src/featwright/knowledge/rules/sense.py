"""Grade how much sense one step of a formula makes, given what its inputs are.

A step that is surely meaningless gets 0, and no strategy takes it. Other grades may go by guesses.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from featwright.formulas import Call, Constant, Formula, Operator, Slot, Window, walk
from featwright.formulas.tree import is_call_to
from featwright.kinds import Floats, Kind, Values
from featwright.knowledge.ontology.units import is_scaling
from featwright.knowledge.rules.signatures import Signatures, remember
from featwright.knowledge.terms import ORIGIN_DATE, is_finer_than_a_year

# A number with no more values than this is a setting, such as a loan's term, whatever it measures.
_FEW_SETTINGS = 6
_MOSTLY = 0.5
# Beside a column's largest value, one this much smaller is what rounding left of a zero.
_ROUNDING = 1e-12


def has_false_zeros(values: Floats) -> bool:
    """Whether some values are 0 but for rounding, as the sine of a half turn is.

    >>> has_false_zeros(np.sin([1, np.pi])), has_false_zeros(np.array([0, 1e-20, 3e-20]))
    (True, False)
    """
    sizes = np.abs(values[~np.isnan(values) & (values != 0)])
    least = sizes.min(initial=np.inf) / _ROUNDING
    return bool(0 < len(sizes) <= 2 * np.count_nonzero(sizes > least))


class Shape(NamedTuple):
    """What a number's values say of the steps that suit it."""

    has_two: bool = False
    has_few: bool = False
    is_signed: bool = False
    is_mostly_zero: bool = False
    has_false_zeros: bool = False

    @classmethod
    def of(cls, values: Values) -> "Shape":
        if values.dtype == object or not len(numbers := values[~np.isnan(values)]):
            return cls()
        levels = len(np.unique(numbers))
        return cls(
            has_two=levels == 2,
            has_few=levels <= _FEW_SETTINGS,
            is_signed=bool(np.quantile(numbers, 0.02) < 0 < np.quantile(numbers, 0.98)),
            is_mostly_zero=bool(np.mean(numbers == 0) > _MOSTLY),
            has_false_zeros=has_false_zeros(numbers),
        )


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


class Scale(IntEnum):
    """What a formula's values are, which decides what may be computed from them."""

    QUANTITY = auto()
    FLAG = auto()
    CODE = auto()  # a flight's number
    CLASS = auto()  # a status from 1 to 5, which may have an order
    CLOCK = auto()  # a place in the day, the week or the year
    POSITION = auto()  # a year or a coordinate
    WAVE = auto()  # a sine or a cosine
    RESIDUAL = auto()  # a group's spread, or a deviation from its mean
    FITTED = auto()  # any other figure that the training rows set, such as a group's size
    TEXT_SCORE = auto()


LABELS = (Scale.CODE, Scale.CLASS, Scale.CLOCK)


class _Traits(NamedTuple):
    """All that a grade depends on in one input. Many formulas share theirs."""

    scale: Scale
    sort: Hashable
    classes: frozenset[str]
    shape: Shape
    is_number: bool
    is_named: bool
    """Whether all its columns have names that mean something. No guess refuses any other."""
    is_sure: bool
    is_compound: bool
    """Whether it combines several columns into something that has no name."""
    is_weighted: bool
    is_cell: bool


class _Grades(NamedTuple):
    """Grades for two inputs that are about one thing, of one sort, unknown, or unlike."""

    akin: float
    alike: float
    unknown: float
    unlike: float


_DIFFERENCE, _EXTREME = _Grades(1.0, 0.75, 0.55, 0.3), _Grades(0.75, 0.5, 0.45, 0.25)
_PAIRS = {
    **dict.fromkeys(("subtract", "abs_diff", "above", "at_least", "below", "at_most"), _DIFFERENCE),
    **dict.fromkeys(("add", "mean"), _Grades(0.95, 0.65, 0.5, 0.25)),
    **dict.fromkeys(("min", "max"), _EXTREME),
    "divide": _Grades(1.0, 0.85, 0.65, 0.45),
    "multiply": _Grades(0.65, 0.55, 0.55, 0.45),
}
_ABSURD, _SENSELESS, _OBSCURE, _ODD, _DOUBTFUL = 0.0, 0.25, 0.45, 0.55, 0.65
_RATE, _INTERACTION, _SUM_OF_RATES, _FITTED_CONSTANT = 0.85, 0.7, 0.6, 0.8
_TWO_WAY_TABLE = 0.8
_FURTHER_KEY, _NUMBER_AS_KEY, _COMPOUND, _UNSHARED = 0.65, 0.6, 0.75, 0.75

# Sorts of number that no dimension tells apart.
_SORTS = ("PointInTime", "Count", "Ratio", "Score", "Rank")
# So much of something for each head, day or square metre; and the total that such a rate gives.
_AMOUNTS = frozenset({"Extensive", "Money", "Interval", "Duration", "Power", "Energy"})
_EXTENTS = frozenset({"Extensive", "Interval", "Duration"})
_RATES = frozenset({"Price", "Rate", "Ratio", "Velocity", "Density", "Concentration"})
# What piles up over time; and what an amount is commonly shared out over.
_GROWING = frozenset({"Count", "Flow", "Distance", "Cost", "Fee", "LoanAmount"})
_BASES = frozenset(
    {"People", "Households", "Games", "Items", "Orders", "Transactions", "Visits", "Nights"}
    | {"Rooms", "Bedrooms", "Calls", "Accounts", "Area", "Mass", "Volume", "Distance"}
)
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
# Quantities whose values are steps or tallies, so that rows with the same one are a group.
_STEPS = frozenset({"Count", "Score", "Rank", "Ordinal"})
_TELLING = frozenset.union(_AMOUNTS, _RATES, _GROWING, _BASES, _STEPS) | {
    *("Quantity", "Intensive", "Income", "Angle", ORIGIN_DATE)
}

_WAVES = ("cycle_sin", "cycle_cos", "sin", "cos")
_CALENDAR = {"month": 12, "weekday": 7, "hour": 24, "time_of_day": 24, "day_of_year": 365.25}
_PERIODS = {**_CALENDAR, "bearing": 360}
_OPERATOR_SCALES = {
    **dict.fromkeys(_WAVES, Scale.WAVE),
    **dict.fromkeys((*_CALENDAR, "day"), Scale.CLOCK),
    **dict.fromkeys(("year", "year_in"), Scale.POSITION),
    **dict.fromkeys(("group_deviation", "group_spread"), Scale.RESIDUAL),
    **dict.fromkeys(("count", "group_ratio"), Scale.FITTED),
    **dict.fromkeys(("text_score", "class_score"), Scale.TEXT_SCORE),
}
# These say how a text was typed, and not what it says.
_TYPOGRAPHY = ("capital_count", "digit_count")


@dataclass(frozen=True)
class Sense:
    signatures: Signatures
    known: Mapping[Formula, Semantics]
    _traits_of: dict[Formula, _Traits] = field(default_factory=dict, repr=False)
    _topics_of: dict[Formula, frozenset[Hashable]] = field(default_factory=dict, repr=False)

    def of(self, step: Call) -> float:
        """Grade the step, from 0 to 1."""
        operator = step.operator
        parts = [arg for arg in step.args if not isinstance(arg, Constant)]
        if not parts:
            return 1.0
        if operator.name in _PAIRS and len(parts) > 1:
            return min(self._pair(operator.name, parts[0], other) for other in parts[1:])
        if operator.name in ("cycle_sin", "cycle_cos") and (period := self.period(parts[0])):
            turns = period / (getattr(step.args[1], "value", None) or np.inf)
            return 1.0 if abs(turns - round(turns)) < 0.01 < turns else _SENSELESS
        # One over a number is its inverse.
        is_inverse = operator.name == "divide" and isinstance(step.args[0], Constant)
        name = "inverse" if is_inverse else operator.name
        grade = _grade(name, _slots(operator, len(step.args)), tuple(map(self._traits, parts)))
        # A statistic by one of its own columns only restates that column.
        if _is_statistic(operator) and _overlap(parts[:1], parts[1:], self._named_leaves).any():
            return min(grade, _SENSELESS)
        return grade

    def of_pairs(
        self, operator: Operator, left: Sequence[Formula], right: Sequence[Formula]
    ) -> Floats:
        """Grade the operator on each of `left` with each of `right`, or on `left` alone."""
        (rows, firsts), (columns, seconds) = self._distinct(left), self._distinct(right)

        def table(is_akin: bool) -> Floats:
            grades = [_of_two(operator, a, b, is_akin) for a in firsts for b in seconds]
            return np.reshape(grades, (len(firsts), len(seconds)))[rows][:, columns]

        if operator.name in _PAIRS:
            return np.where(_overlap(left, right, self._topics), table(True), table(False))
        if _is_statistic(operator):
            by_itself = _overlap(left, right, self._named_leaves)
            return np.where(by_itself, np.minimum(table(False), _SENSELESS), table(False))
        return table(False)

    def by_groups(
        self, operator: Operator, numbers: Sequence[Formula], keys: Sequence[Formula]
    ) -> Floats:
        slots, groups = _slots(operator, 1 + len(keys)), tuple(map(self._traits, keys))
        rows, distinct = self._distinct(numbers)
        return np.array([_grade(operator.name, slots, (x, *groups)) for x in distinct])[rows]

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
        return _pair(name, self._traits(first), self._traits(second), is_akin)

    def _named_leaves(self, formula: Formula) -> set[Formula]:
        return self._leaves(formula) if self.is_named(formula) else set()

    def _distinct(self, formulas: Sequence[Formula]) -> tuple[list[int], list[_Traits]]:
        codes: dict[_Traits, int] = {}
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

    def _traits(self, formula: Formula) -> _Traits:
        if traits := self._traits_of.get(formula):
            return traits
        about, leaves = self._semantics(formula), self._leaves(formula)
        is_new = isinstance(formula, Call) and formula not in self.known
        traits = _Traits(
            self.scale(formula),
            self._sort(formula),
            about.classes & _TELLING,
            Shape() if is_new else about.shape,
            is_number=self.signatures.of(formula).kind is Kind.NUMBER,
            is_named=all(self._semantics(leaf).is_named for leaf in leaves),
            is_sure=about.is_sure,
            is_compound=is_new and len(leaves) > 1,
            is_weighted=is_new and _is_weighted(formula),
            is_cell=isinstance(formula, Call) and formula.operator.concept == "Binning",
        )
        return remember(self._traits_of, formula, traits)  # type: ignore[no-any-return]

    def scale(self, formula: Formula) -> Scale:
        about, kind = self._semantics(formula), self.signatures.of(formula).kind
        if kind is Kind.BOOLEAN:
            return Scale.FLAG
        if isinstance(formula, Call) and formula.operator.name in _OPERATOR_SCALES:
            return _OPERATOR_SCALES[formula.operator.name]
        if isinstance(formula, Call) and formula not in self.known:
            parts = [arg for arg in formula.args if not isinstance(arg, Constant)]
            # A shift or a weight leaves a number what it is. Two positions have a distance.
            is_same = len(parts) == 1 and (formula.operator.name in _PAIRS or is_scaling(formula))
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


def _overlap(
    left: Sequence[Formula], right: Sequence[Formula], of: Callable[[Formula], Iterable[Hashable]]
) -> NDArray[np.bool_]:
    """Mark the pairs that have something in common."""
    holders: dict[Hashable, list[int]] = {}
    for column, formula in enumerate(right):
        for each in of(formula):
            holders.setdefault(each, []).append(column)
    shared = np.zeros((len(left), len(right)), dtype=np.bool_)
    for row, formula in zip(shared, left, strict=True):
        for each in holders.keys() & of(formula):
            row[holders[each]] = True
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


def _of_two(operator: Operator, first: _Traits, second: _Traits, is_akin: bool) -> float:
    if operator.name in _PAIRS:
        return _pair(operator.name, first, second, is_akin)
    slots = _slots(operator, len(operator.inputs) + min(operator.repeats, 1))[:2]
    return _grade(operator.name, slots, (first, second)[: len(slots)])


@lru_cache(maxsize=20_000)
def _grade(name: str, slots: tuple[Slot, ...], inputs: tuple[_Traits, ...]) -> float:
    """Grade any step but arithmetic on two inputs."""
    given = list(zip(slots, inputs, strict=False))
    keys = [traits for slot, traits in given if slot is Slot.KEY]
    numbers = [traits for slot, traits in given if slot is Slot.NUMBER]
    if is_finer_than_a_year(name) and ORIGIN_DATE in inputs[0].classes:
        return _ABSURD
    if any(number.scale is Scale.CODE for number in numbers):
        return _SENSELESS
    if keys:
        return _of_groups(name, keys) * (_of_statistic(name, numbers[0], keys) if numbers else 1)
    if name in _TYPOGRAPHY:
        return _ODD
    return _of_one(name, numbers[0]) if len(inputs) == len(numbers) == 1 else 1.0


def _of_one(name: str, x: _Traits) -> float:
    if name in ("inverse", "log") and _may_be_noise(x):
        return _ABSURD
    if name in _WAVES:
        if "Angle" in x.classes or x.scale is Scale.CLOCK:
            return 1.0
        # A time or a step in a sequence may have a cycle that only the user knows.
        is_known = x.scale is not Scale.QUANTITY or "Quantity" in x.classes
        return _SENSELESS if is_known and not x.classes & {"Duration", "Ordinal"} else _DOUBTFUL
    if name in ("inverse", "log", "sqrt") and x.scale in (Scale.CLOCK, Scale.CLASS):
        return _OBSCURE
    return _FITTED_CONSTANT if name in ("multiply", "divide", "power") else 1.0


def _may_be_noise(divisor: _Traits) -> bool:
    """Whether some of its values are 0 but for rounding, and so would give a huge quotient."""
    return divisor.scale in (Scale.WAVE, Scale.RESIDUAL) or divisor.shape.has_false_zeros


def _of_groups(name: str, keys: Sequence[_Traits]) -> float:
    """Grade a way to group rows."""
    if all(key.is_cell for key in keys):
        return 1.0  # one square on a map
    grade = _FURTHER_KEY ** max(len(keys) - (2 if name == "cross" else 1), 0)
    if name in ("target_mean", "class_rate") and len(keys) == 2:
        grade = _TWO_WAY_TABLE
    for key in keys:
        if key.is_number and key.scale is Scale.QUANTITY and not key.is_cell:
            is_measured = "Quantity" in key.classes and not key.classes & _STEPS
            if is_measured and not key.shape.has_few:
                return _ABSURD if key.is_sure else _SENSELESS
            grade *= _NUMBER_AS_KEY
    # How many rows share two categories says little to a reader.
    return grade * (_COMPOUND if name == "count" and len(keys) > 1 else 1)


def _of_statistic(name: str, x: _Traits, keys: Sequence[_Traits]) -> float:
    """Grade a statistic of `x` over groups."""
    if name == "group_ratio" and _may_be_noise(x):
        return _ABSURD
    grade = (_COMPOUND if x.is_compound else 1) * (_DOUBTFUL if name == "group_spread" else 1)
    if not (x.is_named and all(key.is_named for key in keys)):
        return grade
    # "For its segment and month" is still one plain sentence.
    kinds = sum(key.scale is not Scale.CLOCK and not key.is_cell for key in keys)
    has_mean = x.scale is Scale.QUANTITY or (x.scale is Scale.POSITION and name != "group_ratio")
    if not has_mean or x.is_compound or kinds > 1 or len(keys) > 2:
        return _SENSELESS
    if name == "group_ratio" and x.shape.is_signed:
        return _SENSELESS
    # With few values, a deviation does little more than spell the group and the value.
    is_coarse = x.shape.has_few or x.shape.is_mostly_zero or x.scale is Scale.POSITION
    is_unknown = not x.sort and x.classes <= {"Quantity"}
    return grade * (_DOUBTFUL if is_coarse or is_unknown else 1)


@lru_cache(maxsize=50_000)
def _pair(name: str, a: _Traits, b: _Traits, is_akin: bool) -> float:
    """Grade arithmetic on two inputs, or a comparison of them."""
    if name == "divide" and _may_be_noise(b):
        return _ABSURD
    is_named = a.is_named and b.is_named
    if Scale.CODE in (a.scale, b.scale) or (is_named and _is_senseless(name, a, b, is_akin)):
        return _SENSELESS
    grade = _by_sorts(name, a, b, is_akin)
    if name == "add" and "Intensive" in a.classes & b.classes and "Score" not in a.classes:
        grade *= _SUM_OF_RATES
    if is_named and name not in ("multiply", "divide") and (a.is_weighted or b.is_weighted):
        grade *= _DOUBTFUL
    return grade * (_COMPOUND if a.is_compound or b.is_compound else 1)


def _is_senseless(name: str, a: _Traits, b: _Traits, is_akin: bool) -> bool:
    """Whether no reader could say what the result measures."""
    scales = {a.scale, b.scale}
    if name == "multiply" and Scale.FLAG in scales:
        return False  # the other input, where the flag is set
    if name == "multiply" and scales == {Scale.TEXT_SCORE, Scale.QUANTITY}:
        return False  # an amount, weighed by what a text says of it
    if scales & {Scale.RESIDUAL, Scale.FITTED, Scale.TEXT_SCORE}:
        return True
    if name == "multiply":
        return scales <= {Scale.CLOCK, Scale.CLASS} or Scale.POSITION in scales
    if name == "divide":
        return scales != {Scale.QUANTITY} or b.shape.is_mostly_zero
    if scales & {Scale.WAVE, Scale.CLASS, Scale.CLOCK}:
        return not (is_akin and len(scales) == 1)
    if Scale.FLAG in scales and not is_akin:
        return True
    if scales == {Scale.POSITION, Scale.QUANTITY} and not is_akin:
        return "Duration" not in a.classes | b.classes  # a year less an age is a year
    # Fitted weights make a model, and not a measure.
    return not is_akin and (a.is_weighted or b.is_weighted)


def _by_sorts(name: str, a: _Traits, b: _Traits, is_akin: bool) -> float:
    grades, is_named = _PAIRS[name], a.is_named and b.is_named
    flags = [x.scale is Scale.FLAG for x in (a, b)]
    if any(flags) and not (all(flags) and is_akin):
        if name == "multiply":
            return _INTERACTION if is_named else _OBSCURE
        return _OBSCURE if all(flags) else grades.unlike
    if name == "divide" and is_named and b.shape.is_signed:
        return _OBSCURE
    if None in (a.sort, b.sort):
        return grades.akin * _RATE if is_akin else grades.unknown
    if a.sort != b.sort:
        return _as_rate(name, a, b, is_akin) or grades.unlike
    if is_akin:
        return grades.akin
    # Any two sums of money can be compared. Two counts, or two times, may have nothing in common.
    return grades.alike * (_UNSHARED if is_named and a.classes & {"Count", "Duration"} else 1)


def _as_rate(name: str, a: _Traits, b: _Traits, is_akin: bool) -> float | None:
    """Grade a quotient as so much for each head, day or square metre, or a product as its total."""
    if name == "multiply":
        pairs = ((a.classes, b.classes), (b.classes, a.classes))
        if not any(one & _RATES and other & _EXTENTS for one, other in pairs):
            return None
        # A price gives a total, but a ratio of other things gives only a scaled amount.
        return _DOUBTFUL if "Ratio" in a.classes | b.classes and not is_akin else _RATE
    if name != "divide" or not (a.classes & _AMOUNTS and b.classes & _EXTENTS):
        return None
    if "Duration" in b.classes:
        is_usual = bool(a.classes & _GROWING) and "Income" not in a.classes
    else:
        is_usual = bool(b.classes & _BASES) and "Duration" not in a.classes
    return _RATE if is_usual or is_akin or not (a.is_named and b.is_named) else _ODD
