"""How a user names the past and the related tables, and linking those to the main table."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featwright.data import ColumnSpec, Schema
from featwright.data.dating import check_zones, find_date_only, find_waits
from featwright.data.keys import key_codes, spelt_keys
from featwright.data.levels import with_levels
from featwright.data.links import Key, Link, Links
from featwright.data.names import find_name, fold
from featwright.data.sources import open_source
from featwright.data.sources.base import FrameSource, Source, finest_key
from featwright.data.sources.dask import followed_by
from featwright.data.timing import Duration, Timing, read_duration
from featwright.errors import InputError, LeakWarning, did_you_mean, warn_caller
from featwright.formulas import group_codes
from featwright.formulas.operators.dates import DAY
from featwright.formulas.window import PAST
from featwright.kinds import Kind
from featwright.pickling import Public

# It warns if less than this share of the keys match, on whichever side has fewer of them.
_FEW_MATCHES = 0.1
# Kinds are guessed from this many rows.
_SAMPLE_ROWS = 200_000
_MAIN_ROWS = 10_000
_CELLS_IN_MEMORY = 30_000_000


@dataclass(frozen=True)
class Past(Public):
    """Draw on the table's own earlier rows. It needs `time`.

    Examples:
        >>> Past(by=[["store", "brand"], "store"], horizon="7D").entities
        (('store', 'brand'), ('store',))

    Args:
        by: The entities whose past counts. Each item is a column or a list of columns. With none,
            the table is one series.
        horizon: Alone, it is the search's `horizon`. Beside that or `label_span`, it says how old
            an earlier row's target must at least be.
        outcomes: Columns that, like the target, are known only afterwards. Their past is used, the
            model never sees them, and new rows need not have them.
    """

    by: str | Sequence[str | Sequence[str]] = ()
    horizon: Duration | None = None
    outcomes: str | Sequence[str] = ()

    def __post_init__(self) -> None:
        if any(not entity for entity in self.entities):
            raise InputError(f"Past's by has an empty list of columns: {self.by!r}.")
        read_duration(self.horizon, "Past's horizon")

    @property
    def entities(self) -> tuple[tuple[str, ...], ...]:
        return tuple(dict.fromkeys(map(_names, _listed(self.by))))

    @property
    def outcome_names(self) -> tuple[str, ...]:
        return _names(self.outcomes)


@dataclass(frozen=True, eq=False)
class Related(Public):
    """Another table to draw on. One with a row for each key is looked up; any other is aggregated.

    Args:
        name: What formulas, `parent` and `tables=` call it.
        table: A pandas, polars or Dask frame, or the path of a file.
        on: The key: a column, a list of them, or `{the parent's column: this table's}`.
        time: The column that says when a row became known. A row counts only if that is strictly
            before the main row is predicted. With None, a row takes its parent's time.
        parent: The name of another related table, or None for the main one.
        planned: Dates that are known ahead, such as a due date. Any other is blank until it has
            passed, and so is a column that is filled on the same rows.
    """

    name: str
    table: Any
    on: str | Sequence[str] | Mapping[str, str]
    _: KW_ONLY
    time: str | None = None
    parent: str | None = None
    planned: str | Sequence[str] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name or self.name == PAST:
            raise InputError(
                f"A related table needs a name other than {PAST!r}, as its first argument, and "
                f"has {str(self.name)[:40]!r}."
            )
        if not self.keys:
            raise InputError(f"Table {self.name!r} needs the column that links it, as on=.")

    @property
    def keys(self) -> tuple[tuple[str, str], ...]:
        """Pairs of the parent's column and this table's."""
        if isinstance(self.on, Mapping):
            return tuple((str(theirs), str(ours)) for theirs, ours in self.on.items())
        return tuple((name, name) for name in _names(self.on))

    def __deepcopy__(self, _: object) -> "Related":
        """scikit-learn's `clone` would copy the whole table, which is never changed."""
        return self

    def __repr__(self) -> str:
        given = {"on": self.on, "time": self.time, "parent": self.parent, "planned": self.planned}
        settings = "".join(f", {name}={value!r}" for name, value in given.items() if value)
        return f"Related({self.name!r}, ...{settings})"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Joined(Related):
    """A table whose link a database has checked on all rows, so that no sample need decide it."""

    is_lookup: bool


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple | pd.Index | np.ndarray) else [value]


def _names(value: Any) -> tuple[str, ...]:
    return tuple(map(str, _listed(value)))


class History(NamedTuple):
    """The main table with its target, as its own past.

    Attributes:
        source: All of it, wherever it is.
        rows: The rows that the fit has in memory.
        afterwards: Its columns that no main row knows of itself, the target first.
    """

    source: Source
    rows: FrameSource
    afterwards: Schema


@dataclass(frozen=True)
class LinkedTables:
    """The tables that a user named, opened and linked.

    Attributes:
        main: Enough main rows to learn the tables' kinds and rhythm from.
        samples: Each table in memory. Of one on disk or on a cluster, the rows of some main rows.
        entities: The sets of columns whose past counts.
        afterwards: The past's columns that no main row knows of itself, the target first.
    """

    links: Links
    sources: Mapping[str, Source]
    main: FrameSource
    samples: Mapping[str, FrameSource]
    entities: Sequence[tuple[str, ...]]
    afterwards: Sequence[str]


