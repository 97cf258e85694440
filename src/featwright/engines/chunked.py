"""The engine for tables that do not fit in memory: one partition of the entities at a time."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import TypeAlias, TypeVar

import numpy as np
import pandas as pd

from featwright.data.links import Link, Links
from featwright.data.sources.base import FrameSource, finest_key
from featwright.engines.numpy import NumpyEngine
from featwright.engines.timeline import latest_keys, with_followed
from featwright.engines.windows import window_values
from featwright.formulas import Window
from featwright.kinds import Values

# A table's rows in each partition, by its number.
_Fetch: TypeAlias = Callable[[int], FrameSource]
# What is computed in each partition: `window_values`, or the first pass of `via=`.
Compute: TypeAlias = Callable[
    [Sequence[Window], Links, FrameSource, Mapping[str, FrameSource]], dict[str, Values]
]
Partitions = TypeVar("Partitions")

# The rows of one table on disk that are in memory at once, if its keys are of even size.
_PARTITION_ROWS = 2_000_000


def partition_tables(
    links: Links, main: Partitions, split: Callable[[Link, Partitions, list[str]], Partitions]
) -> dict[str, Partitions]:
    """Partition each table as its parent is, so that a partition has all rows of its entities.

    Args:
        main: The main table's partitions.
        split: From a table's link, its parent's partitions and its columns, to its partitions.
    """
    tables: dict[str, Partitions] = {}
    for link in links.tables:
        parent = tables[link.parent] if link.parent else main
        tables[link.name] = split(link, parent, links.columns_of(link))
    return tables


class ChunkedEngine(NumpyEngine):
    """The main rows are in memory, and other tables may be on disk."""

    def _branch_values(
        self, windows: Sequence[Window], links: Links, main: FrameSource
    ) -> dict[str, Values]:
        if all(self.tables[link.name].place == "memory" for link in links.tables):
            return super()._branch_values(windows, links, main)
        if links.must_follow(first := windows[0]):
            lead, above = first.lead, links.needed_by([first.lead]) or links
            keys = self._partitioned(latest_keys, [lead], above, main)[lead.name]
            links, main = links.followed(first), with_followed(links, main, keys)
        return self._partitioned(window_values, windows, links, main)

    def _partitioned(
        self, compute: Compute, windows: Sequence[Window], links: Links, main: FrameSource
    ) -> dict[str, Values]:
        places = self._deal(links, main)
        result: dict[str, Values] = {}
        with TemporaryDirectory(prefix="featwright-") as folder:

            def split(link: Link, parent: _Fetch, columns: list[str]) -> _Fetch:
                table = self.tables[link.name]
                if table.place == "memory" or len(places) == 1:
                    return lambda number: table.under(parent(number), link.pairs, columns)
                theirs, ours = finest_key(parent(0), link.pairs)
                keys = (parent(number).column(theirs) for number in range(len(places)))
                return table.partitioned(ours, keys, columns, Path(mkdtemp(dir=folder)))

            tables = partition_tables(links, lambda number: main.take(places[number]), split)
            for number, rows in enumerate(places):
                near = {name: fetch(number) for name, fetch in tables.items()}
                for name, values in compute(windows, links, main.take(rows), near).items():
                    result.setdefault(name, np.empty(len(main), values.dtype))[rows] = values
        return result

    def _deal(self, links: Links, main: FrameSource) -> list[np.ndarray]:
        """The positions of the main rows in each partition. An entity's rows are in one."""
        sources = [self.tables[link.name] for link in links.tables]
        theirs, ours = finest_key(main, links.tables[0].pairs)
        entities = main.column(theirs)
        share = sources[0].count(ours, entities) / max(sources[0].size, 1)
        largest = max((source.size for source in sources if source.place == "disk"), default=0)
        count = int(share * largest // _PARTITION_ROWS) + 1
        numbers = pd.factorize(entities)[0] % count
        return [np.flatnonzero(numbers == number) for number in range(count)]
