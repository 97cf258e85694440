"""How gain is measured: a 70/30 split, and one fixed model on the raw and the engineered table.

A data folder holds SUITE.json, which maps each table's name to its `file`, `target` and `task`,
and optionally `drop` (leaks and ids), `dates` and `log_target`.
"""

import json
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import KFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

MODELS = ("tuned", "rf10", "lightgbm", "linear", "xgboost", "catboost")


@dataclass(frozen=True)
class Table:
    name: str
    X: pd.DataFrame
    y: pd.Series
    task: str
    entry: dict[str, Any]

    def sample(self, rows: int) -> "Table":
        """At most this many rows, in their own order."""
        kept = np.sort(np.random.default_rng(0).permutation(len(self.y))[:rows])
        return replace(self, X=self.X.iloc[kept], y=self.y.iloc[kept])

    def split(self, seed: int) -> "Split":
        classes = self.task == "classification" and self.y.value_counts().min() > 1
        parts = train_test_split(
            self.X, self.y, test_size=0.3, random_state=seed, stratify=self.y if classes else None
        )
        return Split(self, *(part.reset_index(drop=True) for part in parts))


@dataclass(frozen=True)
class Split:
    table: Table
    train: pd.DataFrame
    test: pd.DataFrame
    y_train: pd.Series
    y_test: pd.Series

    def keeping(self, rows: int) -> "Split":
        """With at most this many training rows, and the others added to the test rows."""
        test = pd.concat([self.test, self.train[rows:]], ignore_index=True)
        y_test = pd.concat([self.y_test, self.y_train[rows:]], ignore_index=True)
        return Split(self.table, self.train[:rows], test, self.y_train[:rows], y_test)


def index(data: Path, suite: str) -> dict[str, dict[str, Any]]:
    return json.loads((data / f"{suite}.json").read_text())


def load(data: Path, suite: str, name: str) -> Table:
    entry = index(data, suite)[name]
    frame = pd.read_csv(data / entry["file"]).drop(columns=entry.get("drop", []), errors="ignore")
    frame = frame.dropna(subset=[entry["target"]])
    # A repeated row would sit on both sides. The other suites stay as they were published.
    frame = frame.drop_duplicates() if suite == "named" else frame
    y = frame.pop(entry["target"])
    if entry["task"] == "classification":
        y = pd.Series(pd.factorize(y, sort=True)[0], index=y.index, name=y.name)
    return Table(name, frame, np.log1p(y) if entry.get("log_target") else y, entry["task"], entry)


def rf10(task: str) -> Any:
    """The papers' model."""
    kind = RandomForestRegressor if task == "regression" else RandomForestClassifier
    return kind(n_estimators=10, random_state=0)


def as_numbers(split: Split) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """Dates as seconds and text as codes, for every method alike; and where the codes are."""
    both = pd.concat([split.train, split.test], ignore_index=True)
    rows, columns, coded = len(split.train), [], []
    for name, column in both.items():
        if pd.api.types.is_numeric_dtype(column):
            values = column.astype(float).replace([np.inf, -np.inf], np.nan).clip(-1e30, 1e30)
        elif name in split.table.entry.get("dates", []) or column.dtype.kind == "M":
            dates = pd.to_datetime(column.astype(object), utc=True, format="mixed")
            values = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
        else:
            levels = sorted(column[:rows].dropna().astype(str).unique())
            values = column.astype(str).map({level: code for code, level in enumerate(levels)})
            coded.append(len(columns))
        columns.append(values.to_numpy(float))
    matrix = np.column_stack(columns)
    return matrix[:rows], matrix[rows:], coded


