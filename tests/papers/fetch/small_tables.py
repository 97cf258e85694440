import numpy as np
import pandas as pd

from featwright import FeatureSearch
from featwright.api.settings import Settings
from featwright.api.setup import prepare
from featwright.papers.fetch.environment import Environment
from featwright.search.monitor import Monitor


def product_table(rows=200, columns=5, seed=0):
    """The target is x0 * x1, and neither says anything of it alone."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    return X, X["x0"] * X["x1"] + rng.normal(0, 0.3, rows)


def quick_search(**settings):
    defaults = {"model": "tree", "cv": 2, "knowledge": False, "validate": False}
    return FeatureSearch(**defaults | settings)


def problem_of(X, y, **settings):
    given = Settings(**quick_search(**settings).get_params(deep=False))
    return prepare(given, X, y, None, None).problem


def environment_of(X, y, **settings):
    return Environment(problem_of(X, y, **settings), Monitor())
