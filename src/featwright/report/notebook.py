"""Show a plan in a few lines, at a Python prompt or in a notebook."""

from html import escape

import pandas as pd

from featwright.formulas import Column
from featwright.plan.model import short_formulas
from featwright.plan.value import KEPT, MODEL, STALE, PlanValue
from featwright.report.model import equation, price_verdict, promises, recipe_of
from featwright.report.wording import counted, percent, printable, saved_figures
from featwright.results import Validation


def as_text(plan: PlanValue) -> str:
    if plan.is_model:
        terms = (term.feature for term in recipe_of(plan).terms)
        lines = [f"  {f.name}" + f" = {f.formula}" * (type(f.formula) is not Column) for f in terms]
        title, *sentences = _about_model(plan)
        return "\n".join(map(printable, [title, *sentences[:2], *lines, *sentences[2:]]))
    lines = [f"  {feature.name} = {feature.formula}" for feature in plan.features]
    drops = [f"  drops {', '.join(plan.dropped)}"] if plan.dropped else []
    stale = [STALE[plan.status]] if plan.status in STALE else []
    return "\n".join(map(printable, [_title(plan), *lines, *drops, *stale]))


def as_html(plan: PlanValue) -> str:
    if plan.is_model:
        terms = [
            (f.name, str(f.formula), f.description, percent(importance), f"{stability:.0%}")
            for f, importance, stability in recipe_of(plan).terms
        ]
        title, *sentences = _about_model(plan)
        names = ["term", "formula", "meaning", "importance", "stability"]
        return notebook_html(title, sentences, pd.DataFrame(terms, columns=names))
    rows = [(f.name, str(f.formula), f.description, f.unit or "") for f in plan.features]
    table = pd.DataFrame(rows, columns=["feature", "formula", "meaning", "unit"])
    drops = f"It drops {', '.join(plan.dropped)}." if plan.dropped else ""
    return notebook_html(_title(plan), [_validation_sentence(plan), drops], table)


def notebook_html(title: str, sentences: list[str], table: pd.DataFrame) -> str:
    """Lay out a summary in the notebook's own style. The classes keep $ from starting maths."""
    paragraphs = "".join(f"<p>{escape(each)}</p>" for each in sentences if each)
    cells = table.to_html(index=False, border=0, justify="left") if len(table) else ""
    cells = cells.replace("<td>", '<td style="text-align: left">')
    head = f"<p><b>{escape(title)}</b></p>"
    return f'<div class="tex2jax_ignore mathjax_ignore">{head}{paragraphs}{cells}</div>'


def _about_model(plan: PlanValue) -> list[str]:
    verdict = price_verdict(plan)
    title = verdict.headline + (f" ({verdict.interval})" if verdict.interval else "")
    added = [f"It also gives {f.name} = {s}" for f, s in short_formulas(plan) if f.source != MODEL]
    return [title, verdict.evidence, equation(plan), *promises(plan), *added]


def _title(plan: PlanValue) -> str:
    return f"Plan of {counted(len(plan.features), 'feature')}, {plan.status}"


def _validation_sentence(plan: PlanValue) -> str:
    if (validation := saved_figures(plan, Validation)) and validation.kept:
        cut, rows = validation.error_cut, validation.rows
        beyond = " beyond the kept features" if any(f.source == KEPT for f in plan.features) else ""
        return f"The search cut the error by {cut:.1%}{beyond}, on {rows:,} rows that it never saw."
    return STALE.get(plan.status, "")
