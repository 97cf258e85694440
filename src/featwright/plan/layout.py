"""Which columns each kind of output holds, and what they are called."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, get_args

from featwright.encoding import Encoding
from featwright.errors import InputError, did_you_mean
from featwright.formulas import unique_names
from featwright.plan.feature import Output
from featwright.tables import Schema

if TYPE_CHECKING:
    from featwright.plan.plan import Plan


@dataclass(frozen=True)
class Block:
    """The "numeric" outputs that one column or feature becomes."""

    source: str
    encoding: Encoding
    names: tuple[str, ...]

    @cached_property
    def codes(self) -> dict[str, float]:
        return {level: float(code) for code, level in enumerate(self.encoding.levels or ())}


def checked_output(output: Output) -> Output:
    choices = get_args(Output)
    if output not in choices:
        raise InputError(
            f"output must be one of {', '.join(map(repr, choices))}, not {output!r}."
            f"{did_you_mean(str(output), choices)}"
        )
    return output


def kept_columns(plan: "Plan", output: Output) -> list[str]:
    if output == "new":
        return []
    dropped = set(plan.dropped)
    kept = [spec for spec in plan.schema if spec.name not in dropped]
    if output == "table":
        return [spec.name for spec in kept]
    usable = [spec.name for spec in kept if spec.kind.usable]
    if usable or plan.features:
        return usable
    # No model accepts a table of no columns.
    return [spec.name for spec in plan.schema if spec.numeric]


def present_columns(schema: Schema, columns: Iterable[Any], names: Iterable[str]) -> list[str]:
    """Those of `names` that a table with these columns has."""
    found = []
    for name in names:
        with suppress(InputError):
            schema.locate(name, columns)
            found.append(name)
    return found


def numeric_blocks(plan: "Plan") -> tuple[Block, ...]:
    features = [feature.name for feature in plan.features]
    encodings = {
        source: plan.encodings.get(source, Encoding(0.0))
        for source in kept_columns(plan, "numeric") + features
    }
    levels = {source: e.levels or () for source, e in encodings.items() if e.one_hot}
    wanted = [f"{source}_{level}" for source in levels for level in levels[source]]
    names = iter(unique_names(wanted, plan.schema.names + features))
    return tuple(
        Block(source, e, tuple(islice(names, len(levels[source]))) if e.one_hot else (source,))
        for source, e in encodings.items()
    )
