"""Print a result, a plan or an evaluation. Users' words go in as `Text`, never as markup."""

from collections.abc import Iterable, Sequence

from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from featwright.data.set_aside import SET_ASIDE
from featwright.formulas import Column
from featwright.plan.model import scores_of, short_formulas
from featwright.plan.value import MODEL, Feature, PlanValue
from featwright.report.evaluation import Evaluation, evaluation_verdict, feature_rows
from featwright.report.model import effect_line, equation, price_verdict, promises, recipe_of
from featwright.report.wording import (
    GainVerdict,
    State,
    counted,
    number,
    percent,
    plan_verdict,
    printable,
    saved_figures,
    search_verdict,
)
from featwright.results import ModelResult, Result, Validation

_COLOURS: dict[State, str] = {
    "improved": "green",
    "probable": "yellow",
    "refused": "yellow",
    "nothing found": "default",
    "not validated": "yellow",
}
_MOST_MISSES = 3
_MOST_NAMES = 12


def print_result(result: Result, console: Console) -> None:
    """Print any leak, the verdict, the features, and then what else the search has to say."""
    plan = result.plan
    verdict = search_verdict(result)
    _print(
        console,
        _labelled([("Leak?", printable(leak)) for leak in result.leaks], "bold red"),
        _verdict(verdict),
        _features(plan.features, console.width),
        _labelled(
            [
                ("Nearest miss", _listed(result.nearest_miss, _MOST_MISSES, "\n")),
                ("Dropped", _listed(plan.dropped, _MOST_NAMES)),
                ("Set aside", _listed(_set_aside(plan), _MOST_NAMES, "\n")),
                ("Split", printable(result.split)),
                *(("Note", printable(note)) for note in result.notes),
                ("Searched", printable(_effort(result))),
            ]
        ),
    )


def print_model(result: ModelResult, console: Console) -> None:
    """Print any leak, the price, the terms, and then what else the fit has to say."""
    _print(
        console,
        _labelled([("Leak?", printable(leak)) for leak in result.leaks], "bold red"),
        *_model(result.plan),
        _labelled(
            [
                *_constraints(result.plan),
                ("Set aside", _listed(_set_aside(result.plan), _MOST_NAMES, "\n")),
                ("Split", printable(result.split)),
                *(("Note", printable(note)) for note in result.notes),
                ("Fitted", f"{_size(result)}, in {number(result.seconds, 2)} s"),
            ]
        ),
    )


def print_plan(plan: PlanValue, console: Console) -> None:
    """Print the verdict that a saved plan carries, its features, and the columns that they need."""
    tables = [link.name for link in plan.links.tables] if plan.links else []
    asked = plan.lineage and plan.lineage.asked
    if plan.is_model:
        parts = _model(plan)
    else:
        verdict = plan_verdict(plan, saved_figures(plan, Validation))
        parts = [_verdict(verdict), _features(plan.features, console.width)]
    _print(
        console,
        *parts,
        _labelled(
            [
                ("Target", printable(asked.target if asked else plan.target_name or "")),
                ("For", printable(asked.entity if asked else "")),
                ("Among", printable((asked and asked.among) or "")),
                ("Reads", _listed(plan.inputs)),
                ("Tables", _listed(tables)),
                ("Dropped", "" if plan.is_model else _listed(plan.dropped)),
                *(_constraints(plan) + _outputs(plan) if plan.is_model else ()),
            ]
        ),
    )


def print_evaluation(evaluation: Evaluation, console: Console) -> None:
    """Print the verdict, what each feature adds, and what has changed since training."""
    rows = feature_rows(evaluation)
    table = Table(*next(iter(rows), ()), box=None, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row.values()))
    notes = [
        ("Split", printable(evaluation.split)),
        ("Note", _listed(evaluation.notes, _MOST_NAMES, "\n")),
    ]
    _print(
        console, _verdict(evaluation_verdict(evaluation)), table if rows else None, _labelled(notes)
    )


