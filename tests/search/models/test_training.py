from dataclasses import replace

import numpy as np
import pytest

from featwright.formulas import Target
from featwright.search.dataset import Dataset, Matrices
from featwright.search.models.model import resolve_model, wants_one_hot
from featwright.search.models.named import NAMED_MODELS
from featwright.search.models.training import fit_and_predict


def test_near_copies_whose_weights_cancel_do_not_look_important():
    strong, shared, gap = np.random.default_rng(0).normal(size=(3, 2000))
    X = np.column_stack([strong, shared, shared + 0.05 * gap])
    target = Target(strong + 0.2 * gap)
    model = resolve_model("linear", Dataset({}, {}, target))
    matrices = Matrices(X, X[:1], owners=(0, 1, 2), names=("a", "b", "c"))
    assert fit_and_predict(model, matrices, target)[1].argmax() == 0


@pytest.mark.parametrize("name", NAMED_MODELS)
def test_each_named_models_record_agrees_with_its_estimator(name):
    if name in ("xgboost", "catboost"):
        pytest.importorskip(name)
    model = resolve_model(name, Dataset({}, {}, Target(np.arange(100.0))))
    assert model.one_hot == wants_one_hot(name)


def test_a_poisson_model_leans_on_its_driver_and_not_on_weights_that_cancel():
    rng = np.random.default_rng(0)
    driver, noise = rng.normal(size=6000), rng.integers(1, 8, 6000)
    X = np.column_stack([driver, noise, np.maximum(noise - 2, 0)])
    target = Target(rng.poisson(0.02 * np.exp(0.7 * driver) * (noise > 1)) * 1.0)
    model = resolve_model("linear", Dataset({}, {}, target), power=1)
    matrices = Matrices(X, X[:1], owners=(0, 1, 2), names=("a", "b", "c"))
    shares = fit_and_predict(model, matrices, target)[1]
    scores = np.log(fit_and_predict(model, replace(matrices, test=X), target)[0])
    assert shares[0] == pytest.approx(np.corrcoef(driver, scores[:, 0])[0, 1] ** 2, abs=0.02)


@pytest.mark.parametrize("name", ["linear", "svm"])
def test_a_category_and_the_rows_weights_count_in_full(name):
    rng = np.random.default_rng(0)
    flag, number, idle = rng.random(600) < 0.5, *rng.normal(size=(2, 600))
    counts = np.arange(600) < 400
    # The last column varies only on the rows that hardly count.
    X = np.column_stack([flag, ~flag, number, np.where(counts, 0, 5 * idle)])
    target = Target(4 * flag + number + X[:, 3], weights=np.where(counts, 1, 1e-3))
    model = resolve_model(name, Dataset({}, {}, target))
    matrices = Matrices(X, X[:1], (0, 0, 1, 2), ("k", "k", "x", "z"), categorical=(0, 1))
    shares = fit_and_predict(model, matrices, target)[1]
    assert shares[:2].sum() > 0.55 and shares[3] < 0.02
