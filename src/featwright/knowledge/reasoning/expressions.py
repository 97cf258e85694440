"""From the triples of an OWL class expression to logic."""

import itertools
from collections.abc import Iterator

from featwright.errors import InputError
from featwright.knowledge.reasoning.graph import Graph, Literal, Node, is_blank
from featwright.knowledge.reasoning.logic import (
    FACETS,
    AllOf,
    AnyOf,
    Between,
    CannotRunError,
    Exactly,
    Expression,
    Some,
)

_MOST_PARTS, _DEEPEST = 2000, 40
_OF_ANY_RESTRICTION = ("rdf:type", "owl:onProperty", "owl:onClass", "owl:onDataRange")


def read_class(graph: Graph, node: Node) -> Expression:
    return _Expression(graph).read(node, 0)


def read_combination(graph: Graph, node: str) -> Expression | None:
    """The intersection or union that a node is said to be, if any."""
    return _Expression(graph).combination(node, 0)


class _Expression:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._parts = itertools.count()

    def read(self, node: Node, depth: int) -> Expression:
        if next(self._parts) > _MOST_PARTS or depth > _DEEPEST:
            raise CannotRunError("a class expression that is too large or contains itself")
        if isinstance(node, Literal):
            raise CannotRunError("text in the place of a class")
        if not is_blank(node):
            return Between(()) if node.startswith("xsd:") else node
        if facets := self._graph.members(node, "owl:withRestrictions"):
            return Between(tuple(f for facet in facets for f in self._facets(str(facet))))
        return self.combination(node, depth) or self._restriction(node, depth)

    def combination(self, node: str, depth: int) -> Expression | None:
        for term, combine in (("owl:intersectionOf", AllOf), ("owl:unionOf", AnyOf)):
            if parts := self._graph.members(node, term):
                return combine(tuple(self.read(part, depth + 1) for part in parts))
        return None

    def _restriction(self, node: str, depth: int) -> Expression:
        said = self._graph.triples.get(node, {})
        for relation in self._graph.links(node, "owl:onProperty"):
            if is_blank(relation):
                raise CannotRunError("the inverse of a property in a class expression")
            if "owl:hasValue" in said:
                return Some(relation, Exactly(said["owl:hasValue"][0]))
            if "owl:someValuesFrom" in said:
                return Some(relation, self.read(said["owl:someValuesFrom"][0], depth + 1))
        terms = (t for t in said if t.startswith("owl:") and t not in _OF_ANY_RESTRICTION)
        raise CannotRunError(next(terms, "an unfinished class expression"))

    def _facets(self, node: str) -> Iterator[tuple[str, float]]:
        for facet in self._graph.triples.get(node, {}):
            try:
                bound = self._graph.number(node, facet) if facet in FACETS else None
            except InputError:
                raise CannotRunError("a bound that is no number") from None
            if bound is None:
                raise CannotRunError(facet)
            yield facet, bound
