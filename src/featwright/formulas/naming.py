"""Name and describe each feature."""

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from featwright.formulas.operator import Slot
from featwright.formulas.tree import (
    Call,
    Column,
    Constant,
    Formula,
    depth,
    inputs,
    is_call_to,
    precedence,
)
from featwright.formulas.window import PAST, STATISTICS, Span, Window, windows_in
from featwright.kinds import Kind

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
_COMPARISON_WORDS = {
    "==": "is",
    "!=": "is not",
    ">": "is above",
    ">=": "is at least",
    "<": "is below",
    "<=": "is at most",
}
_REMARK = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
# A unit such as " (kg)" helps a reader, and anything much longer buries the name.
_LONGEST_REMARK = 10


def suggest_name(formula: Formula, columns: Iterable[str] = ()) -> str:
    """Make a readable name, which tells a formula's inputs from the table's other `columns`.

    Where the whole formula is too long, columns go by their first words, and then its parts by
    their first columns.

    >>> from featwright.formulas import parse
    >>> suggest_name(parse("total_bedrooms * housing_median_age / (median_income * population)"))
    'total_bedrooms_etc_per_median_income_etc'
    """
    bare = _without_remarks([*columns, *inputs(formula)])
    labels = {name: slug(bare[name]) or "column" for name in inputs(formula)}
    labels |= {each.name: slug(window_label(each)) for each in windows_in([formula])}
    if not isinstance(formula, Call):
        return _label(formula, labels)
    names = list(_names_longest_first(formula, labels))
    return next(filter(_fits, names), names[-1])


def unique_names(wanted: Iterable[str], taken: Iterable[str]) -> list[str]:
    """Make names that models and databases accept, and that differ from `taken` in any case."""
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


