"""Rewrite a formula that a search reached the long way round, in its plainest spelling."""

from collections import Counter
from functools import partial, reduce

from featwright.formulas.canonical import canonical
from featwright.formulas.operators import call
from featwright.formulas.tree import Call, Constant, Formula, is_call_to, size

_EXPONENTS = {"square": 2, "cube": 3, "inverse": -1}
_UNDOES = {("square", "sqrt"), ("log", "exp"), ("exp", "log"), ("not", "not")}
_NEVER_NEGATIVE = ("abs", "abs_diff", "square", "sqrt", "hinge", "exp")
_OPPOSITES = {"above": "at_most", "below": "at_least", "one_hot": "differs"}
_OPPOSITES |= {other: name for name, other in _OPPOSITES.items()}
_COMPARISONS = ("above", "at_least", "below", "at_most")


def simplified(formula: Formula) -> Formula:
    """Return the plainest spelling, in standard form.

    It has the original's value wherever that has one, and may have one where that is blank.

    >>> from featwright.formulas import parse
    >>> print(simplified(parse("inverse(b) / inverse(a)")), simplified(parse("hinge(x, 9) > 0")))
    a / b x > 9
    """
    if not isinstance(formula, Call):
        return formula
    standard = canonical(Call(formula.operator, tuple(map(simplified, formula.args))))
    plain = _rewritten(standard) if isinstance(standard, Call) else None
    return standard if plain is None else simplified(plain)


def _rewritten(step: Call) -> Formula | None:
    """A shorter form of the last step, if it has one."""
    name, inner, rest = step.operator.name, step.args[0], step.args[1:]
    if name in ("multiply", "divide", *_EXPONENTS) and (product := _as_product(step)):
        return product
    if name in ("min", "max") and any(is_call_to(arg, name) for arg in step.args):
        nested = (a.args if isinstance(a, Call) and is_call_to(a, name) else [a] for a in step.args)
        parts = dict.fromkeys(part for args in nested for part in args)
        return call(name, *parts) if len(parts) > 1 else next(iter(parts))
    if not isinstance(inner, Call):
        return None
    match name, inner.operator.name, rest:
        case _, below, _ if (name, below) in _UNDOES:
            return inner.args[0]
        case "abs", below, _ if below in _NEVER_NEGATIVE:
            return inner
        case "abs", "subtract", _:
            return call("abs_diff", *inner.args)
        case "sqrt", "square", _:
            return call("abs", *inner.args)
        case "square", "abs", _:
            return call("square", *inner.args)
        case "not", below, _ if below in _OPPOSITES:
            return call(_OPPOSITES[below], *inner.args)
        case "hinge", "hinge", (Constant(float(knot)),) if knot >= 0:
            return call("hinge", inner.args[0], _past(inner, knot))
        case _, _, (Constant(float(bound)),) if name in _COMPARISONS:
            return _compared(name, inner, bound)
    return None


def _past(hinge: Call, distance: float) -> float:
    """The value that lies this far beyond a hinge's knot."""
    return float(f"{hinge.args[1].value + distance:.12g}")  # type: ignore[union-attr, operator]


def _compared(name: str, inner: Call, bound: float) -> Formula | None:
    """Compare what a function was taken of, where that says the same."""
    # At 0, `>` and `<=` part the rows on which a hinge or a root rises from those where it is flat.
    is_rising = bound > 0 or (bound == 0 and name in ("above", "at_most"))
    match inner.operator.name:
        case "hinge" if is_rising:
            return call(name, inner.args[0], _past(inner, bound))
        case "sqrt" if bound == 0:
            return call(name, inner.args[0], 0)
        case "log" if bound == 0:
            return call(name, inner.args[0], 1)
        case "subtract" if bound == 0:
            return call(name, *inner.args)
        case "add" if inner.args[1] == Constant(bound):
            return call(name, inner.args[0], 0)
    return None


def _as_product(step: Call) -> Formula | None:
    """Gather the powers of each factor, if that is shorter: `a * inverse(b)` is `a / b`."""
    powers: Counter[Formula] = Counter()
    _gather(step, 1, powers)
    if any(abs(power) > 3 for power in powers.values()):
        return None
    above, below = (
        [_raised(factor, sign * power) for factor, power in powers.items() if sign * power > 0]
        for sign in (1, -1)
    )
    multiplied = partial(reduce, partial(call, "multiply"))
    if above:
        plain = call("divide", multiplied(above), multiplied(below)) if below else multiplied(above)
    elif below:
        plain = call("inverse", multiplied(below))
    else:
        return None
    plain = canonical(plain)
    return plain if size(plain) < size(step) else None


def _raised(factor: Formula, power: int) -> Formula:
    return factor if power == 1 else call("square" if power == 2 else "cube", factor)


def _gather(formula: Formula, power: int, powers: Counter[Formula]) -> None:
    name = formula.operator.name if isinstance(formula, Call) else ""
    if isinstance(formula, Call) and name in ("multiply", "divide"):
        _gather(formula.args[0], power, powers)
        _gather(formula.args[1], power if name == "multiply" else -power, powers)
    elif isinstance(formula, Call) and name in _EXPONENTS:
        _gather(formula.args[0], power * _EXPONENTS[name], powers)
    else:
        powers[formula] += power
