"""Checking the paths that a command will write, and what `featwright fit` prints and saves."""

import tempfile
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from featwright.api.plan import Plan
from featwright.atomic_write import check_output
from featwright.cli.console import literal, print_json, results, tell, warn
from featwright.data.files.writing import check_table_format
from featwright.errors import FeatwrightError, InputError
from featwright.results import Result


def check_outputs(
    files: Iterable[Path | None], table: Path | None, inputs: Iterable[str | Path]
) -> None:
    """Before the work, so that its minutes are not lost to a mistyped path."""
    paths, read = [path for path in (*files, table) if path], list(inputs)
    for path in (None, *paths):  # None is standard output
        check_output(path, read)
    if table:
        check_table_format(table)
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("The plan, the features and the report each need a file of their own.")


@dataclass(frozen=True)
class Outputs:
    plan: Path | None
    features: Path | None
    report: Path | None
    as_json: bool
    tradeoff: bool
    pick: int | None

    def check(self, inputs: Iterable[str | Path]) -> None:
        check_outputs([self.plan, self.report], self.features, inputs)
        if self.pick is not None and self.pick < 1:
            raise InputError("--pick counts the rows of --tradeoff from 1.")

    def write_plan(self, result: Result, plan: Plan, *others: Callable[[], None]) -> None:
        """And then the `others`. A search took too long to lose, so no failure stops the rest."""
        errors = []
        for write in (lambda: self._save(plan), lambda: self._print(result, plan), *others):
            try:
                write()
            except FeatwrightError as error:
                errors.append(error)
        if len(errors) > 1:
            raise InputError(" ".join(map(str, errors)))
        if errors:
            raise errors[0]
        if plan.features and not (self.plan or self.features or self.as_json):
            tell("To keep these features, add -o plan.json")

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
                f"{row['row']}{' *' * row['picked']}",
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
        "notes": result.notes,
    }
