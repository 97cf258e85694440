"""Formulas whose constants were fitted, rounded so that a reader can follow them."""

from collections.abc import Sequence

import numpy as np

from featwright.formulas.canonical import canonical
from featwright.formulas.operators import call
from featwright.formulas.tree import Constant, Formula, walk
from featwright.kinds import Floats


def is_fitted(formula: Formula) -> bool:
    """Weights on top of weights cannot be read, so such a formula is never weighted again."""
    return any(isinstance(part, Constant) for part in walk(formula))


def rounded(number: float, digits: int = 2) -> float:
    return float(f"{number:.{digits}g}")


def weighted_sum(parts: Sequence[Formula], weights: Sequence[float]) -> Formula:
    """Scaled so that the first weight is 1, with the others to two digits."""
    result = parts[0]
    for term, weight in zip(parts[1:], weights[1:], strict=True):
        factor = rounded(abs(weight / weights[0]))
        scaled = term if 0.9 <= factor <= 1.1 else call("multiply", factor, term)
        result = call("add" if weight * weights[0] > 0 else "subtract", result, scaled)
    return canonical(result)


def power_product(factors: Sequence[Formula], exponents: Sequence[float]) -> Formula:
    """Scaled so that the first exponent is 1, with the others to one decimal.

    Of two factors, the exponent is rounded to a half: a / b must not come out as a^0.8 / b.
    """
    result = factors[0]
    for factor, exponent in zip(factors[1:], exponents[1:], strict=True):
        power = round(abs(exponent / exponents[0]), 1)
        power = round(2 * power + 0.1) / 2 if len(factors) == 2 and power > 0.3 else power
        if power:
            raised = factor if 0.85 <= power <= 1.15 else call("power", factor, power)
            result = call("multiply" if exponent * exponents[0] > 0 else "divide", result, raised)
    return canonical(result)


def rounded_edges(edges: Floats, spread: float) -> list[float]:
    """In order, and to a hundredth of the spread however far they lie from 0.

    >>> rounded_edges(np.array([1003.14159, 1001.2345]), spread=2)
    [1001.23, 1003.14]
    """
    spread = spread or np.abs(edges).max() or 1.0
    digits = 2 - int(np.floor(np.log10(spread)))
    return sorted({round(edge, digits) for edge in edges.tolist()})
