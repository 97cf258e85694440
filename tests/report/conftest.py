from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from featwright import FeatureSearch
from featwright.api.fitting import select_features
from featwright.results import Validation


@pytest.fixture(scope="session")
def search():
    """Its names are markup in HTML, in a terminal and in Matplotlib."""
    rng = np.random.default_rng(0)
    top, bottom, other = rng.uniform(1, 5, (3, 500))
    X = pd.DataFrame({"<b>cost</b> $^$": top, "[/red] 面积": bottom, 'id="x" \x1b[2J': other})
    y = pd.Series(top / bottom + rng.normal(0, 0.05, 500), name="<i>rate</i> $_$")
    return FeatureSearch("tree", effort="quick").fit(X, y)


@pytest.fixture(scope="session")
def results(search):
    """A result in each state, with round figures."""
    result = search.result_

    def validated(gain, margin, kept):
        return Validation(
            "RMSE", 2, 2 - gain, gain, gain - margin, gain + margin, kept, gain / 2, 90
        )

    empty = replace(
        result,
        plan=select_features(result.plan, [], [], "validated"),
        features=result.features[:0],
        decomposition=(),
    )
    blank = {name: getattr(result, name)[:0] for name in ("history", "tradeoff", "importance")}
    return {
        "improved": replace(result, validation=validated(0.5, 0.1, True), leaks=("A <leak>.",)),
        "probable": replace(result, validation=validated(0.08, 0.1, True)),
        "refused": replace(empty, validation=validated(0.02, 0.1, False), nearest_miss=("a / b",)),
        "nothing found": replace(empty, validation=validated(0, 0, False)),
        "not validated": replace(result, validation=None),
        "too few rows": replace(empty, validation=None, **blank),
    }
