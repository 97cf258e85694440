"""A formula as a sentence for people."""

from collections.abc import Iterable, Mapping, Sequence

from featwright.formulas import remarks
from featwright.formulas.operator import Slot
from featwright.formulas.tree import Call, Column, Constant, Formula, inputs, precedence
from featwright.formulas.window import Window
from featwright.formulas.window_words import window_phrase
from featwright.kinds import Kind


def describe(formula: Formula, columns: Iterable[str] = ()) -> str:
    """A plain sentence, which tells its inputs from the table's other `columns`.

    >>> from featwright.formulas import parse
    >>> describe(parse("weight / square(height)"))
    'The value of weight divided by the square of height.'
    """
    phrase = _phrase(formula, remarks.titles([*columns, *inputs(formula)]))
    if _is_condition(formula):
        return f"Whether {phrase}."
    if phrase.startswith(("the ", "how ")):
        return f"{phrase[0].upper()}{phrase[1:]}."
    return f"The value of {phrase}."


def _phrase(formula: Formula, titles: Mapping[str, str]) -> str:
    match formula:
        case Window():
            return window_phrase(formula)
        case Column(name):
            return " ".join(titles[name].split())
        case Constant():
            return str(formula)
    parts = [_input(formula, position, titles) for position in range(len(formula.args))]
    wording = formula.operator.wording
    if not wording:
        return f"the {formula.operator.name.replace('_', ' ')} of {listed(parts)}"
    rest = unplaced(wording, parts)
    if "the same {rest}" in wording:
        rest = [part.removeprefix("the ") for part in rest]
    return wording.format(*parts, rest=listed(rest))


def _input(parent: Call, position: int, titles: Mapping[str, str]) -> str:
    """An input's phrase, in brackets where its end would otherwise be in doubt."""
    arg, slot = parent.args[position], parent.operator.slots(len(parent.args))[position]
    phrase, is_last = _phrase(arg, titles), position == len(parent.args) - 1
    if not isinstance(arg, Call):
        return f"({phrase})" if isinstance(arg, Window) else phrase
    if _is_condition(arg) and slot is not Slot.CONDITION:
        return f"(1 if {phrase}, else 0)" if slot is Slot.NUMBER else f"(yes or no: {phrase})"
    if arg.operator.symbol and parent.operator.symbol:
        in_doubt = precedence(arg) < precedence(parent) + position or len(parent.args) == 1
    elif slot is Slot.KEY and not parent.operator.symbol:
        in_doubt = bool(arg.operator.symbol) or (len(inputs(arg)) > 1 and not is_last)
    else:
        leads = bool(parent.operator.symbol) and not is_last and not _is_condition(parent)
        in_doubt = len(arg.args) > 1 or leads
    return f"({phrase})" if in_doubt else phrase


def _is_condition(formula: Formula) -> bool:
    return isinstance(formula, Call) and formula.operator.output is Kind.BOOLEAN


def unplaced(template: str, parts: list[str]) -> list[str]:
    """The parts that a template leaves to its `{rest}`."""
    return [part for position, part in enumerate(parts) if f"{{{position}}}" not in template]


def listed(parts: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
