"""Hold the rows of a search: as typed columns, and as the matrices that a model is given."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from featwright.formulas import (
    Call,
    Codes,
    Column,
    Evaluator,
    Formula,
    Slot,
    Split,
    Target,
    Window,
    calls,
    group_codes,
    inputs,
    take_rows,
)
from featwright.kinds import Columns, Floats, Indices, Kind, Values

# The families of operators that group by keys, or that often wrap one which does.
_REWRITTEN = ("group", "target", "arithmetic", "unary")


@dataclass(frozen=True, eq=False)
class Dataset:
    """Typed columns and their target.

    Attributes:
        labels: The classes as the user wrote them, for the user's scorer. None in regression.
        groups: A code for each row; rows of one group are never split between fit and test.
        times: Each row's place in time, where that matters.
        copies: A code that each row shares with its exact or near copies, which count as one.
        entities: A code for whose each row is, where the folds leave a gap in time.
        stands_for: The rows that the plan will be fitted on, of which these are some.
        windows: Those whose values are carried among `columns`, each under its text.
        places: Each row's position among those that windows are computed for.
        unseen: Columns that features may read, but that the model is not given.
        kept: Formulas that the model is always given, so that the baseline has them too.
        as_written: The user's own formulas, whose lookups keep every key.
        pools_rare: Whether lookups leave out rare keys. `for_formula` sets it for one formula.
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
    as_written: frozenset[Formula] = frozenset()
    pools_rare: bool = True
    copies: Indices | None = None
    entities: Indices | None = None
    places: Indices | None = None

    def __len__(self) -> int:
        return len(self.target.values)

    @property
    def class_count(self) -> int:
        """The number of classes, which is 0 in regression."""
        return len(self.target.classes)

    @cached_property
    def usable(self) -> tuple[str, ...]:
        """The columns that a model sees."""
        apart = self.unseen.union(self.windows)
        return tuple(n for n in self.columns if self.kinds[n].usable and n not in apart)

    @cached_property
    def row_columns(self) -> tuple[Column, ...]:
        """The columns that describe a row itself: its own, and those looked up for it."""
        leaves = map(self.leaf, self.columns)
        return tuple(e for e in leaves if not isinstance(e, Window) or e.statistic == "value_of")

    @cached_property
    def time_columns(self) -> frozenset[str]:
        """Those that hold the rows' `times`."""
        times, columns = self.times, self.columns.items()
        return frozenset(n for n, v in columns if times is not None and np.array_equal(v, times))

    @cached_property
    def is_late(self) -> np.ndarray:
        """Which rows come after the first third of the `times`."""
        assert self.times is not None
        return self.times > np.quantile(self.times, 1 / 3)

    def leaf(self, name: str) -> Column:
        return self.windows.get(name) or Column(name)

    @cached_property
    def truth(self) -> Floats:
        """The target as a perfect model would predict it: one column, or one for each class."""
        values = self.target.values[:, None]
        return (values == np.arange(self.class_count)).astype(float) if self.class_count else values

    @cached_property
    def weights(self) -> Floats:
        """Each row's weight, averaging 1."""
        weights = self.target.weights
        return np.ones(len(self)) if weights is None else weights / weights.mean()

    @cached_property
    def evidence(self) -> Floats:
        """The `weights` for screening, in which a row shares its own with its copies."""
        if self.copies is None:
            return self.weights
        shares = self.weights / np.bincount(self.copies)[self.copies]
        return shares / shares.mean()

    def for_formula(self, formula: Formula) -> tuple[Formula, "Dataset"]:
        """Rewrite a formula with `KeyCoder`, and narrow the data to the columns that it reads."""
        coded = self._coder(formula)
        columns = {name: self._coder.columns[name] for name in inputs(coded)}
        return coded, replace(self, columns=columns, pools_rare=formula not in self.as_written)

    @cached_property
    def _coder(self) -> "KeyCoder":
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
            copies=None if self.copies is None else self.copies[rows],
            entities=None if self.entities is None else self.entities[rows],
            places=None if self.places is None else self.places[rows],
        )


class KeyCoder:
    """Rewrites formulas so that each set of group keys is coded once, for all rows of a table.

    Attributes:
        columns: The table's own, and those of codes that the rewritten formulas read.
    """

    def __init__(self, columns: Columns) -> None:
        self.columns: dict[str, Values] = dict(columns)
        self._table = columns

    def __call__(self, formula: Formula) -> Formula:
        """A formula with the same values, whichever of the rows it is fitted on."""
        if not isinstance(formula, Call) or formula.operator.family not in _REWRITTEN:
            return formula
        operator, keys = formula.operator, formula.keys
        if not keys:
            args = tuple(map(self, formula.args))
            return formula if args == formula.args else Call(operator, args)
        if any(map(learns, keys)) or not operator.repeats or operator.inputs[-1] is not Slot.KEY:
            return formula
        return Call(operator, (*map(self, formula.args[: -len(keys)]), self._codes(*keys)))

    def _codes(self, *keys: Formula) -> Codes:
        name = "".join(f"\0{key}" for key in keys)  # unlike any name that a person would type
        if name not in self.columns:
            if keys[1:]:
                parts = [self.columns[self._codes(key).name] for key in keys]
            else:
                parts = [Evaluator(self._table)(keys[0])]
            self.columns[name] = group_codes(parts)
        return Codes(name)


def learns(formula: Formula) -> bool:
    """Whether any operator of a formula is fitted on rows."""
    return any(call.operator.fit for call in calls(formula))


@dataclass(frozen=True)
class Matrices:
    """A feature set on one fold, encoded as a model takes it.

    Attributes:
        owners: For each matrix column, the position of the column or feature that gave it.
        names: For each matrix column, the formula of that column or feature.
        categorical: The matrix columns that hold the codes of text.
        stops: For a model that stops early, splits of `train` into rows to fit and to watch.
        test_target: Only for a compiled surrogate, which stops early by the test rows.
    """

    train: Values
    test: Values
    owners: tuple[int, ...]
    names: tuple[str, ...]
    categorical: tuple[int, ...] = ()
    stops: tuple[Split, ...] = ()
    test_target: Target | None = None
