"""Formulas as a reader meets them: with a name, a sentence, a unit and an origin."""

from collections.abc import Collection, Mapping, Sequence

from featwright.fit.setup import Setup
from featwright.formulas import (
    Call,
    Column,
    Formula,
    abbreviated,
    describe,
    suggest_name,
    unique_names,
)
from featwright.plan import Feature, Plan


def as_features(
    setup: Setup, formulas: Sequence[Formula], chosen: Collection[Formula]
) -> dict[Formula, Feature]:
    """Inside another feature, a `chosen` one that the graph knows goes by its name."""
    space, columns = setup.problem.space, setup.schema.names
    understanding = space.understanding
    known = {each.formula: each for each in reversed(understanding.inferred)}
    familiar = {formula: known[formula].name for formula in chosen if formula in known}
    short = {formula: abbreviated(formula, familiar) for formula in formulas}
    wanted = [known[f].name if f in known else suggest_name(short[f], columns) for f in formulas]
    names = unique_names(wanted, [*columns, setup.target_name or ""])
    return {
        formula: Feature(
            name,
            formula,
            known[formula].description if formula in known else _describe(short[formula], setup),
            understanding.unit(formula),
            understanding.interpretability(formula),
            "user" if formula in space.formulas else "knowledge" if formula in known else "search",
        )
        for name, formula in zip(names, formulas, strict=True)
    }


def output_names_for(plan: Plan, renamed: Mapping[str, str]) -> list[str]:
    """The plan's outputs, had its columns been called as `renamed` says. An array has no names."""
    if all(old == new for old, new in renamed.items()):
        return plan.output_names()
    columns: dict[Formula, str] = {Column(old): str(new) for old, new in renamed.items()}
    wanted = {
        each.name: suggest_name(abbreviated(each.formula, columns), columns.values())
        for each in plan.features
    }
    for block in plan.blocks if plan.output == "numeric" else ():
        stem = wanted.get(block.source) or renamed.get(block.source)
        if stem and block.encoding.one_hot:
            wanted |= {name: name.replace(block.source, stem, 1) for name in block.names}
    made = dict(zip(wanted, unique_names(wanted.values(), columns.values()), strict=True))
    return [made.get(name) or renamed.get(name, name) for name in plan.output_names()]


def _describe(formula: Formula, setup: Setup) -> str:
    sentence, classes = describe(formula, setup.schema.names), setup.target.classes
    if not (isinstance(formula, Call) and formula.operator.name in ("target_mean", "text_score")):
        return sentence
    name = setup.target_name or "target"
    if formula.operator.name == "text_score":
        suggested = f"chance of {name} = {classes[1]}" if len(classes) == 2 else name
        return sentence.replace("target", suggested, 1)
    usual = f"share with {name} = {classes[1]}" if len(classes) == 2 else f"usual {name}"
    return sentence.replace("usual target", usual, 1)
