"""featwright fit: its options. The work is in `fitting`, which is slow to import."""

from pathlib import Path
from typing import Annotated, Any

from featwright.cli import options
from featwright.cli.cluster import cluster
from featwright.cli.inputs import operator_files
from featwright.cli.options import COLUMNS, JUDGE, OTHER_ROWS, OUT, RUN, Many, option

SEARCH = "The search"


def _column(panel: str | None, text: str, *names: str) -> Any:
    return option(panel, text, *names, metavar="COL")


def _name(panel: str, text: str) -> Any:
    return option(panel, text, metavar="NAME")


def fit(
    file: options.File,
    target: Annotated[str, _column(None, "The column to predict.", "--target", "-t")],
    output: Annotated[
        Path | None, option(OUT, "Save the plan, as JSON.", "--output", "-o", metavar="FILE")
    ] = None,
    features_out: options.FeaturesOut = None,
    report: options.ReportFile = None,
    as_json: Annotated[bool, option(OUT, "Print the result as JSON.", "--json")] = False,
    tradeoff: Annotated[
        bool, option(OUT, "List other sets: smaller, or easier to read.", "--tradeoff")
    ] = False,
    pick: Annotated[
        int | None, option(OUT, "Save this row of that list instead.", metavar="ROW")
    ] = None,
    model: options.Model = None,
    task: options.Task = None,
    scoring: options.Scoring = None,
    cv: options.Cv = None,
    groups: options.Groups = None,
    time: options.Time = None,
    weights: options.Weights = None,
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
        Path | None,
        option(SEARCH, "Start fetch or smart from this agent, or 'shipped'.", metavar="FILE"),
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
    keep: Annotated[
        Many, option(SEARCH, "Always keep this formula, or a plan's features.", metavar="TEXT|PLAN")
    ] = None,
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
    n_jobs: options.Jobs = -1,
    seed: options.Seed = 0,
    scheduler: options.Scheduler = None,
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
    read += (plans := [item for item in keep or () if item.lower().endswith(".json")])
    outputs.check(inputs=[file, *read, *(each.table for each in others)])

    from featwright.cli.fitting import Roles, allowed_operators, search_table, strategy_setting
    from featwright.data.read import read_file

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
        "keep": [options.load_plan(Path(k), operators) if k in plans else k for k in keep or ()],
        "ignore": roles.ignored,
        "drop": drop and ([*map(roles.input, options.column_names(droppable, table))] or True),
        "validate": validate,
        "n_jobs": n_jobs,
        "random_state": seed,
        "verbose": verbose,
    }
    with cluster(scheduler):
        search_table(table, roles, {k: v for k, v in settings.items() if v is not None}, outputs)
