"""Features that look a value up: a city's population, or a fact of the user's own.

Each carries its facts as its operator's fitted state, so a plan needs no graph to apply it.
"""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from featwright.formulas import OPERATORS, Call, Lookup, call
from featwright.formulas.naming import slug
from featwright.kinds import Columns, Kind, Values
from featwright.knowledge.features import gazetteer
from featwright.knowledge.features.entities import entity_facts, named_entities
from featwright.knowledge.features.gazetteer import Place
from featwright.knowledge.features.proposal import Proposal
from featwright.knowledge.mapping.terms import Term
from featwright.knowledge.ontology.index import Ontology

_LEAST_FOUND = 0.5
_MOST_NAMES = 50_000
_MOST_FACTS = 20
_PLACE_TRUST, _OWN_TRUST = 0.65, 1.2


def _frozen(state: Any, *_: object) -> Any:
    """Pickled plans name this function."""
    return state


def fitted(operator: str, state: Any, *args: Any) -> Call:
    """A call whose operator learns `state`, whatever rows it is fitted on."""
    return call(replace(OPERATORS[operator], fit=partial(_frozen, state)), *args)


def tally_of(values: Values) -> Counter[Any]:
    return Counter(
        pd.Series(values, dtype=values.dtype).value_counts().iloc[:_MOST_NAMES].to_dict()
    )


def _is_mostly_found(tally: Counter[Any], found: Mapping[Any, Any]) -> bool:
    return bool(found) and sum(tally[name] for name in found) >= _LEAST_FOUND * tally.total()


@dataclass
class Facts:
    terms: Sequence[Term]
    columns: Columns
    ontology: Ontology

    def __post_init__(self) -> None:
        self.places = {term: found for term in self.terms if (found := self._located(term))}

    def features(self) -> Iterator[Proposal]:
        yield from self._of_places()
        yield from self._of_entities()

    def _values(self, term: Term) -> Values:
        return self.columns[term.column]

    def _located(self, term: Term) -> dict[str, Place]:
        finders = {"Country": gazetteer.countries, "City": gazetteer.cities}
        for concept, find in finders.items():
            if {concept, "Location"} & term.classes and self._values(term).dtype == object:
                tally = tally_of(self._values(term))
                if _is_mostly_found(tally, found := find(tally)):
                    return found
        return {}

    def _fact(
        self,
        term: Term,
        name: str,
        values: Mapping[Any, float],
        trust: float,
        concept: str | None = None,
    ) -> Proposal:
        keys = sorted(values)
        lookup = Lookup(
            (np.array(keys, dtype=self._values(term).dtype),),
            np.array([values[key] for key in keys]),
        )
        return Proposal(
            fitted("fact", lookup, term.formula, name),
            f"{term.name}_{slug(name)}",
            Kind.NUMBER,
            concept,
            self.ontology.ancestors[concept] if concept else frozenset(),
            self.ontology.units.parse("deg") if concept in ("Latitude", "Longitude") else None,
            trust,
            term.words,
            term.role,
            f"The {name} of {term.formula}, from {'GeoNames' if concept else 'your ontology'}.",
        )

    def _of_places(self) -> Iterator[Proposal]:
        positions = []
        for term, places in self.places.items():
            if term.kind is Kind.CONSTANT:
                continue
            made = []
            for name in ("population", "latitude", "longitude"):
                values = {key: getattr(place, name) for key, place in places.items()}
                known = {key: value for key, value in values.items() if not np.isnan(value)}
                made.append(self._fact(term, name, known, _PLACE_TRUST, name.title()))
            yield from made
            positions.append((term, made[1].formula, made[2].formula))
        for (start, *here), (end, *there) in itertools.combinations(positions, 2):
            if start.concept == end.concept:
                yield Proposal(
                    call("haversine", *here, *there),
                    f"distance_{start.name}_to_{end.name}",
                    Kind.NUMBER,
                    "PlaceDistance",
                    self.ontology.ancestors["PlaceDistance"],
                    self.ontology.units.parse("km"),
                    _PLACE_TRUST,
                    sentence=f"The distance from {start.formula} to {end.formula}, by GeoNames.",
                )

    def _of_entities(self) -> Iterator[Proposal]:
        entities = named_entities(self.ontology) if self.ontology.facts else {}
        for term in self.terms if entities else ():
            if term.kind in (Kind.CATEGORY, Kind.ID, Kind.TEXT) or "Code" in term.classes:
                tally = tally_of(self._values(term))
                names = {
                    key: gazetteer.fold(key if isinstance(key, str) else f"{key:.0f}")
                    for key in tally
                }
                found = {key: entities[name] for key, name in names.items() if name in entities}
                facts = entity_facts(found.values(), self.ontology) if len(found) > 1 else {}
                for name, values in itertools.islice(facts.items(), _MOST_FACTS):
                    by_key = {
                        key: values[entity] for key, entity in found.items() if entity in values
                    }
                    yield self._fact(term, name, by_key, _OWN_TRUST)
