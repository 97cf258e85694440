"""A database on the command line: opening it, drawing its links, and the command `check`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from featwright.atomic_write import check_output
from featwright.cli import options
from featwright.cli.console import literal, print_json, results
from featwright.cli.options import Many
from featwright.errors import InputError

if TYPE_CHECKING:
    from featwright.api.plan import Plan
    from featwright.api.question import Question
    from featwright.data.database import Database

CHECK_FAILED = 3


def check(
    plan: options.PlanFile,
    database: Annotated[str, typer.Argument(metavar="DATABASE", help=options.DATABASE_HELP)],
    as_of: options.AsOf = None,
    schema: options.DatabaseSchema = None,
    as_json: options.AsJson = False,
    operators: options.Operators = None,
) -> None:
    """Check a question's database for stale tables, broken keys and drift."""
    from rich.table import Table

    from featwright.data.database.opening import files_of

    check_output(None, [plan, *files_of(database)])
    loaded = options.load_plan(plan, operators)
    findings = loaded.check(open_database(database, schema) if schema else database, as_of)
    failed = int((~findings["ok"]).sum())
    if as_json:
        print_json({"ok": not failed, "findings": findings.to_dict("records")})
    else:
        table, console = Table.grid(padding=(0, 2)), results()
        for each in findings.itertuples():
            verdict = literal("ok", "green") if each.ok else literal("FAILED", "bold red")
            table.add_row(verdict, *map(literal, (each.check, each.subject, each.message)))
        console.print(table)
        count = len(findings)
        console.print(f"{failed} of {count} checks failed." if failed else f"All {count} passed.")
    if failed:
        raise typer.Exit(CHECK_FAILED)


def open_database(
    source: str, schema: str | None = None, links: Many = None, times: Many = None
) -> "Database":
    from featwright.data.database import Database

    def corrections(flag: str, items: Many, example: str) -> dict[str, str | None]:
        pairs = [item.partition("=") for item in items or ()]
        if odd := [name for name, _, value in pairs if not value]:
            raise InputError(f"{flag} takes a pair such as {example}, not {odd[0]!r}.")
        return {name: None if value.lower() == "none" else value for name, _, value in pairs}

    return Database(
        source,
        schema=schema,
        links=corrections("--link", links, "orders.buyer=customers.id"),
        times=corrections("--time-of", times, "orders=paid_at"),
    )


def question_of(plan: "Plan", source: str, *, only_new: bool) -> "Question":
    """Ask a plan's question again: at all cut-offs, or at those that are later than the fit's."""
    from featwright.api.question import Question
    from featwright.data.database import Database

    lineage = plan.lineage
    if not (lineage and (asked := lineage.asked)):
        raise InputError("The plan was not fitted on a question, so give a file of labelled rows.")
    database = Database.of(source, lineage.schema, asked.corrections)
    question = Question(database, asked.entity, asked.target, among=asked.among, every=asked.every)
    if not only_new:
        return question
    if (later := question.cutoffs[question.cutoffs > asked.last_cutoff]).empty:
        raise InputError(
            f"No label has been finished since those of the fit, whose last cut-off was "
            f"{asked.last_cutoff}. Until one is, use `featwright check`."
        )
    return Question(database, asked.entity, asked.target, among=asked.among, at=later)


def print_database(database: "Database", *, as_json: bool) -> None:
    """Draw each table, with its time, its links and all that is left out or in doubt."""
    from rich.tree import Tree

    if as_json:
        found: dict[str, Any] = {
            "tables": {name: table.size for name, table in database.catalog.items()},
            "links": database.links.to_dict("records"),
            "times": database.times,
            "doubts": database.dating.doubts,
            "overwritten": database.overwritten,
        }
        print_json(found)
        return
    console = results()
    for name, table in database.catalog.items():
        tree = Tree(literal(name, "bold").append(f"  {table.size:,} rows", "not bold"))
        for line, style in _about(database, name):
            tree.add(literal(line, style))
        console.print(tree)
    console.print("Correct a guess with --link or --time-of, or in a TOML file.", style="dim")


def _about(database: "Database", name: str) -> Iterator[tuple[str, str]]:
    if time := database.times.get(name):
        yield f"time: {time} ({'given' if name in database.dating.given else 'guessed'})", ""
    elif name in database.dating.doubts:
        yield database.dating.why_undated(name), "yellow"
    for key in (key for key in database.keys if key.table == name):
        parent = f"{key.parent}.{key.parent_column}"
        yield f"{key.column} → {parent} ({key.source}, {key.matched:.1%} match)", ""
    for reason in database.key_finder.unfollowed(name, database.keys):
        yield reason, "yellow"
    for column, why in database.dating.overwritten(name).items():
        yield f"{column} is left out as overwritten: {why}", "yellow"
