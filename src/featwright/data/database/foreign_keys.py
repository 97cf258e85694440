"""Find a database's foreign keys: those that it declares, and then by names and values.

Small whole numbers overlap by chance: 3, 4 and 5 are in every table's `id`. So values alone link
only text and scattered numbers, and the weaker a name's hint, the more of the values must match.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from featwright.data.database.tables import Table, Tables
from featwright.data.database.views import ForeignKey
from featwright.data.keys import key_codes
from featwright.data.names import fold, words
from featwright.data.sources.connections import Declared
from featwright.errors import InputError
from featwright.kinds import Kind

_ID_WORDS = {"code", "fk", "guid", "id", "key", "no", "nr", "num", "number", "pk", "sk", "uuid"}
_COUNT_WORDS = {"cnt", "count", "lifetime", "n", "sum", "total"}
_TABLE_WORDS = {"dim", "fact", "fct", "raw", "src", "stg", "t", "tb", "tbl"}
# Words for a part that somebody plays, and for the tables that list such people.
_ROLES = (
    (
        {"agent", "boss", "clerk", "manager", "rep", "reports", "salesperson", "supervisor"},
        {"employee", "staff"},
    ),
    (
        {"assignee", "author", "buyer", "by", "creator", "editor", "owner", "payee", "payer"}
        | {"receiver", "recipient", "referrer", "seller", "sender"},
        {"account", "client", "customer", "member", "person", "user"},
    ),
)
# With no hint from a name, fewer different values than this say nothing.
_TELLING_TEXTS, _TELLING_NUMBERS = 3, 20
# Numbers are scattered if they take less than this share of the places in their range.
_SCATTERED = 0.2
_CELLS_TRIED = 300


class Hint(IntEnum):
    """How strongly a column's name points at a table."""

    NONE = 0
    LOOSE = 1  # ship_via for shippers, or reports_to for employees
    WITHIN = 2  # home_team_id for teams
    SAME_NAME = 3  # sku for products.sku
    EXACT = 4  # customer_id or customer for customers


# The share of a column's different values that the parent must have.
_NEEDED = dict(zip(Hint, (0.9, 0.98, 0.8, 0.5, 0.3), strict=True))


class Candidate(NamedTuple):
    """A column that may tell a table's rows apart."""

    table: Table
    column: str


