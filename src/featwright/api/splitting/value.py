"""Hold how a task's rows are split, and say why."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from featwright.api.splitting.duplicates import merged
from featwright.data.timing import Timing
from featwright.kinds import Indices
from featwright.search.dataset import Dataset
from featwright.search.folds import can_hold_out


@dataclass(frozen=True)
class Splitting:
    """How the rows are divided between a fit and its test, in every fold and every cross-fit.

    Attributes:
        data: The rows, with the `times` and `groups` that the folds keep to.
        time: The column that those times are from.
        timing: The gap that a split in time leaves.
        owners: The columns that were found to say whose a row is.
        duplicates: How many rows repeat an earlier one.
        reasons: Why the rows are split so, each as a clause of the `sentence`.
    """

    data: Dataset
    time: str | None
    timing: Timing
    owners: tuple[str, ...] = ()
    duplicates: int = 0
    reasons: tuple[str, ...] = ()

    @property
    def sentence(self) -> str:
        """How the rows were split and why, in one line."""
        how = "By owner" if self.owners else "At random"
        if self.data.times is not None:
            how = f"In time, by {self.time!r}" if self.time else "In the order of the rows"
        return "; ".join([how, *self.reasons]) + "."

    def by_owner(self, columns: Sequence[str], codes: Indices) -> "Splitting | None":
        """Also keep each owner's rows together, unless too few owners would be left to test on."""
        data = self.data
        groups = codes if data.groups is None else merged(codes, data.groups)
        if not can_hold_out(groups):
            return None
        return replace(self, data=replace(data, groups=groups), owners=tuple(columns))

    def without_order(self, reason: str) -> "Splitting":
        """Split at random after all. An entity's targets may overlap, so its rows stay together."""
        data = self.data
        if data.times is None:
            return self
        groups = data.entities if data.groups is None else data.groups
        reasons = (reason,) if groups is None else (reason, "each entity's rows stayed together")
        return replace(self, data=replace(data, times=None, groups=groups), reasons=reasons)

    def because(self, *reasons: str) -> "Splitting":
        return replace(self, reasons=(*self.reasons, *reasons))
