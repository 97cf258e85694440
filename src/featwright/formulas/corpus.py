"""Index a column's texts once, for the many scores that one search fits to them.

`folded` and `word_weights` give the same values as their namesakes in `words`, only sooner.
"""

import threading
import weakref
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featwright.formulas import words
from featwright.formulas.lookup import FEWEST_ROWS
from featwright.kinds import Floats, Indices, Values

_TEXTS_AT_ONCE = 1000
_ROWS_AT_ONCE = 5000
_MOST_REMEMBERED = 128

_Hashes: TypeAlias = NDArray[np.int64]
T = TypeVar("T")
# Whoever makes a corpus keeps it alive. It only saves time: no value depends on its being here.
_ALIVE: "weakref.WeakSet[Corpus]" = weakref.WeakSet()
_LOCK = threading.Lock()


class TermIndex:
    """Records which texts have which terms, for the terms that are not rare.

    Most terms are rare, so all are counted by their hashes, and only the common ones are named.

    Args:
        texts: The distinct texts, already folded.
        copies: How many rows have each text.

    Attributes:
        terms: In alphabetical order, since hashes differ from one process to the next.
        matrix: Sparse [text, term]: 1 where the text has the term.
    """

    def __init__(self, texts: Sequence[str], copies: Indices) -> None:
        from scipy.sparse import csr_array

        hashes = [np.fromiter(map(hash, words.terms_in(text)), np.int64) for text in texts]
        common = _common(hashes, copies)
        columns, sizes = _places(hashes, common)
        del hashes
        example = np.empty(len(common), np.int32)
        example[columns[::-1]] = np.repeat(np.arange(len(texts), dtype=np.int32), sizes)[::-1]
        wanted = set(common.tolist())
        self.terms = sorted(
            {
                term
                for row in np.unique(example)
                for term in words.terms_in(texts[row])
                if hash(term) in wanted
            }
        )
        self._places = {term: place for place, term in enumerate(self.terms)}
        order = pd.Index(list(map(hash, self.terms)), dtype=np.int64).get_indexer(common)
        ends = np.append(0, np.cumsum(sizes)).astype(np.int32 if len(columns) < 2**31 else np.int64)
        cells = np.ones(len(columns), np.int8), order.astype(np.int32)[columns], ends
        self.matrix = csr_array(cells, (len(texts), len(self.terms)))
        self.matrix.sort_indices()

    def vector(self, weights: Mapping[str, float]) -> Floats | None:
        """Arrange weights in the order of `terms`, or return None if one is not among those."""
        if not self._places.keys() >= weights.keys():
            return None
        vector = np.zeros(len(self.terms))
        vector[[self._places[term] for term in weights]] = list(weights.values())
        return vector


def _common(hashes: Sequence[_Hashes], copies: Indices) -> pd.Index:
    """Find the hashes that occur in at least `FEWEST_ROWS` rows."""
    times = copies.clip(max=FEWEST_ROWS).tolist()
    seen = np.concatenate([each for each, n in zip(hashes, times, strict=True) for _ in range(n)])
    seen.sort()
    later = seen[FEWEST_ROWS - 1 :]
    is_last = np.append(later[1:] != later[:-1], True)[: len(later)]
    return pd.Index(later[is_last & (later == seen[: len(later)])])


def _places(hashes: Sequence[_Hashes], common: pd.Index) -> tuple[NDArray[np.int32], Indices]:
    """Return the place among `common` of each text's terms in turn, and how many each text has."""
    places, sizes = [], []
    for start in range(0, len(hashes), _TEXTS_AT_ONCE):
        some = hashes[start : start + _TEXTS_AT_ONCE]
        found = common.get_indexer(pd.Index(np.concatenate(some)))
        owners = np.repeat(np.arange(len(some)), list(map(len, some)))
        places.append(found[found >= 0].astype(np.int32))
        sizes.append(np.bincount(owners[found >= 0], minlength=len(some)))
    return np.concatenate(places), np.concatenate(sizes)


class Corpus:
    """The distinct texts of a column, with the blank last, and what has been computed of them."""

    def __init__(self, cells: Values) -> None:
        codes, texts = pd.factorize(np.array(words.as_text(cells), dtype=object))
        self._texts = np.array([*texts, None], dtype=object)
        self._rows = {text: row for row, text in enumerate(self._texts.tolist())}
        self._copies = np.append(np.bincount(codes[codes >= 0], minlength=len(texts)), FEWEST_ROWS)
        self._memory: dict[Hashable, Any] = {}
        with _LOCK:
            _ALIVE.add(self)

    @cached_property
    def folded(self) -> Values:
        return np.array(words.folded(self._texts), dtype=object)

    @cached_property
    def lengths(self) -> Floats:
        """The length of each folded text, and NaN for the blank."""
        return np.array([*map(len, self.folded[:-1]), np.nan])

    @cached_property
    def index(self) -> TermIndex:
        return TermIndex([*self.folded[:-1], " "], self._copies)

    def rows_of(self, cells: Values) -> Indices | None:
        try:
            return np.fromiter(map(self._rows.__getitem__, words.as_text(cells)), np.intp)
        except KeyError:
            return None

    def covers(self, rows: Indices) -> bool:
        """Whether every term that is common among these rows is in the index."""
        copies = np.bincount(rows, minlength=len(self._copies)).clip(max=FEWEST_ROWS)
        return bool((copies <= self._copies).all())

    def remembered(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Cache a result. Each formula with a score fits it again, mostly to the same rows."""
        if (value := self._memory.get(key)) is None:
            value = compute()
        with _LOCK:
            self._memory.pop(key, None)
            self._memory[key] = value
            if len(self._memory) > _MOST_REMEMBERED:
                del self._memory[next(iter(self._memory))]
        return value

    def totals(self, weights: Mapping[str, float], rows: Indices) -> Floats | None:
        """Add up the weights of each text's terms, or return None if the index lacks a term."""
        # The weights are kept too, so that no other object can take their id.
        _, vector, totals = self.remembered(
            id(weights),
            lambda: (weights, self.index.vector(weights), np.full(len(self._texts), np.nan)),
        )
        if vector is None:
            return None
        new = np.unique(rows[np.isnan(totals[rows])])
        for start in range(0, len(new), _ROWS_AT_ONCE):
            some = new[start : start + _ROWS_AT_ONCE]
            totals[some] = self.index.matrix[some] @ vector
        return totals[rows]


class CorpusRows(NamedTuple):
    """Some cells, as rows of a corpus."""

    corpus: Corpus
    rows: Indices

    @classmethod
    def of(cls, cells: Values) -> "CorpusRows":
        """Find the cells in a corpus that covers them, or make a new one."""
        if (found := _known(cells)) and found.corpus.covers(found.rows):
            return found
        corpus = Corpus(cells)
        return cls(corpus, np.asarray(corpus.rows_of(cells)))


def _known(cells: Values) -> CorpusRows | None:
    with _LOCK:
        corpora = list(_ALIVE)
    for corpus in corpora:
        if (rows := corpus.rows_of(cells)) is not None:
            return CorpusRows(corpus, rows)
    return None


def folded(cells: Values) -> list[str | None]:
    found = _known(cells)
    return found.corpus.folded[found.rows].tolist() if found else words.folded(cells)


def word_weights(weights: Mapping[str, float], cells: Values) -> tuple[Floats, Floats]:
    if (found := _known(cells)) and (
        totals := found.corpus.totals(weights, found.rows)
    ) is not None:
        return totals, found.corpus.lengths[found.rows]
    return words.word_weights(weights, cells)
