"""Draw the report's charts with Matplotlib, as SVG that sits in a page and fits a phone.

Call each chart's function, and `inline`, within `drawing()`.
"""

import io
import threading
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any
from xml.etree import ElementTree

import matplotlib.style
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from featwright.global_state import thread_warnings
from featwright.kinds import Values
from featwright.report.wording import Interval, number, percent, printable, shortened

INK, MUTED, FAINT, GREY = "#1c2433", "#5b6678", "#e6e9ef", "#a9b2c1"
ACCENT, TINT, GOOD, DOUBT = "#2f5fd0", "#dfe8fb", "#17794c", "#a86200"

_STYLE: dict[str, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "featwright",
    "text.parse_math": False,
    "font.size": 12,
    "font.sans-serif": ["DejaVu Sans"],
    "text.color": INK,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "ytick.major.size": 0,
}
# Matplotlib takes some settings only from its one shared table, so reports draw in turn.
_DRAWING = threading.Lock()
_POINTS_PER_INCH = 72
_WIDTH = 400

# A tree's row, the gap between its levels, a node's padding and one letter, in pixels.
_ROW, _GAP, _PADDING, _LETTER = 28, 26, 6, 7.3
# Fill, outline and text.
_NODE_COLOURS = {
    "column": (FAINT, FAINT, INK),
    "step": ("white", GREY, INK),
    "feature": (ACCENT, ACCENT, "white"),
}


@dataclass(frozen=True)
class TargetProfile:
    """The target against a feature. `labels` name the bands, unless they lie along a scale."""

    feature: str
    measure: str
    is_share: bool
    bands: pd.DataFrame
    labels: list[str] | None
    low: Values
    high: Values

    @property
    def summary(self) -> str:
        spell = percent if self.is_share else number
        least, most = spell(self.bands["mean"].min()), spell(self.bands["mean"].max())
        return f"{self.measure} runs from {least} to {most} across this feature’s values."


@dataclass(frozen=True)
class FeatureSetRow:
    """One set of features on the front of score against readability."""

    score: float
    readability: float
    size: int
    dropped: int
    kept: bool


@dataclass(frozen=True)
class Node:
    """A box in a tree, with the `parts` that feed it. Its `role` is a key of `_NODE_COLOURS`."""

    label: str
    role: str
    parts: tuple["Node", ...] = ()

    @property
    def text(self) -> str:
        return shortened(printable(self.label), 34)

    @property
    def width(self) -> float:
        letters = sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in self.text)
        return letters * _LETTER + 2 * _PADDING

    @property
    def left(self) -> float:
        return max((part.left + part.width + _GAP for part in self.parts), default=0.0)

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts) or 1


@contextmanager
def drawing() -> Iterator[None]:
    """Apply the report's style, and put the user's back afterwards."""
    # Matplotlib warns of glyphs that it lacks, but the browser draws the text in its own fonts.
    with (
        _DRAWING,
        matplotlib.style.context(["default", _STYLE]),
        thread_warnings("ignore", UserWarning),
    ):
        yield


def inline(chart: Figure, key: str, label: str) -> Markup:
    """Turn a chart into SVG. `key` must be unique in the page. `label` is for screen readers."""
    buffer = io.StringIO()
    chart.savefig(buffer, format="svg", transparent=True)
    root = ElementTree.fromstring(buffer.getvalue())
    for element in root.iter():
        element.tag = _without_namespace(element.tag)
        element.attrib = dict(
            _with_unique_id(_without_namespace(name), value, key) for name, value in element.items()
        )
    for parent in list(root.iter()):
        # Matplotlib's style sheet would apply to the whole page.
        parent[:] = [child for child in parent if child.tag not in ("style", "metadata")]
    root.attrib |= {side: root.attrib[side].removesuffix("pt") for side in ("width", "height")}
    root.attrib |= {"role": "img", "aria-label": label}
    return Markup(ElementTree.tostring(root, encoding="unicode"))


def _without_namespace(name: str) -> str:
    return name.rpartition("}")[2]


def _with_unique_id(name: str, value: str, key: str) -> tuple[str, str]:
    if name == "id":
        return name, f"{key}-{value}"
    return name, value.replace("#", f"#{key}-") if name in ("href", "clip-path") else value


def interval(gain: Interval, measure: str = "Cut in error", colour: str = "") -> Figure:
    """Plot a share of the error within its interval. By default, a clear gain is green."""
    chart, axes = new_axes(116, left=22, top=4)
    colour = colour or (GOOD if gain.low > 0 else DOUBT)
    low, high = min(gain.low, 0), max(gain.high, 0)
    axes.axvline(0, color=MUTED, linewidth=1, linestyle=(0, (3, 3)))
    axes.plot([gain.low, gain.high], [0, 0], color=colour, alpha=0.25, lw=14, solid_capstyle="butt")
    axes.plot(gain.cut, 0, "o", color=colour, markersize=10)
    axes.text(gain.cut, 0.42, percent(gain.cut), ha="center", color=colour, weight="bold", size=14)
    margin = 0.1 * (high - low)
    axes.set(xlim=(low - margin, high + margin), ylim=(-0.6, 1.1), yticks=[])
    axes.set_xlabel(f"{measure}, with its 90% interval")
    axes.xaxis.set_major_formatter(as_percent)
    return chart


def profile(shown: TargetProfile) -> Figure:
    """Plot the target against one feature."""
    return _by_band(shown) if shown.labels is None else _by_label(shown, shown.labels)


