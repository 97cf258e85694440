"""A file of labelled rows, and any other tables, read for a plan that exists."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from featwright.api.plan import Plan
from featwright.api.question import Question
from featwright.cli.database import question_of
from featwright.cli.related import opened_files, other_files
from featwright.cli.roles import Roles
from featwright.data.database.opening import is_database
from featwright.data.files import ReadOptions
from featwright.data.read import read_file
from featwright.errors import InputError
from featwright.formulas.window import PAST


@dataclass(frozen=True)
class LaterTable:
    """`table` has all the file's columns, and `arguments` what `fit` and `evaluate` take.

    For a database, X is the plan's question, and there is neither a table nor y.
    """

    table: pd.DataFrame | None
    X: pd.DataFrame | Question
    y: pd.Series | None
    arguments: dict[str, Any]


def read_later_table(
    plan: Plan,
    file: str,
    reading: ReadOptions,
    target: str | None,
    groups: str | None,
    weights: str | None,
    exposure: str | None,
    past: Path | None,
    related: str | None,
    *,
    only_new: bool = False,
) -> LaterTable:
    """Read the file, or if it is a database, ask the plan's question of it.

    Args:
        only_new: For a database, whether to leave out the cut-offs of the fit.
    """
    if is_database(file):
        if exposure:
            raise InputError("A question's target covers one span on every row: no --exposure.")
        if target or groups or weights or past or related:
            raise InputError(
                "The plan's question brings its own rows and tables, so a database takes no "
                "--target, --groups, --weights, --past or --related."
            )
        return LaterTable(None, question_of(plan, file, only_new=only_new), None, {})
    if not (target := target or plan.target_name):
        raise InputError("The plan does not name its target. Give it with --target.")
    table = read_file(file, reading, plan.schema)
    if not exposure and plan.recipe and plan.recipe.exposure in table.columns:
        exposure = plan.recipe.exposure
    roles = Roles.of(table, target, groups, weights, None, exposure)
    tables = _tables(plan, other_files(plan, past, related), reading)
    arguments = roles.by_row(table) | {"tables": tables}
    return LaterTable(table, table.drop(columns=roles.target), table[roles.target], arguments)


def _tables(plan: Plan, files: dict[str, Path], reading: ReadOptions) -> dict[str, Any]:
    """Open the other tables. With no file for it, the past is the main file itself."""
    if plan.links is None:
        return {}
    links = tuple(link for link in plan.links.tables if link.name in files or link.name != PAST)
    return opened_files(replace(plan.links, tables=links), files, reading)
