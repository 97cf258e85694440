"""The "numeric" output in SQL: the codes, fills and flags that `Encoding` gives."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from featwright.engines.sql.lookups import lookup_sql
from featwright.engines.sql.steps import Steps
from featwright.formulas import Column, Formula, Lookup, sql_number
from featwright.kinds import Kind
from featwright.plan.encoding import UNSEEN, Encoding
from featwright.plan.value import Feature, PlanValue, result_kind

# Adds what it needs to some steps, and gives the expression of one output.
Writer = Callable[[Steps], str]


def numeric_outputs(plan: PlanValue) -> Iterator[tuple[str, Writer]]:
    features = {feature.name: feature for feature in plan.features}
    for block in plan.blocks:
        source, encoding = features.get(block.source) or Column(block.source), block.encoding
        if encoding.levels is None:
            yield block.source, partial(_number, source, encoding)
        elif encoding.one_hot:
            for name, level in zip(block.names, encoding.levels, strict=True):
                yield name, partial(_flag, source, level)
        else:
            yield block.source, partial(_code, source, encoding)


def _number(source: Feature | Column, encoding: Encoding, steps: Steps) -> str:
    x = steps.feature(source) if isinstance(source, Feature) else steps.clipped(source)
    if result_kind(_formula(source), steps.schema) is Kind.DATE:
        x = steps.speller.translate(f"EPOCH({x})")
    return steps.as_float(f"COALESCE({steps.as_float(x)}, {sql_number(encoding.fill)})")


def _flag(source: Feature | Column, level: str, steps: Steps) -> str:
    is_level = f"{steps.value(_formula(source))} = {steps.speller.literal(level)}"
    return steps.as_float(f"CASE WHEN {is_level} THEN 1 ELSE 0 END")


def _code(source: Feature | Column, encoding: Encoding, steps: Steps) -> str:
    levels = encoding.levels or ()
    keys, codes = np.array([*levels, None], object), np.r_[: len(levels), encoding.fill]
    lookup = Lookup((keys,), codes, UNSEEN)
    return steps.as_float(lookup_sql(lookup, [steps.value(_formula(source))], steps.speller))


def _formula(source: Feature | Column) -> Formula:
    return source.formula if isinstance(source, Feature) else source
