"""FETCH's policy network (section 3.3).

Its layers are pure functions of the weights. `xp` is NumPy to run them, or jax.numpy to train them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any, Self, TypeAlias

import numpy as np

from featwright.kinds import Singles
from featwright.papers.fetch.state import (
    CONCEPTS,
    FORBIDDEN,
    KINSHIP_WIDTH,
    ROLE_WIDTH,
    TRAIT_WIDTH,
    Observation,
    State,
)
from featwright.papers.weights import POLICY, SavableNetwork, Weights, WeightsFile
from featwright.search.screening.sketch import COLUMN_WIDTH, PAIR_WIDTH, VIEWS

Array: TypeAlias = Any

SHIPPED = Path(__file__).with_name("policy.safetensors")

# Appendix B.2's d_model, n_head and d_k = d_v.
_MODEL, _HEADS, _HEAD = 64, 6, 32
_PAIR = 24

_LAYERS = {
    "encoder.in": (COLUMN_WIDTH, _MODEL),
    "encoder.out": (_MODEL, _MODEL),
    "attention.in": (_MODEL, 3 * _HEADS * _HEAD),
    "attention.out": (_HEADS * _HEAD, _MODEL),
    "feed.in": (_MODEL, _MODEL),
    "feed.out": (_MODEL, _MODEL),
    "traits": (TRAIT_WIDTH, _MODEL),
    "decoder.in": (_MODEL + ROLE_WIDTH, _MODEL),
    "decoder.keys": (_MODEL, _MODEL),
    "pointer.left": (_MODEL, _PAIR),
    "pointer.right": (_MODEL, _PAIR),
    "pointer.pairs": (PAIR_WIDTH, _PAIR),
    "pointer.hidden": (_PAIR, _PAIR),
    "pointer.keys": (_MODEL, VIEWS * _PAIR),
    "pointer.trust": (_PAIR, 2 * VIEWS),
    "encoder.concepts": (len(CONCEPTS), _MODEL),
    "pointer.kinship": (KINSHIP_WIDTH, _PAIR),
    "decoder.credit": (_MODEL, 1),
    "decoder.gains": (_MODEL, 5),
}
SHAPES = {
    f"{layer}.{part}": own
    for layer, shape in _LAYERS.items()
    for part, own in (("weight", shape), ("bias", shape[1:]))
}
# With these at zero, an untrained policy acts exactly as random search does.
_STARTING_AT_ZERO = (
    "encoder.concepts",
    "pointer.keys",
    "pointer.trust",
    "pointer.kinship",
    "decoder.keys",
    "decoder.credit",
    "decoder.gains",
)


@dataclass(frozen=True, eq=False, repr=False)
class Policy(SavableNetwork):
    """The weights of a policy network, for any table.

    Attributes:
        curve: A record for each stage of its latest training, such as an epoch's mean reward.
        trained_with: The settings of that training.
    """

    weights: Weights
    curve: tuple[Mapping[str, Any], ...] = ()
    trained_with: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def untrained(cls, seed: int) -> Self:
        rng, weights = np.random.default_rng(seed), {}
        for name, shape in _LAYERS.items():
            scale = 0.0 if name in _STARTING_AT_ZERO else shape[0] ** -0.5
            weights[f"{name}.weight"] = rng.normal(0, scale, shape).astype(np.float32)
            weights[f"{name}.bias"] = np.zeros(shape[1], np.float32)
        return cls(weights)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        return cls.from_file(WeightsFile.load(path, POLICY))

    @classmethod
    def from_file(cls, file: WeightsFile) -> Self:
        weights, metadata = file.weights_like(cls.untrained(0).weights), file.metadata
        return cls(weights, tuple(metadata.get("curve", ())), metadata.get("trained_with", {}))

    def to_file(self) -> WeightsFile:
        metadata = {"curve": self.curve, "trained_with": self.trained_with}
        return WeightsFile(POLICY, self.weights, metadata)

    def log_probabilities(self, state: State) -> Singles:
        return log_probabilities(np, self.weights, state)

    def __repr__(self) -> str:
        return f"<Policy of {sum(array.size for array in self.weights.values()):,} weights>"


@cache
def shipped_policy() -> Policy:
    return Policy.load(SHIPPED)


def policy_named(name: str | PathLike[str]) -> Policy:
    """The policy in a file, or the "shipped" one."""
    return shipped_policy() if name == "shipped" else Policy.load(name)


def log_probabilities(xp: ModuleType, weights: Weights, state: State) -> Array:
    """The policy π: the log-probability of each [member, move, partner]."""
    tokens = encode(xp, weights, state.observation)
    return decode(xp, weights, state, tokens, point(xp, weights, state.observation, tokens))


def encode(xp: ModuleType, weights: Weights, seen: Observation) -> Array:
    """Parts (i) and (ii): dense layers, then attention with no positions. [member, d_model]."""
    tokens = _two_layers(xp, weights, "encoder", seen.columns)
    tokens += _dense(weights, "encoder.concepts", seen.concepts)
    projected = _dense(weights, "attention.in", _normalised(xp, tokens))
    queries, keys, values = projected.reshape(-1, 3, _HEADS, _HEAD).transpose(1, 2, 0, 3)
    scores = queries @ keys.transpose(0, 2, 1) * _HEAD**-0.5 + FORBIDDEN * (1 - seen.present)
    attended = xp.exp(log_softmax(xp, scores)) @ values
    tokens += _dense(weights, "attention.out", attended.transpose(1, 0, 2).reshape(len(tokens), -1))
    return _normalised(xp, tokens + _two_layers(xp, weights, "feed", _normalised(xp, tokens)))


def point(xp: ModuleType, weights: Weights, seen: Observation, tokens: Array) -> Array:
    """Our pointer: the log-odds that each [view, binary operator, left, right] is a view's best."""
    count, binary = len(tokens), seen.estimates.shape[1]
    hidden = _across(weights, "pointer.pairs", seen.pairs)
    hidden += _across(weights, "pointer.kinship", seen.kinship)
    hidden += _dense(weights, "pointer.left", tokens).T[:, :, None]
    hidden += _dense(weights, "pointer.right", tokens).T[:, None, :]
    hidden = xp.maximum(_across(weights, "pointer.hidden", xp.maximum(hidden, 0)), 0)
    keys = _dense(weights, "pointer.keys", _operators(xp, weights, seen)[:binary]) * _PAIR**-0.5
    keys = keys.reshape(binary, VIEWS, _PAIR).transpose(1, 0, 2).reshape(-1, _PAIR)
    logits = (keys @ hidden.reshape(_PAIR, -1)).reshape(VIEWS, binary, count, count)
    trust = _across(weights, "pointer.trust", hidden)[:, None]
    logits += trust[:VIEWS] * seen.estimates[:VIEWS]
    logits += trust[VIEWS:] * seen.estimates[VIEWS]
    return logits


