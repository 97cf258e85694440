"""One feature of a plan."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from featwright.errors import InputError
from featwright.formulas import Call, Column, Formula, inputs, kind_of
from featwright.kinds import Kind, Values
from featwright.tables import Schema

Output: TypeAlias = Literal["numeric", "table", "new", "categorical"]
Status: TypeAlias = Literal["validated", "not validated", "interrupted", "edited", "refitted"]
# The source of a feature that a search was told to keep.
KEPT = "kept"
# The statuses of a plan that has changed since its search, and what is said of each.
STALE = {
    status: f"It was {status} after its search, so the old validation no longer describes it. "
    "Evaluate it on new rows."
    for status in ("edited", "refitted")
}


@dataclass(frozen=True)
class Feature:
    """A named formula.

    Attributes:
        description: A plain sentence.
        interpretability: From 0 to 1, how easily a reader follows it.
        source: What proposed it.
        bounds: The least and the most that it may be. Values beyond are clipped.
    """

    name: str
    formula: Formula
    description: str
    unit: str | None
    interpretability: float
    source: str
    bounds: tuple[float, float] | None = None

    def clipped(self, values: Values) -> Values:
        if self.bounds is None:
            return values
        return np.minimum(np.maximum(values, self.bounds[0]), self.bounds[1])


def result_kind(formula: Formula, schema: Schema) -> Kind:
    """The kind of a formula that has already been checked."""
    return formula.operator.output if isinstance(formula, Call) else kind_of(formula, schema.kinds)


def is_text(formula: Formula, schema: Schema) -> bool:
    """Whether a formula's values are held as text, and not as floats."""
    if isinstance(formula, Column):
        return not schema[formula.name].numeric
    return result_kind(formula, schema) is Kind.CATEGORY


def check_features(features: Sequence[Feature], schema: Schema) -> None:
    kinds, taken = schema.kinds, set(schema.names)
    for feature in features:
        kind = kind_of(feature.formula, kinds)
        if feature.name in taken:
            raise InputError(f"The feature name {feature.name!r} is already in use.")
        if not inputs(feature.formula):
            raise InputError(f"The formula {feature.formula} reads no column.")
        if feature.bounds is not None and kind is not Kind.NUMBER:
            raise InputError(f"Feature {feature.name!r} is a {kind}, and cannot have bounds.")
        taken.add(feature.name)
