"""Read the TOML file that names related tables, and draft one from a folder."""

import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from featwright.data.database import Database
from featwright.data.database.opening import files_of, is_database
from featwright.data.files import SUFFIXES, ReadOptions
from featwright.data.links import Links
from featwright.data.related import Related
from featwright.data.sources import open_source, open_sources
from featwright.errors import InputError, did_you_mean
from featwright.formulas.window import PAST
from featwright.plan.lineage import by_name
from featwright.plan.value import PlanValue

_KEYS = ("file", "on", "time", "parent", "planned")
_EXAMPLE = '[orders]\nfile = "orders.csv"\non = "customer"\ntime = "ordered_at"'
# A column that two tables share is a key if it has this many values.
_FEWEST_KEYS = 10


def read_related(path: Path) -> list[Related]:
    """Read the related tables' settings. Their paths are relative to the TOML file's folder."""
    try:
        sections = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(
            f"{path} is not TOML in UTF-8: {error}. A table is written as:\n{_EXAMPLE}"
        ) from error
    if not sections:
        raise InputError(f"{path} names no table. One is written as:\n{_EXAMPLE}")
    return [_related(name, section, path) for name, section in sections.items()]


def related_setting(given: str) -> list[Related] | Database:
    return Database(given) if is_database(given) else read_related(Path(given))


def files_of_related(given: str | None) -> list[Path]:
    if not given:
        return []
    if is_database(given):
        return files_of(given)
    return [Path(given), *(each.table for each in read_related(Path(given)))]


def other_files(plan: PlanValue, past: Path | None, related: str | None) -> dict[str, Any]:
    """The tables that `--past` and `--related` name: files, or views of a database."""
    tables: Any = {}
    if related and is_database(related):
        tables = Database.of(related, plan.lineage.schema if plan.lineage else None)
    elif related:
        tables = {each.name: each.table for each in read_related(Path(related))}
    return (by_name(tables, plan.links, plan.lineage) or {}) | ({PAST: past} if past else {})


def opened_files(links: Links, files: Mapping[str, Path], main: ReadOptions) -> dict[str, Any]:
    """Open the tables that a plan links to. The past is read with the main file's notation."""
    for link in links.tables:
        if link.name not in files:
            how = "--past FILE" if link.name == PAST else "a section of the file for --related"
            raise InputError(f"The features need the table {link.name!r}. Give it as {how}.")
    return open_sources(links, files, ReadOptions(decimal=main.decimal, dayfirst=main.dayfirst))


def _related(name: str, section: Any, path: Path) -> Related:
    if isinstance(section, dict) and (strangers := section.keys() - _KEYS):
        stranger = min(strangers)
        hint = did_you_mean(stranger, _KEYS) or f" It takes {', '.join(_KEYS)}."
        raise InputError(f"In {path}, [{name}] has the unknown setting {stranger!r}.{hint}")
    if not (isinstance(section, dict) and "on" in section and isinstance(section.get("file"), str)):
        raise InputError(f"In {path}, {name!r} needs a file and a key, as in:\n{_EXAMPLE}")
    file = path.parent / Path(section["file"]).expanduser()
    settings = {key: section[key] for key in section.keys() - {"file"}}
    return Related(name, file, **settings)


def draft_related(folder: Path, main: str) -> str:
    """Draft a TOML file that links a folder's tables outwards from the main one, by shared keys."""
    files = {
        path.name: path for path in sorted(folder.iterdir()) if SUFFIXES.intersection(path.suffixes)
    }
    if len(files) < 2:
        raise InputError(f"{folder} has {len(files)} tables, and linking needs two.")
    if Path(main).name not in files:
        raise InputError(f"Say which table has the target with --main: {', '.join(files)}.")
    database = Database({name: open_source(name, p).sample.frame for name, p in files.items()})
    linked = [Path(main).name]
    sections = [f"# Drafted for {_toml_string(linked[0])}. Check each key and each time."]
    for parent in linked:
        for name in [each for each in files if each not in linked]:
            if not (key := _key_between(database, parent, name)):
                continue
            linked.append(name)
            theirs, ours = key
            on = f"{{ {_toml_key(theirs)} = {_toml_string(ours)} }}"
            dates = list(map(_toml_string, database.dating.choices(name, ours)))
            lines = [
                f"[{_toml_key(_stem(name))}]",
                f"file = {_toml_string(name)}",
                f"on = {_toml_string(ours) if theirs == ours else on}",
                *(f"time = {each}" for each in dates[:1]),
                *([f"parent = {_toml_string(_stem(parent))}"] if parent != linked[0] else []),
                *(f"# Or is its time {each}?" for each in dates[1:]),
            ]
            sections.append("\n".join(lines))
    sections += (
        f"# No key links {_toml_string(name)}, unless it is one of under {_FEWEST_KEYS} values."
        for name in files
        if name not in linked
    )
    return "\n\n".join(sections)


def _key_between(database: Database, parent: str, name: str) -> tuple[str, str] | None:
    """The parent's column and this table's: by a link either way, or else by a shared name."""
    for key in database.keys:
        if (key.parent, key.table) == (parent, name):
            return key.parent_column, key.column
        if (key.table, key.parent) == (parent, name):
            return key.column, key.parent_column
    above = database.catalog[parent]
    is_alone = not any(name in (key.table, key.parent) for key in database.dating.keys)
    shared = [
        (column, its)
        for column in above.columns
        for table, its in database.key_finder.namesakes(
            column, above.cells(column), even_id=is_alone
        )
        if table.name == name
        and (
            above.cells(column).nunique() >= _FEWEST_KEYS
            or above.is_unique(column)
            or table.is_unique(its)
        )
    ]
    return max(shared, key=lambda pair: above.cells(pair[0]).nunique(), default=None)


def _stem(name: str) -> str:
    return name.partition(".")[0]


def _toml_string(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)


def _toml_key(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else _toml_string(name)
