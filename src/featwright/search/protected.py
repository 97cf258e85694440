"""Measure how well values predict a protected column, and find the formulas that reconstruct one.

The measure is a held-out AUC: the chance that the values tell a member of a group from someone
outside it. It is 0.5 for a guess and 1 for a certainty, however small the group is.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from featwright.data.names import fold
from featwright.formulas import (
    Column,
    Formula,
    Split,
    group_codes,
    inputs,
    uses_target,
    walk,
    windows_in,
)
from featwright.kinds import Floats, Indices, Kind, Values
from featwright.results import PROXY_COLUMNS
from featwright.search import thresholds
from featwright.search.dataset import Dataset
from featwright.search.folds import Folds
from featwright.search.scorer import training_values
from featwright.search.windows.store import WindowStore

MAX_ROWS = 40_000
_FOLDS = 5
# Smaller groups, and those beyond the commonest, are pooled.
_FEWEST_MEMBERS, _MOST_GROUPS = 10, 20
# A number of more values than this is divided into fifths.
_FEW_VALUES = 12
_FIFTHS = ("lowest fifth", "second fifth", "middle fifth", "fourth fifth", "highest fifth")
# Numbers are cut coarsely for small groups, and finely for sharp patterns and for the tails.
_CUTS = np.arange(1, 6) / 6, np.array([0.005, 0.015, *np.arange(1, 32) / 32, 0.985, 0.995])
# A cell's share of a group is drawn towards the overall share, as if by this many rows.
_PRIOR_ROWS = 2.0
# Owners are people if they leave this share of a protected column's variety, and are this many.
_WITHIN_PEOPLE, _FEWEST_PEOPLE = 0.2, 30


class Disclosure(NamedTuple):
    """What some values say of each group of one protected column.

    Attributes:
        auc: The chance that they tell a member from someone else, on held-out rows.
        named: The share of the members whose value nearly nobody else has.
    """

    auc: Floats
    named: Floats


class ProtectedColumn:
    """The groups of a protected column, and folds that hold out whole people.

    Args:
        owners: Codes of rows that may be one person's. Whatever a person always has, such as a
            height, would otherwise seem to predict their group.

    Attributes:
        labels: The name of each group. There are none if no two are large enough to compare.
        luck: For each group, how far an AUC may stray by chance.
    """

    def __init__(self, values: Values, kind: Kind, owners: Sequence[Indices], seed: int) -> None:
        groups, self.labels = _groups_of(values, kind)
        self._rows = np.flatnonzero(groups >= 0)
        self._groups = groups = groups[self._rows]
        people = _people([each[self._rows] for each in owners], groups)
        count = people.max(initial=-1) + 1
        group_of = np.zeros(count, np.intp)
        group_of[people] = groups
        # Dealt in turn within each group, so that every fold has its share of a small one.
        order = np.lexsort((np.random.default_rng(seed).permutation(count), group_of))
        self._folds = (order.argsort() % _FOLDS)[people]
        members = np.bincount(group_of, minlength=len(self.labels)).clip(1)
        error = np.sqrt((1 / members + 1 / (count - members).clip(1)) / 12)
        self.luck: Floats = thresholds.EVIDENCE_OF_PROXY * error

    def disclosure(self, values: Values) -> Disclosure:
        if not self.labels:
            return Disclosure(np.empty(0), np.empty(0))
        return Disclosure(*np.max([*map(self._by_cells, _cells_of(values[self._rows]))], axis=0))

    def is_told(self, disclosure: Disclosure, auc: float) -> bool:
        """Whether some group is predicted this well, or many of its members are named outright."""
        is_strong = disclosure.auc >= np.maximum(auc, 0.5 + self.luck)
        return bool((is_strong | (disclosure.named >= thresholds.NAMED_MEMBERS)).any())

    def _by_cells(self, cells: Indices) -> Floats:
        """Rank each fold's cells by a group's share of them in the other folds."""
        shape = _FOLDS, len(self.labels), int(cells.max()) + 1
        places = np.ravel_multi_index((self._folds, self._groups, cells), shape)
        members = np.bincount(places, minlength=np.prod(shape)).reshape(shape)
        everyone = members.sum(axis=1, keepdims=True)
        others = everyone - members
        seen, seen_all = members.sum(axis=0) - members, everyone.sum(axis=0) - everyone
        usual = seen.sum(axis=2, keepdims=True) / seen_all.sum(axis=2, keepdims=True).clip(1)
        shares = (seen + _PRIOR_ROWS * usual) / (seen_all + _PRIOR_ROWS)
        right = np.zeros(shape[:2])
        for place in np.ndindex(right.shape):
            ranks = np.unique(shares[place], return_inverse=True)[1]
            inside, outside = (np.bincount(ranks, each[place]) for each in (members, others))
            right[place] = inside @ (outside.cumsum() - outside / 2)
        pairs = (members.sum(axis=2) * others.sum(axis=2)).sum(axis=0)
        auc = np.where(pairs > 0, right.sum(axis=0) / pairs.clip(1), 0.5)
        is_certain = 1 - shares < thresholds.DOUBT_LEFT * (1 - usual)
        # Among a large majority, a cell may lack outsiders merely by chance.
        is_certain &= seen_all * (1 - usual) >= _FEWEST_MEMBERS
        named = (members * is_certain).sum(axis=(0, 2)) / members.sum(axis=(0, 2))
        return np.array([auc.clip(0.5), named])


def _groups_of(values: Values, kind: Kind) -> tuple[Indices, list[str]]:
    """Each row's group, which is -1 where that is unknown, and the names of the groups."""
    column = pd.Series(values)
    distinct = column.nunique()
    if kind in (Kind.NUMBER, Kind.DATE) and distinct > _FEW_VALUES:
        fifths = np.ceil(5 * column.rank(pct=True)) - 1
        column = fifths.map(dict(enumerate(_FIFTHS)))
    elif values.dtype != object:
        column = column.map("{:.12g}".format, na_action="ignore")
    if distinct == 1:  # a box that is ticked or left empty
        column = column.astype(object).fillna("blank")
    counts = column.value_counts()
    common = counts.index[counts >= _FEWEST_MEMBERS][:_MOST_GROUPS]
    groups, labels = common.get_indexer(pd.Index(column)), list(common)
    is_rare = (groups < 0) & column.notna().to_numpy()
    if is_rare.sum() >= _FEWEST_MEMBERS:
        groups[is_rare] = len(labels)
        labels.append("rare values")
    return (groups, labels) if len(labels) > 1 else (np.full(len(values), -1), [])


