"""Windows over tables that do not fit in memory, a portion of the keys at a time."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from featwright.formulas import Window
from featwright.kinds import Values
from featwright.relations.computing import window_values
from featwright.relations.links import Links
from featwright.relations.matching import key_codes
from featwright.relations.rows import Rows
from featwright.relations.stored import Stored

Table: TypeAlias = Rows | Stored

# The rows of one stored table that are in memory at once, if its keys are of even size.
_PORTION = 4_000_000


def values_over(
    windows: Iterable[Window], links: Links, main: Rows, tables: Mapping[str, Table]
) -> dict[str, Values]:
    """Each window's values for the main rows, under its text."""
    loaded = {name: table for name, table in tables.items() if isinstance(table, Rows)}
    by_top: dict[str | None, list[Window]] = {}
    for window in windows:
        path = links.path_of(window)
        is_loaded = all(link.name in loaded for link in path)
        by_top.setdefault(None if is_loaded else path[0].name, []).append(window)
    result = window_values(by_top.pop(None, []), links, main, loaded)
    for some in by_top.values():
        result |= _by_portions(some, links.needed_by(some) or links, main, tables)
    return result


def _by_portions(
    windows: Sequence[Window], links: Links, main: Rows, tables: Mapping[str, Table]
) -> dict[str, Values]:
    top = links.tables[0]
    keys = [(main.column(key.theirs), key.ours) for key in top.keys]
    owners = pd.factorize(keys[0][0])[0]
    first = tables[top.name]
    share = first.count(keys) / first.size if isinstance(first, Stored) else 1.0
    largest = max(t.size for link in links.tables if isinstance(t := tables[link.name], Stored))
    count = int(share * largest // _PORTION) + 1
    result: dict[str, Values] = {}
    for rows in (np.flatnonzero(owners % count == portion) for portion in range(count)):
        some = main.take(rows)
        near: dict[str, Rows] = {}
        for link in links.tables:
            below = (
                k.theirs for each in links.tables if each.parent == link.name for k in each.keys
            )
            columns = [*(key.ours for key in link.keys), *(s.name for s in link.columns), *below]
            pairs = [(key.theirs, key.ours) for key in link.keys]
            parent = near[link.parent] if link.parent else some
            near[link.name] = rows_under(parent, pairs, tables[link.name], columns)
        for name, values in window_values(windows, links, some, near).items():
            result.setdefault(name, np.empty(len(main), values.dtype))[rows] = values
    return result


def rows_under(
    parent: Rows,
    keys: Sequence[tuple[str, str]],
    table: Table,
    columns: Sequence[str] | None = None,
) -> Rows:
    """At least those rows of a table that belong to these of its parent."""
    theirs = [parent.column(name) for name, _ in keys]
    if isinstance(table, Stored):
        return table.matching(
            [(each, ours) for each, (_, ours) in zip(theirs, keys, strict=True)], columns
        )
    ours = [table.column(name) for _, name in keys]
    parents, children = key_codes(theirs, ours, ["digits"] * len(keys), (len(parent), len(table)))
    return table.take(np.flatnonzero(np.isin(children, parents)))
