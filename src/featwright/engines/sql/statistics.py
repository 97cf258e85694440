"""Write each statistic of a window in SQL.

Over ranges, a statistic takes one of five ways. None subtracts one running sum from another, so
no value outside a range costs it any precision. Each way gives a stage with a row for each range,
and the SQL of each window on that row.

For n rows of one key the work grows as n log n, or n log² n for `distinct_of`.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeAlias

from featwright.engines.sql.calendar import SqlCalendar
from featwright.engines.sql.ranges import SO_FAR, SqlRanges
from featwright.engines.sql.scope import CUTOFF, SqlScope
from featwright.engines.sql.stages import aliased, equal, of, select
from featwright.engines.sql.steps import Steps
from featwright.formulas import sql_number
from featwright.formulas.operators.dates import DAY
from featwright.formulas.window import Window, grouped
from featwright.kinds import Kind

# Each window with the name of its column in the result.
Named: TypeAlias = Mapping[Window, str]
_Way: TypeAlias = Callable[[SqlRanges, Sequence[Window]], tuple[str, dict[Window, str]]]

_AGGREGATES = {
    "value_of": "MAX({x})",
    "count_of": "COUNT({x})",
    "share_of": "AVG({x})",
    "distinct_of": "COUNT(DISTINCT {x})",
    "sum_of": "SUM({x})",
    "mean_of": "AVG({x})",
    "min_of": "MIN({x})",
    "max_of": "MAX({x})",
}
# From the first row of a range, `a`, and its last, `z`. `tied` is the mean of a row's moment.
_FROM_ENDS = {
    "count_of": "hi - lo",
    "first_of": "a.tied",
    "last_of": "z.tied",
    "since_first": "(cutoff - a.known) / {unit}",
    "since_last": "(cutoff - z.known) / {unit}",
    "gap_of": "(z.known - a.known) / NULLIF(z.nth_moment - a.nth_moment, 0) / {unit}",
    "days_of": "z.nth_day - a.nth_day + 1",
}
# Each sum over a block's rows, and over a range's blocks. `dx` and `dt` are the value and the time
# less those of the last row, whose squares keep small differences between large values.
_SUMS = {
    "total": ("SUM(x)", "SUM(total)"),
    "lowest": ("MIN(x)", "MIN(lowest)"),
    "highest": ("MAX(x)", "MAX(highest)"),
    "sx": ("SUM(dx)", "SUM(sx + size * dx)"),
    "st": ("SUM(dt)", "SUM(st + size * dt)"),
    "sxx": ("SUM(dx * dx)", "SUM(sxx + dx * (2 * sx + size * dx))"),
    "stt": ("SUM(dt * dt)", "SUM(stt + dt * (2 * st + size * dt))"),
    "sxt": ("SUM(dx * dt)", "SUM(sxt + dx * st + dt * (sx + size * dx))"),
}
_FROM_SUMS = {
    "sum_of": ("total", ["total"]),
    "mean_of": ("total / n", ["total"]),
    "share_of": ("total / n", ["total"]),
    "min_of": ("lowest", ["lowest"]),
    "max_of": ("highest", ["highest"]),
    "spread_of": ("SQRT(ABS(sxx - sx * sx / n) / n)", ["sx", "sxx"]),
    "trend_of": (
        "{unit} * (sxt - sx * st / n) / NULLIF(stt - st * st / n, 0)",
        ["sx", "st", "stt", "sxt"],
    ),
}
# An older row weighs nothing, since PostgreSQL refuses a number that is too small to hold.
_MOST_HALF_LIVES = 200


def over_all_rows(scope: SqlScope, names: Named) -> str:
    """Select windows that need no range, since their rows have no time or are one for each key."""
    keys, stages, source = scope.asked.keys, scope.stages, scope.rows
    results, helpers = {}, {}
    for window, name in names.items():
        x = scope.x[window]
        if window.statistic == "spread_of":
            helpers[f"d{x}"] = f"{x} - MIN({x}) {stages.over(keys)}"
            variance = f"AVG(d{x} * d{x}) - AVG(d{x}) * AVG(d{x})"
            results[name] = f"SQRT(ABS({variance}))"
        elif window.statistic == "median_of":
            helpers[f"r{x}"] = f"COUNT({x}) {stages.over(keys, x, SO_FAR)}"
            helpers[f"n{x}"] = f"COUNT({x}) {stages.over(keys)}"
            results[name] = _middle(x, f"r{x}", f"n{x}")
        else:
            results[name] = _AGGREGATES[window.statistic].format(x=x)
    if helpers:
        source = stages.add("beside", select(["r.*", *aliased(helpers)], f"{source} AS r"))
    if CUTOFF not in scope.asked.on:
        return select([*keys, *aliased(results)], source, group=keys)
    steps = Steps(stages.translator)
    [end] = scope.ends(scope.windows[0], SqlCalendar(scope.links.timing, steps))
    asked = {name: name for name in scope.asked.on} | {"moment": end}
    edges = stages.after(steps, "edges", asked, scope.asked.table)
    tables, ids = {"m": edges, "r": source}, list(scope.asked.on)
    columns = [*of("m", ids), *dict.fromkeys(scope.x.values())]
    known = stages.joined("known", columns, tables, [equal("r", "m", keys)], ["known < moment"])
    return select([*ids, *aliased(results)], known, group=ids)


def over_ranges(scope: SqlScope, names: Named) -> list[str]:
    """Select windows whose rows depend on the main row's time, with one SELECT for each way."""
    ranges, stages = SqlRanges(scope), scope.stages
    way_of = partial(_way_of, has_frames=stages.translator.dialect.has_frames)
    selects, ids = [], ranges.ids
    for windows in grouped(names, way_of):
        table, values = way_of(windows[0])(ranges, windows)
        has_several = len(set(map(ranges.span_of, windows))) > 1
        if has_several:
            for window, sql in values.items():
                values[window] = f"MAX(CASE WHEN span = {ranges.span_of(window)} THEN {sql} END)"
        columns = [*ids, *aliased({names[window]: sql for window, sql in values.items()})]
        selects.append(select(columns, table, group=ids if has_several else ()))
    return selects