class Tuned:
    """LightGBM with the better of 6 and 40 leaves, stopped early and averaged over folds."""

    def __init__(self, X: np.ndarray, y: np.ndarray, regression: bool, coded: list[int]) -> None:
        self.regression, self.classes_ = regression, np.unique(y)
        folds = list(KFold(5, shuffle=True, random_state=0).split(X))[: 3 if len(X) < 8000 else 1]
        small, large = ([self._one(X, y, coded, n, fold) for fold in folds] for n in (6, 40))
        self.members = large if self._loss(large) < self._loss(small) else small

    def _one(self, X: np.ndarray, y: np.ndarray, coded: list[int], leaves: int, fold: Any) -> Any:
        from lightgbm import LGBMClassifier, LGBMRegressor

        trained, watched = fold
        booster = (LGBMRegressor if self.regression else LGBMClassifier)(
            num_leaves=leaves,
            learning_rate=0.07,
            n_estimators=1500,
            early_stopping_rounds=40,
            min_child_samples=10,
            colsample_bytree=0.7,
            random_state=0,
            n_jobs=1,
            verbose=-1,
        )
        watching = [(X[watched], y[watched])]
        return booster.fit(X[trained], y[trained], eval_set=watching, categorical_feature=coded)

    @staticmethod
    def _loss(members: list[Any]) -> float:
        return sum(loss for each in members for loss in each.best_score_["valid_0"].values())

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return sum(each.predict_proba(X) for each in self.members) / len(self.members)

    def predict(self, X: np.ndarray) -> np.ndarray:
        if self.regression:
            return sum(each.predict(X) for each in self.members) / len(self.members)
        return self.classes_[np.argmax(self.predict_proba(X), axis=1)]


class Additive(BaseEstimator):
    """Featwright's additive model, for classes that may have any numbers."""

    def __init__(self, regression: bool) -> None:
        self.regression = regression

    def fit(self, X: np.ndarray, y: pd.Series) -> "Additive":
        from featwright.search.additive.estimator import AdditiveModel

        self.classes_, codes = np.unique(y, return_inverse=True)
        target = y.to_numpy(float) if self.regression else codes
        self.model_ = AdditiveModel(classify=not self.regression).fit(X, target)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict_proba(X)

    def predict(self, X: np.ndarray) -> np.ndarray:
        predicted = self.model_.predict(X)
        return predicted if self.regression else self.classes_[predicted]


def _fit(model: str, X: np.ndarray, y: pd.Series, task: str, coded: list[int]) -> Any:
    regression, large = task == "regression", len(X) > 2000
    if model == "tuned":
        return Tuned(X, y.to_numpy(), regression, coded)
    if model == "rf10":
        return rf10(task).fit(X, y)
    if model in ("linear", "additive"):
        one_hot = OneHotEncoder(handle_unknown="ignore", max_categories=30, sparse_output=False)
        scaled = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
        line = RidgeCV(np.logspace(-2, 3, 11)) if regression else LogisticRegression(max_iter=300)
        encode = make_column_transformer((one_hot, coded), remainder=scaled)
        return make_pipeline(encode, line if model == "linear" else Additive(regression)).fit(X, y)
    if model == "catboost":
        from catboost import CatBoostClassifier, CatBoostRegressor

        kind = CatBoostRegressor if regression else CatBoostClassifier
        quiet = {"thread_count": 1, "verbose": 0, "allow_writing_files": False}
        return kind(iterations=300, learning_rate=0.07, depth=6 if large else 4, **quiet).fit(X, y)
    boosting = {"n_estimators": 200, "learning_rate": 0.05, "colsample_bytree": 0.8}
    boosting |= {"n_jobs": 1, "random_state": 0}
    if model == "xgboost":
        from xgboost import XGBClassifier, XGBRegressor

        kind = XGBRegressor if regression else XGBClassifier
        return kind(max_depth=6 if large else 3, **boosting).fit(X, y)
    from lightgbm import LGBMClassifier, LGBMRegressor

    kind = LGBMRegressor if regression else LGBMClassifier
    booster = kind(num_leaves=31 if large else 8, verbose=-1, **boosting)
    return booster.fit(X, y, categorical_feature=coded)


def measure(model: str, split: Split) -> dict[str, float]:
    """On the test rows: `score` is 1 − RAE or micro F1; `error` is RMSE or the root Brier score."""
    task, truth = split.table.task, split.y_test.to_numpy()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        train, test, coded = as_numbers(split)
        fitted = _fit(model, train, split.y_train, task, coded)
        predicted = np.ravel(fitted.predict(test))
        if task == "regression":
            score = 1 - np.abs(predicted - truth).sum() / np.abs(truth - truth.mean()).sum()
            squares = np.square(predicted - truth)
        else:
            score = np.mean(predicted == truth)
            misses = fitted.predict_proba(test) - (truth[:, None] == fitted.classes_)
            squares = np.square(misses).sum(axis=1)
    return {"score": float(score), "error": float(np.sqrt(squares.mean()))}
