"""A feature that the graph proposes."""

from dataclasses import dataclass

from featwright.knowledge.mapping.terms import Term


@dataclass(frozen=True, eq=False)
class Proposal(Term):
    """Its `confidence` ranks it among the others, and includes how useful its formula often is."""

    sureness: float = 1.0
    """From 0 to 1, how sure it is that the columns are what the formula takes them for."""
    qualifiers: frozenset[str] = frozenset()
    """The words that say what its columns are about, beyond their concepts."""
