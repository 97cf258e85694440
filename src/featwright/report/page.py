"""One page that needs no other file and no network."""

from dataclasses import dataclass, field
from os import PathLike
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from featwright import __version__
from featwright.atomic_write import atomic_path
from featwright.report import wording

_TEMPLATES = Environment(
    loader=PackageLoader("featwright.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def _breakable(name: str) -> Markup:
    """A long name wraps between its words."""
    return Markup("_<wbr>").join(name.split("_"))


_TEMPLATES.filters.update(
    number=wording.number, percent=wording.percent, counted=wording.counted, breakable=_breakable
)


@dataclass(frozen=True)
class Report:
    """A page that a notebook displays. `html` is its whole text."""

    html: str = field(repr=False)

    def save(self, path: str | PathLike[str]) -> None:
        """The file is whole or untouched, whatever happens."""
        with atomic_path(path) as draft:
            draft.write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        # In a frame, the notebook's styles and the report's cannot reach each other.
        return (
            f'<iframe srcdoc="{escape(self.html)}" sandbox="allow-scripts" '
            'title="Featwright report" style="width:100%;height:760px;border:0"></iframe>'
        )


def page_of(template: str, **values: Any) -> Report:
    return Report(_TEMPLATES.get_template(template).render(version=__version__, **values))
