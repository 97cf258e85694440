"""One SELECT: a table's own columns, and then the features."""

from featwright.errors import InputError, did_you_mean
from featwright.plan.dialects import DIALECTS
from featwright.plan.feature import Feature
from featwright.plan.sql.spelling import Speller
from featwright.plan.sql.steps import Steps
from featwright.plan.value import PlanValue


def to_sql(plan: PlanValue, table: str, dialect: str) -> str:
    name = {"postgresql": "postgres"}.get(dialect.lower(), dialect.lower())
    if name not in DIALECTS:
        raise InputError(
            f"There is no SQL dialect {dialect!r}.{did_you_mean(dialect, DIALECTS)} "
            f"The dialects are: {', '.join(DIALECTS)}."
        )
    speller = Speller(DIALECTS[name])
    source = f"{speller.table(table)} AS t"
    if plan.features and speller.dialect.own_columns:
        return _with_shared_steps(plan, source, speller)
    features = [_subquery(plan, feature, speller) for feature in plan.features]
    return f"SELECT{_listed(['t.*', *features], '  ')}\nFROM {source}"


def _with_shared_steps(plan: PlanValue, source: str, speller: Speller) -> str:
    steps = Steps(plan, speller)
    features = [f"{steps.feature(f)} AS {speller.name(f.name)}" for f in plan.features]
    names = ", ".join(name for level in steps.levels.values() for name in level)
    own_columns = str(speller.dialect.own_columns).format(steps=names)
    return (
        f"SELECT{_listed([own_columns, *features], '  ')}\nFROM {_chain(steps, '*', source)} AS s"
    )


def _subquery(plan: PlanValue, feature: Feature, speller: Speller) -> str:
    steps = Steps(plan, speller)
    return f"{_chain(steps, steps.feature(feature), None)} AS {speller.name(feature.name)}"


def _chain(steps: Steps, result: str, source: str | None) -> str:
    """Each level of steps selects from the last. With no source, `t` is the outer query's row."""
    carried, origin = ([steps.dialect.row], f"\n    FROM {source}") if source else ([], "")
    tables = []
    for depth, level in sorted(steps.levels.items()):
        columns = _listed(carried + [f"{sql} AS {name}" for name, sql in level.items()], " " * 6)
        tables.append(
            f"_fw_level{depth} AS (\n    SELECT{columns}{origin}{steps.dialect.fence}\n  )"
        )
        carried, origin = ["*"], f"\n    FROM _fw_level{depth}"
    return f"(\n  WITH {', '.join(tables)}\n  SELECT {result} {origin.strip()}\n)"


def _listed(items: list[str], margin: str) -> str:
    """Only an item's first line is indented: a later one may be inside a quoted name or value."""
    return ",".join(f"\n{margin}{item}" for item in items)
