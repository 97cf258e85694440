"""Read the TOML file that names related tables, and draft one from a folder."""

import json
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from featwright.data.database import Database
from featwright.data.database.opening import files_of, is_database
from featwright.data.files import SUFFIXES, ReadOptions
from featwright.data.keys import key_codes
from featwright.data.links import Links
from featwright.data.related import Related
from featwright.data.sources import open_source, open_sources
from featwright.errors import InputError, did_you_mean
from featwright.formulas.window import PAST
from featwright.plan.lineage import by_name
from featwright.plan.value import PlanValue

_KEYS = ("file", "on", "time", "parent", "planned")
_EXAMPLE = '[orders]\nfile = "orders.csv"\non = "customer"\ntime = "ordered_at"'
# A column that two tables share is a key if it has this many values, and this share of them match.
_FEWEST_KEYS, _MATCHING = 10, 0.5
# An event's time differs within this share of the keys, and is blank on less than the second.
_VARYING, _OFTEN_BLANK = 0.05, 0.05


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
    if given is None or is_database(given):
        return files_of(given) if given else []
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


def draft_related(folder: Path, main: str | None) -> str:
    """Draft a TOML file that links a folder's tables outwards from the main one, by shared keys."""
    files = {
        path.name: path for path in sorted(folder.iterdir()) if SUFFIXES.intersection(path.suffixes)
    }
    if len(files) < 2:
        raise InputError(f"{folder} has {len(files)} tables, and linking needs two.")
    if main is None or Path(main).name not in files:
        raise InputError(f"Say which table has the target with --main: {', '.join(files)}.")
    frames = {name: open_source(name, path).sample.frame for name, path in files.items()}
    linked = [Path(main).name]
    sections = [f"# Drafted for {_toml_string(linked[0])}. Check each key and each time."]
    for parent in linked:
        for name, key in _children(parent, frames, linked):
            linked.append(name)
            dates = _event_dates(frames[name], key)
            settings = {
                "file": name,
                "on": key,
                "time": next(iter(dates), None),
                "parent": None if parent == linked[0] else _stem(parent),
            }
            lines = (
                f"{setting} = {_toml_string(value)}" for setting, value in settings.items() if value
            )
            others = [f"# Or is its time {_toml_string(each)}?" for each in dates[1:]]
            sections.append("\n".join([f"[{_toml_key(_stem(name))}]", *lines, *others]))
    sections += (
        f"# {_toml_string(name)} shares no key with the others."
        for name in files
        if name not in linked
    )
    return "\n\n".join(sections)


def _event_dates(frame: pd.DataFrame, key: str) -> list[str]:
    """The dates that could say when a row became known, the likeliest first.

    One that is the same on all of a key's rows, such as a customer's first day, dates the key.
    Of the rest, the time is seldom blank.
    """
    dates = [name for name in frame if frame[name].dtype.kind == "M" and name != key]
    repeated = frame[frame.duplicated(key, keep=False)]
    if len(repeated):
        varies = repeated.groupby(key)[dates].nunique().gt(1).mean()
        dates = [name for name in dates if varies[name] > _VARYING]
    else:  # a row for each key is dated by its own first day, and by nothing that follows later
        dates = [name for name in dates if frame[name].notna().mean() > 0.5]
    return sorted(dates, key=lambda name: frame[name].isna().mean() > _OFTEN_BLANK)


def _children(
    parent: str, frames: Mapping[str, pd.DataFrame], linked: list[str]
) -> Iterator[tuple[str, str]]:
    for name, frame in frames.items():
        shared = [] if name in linked else frame.columns.intersection(frames[parent].columns)
        counts = {
            column: _keys_in_common(frames[parent][column], frame[column]) for column in shared
        }
        if any(counts.values()):
            yield name, max(counts, key=counts.__getitem__)


def _keys_in_common(theirs: pd.Series, ours: pd.Series) -> int:
    is_measure = ours.dtype.kind == "M" or (ours.dtype.kind == "f" and (ours.dropna() % 1).any())
    above, below = (
        set(c) - {-1} for c in key_codes([theirs], [ours], ["digits"], (len(theirs), len(ours)))
    )
    count, fewer = len(above & below), min(len(above), len(below))
    has_enough = count >= _FEWEST_KEYS or theirs.is_unique or ours.is_unique
    return count if has_enough and count >= _MATCHING * fewer and not is_measure else 0


def _stem(name: str) -> str:
    return name.partition(".")[0]


def _toml_string(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)


def _toml_key(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else _toml_string(name)
