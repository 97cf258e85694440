"""One SELECT: a table's own columns, and then the features."""

from collections.abc import Mapping, Sequence
from functools import partial

from featwright.errors import InputError, did_you_mean
from featwright.plan.dialects import DIALECTS
from featwright.plan.feature import Feature
from featwright.plan.sql.cautions import warn_of_length, warn_of_types
from featwright.plan.sql.joins import Joins
from featwright.plan.sql.spelling import Speller
from featwright.plan.sql.steps import Steps, chained, listed_lines
from featwright.plan.value import PlanValue


def to_sql(plan: PlanValue, table: str, dialect: str, tables: Mapping[str, str]) -> str:
    name = {"postgresql": "postgres"}.get(dialect.lower(), dialect.lower())
    if name not in DIALECTS:
        raise InputError(
            f"There is no SQL dialect {dialect!r}.{did_you_mean(dialect, DIALECTS)} "
            f"The dialects are: {', '.join(DIALECTS)}."
        )
    query = _query(plan, table, Speller(DIALECTS[name]), tables)
    warn_of_types(plan)
    warn_of_length(plan, query, DIALECTS[name])
    return query


def _query(plan: PlanValue, table: str, speller: Speller, tables: Mapping[str, str]) -> str:
    joins = Joins(plan, speller, table, tables)
    source = f"{speller.table(table)} AS t{joins.sql}"
    new_steps = partial(Steps, plan.leaves, speller, plan.states, joins.values)
    if plan.features and speller.dialect.own_columns:
        return _with_shared_steps(plan.features, new_steps(), source)
    features = [_subquery(feature, new_steps()) for feature in plan.features]
    return f"SELECT{listed_lines(['t.*', *features], '  ')}\nFROM {source}"


def _with_shared_steps(features: Sequence[Feature], steps: Steps, source: str) -> str:
    results = [f"{steps.feature(f)} AS {steps.speller.name(f.name)}" for f in features]
    names = ", ".join(name for level in steps.levels.values() for name in level)
    columns = listed_lines([str(steps.dialect.own_columns).format(steps=names), *results], "  ")
    return f"SELECT{columns}\nFROM {chained(steps, '*', source)} AS s"


def _subquery(feature: Feature, steps: Steps) -> str:
    return f"{chained(steps, steps.feature(feature), None)} AS {steps.speller.name(feature.name)}"
