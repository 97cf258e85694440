"""Windows over Dask tables. Each entity's rows meet on one worker, and none on the client."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from featwright.data.keys import spelt_keys
from featwright.data.links import Link, Links, kind_of_window
from featwright.data.sources.frame import MAIN, FrameSource
from featwright.engines.chunked import Table, finest_key, rows_under, values_over
from featwright.engines.windows import window_values
from featwright.formulas import Window
from featwright.kinds import Kind, Values

# Dask is optional, and has no types for these.
Delayed: TypeAlias = Any
Lazy: TypeAlias = Any

_KEY, _PORTION, _PART, _ROW = (f"featwright_{each}" for each in ("key", "portion", "part", "row"))


@dataclass(frozen=True, eq=False)
class DaskSource:
    """A Dask DataFrame. `label` names it in messages."""

    frame: Lazy
    label: str

    @cached_property
    def head(self) -> FrameSource:
        return _rows(self.frame.get_partition(0).compute()[:10_000], self.label)

    @cached_property
    def empty(self) -> FrameSource:
        from dask.dataframe.dispatch import make_meta

        return _rows(make_meta(self.frame), self.label)

    def under(self, parent: FrameSource, keys: Sequence[tuple[str, str]]) -> FrameSource:
        """In memory, at least those rows that belong to these of its parent."""
        from dask.base import compute
        from dask.delayed import delayed

        owners = delayed(
            FrameSource(pd.DataFrame({name: parent.column(name) for name, _ in keys}), MAIN)
        )
        parts = (delayed(_rows)(part, self.label) for part in self.frame.to_delayed())
        found = compute(*(delayed(rows_under)(owners, keys, part) for part in parts))
        return _rows(pd.concat(each.frame for each in found), self.label)


def values_anywhere(
    windows: Sequence[Window],
    links: Links,
    main: FrameSource,
    tables: Mapping[str, Table | DaskSource],
) -> dict[str, Values]:
    """Each window's values for main rows that are in memory, wherever the other tables are."""
    near = {name: table for name, table in tables.items() if not isinstance(table, DaskSource)}
    if len(near) == len(tables):
        return values_over(windows, links, main, near)
    from dask.delayed import delayed

    [values] = spread_values(windows, links, [delayed(main.frame)], main.frame[:0], tables)
    return values.compute()


def spread_values(
    windows: Sequence[Window],
    links: Links,
    parts: Sequence[Delayed],
    empty: pd.DataFrame,
    tables: Mapping[str, Table | DaskSource],
) -> list[Delayed]:
    """For each part of the main table, the values of the windows by their text. None is computed.

    Args:
        empty: The main table's columns, with no rows.
    """
    from dask.delayed import delayed

    branches = [
        _of_branch(some, branch, parts, empty, tables) for branch, some in links.branches(windows)
    ]
    return [delayed(_in_order)([each[part] for each in branches]) for part in range(len(parts))]


def _of_branch(
    windows: Sequence[Window],
    links: Links,
    parts: Sequence[Delayed],
    empty: pd.DataFrame,
    tables: Mapping[str, Table | DaskSource],
) -> list[Delayed]:
    from dask.delayed import delayed

    top, given = links.tables[0], [tables[link.name] for link in links.tables]
    sizes = [each.frame.npartitions for each in given if isinstance(each, DaskSource)]
    count = max([len(parts), *sizes]) if top.keys else 1
    key = _dividing_key(tables[top.name], top)[0] if top.keys else None
    columns = list(dict.fromkeys(name for each in windows for name in links.main_columns(each)))
    dealt = [delayed(_dealt)(part, columns, key, count, place) for place, part in enumerate(parts)]
    main = _shuffled(_lazy(dealt, _dealt(empty, columns, key, count, 0)), _PORTION, count)
    portions: dict[str | None, list[Delayed]] = {None: [delayed(_rows)(e, MAIN) for e in main]}
    for link, table in zip(links.tables, given, strict=True):
        portions[link.name] = _divided(table, link, portions[link.parent], links.columns_of(link))
    job = delayed(_Job(tuple(windows), links), traverse=False)
    results = [
        job.run(portions[None][number], [portions[link.name][number] for link in links.tables])
        for number in range(count)
    ]
    kinds = {each.name: kind_of_window(each, links) for each in windows}
    types = {name: object if kind is Kind.CATEGORY else float for name, kind in kinds.items()}
    shape = {name: np.empty(0, each) for name, each in (types | {_PART: int, _ROW: int}).items()}
    return _shuffled(_lazy(results, pd.DataFrame(shape)), _PART, len(parts))


