"""The evidence for a term, against the marginal likelihood written out over all the rows."""

from itertools import combinations

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from featwright.search.additive.basis import basis_of
from featwright.search.additive.loss import Loss
from featwright.search.additive.regression import Rows, fit_additive, parts_of, spans_of
from featwright.search.terms.evidence import EvidenceStepwise, Screen, penalties_for

ROWS, NOISE = 120, 0.25
RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, (ROWS, 3))
# Curves, a flag and a table have different widths. The last is a noisy copy of the first.
INPUTS = [*X.T, 1.0 * (X[:, 2] > 0), 1.0 * RNG.integers(12, size=ROWS)]
INPUTS.append(X[:, 0] + RNG.normal(0, 0.3, ROWS))
BASES = [basis_of(each, is_table=place in (3, 4)) for place, each in enumerate(INPUTS)]
COLUMNS = [basis(each) for basis, each in zip(BASES, INPUTS, strict=True)]
Y = 2 * X[:, 0] + np.cos(3 * X[:, 1]) + INPUTS[4] % 2 + RNG.normal(0, NOISE**0.5, ROWS)
PENALTIES = np.geomspace(0.01, 30, 5)


def likelihood(y, chosen, weights=1.0, noise=NOISE):
    """With a normal prior on each (columns, penalty), and a very wide one on the intercept."""
    covariance = np.eye(ROWS) / weights + 1e4
    covariance += sum(columns @ columns.T / penalty for columns, penalty in chosen)
    return multivariate_normal(cov=noise * covariance).logpdf(y)


def worth(chosen, ys=(Y,)):
    return sum(likelihood(y, [(COLUMNS[term], p) for term, p in chosen.items()]) for y in ys)


def stepwise(ys=(Y,), **settings):
    design, count = np.hstack([np.ones((ROWS, 1)), *COLUMNS]), len(COLUMNS)
    usual = {"prices": np.ones(count), "rivals": np.eye(count, dtype=bool), "most": count}
    return EvidenceStepwise(
        gram=np.array([design.T @ design] * len(ys)),
        moments=np.array(ys) @ design,
        spans=spans_of(BASES),
        penalties=PENALTIES,
        dispersion=NOISE,
        **usual | settings,
    )


@pytest.mark.parametrize("ys", [(Y,), (Y, Y[::-1])], ids=["one output", "two"])
@pytest.mark.parametrize("chosen", [{}, {0: 0.5, 4: 3.0}])
def test_a_merit_is_the_rise_in_marginal_likelihood_less_the_price(chosen, ys):
    merits, penalties = stepwise(ys).merits(chosen)
    assert (merits[list(chosen)] == -np.inf).all()
    for term in set(range(len(COLUMNS))) - set(chosen):
        rises = [worth(chosen | {term: each}, ys) - worth(chosen, ys) for each in PENALTIES]
        assert merits[term] == pytest.approx(max(rises) - 1, abs=0.01)
        assert penalties[term] == PENALTIES[np.argmax(rises)]


def test_the_screen_measures_the_same_beside_a_fitted_model():
    weights = RNG.uniform(0.5, 1.5, ROWS)
    fit = fit_additive(COLUMNS[:1], parts_of(BASES[:1]), Rows(Y[:, None], weights), Loss())
    near = fit.quadratic()
    had = [(COLUMNS[0][:, [at]], penalty) for at, penalty in enumerate(fit.penalties[1:])]
    before = likelihood(Y, had, weights, near.dispersion)
    for columns in COLUMNS[1:]:
        after = [
            likelihood(Y, [*had, (columns, penalty)], weights, near.dispersion)
            for penalty in penalties_for(near, np.inf)
        ]
        assert Screen(fit)(columns) == pytest.approx(max(after) - before, abs=0.02)


@pytest.mark.parametrize("start", [(), (5, 2)])
def test_the_choice_is_the_best_of_all_subsets(start):
    subsets = [set(each) for size in range(5) for each in combinations(range(6), size)]
    best = max(subsets, key=lambda each: worth(dict.fromkeys(each, 1.0)) - 3 * len(each))
    assert set(stepwise(prices=np.full(6, 3.0)).choose(start)) == best == {0, 1, 4}


def test_the_ceiling_the_kept_terms_and_rivals_are_respected():
    assert set(stepwise(most=2, kept=[2]).choose()) == {0, 2}
    rivals = np.eye(6, dtype=bool)
    rivals[0, 1] = rivals[1, 0] = True
    assert 1 not in stepwise(rivals=rivals).choose()
