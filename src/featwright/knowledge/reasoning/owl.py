"""From OWL triples to logic. An axiom that the reasoner cannot follow is skipped, and noted."""

import itertools
import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from featwright.knowledge.reasoning.expressions import read_class, read_combination
from featwright.knowledge.reasoning.graph import NAMESPACE, Graph, Node, is_blank
from featwright.knowledge.reasoning.logic import (
    NOTHING,
    AllOf,
    AnyOf,
    CannotRunError,
    Cardinality,
    Inclusion,
    Rule,
    Theory,
    Variable,
    atom,
)
from featwright.knowledge.reasoning.swrl import is_switched_on, read_rule

_CARDINALITIES = {
    f"owl:{side}{qualified}Cardinality": side
    for side in ("min", "max")
    for qualified in ("", "Qualified")
}
_OPERATORS_ONLY = ("owl:allValuesFrom", *_CARDINALITIES)
# Facts could follow from these. Those that only forbid, as owl:AsymmetricProperty does, add none.
_NOT_RUN = frozenset(
    {"owl:sameAs", "owl:propertyChainAxiom", "owl:hasKey", "owl:disjointUnionOf", "owl:oneOf"}
    | {"owl:FunctionalProperty", "owl:InverseFunctionalProperty", "owl:ReflexiveProperty"}
    | {"owl:complementOf"}
)
_X, _Y, _Z = map(Variable, "xyz")


def read_theory(graph: Graph, own: Collection[str] = ()) -> Theory:
    """`own` is the user's subjects. Their disjoint classes are passed over, since they only add."""
    return _Reader(graph, own).theory()


class _Reader:
    def __init__(self, graph: Graph, own: Collection[str]) -> None:
        self.graph = graph
        self.own = own
        self.inclusions: list[Inclusion] = []
        self.rules: list[Rule] = []
        self.cardinalities: list[Cardinality] = []
        self.skipped: set[str] = set()

    def theory(self) -> Theory:
        for subject in self.graph.triples:
            self._read_class(subject)
            self.rules += self._property_rules(subject)
            self.skipped.update(self._not_run(subject))
        for node in self.graph.instances("swrl:Imp"):
            with self._or_skipped():
                if is_switched_on(self.graph, node):
                    self.rules.append(read_rule(self.graph, node))
        parts = self.inclusions, self.rules, self.cardinalities, sorted(self.skipped)
        return Theory(*map(tuple, parts))  # type: ignore[arg-type]

    @contextmanager
    def _or_skipped(self) -> Iterator[None]:
        try:
            yield
        except CannotRunError as error:
            self.skipped.add(str(error))

    def _not_run(self, subject: str) -> Iterator[str]:
        graph = self.graph
        types = graph.links(subject, "rdf:type")
        yield from _NOT_RUN.intersection((*graph.triples[subject], *types))
        if any(map(is_blank, types)):
            yield "a class expression as an individual's type"
        for other in graph.links(subject, "owl:imports"):
            is_ours = graph.nodes.get(NAMESPACE + other) == other
            if not is_ours and "owl:Ontology" not in graph.objects(other, "rdf:type"):
                yield "owl:imports of a file that was not given"

    def _read_class(self, subject: str) -> None:
        graph = self.graph
        for parent in graph.links(subject, "rdfs:subClassOf"):
            if not self._describes_operator(subject, parent):
                self._include(subject, parent)
        for other in graph.links(subject, "owl:equivalentClass"):
            self._equate(subject, other)
        if not is_blank(subject):
            with self._or_skipped():
                if defined := read_combination(graph, subject):
                    self.inclusions.append(Inclusion(defined, subject))
            for part in graph.members(subject, "owl:intersectionOf"):
                self._include(subject, part)
        if subject not in self.own:
            pairs = [(subject, other) for other in graph.links(subject, "owl:disjointWith")]
            if "owl:AllDisjointClasses" in graph.objects(subject, "rdf:type"):
                members = map(str, graph.members(subject, "owl:members"))
                pairs += itertools.combinations(members, 2)
            self.inclusions += [Inclusion(AllOf(pair), NOTHING) for pair in pairs]

    def _equate(self, one: str, other: str) -> None:
        for narrow, wide in ((other, one), (one, other)):
            # A member of a union need not be in any one part, so that direction yields no fact.
            if not (is_blank(wide) and self.graph.objects(wide, "owl:unionOf")):
                self._include(narrow, wide)

    def _include(self, narrow: str, wide: Node) -> None:
        """Of an intersection above a class, the parts that can be run are kept."""
        parts = self.graph.members(wide, "owl:intersectionOf") if is_blank(wide) else []
        for part in parts or [wide]:
            with self._or_skipped():
                above = read_class(self.graph, part)
                if isinstance(above, AnyOf):
                    raise CannotRunError("owl:unionOf as a superclass")
                if above != NOTHING:
                    self.inclusions.append(Inclusion(read_class(self.graph, narrow), above))

    def _describes_operator(self, subject: str, parent: str) -> bool:
        said = self.graph.triples.get(parent, {})
        if parent in self.own or not any(term in said for term in _OPERATORS_ONLY):
            return False
        for term, side in _CARDINALITIES.items():
            if (count := self.graph.number(parent, term)) is not None:
                least, most = (count, math.inf) if side == "min" else (0, count)
                relation = self.graph.links(parent, "owl:onProperty")[0]
                self.cardinalities.append(Cardinality(subject, relation, least, most))
        return True

    def _property_rules(self, name: str) -> Iterator[Rule]:
        graph, edge = self.graph, atom(name, _X, _Y)
        if is_blank(name):
            return
        follows = [atom(other, _X, _Y) for other in self._named(name, "rdfs:subPropertyOf")]
        for other in self._named(name, "owl:equivalentProperty"):
            follows.append(atom(other, _X, _Y))
            yield Rule((atom(other, _X, _Y),), (edge,), named_only=False)
        for term, variable in (("rdfs:domain", _X), ("rdfs:range", _Y)):
            follows += [atom(other, variable) for other in self._named(name, term)]
        if follows:
            yield Rule((edge,), tuple(follows), named_only=False)
        types = graph.objects(name, "rdf:type")
        if "owl:TransitiveProperty" in types:
            yield Rule((edge, atom(name, _Y, _Z)), (atom(name, _X, _Z),), named_only=False)
        itself = [name] if "owl:SymmetricProperty" in types else []
        for other in (*self._named(name, "owl:inverseOf"), *itself):
            yield Rule((edge,), (atom(other, _Y, _X),))
            yield Rule((atom(other, _X, _Y),), (atom(name, _Y, _X),))

    def _named(self, name: str, term: str) -> Iterator[str]:
        for other in self.graph.links(name, term):
            if is_blank(other):
                self.skipped.add(f"an expression as {term}")
            elif not other.startswith(("xsd:", "rdfs:", "rdf:", "owl:")):
                yield other