def _model(plan: PlanValue) -> list[RenderableType | None]:
    """The price, the equation and the terms. The effects on several classes would be too many."""
    table, (score, *others) = _two_columns("dim", gap=1), scores_of(plan)
    for rank, (term, effect) in enumerate(
        zip(recipe_of(plan).terms, score.effects, strict=True), 1
    ):
        feature = term.feature
        lines = Text.assemble(
            (printable(feature.name), "bold cyan"),
            f"  importance {percent(term.importance)}, stability {term.stability:.0%}",
        )
        if type(feature.formula) is not Column:
            lines.append(f"\n= {printable(str(feature.formula))}\n")
            lines.append(printable(feature.description), "dim")
        if not others:
            lines.append(f"\n{printable(effect_line(effect.formula, plan))}")
        table.add_row(Text(f"{rank:>2}."), lines)
    sentence = Text(printable(equation(plan)))
    return [_verdict(price_verdict(plan)), sentence, table if table.row_count else None]


def _constraints(plan: PlanValue) -> list[tuple[str, str]]:
    protected = _listed(recipe_of(plan).protected)
    return [("Monotone", _listed(promises(plan), between="\n")), ("Protected", protected)]


def _outputs(plan: PlanValue) -> list[tuple[str, str]]:
    effects = [each.name for score in scores_of(plan) for each in score.effects]
    rest = [f.name for f in plan.features if f.source == MODEL and f.name not in effects]
    added = [f"{f.name} = {short}" for f, short in short_formulas(plan) if f.source != MODEL]
    gives = _listed([counted(len(effects), "column") + " for the terms", *rest])
    return [("Gives", gives), ("Added", _listed(added, between="\n"))]


def _set_aside(plan: PlanValue) -> list[str]:
    """List the columns that were set aside, with a line for each reason."""
    by_reason: dict[str, list[str]] = {}
    for spec in plan.schema:
        if spec.note.startswith(SET_ASIDE) and spec.name not in plan.inputs:
            by_reason.setdefault(spec.note.removeprefix(SET_ASIDE), []).append(spec.name)
    return [f"{_listed(names, _MOST_NAMES)}: {reason}" for reason, names in by_reason.items()]


def _print(console: Console, *parts: RenderableType | None) -> None:
    for position, part in enumerate(part for part in parts if part is not None):
        if position:
            console.line()
        for line in console.render_lines(part, pad=False):
            text = Text.assemble(*((piece.text, piece.style or "") for piece in line))
            text.rstrip()  # a table pads its cells, which shows in a log
            console.print(text)


def _verdict(verdict: GainVerdict) -> Group:
    headline = Text.assemble((verdict.headline, f"bold {_COLOURS[verdict.state]}"))
    if verdict.interval:
        headline.append(f" ({verdict.interval})")
    lines = filter(None, [printable(verdict.evidence), verdict.caveat])
    return Group(headline, *map(Text, lines))


def _features(features: Sequence[Feature], width: int) -> Table | None:
    table = _two_columns("dim", gap=1)
    for rank, feature in enumerate(features, 1):
        formula = printable(str(feature.formula))
        gap = " " if len(f"99. {feature.name} = {formula}") <= width else "\n"
        unit = f" [{feature.unit}]" if feature.unit else ""
        lines = Text.assemble(
            (printable(feature.name), "bold cyan"),
            f"{gap}= {formula}\n",
            (printable(feature.description + unit), "dim"),
        )
        table.add_row(Text(f"{rank:>2}."), lines)
    return table if features else None


def _labelled(rows: Iterable[tuple[str, str]], style: str = "bold") -> Table | None:
    table = _two_columns(style, gap=2)
    for label, text in rows:
        if text:
            table.add_row(Text(label), Text(text))
    return table if table.row_count else None


def _two_columns(label_style: str, gap: int) -> Table:
    table = Table.grid(padding=(0, gap))
    table.add_column(style=label_style, no_wrap=True)
    table.add_column(overflow="fold")
    return table


def _listed(names: Sequence[str], most: int | None = None, between: str = ", ") -> str:
    shown = [printable(name) for name in names[:most]]
    if len(shown) < len(names):
        shown.append(f"and {len(names) - len(shown):,} more")
    return between.join(shown)


def _size(result: Result | ModelResult) -> str:
    return f"{counted(result.rows, 'row')}, {counted(len(result.columns), 'column')}"


def _effort(result: Result) -> str:
    seconds = number(result.seconds, 2)
    return f"{_size(result)}, for {result.target} with {result.model}, in {seconds} s"
