"""Choose the split: as the user said, as a plan remembers, or as the rows demand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from featwright.api.settings import TaskSettings, as_list
from featwright.api.splitting.duplicates import with_duplicates_grouped
from featwright.api.splitting.group_leakage import entity_over_time
from featwright.api.splitting.label_span import with_inferred_gap
from featwright.api.splitting.value import Splitting
from featwright.data import ColumnSpec, Schema
from featwright.data.links import Links
from featwright.data.names import find_name
from featwright.data.timing import Timing
from featwright.formulas import group_codes
from featwright.kinds import Indices, Kind
from featwright.plan.training import Training
from featwright.search.dataset import Dataset
from featwright.search.folds import Folds


@dataclass(frozen=True, kw_only=True)
class SplitChooser:
    """What a task knows that bears on its split.

    Attributes:
        data: The usable rows, with the times and groups that the user gave.
        table: All rows and columns, of which `data` has these `rows` and not the `ignored`.
        remembered: How the task's plan was fitted, if it has one.
    """

    data: Dataset
    table: pd.DataFrame
    rows: Indices
    ignored: Sequence[str]
    schema: Schema
    settings: TaskSettings
    time: ColumnSpec | None
    timing: Timing
    links: Links | None
    remembered: Training | None
    seed: int

    def choose(self) -> Splitting:
        data, time, settings = self.data, self.time, self.settings
        found = Splitting(data, time.name if time else None, self.timing)
        if time and data.times is not None and not np.ptp(data.times):
            found = replace(found, data=replace(data, times=None))
            found = found.because(f"every row has the same {time.name!r}")
        if data.groups is not None:
            found = found.because("each of your groups was kept whole")
        if not self.links:  # with other rows, those that look alike differ in their windows
            data, duplicates = with_duplicates_grouped(found.data)
            found = replace(found, data=data, duplicates=duplicates)
        if found.data.times is None:
            return found
        found = found.because(*found.timing.clauses)
        # Windows over the past have read targets already, by the timing that was given.
        has_past = self.links and self.links.has_past
        if settings.states_timing or self.remembered or has_past or time is None:
            return found
        folds, is_date = Folds(settings.cv, self.seed), time.kind is Kind.DATE
        return with_inferred_gap(found, self._entities(found.data), folds, is_date=is_date)

    def _entities(self, data: Dataset) -> dict[str, Indices]:
        """Codes for the keys to related tables, and for any column with a row at many times."""
        related = (each for each in as_list(self.settings.related) if each.parent is None)
        names = list(self.table.columns)
        keys = [[find_name(str(theirs), names) for theirs, _ in each.keys] for each in related]
        ignored = {
            n: self.table[n].to_numpy()[self.rows] for n in self.ignored if n != self.settings.time
        }
        seen = replace(
            data,
            columns={**data.columns, **ignored},
            kinds={**data.kinds, **dict.fromkeys(ignored, Kind.ID)},
        )
        if name := entity_over_time(seen):
            keys.append([self.schema[name].cells_from if name in self.schema else name])
        return {
            ", ".join(key): group_codes([self.table[name].to_numpy()[self.rows] for name in key])
            for key in keys
        }
