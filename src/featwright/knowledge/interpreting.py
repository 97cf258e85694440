"""From a table to its `Understanding`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from featwright.data import Schema
from featwright.errors import InputError
from featwright.formulas import Column, Formula, take_rows
from featwright.formulas.operators.dates import in_local_time
from featwright.kinds import Columns, Kind
from featwright.knowledge.features.both_meanings import with_both_meanings
from featwright.knowledge.features.inference import Inference
from featwright.knowledge.features.proposal import Proposal
from featwright.knowledge.features.ranks import rank_of
from featwright.knowledge.mapping.columns import map_columns
from featwright.knowledge.mapping.terms import SURE, Term
from featwright.knowledge.ontology.index import Ontology, load
from featwright.knowledge.ontology.units import Certainty, Measure
from featwright.knowledge.reasoning import chainer, hermit
from featwright.knowledge.reasoning.graph import local_name
from featwright.knowledge.reasoning.logic import Reasoner
from featwright.knowledge.records import Inferred, Meaning
from featwright.knowledge.rules.decomposition import Decomposition
from featwright.knowledge.rules.sense import About, Sense
from featwright.knowledge.rules.signatures import Signatures
from featwright.knowledge.rules.verdicts import Signature, watched_classes
from featwright.knowledge.understanding import Understanding

REASONERS: Mapping[str, Reasoner] = {"builtin": chainer.classify, "hermit": hermit.classify}
_SAMPLE_ROWS = 1000
_GENERAL_WORDS = frozenset({"number", "count", "per", "and"})
_KINDS = tuple(kind.value for kind in Kind)

Overrides = Mapping[str, Mapping[str, str]]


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
        reasoner: "builtin", or "hermit", which needs Java.
    """
    if reasoner not in REASONERS:
        raise InputError(f"There is no reasoner {reasoner!r}. Choose 'builtin' or 'hermit'.")
    given = {schema[name].name: said for name, said in (overrides or {}).items()}
    zones = {spec.name: spec.zone for spec in schema if spec.zone}
    if knowledge is False or knowledge is None:
        known = _by_kinds_alone(schema, given)
    else:
        ontology = load(_paths(knowledge))
        terms = map_columns(schema, _sample(columns), given, ontology, descriptions)
        if ontology.own:
            ours = map_columns(schema, _sample(columns), {}, load(), descriptions)
            terms = with_both_meanings(terms, ours, given)
        known = _by_ontology(schema, columns, terms, ontology, REASONERS[reasoner], rules, zones)
    # With two categories, a rank says no more than the column does.
    ranks = tuple(rank_of(spec) for spec in schema if len(spec.order) > 2)
    return replace(
        known,
        inferred=(*known.inferred, *ranks),
        zones=zones,
        ranks=tuple(rank.formula for rank in ranks),
    )


def _by_ontology(
    schema: Schema,
    columns: Columns,
    terms: list[Term],
    ontology: Ontology,
    reasoner: Reasoner,
    rules: bool,
    zones: Mapping[str, str],
) -> Understanding:
    sample = _sample(columns)
    inference = Inference(terms, columns, sample, ontology)
    features = [
        replace(term, formula=in_local_time(term.formula, zones))
        for term in inference.features(reasoner)
    ]
    concepts = frozenset((*ontology.concepts, *ontology.conditions))
    unit_classes = {m.dimension: f"{name}Unit" for m, name in reversed(ontology.measured)}
    known = [*terms, *features]
    signatures = _signatures(known, ontology)
    sense = Sense(signatures, {term.formula: _about(term, ontology) for term in known})
    return Understanding(
        {spec.name: _meaning(term, spec.unit) for spec, term in zip(schema, terms, strict=True)},
        tuple(map(_inferred, features)),
        tuple((lat.column, lon.column) for lat, lon, _ in inference.patterns.families.points),
        tuple(dict.fromkeys((*_KINDS, *sorted(unit_classes.values()), *sorted(concepts)))),
        signatures,
        Decomposition({term.formula: term.sureness for term in reversed(features)}, sense),
        rules,
        {term.formula: term.classes & concepts for term in known},
        unit_classes,
    )


def _paths(knowledge: object) -> list[str | Path]:
    paths = (
        [] if knowledge is True else [knowledge] if isinstance(knowledge, str | Path) else knowledge
    )
    if not isinstance(paths, Sequence) or not all(isinstance(path, str | Path) for path in paths):
        raise InputError(
            f"knowledge must be True, False or paths of ontologies, not {knowledge!r}."
        )
    return list(paths)


def _by_kinds_alone(schema: Schema, overrides: Overrides) -> Understanding:
    meanings = {}
    for spec in schema:
        said = overrides.get(spec.name, {})
        concept = said.get("concept")
        meanings[spec.name] = Meaning(
            concept, said.get("unit", spec.unit), None, float(bool(concept))
        )
    known: dict[Formula, Signature] = {Column(spec.name): Signature(spec.kind) for spec in schema}
    signatures = Signatures(known)
    decomposition = Decomposition({}, Sense(signatures, {}))
    return Understanding(meanings, (), (), _KINDS, signatures, decomposition, False)


def _sample(columns: Columns) -> Columns:
    rows = len(next(iter(columns.values()), ()))
    if rows <= _SAMPLE_ROWS:
        return columns
    return take_rows(columns, np.random.default_rng(0).choice(rows, _SAMPLE_ROWS, replace=False))


def _meaning(term: Term, as_spelt: str | None = None) -> Meaning:
    concept = term.concept and local_name(term.concept)
    unit = (term.measure.text if term.measure else None) or as_spelt
    return Meaning(concept, unit, term.role, term.confidence, term.gloss, term.is_named)


def _inferred(term: Proposal) -> Inferred:
    meaning = _meaning(term)
    sureness = round(term.sureness, 2)
    return Inferred(term.formula, term.name, term.sentence, meaning.unit, meaning.concept, sureness)


def _about(term: Term, ontology: Ontology) -> About:
    language = ontology.language
    idle = language.prepositions | language.placeholders | _GENERAL_WORDS
    said = language.normal(term.gloss or term.words) if term.is_named else ()
    words = {word for word in said if len(word) > 2 and not language.qualifies(word)}
    is_general = term.concept in ("Count", "Score", "Ratio", "Rate", "Percentage", "Interval")
    return About(None if is_general else term.concept, term.classes, frozenset(words - idle))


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
    """What surely counts things has no dimension, so it cannot be added to dollars or metres."""
    is_count = "Count" in term.classes and term.confidence >= SURE
    if term.measure and is_count and term.measure.certainty is Certainty.GUESS:
        return term.measure._replace(certainty=Certainty.DIMENSION)
    return term.measure
