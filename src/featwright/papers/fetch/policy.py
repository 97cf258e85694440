"""FETCH's policy as a value: its weights, run by NumPy, and its file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from featwright.kinds import Singles
from featwright.papers.fetch import network
from featwright.papers.fetch.state import Observation, State
from featwright.papers.weights import POLICY, SavableNetwork, Weights, WeightsFile

SHIPPED = Path(__file__).with_name("policy.safetensors")


@dataclass(frozen=True, eq=False, repr=False)
class Policy(SavableNetwork):
    """A policy network, for any table.

    Attributes:
        curve: A record for each stage of its latest training, such as an epoch's mean reward.
        trained_with: The settings of that training.
    """

    weights: Weights
    curve: tuple[Mapping[str, Any], ...] = ()
    trained_with: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def untrained(cls, seed: int) -> "Policy":
        return cls(network.initial_weights(seed))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Policy":
        return cls.from_file(WeightsFile.load(path, POLICY))

    @classmethod
    def from_file(cls, file: WeightsFile) -> "Policy":
        weights, metadata = file.weights_like(network.initial_weights(0)), file.metadata
        return cls(weights, tuple(metadata.get("curve", ())), metadata.get("trained_with", {}))

    def to_file(self) -> WeightsFile:
        metadata = {"curve": self.curve, "trained_with": self.trained_with}
        return WeightsFile(POLICY, self.weights, metadata)

    def log_probabilities(self, state: State) -> Singles:
        """[column, move, partner]."""
        return network.log_probabilities(np, self.weights, state)

    def promise(self, seen: Observation) -> Singles:
        """[binary operator, left, right]: higher for a candidate that is likelier to help.

        No search calls this. It is how benchmarks and tests read the policy's order of candidates.
        """
        logits = network.point(np, self.weights, seen, network.encode(np, self.weights, seen))
        distinct = ~np.eye(len(seen.columns), dtype=bool)
        return network.promise(np, logits, np.broadcast_to(distinct, logits.shape[1:]))

    def __repr__(self) -> str:
        return f"<Policy of {sum(array.size for array in self.weights.values()):,} weights>"


@cache
def shipped_policy() -> Policy:
    return Policy.load(SHIPPED)
