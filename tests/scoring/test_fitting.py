import numpy as np

from featwright.formulas import Target
from featwright.scoring.fitting import Matrices, fit_and_predict
from featwright.scoring.models import resolve_model


def test_near_copies_whose_weights_cancel_do_not_look_important():
    strong, shared, gap = np.random.default_rng(0).normal(size=(3, 2000))
    X = np.column_stack([strong, shared, shared + 0.05 * gap])
    model = resolve_model("linear", classify=False, rows=2000, seed=0, raw_input=False)
    matrices = Matrices(X, X[:1], owners=(0, 1, 2), categorical=())
    _, importance = fit_and_predict(model, matrices, Target(strong + 0.2 * gap))
    assert importance.argmax() == 0
