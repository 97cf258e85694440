"""Stop a query whose tables lack rows that its windows need, as the other engines do.

Each guard is a join of one row, which fails if its table is wanting.
"""

from collections.abc import Iterable, Mapping

from featwright.data.links import Feed, Links
from featwright.engines.sql.calendar import SqlCalendar
from featwright.engines.sql.columns import key_sql, read_column, time_sql
from featwright.engines.sql.steps import Steps
from featwright.engines.sql.translator import Translator
from featwright.engines.staleness import PATIENCE
from featwright.formulas import sql_number
from featwright.formulas.window import PAST, Window


def stale_guards(links: Links, main: str, names: Mapping[str, str], translator: Translator) -> str:
    """Guard against each stale feed, by the rule of `engines/staleness.py`."""
    joins = ""
    for number, feed in enumerate(links.feeds, start=1):
        ending = _ending(feed, links, names[feed.stream.table], translator)
        due = _due(feed, links, main, translator)
        verdict = f"SELECT {_verdict(feed, translator)}\nFROM {ending} AS e\nCROSS JOIN {due} AS d"
        joins += _guard(verdict, f"_fw_fresh{number}")
    return joins


def key_guards(
    links: Links, windows: Iterable[Window], names: Mapping[str, str], translator: Translator
) -> str:
    """Guard against a table of one key's rows alone, where `via=` reads those of other keys."""
    followed = dict.fromkeys(window.table for window in windows if links.must_follow(window))
    joins = ""
    for number, name in enumerate(filter(links.had_several_keys, followed), start=1):
        link, steps = links.link(name), Steps(translator)
        keys = [steps.add(key_sql(key.ours, key, translator)) for key in link.keys]
        rows = steps.subquery(", ".join(keys), f"{translator.table(names[name])} AS t")
        filled = " AND ".join(f"{key} IS NOT NULL" for key in keys)
        first_two = f"(SELECT DISTINCT * FROM {rows} AS u WHERE {filled} LIMIT 2)"
        owner = " and ".join(key.ours for key in link.keys)
        message = (
            f"Table {name} has the rows of only one {owner}, and a window with via= reads those "
            "of others too. Give the whole table. The number of its keys is "
        )
        # A failure that reads no row could be raised while the query is planned.
        failure = translator.stop(message, "COUNT(*)")
        verdict = f"SELECT CASE WHEN COUNT(*) = 1 THEN {failure} ELSE 1 END\nFROM {first_two} AS v"
        joins += _guard(verdict, f"_fw_whole{number}")
    return joins


def _guard(verdict: str, alias: str) -> str:
    # As a subquery of its own it runs once. Joined, PostgreSQL may run it for each main row.
    return f"\nJOIN (SELECT (\n{verdict}\n) AS ok) AS {alias} ON {alias}.ok = 1"


def _verdict(feed: Feed, translator: Translator) -> str:
    overdue, allowed = "(d.due - e.ended)", PATIENCE * feed.silence
    is_stale = (
        f"e.owners >= {feed.fewest_keys} AND {overdue} > {sql_number(allowed)} "
        f"AND {overdue} * e.owners > {sql_number(allowed * feed.keys)}"
    )
    message = (
        f"Table {feed.stream.table} is stale. Bring it up to the rows asked for, or export with "
        "allow_stale=True (--allow-stale). Its last time, as a number or a Unix time, is "
    )
    failure = translator.stop(message, "e.ended")
    return f"CASE WHEN {is_stale} THEN {failure} ELSE 1 END"


def _ending(feed: Feed, links: Links, table: str, translator: Translator) -> str:
    """Select the feed's latest time as `ended`, and the number of its keys as `owners`."""
    link, steps = links.link(feed.stream.table), Steps(translator)
    by = feed.stream.by if feed.keys > 1 else ()
    read = {f"k{place}": steps.add(translator.column(name)) for place, name in enumerate(by)}
    keys = ", ".join(read)
    read["known"] = steps.add(time_sql(link.spec(str(link.time)), translator))
    if feed.stream.column != link.time:
        read["cell"] = read_column(link.spec(feed.stream.column), steps)
    columns = ", ".join(f"{step} AS {name}" for name, step in read.items())
    rows = steps.subquery(columns, f"{translator.table(table)} AS t")
    filled = " AND ".join(f"{name} IS NOT NULL" for name in read)
    ends = f"SELECT MAX(known) AS ended FROM {rows} AS u WHERE {filled}"
    if keys:
        ends += f" GROUP BY {keys}"
    return f"(SELECT MAX(v.ended) AS ended, COUNT(v.ended) AS owners FROM ({ends}) AS v)"


def _due(feed: Feed, links: Links, main: str, translator: Translator) -> str:
    """Select as `due` how far the table should reach for the latest main row."""
    assert links.time
    steps = Steps(translator)
    calendar, asked = SqlCalendar(links.timing, steps), steps.add("t.asked")
    reach = calendar.latest_target if feed.stream.table == PAST else calendar.predicted_at
    latest = f"MAX({time_sql(links.time, translator)}) AS asked"
    source = f"(SELECT {latest} FROM {translator.table(main)} AS t) AS t"
    return steps.subquery(f"{reach(asked)} AS due", source)
