"""An ontology as plain triples. rdflib parses it and is then let go."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from featwright.errors import InputError
from featwright.knowledge.reasoning.parsing import Source, triples_of

NAMESPACE = "urn:featwright:"
PREFIXES = {
    "rdf:": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs:": "http://www.w3.org/2000/01/rdf-schema#",
    "owl:": "http://www.w3.org/2002/07/owl#",
    "xsd:": "http://www.w3.org/2001/XMLSchema#",
    "swrl:": "http://www.w3.org/2003/11/swrl#",
    "swrlb:": "http://www.w3.org/2003/11/swrlb#",
    "swrla:": "http://swrl.stanford.edu/ontologies/3.3/swrla.owl#",
    "skos:": "http://www.w3.org/2004/02/skos/core#",
}


class Literal(NamedTuple):
    value: str | float


Node: TypeAlias = str | Literal


def local_name(node: str) -> str:
    return re.split(r"[#/:]", node.rstrip("#/"))[-1]


def is_blank(node: Node) -> bool:
    return isinstance(node, str) and node.startswith("_:")


@dataclass
class Graph:
    """Triples by subject, in the order written.

    A node goes by its local name, unless another node had that name first.
    """

    triples: dict[str, dict[str, list[Node]]] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)
    """The last file that says something of each subject."""
    nodes: dict[str, str] = field(default_factory=dict)
    """From IRI to node."""
    blanks: int = 0

    def extended(self, sources: Iterable[Source]) -> "Graph":
        triples = {s: {p: list(o) for p, o in said.items()} for s, said in self.triples.items()}
        graph = Graph(triples, dict(self.origins), dict(self.nodes), self.blanks)
        for source in sources:
            graph._read(source)
        return graph

    def to_json(self) -> dict[str, Any]:
        """A literal becomes a list of one value. Blank nodes' random IRIs are left out."""
        nodes = {iri: node for iri, node in self.nodes.items() if not is_blank(node)}
        return {
            "triples": self.triples,
            "origins": self.origins,
            "nodes": nodes,
            "blanks": self.blanks,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Graph":
        for said in data["triples"].values():
            for values in said.values():
                values[:] = [node if isinstance(node, str) else Literal(*node) for node in values]
        return cls(**data)

    def objects(self, subject: Node, predicate: str) -> list[Node]:
        return self.triples.get(subject, {}).get(predicate, []) if isinstance(subject, str) else []

    def links(self, subject: Node, predicate: str) -> list[str]:
        return [node for node in self.objects(subject, predicate) if isinstance(node, str)]

    def texts(self, subject: Node, predicate: str) -> list[str]:
        return [str(n.value) for n in self.objects(subject, predicate) if isinstance(n, Literal)]

    def text(self, subject: Node, predicate: str) -> str:
        """The last one given, so that a user's file overrides ours."""
        return "".join(self.texts(subject, predicate)[-1:])

    def listed(self, subject: Node, predicate: str) -> list[str]:
        """The items of literals that are lists with commas."""
        items = (
            item.strip() for text in self.texts(subject, predicate) for item in text.split(",")
        )
        return [item for item in items if item]

    def number(self, subject: str, predicate: str) -> float | None:
        text = self.text(subject, predicate)
        try:
            return float(text) if text else None
        except ValueError:
            raise self.error(subject, f"its :{predicate} must be a number, not {text!r}") from None

    def members(self, subject: Node, predicate: str) -> list[Node]:
        """The items of objects that are RDF lists."""
        cells: dict[Node, None] = {}
        for cell in self.objects(subject, predicate):
            while cell not in cells and self.objects(cell, "rdf:first"):
                cells[cell] = None
                cell = (self.objects(cell, "rdf:rest") or ["rdf:nil"])[0]
        return [self.objects(cell, "rdf:first")[0] for cell in cells]

    def instances(self, of: str) -> Iterator[str]:
        return (node for node, said in self.triples.items() if of in said.get("rdf:type", ()))

    def error(self, subject: str, problem: str) -> InputError:
        about = "" if is_blank(subject) else f"{local_name(subject)}: "
        stop = "" if problem.endswith((".", "?", "^")) else "."
        return InputError(f"{self.origins.get(subject, 'The ontology')}: {about}{problem}{stop}")

    def _read(self, source: Source) -> None:
        from rdflib import BNode
        from rdflib import Literal as RdfLiteral

        taken = set(self.nodes.values())

        def node(term: Any) -> Any:
            if type(term) is RdfLiteral:
                return _literal(term)
            iri = str(term)
            if iri not in self.nodes:
                self.blanks += type(term) is BNode
                name = f"_:{self.blanks}" if type(term) is BNode else _short_name(iri)
                self.nodes[iri] = iri if name in taken else name
                taken.add(name)
            return self.nodes[iri]

        # Protégé declares again each of our terms that a file uses, which says nothing new.
        declared = {subject: set(self.links(subject, "rdf:type")) for subject in self.triples}
        for triple in triples_of(source):
            subject, predicate, value = map(node, triple)
            if predicate == "rdf:type" and value in declared.get(subject, ()):
                continue
            self.triples.setdefault(subject, {}).setdefault(predicate, []).append(value)
            self.origins[subject] = source.name


def _short_name(iri: str) -> str:
    if iri.startswith(NAMESPACE):
        return iri.removeprefix(NAMESPACE)
    for prefix, namespace in PREFIXES.items():
        if iri.startswith(namespace):
            return prefix + iri.removeprefix(namespace)
    return local_name(iri) or iri


def _literal(term: Any) -> Literal:
    try:
        return Literal(
            float(term.value) if term.datatype and term.value != str(term) else str(term)
        )
    except (TypeError, ValueError, OverflowError):
        return Literal(str(term))
