"""One page that needs no other file and no network."""

from dataclasses import dataclass, field
from os import PathLike
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from featwright import __version__
from featwright.atomic_write import atomic_path
from featwright.pickling import Public
from featwright.report import charts, contents, decomposition, wording
from featwright.report.svg import drawing, inline
from featwright.report.wording import verdict_on
from featwright.results import Result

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
class Report(Public):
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


def render(result: Result) -> Report:
    verdict = verdict_on(result)
    cards, sets = contents.cards(result), contents.feature_sets(result)
    with drawing():
        drawn = _summary_charts(result, sets) | _feature_charts(result, cards)
        if links := result.plan.links:
            picture = decomposition.draw(decomposition.linked_tables(links))
            drawn["links"] = inline(picture, "links", "How the tables link")
        if gain := verdict.interval:
            drawn["interval"] = inline(charts.interval(gain), "interval", str(gain))
    return page_of(
        "report.html",
        result=result,
        verdict=verdict,
        metric_meaning=contents.ERRORS.get(result.metric),
        cards=cards,
        sets=sets,
        charts=drawn,
        columns=result.columns.to_dict("records"),
        queries=contents.queries(result.plan),
    )


def _summary_charts(result: Result, sets: list[contents.FeatureSetRow]) -> dict[str, Any]:
    measure, drawn = contents.measure(result), {}
    if len(leant_on := contents.importance(result)):
        drawn["importance"] = inline(charts.importance(leant_on), "importance", "Importance")
    if len(sets) > 1:
        drawn["front"] = inline(charts.front(sets, measure), "front", "Score against readability")
    if len(history := contents.history(result)) > 1:
        drawn["curve"] = inline(charts.curve(history, measure), "curve", "The best score so far")
    return drawn


def _feature_charts(result: Result, cards: list[contents.Card]) -> dict[str, Any]:
    trees = decomposition.trees(result.plan, result.decomposition)
    return {
        "profiles": [
            card.profile and inline(charts.profile(card.profile), f"f{n}", card.profile.reading)
            for n, card in enumerate(cards)
        ],
        "trees": [
            inline(decomposition.draw(tree), f"tree{n}", f"How {tree.label} is built")
            for n, tree in enumerate(trees)
        ],
    }
