"""What is said at export of a query that will stop, or that a database will refuse."""

from collections.abc import Collection, Iterable

from featwright.errors import did_you_mean, warn_caller
from featwright.formulas import Lookup
from featwright.plan.dialects import MAX_QUERY, Dialect
from featwright.plan.value import PlanValue
from featwright.tables import ColumnSpec
from featwright.tables.cells.notations import DURATIONS, LOOSE_DATES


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