def _way_of(window: Window, *, has_frames: bool) -> _Way:
    if window.statistic in _FROM_ENDS:
        return _from_ends
    if window.half_life or window.statistic in ("spread_of", "trend_of"):
        return _from_blocks
    if has_frames:
        return _from_frames
    return {"median_of": _medians, "distinct_of": _distinct}.get(window.statistic, _from_blocks)


def _from_ends(ranges: SqlRanges, windows: Sequence[Window]) -> tuple[str, dict[Window, str]]:
    found = {w.statistic: _FROM_ENDS[w.statistic].format(unit=_unit(ranges)) for w in windows}
    source = f"{ranges.ranges(windows)} AS q"
    for alias, place in (("a", "q.lo + 1"), ("z", "q.hi")):
        if any(f"{alias}." in sql for sql in found.values()):
            source += ranges.row_at(alias, "q", place)
    sql = select([*of("q", ranges.ids), "span", *aliased(found)], source)
    return ranges.stages.add("ends", sql), {window: window.statistic for window in windows}


def _from_frames(ranges: SqlRanges, windows: Sequence[Window]) -> tuple[str, dict[Window, str]]:
    """Put the ranges before their rows, at places 0, -1 and so on, with frames that reach them."""
    stages, aggregates = ranges.stages, _AGGREGATES | {"median_of": "MEDIAN({x})"}
    carried = list(dict.fromkeys([*ranges.ids, *ranges.group, "span"]))
    place = f"1 - ROW_NUMBER() {stages.over(ranges.group, 'hi')} AS place"
    # No frame that matters holds this x. A null would make DuckDB's median scan each frame.
    marks = select([*carried, "lo", "hi", place, "0e0 AS x"], ranges.ranges(windows))
    own = [*ranges.among_marks(carried), "place - 1", "place", "place", "x"]
    stream = stages.add("stream", f"{marks}\n  UNION ALL {select(own, ranges.rows(windows))}")
    frame = "ROWS BETWEEN lo + 1 - place FOLLOWING AND hi - place FOLLOWING"
    over = stages.over(ranges.group, "place", frame)
    found = {w.statistic: f"{aggregates[w.statistic].format(x='x')} {over}" for w in windows}
    sql = f"{select([*ranges.ids, 'span', *aliased(found)], stream)}\n  QUALIFY span IS NOT NULL"
    return stages.add("framed", sql), {window: window.statistic for window in windows}


