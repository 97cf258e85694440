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
from featwright.papers.weights import Weights, check_shapes, load_weights, save_weights

SHIPPED = Path(__file__).with_name("policy.safetensors")

_KIND, _VERSION = "FETCH policy", 2


@dataclass(frozen=True, eq=False, repr=False)
class Policy:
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
        weights, metadata = load_weights(path, kind=_KIND, version=_VERSION, oldest=1)
        expected = network.initial_weights(0)
        weights = _migrated(weights) if metadata["version"] == 1 else weights
        check_shapes(path, weights, expected)
        return cls(
            {name: weights[name].astype(np.float32) for name in expected},
            tuple(metadata.get("curve", ())),
            metadata.get("trained_with", {}),
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write a file that `Fetch(policy=path)` can start from."""
        metadata = {"curve": self.curve, "trained_with": self.trained_with}
        save_weights(path, self.weights, kind=_KIND, version=_VERSION, metadata=metadata)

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

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, weights=_migrated(state["weights"]))

    def __repr__(self) -> str:
        return f"<Policy of {sum(array.size for array in self.weights.values()):,} weights>"


def _migrated(weights: Weights) -> Weights:
    """With the layers that a file or a pickle of format 1 lacks, at zero."""
    blank = network.initial_weights(0).items()
    return {name: w for name, w in blank if name.startswith(network.SINCE_FORMAT_2)} | weights


@cache
def shipped_policy() -> Policy:
    return Policy.load(SHIPPED)
