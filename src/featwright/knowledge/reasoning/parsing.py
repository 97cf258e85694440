"""From the text of an ontology, in Turtle or RDF/XML, to triples. Nothing is ever fetched."""

import logging
import re
import warnings
from collections import Counter
from typing import Any, NamedTuple
from xml.parsers import expat

from featwright.errors import InputError

MAX_BYTES = 20_000_000
MAX_TRIPLES = 150_000
_SAVE_AS = "In Protégé, choose File, Save as, and then Turtle or RDF/XML."
_XML = re.compile(r"\s*<(\?xml|!|[\w.:-]+\s)")
_DECLARATION = re.compile(r"\A\s*<\?xml[^>]*>")
_REFERENCE = re.compile(r"&([\w.:-]+);")
_PREDEFINED = dict.fromkeys(("amp", "lt", "gt", "quot", "apos"), 1)
_OTHER_SYNTAXES = {
    "OWL Functional Syntax": r"(Prefix|Ontology)\s*\(",
    "Manchester Syntax": r"(Prefix|Ontology):\s",
    "OBO Format": r"format-version:",
    "JSON-LD": r"\[?\s*\{",
}


class Source(NamedTuple):
    name: str
    text: str


def triples_of(source: Source) -> list[Any]:
    if not source.text.strip():
        raise InputError(f"{source.name} is empty.")
    if _XML.match(source.text):
        return _of_xml(source)
    for syntax, opening in _OTHER_SYNTAXES.items():
        if re.match(opening, source.text.lstrip()):
            raise InputError(f"{source.name} is in {syntax}, which cannot be read. {_SAVE_AS}")
    return _of_turtle(source)


def _of_turtle(source: Source) -> list[Any]:
    try:
        return _parsed(source, source.text + "\n", "turtle")
    except InputError:
        raise
    # A file that stops short makes the parser fail with assertion and index errors too.
    except Exception as error:
        last = source.text.rstrip().count("\n")
        offset = getattr(error, "_i", -1)
        line = min(source.text.count("\n", 0, offset) if offset >= 0 else last, last) + 1
        why = getattr(error, "_why", "the statement is not finished")
        if "\N{NO-BREAK SPACE}" in source.text.split("\n")[line - 1]:
            why += ", and the line has a no-break space"
        raise InputError(f"{source.name}, line {line}: this is not valid Turtle: {why}.") from error


def _of_xml(source: Source) -> list[Any]:
    from rdflib.exceptions import Error

    # The text is decoded already, whatever its declaration says.
    text = _DECLARATION.sub(lambda found: "\n" * found[0].count("\n"), source.text)
    try:
        _XmlCheck(source.name, text).run()
        return _parsed(source, text, "xml")
    except expat.ExpatError as error:
        why = expat.ErrorString(error.code)
        raise InputError(
            f"{source.name}, line {error.lineno}: this is not valid XML: {why}."
        ) from error
    except InputError:
        raise
    except (Error, ValueError, TypeError) as error:
        raise InputError(f"{source.name} is not valid RDF/XML: {error}.") from error


class _XmlCheck:
    """Protégé shortens IRIs with entities. Any other use of them is refused before it is read."""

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


def _parsed(source: Source, text: str, syntax: str) -> list[Any]:
    import rdflib

    triples: list[Any] = []

    # rdflib's own stores build indexes that would double the time to load.
    class Collector(rdflib.store.Store):
        def add(self, triple: Any, context: Any, quoted: bool = False) -> None:
            triples.append(triple)
            if len(triples) > MAX_TRIPLES:
                raise InputError(
                    f"{source.name} is too large: an ontology may have {MAX_TRIPLES:,} triples."
                )

    def silenced(_: logging.LogRecord) -> bool:
        return False

    # rdflib logs a traceback for each ill-formed date or number, which we take as text.
    log = logging.getLogger("rdflib.term")
    log.addFilter(silenced)
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            graph = rdflib.Graph(store=Collector(), bind_namespaces="none")
            graph.parse(data=text, format=syntax, publicID="file:///ontology")
    finally:
        log.removeFilter(silenced)
    return list(dict.fromkeys(triples))
