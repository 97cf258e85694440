"""Whether a column's kind, unit and values allow a concept, and the unit that it then has."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from featwright.data import ColumnSpec
from featwright.errors import InputError, did_you_mean
from featwright.kinds import Kind
from featwright.knowledge.mapping.by_name import trailing_units
from featwright.knowledge.mapping.cells import Cells
from featwright.knowledge.mapping.terms import SURE
from featwright.knowledge.ontology.concepts import Concept
from featwright.knowledge.ontology.index import Ontology
from featwright.knowledge.ontology.lexicon import Entry
from featwright.knowledge.ontology.units import PURE, Certainty, Measure
from featwright.knowledge.ontology.words import Name, Words


@dataclass
class Profile:
    spec: ColumnSpec
    name: Name
    described_unit: Measure | None
    cells: Cells
    override: Mapping[str, str]
    spellings: frozenset[Words]
    """The names of all the table's columns."""
    ontology: Ontology

    @cached_property
    def unit(self) -> Measure | None:
        """The unit that the user, the cells, the name or else the description states."""
        if not (given := self.override.get("unit")):
            is_read = self.spec.kind is Kind.NUMBER and "unit" not in self.override
            return self.name.unit or self.described_unit if is_read else None
        if measure := self.ontology.units.parse(str(given)):
            return measure
        raise InputError(
            f"Column {self.spec.name!r} was given the unknown unit {given!r}."
            f"{did_you_mean(str(given), self.ontology.units.spellings())} "
            "A unit of your own can be declared in an ontology."
        )

    def fits(self, entry: Entry) -> bool:
        concept = self.ontology.concept(entry.concept)
        if not self._kind_fits(concept):
            return False
        if self.unit and not self._agrees(self.unit, concept) and not self.unit_yields:
            return False
        if not len(numbers := self.cells.numbers):
            return True
        if "Count" in self.ontology.ancestors[entry.concept] and self.cells.look_like_years:
            return False
        return bool(
            self.cells.lie_within(*concept.bounds or (-np.inf, np.inf))
            and numbers[-1] - numbers[0] >= concept.least_spread
            and (not entry.is_loose or not concept.typical or self._typical(concept))
        )

    @property
    def unit_yields(self) -> bool:
        return self.name.unit_is_loose and not self.override.get("unit")

    def _kind_fits(self, concept: Concept) -> bool:
        kind = self.spec.kind
        if kind is Kind.CONSTANT:
            kind = Kind.NUMBER if self.spec.numeric else Kind.CATEGORY
        if kind in concept.kinds or not concept.kinds:
            return True
        are_codes = kind is Kind.NUMBER and self.cells.could_be_codes and not self.spec.unit
        # Codes have no total or average.
        is_summary = self.name.role in ("total", "average")
        return are_codes and not is_summary and Kind.BOOLEAN in concept.kinds

    @staticmethod
    def _agrees(unit: Measure, concept: Concept) -> bool:
        if concept.measure is None:
            return Kind.CATEGORY not in concept.kinds
        return concept.measure.unit != PURE.unit and concept.measure.dimension == unit.dimension

    def _stated_unit(self, concept: Concept | None) -> Measure | None:
        if self.unit:
            is_overruled = concept and self.unit_yields and not self._agrees(self.unit, concept)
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
        if not len(numbers := self.cells.numbers):
            return []
        median, stated = numbers[len(numbers) // 2], self._stated_unit(concept)
        found = []
        for measure, low, high in concept.typical:
            factor, shift = (stated and measure and stated.rate_to(measure)) or (1.0, 0.0)
            if low <= median * factor + shift <= high:
                found.append(measure)
        return found

    def measure(self, concept: Concept | None, confidence: float) -> Measure | None:
        if self.spec.kind is not Kind.NUMBER or not self.override.get("unit", True):
            return None
        if stated := self._stated_unit(concept):
            return stated.at_most(Certainty.GUESS) if self.unit_yields and not concept else stated
        if concept is None:
            return None
        usual = next(filter(None, self._typical(concept)), None) or concept.measure
        is_sure = confidence >= SURE and concept.measure is not None
        return usual and usual.at_most(concept.measure.certainty if is_sure else Certainty.GUESS)  # type: ignore[union-attr]
