"""Operators on categories: new categories from old ones, and statistics of each group of rows."""

from functools import partial

import numpy as np

from featwright.errors import InputError
from featwright.formulas.evaluation import Target
from featwright.formulas.lookup import Lookup, first_rows, group_codes
from featwright.formulas.operator import Operator, Slot, SqlInput
from featwright.formulas.words import as_text, constant_text, text_sql
from featwright.kinds import Floats, Indices, Kind, Values

_category = partial(Operator, output=Kind.CATEGORY, unit="none", family="category")
_of_group = partial(
    Operator, inputs=(Slot.NUMBER, Slot.KEY), repeats=2, sql="{lookup}", family="group"
)
_of_target = partial(Operator, repeats=2, uses_target=True, sql="{lookup}", family="target")


def cross(first: Values, second: Values) -> list[str | None]:
    pairs = zip(as_text(first), as_text(second), strict=True)
    return [None if a is None or b is None else f"{a} & {b}" for a, b in pairs]


def first_word(text: Values) -> list[str | None]:
    return [None if cell is None else cell.partition(" ")[0] for cell in as_text(text)]


def prefix(text: Values, length: float) -> list[str | None]:
    return [None if cell is None else cell[: max(int(length), 1)] for cell in as_text(text)]


def _cross_sql(first: SqlInput, second: SqlInput) -> str:
    return f"{text_sql(first)} || ' & ' || {text_sql(second)}"


def _first_word_sql(key: SqlInput) -> str:
    return f"SUBSTRING({text_sql(key)}, 1, STRPOS({text_sql(key)} || ' ', ' ') - 1)"


def _prefix_sql(key: SqlInput, length: SqlInput) -> str:
    return f"SUBSTRING({text_sql(key)}, 1, {min(max(int(length.value), 1), 10**9)})"


def _lookup(keys: tuple[Values, ...], codes: Indices, values: Floats, default: float) -> Lookup:
    rows = first_rows(codes)
    filled = np.where(np.isfinite(values), values, default)
    return Lookup(tuple(key[rows] for key in keys), filled, float(default))


def _totals(x: Floats, codes: Indices) -> tuple[Values, Values]:
    """Return each group's sum, and its number of values that are not blank."""
    present = ~np.isnan(x)
    return np.bincount(codes, np.where(present, x, 0.0)), np.bincount(codes, present)


def _fit_mean(x: Floats, *keys: Values) -> Lookup:
    codes = group_codes(keys)
    sums, counts = _totals(x, codes)
    return _lookup(keys, codes, sums / counts, sums.sum() / counts.sum())


def _fit_sum(x: Floats, *keys: Values) -> Lookup:
    codes = group_codes(keys)
    return _lookup(keys, codes, _totals(x, codes)[0], np.nan)


def _fit_spread(x: Floats, *keys: Values) -> Lookup:
    codes = group_codes(keys)
    sums, counts = _totals(x, codes)
    squares, _ = _totals(np.square(x - (sums / counts)[codes]), codes)
    return _lookup(keys, codes, np.sqrt(squares / counts), np.nan)


def _fit_count(*keys: Values) -> Lookup:
    codes = group_codes(keys)
    return _lookup(keys, codes, np.bincount(codes).astype(np.float64), 0.0)


def _shrunk_means(y: Floats, weights: Floats | None, keys: tuple[Values, ...]) -> Lookup:
    """Fit group means, pulled to the overall mean by as much as chance could explain them."""
    codes = group_codes(keys)
    weights = np.ones(len(y)) if weights is None else weights / weights.mean()
    prior = np.average(y, weights=weights)
    counts, sums = np.bincount(codes, weights), np.bincount(codes, weights * (y - prior))
    variance = np.average(np.square(y - prior), weights=weights)
    between = (np.nansum(sums**2 / counts) - len(counts) * variance) / len(y)
    prior_rows = np.clip(variance / between - 1, 1.0, 30.0) if between > 0 else 30.0
    return _lookup(keys, codes, prior + sums / (counts + prior_rows), prior)


def _fit_target_mean(*keys: Values, target: Target) -> Lookup:
    return _shrunk_means(target.values, target.weights, keys)


