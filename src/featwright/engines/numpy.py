"""The engine for tables in memory, on which the other engines but SQL build."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from featwright.data.links import Feed, Links
from featwright.data.sources import FrameSource, Source, main_source
from featwright.engines.base import Engine
from featwright.engines.batch import transform_with
from featwright.engines.staleness import Ending, check_feed, columns_read, ending_of, latest_time
from featwright.engines.timeline import check_has_other_keys
from featwright.engines.windows import window_values
from featwright.formulas import (
    Window,
)
from featwright.formulas.window import PAST
from featwright.kinds import Values
from featwright.plan.value import Output, PlanValue


class NumpyEngine(Engine[Source]):
    """Every table is in memory."""

    def windows(
        self, windows: Sequence[Window], links: Links, main: FrameSource
    ) -> dict[str, Values]:
        """Each window's values, under its text. This needs no plan, so a search can ask it."""
        result: dict[str, Values] = {}
        for branch, some in links.branches(windows):
            if branch.must_follow(some[0]):
                check_has_other_keys(branch, some[0], self._rows_with_keys(branch, some[0].table))
            result |= self._branch_values(some, branch, main)
        return result

    def transform(self, plan: PlanValue, main: Any, output: Output) -> Any:
        """The output is of the same kind as `main`: a pandas or polars frame, or an array."""
        return transform_with(plan, main, self.windows_of(plan, main_source(main)), output)

    def windows_of(self, plan: PlanValue, main: FrameSource) -> dict[str, Values]:
        """Compute a plan's windows, after checking that no table is stale."""
        if plan.links is None:
            return {}
        self.check_feeds(plan.links, main)
        return self.windows(plan.windows, plan.links, main)

    def check_feeds(self, links: Links, main: FrameSource) -> None:
        """Refuse a table that ended long before the latest main row."""
        for feed in links.feeds if len(main) and not self.allow_stale else ():
            check_feed(feed, links, self._endings(feed, links), latest_time(links, main))

    def check_past_leads_up_to(self, links: Links, main: FrameSource) -> None:
        """Refuse a past that ends long before the first of the main rows that will extend it."""
        feeds = [feed for feed in links.feeds if feed.stream.table == PAST]
        if self.allow_stale or not (feeds and links.time):
            return
        first = np.fmin.reduce(main.values(links.time), initial=np.inf)
        for feed in feeds:
            check_feed(feed, links, self._endings(feed, links), first)

    def _endings(self, feed: Feed, links: Links) -> list[Ending]:
        table = self.tables[feed.stream.table]
        blocks = table.latest(feed.stream.by, columns_read(feed, links), feed.keys)
        return [ending_of(feed, links, rows) for rows in blocks]

    def _rows_with_keys(self, links: Links, name: str) -> Iterator[FrameSource]:
        """Rows among which are two keys, if the table has two. The cheapest come first."""
        table, link = self.tables[name], links.link(name)
        yield table.sample
        keys = [key.ours for key in link.keys]
        yield from table.latest(keys, [*keys, str(link.time)], 2)

    def _branch_values(
        self, windows: Sequence[Window], links: Links, main: FrameSource
    ) -> dict[str, Values]:
        """Compute windows whose tables all reach the main table by one key."""
        tables = {link.name: self.tables[link.name].sample for link in links.tables}
        return window_values(windows, links, main, tables)
