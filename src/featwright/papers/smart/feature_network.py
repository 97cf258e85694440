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
    QNetwork,
    initial_layers,
    through_layers,
)
from featwright.papers.weights import AGENT, SavableNetwork, Weights, WeightsFile

Facts: TypeAlias = Mapping[str, float]

SHIPPED = Path(__file__).with_name("smart_agent.safetensors")

_HIDDEN = 48


def feature_values(xp: Any, weights: Weights, described: Any) -> Any:
    """Q(s, a) for [..., fact] descriptions, in NumPy or JAX."""
    return through_layers(xp, weights, described)[..., 0]


@dataclass(frozen=True, eq=False, repr=False)
class FeatureNetwork(SavableNetwork):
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

    def to_file(self) -> WeightsFile:
        metadata = {"chooses": "features", "facts": self.facts}
        training = {"curve": self.curve, "trained_with": self.trained_with}
        return WeightsFile(AGENT, self.weights, metadata | training)

    @classmethod
    def from_file(cls, file: WeightsFile) -> Self:
        facts, metadata = file.names("facts"), file.metadata
        weights = file.weights_like(cls.untrained(facts).weights)
        curve, trained_with = metadata.get("curve", ()), metadata.get("trained_with", {})
        return cls(facts, weights, tuple(curve), trained_with)

    def __repr__(self) -> str:
        return f"<SMART agent that chooses features, from {len(self.facts)} facts>"


def agent_from_file(file: WeightsFile) -> QNetwork | FeatureNetwork:
    match file.metadata.get("chooses"):
        case "classes":
            return QNetwork.from_file(file)
        case "features":
            return FeatureNetwork.from_file(file)
    raise file.lacks("to say whether it chooses classes or features")


def load_agent(path: str | PathLike[str]) -> QNetwork | FeatureNetwork:
    return agent_from_file(WeightsFile.load(path, AGENT))


@cache
def shipped_agent() -> QNetwork | FeatureNetwork:
    return load_agent(SHIPPED)
