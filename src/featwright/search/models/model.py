"""Describe the model that features are scored with, and the form that it takes its input in."""

import copy
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from featwright.errors import InputError, did_you_mean
from featwright.search.additive.estimator import AdditiveModel
from featwright.search.dataset import Dataset
from featwright.search.models.named import NAMED_MODELS, QUICK_BOOSTER, Booster, ModelSpec
from featwright.search.models.user_settings import UserSettings
from featwright.search.surrogates.booster import SurrogateBooster
from featwright.search.surrogates.forest import SurrogateForest

# Trees and additive models ignore scale and order-keeping changes; linear models need them; the
# rest are in between.
Family: TypeAlias = Literal["trees", "additive", "linear", "smooth"]

_BOOSTERS = ("lightgbm", "xgboost", "catboost")
# The settings that make a booster ask for rows to watch.
_EARLY_STOPPING = (
    "early_stopping_round",
    "early_stopping_rounds",
    "early_stopping",
    "n_iter_no_change",
    "od_wait",
    "od_pval",
    "use_best_model",
)


@dataclass(frozen=True)
class Model:
    """An unfitted estimator, and what a search must know about it.

    Attributes:
        surrogate: A faster stand-in for the fits of a search, and for validation if time is short.
        power: Tweedie's, for a model that predicts through a logarithm.
        is_named: Whether Featwright set it up, and may therefore rescale its target.
    """

    name: str
    family: Family
    estimator: Any
    takes_blanks: bool = False
    takes_categories: bool = False
    surrogate: Any = None
    power: float | None = None
    is_named: bool = False
    user_settings: UserSettings = field(default_factory=UserSettings)

    def as_surrogate(self) -> "Model":
        return self if self.surrogate is None else replace(self, estimator=self.surrogate)

    def for_quick_effort(self) -> "Model":
        return self._with_booster(**QUICK_BOOSTER)

    def with_threads(self, threads: int) -> "Model":
        """Give threads to a model that is fitted alone."""
        return self._with_booster(threads=threads)

    def _with_booster(self, **settings: Any) -> "Model":
        """Change the settings of our own `Booster`. Any other estimator stays as it is."""
        is_ours = isinstance(self.estimator, Booster)
        return replace(self, estimator=replace(self.estimator, **settings)) if is_ours else self

    @property
    def one_hot(self) -> bool:
        return self.family != "trees"

    @property
    def takes_bins(self) -> bool:
        return isinstance(self.estimator, SurrogateBooster | SurrogateForest)

    @property
    def gives_probabilities(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    @property
    def takes_weights(self) -> bool:
        return has_fit_parameter(final_step(self.estimator), "sample_weight")

    @property
    def stops_early(self) -> bool:
        """Whether it must be given held-back rows, to know when to stop."""
        predictor = final_step(self.estimator)
        if library_of(predictor) not in _BOOSTERS:
            return isinstance(predictor, Booster)
        settings = predictor.get_params()
        callbacks = [type(each).__name__ for each in settings.get("callbacks") or ()]
        return "EarlyStopping" in callbacks or any(map(settings.get, _EARLY_STOPPING))


def resolve_model(model: Any, data: Dataset, seed: int = 0, power: float | None = None) -> Model:
    """Set up the user's `model`. A named one takes the metric's Tweedie `power` as its loss."""
    if not isinstance(model, str):
        estimator = _seeded(unfitted(model), seed)
        settings = UserSettings.of(estimator, data.kinds, data.labels)
        predictor = final_step(estimator)
        if library_of(predictor) == "lightgbm":
            predictor.set_params(importance_type="gain", verbose=-1)
        return replace(
            _described(type(predictor).__name__, estimator, seed), user_settings=settings
        )
    named = NAMED_MODELS[model]
    spec = ModelSpec(bool(data.class_count), len(data), seed, power)
    described = _described(model, _seeded(named.build(spec), seed), seed)
    surrogate = _seeded(named.surrogate(spec), seed) if named.surrogate else described.surrogate
    return replace(described, surrogate=surrogate, power=power, is_named=True)


def task_of_model(model: Any) -> str | None:
    """Check the user's `model`, and give the task that it is for, if it is for one."""
    if isinstance(model, str):
        if model not in NAMED_MODELS:
            hint = did_you_mean(model, NAMED_MODELS) or f" Choose from {', '.join(NAMED_MODELS)}."
            raise InputError(f"There is no model {model!r}.{hint}")
        return None
    if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "predict")):
        raise InputError(f"model must be a name or an estimator with fit and predict: {model!r}.")
    if not hasattr(model, "__sklearn_tags__"):
        return None
    return (
        "classification" if is_classifier(model) else "regression" if is_regressor(model) else None
    )


