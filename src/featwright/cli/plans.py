"""The commands that work on a saved plan: show, edit, export, evaluate and refit."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer

from featwright.atomic_write import atomic_path, check_output
from featwright.cli import options
from featwright.cli.console import print_json, results, tell
from featwright.cli.database import CHECK_FAILED
from featwright.cli.options import OUT, Many, files_read, operator_files, option
from featwright.cli.outputs import write_features, write_report
from featwright.cli.readable import Exposure
from featwright.errors import InputError

_USUAL_TABLE = "data"
_OF_A_MODEL = ("classes", "calibration", "means", "drift", "validated")
_LANGUAGES = "python, dbt, duckdb, sqlite, postgres, spark, bigquery or snowflake."


def show(plan: options.PlanFile, operators: options.Operators = None) -> None:
    """Show a plan's features or its model, and how they did on unseen rows."""
    from featwright.report.terminal import print_plan

    print_plan(options.load_plan(plan, operators), results())


def edit(
    plan: options.PlanFile,
    output: Annotated[Path, option(None, "Save the new plan.", "--output", "-o", metavar="FILE")],
    remove: Annotated[Many, option(None, "Take a feature out.", metavar="NAME")] = None,
    rename: Annotated[Many, option(None, "Give a feature another name.", metavar="OLD=NEW")] = None,
    add: options.Added = None,
    restore: Annotated[Many, option(None, "Give a dropped column back.", metavar="COL")] = None,
    operators: options.Operators = None,
) -> None:
    """Remove, rename or add features in a copy of a plan."""
    from featwright.report.terminal import print_plan

    if not (remove or rename or add or restore):
        raise InputError("Say what to change, with --remove, --rename, --add or --restore.")
    if odd := [item for item in rename or () if "=" not in item]:
        raise InputError(f"--rename takes OLD=NEW, not {odd[0]!r}.")
    check_output(output, [plan, *operator_files(operators)])
    loaded = options.load_plan(plan, operators)
    pairs = (item.rpartition("=") for item in rename or ())
    edited = loaded.edit(
        remove=_split_names(remove, loaded.output_names("new")),
        rename={old.strip(): new.strip() for old, _, new in pairs},
        add=add or (),
        restore=_split_names(restore, loaded.schema.names),
        operators=options.own_operators(operators),
    )
    edited.save(output)
    print_plan(edited, results())
    tell(f"Wrote the plan to {output}")


def _split_names(items: Many, known: list[str]) -> list[str]:
    """Split each item at its commas, unless the whole of it is a known name."""
    lists = ([item] if item in known else map(str.strip, item.split(",")) for item in items or ())
    return [name for names in lists for name in names]


def export(
    plan: options.PlanFile,
    to: Annotated[str, option(None, _LANGUAGES, metavar="DIALECT")],
    table: Annotated[
        str, option(None, "The table that the SQL reads. A question needs none.", metavar="NAME")
    ] = _USUAL_TABLE,
    tables: Annotated[
        Many,
        option(None, "What the database calls another table: orders=shop.orders.", metavar="A=B"),
    ] = None,
    select: Annotated[
        str,
        option(None, "For SQL: table, numeric (the model's input) or new.", metavar="OUTPUT"),
    ] = "table",
    key: Annotated[
        Many, option(None, "A column to select beside numeric or new.", metavar="COL")
    ] = None,
    as_of: options.AsOf = None,
    dialect: Annotated[
        str | None, option(None, "For dbt: its SQL, if not that of the fit.", metavar="NAME")
    ] = None,
    name: Annotated[str | None, option(None, "For dbt: the model's name.", metavar="TEXT")] = None,
    allow_stale: options.AllowStale = False,
    output: Annotated[
        Path | None,
        option(
            None, "Write here, not to stdout. For dbt, a folder.", "--output", "-o", metavar="FILE"
        ),
    ] = None,
    operators: options.Operators = None,
) -> None:
    """Turn a plan into SQL, a dbt model, or a plain Python module."""
    output, to = None if output == Path("-") else output, to.lower()
    check_output(None if to == "dbt" else output, [plan, *operator_files(operators)])
    loaded = options.load_plan(plan, operators)
    if unnamed := [item for item in tables or () if "=" not in item]:
        raise InputError(f"--tables takes NAME=NAME_IN_THE_DATABASE, not {unnamed[0]!r}.")
    is_asked = loaded.lineage and loaded.lineage.asked and table == _USUAL_TABLE
    main = None if is_asked else table
    settings: dict[str, Any] = {"output": select, "keys": key or (), "allow_stale": allow_stale}
    settings["tables"] = dict(item.split("=", 1) for item in tables or ())
    if (dialect or name) and to != "dbt":
        raise InputError("--dialect and --name are for --to dbt.")
    if as_of and to in ("dbt", "python"):
        raise InputError("--as-of is for SQL. A dbt model takes --vars 'as_of: 2024-03-31'.")
    if to == "dbt":
        if output is None:
            raise InputError("A dbt model is two files. Give their folder, as in -o models/.")
        files = loaded.to_dbt(output, name, dialect=dialect, table=main, **settings)
        tell(f"Wrote {' and '.join(map(str, files))}")
        return
    if to != "python":
        code = loaded.to_sql(main, to, as_of=as_of, **settings)
    elif key or select != "table":
        raise InputError("--select and --key are for SQL, and not for --to python.")
    elif allow_stale:
        raise InputError("--allow-stale is for SQL. The module's transform takes allow_stale=True.")
    else:
        code = loaded.to_python()
    if output is None:
        print(code.rstrip("\n"))
        return
    with atomic_path(output) as temporary:
        temporary.write_text(code.rstrip("\n") + "\n", encoding="utf-8")


