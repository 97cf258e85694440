"""One peer on one split. `peers.py` runs this in the peer's own virtual environment.

The working folder holds train.csv, test.csv, target.csv and job.json. It gains result.npz.
"""

import json
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

Tables = tuple[pd.DataFrame, pd.DataFrame]
Run = Callable[[pd.DataFrame, pd.DataFrame, pd.Series, str], Tables]


def _plain(train: pd.DataFrame, test: pd.DataFrame) -> Tables:
    """For peers that take neither dates, odd names nor blanks in text."""
    both = pd.concat([train, test], ignore_index=True)
    both.columns = [f"c{place}" for place in range(both.shape[1])]
    both = both.fillna(dict.fromkeys(both.select_dtypes("object"), "blank"))
    for name in both.select_dtypes("datetime"):
        both[name] = (both[name] - pd.Timestamp(0)).dt.total_seconds()
    return both[: len(train)].copy(), both[len(train) :].copy()


def openfe() -> Run:
    from openfe import OpenFE, transform

    def run(train, test, y, task):
        train, test = _plain(train, test)
        features = OpenFE().fit(train, y.to_frame(), task=task, n_jobs=1, verbose=False)
        return transform(train, test, features[:10], n_jobs=1)

    return run


def tabprep() -> Run:
    from autogluon.features import AutoMLPipelineFeatureGenerator
    from autogluon.tabular.configs.hyperparameter_configs import get_hyperparameter_config
    from autogluon.tabular.models import LGBModel

    def run(train, test, y, task):
        classes = "binary" if y.nunique() == 2 else "multiclass"
        problem = task if task == "regression" else classes
        usual = AutoMLPipelineFeatureGenerator(verbosity=0)
        train, test = usual.fit_transform(train, y), usual.transform(test)
        settings = get_hyperparameter_config("commercial_2026_08_05")["GBM"][0]
        settings.pop("ag_args", None)
        model = LGBModel(path=".", name="model", problem_type=problem, hyperparameters=settings)
        model.initialize(X=train, y=y)
        generator = model.get_preprocessor()
        return generator.fit_transform(train, y), generator.transform(test)

    return run


def skrub() -> Run:
    from skrub import TableVectorizer

    def run(train, test, y, _):
        vectorizer = TableVectorizer()
        return vectorizer.fit_transform(train, y), vectorizer.transform(test)

    return run


def autofeat() -> Run:
    from autofeat import AutoFeatClassifier, AutoFeatRegressor

    def run(train, test, y, task):
        train, test = _plain(train, test)
        text = list(train.select_dtypes(exclude="number"))
        fill = train.median(numeric_only=True)
        kind = AutoFeatRegressor if task == "regression" else AutoFeatClassifier
        model = kind(categorical_cols=text, n_jobs=1)
        return model.fit_transform(train.fillna(fill), y), model.transform(test.fillna(fill))

    return run


def featuretools() -> Run:
    from featuretools import EntitySet, dfs

    def run(train, test, _, __):
        tables = EntitySet().add_dataframe(
            pd.concat(_plain(train, test)), "rows", index="row", make_index=True
        )
        arithmetic = [f"{name}_numeric" for name in ("add", "subtract", "multiply", "divide")]
        both, _ = dfs(
            entityset=tables, target_dataframe_name="rows", trans_primitives=arithmetic, max_depth=1
        )
        return both[: len(train)], both[len(train) :]

    return run


def as_arrays(train: pd.DataFrame, test: pd.DataFrame) -> dict[str, np.ndarray]:
    both = pd.concat([train, test], ignore_index=True)
    coded = np.array([not pd.api.types.is_numeric_dtype(kind) for kind in both.dtypes])
    columns = [
        pd.factorize(column)[0] if is_code else column.to_numpy(float, na_value=np.nan)
        for (_, column), is_code in zip(both.items(), coded, strict=True)
    ]
    return {"values": np.column_stack(columns), "coded": coded}


def main() -> None:
    warnings.simplefilter("ignore")
    job = json.loads(Path("job.json").read_text())
    train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
    for table in (train, test):
        for name in job["dates"]:
            table[name] = pd.to_datetime(table[name], utc=True, format="mixed").dt.tz_localize(None)
    peers = {each.__name__: each for each in (openfe, tabprep, skrub, autofeat, featuretools)}
    run, y = peers[job["peer"]](), pd.read_csv("target.csv")["target"]
    started = time.perf_counter()
    tables = run(train, test, y, job["task"])
    seconds = time.perf_counter() - started
    np.savez("result.npz", seconds=seconds, **as_arrays(*tables))


if __name__ == "__main__":
    main()
