"""Windows over tables that do not fit in memory, a portion of the entities at a time."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

import numpy as np
import pandas as pd

from featwright.data.keys import key_codes
from featwright.data.links import Link, Links
from featwright.data.sources.frame import FrameSource
from featwright.data.sources.parquet import ParquetSource
from featwright.engines.windows import window_values
from featwright.formulas import Window
from featwright.kinds import Values

Table: TypeAlias = FrameSource | ParquetSource
# A table's rows for each portion, by its number.
_Portions: TypeAlias = Callable[[int], FrameSource]

# The rows of one stored table that are in memory at once, if its keys are of even size.
_PORTION_ROWS = 2_000_000


def values_over(
    windows: Iterable[Window], links: Links, main: FrameSource, tables: Mapping[str, Table]
) -> dict[str, Values]:
    """Each window's values for the main rows, under its text."""
    result: dict[str, Values] = {}
    for branch, some in links.branches(windows):
        loaded = {
            e.name: table for e in branch.tables if isinstance(table := tables[e.name], FrameSource)
        }
        if len(loaded) == len(branch.tables):
            result |= window_values(some, branch, main, loaded)
        else:
            with TemporaryDirectory(prefix="featwright-") as folder:
                result |= _by_portions(some, branch, main, tables, Path(folder))
    return result


def _by_portions(
    windows: Sequence[Window],
    links: Links,
    main: FrameSource,
    tables: Mapping[str, Table],
    folder: Path,
) -> dict[str, Values]:
    top = links.tables[0]
    theirs, ours = finest_key(main, top.pairs)
    first, owners = tables[top.name], main.column(theirs)
    share = first.count(ours, owners) / first.size if isinstance(first, ParquetSource) else 1.0
    largest = max(
        t.size for link in links.tables if isinstance(t := tables[link.name], ParquetSource)
    )
    count = int(share * largest // _PORTION_ROWS) + 1
    numbers = pd.factorize(owners)[0] % count
    places = [np.flatnonzero(numbers == number) for number in range(count)]
    portions: dict[str | None, _Portions] = {None: lambda number: main.take(places[number])}
    for place, link in enumerate(links.tables):
        wanted = portions[link.parent], count, links.columns_of(link)
        portions[link.name] = _divided(tables[link.name], link, *wanted, folder / str(place))
    result: dict[str, Values] = {}
    for number, rows in enumerate(places):
        near = {link.name: portions[link.name](number) for link in links.tables}
        for name, values in window_values(windows, links, main.take(rows), near).items():
            result.setdefault(name, np.empty(len(main), values.dtype))[rows] = values
    return result


def _divided(
    table: Table, link: Link, parent: _Portions, count: int, columns: Sequence[str], folder: Path
) -> _Portions:
    if isinstance(table, FrameSource) or count == 1:
        return lambda number: rows_under(parent(number), link.pairs, table, columns)
    theirs, ours = finest_key(parent(0), link.pairs)
    keys = (parent(number).column(theirs) for number in range(count))
    return table.divided(ours, keys, columns, folder)


def finest_key(parent: FrameSource, keys: Sequence[tuple[str, str]]) -> tuple[str, str]:
    """Of the pairs of columns in a key, the one that divides the rows best."""
    if len(keys) == 1:
        return keys[0]
    return max(keys, key=lambda pair: parent.column(pair[0]).nunique())


def rows_under(
    parent: FrameSource,
    keys: Sequence[tuple[str, str]],
    table: Table,
    columns: Sequence[str] | None = None,
) -> FrameSource:
    """At least those rows of a table that belong to these of its parent."""
    theirs, ours = finest_key(parent, keys)
    if isinstance(table, ParquetSource):
        return table.matching(ours, parent.column(theirs), columns)
    pair, sizes = ([parent.column(theirs)], [table.column(ours)]), (len(parent), len(table))
    parents, children = key_codes(*pair, ["digits"], sizes)
    return table.take(np.flatnonzero(np.isin(children, parents)))
