"""The user's settings, checked once so that every mistake is named before any work is done."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit

from featwright.data.related import Past, Related
from featwright.errors import InputError, check_choice, check_count, check_share
from featwright.plan.value import checked_output
from featwright.search.problem import EFFORTS


@dataclass(frozen=True)
class Settings:
    """The parameters of `FeatureSearch`, which documents them."""

    model: Any
    task: Any
    scoring: Any
    cv: Any
    time: Any
    strategy: Any
    effort: str
    time_limit: float | None
    max_features: int
    max_order: int
    interpretability: float
    knowledge: Any
    reasoner: str
    columns: Mapping[Any, Mapping[str, str]] | None
    exclude: Any
    operators: Any
    formulas: Any
    drop: Any
    validate: bool
    output: Any
    n_jobs: int | None
    random_state: Any
    verbose: Any
    past: Past | None = None
    related: Any = None
    dictionary: Any = None
    keep: Any = None
    ignore: Any = None

    def __post_init__(self) -> None:
        check_choice("task", self.task, ("auto", "classification", "regression"))
        check_choice("effort", self.effort, EFFORTS)
        checked_output(self.output)
        check_choice("reasoner", self.reasoner, ("builtin", "hermit"))
        check_count("max_features", self.max_features, least=0)
        check_count("max_order", self.max_order, least=1)
        check_share("interpretability", self.interpretability)
        limit = self.time_limit
        if limit is not None and not (isinstance(limit, Real) and limit > 0):
            raise InputError(f"time_limit must be a number of seconds above 0, not {limit!r}.")
        if self.n_jobs is not None and not (isinstance(self.n_jobs, Integral) and self.n_jobs):
            raise InputError(f"n_jobs must be a number of threads, or -1, not {self.n_jobs!r}.")
        if not isinstance(self.validate, Integral | np.bool_):
            raise InputError(f"validate must be True or False, not {self.validate!r}.")
        if not isinstance(self.verbose, Integral | np.bool_) and self.verbose != "auto":
            raise InputError(f"verbose must be 'auto', 0 or 1, not {self.verbose!r}.")
        check_other_rows(self.time, self.past, self.related)
        check_cv(self.cv)
        check_columns(self.columns)

    @property
    def ontologies(self) -> Any:
        """`knowledge`, as the graph takes it."""
        is_switch = isinstance(self.knowledge, bool | np.bool_)
        return bool(self.knowledge) if is_switch else as_list(self.knowledge)

    def with_positions_named(self, names: Sequence[str]) -> "Settings":
        """For an array, whose columns may be given by position."""

        def named(column: Any) -> Any:
            is_position = isinstance(column, Integral) and 0 <= int(column) < len(names)
            return names[column] if is_position else column

        drop, dictionary = self.drop, self.dictionary
        if isinstance(dictionary, Mapping):
            dictionary = {named(column): text for column, text in dictionary.items()}
        return replace(
            self,
            time=named(self.time),
            columns={named(column): hint for column, hint in (self.columns or {}).items()},
            dictionary=dictionary,
            exclude=list(map(named, as_list(self.exclude))),
            ignore=list(map(named, as_list(self.ignore))),
            drop=drop if isinstance(drop, bool | np.bool_) else list(map(named, as_list(drop))),
        )


def check_other_rows(time: Any, past: Any, related: Any) -> None:
    if isinstance(time, list | tuple):
        raise InputError(f"time takes the name of one column, not {time!r}.")
    if not isinstance(past, Past | None):
        raise InputError(f"past must be a Past(by=...), not {str(past)[:60]!r}.")
    if isinstance(related, Mapping) or not all(
        isinstance(each, Related) for each in as_list(related)
    ):
        raise InputError("related must be a list of Related(name, table, on=...).")


def check_cv(cv: Any) -> None:
    if isinstance(cv, Real):
        check_count("cv", cv, least=2)
    elif cv is not None and (
        isinstance(cv, type | PredefinedSplit) or not hasattr(cv, "get_n_splits")
    ):
        raise InputError(
            "cv must be a number of folds or a splitter such as KFold(5). A fixed list of "
            "splits cannot be used, since subsets of the rows are split again."
        )


def check_columns(columns: Any) -> None:
    hints = {} if columns is None else columns
    if not (isinstance(hints, Mapping) and all(isinstance(h, Mapping) for h in hints.values())):
        raise InputError('columns must look like {"zip": {"kind": "category"}}.')
    for name, hint in hints.items():
        for key, value in hint.items():
            check_choice(f"A key of columns[{name!r}]", key, ("kind", "concept", "unit"))
            if not isinstance(value, str | None):
                raise InputError(f"columns[{name!r}][{key!r}] must be text, not {value!r}.")


def as_list(value: Any) -> list[Any]:
    """One name, several or none."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
