"""Each loss, against scikit-learn's metrics and against its own derivatives."""

import numpy as np
import pytest
from sklearn.metrics import log_loss, mean_tweedie_deviance

from featwright.search.additive.loss import Loss

LOSSES = [Loss(), Loss(0, 1), Loss(0, 1.4), Loss(0, 2), Loss(2), Loss(4)]
every_loss = pytest.mark.parametrize("loss", LOSSES, ids=str)


def drawn(loss, rows=200):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(rows, 3)), rng.uniform(0.5, 2, rows)
    scores = X @ rng.normal(0, 0.5, (3, loss.outputs))
    means = loss.predictions(scores)
    if loss.classes:
        return X, scores, rng.multinomial(1, means).astype(float), weights
    return X, scores, 50 * rng.gamma(2, means) if loss.power else rng.normal(means), weights


@every_loss
def test_the_deviance(loss):
    _, scores, truth, weights = drawn(loss)
    means = loss.predictions(scores)
    if loss.classes:
        wanted = 2 * log_loss(truth.argmax(axis=1), means, sample_weight=weights)
    else:
        wanted = mean_tweedie_deviance(truth, means, sample_weight=weights, power=loss.power)
    assert loss.deviance(scores, truth, weights) == pytest.approx(wanted * weights.sum())


@every_loss
def test_the_slopes_are_those_of_half_the_deviance(loss):
    _, scores, truth, weights = drawn(loss)
    step = 1e-5 * np.random.default_rng(1).normal(size=scores.shape)
    fall = loss.deviance(scores - step, truth, weights) - loss.deviance(
        scores + step, truth, weights
    )
    assert (loss.near(scores, truth, weights).slopes * step).sum() == pytest.approx(fall / 4, 1e-4)


@every_loss
def test_a_solution_has_slopes_that_just_offset_a_ridge_of_one(loss):
    X, _, truth, weights = drawn(loss)
    start = np.c_[loss.base(truth, weights), np.zeros((loss.outputs, 3))]
    solved, design = loss.solve(X, truth, weights, start), np.c_[np.ones(len(X)), X]
    pulls = loss.near(design @ solved.T, truth, weights).slopes.T @ design
    np.testing.assert_allclose(pulls, solved * [0, 1, 1, 1], atol=0.03)


@every_loss
def test_balanced_predictions_have_the_total_of_the_truth(loss):
    _, scores, truth, weights = drawn(loss)
    balanced = loss.predictions(scores + 0.3 + loss.balance(scores + 0.3, truth, weights))
    np.testing.assert_allclose(weights @ balanced, weights @ truth, rtol=1e-3)


def test_a_class_that_the_rows_lack_is_never_predicted():
    X, _, truth, weights = drawn(Loss(2))
    solved = Loss(3).solve(X, np.insert(truth, 1, 0, axis=1), weights, np.zeros((3, 4)))
    two = Loss(2).solve(X, truth, weights, np.zeros((1, 4)))
    design = np.c_[np.ones(len(X)), X]
    wanted = np.insert(Loss(2).predictions(design @ two.T), 1, 0, axis=1)
    np.testing.assert_allclose(Loss(3).predictions(design @ solved.T), wanted, atol=1e-4)


def test_a_sample_that_keeps_every_event_is_nearly_as_sure_as_all_rows():
    def variance_of_the_base(others, weight):
        truth = np.eye(2)[np.r_[np.ones(100, int), np.zeros(others, int)]]
        weights = np.where(truth[:, 1], 1.0, weight)
        near = Loss(2).near(np.full((len(truth), 1), np.log(100 / 50_000)), truth, weights)
        return near.dispersion / near.weights.sum()

    assert variance_of_the_base(50_000, 1) == pytest.approx(1 / 100 + 1 / 50_000, rel=0.01)
    assert variance_of_the_base(1_000, 50) == pytest.approx(1 / 100 + 1 / 1_000, rel=0.01)
