"""Find the columns that are worth reading as words, and those that hold lists."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

import numpy as np
import pandas as pd

from featwright.formulas.operators.text import enclosed
from featwright.formulas.words import as_words, has_no_spaces
from featwright.kinds import Columns, Kind, Values

_SEPARATORS = ("|", ";", ",", "/", "+")
_ROWS, _CELLS = 20_000, 300
# A model can learn each of fewer categories than this for itself.
_MANY_SPELLINGS = 40
_MOST_WORDED = 12
_WORD = re.compile(r"[^\W\d_]{3}")


def worded_columns(
    columns: Columns, kinds: Mapping[str, Kind], left_out: Collection[str]
) -> tuple[str, ...]:
    """Free text first, and then the categories and ids that are made of words."""
    worded = [
        name
        for name, cells in _distinct_texts(columns, left_out)
        if kinds[name] is Kind.TEXT
        or (len(cells) >= _MANY_SPELLINGS and _are_words(cells, kinds[name]))
    ]
    return tuple(sorted(worded, key=lambda name: kinds[name] is not Kind.TEXT)[:_MOST_WORDED])


def list_columns(columns: Columns, left_out: Collection[str]) -> dict[str, str]:
    """Each column of lists, with what stands between its items."""
    return {
        name: separator
        for name, cells in _distinct_texts(columns, left_out)
        if (separator := next((s for s in _SEPARATORS if _are_lists(_spread(cells), s)), None))
    }


def _distinct_texts(columns: Columns, left_out: Collection[str]) -> Iterator[tuple[str, list[str]]]:
    for name, values in columns.items():
        if values.dtype == object and name not in left_out:
            some: Values = pd.unique(values[:: len(values) // _ROWS + 1])
            yield name, list(filter(None, some.tolist()))


def _spread(cells: list[str]) -> list[str]:
    """Some cells from all over, since the first of a sorted table may be unlike the rest."""
    places = np.linspace(0, len(cells) - 1, min(len(cells), _CELLS), dtype=np.intp)
    return [cells[place] for place in places]


def _are_words(cells: list[str], kind: Kind) -> bool:
    """Keys such as AB-1234 are not, and nor are ids of one word, which share nothing."""

    def is_worded(cell: str) -> bool:
        words = sum(word.isalpha() and bool(_WORD.match(word)) for word in as_words(cell).split())
        return words > (kind is Kind.ID) or has_no_spaces(cell)

    return bool(np.mean([is_worded(cell) for cell in _spread(cells)]) > 0.3)


def _are_lists(cells: list[str], separator: str) -> bool:
    """Many cells have several items, and the items recur in other company and in other places."""
    lists = [enclosed(cell, separator).split(separator)[1:-1] for cell in cells]
    longer = [items for items in lists if len(items) > 1]
    if len(longer) < max(3, 0.2 * len(lists)):
        return False
    counts = Counter(item for items in lists for item in set(items))
    first, later = {items[0] for items in lists if items}, {i for each in longer for i in each[1:]}
    recurring = sum(counts[item] for item in first & later if counts[item] > 1)
    return recurring > 0.3 * counts.total()
