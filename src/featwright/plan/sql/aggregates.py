"""From each main row's pairs with its rows, to one value for each window."""

from collections.abc import Sequence
from typing import NamedTuple

from featwright.formulas import Window, sql_number
from featwright.plan.sql.steps import listed_lines

# `{x}` is the value where a row counts. `{dx}` and `{dt}` are it and its time less their means,
# since a sum of squares less a squared sum would lose small differences between large values.
_RESULTS = {
    "value_of": "MAX({x})",
    "count_of": "COUNT({x})",
    "distinct_of": "COUNT(DISTINCT {x})",
    "sum_of": "SUM({x})",
    "min_of": "MIN({x})",
    "max_of": "MAX({x})",
    **dict.fromkeys(("mean_of", "share_of", "last_of"), "AVG({x})"),
    "spread_of": "SQRT(AVG({dx} * {dx}))",
    "trend_of": "CASE WHEN MAX({t}) > MIN({t}) "
    "THEN {unit} * SUM({dx} * {dt}) / SUM({dt} * {dt}) END",
    "since_first": "(cutoff - MIN({t})) / {unit}",
    "since_last": "(cutoff - MAX({t})) / {unit}",
}


class Aggregate(NamedTuple):
    """`value` is null on a row that does not count. `unit` is a day, or 1 for plain numbers."""

    window: Window
    value: str
    unit: float


def aggregated(
    aggregates: Sequence[Aggregate], keys: Sequence[str], known: str, pairs: str, partition: str
) -> str:
    """One row for each distinct value of `keys`, with the windows as v0, v1 and so on."""
    own, alike = ", ".join(keys), ", ".join(partition.format(x=key) for key in keys)
    first = [*(f"m.{key}" for key in keys), *([f"{known} AS known"] if known else [])]
    first += (f"{each.value} AS x{place}" for place, each in enumerate(aggregates))
    ranked: list[str] = []
    centred: list[str] = []
    results = []
    for place, (window, _, unit) in enumerate(aggregates):
        x = f"x{place}"
        if count := (1 if window.statistic == "last_of" else window.last):
            ranked.append(f"{_ranked(x, alike, 'DESC', count)} AS y{place}")
            x = f"y{place}"
        result, beside = _result(window, x, alike, place)
        centred += beside
        results.append(f"{result.replace('{unit}', sql_number(unit))} AS v{place}")
    rows = f"SELECT{listed_lines(first, '    ')}\nFROM {pairs}"
    for columns in filter(None, [ranked, centred]):
        rows = f"SELECT{listed_lines(['p.*', *columns], '    ')}\nFROM (\n{rows}\n) AS p"
    return f"SELECT{listed_lines([own, *results], '    ')}\nFROM (\n{rows}\n) AS p\nGROUP BY {own}"


def _ranked(x: str, alike: str, direction: str, count: int) -> str:
    """The value on this many rows from one end, and on those that tie with them."""
    counts = f"CASE WHEN {x} IS NULL THEN 0 ELSE 1 END"
    rank = f"RANK() OVER (PARTITION BY {alike}, {counts} ORDER BY known {direction})"
    return f"CASE WHEN {rank} <= {count} THEN {x} END"


def _result(window: Window, x: str, alike: str, place: int) -> tuple[str, list[str]]:
    """The aggregate, and the columns that it needs beside each row."""
    t, over = f"CASE WHEN {x} IS NOT NULL THEN known END", f"OVER (PARTITION BY {alike})"
    if window.half_life:
        age = f"(MAX({t}) {over} - {t}) / {sql_number(window.half_life.length)}"
        # PostgreSQL refuses a number that is too small to hold.
        weight = f"CASE WHEN w{place} < 200 THEN EXP(-0.6931471805599453e0 * w{place}) END"
        return f"SUM({weight} * {x}) / SUM({weight})", [f"{age} AS w{place}"]
    if window.statistic == "first_of":
        return f"AVG(f{place})", [f"{_ranked(x, alike, 'ASC', 1)} AS f{place}"]
    template = _RESULTS[window.statistic]
    beside = [
        f"{value} - AVG({value}) {over} AS {name}{place}"
        for name, value in (("dx", x), ("dt", t))
        if f"{{{name}}}" in template
    ]
    return template.format(x=x, t=t, dx=f"dx{place}", dt=f"dt{place}", unit="{unit}"), beside
