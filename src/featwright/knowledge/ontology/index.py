"""Load the shipped ontology with the user's files, and index its concepts, formulas and facts."""

import gzip
import itertools
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from pathlib import Path

from featwright.errors import did_you_mean, warn_caller
from featwright.knowledge.ontology.concepts import (
    Concept,
    DomainFormula,
    read_concept,
    read_formulas,
    read_unit,
    read_window_patterns,
)
from featwright.knowledge.ontology.lexicon import Lexicon
from featwright.knowledge.ontology.units import Measure, Units
from featwright.knowledge.ontology.words import Language
from featwright.knowledge.reasoning.forward_chaining import Closure, classify
from featwright.knowledge.reasoning.logic import (
    DIFFERENT,
    NOTHING,
    THING,
    AllOf,
    Atom,
    Expression,
    Inclusion,
    Some,
    Theory,
    atom,
    mentioned,
)
from featwright.knowledge.reasoning.owl import read_theory
from featwright.knowledge.reasoning.rdf import (
    NAMESPACE,
    Document,
    Graph,
    is_blank,
    local_name,
    read_document,
)

# A user's formula goes before any of ours.
_OWN_TRUST = 2.5
_SCHEMA = ("owl:", "rdf:", "rdfs:", "swrl:", "skos:")

_FOLDER = Path(__file__).with_name("turtle")
PARSED = _FOLDER / "parsed.json.gz"


def load(paths: Sequence[str | Path] = ()) -> "Ontology":
    """Load the shipped ontology, extended by the files at `paths`."""
    if not paths:
        return _shipped()
    ontology = _load(tuple(read_document(Path(path)) for path in paths))
    if skipped := ontology.axioms.skipped:
        warn_caller(
            f"Axioms of {', '.join(map(str, paths))} that cannot be run were skipped, and the "
            f"rest is used. They hold: {'; '.join(skipped)}."
        )
    return ontology


@lru_cache(maxsize=1)
def _shipped() -> "Ontology":
    return Ontology(shipped_graph())


@lru_cache(maxsize=4)
def _load(documents: tuple[Document, ...]) -> "Ontology":
    graph, files = shipped_graph().extended(documents), {document.name for document in documents}
    return Ontology(graph, [node for node, origin in graph.origins.items() if origin in files])


@cache
def shipped_graph() -> Graph:
    """Read the shipped graph from its parsed copy, which `scripts/parse_ontology.py` writes."""
    return Graph.from_json(json.loads(gzip.decompress(PARSED.read_bytes())))


def parse_shipped_turtle() -> Graph:
    paths = sorted(_FOLDER.glob("*.ttl"))
    documents = (Document(f"featwright/{path.name}", read_document(path).text) for path in paths)
    return Graph().extended(documents)


