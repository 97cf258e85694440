"""Test for columns that hold the future: summaries of events to date, and signs of a later date."""

from itertools import combinations

import numpy as np
import pandas as pd

from featwright.data.database.families import FEWEST_PARENTS, Family
from featwright.data.database.tables import Table
from featwright.formulas.operators.dates import DAY
from featwright.kinds import Floats, Indices, Kind

# A column is overwritten if a summary of all events orders the rows as it does but for this share
# of pairs, and the earlier events alone do so this much worse. A fixed trait gives about 1.4.
_DISCORD, _TIMES_WORSE = 0.1, 2.5
_PAIRS, _MOST_LEVELS, _FEWEST_UNUSUAL = 20_000, 10, 10
# A column may disagree with a date on this share of its filled rows, or of its blank ones.
_STRAYS = 0.1
_STATISTICS = {"latest": "last", "total": "sum", "mean": "mean", "top": "max"}


def summaries_to_date(
    table: Table, columns: list[str], family: Family, child: Table, born: Floats | None
) -> dict[str, str]:
    """The columns that agree with all of their row's events, and far less with the earlier half.

    A fixed trait, such as a customer's income, also goes with the events, but only loosely, and
    with either half of them about as well.

    Args:
        born: When each parent's row was added, if its table has a time.
    """
    ages = family.times - (family.first_times() if born is None else born)[family.owners]
    is_early = ~(ages > np.nanmedian(ages)) if not np.isnan(ages).all() else ages != 0
    if is_early.all() or len(family.parents) < FEWEST_PARENTS:
        return {}
    events = _event_columns(family, child)
    whole, early = (
        _Summaries(events[rows], family.owners[rows], len(family.parents), child.name)
        for rows in (slice(None), is_early)
    )
    found = {}
    for spec in (table.schema[name] for name in columns if table.schema[name].kind.usable):
        cells = pd.Series(spec.unchecked_values(family.parents.column(spec.name)))
        if spec.kind is Kind.DATE and _is_latest(cells.to_numpy(), family):
            found[spec.name] = f"it follows the latest time of {child.name} up to today"
            continue
        is_category = spec.kind is Kind.CATEGORY
        cells = pd.Series(pd.factorize(cells)[0]) if is_category else cells  # blanks get a code too
        if not _varies(cells) or (is_category and cells.nunique() > _MOST_LEVELS):
            continue
        now, before = (each.discords(cells, is_category) for each in (whole, early))
        if now.min() <= _DISCORD and before.min() > _TIMES_WORSE * now.min() + 0.01:
            found[spec.name] = f"it follows {now.idxmin()} up to today"
    return found


def signs_of(table: Table, date: str, columns: list[str], *, with_blanks: bool) -> dict[str, str]:
    """The columns that tell whether a date is filled, as `status` does of `cancelled_at`.

    Args:
        with_blanks: Whether to count those that are blank along with it, and could wait for it.
    """
    cells = {
        spec.name: pd.Series(spec.unchecked_values(table.spread.column(spec.name)))
        for spec in table.schema
        if spec.name == date or (spec.name in columns and spec.kind is not Kind.DATE)
    }
    filled = cells.pop(date).notna()
    allowed, found = _STRAYS * min(filled.sum(), (~filled).sum()), {}
    for name, values in cells.items() if _varies(filled) else ():
        if (values.notna() != filled).sum() <= allowed:
            tells = with_blanks
        elif values.nunique() <= _MOST_LEVELS:
            tells = pd.crosstab(pd.factorize(values)[0], filled).min(axis=1).sum() <= allowed
        else:
            tells = False
        if tells:
            found[name] = f"it tells whether {date} is filled, before that date has come"
    return found


def _varies(cells: pd.Series) -> bool:
    """Whether enough of the filled cells differ from the commonest."""
    return bool(cells.value_counts().iloc[1:].sum() >= _FEWEST_UNUSUAL)


def _is_latest(dates: Floats, family: Family) -> bool:
    """Whether it is the day of the latest event, for those who have had events on several days."""
    first, last = family.first_times(), np.full(len(dates), np.nan)
    np.fmax.at(last, family.owners, family.times)
    is_same = (np.abs(dates - last) < DAY)[(last - first > 2 * DAY) & ~np.isnan(dates)]
    return len(is_same) >= _FEWEST_UNUSUAL and bool(is_same.mean() > 0.5)


def _event_columns(family: Family, child: Table) -> pd.DataFrame:
    """The time and each column as numbers, and the products of a few, as of price and quantity."""
    columns, numbers = {"time": family.times}, []
    for spec in (each for each in child.schema if each.kind.usable):
        values = spec.unchecked_values(family.events.column(spec.name))
        columns[spec.name] = values if spec.numeric else pd.factorize(values)[0].astype(float)
        numbers += [spec.name] if spec.kind is Kind.NUMBER else []
    products = {f"{a} × {b}": columns[a] * columns[b] for a, b in combinations(numbers[:6], 2)}
    return pd.DataFrame(columns | products)


class _Summaries:
    """Counts, totals and the like of each parent's events, and how they order pairs of parents."""

    def __init__(self, events: pd.DataFrame, owners: Indices, count: int, table: str) -> None:
        groups = events.groupby(owners)
        found = {f"the number of {table}": groups.size().reindex(range(count), fill_value=0)}
        for word, statistic in _STATISTICS.items():
            values = groups.agg(statistic).reindex(range(count))
            values = values.fillna(0) if statistic == "sum" else values
            found |= {f"the {word} {name} of {table}": values[name] for name in values}
        self._ranks = pd.DataFrame(found).rank().astype(np.float32)
        self._has_events = np.isin(np.arange(count), owners)
        self._is_full = self._ranks.notna().all().to_numpy()
        self._pairs = np.random.default_rng(0).integers(count, size=(2, _PAIRS))
        self._orders = self._order(self._ranks.to_numpy())

    def discords(self, cells: pd.Series, is_category: bool) -> pd.Series:
        """Of the pairs that a column tells apart, the share that each summary orders otherwise.

        Categories take whichever order suits each summary best.
        """
        own = self._ranks.groupby(cells).transform("mean") if is_category else cells
        orders = self._order(own.to_numpy().reshape(len(cells), -1))
        is_compared = (np.abs(orders) == 1) & ~np.isnan(self._orders)
        agreement = np.nansum(orders * self._orders, axis=0) / is_compared.sum(axis=0).clip(1)
        # A mean of no events is blank, and the few parents that are left might agree by chance.
        is_telling = self._is_full | _varies(cells[self._has_events])
        return pd.Series(
            np.where(is_telling, (1 - np.abs(agreement)) / 2, 0.5), self._ranks.columns
        )

    def _order(self, values: Floats) -> Floats:
        return np.sign(values[self._pairs[0]] - values[self._pairs[1]]).astype(np.float32)
