"""From a verdict to the plan and the tables that the user sees."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

import pandas as pd

from featwright.fit.labels import as_features
from featwright.fit.profiles import profile, profiled_class
from featwright.fit.setup import Setup
from featwright.formulas import Formula, inputs, operator_names
from featwright.plan import Feature, Plan, Status, fit_plan, select_features
from featwright.results import Result, Step
from featwright.scoring.judge import FeatureSet, Trial
from featwright.scoring.leaks import MAX_ROWS, find_leaks
from featwright.search.monitor import Monitor
from featwright.search.problem import Findings, Space
from featwright.search.tradeoff import front
from featwright.search.validation import Verdict

FEATURE_FIELDS = (
    *("name", "formula", "description", "inputs", "unit"),
    *("interpretability", "search_gain", "source"),
)


def conclude(
    setup: Setup, verdict: Verdict, monitor: Monitor, strategy: str, *, interrupted: bool = False
) -> Result:
    problem, findings, validation = setup.problem, verdict.findings, verdict.validation
    found = _best_first(findings.chosen) if findings else []
    refused = validation is not None and not validation.kept
    kept = FeatureSet() if refused or not findings else findings.chosen.feature_set
    sets = front(findings, problem.space) if findings else []
    formulas = dict.fromkeys([*found, *(f for trial in sets for f in _best_first(trial))])
    features = as_features(setup, list(formulas), found)
    status: Status = (
        "interrupted" if interrupted else "validated" if validation else "not validated"
    )
    everything = _fit(setup, features, status)
    plan = _select(everything, features, [] if refused else found, kept, status)
    plan = replace(plan, summary=asdict(validation) if validation else {})
    sample = problem.folds.sample(problem.data, MAX_ROWS)
    tradeoff = [
        (
            trial.score,
            problem.space.readability(trial.feature_set.features),
            len(trial.feature_set.features),
            plan
            if trial.feature_set == kept
            else _select(
                everything, features, _best_first(trial), trial.feature_set, "not validated"
            ),
        )
        for trial in sets
    ]
    classes = problem.data.target.classes
    edges = problem.space.understanding.decomposition([each.formula for each in plan.features])
    return Result(
        plan=plan,
        target=setup.target_name or "target",
        classes=classes,
        model=problem.model.name,
        strategy=strategy,
        metric=problem.metric.name,
        rows=len(problem.data),
        searched_rows=verdict.searched_rows,
        features=_feature_table(plan, verdict),
        columns=_column_table(setup),
        history=pd.DataFrame(monitor.history, columns=["evaluations", "seconds", "score"]),
        tradeoff=pd.DataFrame(tradeoff, columns=["score", "interpretability", "size", "plan"]),
        validation=validation,
        nearest_miss=tuple(map(str, found)) if refused else (),
        importance=_importance_table(verdict, features, refused),
        profiles={f.name: profile(f.formula, sample, problem.folds) for f in plan.features},
        profiled_class=classes[profiled_class(sample)] if classes else None,
        decomposition=tuple(Step(*edge) for edge in edges),
        leaks=tuple(find_leaks(sample, found)),
        notes=_notes(setup, verdict),
        cautions=tuple(_unsearched(problem.space, findings, strategy)),
        seconds=time.time() - monitor.started,
    )


def _best_first(trial: Trial) -> list[Formula]:
    return sorted(trial.feature_set.features, key=lambda formula: -trial.importance[formula])


def _fit(setup: Setup, features: dict[Formula, Feature], status: Status) -> Plan:
    one_hot = setup.problem.model.one_hot
    return fit_plan(
        setup.schema,
        setup.columns,
        setup.target,
        list(features.values()),
        output=setup.settings.output,
        one_hot=one_hot,
        bounded=one_hot,
        status=status,
        target_name=setup.target_name,
    )


def _select(
    plan: Plan,
    features: dict[Formula, Feature],
    formulas: Sequence[Formula],
    feature_set: FeatureSet,
    status: Status,
) -> Plan:
    dropped = [name for name in plan.schema.names if name in feature_set.dropped]
    return select_features(plan, [features[formula].name for formula in formulas], dropped, status)


def _feature_table(plan: Plan, verdict: Verdict) -> pd.DataFrame:
    """The search's whole gain is shared among the features by how much the model leant on each."""
    rows: list[tuple[Any, ...]] = []
    if (findings := verdict.findings) and plan.features:
        shares = [findings.chosen.importance[each.formula] + 1e-12 for each in plan.features]
        per_share = findings.gain / sum(shares)
        rows = [
            (
                *(each.name, str(each.formula), each.description, inputs(each.formula), each.unit),
                *(each.interpretability, share * per_share, each.source),
            )
            for each, share in zip(plan.features, shares, strict=True)
        ]
    table = pd.DataFrame(rows, columns=list(FEATURE_FIELDS))
    # pandas would make an unknown unit NaN beside known ones, and None otherwise.
    return table.assign(unit=pd.Series([each.unit for each in plan.features], dtype=object))


def _column_table(setup: Setup) -> pd.DataFrame:
    meanings = setup.problem.space.understanding.meanings
    rows = [
        (
            spec.name,
            spec.kind.value,
            meanings[spec.name].concept,
            meanings[spec.name].unit,
            spec.note,
        )
        for spec in setup.schema.specs
    ]
    return pd.DataFrame(rows, columns=["name", "kind", "concept", "unit", "note"], dtype=object)


def _importance_table(
    verdict: Verdict, features: dict[Formula, Feature], refused: bool
) -> pd.DataFrame:
    findings = verdict.findings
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


def _notes(setup: Setup, verdict: Verdict) -> tuple[str, ...]:
    rows = len(setup.problem.data)
    if setup.sampled_from:
        return (f"Fitted on a sample of {rows:,} of the {setup.sampled_from:,} rows.",)
    if setup.problem.effort.rows <= verdict.searched_rows < rows:
        return (f"Searched a sample of {verdict.searched_rows:,} of the {rows:,} rows.",)
    return ()


def _unsearched(space: Space, findings: Findings | None, strategy: str) -> Iterator[str]:
    """Names the operators that the user asked for, and that no candidate could be made with."""
    if findings is None or findings.searched is None:
        return
    used = findings.searched | operator_names(space.formulas)
    if idle := [repr(label) for label, names in space.asked.items() if names.isdisjoint(used)]:
        yield (
            f"Nothing could be tried with {', '.join(idle)} of the operators asked for. Either no "
            f"column suits it under the graph's rules, or strategy={strategy!r} cannot choose its "
            "inputs. To judge a formula that uses it, give that in formulas=."
        )
