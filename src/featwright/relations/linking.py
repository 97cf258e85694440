"""From the user's settings and tables to `Links`, with every mistake named before a search."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from featwright.errors import InputError, LeakWarning, did_you_mean, warn_caller
from featwright.formulas.window import PAST
from featwright.kinds import Kind
from featwright.relations.links import Key, Link, Links
from featwright.relations.matching import key_codes, spelt_keys
from featwright.relations.rows import Rows
from featwright.relations.settings import Past, Related
from featwright.tables import ColumnSpec, Schema
from featwright.tables.names import find_name

# It warns if less than this share of the keys match, on whichever side has fewer of them.
_FEW_MATCHES = 0.1
# Kinds are guessed from this many rows.
_SAMPLE_ROWS = 200_000


def in_order(related: Sequence[Related]) -> list[Related]:
    """Each table after its parent."""
    by_name = {each.name: each for each in related}
    if len(by_name) < len(related):
        raise InputError("Two related tables have the same name. Give each its own.")

    def depth(name: str, below: tuple[str, ...] = ()) -> int:
        if name in below:
            raise InputError(f"The parents form a ring: {' → '.join([*below, name])}.")
        if (parent := by_name[name].parent) is not None and parent not in by_name:
            hint = did_you_mean(str(parent), by_name) or " For the main table, leave parent out."
            raise InputError(f"Table {name!r} has the parent {parent!r}, which is not given.{hint}")
        return 0 if parent is None else 1 + depth(parent, (*below, name))

    return sorted(related, key=lambda each: depth(each.name))


def link_past(past: Past, rows: Rows, specs: Sequence[ColumnSpec], time: ColumnSpec | None) -> Link:
    if time is None:
        raise InputError("past= needs time=, the column that says when each row is.")
    if (gap := past.gap) and bool(gap.unit) != (time.kind is Kind.DATE):
        wanted = 'have a unit, as in "7D"' if time.kind is Kind.DATE else "be a plain number"
        raise InputError(f"{time.name!r} is a {time.kind}, so the horizon must {wanted}.")
    names = dict.fromkeys(_column(rows, name) for entity in past.entities for name in entity)
    keys = tuple(Key(name, name, _form(rows.column(name), rows.column(name))) for name in names)
    return Link(PAST, None, keys, time.name, False, tuple(specs))


def link_related(related: Related, main: Rows, tables: Mapping[str, Rows], links: Links) -> Link:
    """`links` has the main table's time, and the tables above this one."""
    rows, parent = tables[related.name], tables[related.parent] if related.parent else main
    names = [(_column(parent, theirs), _column(rows, ours)) for theirs, ours in related.keys]
    keys = tuple(Key(a, b, _form(parent.column(a), rows.column(b))) for a, b in names)
    theirs, ours = [parent.column(a) for a, _ in names], [rows.column(b) for _, b in names]
    parents, children = key_codes(
        theirs, ours, [key.form for key in keys], (len(parent), len(rows))
    )
    _check_matches(rows.label, theirs, ours, parents, children)
    step = max(len(rows) // _SAMPLE_ROWS, 1)
    schema = Schema.infer(rows.frame.iloc[::step].reset_index(drop=True))
    time = None if related.time is None else _column(rows, str(related.time))
    specs = [_time_of(rows, s, links.time) if s.name == time else s for s in schema]
    if time and links.time:
        _check_zones(rows.label, rows.column(time), main.column(links.time.name))
    is_lookup = bool(np.bincount(children + 1)[1:].max() == 1)
    is_dated = time or (related.parent and any(each.time for each in links.path(related.parent)))
    if links.time and not is_dated and not is_lookup:
        warn_caller(
            f"{rows.label} has no time, so all its rows count, and some may lie in a main row's "
            "future. If it has a column that says when a row became known, give that as its time.",
            LeakWarning,
        )
    return Link(related.name, related.parent, keys, time, is_lookup, tuple(specs))


def _column(rows: Rows, name: str) -> str:
    try:
        return find_name(name, list(rows.frame.columns))
    except InputError as error:
        raise InputError(str(error).replace("The table", rows.label, 1)) from None


def _form(theirs: pd.Series, ours: pd.Series) -> str:
    """Leading zeros do not count, unless a table has two keys that differ by nothing else."""
    if theirs.dtype.kind in "iuf" and ours.dtype.kind in "iuf":
        return "number"
    for column in (theirs, ours):
        if column.dtype.kind not in "iuf":
            exact, loose = (set(spelt_keys(column, form)[1]) for form in ("text", "digits"))
            if len(loose) < len(exact):
                return "text"
    return "digits"


def _check_matches(
    label: str,
    theirs: list[pd.Series],
    ours: list[pd.Series],
    parents: np.ndarray,
    children: np.ndarray,
) -> None:
    """Few of either side may match for good reasons, but hardly few of both."""
    above, below = (np.unique(codes[codes >= 0]) for codes in (parents, children))
    shared = len(np.intersect1d(above, below, assume_unique=True))
    share = shared / max(min(len(above), len(below)), 1)
    if share >= _FEW_MATCHES:
        return

    def example(columns: list[pd.Series], codes: np.ndarray, others: np.ndarray) -> str:
        rows = np.flatnonzero((codes >= 0) & ~np.isin(codes, others))
        cells = (f"{c.name} = {c.iloc[rows[:1]].tolist()[0]!r} ({c.dtype})" for c in columns)
        return ", ".join(cells) if len(rows) else "no key at all"

    message = (
        f"{label} matches its parent on {share:.0%} of the keys. It has "
        f"{example(ours, children, above)}, where the parent has "
        f"{example(theirs, parents, below)}. Check on=, and that both hold the key in the same way."
    )
    if not shared:
        raise InputError(message)
    warn_caller(message)


def _time_of(rows: Rows, guessed: ColumnSpec, main: ColumnSpec | None) -> ColumnSpec:
    if main is None:
        raise InputError(f"{rows.label} has a time, so the main table needs one: pass time=.")
    name, column = guessed.name, rows.column(guessed.name)
    is_date = guessed.kind is Kind.DATE or column.dtype.kind == "M"
    if is_date != (main.kind is Kind.DATE) and (is_date or column.dtype.kind in "iuf"):
        raise InputError(
            f"{rows.label} has {'dates' if is_date else 'numbers'} in {name!r}, and the main "
            f"table's time {main.name!r} is a {main.kind}. Make both dates, or both numbers."
        )
    if guessed.kind is main.kind:
        return guessed
    kind = "date" if main.kind is Kind.DATE else "number"
    return Schema.infer(rows.frame[[name]].iloc[:_SAMPLE_ROWS], {name: kind})[name]


def _check_zones(label: str, ours: pd.Series, main: pd.Series) -> None:
    zoned = [getattr(each.dtype, "tz", None) is not None for each in (ours, main)]
    if zoned[0] != zoned[1] and ours.dtype.kind == main.dtype.kind == "M":
        warn_caller(
            f"{label} and the main table differ in having a time zone, so times without one are "
            "taken as UTC. If they are local, rows from the future may count: give both a zone."
        )
