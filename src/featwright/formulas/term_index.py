"""Which texts have which terms, for the terms that are not rare."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featwright.formulas.words import terms_in
from featwright.kinds import Floats, Indices

# A term in fewer rows may be somebody's name, and never reaches a plan.
FEWEST_ROWS = 5
_TEXTS_AT_ONCE = 1000

_Hashes: TypeAlias = NDArray[np.int64]


class TermIndex:
    """Most terms are rare, so all are counted by their hashes and only the common ones named.

    Args:
        texts: Folded.
        copies: How many rows have each text.

    Attributes:
        terms: In alphabetical order, since hashes differ from one process to the next.
        matrix: Sparse [text, term]: 1 where the text has the term.
    """

    def __init__(self, texts: Sequence[str], copies: Indices) -> None:
        from scipy.sparse import csr_array

        hashes = [np.fromiter(map(hash, terms_in(text)), np.int64) for text in texts]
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
                for term in terms_in(texts[row])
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
        """A weight for each term, unless some of those given are not among them."""
        if not self._places.keys() >= weights.keys():
            return None
        vector = np.zeros(len(self.terms))
        vector[[self._places[term] for term in weights]] = list(weights.values())
        return vector


def _common(hashes: Sequence[_Hashes], copies: Indices) -> pd.Index:
    times = copies.clip(max=FEWEST_ROWS).tolist()
    seen = np.concatenate([each for each, n in zip(hashes, times, strict=True) for _ in range(n)])
    seen.sort()
    later = seen[FEWEST_ROWS - 1 :]
    is_last = np.append(later[1:] != later[:-1], True)[: len(later)]
    return pd.Index(later[is_last & (later == seen[: len(later)])])


def _places(hashes: Sequence[_Hashes], common: pd.Index) -> tuple[NDArray[np.int32], Indices]:
    """The place among `common` of each text's terms in turn, and how many each text has."""
    places, sizes = [], []
    for start in range(0, len(hashes), _TEXTS_AT_ONCE):
        some = hashes[start : start + _TEXTS_AT_ONCE]
        found = common.get_indexer(pd.Index(np.concatenate(some)))
        owners = np.repeat(np.arange(len(some)), list(map(len, some)))
        places.append(found[found >= 0].astype(np.int32))
        sizes.append(np.bincount(owners[found >= 0], minlength=len(some)))
    return np.concatenate(places), np.concatenate(sizes)
