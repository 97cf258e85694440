"""The kind, unit and soundness of any formula, worked out from its columns and remembered."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from featwright.formulas import Call, Column, Constant, Formula, Operator, Slot, kind_of
from featwright.knowledge.logic import Theory
from featwright.knowledge.propagation import is_scaling, result_measure
from featwright.knowledge.rules import Signature, allows
from featwright.knowledge.units import Units

# A search may ask about millions of formulas, and memory must not grow with them.
MOST_REMEMBERED = 100_000
_COMPUTED_WITH = (Slot.NUMBER, Slot.DATE, Slot.CONDITION)


@dataclass
class Signatures:
    """With no theory, only kinds forbid anything."""

    known: Mapping[Formula, Signature]
    """The columns and the inferred features."""
    theory: Theory | None = None
    units: Units | None = None
    operators: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """Each class of operators, with its superclasses."""
    _formulas: dict[Formula, tuple[Signature, bool]] = field(default_factory=dict, repr=False)
    _table: dict[tuple[object, ...], bool] = field(default_factory=dict, repr=False)

    def of(self, formula: Formula) -> Signature:
        return self._entry(formula)[0]

    def is_well_formed(self, formula: Formula) -> bool:
        """Whether each operator has inputs of the kinds that it takes."""
        return self._entry(formula)[1]

    def mask(
        self, operator: Operator, left: Sequence[Formula], right: Sequence[Formula], rules: bool
    ) -> NDArray[np.bool_]:
        slots = [
            s
            for s in operator.slots(len(operator.inputs) + min(operator.repeats, 1))
            if not s.is_constant
        ]
        (rows, firsts), (columns, seconds) = self._distinct(left), self._distinct(right)
        table = np.zeros((len(firsts), len(seconds)), dtype=np.bool_)
        for row, first in enumerate(firsts):
            for column, second in enumerate(seconds):
                used = list(zip(slots, (first, second), strict=False))
                pairs = tuple((slot, signature) for slot, (signature, _) in used)
                table[row, column] = all(
                    well_formed and slot.accepts(signature.kind)
                    for slot, (signature, well_formed) in used
                ) and (not rules or self._is_sound(operator.concept, pairs))
        return table[rows][:, columns]

    def _distinct(
        self, formulas: Sequence[Formula]
    ) -> tuple[list[int], list[tuple[Signature, bool]]]:
        codes: dict[tuple[Signature, bool], int] = {}
        return [codes.setdefault(self._entry(f), len(codes)) for f in formulas], list(codes)

    def _entry(self, formula: Formula) -> tuple[Signature, bool]:
        if (entry := self._formulas.get(formula)) is None:
            if len(self._formulas) > MOST_REMEMBERED:
                self._formulas = {}
            entry = self._formulas[formula] = self._worked_out(formula)
        return entry

    def _worked_out(self, formula: Formula) -> tuple[Signature, bool]:
        if formula in self.known:
            return self.known[formula], True
        if isinstance(formula, Constant):
            return Signature(kind_of(formula, {})), True
        if not isinstance(formula, Call):
            names = {f.name: s.kind for f, s in self.known.items() if isinstance(f, Column)}
            return Signature(kind_of(formula, names)), True
        operator, args = formula.operator, formula.args
        signatures = [self.of(arg) for arg in args]
        triples = list(zip(operator.slots(len(args)), signatures, args, strict=True))
        is_well_formed = all(
            isinstance(arg, Constant)
            if slot.is_constant
            else slot.accepts(s.kind) and self.is_well_formed(arg)
            for slot, s, arg in triples
        )
        if self.units is None:
            return Signature(operator.output), is_well_formed
        pairs = tuple((slot, s) for slot, s, arg in triples if not isinstance(arg, Constant))
        # A weight changes nothing of what its term is, so the rules judge the sum that holds it.
        concept = "KeepsConcept" if is_scaling(formula) else operator.concept
        classes: frozenset[str] = frozenset()
        if pairs and "KeepsConcept" in self.operators.get(concept, ()):
            classes = frozenset.intersection(*(signature.classes for _, signature in pairs))
        measure = result_measure(formula, [s.measure for s in signatures], self.units)
        return Signature(
            operator.output, classes, measure, self._is_sound(concept, pairs)
        ), is_well_formed

    def _is_sound(self, concept: str, pairs: tuple[tuple[Slot, Signature], ...]) -> bool:
        if self.theory is None:
            return True
        if (verdict := self._table.get((concept, pairs))) is None:
            inputs = dict.fromkeys(s for slot, s in pairs if slot in _COMPUTED_WITH)
            keys = dict.fromkeys(s for slot, s in pairs if slot not in _COMPUTED_WITH)
            known = concept if concept in self.operators else "Function"
            verdict = all(s.is_sound for _, s in pairs) and allows(
                self.theory, known, [*inputs], [*keys]
            )
            if len(self._table) > MOST_REMEMBERED:
                self._table = {}
            self._table[concept, pairs] = verdict
        return verdict
