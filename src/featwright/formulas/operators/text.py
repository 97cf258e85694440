"""Operators on text: counts, searches, lists, and scores learnt from a text's words."""

import hashlib
import re
import string
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from featwright.formulas.corpus import CorpusRows, folded, word_weights
from featwright.formulas.evaluation import Target
from featwright.formulas.lookup import FEWEST_ROWS
from featwright.formulas.operator import Operator, Slot, SqlInput
from featwright.formulas.operators.categories import is_of_class
from featwright.formulas.words import (
    CAPITALS,
    as_phrase,
    as_term,
    as_text,
    constant_text,
    fold_sql,
    text_sql,
)
from featwright.kinds import Floats, Kind, Values

_FIRST_NUMBER = re.compile(r"([0-9][0-9,]*)(\.[0-9]+)?")
_THOUSANDS = "000,000,000,000,000"
_AS_ZEROS = str.maketrans(string.digits, "0" * 10)
_CENTURIES = ("15", "16", "17", "18", "19", "20")
_YEAR_WORD = re.compile(f" ((?:{'|'.join(_CENTURIES)})[0-9][0-9]) ")
# What Python, JSON and PostgreSQL put around the items of a list.
_WRAPPING = "[]{}'\""

MOST_TERMS = 4000
# A text's weights are divided by the root of its length plus this, so a long one is not extreme.
_PADDING = 8
# The ridge penalty, as a number of typical rows.
_RIDGE = 3.0
_MOST_STEPS = 30
# A score is fitted on a sample of the rows where they hold more characters than this.
_MOST_CHARACTERS = 15_000_000


def _each(cells: Iterable[str | None], value: Callable[[str], float | None]) -> Floats:
    return np.array([None if cell is None else value(cell) for cell in cells], dtype=np.float64)


def _count(text: Values, characters: str) -> Floats:
    without = dict.fromkeys(map(ord, characters))
    return _each(as_text(text), lambda cell: len(cell) - len(cell.translate(without)))


def _count_sql(text: SqlInput, characters: str) -> str:
    rest = text.steps.translated(text_sql(text), "".join(dict.fromkeys(characters)), "")
    return f"{_length_sql(text)} - LENGTH({rest})"


def contains(text: Values, phrase: str | float) -> Floats:
    term = as_term(constant_text(phrase))
    return _each(folded(text), lambda words: term in words)


def _contains_sql(text: SqlInput, phrase: SqlInput) -> str:
    return f"STRPOS({fold_sql(text)}, {SqlInput.of(as_term(constant_text(phrase.value)))}) > 0"


def text_length(text: Values) -> Floats:
    return _each(as_text(text), len)


def _length_sql(text: SqlInput) -> str:
    return f"LENGTH({text_sql(text)})"


def word_count(text: Values) -> Floats:
    return _each(folded(text), lambda words: words.count(" ") - 1)


def _word_count_sql(text: SqlInput) -> str:
    return f"{_count_sql(fold_sql(text), ' ')} - 1"


def digit_count(text: Values) -> Floats:
    return _count(text, string.digits)


def capital_count(text: Values) -> Floats:
    return _count(text, CAPITALS)


def mark_count(text: Values, marks: str | float) -> Floats:
    return _count(text, constant_text(marks))


def _mark_count_sql(text: SqlInput, marks: SqlInput) -> str:
    return _count_sql(text, constant_text(marks.value))


def _first_number(cell: str) -> float | None:
    if not (found := _FIRST_NUMBER.search(cell)):
        return None
    whole = found[1].rstrip(",")
    if not _THOUSANDS.endswith(whole.translate(_AS_ZEROS)):
        whole = whole.partition(",")[0]
    decimals = (found[2] or "") if whole == found[1] else ""
    return float(whole.replace(",", "") + decimals[:16]) if len(whole) <= 30 else None


def number_in(text: Values) -> Floats:
    return _each(as_text(text), _first_number)


