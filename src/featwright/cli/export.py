"""featwright export"""

from pathlib import Path
from typing import Annotated

from featwright.cli import options
from featwright.cli.options import option

_TARGETS = "python, duckdb, sqlite, postgres, spark, bigquery or snowflake."


def export(
    plan: options.PlanFile,
    to: Annotated[str, option(None, _TARGETS, metavar="DIALECT")],
    table: Annotated[str, option(None, "The table that the SQL reads.", metavar="NAME")] = "data",
    output: Annotated[
        Path | None, option(None, "Write here, not to stdout.", "--output", "-o", metavar="FILE")
    ] = None,
    operators: options.Operators = None,
) -> None:
    """Turn a plan into SQL, or into a plain Python module."""
    from featwright.tables.files.writing import atomic_path, check_output

    if output:
        check_output(output, [plan])
    loaded = options.load_plan(plan, operators)
    code = loaded.to_python() if to.lower() == "python" else loaded.to_sql(table, to.lower())
    if output is None:
        print(code.rstrip("\n"))
        return
    with atomic_path(output) as draft:
        draft.write_text(code.rstrip("\n") + "\n", encoding="utf-8")
