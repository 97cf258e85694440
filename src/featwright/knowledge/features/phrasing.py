"""The name and the sentence of a domain formula, once columns stand in for its variables."""

from collections.abc import Mapping, Sequence

from featwright.formulas import Column, Formula, describe, inputs
from featwright.formulas.naming import listed
from featwright.knowledge.mapping.terms import Term
from featwright.knowledge.ontology.concepts import PLACEHOLDER

_MOST_LISTED = 6


def name_of(template: str, terms: Mapping[str, Sequence[Term]], labels: Mapping[str, str]) -> str:
    names = {variable: bound[0].name for variable, bound in terms.items()}
    return _filled(template, {**names, **labels}).strip("_")


def sentence_of(template: str, terms: Mapping[str, Sequence[Term]], formula: Formula) -> str:
    """`{columns}` stands for all that the formula reads."""
    if not template:
        return describe(formula)
    phrases = {
        variable: _briefly_listed([_phrase(term) for term in bound])
        for variable, bound in terms.items()
    }
    return _filled(template, {"columns": _briefly_listed(inputs(formula)), **phrases})


def _filled(template: str, words: Mapping[str, str]) -> str:
    return PLACEHOLDER.sub(lambda found: words.get(found[1], found[0]), template)


def _phrase(term: Term) -> str:
    """A feature that is only a step on the way is in no table, so its columns are given too."""
    if isinstance(term.formula, Column):
        return term.formula.name
    return f"{term.name} (from {_briefly_listed(inputs(term.formula))})"


def _briefly_listed(names: Sequence[str]) -> str:
    if len(names) > _MOST_LISTED:
        names = [*names[: _MOST_LISTED - 2], f"{len(names) - _MOST_LISTED + 2} more"]
    return listed(names)
