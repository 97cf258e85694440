"""Draw a readable model's curves and its calibration. `charts` says how these are called."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from featwright.kinds import Floats
from featwright.report.charts import (
    ACCENT,
    GREY,
    MUTED,
    as_percent,
    label_axes,
    new_axes,
    tick_text,
)
from featwright.report.model import date_of

COLOURS = (ACCENT, "#d1621b", "#17794c", "#a0399b", "#0f8f9c", "#7a5c22")
_BARS = 24
# Of the plot's height, for the bars of rows; of its width, for the blank.
_STRIP, _BESIDE = 0.16, 0.14
# An axis is compressed if the middle 80% of the rows would take less than this share of it.
_CROWDED = 0.25


class Line(NamedTuple):
    """One class's effects with their band: at each knot, and then for a blank."""

    colour: str
    effect: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Curve:
    """A term's effect against its value.

    Attributes:
        quantiles: Values that each stand for an equal share of the rows.
        least_span: Of the vertical axis, so that a small effect looks small.
        is_factor: Whether the effects are logarithms, and are shown as factors.
        zone: The time zone in which a date is shown.
    """

    across: str
    up: str
    knots: Floats
    lines: Sequence[Line]
    quantiles: Floats
    least_span: float
    has_blanks: bool
    is_factor: bool
    is_date: bool
    is_whole: bool
    zone: str | None = None


def curve(shown: Curve) -> Figure:
    """Plot each line in its band, over bars of where the rows lie."""
    chart, axes = new_axes(250)
    values = np.r_[shown.knots, shown.quantiles]
    low, high = values.min(), values.max()
    low, high = (low, high) if high > low else (low - 1, high + 1)
    place, is_compressed = _placing(shown, low, high)
    # A straight stretch bends on a compressed axis.
    stops = np.unique(np.r_[low, shown.knots, high])
    along = np.linspace(stops[:-1], stops[1:], 16 if is_compressed else 2).T.ravel()
    axes.axhline(0, color=MUTED, linewidth=0.8, linestyle=(0, (3, 3)))
    for colour, *nodes in shown.lines:
        effect, below, above = (np.interp(along, shown.knots, each[:-1]) for each in nodes)
        axes.fill_between(place(along), below, above, color=colour, alpha=0.15, linewidth=0)
        axes.plot(place(along), effect, color=colour, linewidth=1.8)
        axes.plot(place(shown.knots), nodes[0][:-1], "o", color=colour, markersize=4.5)
    ticks = _ticks(shown, low, high, place, is_compressed=is_compressed)
    if shown.has_blanks:
        ticks = {at: text for at, text in ticks.items() if at < 0.97} | {1 + _BESIDE: "blank"}
        for at, (colour, effect, below, above) in enumerate(shown.lines):
            x = 1 + _BESIDE + 0.015 * (at - (len(shown.lines) - 1) / 2)
            axes.vlines(x, below[-1], above[-1], color=colour, alpha=0.2, linewidth=8)
            axes.plot(x, effect[-1], "o", color=colour, markersize=4.5)
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.set_xlim(-0.04, 1.05 + _BESIDE * shown.has_blanks)
    _rows(axes, place(shown.quantiles))
    _vertical_scale(axes, shown)
    label_axes(chart, axes, shown.across + (", compressed scale" * is_compressed), shown.up)
    return chart


def _placing(shown: Curve, low: float, high: float) -> tuple[Callable[[Floats], Floats], bool]:
    """How a value becomes a place from 0 to 1, and whether that squeezes a long tail."""
    sizes = np.abs(shown.quantiles[shown.quantiles != 0])
    middle = np.ptp(np.quantile(shown.quantiles, [0.1, 0.9])) if len(sizes) else np.inf
    usual = float(np.median(sizes)) if len(sizes) else 0.0
    if shown.is_date or middle > _CROWDED * (high - low) or max(-low, high) < 8 * usual:
        return lambda x: (x - low) / (high - low), False
    first, last = np.arcsinh(np.array([low, high]) / (usual / 2))
    return lambda x: (np.arcsinh(x / (usual / 2)) - first) / (last - first), True