def _number_sql(text: SqlInput) -> str:
    step, translated = text.steps.step, text.steps.translated
    text = step(text_sql(text))

    def leading(x: str, characters: str) -> SqlInput:
        return step(f"SUBSTRING({x}, 1, LENGTH({x}) - LENGTH(LTRIM({x}, '{characters}')))")

    start = step(f"NULLIF(STRPOS({translated(text, '123456789', '0' * 9)}, '0'), 0)")
    rest = step(f"SUBSTRING({text}, {start})")
    grouped = step(f"RTRIM({leading(rest, string.digits + ',')}, ',')")
    is_grouped = f"'{_THOUSANDS}' LIKE '%' || {translated(grouped, '123456789', '0' * 9)}"
    whole = step(f"CASE WHEN {is_grouped} THEN {grouped} ELSE {leading(rest, string.digits)} END")
    after = step(f"SUBSTRING({rest}, LENGTH({whole}) + 1)")
    digits = leading(step(f"SUBSTRING({after}, 2, 15)"), string.digits)
    decimals = f"CASE WHEN {after} LIKE '.%' THEN '.' || {digits} || '0' ELSE '' END"
    number = f"CAST(REPLACE({whole}, ',', '') || {decimals} AS DOUBLE)"
    return step(f"CASE WHEN LENGTH({whole}) <= 30 THEN {number} END")


def year_in(text: Values) -> Floats:
    return _each(folded(text), lambda words: int(m[1]) if (m := _YEAR_WORD.search(words)) else None)


def _year_sql(text: SqlInput) -> str:
    words, steps = fold_sql(text), text.steps
    marked: str = words
    for century in _CENTURIES:
        marked = f"REPLACE({marked}, ' {century}', ' <<')"
    shape = steps.translated(marked, "123456789", "0" * 9)
    start = steps.step(f"NULLIF(STRPOS({shape}, ' <<00 '), 0)")
    return f"CAST(SUBSTRING({words}, {start} + 1, 4) AS DOUBLE)"


def word_overlap(first: Values, second: Values) -> Floats:
    shares = np.full(len(first), np.nan)
    for row, pair in enumerate(zip(folded(first), folded(second), strict=True)):
        ours, theirs = (set((words or " ").split(" ")[1:-1]) for words in pair)
        if ours and theirs:
            shares[row] = len(ours & theirs) / len(ours | theirs)
    return shares


def _overlap_sql(first: SqlInput, second: SqlInput) -> str:
    steps = first.steps
    a, b = (steps.step(f"NULLIF(TRIM({fold_sql(each)}, ' '), '')") for each in (first, second))
    ours, theirs, either = map(steps.distinct_words, (a, b, steps.step(f"{a} || ' ' || {b}")))
    share = f"CAST({ours} + {theirs} - {either} AS DOUBLE) / NULLIF({either}, 0)"
    return f"CASE WHEN {a} IS NOT NULL AND {b} IS NOT NULL THEN {share} END"


def enclosed(cell: str, separator: str) -> str:
    """Rewrite a list with its separator, and no space, on both sides of each item.

    >>> enclosed("['Drama', 'Film Noir']", ",")
    ',Drama,Film Noir,'
    """
    bare = separator + cell.translate(dict.fromkeys(map(ord, _WRAPPING))) + separator
    tight = bare.replace(f"{separator} ", separator).replace(f" {separator}", separator)
    return tight.replace(separator * 2, separator).replace(separator * 2, separator)


def _enclosed_sql(text: SqlInput, separator: SqlInput) -> SqlInput:
    mark = constant_text(separator.value)
    one = SqlInput.of(mark)
    sql = f"{one} || {text.steps.translated(text_sql(text), _WRAPPING, '')} || {one}"
    for loose in (f"{mark} ", f" {mark}", mark * 2, mark * 2):
        sql = f"REPLACE({sql}, {SqlInput.of(loose)}, {one})"
    return text.steps.step(sql)


def item_count(text: Values, separator: str | float) -> Floats:
    mark = constant_text(separator)
    return _each(as_text(text), lambda cell: enclosed(cell, mark).count(mark) - 1 if mark else None)