def slug(text: str) -> str:
    """Reduce a text to lower-case letters, digits and underscores, of any script."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", "_", unicodedata.normalize("NFKC", text))
    return re.sub(r"[\W_]+", "_", spaced).strip("_").lower()


def spelt_signs(text: str) -> str:
    """Put words for the signs that a name would lose.

    >>> slug(spelt_signs("A-")), slug(spelt_signs("<30")), slug(spelt_signs("2-10"))
    ('a_minus', 'under_30', '2_10')
    """
    return _SIGN.sub(lambda sign: f" {_SIGN_WORDS[sign[0]]} ", text)


def _fits(name: str) -> bool:
    return len(name.encode()) <= _MAX_NAME_BYTES


def _names_longest_first(call: Call, labels: Mapping[str, str]) -> Iterator[str]:
    whole = _label(call, labels)
    if whole in labels.values():
        whole = f"scaled_{whole}" if _is_scaled(call) else f"{whole}_{call.operator.name}"
    yield whole
    for words in (4, 3):
        cut = {name: "_".join(label.split("_")[:words]) for name, label in labels.items()}
        if len(set(cut.values())) == len(cut):
            yield _label(call, cut)
    if not is_call_to(call, *_SUMS):
        yield _filled_label(call, [_abridged(arg, labels) for arg in call.args])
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
    return _filled_label(formula, parts)


def _sum_label(call: Call, labels: Mapping[str, str], inner: bool) -> str:
    """Name a sum. A name has no brackets, so an inner sum starts with a word that groups it."""
    kind = _kind_of_sum(call)
    if kind == "weighted_sum" and len(terms := _terms(call)) > 2:
        return f"{'' if inner else 'weighted_sum_'}{_label(terms[0][1], labels, inner=True)}_etc"
    if kind == "weighted_sum" or (inner and kind != "net"):
        return "_".join([kind, *(_label(term, labels, inner=True) for _, term in _terms(call))])
    signed = [f"{sign}_{_label(term, labels, inner=True)}" for sign, term in _terms(call)]
    label = "_".join(signed).removeprefix("plus_")
    return f"net_{label}" if inner else label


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


def _filled_label(call: Call, parts: list[str]) -> str:
    template = call.operator.label or f"{call.operator.name}_{{rest}}"
    if callable(template):
        return template(*parts)
    return template.format(*parts, rest="_".join(_unplaced(template, parts)))


def _is_scaled(formula: Formula) -> bool:
    first = formula.args[0] if isinstance(formula, Call) else None
    return is_call_to(formula, "multiply") and isinstance(first, Constant)


def window_label(window: Window) -> str:
    """Sum up a window in a few words, for a name or a chart.

    >>> window_label(Window("sum_of", "lines", "amount", within=Span(30, "D")))
    'total lines amount 30d'
    """
    is_lag = window.ago and window.statistic == "mean_of"
    lead = "" if is_lag else "recent" if window.half_life else STATISTICS[window.statistic].label
    table = "" if window.table == PAST and window.column else window.table
    value = window.column
    if isinstance(value, Call):
        value = _label(value, _operand_titles(window)).replace("_", " ")
    words = [lead, table, value]
    if window.per:
        words += ["per", window.per]
    for where in window.where:
        sign = "" if where.sign == "==" else _COMPARISON_WORDS[where.sign].removeprefix("is ")
        words += [where.field.column, sign, str(Constant(where.value)).replace("-", "minus ")]
    spans = [
        ("{}", window.within),
        ("until {} ago", window.before),
        ("{}", window.ago),
        ("next {}", window.next),
        ("{}", window.half_life),
    ]
    words += [wording.format(_short(span)) for wording, span in spans if span]
    if window.ago:
        words.append("ago")
    if window.last:
        words.append(f"last {window.last}")
    if window.by:
        words += ["by", *window.by]
    if window.via:
        words += ["via", window.via]
    return " ".join(filter(None, words))


def _short(span: Span) -> str:
    return f"{Constant(span.amount)}{'mo' if span.unit == 'M' else span.unit.lower()}"


def describe(formula: Formula, columns: Iterable[str] = ()) -> str:
    """Write a plain sentence, which tells a formula's inputs from the table's other `columns`.

    >>> from featwright.formulas import parse
    >>> describe(parse("weight / square(height)"))
    'The value of weight divided by the square of height.'
    """
    phrase = _phrase(formula, titles([*columns, *inputs(formula)]))
    if _is_condition(formula):
        return f"Whether {phrase}."
    if phrase.startswith(("the ", "how ")):
        return f"{phrase[0].upper()}{phrase[1:]}."
    return f"The value of {phrase}."


def _phrase(formula: Formula, titles: Mapping[str, str]) -> str:
    match formula:
        case Window():
            return _window_phrase(formula)
        case Column(name):
            return " ".join(titles[name].split())
        case Constant():
            return str(formula)
    parts = [_input_phrase(formula, position, titles) for position in range(len(formula.args))]
    wording = formula.operator.wording
    if not wording:
        return f"the {formula.operator.name.replace('_', ' ')} of {listed(parts)}"
    rest = _unplaced(wording, parts)
    if "the same {rest}" in wording:
        rest = [part.removeprefix("the ") for part in rest]
    return wording.format(*parts, rest=listed(rest))


def _input_phrase(parent: Call, position: int, titles: Mapping[str, str]) -> str:
    """Word one input of a call, in brackets where its end would otherwise be in doubt."""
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


def _window_phrase(window: Window) -> str:
    """Word a window for a sentence.

    >>> _window_phrase(Window("sum_of", "lines", "amount", within=Span(30, "D")))
    'the total amount of its lines in the 30 days before'
    """
    count = f"last {window.last} " if window.last and not window.per else ""
    rows = f"its {count}{window.table}"
    if window.table == PAST:
        owner = f" with the same {' and '.join(window.by)}" if window.by else ""
        rows = f"the {count or 'earlier '}rows{owner}"
    if window.via:
        rows = f"the {count}{window.table} of its latest {window.via}"
    if window.within and window.before:
        rows += f" in the {window.within.phrase} that ended {window.before.phrase} before"
    elif window.within:
        rows += f" in the {window.within.phrase} before"
    elif window.before:
        rows += f" that are more than {window.before.phrase} old"
    if window.ago:
        rows += f" {window.ago.phrase} before"
    if window.next:
        rows += f" in the next {window.next.phrase}"
    if window.where:
        rows += " where " + " and ".join(
            f"{each.field.column} {_COMPARISON_WORDS[each.sign]} {Constant(each.value)}"
            for each in window.where
        )
    if window.last and window.per:
        rows += f", for the last {window.last} of those totals"
    if window.half_life:
        rows += f", with a weight that halves every {window.half_life.phrase}"
    x = window.column
    if isinstance(x, Call):
        x = f"({_phrase(x, _operand_titles(window))})"
    if window.per:
        x = f"{'' if window.statistic == 'sum_of' else 'total '}{x} per {window.per}"
    return STATISTICS[window.statistic].wording.format(x=x, rows=rows)


def _operand_titles(window: Window) -> dict[str, str]:
    """Call each column of its arithmetic by its name, with its table's where two are alike."""
    uses = Counter(each.column for each in window.operands)
    return {
        each.name: each.column if uses[each.column] == 1 else f"{each.table} {each.column}"
        for each in window.operands
    }


def _is_condition(formula: Formula) -> bool:
    return isinstance(formula, Call) and formula.operator.output is Kind.BOOLEAN


def _unplaced(template: str, parts: list[str]) -> list[str]:
    """List the parts that a template leaves to its `{rest}`."""
    return [part for position, part in enumerate(parts) if f"{{{position}}}" not in template]


def listed(parts: Sequence[str]) -> str:
    """Join phrases as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def titles(names: Iterable[str]) -> dict[str, str]:
    """Choose what to call each column in a sentence or a chart.

    >>> list(titles(["Age (day)", "Water (kg in a m^3 mixture)"]).values())
    ['Age (day)', 'Water']
    """
    return {
        name: bare if len(name.strip()) - len(bare) > _LONGEST_REMARK else name
        for name, bare in _without_remarks(names).items()
    }


def _without_remarks(names: Iterable[str]) -> dict[str, str]:
    """Drop each name's remark in brackets, unless that leaves it empty or like another name.

    >>> list(_without_remarks(["Age (day)", "Temp (in)", "Temp (out)", "(%)"]).values())
    ['Age', 'Temp (in)', 'Temp (out)', '(%)']
    """
    bare = {name: " ".join(_REMARK.sub(" ", name).split()) for name in names}
    uses = Counter(text.casefold() for text in bare.values())
    return {
        name: text if uses[text.casefold()] == 1 and any(map(str.isalnum, text)) else name
        for name, text in bare.items()
    }
