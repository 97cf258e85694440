"""Which rows of two tables have the same key, however each holds it."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from featwright.data.cells.checks import RESPELT_SHARE, TELLING_ROWS, check_keys_are_exact
from featwright.data.cells.notations import loosened, tidy
from featwright.data.cells.reading import distinct, spell
from featwright.errors import InputError
from featwright.kinds import Indices, Values

_DIGITS = re.compile(r"0*([0-9]+)(?:\.0*)?")
# Fewer keys than this may all be new by chance, unless they fill this many rows.
_MANY_KEYS, _MANY_ROWS = 50, 100


def spelt_keys(column: pd.Series, form: str) -> tuple[Indices, Values]:
    """Each row's place among the distinct cells, or -1 for a null; and those cells as text.

    `form` is that of a `Key`, or "loose", which also disregards case and spacing.
    """
    positions, cells = distinct(column)
    texts = [str(int(cell)) if _is_whole(cell) else tidy(spell(cell)) for cell in cells]
    if form != "text":
        texts = [found[1] if (found := _DIGITS.fullmatch(text)) else text for text in texts]
    if form == "loose":
        texts = [text if text.isdigit() else loosened(text) for text in texts]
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


def check_spelling(
    label: str,
    theirs: Sequence[pd.Series],
    ours: Sequence[pd.Series],
    codes: tuple[Indices, Indices],
) -> None:
    """Refuse keys that have lost digits, or that match only in another case or spelling."""
    for column in (*theirs, *ours):
        check_keys_are_exact(str(column.name), column)
    if all(column.dtype.kind in "iuf" for column in (*theirs, *ours)):
        return
    asked, held = map(_first_rows, codes)
    is_matched = np.isin(codes[0][asked], codes[1][held])
    if is_matched.all():
        return
    unmatched = [column.iloc[asked[~is_matched]] for column in theirs]
    keys = [column.iloc[held] for column in ours]
    sizes = len(asked) - is_matched.sum(), len(held)
    wanted, loose = key_codes(unmatched, keys, ["loose"] * len(keys), sizes)
    respelt = np.flatnonzero(np.isin(wanted, loose))
    # Where two of the table's own keys differ in no other way, such a difference counts.
    if not len(respelt) or len(np.unique(loose)) < len(loose):
        return
    if len(respelt) >= TELLING_ROWS:
        is_plain = len(respelt) >= RESPELT_SHARE * is_matched.sum()
    else:
        is_plain = not is_matched.any() and len(held) >= TELLING_ROWS and _in_one_case(keys)
    if is_plain:
        twin = int(np.argmax(loose == wanted[respelt[0]]))
        raise InputError(
            f"{label} spells its keys otherwise than the table that it is linked to, such as "
            f"{_shown(keys, twin)} for {_shown(unmatched, respelt[0])}, so its rows would count "
            "for nothing. Spell them alike in both."
        )


def check_some_match(
    label: str,
    theirs: Sequence[pd.Series],
    ours: Sequence[pd.Series],
    codes: tuple[Indices, Indices],
) -> None:
    """Refuse many keys of which none matches. A few keys, or a sparse table, may well not."""
    if np.isin(codes[0][codes[0] >= 0], codes[1]).any():
        return
    asked, held = map(_first_rows, codes)
    is_many = len(asked) >= (TELLING_ROWS if len(codes[0]) >= _MANY_ROWS else _MANY_KEYS)
    if is_many and 2 * len(held) >= len(asked):
        raise InputError(
            f"{label} has none of the {len(asked):,} keys of the table that it is linked to: it "
            f"has {_shown(ours, held[0])}, where that has {_shown(theirs, asked[0])}. Check that "
            "it is the right table, and that both hold the key in the same way. If all these keys "
            "are new, give the table with no rows."
        )


def _first_rows(codes: Indices) -> Indices:
    """The first row of each key."""
    return np.flatnonzero(~pd.Series(codes).duplicated().to_numpy() & (codes >= 0))


def _in_one_case(columns: Sequence[pd.Series]) -> bool:
    """Whether the keys keep to one case. If not, a new key may differ from one in case alone."""
    texts = ["\n".join(map(spell, column)) for column in columns]
    return all(text in (text.lower(), text.upper(), text.title()) for text in texts)


def _shown(columns: Sequence[pd.Series], row: int) -> str:
    return ", ".join(f"{column.name} = {spell(column.iloc[row])[:40]!r}" for column in columns)


def pairs(parents: Indices, children: Indices) -> tuple[Indices, Indices]:
    """The positions of every parent and child that have the same code."""
    order = np.argsort(children, kind="stable")
    sizes = np.bincount(children + 1, minlength=parents.max(initial=0) + 2)
    counts = np.where(parents < 0, 0, sizes[parents + 1])
    starts = (np.cumsum(sizes) - sizes)[parents + 1]
    left = np.repeat(np.arange(len(parents)), counts)
    return left, order[np.arange(len(left)) - (np.cumsum(counts) - counts - starts)[left]]
