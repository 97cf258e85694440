"""Stop a query whose tables are stale, by the rule of `engines/staleness.py`."""

from collections.abc import Mapping

from featwright.data.links import Feed, Links
from featwright.engines.sql.calendar import SqlCalendar
from featwright.engines.sql.columns import read_column, time_sql
from featwright.engines.sql.steps import Steps
from featwright.engines.sql.translator import Translator
from featwright.engines.staleness import PATIENCE
from featwright.formulas import sql_number
from featwright.formulas.window import PAST


def stale_guards(links: Links, main: str, names: Mapping[str, str], translator: Translator) -> str:
    """Write a join for each feed, which has one row, and fails if the feed is stale."""
    joins = ""
    for number, feed in enumerate(links.feeds, start=1):
        ending = _ending(feed, links, names[feed.stream.table], translator)
        due, alias = _due(feed, links, main, translator), f"_fw_fresh{number}"
        verdict = f"SELECT {_verdict(feed, translator)}\nFROM {ending} AS e\nCROSS JOIN {due} AS d"
        # As a subquery of its own it runs once. Joined, PostgreSQL may run it for each main row.
        joins += f"\nJOIN (SELECT (\n{verdict}\n) AS ok) AS {alias} ON {alias}.ok = 1"
    return joins


def _verdict(feed: Feed, translator: Translator) -> str:
    overdue, allowed = "(d.due - e.ended)", PATIENCE * feed.silence
    is_stale = (
        f"e.owners >= {feed.fewest_keys} AND {overdue} > {sql_number(allowed)} "
        f"AND {overdue} * e.owners > {sql_number(allowed * feed.keys)}"
    )
    message = translator.literal(
        f"Table {feed.stream.table} is stale. Bring it up to the rows asked for, or export with "
        "allow_stale=True (--allow-stale). Its last time, as a number or a Unix time, is "
    )
    failure = translator.dialect.fail.format(
        message=f"{message} || {translator.cast('e.ended', 'TEXT')}", type="INTEGER"
    )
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
