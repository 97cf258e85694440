"""The way of one fit of a readable model, from a prepared search to its result."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from featwright.api.conclusion import column_table, described, notes_on
from featwright.api.preparation import Prepared, without_leaks_in
from featwright.api.readable.planning import model_plan
from featwright.api.readable.price import calibration_of, hold_out, price_of
from featwright.api.target import TaskKind
from featwright.api.task import MIN_ROWS
from featwright.errors import InputError, check_count, warn_caller
from featwright.formulas import Call, Column, Formula, evaluate, group_codes, unique_names
from featwright.formulas.operators.effects import MOST_CLASSES, MOST_TERMS
from featwright.global_state import one_blas_thread, thread_warnings
from featwright.kinds import Kind
from featwright.plan.anonymity import blurred
from featwright.plan.value import Feature, ModelTerm, PlanValue, Recipe
from featwright.results import BASE, BLANK, OTHER, PROXY_COLUMNS, ModelResult
from featwright.search import thresholds
from featwright.search.additive.effects import Effect
from featwright.search.additive.loss import Loss
from featwright.search.dataset import Dataset
from featwright.search.leaks import MAX_ROWS, doubtful_laws, telltale_words
from featwright.search.monitor import Monitor
from featwright.search.terms.model import TermModel, fit_terms
from featwright.search.terms.monotone import Monotone
from featwright.search.terms.search import Choice, Wishes, find_terms
from featwright.search.validation import Comparison

# The standard errors that a 90% band reaches to each side.
_BAND = 1.645


@dataclass(frozen=True)
class Request:
    """What a readable estimator asks for, beyond the settings of a search.

    Attributes:
        powers: Tweedie's, for each loss of a regression that may be chosen.
        exposure: The name of what the target was divided by, if anything.
    """

    task: TaskKind
    max_terms: int
    monotone: Any
    scoring: Any
    powers: tuple[float, ...] = (0.0,)
    exposure: str | None = None

    def __post_init__(self) -> None:
        check_count("max_terms", self.max_terms, least=1)
        if self.max_terms > MOST_TERMS:
            raise InputError(f"max_terms may be {MOST_TERMS} at most, not {self.max_terms}.")
        signs = {} if self.monotone is None else self.monotone
        if not (isinstance(signs, Mapping) and all(s in (1, 0, -1) for s in signs.values())):
            raise InputError(
                'monotone must look like {"income": -1, "debt": 1}, with 1 where the prediction '
                "rises with the column, and -1 where it falls."
            )

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "model": "additive",
            "task": self.task,
            "scoring": self.scoring,
            "strategy": "auto",
            "max_features": self.max_terms,
            "drop": True,
            "output": "new",
        }


def fit_model(
    search: Prepared, request: Request, show: Callable[[str, float], None], started: float
) -> ModelResult:
    settings = search.task.settings
    monitor = Monitor(started + (settings.time_limit or math.inf), show, started)
    wishes = _wishes(search, request)
    is_enough = _distinct_rows(search.problem.data) >= MIN_ROWS
    if not is_enough:
        warn_caller(f"A model needs {MIN_ROWS} different rows, so this one has no term.")
    is_validated = settings.validate and is_enough
    with one_blas_thread, thread_warnings("ignore"):
        choice = Choice(wishes.losses[0], {})
        while is_enough:
            with monitor.reserving(thresholds.TIME_TO_PRICE if is_validated else 0.0):
                choice = find_terms(search.problem, wishes, monitor)
            found = [each.formula for each in choice.stability if type(each.formula) is not Column]
            if not (found and (cleaner := without_leaks_in(search, found))):
                break
            search = cleaner
        problem = search.problem.with_windows(each.formula for each in choice.stability)
        terms = list(choice.stability)
        model = fit_terms(terms, choice.loss, problem.data, problem.folds, wishes.monotone)
        held_out = hold_out(search.problem, wishes, monitor) if is_validated else []
    recipe = Recipe(
        terms=(),
        link=model.loss.link,
        power=model.loss.power,
        monotone=wishes.monotone.signs,
        protected=tuple(search.task.protected),
        exposure=request.exposure,
    )
    return _result(replace(search, problem=problem), model, choice, held_out, monitor, recipe)


def _distinct_rows(data: Dataset) -> int:
    return int(group_codes([data.target.values, *data.columns.values()]).max()) + 1


def _wishes(search: Prepared, request: Request) -> Wishes:
    data, monotone = search.problem.data, _monotone(search, request.monotone or {})
    if data.class_count > MOST_CLASSES:
        raise InputError(
            f"The target has {data.class_count} classes, and a readable model takes {MOST_CLASSES} "
            "at most. Group the rare ones, or use ReadableRegressor if it is a quantity."
        )
    least = float(data.target.values.min())
    powers = [each for each in request.powers if not each or least > 0 or 0 == least < 2 - each]
    if not powers:
        bound = "above 0" if request.powers[0] >= 2 else "of 0 or more"
        raise InputError(f"This loss needs a target {bound}, and this one holds {least:g}.")
    kept = [*map(Column, sorted(search.named)), *data.kept]
    if len(kept) > request.max_terms:
        raise InputError(f"keep has {len(kept)} terms, but max_terms is {request.max_terms}.")
    for formula in (*kept, *search.problem.space.formulas):
        if monotone.direction(formula) is None:
            raise InputError(
                f"No curve over {formula} could keep to the monotone constraints, since it does "
                "not always move one way with them. Remove the formula or the constraint."
            )
    losses = [Loss(data.class_count, power) for power in powers]
    return Wishes(losses, request.max_terms, monotone, kept)


def _monotone(search: Prepared, given: Mapping[Any, int]) -> Monotone:
    task, data = search.task, search.problem.data
    signs, orders = {}, {}
    for column, sign in given.items():
        is_place = task.is_array and isinstance(column, Integral) and column < len(task.names)
        for name in task.without_ignored([task.names[column] if is_place else column]):
            spec = task.schema[str(name)]
            if spec.kind.usable and not spec.numeric and not spec.order and sign:
                raise InputError(
                    f"{spec.name!r} is a category with no order, so its effect cannot be monotone. "
                    "Make it an ordered pandas Categorical."
                )
            signs[spec.name], orders[spec.name] = int(sign), spec.order
    signs = {name: sign for name, sign in signs.items() if sign}
    if signs and data.class_count > 2:
        raise InputError("monotone needs two classes or a number, as several have no direction.")
    numbers = {n: v for n, v in data.columns.items() if data.kinds[n] is Kind.NUMBER}
    return Monotone.of(signs, numbers, orders)


def _result(
    search: Prepared,
    model: TermModel,
    choice: Choice,
    held_out: list[Comparison],
    monitor: Monitor,
    recipe: Recipe,
) -> ModelResult:
    task, problem = search.task, search.problem
    features = _term_features(search, [each.formula for each in model.terms])
    price = price_of(problem, held_out) if held_out else None
    plan, outputs = model_plan(search, model, features, price)
    terms = pd.DataFrame(
        {
            "name": pd.Series([each.name for each in features], dtype=object),
            "formula": pd.Series([str(each.formula) for each in features], dtype=object),
            "description": pd.Series([each.description for each in features], dtype=object),
            "importance": model.importance,
            "stability": np.array([choice.stability[each] for each in model.terms]),
        }
    )
    listed = map(ModelTerm, features, terms["importance"].tolist(), terms["stability"].tolist())
    plan = replace(plan, recipe=replace(recipe, terms=tuple(listed)))
    sample, classes = problem.folds.sample(problem.data, MAX_ROWS), task.target.classes
    asked = plan.lineage and plan.lineage.asked
    made = [each.formula for each in features if isinstance(each.formula, Call)]
    protection, named = problem.protection, {each.name: each.formula for each in features}
    return ModelResult(
        plan=plan,
        target=asked.target if asked else task.target_name or "target",
        classes=classes,
        link=model.loss.link,
        outputs=outputs,
        terms=terms,
        effects=_effect_table(features, model, classes),
        whole=tuple(f.name for f, e in zip(features, model.effects, strict=True) if e.is_whole),
        quantiles=_quantiles(features, model, sample, plan),
        price=price,
        calibration=calibration_of(problem.data, held_out),
        proxies=protection.table(named) if protection else pd.DataFrame(columns=PROXY_COLUMNS),
        columns=column_table(search),
        rows=len(task.rows),
        seconds=time.time() - monitor.started,
        leaks=(
            *(leak.sentence for leak in search.leaks),
            *doubtful_laws(sample, made, search.confirmed),
            *telltale_words(sample, problem.space.text_columns),
        ),
        notes=tuple(notes_on(search, min(len(task.rows), problem.effort.rows), monitor.cut_short)),
        split=task.splitting.sentence,
    )


def _term_features(search: Prepared, formulas: list[Formula]) -> list[Feature]:
    """A name and a sentence for each term. A column goes by its own name."""
    kept = {each.formula for each in search.kept}
    made = [each for each in formulas if type(each) is not Column and each not in kept]
    known, understanding = described(search, made, made), search.problem.space.understanding
    for column in (each for each in formulas if each not in known):
        assert isinstance(column, Column)
        name = column.name if column.name != BASE else unique_names([BASE], search.task.names)[0]
        sentence = f"The column {column.name}."
        known[column] = Feature(name, column, sentence, understanding.unit(column), 1.0, "search")
    return [known[each] for each in formulas]


def _quantiles(
    features: list[Feature], model: TermModel, sample: Dataset, plan: PlanValue
) -> dict[str, tuple[float, ...]]:
    found = {}
    for feature, term, formula in zip(features, model.terms, model.formulas, strict=True):
        values = evaluate(formula, sample.columns, plan.states)
        if not term.is_table and not np.isnan(values).all():
            points = np.nanquantile(values, np.linspace(0.0025, 0.9975, 200), method="nearest")
            found[feature.name] = tuple(blurred(points, values).tolist())
    return found


def _effect_table(
    features: list[Feature], model: TermModel, classes: tuple[str, ...]
) -> pd.DataFrame:
    labels = classes if len(classes) > 2 else [None]
    rows = [
        (feature.name, label, *row)
        for feature, effect in zip(features, model.effects, strict=True)
        for output, label in enumerate(labels)
        for row in _rows_of(effect, output)
    ]
    names = ["term", "class", "kind", "value", "effect", "low", "high", "rows"]
    table = pd.DataFrame(rows, columns=names, dtype=object)
    table = table.astype(dict.fromkeys(names[4:7], float) | {"rows": int})
    return table if len(classes) > 2 else table.drop(columns="class")


def _rows_of(effect: Effect, output: int) -> Iterator[tuple[Any, ...]]:
    kinds = ["level" if effect.is_table else "point"] * len(effect.nodes) + [OTHER, BLANK]
    for at, (kind, node) in enumerate(
        zip(kinds, [*effect.nodes.tolist(), None, None], strict=True)
    ):
        value, margin = effect.values[at, output], _BAND * effect.errors[at, output]
        if effect.is_table or kind != OTHER:
            yield kind, node, value, value - margin, value + margin, round(effect.rows[at])
