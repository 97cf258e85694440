"""Choose each column's concept, unit and role, from its name, description and values."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from featwright.data import ColumnSpec, Schema
from featwright.errors import InputError, did_you_mean
from featwright.formulas import Column
from featwright.formulas.naming import suggest_name
from featwright.formulas.operators.dates import DAY
from featwright.kinds import Columns, Kind
from featwright.knowledge.mapping import by_values
from featwright.knowledge.mapping.by_description import Description, read_description
from featwright.knowledge.mapping.by_name import (
    HEAD,
    HINT,
    Match,
    concept_of_unit,
    date_matches,
    guess,
    matches,
    trailing_units,
)
from featwright.knowledge.mapping.by_values import Cells
from featwright.knowledge.ontology.concepts import Concept
from featwright.knowledge.ontology.index import Ontology, load, shipped_graph
from featwright.knowledge.ontology.lexicon import Entry
from featwright.knowledge.ontology.units import PURE, Certainty, Measure
from featwright.knowledge.ontology.words import Name, Words, split
from featwright.knowledge.terms import ORIGIN_DATE, SURE, Term

_PERIODIC = frozenset({"Flow", "Amount", "WorkingHours", "Cigarettes"})
_SHORTEST_WORD = 3
_MANY_YEARS = 5 * 365 * DAY
_PRONOUNCEABLE = re.compile(r"(?=.{5})[^aeiouy]{0,3}(?:[aeiouy]{1,3}[^aeiouy]{0,4})+")

Overrides = Mapping[str, Mapping[str, str]]


def map_columns(
    schema: Schema,
    columns: Columns,
    overrides: Overrides,
    ontology: Ontology,
    descriptions: Mapping[str, str],
) -> list[Term]:
    """Map each column. The user's ontology only adds to what the shipped one says of it."""
    terms = _map(schema, columns, overrides, ontology, descriptions)
    if not ontology.own:
        return terms
    shipped = _map(schema, columns, {}, load(), descriptions)
    return [
        _with_shipped_meaning(term, ours, overrides.get(term.column, {}))
        for term, ours in zip(terms, shipped, strict=True)
    ]


def _map(
    schema: Schema,
    columns: Columns,
    overrides: Overrides,
    ontology: Ontology,
    descriptions: Mapping[str, str],
) -> list[Term]:
    names = {spec.name: ontology.lexicon.read(spec.name, spec.unit) for spec in schema}
    cells = {name: Cells(columns.get(name)) for name in names}
    numbers = {spec.name: cells[spec.name] for spec in schema if spec.kind is Kind.NUMBER}
    spellings = frozenset(name.words for name in names.values())
    on_scales = by_values.on_shared_scales(numbers)
    described = {n: read_description(text, ontology) for n, text in descriptions.items()}
    mappers = [
        _ColumnMapper(
            spec,
            names[spec.name],
            described.get(spec.name, Description()),
            cells[spec.name],
            overrides.get(spec.name, {}),
            spellings,
            spec.name in on_scales,
            ontology,
        )
        for spec in schema
    ]
    # For each class, the columns that could be of it. A loose name counts only in such company.
    company: dict[str, set[str]] = {}
    for mapper in mappers:
        for match in (*mapper.fitting, *mapper.described):
            if not match.entry.is_weak:
                for name in ontology.ancestors[match.entry.concept]:
                    company.setdefault(name, set()).add(mapper.spec.name)
    return [mapper.term(company) for mapper in mappers]


def _with_shipped_meaning(term: Term, ours: Term, override: Mapping[str, str]) -> Term:
    """Add the shipped ontology's meaning, unless the user's class or override corrects it."""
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


@dataclass
class _Evidence:
    """What is known of one column, which concepts that allows, and its unit under each."""

    spec: ColumnSpec
    name: Name
    description: Description
    cells: Cells
    override: Mapping[str, str]
    spellings: frozenset[Words]
    """The names of all the table's columns."""
    is_on_scale: bool
    ontology: Ontology

    @cached_property
    def unit(self) -> Measure | None:
        """The unit that the user, the cells, the name or else the description states."""
        if not (given := self.override.get("unit")):
            is_read = self.spec.kind is Kind.NUMBER and "unit" not in self.override
            return self.name.unit or self.description.unit if is_read else None
        if measure := self.ontology.units.parse(str(given)):
            return measure
        raise InputError(
            f"Column {self.spec.name!r} was given the unknown unit {given!r}."
            f"{did_you_mean(str(given), self.ontology.units.spellings())} "
            "A unit of your own can be declared in an ontology."
        )

    def fits(self, entry: Entry) -> bool:
        """Whether the column's kind, unit and values allow the concept."""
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
        """Whether the unit's spelling is so ambiguous that a concept may overrule it."""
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
        if concept and "Ingredient" in self.ontology.ancestors[concept.name]:
            concept = self.ontology.concept("Mass")  # as in fat_g, though it may be a share too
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
        sure = concept.measure if confidence >= SURE else None
        return usual and usual.at_most(sure.certainty if sure else Certainty.GUESS)


