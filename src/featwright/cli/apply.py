"""featwright apply"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from featwright.cli import options
from featwright.cli.console import tell, warn
from featwright.cli.options import files_read, option
from featwright.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from featwright.api.plan import Plan
    from featwright.data.files import TableFile
    from featwright.data.later_file import LaterFile
    from featwright.plan.drift import Drift

_MAX_DRIFT_NOTES = 10


def apply(
    plan: options.PlanFile,
    file: options.File,
    output: Annotated[
        Path | None,
        option(None, "A .csv or .parquet file, not stdout.", "--output", "-o", metavar="OUT"),
    ] = None,
    past: options.PastFile = None,
    related: options.RelatedFile = None,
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
    from featwright.atomic_write import check_output
    from featwright.cli.related import opened_files, other_files
    from featwright.data.files import open_file
    from featwright.data.files.writing import Columns, check_table_format, write_table
    from featwright.data.later_file import LaterFile, for_plan
    from featwright.data.provenance import warn_of
    from featwright.plan.drift import Drift

    output = None if output == Path("-") else output
    check_output(output, files_read(plan, file, past, related, operators))
    if output:
        check_table_format(output)
    loaded = options.load_plan(plan, operators)
    made, drift = loaded.output_names("new"), Drift(loaded)
    reading = options.read_options(sheet, header, separator, encoding, decimal, dayfirst, missing)
    tables = opened_files(loaded.links, other_files(past, related), reading) if loaded.links else {}
    with open_file(file, for_plan(reading, loaded.schema, untouched=True)) as source:
        later = LaterFile(source, reading, loaded.schema, source.blocks())
        check_names_are_free(made, later.columns)
        used = _used(loaded, later)
        forms = {
            name: later.findings[name].form if name in used else None for name in later.columns
        }
        columns = Columns(made, source.types, source.titles, {} if source.types else forms)
        write_table(_with_features(source, later, loaded, drift, tables), output, columns)
    warn_of(source.label, source.doubts, later.findings)
    _warn_of_drift(drift.notes())
    if output:
        tell(f"Wrote {later.rows:,} rows with {len(made)} new columns to {output}")


def check_names_are_free(features: Iterable[str], columns: Iterable[str]) -> None:
    taken = {name.casefold() for name in columns}
    if clash := next((name for name in features if name.casefold() in taken), None):
        raise InputError(
            f"The table already has a column {clash!r}, which is also a feature of the plan. "
            "Has the plan been applied to it before? Remove or rename that column."
        )


def _used(plan: "Plan", later: "LaterFile") -> set[str]:
    """The file's columns that a feature reads or that the model is given."""
    shown = (name for name in plan.kept_columns(plan.output) if plan.schema[name].kind.usable)
    wanted = {*plan.inputs, *shown}
    return {name for name, spec in later.specs.items() if spec.name in wanted}


def _with_features(
    source: "TableFile", later: "LaterFile", plan: "Plan", drift: "Drift", tables: dict[str, Any]
) -> "Iterator[pd.DataFrame]":
    import pandas as pd

    used = _used(plan, later)
    for rows in filter(len, source.blocks()):
        block = rows.reindex(columns=later.columns).reset_index(drop=True)
        values = later.values(block)
        typed = later.typed(block, values)
        features = plan.transform(typed, "new", tables=tables)
        drift.add(typed)
        own = block if source.types else later.written(block, values, used)
        yield pd.concat([own, features], axis=1)


def _warn_of_drift(notes: list[str]) -> None:
    for note in notes[:_MAX_DRIFT_NOTES]:
        warn(note)
    if len(notes) > _MAX_DRIFT_NOTES:
        warn(f"{len(notes) - _MAX_DRIFT_NOTES} more columns differ from training, in fewer rows.")
