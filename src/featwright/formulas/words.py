"""Divide text into words and terms, in a way that every SQL dialect can repeat.

A text is *folded* to its words in lower case, with one space before and after each. A *term* is
then a plain substring of that, so looking for one needs no regular expression and no locale.
"""

import re
import string
from collections.abc import Mapping
from functools import cache
from itertools import pairwise

import numpy as np

from featwright.formulas.operator import SqlInput
from featwright.kinds import Floats, Values

_LETTERS = (range(0x41, 0x5B), range(0xC0, 0x180), range(0x386, 0x3AC), range(0x400, 0x430))
# Latin, Greek and Cyrillic. İ has no lower case of one letter, and Greek has two for Σ.
CAPITALS = "".join(c for block in _LETTERS for c in map(chr, block) if c.isupper() and c != "İ")
_SPACES = "\t\n\r\xa0\u202f\u3000"
_MARKS = string.punctuation + _SPACES + "¡¿«»·‐‑–—‘’‚“”„•…、。「」『』！（），：；？،؛؟।"  # noqa: RUF001
_FOLDED_FROM = f"İς{CAPITALS}{_MARKS}"
_FOLDED_TO = "".join(map(str.lower, f"IΣ{CAPITALS}")).ljust(len(_FOLDED_FROM))
_FOLD = str.maketrans(_FOLDED_FROM, _FOLDED_TO)
# Thai, Lao, Myanmar, Khmer, Japanese, Chinese and Korean, and emoji: no space need surround a word.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2600-\u27bf\u2b00-\u2bff\u3005-\u9fff"
    "\uac00-\ud7af\U0001f000-\U0001faff\U00020000-\U0003ffff]+"
)
_STEM = 5


def as_text(key: Values) -> list[str | None]:
    """Spell keys as text. Numbers are codes here, so they are rounded down to whole ones."""
    if key.dtype == object:
        return key.tolist()
    return [str(int(code // 1)) if abs(code) < 1e15 else None for code in key.tolist()]


def constant_text(constant: str | float) -> str:
    """Spell a constant as text: 10115 is "10115", and not "10115.0"."""
    return constant if isinstance(constant, str) else repr(constant).removesuffix(".0")


def text_sql(key: SqlInput) -> str:
    code = f"CASE WHEN ABS({key}) < 1e15 THEN CAST(CAST(FLOOR({key}) AS BIGINT) AS TEXT) END"
    return key if key.is_text else code


def as_words(text: str) -> str:
    """Fold one text.

    >>> as_words("Bird-strike,  ÉTÉ!")
    ' bird strike été '
    """
    return " ".join(["", *filter(None, text.translate(_FOLD).split(" ")), ""])


def folded(cells: Values) -> list[str | None]:
    return [None if cell is None else as_words(cell) for cell in as_text(cells)]


def fold_sql(text: SqlInput) -> SqlInput:
    spaced = text.steps.translated(text_sql(text), _FOLDED_FROM, _FOLDED_TO)
    # No < or > is left, so a run of spaces can become <><><>, then <>, then one space.
    return text.steps.step(
        f"REPLACE(REPLACE(REPLACE(' ' || {spaced} || ' ', ' ', '<>'), '><', ''), '<>', ' ')"
    )


def terms_in(text: str) -> set[str]:
    """Find a folded text's words, pairs of words and stems, and characters in unspaced scripts.

    >>> sorted(terms_in(as_words("Engine off")))
    [' engin', ' engine ', ' engine off ', ' off ']
    """
    words = text.split(" ")[1:-1]
    distinct = set(words)
    terms = {f" {first} {second} " for first, second in pairwise(words)}
    terms.update([f" {word} " for word in distinct])
    terms.update([f" {word[:_STEM]}" for word in distinct if len(word) >= _STEM])
    for run in () if text.isascii() else _UNSPACED.findall(text):
        terms.update(run, [run[start : start + 2] for start in range(len(run) - 1)])
    return terms


def word_weights(weights: Mapping[str, float], cells: Values) -> tuple[Floats, Floats]:
    """Return the total weight of each text's terms, and its folded length, or NaN for a blank."""

    @cache
    def measured(cell: str | None) -> tuple[float, float]:
        if cell is None:
            return 0.0, np.nan
        text = as_words(cell)
        found = sorted(filter(weights.__contains__, terms_in(text)))
        return sum(map(weights.__getitem__, found)), len(text)

    pairs = np.array(list(map(measured, as_text(cells))), np.float64).reshape(-1, 2)
    return pairs[:, 0], pairs[:, 1]


def has_no_spaces(text: str) -> bool:
    """Whether some of it is in a script that does not put spaces between words."""
    return bool(_UNSPACED.search(text))


def as_term(phrase: str) -> str:
    """Turn a phrase of whole words into the term to look for. A final * takes any ending.

    >>> as_term("Bird strike"), as_term("engin*"), as_term("美味")
    (' bird strike ', ' engin', '美味')
    """
    words = as_words(phrase).strip(" ")
    before = "" if _UNSPACED.match(words[:1]) else " "
    after = "" if _UNSPACED.match(words[-1:]) or phrase.endswith("*") else " "
    return before + words + after


def as_phrase(term: str) -> str:
    """Turn a term into the phrase that people read, and that `as_term` takes."""
    is_stem = term.startswith(" ") and not term.endswith(" ")
    return term.strip(" ") + ("*" if is_stem else "")
