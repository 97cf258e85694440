"""The optional reasoner: hand the axioms and the facts to HermiT, through owlready2."""

import io
import shutil
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote, unquote

from featwright.errors import InputError, MissingExtraError, import_extra
from featwright.knowledge.reasoning.logic import (
    DIFFERENT,
    AllOf,
    AnyOf,
    Atom,
    Between,
    Exactly,
    Expression,
    Rule,
    Some,
    Theory,
    Variable,
)
from featwright.knowledge.reasoning.rdf import PREFIXES, Literal, Node

# Only a name: owlready2 wants one with this shape, and nothing is ever fetched from it.
_BASE = "http://featwright.invalid/ontology#"


def classify(theory: Theory, facts: Iterable[Atom]) -> Mapping[str, frozenset[str]]:
    owlready = import_extra("owlready2", "hermit")
    if not shutil.which(owlready.JAVA_EXE):
        raise MissingExtraError(
            "HermiT needs Java, which is not installed. Use the built-in reasoner."
        )
    import rdflib

    stated = list(facts)
    turtle = _TurtleWriter(theory, stated).turtle()
    triples = (
        rdflib.Graph().parse(data=turtle, format="turtle").serialize(format="nt", encoding="utf-8")
    )
    world = owlready.World()
    with world.get_ontology(_BASE).load(fileobj=io.BytesIO(triples), format="ntriples"):
        try:
            owlready.sync_reasoner_hermit(world, debug=0)
        except owlready.OwlReadyInconsistentOntologyError as error:
            raise InputError("The ontology contradicts itself, says HermiT.") from error
    names = {arg for fact in stated for arg in fact.args if isinstance(arg, str)}
    return {name: _classes(world[_BASE + quote(name, safe="")]) for name in names}


def _classes(individual: Any) -> frozenset[str]:
    named = (c for c in (*individual.is_a, *individual.INDIRECT_is_a) if hasattr(c, "iri"))
    iris = {above.iri for c in named for above in c.ancestors() if hasattr(above, "iri")}
    return frozenset(unquote(iri.removeprefix(_BASE)) for iri in iris if iri.startswith(_BASE))


class _TurtleWriter:
    """Write a theory and facts as Turtle, with every name declared, as OWL 2 DL demands."""

    def __init__(self, theory: Theory, facts: list[Atom]) -> None:
        self.theory = theory
        self.facts = facts
        self.declared: dict[str, str] = {}
        self.data_properties = {"value"} | {
            fact.predicate for fact in facts if isinstance(fact.args[-1], Literal)
        }

    def turtle(self) -> str:
        statements = [
            f"{self._class(a)} rdfs:subClassOf {self._class(b)}" for a, b in self.theory.inclusions
        ]
        statements += [statement for rule in self.theory.rules for statement in self._rule(rule)]
        statements += map(self._fact, self.facts)
        statements += [f"{name} a {kind}" for name, kind in self.declared.items()]
        prefixes = [f"@prefix {prefix} <{iri}>" for prefix, iri in PREFIXES.items()]
        return " .\n".join([*prefixes, f"<{_BASE[:-1]}> a owl:Ontology", *statements, ""])

    def _name(self, name: str, kind: str) -> str:
        if name.startswith("owl:"):
            return name
        iri = f"<{_BASE}{quote(name, safe='')}>"
        self.declared[iri] = kind
        return iri

    def _property(self, name: str) -> str:
        return self._name(
            name, "owl:DatatypeProperty" if name in self.data_properties else "owl:ObjectProperty"
        )

    def _node(self, node: Node | Variable) -> str:
        if isinstance(node, Variable):
            return self._name(f"?{node.name}", "swrl:Variable")
        if not isinstance(node, Literal):
            return self._name(node, "owl:NamedIndividual")
        if isinstance(node.value, str):
            return f'"{quote(node.value)}"^^xsd:string'
        return f'"{node.value:.12f}"^^xsd:decimal'

    def _class(self, expression: Expression) -> str:
        match expression:
            case AllOf((only,)) | AnyOf((only,)):
                return self._class(only)
            case AllOf(parts) | AnyOf(parts):
                term = "owl:intersectionOf" if isinstance(expression, AllOf) else "owl:unionOf"
                return f"[ a owl:Class ; {term} ( {' '.join(map(self._class, parts))} ) ]"
            case Some(relation, filler):
                is_literal = isinstance(filler, Exactly) and isinstance(filler.node, Literal)
                if is_literal or isinstance(filler, Between):
                    self.data_properties.add(relation)
                term = "owl:hasValue" if isinstance(filler, Exactly) else "owl:someValuesFrom"
                name, values = self._property(relation), self._class(filler)
                return f"[ a owl:Restriction ; owl:onProperty {name} ; {term} {values} ]"
            case Exactly(node):
                return self._node(node)
            case Between(()):
                return "xsd:decimal"
            case Between(facets):
                limits = " ".join(
                    f"[ {facet} {self._node(Literal(bound))} ]" for facet, bound in facets
                )
                numbers = "a rdfs:Datatype ; owl:onDatatype xsd:decimal"
                return f"[ {numbers} ; owl:withRestrictions ( {limits} ) ]"
        return self._name(str(expression), "owl:Class")

    def _rule(self, rule: Rule) -> list[str]:
        if rule.named_only:
            body, head = (" ".join(map(self._atom, side)) for side in (rule.body, rule.head))
            return [f"[] a swrl:Imp ; swrl:body ( {body} ) ; swrl:head ( {head} )"]
        edge = rule.body[0]
        name = self._property(edge.predicate)
        if rule.is_transitivity:
            return [f"{name} a owl:TransitiveProperty"]
        terms = {edge.args[:1]: "rdfs:domain", edge.args[1:]: "rdfs:range"}
        return [
            f"{name} {terms[args]} {self._class(other)}"
            if args in terms
            else f"{name} rdfs:subPropertyOf {self._property(other)}"
            for other, args in rule.head
        ]

    def _atom(self, atom: Atom) -> str:
        args = " ; ".join(
            f"swrl:argument{at} {self._node(arg)}" for at, arg in enumerate(atom.args, 1)
        )
        if len(atom.args) == 1:
            name = self._class(atom.predicate)
            return f"[ a swrl:ClassAtom ; swrl:classPredicate {name} ; {args} ]"
        if atom.predicate == DIFFERENT:
            return f"[ a swrl:DifferentIndividualsAtom ; {args} ]"
        kind = "Datavalued" if atom.predicate in self.data_properties else "Individual"
        name = self._property(atom.predicate)
        return f"[ a swrl:{kind}PropertyAtom ; swrl:propertyPredicate {name} ; {args} ]"

    def _fact(self, fact: Atom) -> str:
        subject, *rest = map(self._node, fact.args)
        if rest:
            return f"{subject} {self._property(fact.predicate)} {rest[0]}"
        return f"{subject} a {self._class(fact.predicate)}"