def evaluate(
    plan: options.PlanFile,
    file: options.FileOrDatabase,
    target: options.Target = None,
    check: Annotated[
        bool, option(None, f"Exit with status {CHECK_FAILED} if no clear gain is left.", "--check")
    ] = False,
    as_json: options.AsJson = False,
    report: options.ReportFile = None,
    model: options.Model = None,
    task: options.Task = None,
    scoring: options.Scoring = None,
    cv: options.Cv = None,
    groups: options.Groups = None,
    time: options.Time = None,
    label_span: options.LabelSpan = None,
    horizon: options.Horizon = None,
    split: options.Split = None,
    weights: options.Weights = None,
    exposure: Exposure = None,
    past: options.PastFile = None,
    related: options.RelatedFile = None,
    allow_stale: options.AllowStale = False,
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
    """Check on new labelled rows whether a plan's features or its model still help."""
    options.check_outputs([report], None, files_read(plan, file, past, related, operators))

    from featwright.api import evaluation
    from featwright.cli.later_table import read_later_table
    from featwright.report.terminal import print_evaluation

    loaded = options.load_plan(plan, operators)
    reading = options.read_options(sheet, header, separator, encoding, decimal, dayfirst, missing)
    later = read_later_table(
        loaded, file, reading, target, groups, weights, exposure, past, related, only_new=True
    )
    settings: dict[str, Any] = {"task": task or "auto", "scoring": scoring, "cv": cv, "time": time}
    settings |= {"label_span": label_span, "horizon": horizon, "split": split}
    settings |= {"n_jobs": n_jobs, "random_state": seed, "allow_stale": allow_stale}
    result = evaluation.evaluate(loaded, later.X, later.y, model, **settings | later.arguments)
    write_report(report, result)
    if as_json:
        figures = {field.name: getattr(result, field.name) for field in fields(result)}
        del figures["cut_short"]
        if result.calibration is None:
            figures = {name: value for name, value in figures.items() if name not in _OF_A_MODEL}
        else:
            figures["calibration"] = result.calibration.to_dict("records")
        print_json(figures | {"features": result.features.to_dict("records")})
    else:
        print_evaluation(result, results())
    if check and not (result.kept or result.is_empty):
        raise typer.Exit(CHECK_FAILED)


def refit(
    plan: options.PlanFile,
    file: options.FileOrDatabase,
    output: Annotated[Path, option(OUT, "Save the new plan.", "--output", "-o", metavar="FILE")],
    features_out: options.FeaturesOut = None,
    add: options.Added = None,
    target: options.Target = None,
    groups: options.Groups = None,
    time: options.Time = None,
    label_span: options.LabelSpan = None,
    horizon: options.Horizon = None,
    split: options.Split = None,
    weights: options.Weights = None,
    exposure: Exposure = None,
    past: options.PastFile = None,
    related: options.RelatedFile = None,
    allow_stale: options.AllowStale = False,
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
    """Learn a plan's features or its model again from other rows, with no search."""
    options.check_outputs([output], features_out, files_read(plan, file, past, related, operators))

    from featwright.api.formulas import Formulas
    from featwright.api.transformer import fit_task
    from featwright.cli.later_table import read_later_table
    from featwright.cli.related import related_setting
    from featwright.report.terminal import print_plan

    loaded = options.load_plan(plan, operators)
    reading = options.read_options(sheet, header, separator, encoding, decimal, dayfirst, missing)
    later = read_later_table(
        loaded, file, reading, target, groups, weights, exposure, past, related
    )
    formulas = Formulas(
        [loaded, *(add or ())],
        time=time,
        label_span=label_span,
        horizon=horizon,
        split=split,  # type: ignore[arg-type]
        # An added window may read a column that the plan has not needed so far.
        related=related_setting(related) if add and related else None,
        operators=options.own_operators(operators),
        random_state=seed,
    )
    task = fit_task(formulas, later.X, later.y, allow_stale=allow_stale, **later.arguments)
    formulas.plan_.save(output)
    print_plan(formulas.plan_, results())
    tell(f"Wrote the plan to {output}")
    write_features(features_out, formulas.plan_, task, later.table)
