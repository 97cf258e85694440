"""Parse, multiply and convert units, and work out the unit of an operator's result.

Which units exist, and how they are spelt, is in the ontology.
"""

import itertools
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple, TypeAlias

from featwright.formulas import Call, Constant, Formula, call
from featwright.knowledge.reasoning.rdf import Graph

Powers: TypeAlias = tuple[tuple[str, float], ...]

_FACTOR = re.compile(r"([*/]?)\s*([^*/^\d]+|1)\s*\^?(-?\d+(?:\.\d+)?)?\s*")
_DEFINITION = re.compile(r"(\?|\d+\.?\d*(?:e-?\d+)?) (\S+)(?: \+ (\d+\.?\d*|\.\d+))?")
# The operators whose result has a unit of its own.
_FIXED_UNITS = {"day": "day", "kilometre": "km", "degree": "deg"}


class Certainty(IntEnum):
    """How much of a measure is sure enough to forbid a formula."""

    GUESS = 0
    DIMENSION = 1
    UNIT = 2


def _combined(first: Powers, second: Powers, exponent: float) -> Powers:
    total = dict(first)
    for name, power in second:
        total[name] = total.get(name, 0) + power * exponent
    return tuple(sorted((name, power) for name, power in total.items() if power))


class Measure(NamedTuple):
    """A dimension and, where it is known, the unit: value * scale + offset is in base units."""

    dimension: Powers = ()
    unit: Powers | None = ()
    scale: float | None = 1.0
    """None where there is no fixed rate, as between currencies."""
    offset: float = 0.0
    certainty: Certainty = Certainty.UNIT

    @property
    def text(self) -> str | None:
        """The unit as it is written; None where it is unknown or is a pure number."""
        if not self.unit:
            return None
        above = "*".join(_raised(name, power) for name, power in self.unit if power > 0)
        below = "".join(f"/{_raised(name, -power)}" for name, power in self.unit if power < 0)
        return (above or "1") + below

    def times(self, other: "Measure", exponent: float = 1) -> "Measure":
        """Multiply this measure by a power of the other."""
        dimension = _combined(self.dimension, other.dimension, exponent)
        certainty = min(self.certainty, other.certainty)
        if self.unit is None or other.unit is None:
            return Measure(dimension, None, None, certainty=min(certainty, Certainty.DIMENSION))
        unit = _combined(self.unit, other.unit, exponent)
        try:
            scale = self.scale * other.scale**exponent if self.scale and other.scale else None
        except OverflowError:
            scale = None
        return Measure(dimension, unit, scale if unit else 1.0, certainty=certainty)

    def multiple(self, amount: float) -> "Measure":
        """An unnamed unit that is `amount` times as large."""
        return Measure(self.dimension, None, self.scale and amount * self.scale)

    def at_most(self, certainty: Certainty) -> "Measure":
        return self._replace(certainty=certainty) if certainty < self.certainty else self

    def without_unit(self) -> "Measure":
        return Measure(self.dimension, None, None).at_most(Certainty.DIMENSION)

    def same_unit(self, other: "Measure") -> bool:
        if self.unit == other.unit:
            return self.dimension == other.dimension
        rate = self.rate_to(other)
        return rate is not None and math.isclose(rate[0], 1) and not rate[1]

    def clashes(self, other: "Measure") -> bool:
        """Whether the two are surely in different units."""
        certainty = min(self.certainty, other.certainty)
        if certainty is Certainty.UNIT:
            return not self.same_unit(other)
        return certainty is Certainty.DIMENSION and self.dimension != other.dimension

    def rate_to(self, other: "Measure") -> tuple[float, float] | None:
        """The factor and the shift that turn a value in this unit into one in the other."""
        if self.unit is not None and self.unit == other.unit:
            return 1.0, 0.0
        if self.dimension != other.dimension or not self.scale or not other.scale:
            return None
        return self.scale / other.scale, (self.offset - other.offset) / other.scale

    def across(self, equivalents: "Sequence[Measure]") -> "Measure":
        """Move to another dimension, given two measures that are equal for some substance."""
        for here, there in itertools.permutations(equivalents, 2):
            if (rate := self.rate_to(here)) and there.scale:
                return self._replace(dimension=there.dimension, scale=rate[0] * there.scale)
        return self


PURE = Measure()
_NUMBER = PURE.at_most(Certainty.GUESS)


def is_time(measure: Measure | None) -> bool:
    return measure is not None and measure.dimension == (("time", 1),)


def _raised(name: str, power: float) -> str:
    return name if power == 1 else f"{name}^{power:g}"


def convert(formula: Formula, source: Measure, target: Measure) -> Formula | None:
    """Convert a formula to another unit by plain constants. None where no rate is known."""
    if (rate := source.rate_to(target)) is None:
        return None
    factor, shift = (float(f"{number:.8g}") for number in rate)
    inverse = float(f"{1 / rate[0]:.8g}")
    if inverse > 1 and inverse == round(inverse, 2):
        formula = call("divide", formula, inverse)
    elif factor != 1:
        formula = call("multiply", factor, formula)
    return call("add" if shift > 0 else "subtract", formula, abs(shift)) if shift else formula


