"""Find laws: small sets of columns from which the target follows."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from featwright.formulas import Evaluator, Formula, inputs, uses_target
from featwright.kinds import Floats, Indices, Kind, Values
from featwright.search import thresholds
from featwright.search.dataset import Dataset

MIN_ROWS = 30
_MOST_TERMS = 6
# Formulas are screened on a few rows. The best, if they are this nearly in order, get all rows.
_SCREENED_ROWS, _IN_ORDER, _MOST_CHECKED, _MOST_PAIRS = 48, 0.9, 12, 10_000
_PAIRINGS: tuple[Callable[[Floats, Floats], Floats], ...] = (
    np.add,
    np.subtract,
    np.multiply,
    np.divide,
    # An amount with a rate added or taken off, and the reverse.
    lambda amount, rate: amount * (1 + rate),
    lambda amount, rate: amount * (1 - rate),
    lambda amount, rate: amount / (1 + rate),
    lambda amount, rate: amount / (1 - rate),
)


@dataclass(frozen=True)
class Law:
    """Columns from which the target follows.

    Attributes:
        is_total: Whether they are parts that add up to the target.
        each_alone: Whether any one of them is enough.
    """

    columns: tuple[str, ...]
    is_total: bool = False
    each_alone: bool = False


def exact_laws(data: Dataset, features: Sequence[Formula] | None = None) -> list[Law]:
    """The laws of single columns, sums, products and pairs, or else those of these features."""
    if len(data) < MIN_ROWS:
        return []
    if features is not None:
        return _simplest(_of_features(data, features))
    with np.errstate(all="ignore"):
        singles = [name for name in data.usable if _gives_away(data, name)]
        rest = {name: values for name, values in _numbers(data).items() if name not in singles}
        laws = [*(Law((name,)) for name in singles), *_of_sums(data, rest), *_of_pairs(data, rest)]
    return _simplest(laws)


@np.errstate(all="ignore")
def near_laws(data: Dataset, features: Sequence[Formula]) -> list[Law]:
    """The single columns, sums and features from which the target follows almost exactly."""
    slack = thresholds.NEAR_LAW
    singles = [Law((n,)) for n in data.usable if _determines(data.columns[n], data, slack)]
    sums = [] if data.class_count else _weighted_sum(_numbers(data), data.target.values, slack)
    return _simplest([*singles, *sums, *_each_feature(data, _computed(data, features), slack)])


def _simplest(laws: Iterable[Law]) -> list[Law]:
    found: list[Law] = []
    for law in sorted(laws, key=lambda law: len(law.columns)):
        if not any(set(shorter.columns) <= set(law.columns) for shorter in found):
            found.append(law)
    return found


def _numbers(data: Dataset) -> dict[str, Floats]:
    kinds = (Kind.NUMBER, Kind.DATE, Kind.BOOLEAN)
    return {name: data.columns[name] for name in data.usable if data.kinds[name] in kinds}


# The forms that a law may take


def _gives_away(data: Dataset, name: str) -> bool:
    """Whether a column's values fix the target, or its blanks fix the class."""
    values = data.columns[name]
    if data.class_count == 2 and _labels_determine(pd.isna(values), data.target.values, len(data)):
        return True
    return _determines(values, data, thresholds.EXACT_LAW)


def _of_sums(data: Dataset, numbers: Mapping[str, Floats]) -> Iterator[Law]:
    """A weighted sum gives the target, or what it is the logarithm of. In logs it is a product."""
    if data.class_count:
        return
    y, slack = data.target.values, thresholds.EXACT_LAW
    yield from _weighted_sum(numbers, y, slack)
    if 1 < np.ptp(y) < 30:
        yield from _weighted_sum(numbers, np.exp(y - y.max()), slack)
    logs = {name: np.log(np.abs(values)) for name, values in numbers.items()}
    yield from (Law(law.columns) for law in _weighted_sum(logs, np.log(np.abs(y)), slack))


