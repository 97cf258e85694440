"""The report of a search."""

from typing import Any

from featwright.report import charts, contents, decomposition
from featwright.report.page import Report, page_of
from featwright.report.svg import drawing, inline
from featwright.report.verdict import verdict_on
from featwright.results import Result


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
