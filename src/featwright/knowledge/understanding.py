"""Understand a table: map its columns, propose features, and answer the search's questions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from featwright.data import ColumnSpec, Schema
from featwright.errors import InputError
from featwright.formulas import Column, Formula, Lookup, Operator, Window, suggest_name, take_rows
from featwright.formulas.operators.dates import in_local_time
from featwright.formulas.window import STATISTICS
from featwright.kinds import Columns, Floats, Kind
from featwright.knowledge.features.facts import fitted
from featwright.knowledge.features.inference import Inference
from featwright.knowledge.features.patterns import period_of
from featwright.knowledge.mapping.columns import Overrides, map_columns
from featwright.knowledge.ontology.index import Ontology, load
from featwright.knowledge.ontology.units import Certainty, Measure, Powers
from featwright.knowledge.reasoning import forward_chaining, hermit
from featwright.knowledge.reasoning.logic import Reasoner
from featwright.knowledge.reasoning.rdf import local_name
from featwright.knowledge.rules.grades import LABELS, Shape
from featwright.knowledge.rules.interpretability import Decomposition, Edge
from featwright.knowledge.rules.sense import Semantics, Sense, window_semantics
from featwright.knowledge.rules.signatures import Signature, Signatures, watched_classes
from featwright.knowledge.terms import SURE, Proposal, Term

REASONERS: Mapping[str, Reasoner] = {
    "builtin": forward_chaining.classify,
    "hermit": hermit.classify,
}
_SAMPLE_ROWS = 1000
_GENERAL_WORDS = frozenset({"number", "count", "per", "and"})
_KINDS = tuple(kind.value for kind in Kind)


@dataclass(frozen=True)
class Meaning:
    """What one column is taken to be. The confidence, from 0 to 1, is in its concept."""

    concept: str | None = None
    unit: str | None = None
    role: str | None = None
    confidence: float = 0.0
    gloss: tuple[str, ...] = ()
    """The words that it was understood by: its name's in full, and then its description's."""


@dataclass(frozen=True)
class Inferred:
    """A feature that the knowledge graph proposes for a table."""

    formula: Formula
    name: str
    description: str
    unit: str | None
    concept: str | None
    confidence: float = 1.0
    """From 0 to 1, how sure it is that its columns are what its formula takes them for."""


@dataclass(frozen=True, eq=False)
class Understanding:
    """What the graph knows of one table. It never sees the target, and threads may share it."""

    meanings: Mapping[str, Meaning]
    inferred: tuple[Inferred, ...]
    """The proposed features, the most trusted first."""
    places: tuple[tuple[str, str], ...]
    """Pairs of a latitude column and a longitude column."""
    vocabulary: tuple[str, ...] = field(repr=False)
    """Every name that `concepts` can return."""
    _signatures: Signatures = field(repr=False)
    _decomposition: Decomposition = field(repr=False)
    _enforces_rules: bool = field(repr=False)
    _classes: Mapping[Formula, frozenset[str]] = field(default_factory=dict, repr=False)
    _unit_classes: Mapping[Powers, str] = field(default_factory=dict, repr=False)
    zones: Mapping[str, str] = field(default_factory=dict)
    """The time zone of each column of dates that has one."""
    ranks: tuple[Formula, ...] = ()
    """The rank of each ordered category. These are among the inferred features too."""
    window_patterns: tuple[Formula, ...] = ()
    """The templates of the windows that a practitioner writes first."""

    def localised(self, formula: Formula) -> Formula:
        """Rewrite a formula so that the parts of each date are taken in its own time zone."""
        return in_local_time(formula, self.zones)

    def permits(self, formula: Formula) -> bool:
        """Whether each operator has inputs of the right kinds, and no rule in force is broken."""
        signature = self._signatures.of(formula)
        if not (signature.is_well_formed and self._enforces_rules):
            return signature.is_well_formed
        return signature.is_sound and self.weakest_step(formula) > 0

    def mask(
        self, operator: Operator, left: Sequence[Formula], right: Sequence[Formula]
    ) -> NDArray[np.bool_]:
        """Say, for each of `left` and each of `right`, whether the operator may take the two.

        An operator of one input is judged on `left` alone, and one of many on its first two.
        """
        mask = self._signatures.mask(operator, left, right, self._enforces_rules)
        return mask & (self.sense(operator, left, right) > 0) if self._enforces_rules else mask

    def sense(
        self, operator: Operator, left: Sequence[Formula], right: Sequence[Formula]
    ) -> Floats:
        """Grade from 0 to 1 the sense that the operator makes of each pair of `mask`."""
        return self._decomposition.sense.of_pairs(operator, left, right)

    def sense_by_groups(
        self, operator: Operator, numbers: Sequence[Formula], keys: Sequence[Formula]
    ) -> Floats:
        """Grade the sense of a group's statistic of each number, under these keys together."""
        return self._decomposition.sense.by_groups(operator, numbers, keys)

    def with_windows(
        self,
        windows: Mapping[Window, tuple[Kind, "tuple[Understanding, Column] | None"]],
        time_unit: str | None,
    ) -> "Understanding":
        """Add windows, each with its kind and with the column whose unit it keeps, if any.

        That column is in another table, so it comes with the understanding of that table.
        """
        known, units = dict(self._signatures.known), self._signatures.units
        elapsed = units.parse(time_unit) if units and time_unit else None
        about = dict(self._decomposition.sense.known)
        for window, (kind, source) in windows.items():
            kept = source[0]._decomposition.sense.known.get(source[1]) if source else None
            about[window] = window_semantics(window, kept)
            if source:
                known[window] = source[0]._signatures.of(source[1])._replace(kind=kind)
            else:
                is_time = STATISTICS[window.statistic].gives == "time"
                known[window] = Signature(kind, measure=elapsed if is_time else None)
        signatures = replace(self._signatures, known=known)
        decomposition = Decomposition(self._decomposition.known, Sense(signatures, about))
        return replace(self, _signatures=signatures, _decomposition=decomposition)

    def unit(self, formula: Formula) -> str | None:
        if isinstance(formula, Column) and formula.name in self.meanings:
            return self.meanings[formula.name].unit
        measure = self._signatures.of(formula).measure
        return measure.text if measure else None

    def is_named(self, formula: Formula) -> bool:
        """Whether all its columns have names that mean something, so that a reader can judge it."""
        return self._decomposition.sense.is_named(formula)

    def is_label(self, formula: Formula) -> bool:
        """Whether its numbers name things, classes or times, and measure nothing."""
        return self._decomposition.sense.scale(formula) in LABELS

    def period(self, formula: Formula) -> float | None:
        """The length of the formula's cycle, if it has one, as an hour or a heading has."""
        return self._decomposition.sense.period(formula)

    def interpretability(self, formula: Formula) -> float:
        """Score a formula from 0, if it breaks a rule, to 1, for a column or a sure concept."""
        is_sound = self._signatures.of(formula).is_sound
        return self._decomposition.score(formula) if is_sound else 0.0

    def weakest_step(self, formula: Formula) -> float:
        """The least sense, from 0 to 1, that any of its operators makes of its inputs."""
        return self._decomposition.weakest_step(formula)

    def profile(self, formula: Formula) -> Semantics:
        """What the formula is about: its concept, its sort, and the words that it is named by."""
        return self._decomposition.sense.profile(formula)

    def decomposition(self, formulas: Iterable[Formula]) -> tuple[Edge, ...]:
        """The edges of SMART's decomposition graph, which lead from columns to these formulas."""
        edges = (edge for formula in formulas for edge in self._decomposition.edges(formula))
        return tuple(dict.fromkeys(edges))

    def concepts(self, formula: Formula) -> frozenset[str]:
        """The formula's concepts, unit class and kind, which are SMART's semantic vector."""
        signature = self._signatures.of(formula)
        names = {signature.kind.value, *self._classes.get(formula, ())}
        if signature.measure and signature.measure.dimension in self._unit_classes:
            names.add(self._unit_classes[signature.measure.dimension])
        return frozenset(names)