def _of_pairs(data: Dataset, numbers: Mapping[str, Floats]) -> Iterator[Law]:
    """Two columns, joined by simple arithmetic, put the rows in the target's order."""
    if len(numbers) < 2:
        return
    names, (lower, upper) = list(numbers), _ordered_rows(data)
    low, high = (np.array([numbers[name][rows] for name in names]) for rows in (lower, upper))
    firsts = np.argsort(-_order(low, high), kind="stable")[: max(_MOST_PAIRS // len(names), 1)]
    screen = _separation if data.class_count else _order
    orders = np.array(
        [screen(join(low[firsts, None], low), join(high[firsts, None], high)) for join in _PAIRINGS]
    )
    passed = np.argwhere(orders >= _IN_ORDER)
    best = passed[np.argsort(-orders[orders >= _IN_ORDER], kind="stable")[:_MOST_CHECKED]]
    for pairing, first, second in best:
        pair = firsts[first], second
        values = _PAIRINGS[pairing](*(numbers[names[place]] for place in pair))
        if _determines(np.where(np.isinf(values), np.nan, values), data, thresholds.EXACT_LAW):
            yield Law(tuple(names[place] for place in sorted(set(pair))))


def _ordered_rows(data: Dataset) -> tuple[Indices, Indices]:
    """Pairs of rows whose targets are near but differ, or are the two commonest classes."""
    y = data.target.values
    if data.class_count:
        commonest = np.argsort(np.bincount(y.astype(np.intp), minlength=2))[-2:]
        lower, upper = (np.resize(np.flatnonzero(y == each), _SCREENED_ROWS) for each in commonest)
        return lower, upper
    rows = np.unique(y, return_index=True)[1]
    rows = rows[np.unique(np.linspace(0, len(rows) - 1, _SCREENED_ROWS + 1).astype(np.intp))]
    return rows[:-1], rows[1:]


def _order(low: Floats, high: Floats) -> Floats:
    """From 0 to 1, how steadily the values rise, or fall, from the lower row to the upper."""
    rises, falls = (high > low).sum(axis=-1), (high < low).sum(axis=-1)
    return np.abs(rises - falls) / np.maximum(rises + falls, max(low.shape[-1] / 2, 1))


def _separation(low: Floats, high: Floats) -> Floats:
    """1 where a threshold divides the lower rows from the upper, and otherwise 0."""
    rises = np.fmax.reduce(low, axis=-1) < np.fmin.reduce(high, axis=-1)
    falls = np.fmin.reduce(low, axis=-1) > np.fmax.reduce(high, axis=-1)
    return (rises | falls).astype(np.float64)


def _of_features(data: Dataset, features: Sequence[Formula]) -> Iterator[Law]:
    """A feature gives the target alone, or in a weighted sum with columns and other features."""
    computed, slack = _computed(data, features), thresholds.EXACT_LAW
    yield from _each_feature(data, computed, slack)
    if data.class_count or not computed:
        return
    terms = {str(f): values for f, values in computed.items() if values.dtype != object}
    read = {str(formula): inputs(formula) for formula in computed}
    for law in _weighted_sum(_numbers(data) | terms, data.target.values, slack):
        names = (name for term in law.columns for name in read.get(term, [term]))
        if set(law.columns) & set(terms):
            yield Law(tuple(dict.fromkeys(names)))


def _each_feature(data: Dataset, computed: Mapping[Formula, Values], slack: float) -> list[Law]:
    return [Law(tuple(inputs(f))) for f, v in computed.items() if _determines(v, data, slack)]


def _computed(data: Dataset, features: Sequence[Formula]) -> dict[Formula, Values]:
    evaluator, values = Evaluator(data.columns), {}
    for formula in features:
        if not uses_target(formula):
            evaluator.fit(formula)
            values[formula] = evaluator(formula)
    return values


# Whether the target follows. `slack` is the share of its variance that may be left.


def _determines(values: Values, data: Dataset, slack: float) -> bool:
    present = pd.notna(values)
    values, y = values[present], data.target.values[present]
    if values.dtype == object:
        return data.class_count > 0 and _labels_determine(values, y, len(data))
    if len(y) < max(MIN_ROWS, 0.8 * len(data)) or not np.ptp(values) or not np.ptp(y):
        return False
    if not data.class_count:
        return bool(np.corrcoef(rankdata(values), rankdata(y))[0, 1] ** 2 > 1 - slack)
    # In order of value the class hardly ever changes. A row that ties with another class counts.
    order = np.argsort(values, kind="stable")
    values, y = values[order], y[order]
    changes = np.diff(y) != 0
    tied = np.isin(values, values[1:][changes & (np.diff(values) == 0)])
    rarer = len(y) - np.bincount(y.astype(np.intp)).max()
    if rarer < 10 or changes.sum() + tied.sum() > data.class_count - 1 + rarer // 200:
        return False
    return len(np.unique(values)) > 50 or _labels_determine(values, y, len(y))


def _labels_determine(values: Values, y: Floats, rows: int) -> bool:
    codes, levels = pd.factorize(values)
    if len(y) < max(MIN_ROWS, 0.8 * rows) or len(levels) > len(y) / 15:
        return False
    by_level = np.empty(len(levels))
    by_level[codes] = y
    return bool((by_level[codes] == y).all() and np.ptp(y) > 0)


def _weighted_sum(numbers: Mapping[str, Floats], y: Floats, slack: float) -> list[Law]:
    """Find the few columns of which `y` is a weighted sum, such as an end less a start."""
    rows = np.isfinite(y)
    names = [name for name, values in numbers.items() if np.isfinite(values).mean() > 0.95]
    if len(names) < 2 or rows.mean() < 0.8:
        return []
    X = np.column_stack([numbers[name] for name in names])
    rows &= np.isfinite(X).all(axis=1)
    X, y = X[rows].clip(-1e38, 1e38), y[rows]
    if len(y) < max(MIN_ROWS, len(names) + 20) or not np.ptp(y):
        return []
    X, y = (X - X.mean(axis=0)) / np.maximum(X.std(axis=0), 1e-300), (y - y.mean()) / y.std()
    weights = np.linalg.lstsq(X.T @ X, X.T @ y, rcond=1e-14)[0]
    if np.var(y - X @ weights) >= slack:
        return []
    strongest = np.argsort(-np.abs(weights))
    # A few huge rows can hold nearly all the variance, and any column that is huge there fits.
    usual = np.abs(y) <= np.quantile(np.abs(y), 0.99)
    for count in range(1, min(_MOST_TERMS, len(names)) + 1):
        chosen = np.sort(strongest[:count])
        own = np.linalg.lstsq(X[:, chosen], y, rcond=None)[0]
        left = y - X[:, chosen] @ own
        if np.var(left) < slack and np.var(left[usual]) < 2 * slack * np.var(y[usual]):
            return [Law(tuple(names[place] for place in chosen), is_total=bool((own > 0).all()))]
    return []
