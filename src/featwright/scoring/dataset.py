"""The rows that a search may look at."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from featwright.formulas import Column, Formula, Target, Window, inputs, take_rows
from featwright.kinds import Columns, Floats, Indices, Kind, Values
from featwright.scoring.key_codes import KeyCoder


@dataclass(frozen=True, eq=False)
class Dataset:
    """Typed columns and their target.

    Attributes:
        labels: The classes as the user wrote them, for the user's scorer. None in regression.
        groups: A code for each row; rows of one group are never split between fit and test.
        times: Each row's place in time, where that matters.
        stands_for: The rows that the plan will be fitted on, of which these are some.
        windows: Those whose values are carried among `columns`, each under its text.
        unseen: Columns that features may read, but that the model is not given.
        kept: Formulas that the model is always given, so that the baseline has them too.
    """

    columns: Columns
    kinds: Mapping[str, Kind]
    target: Target
    labels: Values | None = None
    groups: Indices | None = None
    times: Floats | None = None
    stands_for: int | None = None
    windows: Mapping[str, Window] = field(default_factory=dict)
    unseen: frozenset[str] = frozenset()
    kept: tuple[Formula, ...] = ()

    def __len__(self) -> int:
        return len(self.target.values)

    @property
    def class_count(self) -> int:
        """0 in regression."""
        return len(self.target.classes)

    @cached_property
    def usable(self) -> tuple[str, ...]:
        """The columns that a model sees."""
        apart = self.unseen.union(self.windows)
        return tuple(n for n in self.columns if self.kinds[n].usable and n not in apart)

    @cached_property
    def sources(self) -> tuple[Column, ...]:
        """What describes a row itself: its columns, and those that are looked up for it."""
        leaves = map(self.leaf, self.columns)
        return tuple(e for e in leaves if not isinstance(e, Window) or e.statistic == "value_of")

    def leaf(self, name: str) -> Column:
        return self.windows.get(name) or Column(name)

    @cached_property
    def truth(self) -> Floats:
        """What a perfect model would predict: one column, or one for each class."""
        values = self.target.values[:, None]
        return (values == np.arange(self.class_count)).astype(float) if self.class_count else values

    @cached_property
    def weights(self) -> Floats:
        """Each row's weight, averaging 1."""
        weights = self.target.weights
        return np.ones(len(self)) if weights is None else weights / weights.mean()

    def for_formula(self, formula: Formula) -> tuple[Formula, "Dataset"]:
        """A formula with the same values that is quicker to fit, and the columns that it reads."""
        coded = self._coder(formula)
        return coded, replace(self, columns={n: self._coder.columns[n] for n in inputs(coded)})

    @cached_property
    def _coder(self) -> KeyCoder:
        return KeyCoder(self.columns)

    def only(self, names: Iterable[str]) -> "Dataset":
        """The same rows with these columns alone."""
        return replace(self, columns={name: self.columns[name] for name in names})

    def without(self, names: Collection[str]) -> "Dataset":
        return self.only(name for name in self.columns if name not in names)

    def take(self, rows: Indices) -> "Dataset":
        return replace(
            self,
            columns=take_rows(self.columns, rows),
            target=self.target.take(rows),
            groups=None if self.groups is None else self.groups[rows],
            times=None if self.times is None else self.times[rows],
        )
