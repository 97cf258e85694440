"""Detect target leakage: columns and words that give the target away.

A column of an exact law is a leak if the other columns predict the target too. The target then has
causes of its own, and the column was most likely computed from it.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from featwright.formulas import Formula, Target
from featwright.formulas.corpus import CorpusRows
from featwright.formulas.words import as_phrase
from featwright.kinds import Floats, Kind, Values
from featwright.search import thresholds
from featwright.search.dataset import Dataset
from featwright.search.folds import Folds
from featwright.search.laws import MIN_ROWS, Law, exact_laws, near_laws
from featwright.search.metrics import resolve_metric
from featwright.search.models.model import resolve_model
from featwright.search.scorer import FeatureSet, Scorer

MAX_ROWS = 3000
_ROWS_TO_PREDICT, _MOST_LAWS = 1500, 5
# A word gives a class away if it follows the class this closely, and is nearly never in another.
_CLOSELY, _NEARLY_NEVER = 0.7, 0.02


@dataclass(frozen=True)
class Leak:
    """The `columns` to set aside, and all those of the `law` that they are part of."""

    columns: tuple[str, ...]
    law: tuple[str, ...]

    @property
    def sentence(self) -> str:
        verb, them = ("is", "it") if len(self.columns) == 1 else ("are", "them")
        source = them if self.law == self.columns else _listed(self.law)
        return (
            f"{_listed(self.columns)} {verb} set aside as a leak: the target follows exactly from "
            f"{source}, and other columns predict it too. If that is a true law, and known before "
            f"the target is, confirm it with keep={list(self.columns)!r} (--keep)."
        )


def find_leaks(
    data: Dataset,
    folds: Folds,
    staying: Collection[str],
    features: Sequence[Formula] | None = None,
) -> list[Leak]:
    """Find the columns to set aside.

    Args:
        staying: Columns that must stay.
        features: Those that a search found. Only the laws that they reveal are then looked for.
    """
    data = folds.sample(data, MAX_ROWS)
    laws = [law for law in exact_laws(data, features) if set(law.columns) & set(data.usable)]
    leaks: list[Leak] = []
    while laws and len(leaks) < _MOST_LAWS:
        judge = _Judge(data, folds)
        share, leak = max(map(judge, _contenders(laws)), key=lambda verdict: verdict[0])
        if share <= 0:
            break
        if columns := tuple(name for name in leak.columns if name not in staying):
            leaks.append(replace(leak, columns=columns))
            data = replace(data, unseen=data.unseen.union(columns))
            if features is None:
                # One leak can hide another: only one weighted sum is found at a time.
                laws = exact_laws(data)
        laws = [law for law in laws if not set(law.columns) & set(leak.columns)]
    return leaks


def _contenders(laws: Sequence[Law]) -> Sequence[Law]:
    """Columns that each give the target alone are judged as one, lest they accuse each other."""
    alone = tuple(law.columns[0] for law in laws if len(law.columns) == 1)
    return [Law(alone, each_alone=True)] if alone else laws[:_MOST_LAWS]


class _Judge:
    """Says which columns of a law are leaks, by what trees predict from the other columns."""

    def __init__(self, data: Dataset, folds: Folds) -> None:
        self._folds = Folds(seed=folds.seed)
        data = replace(folds.sample(data, _ROWS_TO_PREDICT), times=None, groups=None, kept=())
        # By its ranks, so that no outlier counts.
        self._data = (
            data if data.class_count else replace(data, target=Target(_ranks(data.target.values)))
        )

    def __call__(self, law: Law) -> tuple[float, Leak]:
        """By how much the case against the law's likeliest leaks exceeds what is needed."""
        data = self._data
        members = [name for name in law.columns if name in data.usable]
        others = [name for name in data.usable if name not in members]
        misses = self._misses(data, others)
        guilty = members if law.each_alone else self._guilty(members, misses, law.is_total)
        innocent = [name for name in members if name not in guilty]
        if innocent:
            misses = self._misses(data, [*others, *innocent])
        share = _explained(misses, self._misses(data, innocent))
        needed = thresholds.OTHERS_BESIDE_COPY if law.each_alone else thresholds.OTHERS_BESIDE_LAW
        return share - max(needed, self._by_chance), Leak(tuple(guilty), law.columns)

    @property
    def _by_chance(self) -> float:
        """A share of the variance that luck seldom explains: four standard errors."""
        return 16 / len(self._data)

    def _guilty(self, members: list[str], misses: Floats, is_total: bool) -> list[str]:
        """A column computed from the target inherits both its causes and its noise."""
        data = self._data
        dates = [name for name in members if data.kinds[name] is Kind.DATE]
        if len(dates) > 1:
            return [max(dates, key=lambda name: np.nanmedian(data.columns[name]))]
        ranks = {name: _ranks(data.columns[name]) for name in members}
        causes = {name: _squared_correlation(ranks[name], data.truth - misses) for name in members}
        members = self._strongest(causes, thresholds.SHARE_OF_CAUSES)
        noise = {name: _squared_correlation(ranks[name], misses) for name in members}
        members = self._strongest(noise, thresholds.SHARE_OF_NOISE)
        if is_total:
            return members
        # A computed column also has more distinct values than a recorded one.
        variety = {name: len(np.unique(ranks[name])) for name in members}
        varied = [name for name in members if variety[name] >= 0.9 * max(variety.values())]
        return [max(varied, key=causes.__getitem__)]

    def _strongest(self, shares: dict[str, float], least: float) -> list[str]:
        """The names within reach of the highest share, or all where even that may be luck."""
        best = max(shares.values())
        return [n for n, share in shares.items() if best < self._by_chance or share >= least * best]

    def _misses(self, data: Dataset, columns: Sequence[str]) -> Floats:
        """What is left of the target, once it is predicted out of fold from these columns."""
        if not columns:
            return data.truth - data.truth.mean(axis=0)
        data, folds = data.only(columns), self._folds
        model = resolve_model("lightgbm", data, folds.seed, None).as_surrogate()
        metric = resolve_metric(None, data, probabilities=True)
        scorer = Scorer(data, folds.k_fold(data, 3), model, metric, folds, n_jobs=1)
        misses = data.truth.copy()
        misses[scorer.tested] -= scorer([FeatureSet()])[0].predictions
        return misses


