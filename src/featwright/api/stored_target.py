"""Find the other tables that hold a user's training rows with their target.

Features must not read those. Names cannot be trusted to tell, since the target may have been
renamed, encoded or computed, and the rows filtered or given more columns. So some are looked up.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from featwright.api.target import name_of, one_column
from featwright.data import Schema
from featwright.data.database.routes import Step
from featwright.data.database.tables import LARGE_TABLE, Table
from featwright.data.keys import key_codes
from featwright.data.names import fold
from featwright.data.related import LinkedTables
from featwright.data.sources import Source
from featwright.errors import InputError
from featwright.formulas import Target, group_codes
from featwright.formulas.lookup import first_rows
from featwright.global_state import thread_warnings
from featwright.kinds import Indices, Kind, Values
from featwright.search.dataset import Dataset
from featwright.search.laws import exact_laws

_MOST_KEYS, _MOST_ROWS = 500, 5000
# Rows pair off if this share of them do, which leaves room for a few repeats.
_NEARLY_ALL = 0.9
# Labels that can be put in fewer orders than this may follow a column by chance.
_MANY_ORDERS = 1e6
# A rule for the classes has this many outcomes at most, and reads categories of so many levels.
_MOST_LEAVES, _MOST_LEVELS = 5, 30


def tables_with_target(
    X: pd.DataFrame, y: Any, tables: Iterable[Table], first: Sequence[Step]
) -> list[str]:
    """Those of a database that would give `y` away. `first` are the joins from the columns of X."""
    if y is None:
        return []
    X, y = _labelled(X, y)
    return [table.name for table in tables if _has_target(table, first, X, y)]


def check_none_holds_target(linked: LinkedTables, X: pd.DataFrame, y: Any) -> None:
    """Refuse a table with no time, whose aggregates would include each main row's own target."""
    links = linked.links
    for link in links.tables:
        if links.has_time(link.name) or links.is_looked_up(link.name):
            continue
        table = linked.samples[link.name]
        keys = {} if link.parent else dict(link.pairs)
        if not _shared(X, table.frame.columns).keys() - keys.keys():
            continue
        dates = [spec.name for spec in link.columns if spec.kind is Kind.DATE]
        match = _look_up(table, keys, dates, *_labelled(X, y))
        if match and not match.is_by_keys_alone and (columns := match.telling_columns()):
            raise InputError(
                f"{table.label} holds the training rows, and their target follows from its "
                f"{' and '.join(map(repr, columns))}, so each row's features would read its own "
                "target. Link the table without that, or give it a time."
            )


@dataclass(frozen=True)
class _Match:
    """Some main rows, each with the one stored row that it is like.

    Attributes:
        others: The stored columns that the main rows lack.
        is_one_to_one: Whether nearly all of the main rows have a stored row to themselves.
        is_by_keys_alone: Whether they agree in nothing but the keys that join them.
    """

    rows: pd.DataFrame
    labels: pd.Series
    others: list[str]
    is_one_to_one: bool
    is_by_keys_alone: bool

    def telling_columns(self) -> list[str]:
        """Those of the `others` from which the labels follow."""
        found = {name for name in self.others if _decides(self.rows[name], self.labels)}
        if self.is_one_to_one:
            found.update(_origins(self.rows, self.labels))
        return [name for name in self.others if name in found]


def _labelled(X: pd.DataFrame, y: Any) -> tuple[pd.DataFrame, pd.Series]:
    """The rows with a target. Its values come in turn, so that the first have even a rare one."""
    labels = one_column(y, len(X), "y").rename(name_of(y)).dropna()
    labels = labels.iloc[np.random.default_rng(0).permutation(len(labels))]
    turns = labels.groupby(pd.factorize(labels.astype(str))[0]).cumcount()
    labels = labels.iloc[np.argsort(turns.to_numpy(), kind="stable")]
    return X.iloc[labels.index], labels


