"""Which rows of two tables have the same key, however each holds it."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from featwright.data.cells.notations import tidy
from featwright.data.cells.reading import distinct, spell
from featwright.kinds import Indices, Values

_DIGITS = re.compile(r"0*([0-9]+)(?:\.0*)?")


def spelt_keys(column: pd.Series, form: str) -> tuple[Indices, Values]:
    """Each row's place among the distinct cells, or -1 for a null; and those cells as text."""
    positions, cells = distinct(column)
    texts = [str(int(cell)) if _is_whole(cell) else tidy(spell(cell)) for cell in cells]
    if form != "text":
        texts = [found[1] if (found := _DIGITS.fullmatch(text)) else text for text in texts]
    return positions, np.array([text or None for text in texts], dtype=object)


def _is_whole(cell: object) -> bool:
    return isinstance(cell, bool) or (isinstance(cell, float) and cell.is_integer())


def key_codes(
    theirs: Sequence[pd.Series],
    ours: Sequence[pd.Series],
    forms: Sequence[str],
    rows: tuple[int, int],
) -> tuple[Indices, Indices]:
    """A code for each row of both tables, equal where all the key's columns are. A blank is -1."""
    codes, blank = np.zeros(sum(rows), np.intp), np.zeros(sum(rows), bool)
    for place, pair in enumerate(zip(theirs, ours, forms, strict=True)):
        own = _column_codes(*pair)
        blank |= own < 0
        codes = pd.factorize(codes * (own.max(initial=0) + 2) + own)[0] if place else own
    codes = np.where(blank, -1, codes)
    return codes[: rows[0]], codes[rows[0] :]


def _column_codes(theirs: pd.Series, ours: pd.Series, form: str) -> Indices:
    if all(isinstance(each.dtype, np.dtype) and each.dtype.kind == "i" for each in (theirs, ours)):
        return pd.factorize(np.concatenate([theirs.to_numpy(), ours.to_numpy()]))[0]
    (first, first_texts), (second, second_texts) = spelt_keys(theirs, form), spelt_keys(ours, form)
    shared = pd.factorize(np.concatenate([first_texts, second_texts]))[0]
    sides = (shared[: len(first_texts)], first), (shared[len(first_texts) :], second)
    return np.concatenate([np.append(codes, -1)[positions] for codes, positions in sides])


def pairs(parents: Indices, children: Indices) -> tuple[Indices, Indices]:
    """The positions of every parent and child that have the same code."""
    order = np.argsort(children, kind="stable")
    sizes = np.bincount(children + 1, minlength=parents.max(initial=0) + 2)
    counts = np.where(parents < 0, 0, sizes[parents + 1])
    starts = (np.cumsum(sizes) - sizes)[parents + 1]
    left = np.repeat(np.arange(len(parents)), counts)
    return left, order[np.arange(len(left)) - (np.cumsum(counts) - counts - starts)[left]]
