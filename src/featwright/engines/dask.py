"""The engine for Dask tables. Each entity's rows meet on one worker, and none on the client."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from featwright.data.keys import spelt_keys
from featwright.data.links import Feed, Link, Links, kind_of_window
from featwright.data.sources import main_source
from featwright.data.sources.base import MAIN, FrameSource, finest_key
from featwright.data.sources.dask import Lazy, is_lazy, partition_rows
from featwright.engines.batch import transform_with
from featwright.engines.chunked import ChunkedEngine, Compute, partition_tables
from featwright.engines.staleness import Ending, check_feed, ending_of, latest_time
from featwright.engines.timeline import check_has_other_keys, first_keys, latest_keys, with_followed
from featwright.engines.windows import window_values
from featwright.formulas import Window
from featwright.kinds import Kind, Values
from featwright.plan.value import Output, PlanValue

Delayed: TypeAlias = Any

# Columns that travel with the rows: their key, where they go, and where they came from.
_KEY, _PARTITION = "featwright_key", "featwright_partition"
_ORIGIN, _ROW = "featwright_origin", "featwright_row"


class DaskEngine(ChunkedEngine):
    """The main table, any other table, or both may be Dask DataFrames."""

    def windows(
        self, windows: Sequence[Window], links: Links, main: FrameSource
    ) -> dict[str, Values]:
        from dask.delayed import delayed

        [values] = self._lazy_windows(windows, links, [delayed(main.frame)], main.header.frame)
        return values.compute()

    def transform(self, plan: PlanValue, main: Any, output: Output) -> Any:
        """A Dask DataFrame gives another, and nothing is computed yet."""
        from dask.dataframe import from_delayed
        from dask.dataframe.dispatch import make_meta
        from dask.delayed import delayed

        if not is_lazy(main):
            return super().transform(plan, main, output)
        headers = {n: each.header for n, each in self.tables.items() if each.place == "cluster"}
        local = ChunkedEngine({**self.tables, **headers}, allow_stale=self.allow_stale)
        empty = make_meta(main)
        meta = local.transform(plan, empty, output)
        if not (headers and plan.links):
            return main.map_partitions(partial(local.transform, plan, output=output), meta=meta)
        parts, on_part = main.to_delayed(), delayed(partial(transform_with, plan, output=output))
        windows = self._lazy_windows(plan.windows, plan.links, parts, empty)
        for feed in () if self.allow_stale else plan.links.feeds:
            check = delayed(partial(_checked, feed, plan.links))
            endings = self._lazy_endings(feed, plan.links)
            parts = [check(endings, part) for part in parts]
        return from_delayed(list(map(on_part, parts, windows)), meta=meta, verify_meta=False)

    def _endings(self, feed: Feed, links: Links) -> list[Ending]:
        return list(self._lazy_endings(feed, links).compute())

    def _lazy_endings(self, feed: Feed, links: Links) -> Delayed:
        from dask.delayed import delayed

        source = self.tables[feed.stream.table]
        if source.place != "cluster":
            return delayed(
                partial(ChunkedEngine({feed.stream.table: source})._endings, feed, links)
            )()
        parts = (delayed(partition_rows)(part, source.label) for part in source.table.to_delayed())
        return delayed(list)([delayed(partial(ending_of, feed, links))(rows) for rows in parts])

    def _lazy_windows(
        self, windows: Sequence[Window], links: Links, parts: Sequence[Delayed], empty: pd.DataFrame
    ) -> list[Delayed]:
        """The windows' values for each part of the main table, whose columns `empty` has."""
        from dask.delayed import delayed

        branches = [
            self._lazy_branch(some, branch, parts, empty)
            for branch, some in links.branches(windows)
        ]
        return [delayed(_in_order)([each[part] for each in branches]) for part in range(len(parts))]

    def _lazy_branch(
        self, windows: Sequence[Window], links: Links, parts: Sequence[Delayed], empty: pd.DataFrame
    ) -> list[Delayed]:
        from dask.delayed import delayed

        if links.must_follow(first := windows[0]):
            lead, above = first.lead, links.needed_by([first.lead]) or links
            keys = self._run_by_key(_Job(latest_keys, {lead: object}, above), parts, empty)
            follow = delayed(partial(_with_followed, links))
            check = self._lazy_key_check(links, first)
            parts = [follow(part, found, check) for part, found in zip(parts, keys, strict=True)]
            empty = with_followed(links, partition_rows(empty, MAIN), np.empty(0, object)).frame
            links = links.followed(first)
        is_text = {each: kind_of_window(each, links) is Kind.CATEGORY for each in windows}
        types = {each: object if is_text[each] else float for each in windows}
        return self._run_by_key(_Job(window_values, types, links), parts, empty)

    def _lazy_key_check(self, links: Links, window: Window) -> Delayed:
        from dask.delayed import delayed

        source, check = self.tables[window.table], partial(check_has_other_keys, links, window)
        if source.place != "cluster":
            return check(self._rows_with_keys(links, window.table))
        parts = (delayed(partition_rows)(part, source.label) for part in source.table.to_delayed())
        keys_of = delayed(partial(first_keys, links.link(window.table)))
        return delayed(check)(list(map(keys_of, parts)))

    def _run_by_key(
        self, job: "_Job", parts: Sequence[Delayed], empty: pd.DataFrame
    ) -> list[Delayed]:
        """Run a job where each key's rows meet, and send its results back to the parts."""
        from dask.delayed import delayed

        links, windows = job.links, job.types
        top, sources = links.tables[0], [self.tables[link.name] for link in links.tables]
        sizes = [each.table.npartitions for each in sources if each.place == "cluster"]
        count = max([len(parts), *sizes]) if top.keys else 1
        key = self._partition_key(top)[0] if top.keys else None
        columns = list(dict.fromkeys(name for each in windows for name in links.main_columns(each)))
        deal = partial(_dealt, columns=columns, key=key, count=count)
        dealt = [delayed(deal)(part, place=place) for place, part in enumerate(parts)]
        shuffled = _shuffled(_lazy(dealt, deal(empty, place=0)), _PARTITION, count)
        main = [delayed(partition_rows)(each, MAIN) for each in shuffled]
        tables = partition_tables(links, main, self._split)
        task = delayed(job, traverse=False)
        results = [
            task.run(rows, {name: each[number] for name, each in tables.items()})
            for number, rows in enumerate(main)
        ]
        types = {each.name: kind for each, kind in job.types.items()} | {_ORIGIN: int, _ROW: int}
        shape = {name: np.empty(0, kind) for name, kind in types.items()}
        return _shuffled(_lazy(results, pd.DataFrame(shape)), _ORIGIN, len(parts))

    def _partition_key(self, link: Link) -> tuple[str, str]:
        if len(link.keys) == 1:
            return link.pairs[0]
        ours, theirs = finest_key(self.tables[link.name].sample, [p[::-1] for p in link.pairs])
        return theirs, ours

    def _split(self, link: Link, parents: list[Delayed], columns: list[str]) -> list[Delayed]:
        """For each partition of its parent, at least the table's rows that belong there."""
        from dask.delayed import delayed

        source = self.tables[link.name]
        if source.place != "cluster":
            whole = delayed(source, traverse=False)
            return [whole.under(e, link.pairs, columns) if link.keys else whole for e in parents]
        header = source.header
        rows = source.table[list(dict.fromkeys(header.column(name).name for name in columns))]
        if not link.keys:
            return [delayed(partition_rows)(delayed(pd.concat)(rows.to_delayed()), source.label)]
        theirs, ours = self._partition_key(link)
        wanted = [delayed(_wanted)(each, theirs, number) for number, each in enumerate(parents)]
        keys = _lazy(wanted, _wanted(header, ours, 0))
        spelt = rows[header.column(ours).name].map_partitions(_spelt, meta=(_KEY, "string"))
        found = rows.assign(**{_KEY: spelt}).merge(keys, on=_KEY)
        shuffled = _shuffled(found, _PARTITION, len(parents))
        return [delayed(partition_rows)(each, source.label) for each in shuffled]


