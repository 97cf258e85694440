"""featwright refit"""

from pathlib import Path
from typing import Annotated

from featwright.cli import options
from featwright.cli.console import results, tell
from featwright.cli.inputs import files_read
from featwright.cli.options import OUT, option


def refit(
    plan: options.PlanFile,
    file: options.File,
    output: Annotated[Path, option(OUT, "Save the new plan.", "--output", "-o", metavar="FILE")],
    features_out: options.FeaturesOut = None,
    add: options.Added = None,
    target: options.Target = None,
    groups: options.Groups = None,
    time: options.Time = None,
    weights: options.Weights = None,
    past: options.PastFile = None,
    related: options.RelatedFile = None,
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
    """Learn a plan's features again from other rows, with no search."""
    from featwright.cli.outputs import check_outputs
    from featwright.cli.related import read_related

    check_outputs([output], features_out, files_read(plan, file, past, related, operators))

    from featwright.api.refitting import Recipe
    from featwright.api.refitting import refit as fit_again
    from featwright.cli.fitting import write_features
    from featwright.cli.later_table import read_later_table
    from featwright.report.terminal import print_plan

    loaded = options.load_plan(plan, operators)
    reading = options.read_options(sheet, header, separator, encoding, decimal, dayfirst, missing)
    later = read_later_table(loaded, file, reading, (target, groups, weights), (past, related))
    recipe = Recipe(
        [loaded, *(add or ())],
        time=time,
        # An added window may read a column that the plan has not needed so far.
        related=read_related(related) if add and related else None,
        operators=options.own_operators(operators),
        random_state=seed,
    )
    fitted = fit_again(recipe, later.X, later.y, **later.arguments)
    fitted.plan.save(output)
    print_plan(fitted.plan, results())
    tell(f"Wrote the plan to {output}")
    if features_out:
        write_features(features_out, later.table, fitted.training_table(later.X, "new"))
