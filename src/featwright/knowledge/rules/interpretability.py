"""Score how interpretable a formula is, by SMART's decomposition graph (Equations 5 and 6).

The rules forbid what is surely wrong. This grades the rest, and may go by guesses to do so.
"""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple

from featwright.formulas import Call, Constant, Formula, Slot, Window, call, canonical, walk
from featwright.kinds import Kind
from featwright.knowledge.rules.signatures import Signatures, remember

# For sums and products: how to put a part in, and how to take it out.
_SUM, _PRODUCT = ("add", "subtract"), ("multiply", "divide")
# A window is a step from a column, and a condition or a decay is one more.
_WINDOW = 0.95
_Parts = dict[Formula, int]
# An edge of the decomposition graph: an input, the formula made from it, and the operator.
Edge = tuple[str, str, str]


class Semantics(NamedTuple):
    """What a formula is about: its concept, its classes, and the telling words of its name."""

    concept: str | None = None
    classes: frozenset[str] = frozenset()
    words: frozenset[str] = frozenset()
    sort: Hashable = None
    """Equal for two formulas of one sort, such as two counts. Only `Sense.profile` sets it."""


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
# Sorts of number that no dimension tells apart.
_SORTS = ("PointInTime", "Count", "Ratio", "Score", "Rank")
# So much of something for each head, day or square metre; and the total that such a rate gives.
_AMOUNTS = frozenset({"Extensive", "Money", "Interval", "Duration", "Power", "Energy"})
_EXTENTS = frozenset({"Extensive", "Interval", "Duration"})
_RATES = frozenset({"Price", "Rate", "Ratio", "Velocity", "Density", "Concentration"})
_RATE = 0.85
_FLAG_AS_NUMBER, _SUM_OF_RATES, _FITTED_CONSTANT = 0.45, 0.6, 0.8
_FURTHER_KEY, _NUMBER_AS_KEY, _COMPOUND = 0.65, 0.6, 0.75


def window_semantics(window: Window, source: Semantics | None) -> Semantics:
    """Describe a window. Those of one column, or counting one table, are about one thing."""
    classes = ("Count", "Extensive") if window.statistic == "count_of" else ()
    about = source or Semantics(classes=frozenset(classes))
    return about._replace(
        words=about.words | ({f.column for f in window.operands} or {window.table})
    )


class Decomposition:
    """Score formulas by their steps. A column scores 1, and `known` scores proposed features."""

    def __init__(self, known: Mapping[Formula, float], sense: "Sense") -> None:
        self.known, self.sense = known, sense
        self._by_part: dict[tuple[tuple[str, str], Formula], list[tuple[Formula, _Parts]]] = {}
        for formula in self.known:
            if (family := _family(formula)) and len(parts := _parts(formula, family)) > 1:
                self._by_part.setdefault((family, next(iter(parts))), []).append((formula, parts))
        self._scores: dict[Formula, float] = {}
        self._senses: dict[Formula, float] = {}

    def score(self, formula: Formula) -> float:
        """Score the best path that leads to the formula from known concepts (Equation 6)."""
        if isinstance(formula, Window):
            twists = (formula.half_life, formula.before, formula.per, formula.via)
            return _WINDOW ** (1 + len(formula.where) + sum(map(bool, twists)))
        if not isinstance(formula, Call) or formula in self.known:
            return self.known.get(formula, 1.0)
        if (score := self._scores.get(formula)) is None:
            score = max(map(self._path_score, self._paths(formula)))
            remember(self._scores, formula, score)
        return score

    def weakest_step(self, formula: Formula) -> float:
        if not isinstance(formula, Call) or formula in self.known:
            return 1.0
        return min(self._sense_of(formula), *map(self.weakest_step, formula.args))

    def edges(self, formula: Formula) -> Iterator[Edge]:
        """The edges of the formula's best path, from its columns up."""
        if not isinstance(formula, Call):
            return
        path = formula if formula in self.known else max(self._paths(formula), key=self._path_score)
        step = path if isinstance(path, Call) and path not in self.known else formula
        for arg in step.args:
            if not isinstance(arg, Constant):
                yield from self.edges(arg)
                yield str(arg), str(formula), step.operator.name

    def _sense_of(self, step: Call) -> float:
        return self._senses.get(step) or remember(self._senses, step, self.sense.of(step))

    def _path_score(self, path: Formula) -> float:
        """Score one path, with each operator weighed by the sense that it makes (Equation 5)."""
        if not isinstance(path, Call) or path in self.known:
            return self.known.get(path, 1.0)
        step = path.operator.interpretability * self._sense_of(path)
        return step * min(map(self.score, path.args))

    def _paths(self, formula: Call) -> Iterator[Formula]:
        """The formula as written, and regrouped around each known concept inside it."""
        yield formula
        if not (family := _family(formula)):
            if formula.operator.commutative and (standard := canonical(formula)) in self.known:
                yield standard
            return
        parts = _parts(formula, family) if self._by_part else {}
        for part in parts:
            for known, needed in self._by_part.get((family, part), ()):
                if all(parts.get(p, 0) / times >= 1 for p, times in needed.items()):
                    rest = {p: times - needed.get(p, 0) for p, times in parts.items()}
                    yield self._regrouped(known, rest, family)

    @staticmethod
    def _regrouped(known: Formula, rest: _Parts, family: tuple[str, str]) -> Formula:
        result = known
        for name, sign in zip(family, (1, -1), strict=True):
            others = [part for part, times in rest.items() for _ in range(sign * times)]
            if others:
                result = call(name, result, canonical(reduce(partial(call, family[0]), others)))
        return result


