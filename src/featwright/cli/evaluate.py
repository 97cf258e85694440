"""featwright evaluate"""

from dataclasses import fields
from typing import Annotated, Any

import typer

from featwright.cli import options
from featwright.cli.console import print_json, results, tell
from featwright.cli.inputs import files_read
from featwright.cli.options import option

GAIN_IS_GONE = 3


def evaluate(
    plan: options.PlanFile,
    file: options.File,
    target: options.Target = None,
    check: Annotated[
        bool, option(None, f"Exit with status {GAIN_IS_GONE} if no clear gain is left.", "--check")
    ] = False,
    as_json: options.AsJson = False,
    report: options.ReportFile = None,
    model: options.Model = None,
    task: options.Task = None,
    scoring: options.Scoring = None,
    cv: options.Cv = None,
    groups: options.Groups = None,
    time: options.Time = None,
    weights: options.Weights = None,
    past: options.PastFile = None,
    related: options.RelatedFile = None,
    n_jobs: options.Jobs = -1,
    seed: options.Seed = 0,
    operators: options.Operators = None,
    sheet: options.Sheet = None,
    header: options.Header = "auto",
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    dayfirst: options.DayFirst = None,
    missing: options.Missing = None,
) -> None:
    """Check on new labelled rows whether a plan's features still help."""
    from featwright.cli.outputs import check_outputs

    check_outputs([report], None, files_read(plan, file, past, related, operators))

    from featwright.api import evaluation
    from featwright.cli.later_table import read_later_table
    from featwright.report.terminal import print_evaluation

    loaded = options.load_plan(plan, operators)
    reading = options.read_options(sheet, header, separator, encoding, decimal, dayfirst, missing)
    later = read_later_table(loaded, file, reading, (target, groups, weights), (past, related))
    settings: dict[str, Any] = {"task": task or "auto", "scoring": scoring, "cv": cv, "time": time}
    settings |= {"n_jobs": n_jobs, "random_state": seed}
    result = evaluation.evaluate(loaded, later.X, later.y, model, **settings | later.arguments)
    if report:
        result.report(report)
        tell(f"Wrote the report to {report}")
    if as_json:
        figures = {field.name: getattr(result, field.name) for field in fields(result)}
        del figures["cut_short"]
        print_json(figures | {"features": result.features.to_dict("records")})
    else:
        print_evaluation(result, results())
    if check and not (result.kept or result.is_empty):
        raise typer.Exit(GAIN_IS_GONE)
