"""Sample some rows of a parent table, each with all of its events."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featwright.data.database.tables import Tables
from featwright.data.database.views import ForeignKey, Reference, View
from featwright.data.keys import key_codes
from featwright.data.sources import FrameSource
from featwright.kinds import Floats, Indices

# The parents that are fetched, as far as their events allow.
_PARENTS, FEWEST_PARENTS, _EVENTS = 2_000, 20, 200_000
_WHEN, _OWNER = "_fw_when", "_fw_owner"


@dataclass(frozen=True)
class Family:
    """Some rows of a parent table, and all of their events.

    Attributes:
        events: In order of time.
        owners: For each event, the position of its parent.
    """

    parents: FrameSource
    events: FrameSource
    owners: Indices
    times: Floats

    def first_times(self) -> Floats:
        """Find the time of each parent's first event, or NaN if it has none."""
        first = np.full(len(self.parents), np.nan)
        np.fmin.at(first, self.owners, self.times)
        return first


def fetch_family(tables: Tables, path: tuple[ForeignKey, ...], when: Reference) -> Family | None:
    """Fetch a family, or None if there are no events or too many for each parent.

    Args:
        path: The keys that lead up from the table of events.
        when: The time of an event.
    """
    child, parent = tables[path[0].table], tables[path[-1].parent]
    rows = len(parent.spread)
    count = min(rows, _PARENTS, _EVENTS * parent.size // max(child.size, 1))
    if not child.size or count < min(max(rows, 1), FEWEST_PARENTS):
        return None
    parents = parent.spread.take(np.linspace(0, rows - 1, count).astype(np.intp))
    keys = parents.column(path[-1].parent_column)
    columns = {each: Reference(each) for each in child.columns}
    columns |= {_WHEN: when, _OWNER: Reference(path[-1].column, path[:-1])}
    events = tables.source(View(child.name, child.name, columns, _WHEN)).matching(_OWNER, keys)
    theirs, ours = key_codes([keys], [events.column(_OWNER)], ["digits"], (count, len(events)))
    places = pd.Series(np.arange(count), theirs).groupby(level=0).first()
    owners = places.drop(-1, errors="ignore").reindex(ours, fill_value=-1).to_numpy()
    times = tables.times(child.name, when, events.column(_WHEN))
    kept = np.flatnonzero((owners >= 0) & ~np.isnan(times))
    kept = kept[np.argsort(times[kept], kind="stable")]
    return Family(parents, events.take(kept), owners[kept], times[kept]) if len(kept) else None