def _ranks(values: Values) -> Floats:
    """From 0 to 1, with a blank in the middle."""
    return pd.Series(values).rank(pct=True).fillna(0.5).to_numpy(np.float64)


def _explained(misses: Floats, before: Floats) -> float:
    return float(1 - np.square(misses).sum() / max(np.square(before).sum(), 1e-300))


def _squared_correlation(values: Floats, columns: Floats) -> float:
    """The highest with any of the columns, of which each class has one."""
    values, columns = values - values.mean(), columns - columns.mean(axis=0)
    spreads = np.square(values).sum() * np.square(columns).sum(axis=0)
    return float(np.max(np.square(values @ columns) / np.maximum(spreads, 1e-300)))


def _listed(names: Iterable[str]) -> str:
    return " and ".join(map(repr, names))


def doubtful_laws(
    data: Dataset, features: Sequence[Formula], confirmed: Collection[str]
) -> list[str]:
    """Warn of each set of columns from which the target follows almost exactly."""
    laws = [law for law in near_laws(data, features) if not set(law.columns) & set(confirmed)]
    return [
        f"The target follows almost exactly from {_listed(law.columns)}. "
        "Unless that is a true law, and known before the target is, remove the leak from the table."
        for law in laws[:_MOST_LAWS]
    ]


def telltale_words(data: Dataset, names: Sequence[str]) -> Iterator[str]:
    """Warn of each of these text columns in which one word gives the target away."""
    if len(data) < MIN_ROWS:
        return
    for name in names:
        corpus, rows = CorpusRows.of(data.columns[name])
        matrix = corpus.index.matrix[rows]
        counts = np.bincount(matrix.indices, minlength=matrix.shape[1])[:, None]
        sums, mean = matrix.T @ data.truth, data.truth.mean(axis=0)
        spread = np.sqrt(counts * (len(data) - counts)) * data.truth.std(axis=0)
        closeness = (sums - counts * mean) / np.maximum(spread, 1e-300) * (spread > 0)
        if data.class_count:
            is_pure = (counts - sums <= _NEARLY_NEVER * counts) & (counts >= MIN_ROWS / 3)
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