def understand(
    schema: Schema,
    columns: Columns,
    *,
    knowledge: bool | Sequence[str | Path] = True,
    overrides: Overrides | None = None,
    descriptions: Mapping[str, str] | None = None,
    rules: bool = True,
    reasoner: str = "builtin",
) -> Understanding:
    """Map a table's columns to concepts, and infer the features that they can yield.

    >>> import pandas as pd
    >>> table = pd.DataFrame({"Weight (lb)": [150.0, 201.5], "Height (in)": [64.0, 71.5]})
    >>> schema = Schema.infer(table)
    >>> best = understand(schema, schema.values(table)).inferred[0]
    >>> print(best.name, "=", best.formula)
    body_mass_index = 0.45359237 * `Weight (lb)` / square(0.0254 * `Height (in)`)

    Args:
        knowledge: False for none, or the paths of ontologies to add to ours.
        overrides: For some columns, the "concept" or "unit" that replaces the guess.
        descriptions: For some columns, what a data dictionary says of them.
        rules: Whether formulas that break the ontology's rules are masked.
        reasoner: One of `REASONERS`. "hermit" needs Java.
    """
    given = {schema[name].name: said for name, said in (overrides or {}).items()}
    zones = {spec.name: spec.zone for spec in schema if spec.zone}
    if knowledge is False:
        known = _by_kinds_alone(schema, given)
    else:
        ontology = load(_paths(knowledge))
        sample = _sample(columns)
        terms = map_columns(schema, sample, given, ontology, descriptions or {})
        inference = Inference(terms, columns, sample, ontology)
        features = [
            replace(term, formula=in_local_time(term.formula, zones))
            for term in inference.features(REASONERS[reasoner])
        ]
        known = _by_ontology(schema, inference, features, rules)
    # With two categories, a rank says no more than the column does.
    ranks = tuple(_rank(spec) for spec in schema if len(spec.order) > 2)
    return replace(
        known,
        inferred=(*known.inferred, *ranks),
        zones=zones,
        ranks=tuple(rank.formula for rank in ranks),
    )