def wants_one_hot(model: Any) -> bool:
    """Whether a model, or the one of this name, is not made of trees."""
    task_of_model(model)
    if isinstance(model, str):
        return not NAMED_MODELS[model].is_trees
    return _family(final_step(model)) != "trees"


def final_step(estimator: Any) -> Any:
    """The predictor inside a pipeline or a wrapper of the target."""
    if isinstance(estimator, Pipeline):
        return final_step(estimator[-1])
    if isinstance(estimator, TransformedTargetRegressor):
        inner = getattr(estimator, "regressor_", estimator.regressor)
        return LinearRegression() if inner is None else final_step(inner)
    return estimator


def library_of(predictor: Any) -> str:
    """Name the boosting library whose class a predictor is or extends, if any."""
    packages = (kind.__module__.partition(".")[0] for kind in type(predictor).__mro__)
    return next((package for package in packages if package in _BOOSTERS), "")


def unfitted(estimator: Any) -> Any:
    try:
        return clone(estimator, safe=False)
    except RuntimeError:  # CatBoost copies the lists that it is given, which `clone` refuses
        return copy.deepcopy(estimator)


def _described(name: str, estimator: Any, seed: int) -> Model:
    """Work out an estimator's family, and whether it takes blanks and categories as they are."""
    if isinstance(estimator, Booster):
        return Model(name, "trees", estimator, takes_blanks=True, takes_categories=True)
    predictor, library = final_step(estimator), library_of(estimator)
    tagged = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, Pipeline)
    return Model(
        name,
        _family(predictor),
        estimator,
        takes_blanks=bool(library) or (tagged and get_tags(estimator).input_tags.allow_nan),
        takes_categories=library in ("lightgbm", "catboost")
        or (library == "xgboost" and estimator.enable_categorical),
        surrogate=SurrogateForest.of(estimator, seed),
        power=_power(predictor),
    )


def _seeded(estimator: Any, seed: int) -> Any:
    """Fix every unset seed, since paired comparisons need the same randomness on both sides."""
    settings = estimator.get_params() if hasattr(estimator, "get_params") else {}
    unseeded = [k for k, v in settings.items() if k.endswith("random_state") and v is None]
    if unseeded:
        estimator.set_params(**dict.fromkeys(unseeded, seed))
    return estimator


def _power(predictor: Any) -> float | None:
    """Tweedie's power, for one of scikit-learn's generalised linear models."""
    name = type(predictor).__name__
    if name == "TweedieRegressor":
        return predictor.power if predictor.power > 0 and predictor.link != "identity" else None
    return {"PoissonRegressor": 1.0, "GammaRegressor": 2.0}.get(name)


def _family(predictor: Any) -> Family:
    modules = [kind.__module__ for kind in type(predictor).__mro__]
    if any(
        module.startswith(("sklearn.tree", "sklearn.ensemble", *_BOOSTERS)) for module in modules
    ):
        return "trees"
    if isinstance(predictor, AdditiveModel):
        return "additive"
    is_linear = any(module.startswith("sklearn.linear_model") for module in modules)
    return "linear" if is_linear or getattr(predictor, "kernel", "") == "linear" else "smooth"