@dataclass(frozen=True)
class _Job:
    windows: tuple[Window, ...]
    links: Links

    def run(self, main: FrameSource, tables: Sequence[FrameSource]) -> pd.DataFrame:
        named = {link.name: rows for link, rows in zip(self.links.tables, tables, strict=True)}
        values = window_values(self.windows, self.links, main, named)
        columns = {
            w.name: pd.Series(each := values[w.name], dtype=each.dtype) for w in self.windows
        }
        return pd.DataFrame(columns | {name: main.frame[name] for name in (_PART, _ROW)})


def _dividing_key(table: Table | DaskSource, link: Link) -> tuple[str, str]:
    if len(link.keys) == 1:
        return link.pairs[0]
    sample = table if isinstance(table, FrameSource) else table.head
    ours, theirs = finest_key(sample, [pair[::-1] for pair in link.pairs])
    return theirs, ours


def _divided(
    table: Table | DaskSource, link: Link, parents: Sequence[Delayed], columns: Sequence[str]
) -> list[Delayed]:
    """For each portion of its parent, at least the table's rows that belong there."""
    from dask.delayed import delayed

    if not isinstance(table, DaskSource):
        whole = delayed(table, traverse=False)
        under = delayed(rows_under)
        return [under(each, link.pairs, whole, columns) if link.keys else whole for each in parents]
    rows = table.frame[list(dict.fromkeys(table.empty.column(name).name for name in columns))]
    if not link.keys:
        return [delayed(_rows)(delayed(pd.concat)(rows.to_delayed()), table.label)]
    theirs, ours = _dividing_key(table, link)
    wanted = [delayed(_wanted)(each, theirs, number) for number, each in enumerate(parents)]
    keys = _lazy(wanted, _wanted(table.empty, ours, 0))
    spelt = rows[table.empty.column(ours).name].map_partitions(_spelt, meta=(_KEY, "string"))
    found = _shuffled(rows.assign(**{_KEY: spelt}).merge(keys, on=_KEY), _PORTION, len(parents))
    return [delayed(_rows)(each, table.label) for each in found]


def _spelt(cells: pd.Series) -> pd.Series:
    """In the loosest form of key, since the rows that meet are matched again exactly."""
    positions, texts = spelt_keys(cells, "digits")
    return pd.Series(np.append(texts, [None])[positions], cells.index, "string", _KEY)


def _wanted(parent: FrameSource, key: str, portion: int) -> pd.DataFrame:
    keys = _spelt(parent.column(key)).dropna().drop_duplicates()
    return keys.to_frame().assign(**{_PORTION: portion})


def _dealt(
    part: pd.DataFrame, columns: Sequence[str], key: str | None, count: int, place: int
) -> pd.DataFrame:
    """The main rows, each with its entity's portion and with the place to return its values to."""
    main = _rows(part, MAIN)
    owners = pd.util.hash_pandas_object(_spelt(main.column(key)), index=False) if key else 0
    tags = {_PORTION: owners % count, _PART: place, _ROW: np.arange(len(main))}
    tagged = pd.DataFrame({name: main.column(name) for name in columns} | tags)
    return tagged.astype(dict.fromkeys(tags, int))


def _in_order(results: Iterable[pd.DataFrame]) -> dict[str, Values]:
    return {
        str(name): cells.to_numpy()
        if cells.dtype == float
        else cells.to_numpy(object, na_value=None)
        for frame in results
        for name, cells in frame.sort_values(_ROW).drop(columns=_ROW).items()
    }


def _rows(frame: pd.DataFrame, label: str) -> FrameSource:
    return FrameSource(frame.rename(columns=str).reset_index(drop=True), label)


def _lazy(parts: Sequence[Delayed], empty: pd.DataFrame) -> Lazy:
    import dask.dataframe

    return dask.dataframe.from_delayed(parts, meta=empty, verify_meta=False)


def _shuffled(rows: Lazy, column: str, count: int) -> list[Delayed]:
    """The rows where that column is 0, then those where it is 1, and so on."""
    return list(rows.set_index(column, divisions=list(range(count + 1))).to_delayed())
