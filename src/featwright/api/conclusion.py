"""From a verdict to the plan and the tables that the user sees."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace

import pandas as pd

from featwright.api.cautions import undeclared, unsearched
from featwright.api.fitting import fit_plan, select_features
from featwright.api.labels import as_features
from featwright.api.owners import entity_over_time
from featwright.api.plan import Plan
from featwright.api.profiles import profile, profiled_class
from featwright.api.setup import Setup
from featwright.api.texts import with_strongest_words
from featwright.formulas import Formula, inputs, windows_in
from featwright.plan.value import KEPT, Feature, Status
from featwright.results import Edge, Result
from featwright.search.leaks import MAX_ROWS, find_leaks, telltale_words
from featwright.search.monitor import Monitor
from featwright.search.scorer import FeatureSet, Trial
from featwright.search.selection import pareto_front
from featwright.search.validation import SearchOutcome

FEATURE_FIELDS = (
    *("name", "formula", "description", "inputs", "unit"),
    *("interpretability", "search_gain", "source"),
)
# A share of repeated rows that is not worth a note.
_FEW_COPIES = 0.01


def conclude(
    setup: Setup,
    verdict: SearchOutcome,
    monitor: Monitor,
    strategy: str,
    *,
    interrupted: bool = False,
) -> Result:
    problem, findings, validation = setup.problem, verdict.findings, verdict.validation
    losses = findings.losses if findings else {}
    own = list(problem.data.kept)

    def found_in(trial: Trial) -> list[Formula]:
        return [formula for formula in _best_first(trial, losses) if formula not in own]

    found = found_in(findings.chosen) if findings else []
    refused = validation is not None and not validation.kept
    kept = FeatureSet() if refused or not findings else findings.chosen.feature_set
    sets = pareto_front(findings, problem.space) if findings else []
    formulas = dict.fromkeys([*found, *(f for trial in sets for f in found_in(trial))])
    features = as_features(setup, list(formulas), found)
    status: Status = (
        "interrupted" if interrupted else "validated" if validation else "not validated"
    )
    everything = with_strongest_words(_fit(setup, features, status))
    plan = _select(everything, features, own if refused else own + found, kept, status)
    cautions = () if interrupted else tuple(_cautions(setup, verdict, kept, monitor, strategy))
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
    classes = problem.data.target.classes
    edges = problem.space.understanding.decomposition([each.formula for each in plan.features])
    return Result(
        plan=plan,
        target=setup.target_name or "target",
        classes=classes,
        model=problem.model.name,
        strategy=strategy,
        metric=problem.metric.name,
        rows=len(setup.rows),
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
        decomposition=tuple(Edge(*edge) for edge in edges),
        leaks=(
            *find_leaks(sample, own + found),
            *telltale_words(sample, problem.space.text_columns),
        ),
        notes=tuple(_notes(setup, verdict, monitor.cut_short)),
        cautions=cautions,
        cut_short=monitor.cut_short,
        seconds=time.time() - monitor.started,
    )


def _merits(trial: Trial, losses: Mapping[Formula, float]) -> dict[Formula, float]:
    """What the score lost without each feature. FETCH measures none, and goes by importance."""
    features = trial.feature_set.features
    merits = losses if all(each in losses for each in features) else trial.importance
    return {each: max(merits[each], 0.0) for each in features}


def _best_first(trial: Trial, losses: Mapping[Formula, float]) -> list[Formula]:
    merits = _merits(trial, losses)
    return sorted(merits, key=lambda formula: -merits[formula])


def _fit(setup: Setup, features: dict[Formula, Feature], status: Status) -> Plan:
    settings, one_hot = setup.settings, setup.problem.model.one_hot
    others, windows = setup.others, windows_in(features)
    return fit_plan(
        setup.schema,
        {**setup.columns, **(others.on_all_rows(windows) if others else {})},
        setup.target,
        list(features.values()),
        output=settings.output,
        one_hot=one_hot,
        bounded=one_hot,
        status=status,
        target_name=setup.target_name,
        links=others.links if others else None,
        time=None if settings.time is None else setup.schema[str(settings.time)].name,
        model=settings.model,
        scoring=settings.scoring,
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


def _feature_table(plan: Plan, verdict: SearchOutcome) -> pd.DataFrame:
    """The search's whole gain is shared among the features by what the score loses without each."""
    gains: dict[Formula, float] = {}
    if findings := verdict.findings:
        merits = _merits(findings.chosen, findings.losses)
        shares = {f.formula: merits[f.formula] or 1e-300 for f in plan.features if f.source != KEPT}
        gains = {f: findings.gain * (share / sum(shares.values())) for f, share in shares.items()}
    rows = [
        (
            *(each.name, str(each.formula), each.description, inputs(each.formula), each.unit),
            *(each.interpretability, gains.get(each.formula, 0.0), each.source),
        )
        for each in plan.features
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
    verdict: SearchOutcome, features: dict[Formula, Feature], refused: bool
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


def _notes(setup: Setup, verdict: SearchOutcome, cut_short: bool) -> Iterator[str]:
    rows, own = len(setup.rows), setup.problem.model.user_settings
    if cut_short:
        yield (
            f"The time limit of {setup.settings.time_limit:g} s ended the search early. With a "
            "higher time_limit it may find more, and check that better."
        )
    if setup.sampled_from:
        yield f"Fitted on a sample of {rows:,} of the {setup.sampled_from:,} rows."
    elif setup.problem.effort.rows <= verdict.searched_rows < rows:
        yield f"Searched a sample of {verdict.searched_rows:,} of the {rows:,} rows."
    if setup.copies > _FEW_COPIES * rows:
        yield f"{setup.copies:,} rows repeat another, and no split divided such copies."
    if not setup.others and (entity := entity_over_time(setup.problem.data)):
        yield (
            f"Each {entity!r} has rows at several times. To draw on its earlier ones, which often "
            f"helps most, pass past=Past(by={entity!r}) (--by)."
        )
    if own.constrained:
        yield (
            f"No feature uses {', '.join(map(repr, sorted(own.constrained)))}, so the model's "
            "monotone constraints still hold. Leave the features unconstrained."
        )


def _cautions(
    setup: Setup, verdict: SearchOutcome, kept: FeatureSet, monitor: Monitor, strategy: str
) -> Iterator[str]:
    if findings := verdict.findings:
        problem = replace(setup.problem, data=setup.problem.data.without(findings.hidden))
        yield from unsearched(problem.space, findings, strategy)
        yield from undeclared(problem, kept, monitor, grouped=setup.grouped)
