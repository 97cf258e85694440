"""The tables that an agent is pre-trained on, and the problems drawn from them."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr
from scipy.stats import rankdata

from featwright.api.feature_search import FeatureSearch
from featwright.api.preparation import prepare
from featwright.api.settings import Settings
from featwright.api.task import MIN_ROWS
from featwright.data import read_table
from featwright.errors import FeatwrightWarning, InputError, did_you_mean
from featwright.global_state import thread_warnings
from featwright.kinds import Floats, Indices, Values
from featwright.search.folds import Folds
from featwright.search.models.model import resolve_model
from featwright.search.problem import Problem
from featwright.search.scorer import Scorer

_EXAMPLE = '{"loans.csv": "default", "homes": {"file": "homes.xlsx", "target": "price"}}'
_MAX_ROWS = 5000
_MAX_CLASSES = 5


def find_manifest(folder: Path) -> Path:
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}.")
    places = [folder / "manifest.json", Path(f"{folder.resolve()}.json")]
    for place in places:
        if place.is_file():
            return place
    raise InputError(f"Name each table's target in {places[0]} or {places[1]}, as in {_EXAMPLE}.")


def read_corpus(folder: Path, manifest: Path) -> dict[str, Problem]:
    """Read and check every table now, so that a mistake does not end a long run."""
    try:
        entries = json.loads(manifest.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"The manifest {manifest} cannot be read as JSON: {error}") from error
    if not isinstance(entries, dict) or not entries:
        raise InputError(f"The manifest {manifest} must name some tables, as in {_EXAMPLE}.")
    corpus = {}
    for name, entry in entries.items():
        try:
            with thread_warnings("ignore", FeatwrightWarning):
                corpus[name] = _read(name, entry, (folder, manifest.parent))
        except InputError as error:
            raise InputError(f"Table {name!r} of {manifest}: {error}") from error
    return corpus


def _read(name: str, entry: Any, homes: Sequence[Path]) -> Problem:
    entry = {"target": entry} if isinstance(entry, str) else entry
    if not isinstance(entry, dict) or "target" not in entry:
        raise InputError(f"It needs a target, as in {_EXAMPLE}.")
    paths = [home / str(entry.get("file", name)) for home in homes]
    table, target = read_table(next(filter(Path.exists, paths), paths[0])), str(entry["target"])
    if target not in table:
        raise InputError(f"There is no column {target!r}.{did_you_mean(target, table.columns)}")
    table = table.dropna(subset=target).drop(columns=entry.get("drop", []), errors="ignore")
    if len(table) < MIN_ROWS:
        raise InputError(f"It has {len(table)} rows with a target, and needs {MIN_ROWS}.")
    table = table.sample(min(len(table), _MAX_ROWS), random_state=0)
    problem = problem_of(table.drop(columns=target), table[target], task=entry.get("task", "auto"))
    if not problem.data.usable:
        raise InputError("It has no column that a model can use.")
    return problem


def problem_of(X: pd.DataFrame, y: Any, **settings: Any) -> Problem:
    """The problem that `FeatureSearch(**settings)` would search, with rows split at random."""
    search = FeatureSearch(split="random", **settings)
    return prepare(Settings(**search.get_params(deep=False)), X, y, None, None).problem


def draw_problem(
    real: Sequence[Problem],
    generated: float,
    rows: int,
    columns: int,
    rng: np.random.Generator,
    models: Sequence[str],
) -> Problem:
    """Draw one of `models`, and part of a real table or, by the chance `generated`, a new one."""
    if rng.random() < generated:
        problem = problem_of(*generate(rows, int(rng.integers(columns // 4 + 2, columns + 1)), rng))
    else:
        problem = real[int(rng.integers(len(real)))]
    folds = Folds(cv=2, seed=int(rng.integers(2**31)))
    data = folds.sample(problem.data, rows)
    names = [data.usable[place] for place in rng.permutation(len(data.usable))[:columns]]
    data = replace(data, columns={name: data.columns[name] for name in names})
    space = replace(problem.space, excluded=frozenset(problem.data.columns.keys() - names))
    # Any other model does its work over again for each class.
    name = str(rng.choice(models)) if data.class_count <= _MAX_CLASSES else "forest"
    model = resolve_model(name, data, folds.seed)
    return replace(problem, data=data, space=space, model=model, folds=folds)


def with_untouched_rows(problem: Problem, rng: np.random.Generator) -> tuple[Problem, Scorer]:
    """The problem on half of its rows, and a scorer that fits on those and tests on the others."""
    searched, untouched = _halved_rows(problem, rng)
    halved = replace(problem, data=problem.data.take(searched))
    return halved, problem.scorer_on([(searched, untouched)], cheap=True)


def halves(problem: Problem, rng: np.random.Generator) -> list[Problem]:
    return [replace(problem, data=problem.data.take(rows)) for rows in _halved_rows(problem, rng)]


def _halved_rows(problem: Problem, rng: np.random.Generator) -> list[Indices]:
    return [np.sort(rows) for rows in np.array_split(rng.permutation(len(problem.data)), 2)]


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
# An entry that is repeated, here and below, is drawn more often.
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
    """Generate a table whose target follows random formulas. A third of targets are classes."""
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
    """Draw correlated columns: in some tables of one distribution and scale, in others mixed."""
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
