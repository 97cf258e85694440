"""Fits that overlap in threads leave the process as they found it, and hide nothing from others."""

import threading
import warnings

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_info, threadpool_limits

from featwright import FeatureSearch

X = np.random.default_rng(0).normal(size=(60, 2))
GATES = {}


class Waiting(Ridge):
    """Warns at every fit, and waits at its gate."""

    def fit(self, X, y):
        reached, opened = GATES[self.alpha]
        reached.set()
        assert opened.wait(60)
        warnings.warn("from the model", stacklevel=1)
        return super().fit(X, y)


def blas_threads():
    return [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]


def test_the_first_to_start_may_be_the_first_to_end():
    GATES.update({alpha: (threading.Event(), threading.Event()) for alpha in (1, 2)})
    searches = [FeatureSearch(Waiting(alpha), max_features=0, validate=False) for alpha in GATES]
    threads = [threading.Thread(target=s.fit, args=(X, X[:, 0] * X[:, 1])) for s in searches]
    with threadpool_limits(2, user_api="blas"), pytest.warns(UserWarning) as heard:
        before = list(warnings.filters), blas_threads()
        for thread, (reached, _) in zip(threads, GATES.values(), strict=True):
            thread.start()
            assert reached.wait(60)
        warnings.warn("during", stacklevel=1)
        for thread, (_, opened) in zip(threads, GATES.values(), strict=True):
            opened.set()
            thread.join()
        warnings.warn("after", stacklevel=1)
        assert (warnings.filters, blas_threads()) == before
    assert [str(each.message) for each in heard] == ["during", "after"]
    assert all(hasattr(search, "plan_") for search in searches)
