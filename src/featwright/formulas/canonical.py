"""Put formulas in a standard form, in which the order and grouping of terms do not matter.

The sums and products that a search fits are built here too, in that form and with round constants.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from functools import partial, reduce

import numpy as np

from featwright.formulas.operator import Slot
from featwright.formulas.operators import call
from featwright.formulas.tree import Call, Constant, Formula, is_call_to, size, walk
from featwright.kinds import Floats

_POWERS = {Constant(2): "square", Constant(3): "cube", Constant(0.5): "sqrt"}


def canonical(formula: Formula) -> Formula:
    """Return the standard form, which is missing on exactly the rows where the original is.

    >>> from featwright.formulas import parse
    >>> print(canonical(parse("c - (d - b * a)")))
    c + a * b - d
    """
    if not isinstance(formula, Call):
        return formula
    operator, args = formula.operator, tuple(map(canonical, formula.args))
    formula = Call(operator, args)
    match operator.name:
        case "add" | "subtract":
            return _sum(formula)
        case "multiply" | "divide":
            return _product(formula)
        case "power" if args[1] in _POWERS:
            return call(_POWERS[args[1]], args[0])  # type: ignore[index]
    if operator.commutative:
        return Call(operator, tuple(sorted(args, key=_order)))
    if operator.repeats and operator.inputs[-1] is Slot.KEY:
        fixed = len(operator.inputs) - 1
        return Call(operator, (*args[:fixed], *sorted(args[fixed:], key=_order)))
    return formula


def _order(formula: Formula) -> tuple[bool, int, str]:
    return isinstance(formula, Constant), size(formula), str(formula)


def terms(formula: Formula) -> tuple[list[Formula], list[Formula]]:
    """Split a sum into what it adds and what it subtracts."""
    if not (isinstance(formula, Call) and is_call_to(formula, "add", "subtract")):
        return [formula], []
    added, taken = terms(formula.args[0])
    more_added, more_taken = terms(formula.args[1])
    if is_call_to(formula, "subtract"):
        return added + more_taken, taken + more_added
    return added + more_added, taken + more_taken


def _sum(formula: Call) -> Formula:
    added, taken = (sorted(side, key=_order) for side in _merged_like_terms(formula))
    return reduce(partial(call, "subtract"), taken, reduce(partial(call, "add"), added))


def _merged_like_terms(formula: Call) -> tuple[list[Formula], list[Formula]]:
    """Merge like terms: a - 0.4 * a is 0.6 * a. Those that cancel stay, as they may be blank."""
    added, taken = terms(formula)
    alike: dict[Formula, list[tuple[int, Formula, Decimal]]] = defaultdict(list)
    for sign, term in [*((1, term) for term in added), *((-1, term) for term in taken)]:
        weight, rest = _split_weight(term)
        alike[rest].append((sign, term, sign * weight))
    sides: dict[int, list[Formula]] = {1: [], -1: []}
    for rest, group in alike.items():
        total = float(sum(weight for _, _, weight in group))
        if len(group) == 1 or not 0 < abs(total) < math.inf or not _is_scalable(rest):
            for sign, term, _ in group:
                sides[sign].append(term)
        else:
            scaled = rest if abs(total) == 1 else call("multiply", abs(total), rest)
            sides[1 if total > 0 else -1].append(scaled)
    return (sides[1], sides[-1]) if sides[1] else (added, taken)


def _split_weight(term: Formula) -> tuple[Decimal, Formula]:
    """Split off a term's weight, as a decimal so that 1 - 0.39 is 0.61 to the last digit."""
    match term:
        case Call(args=(Constant(float(weight)), rest)) if is_call_to(term, "multiply"):
            return Decimal(repr(weight)), rest
    return Decimal(1), term


def _is_scalable(formula: Formula) -> bool:
    """Whether `weight * formula` is in the standard form as it stands."""
    is_arithmetic = is_call_to(formula, "add", "subtract", "multiply", "divide")
    return not (is_arithmetic or isinstance(formula, Constant))


def _factors(formula: Formula) -> tuple[list[Formula], list[Formula]]:
    """Split a product into what it multiplies by and what it divides by."""
    if not (isinstance(formula, Call) and is_call_to(formula, "multiply", "divide")):
        return [formula], []
    above, below = _factors(formula.args[0])
    more_above, more_below = _factors(formula.args[1])
    if is_call_to(formula, "multiply"):
        return above + more_above, below + more_below
    # a / (b / c) is missing where c is 0 and a * c / b is not, so that divisor stays whole.
    return above, below + ([formula.args[1]] if more_below else more_above)


def _multiplied(factors: list[Formula]) -> Formula:
    powers: list[Formula] = []
    for factor in dict.fromkeys(factors):
        times = factors.count(factor)
        name = None if isinstance(factor, Constant) else _POWERS.get(Constant(times))
        powers += [call(name, factor)] if name else [factor] * times
    if len(powers) < len(factors):  # a new square may pair with one that was there
        return _multiplied(powers)
    ordered = sorted(powers, key=lambda factor: (not isinstance(factor, Constant), _order(factor)))
    return reduce(partial(call, "multiply"), ordered)


def _product(formula: Call) -> Formula:
    above, below = _factors(formula)
    plain = [factor for factor in below if not is_call_to(factor, "divide")]
    whole = sorted((factor for factor in below if is_call_to(factor, "divide")), key=_order)
    divisors = [_multiplied(plain)] if plain else []
    return reduce(partial(call, "divide"), divisors + whole, _multiplied(above))


def cancels(formula: Formula) -> bool:
    """Whether it adds and subtracts, or multiplies and divides by, one and the same thing."""
    return any(not set(one).isdisjoint(other) for one, other in (terms(formula), _factors(formula)))


def has_constant(formula: Formula) -> bool:
    """Whether a formula has a constant. It is then never weighted again, to stay readable."""
    return any(isinstance(part, Constant) for part in walk(formula))


def rounded(number: float, digits: int = 2) -> float:
    return float(f"{number:.{digits}g}")


def weighted_sum(parts: Sequence[Formula], weights: Sequence[float]) -> Formula:
    """Build a sum, scaled so that its first weight is 1, with the others to two digits."""
    result = parts[0]
    for term, weight in zip(parts[1:], weights[1:], strict=True):
        factor = rounded(abs(weight / weights[0]))
        scaled = term if 0.9 <= factor <= 1.1 else call("multiply", factor, term)
        result = call("add" if weight * weights[0] > 0 else "subtract", result, scaled)
    return canonical(result)


def power_product(factors: Sequence[Formula], exponents: Sequence[float]) -> Formula:
    """Build a product of powers, scaled so that its first exponent is 1, to one decimal.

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
    """Sort the edges of bins, and round them to a hundredth of the spread.

    >>> rounded_edges(np.array([1003.14159, 1001.2345]), spread=2)
    [1001.23, 1003.14]
    """
    spread = spread or np.abs(edges).max() or 1.0
    digits = 2 - int(np.floor(np.log10(spread)))
    return sorted({round(edge, digits) for edge in edges.tolist()})
