"""Read concepts, and the formulas that compute them, from the graph."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from featwright.errors import InputError, did_you_mean
from featwright.formulas import (
    OPERATORS,
    Formula,
    Operator,
    Slot,
    inputs,
    parse,
    uses_target,
    windows_in,
)
from featwright.kinds import Kind
from featwright.knowledge.ontology.units import PURE, Certainty, Measure, Units
from featwright.knowledge.ontology.words import split
from featwright.knowledge.reasoning.rdf import Graph, local_name

# A variable in the name or the sentence of a formula.
PLACEHOLDER = re.compile(r"\{(\w+)\}")
# Worked out once from the table when a formula is bound, and written into it as a number.
STATISTICS: Mapping[str, Callable[..., Any]] = {"latest": np.nanmax, "median": np.nanmedian}
# In the ontology these take one variable that stands for several columns.
_TEMPLATE_OPERATORS = {
    **OPERATORS,
    **{name: replace(OPERATORS[name], inputs=(Slot.NUMBER,)) for name in ("min", "max", "mean")},
    **{name: Operator(name, function) for name, function in STATISTICS.items()},
    "sum": Operator("sum", sum),
}


class Typical(NamedTuple):
    """The bounds of a typical column's median, in one unit."""

    measure: Measure | None
    low: float
    high: float


@dataclass(frozen=True)
class Concept:
    """What the kind, unit and values of a column must be for it to hold a concept."""

    name: str
    kinds: frozenset[Kind]
    """Empty where any kind will do."""
    measure: Measure | None
    bounds: tuple[float, float] | None
    least_spread: float
    typical: tuple[Typical, ...]
    cycle: float | None
    beside: frozenset[str]
    equivalents: tuple[Measure, ...] = ()
    """Equal amounts of it in units of different dimensions: 1 mmol/L and 18 mg/dL of glucose."""
    per: float | None = None
    """The seconds of the period that it is for, unless a name says otherwise."""


@dataclass(frozen=True, eq=False)
class DomainFormula:
    """One way to compute a concept. Its variables are concepts, or else those of its pattern."""

    concept: str
    template: Formula
    concepts: Mapping[str, str]
    """From variable to concept."""
    optional: frozenset[str]
    input_units: Mapping[str, Measure]
    preferred_units: Mapping[str, Measure]
    """Inputs are converted to these if their units are known, and otherwise taken as they are."""
    unit: Measure | None
    name: str
    sentence: str
    pattern: str
    trust: float
    confidence: float
    """The most that can be claimed for it, however well its inputs fit."""
    between: tuple[float, float]
    """A result outside these shows that the inputs do not belong together."""
    any_names_but: frozenset[str]
    """If it has any, its inputs are of one thing whatever their names, unless those say this."""

    @property
    def is_general(self) -> bool:
        """Whether its features are named after their inputs, as a rate or a gap is."""
        return "{" in self.name


def snake_name(graph: Graph, node: str) -> str:
    return "_".join(split(graph.text(node, "rdfs:label") or local_name(node)))


def read_unit(graph: Graph, units: Units, node: str, text: str) -> Measure:
    if measure := units.parse(text):
        return measure
    raise graph.error(node, f"there is no unit {text!r}.{did_you_mean(text, units.spellings())}")


def read_concept(graph: Graph, units: Units, name: str, lineage: list[str]) -> Concept:
    """Read a concept, with what it inherits from its lineage, which is nearest first."""

    def source(term: str) -> str:
        return next((node for node in lineage if term in graph.triples.get(node, ())), name)

    def listed(term: str) -> list[str]:
        return graph.listed(source(term), term)

    measure = None
    if symbols := listed("measuredIn"):
        measure = read_unit(graph, units, name, symbols[0])
        is_sure = measure != PURE and not graph.number(source("measuredIn"), "oftenUnitless")
        measure = measure if measure == PURE else measure.without_unit()
        measure = measure.at_most(Certainty.DIMENSION if is_sure else Certainty.GUESS)
    try:
        kinds = frozenset(map(Kind, listed("kinds")))
        bounds = [(float(low), float(high)) for low, high in map(str.split, listed("range"))]
        typical = [
            (u, float(low), float(high)) for u, low, high in map(str.split, listed("typical"))
        ]
        equal = [(float(amount), unit) for amount, unit in map(str.split, listed("converts"))]
    except ValueError as error:
        examples = (
            ':kinds "number", :range "0 100", :typical "cm 120 210" '
            'or :converts "1 mmol/L, 18 mg/dL"'
        )
        raise graph.error(name, f"write {examples} ({error})") from None
    return Concept(
        name,
        kinds,
        measure,
        bounds[-1] if bounds else None,
        graph.number(source("leastSpread"), "leastSpread") or 0.0,
        tuple(
            Typical(None if unit == "?" else read_unit(graph, units, name, unit), low, high)
            for unit, low, high in typical
        ),
        graph.number(source("cycle"), "cycle"),
        frozenset(graph.links(name, "beside")),
        tuple(read_unit(graph, units, name, unit).multiple(amount) for amount, unit in equal),
        next((read_unit(graph, units, name, unit).scale for unit in listed("per")), None),
    )


