"""Taking a date's hour, weekday and other parts in the zone that it came in, and not in UTC."""

from collections.abc import Mapping

from featwright.formulas.operators import call
from featwright.formulas.tree import Call, Column, Formula

_OF_THE_CALENDAR = ("DatePart", "DateFlag")


def in_local_time(formula: Formula, zones: Mapping[str, str]) -> Formula:
    """`zones` has the zone of some columns. The time between two dates needs none.

    >>> from featwright.formulas import parse
    >>> print(in_local_time(parse("hour(a) + days_between(a, b)"), {"a": "Asia/Tokyo"}))
    hour(in_zone(a, "Asia/Tokyo")) + days_between(a, b)
    """
    if not zones or not isinstance(formula, Call):
        return formula
    first, *rest = (in_local_time(arg, zones) for arg in formula.args)
    reads_calendar = formula.operator.concept in _OF_THE_CALENDAR
    if reads_calendar and isinstance(first, Column) and first.name in zones:
        first = call("in_zone", first, zones[first.name])
    return Call(formula.operator, (first, *rest))
