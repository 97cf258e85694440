"""Texts that are divided into terms once, for the many scores that one search fits to them.

`folded` and `word_weights` give what their namesakes in `words` give, only sooner.
"""

import threading
import weakref
from collections.abc import Callable, Hashable, Mapping
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from featwright.formulas import words
from featwright.formulas.term_index import FEWEST_ROWS, TermIndex
from featwright.kinds import Floats, Indices, Values

T = TypeVar("T")

_MOST_REMEMBERED = 128
_ROWS_AT_ONCE = 5000

# Whoever makes a corpus keeps it alive. It only saves time: no value depends on its being here.
_ALIVE: "weakref.WeakSet[Corpus]" = weakref.WeakSet()
_LOCK = threading.Lock()


class Corpus:
    """Each distinct text of a column, with the blank last."""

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
        """Of each folded text, and NaN for the blank."""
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
        """Every formula that holds a score fits it again, and mostly to the same rows."""
        if (value := self._memory.get(key)) is None:
            value = compute()
        with _LOCK:
            self._memory.pop(key, None)
            self._memory[key] = value
            if len(self._memory) > _MOST_REMEMBERED:
                del self._memory[next(iter(self._memory))]
        return value

    def totals(self, weights: Mapping[str, float], rows: Indices) -> Floats | None:
        """The weight of each text's terms, unless the index lacks some of those."""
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


class Texts(NamedTuple):
    """Some cells, as rows of a corpus."""

    corpus: Corpus
    rows: Indices

    @classmethod
    def of(cls, cells: Values) -> "Texts":
        """In a corpus that was made from these rows, or from more."""
        if (found := _known(cells)) and found.corpus.covers(found.rows):
            return found
        corpus = Corpus(cells)
        return cls(corpus, np.asarray(corpus.rows_of(cells)))


def _known(cells: Values) -> Texts | None:
    with _LOCK:
        corpora = list(_ALIVE)
    for corpus in corpora:
        if (rows := corpus.rows_of(cells)) is not None:
            return Texts(corpus, rows)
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
