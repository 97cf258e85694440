"""Propose candidates, for the default search and for SMART's actions.

To add a proposer, write a function of a `ProposalContext` that yields formulas, and give it a
record in `PROPOSERS`, at the end of this file.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations, islice, permutations, product
from typing import TypeAlias

import numpy as np
import pandas as pd

from featwright.formulas import OPERATORS, Column, Formula, Operator, Slot, call, operator_names
from featwright.formulas.canonical import rounded
from featwright.formulas.corpus import CorpusRows
from featwright.formulas.lookup import FEWEST_ROWS
from featwright.formulas.operators.text import enclosed
from featwright.formulas.words import as_phrase, as_term
from featwright.kinds import Floats, Kind
from featwright.search import thresholds
from featwright.search.models.model import Model
from featwright.search.proposals.constants import round_knots
from featwright.search.proposals.sums import fitted_combinations
from featwright.search.screening.cache import FormulaCache
from featwright.search.screening.operands import (
    GroupKey,
    ProposalContext,
    date_parts,
    divides_by_noise,
    own_signal,
    text_parts,
)
from featwright.search.screening.residuals import MODEL, TARGET, noise_floor

# Leaves out the candidates that a round may not use.
CandidateFilter: TypeAlias = Callable[[Iterable[Formula]], list[Formula]]


@dataclass(frozen=True)
class Proposer:
    """One way to come up with candidates. Those that the settings or rules forbid are left out.

    Attributes:
        propose: Gives the candidates, the most promising first.
        by_default: Whether a search for this model runs it unasked.
        operators: Those that, named in the user's `operators=`, make it run for any model.
    """

    propose: Callable[[ProposalContext], Iterable[Formula]]
    by_default: Callable[[Model], bool] = lambda _: True
    operators: tuple[str, ...] = ()


def _never(_: Model) -> bool:
    return False


def default_candidates(context: ProposalContext, admissible: CandidateFilter) -> list[Formula]:
    """Run the proposers that are worth trying for the problem's model."""
    model = context.cache.problem.model
    proposers = [proposer for proposer in PROPOSERS if proposer.by_default(model)]
    proposed = admissible(each for proposer in proposers for each in proposer.propose(context))
    return _without_noise(context, proposed)


def _without_noise(context: ProposalContext, formulas: Iterable[Formula]) -> list[Formula]:
    return [each for each in formulas if not divides_by_noise(context.cache, each)]


def requested_candidates(
    context: ProposalContext,
    admissible: CandidateFilter,
    names: Collection[str],
    covered: Collection[str],
) -> list[Formula]:
    """Propose for the operators that were asked for, beyond those that are `covered` by default.

    An operator that has no proposer is applied to the strongest inputs that fit.
    """
    model, wanted = context.cache.problem.model, set(names)
    proposed = admissible(
        each
        for proposer in PROPOSERS
        if not proposer.by_default(model) and (theirs := wanted.intersection(proposer.operators))
        for each in proposer.propose(context)
        if theirs & operator_names([each])
    )
    left = sorted(wanted.difference(covered, *(proposer.operators for proposer in PROPOSERS)))
    return _without_noise(context, proposed + admissible(_of_operators(left, context)))


# Dates

_DATE_PARTS = (
    "year",
    "month",
    "day",
    "day_of_year",
    "weekday",
    "hour",
    "time_of_day",
    "is_weekend",
    "is_rush_hour",
)
_MAX_DATES = 8


def _date_parts(context: ProposalContext) -> Iterator[Formula]:
    for date in context.columns(Kind.DATE)[:_MAX_DATES]:
        yield from date_parts(context.cache, date, _DATE_PARTS)


def _date_gaps(context: ProposalContext) -> Iterator[Formula]:
    """Propose the days between two dates, counted from the one that is usually earlier."""
    values = context.cache.values
    for pair in combinations(context.columns(Kind.DATE)[:_MAX_DATES], 2):
        backwards = np.nansum(np.sign(values(pair[1]) - values(pair[0]))) < 0
        yield call("days_between", *pair[:: -1 if backwards else 1])


# Text: free text, lists, and the categories that are hidden in it

