"""featwright inspect: show how a table is read, or how the tables of a database link."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from featwright.cli import options
from featwright.cli.console import literal, print_json, results
from featwright.cli.database import open_database, print_database
from featwright.errors import FeatwrightWarning

if TYPE_CHECKING:
    import pandas as pd

    from featwright.knowledge import Inferred

_MOST_SHOWN = 15


def inspect(
    file: options.FileOrDatabase,
    as_json: options.AsJson = False,
    main: Annotated[
        str | None,
        options.option(
            options.OTHER_ROWS, "For a folder: its table with the target.", metavar="FILE"
        ),
    ] = None,
    link: options.Links = None,
    time_of: options.Times = None,
    schema: options.DatabaseSchema = None,
    kind: options.Kinds = None,
    concept: options.Concepts = None,
    unit: options.Units = None,
    dictionary: options.Dictionary = None,
    knowledge: options.Knowledge = None,
    no_knowledge: options.NoKnowledge = False,
    sheet: options.Sheet = None,
    header: options.Header = "auto",
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    dayfirst: options.DayFirst = None,
    missing: options.Missing = None,
) -> None:
    """Show how columns are read and what the graph would try, or how a database links."""
    from featwright.data.database.opening import is_database

    if main and Path(file).is_dir():
        from featwright.cli.related import draft_related

        print(draft_related(Path(file), main))
        return
    if is_database(file) or link or time_of or schema:
        print_database(open_database(file, schema, link, time_of), as_json=as_json)
        return
    from featwright.data.provenance import notes_of
    from featwright.data.read import read_file

    reading = options.read_options(
        sheet, header, separator, encoding, decimal, dayfirst, missing, kind
    )
    # The notes below say all that the reader would warn of.
    with warnings.catch_warnings(action="ignore", category=FeatwrightWarning):
        table = read_file(file, reading)
    hints = options.column_hints(table, kind=kind, concept=concept, unit=unit)
    said = options.descriptions(table, dictionary, no_knowledge)
    graph = options.knowledge_setting(knowledge, no_knowledge)
    columns, inferred = _describe(table, hints, said, graph)
    proposals = list(map(_proposal, inferred))
    if as_json:
        read = {"rows": len(table), "notes": notes_of(table), "columns": columns}
        print_json(read | {"proposals": proposals})
    else:
        _print_columns(len(table), notes_of(table), columns)
        _print_proposals(proposals)


def _describe(
    table: "pd.DataFrame", hints: dict[str, dict[str, str]], said: dict[str, str], knowledge: Any
) -> "tuple[list[dict[str, Any]], tuple[Inferred, ...]]":
    import pandas as pd

    from featwright.data import Schema
    from featwright.data.cells.reading import spell
    from featwright.data.places import with_places
    from featwright.knowledge import understand

    kinds = {name: hint["kind"] for name, hint in hints.items() if "kind" in hint}
    schema = with_places(Schema.infer(table, kinds), table, kinds)
    values = schema.values(table)
    understanding = understand(
        schema, values, knowledge=knowledge, overrides=hints, descriptions=said
    )
    meanings = understanding.meanings
    columns = [
        {
            "name": spec.name,
            "kind": spec.kind.value,
            "concept": meanings[spec.name].concept,
            "unit": meanings[spec.name].unit or spec.unit,
            "confidence": meanings[spec.name].confidence if meanings[spec.name].concept else None,
            "blanks": int(pd.isna(values[spec.name]).sum()),
            "example": next(map(spell, table[spec.cells_from].dropna()), None),
            "note": spec.note,
        }
        for spec in schema
    ]
    return columns, understanding.inferred


def _proposal(feature: "Inferred") -> dict[str, Any]:
    return {
        "name": feature.name,
        "formula": str(feature.formula),
        "description": feature.description,
        "unit": feature.unit,
        "confidence": feature.confidence,
    }


def _print_proposals(proposals: list[dict[str, Any]]) -> None:
    console = results()
    if proposals:
        console.print("The knowledge graph would try these features, and keep those that help:")
    for proposal in proposals[:_MOST_SHOWN]:
        console.print(literal(f"  {proposal['name']} = {proposal['formula']}"))
        console.print(literal(f"    {proposal['description']}", "dim"))
    if len(proposals) > _MOST_SHOWN:
        console.print(f"  and {len(proposals) - _MOST_SHOWN} more, which --json lists.")


def _print_columns(rows: int, notes: list[str], columns: list[dict[str, Any]]) -> None:
    from rich import box
    from rich.table import Table

    console = results()
    console.print(f"{rows:,} rows, {len(columns):,} columns")
    for note in notes:
        console.print(literal(f"{note[0].upper()}{note[1:]}.", "yellow"))
    shown = [column | _cells(column) for column in columns]
    fields = [field for field in columns[0] if any(column[field] for column in shown)]
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for field in fields:
        numeric = field in ("confidence", "blanks")
        table.add_column(field, justify="right" if numeric else "left", overflow="fold")
    for column in shown:
        style = "dim" if column["note"].startswith("set aside") else ""
        table.add_row(*(literal(column[field]) for field in fields), style=style)
    console.print(table)


def _cells(column: dict[str, Any]) -> dict[str, str]:
    example, confidence = " ".join((column["example"] or "").split()), column["confidence"]
    return {
        "confidence": "" if confidence is None else f"{confidence:.2f}",
        "blanks": f"{column['blanks']:,}" if column["blanks"] else "",
        "example": example if len(example) <= 20 else f"{example[:19]}…",
    }
