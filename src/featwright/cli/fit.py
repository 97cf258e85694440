"""featwright fit: its options. The work is in `fitting`, which is slow to import."""

from pathlib import Path
from typing import Annotated, Any

from featwright.cli import options
from featwright.cli.cluster import cluster
from featwright.cli.inputs import operator_files
from featwright.cli.options import COLUMNS, OTHER_ROWS, Many, option

OUT, JUDGE, SEARCH, RUN = "What to write", "Judging features", "The search", "Running"
_MODELS = "lightgbm (the default), linear, forest, tree, svm, xgboost or catboost."


def _column(panel: str | None, text: str, *names: str) -> Any:
    return option(panel, text, *names, metavar="COL")


def _file(text: str, *names: str) -> Any:
    return option(OUT, text, *names, metavar="FILE")


def _name(panel: str, text: str) -> Any:
    return option(panel, text, metavar="NAME")


def fit(
    file: options.File,
    target: Annotated[str, _column(None, "The column to predict.", "--target", "-t")],
    output: Annotated[Path | None, _file("Save the plan, as JSON.", "--output", "-o")] = None,
    features_out: Annotated[
        Path | None, _file("Save the table with its features, target means cross-fitted.")
    ] = None,
    report: Annotated[Path | None, _file("Save a report, as one HTML page.")] = None,
    as_json: Annotated[bool, option(OUT, "Print the result as JSON.", "--json")] = False,
    tradeoff: Annotated[
        bool, option(OUT, "List other sets: smaller, or easier to read.", "--tradeoff")
    ] = False,
    pick: Annotated[
        int | None, option(OUT, "Save this row of that list instead.", metavar="ROW")
    ] = None,
    model: Annotated[str | None, _name(JUDGE, _MODELS)] = None,
    task: Annotated[str | None, _name(JUDGE, "classification or regression.")] = None,
    scoring: Annotated[str | None, _name(JUDGE, "A scikit-learn scorer, or 1-rae.")] = None,
    cv: Annotated[int | None, option(JUDGE, "The number of folds.", metavar="N")] = None,
    groups: Annotated[str | None, _column(JUDGE, "Rows of one group are never split.")] = None,
    time: Annotated[str | None, _column(JUDGE, "Never fit on rows later than the test.")] = None,
    weights: Annotated[str | None, _column(JUDGE, "The weight of each row.")] = None,
    validate: Annotated[bool, option(JUDGE, "Check the search on untouched rows.")] = True,
    past: Annotated[
        bool, option(OTHER_ROWS, "Draw on the table's earlier rows.", "--past")
    ] = False,
    by: Annotated[
        Many, _column(OTHER_ROWS, "Whose past counts: store, or store,brand. Implies --past.")
    ] = None,
    horizon: Annotated[
        str | None, option(OTHER_ROWS, "How long until a row is known: 7D.", metavar="SPAN")
    ] = None,
    outcome: Annotated[Many, _column(OTHER_ROWS, "Known only afterwards, like the target.")] = None,
    related: options.RelatedFile = None,
    strategy: Annotated[str | None, _name(SEARCH, "auto, fetch, smart or random.")] = None,
    policy: Annotated[
        Path | None, option(SEARCH, "Start fetch or smart from this saved agent.", metavar="FILE")
    ] = None,
    effort: Annotated[str | None, _name(SEARCH, "quick, normal or thorough.")] = None,
    time_limit: Annotated[
        float | None, option(SEARCH, "Return the best found by then.", metavar="SECONDS")
    ] = None,
    max_features: Annotated[
        int | None, option(SEARCH, "A ceiling; the search chooses the number.", metavar="N")
    ] = None,
    max_order: Annotated[
        int | None, option(SEARCH, "Rounds of building features on features.", metavar="N")
    ] = None,
    interpretability: Annotated[
        float | None, option(SEARCH, "The weight of readability, 0 to 1.", metavar="WEIGHT")
    ] = None,
    formula: Annotated[Many, option(SEARCH, "Judge your own formula too.", metavar="TEXT")] = None,
    allow: Annotated[Many, _name(SEARCH, "Use only these operators or families.")] = None,
    ban: Annotated[Many, _name(SEARCH, "Never use these operators or families.")] = None,
    operators: options.Operators = None,
    drop: Annotated[bool, option(SEARCH, "Drop columns where that is shown to help.")] = True,
    droppable: Annotated[Many, _column(SEARCH, "Only these columns may be dropped.")] = None,
    ignore: Annotated[Many, _column(COLUMNS, "Leave out altogether, such as a leak.")] = None,
    exclude: Annotated[Many, _column(COLUMNS, "No feature may use it; the model sees it.")] = None,
    kind: options.Kinds = None,
    concept: options.Concepts = None,
    unit: options.Units = None,
    dictionary: options.Dictionary = None,
    knowledge: options.Knowledge = None,
    no_knowledge: options.NoKnowledge = False,
    reasoner: Annotated[str | None, _name(COLUMNS, "builtin, or hermit (needs Java).")] = None,
    sheet: options.Sheet = None,
    header: options.Header = "auto",
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    dayfirst: options.DayFirst = None,
    missing: options.Missing = None,
    n_jobs: Annotated[
        int, option(RUN, "Threads; -1 is every core.", "--n-jobs", "-j", metavar="N")
    ] = -1,
    seed: Annotated[
        int,
        option(RUN, "One seed gives one plan.", "--seed", "--random-state", metavar="N"),
    ] = 0,
    scheduler: Annotated[
        str | None, option(RUN, "Fit models on this Dask cluster.", metavar="ADDRESS")
    ] = None,
    verbose: Annotated[
        bool | None, option(RUN, "Progress shows on a terminal by default.", "--verbose/--quiet")
    ] = None,
) -> None:
    """Search a table for features that help predict one of its columns."""
    from featwright.cli.outputs import Outputs
    from featwright.cli.related import read_related

    outputs = Outputs(output, features_out, report, as_json, tradeoff, pick)
    others = read_related(related) if related else []
    read = [*(knowledge or ()), *operator_files(operators)]
    read += filter(None, [policy, related, dictionary])
    outputs.check(inputs=[file, *read, *(each.table for each in others)])

    from featwright.cli.fitting import Roles, allowed_operators, search_table, strategy_setting
    from featwright.tables.from_file import read_file

    reading = options.read_options(sheet, header, separator, encoding, decimal, dayfirst, missing)
    table = read_file(file, reading)
    roles = Roles.of(table, target, groups, weights, ignore)
    said = options.descriptions(table, dictionary, no_knowledge)
    settings = {
        "model": model,
        "task": task,
        "scoring": scoring,
        "cv": cv,
        "time": time and roles.input(options.column_name(time, table)),
        "past": roles.past(table, by, horizon, outcome)
        if past or by or horizon or outcome
        else None,
        "related": others or None,
        "strategy": strategy_setting(strategy, policy),
        "effort": effort,
        "time_limit": time_limit,
        "max_features": max_features,
        "max_order": max_order,
        "interpretability": interpretability,
        "knowledge": options.knowledge_setting(knowledge, no_knowledge),
        "dictionary": roles.own(said) if dictionary else None,
        "reasoner": reasoner,
        "columns": roles.hints(options.column_hints(table, kind=kind, concept=concept, unit=unit)),
        "exclude": [n for n in options.column_names(exclude, table) if n in roles.inputs],
        "operators": allowed_operators(allow, ban, options.own_operators(operators)),
        "formulas": formula,
        "drop": drop and ([*map(roles.input, options.column_names(droppable, table))] or True),
        "validate": validate,
        "n_jobs": n_jobs,
        "random_state": seed,
        "verbose": verbose,
    }
    with cluster(scheduler):
        search_table(table, roles, {k: v for k, v in settings.items() if v is not None}, outputs)
