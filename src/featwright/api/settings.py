"""The user's settings, checked once so that every mistake is named before any work is done."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.model_selection import PredefinedSplit

from featwright.data import ColumnSpec
from featwright.data.database import Database
from featwright.data.related import Past, Related
from featwright.data.timing import Duration, Timing, read_duration
from featwright.errors import InputError, check_choice, check_count, check_share
from featwright.formulas.window import Span
from featwright.kinds import Kind
from featwright.knowledge.understanding import REASONERS
from featwright.plan.training import SPLITS
from featwright.plan.value import checked_output
from featwright.search.problem import EFFORTS


@dataclass(frozen=True, kw_only=True)
class TaskSettings:
    """Those that say what is predicted and how that is measured. `FeatureSearch` documents them."""

    model: Any = None
    task: Any = "auto"
    scoring: Any = None
    cv: Any = None
    time: Any = None
    label_span: Duration | None = None
    horizon: Duration | None = None
    split: str | None = None
    past: Past | None = None
    related: Any = None
    columns: Mapping[Any, Mapping[str, str]] | None = None
    ignore: Any = None
    protected: Any = None
    random_state: Any = 0

    def __post_init__(self) -> None:
        check_choice("task", self.task, ("auto", "classification", "regression"))
        if self.split is not None:
            check_choice("split", self.split, SPLITS)
        read_duration(self.label_span, "label_span")
        read_duration(self.horizon, "horizon")
        if isinstance(self.time, list | tuple):
            raise InputError(f"time takes the name of one column, not {self.time!r}.")
        if not isinstance(self.past, Past | None):
            raise InputError(f"past must be a Past(by=...), not {str(self.past)[:60]!r}.")
        are_related = isinstance(self.related, Database) or all(
            isinstance(each, Related) for each in as_list(self.related)
        )
        if isinstance(self.related, Mapping) or not are_related:
            raise InputError(
                "related must be a Database, or a list of Related(name, table, on=...)."
            )
        _check_cv(self.cv)
        _check_columns(self.columns)

    @property
    def states_timing(self) -> bool:
        """Whether the user said anything of when a target is known, even that it is at once."""
        given = self.label_span, self.horizon, self.past.horizon if self.past else None
        return any(each is not None for each in given)

    def timing(self, time: ColumnSpec | None, remembered: Timing | None) -> Timing:
        """What these settings say, and otherwise what a plan `remembered`."""
        given = {"label_span": self.label_span, "horizon": self.horizon}
        if self.past:
            # Alone, the past's horizon could mean either, and this reading cannot leak.
            is_alone = self.label_span is None and self.horizon is None
            given["horizon" if is_alone else "past_age"] = self.past.horizon
        spans: dict[str, Any] = {n: read_duration(v, n) for n, v in given.items() if v is not None}
        for name, span in spans.items():
            _check_span("horizon" if name == "past_age" else name, span, time)
        return replace(remembered or Timing(zone=time.zone if time else ""), **spans)

    def renamed(self, name_of: Callable[[Any], Any]) -> Self:
        """With `name_of` applied wherever a column is named."""
        return replace(
            self,
            time=name_of(self.time),
            columns={name_of(column): hint for column, hint in (self.columns or {}).items()},
            ignore=list(map(name_of, as_list(self.ignore))),
            protected=list(map(name_of, as_list(self.protected))),
        )


@dataclass(frozen=True, kw_only=True)
class Settings(TaskSettings):
    """All the parameters of `FeatureSearch`."""

    strategy: Any
    effort: str
    time_limit: float | None
    max_features: int
    max_order: int
    interpretability: float
    knowledge: Any
    reasoner: str
    exclude: Any
    operators: Any
    formulas: Any
    drop: Any
    validate: bool
    output: Any
    n_jobs: int | None
    verbose: Any
    dictionary: Any
    keep: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("effort", self.effort, EFFORTS)
        checked_output(self.output)
        check_choice("reasoner", self.reasoner, REASONERS)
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

    @property
    def ontologies(self) -> Any:
        """`knowledge`, as the graph takes it."""
        is_switch = isinstance(self.knowledge, bool | np.bool_)
        return bool(self.knowledge) if is_switch else as_list(self.knowledge)

    def renamed(self, name_of: Callable[[Any], Any]) -> Self:
        drop, dictionary = self.drop, self.dictionary
        if isinstance(dictionary, Mapping):
            dictionary = {name_of(column): text for column, text in dictionary.items()}
        return replace(
            super().renamed(name_of),
            dictionary=dictionary,
            exclude=list(map(name_of, as_list(self.exclude))),
            drop=drop if isinstance(drop, bool | np.bool_) else list(map(name_of, as_list(drop))),
        )


def _check_span(setting: str, span: Span | None, time: ColumnSpec | None) -> None:
    if span is None:
        return
    if time is None:
        raise InputError(f"{setting} needs time=, the column that says when each row is.")
    if bool(span.unit) != (time.kind is Kind.DATE):
        wanted = 'have a unit, as in "7D"' if time.kind is Kind.DATE else "be a plain number"
        raise InputError(f"{time.name!r} is a {time.kind}, so the {setting} must {wanted}.")


def _check_cv(cv: Any) -> None:
    if isinstance(cv, Real):
        check_count("cv", cv, least=2)
    elif cv is not None and (
        isinstance(cv, type | PredefinedSplit) or not hasattr(cv, "get_n_splits")
    ):
        raise InputError(
            "cv must be a number of folds or a splitter such as KFold(5). A fixed list of "
            "splits cannot be used, since subsets of the rows are split again."
        )


def _check_columns(columns: Any) -> None:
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
