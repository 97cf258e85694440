"""Show a plan in a few lines, at a Python prompt or in a notebook."""

from html import escape

import pandas as pd

from featwright.plan.value import KEPT, STALE, PlanValue


def as_text(plan: PlanValue) -> str:
    lines = [f"  {feature.name} = {feature.formula}" for feature in plan.features]
    drops = [f"  drops {', '.join(plan.dropped)}"] if plan.dropped else []
    stale = [STALE[plan.status]] if plan.status in STALE else []
    return "\n".join([_title(plan), *lines, *drops, *stale])


def as_html(plan: PlanValue) -> str:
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


def _title(plan: PlanValue) -> str:
    noun = "feature" if len(plan.features) == 1 else "features"
    return f"Plan of {len(plan.features)} {noun}, {plan.status}"


def _validation_sentence(plan: PlanValue) -> str:
    cut, rows = plan.summary.get("error_cut"), plan.summary.get("rows")
    if plan.summary.get("kept") and isinstance(cut, float) and isinstance(rows, int):
        beyond = " beyond the kept features" if any(f.source == KEPT for f in plan.features) else ""
        return f"The search cut the error by {cut:.1%}{beyond}, on {rows:,} rows that it never saw."
    return STALE.get(plan.status, "")
