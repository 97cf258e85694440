"""From what a search found, to its plan and the tables that the user sees."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from featwright.api.fitting import plan_for, select_features, sentence_of, with_target_named
from featwright.api.plan import Plan
from featwright.api.preparation import Prepared
from featwright.api.splitting.group_leakage import entity_over_time
from featwright.formulas import (
    Formula,
    abbreviated,
    inputs,
    operator_names,
    suggest_name,
    unique_names,
    uses_target,
)
from featwright.formulas.lookup import FEWEST_ROWS
from featwright.plan.anonymity import blurred
from featwright.plan.value import KEPT, Feature, Status
from featwright.results import Edge, Result
from featwright.search.dataset import Dataset
from featwright.search.folds import Folds
from featwright.search.leaks import MAX_ROWS, doubtful_laws, telltale_words
from featwright.search.monitor import Monitor
from featwright.search.problem import Findings, Space
from featwright.search.scorer import FeatureSet, Trial, training_values
from featwright.search.selection import pareto_front
from featwright.search.validation import SearchOutcome

_BANDS = 12
# A share of repeated rows that is not worth a note.
_FEW_COPIES = 0.01


def conclude(
    search: Prepared,
    outcome: SearchOutcome,
    monitor: Monitor,
    strategy: str,
    *,
    interrupted: bool = False,
) -> Result:
    search = search.with_windows_of(outcome.findings)
    task, problem = search.task, search.problem
    findings, validation = outcome.findings, outcome.validation
    losses = findings.losses if findings else {}
    own = list(problem.data.kept)

    def found_in(trial: Trial) -> list[Formula]:
        return [formula for formula in _best_first(trial, losses) if formula not in own]

    found = found_in(findings.chosen) if findings else []
    refused = validation is not None and not validation.kept
    kept = FeatureSet() if refused or not findings else findings.chosen.feature_set
    if not kept.members(problem.data.usable, own):
        search = search.with_raw_time()
    sets = pareto_front(findings, problem.space) if findings else []
    formulas = dict.fromkeys([*found, *(f for trial in sets for f in found_in(trial))])
    features = described(search, list(formulas), found)
    status: Status = (
        "interrupted" if interrupted else "validated" if validation else "not validated"
    )
    everything = plan_for(
        task,
        list(features.values()),
        task.target,
        task.splitting,
        output=task.settings.output,
        one_hot=problem.model.one_hot,
        status=status,
    )
    training = replace(everything.training, withheld=search.dropped)
    everything = replace(everything, dropped=search.dropped, training=training)
    plan = _select(everything, features, own if refused else own + found, kept, status)
    cautions = tuple(_unsearched(problem.space, findings, strategy)) if findings else ()
    validation = validation and replace(validation, cut_short=monitor.cut_short)
    plan = replace(plan, summary=asdict(validation) if validation else {})
    sample = problem.folds.sample(
        problem.data.without(findings.hidden if findings else ()), MAX_ROWS
    )
    tradeoff = [
        (
            trial.score,
            problem.space.readability(trial.feature_set.features),
            len(own + found_in(trial)),
            plan
            if trial.feature_set == kept
            else _select(
                everything, features, own + found_in(trial), trial.feature_set, "not validated"
            ),
        )
        for trial in sets
    ]
    classes, asked = problem.data.target.classes, plan.lineage and plan.lineage.asked
    edges = problem.space.understanding.decomposition([each.formula for each in plan.features])
    result = Result(
        plan=plan,
        target=asked.target if asked else task.target_name or "target",
        classes=classes,
        model=problem.model.name,
        strategy=strategy,
        metric=problem.metric.name,
        rows=len(task.rows),
        searched_rows=outcome.searched_rows,
        features=_feature_table(plan, outcome),
        columns=column_table(search),
        history=pd.DataFrame(monitor.history, columns=["evaluations", "seconds", "score"]),
        tradeoff=pd.DataFrame(tradeoff, columns=["score", "interpretability", "size", "plan"]),
        validation=validation,
        nearest_miss=tuple(map(str, found)) if refused else (),
        importance=_importance_table(outcome, features, refused),
        profiles={f.name: _profile(f.formula, sample, problem.folds) for f in plan.features},
        profiled_class=classes[_profiled_class(sample)] if classes else None,
        decomposition=tuple(Edge(*edge) for edge in edges),
        leaks=(
            *(leak.sentence for leak in search.leaks),
            *doubtful_laws(sample, own + found, search.confirmed),
            *telltale_words(sample, problem.space.text_columns),
        ),
        notes=tuple(notes_on(search, outcome.searched_rows, monitor.cut_short)),
        cautions=cautions,
        cut_short=monitor.cut_short,
        split=task.splitting.sentence,
        seconds=time.time() - monitor.started,
    )
    if not problem.protection:
        return result
    named = {each.name: each.formula for each in plan.features}
    return replace(result, proxies=problem.protection.table(named))


def _merits(trial: Trial, losses: Mapping[Formula, float]) -> dict[Formula, float]:
    """What the score lost without each feature. Where that was not measured, its importance."""
    features = trial.feature_set.features
    merits = losses if all(each in losses for each in features) else trial.importance
    return {each: max(merits[each], 0.0) for each in features}


def _best_first(trial: Trial, losses: Mapping[Formula, float]) -> list[Formula]:
    merits = _merits(trial, losses)
    return sorted(merits, key=lambda formula: -merits[formula])


def described(
    search: Prepared, formulas: Sequence[Formula], chosen: Collection[Formula]
) -> dict[Formula, Feature]:
    """Name and describe each formula. Inside another, a `chosen` one goes by the graph's name."""
    task, space = search.task, search.problem.space
    understanding, columns, classes = space.understanding, task.schema.names, task.target.classes
    known = {each.formula: each for each in reversed(understanding.inferred)}
    familiar = {formula: known[formula].name for formula in chosen if formula in known}
    short = {formula: abbreviated(formula, familiar) for formula in formulas}
    wanted = [known[f].name if f in known else suggest_name(short[f], columns) for f in formulas]
    taken = [*task.names, *columns, task.target_name or "", *(each.name for each in search.kept)]
    offered = task.origin.formulas if task.origin else ()
    features = {
        each.formula: replace(
            with_target_named(each, task, classes),
            unit=each.unit or understanding.unit(each.formula),
            interpretability=understanding.interpretability(each.formula),
            source=KEPT,
        )
        for each in search.kept
    }
    for name, formula in zip(unique_names(wanted, taken), formulas, strict=True):
        if formula in known:
            sentence, source = known[formula].description, "knowledge"
        else:
            sentence, source = sentence_of(short[formula], task, classes), "search"
        features[formula] = Feature(
            name,
            formula,
            sentence,
            understanding.unit(formula),
            understanding.interpretability(formula),
            "user" if formula in space.formulas and formula not in offered else source,
            as_written=formula in space.formulas,
        )
    return features


