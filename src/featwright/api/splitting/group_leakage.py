"""Find the columns that say whose a row is. Rows of one owner leak into each other's folds."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from featwright.data.names import names_an_id
from featwright.formulas import group_codes
from featwright.kinds import Indices, Kind
from featwright.search.dataset import Dataset

_FEWEST_OWNERS = 20
# On average, a row must have this many others of its owner.
_FELLOWS = 0.5
# Rows of one owner agree on a column of the owner's this often, which allows for some typos.
_STEADY = 0.9
# Columns mark an owner if rows agree on all of them this many times as often as by chance.
_BEYOND_CHANCE = 5.0
# A column helps to tell owners apart if it goes with the others this many times beyond chance.
_LIFT = 2.0
_MAX_STARTS, _MAX_COLUMNS = 4, 60


class Owners(NamedTuple):
    """The columns that stay the same on all rows of an owner, and each row's owner."""

    columns: list[str]
    codes: Indices


def likely_owners(data: Dataset) -> Iterator[Owners]:
    """By a repeated id, or by details such as height and birthday that always come together.

    A plain category, such as a shop, is no owner: it has no details, and new rows share it.
    """
    names = sorted(
        data.columns.keys() - data.windows.keys(), key=lambda name: (not names_an_id(name), name)
    )[:_MAX_COLUMNS]
    codes = {name: group_codes([data.columns[name]]) for name in names}
    codes = {name: each for name, each in codes.items() if each.any() and _could_own(each)}
    rates = {name: _agreement(each) for name, each in codes.items()}
    seen: set[str] = set()
    for start in sorted(rates, key=lambda name: (not names_an_id(name), rates[name]))[:_MAX_STARTS]:
        if start not in seen:
            is_named = names_an_id(start) or _is_measurement(data, start)
            owners = codes[start] if is_named else _told_apart(codes[start], codes, rates)
            own = _agreement(owners)
            steady = [
                n for n in codes if _agreement(group_codes([owners, codes[n]])) > _STEADY * own
            ]
            has_details = own > _BEYOND_CHANCE * np.prod([rates[name] for name in steady])
            if owners.max() >= _FEWEST_OWNERS and (is_named or has_details):
                seen.update(steady)
                yield Owners(sorted(steady, key=lambda n: (not names_an_id(n), rates[n])), owners)


def entity_over_time(data: Dataset) -> str | None:
    """The id or category, if any, whose values have about one row at each of several times."""
    if data.times is None:
        return None
    names = [name for name in data.columns if data.kinds[name] in (Kind.CATEGORY, Kind.ID)]
    moments = group_codes([data.times]).max() + 1
    for name in sorted(names[:_MAX_COLUMNS], key=lambda name: not names_an_id(name)):
        codes = group_codes([data.columns[name]])
        is_entity = codes.max() >= _FEWEST_OWNERS or 2 * moments <= len(data) or names_an_id(name)
        is_once = group_codes([codes, data.times]).max() >= _STEADY * len(data)
        if is_entity and is_once and 0 < codes.max() < len(data) / 2:
            return name
    return None


def _told_apart(owners: Indices, codes: dict[str, Indices], rates: dict[str, float]) -> Indices:
    """Two people can share a height. A column that goes with it beyond chance tells them apart."""
    while True:
        finer = {name: group_codes([owners, each]) for name, each in codes.items()}
        kept = {name: _agreement(each) / _agreement(owners) for name, each in finer.items()}
        lifts = {n: kept[n] / rates[n] for n in kept if kept[n] < _STEADY and _could_own(finer[n])}
        if max(lifts.values(), default=0) < _LIFT:
            return owners
        owners = finer[max(lifts, key=lifts.__getitem__)]


def _agreement(codes: Indices) -> float:
    """How often two different rows have the same code."""
    counts = np.bincount(codes).astype(float)
    return float(counts @ (counts - 1)) / (len(codes) * (len(codes) - 1.0))


def _could_own(codes: Indices) -> bool:
    return _agreement(codes) * len(codes) >= _FELLOWS


def _is_measurement(data: Dataset, name: str) -> bool:
    """A number with many decimals would never repeat, unless it was measured once and copied."""
    values = data.columns[name]
    return (
        data.kinds[name] is Kind.NUMBER and np.mean(np.abs(values - values.round(4)) > 1e-9) > 0.5
    )
