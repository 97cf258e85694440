"""Measure a readable model's plan on new rows, and fit its terms again."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from sklearn.metrics import make_scorer, mean_tweedie_deviance

from featwright.api.fitting import plan_for
from featwright.api.plan import Plan
from featwright.api.readable.planning import total
from featwright.api.readable.price import as_error, calibration_of
from featwright.api.readable.request import monotone_of
from featwright.api.target import rate_and_weights
from featwright.api.task import MIN_ROWS, Task
from featwright.engines.batch import Batch
from featwright.errors import InputError
from featwright.formulas import Call, Formula, Target, windows_in
from featwright.formulas.tree import is_call_to
from featwright.global_state import one_blas_thread, thread_warnings
from featwright.kinds import Floats
from featwright.plan.editing import trimmed
from featwright.plan.model import prediction_of, scores_of
from featwright.plan.value import Feature, PlanValue
from featwright.report.evaluation import Evaluation, gains_table
from featwright.report.model import recipe_of
from featwright.report.wording import saved_figures
from featwright.results import Price, Validation
from featwright.search.additive.loss import Loss
from featwright.search.dataset import Dataset
from featwright.search.gain import Comparison, measure_gain
from featwright.search.metrics import resolve_metric
from featwright.search.terms.model import Term, fit_terms


def for_later_rows(plan: PlanValue, job: str) -> PlanValue:
    """The plan as a `Task` should see it. A model needs no column that its terms do not read."""
    if not plan.recipe:
        return plan
    if plan.recipe.is_scorecard:
        raise InputError(
            f"A scorecard's points are no prediction, so it cannot be {job}. Use the plan of its "
            "model. For a new scorecard of the same terms, fit a readable model with keep=plan."
        )
    return replace(plan, dropped=tuple(n for n in plan.schema.names if n not in plan.inputs))


def per_exposure(plan: PlanValue | None, y: Any, exposure: Any, weights: Any) -> tuple[Any, Any]:
    """The target and the weights, as the plan's own fit made them."""
    unit = plan and plan.recipe and plan.recipe.exposure
    if unit and exposure is None:
        raise InputError(
            f"The model predicts for each unit of {unit!r}, so give each row's exposure= "
            "(--exposure)."
        )
    if not unit and exposure is not None:
        raise InputError("exposure is for a readable model that was fitted with one.")
    return rate_and_weights(y, exposure, weights) if unit else (y, weights)


def drift_of(batch: Batch, features: Sequence[Feature]) -> float:
    """The most that any of these features has drifted since training, or NaN if none is known."""
    known = batch.plan.training.histograms
    found = (known[f.name].drift(batch.values[f.name]) for f in features if f.name in known)
    return max(found, default=np.nan)


def measured(batch: Batch, task: Task[Any]) -> Evaluation:
    """Compare the model's own predictions with these rows' average, and without each term."""
    plan, recipe, data = batch.plan, recipe_of(batch.plan), _in_classes_of(batch.plan, task.data)
    loss, scores, rows = Loss(data.class_count, recipe.power), scores_of(plan), np.arange(len(data))
    scoring = task.settings.scoring
    if scoring is None and 1 < recipe.power < 2:
        scoring = make_scorer(mean_tweedie_deviance, greater_is_better=False, power=recipe.power)
    metric = as_error(resolve_metric(scoring, data, probabilities=True), scoring)

    def values(features: Sequence[Feature]) -> Floats:
        return np.column_stack([batch.values[each.name][task.rows] for each in features])

    own = values([each.total for each in scores])
    predicted = loss.predictions(own)

    def against(other: Floats) -> Validation:
        return measure_gain(data, metric, task.folds, [Comparison(rows, other, predicted)])

    gains, drifts = [], []
    for effects in zip(*(each.effects for each in scores), strict=True):
        added = values(effects)
        gains.append(against(loss.predictions(own - added + np.average(added, 0, data.weights))))
        drifts.append(drift_of(batch, effects))
    average = np.tile(np.average(data.truth, 0, data.weights), (len(data), 1))
    price = saved_figures(plan, Price)
    return Evaluation(
        **asdict(against(average)),
        target=task.target_name or "target",
        model="the readable model",
        features=gains_table([term.feature for term in recipe.terms], gains, drifts),
        classes=data.target.classes,
        calibration=calibration_of(data, [Comparison(rows, average, predicted)]),
        means=(float(np.average(predicted[:, -1], 0, data.weights)), float(average[0, -1])),
        drift=drift_of(batch, [prediction_of(plan)]),
        validated=price.readable if price and price.metric == metric.name else None,
    )


