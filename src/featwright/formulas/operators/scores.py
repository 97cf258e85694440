"""What a text's words say of the target: a ridge regression on the terms that it has."""

import hashlib
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from featwright.formulas.corpus import Texts, word_weights
from featwright.formulas.evaluation import Target
from featwright.formulas.operator import Operator, Slot, SqlInput
from featwright.formulas.operators.groups import is_of_class
from featwright.formulas.term_index import FEWEST_ROWS
from featwright.formulas.words import as_phrase, fold_sql
from featwright.kinds import Floats, Values

MOST_TERMS = 4000
# A text's weights are divided by the root of its length plus this, so a long one is not extreme.
_PADDING = 8
# In the weight of typical rows.
_RIDGE = 3.0
_MOST_STEPS = 30
# A score is fitted on a sample of the rows where they hold more characters than this.
_MOST_CHARACTERS = 15_000_000


def _fit_text_score(text: Values, *, target: Target) -> dict[str, Any]:
    return _fitted(text, target.values, target.weights)


def _fit_class_score(label: str | float, text: Values, *, target: Target) -> dict[str, Any]:
    return _fitted(text, is_of_class(label, target, "class_score"), target.weights)


def _fitted(text: Values, y: Floats, weights: Floats | None) -> dict[str, Any]:
    texts = Texts.of(text)
    weights = np.ones(len(y)) if weights is None else weights / weights.mean()
    key = hashlib.sha256(np.concatenate([texts.rows, y, weights]).tobytes()).digest()
    return texts.corpus.remembered(key, partial(_regression, texts, y, weights))


def _regression(texts: Texts, y: Floats, weights: Floats) -> dict[str, Any]:
    """`base` is the mean target, and `words` has each term's weight, the most telling first."""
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
    """Those that raise the score most, and those that lower it most, without near repeats."""
    sides: tuple[list[str], list[str]] = [], []
    words = state["words"]
    for term, weight in words.items():
        side, phrase = sides[weight < 0], as_phrase(term)
        if phrase.endswith("*"):
            phrase = as_phrase(next((w for w in words if w.startswith(term) and w != term), term))
        stem = phrase.removesuffix("*")
        if weight and len(side) < count and not any(stem in w or w in stem for w in side):
            side.append(phrase)
        if min(map(len, sides)) == count:
            break
    return sides


_score = partial(
    Operator,
    uses_target=True,
    sql=_score_sql,
    unit="unknown",
    interpretability=0.8,
    concept="TextPart",
    family="text",
)
OPERATORS = (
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
