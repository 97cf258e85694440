"""Build the models that users choose by name.

To add one, write a function that builds its estimator, and give it a record in `NAMED_MODELS`.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV, TweedieRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from featwright.errors import import_extra
from featwright.formulas import Split
from featwright.kinds import Floats
from featwright.search.additive.estimator import AdditiveModel
from featwright.search.parallel import on_threads
from featwright.search.surrogates.booster import SurrogateBooster

if TYPE_CHECKING:
    import lightgbm

# Small trees suit a smooth or noisy target, and large ones a target full of interactions.
_LIGHTGBM_LEAVES = (40, 6)
# One booster with longer steps. It keeps two sizes, or features could stand in for small trees.
QUICK_BOOSTER = {"leaves": (24, 4), "rate": 0.25, "most": 1}
# Beyond this many columns, looking for cuts among fine bins would take most of the time.
_WIDE = 60
_LIGHTGBM_ROUNDS, _LIGHTGBM_PATIENCE, _CHECK_EVERY = 700, 15, 5
_SMALL_TABLE = 2000
_MOST_ROUNDS, _PATIENCE = 1000, 20
_RATE, _LIGHTGBM_RATE, _SURROGATE_RATE = 0.1, 0.15, 0.25
RIDGE_PENALTIES = np.logspace(-2, 3, 6)


@dataclass(frozen=True)
class ModelSpec:
    """What a named model is built for. `power` is Tweedie's, if the metric is such a deviance."""

    classify: bool
    rows: int
    seed: int
    power: float | None

    @property
    def is_small(self) -> bool:
        return self.rows <= _SMALL_TABLE

    @property
    def leaf_rows(self) -> int:
        return int(np.clip(self.rows // 15, 2, 10))

    def loss(self, squared: str, poisson: str, tweedie: str, gamma: str) -> str:
        """Choose among a library's own names for the losses of a regression."""
        if not self.power:
            return squared
        return poisson if self.power <= 1 else tweedie if self.power < 2 else gamma


@dataclass(frozen=True)
class NamedModel:
    """How to build the estimator that a name stands for.

    Attributes:
        surrogate: Builds a faster stand-in for the many fits of a search.
        is_trees: If not, it is given categories one-hot.
    """

    build: Callable[[ModelSpec], Any]
    surrogate: Callable[[ModelSpec], Any] | None = None
    is_trees: bool = True


def _lightgbm(spec: ModelSpec) -> Any:
    objective: dict[str, Any] = {"objective": spec.loss("l2", "poisson", "tweedie", "gamma")}
    if objective["objective"] == "tweedie":
        objective["tweedie_variance_power"] = spec.power
    return Booster(None if spec.classify else objective, spec.leaf_rows, _LIGHTGBM_RATE, spec.seed)


def _lightgbm_surrogate(spec: ModelSpec) -> Any:
    leaves, rate = (16, 0.15) if spec.is_small else (24, 0.22)
    return SurrogateBooster(leaves, spec.leaf_rows, rate, spec.power, spec.seed)


def _xgboost(spec: ModelSpec, rate: float = _RATE) -> Any:
    xgboost = import_extra("xgboost", "xgboost")
    settings: dict[str, Any] = {}
    if not spec.classify:
        loss = spec.loss("reg:squarederror", "count:poisson", "reg:tweedie", "reg:gamma")
        settings = {"objective": loss}
        if loss == "reg:tweedie":
            settings["tweedie_variance_power"] = spec.power
    return (xgboost.XGBClassifier if spec.classify else xgboost.XGBRegressor)(
        n_estimators=_MOST_ROUNDS,
        early_stopping_rounds=round(_PATIENCE * _RATE / rate),
        learning_rate=rate,
        max_depth=4 if spec.is_small else 6,
        max_bin=128,
        enable_categorical=True,
        n_jobs=1,
        **settings,
    )


def _catboost(spec: ModelSpec, rate: float = _RATE) -> Any:
    catboost = import_extra("catboost", "catboost")
    tweedie = f"Tweedie:variance_power={min(spec.power or 0, 1.99)}"  # it has no gamma loss
    loss = None if spec.classify else spec.loss("RMSE", "Poisson", tweedie, tweedie)
    return (catboost.CatBoostClassifier if spec.classify else catboost.CatBoostRegressor)(
        iterations=round(_MOST_ROUNDS * (_RATE / rate) ** 2),
        early_stopping_rounds=round(_PATIENCE * _RATE / rate),
        learning_rate=rate,
        loss_function=loss,
        depth=4 if spec.is_small else 6,
        border_count=64,
        max_ctr_complexity=1,
        thread_count=1,
        verbose=0,
        allow_writing_files=False,
    )


def _criterion(spec: ModelSpec) -> str:
    return "gini" if spec.classify else "poisson" if spec.power else "squared_error"


def _forest(spec: ModelSpec) -> Any:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    kind = RandomForestClassifier if spec.classify else RandomForestRegressor
    share = "sqrt" if spec.classify else 0.4
    return kind(n_estimators=25, criterion=_criterion(spec), min_samples_leaf=3, max_features=share)


def _tree(spec: ModelSpec) -> Any:
    kind = DecisionTreeClassifier if spec.classify else DecisionTreeRegressor
    return kind(criterion=_criterion(spec), max_depth=8, min_samples_leaf=10)


def _linear(spec: ModelSpec) -> Any:
    if spec.classify:
        model = LogisticRegression(max_iter=300)
    elif spec.power:
        model = TweedieRegressor(power=spec.power, alpha=1 / spec.rows, solver="newton-cholesky")
    else:
        model = RidgeCV(RIDGE_PENALTIES)
    return make_pipeline(StandardScaler(), model)


def _additive(spec: ModelSpec) -> Any:
    return AdditiveModel(spec.classify, spec.power)


def _svm(spec: ModelSpec) -> Any:
    regressor = TransformedTargetRegressor(SVR(), transformer=StandardScaler())
    return make_pipeline(StandardScaler(), SVC() if spec.classify else regressor)


NAMED_MODELS = {
    "lightgbm": NamedModel(_lightgbm, surrogate=_lightgbm_surrogate),
    "linear": NamedModel(_linear, is_trees=False),
    "additive": NamedModel(_additive, is_trees=False),
    "forest": NamedModel(_forest),
    "tree": NamedModel(_tree),
    "svm": NamedModel(_svm, is_trees=False),
    "xgboost": NamedModel(_xgboost, surrogate=partial(_xgboost, rate=_SURROGATE_RATE)),
    "catboost": NamedModel(_catboost, surrogate=partial(_catboost, rate=_SURROGATE_RATE)),
}


@dataclass
class Booster:
    """LightGBM with early stopping, as a careful user runs it.

    It is the mean of one booster for each split of the rows into those fitted and those watched.
    The first split chooses the size of the trees.

    Attributes:
        objective: LightGBM's settings for the loss of a regression, or None for classes.
        threads: How many of the boosters grow at once. Each has one thread, so results repeat.
        leaves: The sizes to choose from.
        most: How many of the splits get a booster, if not all.
        column_share: How many of the columns each tree may use.
        refits: Whether one booster, of as many rounds as the first, then learns from all the rows.
    """

    objective: dict[str, Any] | None
    leaf_rows: int
    rate: float
    seed: int
    threads: int = 1
    leaves: tuple[int, ...] = _LIGHTGBM_LEAVES
    most: int | None = None
    column_share: float = 0.7
    refits: bool = False
    boosters_: list["lightgbm.Booster"] = field(default_factory=list, repr=False)

    def fit(
        self,
        X: Floats,
        y: Any,
        stops: Sequence[Split],
        sample_weight: Floats | None,
        categorical_feature: Sequence[int],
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
        if self.refits:
            rounds = max(first.best_iteration, 1)
            self.boosters_ = [lightgbm.train(settings | {"num_leaves": leaves}, rows, rounds)]
            return self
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
            "feature_fraction": self.column_share,
            "force_col_wise": True,
            "num_threads": 1,
            "seed": self.seed,
            "verbose": -1,
        }

    def _boost(self, booster: "lightgbm.Booster") -> float:
        """Boost until the watched rows stop improving, and return their least loss.

        `lightgbm.train` would score every round, which is slow on few rows.
        """
        least = math.inf
        # Each class has trees of its own.
        trees = max(booster.num_model_per_iteration(), 3)
        most = max(3 * _LIGHTGBM_ROUNDS // trees, _LIGHTGBM_PATIENCE)
        for rounds in range(_CHECK_EVERY, most + 1, _CHECK_EVERY):
            for _ in range(_CHECK_EVERY):
                booster.update()
            if (loss := booster.eval_valid()[0][2]) < least:
                least, booster.best_iteration = loss, rounds
            if rounds - booster.best_iteration >= _LIGHTGBM_PATIENCE:
                break
        return least