_TEXT_MEASURES = (
    "text_length",
    "word_count",
    "digit_count",
    "capital_count",
    "number_in",
    "year_in",
)
_MARKS = ("!", "?")
_MAX_SCORED_CLASSES, _MAX_PHRASES, _MAX_ITEMS, _MAX_OVERLAPPING = 6, 4, 30, 5
_FEWEST_ROWS = 10
_LONGEST_PREFIX = 5


def _text_columns(context: ProposalContext) -> list[Column]:
    space, data = context.cache.space, context.cache.data
    return [Column(name) for name in space.text_columns if name in data.columns]


def _text_scores(context: ProposalContext) -> Iterator[Formula]:
    data = context.cache.data
    commonest = np.argsort(-data.truth.sum(axis=0), kind="stable")[:_MAX_SCORED_CLASSES]
    for column in _text_columns(context):
        if data.class_count > 2:
            yield from (call("class_score", data.target.classes[c], column) for c in commonest)
        else:
            yield call("text_score", column)


def _phrases(context: ProposalContext) -> Iterator[Formula]:
    """Propose the phrases that say most alone, and more than the luckiest of so many would."""
    if "contains" not in context.cache.space.operators:
        return
    for column in _text_columns(context):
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
    """Choose phrases by gain. Of two that say the same, a whole word and a shorter one wins."""
    best = [place for place in np.argsort(-gains)[: 5 * _MAX_PHRASES] if gains[place] > 0]
    best.sort(key=lambda at: (-gains[at], not terms[at].endswith(" "), len(terms[at]), terms[at]))
    phrases: list[str] = []
    for term in (terms[place] for place in best):
        phrase = as_phrase(term)
        stem = phrase.removesuffix("*")
        if as_term(phrase) == term and not any(stem in p or p.rstrip("*") in stem for p in phrases):
            phrases.append(phrase)
    return phrases[:_MAX_PHRASES]


def _text_measures(context: ProposalContext) -> Iterator[Formula]:
    for column in _text_columns(context):
        yield from (call(name, column) for name in _TEXT_MEASURES)
        yield from (call("mark_count", column, mark) for mark in _MARKS)


def _word_overlaps(context: ProposalContext) -> Iterator[Formula]:
    for pair in combinations(_text_columns(context)[:_MAX_OVERLAPPING], 2):
        yield call("word_overlap", *pair)


def _list_items(context: ProposalContext) -> Iterator[Formula]:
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
            for item, count in counts.most_common(_MAX_ITEMS):
                if count >= _FEWEST_ROWS:
                    yield call("has_item", Column(name), item, separator)


def _string_columns(context: ProposalContext, *kinds: Kind) -> list[Column]:
    return [each for each in context.columns(*kinds) if context.cache.values(each).dtype == object]


def _text_starts(context: ProposalContext) -> Iterator[Formula]:
    for column in _string_columns(context, Kind.CATEGORY, Kind.TEXT):
        yield from text_parts(context.cache, column)


def _prefixes(context: ProposalContext) -> Iterator[Formula]:
    for column in _string_columns(context, Kind.CATEGORY, Kind.TEXT, Kind.ID):
        yield from (call("prefix", column, length + 1) for length in range(_LONGEST_PREFIX))


# Functions of one number. Trees gain only from those that fold it over.

# Days of a week, months, hours, weeks, degrees, and days of a year.
_PERIODS = (7, 12, 24, 52, 360, 365)
# Those that have no operator of their own, as 2 has `square`.
_EXPONENTS = (-2, -0.5, 0.25, 0.75, 1.5, 2.5, 4)
_MAX_EDGES = 4


def _absolute_values(context: ProposalContext) -> Iterator[Formula]:
    for formula, values in context.numbers():
        if values.min() < 0 < values.max():
            yield call("abs", formula)


def _curves(context: ProposalContext) -> Iterator[Formula]:
    for formula, values in context.numbers():
        yield from _bends(formula, values)
        yield from _hinges(formula, values, is_steady=context.is_steady)
        if period := context.cache.space.understanding.period(formula):
            yield from (*_cycle(formula, period), *_cycle(formula, period / 2))