@dataclass(frozen=True)
class _Job:
    """What a worker does with one partition. `types` has each window with that of its values."""

    compute: Compute
    types: Mapping[Window, type]
    links: Links

    def run(self, main: FrameSource, tables: dict[str, FrameSource]) -> pd.DataFrame:
        values = self.compute(list(self.types), self.links, main, tables)
        columns = {w.name: pd.Series(each := values[w.name], dtype=each.dtype) for w in self.types}
        return pd.DataFrame(columns | {name: main.frame[name] for name in (_ORIGIN, _ROW)})


def _checked(feed: Feed, links: Links, endings: list[Ending], part: pd.DataFrame) -> pd.DataFrame:
    check_feed(feed, links, endings, latest_time(links, main_source(part)))
    return part


def _with_followed(links: Links, part: pd.DataFrame, found: pd.DataFrame, _: None) -> pd.DataFrame:
    """The last argument makes this wait for a check."""
    [keys] = _in_order([found]).values()
    return with_followed(links, partition_rows(part, MAIN), keys).frame


def _spelt(cells: pd.Series) -> pd.Series:
    """Spell keys in their loosest form, since the rows that meet are matched again exactly."""
    positions, texts = spelt_keys(cells, "loose")
    return pd.Series(np.append(texts, [None])[positions], cells.index, "string", _KEY)


def _wanted(parent: FrameSource, key: str, partition: int) -> pd.DataFrame:
    keys = _spelt(parent.column(key)).dropna().drop_duplicates()
    return keys.to_frame().assign(**{_PARTITION: partition})


def _dealt(
    part: pd.DataFrame, columns: Sequence[str], key: str | None, count: int, place: int
) -> pd.DataFrame:
    """The main rows, each with its entity's partition and the place to return its values to."""
    main = partition_rows(part, MAIN)
    owners = pd.util.hash_pandas_object(_spelt(main.column(key)), index=False) if key else 0
    tags = {_PARTITION: owners % count, _ORIGIN: place, _ROW: np.arange(len(main))}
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


def _lazy(parts: Sequence[Delayed], empty: pd.DataFrame) -> Lazy:
    import dask.dataframe

    return dask.dataframe.from_delayed(parts, meta=empty, verify_meta=False)


def _shuffled(rows: Lazy, column: str, count: int) -> list[Delayed]:
    """The rows where that column is 0, then those where it is 1, and so on."""
    return list(rows.set_index(column, divisions=list(range(count + 1))).to_delayed())
