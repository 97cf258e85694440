"""Save and print what `fit` found: the plan, the table with its features, and the trade-off."""

from __future__ import annotations

import sys
import tempfile
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from featwright.cli import options, readable
from featwright.cli.apply import check_names_are_free
from featwright.cli.console import literal, print_json, results, tell, warn
from featwright.errors import FeatwrightError, InputError, LeakWarning

if TYPE_CHECKING:
    import pandas as pd

    from featwright.api.plan import Plan
    from featwright.api.task import Task
    from featwright.results import Result


def write_features(
    path: Path | None, plan: Plan, task: Task[Any], table: pd.DataFrame | None
) -> None:
    """Save the training rows with their cross-fitted features, if a `path` is given.

    Args:
        table: All of the file's columns. None stands for all rows of the task's question.
    """
    if path is None:
        return
    from featwright.api.fitting import training_table
    from featwright.cli.training_file import cross_fitted
    from featwright.data.files.writing import narrowed, write_table

    X, y = task.X, task.y
    if task.origin and (question := task.origin.sampled):
        X, y = question.training_rows()
        # The fit has judged whether the tables are stale.
        features = cross_fitted(plan, X, y, question.database, allow_stale=True)
    else:
        features = training_table(task, plan, "new")
    table = X.join(y) if table is None else table
    check_names_are_free(features.columns, table.columns)
    write_table([{**narrowed(table), **features}], path, made=list(features.columns))
    tell(f"Wrote the table and its features to {path}")


def write_report(path: Path | None, subject: Any, **settings: Any) -> None:
    """Save the report of an estimator or an evaluation, if a `path` is given."""
    if path:
        subject.report(path, **settings)
        tell(f"Wrote the report to {path}")


@dataclass(frozen=True)
class Outputs:
    """What a search is asked to save and print."""

    plan: Path | None
    features: Path | None
    report: Path | None
    as_json: bool
    tradeoff: bool
    pick: int | None

    def check(self, model: readable.ModelOptions, inputs: Iterable[str | Path]) -> None:
        files = [self.plan, self.report, model.scorecard_plan]
        options.check_outputs(files, self.features or model.scorecard, inputs)
        if self.pick is not None and self.pick < 1:
            raise InputError("--pick counts the rows of --tradeoff from 1.")

    @contextmanager
    def warning_of_leaks_once(self) -> Iterator[None]:
        with warnings.catch_warnings():
            if sys.stdout.isatty() and not self.as_json:  # the summary shows them there
                warnings.simplefilter("ignore", LeakWarning)
            yield

    def write_plan(self, result: Result, plan: Plan, *others: Callable[[], None]) -> None:
        """Save and print a search's plan, and then call the `others`."""
        self.write(plan, lambda: self._print(result, plan), *others)
        if plan.features and not (self.plan or self.features or self.as_json):
            tell("To keep these features, add -o plan.json")

    def write(self, plan: Plan, *others: Callable[[], None]) -> None:
        """Save the plan, and then call the `others`. No failure stops the rest."""
        errors = []
        for write in (lambda: self._save(plan), *others):
            try:
                write()
            except FeatwrightError as error:
                errors.append(error)
        if len(errors) > 1:
            raise InputError(" ".join(map(str, errors)))
        if errors:
            raise errors[0]

    def _save(self, plan: Plan) -> None:
        if self.plan is None:
            return
        try:
            plan.save(self.plan)
        except InputError as error:
            with suppress(InputError, OSError):
                spare = Path(tempfile.gettempdir()) / f"featwright-plan-{uuid.uuid4().hex[:8]}.json"
                plan.save(spare)
                error = InputError(f"{error} The plan is in {spare} instead.")
            raise error from None
        tell(f"Wrote the plan to {self.plan}")

    def picked(self, result: Result, chosen: Plan) -> Plan:
        if self.pick is None:
            return chosen
        if self.pick > len(result.tradeoff):
            self._print_tradeoff(result, chosen)
            raise InputError(f"--pick {self.pick}: the trade-off has {len(result.tradeoff)} rows.")
        plan: Plan = result.tradeoff["plan"].iloc[self.pick - 1]
        if plan is not chosen:
            warn(f"Row {self.pick} is not the search's own choice, and was not validated.")
        return plan

    def _print(self, result: Result, plan: Plan) -> None:
        if self.as_json:
            print_json(_as_json(result, plan))
            return
        from featwright.report.terminal import print_plan, print_result

        if plan is result.plan:
            print_result(result, results())
        else:
            print_plan(plan, results())
        if self.tradeoff or self.pick:
            self._print_tradeoff(result, plan)

    def _print_tradeoff(self, result: Result, picked: Plan) -> None:
        from rich import box
        from rich.table import Table

        table = Table("row", "score", "interpretability", "features", box=box.SIMPLE_HEAD)
        table.columns[-1].overflow = "fold"
        for row in _tradeoff_rows(result, picked):
            drops = [f"without {name}" for name in row["dropped"]]
            table.add_row(
                f"{row['row']} *" if row["picked"] else str(row["row"]),
                f"{row['score']:.5g}",
                f"{row['interpretability']:.2f}",
                literal(", ".join(row["features"] + drops) or "none"),
            )
        console = results()
        console.print(table)
        console.print("Scores are from selection, so optimistic. --pick ROW saves another row.")


def _tradeoff_rows(result: Result, picked: Plan) -> list[dict[str, Any]]:
    return [
        {
            "row": number,
            "picked": row["plan"] is picked,
            "score": row["score"],
            "interpretability": row["interpretability"],
            "features": row["plan"].output_names("new"),
            "dropped": list(row["plan"].dropped),
        }
        for number, row in enumerate(result.tradeoff.to_dict("records"), start=1)
    ]


def _as_json(result: Result, plan: Plan) -> dict[str, Any]:
    own = plan is result.plan
    picked = [{"name": f.name, "formula": str(f.formula)} for f in plan.features]
    return {
        "target": result.target,
        "task": "classification" if result.classes else "regression",
        "model": result.model,
        "strategy": result.strategy,
        "rows": result.rows,
        "seconds": result.seconds,
        "status": plan.status,
        "features": result.features.to_dict("records") if own else picked,
        "dropped": plan.dropped,
        "validation": asdict(result.validation) if own and result.validation else None,
        "nearest_miss": result.nearest_miss,
        "tradeoff": _tradeoff_rows(result, plan),
        "columns": result.columns.to_dict("records"),
        "leaks": result.leaks,
        "cautions": result.cautions,
        "split": result.split,
        "notes": result.notes,
    }