def _from_blocks(ranges: SqlRanges, windows: Sequence[Window]) -> tuple[str, dict[Window, str]]:
    """Sum up each block once, and then the few blocks of each range."""
    stages, sums, values = ranges.stages, {}, {}
    half_lives = list(dict.fromkeys(w.half_life.length for w in windows if w.half_life))
    for window in windows:
        if window.half_life:
            number = half_lives.index(window.half_life.length)
            weight, w, wx = _weight(window.half_life.length), f"w{number}", f"wx{number}"
            sums[w] = f"SUM({weight})", f"SUM({w} * {weight})"
            sums[wx] = f"SUM(x * {weight})", f"SUM({wx} * {weight})"
            values[window] = f"{wx} / {w}"
        else:
            sql, needed = _FROM_SUMS[window.statistic]
            sums |= {name: _SUMS[name] for name in needed}
            values[window] = sql.format(unit=_unit(ranges))
    is_centred = bool(set(sums) - {"total", "lowest", "highest"})
    block, members = [*ranges.group, "size", "upto"], ranges.members(windows, ranges.rows(windows))
    in_block = {name: sql for name, (sql, _) in sums.items()}
    if is_centred:
        columns = [
            "r.*",
            "z.x AS zx",
            "z.known AS zt",
            "r.x - z.x AS dx",
            "r.known - z.known AS dt",
        ]
        source = f"{members} AS r{ranges.row_at('z', 'r', 'r.upto')}"
        members = stages.add("centred", select(columns, source))
        in_block |= {"zx": "MAX(zx)", "zt": "MAX(zt)"}
    blocks = stages.to_join("blocks", select([*block, *aliased(in_block)], members, group=block))
    source = f"{ranges.pieces(windows)} AS q{ranges.block_of_piece(blocks)}"
    ids, columns = [*ranges.ids, "span"], ["q.size", "hi - lo AS n", *sums]
    if is_centred:
        source += ranges.row_at("z", "q", "q.hi")
        columns += ["zx - z.x AS dx", "zt - z.known AS dt"]
    parts = stages.add("parts", select([*of("q", ids), *columns], source))
    in_range = {"n": "MAX(n)"} | {name: sql for name, (_, sql) in sums.items()}
    return stages.add("sums", select([*ids, *aliased(in_range)], parts, group=ids)), values


def _distinct(ranges: SqlRanges, windows: Sequence[Window]) -> tuple[str, dict[Window, str]]:
    """Count, in each block of a range, the rows whose value was last seen before the range."""
    stages, ids = ranges.stages, [*ranges.ids, "span"]
    seen = f"COALESCE(LAG(place) {stages.over([*ranges.group, 'x'], 'place')}, 0) AS seen"
    repeats = stages.add("repeats", select(["r.*", seen], f"{ranges.rows(windows)} AS r"))
    carried, block = list(dict.fromkeys([*ids, *ranges.group])), ["size", "upto"]
    marks = select([*carried, *block, "lo AS seen", "1 AS turn"], ranges.pieces(windows))
    rows = select(
        [*ranges.among_marks(carried), *block, "seen", "0"], ranges.members(windows, repeats)
    )
    running = ranges.rows_before(marks, rows, [*ranges.group, *block], "seen, turn")
    sql = select([*ids, "SUM(so_far) AS distinct_of"], running, ["span IS NOT NULL"], ids)
    return stages.add("different", sql), dict.fromkeys(windows, "distinct_of")


def _medians(ranges: SqlRanges, windows: Sequence[Window]) -> tuple[str, dict[Window, str]]:
    """Sort the different values of each range's blocks. This alone grows with a range's length."""
    stages, ids, block = ranges.stages, [*ranges.ids, "span"], [*ranges.group, "size", "upto"]
    members = ranges.members(windows, ranges.rows(windows))
    tally = select([*block, "x", "COUNT(*) AS tally"], members, group=[*block, "x"])
    source = (
        f"{ranges.pieces(windows)} AS q{ranges.block_of_piece(stages.to_join('tallies', tally))}"
    )
    so_far = f"SUM(tally) {stages.over(of('q', ids), 'x', SO_FAR)} AS so_far"
    ranked = stages.add("ranked", select([*of("q", ids), "hi - lo AS n", "x", so_far], source))
    sql = select([*ids, f"{_middle('x', 'so_far', 'n')} AS median_of"], ranked, group=ids)
    return stages.add("medians", sql), dict.fromkeys(windows, "median_of")


def _middle(x: str, so_far: str, count: str) -> str:
    lower, upper = (
        f"MIN(CASE WHEN 2 * {so_far} {sign} {count} THEN {x} END)" for sign in (">=", ">")
    )
    return f"({lower} + {upper}) / 2"


def _weight(half_life: float) -> str:
    oldest, rate = sql_number(-_MOST_HALF_LIVES * half_life), sql_number(math.log(2) / half_life)
    return f"CASE WHEN dt > {oldest} THEN EXP(dt * {rate}) ELSE 0 END"


def _unit(ranges: SqlRanges) -> str:
    time = ranges.scope.links.time
    return sql_number(DAY if time and time.kind is Kind.DATE else 1.0)
