"""A formula's name, which machines accept and people can read."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping

from featwright.formulas.remarks import without_remarks
from featwright.formulas.sentences import unplaced
from featwright.formulas.tree import Call, Column, Constant, Formula, depth, inputs, is_call_to
from featwright.formulas.window import windows_in
from featwright.formulas.window_words import window_label

# PostgreSQL cuts longer names; this leaves room for a number that makes one unique.
_MAX_NAME_BYTES = 58
_SUMS = ("add", "subtract")
_SIGN_WORDS = {
    **{"<=": "up to", "≤": "up to", ">=": "from", "≥": "from", "<": "under", ">": "over"},
    **{"+": "plus", "-": "minus", "−": "minus", "#": "sharp", "*": "star", "$": "dollar"},
}
# A hyphen within words, as in x-ray or 2-10, and the dollar sign of an amount tell nothing apart.
_SIGN = re.compile(r"[<>]=?|[≤≥+#*]|\$(?!\d)|(?<![^\W_])[-−](?! )|(?<! )[-−](?![^\W_])")
_NOUNS = {"multiply": "product", "divide": "ratio"}


def suggest_name(formula: Formula, columns: Iterable[str] = ()) -> str:
    """A readable name, which tells its inputs from the table's other `columns`.

    Where the whole formula is too long, columns go by their first words, and then its parts by
    their first columns.

    >>> from featwright.formulas import parse
    >>> suggest_name(parse("total_bedrooms * housing_median_age / (median_income * population)"))
    'total_bedrooms_etc_per_median_income_etc'
    """
    bare = without_remarks([*columns, *inputs(formula)])
    labels = {name: slug(bare[name]) or "column" for name in inputs(formula)}
    labels |= {each.name: slug(window_label(each)) for each in windows_in([formula])}
    if not isinstance(formula, Call):
        return _label(formula, labels)
    names = list(_longest_first(formula, labels))
    return next(filter(_fits, names), names[-1])


def _longest_first(call: Call, labels: Mapping[str, str]) -> Iterator[str]:
    whole = _label(call, labels)
    if whole in labels.values():
        whole = f"scaled_{whole}" if _is_scaled(call) else f"{whole}_{call.operator.name}"
    yield whole
    for words in (4, 3):
        cut = {name: "_".join(label.split("_")[:words]) for name, label in labels.items()}
        if len(set(cut.values())) == len(cut):
            yield _label(call, cut)
    if not is_call_to(call, *_SUMS):
        yield _filled(call, [_abridged(arg, labels) for arg in call.args])
    noun = _NOUNS.get(call.operator.name, call.operator.name) if depth(call) == 1 else "feature"
    lead = _kind_of_sum(call) if is_call_to(call, *_SUMS) else noun
    columns = list(labels.values())
    for shown in range(len(columns), 0, -1):
        more = f"_and_{len(columns) - shown}_more" if shown < len(columns) else ""
        yield f"{lead}_of_{'_'.join(columns[:shown])}{more}"


def _abridged(formula: Formula, labels: Mapping[str, str]) -> str:
    columns = inputs(formula)
    return f"{labels[columns[0]]}_etc" if len(columns) > 1 else _label(formula, labels)


def _label(formula: Formula, labels: Mapping[str, str], inner: bool = False) -> str:
    match formula:
        case Column(name):
            return labels[name]
        case Constant(value):
            is_text = isinstance(value, str)
            return slug(spelt_signs(str(value)) if is_text else str(formula).replace("-", "minus_"))
    if _is_scaled(formula):
        return _label(formula.args[1], labels, inner)
    if is_call_to(formula, *_SUMS):
        return _sum_label(formula, labels, inner)
    parts = [_label(arg, labels, inner=True) for arg in formula.args]
    if is_call_to(formula, "divide") and len(factors := _factors(formula.args[1])) > 1:
        parts[1] = "_".join(["product", *(_label(each, labels, inner=True) for each in factors)])
    elif is_call_to(formula, "divide") and is_call_to(formula.args[1], "divide"):
        parts[1] = f"ratio_{parts[1]}"
    return _filled(formula, parts)


def _sum_label(call: Call, labels: Mapping[str, str], inner: bool) -> str:
    """A name has no brackets, so a sum within a formula starts with a word that groups it."""
    kind = _kind_of_sum(call)
    if kind == "weighted_sum" and len(terms := _terms(call)) > 2:
        return f"{'' if inner else 'weighted_sum_'}{_label(terms[0][1], labels, inner=True)}_etc"
    if kind == "weighted_sum" or (inner and kind != "net"):
        return "_".join([kind, *(_label(term, labels, inner=True) for _, term in _terms(call))])
    signed = [f"{sign}_{_label(term, labels, inner=True)}" for sign, term in _terms(call)]
    return "net_" * inner + "_".join(signed).removeprefix("plus_")


def _kind_of_sum(call: Call) -> str:
    signs, terms = zip(*_terms(call), strict=True)
    if any(map(_is_scaled, terms)):
        return "weighted_sum"
    return "sum" if "minus" not in signs else "diff" if len(terms) == 2 else "net"


def _terms(formula: Formula) -> list[tuple[str, Formula]]:
    if not (isinstance(formula, Call) and is_call_to(formula, *_SUMS)):
        return [("plus", formula)]
    first, last = formula.args
    return [*_terms(first), ("plus" if is_call_to(formula, "add") else "minus", last)]


def _factors(formula: Formula) -> list[Formula]:
    if isinstance(formula, Call) and is_call_to(formula, "multiply"):
        return [factor for arg in formula.args for factor in _factors(arg)]
    return [] if isinstance(formula, Constant) else [formula]


def _filled(call: Call, parts: list[str]) -> str:
    template = call.operator.label or f"{call.operator.name}_{{rest}}"
    if callable(template):
        return template(*parts)
    return template.format(*parts, rest="_".join(unplaced(template, parts)))


def _is_scaled(formula: Formula) -> bool:
    first = formula.args[0] if isinstance(formula, Call) else None
    return is_call_to(formula, "multiply") and isinstance(first, Constant)


def slug(text: str) -> str:
    """Lower-case letters, digits and underscores, of any script."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", "_", unicodedata.normalize("NFKC", text))
    return re.sub(r"[\W_]+", "_", spaced).strip("_").lower()


def spelt_signs(text: str) -> str:
    """With words for the signs that a name would lose.

    >>> slug(spelt_signs("A-")), slug(spelt_signs("<30")), slug(spelt_signs("2-10"))
    ('a_minus', 'under_30', '2_10')
    """
    return _SIGN.sub(lambda sign: f" {_SIGN_WORDS[sign[0]]} ", text)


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
