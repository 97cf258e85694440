"""What is known of one table, in the form that the search asks for it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from featwright.formulas import Column, Formula, Operator, Window
from featwright.formulas.operators.dates import in_local_time
from featwright.kinds import Kind
from featwright.knowledge.ontology.units import Powers
from featwright.knowledge.records import Edge, Inferred, Meaning
from featwright.knowledge.rules.decomposition import Decomposition
from featwright.knowledge.rules.sense import Profile, Sense, about_window
from featwright.knowledge.rules.signatures import Signatures
from featwright.knowledge.rules.verdicts import Signature


@dataclass(frozen=True, eq=False)
class Understanding:
    """It never sees the target. Its answers are remembered, and threads may share it."""

    meanings: Mapping[str, Meaning]
    inferred: tuple[Inferred, ...]
    """The most trusted first."""
    places: tuple[tuple[str, str], ...]
    """Pairs of a latitude column and a longitude column."""
    vocabulary: tuple[str, ...] = field(repr=False)
    """Every name that `concepts` can return."""
    _signatures: Signatures = field(repr=False)
    _decomposition: Decomposition = field(repr=False)
    _rules: bool = field(repr=False)
    _classes: Mapping[Formula, frozenset[str]] = field(default_factory=dict, repr=False)
    _unit_classes: Mapping[Powers, str] = field(default_factory=dict, repr=False)
    zones: Mapping[str, str] = field(default_factory=dict)
    """The time zone of each column of dates that has one."""
    ranks: tuple[Formula, ...] = ()
    """The rank of each ordered category. These are among the inferred features too."""

    def localised(self, formula: Formula) -> Formula:
        """With the parts of each date taken in its own zone."""
        return in_local_time(formula, self.zones)

    def permits(self, formula: Formula) -> bool:
        """Whether every part of it suits its operator and, with the rules on, breaks none."""
        signature = self._signatures.of(formula)
        return signature.is_well_formed and (signature.is_sound or not self._rules)

    def mask(
        self, operator: Operator, left: Sequence[Formula], right: Sequence[Formula]
    ) -> NDArray[np.bool_]:
        """For each of `left` and each of `right`, whether the operator may take the two.

        An operator of one input is judged on `left` alone, and one of many on its first two.
        """
        return self._signatures.mask(operator, left, right, self._rules)

    def with_windows(
        self,
        windows: Mapping[Window, tuple[Kind, "tuple[Understanding, Column] | None"]],
        time_unit: str | None,
    ) -> "Understanding":
        """Each window has a kind, and may keep the unit of a column as another table knows it."""
        known, units = dict(self._signatures.known), self._signatures.units
        elapsed = units.parse(time_unit) if units and time_unit else None
        about = dict(self._decomposition.sense.known)
        for window, (kind, source) in windows.items():
            kept = source[0]._decomposition.sense.known.get(source[1]) if source else None
            about[window] = about_window(window, kept)
            if source:
                known[window] = source[0]._signatures.of(source[1])._replace(kind=kind)
            else:
                is_time = window.statistic.startswith("since_")
                known[window] = Signature(kind, measure=elapsed if is_time else None)
        signatures = replace(self._signatures, known=known)
        decomposition = Decomposition(self._decomposition.known, Sense(signatures, about))
        return replace(self, _signatures=signatures, _decomposition=decomposition)

    def unit(self, formula: Formula) -> str | None:
        if isinstance(formula, Column) and formula.name in self.meanings:
            return self.meanings[formula.name].unit
        measure = self._signatures.of(formula).measure
        return measure.text if measure else None

    def is_measured(self, formula: Formula) -> bool:
        """Whether it seems to be an amount in some unit, and so no count, score or code."""
        measure = self._signatures.of(formula).measure
        return bool(measure and measure.dimension) and "PointInTime" not in self.concepts(formula)

    def interpretability(self, formula: Formula) -> float:
        """From 0, for one that breaks a rule, to 1, for a column or a sure concept."""
        is_sound = self._signatures.of(formula).is_sound
        return self._decomposition.score(formula) if is_sound else 0.0

    def weakest_step(self, formula: Formula) -> float:
        """The least sense, from 0 to 1, that any of its operators makes of its inputs."""
        return self._decomposition.weakest_step(formula)

    def profile(self, formula: Formula) -> Profile:
        return self._decomposition.sense.profile(formula)

    def decomposition(self, formulas: Iterable[Formula]) -> tuple[Edge, ...]:
        edges = (edge for formula in formulas for edge in self._decomposition.edges(formula))
        return tuple(dict.fromkeys(edges))

    def concepts(self, formula: Formula) -> frozenset[str]:
        """SMART's semantic vector: its concept and their ancestors, its unit's class, its kind."""
        signature = self._signatures.of(formula)
        names = {signature.kind.value, *self._classes.get(formula, ())}
        if signature.measure and signature.measure.dimension in self._unit_classes:
            names.add(self._unit_classes[signature.measure.dimension])
        return frozenset(names)
