"""One SELECT: a table's own columns and then the features, or the model's input."""

from collections.abc import Mapping, Sequence
from functools import partial

from featwright.checks import check_choice
from featwright.errors import InputError, did_you_mean
from featwright.plan.dialects import DIALECTS
from featwright.plan.sql.cautions import warn_of_length, warn_of_types, warn_of_unread
from featwright.plan.sql.joins import Joins
from featwright.plan.sql.numeric import Writer, numeric_outputs
from featwright.plan.sql.spelling import Speller
from featwright.plan.sql.steps import Steps, chained, listed_lines
from featwright.plan.value import PlanValue


def to_sql(
    plan: PlanValue,
    table: str,
    dialect: str,
    tables: Mapping[str, str],
    output: str,
    keys: Sequence[str],
) -> str:
    name = {"postgresql": "postgres"}.get(dialect.lower(), dialect.lower())
    if name not in DIALECTS:
        raise InputError(
            f"There is no SQL dialect {dialect!r}.{did_you_mean(dialect, DIALECTS)} "
            f"The dialects are: {', '.join(DIALECTS)}."
        )
    check_choice("For SQL, output", output, ("table", "numeric", "new"))
    outputs = _outputs(plan, output, keys)
    query = _query(plan, table, Speller(DIALECTS[name]), tables, outputs, output == "table")
    warn_of_types(plan, plan.kept_columns("numeric") if output == "numeric" else ())
    warn_of_unread(plan, tables)
    warn_of_length(plan, query, DIALECTS[name])
    return query


def _outputs(plan: PlanValue, output: str, keys: Sequence[str]) -> dict[str, Writer]:
    features = {each.name: partial(Steps.feature, feature=each) for each in plan.features}
    if output == "table":
        return dict(features)
    made: Mapping[str, Writer] = dict(numeric_outputs(plan)) if output == "numeric" else features
    if taken := [key for key in keys if key.casefold() in map(str.casefold, made)]:
        raise InputError(f"{taken[0]!r} is among the outputs already, so it cannot be a key too.")
    if not made:
        raise InputError(f"The plan has no feature, so output={output!r} would select nothing.")
    return {**{key: partial(Steps.untouched, name=key) for key in keys}, **made}


def _query(
    plan: PlanValue,
    table: str,
    speller: Speller,
    tables: Mapping[str, str],
    outputs: Mapping[str, Writer],
    with_own_columns: bool,
) -> str:
    joins = Joins(plan, speller, table, tables)
    source = f"{speller.table(table)} AS t{joins.sql}"
    new_steps = partial(Steps, plan.leaves, speller, plan.states, joins.values)
    if outputs and speller.dialect.own_columns:
        steps = new_steps()
        results = [f"{write(steps)} AS {speller.name(name)}" for name, write in outputs.items()]
        names = ", ".join(name for level in steps.levels.values() for name in level)
        own = speller.dialect.own_columns.format(steps=names)
        source = f"{chained(steps, '*', source)} AS s"
    else:
        own = "t.*"
        results = [f"{_apart(w, new_steps())} AS {speller.name(n)}" for n, w in outputs.items()]
    return f"SELECT{listed_lines([own] * with_own_columns + results, '  ')}\nFROM {source}"


def _apart(write: Writer, steps: Steps) -> str:
    """One output as a subquery with steps of its own."""
    return chained(steps, write(steps), None)