def _shared(X: pd.DataFrame, columns: Iterable[str]) -> dict[str, str]:
    """The columns of X that a table has too, each with its name there."""
    stored = {fold(name): name for name in columns}
    return {name: stored[fold(name)] for name in X.columns if fold(name) in stored}


def _has_target(table: Table, first: Sequence[Step], X: pd.DataFrame, y: pd.Series) -> bool:
    has_name = y.name is not None and fold(y.name) in map(fold, table.columns)
    has_all_columns = len(_shared(X, table.columns)) == X.shape[1] < len(table.columns)
    if has_name and has_all_columns:
        return True
    keys = {step.theirs: step.ours.column for step in first if step.table == table.name}
    if not (match := _look_up(table, keys, table.dates, X, y)):
        return False
    # A target with no name may have been computed from any other columns of the same rows.
    is_origin = y.name is None and (has_all_columns or not match.is_by_keys_alone)
    if match.is_one_to_one and match.others and (has_name or is_origin):
        return True
    return bool(match.telling_columns())


def _look_up(
    table: Source, keys: Mapping[str, str], dates: Collection[str], X: pd.DataFrame, y: pd.Series
) -> _Match | None:
    shared = _shared(X, table.header.frame.columns)
    if not (pairs := {**shared, **keys}):
        return None
    # A table that is further away has no key of X, and is asked by the most varied column.
    undated = [name for name in shared if shared[name] not in dates]
    key = max(keys or undated or shared, key=lambda name: X[name].iloc[:_MOST_ROWS].nunique())
    asked, rows = _rows_by_key(table, pairs[key], X[key])
    own, theirs, agreeing = _paired(X.iloc[asked], rows, {key: pairs[key]} | pairs)
    if not len(own):
        return None
    labels = y.iloc[asked[own]]
    once = first_rows(group_codes([theirs, _ranks(labels)]))
    return _Match(
        rows.iloc[theirs[once]],
        labels.iloc[once],
        others=list(rows.columns.drop([pairs[name] for name in agreeing])),
        is_one_to_one=len(np.unique(theirs)) >= _NEARLY_ALL * len(theirs),
        is_by_keys_alone=keys.keys() >= set(agreeing),
    )


