"""The ontology's SWRL rules as a table over (operator, signature, signature), filled on demand."""

import itertools
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from featwright.kinds import Kind
from featwright.knowledge.ontology.units import Certainty, Measure
from featwright.knowledge.reasoning.chainer import Model
from featwright.knowledge.reasoning.logic import DIFFERENT, Atom, Theory, atom

RESULT, VERDICT = "the result", "NonInterpretable"
_ANGLE = (("angle", 1),)


class Signature(NamedTuple):
    """All that the rules need to know of a formula."""

    kind: Kind
    classes: frozenset[str] = frozenset()
    measure: Measure | None = None
    is_sound: bool = True
    """No part of it breaks a rule."""
    is_well_formed: bool = True
    """Each operator in it has inputs of the kinds that it takes."""

    def visible(self) -> "Signature":
        """Without what is only guessed, which may forbid nothing."""
        if self.measure is None or self.measure.certainty is Certainty.UNIT:
            return self
        is_guess = self.measure.certainty is Certainty.GUESS
        return self._replace(measure=None if is_guess else self.measure.without_unit())


def watched_classes(theory: Theory) -> frozenset[str]:
    """The classes that some rule asks about. Signatures hold no others, so that they are few."""
    return frozenset(a.predicate for rule in theory.rules for a in rule.body if len(a.args) == 1)


def application(
    operator: str, inputs: Sequence[Signature], keys: Sequence[Signature]
) -> Iterator[Atom]:
    """One use of an operator, as facts for the reasoner."""
    yield from (atom(operator, "f"), atom("hasOutput", "f", RESULT), atom("Feature", RESULT))
    measured = {}
    for at, signature in enumerate([*inputs, *keys]):
        name, measure = f"input {at}", signature.measure
        yield atom("hasInput" if at < len(inputs) else "hasKey", "f", name)
        yield from (atom(concept, name) for concept in ("Feature", *signature.classes))
        if measure:
            measured[f"unit {at}"] = measure
            yield atom("hasUnit", name, f"unit {at}")
            if measure.offset:
                yield atom("ShiftedUnit", f"unit {at}")
            if measure.dimension:
                yield atom(
                    "AngleUnit" if measure.dimension == _ANGLE else "NonAngleUnit", f"unit {at}"
                )
    for (one, first), (other, second) in itertools.combinations(measured.items(), 2):
        if first.clashes(second):
            yield atom(DIFFERENT, one, other)


def allows(
    theory: Theory, operator: str, inputs: Sequence[Signature], keys: Sequence[Signature]
) -> bool:
    return _is_interpretable(theory, frozenset(application(operator, inputs, keys)))


@lru_cache(maxsize=20_000)
def _is_interpretable(theory: Theory, facts: frozenset[Atom]) -> bool:
    return RESULT not in Model(theory, facts).members[VERDICT]
