"""Putting columns in the place of a domain formula's variables, with their units converted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
import pandas as pd

from featwright.errors import InputError
from featwright.formulas import (
    OPERATORS,
    Call,
    Column,
    Constant,
    Evaluator,
    Formula,
    call,
    canonical,
    inputs,
    kind_of,
)
from featwright.kinds import Kind
from featwright.knowledge.features.date_parts import reads_too_finely
from featwright.knowledge.features.divisors import RARELY, step_from_zero
from featwright.knowledge.features.phrasing import name_of, sentence_of
from featwright.knowledge.features.proposal import Proposal
from featwright.knowledge.mapping.terms import Term
from featwright.knowledge.ontology.concepts import STATISTICS, DomainFormula
from featwright.knowledge.ontology.index import Ontology
from featwright.knowledge.ontology.units import TIME, Certainty, Measure, convert
from featwright.knowledge.rules.unit_propagation import result_measure

# The share of rows on which a feature may lie outside its bounds.
_OUTSIDE = 0.05


@dataclass(frozen=True)
class Binding:
    """What each variable stands for. A variable with several terms stands for them all."""

    terms: Mapping[str, Sequence[Term]]
    labels: Mapping[str, str] = field(default_factory=dict)
    """Further words that the feature's name may use."""
    sureness: float = 1.0
    """That the terms are what the formula takes them for."""
    fit: float = 1.0
    """Less where other terms would be a more usual choice."""
    qualifiers: frozenset[str] = frozenset()


class _Part(NamedTuple):
    formula: Formula
    measure: Measure | None
    remarks: tuple[str, ...] = ()
    """Sentences on where it departs from the plain formula."""


class _MismatchError(Exception):
    """The units at hand cannot be brought to those that the formula needs."""


