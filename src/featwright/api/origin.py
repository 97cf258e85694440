"""Fill in a task's settings from a question, or from a database that is given as `related`."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeGuard

import pandas as pd

from featwright.api.cutoffs import later_by
from featwright.api.main_table import S
from featwright.api.settings import Settings, as_list
from featwright.api.stored_target import tables_with_target
from featwright.data.database import Database
from featwright.data.database.neighbours import Neighbours
from featwright.errors import InputError
from featwright.formulas import Formula
from featwright.plan.lineage import AS_OF, Lineage
from featwright.plan.value import PlanValue

if TYPE_CHECKING:
    from featwright.api.question import Question


@dataclass(frozen=True)
class Origin:
    """The database that a task's other tables are in.

    Attributes:
        notes: What the user should know of its cut-offs, and of all that is left out.
        formulas: Those that the question offers to a search, beside the user's own.
        latest: The rows at the moment when the last label was finished, much as they are today.
        sampled: The question, if the task has only some of its rows.
    """

    database: Database
    lineage: Lineage
    notes: tuple[str, ...]
    formulas: tuple[Formula, ...] = ()
    latest: pd.DataFrame | None = None
    sampled: "Question | None" = None


def is_question(X: object) -> TypeGuard["Question"]:
    """Tell without importing `Question`, whose SQL library a fit on a table does not need."""
    module = sys.modules.get("featwright.api.question")
    return module is not None and isinstance(X, module.Question)


def from_question(
    settings: S, question: "Question", plans: Sequence[PlanValue], *, is_alone: bool
) -> tuple[S, pd.DataFrame, pd.Series, Origin]:
    """The settings, X and y that a question stands for.

    Args:
        is_alone: Whether it came without a target, groups or weights.
    """
    own = ("time", "label_span", "horizon", "past", "related")
    given = [name for name in own if getattr(settings, name) is not None]
    if given or not is_alone:
        raise InputError(
            f"A question brings its own rows and tables, so it takes no "
            f"{given[0] if given else 'y, groups or weights'}. To set those yourself, fit on its "
            "training_rows(), with related=database."
        )
    X, y, share = question.sampled_rows()
    notes = list(question.notes())
    if share < 1:
        notes.append(f"Fitted on a sample of {share:.2%} of the entities, with {len(X):,} rows.")
    kind = "classification" if question.is_condition else "regression"
    settings = replace(
        settings,
        task=kind if settings.task == "auto" else settings.task,
        time=AS_OF.name,
        label_span=str(question.label_span).strip('"'),
    )
    if not plans or isinstance(settings, Settings):  # a plan reads its columns as it always has
        ids = {name: {"kind": "id"} for name in question.population.personal}
        settings = replace(
            settings,
            related=question.neighbours.related(in_utc=True),
            ignore=[*as_list(settings.ignore), question.population.key],
            columns={AS_OF.name: {"kind": "date"}, **ids, **(settings.columns or {})},
        )
    offered = tuple(question.past_targets)
    if isinstance(settings, Settings):
        settings = replace(settings, formulas=[*as_list(settings.formulas), *map(str, offered)])
    origin = Origin(
        database=question.database,
        lineage=question.lineage(),
        notes=tuple(notes),
        formulas=offered,
        latest=question.sampled_rows_at(later_by(question.cutoffs[-1], question.label_span), share),
        sampled=question if share < 1 else None,
    )
    return settings, X, y, origin


def from_database(settings: S, X: pd.DataFrame, y: Any) -> tuple[S, Origin]:
    """Link the tables of the database in `related` by whichever columns of X are its keys."""
    database: Database = settings.related
    neighbours = Neighbours.of_frame(database, X, partial(tables_with_target, X, y))
    if not (related := neighbours.related()):
        if undated := neighbours.routes.undated:
            raise InputError(database.dating.why_undated(undated[0]))
        raise InputError(" ".join(["The database has no table to draw on.", *neighbours.notes()]))
    origin = Origin(database, Lineage.of(neighbours), tuple(neighbours.notes()))
    return replace(settings, related=related), origin
