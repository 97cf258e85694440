"""Bind columns to a domain formula's variables: convert units, check the values, and name it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce

import numpy as np
import pandas as pd

from featwright.errors import InputError
from featwright.formulas import (
    OPERATORS,
    Column,
    Constant,
    Evaluator,
    Formula,
    call,
    calls,
    canonical,
    describe,
    inputs,
    kind_of,
)
from featwright.formulas.naming import listed
from featwright.formulas.operators.dates import DAY
from featwright.kinds import Floats, Kind
from featwright.knowledge.features.conversion import (
    MismatchError,
    Part,
    common_period,
    converted_inputs,
    in_one_unit,
    mix_times,
)
from featwright.knowledge.ontology.concepts import PLACEHOLDER, STATISTICS, DomainFormula
from featwright.knowledge.ontology.index import Ontology
from featwright.knowledge.ontology.units import Certainty, is_time, result_measure
from featwright.knowledge.terms import FINER_THAN_A_YEAR, NEED_A_DAY, NEED_A_TIME, Proposal, Term

# The share of rows on which a feature may lie outside its bounds, and may be undefined.
_OUTSIDE, _UNDEFINED = 0.05, 0.02
# A rate says little if its divisor is 0 on a greater share of the rows than this.
_MOST_ZEROS = 0.35
# A 0 stands for a blank, as a pulse of 0 does, if all other values exceed this share of the median.
_NEAR_ZERO = 0.25
# The fewest days between monthly dates, such as the last working days of two months.
_SHORTEST_MONTH = 26
_MOST_LISTED = 6
_HOUR = 3600


@dataclass(frozen=True)
class Binding:
    """What each variable stands for. A variable with several terms stands for them all."""

    terms: Mapping[str, Sequence[Term]]
    labels: Mapping[str, str] = field(default_factory=dict)
    """Further words that the feature's name may use."""
    sureness: float = 1.0
    """How sure it is that the terms are what the formula takes them for."""
    fit: float = 1.0
    """From 0 to 1. It is lower where other terms would be a more usual choice."""
    qualifiers: frozenset[str] = frozenset()


@dataclass
class Binder:
    ontology: Ontology
    kinds: Mapping[str, Kind]
    evaluator: Evaluator
    origins: frozenset[str] = frozenset()
    """The dates of which only the year means anything."""

    def bind(self, domain: DomainFormula, binding: Binding) -> Proposal | None:
        """Make the feature, unless its inputs do not suit it or its values never vary."""
        try:
            given = converted_inputs(domain, binding.terms, self.ontology)
            parts = self._filled(domain.template, domain, given)
            if not parts:
                return None
            kind = kind_of(parts[0].formula, self.kinds)
        except (MismatchError, InputError):
            return None
        formula = canonical(parts[0].formula)
        if not self.varies(formula) or not self._holds(formula, domain):
            return None
        presence = 1 - float(pd.isna(self.evaluator(formula)).mean())
        sentence = _sentence(domain.sentence, binding.terms, formula)
        # Constants in a formula with set input units carry units of their own.
        derived = None if domain.input_units else parts[0].measure
        declared = domain.unit and domain.unit.at_most(
            Certainty.UNIT if derived else Certainty.DIMENSION
        )
        names = {variable: terms[0].name for variable, terms in binding.terms.items()}
        used = [term for terms in binding.terms.values() for term in terms]
        is_amount = "Amount" in self.ontology.ancestors[domain.concept]
        return Proposal(
            formula,
            _substituted(domain.name, {**names, **binding.labels}).strip("_"),
            kind,
            domain.concept,
            self.ontology.ancestors[domain.concept],
            declared or derived,
            domain.trust * binding.fit * binding.sureness * presence**0.3,
            tuple(word for term in used for word in term.words),
            sentence=" ".join((sentence, *dict.fromkeys(parts[0].remarks))),
            sureness=binding.sureness * domain.confidence,
            qualifiers=binding.qualifiers,
            per=common_period(domain, used, self.ontology) if is_amount else None,
            scale=min(term.scale for term in used) if is_amount else 1.0,
        )

    def varies(self, formula: Formula) -> bool:
        if _reads_too_finely(formula, self.evaluator, self.origins):
            return False
        self.evaluator.fit(formula)
        values = self.evaluator(formula)
        if values.dtype == object:
            return True
        return bool(len(values) and np.fmin.reduce(values) < np.fmax.reduce(values))

    def _holds(self, formula: Formula, domain: DomainFormula) -> bool:
        """Whether the formula is defined and in bounds on nearly all rows that have its inputs."""
        given = ~np.any([pd.isna(self.evaluator(Column(name))) for name in inputs(formula)], axis=0)
        values = self.evaluator(formula)[given]
        if values.dtype == object or not len(values):
            return True
        low, high = domain.between
        is_outside = (values < low) | (values > high)
        return bool(np.isnan(values).mean() <= _UNDEFINED and is_outside.mean() <= _OUTSIDE)

    def _filled(
        self, template: Formula, domain: DomainFormula, given: Mapping[str, list[Part]]
    ) -> list[Part]:
        """Fill in a template. A variable gives a part for each of its terms, so none if absent."""
        if isinstance(template, Constant):
            return [Part(template, None)]
        if isinstance(template, Column):
            return given.get(template.name, [])
        groups = [self._filled(arg, domain, given) for arg in template.args]
        parts = [part for group in groups for part in group]
        name = template.operator.name
        apply = partial(self._applied, checks_units=not domain.input_units)
        if not all(groups):
            # An absent optional term drops out of a sum. Any other call of it is absent too.
            return parts if name == "add" or (name == "subtract" and groups[0]) else []
        if name in STATISTICS:
            return [self._statistic(name, parts[0])]
        if name == "sum":
            return [reduce(lambda total, part: apply("add", [total, part]), parts)]
        return [apply(name, parts)] if len(parts) >= len(OPERATORS[name].inputs) else parts

    def _statistic(self, name: str, part: Part) -> Part:
        if not self.varies(part.formula):
            raise MismatchError
        value = STATISTICS[name](self.evaluator(part.formula))
        return Part(Constant(float(f"{value:.6g}")), None)

    def _applied(self, name: str, parts: list[Part], checks_units: bool) -> Part:
        operator = OPERATORS[name]
        if name in ("add", "subtract") and mix_times(parts):
            raise MismatchError
        if name == "divide":
            parts = [parts[0], self._never_zero(*parts)]
        needs_one_unit = operator.unit in ("same", "quotient") or operator.concept == "Comparison"
        if checks_units and needs_one_unit:
            parts = in_one_unit(parts, must_agree=operator.unit != "quotient")
        formula = call(operator, *(part.formula for part in parts))
        measures = [part.measure for part in parts]
        remarks = tuple(remark for part in parts for remark in part.remarks)
        return Part(formula, result_measure(formula, measures, self.ontology.units), remarks)

    def _never_zero(self, dividend: Part, divisor: Part) -> Part:
        if isinstance(divisor.formula, Constant):
            return divisor
        for part in (dividend, divisor):
            self.evaluator.fit(part.formula)
        values = self.evaluator(dividend.formula), self.evaluator(divisor.formula)
        if not (step := _step_from_zero(*values, of_time=is_time(divisor.measure))):
            return divisor
        remark = f"{step:g} is added to {divisor.formula}, which can be 0."
        raised = call("add", divisor.formula, step)
        return Part(raised, divisor.measure, (*divisor.remarks, remark))