def _rows_by_key(table: Source, column: str, cells: pd.Series) -> tuple[Indices, pd.DataFrame]:
    """Look up some of the keys: where the main rows have them, and the table's rows that do."""
    wanted = cells.dropna().drop_duplicates().iloc[:_MOST_KEYS]
    while len(wanted) and table.count(column, wanted) > LARGE_TABLE:
        wanted = wanted.iloc[: len(wanted) // 3]
    rows = table.matching(column, wanted) if len(wanted) else table.header
    return np.flatnonzero(cells.isin(wanted))[:_MOST_ROWS], rows.frame


def _paired(
    X: pd.DataFrame, rows: pd.DataFrame, pairs: Mapping[str, str]
) -> tuple[Indices, Indices, list[str]]:
    """The main rows that are one stored row each, those rows, and the columns that agree.

    The first pair is the key. Any other column may have been rescaled, or share its name by chance,
    and then counts for nothing. If most main rows are still like several, none is paired.
    """
    own, theirs = np.arange(len(X)), np.arange(len(rows))
    agreeing: list[str] = []
    left, right = np.zeros_like(own), np.zeros_like(theirs)
    for name, column in pairs.items():
        codes = _codes(X[name].iloc[own], rows[column].iloc[theirs])
        ours, its = np.split(group_codes([np.r_[left, right], codes]), [len(own)])
        is_found, is_wanted = np.isin(ours, its), np.isin(its, ours)
        if not agreeing or is_found.sum() >= len(own) / 2:
            own, left = own[is_found], ours[is_found]
            theirs, right = theirs[is_wanted], its[is_wanted]
            agreeing.append(name)
        if not len(own):
            return own, own, agreeing
    codes, places, counts = np.unique(right, return_index=True, return_counts=True)
    at = np.searchsorted(codes, left)
    is_single = counts[at] == 1
    is_single &= is_single.mean() >= 0.5
    return own[is_single], theirs[places[at[is_single]]], agreeing


def _codes(ours: pd.Series, theirs: pd.Series) -> Indices:
    """A code for each cell of the one and then the other. Either may hold its dates as text."""
    if "M" in (ours.dtype.kind, theirs.dtype.kind):
        sides = (
            pd.to_datetime(each, utc=True, format="ISO8601", errors="coerce")
            for each in (ours, theirs)
        )
        return pd.factorize(pd.concat(sides))[0]
    return np.concatenate(key_codes([ours], [theirs], ["loose"], (len(ours), len(theirs))))


def _decides(cells: pd.Series, labels: pd.Series) -> bool:
    """Whether the labels follow from a column: by its order, as a log does, or by its classes."""
    x, y = _ranks(cells), _ranks(labels)
    if _may_be_chance(y) or group_codes([x, y]).max() > x.max():
        return False
    # Cells that occur once each decide any target, so only those that repeat are evidence.
    repeats = np.bincount(x)[x] > 1
    if repeats.mean() >= 0.5 and np.ptp(y[repeats]):
        return True
    steps = np.diff(y[np.argsort(x)])
    return bool((steps >= 0).all() or (steps <= 0).all())


def _origins(rows: pd.DataFrame, labels: pd.Series) -> Iterator[str]:
    """The columns from which the labels were computed, by arithmetic or by conditions."""
    schema, y = Schema.infer(rows), _ranks(labels)
    classes = tuple(map(str, range(y.max() + 1)))
    with thread_warnings("ignore"):  # a column warns of its odd cells when a feature reads it
        columns = schema.values(rows)
    data = Dataset(columns, schema.kinds, Target(y.astype(float), classes=classes))
    parts = []
    # Rounding spoils a law for numbers, such as whole days between two times, but not for classes.
    if len(classes) < len(y) / 2:
        yield from _read_by_rule(data, y)
        parts.append(data)
    if labels.dtype.kind in "iuf":
        data = replace(data, target=Target(labels.to_numpy(float)))
        # An amount is often 0 unless a condition holds, and follows a law only where it does.
        parts += [data, data.take(np.flatnonzero(y != np.bincount(y).argmax()))]
    yield from (name for part in parts for law in exact_laws(part) for name in law.columns)


def _read_by_rule(data: Dataset, y: Indices) -> list[str]:
    """The columns of a few conditions that give every row its class, if there are such."""
    tested: list[tuple[str, Values]] = []
    for name in data.usable:
        ranks = _ranks(pd.Series(data.columns[name]))
        if data.kinds[name] is not Kind.CATEGORY:
            tested.append((name, ranks))
        elif ranks.max() < _MOST_LEVELS:
            tested += ((name, ranks == level) for level in range(ranks.max() + 1))
    if not tested:
        return []
    X = np.column_stack([values for _, values in tested])
    tree = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=_MOST_LEAVES, random_state=0)
    if tree.fit(X, y).score(X, y) < 1 or _may_be_chance(y, X.size ** int(tree.get_n_leaves() - 1)):
        return []
    return [tested[place][0] for place in np.flatnonzero(tree.feature_importances_)]


def _may_be_chance(y: Indices, tries: int = 1) -> bool:
    """Whether these labels can be put in so few orders that one of the tries may fit by luck."""
    log_orders = math.lgamma(len(y) + 1) - sum(map(math.lgamma, np.bincount(y) + 1))
    return log_orders < math.log(_MANY_ORDERS) + math.log(tries)


def _ranks(cells: pd.Series) -> Indices:
    """Number the different cells in order, with a blank last."""
    numbers = pd.to_numeric(cells.astype(str), errors="coerce")
    values = numbers if numbers.count() == cells.count() else cells.astype(str)
    return pd.factorize(values, sort=True, use_na_sentinel=False)[0]
