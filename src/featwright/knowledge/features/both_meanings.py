"""The user's ontology only adds: a column that it names keeps what we would have known of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from featwright.knowledge.mapping.terms import Term
from featwright.knowledge.ontology.turtle_files import shipped_graph


def with_both_meanings(
    terms: Sequence[Term], ours: Sequence[Term], overrides: Mapping[str, Mapping[str, str]]
) -> list[Term]:
    """`ours` is the same columns, as they are mapped without the user's files and overrides."""
    said = (overrides.get(term.column, {}) for term in terms)
    return [_joined(*column) for column in zip(terms, ours, said, strict=True)]


def _joined(term: Term, ours: Term, override: Mapping[str, str]) -> Term:
    """A class that the user puts elsewhere among ours, or gives to the column, corrects us."""
    placed = term.classes & shipped_graph().triples.keys()
    if "concept" in override or not placed < ours.classes:
        return term
    has_unit = "unit" in override or (term.measure and term.measure.unit is not None)
    return replace(
        ours,
        classes=ours.classes | term.classes,
        measure=term.measure if has_unit else ours.measure or term.measure,
        confidence=max(ours.confidence, term.confidence),
    )