def _by_band(shown: TargetProfile) -> Figure:
    chart, axes = new_axes(200)
    values = shown.bands["value"].to_numpy(float)
    axes.fill_between(values, shown.low, shown.high, color=TINT, linewidth=0)
    axes.plot(values, shown.bands["mean"], "o-", color=ACCENT, linewidth=1.8, markersize=4.5)
    label_axes(chart, axes, shown.feature, shown.measure)
    if shown.is_share:
        axes.yaxis.set_major_formatter(as_percent)
    return chart


def _by_label(shown: TargetProfile, labels: Sequence[str]) -> Figure:
    chart, axes = new_axes(70 + 20 * len(labels), left=150, top=8)
    rows = range(len(labels))
    axes.hlines(rows, shown.low, shown.high, color=TINT, linewidth=9)
    axes.plot(shown.bands["mean"], rows, "o", color=ACCENT, markersize=6)
    axes.set_yticks(rows, [_caption(label, 19) for label in labels])
    axes.set(ylim=(-0.7, len(labels) - 0.3), xlabel=_caption(shown.measure, 34))
    axes.grid(axis="x")
    if shown.is_share:
        axes.xaxis.set_major_formatter(as_percent)
    return chart


def importance(table: pd.DataFrame) -> Figure:
    """Plot each input's share as a bar, with its name above, where a long one has room."""
    chart = _figure(_WIDTH, 32 * len(table) + 4)
    axes = chart.add_axes((0.005, 0, 0.99, 1))
    colours = [ACCENT if generated else GREY for generated in table["generated"]]
    axes.barh(range(len(table)), table["share"], height=0.26, color=colours)
    end = table["share"].max()
    for row, (name, share) in enumerate(zip(table["name"], table["share"], strict=True)):
        axes.text(0, row - 0.28, _caption(name))
        axes.text(end, row - 0.28, percent(share), ha="right", color=MUTED)
    axes.set(xlim=(0, end), ylim=(len(table) - 0.7, -0.75))
    axes.set_axis_off()
    return chart


def front(sets: Sequence[FeatureSetRow], measure: str) -> Figure:
    """Plot each set of features by its readability and score."""
    chart, axes = new_axes(250)
    for each in sorted(sets, key=lambda each: each.kept):
        fill, ink = (ACCENT, "white") if each.kept else (TINT, INK)
        circle = {"boxstyle": "circle,pad=0.3", "facecolor": fill, "edgecolor": "white"}
        place = each.readability, each.score
        axes.update_datalim([place])
        axes.text(*place, str(each.size), ha="center", va="center", color=ink, bbox=circle)
    axes.margins(0.12)
    axes.autoscale_view()
    axes.xaxis.set_major_formatter(as_percent)
    label_axes(chart, axes, "Readability", measure)
    return chart


def curve(history: pd.DataFrame, measure: str) -> Figure:
    """Plot the best score so far against the number of sets tried."""
    chart, axes = new_axes(200)
    axes.step(history["evaluations"], history["score"], where="post", color=ACCENT, linewidth=1.8)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    label_axes(chart, axes, "Feature sets tried", measure)
    return chart


def tree(root: Node) -> Figure:
    """Draw a tree from its leaves on the left to its root on the right."""
    width, height = root.left + root.width + 4, root.rows * _ROW
    chart = _figure(width, height)
    axes = chart.add_axes((0, 0, 1, 1), xlim=(-2, width - 2), ylim=(root.rows - 0.5, -0.5))
    axes.set_axis_off()
    _draw_node(axes, root, count())
    return chart


def _draw_node(axes: Axes, node: Node, free_rows: Iterator[int]) -> float:
    """Draw a node and its parts, and return its row."""
    rows = [_draw_node(axes, part, free_rows) for part in node.parts]
    row = (rows[0] + rows[-1]) / 2 if rows else next(free_rows)
    for part, start in zip(node.parts, rows, strict=True):
        across = [part.left + part.width / 2, *[node.left - _GAP / 2] * 2, node.left + _PADDING]
        axes.plot(across, [start, start, row, row], color=GREY, linewidth=1.2)
    fill, outline, ink = _NODE_COLOURS[node.role]
    axes.text(
        node.left + node.width / 2,
        row,
        node.text,
        ha="center",
        va="center",
        family="DejaVu Sans Mono",
        color=ink,
        bbox={"boxstyle": "round,pad=0.4", "facecolor": fill, "edgecolor": outline},
    )
    return row


def tick_text(x: float, _position: float = 0) -> str:
    """Write 25k for 25,000, but never 25m for 0.025, nor 2.02k for a year."""
    return EngFormatter(sep="")(x) if 1e4 <= abs(x) < 1e9 else f"{round(x, 12) + 0.0:g}"


def as_percent(share: float, _position: float) -> str:
    return f"{round(100 * share, 10) + 0.0:g}%"


def _figure(width: float, height: float) -> Figure:
    """Make a figure whose points are the page's pixels."""
    return Figure(figsize=(width / _POINTS_PER_INCH, height / _POINTS_PER_INCH))


def new_axes(height: float, left: float = 52, top: float = 26) -> tuple[Figure, Axes]:
    chart, bottom, right = _figure(_WIDTH, height), 42, 22
    box = (left / _WIDTH, bottom / height, 1 - (left + right) / _WIDTH, 1 - (bottom + top) / height)
    axes = chart.add_axes(box)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(tick_text)
    return chart, axes


def label_axes(chart: Figure, axes: Axes, across: str, up: str) -> None:
    axes.set_xlabel(_caption(across))
    chart.text(0.005, 0.99, _caption(up), color=MUTED, va="top")
    axes.grid(axis="y")


def _caption(text: str, most: int = 46) -> str:
    return shortened(printable(text), most)
