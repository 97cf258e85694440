"""The description logic and rules that the reasoners take: OWL 2 EL in the main, with SWRL."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

from featwright.knowledge.reasoning.rdf import Node

THING, NOTHING = "owl:Thing", "owl:Nothing"
DIFFERENT = "owl:differentFrom"
FACETS = {
    "xsd:minInclusive": operator.ge,
    "xsd:minExclusive": operator.gt,
    "xsd:maxInclusive": operator.le,
    "xsd:maxExclusive": operator.lt,
}


class CannotRunError(Exception):
    """The ontology uses a construct that this logic lacks. The message names it."""


@dataclass(frozen=True)
class AllOf:
    parts: tuple["Expression", ...]


@dataclass(frozen=True)
class AnyOf:
    parts: tuple["Expression", ...]


@dataclass(frozen=True)
class Some:
    """The class of whatever has a `relation` to a member of `filler`."""

    relation: str
    filler: "Expression"


@dataclass(frozen=True)
class Exactly:
    """The class of one individual or value."""

    node: Node


@dataclass(frozen=True)
class Between:
    """The numbers that meet every facet, such as ("xsd:minInclusive", 670)."""

    facets: tuple[tuple[str, float], ...]

    def holds(self, value: float) -> bool:
        return all(FACETS[facet](value, bound) for facet, bound in self.facets)


Expression: TypeAlias = str | AllOf | AnyOf | Some | Exactly | Between


class Inclusion(NamedTuple):
    narrow: Expression
    wide: Expression


class Variable(NamedTuple):
    name: str
    # Without this a variable would equal the literal of the same text.
    is_variable: bool = True


class Atom(NamedTuple):
    """A class with one argument or a property with two. With no variables it is a fact."""

    predicate: str
    args: tuple[Node | Variable, ...]


def atom(predicate: str, *args: Node | Variable) -> Atom:
    return Atom(predicate, args)


class Rule(NamedTuple):
    body: tuple[Atom, ...]
    head: tuple[Atom, ...]
    named_only: bool = True
    """SWRL rules see named individuals alone; those made from property axioms see all."""

    @property
    def is_transitivity(self) -> bool:
        return not self.named_only and len(self.body) == 2


@dataclass(frozen=True, eq=False)
class Theory:
    inclusions: tuple[Inclusion, ...] = ()
    rules: tuple[Rule, ...] = ()
    skipped: tuple[str, ...] = ()
    """The constructs of the ontology that were left out."""

    @cached_property
    def axioms(self) -> tuple[Inclusion | Rule, ...]:
        return self.inclusions + self.rules

    @cached_property
    def triggers(self) -> Mapping[str, list[int]]:
        """For each class or property, the axioms to try again once it has a new fact."""
        triggers: dict[str, list[int]] = {}
        for position, axiom in enumerate(self.axioms):
            if isinstance(axiom, Rule):
                read = {premise.predicate for premise in axiom.body}
            else:
                read = set(mentioned(axiom.narrow))
            for name in read:
                triggers.setdefault(name, []).append(position)
        return triggers


def mentioned(expression: Expression) -> Iterator[str]:
    """The classes and properties in an expression."""
    match expression:
        case str():
            yield expression
        case AllOf(parts) | AnyOf(parts):
            for part in parts:
                yield from mentioned(part)
        case Some(relation, filler):
            yield relation
            yield from mentioned(filler)


# From a theory and facts to the named classes of each individual that the facts name.
Reasoner: TypeAlias = Callable[[Theory, Iterable[Atom]], Mapping[str, frozenset[str]]]
