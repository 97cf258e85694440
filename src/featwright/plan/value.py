"""A plan and its features as plain values, which every engine reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar, get_args

import numpy as np

from featwright.data import Schema
from featwright.data.links import Links, with_windows
from featwright.errors import InputError, check_choice
from featwright.formulas import Call, Column, Formula, States, Window, inputs, kind_of, windows_in
from featwright.kinds import Kind, Values
from featwright.plan.encoding import Block, Encoding, numeric_blocks
from featwright.plan.lineage import Lineage
from featwright.plan.training import Extent, Training

Output: TypeAlias = Literal["numeric", "table", "new", "categorical"]
Status: TypeAlias = Literal["validated", "not validated", "interrupted", "edited", "refitted"]
# The source of a feature that a search was told to keep.
KEPT = "kept"
# That of the parts of a readable model.
MODEL = "model"
LINKS = ("identity", "log", "logit", "softmax")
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
        as_written: Whether the user wrote it, so that its lookups keep even the rarest keys.
    """

    name: str
    formula: Formula
    description: str
    unit: str | None
    interpretability: float
    source: str
    bounds: tuple[float, float] | None = None
    as_written: bool = False

    def clipped(self, values: Values) -> Values:
        if self.bounds is None:
            return values
        return np.minimum(np.maximum(values, self.bounds[0]), self.bounds[1])


class ModelTerm(NamedTuple):
    """A term of a readable model. `feature` is the column or formula that has an effect."""

    feature: Feature
    importance: float
    stability: float


@dataclass(frozen=True)
class Recipe:
    """What a readable model is made of, which is enough to describe it and to fit it again.

    Attributes:
        link: One of `LINKS`.
        power: Tweedie's, for the loss of a regression. Squared error is 0.
        monotone: 1 or -1 for each constrained column.
        exposure: The name of what the target was a total over, if it was one.
        is_scorecard: Whether the plan gives whole points, and not the prediction.
    """

    terms: tuple[ModelTerm, ...]
    link: str
    power: float
    monotone: Mapping[str, int]
    protected: tuple[str, ...]
    exposure: str | None
    is_scorecard: bool = False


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


def checked_output(output: Output) -> Output:
    check_choice("output", output, get_args(Output))
    return output


@dataclass(frozen=True, eq=False, repr=False)
class PlanValue:
    """The fields of a `Plan`, which documents them, and what follows from those alone."""

    schema: Schema
    features: tuple[Feature, ...]
    dropped: tuple[str, ...]
    output: Output
    status: Status
    target_name: str | None
    summary: Mapping[str, Any]
    states: States
    encodings: Mapping[str, Encoding]
    extents: Mapping[str, Extent]
    training: Training
    links: Links | None = None
    lineage: Lineage | None = None
    recipe: Recipe | None = None

    @cached_property
    def compiled(self) -> dict[type, Any]:
        """What engines have made of it, by its class, so that they do that work once."""
        return {}

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The columns that the features read, in training order."""
        read = {self.schema[name].cells_from for name in self.read_columns}
        if self.links:
            read.update(*map(self.links.main_columns, self.windows))
        return tuple(name for name in self.schema.names if name in read)

    @cached_property
    def windows(self) -> tuple[Window, ...]:
        return tuple(windows_in(feature.formula for feature in self.features))

    @property
    def is_model(self) -> bool:
        """Whether it is a readable model or its scorecard, and not features for another model."""
        return self.recipe is not None

    @property
    def reads_past(self) -> bool:
        return self.links is not None and self.links.has_past

    @cached_property
    def leaves(self) -> Schema:
        """The columns, and then the windows."""
        return with_windows(self.schema, self.windows, self.links)

    @cached_property
    def read_columns(self) -> tuple[str, ...]:
        """The columns that formulas name, which leaves out mere keys and times."""
        read = {name for feature in self.features for name in inputs(feature.formula)}
        return tuple(name for name in self.schema.names if name in read)

    def output_names(self, output: Output | None = None) -> list[str]:
        """The columns of what `transform` gives, in that `output` or else the plan's own."""
        chosen = checked_output(output or self.output)
        if chosen == "numeric":
            return [name for block in self.blocks for name in block.names]
        return self.kept_columns(chosen) + [feature.name for feature in self.features]

    def kept_columns(self, output: Output) -> list[str]:
        """The table's own columns in that output."""
        if output == "new":
            return []
        dropped = set(self.dropped)
        kept = [spec for spec in self.schema if spec.name not in dropped and not spec.in_index]
        if output == "table":
            return [spec.name for spec in kept]
        usable = [spec.name for spec in kept if spec.kind.usable]
        if usable or self.features:
            return usable
        # No model accepts a table of no columns.
        return [spec.name for spec in self.schema if spec.numeric and not spec.in_index]

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        features = [feature.name for feature in self.features]
        sources = self.kept_columns("numeric") + features
        encodings = {source: self.encodings.get(source, Encoding(0.0)) for source in sources}
        return numeric_blocks(encodings, self.schema.names + features)


# A function that is given a `Plan` returns one.
P = TypeVar("P", bound=PlanValue)
