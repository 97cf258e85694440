"""What the knowledge graph says about a table, as plain values."""

from dataclasses import dataclass
from typing import NamedTuple

from featwright.formulas import Formula


@dataclass(frozen=True)
class Meaning:
    """What one column is taken to be. The confidence, from 0 to 1, is in its concept."""

    concept: str | None = None
    unit: str | None = None
    role: str | None = None
    confidence: float = 0.0
    gloss: tuple[str, ...] = ()
    """The words that it was understood by: its name's in full, and then its description's."""
    is_named: bool = True
    """Whether those words tell a reader anything, as x7 and feature_12 do not."""


@dataclass(frozen=True)
class Inferred:
    """A feature that the table can yield, by what is known of its columns."""

    formula: Formula
    name: str
    description: str
    unit: str | None
    concept: str | None
    confidence: float = 1.0
    """From 0 to 1, how sure it is that its columns are what its formula takes them for."""


class Edge(NamedTuple):
    """One step of the decomposition graph: `target` is `operator` applied to `source`."""

    source: str
    target: str
    operator: str