def _bends(formula: Formula, values: Floats) -> Iterator[Formula]:
    lowest = values.min()
    if lowest > 0:
        yield from (call("log", formula), call("inverse", formula))
    elif lowest == 0:
        yield from (call("log", call("add", formula, 1)), call("above", formula, 0))
    if lowest >= 0:
        yield call("sqrt", formula)
    yield from (call("square", formula), call("cube", formula))


def _hinges(formula: Formula, values: Floats, *, is_steady: bool) -> Iterator[Formula]:
    if is_steady:
        knots = round_knots(values)
    else:
        exact = np.quantile(values, [0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97], method="nearest")
        knots = sorted({rounded(knot, 3) for knot in exact})
    for knot in knots:
        if values.min() < knot < values.max():
            yield call("hinge", formula, knot)


def _cycle(formula: Formula, period: float) -> tuple[Formula, Formula]:
    return call("cycle_sin", formula, period), call("cycle_cos", formula, period)


def _repeating_cycles(context: ProposalContext) -> Iterator[Formula]:
    """Propose sines and cosines of a number that runs through a period, once or many times."""
    for formula, values in context.numbers():
        own = context.cache.space.understanding.period(formula)
        for period in [own] if own else _PERIODS:
            if np.ptp(values) >= period / 2:
                yield from _cycle(formula, period)


def _powers(context: ProposalContext) -> Iterator[Formula]:
    for formula, values in context.numbers():
        for exponent in _EXPONENTS:
            if values.min() >= 0 or exponent % 1 == 0:
                yield call("power", formula, exponent)


def _bins(context: ProposalContext) -> Iterator[Formula]:
    for formula, _ in context.numbers():
        for count in range(1, _MAX_EDGES + 1):
            yield from (call("bin", formula, *edges) for edges in context.cuts(formula, count))


def _cells(context: ProposalContext) -> Iterator[Formula]:
    """Propose round widths that cut a number's range into 2 to 30 cells."""
    for formula, values in context.numbers():
        if span := np.ptp(values):
            scale = 10 ** np.floor(np.log10(span))
            widths = [rounded(scale * share) for share in (0.05, 0.1, 0.2, 0.25, 0.5, 1, 2, 5)]
            yield from (call("cell", formula, w) for w in widths if 2 <= span / w <= 30)


def _fills(context: ProposalContext) -> Iterator[Formula]:
    for formula, values in context.numbers():
        if len(values) < context.cache.rows:
            fills = dict.fromkeys([0, rounded(values.min(), 3), rounded(values.max(), 3)])
            yield from (call("fill", formula, value) for value in fills)


# Groups. The kernel computes their other statistics.

# Beyond this many levels, a tree cannot be expected to tell a key's groups apart by itself.
_FEW_LEVELS = 12
_MAX_CROSS_LEVELS = 30
_MAX_RATED_CLASSES = 3
_MAX_TOTALS = 60


def _strongest_keys(context: ProposalContext) -> list[GroupKey]:
    """List the keys that explain most of the residuals, then the strongest with many levels."""
    count = context.cache.problem.effort.picks
    strong = sorted(context.keys, key=lambda key: -key.unexplained)[:count]
    many_valued = [key for key in context.keys if len(key.parts) == 1 and key.levels > _FEW_LEVELS]
    many_valued = sorted(many_valued, key=lambda key: -max(key.strength))[:count]
    return list(dict.fromkeys(strong + many_valued))


def _key_statistics(context: ProposalContext) -> Iterator[Formula]:
    many_classes = context.cache.data.class_count > 2
    for key in _strongest_keys(context):
        yield call("count", *key.parts)
        if max(key.strength) > thresholds.KEY_STRENGTH:
            if many_classes:
                yield from _rates_of_key(context, key)
            else:
                yield call("target_mean", *key.parts)
        if len(key.parts) == 2 and key.levels <= _MAX_CROSS_LEVELS:
            yield call("cross", *key.parts)


