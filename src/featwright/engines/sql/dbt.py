"""Write a plan as a dbt model, and the properties that describe it."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from featwright.atomic_write import atomic_path
from featwright.engines.sql.database import DatabaseQuery, check_table_names
from featwright.engines.sql.dialects import Dialect, find_dialect
from featwright.engines.sql.translator import Translator, table_parts
from featwright.errors import InputError, did_you_mean, warn_caller
from featwright.formulas.window import PAST
from featwright.plan.lineage import AS_OF
from featwright.plan.model import short_formulas
from featwright.plan.value import Output, PlanValue

_AS_OF = """'{{ var("as_of", run_started_at.strftime("%Y-%m-%d")) }}'"""
_AS_OF_MARK = "'_fw_dbt_as_of'"


class _SourceTable(NamedTuple):
    """A table that the properties declare, as `source(source, name)` refers to it.

    Attributes:
        parts: Its name in the database, after any database and schema.
    """

    source: str
    name: str
    parts: list[str]


def write_model(
    plan: PlanValue,
    folder: Path,
    name: str | None,
    dialect: str | None,
    table: str | None,
    tables: Mapping[str, str],
    output: Output,
    keys: Sequence[str],
    allow_stale: bool,
) -> list[Path]:
    """`Plan.to_dbt` explains the arguments."""
    check_table_names(table, tables)
    lineage = plan.lineage
    entities = lineage.entities if lineage and table is None else None
    dialect = dialect or (lineage.dialect if lineage else "duckdb")
    whose = table or (entities and (entities.view.table if entities.is_listed else entities.key))
    name = name or f"{_identifier(whose or 'plan')}_features"
    if name != _identifier(name):
        raise InputError(f"A model's name has small letters, digits and _ alone, unlike {name!r}.")
    marks: dict[str, str] = {}

    def mark(table: str) -> str:
        return marks.setdefault(table, f"_fw_dbt_{len(marks)}")

    query = DatabaseQuery(lineage, dialect, mark, allow_stale=allow_stale).of_plan(
        plan,
        table and mark(table),
        _AS_OF_MARK if entities else None,
        output,
        keys,
        {PAST: mark(PAST)} if PAST in tables else {},
    )
    for given in tables.keys() - marks.keys():
        if hint := did_you_mean(given, marks.keys() - tables.keys()):
            warn_caller(f"The model reads no table {given!r}, so that name is not used.{hint}")
    query = _as_text(query).replace(_AS_OF_MARK, _AS_OF)
    translator = Translator(find_dialect(dialect))
    declared = _source_tables([each for each in marks if each not in tables], table, name)
    for each, its_mark in marks.items():
        given = tables[each] if each in tables else f"{declared[each].source}.{declared[each].name}"
        query = query.replace(translator.table(its_mark), _relation(given))
    lines = ["version: 2", *_sources(plan, translator.dialect, list(declared.values()))]
    lines += _model(plan, name, output, entities.key if entities else None)
    model = f"{{{{ config(materialized='table') }}}}\n\n{query}\n"
    files = {f"{name}.sql": model, f"{name}.yml": "\n".join(lines) + "\n"}
    return _write(folder.expanduser(), files)


def _write(folder: Path, files: Mapping[str, str]) -> list[Path]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be made: {error.strerror}.") from error
    for name, text in files.items():
        with atomic_path(folder / name) as draft:
            draft.write_text(text, encoding="utf-8")
    return [folder / name for name in files]


def _source_tables(names: Sequence[str], main: str | None, model: str) -> dict[str, _SourceTable]:
    """A main table that is given with its schema has a source of its own."""
    declared: dict[str, _SourceTable] = {}
    for table in names:
        parts = table_parts(table) if table == main else [table]
        name = _identifier(parts[-1])
        while any(name == other.name for other in declared.values()):
            name += "_"
        source = f"{model}_rows" if len(parts) > 1 else f"{model}_tables"
        declared[table] = _SourceTable(source, name, parts)
    return declared


def _sources(plan: PlanValue, dialect: Dialect, tables: Sequence[_SourceTable]) -> list[str]:
    usual = "main" if dialect.name in ("duckdb", "sqlite") else "public"
    schema = (plan.lineage and plan.lineage.schema) or usual
    lines = ["", "sources:"] if tables else []
    for source in dict.fromkeys(table.source for table in tables):
        alike = [table for table in tables if table.source == source]
        *database, own_schema = alike[0].parts[:-1] or [schema]
        lines.append(f"  - name: {_yaml(source)}")
        lines += [f"    database: {_yaml(each)}" for each in database[-1:]]
        lines += [
            f"    schema: {_yaml(own_schema)}",
            f"    quoting: {{identifier: {json.dumps(not dialect.capitalises)}}}",
            "    tables:",
        ]
        for table in alike:
            identifier = _yaml(table.parts[-1].replace('"', '""'))
            lines += [f"      - name: {_yaml(table.name)}", f"        identifier: {identifier}"]
    return lines


def _model(plan: PlanValue, name: str, output: Output, key: str | None) -> list[str]:
    asked = plan.lineage and plan.lineage.asked
    what = "A readable model" if plan.is_model else "Features"
    about = f"{what} for predicting {asked.target if asked else plan.target_name or 'a target'}."
    columns = {key: "Whom the row is for.", AS_OF.name: "The cut-off."} if key else {}
    made = set(plan.output_names(output))
    for feature, formula in short_formulas(plan):
        if feature.name in made:
            columns[feature.name] = f"{feature.description} Formula: {formula}"
    lines = ["", "models:", f"  - name: {_yaml(name)}", f"    description: {_yaml(about)}"]
    lines += ["    columns:"] if columns else []
    for column, description in columns.items():
        lines += [f"      - name: {_yaml(column)}", f"        description: {_yaml(description)}"]
    return lines


def _relation(given: str) -> str:
    source, _, table = given.rpartition(".")
    arguments = ", ".join(map(json.dumps, filter(None, [source, table])))
    return f"{{{{ {'source' if source else 'ref'}({arguments}) }}}}"


def _identifier(text: str) -> str:
    return re.sub(r"\W", "_", text.lower())


def _as_text(text: str) -> str:
    """Keep Jinja, through which dbt passes both files, from running any of the user's text."""
    return re.sub(r"\{(?=[{%#])", "{{ '{' }}", text)


def _yaml(text: str) -> str:
    return json.dumps(_as_text(text), ensure_ascii=False)
