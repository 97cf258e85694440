"""featwright fit: search a table, and then print and save what was found."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from featwright.cli import options, readable
from featwright.cli.console import print_json, results, tell, warn
from featwright.cli.database import open_database
from featwright.cli.options import (
    COLUMNS,
    DATABASE,
    JUDGE,
    OTHER_ROWS,
    OUT,
    RUN,
    Many,
    cluster,
    column_name,
    column_names,
    operator_files,
    option,
)
from featwright.cli.outputs import Outputs, write_features, write_report
from featwright.cli.roles import Roles
from featwright.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from featwright.api.question import Question
    from featwright.formulas import Operator

_SEARCH = "The search"


def _column(panel: str | None, text: str, *names: str) -> Any:
    return option(panel, text, *names, metavar="COL")


def _name(panel: str, text: str) -> Any:
    return option(panel, text, metavar="NAME")


def fit(
    file: options.FileOrDatabase,
    target: Annotated[str | None, _column(None, "The column to predict.", "--target", "-t")] = None,
    entity: Annotated[
        str | None,
        option(DATABASE, "The entities: a table, or TABLE.KEY.", "--for", metavar="TABLE"),
    ] = None,
    predict: Annotated[
        str | None, option(DATABASE, "The target: a formula with next=.", metavar="TEXT")
    ] = None,
    among: Annotated[
        str | None, option(DATABASE, "The condition for having a row.", metavar="TEXT")
    ] = None,
    every: Annotated[str | None, option(DATABASE, "Between cut-offs: 14D.", metavar="SPAN")] = None,
    at: Annotated[Many, option(DATABASE, "A cut-off, in place of --every.", metavar="DATE")] = None,
    link: Annotated[
        Many,
        option(
            DATABASE,
            "Correct a link: orders.buyer=customers.id, or =none. With --readable, also the "
            "model's link: identity or log.",
            metavar="A=B",
        ),
    ] = None,
    time_of: options.Times = None,
    schema: options.DatabaseSchema = None,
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
    is_readable: readable.IsReadable = False,
    max_terms: readable.MaxTerms = None,
    monotone: readable.Monotone = None,
    loss: readable.Loss = None,
    power: readable.Power = None,
    exposure: readable.Exposure = None,
    scorecard: readable.Scorecard = None,
    scorecard_plan: readable.ScorecardPlan = None,
    points: readable.Points = None,
    odds: readable.Odds = None,
    doubling: readable.Doubling = None,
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
    validate: Annotated[bool, option(JUDGE, "Check the search on untouched rows.")] = True,
    past: Annotated[
        bool, option(OTHER_ROWS, "Draw on the table's earlier rows.", "--past")
    ] = False,
    by: Annotated[
        Many, _column(OTHER_ROWS, "Whose past counts: store, or store,brand. Implies --past.")
    ] = None,
    outcome: Annotated[Many, _column(OTHER_ROWS, "Known only afterwards, like the target.")] = None,
    related: options.RelatedFile = None,
    strategy: Annotated[str | None, _name(_SEARCH, "auto, fetch, smart or random.")] = None,
    policy: Annotated[
        Path | None,
        option(_SEARCH, "Start fetch or smart from this agent, or 'shipped'.", metavar="FILE"),
    ] = None,
    effort: Annotated[str | None, _name(_SEARCH, "quick, normal or thorough.")] = None,
    time_limit: Annotated[
        float | None, option(_SEARCH, "Return the best found by then.", metavar="SECONDS")
    ] = None,
    max_features: Annotated[
        int | None, option(_SEARCH, "A ceiling; the search chooses the number.", metavar="N")
    ] = None,
    max_order: Annotated[
        int | None, option(_SEARCH, "Rounds of building features on features.", metavar="N")
    ] = None,
    interpretability: Annotated[
        float | None, option(_SEARCH, "The weight of readability, 0 to 1.", metavar="WEIGHT")
    ] = None,
    formula: Annotated[Many, option(_SEARCH, "Judge your own formula too.", metavar="TEXT")] = None,
    keep: Annotated[
        Many,
        option(_SEARCH, "Always keep this formula, column or plan.", metavar="TEXT|PLAN"),
    ] = None,
    allow: Annotated[Many, _name(_SEARCH, "Use only these operators or families.")] = None,
    ban: Annotated[Many, _name(_SEARCH, "Never use these operators or families.")] = None,
    operators: options.Operators = None,
    drop: Annotated[bool, option(_SEARCH, "Drop columns that are shown to harm.")] = True,
    droppable: Annotated[Many, _column(_SEARCH, "Only these columns may be dropped.")] = None,
    ignore: Annotated[Many, _column(COLUMNS, "Leave out altogether, such as a leak.")] = None,
    protected: Annotated[Many, _column(COLUMNS, "Ignore it, and whatever gives it away.")] = None,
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
    """Search for features that help predict a column or a question, or fit a readable model."""
    from featwright.cli.related import files_of_related, related_setting
    from featwright.data.database.opening import files_of

    # --link takes both a readable model's link function and a database's links.
    function = next((item for item in link or () if item in readable.LINKS), None)
    link = [item for item in link or () if item != function]
    if is_readable and (odd := [item for item in link if "=" not in item]):
        raise InputError(f"--link takes identity or log, or a database's A=B, and not {odd[0]!r}.")
    wanted = readable.ModelOptions(
        max_terms,
        monotone,
        loss,
        power,
        function,
        exposure,
        scorecard,
        scorecard_plan,
        points,
        odds,
        doubling,
    )
    of_search = {
        "model": model,
        "strategy": strategy,
        "policy": policy,
        "scheduler": scheduler,
        "max_features": max_features is not None,
        "pick": pick is not None,
        "no_drop": not drop,
        "droppable": droppable,
        "features_out": features_out,
        "tradeoff": tradeoff,
    }
    wanted.check(is_readable=is_readable, of_search=of_search, has_report=bool(report))
    outputs = Outputs(output, features_out, report, as_json, tradeoff, pick)
    read = [*(knowledge or ()), *operator_files(operators), *filter(None, [policy, dictionary])]
    plans = [item for item in keep or () if item.lower().endswith(".json")]
    outputs.check(wanted, inputs=[*files_of(file), *read, *plans, *files_of_related(related)])

    from featwright.data.read import read_file

    question = None
    if entity and predict and not target:
        from featwright.api.question import Question

        database = open_database(file, schema, link, time_of)
        question = Question(database, entity, predict, among=among, every=every, at=at or None)
        table = question.header
        target = table.columns[-1]
    elif target and not any([entity, predict, among, every, at, link, time_of, schema]):
        reading = options.read_options(
            sheet, header, separator, encoding, decimal, dayfirst, missing, kind
        )
        table = read_file(file, reading)
    else:
        raise InputError(
            "For a table, give --target COL. For a database, give --for TABLE and --predict "
            "FORMULA instead. The options of a database go with those two alone."
        )
    roles = Roles.of(table, target, groups, weights, ignore, None if question else exposure)
    descriptions = options.descriptions(table, dictionary, no_knowledge)
    uses_past = past or by or outcome
    settings = {
        "model": model,
        "task": task,
        "scoring": scoring,
        "cv": cv,
        "time": time and roles.input(column_name(time, table)),
        "label_span": label_span,
        "horizon": horizon,
        "split": split,
        "past": roles.past(table, by, outcome) if uses_past else None,
        "related": related and related_setting(related),
        "strategy": _strategy_setting(strategy, policy),
        "effort": effort,
        "time_limit": time_limit,
        "max_features": max_features,
        "max_order": max_order,
        "interpretability": interpretability,
        "knowledge": options.knowledge_setting(knowledge, no_knowledge),
        "dictionary": roles.of_inputs(descriptions) if dictionary else None,
        "reasoner": reasoner,
        "columns": roles.hints(options.column_hints(table, kind=kind, concept=concept, unit=unit)),
        "exclude": [n for n in column_names(exclude, table) if n in roles.inputs],
        "operators": _operators_setting(allow, ban, options.own_operators(operators)),
        "formulas": formula,
        "keep": [options.load_plan(Path(k), operators) if k in plans else k for k in keep or ()],
        "ignore": roles.ignored,
        "protected": [*map(roles.input, column_names(protected, table))],
        "drop": drop and ([*map(roles.input, column_names(droppable, table))] or True),
        "validate": validate,
        "n_jobs": n_jobs,
        "random_state": seed,
        "verbose": verbose,
    }
    given = {name: value for name, value in settings.items() if value is not None}
    if is_readable:
        _fit_model(table, roles, question, given, wanted, outputs)
        return
    with cluster(scheduler):
        _search(table, roles, question, given, outputs)


def _operators_setting(allow: Many, ban: Many, own: list[Operator]) -> list[Any] | None:
    from featwright.formulas import Banned

    if not (allow or ban or own):
        return None
    known = {operator.name: operator for operator in own}

    def named(items: Many) -> list[str | Operator]:
        names = [name.strip() for item in items or () for name in item.split(",")]
        return [known.get(name, name) for name in names]

    return [*(named(allow) or ["all"]), *own, *map(Banned, named(ban))]


def _strategy_setting(name: str | None, policy: Path | None) -> Any:
    if policy is None:
        return name
    from featwright import Fetch, Smart

    if name not in ("fetch", "smart"):
        raise InputError("--policy needs --strategy fetch or --strategy smart.")
    start = "shipped" if str(policy) == "shipped" and not policy.is_file() else policy
    return Fetch(policy=start) if name == "fetch" else Smart(policy=start)


def _search(
    table: pd.DataFrame,
    roles: Roles,
    question: Question | None,
    settings: dict[str, Any],
    outputs: Outputs,
) -> None:
    from featwright.api.feature_search import FeatureSearch
    from featwright.api.transformer import fit_task

    search = FeatureSearch(**settings)
    X, y = (question, None) if question else (table[roles.inputs], table[roles.target])
    try:
        with outputs.warning_of_leaks_once():
            task = fit_task(search, X, y, **roles.by_row(table))
    except KeyboardInterrupt:
        if hasattr(search, "result_"):
            warn("This is the best plan so far, and it is not validated.")
            outputs.write_plan(search.result_, search.plan_)
        raise
    plan = outputs.picked(search.result_, search.plan_)
    outputs.write_plan(
        search.result_,
        plan,
        partial(write_features, outputs.features, plan, task, None if question else table),
        partial(write_report, outputs.report, search),
    )


def _fit_model(
    table: pd.DataFrame,
    roles: Roles,
    question: Question | None,
    settings: dict[str, Any],
    wanted: readable.ModelOptions,
    outputs: Outputs,
) -> None:
    from featwright.report.terminal import print_model

    model = wanted.estimator(table, roles.target, question, settings)
    X, y = (question, None) if question else (table[roles.inputs], table[roles.target])
    with outputs.warning_of_leaks_once():
        model.fit(X, y, **roles.by_row(table))

    def show() -> None:
        if outputs.as_json:
            print_json(readable.as_json(model.result_))
        else:
            print_model(model.result_, results())

    outputs.write(
        model.plan_,
        show,
        partial(wanted.write_scorecard, model),
        partial(wanted.write_scorecard_plan, model),
        partial(write_report, outputs.report, model, **wanted.scale),
    )
    wanted.tell_direction(model)
    if not (outputs.plan or wanted.scorecard_plan or outputs.as_json):
        tell("To keep this model, add -o model.json")
