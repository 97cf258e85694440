"""Infer a label span that the user did not give, from how long an entity's targets stay alike.

Weekly snapshots of "buys in the next 60 days" share most of those days with their neighbours. A
model that tells entities apart then seems to know the future, unless the folds leave that gap.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from featwright.api.splitting.value import Splitting
from featwright.data.timing import as_span
from featwright.formulas import group_codes
from featwright.kinds import Floats, Indices
from featwright.search.dataset import Dataset
from featwright.search.folds import Folds, time_blocks

_MOST_ROWS, _MOST_LAGS, _FEWEST_PAIRS = 60_000, 40, 50
_ROWS_OF_A_PERIOD, _OWNERS_OF_A_PERIOD = 20, 10
# Targets overlap if neighbours differ by less than this share of what distant rows do, and by so
# many standard errors less.
_ALIKE, _EVIDENCE = 0.9, 3.0
# A span beyond this share of the history cannot be told from a slow drift.
_SURELY_A_SPAN, _PERHAPS_A_SPAN = 1 / 3, 0.85
# A model learns fewer entities than this from their own column, so no feature gains by them.
_MANY_ENTITIES = 100


class Overlap(NamedTuple):
    """How long an entity's targets stay alike, and the longest lag at which that was measured."""

    span: float
    history: float


def with_inferred_gap(
    given: Splitting,
    entities: Mapping[tuple[str, ...], Indices],
    folds: Folds,
    *,
    is_date: bool,
    may_hold_out: bool,
) -> Splitting:
    """Leave a gap as long as the targets overlap, or else test on other entities.

    Args:
        entities: A code for each row, by the columns that say whose it is.
    """
    data = given.data
    found = {key: overlap_of(data, codes) for key, codes in entities.items()}
    overlaps = {key: each for key, each in found.items() if each}
    if not overlaps:
        return given
    key = max(overlaps, key=lambda key: overlaps[key].span)
    (span, history), count, name = overlaps[key], entities[key].max() + 1, ", ".join(key)
    if span > _SURELY_A_SPAN * history and name in data.usable and count < _MANY_ENTITIES:
        return given
    timing = replace(given.timing, label_span=as_span(span, is_date=is_date))
    advice = "give time and label_span (--time, --label-span) if you know better"
    has_room = replace(folds, timing=timing).can_split(data, np.arange(len(data)))
    if span <= _PERHAPS_A_SPAN * history and has_room and timing.label_span:
        return replace(given, timing=timing).because(
            f"each {name!r} keeps a like target for about {timing.label_span.phrase}, so that gap "
            f"was left: {advice}"
        )
    if not (may_hold_out and (owned := given.by_owner(key, entities[key]))):
        return given
    return owned.because(
        f"each {name!r} keeps a like target through most of the history, so none is in both a fit "
        f"and its test: {advice}"
    )


def overlap_of(data: Dataset, entities: Indices) -> Overlap | None:
    """Fit a variogram that rises in a straight line, and is flat from the span on."""
    lags, differences, pairs, step = _variogram(data, entities)
    if len(lags) < 3:
        return None
    fits = []
    for span in lags[1:]:
        design = np.column_stack([np.ones(len(lags)), np.minimum(lags / span, 1)])
        weights = np.sqrt(pairs)[:, None]
        (nugget, rise), *_ = np.linalg.lstsq(design * weights, differences * weights[:, 0])
        misfit = pairs @ (design @ [nugget, rise] - differences) ** 2
        fits.append((misfit, span, nugget + rise))
    _, span, sill = min(fits)
    if not differences[0] < sill * min(_ALIKE, 1 - _EVIDENCE * np.sqrt(2 / pairs[0])):
        return None
    # A step more, since the true curve bends before it is flat.
    return Overlap(float(span + 1) * step, float(lags[-1]) * step)


def _variogram(data: Dataset, entities: Indices) -> tuple[Floats, Floats, Floats, float]:
    """Lags in steps, the mean squared difference and the pairs at each, and the step's length."""
    assert data.times is not None
    rows = np.flatnonzero(entities % (len(data) // _MOST_ROWS + 1) == 0)
    rows = rows[np.lexsort((data.times[rows], entities[rows]))]
    times, owners = data.times[rows], entities[rows]
    y = data.truth[rows] if data.class_count else rankdata(data.truth[rows], axis=0)
    periods = time_blocks(times, max(len(rows) // _ROWS_OF_A_PERIOD, 1))
    if group_codes([periods, owners]).max() + 1 >= _OWNERS_OF_A_PERIOD * len(np.unique(periods)):
        # What all entities share is a season, and no overlap.
        y = y - pd.DataFrame(y).groupby(periods).transform("mean").to_numpy()
    gaps = np.diff(times)[np.diff(owners) == 0]
    if not (gaps > 0).any():
        return np.empty(0), np.empty(0), np.empty(0), 0.0
    step = float(np.median(gaps[gaps > 0]))
    offsets = np.geomspace(1, max(np.bincount(owners).max() - 1, 1), _MOST_LAGS).round()
    marks = np.unique(np.geomspace(1, max(np.ptp(times) / step, 1), _MOST_LAGS).round())
    totals, pairs = np.zeros(len(marks)), np.zeros(len(marks))
    for offset in np.unique(offsets).astype(int):
        lags = (times[offset:] - times[:-offset]) / step
        kept = (owners[offset:] == owners[:-offset]) & (lags > 0)
        places = np.searchsorted((marks[1:] + marks[:-1]) / 2, lags[kept])
        squares = ((y[offset:] - y[:-offset]) ** 2).sum(axis=1)[kept]
        totals += np.bincount(places, squares, len(marks))
        pairs += np.bincount(places, minlength=len(marks))
    enough = pairs >= _FEWEST_PAIRS
    return marks[enough], totals[enough] / pairs[enough], pairs[enough], step
