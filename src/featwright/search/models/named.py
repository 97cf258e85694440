"""The models that go by a name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV, TweedieRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from featwright.errors import import_extra
from featwright.search.models.booster import Booster
from featwright.search.surrogates.booster import SurrogateBooster

_SMALL_TABLE = 2000
_MOST_ROUNDS, _PATIENCE = 1000, 20
_RATE, _LIGHTGBM_RATE, _DRAFT_RATE = 0.1, 0.15, 0.25


@dataclass(frozen=True)
class Need:
    """What a model is wanted for. `power` is Tweedie's, where the score is such a deviance."""

    classify: bool
    rows: int
    seed: int = 0
    power: float | None = None

    @property
    def is_small(self) -> bool:
        return self.rows <= _SMALL_TABLE

    @property
    def leaf_rows(self) -> int:
        return int(np.clip(self.rows // 15, 2, 10))

    def loss(self, squared: str, poisson: str, tweedie: str, gamma: str) -> str:
        """A library's own word for the loss of this regression."""
        if not self.power:
            return squared
        return poisson if self.power <= 1 else tweedie if self.power < 2 else gamma


def _lightgbm(need: Need) -> Any:
    objective: dict[str, Any] = {"objective": need.loss("l2", "poisson", "tweedie", "gamma")}
    if objective["objective"] == "tweedie":
        objective["tweedie_variance_power"] = need.power
    return Booster(None if need.classify else objective, need.leaf_rows, _LIGHTGBM_RATE, need.seed)


def _lightgbm_draft(need: Need) -> Any:
    leaves, rate = (16, 0.15) if need.is_small else (24, 0.22)
    return SurrogateBooster(leaves, need.leaf_rows, rate, need.power, need.seed)


def _xgboost(need: Need, rate: float = _RATE) -> Any:
    xgboost = import_extra("xgboost", "xgboost")
    settings: dict[str, Any] = {}
    if not need.classify:
        loss = need.loss("reg:squarederror", "count:poisson", "reg:tweedie", "reg:gamma")
        settings = {"objective": loss}
        if loss == "reg:tweedie":
            settings["tweedie_variance_power"] = need.power
    return (xgboost.XGBClassifier if need.classify else xgboost.XGBRegressor)(
        n_estimators=_MOST_ROUNDS,
        early_stopping_rounds=round(_PATIENCE * _RATE / rate),
        learning_rate=rate,
        max_depth=4 if need.is_small else 6,
        max_bin=128,
        enable_categorical=True,
        n_jobs=1,
        **settings,
    )


def _catboost(need: Need, rate: float = _RATE) -> Any:
    catboost = import_extra("catboost", "catboost")
    tweedie = f"Tweedie:variance_power={min(need.power or 0, 1.99)}"  # it has no gamma loss
    loss = None if need.classify else need.loss("RMSE", "Poisson", tweedie, tweedie)
    return (catboost.CatBoostClassifier if need.classify else catboost.CatBoostRegressor)(
        iterations=round(_MOST_ROUNDS * (_RATE / rate) ** 2),
        early_stopping_rounds=round(_PATIENCE * _RATE / rate),
        learning_rate=rate,
        loss_function=loss,
        depth=4 if need.is_small else 6,
        border_count=64,
        max_ctr_complexity=1,
        thread_count=1,
        verbose=0,
        allow_writing_files=False,
    )


def _criterion(need: Need) -> str:
    return "gini" if need.classify else need.loss("squared_error", *["poisson"] * 3)


def _forest(need: Need) -> Any:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    kind = RandomForestClassifier if need.classify else RandomForestRegressor
    share = "sqrt" if need.classify else 0.4
    return kind(n_estimators=25, criterion=_criterion(need), min_samples_leaf=3, max_features=share)


def _tree(need: Need) -> Any:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    kind = DecisionTreeClassifier if need.classify else DecisionTreeRegressor
    return kind(criterion=_criterion(need), max_depth=8, min_samples_leaf=10)


def _linear(need: Need) -> Any:
    if need.classify:
        model = LogisticRegression(max_iter=300)
    elif need.power:
        model = TweedieRegressor(power=need.power, alpha=1 / need.rows, solver="newton-cholesky")
    else:
        model = RidgeCV(np.logspace(-2, 3, 6))
    return make_pipeline(StandardScaler(), model)


def _svm(need: Need) -> Any:
    from sklearn.svm import SVC, SVR

    regressor = TransformedTargetRegressor(SVR(), transformer=StandardScaler())
    return make_pipeline(StandardScaler(), SVC() if need.classify else regressor)


NAMED: dict[str, Callable[[Need], Any]] = {
    "lightgbm": _lightgbm,
    "linear": _linear,
    "forest": _forest,
    "tree": _tree,
    "svm": _svm,
    "xgboost": _xgboost,
    "catboost": _catboost,
}
NOT_TREES = ("linear", "svm")
# Faster stand-ins for the many fits of a search. They too are trained until they stop improving.
SURROGATES: dict[str, Callable[[Need], Any]] = {
    "lightgbm": _lightgbm_draft,
    "xgboost": lambda need: _xgboost(need, _DRAFT_RATE),
    "catboost": lambda need: _catboost(need, _DRAFT_RATE),
}
