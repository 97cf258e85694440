"""The report's charts, each narrow enough for a phone. Call them inside `svg.drawing()`."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, Formatter, MaxNLocator

from featwright.report.contents import FeatureSetRow, TargetProfile
from featwright.report.svg import ACCENT, DOUBT, GOOD, GREY, INK, MUTED, TINT, figure
from featwright.report.wording import Interval, percent, printable, shortened

WIDTH = 400


class _Ticks(Formatter):
    """25k for 25,000, but never 25m for 0.025, nor 2.02k for a year."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return EngFormatter(sep="")(x) if 1e4 <= abs(x) < 1e9 else f"{round(x, 12) + 0.0:g}"


def _as_percent(share: float, _position: float) -> str:
    return f"{round(100 * share, 10) + 0.0:g}%"


def _axes(height: float, left: float = 52, top: float = 26) -> tuple[Figure, Axes]:
    chart, bottom, right = figure(WIDTH, height), 42, 22
    box = (left / WIDTH, bottom / height, 1 - (left + right) / WIDTH, 1 - (bottom + top) / height)
    axes = chart.add_axes(box)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(_Ticks())
    return chart, axes


def _label(chart: Figure, axes: Axes, across: str, up: str) -> None:
    axes.set_xlabel(_fit(across))
    chart.text(0.005, 0.99, _fit(up), color=MUTED, va="top")
    axes.grid(axis="y")


def _fit(text: str, most: int = 46) -> str:
    return shortened(printable(text), most)


def interval(gain: Interval) -> Figure:
    chart, axes = _axes(116, left=22, top=4)
    colour = GOOD if gain.low > 0 else DOUBT
    low, high = min(gain.low, 0), max(gain.high, 0)
    axes.axvline(0, color=MUTED, linewidth=1, linestyle=(0, (3, 3)))
    axes.plot([gain.low, gain.high], [0, 0], color=colour, alpha=0.25, lw=14, solid_capstyle="butt")
    axes.plot(gain.cut, 0, "o", color=colour, markersize=10)
    axes.text(gain.cut, 0.42, percent(gain.cut), ha="center", color=colour, weight="bold", size=14)
    margin = 0.1 * (high - low)
    axes.set(xlim=(low - margin, high + margin), ylim=(-0.6, 1.1), yticks=[])
    axes.set_xlabel("Cut in error, with its 90% interval")
    axes.xaxis.set_major_formatter(_as_percent)
    return chart


def profile(shown: TargetProfile) -> Figure:
    return _by_band(shown) if shown.labels is None else _by_label(shown, shown.labels)


def _by_band(shown: TargetProfile) -> Figure:
    chart, axes = _axes(200)
    values = shown.bands["value"].to_numpy(float)
    axes.fill_between(values, shown.low, shown.high, color=TINT, linewidth=0)
    axes.plot(values, shown.bands["mean"], "o-", color=ACCENT, linewidth=1.8, markersize=4.5)
    _label(chart, axes, shown.feature, shown.measure)
    if shown.is_share:
        axes.yaxis.set_major_formatter(_as_percent)
    return chart


def _by_label(shown: TargetProfile, labels: Sequence[str]) -> Figure:
    chart, axes = _axes(70 + 20 * len(labels), left=150, top=8)
    rows = range(len(labels))
    axes.hlines(rows, shown.low, shown.high, color=TINT, linewidth=9)
    axes.plot(shown.bands["mean"], rows, "o", color=ACCENT, markersize=6)
    axes.set_yticks(rows, [_fit(label, 19) for label in labels])
    axes.set(ylim=(-0.7, len(labels) - 0.3), xlabel=_fit(shown.measure, 34))
    axes.grid(axis="x")
    if shown.is_share:
        axes.xaxis.set_major_formatter(_as_percent)
    return chart


def importance(table: pd.DataFrame) -> Figure:
    """Each name sits above its bar, where a long one has room."""
    chart = figure(WIDTH, 32 * len(table) + 4)
    axes = chart.add_axes((0.005, 0, 0.99, 1))
    colours = [ACCENT if generated else GREY for generated in table["generated"]]
    axes.barh(range(len(table)), table["share"], height=0.26, color=colours)
    end = table["share"].max()
    for row, (name, share) in enumerate(zip(table["name"], table["share"], strict=True)):
        axes.text(0, row - 0.28, _fit(name))
        axes.text(end, row - 0.28, percent(share), ha="right", color=MUTED)
    axes.set(xlim=(0, end), ylim=(len(table) - 0.7, -0.75))
    axes.set_axis_off()
    return chart


def front(sets: Sequence[FeatureSetRow], measure: str) -> Figure:
    chart, axes = _axes(250)
    for each in sorted(sets, key=lambda each: each.kept):
        fill, ink = (ACCENT, "white") if each.kept else (TINT, INK)
        circle = {"boxstyle": "circle,pad=0.3", "facecolor": fill, "edgecolor": "white"}
        place = each.readability, each.score
        axes.update_datalim([place])
        axes.text(*place, str(each.size), ha="center", va="center", color=ink, bbox=circle)
    axes.margins(0.12)
    axes.autoscale_view()
    axes.xaxis.set_major_formatter(_as_percent)
    _label(chart, axes, "Readability", measure)
    return chart


def curve(history: pd.DataFrame, measure: str) -> Figure:
    chart, axes = _axes(200)
    axes.step(history["evaluations"], history["score"], where="post", color=ACCENT, linewidth=1.8)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    _label(chart, axes, "Feature sets tried", measure)
    return chart
