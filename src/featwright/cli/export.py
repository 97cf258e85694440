"""featwright export"""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from featwright.cli import options
from featwright.cli.inputs import operator_files
from featwright.cli.options import option
from featwright.errors import InputError

_LANGUAGES = "python, duckdb, sqlite, postgres, spark, bigquery or snowflake."


def export(
    plan: options.PlanFile,
    to: Annotated[str, option(None, _LANGUAGES, metavar="DIALECT")],
    table: Annotated[str, option(None, "The table that the SQL reads.", metavar="NAME")] = "data",
    tables: Annotated[
        options.Many,
        option(None, "What the database calls another table: orders=shop.orders.", metavar="A=B"),
    ] = None,
    select: Annotated[
        str,
        option(None, "For SQL: table, numeric (the model's input) or new.", metavar="OUTPUT"),
    ] = "table",
    key: Annotated[
        options.Many, option(None, "A column to select beside numeric or new.", metavar="COL")
    ] = None,
    output: Annotated[
        Path | None, option(None, "Write here, not to stdout.", "--output", "-o", metavar="FILE")
    ] = None,
    operators: options.Operators = None,
) -> None:
    """Turn a plan into SQL, or into a plain Python module."""
    from featwright.atomic_write import atomic_path, check_output

    output = None if output == Path("-") else output
    check_output(output, [plan, *operator_files(operators)])
    loaded = options.load_plan(plan, operators)
    if unnamed := [item for item in tables or () if "=" not in item]:
        raise InputError(f"--tables takes NAME=NAME_IN_THE_DATABASE, not {unnamed[0]!r}.")
    names = dict(item.split("=", 1) for item in tables or ())
    is_python = to.lower() == "python"
    if is_python and (key or select != "table"):
        raise InputError("--select and --key are for SQL, and not for --to python.")
    chosen: Any = select
    sql = partial(loaded.to_sql, table, to.lower(), tables=names, output=chosen, keys=key or ())
    code = loaded.to_python() if is_python else sql()
    if output is None:
        print(code.rstrip("\n"))
        return
    with atomic_path(output) as draft:
        draft.write_text(code.rstrip("\n") + "\n", encoding="utf-8")
