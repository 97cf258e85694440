"""Apply the `protected` setting to a task: what is withheld, and what is refused."""

from collections.abc import Collection

from featwright.api.settings import Settings
from featwright.api.task import Task
from featwright.data import Schema
from featwright.data.names import fold
from featwright.errors import InputError
from featwright.formulas import Column, group_codes, inputs
from featwright.kinds import Indices
from featwright.search.problem import Problem
from featwright.search.protected import MAX_ROWS, ProtectedColumn, Protection


def check_none_needed(task: Task[Settings]) -> None:
    """Refuse a protected column that the plan would need, since new rows may lack it."""
    for name in task.protected:
        if name in task.hidden or name in task.outcomes:
            raise InputError(
                f"{name!r} is protected, so it cannot be the time, an outcome or a linking key."
            )


def protection_of(
    task: Task[Settings], problem: Problem, places: Indices | None = None
) -> Protection | None:
    """What judges the problem's formulas, if any column is protected.

    Args:
        places: Where the problem's rows are among the task's, if it has only some.
    """
    if not task.protected:
        return None
    some = problem.folds.some(len(problem.data), MAX_ROWS)
    data, rows = problem.data.take(some), task.rows[some if places is None else places[some]]
    frame = task.table[task.protected]
    hints = {fold(name): hint for name, hint in (task.settings.columns or {}).items()}
    kinds = {name: kind for name in frame if (kind := hints.get(fold(name), {}).get("kind"))}
    schema = Schema.infer(frame, kinds)
    owners = [each for each in (data.groups, data.entities, data.copies) if each is not None]
    for key in filter(None, task.linked.entities if task.linked else ()):
        owners.append(group_codes([task.table[name].to_numpy()[rows] for name in key]))
    columns = {
        name: ProtectedColumn(values[rows], schema[name].kind, owners, task.seed)
        for name, values in schema.values(frame, task.protected).items()
    }
    return Protection(columns, data, problem.folds, problem.windows)


def revealing_columns(
    task: Task[Settings], problem: Problem, kept: Collection[str]
) -> dict[str, str]:
    """The columns that give a protected one away, apart from those `kept`, each with the reason."""
    if not (protection := problem.protection):
        return {}
    own, kept = task.model.user_settings, {task.schema[name].name for name in kept}
    read = {name for each in (*problem.data.kept, *problem.space.formulas) for name in inputs(each)}
    revealing = {}
    for name in problem.data.usable:
        if name in kept or not (protected := protection.reconstructed_by(Column(name))):
            continue
        if name in read or own.by_position or name in own.constrained | own.declared:
            raise InputError(
                f"{name!r} gives the protected column {protected!r} away, but "
                f"{'a formula of yours reads' if name in read else 'the model is set up with'} it. "
                f"Do without it, or allow it with keep=[{name!r}] (--keep)."
            )
        revealing[name] = (
            f"it gives the protected column {protected!r} away, so no feature reads it either"
        )
    return revealing


def check_none_reconstructs(task: Task[Settings], problem: Problem) -> None:
    """Refuse the user's own formulas that reconstruct a protected column."""
    if not (protection := problem.protection):
        return
    offered = task.origin.formulas if task.origin else ()
    for formula in (*problem.data.kept, *problem.space.formulas):
        if formula not in offered and (name := protection.reconstructed_by(formula)):
            raise InputError(
                f"The formula {str(formula)!r} reconstructs {name!r}, which is protected."
            )
