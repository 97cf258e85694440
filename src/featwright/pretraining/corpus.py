"""The tables that an agent is pre-trained on, and the problems drawn from them."""

import json
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featwright.errors import FeatwrightWarning, InputError, did_you_mean
from featwright.estimator import FeatureSearch
from featwright.fit.run import MIN_ROWS
from featwright.fit.settings import Settings
from featwright.fit.setup import prepare
from featwright.kinds import Indices
from featwright.pretraining.generated import generate
from featwright.scoring.folds import Folds
from featwright.scoring.judge import Judge
from featwright.scoring.models import resolve_model
from featwright.search.problem import Problem
from featwright.tables import read_table

_EXAMPLE = '{"loans.csv": "default", "homes": {"file": "homes.xlsx", "target": "price"}}'
_MAX_ROWS = 5000
_MAX_CLASSES = 5
_MODELS = ("lightgbm", "lightgbm", "forest", "linear")


def find_manifest(folder: Path) -> Path:
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}.")
    places = [folder / "manifest.json", Path(f"{folder.resolve()}.json")]
    for place in places:
        if place.is_file():
            return place
    raise InputError(f"Name each table's target in {places[0]} or {places[1]}, as in {_EXAMPLE}.")


def read_corpus(folder: Path, manifest: Path) -> dict[str, Problem]:
    """Every table is read and checked now, so that a mistake does not end a long run."""
    try:
        entries = json.loads(manifest.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"The manifest {manifest} cannot be read as JSON: {error}") from error
    if not isinstance(entries, dict) or not entries:
        raise InputError(f"The manifest {manifest} must name some tables, as in {_EXAMPLE}.")
    corpus = {}
    for name, entry in entries.items():
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", FeatwrightWarning)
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
    problem = _problem(table.drop(columns=target), table[target], entry.get("task", "auto"))
    if not problem.data.usable:
        raise InputError("It has no column that a model can use.")
    return problem


def _problem(X: pd.DataFrame, y: Any, task: Any = "auto") -> Problem:
    search = FeatureSearch(task=task)
    return prepare(Settings(**search.get_params(deep=False)), X, y, None, None).problem


def draw_problem(
    real: Sequence[Problem], generated: float, rows: int, columns: int, rng: np.random.Generator
) -> Problem:
    """Part of a real table or, with the chance `generated`, a new one; and a model to judge."""
    if rng.random() < generated:
        problem = _problem(*generate(rows, int(rng.integers(columns // 4 + 2, columns + 1)), rng))
    else:
        problem = real[int(rng.integers(len(real)))]
    folds = Folds(cv=2, seed=int(rng.integers(2**31)))
    data = folds.sample(problem.data, rows)
    names = [data.usable[place] for place in rng.permutation(len(data.usable))[:columns]]
    data = replace(data, columns={name: data.columns[name] for name in names})
    space = replace(problem.space, excluded=frozenset(problem.data.columns.keys() - names))
    # A booster grows trees for each class.
    name = str(rng.choice(_MODELS)) if data.class_count <= _MAX_CLASSES else "forest"
    model = resolve_model(name, data, folds.seed)
    return replace(problem, data=data, space=space, model=model, folds=folds)


def with_untouched_rows(problem: Problem, rng: np.random.Generator) -> tuple[Problem, Judge]:
    """The problem on half of its rows, and a judge that fits on those and tests on the others."""
    searched, untouched = _halved_rows(problem, rng)
    halved = replace(problem, data=problem.data.take(searched))
    return halved, problem.judge_on([(searched, untouched)])


def halves(problem: Problem, rng: np.random.Generator) -> list[Problem]:
    return [replace(problem, data=problem.data.take(rows)) for rows in _halved_rows(problem, rng)]


def _halved_rows(problem: Problem, rng: np.random.Generator) -> list[Indices]:
    return [np.sort(rows) for rows in np.array_split(rng.permutation(len(problem.data)), 2)]
