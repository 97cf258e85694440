"""Choose the split: as the user said, as a plan remembers, or as the rows demand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from featwright.api.settings import TaskSettings, as_list
from featwright.api.splitting.drift import blanks_first, likely_times
from featwright.api.splitting.duplicates import duplicates_of, merged, with_copies
from featwright.api.splitting.group_leakage import (
    entity_over_time,
    likely_owners,
    names_an_owner,
    owner_codes,
)
from featwright.api.splitting.label_span import with_inferred_gap
from featwright.api.splitting.near_copies import near_copies
from featwright.api.splitting.trials import rise_on_later_rows, rise_without_fellows
from featwright.api.splitting.value import Splitting
from featwright.data import ColumnSpec, Schema
from featwright.data.links import Links
from featwright.data.names import find_name, fold
from featwright.data.timing import NO_DELAY, Timing
from featwright.formulas import group_codes
from featwright.kinds import Floats, Indices, Kind
from featwright.plan.training import Training
from featwright.search.dataset import Dataset
from featwright.search.folds import Folds, can_hold_out
from featwright.search.thresholds import RISE_FOR_DRIFT, RISE_FOR_IDS, RISE_FOR_LIKE_ROWS

_FEWEST_ROWS = 60
# Owners come back if this share of the latest rows are of one that has earlier rows.
_RETURNING = 0.7
_RANDOM = 'split="random" (--split random)'


@dataclass(frozen=True, kw_only=True)
class SplitChooser:
    """What a task knows that bears on its split.

    Attributes:
        data: The usable rows, with the times and groups that the user or a plan gave.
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
        given = self._as_given()
        if self.settings.split == "random":
            found = given if given.data.times is not None else given.because("as you asked")
        elif given.data.times is not None or len(self.data) < _FEWEST_ROWS:
            found = self._with_remembered_owners(given)
        else:
            found = self._by_trials(given)
        return found if found.data.times is None else self._with_gap(found)

    def _as_given(self) -> Splitting:
        data, time = self.data, self.time
        given = Splitting(data, time.name if time else None, self.timing)
        if self._overrules_remembered_time:
            given = Splitting(replace(data, times=None), None, NO_DELAY)
        elif time and data.times is not None and not np.ptp(data.times):
            given = replace(given, data=replace(data, times=None))
            given = given.because(f"every row has the same {time.name!r}")
        if data.groups is not None:
            given = given.because("each of your groups was kept whole")
        # With other rows, those that look alike differ in their windows.
        copies = None if self.links else duplicates_of(data)
        if copies is None or (grouped := with_copies(given.data, copies)) is None:
            return given
        return replace(given, data=grouped, duplicates=len(data) - int(copies.max()) - 1)

    @property
    def _overrules_remembered_time(self) -> bool:
        """Whether the user asks for a random split of a plan that was split in time."""
        settings, training = self.settings, self.remembered
        if not (training and training.time) or settings.time is not None or settings.states_timing:
            return False
        has_windows_in_time = self.links and self.links.time
        return settings.split == "random" != training.split and not has_windows_in_time

    # The trials

    def _by_trials(self, given: Splitting) -> Splitting:
        owned = self._with_remembered_owners(given)
        if owned is given and self.data.groups is None:
            owned = self._with_owners(given)
        if not owned.owners and not self.links:
            owned = self._with_near_copies(owned)
        found = owned if self.time else self._with_drift(given, owned)
        if found is not given:
            return found
        return given.because("trials found no drift, owners or near copies that call for more")

    def _with_remembered_owners(self, given: Splitting) -> Splitting:
        training, named = self.remembered, self.settings.time
        if not (training and training.owners) or self.data.groups is not None:
            return given
        if named is not None and fold(named) != fold(training.time):
            return given
        present = {fold(name): name for name in self.table.columns}
        if any(fold(name) not in present for name in training.owners):
            return given
        codes = self._codes([present[fold(name)] for name in training.owners])
        owned = given.by_owner(training.owners, codes)
        return (
            given
            if owned is None
            else owned.because(
                f"{_rows_of(training.owners)} stayed together, as when the plan was made: pass "
                f"{_RANDOM} if new rows are of the same ones"
            )
        )

    def _with_owners(self, given: Splitting) -> Splitting:
        """By the first suspect that matters, or by a later one that holds those owners whole."""
        found = given
        for columns in likely_owners(self._with_ignored):
            names = [self._cells_from(name) for name in columns]
            codes = self._codes(names)
            if found.owners and merged(codes, self._codes(found.owners)).max() < codes.max():
                continue
            owned = given.by_owner(names, codes)
            least = RISE_FOR_IDS if names_an_owner(names[0]) else RISE_FOR_LIKE_ROWS
            if owned and (rise := rise_without_fellows(found.data, codes, self.seed)) > least:
                found = owned.because(
                    f"{_rows_of(names)} stayed together, since they seem to be of one person or "
                    f"thing and the error is {_higher(rise)} on a new one: pass {_RANDOM} if new "
                    "rows are of the same ones, or else groups= (--groups) if you know better"
                )
        return found

    def _with_near_copies(self, given: Splitting) -> Splitting:
        data = given.data
        if (clumps := near_copies(data, self.seed)) is None:
            return given
        copies = clumps.codes
        if not can_hold_out(copies) or (grouped := with_copies(data, copies)) is None:
            return given
        if rise_without_fellows(data, copies, self.seed, clumps.cores) < RISE_FOR_LIKE_ROWS:
            return given
        return replace(given, data=grouped).because(
            f"near copies stayed together, since the {len(data):,} rows are only about "
            f"{copies.max() + 1:,} different ones: pass {_RANDOM} if new rows repeat them too"
        )

    def _with_drift(self, given: Splitting, owned: Splitting) -> Splitting:
        """Split in time. Owners who come back are then the usual task, and are not held out."""
        suspects = self._with_ignored
        for name in likely_times(suspects):
            if self._cells_from(name) != name:
                continue
            column = suspects.columns[name]
            times = blanks_first(column)
            base = given if owned is not given and _come_back(owned.data, times) else owned
            data = replace(base.data, times=times)
            if not Folds(seed=self.seed).can_split(data, np.arange(len(data))):
                continue
            dated = np.flatnonzero(~np.isnan(column))
            rise = rise_on_later_rows(base.data.take(dated), times[dated], self.seed)
            if rise < RISE_FOR_DRIFT:
                continue
            why = f"the target drifts with {name!r}, and the error is {_higher(rise)} on later rows"
            if Folds(self.settings.cv).has_splitter:
                return owned.because(f"your cv was followed, though {why}: pass time= (--time)")
            if base is not given and _are_of_one_moment(data):
                base, data = given, replace(given.data, times=times)
            found = replace(base, data=data, time=name).because(
                f"{why}: pass {_RANDOM} if new rows are of the same period, or else time= (--time) "
                "if another column says when they are"
            )
            if blank := len(data) - len(dated):
                found = found.because(f"rows with no {name!r} ({blank:,}) count as the earliest")
            return found
        return owned

    # The gap

    def _with_gap(self, found: Splitting) -> Splitting:
        settings, training = self.settings, self.remembered
        found = found.because(*found.timing.clauses)
        # Windows over the past have read targets already, by the timing that was given.
        has_past = self.links and self.links.has_past
        is_settled = settings.states_timing or has_past or (training and training.time)
        if found.time is None or found.owners or (is_settled and not found.timing.gap):
            return found
        entities = {key: self._codes(key) for key in self._entity_keys(found)}
        if not is_settled:
            kind = self.time.kind if self.time else self._with_ignored.kinds[found.time]
            found = with_inferred_gap(
                found,
                entities,
                Folds(settings.cv, self.seed),
                is_date=kind is Kind.DATE,
                may_hold_out=settings.split != "random" and self.data.groups is None,
            )
        many = [codes for codes in entities.values() if can_hold_out(codes)]
        if not (many and found.timing.gap):
            return found
        return replace(found, data=replace(found.data, entities=many[0]))

    def _entity_keys(self, found: Splitting) -> list[tuple[str, ...]]:
        """The keys to the past and to related tables, and any column with a row at many times."""
        settings, names = self.settings, list(self.table.columns)
        given = list(settings.past.entities) if settings.past else []
        related = (each for each in as_list(settings.related) if each.parent is None)
        given += (tuple(theirs for theirs, _ in each.keys) for each in related)
        if self.links and not given:  # a plan's
            top = (link for link in self.links.tables if link.parent is None)
            given = [tuple(key.theirs for key in link.keys) for link in top]
        keys = [tuple(find_name(str(name), names) for name in key) for key in given if key]
        if name := entity_over_time(replace(self._with_ignored, times=found.data.times)):
            keys.append((self._cells_from(name),))
        return keys

    # The columns

    @cached_property
    def _with_ignored(self) -> Dataset:
        """The rows with their ignored columns too, which may say when or whose each is."""
        data = self.data
        if not (names := [name for name in self.ignored if name not in data.columns]):
            return data
        frame = self.table[names].iloc[self.rows]
        schema = Schema.infer(frame)
        columns = {**data.columns, **schema.values(frame, names)}
        kinds = {**data.kinds, **{name: schema[name].kind for name in names}}
        return replace(data, columns=columns, kinds=kinds, unseen=data.unseen.union(names))

    def _cells_from(self, name: str) -> str:
        return self.schema[name].cells_from if name in self.schema else name

    def _codes(self, names: Sequence[str]) -> Indices:
        read = self._with_ignored.columns
        return owner_codes(
            [read[n] if n in read else self.table[n].to_numpy()[self.rows] for n in names]
        )


def _come_back(data: Dataset, times: Floats) -> bool:
    """Whether the latest rows are mostly of groups that have earlier ones."""
    assert data.groups is not None
    is_late = times >= np.quantile(times, 0.75)
    return bool(np.isin(data.groups[is_late], data.groups[~is_late]).mean() > _RETURNING)


def _are_of_one_moment(data: Dataset) -> bool:
    """Whether a split in time keeps nearly all groups whole by itself."""
    assert data.groups is not None and data.times is not None
    return bool(group_codes([data.groups, data.times]).max() <= 1.02 * data.groups.max())


def _rows_of(names: Sequence[str]) -> str:
    return f"rows with the same {', '.join(map(repr, names))}"


def _higher(rise: float) -> str:
    return f"about {rise:.0%} higher" if rise < 1 else "over twice as high"
