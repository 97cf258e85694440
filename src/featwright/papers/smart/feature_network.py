"""A Q-network that values one candidate feature at a time, from named facts about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np

from featwright.kinds import Singles
from featwright.papers.smart.dqn_network import (
    KIND,
    QNetwork,
    initial_layers,
    names_in,
    through_layers,
)
from featwright.papers.weights import Weights, check_shapes, load_weights, save_weights

Facts: TypeAlias = Mapping[str, float]

SHIPPED = Path(__file__).with_name("smart_agent.safetensors")

_FORMAT = 2
_HIDDEN = 48


def feature_values(xp: Any, weights: Weights, described: Any) -> Any:
    """Q(s, a) for [..., fact] descriptions, in NumPy or JAX."""
    return through_layers(xp, weights, described)[..., 0]


@dataclass(frozen=True, eq=False, repr=False)
class FeatureNetwork:
    """It ignores a fact that is not among its `facts`, and takes a missing one for 0.

    Attributes:
        curve: A record for each stage of its pre-training.
        trained_with: The settings of that training.
    """

    facts: tuple[str, ...]
    weights: Weights
    curve: tuple[Mapping[str, Any], ...] = ()
    trained_with: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def untrained(cls, facts: Sequence[str], seed: int = 0) -> Self:
        rng = np.random.default_rng(seed)
        weights = initial_layers(len(facts), _HIDDEN, 1, rng)
        weights["output"] = rng.normal(0, _HIDDEN**-0.5, (_HIDDEN, 1)).astype(np.float32)
        return cls(tuple(facts), weights)

    def described(self, candidates: Sequence[Facts]) -> Singles:
        rows = [[each.get(name, 0.0) for name in self.facts] for each in candidates]
        return np.array(rows, np.float32).reshape(len(candidates), len(self.facts))

    def values(self, candidates: Sequence[Facts]) -> Singles:
        """What it expects of adding each."""
        return feature_values(np, self.weights, self.described(candidates))

    def save(self, path: str | PathLike[str]) -> None:
        """Write it as safetensors, for `Smart(policy=path)`."""
        metadata = {"facts": self.facts, "curve": self.curve, "trained_with": self.trained_with}
        save_weights(path, self.weights, kind=KIND, version=_FORMAT, metadata=metadata)

    def __repr__(self) -> str:
        return f"<SMART agent that chooses features, from {len(self.facts)} facts>"


def load_agent(path: str | PathLike[str]) -> QNetwork | FeatureNetwork:
    """Format 1 holds an agent that chooses classes, and format 2 one that chooses features."""
    weights, metadata = load_weights(path, kind=KIND, version=_FORMAT, oldest=1)
    if metadata["version"] == 1:
        return QNetwork.load(path)
    facts = names_in(path, metadata, "facts")
    expected = FeatureNetwork.untrained(facts).weights
    check_shapes(path, weights, expected)
    singles = {name: weights[name].astype(np.float32) for name in expected}
    curve, trained_with = metadata.get("curve", ()), metadata.get("trained_with", {})
    return FeatureNetwork(facts, singles, tuple(curve), trained_with)


@cache
def shipped_agent() -> QNetwork | FeatureNetwork:
    return load_agent(SHIPPED)
