"""The unit of an operator's result, from the units of its inputs."""

from collections.abc import Sequence

from featwright.formulas import Call, Constant, Formula
from featwright.knowledge.ontology.units import PURE, Certainty, Measure, Units

_OUTRIGHT = {"day": "day", "kilometre": "km", "degree": "deg"}
_NUMBER = PURE.at_most(Certainty.GUESS)


def is_scaling(formula: Call) -> bool:
    """Whether it multiplies or divides one thing by a constant."""
    name, args = formula.operator.name, formula.args
    weights = {"multiply": args, "divide": args[1:]}.get(name, ())
    return any(isinstance(arg, Constant) for arg in weights)


def result_measure(
    formula: Call, measures: Sequence[Measure | None], units: Units
) -> Measure | None:
    """`measures` has one entry for each input, and None for a constant."""
    operator = formula.operator
    if is_scaling(formula):
        # The constant may be a weight, or may convert: the dimension stands but the unit may not.
        scaled = next(filter(None, measures), None)
        return scaled and scaled.at_most(Certainty.DIMENSION)
    match operator.unit:
        case "same":
            return _shared(formula.args, measures)
        case "first":
            return measures[0]
        case "product" | "quotient":
            first = PURE if isinstance(formula.args[0], Constant) else measures[0]
            exponent = 1 if operator.unit == "product" else -1
            return first and measures[-1] and first.times(measures[-1], exponent)
        case "power":
            power = operator.exponent or getattr(formula.args[-1], "value", None)
            return (
                PURE.times(measures[0], power)
                if measures[0] and isinstance(power, int | float)
                else None
            )
        case "none":
            return _NUMBER
        case "unknown":
            return None
    return units.parse(_OUTRIGHT[operator.unit])


def _shared(args: Sequence[Formula], measures: Sequence[Measure | None]) -> Measure | None:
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