def link_tables(
    main: FrameSource,
    schema: Schema,
    time: ColumnSpec | None,
    timing: Timing,
    past: tuple[Past, History] | None,
    related: Sequence[Related],
) -> LinkedTables:
    """Open and link the tables. A mistake in the settings is an error here, before any search."""
    related = _in_order(related)
    some = main.take(np.sort(np.random.default_rng(0).permutation(len(main))[:_MAIN_ROWS]))
    sources = {each.name: open_source(each.name, each.table) for each in related}
    samples = _samples(related, some, sources)
    links, entities, afterwards = Links((), time, timing), [], []
    if past:
        setting, history = past
        specs = [*(spec for spec in schema if not spec.source), *history.afterwards]
        link = _link_past(setting, history.rows, specs, time)
        afterwards = history.afterwards.names
        links = replace(links, tables=(replace(link, afterwards=tuple(afterwards)),))
        entities = [tuple(_column(main, name) for name in each) for each in setting.entities]
        sources[PAST], samples[PAST] = history.source, _whole_entities(history, entities)
    for each in related:
        links = replace(links, tables=(*links.tables, _link_related(each, main, samples, links)))
    return LinkedTables(links, sources, some, samples, entities, afterwards)


def with_later_rows(past: Source, own: Source, link: Link) -> Source:
    """A past that was given, and then those of the table's own rows that it lacks."""
    time = link.spec(str(link.time))
    if "cluster" in (past.place, own.place):
        return followed_by(past, own, time)
    old, new = past.sample, own.sample
    sides = (
        [pd.Series(rows.values(time)), *(rows.column(key.ours) for key in link.keys)]
        for rows in (old, new)
    )
    forms = ["number", *(key.form for key in link.keys)]
    known, asked = key_codes(next(sides), next(sides), forms, (len(old), len(new)))
    # A row with a blank key matches none, and is new only if it comes after them all.
    is_later = new.values(time) > np.fmax.reduce(old.values(time), initial=-np.inf)
    lacking = np.where(asked < 0, is_later, ~np.isin(asked, known))
    if not lacking.any():
        return past
    names = {fold(name): name for name in old.frame.columns}
    added = new.frame[lacking].rename(columns=lambda name: names.get(fold(name), name))
    return FrameSource(pd.concat([old.frame, added], ignore_index=True), past.label)


def with_columns_of(
    past: FrameSource, own: FrameSource, names: Sequence[str], schema: Schema, link: Link
) -> FrameSource:
    """The past with these columns of other rows, if the columns that both have tell those apart."""
    shared = schema.present(schema.present(schema.given, past.frame.columns), own.frame.columns)
    sides = ([rows.column(key.ours) for key in link.keys] for rows in (own, past))
    owners = key_codes(next(sides), next(sides), [k.form for k in link.keys], (len(own), len(past)))
    cells = (np.append(own.values(schema[name]), past.values(schema[name])) for name in shared)
    codes = group_codes([np.concatenate(owners), *cells])
    added = pd.DataFrame({name: own.column(name) for name in names}).set_axis(codes[: len(own)])
    if added.index.has_duplicates:
        return past
    matched = added.reindex(codes[len(own) :]).set_axis(past.frame.index)
    return FrameSource(past.frame.join(matched), past.label)


def rows_under(
    main: FrameSource, links: Links, sources: Mapping[str, Source]
) -> dict[str, FrameSource]:
    """Of the related tables that are not in memory, the rows of these main rows, if they fit."""
    near: dict[str | None, FrameSource] = {None: main}
    if all(source.place == "memory" for source in sources.values()):
        return {}
    for link in (each for each in links.tables if each.name != PAST and each.parent in near):
        parent, source = near[link.parent], sources[link.name]
        theirs, ours = finest_key(parent, link.pairs)
        cells = source.count(ours, parent.column(theirs)) * len(link.columns)
        if source.place == "memory" or cells <= _CELLS_IN_MEMORY:
            near[link.name] = source.under(parent, link.pairs)
    return {name: rows for name, rows in near.items() if name and sources[name].place != "memory"}


def _samples(
    related: Sequence[Related], main: FrameSource, sources: Mapping[str, Source]
) -> dict[str, FrameSource]:
    samples = {name: source.sample for name, source in sources.items()}
    if all(source.place == "memory" for source in sources.values()):
        return samples
    near: dict[str | None, FrameSource] = {None: main}
    for each in related:
        near[each.name] = sources[each.name].under(near[each.parent], each.keys)
        # With no row in common, the first rows at least show what its keys look like.
        if sources[each.name].place != "memory" and len(near[each.name]):
            samples[each.name] = near[each.name]
    return samples


