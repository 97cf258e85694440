"""Read ontology files, in Turtle or RDF/XML, into a graph of triples. Nothing is ever fetched."""

import codecs
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias
from xml.parsers import expat

from featwright.errors import InputError
from featwright.global_state import thread_warnings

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

_LABELS = ("rdfs:label", "skos:prefLabel", "skos:altLabel")

MAX_BYTES = 20_000_000
MAX_TRIPLES = 150_000
_SAVE_AS = "In Protégé, choose File, Save as, and then Turtle or RDF/XML."
_XML = re.compile(r"\s*<(\?xml|!|[\w.:-]+\s)")
_DECLARATION = re.compile(r"\A\s*<\?xml[^>]*>")
_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")
_REFERENCE = re.compile(r"&([\w.:-]+);")
_PREDEFINED = dict.fromkeys(("amp", "lt", "gt", "quot", "apos"), 1)
_OTHER_SYNTAXES = {
    "OWL Functional Syntax": r"(Prefix|Ontology)\s*\(",
    "Manchester Syntax": r"(Prefix|Ontology):\s",
    "OBO Format": r"format-version:",
    "JSON-LD": r"\[?\s*\{",
}


class Document(NamedTuple):
    """The text of one ontology file."""

    name: str
    text: str


def read_document(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"Cannot read the ontology {path}: {error.strerror}. It must be a local file."
        ) from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is too large: an ontology may have {MAX_BYTES:,} bytes.")
    try:
        text = content.decode(_encoding(content))
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{path} is not UTF-8. Save it as UTF-8.") from error
    return Document(str(path), re.sub(r"\r\n?", "\n", text))