def _in_classes_of(plan: PlanValue, data: Dataset) -> Dataset:
    """Number the classes as the plan does. Later rows may lack one, or sort them otherwise."""
    known, found = plan.training.classes or (), data.target.classes
    if found == known:
        return data
    if not found or not set(found) <= set(known):
        what = f"the classes {', '.join(known)}" if known else "a number"
        stranger = next((repr(each) for each in found if each not in known), "numbers")
        raise InputError(f"The model predicts {what}, and this target holds {stranger}.")
    places = np.array([known.index(each) for each in found], float)[data.target.values.astype(int)]
    return replace(data, target=Target(places, data.target.weights, known), labels=np.array(known))


def refitted(plan: PlanValue, features: Sequence[Feature], task: Task[Any]) -> Plan:
    """The same terms and outputs, with every effect learnt again from the task's rows.

    Args:
        features: The terms that are formulas, as they are to be learnt.
    """
    recipe, scores, data = recipe_of(plan), scores_of(plan), _in_classes_of(plan, task.data)
    _check_can_be_refitted(plan, task)
    given = {each.formula: each for each in features}
    features = [given.get(term.feature.formula, term.feature) for term in recipe.terms]
    terms = [
        Term(feature.formula, is_call_to(effect.formula, "effect_table"))
        for feature, effect in zip(features, scores[0].effects, strict=True)
    ]
    windows = task.windows(windows_in(each.formula for each in features))
    data = replace(
        data,
        columns={**data.columns, **{name: each[task.rows] for name, each in windows.items()}},
        kinds={**data.kinds, **{name: plan.leaves.kinds[name] for name in windows}},
        as_written=frozenset(each.formula for each in features if each.as_written),
    )
    signs = {name: sign for name, sign in recipe.monotone.items() if name in plan.read_columns}
    monotone = monotone_of(task, data, signs)
    if turned := [each.name for each in features if monotone.direction(each.formula) is None]:
        raise InputError(
            f"On these rows {turned[0]!r} cannot keep to the monotone constraints, since one of "
            "its columns now reaches 0 or below. Correct those rows, or fit a new model."
        )
    with one_blas_thread, thread_warnings("ignore"):
        loss = Loss(data.class_count, recipe.power)
        model = fit_terms(terms, loss, data, task.folds, monotone, terms)
    places = [model.terms.index(each) for each in terms]
    fresh: dict[str, Formula] = {}
    for output, score in enumerate(scores):
        effects = [model.effect_formulas(output)[at] for at in places]
        fresh |= {old.name: new for old, new in zip(score.effects, effects, strict=True)}
        fresh[score.total.name] = total(model.base[output], effects, task.schema)
    # What is made of those, such as the prediction, follows them.
    changes = {each.formula: fresh[each.name] for each in plan.features if each.name in fresh}
    made = [
        replace(each, formula=fresh.get(each.name) or _with_changes(each.formula, changes))
        for each in plan.features
    ]
    new = plan_for(
        task,
        made,
        task.target,
        task.splitting,
        output=plan.output,
        one_hot=False,
        status="refitted",
    )
    listed = (
        each._replace(importance=float(model.importance[at]))
        for each, at in zip(recipe.terms, places, strict=True)
    )
    new = replace(
        new,
        dropped=plan.dropped,
        encodings={**plan.encodings, **new.encodings},
        recipe=replace(recipe, terms=tuple(listed)),
    )
    return trimmed(new, "refitted")


def _check_can_be_refitted(plan: PlanValue, task: Task[Any]) -> None:
    recipe, known, found = recipe_of(plan), plan.training.classes or (), task.target.classes
    least = float(task.data.target.values.min())
    if not recipe.terms:
        raise InputError("The model has no term, so there is nothing to refit. Fit a new one.")
    if len(task.rows) < MIN_ROWS:
        raise InputError(f"A model needs {MIN_ROWS} rows with a target, and has {len(task.rows)}.")
    if found != known:
        raise InputError(
            f"The model's classes are {', '.join(known)}, and these rows have {', '.join(found)}. "
            "A refit needs the same ones, in that order."
        )
    if recipe.power and (least < 0 or (least == 0 and recipe.power >= 2)):
        raise InputError(f"The model's loss and link cannot take a target of {least:g}.")


def _with_changes(formula: Formula, changes: Mapping[Formula, Formula]) -> Formula:
    if formula in changes or not isinstance(formula, Call):
        return changes.get(formula, formula)
    return Call(formula.operator, tuple(_with_changes(arg, changes) for arg in formula.args))