def _people(owners: Sequence[Indices], groups: Indices) -> Indices:
    """The fewest owners that each stay in one group, or else a person for each row."""
    people = np.arange(len(groups))
    for codes in (group_codes([each]) for each in owners if len(groups)):
        alike = group_codes([codes, groups])
        within = 1 - np.mean(np.bincount(alike)[alike] / np.bincount(codes)[codes])
        overall = 1 - np.square(np.bincount(groups) / len(groups)).sum()
        if within < _WITHIN_PEOPLE * overall and _FEWEST_PEOPLE <= codes.max() < people.max():
            people = codes
    return people


def _cells_of(values: Values) -> Iterator[Indices]:
    """Ways to divide the rows by their values. Blanks are a cell of their own."""
    codes = group_codes([values])
    counts = np.bincount(codes)
    is_number = values.dtype != object and len(counts) > _FEW_VALUES
    # Whole numbers may be codes, such as those of districts.
    if not is_number or (len(counts) <= len(values) / 10 and not (values % 1 > 0).any()):
        yield group_codes([np.where(counts[codes] > 1, codes + 1, 0)])
    if is_number:
        is_blank = np.isnan(values)
        present = np.sort(values[~is_blank])
        for shares in _CUTS:
            cuts, times = np.unique(
                present[(shares * len(present)).astype(int)], return_counts=True
            )
            # A value that many rows have is cut off on both sides.
            cuts = np.union1d(cuts, np.nextafter(cuts[times > 1], np.inf))
            yield np.where(is_blank, 0, 1 + np.searchsorted(cuts, values, side="right"))


class Protection:
    """Judges columns and formulas on one set of rows, so that every fold of a search agrees.

    Args:
        data: The rows that `columns` describe.
        windows: What computes windows for those rows.
    """

    def __init__(
        self,
        columns: Mapping[str, ProtectedColumn],
        data: Dataset,
        folds: Folds,
        windows: WindowStore | None = None,
    ) -> None:
        self.columns, self._data, self._folds, self._windows = columns, data, folds, windows
        self._disclosures: dict[Formula, dict[str, Disclosure]] = {}
        self._verdicts: dict[Formula, str | None] = {}

    def reconstructed_by(self, formula: Formula) -> str | None:
        """The protected column that a column gives away, or that any step of a formula rebuilds."""
        steps = [part for part in walk(formula) if type(part) is not Column and inputs(part)]
        for step in steps or [formula]:
            if step not in self._verdicts:
                self._verdicts[step] = self._verdict(step)
            if name := self._verdicts[step]:
                return name
        return None

    def _verdict(self, formula: Formula) -> str | None:
        read = {fold(field.column) for each in windows_in([formula]) for field in each.fields}
        is_column = type(formula) is Column
        strong = thresholds.REVEALING_COLUMN if is_column else thresholds.REVEALING_FEATURE
        leaves = [part for part in walk(formula) if isinstance(part, Column)]
        for name, column in self.columns.items():
            if fold(name) in read:
                return name
            own = self._disclosure(formula)[name]
            alone = np.max([self._disclosure(leaf)[name].auc for leaf in leaves], axis=0)
            is_more = own.auc - alone > column.luck.clip(thresholds.MORE_THAN_INPUTS)
            if is_more.any() or column.is_told(own, strong):
                return name
        return None

    def _disclosure(self, formula: Formula) -> dict[str, Disclosure]:
        if formula not in self._disclosures:
            values = self.values(formula)
            found = {name: column.disclosure(values) for name, column in self.columns.items()}
            self._disclosures[formula] = found
        return self._disclosures[formula]

    def values(self, formula: Formula) -> Values:
        """A formula's values on these rows, cross-fitted if it uses the target."""
        data = self._data
        if self._windows and (windows := windows_in([formula])):
            found = {name: v[data.places] for name, v in self._windows.values(windows).items()}
            data = replace(data, columns={**data.columns, **found})
        inner = self._inner if uses_target(formula) else ()
        return training_values(*data.for_formula(formula), inner)

    @cached_property
    def _inner(self) -> list[Split]:
        return self._folds.cross_fitting(self._data)

    def table(self, named: Mapping[str, Formula | Values]) -> pd.DataFrame:
        """How well each formula, or each array of values on these rows, predicts each column.

        Returns:
            `name`, `protected`, the `group` that is most clearly told from the rest, and its `auc`.
        """
        rows = []
        for name, given in named.items():
            values = given if isinstance(given, np.ndarray) else self.values(given)
            for protected, column in self.columns.items():
                group, auc = None, np.nan
                if column.labels:
                    found = column.disclosure(values).auc
                    clearest = int(((found - 0.5) / column.luck).argmax())
                    is_sure = found > 0.5 + column.luck
                    best = int((found * is_sure).argmax()) if is_sure.any() else clearest
                    group, auc = column.labels[best], found[best]
                rows.append((name, protected, group, auc))
        return pd.DataFrame(rows, columns=PROXY_COLUMNS)
