"""Translate OWL and SWRL triples into logic. An axiom that cannot be run is skipped and noted."""

import itertools
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from featwright.errors import InputError
from featwright.knowledge.reasoning.logic import (
    DIFFERENT,
    FACETS,
    NOTHING,
    AllOf,
    AnyOf,
    Atom,
    Between,
    CannotRunError,
    Exactly,
    Expression,
    Inclusion,
    Rule,
    Some,
    Theory,
    Variable,
    atom,
)
from featwright.knowledge.reasoning.rdf import NAMESPACE, Graph, Literal, Node, is_blank

# Our operators' classes use these to describe their inputs, and nothing is inferred from them.
_DESCRIPTIVE = frozenset(
    {"owl:allValuesFrom", "owl:minCardinality", "owl:maxCardinality"}
    | {"owl:minQualifiedCardinality", "owl:maxQualifiedCardinality"}
)
# The user is told that these are skipped. Terms that only forbid add no fact, so are not listed.
_NOT_RUN = frozenset(
    {"owl:sameAs", "owl:propertyChainAxiom", "owl:hasKey", "owl:disjointUnionOf", "owl:oneOf"}
    | {"owl:FunctionalProperty", "owl:InverseFunctionalProperty", "owl:ReflexiveProperty"}
    | {"owl:complementOf"}
)
_X, _Y, _Z = map(Variable, "xyz")
_MOST_PARTS, _DEEPEST, _MOST_ATOMS = 2000, 40, 100
_OF_ANY_RESTRICTION = ("rdf:type", "owl:onProperty", "owl:onClass", "owl:onDataRange")
_SWITCHED_OFF = {Literal(0.0), Literal("false")}


def read_theory(graph: Graph, own: Collection[str] = ()) -> Theory:
    """Read the graph's axioms. Disjointness is passed over for `own`, the user's subjects."""
    return _AxiomReader(graph, own).theory()


class _AxiomReader:
    def __init__(self, graph: Graph, own: Collection[str]) -> None:
        self.graph = graph
        self.own = own
        self.inclusions: list[Inclusion] = []
        self.rules: list[Rule] = []
        self.skipped: set[str] = set()

    def theory(self) -> Theory:
        for subject in self.graph.triples:
            self._class_axioms(subject)
            self.rules += self._property_rules(subject)
            self.skipped.update(self._not_run(subject))
        for node in self.graph.instances("swrl:Imp"):
            with self._or_skipped():
                if _SWITCHED_OFF.isdisjoint(self.graph.objects(node, "swrla:isRuleEnabled")):
                    self.rules.append(_read_rule(self.graph, node))
        return Theory(tuple(self.inclusions), tuple(self.rules), tuple(sorted(self.skipped)))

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

    def _class_axioms(self, subject: str) -> None:
        graph = self.graph
        for parent in graph.links(subject, "rdfs:subClassOf"):
            if parent in self.own or _DESCRIPTIVE.isdisjoint(graph.triples.get(parent, ())):
                self._include(subject, parent)
        for other in graph.links(subject, "owl:equivalentClass"):
            self._equate(subject, other)
        if not is_blank(subject):
            with self._or_skipped():
                if defined := _ExpressionReader(graph).combination(subject):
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
        """Add that `narrow` is a subclass of `wide`, or of each part of it that can be run."""
        parts = self.graph.members(wide, "owl:intersectionOf") if is_blank(wide) else []
        for part in parts or [wide]:
            with self._or_skipped():
                above = _ExpressionReader(self.graph).read(part)
                if isinstance(above, AnyOf):
                    raise CannotRunError("owl:unionOf as a superclass")
                if above != NOTHING:
                    below = _ExpressionReader(self.graph).read(narrow)
                    self.inclusions.append(Inclusion(below, above))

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


class _ExpressionReader:
    """Read one class expression, within limits on its size and depth."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._parts = itertools.count()

    def read(self, node: Node, depth: int = 0) -> Expression:
        if next(self._parts) > _MOST_PARTS or depth > _DEEPEST:
            raise CannotRunError("a class expression that is too large or contains itself")
        if isinstance(node, Literal):
            raise CannotRunError("text in the place of a class")
        if not is_blank(node):
            return Between(()) if node.startswith("xsd:") else node
        if facets := self._graph.members(node, "owl:withRestrictions"):
            return Between(tuple(f for facet in facets for f in self._facets(str(facet))))
        return self.combination(node, depth) or self._restriction(node, depth)

    def combination(self, node: str, depth: int = 0) -> Expression | None:
        """The intersection or union that a node is said to be, if any."""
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


def _read_rule(graph: Graph, node: str) -> Rule:
    body, head = (
        tuple(_read_atom(graph, str(item)) for item in graph.members(node, side))
        for side in ("swrl:body", "swrl:head")
    )
    bound = {arg for premise in body for arg in premise.args}
    if not body or not head or len(body) > _MOST_ATOMS:
        raise CannotRunError(f"a SWRL rule without a head and a body of 1 to {_MOST_ATOMS} atoms")
    if any(isinstance(arg, Variable) and arg not in bound for c in head for arg in c.args):
        raise CannotRunError("a SWRL rule whose head has a variable that its body lacks")
    return Rule(body, head)


def _read_atom(graph: Graph, node: str) -> Atom:
    types = graph.links(node, "rdf:type")
    names = graph.links(node, "swrl:classPredicate") + graph.links(node, "swrl:propertyPredicate")
    if "swrl:DifferentIndividualsAtom" in types:
        names = [DIFFERENT]
    if not names:
        terms = (*graph.links(node, "swrl:builtin"), *types, "an unfinished SWRL atom")
        raise CannotRunError(next(term for term in terms if term != "swrl:AtomList"))
    if is_blank(names[0]):
        raise CannotRunError("an expression in a SWRL rule")
    count = 1 if graph.links(node, "swrl:classPredicate") else 2
    args = [arg for at in range(count) for arg in graph.objects(node, f"swrl:argument{at + 1}")[:1]]
    if len(args) < count:
        raise CannotRunError("an unfinished SWRL atom")
    return atom(names[0], *(_argument(graph, arg) for arg in args))


def _argument(graph: Graph, value: Node) -> Node | Variable:
    is_variable = "swrl:Variable" in graph.objects(value, "rdf:type")
    return Variable(str(value)) if is_variable else value
