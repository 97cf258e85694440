"""Find the columns that say whose a row is. Rows of one owner leak into each other's folds."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from featwright.data.names import names_an_id, words
from featwright.formulas import group_codes
from featwright.kinds import Indices, Kind, Values
from featwright.search.dataset import Dataset
from featwright.search.folds import Folds

_FEWEST_OWNERS = 15
# The share of rows that must have another of their owner: with an id, and with details alone.
_REPEATED_ID, _REPEATED_DETAILS = 0.25, 0.7
# Rows of one owner agree on a column of the owner's this often, which allows for some typos.
_STEADY = 0.9
# Columns mark an owner if rows agree on all of them this many times as often as by chance.
_BEYOND_CHANCE = 4.0
# A column helps to tell owners apart if it goes with the others this many times beyond chance.
_LIFT = 2.0
# Where one detail is blurred to twice its step, an owner's rows gain at most this factor of
# fellows. Rows that agree only because their columns are correlated gain twice as many.
_SHARP = 1.4
# A column whose order agrees this closely with another's is that one again, and no further detail.
_SAME_ORDER = 0.9
_MOST_ROWS, _MAX_STARTS, _MAX_COLUMNS = 4_000, 4, 40
_OWNER_WORDS = {
    *("account", "animal", "athlete", "author", "borrower", "buyer", "child", "client", "company"),
    *("cust", "customer", "device", "donor", "driver", "employee", "firm", "household"),
    *("individual", "machine", "member", "participant", "patient", "person", "pid", "player"),
    *("pupil", "respondent", "reviewer", "seller", "speaker", "student", "subj", "subject"),
    *("subscriber", "user", "username", "vehicle", "visitor", "worker", "writer"),
}
_KEY_WORDS = {"code", "key", "name", "no", "nr", "number", "ref"}
# New rows are in the same places and seasons, whatever details those have.
_SETTING_WORDS = {
    *("city", "country", "county", "district", "neighborhood", "neighbourhood", "postcode"),
    *("lat", "latitude", "lng", "lon", "long", "longitude", "region", "state", "zip", "zipcode"),
    *("date", "day", "hour", "month", "period", "time", "week", "year"),
}


def likely_owners(data: Dataset) -> Iterator[list[str]]:
    """List the sets of columns whose values may mark an owner, the likeliest first.

    That is a repeated id, or details such as height and birthday that always come together.
    A plain category, such as a shop, is no owner: it has no details, and new rows share it.
    """
    names = [name for name in data.columns if _SETTING_WORDS.isdisjoint(words(name))]
    keys = [name for name in names if names_an_owner(name) or data.kinds[name] is Kind.ID]
    repeated = (n for n in keys if _could_own(owner_codes([data.columns[n]]), _REPEATED_ID))
    yield from ([name] for name in islice(repeated, _MAX_STARTS))

    data = data.only([name for name in names if name not in keys][:_MAX_COLUMNS])
    sample = Folds().sample(data, _MOST_ROWS)
    rates = {n: _fellows(owner_codes([each])) / len(sample) for n, each in sample.columns.items()}
    rates = {name: rate for name, rate in rates.items() if 0.5 / len(data) < rate < 0.9}
    starts = (n for n in rates if rates[n] < 0.1 and data.kinds[n] is not Kind.DATE)
    for start in sorted(starts, key=rates.__getitem__)[:_MAX_STARTS]:
        if columns := _details_from(start, data.only(rates), rates):
            yield columns
            return


def owner_codes(keys: Sequence[Values]) -> Indices:
    """Number the owners that these columns mark. A row that is blank in all of them is its own."""
    is_blank = np.all([pd.isna(key) for key in keys], axis=0)
    return group_codes([*keys, np.cumsum(is_blank) * is_blank] if is_blank.any() else keys)


def entity_over_time(data: Dataset) -> str | None:
    """The id or category, if any, whose values have about one row at each of several times."""
    if data.times is None:
        return None
    labels = (Kind.CATEGORY, Kind.ID)
    names = [name for name in data.columns if data.kinds[name] in labels or names_an_owner(name)]
    moments = group_codes([data.times]).max() + 1
    for name in sorted(names[:_MAX_COLUMNS], key=lambda name: not names_an_owner(name)):
        codes = group_codes([data.columns[name]])
        is_entity = codes.max() >= 20 or 2 * moments <= len(data) or names_an_id(name)
        is_once = group_codes([codes, data.times]).max() >= _STEADY * len(data)
        if is_entity and is_once and 0 < codes.max() < len(data) / 2:
            return name
    return None


def names_an_owner(name: str) -> bool:
    said = set(words(name))
    return names_an_id(name) or bool(said & _OWNER_WORDS and said <= _OWNER_WORDS | _KEY_WORDS)


def _details_from(start: str, data: Dataset, rates: Mapping[str, float]) -> list[str] | None:
    """The columns that mark an owner together with this one, if any do.

    Args:
        rates: For each column, how often two rows agree on it.
    """
    places = pd.factorize(data.columns[start], sort=True)[0]
    blurred, share = (places + 2) // 2, min(_MOST_ROWS / len(data), 1.0)
    rows = np.flatnonzero(np.random.default_rng(0).random(blurred.max() + 1)[blurred] < share)
    if len(rows) < _FEWEST_OWNERS:
        return None
    sample = data.take(rows)
    alone = owner_codes([sample.columns[start]])
    if _repeated_share(alone) < _REPEATED_DETAILS:
        return None
    if _is_measurement(sample, start):
        return [start] if _could_own(alone, _REPEATED_DETAILS, share) else None
    # A detail keeps a good part of the rows that agree on this column together.
    codes = {name: owner_codes([values]) for name, values in sample.columns.items()}
    codes = {
        n: each
        for n, each in codes.items()
        if _repeated_share(group_codes([alone, each])) >= _REPEATED_DETAILS
    }
    columns = _told_apart(start, codes, rates)
    owners = group_codes([codes[name] for name in columns])
    if not _could_own(owners, _REPEATED_DETAILS, share):
        return None
    fellows = _fellows(owners)
    details = [
        name
        for name in codes
        if _fellows(group_codes([owners, codes[name]])) > _STEADY * fellows
        and not _is_same_order(sample.columns[name], places[rows])
        and name != start
    ]
    by_chance = len(data) * np.prod([rates[name] for name in (start, *details)])
    when_blurred = _fellows(group_codes([blurred[rows], *(codes[name] for name in details)]))
    is_owner = fellows > _BEYOND_CHANCE * by_chance and when_blurred < _SHARP * fellows
    return columns if is_owner else None


def _told_apart(start: str, codes: Mapping[str, Indices], rates: Mapping[str, float]) -> list[str]:
    """Add the columns that tell apart the owners who share a value of `start` by chance."""
    columns, owners = [start], codes[start]
    while True:
        finer = {name: group_codes([owners, each]) for name, each in codes.items()}
        kept = {name: _fellows(each) / _fellows(owners) for name, each in finer.items()}
        lifts = {
            name: kept[name] / rates[name]
            for name in kept
            if kept[name] < _STEADY and _repeated_share(finer[name]) >= _REPEATED_DETAILS
        }
        if max(lifts.values(), default=0) < _LIFT:
            return columns
        columns.append(max(lifts, key=lifts.__getitem__))
        owners = finer[columns[-1]]


def _fellows(codes: Indices) -> float:
    """How many other rows have a row's code, on average."""
    counts = np.bincount(codes).astype(float)
    return float(counts @ (counts - 1)) / len(codes)