def _item_count_sql(text: SqlInput, separator: SqlInput) -> str:
    items, mark = _enclosed_sql(text, separator), constant_text(separator.value)
    removed = f"LENGTH({items}) - LENGTH(REPLACE({items}, {SqlInput.of(mark)}, ''))"
    return f"({removed}) / NULLIF({len(mark)}, 0) - 1"


def has_item(text: Values, item: str | float, separator: str | float) -> Floats:
    mark = constant_text(separator)
    wanted = enclosed(constant_text(item), mark)
    return _each(as_text(text), lambda cell: wanted in enclosed(cell, mark))


def _has_item_sql(text: SqlInput, item: SqlInput, separator: SqlInput) -> str:
    wanted = enclosed(constant_text(item.value), constant_text(separator.value))
    return f"STRPOS({_enclosed_sql(text, separator)}, {SqlInput.of(wanted)}) > 0"


def _fit_text_score(text: Values, *, target: Target) -> dict[str, Any]:
    return _fit_score(text, target.values, target.weights)


def _fit_class_score(label: str | float, text: Values, *, target: Target) -> dict[str, Any]:
    return _fit_score(text, is_of_class(label, target, "class_score"), target.weights)


def _fit_score(text: Values, y: Floats, weights: Floats | None) -> dict[str, Any]:
    texts = CorpusRows.of(text)
    weights = np.ones(len(y)) if weights is None else weights / weights.mean()
    key = hashlib.sha256(np.concatenate([texts.rows, y, weights]).tobytes()).digest()
    return texts.corpus.remembered(key, partial(_regression, texts, y, weights))


def _regression(texts: CorpusRows, y: Floats, weights: Floats) -> dict[str, Any]:
    """Fit a score: a ridge regression of the target on the terms that each text has.

    In the result, `base` is the mean target, and `words` has each term's weight, strongest first.
    """
    from scipy.sparse.linalg import lsqr

    index, lengths = texts.corpus.index, texts.corpus.lengths[texts.rows]
    some = np.flatnonzero(~np.isnan(lengths) & (weights > 0))
    if not len(some):
        return {"base": float(np.average(y, weights=weights)), "words": {}}
    if len(some) > (most := int(_MOST_CHARACTERS / lengths[some].mean()) + 1):
        some = np.random.default_rng(0).choice(some, most, replace=False)
    matrix, y, weights = index.matrix[texts.rows[some]], y[some], weights[some]
    base, counts = float(np.average(y, weights=weights)), np.bincount(matrix.indices)
    if not len(kept := np.flatnonzero(counts >= FEWEST_ROWS)):
        return {"base": base, "words": {}}
    matrix, counts = matrix[:, kept], counts[kept]
    # A rare term is held back less than a common one, as in TF-IDF.
    rarity, sizes = 1 + np.log(len(some) / counts), np.diff(matrix.indptr)
    scales = np.sqrt(weights / (lengths[some] + _PADDING))
    matrix.data = rarity[matrix.indices] * np.repeat(scales, sizes)
    ridge = _RIDGE * np.square(matrix.data).sum() / np.count_nonzero(sizes)
    found = lsqr(
        matrix, np.sqrt(weights) * (y - base), ridge**0.5, 1e-3, 1e-3, iter_lim=_MOST_STEPS
    )
    slopes = found[0] * rarity
    best = np.argsort(-np.abs(slopes) * np.sqrt(counts), kind="stable")[:MOST_TERMS]
    words = {index.terms[kept[place]]: float(f"{slopes[place]:.4g}") for place in best.tolist()}
    return {"base": base, "words": words}


def text_score(state: Mapping[str, Any], text: Values) -> Floats:
    totals, lengths = word_weights(state["words"], text)
    return state["base"] + totals / np.sqrt(lengths + _PADDING)


def class_score(state: Mapping[str, Any], _: object, text: Values) -> Floats:
    return text_score(state, text)


def _score_sql(state: Mapping[str, Any], *inputs: SqlInput) -> str:
    words = fold_sql(inputs[-1])
    total = words.steps.weight_of_terms(words, state["words"])
    return f"{SqlInput.of(state['base'])} + {total} / SQRT(LENGTH({words}) + {_PADDING})"


