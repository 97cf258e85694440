"""Tables whose target follows random formulas, to pre-train on where real tables are few."""

import numpy as np
import pandas as pd
from scipy.special import ndtr
from scipy.stats import rankdata

from featwright.kinds import Floats, Values

_MARGINALS = (
    lambda z, rng: z,
    lambda z, rng: z + rng.uniform(2, 8),
    lambda z, rng: ndtr(z) + rng.choice([0, 0.2, 1]),
    lambda z, rng: ndtr(z) - 0.5,
    lambda z, rng: np.exp(z * rng.uniform(0.2, 1.2)),
    lambda z, rng: np.floor(np.exp(0.7 * z + 1)),
    lambda z, rng: np.maximum(z - rng.uniform(-1, 0.5), 0),
    lambda z, rng: 1.0 * (z > rng.uniform(-1, 1)),
)
_COMBINATIONS = (
    lambda a, b: a * b,
    lambda a, b: _standard(a) * _standard(b),
    lambda a, b: a / np.where(b == 0, np.nan, b),
    lambda a, b: a / np.where(b == 0, np.nan, b),
    lambda a, b: a - b,
    lambda a, b: a + b,
    lambda a, b: _standard(a) - _standard(b),
    lambda a, b: np.abs(a - b),
    np.minimum,
    np.maximum,
)
_RESPONSES = (lambda z: z, lambda z: z, lambda z: z, np.tanh, np.abs, np.exp, lambda z: z > 0.3)


def generate(rows: int, columns: int, rng: np.random.Generator) -> tuple[pd.DataFrame, Values]:
    """Columns, and a target that is a number or, for a third of tables, a class."""
    values = _columns(rows, columns, rng)
    relevant = values[: rng.integers(2, min(columns, 12) + 1)]
    terms = [_formula(relevant, rng) for _ in range(rng.integers(0, 4))]
    terms += [relevant[rng.integers(len(relevant))] for _ in range(rng.integers(1, 5))]
    signal = np.sum([rng.normal() * _response(term, rng) for term in terms], axis=0)
    target: Values = _standard(signal) + rng.normal(0, np.exp(rng.uniform(-2.3, 0.5)), rows)
    if rng.random() < 1 / 3:
        cuts = np.quantile(target, np.sort(rng.uniform(0.2, 0.8, rng.choice([1, 1, 3]))))
        target = np.digitize(target, cuts)
    values[rng.random(values.shape) < rng.choice([0, 0, 0, 0.05])] = np.nan
    return pd.DataFrame(rng.permutation(values).T).add_prefix("x"), target


def _columns(rows: int, count: int, rng: np.random.Generator) -> Floats:
    """Some tables have one kind of column and one scale, and others a mix."""
    factors = rng.normal(size=(rng.integers(1, 5), rows))
    shared = rng.choice([0, 0.5, 1, 3]) * rng.exponential(size=(count, 1))
    latent = shared * factors[rng.integers(len(factors), size=count)]
    latent += rng.normal(size=(count, rows))
    kinds = rng.integers(len(_MARGINALS), size=rng.choice([1, 3, 8]))
    scales = np.exp(rng.normal(0, rng.choice([0, 0.5, 2]), (count, 1)))
    return scales * [_MARGINALS[rng.choice(kinds)](_standard(z), rng) for z in latent]


def _formula(columns: Floats, rng: np.random.Generator) -> Floats:
    result, *others = rng.permutation(columns)[: rng.choice([2, 2, 3])]
    for other in others:
        result = _COMBINATIONS[rng.integers(len(_COMBINATIONS))](result, other)
    return np.nan_to_num(result)


def _response(term: Floats, rng: np.random.Generator) -> Floats:
    level = _standard(rankdata(term) if rng.random() < 0.5 else term).clip(-3, 3)
    return _standard(1.0 * _RESPONSES[rng.integers(len(_RESPONSES))](level))


def _standard(values: Floats) -> Floats:
    return (values - values.mean()) / (values.std() + 1e-12)