class KeyFinder:
    """Finds each table's own key, and the columns that refer to one."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables

    def links(self, given: Mapping[str, str | None], *, only_given: bool) -> list[ForeignKey]:
        """Each column's link: the one `given`, or else declared, or else guessed."""
        keys: dict[tuple[str, str], ForeignKey | None] = {
            (key.table, key.column): key for key in ([] if only_given else self._declared_links())
        }
        for name, parent in given.items():
            table, column = self._tables.locate(name)
            if column is None:
                raise InputError(f'In links, {name!r} needs a column, as in "orders.customer".')
            keys[table.name, column] = self._given(table, column, parent) if parent else None
        for table in [] if only_given else self._tables.values():
            for column in self._possible_keys[table.name]:
                if (table.name, column) not in keys and (found := self._guess(table, column)):
                    keys[table.name, column] = self._tables.key(table, column, *found, "guessed")
        return sorted(filter(None, keys.values()), key=lambda key: key[:2])

    def identity(self, table: Table) -> str | None:
        """The column that tells a table's rows apart."""
        if table.name in self._primary:
            return self._primary[table.name]
        return next(filter(table.is_unique, self._identities[table.name]), None)

    def parent_of(self, name: str, cells: pd.Series) -> Candidate | None:
        """Find the key that a column from outside the database refers to."""
        return self._best(words(name), name, cells, None) if _may_be_key(cells) else None

    def namesakes(self, name: str, cells: pd.Series, *, even_id: bool = False) -> list[Candidate]:
        """The columns that hold the same key under the same name, though no table lists it.

        Args:
            even_id: Whether a bare name such as id counts, which tables often share by chance.
        """
        return [
            Candidate(table, column)
            for table in self._tables.values()
            for column in self._possible_keys[table.name]
            if fold(column) == fold(name)
            and (even_id or fold(name) not in _ID_WORDS)
            and max(_overlap(cells, table, column), _share_in(table.cells(column), cells)) >= 0.3
        ]

    def unfollowed(self, table: str, links: list[ForeignKey]) -> list[str]:
        """Say which of a table's keys of several columns no link stands for, and what to do."""
        linked = {link.parent for link in links if link.table == table}
        return [
            f"The key from {table!r} to {key.parent!r} has {key.width} columns, and only keys of "
            "one are followed. Combine them into one column, in a view of each table."
            for key in self._declared
            if key.table == table and key.parent and key.width > 1 and key.parent not in linked
        ]

    @cached_property
    def _primary(self) -> dict[str, str]:
        return {k.table: k.column for k in self._declared if k.parent is None and k.width == 1}

    @cached_property
    def _declared(self) -> list[Declared]:
        return self._tables.connection.declared_keys()

    def _declared_links(self) -> Iterator[ForeignKey]:
        for key in self._declared:
            with suppress(InputError):  # its table or its column cannot be read
                if key.parent and key.width == 1:
                    child, parent = self._tables[key.table], self._tables[key.parent]
                    its = parent.column(key.parent_column or self._primary.get(parent.name, ""))
                    ours = child.column(key.column)
                    # SQLite takes any column for a parent, and a join would then repeat rows.
                    if its == self._primary.get(parent.name) or parent.is_unique(its):
                        yield self._tables.key(child, ours, parent, its, "declared")

    def _given(self, child: Table, column: str, target: str) -> ForeignKey:
        parent, its = self._tables.locate(target)
        if not (its := its or self.identity(parent)) or not parent.is_unique(its):
            raise InputError(
                f"In links, {child.name}.{column} must lead to a column that has each value only "
                f"once, and {target!r} is none."
            )
        key = self._tables.key(child, column, parent, its, "given")
        if not key.matched:
            raise InputError(f"In links, {key} matches on no row.")
        return key

    @cached_property
    def _possible_keys(self) -> dict[str, list[str]]:
        return {
            table.name: [
                spec.name
                for spec in table.schema
                if spec.kind not in (Kind.DATE, Kind.TEXT) and _may_be_key(table.cells(spec.name))
            ]
            for table in self._tables.values()
        }

    @cached_property
    def _identities(self) -> dict[str, list[str]]:
        """For each table, the columns that may be its own key, the likeliest first."""
        found = {}
        for name, table in self._tables.items():
            full = [
                column
                for column in self._possible_keys[name]
                if table.cells(column).nunique() == len(table.spread)
            ]
            ranks = {column: self._rank(table, column) for column in full}
            found[name] = sorted(filter(ranks.get, full), key=lambda column: -ranks[column])
        return found

    def _rank(self, table: Table, column: str) -> int:
        """Score the signs that a column is its table's key. Each outweighs all before it."""
        said = _own_words(table, column)
        stem = _stem(said)
        signs = (
            column == table.columns[0] or not _ID_WORDS.isdisjoint(said) or stem == "sku",
            not stem or _noun(table).startswith(stem) or _noun(table).endswith(stem),
            self._primary.get(table.name) == column,
        )
        return sum(2**place for place, sign in enumerate(signs) if sign)

    def _guess(self, table: Table, column: str) -> Candidate | None:
        said, cells = _own_words(table, column), table.cells(column)
        is_count = cells.dtype.kind in "iuf" and _names_a_count(said)
        return self._best(said, column, cells, table) if _stem(said) and not is_count else None

    def _best(
        self, said: list[str], column: str, cells: pd.Series, child: Table | None
    ) -> Candidate | None:
        # A key of several columns is no link, but still says which of two tables is the parent.
        below = {
            k.table for k in self._declared if child and k.width > 1 and k.parent == child.name
        }
        hinted = [
            (_hint(said, Candidate(table, its), child), Candidate(table, its))
            for table in self._tables.values()
            for its in self._identities[table.name]
            if (table, its) != (child, column) and table.name not in below
        ]
        is_own = child is not None and column in self._identities[child.name]
        for hint in sorted(Hint, reverse=True):
            fitting = [
                each
                for its_hint, each in hinted
                if its_hint == hint
                and not (is_own and child and not self._extends(child, column, each, hint))
                and (hint > Hint.NONE or _is_telling(cells, each))
                and _overlap(cells, *each) >= _NEEDED[hint]
                and each.table.is_unique(each.column)
            ]
            if len(fitting) == 1 or (fitting and hint >= Hint.SAME_NAME):
                return max(fitting, key=self._standing)
            if fitting:
                return None
        return None

    def _extends(self, child: Table, column: str, parent: Candidate, hint: Hint) -> bool:
        """Whether a table's own key is also another's, as a profile's is its customer's."""
        is_lesser = self._standing(Candidate(child, column)) < self._standing(parent)
        return hint >= Hint.SAME_NAME and parent.table is not child and is_lesser

    def _standing(self, key: Candidate) -> tuple[bool, int, str]:
        """Rank tables that share a key. The highest is the one that the others extend."""
        stem = _stem(_own_words(*key))
        return stem in ("", _noun(key.table)), key.table.size, key.table.name


def _may_be_key(cells: pd.Series) -> bool:
    filled = cells.dropna()
    if filled.dtype.kind == "f":
        return len(filled) > 0 and bool((filled % 1 == 0).all())
    return len(filled) > 0 and filled.dtype.kind in "iuO"


def _names_a_count(said: list[str]) -> bool:
    """Whether numbers under this name count a table's rows, where a key would point at one.

    >>> [_names_a_count(words(name)) for name in ("num_orders", "total_visit", "order_num")]
    [True, True, False]
    """
    if not said or said[-1] in _ID_WORDS or said[-1] in ("series", "species"):
        return False
    return _singular(said[-1]) != said[-1] or not _COUNT_WORDS.isdisjoint(said)


