"""The tables that windows are computed from, read no further than they are needed."""

import pandas as pd

from featwright.data.column_spec import ColumnSpec
from featwright.data.names import fold
from featwright.errors import InputError
from featwright.kinds import Indices, Values

# The label of the main table.
MAIN = "The table"


class FrameSource:
    """One table's rows. `label` names it in messages."""

    def __init__(self, frame: pd.DataFrame, label: str) -> None:
        self.frame, self.label = frame, label
        self._values: dict[str, Values] = {}

    def __len__(self) -> int:
        return len(self.frame)

    def take(self, rows: Indices) -> "FrameSource":
        return FrameSource(self.frame.iloc[rows].reset_index(drop=True), self.label)

    def column(self, name: str) -> pd.Series:
        """By its name, or by the only one that differs from that in case or spacing alone."""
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
