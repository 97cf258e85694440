"""LightGBM cut down for the many small fits of a search."""

from typing import Any, Self

import lightgbm
import numpy as np
from sklearn.base import BaseEstimator

from featwright.kinds import Floats


class DraftBooster(BaseEstimator):
    """A few large steps on coarse bins: it ranks features as the full model does, far sooner."""

    def __init__(self, *, classify: bool, leaves: int, leaf_rows: int, seed: int) -> None:
        self.classify, self.leaves, self.leaf_rows, self.seed = classify, leaves, leaf_rows, seed

    def fit(
        self, X: Floats, y: Any, sample_weight: Any = None, categorical_feature: Any = "auto"
    ) -> Self:
        classes = int(y.max()) + 1 if self.classify else 0
        settings = {
            "objective": "multiclass" if classes > 2 else "binary" if classes else "regression",
            "num_class": classes if classes > 2 else 1,
            "learning_rate": 0.2,
            "num_leaves": self.leaves,
            "min_data_in_leaf": self.leaf_rows,
            "feature_fraction": 0.8,
            "max_bin": 63,
            "bin_construct_sample_cnt": 200_000 if categorical_feature != "auto" else 2000,
            "force_col_wise": True,
            "num_threads": 1,
            "seed": self.seed,
            "verbose": -1,
        }
        rows = lightgbm.Dataset(X, y, weight=sample_weight, categorical_feature=categorical_feature)
        rounds = 40 if classes < 6 else 20
        self.booster_ = lightgbm.train(settings, rows, rounds, keep_training_booster=True)
        self.feature_importances_ = self.booster_.feature_importance("gain")
        return self

    def predict(self, X: Floats) -> Any:
        return self.booster_.predict(X, num_threads=1)

    def predict_proba(self, X: Floats) -> Floats:
        chances = self.predict(X)
        return chances if chances.ndim == 2 else np.column_stack([1 - chances, chances])
