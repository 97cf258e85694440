"""One SELECT: a table's own columns and then the features, or the model's input."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial

from featwright.data import ColumnSpec
from featwright.data.cells.notations import DURATIONS, LOOSE_DATES
from featwright.engines.sql.dialects import DIALECTS, MAX_QUERY, Dialect
from featwright.engines.sql.numeric import Writer, numeric_outputs
from featwright.engines.sql.spelling import Speller
from featwright.engines.sql.steps import Steps, chained, listed_lines
from featwright.engines.sql.windows import Joins
from featwright.errors import InputError, check_choice, did_you_mean, warn_caller
from featwright.formulas import Lookup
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


def warn_of_types(plan: PlanValue, also: Iterable[str]) -> None:
    """Of the columns whose cells at fit were spelt in a way that SQL does not read."""
    specs = {repr(name): plan.schema[name] for name in (*plan.inputs, *also)}
    for link in plan.links.tables if plan.links else ():
        specs |= {f"{spec.name!r} of {link.name!r}": spec for spec in link.columns}
    needs = [f"{name} must be {need}" for name, spec in specs.items() if (need := _need(spec))]
    if needs:
        warn_caller(
            f"SQL cannot read every column as the fit did, so in the database {'; '.join(needs)}. "
            "Convert them in a view, or load the table through read_table(path, like=plan)."
        )


def _need(spec: ColumnSpec) -> str:
    reading = spec.reading
    if reading.notation == "list":
        return "text such as ['a', 'b'], not a list"
    if spec.form == "date" or reading.notation == "date":
        is_unread = reading.dayfirst is not None or reading.notation in (*LOOSE_DATES, "bytes")
        return "a date or a timestamp" if is_unread else ""
    if spec.form != "number" and not reading.numbered:
        return ""
    if reading.units and reading.notation not in DURATIONS:
        return f"a number, not text with {reading.units[0]!r}"
    if reading.decimal == "," and not reading.notation:
        return "a number, not text with decimal commas"
    return "a number, not bytes" if reading.notation == "bytes" else ""


def warn_of_unread(plan: PlanValue, named: Collection[str]) -> None:
    """A table that a plan does not need may be named, unless that seems meant for one it needs."""
    needed = [link.name for link in plan.links.tables] if plan.links else []
    unnamed = [name for name in needed if name not in named]
    for name in named:
        if name not in needed and (hint := did_you_mean(str(name), unnamed)):
            warn_caller(f"The query reads no table {name!r}, so that name is not used.{hint}")


def warn_of_length(plan: PlanValue, query: str, dialect: Dialect) -> None:
    if not dialect.too_long or len(query) <= MAX_QUERY:
        return
    keys = {call: len(s.values) for call, s in plan.states.items() if isinstance(s, Lookup)}
    largest = max(keys, key=keys.__getitem__, default=None)
    cause = f" {largest} alone holds {keys[largest]:,} keys." if largest else ""
    warn_caller(
        f"The query has {len(query):,} characters, and {dialect.too_long}.{cause} Use fewer "
        "features, or apply the plan outside the database."
    )
