"""LightGBM as a careful user runs it: for as many rounds as rows held back from it improve."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from featwright.formulas import Split
from featwright.kinds import Floats
from featwright.search.parallel import on_threads

if TYPE_CHECKING:
    import lightgbm

# Small trees suit a smooth or noisy target, and large ones a target full of interactions.
_LEAVES = (40, 6)
# One booster with longer steps. It still has a choice, or features could stand in for small trees.
HASTY = {"leaves": (24, 4), "rate": 0.25, "most": 1}
# Beyond this many columns, looking for cuts among fine bins would take most of the time.
_WIDE = 60
_MOST_ROUNDS, _PATIENCE, _CHECK_EVERY = 700, 15, 5


@dataclass
class Booster:
    """The mean of one booster for each split of the rows into those fitted and those watched.

    The first split chooses the size of the trees.

    Attributes:
        objective: LightGBM's settings for the loss of a regression, or None for classes.
        threads: How many of the boosters grow at once. Each has one thread, so results repeat.
        leaves: The sizes to choose from.
        most: How many of the splits get a booster, if not all.
    """

    objective: dict[str, Any] | None
    leaf_rows: int
    rate: float
    seed: int = 0
    threads: int = 1
    leaves: tuple[int, ...] = _LEAVES
    most: int | None = None
    boosters_: list["lightgbm.Booster"] = field(default_factory=list, repr=False)

    def fit(
        self,
        X: Floats,
        y: Any,
        stops: Sequence[Split],
        sample_weight: Floats | None = None,
        categorical_feature: Sequence[int] = (),
    ) -> Self:
        import lightgbm

        settings = self._settings(y) | {"max_bin": 255 if X.shape[1] <= _WIDE else 63}
        rows = lightgbm.Dataset(
            X, y, weight=sample_weight, categorical_feature=[*categorical_feature], params=settings
        ).construct()

        def train(leaves: int, split: Split) -> tuple[float, int, lightgbm.Booster]:
            fitted, watched = (rows.subset(part.tolist()) for part in split)
            booster = lightgbm.Booster(settings | {"num_leaves": leaves}, fitted)
            return self._boost(booster.add_valid(watched, "watched")), leaves, booster

        sizes = on_threads((partial(train, size, stops[0]) for size in self.leaves), self.threads)
        _, leaves, first = min(sizes, key=lambda trained: trained[0])
        rest = stops[1 : self.most]
        others = on_threads((partial(train, leaves, stop) for stop in rest), self.threads)
        self.boosters_ = [first, *(booster for _, _, booster in others)]
        return self

    @property
    def feature_importances_(self) -> Floats:
        return np.sum([each.feature_importance("gain") for each in self.boosters_], axis=0)

    def predict(self, X: Floats, **options: Any) -> Floats:
        return np.mean([each.predict(X, num_threads=1, **options) for each in self.boosters_], 0)

    def predict_proba(self, X: Floats) -> Floats:
        chances = self.predict(X)
        return chances if chances.ndim == 2 else np.column_stack([1 - chances, chances])

    def _settings(self, y: Any) -> dict[str, Any]:
        classes = 0 if self.objective else int(y.max()) + 1
        by_class = {"objective": "multiclass", "num_class": classes}
        return {
            **(self.objective or (by_class if classes > 2 else {"objective": "binary"})),
            "learning_rate": self.rate,
            "min_data_in_leaf": self.leaf_rows,
            "feature_fraction": 0.7,
            "force_col_wise": True,
            "num_threads": 1,
            "seed": self.seed,
            "verbose": -1,
        }

    def _boost(self, booster: "lightgbm.Booster") -> float:
        """Its least loss. `lightgbm.train` would score every round, which is slow on few rows."""
        least = math.inf
        # Each class has trees of its own.
        most = max(3 * _MOST_ROUNDS // max(booster.num_model_per_iteration(), 3), _PATIENCE)
        for rounds in range(_CHECK_EVERY, most + 1, _CHECK_EVERY):
            for _ in range(_CHECK_EVERY):
                booster.update()
            if (loss := booster.eval_valid()[0][2]) < least:
                least, booster.best_iteration = loss, rounds
            if rounds - booster.best_iteration >= _PATIENCE:
                break
        return least