def _ticks(
    shown: Curve, low: float, high: float, place: Callable[[Floats], Floats], *, is_compressed: bool
) -> dict[float, str]:
    if shown.is_date and low > 2 and high < 9999:
        ends = (date_of(each, shown.zone).to_pydatetime() for each in (low, high))
        start, end = map(dates.date2num, ends)
        days = dates.AutoDateLocator(minticks=2, maxticks=5).tick_values(
            *dates.num2date([start, end])
        )
        moments = pd.DatetimeIndex(dates.num2date(days))
        form = "%Y" if moments.is_year_start.all() else "%Y-%m"
        form = form if moments.is_month_start.all() else "%Y-%m-%d"
        form = form if (moments == moments.normalize()).all() else "%d %b %H:%M"
        wanted = list(
            zip((np.asarray(days) - start) / (end - start), moments.strftime(form), strict=True)
        )
        room = 0.028 * len(wanted[0][1])
    else:
        if is_compressed:
            powers = 10.0 ** (np.ceil(np.log10(max(-low, high))) - np.arange(14))
            values = np.r_[0, powers, -powers, 3 * powers, -3 * powers]
        else:
            locator = MaxNLocator(5, steps=[1, 2, 5, 10], integer=shown.is_whole)
            values = np.asarray(locator.tick_values(low, high))
        wanted, room = list(zip(place(values), map(tick_text, values), strict=True)), 0.13
    ticks: dict[float, str] = {}
    for at, text in wanted:
        if -0.03 < at < 1.03 and all(abs(at - other) > room for other in ticks):
            ticks[float(at)] = text
    return ticks


def _rows(axes: Axes, places: Floats) -> None:
    at, counts = np.unique(places, return_counts=True)
    width = min(np.diff(at).min(initial=1), 1 / _BARS)
    if len(at) > _BARS:
        # Rounded values lie on a grid, and each bar must hold as many of its points as the next.
        width = width * np.ceil(1 / _BARS / width)
        counts = np.bincount(((places - at[0]) / width + 1e-6).astype(int))
        at = at[0] + width * (np.arange(len(counts)) + 0.4)
    heights = (_STRIP - 0.02) * counts / counts.max(initial=1)
    across = axes.get_xaxis_transform()
    axes.vlines(at, 0, heights, transform=across, color=GREY, alpha=0.6, lw=max(230 * width, 2))


def _vertical_scale(axes: Axes, shown: Curve) -> None:
    last = None if shown.has_blanks else -1
    low = min(0.0, *(line.low[:last].min() for line in shown.lines))
    high = max(0.0, *(line.high[:last].max() for line in shown.lines))
    span = max(high - low, shown.least_span) * 1.08 or 1.0
    low, high = (low + high - span) / 2, (low + high + span) / 2
    if shown.is_factor and span < 1.5:
        factors = np.asarray(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(*np.exp([low, high])))
        ticks = np.log(factors[factors > 0])
    elif shown.is_factor:
        step = np.log(2) if span < 4 else np.log(10) * np.ceil(span / 12)
        ticks = step * np.arange(-6, 7)
    else:
        ticks = np.asarray(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high))
    ticks = ticks[(ticks >= low) & (ticks <= high)]
    texts = [f"×{np.exp(each):.3g}" if shown.is_factor else tick_text(each) for each in ticks]
    axes.set_yticks(ticks, texts)
    axes.set_ylim(low - span * _STRIP / (1 - _STRIP), high)


def calibration(bands: Sequence[tuple[str, pd.DataFrame]], *, is_share: bool) -> Figure:
    """Plot what was observed against what was predicted, for each colour's bands of rows."""
    chart, axes = new_axes(290)
    for colour, table in bands:
        predicted, observed, margin = table["predicted"], table["observed"], 1.645 * table["error"]
        ends = (
            np.clip(end, 0, 1) if is_share else end
            for end in (observed - margin, observed + margin)
        )
        axes.vlines(predicted, *ends, color=colour, alpha=0.25, linewidth=6)
        axes.plot(predicted, observed, "o", color=colour, markersize=5)
    both = [*axes.get_xlim(), *axes.get_ylim()]
    limits = min(both), max(both)
    axes.plot(limits, limits, color=MUTED, linewidth=0.8, linestyle=(0, (3, 3)), zorder=0)
    axes.set(xlim=limits, ylim=limits)
    for axis in (axes.xaxis, axes.yaxis) if is_share else ():
        axis.set_major_formatter(as_percent)
    label_axes(chart, axes, "Predicted", "Observed")
    return chart