def _encoding(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    declared = _DECLARED_ENCODING.match(content)
    return declared[1].decode() if declared else "utf-8-sig"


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

    A node is known by its local name, unless another node had that name first.
    """

    triples: dict[str, dict[str, list[Node]]] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)
    """The last file that says something of each subject."""
    nodes: dict[str, str] = field(default_factory=dict)
    """From IRI to node."""
    blanks: int = 0

    def extended(self, documents: Iterable[Document]) -> "Graph":
        """A copy of the graph, with the documents' triples added."""
        triples = {s: {p: list(o) for p, o in said.items()} for s, said in self.triples.items()}
        graph = Graph(triples, dict(self.origins), dict(self.nodes), self.blanks)
        for document in documents:
            graph._read(document)
        return graph

    def to_json(self) -> dict[str, Any]:
        """The graph as JSON, without blank nodes' random IRIs. A literal is a list of one value."""
        nodes = {iri: node for iri, node in self.nodes.items() if not is_blank(node)}
        return {**vars(self), "nodes": nodes}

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
        """The last literal given, so that a user's file overrides ours."""
        return "".join(self.texts(subject, predicate)[-1:])

    def listed(self, subject: Node, predicate: str) -> list[str]:
        """The items of literals that are comma-separated lists."""
        items = (
            item.strip() for text in self.texts(subject, predicate) for item in text.split(",")
        )
        return [item for item in items if item]

    def names(self, subject: str) -> list[str]:
        """The node's own name, its labels and its :names."""
        labels = [text for label in _LABELS for text in self.texts(subject, label)]
        return [local_name(subject), *labels, *self.listed(subject, "names")]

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

    def _read(self, document: Document) -> None:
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
        for triple in _parse(document):
            subject, predicate, value = map(node, triple)
            if predicate == "rdf:type" and value in declared.get(subject, ()):
                continue
            self.triples.setdefault(subject, {}).setdefault(predicate, []).append(value)
            self.origins[subject] = document.name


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


def _parse(document: Document) -> list[Any]:
    if not document.text.strip():
        raise InputError(f"{document.name} is empty.")
    if _XML.match(document.text):
        return _parse_xml(document)
    for syntax, opening in _OTHER_SYNTAXES.items():
        if re.match(opening, document.text.lstrip()):
            raise InputError(f"{document.name} is in {syntax}, which cannot be read. {_SAVE_AS}")
    return _parse_turtle(document)


def _parse_turtle(document: Document) -> list[Any]:
    try:
        return _run_rdflib(document, document.text + "\n", "turtle")
    except InputError:
        raise
    # A file that stops short makes the parser fail with assertion and index errors too.
    except Exception as error:
        last = document.text.rstrip().count("\n")
        offset = getattr(error, "_i", -1)
        line = min(document.text.count("\n", 0, offset) if offset >= 0 else last, last) + 1
        why = getattr(error, "_why", "the statement is not finished")
        if "\N{NO-BREAK SPACE}" in document.text.split("\n")[line - 1]:
            why += ", and the line has a no-break space"
        raise InputError(
            f"{document.name}, line {line}: this is not valid Turtle: {why}."
        ) from error


def _parse_xml(document: Document) -> list[Any]:
    from rdflib.exceptions import Error

    # The text is decoded already, whatever its declaration says.
    text = _DECLARATION.sub(lambda found: "\n" * found[0].count("\n"), document.text)
    try:
        _XmlCheck(document.name, text).run()
        return _run_rdflib(document, text, "xml")
    except expat.ExpatError as error:
        why = expat.ErrorString(error.code)
        raise InputError(
            f"{document.name}, line {error.lineno}: this is not valid XML: {why}."
        ) from error
    except InputError:
        raise
    except (Error, ValueError, TypeError) as error:
        raise InputError(f"{document.name} is not valid RDF/XML: {error}.") from error


class _XmlCheck:
    """Refuse XML that is not RDF, or whose entities do more than shorten IRIs, as Protégé's do."""

    def __init__(self, name: str, text: str) -> None:
        self._name = name
        self._text = text
        self._uses = Counter(_REFERENCE.findall(text))
        self._lengths = dict(_PREDEFINED)
        self._room = MAX_BYTES
        self._parser = expat.ParserCreate(namespace_separator=" ")

    def run(self) -> None:
        self._parser.EntityDeclHandler = self._entity
        self._parser.StartElementHandler = self._root
        self._parser.Parse(self._text, True)

    def _entity(self, entity: str, _: bool, value: str | None, *__: object) -> None:
        if value is None:
            raise InputError(
                f"{self._name}: the entity {entity!r} stands for another file, and nothing is "
                f"fetched. {_SAVE_AS}"
            )
        within = (self._lengths.get(name, MAX_BYTES) for name in _REFERENCE.findall(value))
        self._lengths[entity] = len(value) + sum(within)
        self._room -= self._lengths[entity] * max(self._uses[entity], 1)
        if self._room < 0:
            raise InputError(
                f"{self._name} is too large: its entities may stand for {MAX_BYTES:,} characters."
            )

    def _root(self, tag: str, attributes: dict[str, str]) -> None:
        self._parser.StartElementHandler = None
        is_rdf = any(name.endswith("# about") for name in attributes)
        if tag.endswith("owl# Ontology") and not is_rdf:
            raise InputError(f"{self._name} is in OWL/XML, which cannot be read. {_SAVE_AS}")
        if not tag.endswith("# RDF") and not is_rdf:
            raise InputError(f"{self._name} is XML, but not RDF/XML. {_SAVE_AS}")


def _run_rdflib(document: Document, text: str, syntax: str) -> list[Any]:
    import rdflib

    triples: list[Any] = []

    # rdflib's own stores build indexes that would double the time to load.
    class Collector(rdflib.store.Store):
        def add(self, triple: Any, context: Any, quoted: bool = False) -> None:
            triples.append(triple)
            if len(triples) > MAX_TRIPLES:
                raise InputError(
                    f"{document.name} is too large: an ontology may have {MAX_TRIPLES:,} triples."
                )

    def silenced(_: logging.LogRecord) -> bool:
        return False

    # rdflib logs a traceback for each ill-formed date or number, which we take as text.
    log = logging.getLogger("rdflib.term")
    log.addFilter(silenced)
    try:
        with thread_warnings("ignore", UserWarning):
            graph = rdflib.Graph(store=Collector(), bind_namespaces="none")
            graph.parse(data=text, format=syntax, publicID="file:///ontology")
    finally:
        log.removeFilter(silenced)
    return list(dict.fromkeys(triples))