def decode(xp: ModuleType, weights: Weights, state: State, tokens: Array, logits: Array) -> Array:
    """Part (iii): the action decoder, and a log-softmax over each member's [move, partner]."""
    inputs = xp.concatenate([tokens, state.roles], axis=1)
    queries = xp.maximum(_dense(weights, "decoder.in", inputs), 0)
    keys = _dense(weights, "decoder.keys", _operators(xp, weights, state.observation))
    moves = queries @ keys.T * _MODEL**-0.5
    partners = promise(xp, logits, valid_pairs(state)).transpose(1, 0, 2)
    partners = xp.pad(partners, ((0, 0), (0, len(keys) - partners.shape[1]), (0, 0)))
    scores = state.prior + moves[:, :, None] + partners
    scores += _dense(weights, "decoder.credit", queries)[:, :, None] * state.credit
    trust = _dense(weights, "decoder.gains", queries).T[:, :, None, None]
    scores += (trust * _readings(xp, state.gains)).sum(axis=0)
    return log_softmax(xp, scores.reshape(len(scores), -1)).reshape(scores.shape)


def _readings(xp: ModuleType, gains: Array) -> Array:
    """Each gain, whether it passes chance, its member's best, and its share of the table's."""
    plain, robust = gains
    own_best = (robust > 0) * robust.max(axis=(1, 2), keepdims=True)
    share = 3 * xp.expm1(robust) / xp.exp(robust.max())
    return xp.stack([plain, robust, xp.minimum(robust, 3), own_best, share])


def promise(xp: ModuleType, logits: Array, valid: Array) -> Array:
    """[binary operator, left, right]: how much likelier than chance it is best for some view."""
    return (logits - log_total_odds(xp, logits, valid)[:, None, None, None]).max(axis=0)


def log_total_odds(xp: ModuleType, logits: Array, valid: Array) -> Array:
    """[view]: the log of the total odds of the valid candidates, and of none being any use.

    All candidates together start with the same odds as none, so this starts at 0.
    """
    masked = xp.where(valid, logits, FORBIDDEN).reshape(VIEWS, -1)
    top = masked.max(axis=1, initial=0.0)
    total = xp.exp(masked - top[:, None]).sum(axis=1) / xp.maximum(valid.sum(dtype=top.dtype), 1)
    return top + xp.log((total + xp.exp(-top)) / 2)


def valid_pairs(state: State) -> Array:
    """[binary operator, left, right]."""
    binary = state.observation.estimates.shape[1]
    return state.prior[:, :binary].transpose(1, 0, 2) > FORBIDDEN


def log_softmax(xp: ModuleType, scores: Array) -> Array:
    shifted = scores - scores.max(axis=-1, keepdims=True)
    return shifted - xp.log(xp.exp(shifted).sum(axis=-1, keepdims=True))


def _operators(xp: ModuleType, weights: Weights, seen: Observation) -> Array:
    return xp.maximum(_dense(weights, "traits", 3 * seen.traits), 0)


def _dense(weights: Weights, name: str, inputs: Array) -> Array:
    return inputs @ weights[f"{name}.weight"] + weights[f"{name}.bias"]


def _across(weights: Weights, name: str, inputs: Array) -> Array:
    """A dense layer on [width, left, right], where long rows keep NumPy's loops fast."""
    outputs = weights[f"{name}.weight"].T @ inputs.reshape(len(inputs), -1)
    outputs += weights[f"{name}.bias"][:, None]
    return outputs.reshape(-1, *inputs.shape[1:])


def _two_layers(xp: ModuleType, weights: Weights, name: str, inputs: Array) -> Array:
    return _dense(weights, f"{name}.out", xp.maximum(_dense(weights, f"{name}.in", inputs), 0))


def _normalised(xp: ModuleType, tokens: Array) -> Array:
    centred = tokens - tokens.mean(axis=1, keepdims=True)
    return centred / xp.sqrt((centred * centred).mean(axis=1, keepdims=True) + 1e-5)