def _family(formula: Formula) -> tuple[str, str] | None:
    name = formula.operator.name if isinstance(formula, Call) else ""
    return _SUM if name in _SUM else _PRODUCT if name in _PRODUCT else None


def _parts(formula: Formula, family: tuple[str, str], weight: int = 1) -> _Parts:
    """The terms of a sum or the factors of a product, each with its signed multiplicity.

    Constants are left out: a shift or a change of scale leaves a concept what it is.
    """
    if isinstance(formula, Constant):
        return {}
    name = formula.operator.name if isinstance(formula, Call) else ""
    if isinstance(formula, Call) and name in family:
        total = _parts(formula.args[0], family, weight)
        second = _parts(formula.args[1], family, weight if name == family[0] else -weight)
        for part, times in second.items():
            total[part] = total.get(part, 0) + times
        return {part: times for part, times in total.items() if times}
    if isinstance(formula, Call) and family is _PRODUCT and name in ("square", "cube", "inverse"):
        return _parts(formula.args[0], family, weight * int(formula.operator.exponent or 1))
    return {formula: weight}


@dataclass(frozen=True)
class Sense:
    """Grade how much sense one step of a formula makes, given what its inputs are."""

    signatures: Signatures
    known: Mapping[Formula, Semantics]

    def of(self, step: Call) -> float:
        """Grade the step, from 0 to 1."""
        name, family = step.operator.name, step.operator.family
        parts = [arg for arg in step.args if not isinstance(arg, Constant)]
        if step.keys and family in ("group", "target", "category"):
            return self._grouping(step)
        if name in _PAIRS and len(parts) > 1:
            grade = min(self._pair(name, parts[0], other) for other in parts[1:])
            return grade * (_COMPOUND if any(map(self._is_compound, parts)) else 1)
        is_fitted = name in ("multiply", "divide", "power") and len(parts) < len(step.args)
        return _FITTED_CONSTANT if is_fitted else 1.0

    def profile(self, formula: Formula) -> Semantics:
        about = self._semantics(formula)
        return about._replace(words=self._words(formula), sort=self._sort(formula))

    def _grouping(self, step: Call) -> float:
        usual = 2 if step.operator.name == "cross" else 1
        if all(isinstance(key, Call) and key.operator.name == "cell" for key in step.keys):
            return 1.0  # one square on a map
        numbers = sum(map(self._is_quantity, step.keys))
        slots = step.operator.slots(len(step.args))
        values = [arg for arg, slot in zip(step.args, slots, strict=True) if slot is Slot.NUMBER]
        return (
            _FURTHER_KEY ** (len(step.keys) - usual)
            * _NUMBER_AS_KEY**numbers
            * _COMPOUND ** sum(map(self._is_compound, values))
        )

    def _is_quantity(self, key: Formula) -> bool:
        is_part_of_date = isinstance(key, Call) and key.operator.family == "date"
        is_label = self._semantics(key).classes & {"Code", "Category", "PointInTime"}
        return self._kind(key) is Kind.NUMBER and not (is_part_of_date or is_label)

    def _is_compound(self, part: Formula) -> bool:
        """Whether the formula combines several columns into something that has no name."""
        return part not in self.known and len(self._leaves(part)) > 1

    def _pair(self, name: str, first: Formula, second: Formula) -> float:
        a, b, grades = self._semantics(first), self._semantics(second), _PAIRS[name]
        sorts = self._sort(first), self._sort(second)
        flags = [self._kind(each) is Kind.BOOLEAN for each in (first, second)]
        share_a_word = bool(self._words(first) & self._words(second))
        if any(flags) and not (all(flags) and share_a_word):
            return _FLAG_AS_NUMBER if name == "multiply" or all(flags) else grades.unlike
        if None in sorts:
            grade = grades.akin * _RATE if share_a_word else grades.unknown
        elif sorts[0] == sorts[1]:
            is_akin = share_a_word or (a.concept is not None and a.concept == b.concept)
            grade = grades.akin if is_akin else grades.alike
        else:
            grade = _RATE if _is_rate(name, a.classes, b.classes) else grades.unlike
        is_intensive = "Intensive" in a.classes & b.classes and "Score" not in a.classes
        return grade * (_SUM_OF_RATES if name == "add" and is_intensive else 1)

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

    def _kind(self, formula: Formula) -> Kind:
        return self.signatures.of(formula).kind


def _is_rate(name: str, first: frozenset[str], second: frozenset[str]) -> bool:
    if name == "divide":
        return bool(first & _AMOUNTS and second & _EXTENTS)
    pairs = ((first, second), (second, first))
    return name == "multiply" and any(a & _RATES and b & _EXTENTS for a, b in pairs)
