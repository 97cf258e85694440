"""The built-in reasoner: apply the axioms to the facts until nothing new follows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from collections.abc import Set as AbstractSet
from typing import Any

from featwright.errors import InputError
from featwright.knowledge.reasoning.logic import (
    DIFFERENT,
    NOTHING,
    THING,
    AllOf,
    AnyOf,
    Atom,
    Between,
    Exactly,
    Expression,
    Inclusion,
    Rule,
    Some,
    Theory,
    Variable,
)
from featwright.knowledge.reasoning.rdf import Literal, Node, is_blank, local_name

Substitution = dict[Variable, Node]

MAX_FACTS = 1_000_000
MAX_STEPS = 2_000_000
# A step of reasoning is one match tried, or this many members of a set compared.
_PER_STEP = 100


def classify(theory: Theory, facts: Iterable[Atom]) -> Mapping[str, frozenset[str]]:
    return Closure(theory, facts).classes()


class Closure:
    """The deductive closure: everything that follows from a theory and some facts.

    Where an axiom says that something exists, one unnamed witness stands for it wherever it is
    needed, as in the canonical model of EL. That is why the chaining always ends.
    """

    def __init__(self, theory: Theory, facts: Iterable[Atom]) -> None:
        self.members: dict[str, set[Node]] = defaultdict(set)
        self.edges: dict[str, dict[Node, set[Node]]] = defaultdict(dict)
        self._values: set[Literal] = set()
        self._changed: set[str] = set()
        self._closed: set[str] = set()
        self._facts = self._steps = 0.0
        for fact in facts:
            self._state(fact, {})
        while self._changed:
            due = {position for name in self._changed for position in theory.triggers.get(name, ())}
            self._changed = set()
            for position in sorted(due):
                self._apply(theory.axioms[position])
        if self.members[NOTHING]:
            names = sorted(local_name(str(node)) for node in self.members[NOTHING])
            raise InputError(
                f"The ontology contradicts itself: {names[0]} is in classes declared disjoint."
            )

    def classes(self) -> dict[str, frozenset[str]]:
        found: dict[Any, set[str]] = defaultdict(set)
        for name, members in self.members.items():
            for member in members:
                found[member].add(name)
        return {n: frozenset(names - {THING}) for n, names in found.items() if not is_blank(n)}

    def _apply(self, axiom: Inclusion | Rule) -> None:
        self._count(steps=1)
        if isinstance(axiom, Inclusion):
            if members := self._extension(axiom.narrow):
                self._include(members, axiom.wide)
        elif axiom.is_transitivity:
            self._close(axiom.head[0].predicate)
        elif all(self.members.get(a.predicate) or self.edges.get(a.predicate) for a in axiom.body):
            for bound in list(self._matches(axiom.body, {}, axiom.named_only)):
                for conclusion in axiom.head:
                    self._state(conclusion, bound)

    def _count(self, facts: int = 0, steps: float = 0) -> None:
        self._facts += facts
        self._steps += steps
        if self._facts > MAX_FACTS or self._steps > MAX_STEPS:
            raise InputError(
                f"Too much follows from the ontology: the limits are {MAX_FACTS:,} facts and "
                f"{MAX_STEPS:,} steps of reasoning. Look for a long chain of a transitive "
                "property or of subclasses, or for a rule that pairs each individual with all."
            )

    def _close(self, relation: str) -> None:
        """Take a transitive closure, by giving each node an edge to all that it can reach."""
        if relation in self._closed:
            return
        edges, done = self.edges.get(relation, {}), set()
        for node, reached in edges.items():
            before, waiting = len(reached), list(reached)
            while waiting:
                further = edges.get(other := waiting.pop(), set())
                self._count(steps=0.2 + len(further) / _PER_STEP)
                if other not in done:
                    waiting += further - reached
                reached |= further
            done.add(node)
            if len(reached) > before:
                self._count(facts=len(reached) - before)
                self._changed.add(relation)
        self._closed.add(relation)

    def _extension(self, expression: Expression) -> AbstractSet[Node]:
        match expression:
            case str():
                return self.members.get(expression, frozenset())
            case Some(relation, filler):
                if not (fillers := self._extension(filler)):
                    return fillers
                edges = self.edges.get(relation, {})
                self._count(steps=len(edges) / 10)
                return {node for node, others in edges.items() if not others.isdisjoint(fillers)}
            case AllOf(parts):
                members = self._extension(parts[0])
                for part in parts[1:]:
                    members = members and members & self._extension(part)
                return members
            case AnyOf(parts):
                return set().union(*map(self._extension, parts))
            case Exactly(node):
                return {node}
        return {
            v for v in self._values if not isinstance(v.value, str) and expression.holds(v.value)
        }

    def _include(self, members: AbstractSet[Node], expression: Expression) -> None:
        self._count(steps=len(members) / _PER_STEP)
        match expression:
            case str() if new := members - self.members[expression]:
                self._count(facts=len(new))
                self.members[expression] |= new
                self._changed.add(expression)
            case AllOf(parts):
                for part in parts:
                    self._include(members, part)
            # That some number in a range exists says nothing of which.
            case Some(relation, filler) if not isinstance(filler, Between):
                witness = filler.node if isinstance(filler, Exactly) else f"_:{relation} {filler}"
                self._count(steps=len(members) / 2)
                for member in list(members):
                    self._link(relation, member, witness)
                self._include({witness}, filler)

    def _link(self, relation: str, subject: Node, other: Node) -> None:
        others = self.edges[relation].setdefault(subject, set())
        if other not in others:
            others.add(other)
            self._count(facts=1)
            self._closed.discard(relation)
            self._changed.add(relation)
            if isinstance(other, Literal):
                self._values.add(other)
            else:
                self._include({other}, THING)
            if relation == DIFFERENT:
                self._link(relation, other, subject)

    def _state(self, fact: Atom, bound: Substitution) -> None:
        subject, *rest = (bound[a] if isinstance(a, Variable) else a for a in fact.args)
        self._include({subject}, THING)
        if rest:
            self._link(fact.predicate, subject, rest[0])
        else:
            self._include({subject}, fact.predicate)

    def _matches(
        self, body: tuple[Atom, ...], bound: Substitution, named: bool
    ) -> Iterator[Substitution]:
        if not body:
            yield bound
            return
        wanted = [bound.get(a, a) if isinstance(a, Variable) else a for a in body[0].args]
        for found in self._candidates(body[0].predicate, wanted):
            self._count(steps=3)
            extended = dict(bound)
            if not (named and any(map(is_blank, found))) and all(
                (extended.setdefault(arg, node) if isinstance(arg, Variable) else arg) == node
                for arg, node in zip(wanted, found, strict=True)
            ):
                yield from self._matches(body[1:], extended, named)

    def _candidates(self, predicate: str, wanted: list[Node | Variable]) -> list[tuple[Node, ...]]:
        subject = wanted[0]
        known: Any = (self.members if len(wanted) == 1 else self.edges).get(predicate, ())
        subjects = known
        if not isinstance(subject, Variable):
            subjects = [subject] if subject in known else []
        if len(wanted) == 1:
            return [(node,) for node in subjects]
        return [(node, other) for node in subjects for other in known[node]]