class _ColumnMapper(_Evidence):
    """Choose one column's concept among the matches that the evidence allows."""

    def term(self, company: Mapping[str, set[str]]) -> Term:
        named = self._best(self.fitting, company)
        best = self._either(named, self._best(self.described, company))
        concept, confidence = (best.entry.concept, best.confidence) if best else (None, 0.0)
        if confidence <= HINT and (measured := self._by_unit(best)):
            concept, confidence = measured, HEAD
        column, language = Column(self.spec.name), self.ontology.language
        in_full = language.expanded(self.ontology.lexicon.spelling.completed(self.name.words))
        has_phrase = bool(named and named.length and named.end)
        is_named = has_phrase or any(map(self._says_something, in_full))
        is_described = any(map(self._says_something, self.description.words))
        # Columns are later matched by their words, so a name such as v1 borrows its description's.
        name = self.name if is_named else self.description.as_name or self.name
        if best is not named and not any(map(str.isdigit, self.name.words)):
            name = self.description.as_name or name
        classes = self.ontology.ancestors[concept] if concept else frozenset()
        return Term(
            column,
            suggest_name(column),
            self.spec.kind,
            concept,
            classes | {ORIGIN_DATE} if self._is_origin(name) else classes,
            self.measure(self.ontology.concept(concept) if concept else None, confidence),
            confidence,
            name.bare,
            name.role or self.name.role,
            gloss=in_full + self.description.words,
            is_named=is_named or is_described or bool(self.override.get("concept")),
            per=self._period(concept, classes),
            scale=self.name.scale if "Quantity" in classes else 1.0,
        )

    def _period(self, concept: str | None, classes: frozenset[str]) -> float | None:
        """The period that an amount is for. A monthly balance or temperature is for none."""
        usual = self.ontology.concept(concept).per if concept else None
        piles_up = classes & _PERIODIC and not classes & {"Stock", "People"}
        return (self.name.per or usual) if piles_up or usual else None

    def _is_origin(self, name: Name) -> bool:
        """Whether it dates a birth or a founding. In a table of births, those are all recent."""
        dates, cues = self.cells.numbers, self.ontology.graph.listed("cues", "origins")
        if self.spec.kind is not Kind.DATE or not len(dates):
            return False
        said = {*self.ontology.language.expanded(name.words), *self.description.words}
        is_birth = self.override.get("concept") == "BirthDate" or not said.isdisjoint(cues)
        return bool(is_birth and dates[-1] - dates[0] > _MANY_YEARS)

    def _by_unit(self, hint: Match | None) -> str | None:
        """The concept that a stated unit implies, unless it is only a wider form of the hint."""
        unit = self.unit
        if "concept" in self.override or not unit or self.unit_yields:
            return None
        measured = concept_of_unit(unit, self.ontology)
        is_wider = hint and hint.length and measured in self.ontology.ancestors[hint.entry.concept]
        return None if is_wider else measured

    @cached_property
    def fitting(self) -> list[Match]:
        """The matches of the name that the column's kind, unit and values allow."""
        if "concept" in self.override:
            entries = self._given(self.override["concept"])
            return [Match(1.0, 0, 0, True, entry) for entry in entries]
        return self._matches(self.name)

    @cached_property
    def described(self) -> list[Match]:
        names = () if "concept" in self.override else self.description.names
        return [m for name in names for m in self._matches(replace(name, unit=self.unit))]

    def _matches(self, name: Name) -> list[Match]:
        ontology, cells = self.ontology, self.cells
        if self.spec.kind is Kind.DATE:
            return date_matches(name, ontology)
        found = matches(name, ontology)
        quantities = [m for m in found if "Quantity" in ontology.ancestors[m.entry.concept]]
        sure = [match for match in quantities if not match.entry.is_weak]
        if by_values.is_count(name, cells, ontology):
            # Whole numbers under "languages" count them, and are no codes of one.
            found = [match for match in found if match.is_exact or match in sure]
        if any(match.confidence >= HEAD for match in quantities) and by_values.are_classes(cells):
            found.append(guess("Level"))
        found += by_values.matches(name, cells, self.is_on_scale, ontology)
        return [match for match in found if self.fits(match.entry)]

    def _best(self, found: list[Match], company: Mapping[str, set[str]]) -> Match | None:
        found = [match for match in found if self._has_company(match.entry, company)]
        best = max(found, key=self._rank, default=None)
        if best and best.entry.concept == "Category":
            # In education_type, the noun says only that there are kinds.
            return max((m for m in found if self._narrows(m, best)), key=self._rank, default=best)
        return best

    def _either(self, named: Match | None, described: Match | None) -> Match | None:
        """Choose the narrower match. If they disagree, the description wins unless less sure."""
        if not named or not described:
            return named or described
        if self._narrows(described, named):
            return described
        if described.entry.concept in self.ontology.ancestors[named.entry.concept]:
            return named
        return described if described.confidence >= min(named.confidence, SURE) else named

    def _narrows(self, match: Match, wider: Match) -> bool:
        concept, other = match.entry.concept, wider.entry.concept
        return concept != other and other in self.ontology.ancestors[concept]

    def _says_something(self, word: str) -> bool:
        """Whether the word means anything to a reader, as x, V12, ASTV and "feature" do not."""
        if len(word) < _SHORTEST_WORD or word in self.ontology.language.placeholders:
            return False
        is_foreign = word.isalpha() and not word.isascii()
        is_known = self.ontology.lexicon.spelling.knows(word)
        return is_foreign or is_known or bool(_PRONOUNCEABLE.fullmatch(word[:20]))

    def _given(self, concept: str | None) -> list[Entry]:
        """Look up the user's concept by any of its names. None clears the guess."""
        by_name = self.ontology.by_name
        if not concept or concept in by_name:
            return [Entry(by_name[concept])] if concept else []
        entries = [e for e in self.ontology.lexicon.spelt(split(str(concept))) if not e.is_weak]
        if any(not entry.is_loose for entry in entries):
            return [entry for entry in entries if not entry.is_loose or self.fits(entry)]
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