def _whole_entities(history: History, entities: Sequence[tuple[str, ...]]) -> FrameSource:
    """Fetch all rows of a few entities, since a sample of rows hides how far apart they are."""
    source, rows = history.source, history.rows
    if source.place == "memory" or not entities:
        return source.sample
    name, _ = finest_key(rows, [(name, name) for entity in entities for name in entity])
    keys = rows.column(name).drop_duplicates()
    count = min(len(keys) * _SAMPLE_ROWS // source.size + 1, len(keys))
    return source.matching(name, keys.sample(count, random_state=0))


def _in_order(related: Sequence[Related]) -> list[Related]:
    """Sort the tables so that each comes after its parent."""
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


def _link_past(
    past: Past, rows: FrameSource, specs: Sequence[ColumnSpec], time: ColumnSpec | None
) -> Link:
    if time is None:
        raise InputError("past= needs time=, the column that says when each row is.")
    names = dict.fromkeys(_column(rows, name) for entity in past.entities for name in entity)
    keys = tuple(Key(name, name, _key_form(rows.column(name), rows.column(name))) for name in names)
    return Link(PAST, None, keys, time.name, False, tuple(specs))


def _link_related(
    related: Related, main: FrameSource, tables: Mapping[str, FrameSource], links: Links
) -> Link:
    """Link one table. `links` has the main table's time, and the tables above this one."""
    rows, parent = tables[related.name], tables[related.parent] if related.parent else main
    names = [(_column(parent, theirs), _column(rows, ours)) for theirs, ours in related.keys]
    keys = tuple(Key(a, b, _key_form(parent.column(a), rows.column(b))) for a, b in names)
    theirs, ours = [parent.column(a) for a, _ in names], [rows.column(b) for _, b in names]
    parents, children = key_codes(
        theirs, ours, [key.form for key in keys], (len(parent), len(rows))
    )
    if isinstance(related, Joined):
        is_lookup = related.is_lookup
    else:
        _check_matches(rows.label, theirs, ours, parents, children)
        is_lookup = bool(np.bincount(children + 1)[1:].max() == 1)
    step = max(len(rows) // _SAMPLE_ROWS, 1)
    sample = rows.frame.iloc[::step].reset_index(drop=True)
    time = None if related.time is None else _column(rows, str(related.time))
    specs = [_time_of(rows, s, links.time) if s.name == time else s for s in Schema.infer(sample)]
    for spec in specs:
        if spec.doubt and spec.reading.missing and spec.kind is Kind.NUMBER:
            warn_caller(f"{rows.label}: in column {spec.name!r}, {spec.doubt.partition(':')[0]}.")
    specs = [with_levels(spec, sample, children[::step]) for spec in specs]
    link = Link(related.name, related.parent, keys, time, is_lookup, tuple(specs))
    planned = [_column(rows, name) for name in _names(related.planned)]
    if links.time is None:
        return link
    exempt = {time, *planned, *(key.ours for key in keys)}
    is_dated = time or (related.parent and links.has_time(related.parent))
    if not is_dated and not is_lookup:
        dates = [s.name for s in specs if s.kind is Kind.DATE and s.name not in exempt]
        _check_undated(rows.label, dates, planned)
    if links.time.kind is not Kind.DATE:
        return link
    waits = tuple(find_waits(sample, specs, exempt))
    dates = [name for name in dict.fromkeys([time, *(wait.date for wait in waits)]) if name]
    first = np.fmin.reduce(main.values(links.time), initial=np.inf)
    for spec in map(link.spec, dates):
        # A few hours make no difference to a date that is long past, such as a birthday.
        if spec.name == time or (rows.values(spec) > first - DAY).any():
            check_zones(rows, spec, main, links.time)
    days = (find_date_only(sample, link.spec(name), links.timing.zone) for name in dates)
    return replace(link, waits=waits, date_only=tuple(filter(None, days)))


def _check_undated(label: str, dates: Sequence[str], planned: Sequence[str]) -> None:
    """Refuse or warn of a table with many rows to a key, and no time of its own or a parent's."""
    if dates:
        raise InputError(
            f"{label} has no time, so rows from a main row's future would count, and it has dates "
            f"in {', '.join(map(repr, dates))}. Name the one that says when a row became known, "
            f"as in time={dates[0]!r}. If all its rows are known ahead, say so with "
            f"planned={list(dates)}."
        )
    if not planned:
        warn_caller(
            f"{label} has no time, so all its rows count, and some may lie in a main row's "
            "future. If it has a column that says when a row became known, give that as its time.",
            LeakWarning,
        )


def _column(rows: FrameSource, name: str) -> str:
    try:
        return find_name(name, list(rows.frame.columns))
    except InputError as error:
        raise InputError(str(error).replace("The table", rows.label, 1)) from None


def _key_form(theirs: pd.Series, ours: pd.Series) -> str:
    """Choose a key's form. Leading zeros count only if two keys differ by nothing else."""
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
    """Warn if few keys match, even of the table that has fewer, and refuse if none does."""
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


def _time_of(rows: FrameSource, guessed: ColumnSpec, main: ColumnSpec | None) -> ColumnSpec:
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
