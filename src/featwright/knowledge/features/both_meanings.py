"""The user's ontology only adds: a column that it names keeps what we would have known of it."""

from collections.abc import Sequence
from dataclasses import replace

from featwright.knowledge.mapping.terms import Term
from featwright.knowledge.ontology.turtle_files import shipped_graph


def with_both_meanings(terms: Sequence[Term], ours: Sequence[Term]) -> list[Term]:
    """`ours` is the same columns, as they are mapped without the user's files."""
    return [_joined(*pair) for pair in zip(terms, ours, strict=True)]


def _joined(term: Term, ours: Term) -> Term:
    """A class that the user puts elsewhere among ours, or gives to the column, corrects us."""
    shipped = shipped_graph().triples
    placed = {name for name in term.classes if name in shipped}
    if term.confidence >= 1 or term.concept in shipped or not placed < ours.classes:
        return term
    return replace(
        ours,
        classes=ours.classes | term.classes,
        measure=term.measure or ours.measure,
        confidence=max(ours.confidence, term.confidence),
    )
