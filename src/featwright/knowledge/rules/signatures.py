"""Work out any formula's kind and unit, and check it against the ontology's SWRL rules."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from featwright.caching import remember
from featwright.formulas import Call, Column, Constant, Formula, Operator, Slot, kind_of
from featwright.kinds import Kind
from featwright.knowledge.ontology.units import (
    Certainty,
    Measure,
    Units,
    is_scaling,
    result_measure,
)
from featwright.knowledge.reasoning.forward_chaining import Closure
from featwright.knowledge.reasoning.logic import DIFFERENT, Atom, Theory, atom

RESULT, VERDICT = "the result", "NonInterpretable"
_ANGLE = (("angle", 1),)

# A search may ask about millions of formulas, and memory must not grow with them.
_COMPUTED_WITH = (Slot.NUMBER, Slot.DATE, Slot.CONDITION)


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
        """The signature without what is only guessed, since a guess may forbid nothing."""
        if self.measure is None or self.measure.certainty is Certainty.UNIT:
            return self
        is_guess = self.measure.certainty is Certainty.GUESS
        return self._replace(measure=None if is_guess else self.measure.without_unit())


@dataclass
class Signatures:
    """Compute and cache the signatures of formulas.

    Formulas are many and signatures few, so the rules run once for each set of signatures.
    With no theory, only kinds forbid anything.
    """

    known: Mapping[Formula, Signature]
    """The columns and the inferred features."""
    theory: Theory | None = None
    units: Units | None = None
    operators: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """Each class of operators, with its superclasses."""
    _formulas: dict[Formula, Signature] = field(default_factory=dict, repr=False)
    _results: dict[Any, Signature] = field(default_factory=dict, repr=False)
    _verdicts: dict[Any, bool] = field(default_factory=dict, repr=False)
    _codes: dict[Any, Any] = field(default_factory=dict, repr=False)
    _masks: dict[Any, NDArray[np.bool_]] = field(default_factory=dict, repr=False)

    def of(self, formula: Formula) -> Signature:
        found = self._formulas.get(formula) or self.known.get(formula)
        return found or remember(self._formulas, formula, self._worked_out(formula))

    def mask(
        self, operator: Operator, left: Sequence[Formula], right: Sequence[Formula], rules: bool
    ) -> NDArray[np.bool_]:
        (rows, firsts), (columns, seconds) = self._distinct(left), self._distinct(right)
        key = (operator, firsts, seconds, rules)
        if (table := self._masks.get(key)) is None:
            count = len(operator.inputs) + min(operator.repeats, 1)
            slots = [slot for slot in operator.slots(count) if not slot.is_constant]
            verdicts = [
                self._takes(operator, slots, (a, b), rules) for a in firsts for b in seconds
            ]
            table = np.array(verdicts, dtype=np.bool_).reshape(len(firsts), len(seconds))
            remember(self._masks, key, table)
        return table[rows][:, columns]

    def _distinct(self, formulas: Sequence[Formula]) -> tuple[list[int], tuple[Signature, ...]]:
        """The distinct visible signatures, after each formula's position among them."""
        key = tuple(formulas)
        return self._codes.get(key) or remember(self._codes, key, self._coded(key), most=8)

    def _coded(self, formulas: Sequence[Formula]) -> tuple[list[int], tuple[Signature, ...]]:
        signatures = list(map(self.of, formulas))
        visible = {signature: signature.visible() for signature in dict.fromkeys(signatures)}
        codes = {seen: code for code, seen in enumerate(dict.fromkeys(visible.values()))}
        return [codes[visible[signature]] for signature in signatures], tuple(codes)

    def _takes(
        self, operator: Operator, slots: list[Slot], given: Sequence[Signature], rules: bool
    ) -> bool:
        pairs = tuple(zip(slots, given, strict=False))
        return _are_well_formed(pairs) and (not rules or self._is_sound(operator.concept, pairs))

    def _worked_out(self, formula: Formula) -> Signature:
        if isinstance(formula, Constant):
            return Signature(kind_of(formula, {}))
        if isinstance(formula, Column):
            kinds = {f.name: s.kind for f, s in self.known.items() if isinstance(f, Column)}
            return Signature(kind_of(formula, kinds))
        # Of all the constants, only an exponent bears on the result's signature.
        last = formula.args[-1]
        exponent = last if formula.operator.unit == "power" and isinstance(last, Constant) else None
        shape = [type(a.value) if isinstance(a, Constant) else self.of(a) for a in formula.args]
        key = (formula.operator.name, exponent, *shape)
        return self._results.get(key) or remember(self._results, key, self._result(formula))

    def _result(self, formula: Call) -> Signature:
        operator, args = formula.operator, formula.args
        signatures = [self.of(arg) for arg in args]
        slots = list(zip(operator.slots(len(args)), signatures, args, strict=True))
        is_well_formed = all(
            isinstance(arg, Constant) if slot.is_constant else _are_well_formed([(slot, signature)])
            for slot, signature, arg in slots
        )
        if self.units is None:
            return Signature(operator.output, is_well_formed=is_well_formed)
        pairs = tuple(
            (slot, s.visible()) for slot, s, arg in slots if not isinstance(arg, Constant)
        )
        # A weight changes nothing of what its term is, so the rules judge the sum that holds it.
        concept = "KeepsConcept" if is_scaling(formula) else operator.concept
        classes: frozenset[str] = frozenset()
        if pairs and "KeepsConcept" in self.operators.get(concept, ()):
            classes = frozenset.intersection(*(signature.classes for _, signature in pairs))
        measure = result_measure(formula, [s.measure for s in signatures], self.units)
        is_sound = self._is_sound(concept, pairs)
        return Signature(operator.output, classes, measure, is_sound, is_well_formed)

    def _is_sound(self, concept: str, pairs: tuple[tuple[Slot, Signature], ...]) -> bool:
        if self.theory is None:
            return True
        if not all(signature.is_sound for _, signature in pairs):
            return False
        if (verdict := self._verdicts.get((concept, pairs))) is None:
            inputs = dict.fromkeys(s for slot, s in pairs if slot in _COMPUTED_WITH)
            keys = dict.fromkeys(s for slot, s in pairs if slot not in _COMPUTED_WITH)
            known = concept if concept in self.operators else "Function"
            facts = frozenset(application(known, [*inputs], [*keys]))
            verdict = _is_interpretable(self.theory, facts)
            remember(self._verdicts, (concept, pairs), verdict)
        return verdict


