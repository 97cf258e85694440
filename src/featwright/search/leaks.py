"""Detect target leakage: columns, features and words that give the target away."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.stats import rankdata

from featwright.formulas import Column, Evaluator, Formula, inputs, uses_target
from featwright.formulas.corpus import CorpusRows
from featwright.formulas.words import as_phrase
from featwright.kinds import Floats, Kind
from featwright.search.dataset import Dataset

MAX_ROWS = 3000
_MIN_ROWS = 30
_NEARLY_ALL = 0.999
_MOST_NAMED = 6
# A word gives a class away if it follows the class this closely, and is nearly never in another.
_CLOSELY, _NEARLY_NEVER = 0.7, 0.02


def find_leaks(data: Dataset, features: Sequence[Formula]) -> list[str]:
    """Warn of each set of columns from which the target follows almost exactly."""
    evaluator, suspects = Evaluator(data.columns), [_linear_law(data)]
    for formula in [*map(Column, data.usable), *features]:
        if not uses_target(formula):
            evaluator.fit(formula)
            if _determines(evaluator(formula), data):
                suspects.append(inputs(formula))
    found: list[list[str]] = []
    for names in sorted(filter(None, suspects), key=len):
        if not any(set(shorter) <= set(names) for shorter in found):
            found.append(names)
    return [
        f"The target follows almost exactly from {' and '.join(map(repr, names))}. "
        "Unless that is a true law, and known before the target is, remove the leak from the table."
        for names in found[:5]
    ]


def telltale_words(data: Dataset, names: Sequence[str]) -> Iterator[str]:
    """Warn of each of these text columns in which one word gives the target away."""
    for name in names if len(data) >= _MIN_ROWS else ():
        corpus, rows = CorpusRows.of(data.columns[name])
        matrix = corpus.index.matrix[rows]
        counts = np.bincount(matrix.indices, minlength=matrix.shape[1])[:, None]
        sums, mean = matrix.T @ data.truth, data.truth.mean(axis=0)
        spread = np.sqrt(counts * (len(data) - counts)) * data.truth.std(axis=0)
        closeness = (sums - counts * mean) / np.maximum(spread, 1e-300) * (spread > 0)
        if data.class_count:
            is_pure = (counts - sums <= _NEARLY_NEVER * counts) & (counts >= _MIN_ROWS / 3)
            closeness *= is_pure & (closeness > _CLOSELY)
        else:
            closeness = np.abs(closeness) * (closeness**2 > 1 - _NEARLY_NEVER)
        if closeness.any():
            best = np.flatnonzero(closeness.max(axis=1) > closeness.max() - 1e-9)
            terms = [corpus.index.terms[place] for place in best]
            word = as_phrase(min(terms, key=lambda term: (not term.endswith(" "), len(term))))
            yield (
                f"The word {word!r} in {name!r} gives the target away. Unless that text is written "
                f"before the target is known, remove the word, or pass exclude=[{name!r}]."
            )


def _determines(values: np.ndarray, data: Dataset) -> bool:
    y = data.target.values
    if values.dtype == object:
        present = values != None  # noqa: E711
        return _labels_determine(values[present], y[present], len(y)) and data.class_count > 0
    present = ~np.isnan(values)
    values, y = values[present], y[present]
    if len(y) < max(_MIN_ROWS, 0.8 * len(data)) or not np.ptp(values) or not np.ptp(y):
        return False
    if not data.class_count:
        return abs(np.corrcoef(rankdata(values), rankdata(y))[0, 1]) > _NEARLY_ALL
    # In order of value the class hardly ever changes. Ties are ordered both ways, to hide nothing.
    changes = max(np.count_nonzero(np.diff(y[np.lexsort((s * y, values))])) for s in (1, -1))
    rarer = len(y) - np.bincount(y.astype(np.intp)).max()
    pure = len(np.unique(values)) > 50 or _labels_determine(values, y, len(y))
    return pure and rarer >= 10 and changes <= data.class_count - 1 + rarer // 200


def _labels_determine(values: np.ndarray, y: Floats, rows: int) -> bool:
    levels = len(set(values.tolist()))
    if len(y) < max(_MIN_ROWS, 0.8 * rows) or levels > len(y) / 15:
        return False
    return bool(len(set(zip(values.tolist(), y.tolist(), strict=True))) == levels and np.ptp(y) > 0)


def _linear_law(data: Dataset) -> list[str]:
    """Find the few columns of which the target is a weighted sum, such as an end less a start."""
    numbers = (Kind.NUMBER, Kind.DATE, Kind.BOOLEAN)
    names = [
        name
        for name in data.usable
        if data.kinds[name] in numbers and np.isnan(data.columns[name]).mean() < 0.05
    ]
    if data.class_count or len(names) < 2:
        return []
    X = np.column_stack([data.columns[name] for name in names]).clip(-1e38, 1e38)
    complete = ~np.isnan(X).any(axis=1)
    X, y = X[complete], data.target.values[complete]
    if len(y) < max(_MIN_ROWS, len(names) + 20) or not np.ptp(y):
        return []
    X, y = (X - X.mean(axis=0)) / np.maximum(X.std(axis=0), 1e-300), (y - y.mean()) / y.std()
    weights = np.linalg.lstsq(X.T @ X, X.T @ y, rcond=1e-14)[0]
    strongest = np.argsort(-np.abs(weights))
    for count in range(1, min(_MOST_NAMED, len(names)) + 1):
        chosen = np.sort(strongest[:count])
        fitted = X[:, chosen] @ np.linalg.lstsq(X[:, chosen], y, rcond=None)[0]
        if np.var(y - fitted) < 1 - _NEARLY_ALL:
            return [names[index] for index in chosen]
    return []
