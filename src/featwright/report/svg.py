"""Matplotlib figures as SVG that can sit in a page beside other figures."""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from xml.etree import ElementTree

import matplotlib.style
from markupsafe import Markup
from matplotlib.figure import Figure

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


@contextmanager
def drawing() -> Iterator[None]:
    """The report's style in place of the user's, which is put back afterwards."""
    with _DRAWING, matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser draws the text, in fonts that have the glyphs.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def figure(width: float, height: float) -> Figure:
    """A figure whose points are the page's pixels."""
    return Figure(figsize=(width / _POINTS_PER_INCH, height / _POINTS_PER_INCH))


def inline(chart: Figure, key: str, label: str) -> Markup:
    """`key` starts every id, and must be unique in the page. `label` is for screen readers."""
    buffer = io.StringIO()
    chart.savefig(buffer, format="svg", transparent=True)
    root = ElementTree.fromstring(buffer.getvalue())
    for element in root.iter():
        element.tag = _local(element.tag)
        element.attrib = dict(_keyed(_local(name), value, key) for name, value in element.items())
    for parent in list(root.iter()):
        # Matplotlib's style sheet would apply to the whole page.
        parent[:] = [child for child in parent if child.tag not in ("style", "metadata")]
    root.attrib |= {side: root.attrib[side].removesuffix("pt") for side in ("width", "height")}
    root.attrib |= {"role": "img", "aria-label": label}
    return Markup(ElementTree.tostring(root, encoding="unicode"))


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _keyed(name: str, value: str, key: str) -> tuple[str, str]:
    if name == "id":
        return name, f"{key}-{value}"
    return name, value.replace("#", f"#{key}-") if name in ("href", "clip-path") else value
