"""Counts, amounts, exposure and weights, as an insurer has them."""

import numpy as np
import pandas as pd
import pytest
from api.readable.books import classifier, formulas, policies, regressor

X, YEARS, RATE = policies()
RNG = np.random.default_rng(1)
CLAIMS = RNG.poisson(RATE * YEARS)
# The sum of so many claims, each with a mean of 1,000.
PAID = RNG.gamma(2.0 * CLAIMS, 500)
TOTALS = {
    "poisson": (CLAIMS, RATE),
    "gamma": (RNG.gamma(3 * YEARS, 1000 * RATE / 3), 1000 * RATE),
    "tweedie": (PAID, 1000 * RATE),
}


def distance(rates, truth):
    return np.sqrt(np.mean(np.log(rates / truth) ** 2))


@pytest.mark.parametrize("loss", TOTALS)
def test_known_rates_are_recovered_and_balance_in_any_unit(loss):
    y, truth = TOTALS[loss]
    model = regressor(loss=loss, operators=[]).fit(X, y, exposure=YEARS)
    rates = model.predict(X)
    assert model.link_ == "log" and sorted(formulas(model)) == ["area", "power"]
    assert distance(rates, truth) < 0.08
    assert model.predict(X, exposure=YEARS).sum() == pytest.approx(y.sum(), rel=1e-5)
    np.testing.assert_allclose(model.explain(X).sum(axis=1), np.log(rates))
    for unit, of_exposure in ((1e-12, 1), (1e12, 365)):
        scaled = regressor(loss=loss, operators=[]).fit(X, y * unit, exposure=YEARS * of_exposure)
        np.testing.assert_allclose(scaled.predict(X) * of_exposure / unit, rates, rtol=2e-3)


def test_squared_loss_does_not_depend_on_the_unit_or_the_origin():
    y = np.log(RATE) + RNG.normal(0, 0.3, len(X))
    plain = regressor(operators=[]).fit(X, y).predict(X)
    for unit, origin in ((1e-15, 0), (1e30, 0), (1, -1e7)):
        moved = regressor(operators=[]).fit(X, y * unit + origin).predict(X)
        np.testing.assert_allclose((moved - origin) / unit, plain, atol=2e-3)


def test_exposure_is_a_weight_on_the_rate():
    weights = RNG.integers(1, 4, len(X))
    exposed = regressor(loss="poisson", operators=[]).fit(X, CLAIMS, weights, exposure=YEARS)
    weighted = regressor(loss="poisson", operators=[]).fit(X, CLAIMS / YEARS, weights * YEARS)
    np.testing.assert_allclose(exposed.predict(X), weighted.predict(X))
    assert weights @ exposed.predict(X, exposure=YEARS) == pytest.approx(weights @ CLAIMS, rel=1e-5)


def test_weights_undo_a_sample_of_the_good_loans():
    chance = RATE / (4 + RATE)
    bad = RNG.random(len(X)) < chance
    drawn = bad | (RNG.random(len(X)) < 0.3)
    model = classifier(operators=[]).fit(X[drawn], bad[drawn], np.where(bad, 1, 1 / 0.3)[drawn])
    assert np.abs(model.predict_proba(X)[:, 1] - chance).mean() < 0.025


def test_a_tariff_of_cells_is_fitted_as_its_policies_are():
    cells = X.assign(power=X["power"] // 16, years=YEARS, claims=CLAIMS)
    cells = cells.groupby(["power", "area"], as_index=False)[["years", "claims"]].sum()
    model = regressor(loss="poisson", operators=[])
    model.fit(cells[["power", "area"]], cells["claims"], exposure=cells["years"])
    assert distance(model.predict(X.assign(power=X["power"] // 16)), RATE) < 0.12


def test_rows_with_no_exposure_are_left_out():
    years, claims = YEARS.mask(X.index < 500, 0), np.where(X.index < 500, 0, CLAIMS)
    model = regressor(loss="poisson", operators=[]).fit(X, claims, exposure=years)
    assert model.result_.rows == len(X) - 500 and distance(model.predict(X), RATE) < 0.08


@pytest.mark.parametrize("link", ["identity", "log"])
def test_the_link_follows_whether_effects_add_or_multiply(link):
    mean = 10 * RATE if link == "log" else 10 + 3 * np.log(RATE)
    y = pd.Series(mean * RNG.lognormal(0, 0.05, len(X)))
    assert regressor(operators=[]).fit(X[:800], y[:800]).link_ == link
