"""Tell a table that has stopped being filled from one that is merely quiet.

A fit measures each `Feed`. Every engine then compares the end of the table that it is given with
the latest row that it is asked for. `sql/guards.py` does so in a query.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from featwright.data.calendar import to_clock
from featwright.data.keys import key_codes
from featwright.data.links import Feed, Links, Stream
from featwright.data.sources.base import FrameSource
from featwright.errors import InputError, warn_caller
from featwright.formulas.operators.dates import DAY
from featwright.formulas.window import PAST
from featwright.kinds import Floats, Kind

# A table is stale after this many times its longest silence at fit.
PATIENCE = 2.0
# So many keys do not all fall quiet together by chance.
_MANY_KEYS = 30
# The moments that it takes to learn the silences of a regular series, and of any other table.
_FEWEST_STEPS, _FEWEST_EVENTS = 3, 10
# In a regular series, no silence is more than this many usual steps long.
_MOST_STEPS = 5
# Two steps are alike if they differ by less than this factor, as any two months do.
_ALIKE = 1.5


class Ending(NamedTuple):
    """The latest time in some rows of a feed, and their keys, up to as many as the fit had."""

    time: float
    keys: pd.DataFrame


def measure_feed(stream: Stream, links: Links, rows: FrameSource, asked: Floats) -> Feed | None:
    """The silences of a table up to the last training row, unless it has too few rows to tell.

    Args:
        asked: The times of the training rows.
    """
    columns = [rows.column(name) for name in stream.by]
    forms = ["digits"] * len(columns)
    _, owners = key_codes([each[:0] for each in columns], columns, forms, (0, len(rows)))
    times, last = _times(stream, links, rows), np.fmax.reduce(asked, initial=-np.inf)
    seen = np.flatnonzero((owners >= 0) & (times <= last))
    seen = seen[np.lexsort((times[seen], owners[seen]))]
    times, owners, moments = times[seen], owners[seen], np.unique(times[seen])
    if len(moments) < _FEWEST_STEPS:
        return None
    due = _due(stream, links, last)
    # The start of a long history says little of how the table is filled now.
    gaps = np.diff(moments)[moments[1:] >= min(np.nanmin(asked), np.median(moments))]
    silence = float(max(gaps.max(), due - moments[-1]))
    is_last = np.diff(owners, append=-1) != 0
    of_a_key = (np.where(is_last, due, np.roll(times, -1)) - times).max()
    if len(moments) < _FEWEST_EVENTS and silence > _ALIKE * gaps.min():
        return None
    is_regular = silence <= _MOST_STEPS * np.median(gaps)
    if is_regular and stream.table == PAST and of_a_key <= _ALIKE * silence:
        return Feed(stream, silence, keys=1, fewest_keys=1)
    if not is_regular and links.time and links.time.kind is Kind.DATE:
        silence = max(silence, DAY / PATIENCE)  # events are often exported once a night
    keys = int(is_last.sum())
    # One customer may have many orders, so those are no sign of many customers.
    many = keys if links.link(stream.table).parent else _MANY_KEYS
    return Feed(stream, silence, keys, fewest_keys=min(keys // 2 + 1, many))


def ending_of(feed: Feed, links: Links, rows: FrameSource) -> Ending:
    times = _times(feed.stream, links, rows)
    keys = pd.DataFrame({name: rows.column(name) for name in feed.stream.by}, rows.frame.index)
    keys = keys[~np.isnan(times)]
    keys = keys if feed.keys == 1 else keys.dropna().drop_duplicates()
    return Ending(np.fmax.reduce(times, initial=-np.inf), keys[: feed.keys])


def check_feed(feed: Feed, links: Links, endings: Iterable[Ending], asked: float) -> None:
    """Raise if the table is stale for a row of the time `asked`, given each part's ending."""
    ends, parts = zip(*endings, strict=True)
    end, found = max(ends), pd.concat(parts)
    keys = min(len(found if feed.keys == 1 else found.drop_duplicates()), feed.keys)
    if keys < feed.fewest_keys or not np.isfinite(asked):
        return
    stream, silence = feed.stream, feed.silence * feed.keys / keys
    is_stale = _due(stream, links, asked) - end > PATIENCE * silence
    if not is_stale and not _lacks_a_step(stream, links, end, silence, asked):
        return
    what = "row" if stream.column == links.link(stream.table).time else repr(stream.column)
    facts = (
        f"its last {what} is of {_spelt(end, links)}, and features are asked for "
        f"{_spelt(asked, links)}. Give the rows up to then, as tables={{{stream.table!r}: ...}} "
        f"({'--past' if stream.table == PAST else '--related'})."
    )
    if is_stale:
        raise InputError(
            f"Table {stream.table!r} is stale: {facts} To use it as it is, pass allow_stale=True "
            "(--allow-stale)."
        )
    warn_caller(f"The past lacks its latest rows: {facts} A target not yet known may be blank.")


def columns_read(feed: Feed, links: Links) -> Sequence[str]:
    table, by, column = feed.stream
    return list(dict.fromkeys([*by, str(links.link(table).time), column]))


def latest_time(links: Links, main: FrameSource) -> float:
    return np.fmax.reduce(main.values(links.time), initial=-np.inf) if links.time else -np.inf


def _times(stream: Stream, links: Links, rows: FrameSource) -> Floats:
    """Each row's time, or NaN where the stream's column is blank."""
    link = links.link(stream.table)
    is_blank = pd.isna(rows.values(link.spec(stream.column)))
    return np.where(is_blank, np.nan, rows.values(link.spec(str(link.time))))


def _due(stream: Stream, links: Links, asked: float) -> float:
    """How far the table should reach for a row of this time."""
    reach = links.timing.latest_target if stream.table == PAST else links.timing.predicted_at
    return float(reach(np.array([asked]))[0])


def _lacks_a_step(stream: Stream, links: Links, end: float, silence: float, asked: float) -> bool:
    """Whether the row would have seen at least one more row of the past in training."""
    if stream.table != PAST:
        return False
    if links.timing.gap and stream.column in links.link(PAST).afterwards:
        return _due(stream, links, asked) - end >= silence
    return asked - end > _ALIKE * silence


def _spelt(time: float, links: Links) -> str:
    if not (links.time and links.time.kind is Kind.DATE):
        return f"{time:.15g}"
    shown = to_clock(np.array([time]), links.timing.zone).astype("datetime64[s]")[0]
    return str(shown).replace("T", " ").removesuffix(" 00:00:00")
