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