def _paths(knowledge: object) -> Sequence[str | Path]:
    if knowledge is True:
        return []
    paths = [knowledge] if isinstance(knowledge, str | Path) else knowledge
    if not isinstance(paths, Sequence) or not all(isinstance(path, str | Path) for path in paths):
        raise InputError(
            f"knowledge must be True, False or paths of ontologies, not {knowledge!r}."
        )
    return paths


def _sample(columns: Columns) -> Columns:
    rows = len(next(iter(columns.values()), ()))
    if rows <= _SAMPLE_ROWS:
        return columns
    return take_rows(columns, np.random.default_rng(0).choice(rows, _SAMPLE_ROWS, replace=False))


def _by_kinds_alone(schema: Schema, overrides: Overrides) -> Understanding:
    meanings = {}
    for spec in schema:
        said = overrides.get(spec.name, {})
        concept, unit = said.get("concept"), said.get("unit", spec.unit)
        meanings[spec.name] = Meaning(concept, unit, confidence=1.0 if concept else 0.0)
    known: dict[Formula, Signature] = {Column(spec.name): Signature(spec.kind) for spec in schema}
    signatures = Signatures(known)
    decomposition = Decomposition({}, Sense(signatures, {}))
    return Understanding(meanings, (), (), _KINDS, signatures, decomposition, False)


def _by_ontology(
    schema: Schema, inference: Inference, features: list[Proposal], rules: bool
) -> Understanding:
    terms, ontology = inference.terms, inference.ontology
    concepts = frozenset((*ontology.concepts, *ontology.conditions))
    unit_classes = {m.dimension: f"{name}Unit" for m, name in reversed(ontology.measured)}
    known = [*terms, *features]
    signatures = _signatures(known, ontology)
    sense = Sense(signatures, {term.formula: _semantics(term, inference) for term in known})
    return Understanding(
        {spec.name: _meaning(term, spec.unit) for spec, term in zip(schema, terms, strict=True)},
        tuple(map(_inferred, features)),
        tuple((lat.column, lon.column) for lat, lon, _ in inference.families.points),
        tuple(dict.fromkeys((*_KINDS, *sorted(unit_classes.values()), *sorted(concepts)))),
        signatures,
        Decomposition({term.formula: term.sureness for term in reversed(features)}, sense),
        rules,
        {term.formula: term.classes & concepts for term in known},
        unit_classes,
        window_patterns=ontology.window_patterns,
    )


def _meaning(term: Term, cell_unit: str | None = None) -> Meaning:
    concept = term.concept and local_name(term.concept)
    unit = (term.measure.text if term.measure else None) or cell_unit
    return Meaning(concept, unit, term.role, term.confidence, term.gloss)


def _inferred(term: Proposal) -> Inferred:
    meaning = _meaning(term)
    sureness = round(term.sureness, 2)
    return Inferred(term.formula, term.name, term.sentence, meaning.unit, meaning.concept, sureness)


def _rank(spec: ColumnSpec) -> Inferred:
    """Propose the rank of an ordered category, which lets formulas compute with it."""
    ranks = Lookup((np.array(spec.order, dtype=object),), np.arange(1.0, len(spec.order) + 1))
    formula = fitted("fact", ranks, Column(spec.name), "rank")
    sentence = (
        f"The rank of {spec.name}, from 1 for {spec.order[0]} "
        f"to {len(spec.order)} for {spec.order[-1]}."
    )
    return Inferred(formula, suggest_name(formula), sentence, None, None)


def _semantics(term: Term, inference: Inference) -> Semantics:
    language = inference.ontology.language
    idle = language.prepositions | language.placeholders | _GENERAL_WORDS
    said = language.normal(term.gloss or term.words) if term.is_named else ()
    words = {word for word in said if len(word) > 2 and not language.qualifies(word)}
    is_general = term.concept in ("Count", "Score", "Ratio", "Rate", "Percentage", "Interval")
    return Semantics(
        None if is_general else term.concept,
        term.classes,
        frozenset(words - idle),
        is_named=term.is_named,
        is_sure=term.confidence >= SURE,
        period=period_of(term, inference.ontology),
        shape=Shape.of(inference.values(term.formula)) if term.kind is Kind.NUMBER else Shape(),
    )


def _signatures(terms: Sequence[Term], ontology: Ontology) -> Signatures:
    watched = watched_classes(ontology.axioms) - {"Feature"}
    known = {
        term.formula: Signature(
            term.kind,
            term.classes & watched if term.confidence >= SURE else frozenset(),
            _measure(term),
        )
        for term in terms
    }
    operators = {name: above for name, above in ontology.ancestors.items() if "Function" in above}
    return Signatures(known, ontology.axioms, ontology.units, operators)


def _measure(term: Term) -> Measure | None:
    """Find the term's measure. A sure count has no dimension, so is never added to metres."""
    is_count = "Count" in term.classes and term.confidence >= SURE
    if term.measure and is_count and term.measure.certainty is Certainty.GUESS:
        return term.measure._replace(certainty=Certainty.DIMENSION)
    return term.measure
