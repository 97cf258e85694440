"""A name for machines and a sentence for people."""

import itertools
import re
import unicodedata
from collections.abc import Iterable

from featwright.formulas.tree import Call, Column, Constant, Formula, inputs, precedence
from featwright.kinds import Kind

# PostgreSQL cuts longer names; this leaves room for a number that makes one unique.
_MAX_NAME_BYTES = 58
_NOUNS = {"add": "sum", "subtract": "difference", "multiply": "product", "divide": "ratio"}


def describe(formula: Formula) -> str:
    """A plain sentence.

    >>> from featwright.formulas import parse
    >>> describe(parse("weight / square(height)"))
    'The value of weight divided by the square of height.'
    """
    phrase = _phrase(formula)
    if isinstance(formula, Call) and formula.operator.output is Kind.BOOLEAN:
        return f"Whether {phrase}."
    if phrase.startswith(("the ", "how ")):
        return f"{phrase[0].upper()}{phrase[1:]}."
    return f"The value of {phrase}."


def _phrase(formula: Formula) -> str:
    match formula:
        case Column(name):
            return name.strip()
        case Constant():
            return str(formula)
    parts = [
        f"({_phrase(arg)})" if _needs_brackets(formula, position) else _phrase(arg)
        for position, arg in enumerate(formula.args)
    ]
    wording = formula.operator.wording
    if not wording:
        return f"the {formula.operator.name.replace('_', ' ')} of {_listed(parts)}"
    rest = _rest(wording, parts)
    if "the same {rest}" in wording:
        rest = [part.removeprefix("the ") for part in rest]
    return wording.format(*parts, rest=_listed(rest))


def _needs_brackets(parent: Call, position: int) -> bool:
    arg = parent.args[position]
    if not isinstance(arg, Call):
        return False
    if arg.operator.symbol and parent.operator.symbol:
        return precedence(arg) < precedence(parent) + position
    return len(arg.args) > 1


def _rest(template: str, parts: list[str]) -> list[str]:
    return [part for position, part in enumerate(parts) if f"{{{position}}}" not in template]


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def slug(text: str) -> str:
    """Lower-case letters, digits and underscores, of any script."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", "_", unicodedata.normalize("NFKC", text))
    return re.sub(r"[\W_]+", "_", spaced).strip("_").lower()


def _label(formula: Formula) -> str:
    match formula:
        case Column(name):
            # Brackets mostly hold a unit or a remark.
            return slug(re.sub(r"\(.*?\)|\[.*?\]", " ", name)) or slug(name) or "column"
        case Constant():
            return slug(
                str(formula).replace("-", "minus_") if _is_number(formula) else str(formula)
            )
    operator = formula.operator
    if operator.name == "multiply" and _is_number(formula.args[0]):
        return _label(formula.args[1])
    parts = [_label(arg) for arg in formula.args]
    template = operator.label or f"{operator.name}_{{rest}}"
    return template.format(*parts, rest="_".join(_rest(template, parts)))


def _is_number(formula: Formula) -> bool:
    return isinstance(formula, Constant) and not isinstance(formula.value, str)


def suggest_name(formula: Formula) -> str:
    """A readable name. Where the whole formula is too long, as many whole columns as fit.

    >>> from featwright.formulas import parse
    >>> suggest_name(parse("total_bedrooms * housing_median_age / (median_income * population)"))
    'ratio_of_total_bedrooms_housing_median_age_and_2_more'
    """
    name = _label(formula)
    if _fits(name) or not isinstance(formula, Call):
        return name
    lead = _NOUNS.get(formula.operator.name, formula.operator.name)
    columns = [_label(Column(column)) for column in inputs(formula)]
    for shown in range(len(columns), 0, -1):
        more = f"_and_{len(columns) - shown}_more" if shown < len(columns) else ""
        name = f"{lead}_of_{'_'.join(columns[:shown])}{more}"
        if _fits(name):
            break
    return name


def _fits(name: str) -> bool:
    return len(name.encode()) <= _MAX_NAME_BYTES


def unique_names(wanted: Iterable[str], taken: Iterable[str]) -> list[str]:
    """Names that models and databases accept, and that differ from `taken` in any letter case."""
    used = {form for name in taken for form in (name.casefold(), slug(name))}
    names = []
    for name in wanted:
        stem = slug(name) or "feature"
        stem = f"f_{stem}" if stem[0].isdigit() else stem
        stem = stem.encode()[:_MAX_NAME_BYTES].decode(errors="ignore").rstrip("_")
        numbered = (f"{stem}_{number}" for number in itertools.count(2))
        names.append(next(n for n in itertools.chain([stem], numbered) if n.casefold() not in used))
        used.add(names[-1].casefold())
    return names
