"""The rank of an ordered category, which lets formulas compute with it."""

import numpy as np

from featwright.data import ColumnSpec
from featwright.formulas import Column, Lookup, suggest_name
from featwright.knowledge.features.facts import fitted
from featwright.knowledge.records import Inferred


def rank_of(spec: ColumnSpec) -> Inferred:
    ranks = Lookup((np.array(spec.order, dtype=object),), np.arange(1.0, len(spec.order) + 1))
    formula = fitted("fact", ranks, Column(spec.name), "rank")
    sentence = (
        f"The rank of {spec.name}, from 1 for {spec.order[0]} "
        f"to {len(spec.order)} for {spec.order[-1]}."
    )
    return Inferred(formula, suggest_name(formula), sentence, None, None)
