"""A Dask DataFrame as a source, and the sample of one that a fit works on. Dask is optional."""

import sys
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from featwright.data.column_spec import ColumnSpec
from featwright.data.sources.base import SAMPLE_ROWS, FrameSource, Source
from featwright.errors import InputError
from featwright.kinds import Indices

# A Dask DataFrame or Series. Dask has no types for these.
Lazy: TypeAlias = Any

# The most rows of a Dask table that a fit brings into memory.
FITTED_ROWS = 200_000


def is_lazy(table: Any) -> bool:
    dask = sys.modules.get("dask.dataframe")
    return dask is not None and isinstance(table, dask.DataFrame | dask.Series)


class DaskSource(Source):
    """`table` is a Dask DataFrame."""

    place = "cluster"

    @cached_property
    def size(self) -> int:
        return len(self.table)

    @cached_property
    def sample(self) -> FrameSource:
        return partition_rows(self.table.get_partition(0).compute()[:SAMPLE_ROWS], self.label)

    @cached_property
    def header(self) -> FrameSource:
        from dask.dataframe.dispatch import make_meta

        return partition_rows(make_meta(self.table), self.label)

    def matching(
        self, key: str, wanted: pd.Series, columns: Sequence[str] | None = None
    ) -> FrameSource:
        from dask.base import compute
        from dask.delayed import delayed

        cells = delayed(wanted)
        parts = (delayed(partition_rows)(part, self.label) for part in self.table.to_delayed())
        found = compute(*(part.matching(key, cells) for part in parts))
        return partition_rows(pd.concat(each.frame for each in found), self.label)


def partition_rows(partition: pd.DataFrame, label: str) -> FrameSource:
    return FrameSource(partition.rename(columns=str).reset_index(drop=True), label)


def followed_by(first: Source, second: Source, time: ColumnSpec) -> Source:
    """The first table, and the rows of the second from after it ends. Either is a Dask table."""
    from dask.dataframe import concat, from_pandas

    def times(rows: pd.DataFrame) -> pd.Series:
        return pd.Series(partition_rows(rows, first.label).values(time), rows.index)

    old, new = (
        each.table if each.place == "cluster" else from_pandas(each.table, npartitions=1)
        for each in (first, second)
    )
    end = old.map_partitions(times, meta=(None, float)).max().compute()
    if pd.isna(end):  # the first has no row with a time
        return second
    later = new[new.map_partitions(times, meta=(None, float)) > end]
    return DaskSource(concat([old, later]), first.label) if len(later) else first


class InMemory(NamedTuple):
    """What `fit` was given, and the number of rows that there were if these are only some."""

    X: Any
    y: Any
    groups: Any
    sample_weight: Any
    sampled_from: int | None = None


def in_memory(X: Any, y: Any, groups: Any, sample_weight: Any, seed: int) -> InMemory:
    """Bring a sample of Dask's rows into memory. It is the same however they are partitioned."""
    beside = {"y": y, "groups": groups, "sample_weight": sample_weight}
    if not is_lazy(X):
        return InMemory(X, *(each.compute() if is_lazy(each) else each for each in beside.values()))
    from dask.base import compute
    from dask.delayed import delayed

    given = {"X": X, **beside}
    lazy = {name: each.to_delayed() for name, each in given.items() if is_lazy(each)}
    (lengths,) = compute({name: list(map(delayed(len), lazy[name])) for name in lazy})
    total = sum(lengths["X"])
    rows = np.sort(np.random.default_rng(seed).choice(total, min(total, FITTED_ROWS), False))
    for name, each in given.items():
        # None and a column's name are left for the usual messages.
        if each is not None and not isinstance(each, str):
            count = sum(lengths[name]) if name in lazy else len(each)
            if count != total:
                raise InputError(f"X has {total:,} rows but {name} has {count:,}.")
            given[name] = each if name in lazy else _take(each, rows)
    (parts,) = compute({name: _picks(lazy[name], lengths[name], rows) for name in lazy})
    given |= {name: pd.concat(each) for name, each in parts.items()}
    return InMemory(**given, sampled_from=total if total > len(rows) else None)


def with_target(X: Any, y: Any, name: str) -> Any:
    """A Dask table with its target as one more column, paired by position."""
    from dask.dataframe import from_delayed
    from dask.dataframe.dispatch import make_meta
    from dask.delayed import delayed

    def sizes(table: Any) -> list[int]:
        return table.map_partitions(len).compute().tolist()

    def joined(rows: pd.DataFrame, target: Any) -> pd.DataFrame:
        cells = target.iloc[:, 0] if target.ndim == 2 else target
        return rows.assign(**{name: cells.array})

    if not is_lazy(y) or sizes(X) != sizes(y):
        raise InputError(
            "With past= and a Dask table, y must be in the same partitions as X. Take both from "
            "one Dask table."
        )
    parts = map(delayed(joined), X.to_delayed(), y.to_delayed())
    return from_delayed(list(parts), meta=joined(make_meta(X), make_meta(y)), verify_meta=False)


def _picks(partitions: list[Any], lengths: list[int], rows: Indices) -> list[Any]:
    starts = np.cumsum([0, *lengths[:-1]])
    within = np.split(rows, np.searchsorted(rows, starts[1:]))
    return [
        partition.take(picked - start)
        for partition, picked, start in zip(partitions, within, starts, strict=True)
    ]


def _take(values: Any, rows: Indices) -> Any:
    if isinstance(values, pd.Series | pd.DataFrame):
        return values.take(rows)
    return [values[row] for row in rows] if isinstance(values, list) else np.asarray(values)[rows]
