"""Propose features that look a value up: a city's population, or a fact in the user's graph.

Each carries its facts as its operator's fitted state, so a plan needs no graph to apply it.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from featwright.formulas import OPERATORS, Call, Lookup, call
from featwright.formulas.naming import slug
from featwright.kinds import Columns, Kind, Values
from featwright.knowledge.features import gazetteer
from featwright.knowledge.features.families import AXES
from featwright.knowledge.features.gazetteer import Place, name_key
from featwright.knowledge.ontology.index import Ontology
from featwright.knowledge.ontology.words import split
from featwright.knowledge.reasoning.logic import DIFFERENT, THING
from featwright.knowledge.reasoning.rdf import Literal, Node, is_blank, local_name
from featwright.knowledge.terms import Proposal, Term

_LEAST_FOUND = 0.5
_MOST_NAMES = 50_000
_MOST_FACTS = 20
# A latitude or a longitude on its own means little to a reader.
_SURENESS_OF_AN_AXIS = 0.5
_PLACE_TRUST, _OWN_TRUST = 0.65, 1.2
# An edge that leads to no more entities than this, as to a region, gives a flag for each.
_MOST_FLAGS = 8


def fitted(operator: str, state: Any, *args: Any) -> Call:
    """Make a call whose operator has `state`, whatever rows it is fitted on."""
    return call(replace(OPERATORS[operator], fit=partial(_frozen, state)), *args)


def _frozen(state: Any, *_: object) -> Any:
    """Return the state. Unlike a lambda, this can be sent to another process."""
    return state


def tally_of(values: Values) -> Counter[Any]:
    """Count the commonest values, most common first."""
    counts = pd.Series(values, dtype=values.dtype).value_counts()
    return Counter(counts.iloc[:_MOST_NAMES].to_dict())


@dataclass
class Facts:
    """Propose the facts that are known of the columns' values: of places, then of entities."""

    terms: Sequence[Term]
    columns: Columns
    ontology: Ontology

    def __post_init__(self) -> None:
        self.places = {term: found for term in self.terms if (found := self._located(term))}

    def features(self) -> Iterator[Proposal]:
        yield from self._of_places()
        yield from self._of_entities()

    def _located(self, term: Term) -> dict[str, Place]:
        finders = {"Country": gazetteer.countries, "City": gazetteer.cities}
        for concept, find in finders.items():
            if {concept, "Location"} & term.classes and self.columns[term.column].dtype == object:
                tally = tally_of(self.columns[term.column])
                found = find(tally)
                if found and sum(tally[name] for name in found) >= _LEAST_FOUND * tally.total():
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
        keys, origin = sorted(values), "GeoNames" if concept else "your ontology"
        lookup = Lookup(
            (np.array(keys, dtype=self.columns[term.column].dtype),),
            np.array([values[key] for key in keys]),
        )
        return Proposal(
            fitted("fact", lookup, term.formula, name),
            f"{term.name}_{slug(name)}",
            Kind.NUMBER,
            concept,
            self.ontology.ancestors[concept] if concept else frozenset(),
            measure=self.ontology.units.parse("deg") if concept in AXES else None,
            confidence=trust,
            sureness=_SURENESS_OF_AN_AXIS if concept in AXES else 1.0,
            words=term.words,
            role=term.role,
            sentence=f"The {name} of {term.formula}, from {origin}.",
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
        if not self.ontology.facts or not (entities := _entities_by_name(self.ontology)):
            return
        for term in self.terms:
            if term.kind not in (Kind.CATEGORY, Kind.ID, Kind.TEXT) and "Code" not in term.classes:
                continue
            tally = tally_of(self.columns[term.column])
            names = {key: name_key(key if isinstance(key, str) else f"{key:.0f}") for key in tally}
            found = {key: entities[name] for key, name in names.items() if name in entities}
            facts = _entity_facts(found.values(), self.ontology) if len(found) > 1 else {}
            for name, values in itertools.islice(facts.items(), _MOST_FACTS):
                by_key = {key: values[entity] for key, entity in found.items() if entity in values}
                yield self._fact(term, name, by_key, _OWN_TRUST)


def _entities_by_name(ontology: Ontology) -> dict[str, str]:
    """Index the user's entities by their names. A name that several share is left out."""
    bearers: dict[str, set[str]] = defaultdict(set)
    for node in ontology.entities.members[THING]:
        if isinstance(node, str) and not is_blank(node):
            for name in ontology.graph.names(node):
                bearers[name_key(name.removesuffix(".0"))].add(node)
    return {name: nodes.pop() for name, nodes in bearers.items() if name and len(nodes) == 1}


def _entity_facts(entities: Iterable[str], ontology: Ontology) -> dict[str, Mapping[str, float]]:
    """Derive numbers from the edges into and out of the entities, by fact and then by entity."""
    wanted, classes = sorted(set(entities)), _classes(ontology)
    numbers: dict[str, dict[Node, float]] = {}
    links: dict[str, dict[Node, set[Node]]] = {}
    for relation, edges in sorted(ontology.entities.edges.items()):
        if relation != DIFFERENT:
            numbers[relation] = _numbers(edges)
            links[relation] = {
                node: {o for o in others if not is_blank(o) and not _is_number(o)}
                for node, others in edges.items()
                if not is_blank(node)
            }
    facts: dict[str, Mapping[str, float]] = {}
    for relation, known in numbers.items():
        facts[_words(relation)] = {e: known[e] for e in wanted if e in known}
    for relation, edges in links.items():
        facts |= _outgoing(_words(relation), {e: edges.get(e, set()) for e in wanted}, numbers)
        facts |= _incoming(_words(relation), edges, wanted, classes)
    for name, members in classes.items():
        facts[f"membership of {_words(name)}"] = {e: float(e in members) for e in wanted}
    return {name: values for name, values in facts.items() if len(set(values.values())) > 1}


def _words(node: Node) -> str:
    return str(node.value) if isinstance(node, Literal) else " ".join(split(local_name(node)))


def _is_number(node: Node) -> bool:
    return isinstance(node, Literal) and not isinstance(node.value, str)


def _numbers(edges: Mapping[Node, set[Node]]) -> dict[Node, float]:
    """The number that each entity has. One that has two different numbers is left out."""
    found = {node: [o for o in others if _is_number(o)] for node, others in edges.items()}
    return {node: float(values[0][0]) for node, values in found.items() if len(values) == 1}


def _outgoing(
    relation: str, targets: Mapping[str, set[Node]], numbers: Mapping[str, Mapping[Node, float]]
) -> dict[str, Mapping[str, float]]:
    facts: dict[str, Mapping[str, float]] = {
        f"{relation} count": {entity: float(len(found)) for entity, found in targets.items()}
    }
    for name, values in numbers.items():
        known = {e: [values[t] for t in found if t in values] for e, found in targets.items()}
        means = {e: fmean(found) for e, found in known.items() if found}
        facts[f"{relation} {_words(name)}"] = means
    every = set().union(*targets.values())
    if len(every) <= _MOST_FLAGS:
        for target in sorted(every, key=_words):
            flags = {e: float(target in found) for e, found in targets.items()}
            facts[f"{relation} {_words(target)}"] = flags
    return facts


def _incoming(
    relation: str,
    edges: Mapping[Node, set[Node]],
    wanted: list[str],
    classes: Mapping[str, set[Node]],
) -> dict[str, Mapping[str, float]]:
    """Count the entities of each class that lead to each one, as universities to their city."""
    counts: dict[str, dict[str, float]] = defaultdict(lambda: dict.fromkeys(wanted, 0.0))
    lookup = set(wanted)
    for source, targets in edges.items():
        for target in lookup.intersection(targets):
            names = [name for name, members in classes.items() if source in members]
            for name in names or ["entity"]:
                counts[f"{_words(name)} count by {relation}"][target] += 1
    return dict(sorted(counts.items()))


def _classes(ontology: Ontology) -> dict[str, set[Node]]:
    """The members of the user's classes, and of those of ours that the user's facts name."""
    stated = {fact.predicate for fact in ontology.facts if len(fact.args) == 1}
    members = ontology.entities.members
    return {
        name: members[name] for name in sorted(members) if name in stated or name in ontology.own
    }
