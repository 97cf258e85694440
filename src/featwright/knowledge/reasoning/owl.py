"""From OWL and SWRL triples to logic. What the reasoner cannot follow is refused by name."""

import itertools
import math
from collections.abc import Iterator

from featwright.errors import InputError
from featwright.knowledge.reasoning.graph import NAMESPACE, Graph, Literal, Node, is_blank
from featwright.knowledge.reasoning.logic import (
    DIFFERENT,
    FACETS,
    NOTHING,
    AllOf,
    AnyOf,
    Atom,
    Between,
    Cardinality,
    Exactly,
    Expression,
    Inclusion,
    Rule,
    Some,
    Theory,
    Variable,
    atom,
)

_CARDINALITIES = {
    f"owl:{side}{qualified}Cardinality": side
    for side in ("min", "max")
    for qualified in ("", "Qualified")
}
_OPERATORS_ONLY = ("owl:allValuesFrom", *_CARDINALITIES)
_SUPPORTED = {
    *_OPERATORS_ONLY,
    *"""owl:Ontology owl:Class owl:Thing owl:Restriction owl:ObjectProperty owl:DatatypeProperty
    owl:AnnotationProperty owl:NamedIndividual owl:TransitiveProperty owl:AllDisjointClasses
    owl:AllDifferent owl:equivalentClass owl:disjointWith owl:intersectionOf owl:unionOf
    owl:onProperty owl:someValuesFrom owl:hasValue owl:onClass owl:onDatatype owl:withRestrictions
    owl:equivalentProperty owl:differentFrom owl:members owl:distinctMembers owl:versionInfo
    owl:versionIRI owl:deprecated swrl:Imp swrl:Variable swrl:AtomList swrl:ClassAtom
    swrl:IndividualPropertyAtom swrl:DatavaluedPropertyAtom swrl:DifferentIndividualsAtom swrl:body
    swrl:head swrl:classPredicate swrl:propertyPredicate swrl:argument1 swrl:argument2""".split(),  # noqa: SIM905
}
_X, _Y, _Z = map(Variable, "xyz")


def read_theory(graph: Graph) -> Theory:
    _refuse_unsupported(graph)
    return _Reader(graph).theory()


def _unsupported(graph: Graph, subject: str, term: str, where: str = "") -> InputError:
    return graph.error(
        subject, f"{term} is not supported{where}; docs/knowledge.md lists the axioms that are"
    )


def _refuse_unsupported(graph: Graph) -> None:
    ours = {node for iri, node in graph.nodes.items() if iri.startswith(NAMESPACE)}
    for subject, said in graph.triples.items():
        for term in (*graph.links(subject, "swrl:builtin"), *said, *said.get("rdf:type", ())):
            if term == "owl:imports" and ours.issuperset(graph.links(subject, term)):
                continue
            reserved = isinstance(term, str) and term.startswith(("owl:", "swrl:", "swrlb:"))
            if reserved and term not in _SUPPORTED:
                raise _unsupported(graph, subject, str(term))


