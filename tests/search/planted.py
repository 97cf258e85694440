"""Tables whose right answer is known."""

import numpy as np
import pandas as pd

from featwright import FeatureSearch


def ratio_table(rows=400, noise_columns=2, seed=0, noise=0.15):
    rng = np.random.default_rng(seed)
    names = ["a", "b", *(f"n{index}" for index in range(noise_columns))]
    X = pd.DataFrame(rng.uniform(1, 5, (rows, len(names))), columns=names)
    return X, X["a"] / X["b"] + rng.normal(0, noise, rows)


def shop_table(rows=900, shops=60, seed=0):
    """Each shop has its own level of the target."""
    rng = np.random.default_rng(seed)
    shop = rng.integers(shops, size=rows)
    X = pd.DataFrame({"shop": [f"s{code}" for code in shop], "x": rng.normal(size=rows)})
    return X, pd.Series(rng.normal(size=shops)[shop] + rng.normal(0, 0.5, rows))


def quick(*args, **settings):
    return FeatureSearch(*args, **{"effort": "quick", "knowledge": False} | settings)


def formulas(search):
    return list(search.features_["formula"])