def strongest_words(state: Mapping[str, Any], count: int) -> tuple[list[str], list[str]]:
    """List the words that raise a score most and those that lower it most, with no near repeats."""
    raising: list[str] = []
    lowering: list[str] = []
    words = state["words"]
    for term, weight in words.items():
        side, phrase = lowering if weight < 0 else raising, as_phrase(term)
        if phrase.endswith("*"):
            phrase = as_phrase(next((w for w in words if w.startswith(term) and w != term), term))
        stem = phrase.removesuffix("*")
        if weight and len(side) < count and not any(stem in w or w in stem for w in side):
            side.append(phrase)
        if len(raising) == len(lowering) == count:
            break
    return raising, lowering


_of_text = partial(
    Operator,
    inputs=(Slot.TEXT,),
    unit="none",
    interpretability=0.9,
    concept="TextPart",
    family="text",
)
_score = partial(
    Operator,
    uses_target=True,
    sql=_score_sql,
    interpretability=0.8,
    concept="TextPart",
    family="text",
)
OPERATORS = (
    _of_text(
        "contains",
        contains,
        inputs=(Slot.TEXT, Slot.LITERAL),
        output=Kind.BOOLEAN,
        sql=_contains_sql,
        wording="{0} contains {1}",
        label="{0}_has_{1}",
        interpretability=0.95,
    ),
    _of_text(
        "text_length",
        text_length,
        sql=_length_sql,
        wording="the number of characters in {0}",
        label="{0}_length",
    ),
    _of_text(
        "word_count",
        word_count,
        sql=_word_count_sql,
        wording="the number of words in {0}",
        label="{0}_words",
    ),
    _of_text(
        "digit_count",
        digit_count,
        sql=partial(_count_sql, characters=string.digits),
        wording="the number of digits in {0}",
        label="{0}_digits",
    ),
    _of_text(
        "capital_count",
        capital_count,
        sql=partial(_count_sql, characters=CAPITALS),
        wording="the number of capital letters in {0}",
        label="{0}_capitals",
    ),
    _of_text(
        "mark_count",
        mark_count,
        inputs=(Slot.TEXT, Slot.LITERAL),
        sql=_mark_count_sql,
        wording="the number of characters in {0} that are among {1}",
        label="{0}_marks_{1}",
    ),
    _of_text(
        "number_in",
        number_in,
        sql=_number_sql,
        wording="the first number in {0}",
        label="{0}_number",
        unit="unknown",
    ),
    _of_text(
        "year_in",
        year_in,
        sql=_year_sql,
        wording="the first year in {0}",
        label="{0}_year",
        unit="unknown",
        interpretability=0.95,
    ),
    _of_text(
        "word_overlap",
        word_overlap,
        inputs=(Slot.TEXT, Slot.TEXT),
        sql=_overlap_sql,
        wording="the share of their words that {0} and {1} have in common",
        label="{0}_{1}_overlap",
        commutative=True,
    ),
    _of_text(
        "item_count",
        item_count,
        inputs=(Slot.TEXT, Slot.LITERAL),
        sql=_item_count_sql,
        wording="the number of items in {0}",
        label="{0}_items",
        interpretability=0.95,
    ),
    _of_text(
        "has_item",
        has_item,
        inputs=(Slot.TEXT, Slot.LITERAL, Slot.LITERAL),
        output=Kind.BOOLEAN,
        sql=_has_item_sql,
        wording="{0} lists {1}",
        label="{0}_lists_{1}",
        interpretability=1.0,
    ),
    _score(
        "text_score",
        text_score,
        inputs=(Slot.TEXT,),
        fit=_fit_text_score,
        wording="the target that the words of {0} suggest",
        label="{0}_score",
    ),
    _score(
        "class_score",
        class_score,
        inputs=(Slot.LITERAL, Slot.TEXT),
        fit=_fit_class_score,
        wording="how much the words of {1} suggest class {0}",
        label="{1}_score_{0}",
    ),
)
