"""A labelled table that comes to a plan after its search, to refit it or to check it."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from featwright.api.inputs import as_times
from featwright.api.lazy import with_target
from featwright.api.other_rows import own_past
from featwright.api.target import Task, one_column
from featwright.data import ColumnSpec, Schema
from featwright.data.links import Links
from featwright.data.names import find_name
from featwright.engines.chunked import Table
from featwright.engines.dask import DaskSource
from featwright.engines.opening import check_is_by_name, open_tables
from featwright.errors import InputError, warn_caller
from featwright.formulas.window import PAST
from featwright.kinds import Floats
from featwright.plan.value import PlanValue


def task_of_plan(plan: PlanValue | None) -> Task:
    if plan is None or plan.training is None or plan.training.classes is None:
        return "auto"
    return "classification" if plan.training.classes else "regression"


def is_one_hot(plan: PlanValue) -> bool:
    """Whether its numeric output is for a model that is not made of trees."""
    if plan.training:
        return plan.training.one_hot
    is_bounded = any(feature.bounds for feature in plan.features)
    return is_bounded or any(encoding.one_hot for encoding in plan.encodings.values())


def time_column(
    time: Any, plan: PlanValue | None, schema: Schema, frame: pd.DataFrame
) -> ColumnSpec | None:
    """The one that is named, or else the plan's. It need not be a column that the plan reads."""
    own = plan.training.time if plan and plan.training else None
    if time is None and own and not schema.present([own], frame.columns):
        warn_caller(
            f"The plan's rows were ordered by {own!r}, which this table lacks, so earlier and "
            "later rows are mixed."
        )
        return None
    if (time := own if time is None else time) is None:
        return None
    name = find_name(str(time), list(frame.columns))
    known = (spec for spec in schema if not spec.source and schema.present([spec.name], [name]))
    return next(known, None) or Schema.infer(frame[[name]])[name]


def times_in(frame: pd.DataFrame, time: ColumnSpec | None) -> Floats | None:
    return as_times(time, Schema((time,)).values(frame)[time.name]) if time else None


def tables_for(
    links: Links | None,
    given: Mapping[str, Any] | None,
    rows: tuple[pd.DataFrame, Any],
    target_name: str | None,
    lazy: tuple[Any, Any] | None = None,
) -> dict[str, Table | DaskSource]:
    """Those that the links need, opened. Unless it is given, the past is the `rows` themselves.

    Args:
        rows: The table and its target.
        lazy: The Dask table and its target, where `rows` is only a sample of them.
    """
    if links is None:
        return {}
    check_is_by_name(given)
    tables, name = dict(given or {}), target_name or "target"
    if PAST not in tables and any(link.name == PAST for link in links.tables):
        frame, y = rows
        if y is None:
            raise InputError('The features draw on earlier rows. Give y, or tables={"past": ...}.')
        past = own_past(frame, name, one_column(y, len(frame), "y"))
        tables[PAST] = DaskSource(with_target(*lazy, name), past.label) if lazy else past
    return open_tables(links, tables)
