"""From each column's name and values to its concept, unit and role."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from featwright.data import ColumnSpec, Schema
from featwright.errors import InputError, did_you_mean
from featwright.formulas import Column
from featwright.formulas.naming import suggest_name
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
)
from featwright.knowledge.mapping.cells import Cells
from featwright.knowledge.mapping.profile import Profile
from featwright.knowledge.mapping.terms import SURE, Term
from featwright.knowledge.ontology.index import Ontology
from featwright.knowledge.ontology.lexicon import Entry
from featwright.knowledge.ontology.words import Name, Words, split

_SHORTEST_WORD = 3
_PRONOUNCEABLE = re.compile(r"(?=.{5})[^aeiouy]{0,3}(?:[aeiouy]{1,3}[^aeiouy]{0,4})+")


def map_columns(
    schema: Schema,
    columns: Columns,
    overrides: Mapping[str, Mapping[str, str]],
    ontology: Ontology,
    descriptions: Mapping[str, str] | None = None,
) -> list[Term]:
    names = {spec.name: ontology.lexicon.read(spec.name, spec.unit) for spec in schema}
    cells = {name: Cells(columns.get(name)) for name in names}
    numbers = {spec.name: cells[spec.name] for spec in schema if spec.kind is Kind.NUMBER}
    spellings = frozenset(name.words for name in names.values())
    on_scales = by_values.on_shared_scales(numbers)
    described = {n: read_description(text, ontology) for n, text in (descriptions or {}).items()}
    readers = [
        _Reader(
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
    # For each class, the columns that could be of it: the company that a loose name needs.
    company: dict[str, set[str]] = {}
    for reader in readers:
        for match in (*reader.fitting, *reader.described):
            for name in () if match.entry.is_weak else ontology.ancestors[match.entry.concept]:
                company.setdefault(name, set()).add(reader.spec.name)
    return [reader.term(company) for reader in readers]


@dataclass
class _Reader:
    spec: ColumnSpec
    name: Name
    description: Description
    cells: Cells
    override: Mapping[str, str]
    spellings: frozenset[Words]
    is_on_scale: bool
    ontology: Ontology

    def __post_init__(self) -> None:
        said = self.spec, self.name, self.description.unit, self.cells, self.override
        self.profile = Profile(*said, self.spellings, self.ontology)

    def term(self, company: Mapping[str, set[str]]) -> Term:
        named = self._best(self.fitting, company)
        best = self._either(named, self._best(self.described, company))
        concept, confidence = (best.entry.concept, best.confidence) if best else (None, 0.0)
        if confidence <= HINT and (measured := self._by_unit(best)):
            concept, confidence = measured, HEAD
        column, language = Column(self.spec.name), self.ontology.language
        in_full = language.expanded(self.ontology.lexicon.speller.completed(self.name.words))
        is_named = bool(named and named.length and named.end) or any(
            map(self._says_something, in_full)
        )
        # Which columns belong together is read from their words, and v1 has none to offer.
        name = self.name if is_named else self.description.as_name or self.name
        if best is not named and not any(map(str.isdigit, self.name.words)):
            name = self.description.as_name or name
        return Term(
            column,
            suggest_name(column),
            self.spec.kind,
            concept,
            self.ontology.ancestors[concept] if concept else frozenset(),
            self.profile.measure(self.ontology.concept(concept) if concept else None, confidence),
            confidence,
            name.bare,
            name.role or self.name.role,
            gloss=in_full + self.description.words,
            is_named=is_named
            or any(map(self._says_something, self.description.words))
            or bool(self.override.get("concept")),
        )

    def _by_unit(self, hint: Match | None) -> str | None:
        """A stated unit overrules a hint, unless it only says the same more widely."""
        unit = self.profile.unit
        if "concept" in self.override or not unit or self.profile.unit_yields:
            return None
        measured = concept_of_unit(unit, self.ontology)
        is_wider = hint and hint.length and measured in self.ontology.ancestors[hint.entry.concept]
        return None if is_wider else measured

    @cached_property
    def fitting(self) -> list[Match]:
        """The matches of the name that the column's kind, unit and values allow."""
        if "concept" in self.override:
            return [
                Match(1.0, 0, 0, True, entry) for entry in self._given(self.override["concept"])
            ]
        return self._matches(self.name)

    @cached_property
    def described(self) -> list[Match]:
        names = () if "concept" in self.override else self.description.names
        return [m for name in names for m in self._matches(replace(name, unit=self.profile.unit))]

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
        return [match for match in found if self.profile.fits(match.entry)]

    def _best(self, found: list[Match], company: Mapping[str, set[str]]) -> Match | None:
        found = [match for match in found if self._has_company(match.entry, company)]
        best = max(found, key=self._rank, default=None)
        if best and best.entry.concept == "Category":
            # In education_type, the noun says only that there are kinds.
            return max((m for m in found if self._narrows(m, best)), key=self._rank, default=best)
        return best

    def _either(self, named: Match | None, described: Match | None) -> Match | None:
        """The narrower of the two. Where they disagree, the description, unless it is less sure."""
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
        """Unlike x, V12, ASTV and feature_3."""
        if len(word) < _SHORTEST_WORD or word in self.ontology.language.placeholders:
            return False
        is_foreign = word.isalpha() and not word.isascii()
        return (
            is_foreign
            or self.ontology.lexicon.speller.knows(word)
            or bool(_PRONOUNCEABLE.fullmatch(word[:20]))
        )

    def _given(self, concept: str | None) -> list[Entry]:
        """A concept by its own name or by any that a column could have; None clears the guess."""
        by_name = self.ontology.by_name
        if not concept or concept in by_name:
            return [Entry(by_name[concept])] if concept else []
        entries = [e for e in self.ontology.lexicon.spelt(split(str(concept))) if not e.is_weak]
        if any(not entry.is_loose for entry in entries):
            return [entry for entry in entries if not entry.is_loose or self.profile.fits(entry)]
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
