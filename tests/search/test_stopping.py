import numpy as np
import pandas as pd
import pytest

from featwright import FeatureSearch


@pytest.mark.parametrize(("rows", "judged"), [(160, 160), (800, 200)])
def test_a_clear_gain_ends_validation_only_on_enough_rows(rows, judged):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-2, 2, (rows, 3)), columns=list("abc"))
    y = X["a"] * X["b"] + rng.normal(0, 0.4, rows)
    search = FeatureSearch("linear", max_order=1, knowledge=False).fit(X, y)
    assert search.validation_.kept
    assert search.validation_.rows == judged