def _repeated_share(codes: Indices) -> float:
    return float(np.mean(np.bincount(codes)[codes] > 1))


def _could_own(codes: Indices, repeated: float, sampled: float = 1.0) -> bool:
    """Whether so many rows have fellows, among many owners, of which these are a share."""
    are_many = _fellows(codes) * _FEWEST_OWNERS * sampled <= len(codes)
    return are_many and _repeated_share(codes) >= repeated


def _is_same_order(values: Values, places: Indices) -> bool:
    if values.dtype == object:
        return False
    ranks = [rankdata(np.nan_to_num(each)) for each in (values, places)]
    return all(map(np.ptp, ranks)) and abs(np.corrcoef(*ranks)[0, 1]) > _SAME_ORDER


def _is_measurement(data: Dataset, name: str) -> bool:
    """A number with many decimals would never repeat, unless it was measured once and copied.

    Those that are evenly spaced are counts that were rescaled.
    """
    values = data.columns[name]
    if data.kinds[name] is not Kind.NUMBER:
        return False
    distinct = np.unique(values[np.isfinite(values)])
    steps = np.diff(distinct)
    if len(steps) < 2 or np.mean(steps < 1.5 * steps.min()) > 0.2:
        return False
    return bool(np.mean(np.abs(distinct - distinct.round(4)) > 1e-9) > 0.5)
