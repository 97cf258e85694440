"""Score how interpretable a formula is, by SMART's decomposition graph (Equations 5 and 6).

The rules forbid what is surely wrong. This grades the rest, and may go by guesses to do so.
"""

from collections.abc import Iterator, Mapping
from functools import partial, reduce

from featwright.caching import remember
from featwright.formulas import Call, Constant, Formula, Window, call, canonical
from featwright.knowledge.rules.sense import Sense

# For sums and products: how to put a part in, and how to take it out.
_SUM, _PRODUCT = ("add", "subtract"), ("multiply", "divide")
# The score of a plain window. Each condition or other option multiplies it by as much again.
_WINDOW = 0.95
_Parts = dict[Formula, int]
# An edge of the decomposition graph: an input, the formula made from it, and the operator.
Edge = tuple[str, str, str]


class Decomposition:
    """Score formulas by their steps. A column scores 1, and `known` scores proposed features."""

    def __init__(self, known: Mapping[Formula, float], sense: Sense) -> None:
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
            options = (formula.half_life, formula.before, formula.per, formula.via)
            return _WINDOW ** (1 + len(formula.where) + sum(map(bool, options)))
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
        if (grade := self._senses.get(step)) is None:
            remember(self._senses, step, grade := self.sense.of(step))
        return grade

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
