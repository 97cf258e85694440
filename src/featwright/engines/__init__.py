"""Engines compute a plan's windows and formulas over sources. `base.py` has their interface.

`numpy` takes tables in memory, `chunked` those on disk, `dask` those on a cluster, and `row` one
row at a time. `sql` writes a query, and `python` a module that needs no Featwright. All but `sql`
leave the values of windows to `windows.py`. For a frame, `batch.py` then computes the features.
"""

from collections.abc import Mapping
from typing import Any

from featwright.data.sources import Source
from featwright.data.sources.dask import is_lazy
from featwright.engines.chunked import ChunkedEngine
from featwright.engines.dask import DaskEngine
from featwright.engines.numpy import NumpyEngine


def engine_for(
    sources: Mapping[str, Source], main: Any = None, *, allow_stale: bool = False
) -> NumpyEngine:
    """The simplest engine that reaches all of these tables."""
    places = {source.place for source in sources.values()}
    if "cluster" in places or is_lazy(main):
        return DaskEngine(sources, allow_stale=allow_stale)
    engine = ChunkedEngine if "disk" in places else NumpyEngine
    return engine(sources, allow_stale=allow_stale)
