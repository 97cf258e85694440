"""A plan as a plain value. Transforming, saving and exporting depend on it, one way."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_args

from featwright.checks import check_choice
from featwright.encoding import Encoding
from featwright.formulas import States, Window, inputs, windows_in
from featwright.plan.extents import Extent
from featwright.plan.feature import Feature, Output, Status
from featwright.plan.fingerprint import Fingerprint
from featwright.plan.numeric_blocks import Block, numeric_blocks
from featwright.plan.training import Training
from featwright.relations import Links
from featwright.relations.checking import with_windows
from featwright.tables import Schema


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
    fingerprint: Fingerprint | None
    links: Links | None = None
    training: Training | None = None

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
        """The columns of what `transform` gives."""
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
