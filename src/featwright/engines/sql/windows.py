"""Write windows as joins. Each adds one row at most, and its times keep the future out.

Inside a join, `scope` reads the rows, `ranges` finds those that count for each main row, and
`statistics` sums them up.
"""

from collections.abc import Iterable, Mapping, Sequence

from featwright.data.links import Links
from featwright.engines.sql.columns import time_sql
from featwright.engines.sql.scope import Asked, SqlScope, asked_of, is_finite
from featwright.engines.sql.stages import Stages, equal, of, select
from featwright.engines.sql.statistics import Named, over_all_rows, over_ranges
from featwright.engines.sql.translator import Translator
from featwright.formulas.window import STATISTICS, Window, grouped


def window_joins(
    links: Links,
    windows: Iterable[Window],
    main: str,
    names: Mapping[str, str],
    translator: Translator,
) -> tuple[str, dict[Window, str]]:
    """Return the joins that follow the main table `t`, and each window's value in terms of them."""
    joins, values = "", {}
    groups = grouped(windows, lambda w: (links.keys_of(w), links.is_dated(w)))
    for number, alike in enumerate(groups, start=1):
        alias, stages = f"_fw_w{number}", Stages(translator)
        columns = {window: f"v{place}" for place, window in enumerate(alike)}
        asked, selects = asked_of(links, alike[0], main, stages), []
        for some in grouped(alike, lambda w: (links.scope_of(w), _has_range(w, links))):
            selects += _selects(links, {each: columns[each] for each in some}, asked, names, stages)
        query = stages.query(_side_by_side(selects, columns, asked, stages))
        on = " AND ".join(f"{alias}.{name} = {sql}" for name, sql in asked.on.items())
        joins += f"\nLEFT JOIN (\n{query}\n) AS {alias} ON {on}"
        for window, name in columns.items():
            values[window] = _or_empty(f"{alias}.{name}", window, links, translator)
    return joins, values


def _has_range(window: Window, links: Links) -> bool:
    return links.is_dated(window) and window.statistic != "value_of"


def _selects(
    links: Links, columns: Named, asked: Asked, names: Mapping[str, str], stages: Stages
) -> list[str]:
    """Select the windows of one scope."""
    first, *_ = windows = list(columns)
    if links.must_follow(first):
        scope = SqlScope(links, [first.lead], asked, names, stages, is_lead=True)
        followed = stages.add("followed", *over_ranges(scope, {first.lead: "via"}))
        links, asked = links.followed(first), asked._replace(keys=["via"], followed=followed)
    scope = SqlScope(links, windows, asked, names, stages)
    if _has_range(first, links):
        return over_ranges(scope, columns)
    return [over_all_rows(scope, columns)]


def _side_by_side(selects: Sequence[str], columns: Named, asked: Asked, stages: Stages) -> str:
    if len(selects) == 1:
        return selects[0]
    source = f"{asked.table} AS m"
    for number, sql in enumerate(selects):
        on = equal(f"s{number}", "m", asked.on)
        source += f"\n  LEFT JOIN {stages.to_join('found', sql)} AS s{number} ON {on}"
    return select([*of("m", asked.on), *columns.values()], source)


def _or_empty(value: str, window: Window, links: Links, translator: Translator) -> str:
    """Make a count or a total 0 where no row counts, unless the main row has no time."""
    statistic, checks = STATISTICS[window.statistic], []
    if statistic.gives == "cell":
        return value
    if statistic.empty == 0:
        value = f"COALESCE({value}, 0)"
        if links.time and links.is_dated(window):
            checks.append(is_finite(time_sql(links.time, translator)))
    if window.per or window.statistic in ("sum_of", "trend_of"):
        checks.append(is_finite(value))
    if checks:
        value = f"CASE WHEN {' AND '.join(checks)} THEN {value} END"
    return translator.as_float(value)
