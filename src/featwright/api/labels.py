"""Formulas as a reader meets them: with a name, a sentence, a unit and an origin."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from featwright.api.plan import Plan
from featwright.api.setup import Setup
from featwright.formulas import (
    Call,
    Column,
    Formula,
    abbreviated,
    describe,
    suggest_name,
    unique_names,
)
from featwright.plan.value import KEPT, Feature


def as_features(
    setup: Setup, formulas: Sequence[Formula], chosen: Collection[Formula]
) -> dict[Formula, Feature]:
    """The kept features come first. Inside another, a `chosen` one goes by the graph's name."""
    space, columns = setup.problem.space, setup.schema.names
    understanding = space.understanding
    known = {each.formula: each for each in reversed(understanding.inferred)}
    familiar = {formula: known[formula].name for formula in chosen if formula in known}
    short = {formula: abbreviated(formula, familiar) for formula in formulas}
    wanted = [known[f].name if f in known else suggest_name(short[f], columns) for f in formulas]
    kept = {each.formula: _as_kept(each, setup) for each in setup.kept}
    taken = [*setup.names, *columns, setup.target_name or "", *(each.name for each in setup.kept)]
    names = unique_names(wanted, taken)
    return kept | {
        formula: Feature(
            name,
            formula,
            known[formula].description
            if formula in known
            else sentence_of(short[formula], columns, setup.target_name, setup.target.classes),
            understanding.unit(formula),
            understanding.interpretability(formula),
            "user" if formula in space.formulas else "knowledge" if formula in known else "search",
        )
        for name, formula in zip(names, formulas, strict=True)
    }


def _as_kept(feature: Feature, setup: Setup) -> Feature:
    understanding, target = setup.problem.space.understanding, setup.target
    return replace(
        with_target_named(feature, setup.schema.names, setup.target_name, target.classes),
        unit=feature.unit or understanding.unit(feature.formula),
        interpretability=understanding.interpretability(feature.formula),
        source=KEPT,
    )


def with_target_named(
    feature: Feature, columns: Sequence[str], target: str | None, classes: Sequence[str]
) -> Feature:
    """A feature that was only written down has a sentence that says "target"."""
    if feature.description != describe(feature.formula, columns):
        return feature
    return replace(feature, description=sentence_of(feature.formula, columns, target, classes))


def output_names_for(plan: Plan, renamed: Mapping[str, str]) -> list[str]:
    """The plan's outputs, had its columns been called as `renamed` says. An array has no names."""
    if all(old == new for old, new in renamed.items()):
        return plan.output_names()
    columns: dict[Formula, str] = {Column(old): str(new) for old, new in renamed.items()}
    wanted = {
        each.name: suggest_name(abbreviated(each.formula, columns), columns.values())
        for each in plan.features
        if each.name == suggest_name(each.formula, renamed) or each.source not in ("user", KEPT)
    }
    for block in plan.blocks if plan.output == "numeric" else ():
        stem = wanted.get(block.source) or renamed.get(block.source)
        if stem and block.encoding.one_hot:
            wanted |= {name: name.replace(block.source, stem, 1) for name in block.names}
    made = dict(zip(wanted, unique_names(wanted.values(), columns.values()), strict=True))
    return [made.get(name) or renamed.get(name, name) for name in plan.output_names()]


def sentence_of(
    formula: Formula, columns: Sequence[str], target: str | None, classes: Sequence[str]
) -> str:
    sentence = describe(formula, columns)
    if not (isinstance(formula, Call) and formula.operator.name in ("target_mean", "text_score")):
        return sentence
    name = target or "target"
    if formula.operator.name == "text_score":
        suggested = f"chance of {name} = {classes[1]}" if len(classes) == 2 else name
        return sentence.replace("target", suggested, 1)
    usual = f"share with {name} = {classes[1]}" if len(classes) == 2 else f"usual {name}"
    return sentence.replace("usual target", usual, 1)
