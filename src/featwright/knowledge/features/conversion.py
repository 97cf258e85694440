"""Bring the inputs of a domain formula to units that agree, by constants written into it.

That covers the unit proper, the period that an amount is for, and a scale such as thousands.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from featwright.formulas import Formula, call, inputs
from featwright.knowledge.ontology.concepts import DomainFormula
from featwright.knowledge.ontology.index import Ontology
from featwright.knowledge.ontology.units import Certainty, Measure, convert, is_time
from featwright.knowledge.terms import Term

_HOUR = 3600


class Part(NamedTuple):
    """A part of a formula that is being built, with its unit."""

    formula: Formula
    measure: Measure | None
    remarks: tuple[str, ...] = ()
    """Sentences on where it departs from the plain formula."""
    is_flow: bool = False
    """Whether it is an amount for some period, as an income is."""
    per: float | None = None


class MismatchError(Exception):
    """The units at hand cannot be brought to those that the formula needs."""


def converted_inputs(
    domain: DomainFormula, bound: Mapping[str, Sequence[Term]], ontology: Ontology
) -> dict[str, list[Part]]:
    """Give a part for each term of each variable that the formula reads."""
    read = [(name, term) for name in inputs(domain.template) for term in bound.get(name, ())]
    terms = [term for _, term in read]
    wanted = {**_preferred_units(domain, read, ontology), **domain.input_units}
    per = common_period(domain, terms, ontology)
    # An hourly wage cannot be brought to another period, since the hours worked are unknown.
    if len({term.per == _HOUR for term in terms}) > 1:
        raise MismatchError
    scales = {term.scale for term in terms}
    parts: dict[str, list[Part]] = {}
    for name, term in read:
        part = Part(term.formula, term.measure, is_flow="Flow" in term.classes, per=term.per)
        if unit := wanted.get(name) or _shared_unit(term, terms, ontology):
            part = _converted(part._replace(measure=_measure_for(term, unit, ontology)), unit)
        factor = per / term.per if per and term.per else 1.0
        factor *= term.scale / min(scales)
        scaled = _times(part.formula, factor)
        parts.setdefault(name, []).append(part._replace(formula=scaled))
    return parts


def common_period(domain: DomainFormula, terms: Sequence[Term], ontology: Ontology) -> float | None:
    """The period that the formula's amounts are brought to: its concept's, or their longest."""
    longest = max((term.per for term in terms if term.per), default=None)
    return longest and (ontology.concept(domain.concept).per or longest)


def _converted(part: Part, wanted: Measure) -> Part:
    if not part.measure or not (formula := convert(part.formula, part.measure, wanted)):
        raise MismatchError
    return part._replace(formula=formula, measure=wanted.at_most(part.measure.certainty))


def in_one_unit(parts: list[Part], must_agree: bool) -> list[Part]:
    first = next((part.measure for part in parts if part.measure and part.measure.unit), None)
    agreed = [
        _converted(part, first) if first and _converts(part.measure, first) else part
        for part in parts
    ]
    measures = [part.measure for part in agreed if part.measure]
    if must_agree and any(measure.clashes(measures[0]) for measure in measures):
        raise MismatchError
    return agreed


def mix_times(parts: list[Part]) -> bool:
    """Whether some parts state their unit of time or their period, and others do not."""
    times = (part.measure for part in parts if part.measure and is_time(part.measure))
    periods = {part.per is None for part in parts if part.is_flow}
    return len({measure.unit is None for measure in times}) > 1 or len(periods) > 1


def _converts(measure: Measure | None, wanted: Measure) -> bool:
    """Whether a rate is known. Two temperatures that state no unit most likely share theirs."""
    if not (measure and (rate := measure.rate_to(wanted))):
        return False
    return not rate[1] or Certainty.UNIT in (measure.certainty, wanted.certainty)


def _measure_for(term: Term, wanted: Measure, ontology: Ontology) -> Measure | None:
    """The term's measure, moved to the wanted dimension if its substance allows that."""
    if term.measure and term.concept and term.measure.dimension != wanted.dimension:
        return term.measure.across(ontology.concept(term.concept).equivalents)
    return term.measure


def _preferred_units(
    domain: DomainFormula, read: Sequence[tuple[str, Term]], ontology: Ontology
) -> dict[str, Measure]:
    """The formula's preferred units, if all apply. Half of a conversion may be worse than none."""
    units = {
        name: domain.preferred_units[name] for name, _ in read if name in domain.preferred_units
    }
    measures = ((_measure_for(t, units[n], ontology), units[n]) for n, t in read if n in units)
    return units if all(_converts(*pair) for pair in measures) else {}


def _shared_unit(term: Term, terms: Sequence[Term], ontology: Ontology) -> Measure | None:
    """The unit of the first of `terms` that measures the same sort of thing in a known unit."""

    def substance(each: Term) -> object:
        return each.concept and ontology.concept(each.concept).equivalents

    for other in terms:
        if other is term:
            break
        if other.measure and other.measure.unit and term.measure:
            is_same = substance(other) == substance(term)
            measure = _measure_for(term, other.measure, ontology) if is_same else term.measure
            if _converts(measure, other.measure):
                return other.measure
    return None


def _times(formula: Formula, factor: float) -> Formula:
    if math.isclose(factor, 1):
        return formula
    if factor < 1:
        return call("divide", formula, float(f"{1 / factor:.6g}"))
    return call("multiply", float(f"{factor:.6g}"), formula)
