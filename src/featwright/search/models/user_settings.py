"""Translate the settings of a user's estimator that name columns or classes.

A search gives the model other columns, and numbers the classes, so these are read once and written
afresh for each fit.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from featwright.errors import InputError, did_you_mean
from featwright.formulas import Column
from featwright.kinds import Kind, Values

# As scikit-learn, LightGBM, XGBoost and CatBoost call them.
_MONOTONE = ("monotonic_cst", "monotone_constraints", "monotone_constraint", "mc")
_CATEGORICAL = ("categorical_features", "categorical_feature", "cat_features")
# LightGBM's shortest aliases, which mean something else to any other model.
_ABBREVIATIONS = ("mc", "fc", "fp")
_CLASS_WEIGHT = ("class_weight", "class_weights")
# Settings with a number for each column, and the number that leaves a feature as usual.
_FOR_EACH_COLUMN = {
    **dict.fromkeys(("feature_weights", "feature_contri", "feature_contrib"), 1.0),
    **dict.fromkeys(("feature_penalty", "fc", "fp"), 1.0),
    **dict.fromkeys(("cegb_penalty_feature_lazy", "cegb_penalty_feature_coupled"), 0.0),
    **dict.fromkeys(("first_feature_use_penalties", "per_object_feature_penalties"), 0.0),
    "max_bin_by_feature": 255,
}
# Settings that name columns in a way which says nothing of where a feature would belong.
_UNTRANSLATABLE = (
    "interaction_constraints",
    "interaction_cst",
    "feature_types",
    "ignored_features",
    "per_float_feature_quantization",
    "text_features",
    "embedding_features",
    "forcedsplits_filename",
    "forcedbins_filename",
)
# Values that name no column. The last two stand for a step of a pipeline.
_GENERAL_VALUES = ("auto", "from_dtype", "pairwise", "no_interactions", "drop", "passthrough")


@dataclass(frozen=True, eq=False)
class UserSettings:
    """Such settings of one estimator, each keyed by its parameter as `set_params` takes it.

    Attributes:
        monotone: The direction of each constrained column.
        categorical: The columns that were declared as categories.
        class_weights: The weight of each class, in the target's order.
        by_position: Whether a setting counts columns, so that none may be dropped.
        numbers: The number that each column has, such as its weight.
    """

    monotone: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    categorical: Mapping[str, Sequence[str]] = field(default_factory=dict)
    class_weights: Mapping[str, Sequence[float]] = field(default_factory=dict)
    by_position: bool = False
    numbers: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    @classmethod
    def of(cls, estimator: Any, kinds: Mapping[str, Kind], labels: Values | None) -> "UserSettings":
        if untranslatable := _settings_named(estimator, _UNTRANSLATABLE):
            raise InputError(
                f"The model's {next(iter(untranslatable))} is about the table's own columns, and "
                "cannot be extended to new features. Search with a model that lacks it, and set it "
                "afterwards."
            )
        numbers, monotone, categorical, weights = (
            _settings_named(estimator, names)
            for names in (_FOR_EACH_COLUMN, _MONOTONE, _CATEGORICAL, _CLASS_WEIGHT)
        )
        weights = {key: value for key, value in weights.items() if isinstance(value, Mapping)}
        references = [
            each for value in (monotone | categorical | numbers).values() for each in value
        ]
        return cls(
            {key: _directions(key, value, kinds) for key, value in monotone.items()},
            {key: _declared(key, value, kinds) for key, value in categorical.items()},
            {} if labels is None else {k: _by_class(k, v, labels) for k, v in weights.items()},
            by_position=not all(isinstance(each, str) for each in references),
            numbers={key: _by_column(key, value, kinds) for key, value in numbers.items()},
        )

    @property
    def constrained(self) -> frozenset[str]:
        return frozenset(name for each in self.monotone.values() for name in each)

    @property
    def declared(self) -> frozenset[str]:
        return frozenset(name for each in self.categorical.values() for name in each)

    def categories_among(self, names: Sequence[str]) -> list[int]:
        declared = {str(Column(name)) for name in self.declared}
        return [place for place, name in enumerate(names) if name in declared]

    def for_fit(self, names: Sequence[str], classes: Sequence[int]) -> dict[str, Any]:
        """Write the constraints and class weights for these matrix columns and these classes."""
        settings: dict[str, Any] = {}
        for key, directions in self.monotone.items():
            by_formula = {str(Column(name)): sign for name, sign in directions.items()}
            settings[key] = [by_formula.get(name, 0) for name in names]
        for key, numbers in self.numbers.items():
            by_name = {str(Column(name)): number for name, number in numbers.items()}
            usual = _FOR_EACH_COLUMN[key.rpartition("__")[2]]
            settings[key] = [by_name.get(name, usual) for name in names]
        for key, weights in self.class_weights.items():
            settings[key] = {place: weights[code] for place, code in enumerate(classes)}
        return settings


def _settings_named(estimator: Any, names: Collection[str]) -> dict[str, Any]:
    """Find the settings of these names that say something of particular columns or classes."""
    given = estimator.get_params() if hasattr(estimator, "get_params") else {}
    found = {}
    for key, value in given.items():
        name = key.rpartition("__")[2]
        is_of_lightgbm = f"{key.removesuffix(name)}boosting_type" in given
        if name not in names or (name in _ABBREVIATIONS and not is_of_lightgbm):
            continue
        is_general = isinstance(value, str) and value in _GENERAL_VALUES
        # The steps of a pipeline are among its settings, under any name that the user likes.
        if not (value is None or is_general or hasattr(value, "fit")):
            found[key] = _parsed(value)
    return found


def _parsed(value: Any) -> Any:
    """Parse a list or a mapping that a booster was given as text: "(1,0,-1)", "0:1,age:-1"."""
    if not isinstance(value, str):
        return value

    def item(text: str) -> int | float | str:
        if re.fullmatch(r"\s*[-+]?\d*\.\d+\s*", text):
            return float(text)
        return int(text) if re.fullmatch(r"\s*[-+]?\d+\s*", text) else text.strip()

    parts = [part.rpartition(":") for part in value.removeprefix("name:").strip("()[] ").split(",")]
    if all(colon for _, colon, _ in parts):
        return {item(key): item(sign) for key, _, sign in parts}
    return [item(text) for _, _, text in parts if text]


def _column(key: str, reference: Any, kinds: Mapping[str, Kind]) -> str:
    names = list(kinds)
    if isinstance(reference, Integral) and 0 <= int(reference) < len(names):
        return names[int(reference)]
    if str(reference) not in kinds:
        raise InputError(
            f"The model's {key} has {reference!r}, which is no column of the table."
            + did_you_mean(str(reference), names)
        )
    return str(reference)


def _one_each(key: str, values: Sequence[Any], kinds: Mapping[str, Kind]) -> dict[str, Any]:
    """Pair values with columns. Ids and free text, which the model lacks, may count or not."""
    for names in (list(kinds), [name for name, kind in kinds.items() if kind.usable]):
        if len(names) == len(values):
            return dict(zip(names, values, strict=True))
    raise InputError(
        f"The model's {key} has {len(values)} values, and the table has {len(kinds)} columns. "
        "Give one for each column of the table, and none for the features."
    )


def _by_column(key: str, value: Any, kinds: Mapping[str, Kind]) -> dict[str, Any]:
    if isinstance(value, Mapping):
        return {_column(key, reference, kinds): each for reference, each in value.items()}
    return _one_each(key, value, kinds) if len(value) else {}


def _directions(key: str, value: Any, kinds: Mapping[str, Kind]) -> dict[str, int]:
    return {name: int(sign) for name, sign in _by_column(key, value, kinds).items() if sign}


def _declared(key: str, value: Any, kinds: Mapping[str, Kind]) -> list[str]:
    if np.asarray(value).dtype == bool:
        return [name for name, declared in _one_each(key, value, kinds).items() if declared]
    return [_column(key, reference, kinds) for reference in value]


def _by_class(key: str, weights: Mapping[Any, float], labels: Values) -> list[float]:
    """List each class's weight. As in scikit-learn, an unknown label fails if a class has none."""
    classes = labels.tolist()
    strangers = [label for label in weights if label not in classes]
    if strangers and any(label not in weights for label in classes):
        raise InputError(
            f"The model's {key} has {strangers[0]!r}, but the classes are {classes[:20]}."
        )
    return [weights.get(label, 1.0) for label in classes]
