"""Numbers about the entities of the user's graph, from the edges into and out of each."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import fmean

from featwright.knowledge.features.gazetteer import fold
from featwright.knowledge.ontology.index import Ontology
from featwright.knowledge.ontology.words import split
from featwright.knowledge.reasoning.graph import Literal, Node, is_blank, local_name
from featwright.knowledge.reasoning.logic import DIFFERENT, THING

# An edge that leads to no more entities than this, as to a region, gives a flag for each.
_MOST_FLAGS = 8


def named_entities(ontology: Ontology) -> dict[str, str]:
    """From a folded name to the one entity that bears it. A shared name is left out."""
    graph = ontology.graph
    bearers: dict[str, set[str]] = defaultdict(set)
    for node in ontology.entities.members[THING]:
        if isinstance(node, str) and not is_blank(node):
            labels = (
                t
                for p in ("rdfs:label", "skos:prefLabel", "skos:altLabel")
                for t in graph.texts(node, p)
            )
            for name in (local_name(node), *labels, *graph.listed(node, "names")):
                bearers[fold(name.removesuffix(".0"))].add(node)
    return {name: nodes.pop() for name, nodes in bearers.items() if name and len(nodes) == 1}


def entity_facts(entities: Iterable[str], ontology: Ontology) -> dict[str, Mapping[str, float]]:
    """For each fact, its value for each of the entities that has one."""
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
    for relation in numbers:
        facts[_words(relation)] = {
            e: numbers[relation][e] for e in wanted if e in numbers[relation]
        }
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
    """Two different numbers for one entity are no fact."""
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
        facts[f"{relation} {_words(name)}"] = {
            e: fmean(found) for e, found in known.items() if found
        }
    every = set().union(*targets.values())
    for target in sorted(every, key=_words) if len(every) <= _MOST_FLAGS else ():
        facts[f"{relation} {_words(target)}"] = {
            e: float(target in found) for e, found in targets.items()
        }
    return facts


def _incoming(
    relation: str,
    edges: Mapping[Node, set[Node]],
    wanted: list[str],
    classes: Mapping[str, set[Node]],
) -> dict[str, Mapping[str, float]]:
    """How many entities of each class lead to each: the universities located in a city."""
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
