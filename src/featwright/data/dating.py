"""Find out from a related table's rows when each of its cells became known."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime

import numpy as np
import pandas as pd

from featwright.data.calendar import midnight
from featwright.data.cells.dates import UNIX_SCALES, clock_and_offset
from featwright.data.column_spec import ColumnSpec
from featwright.data.links import DateOnly, Wait
from featwright.data.provenance import origins_of
from featwright.data.sources.base import FrameSource
from featwright.errors import InputError
from featwright.kinds import Kind, Values

# Midnight stands for "some time that day" if it is on this share of the rows, or on the smaller
# share and yet several times as common as any other time of day.
_MANY_MIDNIGHTS, _SOME_MIDNIGHTS, _TIMES_AS_COMMON = 0.3, 0.05, 3
# A column goes with a date if they are filled on the same rows, but for this share of the filled
# rows or of the blank ones, whichever are fewer.
_STRAY_ROWS = 0.1
_CELLS_FOR_A_ZONE = 50


def find_waits(
    rows: pd.DataFrame, specs: Sequence[ColumnSpec], exempt: Collection[str | None]
) -> Iterator[Wait]:
    """Find the columns that are unknown until a date: each date, and any filled along with it."""
    specs = [spec for spec in specs if spec.name not in exempt]
    dates = {s.name: pd.notna(_values(rows, s)) for s in specs if s.kind is Kind.DATE}
    yield from (Wait(name, name) for name in dates)
    sparse = {name: filled for name, filled in dates.items() if not filled.all()}
    for spec in specs if sparse else ():
        own = pd.notna(_values(rows, spec))
        for name, filled in sparse.items():
            allowed = _STRAY_ROWS * min(filled.sum(), (~filled).sum())
            if spec.name not in dates and (own != filled).sum() <= allowed:
                yield Wait(spec.name, name)


def find_date_only(rows: pd.DataFrame, spec: ColumnSpec, main_zone: str) -> DateOnly | None:
    """Whether many of a column's dates lack a time of day, in its own zone or the main table's."""
    times = _values(rows, spec)
    times = times[~np.isnan(times)]
    for zone in dict.fromkeys([spec.zone, main_zone]):
        shares = pd.Series(times - midnight(times, zone)).value_counts(normalize=True)
        share, others = shares.get(0.0, 0.0), shares.drop(0.0, errors="ignore")
        stands_out = share >= _SOME_MIDNIGHTS and share > _TIMES_AS_COMMON * others.max()
        if share >= _MANY_MIDNIGHTS or stands_out:
            return DateOnly(spec.name, zone, on_every_row=others.empty)
    return None


def check_zones(rows: FrameSource, ours: ColumnSpec, main: FrameSource, time: ColumnSpec) -> None:
    """Refuse a zone on only one of two times, since later rows could then count as earlier."""
    has, main_has = _has_zone(rows, ours), _has_zone(main, time)
    if {has, main_has} != {True, False}:
        return
    names = f"{ours.name!r} of {rows.label.replace('Table', 'table', 1)}", f"the time {time.name!r}"
    zoned, bare = names if has else names[::-1]
    raise InputError(
        f"There is a time zone on {zoned}, and none on {bare}, so it is not known which rows are "
        'earlier. Give both a zone, as with .dt.tz_localize("America/New_York") or an offset such '
        "as -05:00 in a file, or write both as local times with none."
    )


def _has_zone(rows: FrameSource, spec: ColumnSpec) -> bool | None:
    """Whether a column's times state a zone; None where they are blank, or are Unix times."""
    column = rows.column(spec.name).dropna()
    origin = origins_of(rows.frame).get(spec.name)
    if spec.zone or (origin and origin.zoned):
        return True
    if column.empty or spec.reading.notation in UNIX_SCALES:
        return None
    return any(map(_shows_zone, column.iloc[:: len(column) // _CELLS_FOR_A_ZONE + 1]))


def _shows_zone(cell: object) -> bool:
    if isinstance(cell, datetime):
        return cell.tzinfo is not None
    found = clock_and_offset(cell.strip()) if isinstance(cell, str) else None
    return found is not None and found[1] is not None


def _values(rows: pd.DataFrame, spec: ColumnSpec) -> Values:
    return spec.unchecked_values(rows[spec.cells_from])
