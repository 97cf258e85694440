"""featwright apply"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from featwright.cli import options
from featwright.cli.console import tell, warn
from featwright.cli.options import option
from featwright.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from featwright.plan import Drift, Plan
    from featwright.tables.from_file import TableReader

_MAX_DRIFT_NOTES = 10


def apply(
    plan: options.PlanFile,
    file: options.File,
    output: Annotated[
        Path | None,
        option(None, "A .csv or .parquet file, not stdout.", "--output", "-o", metavar="OUT"),
    ] = None,
    operators: options.Operators = None,
    sheet: options.Sheet = None,
    header: options.Header = "auto",
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    dayfirst: options.DayFirst = None,
    missing: options.Missing = None,
) -> None:
    """Write every row and column of a table, plus a plan's features."""
    from featwright.plan import Drift
    from featwright.tables.files.writing import check_output, check_table_format, write_table
    from featwright.tables.from_file import stream_file

    output = None if output == Path("-") else output
    if output:
        check_output(output, [file, plan])
        check_table_format(output)
    loaded = options.load_plan(plan, operators)
    made, drift = loaded.output_names("new"), Drift(loaded)
    reading = options.read_options(sheet, header, separator, encoding, decimal, dayfirst, missing)
    with stream_file(file, reading, loaded.schema) as reader:
        check_names_are_free(made, reader.findings)
        write_table(_with_features(reader, loaded, drift), output, made, reader.types)
    _report(drift.notes())
    if output:
        tell(f"Wrote {reader.rows:,} rows with {len(made)} new columns to {output}")


def check_names_are_free(features: Iterable[str], columns: Iterable[str]) -> None:
    taken = {name.casefold() for name in columns}
    if clash := next((name for name in features if name.casefold() in taken), None):
        raise InputError(
            f"The table already has a column {clash!r}, which is also a feature of the plan. "
            "Has the plan been applied to it before? Remove or rename that column."
        )


def _with_features(reader: "TableReader", plan: "Plan", drift: "Drift") -> "Iterator[pd.DataFrame]":
    import pandas as pd

    for typed, lossless in reader.blocks():
        features = plan.transform(typed, "new")
        drift.add(typed)
        yield pd.concat([lossless, features], axis=1)


def _report(notes: list[str]) -> None:
    for note in notes[:_MAX_DRIFT_NOTES]:
        warn(note)
    if len(notes) > _MAX_DRIFT_NOTES:
        warn(f"{len(notes) - _MAX_DRIFT_NOTES} more columns differ from training, in fewer rows.")
