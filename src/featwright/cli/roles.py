"""Say which column of a file is the target, which are inputs, and what the rest are for."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from featwright.cli.options import Many, column_name, column_names
from featwright.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from featwright.data.related import Past


@dataclass(frozen=True)
class Roles:
    """What each column of the file is for."""

    target: str
    groups: str | None
    weights: str | None
    inputs: list[str]
    ignored: list[str]
    exposure: str | None

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        target: str,
        groups: str | None,
        weights: str | None,
        ignore: Many,
        exposure: str | None,
    ) -> Roles:
        target = column_name(target, table)
        groups, weights, exposure = (
            n and column_name(n, table) for n in (groups, weights, exposure)
        )
        if target in (groups, weights):
            raise InputError(f"Column {target!r} cannot be the target and the groups or weights.")
        if exposure in (target, weights) and exposure:
            raise InputError(
                f"Column {exposure!r} cannot be the exposure and the target or weights."
            )
        inputs = [name for name in table.columns if name not in (target, groups, weights, exposure)]
        ignored = [name for name in dict.fromkeys(column_names(ignore, table)) if name in inputs]
        if len(ignored) == len(inputs):
            raise InputError(
                f"The table has no column left to predict {target!r} from. "
                "If all its cells were read as one column, give the --separator."
            )
        return cls(target, groups, weights, inputs, ignored, exposure)

    def by_row(self, table: pd.DataFrame) -> dict[str, Any]:
        """The groups, weights and exposure that were named, as keyword arguments of `fit`."""
        names = {"groups": self.groups, "sample_weight": self.weights, "exposure": self.exposure}
        return {argument: table[name] for argument, name in names.items() if name}

    def input(self, name: str) -> str:
        """Return the name, unless its column has another role."""
        if name not in self.inputs:
            raise InputError(
                f"Column {name!r} is no input of the search: "
                "it is the target, the groups, the weights or the exposure."
            )
        return name

    def past(self, table: pd.DataFrame, by: Many, outcomes: Many) -> Past:
        """Build the `past` setting. An item of `by` may be several columns with commas between."""
        from featwright.data.related import Past

        entities = [[*map(self.input, column_names([item], table))] for item in by or ()]
        return Past(entities, outcomes=[*map(self.input, column_names(outcomes, table))])

    def hints(self, hints: Mapping[str, dict[str, str]]) -> dict[str, dict[str, str]]:
        """Build the `columns` setting."""
        if "kind" in hints.get(self.target, {}):
            raise InputError(f"{self.target!r} is the target: say what it is with --task.")
        return self.of_inputs(hints)

    def of_inputs(self, by_column: Mapping[str, Any]) -> dict[str, Any]:
        return {name: said for name, said in by_column.items() if name in self.inputs}