def _rates_of_key(context: ProposalContext, key: GroupKey) -> list[Formula]:
    """Propose the rates of the commonest classes. Of two classes, the second says all."""
    data = context.cache.data
    commonest = np.argsort(-data.truth.sum(axis=0), kind="stable")[:_MAX_RATED_CLASSES]
    codes = commonest if data.class_count > 2 else range(1, data.class_count)
    return [call("class_rate", data.target.classes[code], *key.parts) for code in codes]


def _class_rates(context: ProposalContext) -> Iterator[Formula]:
    return (rate for key in _strongest_keys(context) for rate in _rates_of_key(context, key))


def _group_sums(context: ProposalContext) -> Iterator[Formula]:
    return islice(_applications(OPERATORS["group_sum"], context), _MAX_TOTALS)


# Places

_MAX_PLACES = 3


def _to_landmarks(operator: str, context: ProposalContext) -> Iterator[Formula]:
    """Propose an operator towards where the residual is extreme, and towards random rows."""
    cache = context.cache
    order = np.argsort(context.views[MODEL, 0] + context.views[TARGET, 0], kind="stable")
    spread = np.random.default_rng(cache.problem.seed).permutation(cache.rows)
    for place in cache.space.understanding.places[:_MAX_PLACES]:
        latitude, longitude = (cache.data.columns[name] for name in place)
        for row in np.concatenate([order[:8], order[-16:], spread[:16]]):
            point = round(float(latitude[row]), 2), round(float(longitude[row]), 2)
            if not np.isnan(point).any():
                yield call(operator, *map(Column, place), *point)


def _bearings(context: ProposalContext) -> Iterator[Formula]:
    for start, end in combinations(context.cache.space.understanding.places[:_MAX_PLACES], 2):
        yield call("bearing", *map(Column, (*start, *end)))
    yield from _to_landmarks("bearing", context)


# Conditions

_COMPARISONS = ("above", "at_least", "below", "at_most")
_MAX_BLANK_FLAGS = 50
_MAX_CATEGORIES = 20
_MAX_COMPARED = 12
# A value that is rarer than this gets no flag of its own.
_COMMON = 0.05


def _blank_flags(context: ProposalContext) -> Iterator[Formula]:
    # One-hot, a blank category looks like a rare or an unseen one.
    categories = [Kind.CATEGORY] if context.cache.problem.model.one_hot else []
    columns = context.columns(Kind.NUMBER, Kind.DATE, Kind.BOOLEAN, *categories)
    blank = [column for column in columns if pd.isna(context.cache.values(column)).any()]
    return (call("is_missing", column) for column in blank[:_MAX_BLANK_FLAGS])


def common_values(cache: FormulaCache, operator: str = "one_hot") -> Iterator[Formula]:
    """Propose a flag for each of the commonest values of each category."""
    data = cache.data
    categories = [each for each in data.row_columns if data.kinds[each.name] is Kind.CATEGORY]
    for column in categories[:_MAX_CATEGORIES]:
        counts = pd.Series(cache.values(column)).value_counts()
        common = counts[(counts > _COMMON * counts.sum()) & (counts >= FEWEST_ROWS)].index[
            : 1 if len(counts) == 2 else 4
        ]
        yield from (call(operator, column, value) for value in common)


def _comparisons(context: ProposalContext) -> Iterator[Formula]:
    """Compare each number with the value where the target steps, and with each other number."""
    numbers = [formula for formula, _ in context.numbers(_MAX_COMPARED)]
    steps = [(number, *cut) for number in numbers for cut in context.cuts(number, 1)]
    pairs = [*steps, *combinations(numbers, 2)]
    return (call(comparison, *pair) for pair in pairs for comparison in _COMPARISONS)


def _strongest_flags(context: ProposalContext) -> list[Formula]:
    cache = context.cache
    flags = [each for each in context.pool.formulas if cache.kind(each) is Kind.BOOLEAN]
    flags = list(dict.fromkeys([*flags, *filter(cache.space.allows, common_values(cache))]))
    order = np.argsort(-own_signal(cache, flags, context.views).sum(axis=1), kind="stable")
    return [flags[place] for place in order[:_MAX_COMPARED]]