def read_formulas(
    graph: Graph, units: Units, node: str, by_name: Mapping[str, str], trust: float
) -> Iterator[DomainFormula]:
    """Read a concept's formulas. `by_name` gives the concept that a variable stands for."""
    pattern, unit = graph.text(node, "pattern"), graph.text(node, "unit")
    naming = graph.text(node, "naming")
    trust = graph.number(node, "trust") or trust * (0.6 if naming else 1)
    input_units = _read_units(graph, units, node, "inputUnits")
    preferred_units = _read_units(graph, units, node, "preferredUnits")
    for rank, text in enumerate(graph.texts(node, "formula")):
        try:
            template = parse(text, _TEMPLATE_OPERATORS)
        except InputError as error:
            raise graph.error(node, f"in its formula: {error}") from None
        if uses_target(template):
            raise graph.error(node, "its formula uses the target, which the graph never sees")
        variables = [] if pattern else inputs(template)
        if not pattern:
            for name in sorted({*variables, *input_units, *preferred_units}.difference(by_name)):
                hint = did_you_mean(name, by_name)
                raise graph.error(node, f"its formula uses {name!r}, which is no concept.{hint}")
            if not variables:
                raise graph.error(node, "its formula uses no concept")
            for name in PLACEHOLDER.findall(naming):
                if name not in variables:
                    raise graph.error(node, f"its :naming has {{{name}}}, which its formula lacks")
        yield DomainFormula(
            concept=node,
            template=template,
            concepts={name: by_name[name] for name in variables},
            optional=frozenset(map(local_name, graph.links(node, "optional"))),
            input_units=input_units,
            preferred_units=preferred_units,
            unit=read_unit(graph, units, node, unit) if unit else None,
            name=naming or snake_name(graph, node),
            sentence=graph.text(node, "rdfs:comment"),
            pattern=pattern,
            trust=trust * 0.97**rank,
            confidence=min(graph.number(node, "confidence") or 1.0, 1.0),
            between=_read_bounds(graph, node),
            any_names_but=frozenset(graph.listed(node, "anyNamesBut")),
        )


def read_window_patterns(graph: Graph) -> tuple[Formula, ...]:
    """Read the templates of the windows that a search starts from, the most trusted first."""
    nodes, templates = graph.instances("WindowPattern"), []
    for node in sorted(nodes, key=lambda node: -(graph.number(node, "trust") or 1.0)):
        for text in graph.texts(node, "window"):
            try:
                templates.append(parse(text))
            except InputError as error:
                raise graph.error(node, f"in its window: {error}") from None
            read = {(each.table, each.column) for each in windows_in(templates[-1:])}
            if any(each.where or each.via or each.ago for each in windows_in(templates[-1:])):
                raise graph.error(node, "its window takes no where=, via= or ago=")
            if not read or not read <= {("events", name) for name in (None, "amount", "level")}:
                raise graph.error(
                    node, "its window must read events, events.amount or events.level"
                )
    return tuple(templates)


def _read_units(graph: Graph, units: Units, node: str, term: str) -> dict[str, Measure]:
    stated = (item.partition(" ") for item in graph.listed(node, term))
    return {name: read_unit(graph, units, node, text) for name, _, text in stated}


def _read_bounds(graph: Graph, node: str) -> tuple[float, float]:
    try:
        low, high = map(float, (graph.text(node, "between") or "-inf inf").split())
    except ValueError:
        raise graph.error(node, 'its :between must be two numbers, as in "0 1"') from None
    return low, high