def _select(
    plan: Plan,
    features: dict[Formula, Feature],
    formulas: Sequence[Formula],
    feature_set: FeatureSet,
    status: Status,
) -> Plan:
    dropped = [name for name in plan.schema.names if name in {*plan.dropped, *feature_set.dropped}]
    return select_features(plan, [features[formula].name for formula in formulas], dropped, status)


def _feature_table(plan: Plan, outcome: SearchOutcome) -> pd.DataFrame:
    """The search's whole gain is shared among the features by what the score loses without each."""
    gains: dict[Formula, float] = {}
    stability = outcome.findings.stability if outcome.findings else {}
    if findings := outcome.findings:
        merits = _merits(findings.chosen, findings.losses)
        shares = {f.formula: merits[f.formula] or 1e-300 for f in plan.features if f.source != KEPT}
        gains = {f: findings.gain * (share / sum(shares.values())) for f, share in shares.items()}
    features = plan.features
    table = pd.DataFrame(
        {
            "name": [each.name for each in features],
            "formula": [str(each.formula) for each in features],
            "description": [each.description for each in features],
            "inputs": [inputs(each.formula) for each in features],
            "unit": None,
            "interpretability": [each.interpretability for each in features],
            "search_gain": [gains.get(each.formula, 0.0) for each in features],
            "source": [each.source for each in features],
            "stability": [stability.get(each.formula, np.nan) for each in features],
        },
        dtype=None if features else object,
    )
    # pandas would make an unknown unit NaN beside known ones, and None otherwise.
    return table.assign(unit=pd.Series([each.unit for each in plan.features], dtype=object))


def column_table(search: Prepared) -> pd.DataFrame:
    meanings = search.problem.space.understanding.meanings
    rows = [
        (
            spec.name,
            spec.kind.value,
            meanings[spec.name].concept,
            meanings[spec.name].unit,
            spec.note,
        )
        for spec in search.task.schema.specs
    ]
    return pd.DataFrame(rows, columns=["name", "kind", "concept", "unit", "note"], dtype=object)