def _flag_pairs(context: ProposalContext) -> Iterator[Formula]:
    for pair in combinations(_strongest_flags(context), 2):
        yield from (call("and", *pair), call("or", *pair))


def _negated_flag_pairs(context: ProposalContext) -> Iterator[Formula]:
    for first, second in permutations(_strongest_flags(context), 2):
        yield from (call(joint, first, call("not", second)) for joint in ("and", "or"))


# Any operator, on the strongest inputs that fit

_MAX_PER_OPERATOR = 600
_MAX_COMBINATIONS = 20_000


def _applications(operator: Operator, context: ProposalContext) -> Iterator[Formula]:
    """Apply an operator to distinct inputs, the strongest first, unless it needs a constant."""
    cache = context.cache
    if operator.name == "target_mean" and cache.data.class_count > 2:
        return  # the classes' numbers mean nothing
    if operator.family == "fact":
        return  # only the graph can say what it looks up
    singles = [key.parts[0] for key in context.keys if len(key.parts) == 1]
    # Any slot accepts a constant column, but it says nothing, and it may be text.
    columns = (each for each in cache.data.row_columns if cache.kind(each) is not Kind.CONSTANT)
    anything = [*context.pool.formulas, *columns]
    most = int(_MAX_COMBINATIONS ** (1 / len(operator.inputs)))

    def fitting(slot: Slot) -> list[Formula]:
        offered = dict.fromkeys(singles if slot is Slot.KEY else anything)
        return [each for each in offered if slot.accepts(cache.kind(each))][:most]

    choices = list(map(fitting, operator.inputs))
    for places in sorted(product(*(range(len(choice)) for choice in choices)), key=max):
        args = [choice[place] for choice, place in zip(choices, places, strict=True)]
        if len(set(args)) == len(args):
            yield cache.space.understanding.localised(call(operator, *args))


def _of_operators(names: Iterable[str], context: ProposalContext) -> Iterator[Formula]:
    for name in names:
        operator = context.cache.space.operators[name]
        yield from islice(_applications(operator, context), _MAX_PER_OPERATOR)


def _user_operators(context: ProposalContext) -> Iterator[Formula]:
    return _of_operators((n for n in context.cache.space.operators if n not in OPERATORS), context)


# Of two candidates that explain alike, the one proposed earlier is picked.
PROPOSERS = (
    Proposer(lambda context: context.cache.space.windows),
    Proposer(_date_parts),
    Proposer(_date_gaps),
    Proposer(_list_items),
    Proposer(_phrases),
    Proposer(_text_scores),
    Proposer(_text_measures),
    Proposer(_word_overlaps),
    Proposer(_text_starts),
    Proposer(_prefixes, _never, operators=("prefix",)),
    Proposer(_absolute_values),
    Proposer(_curves, lambda model: model.family in ("linear", "smooth"), operators=("hinge",)),
    Proposer(_repeating_cycles, _never, operators=("cycle_sin", "cycle_cos")),
    Proposer(_powers, _never, operators=("power",)),
    Proposer(_bins, _never, operators=("bin",)),
    Proposer(_cells, _never, operators=("cell",)),
    Proposer(_fills, _never, operators=("fill",)),
    Proposer(_key_statistics),
    Proposer(_class_rates, _never, operators=("class_rate",)),
    Proposer(_group_sums, _never, operators=("group_sum",)),
    Proposer(partial(_to_landmarks, "haversine"), operators=("haversine",)),
    Proposer(_bearings, _never, operators=("bearing",)),
    Proposer(_user_operators),
    Proposer(fitted_combinations, lambda model: model.family != "linear"),
    Proposer(_blank_flags, lambda model: not model.takes_blanks),
    Proposer(
        lambda context: common_values(context.cache),
        lambda model: not (model.one_hot or model.takes_categories),
        operators=("one_hot",),
    ),
    Proposer(lambda context: common_values(context.cache, "differs"), _never, ("differs",)),
    Proposer(_comparisons, _never, operators=_COMPARISONS),
    Proposer(_flag_pairs, _never, operators=("and", "or")),
    Proposer(_negated_flag_pairs, _never, operators=("not",)),
)
