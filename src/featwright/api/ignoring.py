"""The columns that neither the features nor the model may see."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from featwright.api.settings import Settings, as_list
from featwright.data.names import find_name, fold
from featwright.errors import InputError
from featwright.formulas import inputs, parse, with_own
from featwright.plan.editing import Written, listed


@dataclass(frozen=True)
class Ignored:
    """
    Attributes:
        gone: Those that are taken from the table.
        hidden: Those that stay, out of sight, since they are the time or a key to other rows.
    """

    gone: tuple[str, ...]
    hidden: tuple[str, ...]

    @classmethod
    def of(cls, settings: Settings, frame: pd.DataFrame) -> "Ignored":
        columns = list(frame.columns)
        names = dict.fromkeys(find_name(str(name), columns) for name in as_list(settings.ignore))
        if len(names) == len(columns):
            raise InputError("ignore names every column, so nothing is left to search.")
        _check_formulas(settings, names)
        needed = set(map(fold, _times_and_keys(settings)))
        return cls(
            gone=tuple(name for name in names if fold(name) not in needed),
            hidden=tuple(name for name in names if fold(name) in needed),
        )

    def applied_to(self, settings: Settings) -> Settings:
        """No setting speaks of a column that is gone, and no feature reads a hidden one."""
        gone = set(map(fold, self.gone))

        def staying(names: Any) -> list[Any]:
            return [name for name in as_list(names) if fold(name) not in gone]

        hints, drop = settings.columns or {}, settings.drop
        return replace(
            settings,
            columns={name: hints[name] for name in staying(hints)},
            exclude=[*staying(settings.exclude), *self.hidden],
            drop=drop if isinstance(drop, bool | np.bool_) else staying(drop),
        )


def _times_and_keys(settings: Settings) -> Iterable[Any]:
    if settings.time is not None:
        yield settings.time
    for entity in settings.past.entities if settings.past else ():
        yield from entity
    for related in as_list(settings.related):
        yield from (theirs for theirs, _ in related.keys if related.parent is None)


def _check_formulas(settings: Settings, ignored: Collection[str]) -> None:
    if not ignored:
        return
    operators = with_own(as_list(settings.operators))
    formulas = [parse(text, operators) for text in as_list(settings.formulas)]
    for given in listed(settings.keep):
        if isinstance(given, Written):
            formulas.append(parse(given.text, operators))
        else:
            formulas += (feature.formula for feature in given.features)
    for formula in formulas:
        if used := [name for name in inputs(formula) if name in ignored]:
            raise InputError(f"The formula {str(formula)!r} uses {used[0]!r}, which is ignored.")
