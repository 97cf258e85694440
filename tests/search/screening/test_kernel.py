"""Each compiled loop against a slow, obvious twin."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata

from featwright.formulas import Column, call, evaluate, fit_states
from featwright.search.screening import kernel
from featwright.search.screening.fused import FUSED, GROUPS


def operands(seed, rows=300):
    """Two numbers with blanks, zeros and ties, and a key."""
    rng = np.random.default_rng(seed)
    numbers = rng.normal(3, 4, (2, rows)).round(seed % 3)
    numbers[rng.random((2, rows)) < 0.1] = np.nan
    return np.vstack([numbers, rng.integers(7, size=rows)]).astype(np.float32)


def computed(fused, table):
    out, right = np.empty(table.shape[1], np.float32), table[2 if fused in GROUPS else 1]
    scratch = np.empty((table.shape[1], 3))
    kernel.compute(fused.code, table[0], right, np.float32(fused.sign), out, scratch)
    return out


def candidate(fused):
    rows = np.array([[fused.code, 0, 2 if fused in GROUPS else 1]], np.int32)
    return rows, np.array([fused.sign], np.float32)


each_operator = pytest.mark.parametrize("fused", FUSED, ids=lambda fused: fused.operator)
seeds = pytest.mark.parametrize("seed", range(3))


@each_operator
@seeds
def test_values_equal_the_operators_own(fused, seed):
    table = operands(seed)
    columns = dict(zip("abk", table.astype(float), strict=True))
    formula = call(fused.operator, Column("a"), Column("k" if fused in GROUPS else "b"))
    expected = evaluate(formula, columns, fit_states([formula], columns))
    np.testing.assert_allclose(computed(fused, table), expected, rtol=1e-5, atol=1e-5)


def test_overflow_is_missing():
    table = np.full((3, 4), 1e20, np.float32)
    multiply = next(fused for fused in FUSED if fused.operator == "multiply")
    assert np.isnan(computed(multiply, table)).all()


@each_operator
@seeds
def test_binned_gains(fused, seed):
    table, bins = operands(seed), (8, 12, 32)[seed]
    residuals = np.random.default_rng(seed).normal(size=(2, 300, kernel.VIEWS)).astype(np.float32)
    gains = np.empty((1, kernel.VIEWS))
    packed = kernel.packed(residuals.transpose(2, 0, 1))
    kernel.binned_gains(table, *candidate(fused), *packed, bins, gains)

    values = computed(fused, table)
    sample = values[np.arange(kernel.SAMPLE) * len(values) // kernel.SAMPLE]
    sample = np.sort(sample[~np.isnan(sample)])
    edges = sample[np.arange(1, bins) * len(sample) // bins]
    binned = np.where(np.isnan(values), bins, np.searchsorted(edges, values))
    groups = [pd.DataFrame(component.astype(float)).groupby(binned) for component in residuals]
    expected = sum((g.sum() ** 2 / g.count()).sum() - (g.ngroups - 1) for g in groups)
    np.testing.assert_allclose(gains[0], expected, atol=1e-4)


@pytest.mark.parametrize("fused", [f for f in FUSED if f.code != kernel.ADD and f not in GROUPS])
def test_linear_gains(fused):
    table = np.random.default_rng(0).uniform(1, 5, (3, 300)).astype(np.float32)
    design = np.c_[np.ones(300), table[0], table[1]].astype(float)

    def left_by(X, y):
        return y - X @ np.linalg.lstsq(X, y, rcond=None)[0]

    residual = left_by(design, np.sin(table[0] * table[1]))
    gains = np.empty(1)
    kernel.linear_gains(table, *candidate(fused), residual[None].astype(np.float32), gains)
    after = left_by(np.c_[design, computed(fused, table)], residual)
    assert gains[0] == pytest.approx(residual @ residual - after @ after, rel=1e-3)


@seeds
def test_rank_positions(seed):
    values = operands(seed)[0].astype(float)
    positions = np.empty(len(values), np.float32)
    kernel.rank_positions(values, np.argsort(values), 8, positions)
    expected = (rankdata(values, nan_policy="omit") - 0.5) / np.isfinite(values).sum() * 8
    np.testing.assert_allclose(positions, np.nan_to_num(expected, nan=8), rtol=1e-6)


def test_fit_segments():
    rng = np.random.default_rng(0)
    positions = rng.uniform(0, 4, 200).astype(np.float32)
    residual = (np.sin(3 * positions) + rng.normal(size=200)).astype(np.float32)
    steps = positions.astype(int)[:, None] == np.arange(4)
    design = np.c_[steps, steps * positions[:, None]].astype(float)
    fitted = design @ np.linalg.lstsq(design, residual, rcond=None)[0]
    left = residual.copy()
    assert kernel.fit_segments(positions, left, True) == pytest.approx(fitted @ fitted - 7, 1e-4)
    np.testing.assert_allclose(left, residual - fitted, atol=1e-4)