def _importance_table(
    outcome: SearchOutcome, features: dict[Formula, Feature], refused: bool
) -> pd.DataFrame:
    findings = outcome.findings
    shares = (findings.baseline if refused else findings.chosen).importance if findings else {}
    rows = [
        (
            features[member].name if member in features else inputs(member)[0],
            member in features,
            share,
        )
        for member, share in sorted(shares.items(), key=lambda item: -item[1])
    ]
    return pd.DataFrame(rows, columns=["name", "generated", "share"])


def _profiled_class(data: Dataset) -> int:
    """The second of two classes, or the commonest of several."""
    return 1 if data.class_count == 2 else int((data.weights @ data.truth).argmax())


def _profile(formula: Formula, data: Dataset, folds: Folds) -> pd.DataFrame:
    """The target's weighted mean against a feature, small enough to keep for a report."""
    inner = folds.cross_fitting(data) if uses_target(formula) else []
    values = training_values(*data.for_formula(formula), inner)
    is_present = pd.notna(values)
    values, y = pd.Series(values[is_present]), data.truth[is_present, _profiled_class(data)]
    weights = data.weights[is_present]
    is_text = values.dtype.kind != "f"
    if is_text:
        bands = values.where(values.isin(values.value_counts().index[:_BANDS]))
    elif values.nunique() <= _BANDS:
        bands = values
    else:
        bands = np.ceil(values.rank(pct=True) * min(_BANDS, max(len(values) // 25, 3)))
    codes, labels = pd.factorize(bands, sort=True)
    rows = []
    for code, label in enumerate(labels):
        middle = label if is_text else np.median(values.to_numpy()[codes == code])
        if (count := int((is_in := codes == code).sum())) >= FEWEST_ROWS:
            shares = weights[is_in] / weights[is_in].sum()
            mean = shares @ y[is_in]
            error = np.linalg.norm(shares * (y[is_in] - mean)) * np.sqrt(count / (count - 1))
            rows.append((middle, count, mean, error))
    table = pd.DataFrame(rows, columns=["value", "rows", "mean", "error"])
    if is_text:
        return table
    return table.assign(value=blurred(table["value"].to_numpy(float), values.to_numpy()))


def _unsearched(space: Space, findings: Findings, strategy: str) -> Iterator[str]:
    """Name the operators that the user asked for, and that no candidate could be made with."""
    if findings.searched is None:
        return
    used = findings.searched | operator_names(space.formulas)
    if idle := [repr(label) for label, names in space.asked.items() if names.isdisjoint(used)]:
        advice = "To judge a formula that uses it, give that in formulas=."
        if any(
            space.operators[n].family == "fact"
            for n in space.operators.keys() & space.requested - used
        ):
            advice += " A fact or a holiday needs a column of places: name its concept in columns=."
        yield (
            f"Nothing could be tried with {', '.join(idle)} of the operators asked for. Either no "
            f"column suits it under the graph's rules, or strategy={strategy!r} cannot choose its "
            f"inputs. {advice}"
        )


def notes_on(search: Prepared, searched_rows: int, cut_short: bool) -> Iterator[str]:
    task, own = search.task, search.problem.model.user_settings
    rows = len(task.rows)
    if cut_short:
        yield (
            f"The time limit of {task.settings.time_limit:g} s ended the search early. With a "
            "higher time_limit it may find more, and check that better."
        )
    yield from task.origin.notes if task.origin else ()
    if task.sampled_from:
        yield f"Fitted on a sample of {rows:,} of the {task.sampled_from:,} rows."
    elif search.problem.effort.rows <= searched_rows < rows:
        yield f"Searched a sample of {searched_rows:,} of the {rows:,} rows."
    if task.splitting.duplicates > _FEW_COPIES * rows:
        count = task.splitting.duplicates
        yield f"{count:,} rows repeat another, and no split divided such copies."
    if not task.links and (entity := entity_over_time(search.problem.data)):
        yield (
            f"Each {entity!r} has rows at several times. To draw on its earlier ones, which often "
            f"helps most, pass past=Past(by={entity!r}) (--by)."
        )
    if protection := search.problem.protection:
        yield (
            f"No feature reads or reconstructs {', '.join(map(repr, protection.columns))}. The "
            "model may still learn something of that from several columns together."
        )
        for name in (name for name, column in protection.columns.items() if not column.labels):
            yield f"{name!r} has no two groups large enough to test whether anything predicts it."
    for name, why in search.withheld.items():
        yield f"The model is not given {name!r}: {why}."
    if own.constrained:
        yield (
            f"No feature uses {', '.join(map(repr, sorted(own.constrained)))}, so the model's "
            "monotone constraints still hold. Leave the features unconstrained."
        )