def _singular(word: str) -> str:
    for plural, single in (("ies", "y"), ("sses", "ss"), ("uses", "us"), ("ches", "ch")):
        if word.endswith(plural):
            return word.removesuffix(plural) + single
    return {"people": "person"}.get(word, word if word.endswith(("ss", "us")) else word.rstrip("s"))


def _stem(said: list[str]) -> str:
    """What a name says beside that it is a key. A last e goes, so that movies meets movie.

    >>> _stem(words("CustomerID")), _stem(["custkey"]), _stem(["id"])
    ('customer', 'cust', '')
    """
    stem = "".join(_singular(word) for word in said if word not in _ID_WORDS)
    for ending in ("id", "key") if _ID_WORDS.isdisjoint(said) else ():
        stem = stem.removesuffix(ending) if len(stem) >= len(ending) + 3 else stem
    return f"{stem[:-2]}y" if stem.endswith("ie") else stem.removesuffix("e")


def _noun(table: Table) -> str:
    said = words(table.name)
    return _stem(["id", *([word for word in said if word not in _TABLE_WORDS] or said)])


def _own_words(table: Table, column: str) -> list[str]:
    """A column's words, without a tag such as o_ that all of its table's columns start with."""
    tags = {name.partition("_")[0] for name in table.columns}
    is_tagged = len(tags) == 1 and len(table.columns) > 1 and len(min(tags)) <= 2
    return words(column.partition("_")[2] if is_tagged else column)


def _hint(said: list[str], parent: Candidate, child: Table | None) -> Hint:
    stem, noun, its = _stem(said), _noun(parent.table), _stem(_own_words(*parent))
    if not stem:
        return Hint.NONE
    if stem == noun and parent.table is not child:
        return Hint.EXACT
    if stem == its:
        return Hint.SAME_NAME
    endings = [_stem(said[start:]) for start in range(1, len(said))]
    if {noun, its}.intersection(filter(None, endings)):
        return Hint.WITHIN
    if parent.table is child:
        is_loose = "parent" in said
    else:
        parts = [_stem([word]) for word in words(parent.table.name)]
        is_loose = _is_marked(said) and (_abbreviates(_stem(said[:1]), noun) or stem in parts)
    return Hint.LOOSE if is_loose or _is_role(said, noun) else Hint.NONE


def _is_marked(said: list[str]) -> bool:
    """Whether a name says that it points at something."""
    return not (_ID_WORDS | {"by", "to", "via"}).isdisjoint(said)


def _is_role(said: list[str], noun: str) -> bool:
    return (_is_marked(said) or len(said) == 1) and any(
        not roles.isdisjoint(said[-2:]) and noun in (_stem([each]) for each in people)
        for roles, people in _ROLES
    )


def _abbreviates(short: str, word: str) -> bool:
    """
    >>> [_abbreviates(*pair.split()) for pair in ("dept department", "mgr manager", "mar manager")]
    [True, True, False]
    """
    letters = iter(word)
    keeps_start = short[:3] == word[:3] or (short[:1] == word[:1] and not set(short) & set("aeiou"))
    return len(short) >= 3 and keeps_start and all(letter in letters for letter in short)


def _is_telling(cells: pd.Series, parent: Candidate) -> bool:
    """Whether these values could not all be the parent's by chance, and look as if they may be."""
    keys, count = parent.table.cells(parent.column), cells.nunique()
    ours, theirs = (pd.to_numeric(each[:_CELLS_TRIED], errors="coerce") for each in (cells, keys))
    if ours.isna().all() and theirs.isna().all():
        lengths = (each.astype(str).str.len().median() for each in (cells, keys))
        return count >= _TELLING_TEXTS and abs(next(lengths) - next(lengths)) <= 2
    if count < _TELLING_NUMBERS or ours.isna().any() or theirs.isna().any():
        return False
    # The middle half, so that one odd key such as 99999 does not make the rest look scattered.
    low, high = pd.to_numeric(keys, errors="coerce").quantile([0.25, 0.75])
    is_scattered = parent.table.size / 2 < _SCATTERED * (high - low)
    return bool(is_scattered and ours.between(low, high).mean() >= 0.1)


def _overlap(cells: pd.Series, table: Table, column: str) -> float:
    """The share of some of the different cells that a table's column has."""
    tried = cells.dropna().drop_duplicates()
    tried = tried.iloc[:: len(tried) // _CELLS_TRIED + 1]
    if len(table.spread) == table.size:
        return _share_in(tried, table.cells(column))
    found = table.ask(
        f"DISTINCT t.{table.connection.name(column)}", f"WHERE {table.among(column, tried)}"
    )
    return _share_in(tried, found.iloc[:, 0])


def _share_in(cells: pd.Series, others: pd.Series) -> float:
    ours, theirs = key_codes([cells], [others], ["digits"], (len(cells), len(others)))
    ours = np.unique(ours[ours >= 0])
    return float(np.isin(ours, theirs).mean()) if len(ours) else 0.0
