"""The command `apply`: stream a file through a plan, and write it with the features."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from featwright.cli import options
from featwright.cli.console import tell, warn
from featwright.cli.database import open_database
from featwright.cli.options import files_read, option
from featwright.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from featwright.api.plan import Plan
    from featwright.data.files import TableFile
    from featwright.data.files.writing import Block
    from featwright.data.read import TableReader
    from featwright.plan.drift import Drift

_MAX_DRIFT_NOTES = 10


def apply(
    plan: options.PlanFile,
    file: options.FileOrDatabase,
    output: Annotated[
        Path | None,
        option(None, "A .csv or .parquet file, not stdout.", "--output", "-o", metavar="OUT"),
    ] = None,
    past: options.PastFile = None,
    related: options.RelatedFile = None,
    allow_stale: options.AllowStale = False,
    as_of: options.AsOf = None,
    table: Annotated[
        str | None,
        option(options.DATABASE, "Its table of rows. A question needs none.", metavar="NAME"),
    ] = None,
    schema: options.DatabaseSchema = None,
    operators: options.Operators = None,
    sheet: options.Sheet = None,
    header: options.Header = "auto",
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    dayfirst: options.DayFirst = None,
    missing: options.Missing = None,
) -> None:
    """Write the rows of a table or today's entities, with a plan's features."""
    # With one allocator, Arrow reuses what pandas frees of each block. It reads this on import.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    from featwright.atomic_write import check_output
    from featwright.cli.related import opened_files, other_files
    from featwright.cli.training_file import features_of_training_rows
    from featwright.data.database.opening import is_database
    from featwright.data.files import open_file
    from featwright.data.files.parquet import Parquet
    from featwright.data.files.writing import check_table_format, narrowed, write_table
    from featwright.data.read import TableReader, unused_by
    from featwright.plan.drift import Drift

    output = None if output == Path("-") else output
    check_output(output, files_read(plan, file, past, related, operators))
    if output:
        check_table_format(output)
    loaded = options.load_plan(plan, operators)
    made = loaded.output_names("new")
    if is_database(file):
        if past or related:
            raise InputError("A database has its own tables, and takes no --past or --related.")
        database = open_database(file, schema) if schema else file
        rows = loaded.apply(database, as_of, table=table, allow_stale=allow_stale)
        write_table([narrowed(rows)], output, made=made)
        _tell_written(len(rows), len(made), output)
        return
    if as_of or table or schema:
        raise InputError(f"--as-of, --table and --schema are for a database, and {file} is none.")
    reading = options.read_options(sheet, header, separator, encoding, decimal, dayfirst, missing)
    tables = (
        opened_files(loaded.links, other_files(loaded, past, related), reading)
        if loaded.links
        else {}
    )
    drift = Drift(loaded)
    with open_file(file, reading.for_plan(loaded.schema.names, untouched=True)) as opened:
        reader = TableReader(opened, reading, loaded.schema, opened.blocks(), unused_by(loaded))
        check_names_are_free(made, reader.columns)
        cross_fitted = features_of_training_rows(loaded, opened, reader, tables, allow_stale)
        respelt = _respelt_columns(loaded, reader)
        forms = {n: reader.findings[n].form if n in respelt else None for n in reader.columns}
        write_table(
            _with_features(opened, reader, loaded, drift, tables, allow_stale, cross_fitted),
            output,
            made=made,
            titles=opened.titles,
            untyped=None if isinstance(opened, Parquet) else forms,
        )
    reader.warn()
    _warn_of_drift(drift.notes())
    _tell_written(reader.rows, len(made), output)


def check_names_are_free(features: Iterable[str], columns: Iterable[str]) -> None:
    taken = {name.casefold() for name in columns}
    if clash := next((name for name in features if name.casefold() in taken), None):
        raise InputError(
            f"The table already has a column {clash!r}, which is also a feature of the plan. "
            "Has the plan been applied to it before? Remove or rename that column."
        )


def _respelt_columns(plan: "Plan", reader: "TableReader") -> set[str]:
    """The file's columns that the plan reads, and that lose nothing by being spelt plainly."""
    shown = (name for name in plan.kept_columns(plan.output) if plan.schema[name].kind.usable)
    wanted = {*plan.inputs, *shown}
    respelt = (name for name, spec in reader.specs.items() if spec.name in wanted)
    return {name for name in respelt if not reader.has_other_units(name)}


def _with_features(
    file: "TableFile",
    reader: "TableReader",
    plan: "Plan",
    drift: "Drift",
    tables: dict[str, Any],
    allow_stale: bool,
    cross_fitted: "pd.DataFrame | None",
) -> "Iterator[Block]":
    """Each block's own columns, in the file's types or else as text, and then its features.

    Args:
        cross_fitted: The features of all rows, where those had to be cross-fitted.
    """
    respelt, start = _respelt_columns(plan, reader), 0
    for rows, as_saved in file.typed_blocks():
        if not len(rows):
            continue
        block = rows.reindex(columns=reader.columns).reset_index(drop=True)
        typed = reader.read(block)
        if cross_fitted is None:
            features = plan.transform(typed, "new", tables=tables, allow_stale=allow_stale)
        else:
            features = cross_fitted.iloc[start : start + len(block)].reset_index(drop=True)
        start += len(block)
        drift.add(typed)
        yield {**(as_saved or reader.as_text(block, typed, respelt)), **features}


def _tell_written(rows: int, features: int, output: Path | None) -> None:
    if output:
        tell(f"Wrote {rows:,} rows with {features} new columns to {output}")


def _warn_of_drift(notes: list[str]) -> None:
    for note in notes[:_MAX_DRIFT_NOTES]:
        warn(note)
    if len(notes) > _MAX_DRIFT_NOTES:
        warn(f"{len(notes) - _MAX_DRIFT_NOTES} more columns differ from training, in fewer rows.")