def _are_well_formed(pairs: Sequence[tuple[Slot, Signature]]) -> bool:
    return all(given.is_well_formed and slot.accepts(given.kind) for slot, given in pairs)


def watched_classes(theory: Theory) -> frozenset[str]:
    """The classes that some rule asks about. Signatures hold no others, so that they are few."""
    return frozenset(a.predicate for rule in theory.rules for a in rule.body if len(a.args) == 1)


def application(
    operator: str, inputs: Sequence[Signature], keys: Sequence[Signature]
) -> Iterator[Atom]:
    """Describe one use of an operator as facts for the reasoner."""
    yield from (atom(operator, "f"), atom("hasOutput", "f", RESULT), atom("Feature", RESULT))
    measured = {}
    for at, signature in enumerate([*inputs, *keys]):
        name, unit, measure = f"input {at}", f"unit {at}", signature.measure
        yield atom("hasInput" if at < len(inputs) else "hasKey", "f", name)
        yield from (atom(concept, name) for concept in ("Feature", *signature.classes))
        if measure:
            measured[unit] = measure
            yield atom("hasUnit", name, unit)
            if measure.offset:
                yield atom("ShiftedUnit", unit)
            if measure.dimension:
                yield atom("AngleUnit" if measure.dimension == _ANGLE else "NonAngleUnit", unit)
    for (one, first), (other, second) in itertools.combinations(measured.items(), 2):
        if first.clashes(second):
            yield atom(DIFFERENT, one, other)


@lru_cache(maxsize=20_000)
def _is_interpretable(theory: Theory, facts: frozenset[Atom]) -> bool:
    return RESULT not in Closure(theory, facts).members[VERDICT]
