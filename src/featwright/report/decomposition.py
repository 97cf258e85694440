"""The decomposition graph, drawn as one tree for each feature so that no two lines cross."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from featwright.data.links import Links
from featwright.formulas import Column, Constant, calls, titles
from featwright.formulas.naming import window_label
from featwright.plan.value import PlanValue
from featwright.report.svg import ACCENT, FAINT, GREY, INK, figure
from featwright.report.wording import printable, shortened
from featwright.results import Edge

_ROW, _GAP, _PADDING, _LETTER = 28, 26, 6, 7.3
# Fill, outline and text.
_COLOURS = {
    "column": (FAINT, FAINT, INK),
    "step": ("white", GREY, INK),
    "feature": (ACCENT, ACCENT, "white"),
}


@dataclass(frozen=True)
class Node:
    label: str
    role: str
    parts: tuple["Node", ...] = ()

    @property
    def text(self) -> str:
        return shortened(printable(self.label), 34)

    @property
    def width(self) -> float:
        letters = sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in self.text)
        return letters * _LETTER + 2 * _PADDING

    @property
    def left(self) -> float:
        return max((part.left + part.width + _GAP for part in self.parts), default=0.0)

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts) or 1


def trees(plan: PlanValue, steps: Sequence[Edge]) -> list[Node]:
    """A feature that another is built on appears there by name."""
    named = {str(each.formula): each.name for each in plan.features}
    columns = {str(Column(name)): title for name, title in titles(plan.schema.names).items()}
    columns |= {window.name: window_label(window) for window in plan.windows}
    arguments = {str(call): call.args for each in plan.features for call in calls(each.formula)}

    def made(formula: str, above: frozenset[str]) -> Node:
        into = [step for step in steps if step.target == formula and step.source not in above]
        if not into:
            return Node(columns.get(formula, formula), "column")
        parts = tuple(part(step.source, above | {formula}) for step in into)
        constants = [str(arg) for arg in arguments.get(formula, ()) if isinstance(arg, Constant)]
        operator = into[0].operator.replace("_", " ")
        if operator in ("add", "multiply") and not constants:  # a long sum is one step
            parts = tuple(p for each in parts for p in _inputs_of(each, operator))
        return Node(
            f"{operator} ({', '.join(constants)})" if constants else operator, "step", parts
        )

    def part(formula: str, above: frozenset[str]) -> Node:
        return Node(named[formula], "feature") if formula in named else made(formula, above)

    return [Node(name, "feature", (made(text, frozenset()),)) for text, name in named.items()]


def linked_tables(links: Links, parent: str | None = None) -> Node:
    """The main table at the root, and each other one behind the step that joins it."""
    joins = []
    for link in (each for each in links.tables if each.parent == parent):
        how = "look up" if link.is_lookup else "earlier rows" if link.time else "rows"
        keys = ", ".join(key.ours for key in link.keys)
        joins.append(
            Node(f"{how} by {keys}" if keys else how, "step", (linked_tables(links, link.name),))
        )
    return Node(parent or "main table", "column" if parent else "feature", tuple(joins))


def _inputs_of(node: Node, operator: str) -> tuple[Node, ...]:
    return node.parts if (node.role, node.label) == ("step", operator) else (node,)


def draw(tree: Node) -> Figure:
    width, height = tree.left + tree.width + 4, tree.rows * _ROW
    chart = figure(width, height)
    axes = chart.add_axes((0, 0, 1, 1), xlim=(-2, width - 2), ylim=(tree.rows - 0.5, -0.5))
    axes.set_axis_off()
    _place(axes, tree, count())
    return chart


def _place(axes: Axes, node: Node, free_rows: Iterator[int]) -> float:
    rows = [_place(axes, part, free_rows) for part in node.parts]
    row = (rows[0] + rows[-1]) / 2 if rows else next(free_rows)
    for part, start in zip(node.parts, rows, strict=True):
        across = [part.left + part.width / 2, *[node.left - _GAP / 2] * 2, node.left + _PADDING]
        axes.plot(across, [start, start, row, row], color=GREY, linewidth=1.2)
    fill, outline, ink = _COLOURS[node.role]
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