class Ontology:
    """A graph, indexed. `own` names the subjects of the user's files."""

    def __init__(self, graph: Graph, own: Sequence[str] = ()) -> None:
        self.graph = graph
        self.own = dict.fromkeys(own)
        self.axioms = read_theory(graph, self.own)
        self.units = Units(graph)
        self.language = Language(graph, self.units)
        classes = self._classes()
        found = classify(self.axioms, (atom(name, f"a {name}") for name in classes))
        # Each class with all its superclasses.
        self.ancestors = {name: found[f"a {name}"] for name in classes}
        # The classes that a value belongs to by its size, with their definitions.
        self.conditions = self._conditions()
        self.concepts = [name for name in classes if self._is_concept(name)]
        self.by_name = {local_name(name): name for name in self.concepts}
        self.pattern_formulas = tuple(self._read_formulas(with_pattern=True))
        self.window_patterns = read_window_patterns(graph)
        self.lexicon = Lexicon(graph, self.language, self.concepts)
        self._concepts: dict[str, Concept] = {}
        if self.own:
            # Read at once, so that a fault in the user's file is reported whatever the table.
            self.concept_formulas = tuple(self._read_formulas(with_pattern=False))
        for name in self.own:
            self._check(name)

    def concept(self, name: str) -> Concept:
        if name not in self._concepts:
            lineage = sorted(self.ancestors[name], key=lambda n: (n != name, -self.depth(n), n))
            self._concepts[name] = read_concept(self.graph, self.units, name, lineage)
        return self._concepts[name]

    def depth(self, name: str) -> int:
        return len(self.ancestors.get(name, ()))

    @cached_property
    def measured(self) -> list[tuple[Measure, str]]:
        """Each unit that a concept is said to be measured in, the most general concept first."""
        return [
            (read_unit(self.graph, self.units, name, symbol), name)
            for name in sorted(self.concepts, key=lambda name: (self.depth(name), name))
            for symbol in self.graph.listed(name, "measuredIn")
            if "PointInTime" not in self.ancestors[name]
        ]

    @cached_property
    def concept_formulas(self) -> tuple[DomainFormula, ...]:
        """The formulas whose variables are concepts. A table with no concept never needs them."""
        return tuple(self._read_formulas(with_pattern=False))

    def formulas_for(self, row: frozenset[str]) -> list[DomainFormula]:
        """The concept formulas that a row allows, given its classes under `theory`."""
        formulas = self.concept_formulas if row else ()
        return [formula for position, formula in enumerate(formulas) if f"yields {position}" in row]

    @cached_property
    def theory(self) -> Theory:
        """The axioms, and one for each concept formula: a row with its inputs has its result."""
        yields = []
        for position, formula in enumerate(self.concept_formulas):
            needs: list[Expression] = [
                Some("has", concept)
                for name, concept in formula.concepts.items()
                if name not in formula.optional
            ]
            for relation in self.graph.links(formula.concept, "through"):
                needs.append(Some("has", Some(relation, formula.concept)))
            if needs:
                result = AllOf((f"yields {position}", Some("has", formula.concept)))
                yields.append(Inclusion(AllOf(tuple(needs)), result))
        return replace(self.axioms, inclusions=(*self.axioms.inclusions, *yields))

    @cached_property
    def facts(self) -> list[Atom]:
        """The facts that the user's files state of individuals."""
        annotations = set(self.graph.instances("owl:AnnotationProperty"))
        facts: list[Atom] = []
        for node in filter(self._is_entity, self.own):
            for predicate, values in self.graph.triples[node].items():
                if predicate == "rdf:type":
                    facts += [atom(name, node) for name in self._named_types(node)]
                elif predicate == DIFFERENT or not (
                    predicate.startswith(_SCHEMA) or predicate in annotations
                ):
                    facts += [atom(predicate, node, value) for value in values]
        return facts

    @cached_property
    def entities(self) -> Closure:
        """The individuals, with everything that follows from `facts`."""
        return Closure(self.axioms, itertools.chain(self.facts, self._differences()))

    def _differences(self) -> Iterator[Atom]:
        """The pairs in owl:AllDifferent. They are many, so are given only if a rule needs them."""
        graph = self.graph
        if not self.own.keys().isdisjoint(graph.instances("swrl:DifferentIndividualsAtom")):
            for node in graph.instances("owl:AllDifferent"):
                for term in ("owl:members", "owl:distinctMembers"):
                    pairs = itertools.combinations(graph.members(node, term), 2)
                    yield from (atom(DIFFERENT, *pair) for pair in pairs)

    def _check(self, node: str) -> None:
        """Refuse a misspelt term of ours, which would pass for a new term that does nothing."""
        if node not in self.ancestors:
            return
        graph = self.graph
        for term in (*graph.triples[node], *graph.links(node, "rdfs:subClassOf")):
            if graph.nodes.get(NAMESPACE + term) and term not in graph.triples:
                hint = did_you_mean(term, graph.triples)
                raise graph.error(node, f"the ontology has no :{term}.{hint}")
        self.concept(node)

    def _named_types(self, node: str) -> list[str]:
        types = self.graph.links(node, "rdf:type")
        return [name for name in types if not name.startswith(_SCHEMA) and not is_blank(name)]

    def _is_entity(self, node: str) -> bool:
        types = set(self.graph.links(node, "rdf:type")) - {"owl:NamedIndividual", "owl:Thing"}
        is_vocabulary = any(name.startswith(_SCHEMA) or name in ("Unit", "Role") for name in types)
        return not (is_blank(node) or is_vocabulary or node in self.ancestors)

    def _classes(self) -> list[str]:
        marks = {"rdfs:subClassOf", "owl:equivalentClass", "formula"}
        declared = {"owl:Class", "rdfs:Class"}
        return [
            node
            for node, said in self.graph.triples.items()
            if not is_blank(node)
            and node not in (THING, NOTHING)
            and (not marks.isdisjoint(said) or not declared.isdisjoint(said.get("rdf:type", ())))
        ]

    def _conditions(self) -> dict[str, list[Expression]]:
        definitions: dict[str, list[Expression]] = {}
        for narrow, wide in self.axioms.inclusions:
            if isinstance(wide, str) and wide in self.ancestors and not isinstance(narrow, str):
                definitions.setdefault(wide, []).append(narrow)
        uses = {n: {u for d in found for u in mentioned(d)} for n, found in definitions.items()}
        for relation in self.graph.triples:
            if ranges := self.graph.links(relation, "rdfs:range"):
                uses[relation] = set(ranges)
        varying = {"value"}
        while new := {name for name, used in uses.items() if used & varying} - varying:
            varying |= new
        return {name: found for name, found in definitions.items() if name in varying}

    def _is_concept(self, name: str) -> bool:
        ancestors = self.ancestors[name]
        if name in self.conditions or name == "Feature" or "Function" in ancestors:
            return False
        return "Feature" in ancestors or name in self.own

    def _read_formulas(self, *, with_pattern: bool) -> Iterator[DomainFormula]:
        # Where a user's concept shares a name with ours, each side's formulas mean its own.
        ours = {**self.by_name, **{name: name for name in self.concepts}}
        for name in self.concepts:
            has_formula = "formula" in self.graph.triples[name]
            if has_formula and bool(self.graph.text(name, "pattern")) == with_pattern:
                by_name, trust = (self.by_name, _OWN_TRUST) if name in self.own else (ours, 1.0)
                yield from read_formulas(self.graph, self.units, name, by_name, trust)
