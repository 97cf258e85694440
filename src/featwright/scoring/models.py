"""The models that judge features."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from featwright.errors import InputError, did_you_mean, import_extra

# Trees ignore scale and order-keeping changes; linear models need them; the rest are in between.
Family: TypeAlias = Literal["trees", "linear", "smooth"]

_ROUNDS, _STEP = 80, 0.12
_SMALL_TABLE = 2000


@dataclass(frozen=True)
class Model:
    """An unfitted estimator, and the form that it takes its input in."""

    name: str
    family: Family
    estimator: Any
    takes_blanks: bool = False
    takes_categories: bool = False

    def drafted(self) -> "Model":
        """A faster stand-in for the fits of a search. Validation uses the model itself."""
        if self.name != "lightgbm":
            return self
        from featwright.scoring.booster import DraftBooster

        full = self.estimator
        draft = DraftBooster(
            classify=is_classifier(full),
            leaves=full.num_leaves,
            leaf_rows=full.min_child_samples,
            seed=full.random_state,
        )
        return replace(self, estimator=draft)

    @property
    def one_hot(self) -> bool:
        return self.family != "trees"

    @property
    def gives_probabilities(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    @property
    def takes_weights(self) -> bool:
        return has_fit_parameter(final_step(self.estimator), "sample_weight")


def final_step(estimator: Any) -> Any:
    """The predictor inside a pipeline or a wrapper of the target."""
    if isinstance(estimator, Pipeline):
        return final_step(estimator[-1])
    if isinstance(estimator, TransformedTargetRegressor):
        inner = getattr(estimator, "regressor_", estimator.regressor)
        return LinearRegression() if inner is None else final_step(inner)
    return estimator


def weight_parameter(estimator: Any) -> str:
    """The argument of `fit` that takes sample weights to the final step."""
    if isinstance(estimator, Pipeline):
        name, step = estimator.steps[-1]
        return f"{name}__{weight_parameter(step)}"
    if isinstance(estimator, TransformedTargetRegressor):
        return weight_parameter(estimator.regressor)
    return "sample_weight"


def _lightgbm(classify: bool, rows: int) -> Any:
    import lightgbm

    return (lightgbm.LGBMClassifier if classify else lightgbm.LGBMRegressor)(
        n_estimators=_ROUNDS,
        learning_rate=_STEP,
        num_leaves=31 if rows > _SMALL_TABLE else 8,
        min_child_samples=int(np.clip(rows // 15, 2, 20)),
        colsample_bytree=0.8,
        force_col_wise=True,
        n_jobs=1,
        verbose=-1,
    )


def _xgboost(classify: bool, rows: int) -> Any:
    xgboost = import_extra("xgboost", "xgboost")
    return (xgboost.XGBClassifier if classify else xgboost.XGBRegressor)(
        n_estimators=_ROUNDS,
        learning_rate=_STEP,
        max_depth=6 if rows > _SMALL_TABLE else 3,
        max_bin=128,
        n_jobs=1,
    )


def _catboost(classify: bool, rows: int) -> Any:
    catboost = import_extra("catboost", "catboost")
    return (catboost.CatBoostClassifier if classify else catboost.CatBoostRegressor)(
        iterations=100,
        learning_rate=_STEP,
        depth=6 if rows > _SMALL_TABLE else 4,
        border_count=64,
        thread_count=1,
        verbose=0,
        allow_writing_files=False,
    )


def _forest(classify: bool, _: int) -> Any:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    kind = RandomForestClassifier if classify else RandomForestRegressor
    return kind(n_estimators=25, min_samples_leaf=3, max_features="sqrt" if classify else 0.4)


def _tree(classify: bool, _: int) -> Any:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    kind = DecisionTreeClassifier if classify else DecisionTreeRegressor
    return kind(max_depth=8, min_samples_leaf=10)


def _linear(classify: bool, _: int) -> Any:
    model = LogisticRegression(max_iter=300) if classify else RidgeCV(np.logspace(-2, 3, 6))
    return make_pipeline(StandardScaler(), model)


def _svm(classify: bool, _: int) -> Any:
    from sklearn.svm import SVC, SVR

    model = SVC() if classify else TransformedTargetRegressor(SVR(), transformer=StandardScaler())
    return make_pipeline(StandardScaler(), model)


_NAMED: dict[str, Callable[[bool, int], Any]] = {
    "lightgbm": _lightgbm,
    "linear": _linear,
    "forest": _forest,
    "tree": _tree,
    "svm": _svm,
    "xgboost": _xgboost,
    "catboost": _catboost,
}


def task_of_model(model: Any) -> str | None:
    """The task that the user's own estimator is for."""
    if isinstance(model, str):
        if model not in _NAMED:
            hint = did_you_mean(model, _NAMED) or f" Choose from {', '.join(_NAMED)}."
            raise InputError(f"There is no model {model!r}.{hint}")
        return None
    if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "predict")):
        raise InputError(f"model must be a name or an estimator with fit and predict: {model!r}.")
    if not hasattr(model, "__sklearn_tags__"):
        return None
    return (
        "classification" if is_classifier(model) else "regression" if is_regressor(model) else None
    )


def resolve_model(model: Any, *, classify: bool, rows: int, seed: int, raw_input: bool) -> Model:
    """`raw_input`: the model will get blanks and categories as they are, where it can take them."""
    named = isinstance(model, str)
    estimator = _NAMED[model](classify, rows) if named else clone(model, safe=False)
    _seed(estimator, seed)
    tagged = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, Pipeline)
    is_lightgbm = type(estimator).__module__.startswith("lightgbm")
    if is_lightgbm:
        estimator.set_params(importance_type="gain", verbose=-1)
    return Model(
        name=model if named else type(final_step(estimator)).__name__,
        family=_family(final_step(estimator)),
        estimator=estimator,
        takes_blanks=raw_input and tagged and get_tags(estimator).input_tags.allow_nan,
        takes_categories=raw_input and is_lightgbm,
    )


def _seed(estimator: Any, seed: int) -> None:
    """Paired comparisons need the same randomness on both sides."""
    settings = estimator.get_params() if hasattr(estimator, "get_params") else {}
    unseeded = [k for k, v in settings.items() if k.endswith("random_state") and v is None]
    if unseeded:
        estimator.set_params(**dict.fromkeys(unseeded, seed))


def _family(predictor: Any) -> Family:
    modules = [kind.__module__ for kind in type(predictor).__mro__]
    trees = ("sklearn.tree", "sklearn.ensemble", "lightgbm", "xgboost", "catboost")
    if any(module.startswith(trees) for module in modules):
        return "trees"
    is_linear = any(module.startswith("sklearn.linear_model") for module in modules)
    return "linear" if is_linear or getattr(predictor, "kernel", "") == "linear" else "smooth"