class _Reader:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.cardinalities: list[Cardinality] = []

    def theory(self) -> Theory:
        inclusions: list[Inclusion] = []
        rules: list[Rule] = []
        for subject in self.graph.triples:
            try:
                inclusions += self._inclusions(subject)
            except RecursionError:
                raise self.graph.error(subject, "a class expression contains itself") from None
            rules += self._property_rules(subject)
        rules += map(self._swrl, self.graph.instances("swrl:Imp"))
        return Theory(tuple(inclusions), tuple(rules), tuple(self.cardinalities))

    def _inclusions(self, subject: str) -> Iterator[Inclusion]:
        graph = self.graph
        for parent in graph.links(subject, "rdfs:subClassOf"):
            if not self._describes_operator(subject, parent):
                yield Inclusion(self._class(subject, subject), self._wide(parent, subject))
        equivalents = [self._class(n, subject) for n in graph.links(subject, "owl:equivalentClass")]
        if not is_blank(subject) and (defined := self._combination(subject, subject)):
            equivalents.append(defined)
        for other in equivalents:
            yield Inclusion(other, self._wide(subject, subject))
            # A member of a union need not be in any one part, so that direction yields no fact.
            if not isinstance(other, AnyOf):
                yield Inclusion(self._class(subject, subject), other)
        pairs = [(subject, other) for other in graph.objects(subject, "owl:disjointWith")]
        if "owl:AllDisjointClasses" in graph.objects(subject, "rdf:type"):
            pairs += itertools.combinations(self._items(subject, "owl:members"), 2)  # type: ignore[arg-type]
        for pair in pairs:
            yield Inclusion(AllOf(tuple(self._class(n, subject) for n in pair)), NOTHING)

    def _describes_operator(self, subject: str, parent: str) -> bool:
        said = self.graph.triples.get(parent, {})
        if not any(term in said for term in _OPERATORS_ONLY) or not self._is_operator(subject):
            return False
        for term, side in _CARDINALITIES.items():
            if (count := self.graph.number(parent, term)) is not None:
                least, most = (count, math.inf) if side == "min" else (0, count)
                relation = self._one(parent, "owl:onProperty", subject)
                self.cardinalities.append(Cardinality(subject, str(relation), least, most))
        return True

    def _is_operator(self, node: str) -> bool:
        parents = self.graph.links(node, "rdfs:subClassOf")
        return node == "Function" or any(map(self._is_operator, parents))

    def _wide(self, node: str, owner: str) -> Expression:
        expression = self._class(node, owner)
        if isinstance(expression, AnyOf):
            raise _unsupported(self.graph, owner, "owl:unionOf", " as a superclass")
        return expression

    def _class(self, node: Node, owner: str) -> Expression:
        graph = self.graph
        if isinstance(node, Literal):
            raise graph.error(owner, f"{node.value!r} is text where a class belongs")
        if not is_blank(node):
            return Between(()) if node.startswith("xsd:") else node
        said = graph.triples.get(node, {})
        for term in _OPERATORS_ONLY:
            if term in said:
                raise _unsupported(graph, owner, term, " outside the superclasses of an operator")
        if "owl:withRestrictions" in said:
            facets = self._items(node, "owl:withRestrictions")
            return Between(tuple(f for facet in facets for f in self._facets(str(facet), owner)))
        if combination := self._combination(node, owner):
            return combination
        relation = str(self._one(node, "owl:onProperty", owner))
        if "owl:hasValue" in said:
            return Some(relation, Exactly(said["owl:hasValue"][0]))
        return Some(relation, self._class(self._one(node, "owl:someValuesFrom", owner), owner))

    def _combination(self, node: str, owner: str) -> Expression | None:
        for term, combine in (("owl:intersectionOf", AllOf), ("owl:unionOf", AnyOf)):
            if parts := self._items(node, term):
                return combine(tuple(self._class(part, owner) for part in parts))
        return None

    def _facets(self, node: str, owner: str) -> Iterator[tuple[str, float]]:
        for facet in self.graph.triples.get(node, {}):
            bound = self.graph.number(node, facet) if facet in FACETS else None
            if bound is None:
                raise _unsupported(self.graph, owner, facet)
            yield facet, bound

    def _property_rules(self, name: str) -> Iterator[Rule]:
        graph, edge = self.graph, atom(name, _X, _Y)
        follows = [atom(other, _X, _Y) for other in graph.links(name, "rdfs:subPropertyOf")]
        for other in graph.links(name, "owl:equivalentProperty"):
            follows.append(atom(other, _X, _Y))
            yield Rule((atom(other, _X, _Y),), (edge,), named_only=False)
        for term, variable in (("rdfs:domain", _X), ("rdfs:range", _Y)):
            for other in graph.links(name, term):
                if is_blank(other):
                    raise _unsupported(graph, name, f"A class expression as {term}")
                if not other.startswith(("xsd:", "rdfs:", "rdf:")):
                    follows.append(atom(other, variable))
        if follows:
            yield Rule((edge,), tuple(follows), named_only=False)
        if "owl:TransitiveProperty" in graph.objects(name, "rdf:type"):
            yield Rule((edge, atom(name, _Y, _Z)), (atom(name, _X, _Z),), named_only=False)

    def _swrl(self, node: str) -> Rule:
        body, head = (
            tuple(self._atom(str(item), node) for item in self._items(node, side))
            for side in ("swrl:body", "swrl:head")
        )
        bound = {arg for premise in body for arg in premise.args}
        free = [a for c in head for a in c.args if isinstance(a, Variable) and a not in bound]
        if free or not body or not head:
            raise self.graph.error(
                node, "a SWRL rule needs a body, and a head that uses only the body's variables"
            )
        return Rule(body, head)

    def _atom(self, node: str, owner: str) -> Atom:
        first = self._argument(node, "swrl:argument1", owner)
        if classes := self.graph.links(node, "swrl:classPredicate"):
            if is_blank(classes[0]):
                raise _unsupported(self.graph, owner, "A class expression", " in a SWRL rule")
            return atom(classes[0], first)
        differs = "swrl:DifferentIndividualsAtom" in self.graph.objects(node, "rdf:type")
        name = DIFFERENT if differs else self._one(node, "swrl:propertyPredicate", owner)
        return atom(str(name), first, self._argument(node, "swrl:argument2", owner))

    def _argument(self, node: str, term: str, owner: str) -> Node | Variable:
        value = self._one(node, term, owner)
        is_variable = "swrl:Variable" in self.graph.objects(value, "rdf:type")
        return Variable(str(value)) if is_variable else value

    def _items(self, node: str, term: str) -> list[Node]:
        return [item for head in self.graph.objects(node, term) for item in self.graph.items(head)]

    def _one(self, node: str, term: str, owner: str) -> Node:
        if values := self.graph.objects(node, term):
            return values[0]
        raise self.graph.error(owner, f"a class expression or rule lacks its {term}")
