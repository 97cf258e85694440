"""featwright fit: search a table, and then print and save what was found."""

from __future__ import annotations

import sys
import tempfile
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from featwright.cli import options, readable
from featwright.cli.apply import check_names_are_free
from featwright.cli.console import literal, print_json, results, tell, warn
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
from featwright.errors import FeatwrightError, InputError, LeakWarning

if TYPE_CHECKING:
    import pandas as pd

    from featwright.api.plan import Plan
    from featwright.api.question import Question
    from featwright.data.related import Past
    from featwright.formulas import Operator
    from featwright.results import Result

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
    of_search: dict[str, Any] = {
        "model": model,
        "strategy": strategy,
        "policy": policy,
        "scheduler": scheduler,
    }
    of_search |= {"max_features": max_features is not None, "pick": pick is not None}
    of_search |= {"no_drop": not drop, "droppable": droppable}
    of_search |= {"features_out": features_out, "tradeoff": tradeoff}
    wanted.check(is_readable=is_readable, of_search=of_search, has_report=bool(report))
    outputs = Outputs(output, features_out, report, as_json, tradeoff, pick)
    read = [*(knowledge or ()), *operator_files(operators), *filter(None, [policy, dictionary])]
    plans = [item for item in keep or () if item.lower().endswith(".json")]
    outputs.check(wanted, inputs=[*files_of(file), *read, *plans, *files_of_related(related)])

    from featwright.api.question import Question
    from featwright.data.read import read_file

    question = None
    if entity and predict and not target:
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
    said = options.descriptions(table, dictionary, no_knowledge)
    uses_past = past or by or outcome
    settings = {
        "model": model,
        "task": task,
        "scoring": scoring,
        "cv": cv,
        "time": time and roles.input(options.column_name(time, table)),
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
        "dictionary": roles.own(said) if dictionary else None,
        "reasoner": reasoner,
        "columns": roles.hints(options.column_hints(table, kind=kind, concept=concept, unit=unit)),
        "exclude": [n for n in options.column_names(exclude, table) if n in roles.inputs],
        "operators": _operators_setting(allow, ban, options.own_operators(operators)),
        "formulas": formula,
        "keep": [options.load_plan(Path(k), operators) if k in plans else k for k in keep or ()],
        "ignore": roles.ignored,
        "protected": [*map(roles.input, column_names(protected, table))],
        "drop": drop and ([*map(roles.input, options.column_names(droppable, table))] or True),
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


@dataclass(frozen=True)
class Roles:
    """What each column of the file is for."""

    target: str
    groups: str | None
    weights: str | None
    inputs: list[str]
    ignored: list[str]
    exposure: str | None

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        target: str,
        groups: str | None,
        weights: str | None,
        ignore: Many,
        exposure: str | None,
    ) -> Roles:
        target = column_name(target, table)
        groups, weights, exposure = (
            n and column_name(n, table) for n in (groups, weights, exposure)
        )
        if target in (groups, weights):
            raise InputError(f"Column {target!r} cannot be the target and the groups or weights.")
        if exposure in (target, weights) and exposure:
            raise InputError(
                f"Column {exposure!r} cannot be the exposure and the target or weights."
            )
        inputs = [name for name in table.columns if name not in (target, groups, weights, exposure)]
        ignored = [name for name in dict.fromkeys(column_names(ignore, table)) if name in inputs]
        if len(ignored) == len(inputs):
            raise InputError(
                f"The table has no column left to predict {target!r} from. "
                "If all its cells were read as one column, give the --separator."
            )
        return cls(target, groups, weights, inputs, ignored, exposure)

    def input(self, name: str) -> str:
        if name not in self.inputs:
            raise InputError(
                f"Column {name!r} is no input of the search: "
                "it is the target, the groups, the weights or the exposure."
            )
        return name

    def past(self, table: pd.DataFrame, by: Many, outcomes: Many) -> Past:
        """Build the `past` setting. An item of `by` may be several columns with commas between."""
        from featwright.data.related import Past

        entities = [[*map(self.input, column_names([item], table))] for item in by or ()]
        return Past(entities, outcomes=[*map(self.input, column_names(outcomes, table))])

    def hints(self, hints: Mapping[str, dict[str, str]]) -> dict[str, dict[str, str]]:
        if "kind" in hints.get(self.target, {}):
            raise InputError(f"{self.target!r} is the target: say what it is with --task.")
        return self.own(hints)

    def own(self, by_column: Mapping[str, Any]) -> dict[str, Any]:
        return {name: said for name, said in by_column.items() if name in self.inputs}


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

    search = FeatureSearch(**settings)
    groups, weights = (table[name] if name else None for name in (roles.groups, roles.weights))
    data = table[roles.inputs], table[roles.target], groups, weights
    try:
        with outputs.warning_of_leaks_once():
            search.fit(*((question, None, groups, weights) if question else data))
    except KeyboardInterrupt:
        if hasattr(search, "result_"):
            warn("This is the best plan so far, and it is not validated.")
            outputs.write_plan(search.result_, search.plan_)
        raise
    plan = outputs.picked(search.result_, search.plan_)

    def features() -> None:
        if outputs.features and question:
            from featwright.cli.training_file import cross_fitted

            X, y = question.training_rows()
            made = cross_fitted(plan, X, y, question.database, allow_stale=False)
            write_features(outputs.features, X.join(y), made)
        elif outputs.features:
            write_features(outputs.features, table, _training_features(plan, search, data))

    def report() -> None:
        if outputs.report:
            search.report(outputs.report)
            tell(f"Wrote the report to {outputs.report}")

    outputs.write_plan(search.result_, plan, features, report)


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
    names = {"groups": roles.groups, "sample_weight": roles.weights, "exposure": roles.exposure}
    data = (question,) if question else (table[roles.inputs], table[roles.target])
    with outputs.warning_of_leaks_once():
        model.fit(*data, **{role: table[name] for role, name in names.items() if name})

    def show() -> None:
        if outputs.as_json:
            print_json(readable.as_json(model.result_))
        else:
            print_model(model.result_, results())

    def report() -> None:
        if outputs.report:
            model.report(outputs.report, **wanted.scale)
            tell(f"Wrote the report to {outputs.report}")

    cards = (
        partial(write, model) for write in (wanted.write_scorecard, wanted.write_scorecard_plan)
    )
    outputs.write(model.plan_, show, *cards, report)
    wanted.tell_direction(model)
    if not (outputs.plan or wanted.scorecard_plan or outputs.as_json):
        tell("To keep this model, add -o model.json")


def _training_features(plan: Plan, search: Any, data: tuple[Any, ...]) -> pd.DataFrame:
    """Compute what `fit_transform` would, for any plan of the search, with blanks left blank."""
    from featwright.api.fitting import training_table
    from featwright.api.settings import Settings
    from featwright.api.task import Task
    from featwright.formulas import uses_target

    if not plan.links and not any(uses_target(feature.formula) for feature in plan.features):
        return plan.transform(data[0], "new")
    return training_table(Task(Settings(**search.get_params(deep=False)), *data), plan, "new")


def write_features(path: Path, table: pd.DataFrame, features: pd.DataFrame) -> None:

    from featwright.data.files.writing import narrowed, write_table

    check_names_are_free(features.columns, table.columns)
    write_table([{**narrowed(table), **features}], path, made=list(features.columns))
    tell(f"Wrote the table and its features to {path}")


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
