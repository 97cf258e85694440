"""Tell whether a related table still spells a condition's value as it did at fit."""

from dataclasses import replace

import pandas as pd

from featwright.data.cells.checks import RESPELT_SHARE, TELLING_ROWS
from featwright.data.cells.notations import loosened
from featwright.data.column_spec import ColumnSpec
from featwright.errors import InputError
from featwright.formulas.lookup import FEWEST_ROWS
from featwright.kinds import Indices, Kind, Values

_MOST_LEVELS = 20
# The levels are of use only if nearly every row has one of them.
_COVERED_SHARE = 0.99
# Fewer rows than this may lack a level by chance.
_ROWS_WITH_EVERY_LEVEL = 100


def with_levels(spec: ColumnSpec, rows: pd.DataFrame, keys: Indices) -> ColumnSpec:
    """Note a column's categories, if they are few. One that few keys have might name somebody."""
    if spec.kind is not Kind.CATEGORY or spec.numeric:
        return spec
    values = pd.Series(spec.unchecked_values(rows[spec.name]), dtype=object)
    seen = values.dropna().unique()
    if len(seen) > _MOST_LEVELS or len(set(map(loosened, seen))) < len(seen):
        return spec
    owners = pd.Series(keys).groupby(values).nunique()
    levels = tuple(owners.index[owners >= FEWEST_ROWS])
    is_covered = values.isin(levels).sum() >= _COVERED_SHARE * values.count()
    return replace(spec, levels=levels) if is_covered else spec


def check_level(label: str, spec: ColumnSpec, values: Values, level: str) -> None:
    """Refuse a column in which this category now has another spelling or another name."""
    counts = pd.Series(values, dtype=object).value_counts()
    own = counts.get(level, 0)
    if own and not spec.levels:
        return
    new = counts.drop([level, *spec.levels], errors="ignore")
    twins = new[new.index.map(loosened) == loosened(level)]
    is_renamed = level in spec.levels and not own and counts.sum() >= _ROWS_WITH_EVERY_LEVEL
    if twins.sum() >= (max(TELLING_ROWS, RESPELT_SHARE * own) if own else 1):
        found = f"spells {level!r} as {twins.index[0]!r}"
    elif is_renamed and new.sum() >= RESPELT_SHARE * counts.sum():
        found = f"no longer has {level!r}, and has the new value {new.index[0][:40]!r}"
    else:
        return
    raise InputError(
        f"{label} {found} in column {spec.name!r}, so a condition on {level!r} would miss its "
        "rows. Spell the values as the formula does, or fit again."
    )