class Binder:
    def __init__(self, ontology: Ontology, kinds: Mapping[str, Kind], evaluator: Evaluator) -> None:
        self.ontology = ontology
        self.kinds = kinds
        self.evaluator = evaluator

    def bind(self, domain: DomainFormula, binding: Binding) -> Proposal | None:
        """The feature, or None where its inputs do not suit it or it tells no rows apart."""
        try:
            parts = self._filled(domain.template, domain, binding)
            if not parts:
                return None
            kind = kind_of(parts[0].formula, self.kinds)
        except (_MismatchError, InputError):
            return None
        formula = canonical(parts[0].formula)
        if not self.varies(formula) or not self._holds(formula, domain):
            return None
        presence = 1 - float(pd.isna(self.evaluator(formula)).mean())
        sentence = sentence_of(domain.sentence, binding.terms, formula)
        # Constants in a formula with set input units carry units of their own.
        derived = None if domain.input_units else parts[0].measure
        return Proposal(
            formula,
            name_of(domain.name, binding.terms, binding.labels),
            kind,
            domain.concept,
            self.ontology.ancestors[domain.concept],
            self._declared(domain, derived) or derived,
            domain.trust * binding.fit * binding.sureness * presence**0.3,
            tuple(
                word for terms in binding.terms.values() for term in terms for word in term.words
            ),
            sentence=" ".join((sentence, *dict.fromkeys(parts[0].remarks))),
            sureness=binding.sureness * domain.confidence,
            qualifiers=binding.qualifiers,
        )

    def varies(self, formula: Formula) -> bool:
        if reads_too_finely(formula, self.evaluator):
            return False
        self.evaluator.fit(formula)
        values = self.evaluator(formula)
        return values.dtype == object or bool(
            len(values) and np.fmin.reduce(values) < np.fmax.reduce(values)
        )

    def _holds(self, formula: Formula, domain: DomainFormula) -> bool:
        """Whether it is defined, and within its bounds, on nearly all rows that have its inputs."""
        given = ~np.any([pd.isna(self.evaluator(Column(name))) for name in inputs(formula)], axis=0)
        values = self.evaluator(formula)[given]
        if values.dtype == object or not len(values):
            return True
        low, high = domain.between
        is_outside = (values < low) | (values > high)
        return bool(np.isnan(values).mean() <= RARELY and is_outside.mean() <= _OUTSIDE)

    @staticmethod
    def _declared(domain: DomainFormula, derived: Measure | None) -> Measure | None:
        return domain.unit and domain.unit.at_most(
            Certainty.UNIT if derived else Certainty.DIMENSION
        )

    def _filled(self, template: Formula, domain: DomainFormula, binding: Binding) -> list[_Part]:
        """One part as a rule; several for a variable of several terms; none for an absent one."""
        if isinstance(template, Constant):
            return [_Part(template, None)]
        if isinstance(template, Column):
            wanted = domain.input_units.get(template.name)
            return [self._in_unit(term, wanted) for term in binding.terms.get(template.name, ())]
        groups = [self._filled(arg, domain, binding) for arg in template.args]
        parts = [part for group in groups for part in group]
        name = template.operator.name
        apply = partial(self._applied, checks_units=not domain.input_units)
        if not all(groups):
            # An absent optional term drops out of a sum, and takes anything else with it.
            return parts if name == "add" or (name == "subtract" and groups[0]) else []
        if name in STATISTICS:
            return [self._statistic(name, parts[0])]
        if name == "sum":
            return [reduce(lambda total, part: apply("add", [total, part]), parts)]
        return [apply(name, parts)] if len(parts) >= len(OPERATORS[name].inputs) else parts

    def _in_unit(self, term: Term, wanted: Measure | None) -> _Part:
        measure = term.measure
        if wanted and measure and term.concept and measure.dimension != wanted.dimension:
            measure = measure.across(self.ontology.concept(term.concept).equivalents)
        part = _Part(term.formula, measure)
        return _converted(part, wanted) if wanted else part

    def _statistic(self, name: str, part: _Part) -> _Part:
        if not self.varies(part.formula):
            raise _MismatchError
        value = STATISTICS[name](self.evaluator(part.formula))
        return _Part(Constant(float(f"{value:.6g}")), None)

    def _applied(self, name: str, parts: list[_Part], checks_units: bool) -> _Part:
        operator = OPERATORS[name]
        if name in ("add", "subtract") and _mix_times(parts):
            raise _MismatchError
        if name == "divide":
            parts = [parts[0], self._never_zero(*parts)]
        if checks_units and (
            operator.unit in ("same", "quotient") or operator.concept == "Comparison"
        ):
            parts = _in_one_unit(parts, must_agree=operator.unit != "quotient")
        formula: Call = call(operator, *(part.formula for part in parts))
        measures = [part.measure for part in parts]
        remarks = tuple(remark for part in parts for remark in part.remarks)
        return _Part(formula, result_measure(formula, measures, self.ontology.units), remarks)

    def _never_zero(self, dividend: _Part, divisor: _Part) -> _Part:
        if isinstance(divisor.formula, Constant):
            return divisor
        for part in (dividend, divisor):
            self.evaluator.fit(part.formula)
        is_time = bool(divisor.measure and divisor.measure.dimension == TIME)
        values = self.evaluator(dividend.formula), self.evaluator(divisor.formula)
        if not (step := step_from_zero(*values, is_time)):
            return divisor
        remark = f"{step:g} is added to {divisor.formula}, which can be 0."
        raised = call("add", divisor.formula, step)
        return _Part(raised, divisor.measure, (*divisor.remarks, remark))


def _converted(part: _Part, wanted: Measure) -> _Part:
    formula = part.measure and convert(part.formula, part.measure, wanted)
    if not formula:
        raise _MismatchError
    return _Part(formula, wanted.at_most(part.measure.certainty), part.remarks)  # type: ignore[union-attr]


def _in_one_unit(parts: list[_Part], must_agree: bool) -> list[_Part]:
    first = next((part.measure for part in parts if part.measure and part.measure.unit), None)
    agreed = [
        _converted(part, first) if first and part.measure and part.measure.rate_to(first) else part
        for part in parts
    ]
    measures = [part.measure for part in agreed if part.measure]
    if must_agree and any(measure.clashes(measures[0]) for measure in measures):
        raise _MismatchError
    return agreed


def _mix_times(parts: list[_Part]) -> bool:
    """Times come in too many units for one to be assumed from another's: an age less a tenure."""
    times = (part.measure for part in parts if part.measure and part.measure.dimension == TIME)
    return len({measure.unit is None for measure in times}) > 1
