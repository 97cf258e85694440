"""A result, a plan or an evaluation on a console. All is `Text`, so none is read as markup."""

from collections.abc import Iterable, Sequence

from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from featwright.data.kind_guessing import PREFIX
from featwright.plan.value import Feature, PlanValue
from featwright.report.evaluation import Evaluation, feature_rows, verdict_after
from featwright.report.wording import (
    GainVerdict,
    State,
    counted,
    number,
    printable,
    saved_validation,
    verdict_of,
    verdict_on,
)
from featwright.results import Result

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
    """The verdict, any leak, the features, and then what else the search has to say."""
    plan = result.plan
    verdict = verdict_on(result)
    _print(
        console,
        _verdict(verdict),
        _labelled([("Leak?", printable(leak)) for leak in result.leaks], "bold red"),
        _features(plan.features, console.width),
        _labelled(
            [
                ("Nearest miss", _some(result.nearest_miss, _MOST_MISSES, "\n")),
                ("Dropped", _some(plan.dropped, _MOST_NAMES)),
                ("Set aside", _some(_set_aside(plan), _MOST_NAMES, "\n")),
                *(("Note", printable(note)) for note in result.notes),
                ("Searched", printable(_effort(result))),
            ]
        ),
    )


def print_plan(plan: PlanValue, console: Console) -> None:
    """The verdict that a saved plan carries, its features, and the columns that they need."""
    _print(
        console,
        _verdict(verdict_of(plan, saved_validation(plan))),
        _features(plan.features, console.width),
        _labelled(
            [
                ("Target", printable(plan.target_name or "")),
                ("Reads", _some(plan.inputs, len(plan.inputs))),
                ("Tables", ", ".join(map(printable, _tables(plan)))),
                ("Dropped", _some(plan.dropped, len(plan.dropped))),
            ]
        ),
    )


def print_evaluation(evaluation: Evaluation, console: Console) -> None:
    """The verdict, what each feature adds, and what has changed since training."""
    rows = feature_rows(evaluation)
    table = Table(*next(iter(rows), ()), box=None, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row.values()))
    notes = [("Note", _some(evaluation.notes, _MOST_NAMES, "\n"))]
    _print(console, _verdict(verdict_after(evaluation)), table if rows else None, _labelled(notes))


def _set_aside(plan: PlanValue) -> list[str]:
    """A line for each reason, which ends with any setting that would bring the column in."""
    by_reason: dict[str, list[str]] = {}
    for spec in plan.schema:
        if spec.note.startswith(PREFIX) and spec.name not in plan.inputs:
            by_reason.setdefault(spec.note.removeprefix(PREFIX), []).append(spec.name)
    return [f"{_some(names, _MOST_NAMES)}: {reason}" for reason, names in by_reason.items()]


def _tables(plan: PlanValue) -> list[str]:
    return [link.name for link in plan.links.tables] if plan.links else []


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
    lines = filter(None, [printable(verdict.evidence), verdict.caution])
    return Group(headline, *map(Text, lines))


def _features(features: Sequence[Feature], width: int) -> Table | None:
    table = _two_columns("dim", gap=1)
    for rank, feature in enumerate(features, 1):
        formula = printable(str(feature.formula))
        gap = " " if len(f"99. {feature.name} = {formula}") <= width else "\n"
        lines = Text.assemble(
            (printable(feature.name), "bold cyan"),
            f"{gap}= {formula}\n",
            (printable(_sentence(feature)), "dim"),
        )
        table.add_row(Text(f"{rank:>2}."), lines)
    return table if features else None


def _sentence(feature: Feature) -> str:
    unit = f" [{feature.unit}]" if feature.unit else ""
    return feature.description + unit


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


def _some(names: Sequence[str], most: int, between: str = ", ") -> str:
    rest = [f"and {len(names) - most:,} more"] if len(names) > most else []
    return between.join([*map(printable, names[:most]), *rest])


def _effort(result: Result) -> str:
    size = f"{counted(result.rows, 'row')}, {counted(len(result.columns), 'column')}"
    return f"{size}, for {result.target} with {result.model}, in {number(result.seconds, 2)} s"
