"""What every source of rows can do, and the simplest source: a data frame in memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from featwright.data.column_spec import ColumnSpec
from featwright.data.keys import key_codes
from featwright.data.names import fold
from featwright.errors import InputError
from featwright.kinds import Indices, Values

# The label of the main table.
MAIN = "The table"
# The rows in the sample of a table that is not in memory.
SAMPLE_ROWS = 10_000


class Source(ABC):
    """A table, wherever it lives.

    Attributes:
        place: Where its rows are, which decides the engine that computes windows over them.
        table: What it was opened from. A fitted estimator pickles this, and opens it again.
        label: What messages call it.
    """

    place: ClassVar[Literal["memory", "disk", "cluster"]]

    def __init__(self, table: Any, label: str) -> None:
        self.table, self.label = table, label

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of its rows."""

    @property
    @abstractmethod
    def sample(self) -> "FrameSource":
        """Rows that are cheap to have in memory: all that are there already, or the first."""

    @property
    def header(self) -> "FrameSource":
        """Its columns with their types, and no rows."""
        return self.sample.take(np.arange(0))

    @abstractmethod
    def matching(
        self, key: str, wanted: pd.Series, columns: Sequence[str] | None = None
    ) -> "FrameSource":
        """Fetch the rows whose `key` is a wanted cell. More rows and columns may come too."""

    def latest(
        self, by: Sequence[str], columns: Sequence[str], keys: int
    ) -> Iterator["FrameSource"]:
        """Give rows, some at a time, that include the latest of each of this many keys.

        The first of the `columns` that is not in `by` is the time.
        """
        yield self.sample

    def count(self, key: str, wanted: pd.Series) -> int:
        """How many rows `matching` would give."""
        return len(self.matching(key, wanted, [key]))

    def partitioned(
        self, key: str, partitions: Iterable[pd.Series], columns: Sequence[str], folder: Path
    ) -> Callable[[int], "FrameSource"]:
        """What `matching` gives for each partition of keys. Rows may wait in the folder."""
        wanted = list(partitions)
        return lambda number: self.matching(key, wanted[number], columns)

    def under(
        self,
        parent: "FrameSource",
        pairs: Sequence[tuple[str, str]],
        columns: Sequence[str] | None = None,
    ) -> "FrameSource":
        """The rows whose key is in these rows of the parent table, and perhaps a few more."""
        theirs, ours = finest_key(parent, pairs)
        return self.matching(ours, parent.column(theirs), columns)


class FrameSource(Source):
    """A pandas frame whose rows are numbered from 0. Each column is read once, when needed."""

    place = "memory"

    def __init__(self, frame: pd.DataFrame, label: str = MAIN) -> None:
        super().__init__(frame, label)
        self.frame = frame
        self._values: dict[str, Values] = {}

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def size(self) -> int:
        return len(self.frame)

    @property
    def sample(self) -> "FrameSource":
        return self

    def matching(
        self, key: str, wanted: pd.Series, columns: Sequence[str] | None = None
    ) -> "FrameSource":
        theirs, ours = key_codes([wanted], [self.column(key)], ["loose"], (len(wanted), len(self)))
        return self.take(np.flatnonzero(np.isin(ours, theirs)))

    def take(self, rows: Indices) -> "FrameSource":
        return FrameSource(self.frame.iloc[rows].reset_index(drop=True), self.label)

    def column(self, name: str) -> pd.Series:
        """Find a column by its name, or else the only one that differs in case or spacing."""
        if name in self.frame.columns:
            return self.frame[name]
        near = [each for each in self.frame.columns if fold(each) == fold(name)]
        if len(near) != 1:
            raise InputError(f"{self.label} has no column {name!r}, which the features need.")
        return self.frame[near[0]]

    def values(self, spec: ColumnSpec) -> Values:
        if spec.name not in self._values:
            self._values[spec.name] = spec.values(self.column(spec.name))
        return self._values[spec.name]


def finest_key(parent: FrameSource, pairs: Sequence[tuple[str, str]]) -> tuple[str, str]:
    """Of the pairs of columns in a key, the one that divides the parent's rows best."""
    if len(pairs) == 1:
        return pairs[0]
    return max(pairs, key=lambda pair: parent.column(pair[0]).nunique())