def _step_from_zero(dividend: Floats, divisor: Floats, of_time: bool) -> float:
    """What to add to the divisor, or 0 if it needs nothing or nothing would help.

    A time of 0 marks the newest rows, which matter however few they are.

    >>> _step_from_zero(np.array([5.0, 9, 20]), np.array([0.0, 1, 4]), of_time=True)
    1.0
    """
    dividend, divisor = np.broadcast_arrays(dividend, divisor)
    present = ~np.isnan(dividend + divisor)
    dividend, divisor = dividend[present], divisor[present]
    zeros = np.mean(divisor == 0) if len(divisor) else 0.0
    if not (0 if of_time else _UNDEFINED) < zeros <= _MOST_ZEROS or divisor.min() < 0:
        return 0.0
    positive = divisor[divisor > 0]
    is_whole = not (positive % 1).any()
    is_near = positive.min() <= max(_NEAR_ZERO * np.median(positive), is_whole)
    if not is_near and dividend[divisor == 0].any():
        return 0.0
    return 1.0 if is_whole else float(f"{np.quantile(positive, 0.05):.1g}")


def _reads_too_finely(formula: Formula, values: Evaluator, origins: frozenset[str]) -> bool:
    """Whether it takes the hour of a bare date, the day of a monthly one, or a birthday."""
    return any(
        (call.operator.name in NEED_A_TIME and not _has_times(values(call.args[0])))
        or (call.operator.name in NEED_A_DAY and _is_monthly(values(call.args[0])))
        or (call.operator.name in FINER_THAN_A_YEAR and not origins.isdisjoint(inputs(call)))
        for call in calls(formula)
    )


def _has_times(dates: Floats) -> bool:
    """Whether dates have times. With summer time, midnight is two times in UTC, an hour apart."""
    times = np.unique(dates[~np.isnan(dates)] % DAY)
    return len(times) > 2 or (len(times) == 2 and times[1] - times[0] not in (_HOUR, DAY - _HOUR))


def _is_monthly(dates: Floats) -> bool:
    days = np.unique(np.floor(dates[~np.isnan(dates)] / DAY))
    return len(days) > 1 and bool(np.quantile(np.diff(days), 0.1) >= _SHORTEST_MONTH)


def _sentence(template: str, terms: Mapping[str, Sequence[Term]], formula: Formula) -> str:
    """Write the feature's description. `{columns}` stands for all that the formula reads."""
    if not template:
        return describe(formula)
    phrases = {
        variable: _briefly_listed([_phrase(term) for term in bound])
        for variable, bound in terms.items()
    }
    return _substituted(template, {"columns": _briefly_listed(inputs(formula)), **phrases})


def _substituted(template: str, words: Mapping[str, str]) -> str:
    return PLACEHOLDER.sub(lambda found: words.get(found[1], found[0]), template)


def _phrase(term: Term) -> str:
    """Name a term for a reader. An intermediate feature is in no table, so list its columns."""
    if isinstance(term.formula, Column):
        return term.formula.name
    return f"{term.name} (from {_briefly_listed(inputs(term.formula))})"


def _briefly_listed(names: Sequence[str]) -> str:
    if len(names) > _MOST_LISTED:
        names = [*names[: _MOST_LISTED - 2], f"{len(names) - _MOST_LISTED + 2} more"]
    return listed(names)