def is_of_class(label: str | float, target: Target, operator: str) -> Floats:
    name = constant_text(label)
    if name not in target.classes:
        raise InputError(f"{operator} names {name!r}, but the classes are {list(target.classes)}.")
    return (target.values == target.classes.index(name)).astype(np.float64)


def _fit_class_rate(label: str | float, *keys: Values, target: Target) -> Lookup:
    return _shrunk_means(is_of_class(label, target, "class_rate"), target.weights, keys)


def by_keys(lookup: Lookup, *keys: Values) -> Floats:
    return lookup(*keys)


def group_value(lookup: Lookup, _: object, *keys: Values) -> Floats:
    return lookup(*keys)


def group_deviation(means: Lookup, x: Floats, *keys: Values) -> Floats:
    return x - means(*keys)


def group_ratio(means: Lookup, x: Floats, *keys: Values) -> Floats:
    return x / means(*keys)


OPERATORS = (
    _category(
        "cross",
        cross,
        inputs=(Slot.KEY, Slot.KEY),
        sql=_cross_sql,
        wording="the combination of {0} and {1}",
        label="{0}_x_{1}",
        interpretability=0.85,
        concept="Cross",
        commutative=True,
    ),
    _category(
        "first_word",
        first_word,
        inputs=(Slot.TEXT,),
        sql=_first_word_sql,
        wording="the first word of {0}",
        label="{0}_first_word",
        interpretability=0.9,
        concept="TextPart",
    ),
    _category(
        "prefix",
        prefix,
        inputs=(Slot.TEXT, Slot.CONSTANT),
        sql=_prefix_sql,
        wording="the start of {0}, to length {1}",
        label="{0}_prefix_{1}",
        interpretability=0.9,
        concept="TextPart",
    ),
    _of_group(
        "count",
        by_keys,
        inputs=(Slot.KEY,),
        fit=_fit_count,
        grows=True,
        wording="the number of training rows with the same {rest}",
        label="count_by_{rest}",
        unit="none",
        interpretability=0.9,
        concept="AggregationCount",
        commutative=True,
    ),
    _of_group(
        "group_mean",
        group_value,
        fit=_fit_mean,
        wording="the mean of {0} among rows with the same {rest}",
        label="mean_{0}_by_{rest}",
        unit="first",
        interpretability=0.85,
        concept="AggregationMean",
    ),
    _of_group(
        "group_sum",
        group_value,
        fit=_fit_sum,
        grows=True,
        wording="the total of {0} over training rows with the same {rest}",
        label="total_{0}_by_{rest}",
        unit="first",
        interpretability=0.8,
        concept="AggregationSum",
    ),
    _of_group(
        "group_spread",
        group_value,
        fit=_fit_spread,
        wording="the standard deviation of {0} among rows with the same {rest}",
        label="spread_{0}_by_{rest}",
        unit="first",
        concept="AggregationSpread",
    ),
    _of_group(
        "group_deviation",
        group_deviation,
        fit=_fit_mean,
        sql="{0} - {lookup}",
        wording="{0} minus its mean among rows with the same {rest}",
        label="{0}_vs_{rest}_mean",
        unit="first",
        interpretability=0.8,
        concept="AggregationMean",
    ),
    _of_group(
        "group_ratio",
        group_ratio,
        fit=_fit_mean,
        sql="{0} / NULLIF({lookup}, 0)",
        wording="{0} relative to its mean among rows with the same {rest}",
        label="{0}_per_{rest}_mean",
        unit="none",
        interpretability=0.8,
        concept="AggregationMean",
    ),
    _of_target(
        "target_mean",
        by_keys,
        inputs=(Slot.KEY,),
        fit=_fit_target_mean,
        wording="the usual target among rows with the same {rest}",
        label="target_by_{rest}",
        interpretability=0.8,
        concept="TargetEncoding",
        commutative=True,
    ),
    _of_target(
        "class_rate",
        group_value,
        inputs=(Slot.LITERAL, Slot.KEY),
        fit=_fit_class_rate,
        wording="the share of class {0} among rows with the same {rest}",
        label="rate_{0}_by_{rest}",
        unit="none",
        interpretability=0.8,
        concept="TargetEncoding",
    ),
)
