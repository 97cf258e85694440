"""What can be made of free text, of categories with many spellings, and of lists."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from featwright.formulas import Column, Formula, call
from featwright.formulas.corpus import CorpusRows
from featwright.formulas.operators.text import enclosed
from featwright.formulas.words import as_phrase, as_term
from featwright.kinds import Floats
from featwright.search.proposals.proposer import Proposer
from featwright.search.screening.operands import ProposalContext
from featwright.search.screening.residuals import MODEL, TARGET, noise_floor

_MEASURES = (
    *("text_length", "word_count", "digit_count", "capital_count"),
    *("number_in", "year_in"),
)
_MARKS = ("!", "?")
_MOST_CLASSES, _MOST_PHRASES, _MOST_ITEMS, _MOST_OVERLAPPING = 6, 4, 30, 5
_FEWEST_ROWS = 10


def _worded(context: ProposalContext) -> list[Column]:
    space, data = context.cache.space, context.cache.data
    return [Column(name) for name in space.text_columns if name in data.columns]


def _scores(context: ProposalContext) -> Iterator[Formula]:
    data = context.cache.data
    commonest = np.argsort(-data.truth.sum(axis=0), kind="stable")[:_MOST_CLASSES]
    for column in _worded(context):
        if data.class_count > 2:
            yield from (call("class_score", data.target.classes[c], column) for c in commonest)
        else:
            yield call("text_score", column)


def _phrases(context: ProposalContext) -> Iterator[Formula]:
    """Those that say most alone, and more than the luckiest of so many would."""
    if "contains" not in context.cache.space.operators:
        return
    for column in _worded(context):
        corpus, rows = CorpusRows.of(context.cache.values(column))
        terms, matrix = corpus.index.terms, corpus.index.matrix[rows]
        counts = np.bincount(matrix.indices, minlength=len(terms))
        tried = np.flatnonzero(np.minimum(counts, len(rows) - counts) >= _FEWEST_ROWS)
        spreads = counts[tried] * (1 - counts[tried] / len(rows))
        for view in context.views[[TARGET, MODEL]]:
            gains = np.square(matrix.T @ view.T).sum(axis=1)[tried] / spreads
            gains -= noise_floor(len(view), 20 * len(tried)) + len(view)
            for phrase in _best_phrases([terms[place] for place in tried], gains):
                yield call("contains", column, phrase)


def _best_phrases(terms: list[str], gains: Floats) -> list[str]:
    """Of those that say the same, a whole word reads best, and the fewer the words the better."""
    best = [place for place in np.argsort(-gains)[: 5 * _MOST_PHRASES] if gains[place] > 0]
    best.sort(key=lambda at: (-gains[at], not terms[at].endswith(" "), len(terms[at]), terms[at]))
    phrases: list[str] = []
    for term in (terms[place] for place in best):
        phrase = as_phrase(term)
        stem = phrase.removesuffix("*")
        if as_term(phrase) == term and not any(stem in p or p.rstrip("*") in stem for p in phrases):
            phrases.append(phrase)
    return phrases[:_MOST_PHRASES]


def _measures(context: ProposalContext) -> Iterator[Formula]:
    for column in _worded(context):
        yield from (call(name, column) for name in _MEASURES)
        yield from (call("mark_count", column, mark) for mark in _MARKS)


def _overlaps(context: ProposalContext) -> Iterator[Formula]:
    for pair in combinations(_worded(context)[:_MOST_OVERLAPPING], 2):
        yield call("word_overlap", *pair)


def _items(context: ProposalContext) -> Iterator[Formula]:
    cache = context.cache
    for name, separator in cache.space.lists.items():
        if name in cache.data.columns:
            yield call("item_count", Column(name), separator)
            counts = Counter(
                item
                for cell in filter(None, cache.data.columns[name].tolist())
                for item in dict.fromkeys(enclosed(cell, separator).split(separator))
                if item
            )
            for item, count in counts.most_common(_MOST_ITEMS):
                if count >= _FEWEST_ROWS:
                    yield call("has_item", Column(name), item, separator)


PROPOSERS = tuple(map(Proposer, (_items, _phrases, _scores, _measures, _overlaps)))
