"""Write a plan as a dbt model, and the properties that describe it."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from featwright.atomic_write import atomic_path
from featwright.engines.sql.database import DatabaseQuery
from featwright.engines.sql.dialects import Dialect, find_dialect
from featwright.engines.sql.translator import Translator
from featwright.errors import InputError, did_you_mean, warn_caller
from featwright.formulas.window import PAST
from featwright.plan.lineage import AS_OF
from featwright.plan.model import short_formulas
from featwright.plan.value import Output, PlanValue

_AS_OF = """'{{ var("as_of", run_started_at.strftime("%Y-%m-%d")) }}'"""
_AS_OF_MARK = "'_fw_dbt_as_of'"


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
    query, source = _as_text(query).replace(_AS_OF_MARK, _AS_OF), f"{name}_tables"
    for each, its_mark in marks.items():
        relation = _relation(tables.get(each) or f"{source}.{_identifier(each)}")
        query = query.replace(Translator(find_dialect(dialect)).table(its_mark), relation)
    lines = [
        "version: 2",
        *_sources(plan, find_dialect(dialect), source, [n for n in marks if n not in tables]),
    ]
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


def _sources(plan: PlanValue, dialect: Dialect, source: str, tables: Sequence[str]) -> list[str]:
    usual = "main" if dialect.name in ("duckdb", "sqlite") else "public"
    schema = (plan.lineage and plan.lineage.schema) or usual
    lines = ["", "sources:", f"  - name: {source}", f"    schema: {_yaml(schema)}"]
    lines += [f"    quoting: {{identifier: {json.dumps(not dialect.capitalises)}}}", "    tables:"]
    for table in tables:
        identifier = _yaml(table.replace('"', '""'))
        lines += [
            f"      - name: {json.dumps(_identifier(table))}",
            f"        identifier: {identifier}",
        ]
    return lines if tables else []


def _model(plan: PlanValue, name: str, output: Output, key: str | None) -> list[str]:
    asked = plan.lineage and plan.lineage.asked
    what = "A readable model" if plan.is_model else "Features"
    about = f"{what} for predicting {asked.target if asked else plan.target_name or 'a target'}."
    columns = {key: "Whom the row is for.", AS_OF.name: "The cut-off."} if key else {}
    made = set(plan.output_names(output))
    for feature, formula in short_formulas(plan):
        if feature.name in made:
            columns[feature.name] = f"{feature.description} Formula: {formula}"
    lines = ["", "models:", f"  - name: {name}", f"    description: {_yaml(about)}"]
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
