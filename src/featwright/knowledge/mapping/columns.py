"""From each column's name and values to its concept, unit and role."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from featwright.errors import InputError, did_you_mean
from featwright.formulas import Column
from featwright.formulas.naming import suggest_name
from featwright.kinds import Columns, Kind, Values
from featwright.knowledge.mapping.by_name import (
    HEAD,
    Match,
    concept_of_unit,
    date_matches,
    matches,
    trailing_units,
)
from featwright.knowledge.mapping.terms import SURE, Term
from featwright.knowledge.ontology.concepts import Concept
from featwright.knowledge.ontology.index import Ontology
from featwright.knowledge.ontology.lexicon import Entry
from featwright.knowledge.ontology.units import PURE, Certainty, Measure
from featwright.knowledge.ontology.words import Name, split
from featwright.tables import ColumnSpec, Schema

_MOST_CODES = 40
# Ranges are checked without this share of the values at each end, which may be errors or codes.
_TAIL = 0.05


def map_columns(
    schema: Schema, columns: Columns, overrides: Mapping[str, Mapping[str, str]], ontology: Ontology
) -> list[Term]:
    names = {spec.name: ontology.language.read(spec.name, spec.unit) for spec in schema}
    spellings = frozenset(name.words for name in names.values())
    readers = [
        _Reader(
            spec,
            names[spec.name],
            columns.get(spec.name),
            overrides.get(spec.name, {}),
            spellings,
            ontology,
        )
        for spec in schema
    ]
    # For each class, the columns that could be of it: the company that a loose name needs.
    company: dict[str, set[str]] = {}
    for reader in readers:
        for match in reader.fitting:
            for name in ontology.ancestors[match.entry.concept]:
                company.setdefault(name, set()).add(reader.spec.name)
    return [reader.term(company) for reader in readers]


@dataclass
class _Reader:
    spec: ColumnSpec
    name: Name
    values: Values | None
    override: Mapping[str, str]
    spellings: frozenset[tuple[str, ...]]
    ontology: Ontology

    def term(self, company: Mapping[str, set[str]]) -> Term:
        best = max(
            (match for match in self.fitting if self._has_company(match.entry, company)),
            key=self._rank,
            default=None,
        )
        concept, confidence = (best.entry.concept, best.confidence) if best else (None, 0.0)
        if not best and self.unit and not self._unit_yields and "concept" not in self.override:
            concept = concept_of_unit(self.unit, self.ontology)
            confidence = HEAD if concept else 0.0
        column = Column(self.spec.name)
        return Term(
            column,
            suggest_name(column),
            self.spec.kind,
            concept,
            self.ontology.ancestors[concept] if concept else frozenset(),
            self._measure(self.ontology.concept(concept) if concept else None, confidence),
            confidence,
            self.name.bare,
            self.name.role,
        )

    @cached_property
    def fitting(self) -> list[Match]:
        """The matches that the column's kind, unit and values allow."""
        if "concept" in self.override:
            return [
                Match(1.0, 0, 0, True, entry) for entry in self._given(self.override["concept"])
            ]
        if self.spec.kind is Kind.DATE:
            return date_matches(self.name, self.ontology)
        return [match for match in matches(self.name, self.ontology) if self._fits(match.entry)]

    @cached_property
    def unit(self) -> Measure | None:
        """The unit that the user, the cells or the name states."""
        if not (given := self.override.get("unit")):
            is_read = self.spec.kind is Kind.NUMBER and "unit" not in self.override
            return self.name.unit if is_read else None
        if measure := self.ontology.units.parse(str(given)):
            return measure
        raise InputError(
            f"Column {self.spec.name!r} was given the unknown unit {given!r}."
            f"{did_you_mean(str(given), self.ontology.units.spellings())} "
            "A unit of your own can be declared in an ontology."
        )

    @cached_property
    def _sorted(self) -> Values:
        if self.values is None or self.values.dtype == object:
            return np.empty(0)
        return np.sort(self.values[~np.isnan(self.values)])

    def _given(self, concept: str | None) -> list[Entry]:
        """A concept by its own name or by any that a column could have; None clears the guess."""
        by_name = self.ontology.by_name
        if not concept or concept in by_name:
            return [Entry(by_name[concept], is_loose=False)] if concept else []
        entries = self.ontology.lexicon.spelt(split(str(concept)))
        if any(not entry.is_loose for entry in entries):
            return [entry for entry in entries if not entry.is_loose or self._fits(entry)]
        raise InputError(
            f"Column {self.spec.name!r} was given the unknown concept {concept!r}."
            f"{did_you_mean(str(concept), by_name)}"
        )

    def _rank(self, match: Match) -> tuple[object, ...]:
        concept = match.entry.concept
        is_own = concept in self.ontology.own
        return (*match[:4], is_own, match.entry.is_loose, self.ontology.depth(concept), concept)

    def _has_company(self, entry: Entry, company: Mapping[str, set[str]]) -> bool:
        beside = self.ontology.concept(entry.concept).beside
        return not entry.is_loose or any(
            company.get(name, set()) - {self.spec.name} for name in beside
        )

    def _fits(self, entry: Entry) -> bool:
        concept = self.ontology.concept(entry.concept)
        if not self._kind_fits(concept):
            return False
        if self.unit and not self._agrees(self.unit, concept) and not self._unit_yields:
            return False
        if not len(self._sorted):
            return True
        tail = int(_TAIL * len(self._sorted))
        low, high = concept.bounds or (-np.inf, np.inf)
        return bool(
            low <= self._sorted[tail]
            and self._sorted[-1 - tail] <= high
            and self._sorted[-1] - self._sorted[0] >= concept.least_spread
            and (not entry.is_loose or not concept.typical or self._typical(concept))
        )

    @property
    def _unit_yields(self) -> bool:
        return self.name.unit_is_loose and not self.override.get("unit")

    def _kind_fits(self, concept: Concept) -> bool:
        kind = self.spec.kind
        if kind is Kind.CONSTANT:
            kind = Kind.NUMBER if self.spec.numeric else Kind.CATEGORY
        if kind in concept.kinds or not concept.kinds:
            return True
        if kind is not Kind.NUMBER or Kind.BOOLEAN not in concept.kinds:
            return False
        # A category is often written as a few whole numbers.
        return len(np.unique(self._sorted)) <= _MOST_CODES and not (self._sorted % 1).any()

    @staticmethod
    def _agrees(unit: Measure, concept: Concept) -> bool:
        if concept.measure is None:
            return Kind.CATEGORY not in concept.kinds
        return concept.measure.unit != PURE.unit and concept.measure.dimension == unit.dimension

    def _stated_unit(self, concept: Concept | None) -> Measure | None:
        if self.unit:
            is_overruled = concept and self._unit_yields and not self._agrees(self.unit, concept)
            return None if is_overruled else self.unit
        words = self.name.words
        is_minimum = words[-1:] == ("min",) and (*words[:-1], "max") in self.spellings
        if concept is None or concept.measure is None or is_minimum:
            return None
        units = [u for u in trailing_units(self.name, self.ontology) if self._agrees(u, concept)]
        # A concept with typical units of its own is not in minutes: age_min is a least age.
        if units and concept.typical and words[-1] in self.ontology.language.roles:
            return None
        return units[0] if units else None

    def _typical(self, concept: Concept) -> list[Measure | None]:
        """The units in which the column's median would be a typical one."""
        if not len(self._sorted):
            return []
        median, stated = self._sorted[len(self._sorted) // 2], self._stated_unit(concept)
        found = []
        for measure, low, high in concept.typical:
            factor, shift = (stated and measure and stated.rate_to(measure)) or (1.0, 0.0)
            if low <= median * factor + shift <= high:
                found.append(measure)
        return found

    def _measure(self, concept: Concept | None, confidence: float) -> Measure | None:
        if self.spec.kind is not Kind.NUMBER or not self.override.get("unit", True):
            return None
        if stated := self._stated_unit(concept):
            return stated.at_most(Certainty.GUESS) if self._unit_yields and not concept else stated
        if concept is None:
            return None
        guess = next(filter(None, self._typical(concept)), None) or concept.measure
        is_sure = confidence >= SURE and concept.measure is not None
        return guess and guess.at_most(concept.measure.certainty if is_sure else Certainty.GUESS)  # type: ignore[union-attr]
