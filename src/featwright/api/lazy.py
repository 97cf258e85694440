"""Fitting on a Dask DataFrame, by bringing a sample of its rows into memory."""

import sys
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featwright.errors import InputError
from featwright.kinds import Indices

SAMPLE_ROWS = 200_000


class Given(NamedTuple):
    """What `fit` was given, in memory, and the rows that there were before any sampling."""

    X: Any
    y: Any
    groups: Any
    sample_weight: Any
    sampled_from: int | None = None


def is_lazy(table: Any) -> bool:
    dask = sys.modules.get("dask.dataframe")
    return dask is not None and isinstance(table, dask.DataFrame | dask.Series)


def in_memory(X: Any, y: Any, groups: Any, sample_weight: Any, seed: int) -> Given:
    """Rows pair by position and keep their order, so partitions never change the sample."""
    beside = {"y": y, "groups": groups, "sample_weight": sample_weight}
    if not is_lazy(X):
        return Given(X, *(each.compute() if is_lazy(each) else each for each in beside.values()))
    from dask.base import compute
    from dask.delayed import delayed

    given = {"X": X, **beside}
    lazy = {name: each.to_delayed() for name, each in given.items() if is_lazy(each)}
    (lengths,) = compute({name: list(map(delayed(len), lazy[name])) for name in lazy})
    total = sum(lengths["X"])
    rows = np.sort(np.random.default_rng(seed).choice(total, min(total, SAMPLE_ROWS), False))
    for name, each in given.items():
        # None and a column's name are left for the usual messages.
        if each is not None and not isinstance(each, str):
            count = sum(lengths[name]) if name in lazy else len(each)
            if count != total:
                raise InputError(f"X has {total:,} rows but {name} has {count:,}.")
            given[name] = each if name in lazy else _take(each, rows)
    (parts,) = compute({name: _picks(lazy[name], lengths[name], rows) for name in lazy})
    given |= {name: pd.concat(each) for name, each in parts.items()}
    return Given(**given, sampled_from=total if total > len(rows) else None)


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
