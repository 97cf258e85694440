"""Grade from 0 to 1 the sense that an operator makes of inputs with given traits.

A step that is surely meaningless gets 0, and no strategy takes it. Other grades may go by guesses.
"""

from collections.abc import Hashable, Sequence
from enum import IntEnum, auto
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from featwright.formulas import Slot
from featwright.kinds import Floats, Values
from featwright.knowledge.terms import FINER_THAN_A_YEAR, ORIGIN_DATE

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


# The scales whose numbers name things, and measure nothing.
LABELS = (Scale.CODE, Scale.CLASS, Scale.CLOCK)


class Traits(NamedTuple):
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
    """Whether it, or a term of it, has a constant factor."""
    is_cell: bool
    """Whether it is a bin of a number, such as a cell of a grid."""


class _Grades(NamedTuple):
    """Grades for two inputs that are about one thing, of one sort, unknown, or unlike."""

    akin: float
    alike: float
    unknown: float
    unlike: float


_DIFFERENCE, _EXTREME = _Grades(1.0, 0.75, 0.55, 0.3), _Grades(0.75, 0.5, 0.45, 0.25)
PAIRS = {
    **dict.fromkeys(("subtract", "abs_diff", "above", "at_least", "below", "at_most"), _DIFFERENCE),
    **dict.fromkeys(("add", "mean"), _Grades(0.95, 0.65, 0.5, 0.25)),
    **dict.fromkeys(("min", "max"), _EXTREME),
    "divide": _Grades(1.0, 0.85, 0.65, 0.45),
    "multiply": _Grades(0.65, 0.55, 0.55, 0.45),
}
_ABSURD, SENSELESS, _OBSCURE, _ODD, _DOUBTFUL = 0.0, 0.25, 0.45, 0.55, 0.65
_RATE, _INTERACTION, _SUM_OF_RATES, _FITTED_CONSTANT = 0.85, 0.7, 0.6, 0.8
_TWO_WAY_TABLE = 0.8
_FURTHER_KEY, _NUMBER_AS_KEY, _COMPOUND, _UNSHARED = 0.65, 0.6, 0.75, 0.75

# A rate is an amount for each unit of an extent, such as a head, a day or a square metre.
_AMOUNTS = frozenset({"Extensive", "Money", "Interval", "Duration", "Power", "Energy"})
_EXTENTS = frozenset({"Extensive", "Interval", "Duration"})
_RATES = frozenset({"Price", "Rate", "Ratio", "Velocity", "Density", "Concentration"})
# What piles up over time; and what an amount is commonly shared out over.
_GROWING = frozenset({"Count", "Flow", "Distance", "Cost", "Fee", "LoanAmount"})
_BASES = frozenset(
    {"People", "Households", "Games", "Items", "Orders", "Transactions", "Visits", "Nights"}
    | {"Rooms", "Bedrooms", "Calls", "Accounts", "Area", "Mass", "Volume", "Distance"}
)
# Quantities whose values are steps or tallies, so that rows with the same one are a group.
_STEPS = frozenset({"Count", "Score", "Rank", "Ordinal"})
# All the classes that a grade looks at. Traits hold no others, so that many formulas share theirs.
TELLING = frozenset.union(_AMOUNTS, _RATES, _GROWING, _BASES, _STEPS) | {
    *("Quantity", "Intensive", "Income", "Angle", ORIGIN_DATE)
}

WAVES = ("cycle_sin", "cycle_cos", "sin", "cos")
# These say how a text was typed, and not what it says.
_TYPOGRAPHY = ("capital_count", "digit_count")


@lru_cache(maxsize=20_000)
def grade_step(name: str, slots: tuple[Slot, ...], inputs: tuple[Traits, ...]) -> float:
    """Grade any step but arithmetic on two inputs."""
    given = list(zip(slots, inputs, strict=False))
    keys = [traits for slot, traits in given if slot is Slot.KEY]
    numbers = [traits for slot, traits in given if slot is Slot.NUMBER]
    if name in FINER_THAN_A_YEAR and ORIGIN_DATE in inputs[0].classes:
        return _ABSURD
    if any(number.scale is Scale.CODE for number in numbers):
        return SENSELESS
    if keys:
        return _of_groups(name, keys) * (_of_statistic(name, numbers[0], keys) if numbers else 1)
    if name in _TYPOGRAPHY:
        return _ODD
    return _of_one(name, numbers[0]) if len(inputs) == len(numbers) == 1 else 1.0


def _of_one(name: str, x: Traits) -> float:
    if name in ("inverse", "log") and _may_be_noise(x):
        return _ABSURD
    if name in WAVES:
        if "Angle" in x.classes or x.scale is Scale.CLOCK:
            return 1.0
        # A time or a step in a sequence may have a cycle that only the user knows.
        is_known = x.scale is not Scale.QUANTITY or "Quantity" in x.classes
        return SENSELESS if is_known and not x.classes & {"Duration", "Ordinal"} else _DOUBTFUL
    if name in ("inverse", "log", "sqrt") and x.scale in (Scale.CLOCK, Scale.CLASS):
        return _OBSCURE
    return _FITTED_CONSTANT if name in ("multiply", "divide", "power") else 1.0


def _may_be_noise(divisor: Traits) -> bool:
    """Whether some of its values are 0 but for rounding, and so would give a huge quotient."""
    return divisor.scale in (Scale.WAVE, Scale.RESIDUAL) or divisor.shape.has_false_zeros


def _of_groups(name: str, keys: Sequence[Traits]) -> float:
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
                return _ABSURD if key.is_sure else SENSELESS
            grade *= _NUMBER_AS_KEY
    # How many rows share two categories says little to a reader.
    return grade * (_COMPOUND if name == "count" and len(keys) > 1 else 1)


def _of_statistic(name: str, x: Traits, keys: Sequence[Traits]) -> float:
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
        return SENSELESS
    if name == "group_ratio" and x.shape.is_signed:
        return SENSELESS
    # With few values, a deviation does little more than spell the group and the value.
    is_coarse = x.shape.has_few or x.shape.is_mostly_zero or x.scale is Scale.POSITION
    is_unknown = not x.sort and x.classes <= {"Quantity"}
    return grade * (_DOUBTFUL if is_coarse or is_unknown else 1)


@lru_cache(maxsize=50_000)
def grade_pair(name: str, a: Traits, b: Traits, is_akin: bool) -> float:
    """Grade arithmetic on two inputs, or a comparison of them."""
    if name == "divide" and _may_be_noise(b):
        return _ABSURD
    is_named = a.is_named and b.is_named
    if Scale.CODE in (a.scale, b.scale) or (is_named and _is_senseless(name, a, b, is_akin)):
        return SENSELESS
    grade = _by_sorts(name, a, b, is_akin)
    if name == "add" and "Intensive" in a.classes & b.classes and "Score" not in a.classes:
        grade *= _SUM_OF_RATES
    if is_named and name not in ("multiply", "divide") and (a.is_weighted or b.is_weighted):
        grade *= _DOUBTFUL
    return grade * (_COMPOUND if a.is_compound or b.is_compound else 1)


def _is_senseless(name: str, a: Traits, b: Traits, is_akin: bool) -> bool:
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


def _by_sorts(name: str, a: Traits, b: Traits, is_akin: bool) -> float:
    grades, is_named = PAIRS[name], a.is_named and b.is_named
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


def _as_rate(name: str, a: Traits, b: Traits, is_akin: bool) -> float | None:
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
