"""Applying a plan to a Dask DataFrame, without computing anything yet."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from featwright.engines.dask import DaskSource, Lazy, spread_values
from featwright.engines.numpy import transformed
from featwright.engines.opening import open_tables
from featwright.plan.value import Output, PlanValue


def lazily(plan: PlanValue, X: Lazy, output: Output, tables: Mapping[str, Any] | None) -> Lazy:
    from dask.dataframe import from_delayed
    from dask.dataframe.dispatch import make_meta
    from dask.delayed import delayed

    opened = open_tables(plan.links, tables) if plan.links else {}
    empty = make_meta(X)
    spread = {name: each.empty for name, each in opened.items() if isinstance(each, DaskSource)}
    meta = transformed(plan, empty, output, opened | spread)
    if not (spread and plan.links):
        return X.map_partitions(partial(transformed, plan, output=output, tables=opened), meta=meta)
    parts, on_part = X.to_delayed(), delayed(partial(transformed, plan, output=output, tables=None))
    windows = spread_values(plan.windows, plan.links, parts, empty, opened)
    results = [on_part(part, windows=each) for part, each in zip(parts, windows, strict=True)]
    return from_delayed(results, meta=meta, verify_meta=False)