def _spelling(text: str) -> str:
    return re.sub(r"[\s_.^]", "", unicodedata.normalize("NFKC", text.replace("º", "°")))


class Units:
    """The units of an ontology, by symbol and by name. No other token is ever read as a unit.

    Attributes:
        firm: By the spellings that are a unit wherever they stand, such as "kg".
        loose: By those that have other meanings too, such as "m", each with all that it may be.
    """

    def __init__(self, graph: Graph) -> None:
        self._by_symbol: dict[str, Measure] = {"1": PURE}
        self.firm: dict[str, Measure] = {}
        self.loose: dict[str, list[Measure]] = {}
        waiting = list(graph.instances("Unit"))
        while waiting:
            left = [node for node in waiting if not self._define(graph, node)]
            if len(left) == len(waiting):
                raise graph.error(
                    left[0], 'a unit needs a :symbol, and :equals in known units, as in "1000 m"'
                )
            waiting = left

    def parse(self, text: str) -> Measure | None:
        """Parse a unit as people write it, such as "km/h", "lbs" or "kg per m²"."""
        if found := self._by_symbol.get(text) or self._named(text):
            return found
        text = unicodedata.normalize("NFKC", text).replace(" per ", "/").replace("·", "*").strip()
        factors = list(_FACTOR.finditer(text))
        if not text or "".join(factor.group() for factor in factors) != text:
            return None
        measure = PURE
        for factor in factors:
            sign, name, power = factor.groups()
            if (part := self._named(name)) is None or bool(sign) != (factor is not factors[0]):
                return None
            measure = measure.times(part, float(power or 1) * (-1 if sign == "/" else 1))
        return measure

    def spellings(self) -> Iterable[str]:
        return [*self._by_symbol, *self.firm]

    def _named(self, text: str) -> Measure | None:
        spelt = _spelling(text)
        folded = spelt.casefold()
        loose = self.loose.get(spelt) or self.loose.get(folded, [])
        return self._by_symbol.get(spelt) or self.firm.get(folded) or next(iter(loose), None)

    def _define(self, graph: Graph, node: str) -> bool:
        symbol = graph.text(node, "symbol")
        measure = symbol and self._measure(
            symbol, graph.text(node, "dimension"), graph.text(node, "equals")
        )
        if not measure:
            return False
        self._by_symbol[symbol] = measure
        for name in graph.listed(node, "names"):
            self.firm[_spelling(name).casefold()] = measure
        for name in map(_spelling, graph.listed(node, "looseNames")):
            for spelt in {name, name.casefold()}:
                self.loose.setdefault(spelt, []).append(measure)
        return True

    def _measure(self, symbol: str, dimension: str, definition: str) -> Measure | None:
        if dimension:
            return Measure(((dimension, 1),), ((symbol, 1),))
        if not definition:
            return self.parse(symbol)
        match = _DEFINITION.fullmatch(definition)
        if not match or not (base := self.parse(match[2])):
            return None
        scale = float(match[1]) * base.scale if match[1] != "?" and base.scale else None
        return Measure(base.dimension, ((symbol, 1),), scale, float(match[3] or 0))


def is_scaling(formula: Call) -> bool:
    """Whether the call multiplies or divides one input by a constant."""
    name, args = formula.operator.name, formula.args
    weights = {"multiply": args, "divide": args[1:]}.get(name, ())
    return any(isinstance(arg, Constant) for arg in weights)


def result_measure(
    formula: Call, measures: Sequence[Measure | None], units: Units
) -> Measure | None:
    """The measure of a call's result, from those of its inputs. A constant's is None."""
    operator = formula.operator
    if is_scaling(formula):
        # The constant may be a weight, or may convert: the dimension stands but the unit may not.
        scaled = next(filter(None, measures), None)
        return scaled and scaled.at_most(Certainty.DIMENSION)
    match operator.unit:
        case "same":
            return _shared_measure(formula.args, measures)
        case "first":
            return measures[0]
        case "product" | "quotient":
            first = PURE if isinstance(formula.args[0], Constant) else measures[0]
            exponent = 1 if operator.unit == "product" else -1
            return first and measures[-1] and first.times(measures[-1], exponent)
        case "power":
            power = operator.exponent or getattr(formula.args[-1], "value", None)
            if not isinstance(power, int | float):
                return None
            return measures[0] and PURE.times(measures[0], power)
        case "none":
            return _NUMBER
        case "unknown":
            return None
    return units.parse(_FIXED_UNITS[operator.unit])


def _shared_measure(args: Sequence[Formula], measures: Sequence[Measure | None]) -> Measure | None:
    own = [m for arg, m in zip(args, measures, strict=True) if not isinstance(arg, Constant)]
    known = [measure for measure in own if measure and measure != _NUMBER]
    if not known:
        return _NUMBER if own and all(own) else None
    surest = max(known, key=lambda measure: (measure.certainty, measure.unit is not None))
    if any(measure.dimension != surest.dimension for measure in known):
        return None
    if any(measure.unit is not None and not measure.same_unit(surest) for measure in known):
        return surest.without_unit().at_most(surest.certainty)
    return surest if len(known) == len(own) else surest.at_most(Certainty.DIMENSION)
