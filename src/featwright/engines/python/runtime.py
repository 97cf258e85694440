"""Read the input and assemble the output of an exported module, which gets a copy of this code."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from featwright.data.cells.checks import checked_values
from featwright.data.cells.reading import Form, Reading
from featwright.data.frames import with_index, with_text_names
from featwright.data.links import Links
from featwright.data.sources.base import FrameSource
from featwright.engines.staleness import check_feed, ending_of, latest_time
from featwright.engines.timeline import check_has_other_keys
from featwright.engines.windows import window_values
from featwright.formulas.evaluation import finite
from featwright.formulas.window import Window
from featwright.kinds import Values


def read_columns(
    table: pd.DataFrame, columns: Mapping[str, tuple[str, Form, Reading]]
) -> dict[str, Values]:
    """Read each column as floats or as text, just as it was read in training."""
    table = flattened(table)
    if absent := [source for source, _, _ in columns.values() if source not in table.columns]:
        raise ValueError(f"The table has no column {absent[0]!r}.")
    result = {}
    for name, (source, form, reading) in columns.items():
        values = checked_values(source, table[source], form, reading)
        result[name] = values if form == "text" else finite(values)
    return result


def read_windows(
    table: pd.DataFrame,
    tables: Mapping[str, pd.DataFrame],
    windows: list[Window],
    links: Links,
    allow_stale: bool,
) -> dict[str, Values]:
    """Compute each window from the other tables."""
    if absent := [link.name for link in links.tables if link.name not in tables]:
        raise ValueError(f"The features need the table {absent[0]!r} in tables.")
    others = {
        name: FrameSource(flattened(each), f"Table {name!r}") for name, each in tables.items()
    }
    main = FrameSource(flattened(table), "The table")
    for feed in () if allow_stale else links.feeds:
        ending = ending_of(feed, links, others[feed.stream.table])
        check_feed(feed, links, [ending], latest_time(links, main))
    for window in filter(links.must_follow, windows):
        check_has_other_keys(links, window, [others[window.table]])
    return window_values(windows, links, main, others)


def flattened(table: pd.DataFrame) -> pd.DataFrame:
    return with_index(with_text_names(table), table)


def beside(table: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    if taken := [name for name in new.columns if name in table.columns]:
        raise ValueError(f"The table already has a column {taken[0]!r}, which is a feature's name.")
    return pd.concat([table, new], axis=1)


def texts(cells: Any) -> Values:
    return np.asarray(cells, dtype=object)


def floats(cells: Any) -> Values:
    return np.asarray(cells, dtype=np.float64)
