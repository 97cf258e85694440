"""Cross-fit the features of a file that holds a plan's training rows with their target."""

from copy import copy
from typing import Any

import numpy as np
import pandas as pd

from featwright.api.plan import Plan, Tables
from featwright.cli.console import tell
from featwright.data.files import TableFile
from featwright.data.names import fold
from featwright.data.read import TableReader
from featwright.errors import InputError
from featwright.formulas import uses_target
from featwright.kinds import Values
from featwright.plan.training import ALL_TRAINING_ROWS, MANY_TRAINING_ROWS

# Training rows are looked for among so many of a file's first.
_ROWS_CHECKED = 1_000_000


def features_of_training_rows(
    plan: Plan, file: TableFile, reader: TableReader, tables: dict[str, Any], allow_stale: bool
) -> pd.DataFrame | None:
    """The features of all the file's rows, if the plan's own would give away their targets."""
    learners = ", ".join(each.name for each in plan.features if uses_target(each.formula))
    target = next((n for n in reader.columns if fold(n) == fold(plan.target_name)), None)
    if plan.is_model or not (learners and plan.target_name and target):
        return None
    # The caller reads the file again, and must not count each unreadable cell twice.
    reader = copy(reader)
    reader.findings = dict(reader.findings)
    if (share := _training_share(plan, file, reader)) < MANY_TRAINING_ROWS:
        return None
    cells = file.whole().reindex(columns=reader.columns)
    reader.infer_other_columns(cells)
    table = reader.read(cells)
    if table[target].isna().all():
        return None
    which = "These are" if share >= ALL_TRAINING_ROWS else f"About {share:.0%} of these are"
    try:
        features = cross_fitted(
            plan, table.drop(columns=target), table[target], tables, allow_stale
        )
    except InputError as error:
        raise InputError(
            f"{which} rows that the plan was fitted on, and they cannot be cross-fitted. {error} "
            f"To predict for them as they are, remove the column {target!r}."
        ) from None
    tell(
        f"{which} rows that the plan was fitted on, so {learners} is cross-fitted: each row with "
        f"a {target!r} gets a value that is learnt from this file's other rows."
    )
    return features


def _training_share(plan: Plan, file: TableFile, reader: TableReader) -> float:
    fingerprint = plan.training.fingerprint
    names = list(fingerprint.columns) if fingerprint else []
    if fingerprint is None or plan.schema.present(names, reader.columns) != names:
        return 0.0
    parts: list[dict[str, Values]] = []
    rows = 0
    for block in filter(len, file.blocks()):
        parts.append(plan.schema.values(reader.read(block.reindex(columns=reader.columns)), names))
        if (rows := rows + len(block)) >= _ROWS_CHECKED:
            break
    return fingerprint.share_of({n: np.concatenate([part[n] for part in parts]) for n in names})


def cross_fitted(
    plan: Plan, X: pd.DataFrame, y: pd.Series, tables: Tables, allow_stale: bool
) -> pd.DataFrame:
    """The plan's features for labelled rows, each learnt without that row's own target."""
    # These load scikit-learn, which applying a plan to new rows does without.
    from featwright.api.fitting import training_table
    from featwright.api.settings import TaskSettings
    from featwright.api.task import Task

    task = Task(TaskSettings(), X, y, tables=tables, plans=[plan], job="target means")
    if not allow_stale:
        task.check_feeds(plan.windows)
    return training_table(task, plan, "new")
