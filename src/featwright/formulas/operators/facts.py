"""Operators that look up facts and holidays, which the knowledge graph freezes into the plan.

The graph proposes these operators with a `fit` of its own; the one here can only refuse.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from featwright.errors import InputError
from featwright.formulas.lookup import Lookup
from featwright.formulas.operator import Operator, Slot, SqlInput
from featwright.formulas.operators.dates import DAY
from featwright.kinds import Floats, Kind, Values


def _needs_the_graph(*_: object) -> NoReturn:
    raise InputError(
        "Facts and holidays come from the knowledge graph, and cannot be given in formulas=. "
        "Elsewhere, as in keep=, you can give only those that the graph infers for this table. "
        "Name the concept of a column of places in columns=, so that it infers them."
    )


def fact(facts: Lookup, entity: Values, _: str) -> Floats:
    return facts(entity)


def is_holiday(holidays: Mapping[str, Any], date: Floats, _: str) -> Floats:
    """Flag holidays. The state lists their "days" from "first" to "last", as days since 1970."""
    days = np.floor(date / DAY)
    covered = (days >= holidays["first"]) & (days <= holidays["last"])
    return np.where(covered, np.isin(days, np.asarray(holidays["days"], float)), np.nan)


def _is_holiday_sql(holidays: Mapping[str, Any], date: str, _: str) -> str:
    day = f"FLOOR(EPOCH({date}) / 86400.0)"
    listed = ", ".join(str(int(holiday)) for holiday in holidays["days"]) or "NULL"
    covered = f"{day} BETWEEN {int(holidays['first'])} AND {int(holidays['last'])}"
    return f"CASE WHEN {covered} THEN CASE WHEN {day} IN ({listed}) THEN 1 ELSE 0 END END"


def is_local_holiday(calendars: Sequence[Mapping[str, Any]], date: Floats, place: Values) -> Floats:
    """Flag holidays by place. Each calendar is as for `is_holiday`, and lists its "places"."""
    flags = np.full(len(date), np.nan)
    for holidays in calendars:
        here = pd.Series(place, dtype=place.dtype).isin(holidays["places"]).to_numpy()
        flags[here] = is_holiday(holidays, date[here], "")
    return flags


def _is_local_holiday_sql(calendars: Sequence[Mapping[str, Any]], date: str, place: str) -> str:
    cases = []
    for holidays in calendars:
        places = ", ".join(SqlInput.of(str(name)) for name in holidays["places"])
        cases.append(f"WHEN {place} IN ({places}) THEN {_is_holiday_sql(holidays, date, '')}")
    return f"CASE {' '.join(cases)} END"


OPERATORS = (
    Operator(
        "fact",
        fact,
        inputs=(Slot.KEY, Slot.LITERAL),
        fit=_needs_the_graph,
        sql="{lookup}",
        wording="the {1} of {0}",
        label="{0}_{1}",
        interpretability=1.0,
        concept="FactLookup",
        family="fact",
    ),
    Operator(
        "is_holiday",
        is_holiday,
        inputs=(Slot.DATE, Slot.LITERAL),
        output=Kind.BOOLEAN,
        fit=_needs_the_graph,
        sql=_is_holiday_sql,
        wording="{0} is a public holiday in {1}",
        label="{0}_is_holiday",
        unit="none",
        interpretability=1.0,
        concept="DateFlag",
        family="fact",
    ),
    Operator(
        "is_local_holiday",
        is_local_holiday,
        inputs=(Slot.DATE, Slot.KEY),
        output=Kind.BOOLEAN,
        fit=_needs_the_graph,
        sql=_is_local_holiday_sql,
        wording="{0} is a public holiday in its {1}",
        label="{0}_is_holiday",
        unit="none",
        interpretability=1.0,
        concept="DateFlag",
        family="fact",
    ),
)
