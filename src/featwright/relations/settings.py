"""How a user names the other rows that features may draw on."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from featwright.errors import InputError
from featwright.formulas.operators.dates import DAY
from featwright.formulas.window import PAST, Span


@dataclass(frozen=True)
class Past:
    """Draw on the table's own earlier rows. It needs `time`.

    >>> Past(by=[["store", "brand"], "store"], horizon="7D").entities
    (('store', 'brand'), ('store',))

    Attributes:
        by: The entities whose past counts. Each item is a column or a list of columns. With none,
            the table is one series.
        horizon: An earlier row is known once its time is at most this row's time less this, such
            as "7D". By default, any strictly earlier row is known.
        outcomes: Columns that, like the target, are known only afterwards. Their past is used, the
            model never sees them, and new rows need not have them.
    """

    by: str | Sequence[str | Sequence[str]] = ()
    horizon: str | float | timedelta | None = None
    outcomes: str | Sequence[str] = ()

    def __post_init__(self) -> None:
        if any(not entity for entity in self.entities):
            raise InputError(f"Past's by has an empty list of columns: {self.by!r}.")
        if (gap := self.gap) and not gap.is_exact:
            raise InputError(
                f"horizon={self.horizon!r} has no fixed length. Give the shortest that it can be, "
                'in days: "28D" for a month, or "365D" for a year.'
            )

    @property
    def entities(self) -> tuple[tuple[str, ...], ...]:
        return tuple(dict.fromkeys(map(_names, _listed(self.by))))

    @property
    def outcome_names(self) -> tuple[str, ...]:
        return _names(self.outcomes)

    @property
    def gap(self) -> Span | None:
        """The horizon. One of 0 is the default, since a row of the same moment is never known."""
        horizon = self.horizon
        if isinstance(horizon, timedelta | np.timedelta64):
            seconds = pd.Timedelta(horizon).total_seconds()
            horizon = f"{seconds}s" if seconds % DAY else f"{seconds / DAY}D"
        is_zero = re.fullmatch(r"\s*0+\.?0*\s*[A-Za-z]*\s*", str(horizon))
        return None if horizon is None or is_zero else Span.read(horizon)


@dataclass(frozen=True, eq=False)
class Related:
    """Another table to draw on. One with a row for each key is looked up; any other is aggregated.

    Attributes:
        name: What formulas, `parent` and `tables=` call it.
        table: A pandas, polars or Dask frame, or the path of a file.
        on: The key: a column, a list of them, or `{the parent's column: this table's}`.
        time: The column that says when a row became known. A row counts only if that is strictly
            before the main row's time. With None, a row takes its parent's time.
        parent: The name of another related table, or None for the main one.
    """

    name: str
    table: Any
    on: str | Sequence[str] | Mapping[str, str]
    _: KW_ONLY
    time: str | None = None
    parent: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name or self.name == PAST:
            raise InputError(
                f"A related table needs a name other than {PAST!r}, as its first argument, and "
                f"has {str(self.name)[:40]!r}."
            )
        if not self.keys:
            raise InputError(f"Table {self.name!r} needs the column that links it, as on=.")

    @property
    def keys(self) -> tuple[tuple[str, str], ...]:
        """Pairs of the parent's column and this table's."""
        if isinstance(self.on, Mapping):
            return tuple((str(theirs), str(ours)) for theirs, ours in self.on.items())
        return tuple((name, name) for name in _names(self.on))

    def __deepcopy__(self, _: object) -> "Related":
        """scikit-learn's `clone` would copy the whole table, which is never changed."""
        return self

    def __repr__(self) -> str:
        given = {"on": self.on, "time": self.time, "parent": self.parent}
        settings = "".join(f", {name}={value!r}" for name, value in given.items() if value)
        return f"Related({self.name!r}, ...{settings})"


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple | pd.Index | np.ndarray) else [value]


def _names(value: Any) -> tuple[str, ...]:
    return tuple(map(str, _listed(value)))
