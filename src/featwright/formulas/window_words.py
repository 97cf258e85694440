"""A window's label and its phrase."""

from featwright.formulas.tree import Constant
from featwright.formulas.window import PAST, STATISTICS, Condition, Span, Window

_SIGNS = {
    "==": "is",
    "!=": "is not",
    ">": "is above",
    ">=": "is at least",
    "<": "is below",
    "<=": "is at most",
}


def window_label(window: Window) -> str:
    """
    >>> window_label(Window("sum_of", "lines", "amount", within=Span(30, "D")))
    'total lines amount 30d'
    """
    is_lag = window.ago and window.statistic == "mean_of"
    lead = "" if is_lag else "recent" if window.half_life else STATISTICS[window.statistic].label
    table = "" if window.table == PAST and window.column else window.table
    words = [lead, table, window.column or ""]
    if where := window.where:
        sign = "" if where.sign == "==" else _SIGNS[where.sign].removeprefix("is ")
        words += [where.field.column, sign, str(Constant(where.value)).replace("-", "minus ")]
    words += [_short(span) for span in window.spans]
    words += ["ago"] * bool(window.ago) + [f"last {window.last}"] * bool(window.last)
    return " ".join(filter(None, [*words, *(["by", *window.by] if window.by else [])]))


def _short(span: Span) -> str:
    return f"{Constant(span.amount)}{'mo' if span.unit == 'M' else span.unit.lower()}"


def window_phrase(window: Window) -> str:
    """
    >>> window_phrase(Window("sum_of", "lines", "amount", within=Span(30, "D")))
    'the total amount of its lines in the 30 days before'
    """
    count = f"last {window.last} " if window.last else ""
    rows = f"its {count}{window.table}"
    if window.table == PAST:
        owner = f" with the same {' and '.join(window.by)}" if window.by else ""
        rows = f"the {count or 'earlier '}rows{owner}"
    if window.within:
        rows += f" in the {window.within.phrase} before"
    if window.ago:
        rows += f" {window.ago.phrase} before"
    if window.where:
        rows += f" where {_condition(window.where)}"
    if window.half_life:
        rows += f", with a weight that halves every {window.half_life.phrase}"
    return STATISTICS[window.statistic].wording.format(x=window.column, rows=rows)


def _condition(condition: Condition) -> str:
    return f"{condition.field.column} {_SIGNS[condition.sign]} {Constant(condition.value)}"
