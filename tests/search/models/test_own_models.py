"""The user's model scores as they set it up."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from lightgbm import LGBMClassifier, LGBMRegressor
from search.planted import formulas, quick, ratio_table
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import make_scorer, mean_poisson_deviance, mean_tweedie_deviance, recall_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

from featwright import FeatwrightError

X, Y = ratio_table(600, noise=0.05)
SHOPS = X.assign(shop=np.resize(["p", "q", "r", None], 600), floor=np.arange(600) % 7)
WEIGHTS = 1.0 + X.index % 3


def catboost(**settings):
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return pytest.importorskip("catboost").CatBoostRegressor(40, 0.3, 4, **quiet, **settings)


@pytest.mark.parametrize("labels", [(0, 1), (1, 2), (2, 1), ("stay", "leave"), (False, True)])
@pytest.mark.parametrize(
    "make",
    [
        lambda weights: LogisticRegression(class_weight=weights),
        lambda weights: make_pipeline(StandardScaler(), LogisticRegression(class_weight=weights)),
        lambda weights: LGBMClassifier(n_estimators=10, class_weight=weights),
    ],
    ids=["linear", "pipeline", "lightgbm"],
)
def test_class_weights_go_by_label(labels, make):
    common, rare = labels
    y = np.where(np.random.default_rng(0).random(600) < 0.2, rare, common)
    recall = make_scorer(recall_score, pos_label=rare)
    search = quick(make({rare: 100}), scoring=recall, max_features=0, drop=False).fit(X, y)
    assert search.validation_.baseline > 0.8


@pytest.mark.parametrize("step", ["fit", "predict"])
def test_a_model_that_raises_is_named_with_the_features_that_it_was_given(step):
    (X, y), usual = ratio_table(), getattr(Ridge, step)

    def fail_on_a_feature(self, matrix, *args):
        return {}["key"] if matrix.shape[1] > X.shape[1] else usual(self, matrix, *args)

    model = type("Brittle", (Ridge,), {step: fail_on_a_feature})()
    with pytest.raises(FeatwrightError, match=r"Brittle failed .* with .*[/*(].*KeyError: 'key'"):
        quick(model, drop=False).fit(X, y)


def test_a_class_weight_for_no_class_is_named():
    with pytest.raises(FeatwrightError, match="class_weight has 1, but the classes are"):
        quick(LogisticRegression(class_weight={1: 10})).fit(X, np.where(Y > 1, "yes", "no"))


def policies(rows=4000, seed=0):
    """Claims for each year of exposure, which go with power over weight."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(1, 5, (rows, 3)), columns=["power", "weight", "n0"])
    exposure = rng.uniform(0.1, 1, rows)
    rate = 0.15 * np.exp(0.9 * table["power"] / table["weight"])
    return table, rng.poisson(rate * exposure) / exposure, exposure


TWEEDIE = make_scorer(mean_tweedie_deviance, greater_is_better=False, power=1.5)


@pytest.mark.parametrize("scoring", ["neg_mean_poisson_deviance", TWEEDIE], ids=["1", "1.5"])
@pytest.mark.parametrize("model", ["linear", PoissonRegressor(alpha=1e-4)], ids=["named", "own"])
def test_a_deviance_with_exposure_finds_what_holds_on_new_policies(model, scoring):
    (table, y, exposure), (new, new_y, new_exposure) = policies(), policies(20_000, seed=1)
    search = quick(model, scoring=scoring).fit(table, y, sample_weight=exposure)
    assert formulas(search)[0] == "power / weight"

    def deviance(change):
        glm = make_pipeline(StandardScaler(), PoissonRegressor(alpha=1e-4))
        glm.fit(change(table), y, poissonregressor__sample_weight=exposure)
        return mean_poisson_deviance(new_y, glm.predict(change(new)), sample_weight=new_exposure)

    by_hand = deviance(lambda rows: rows.assign(ratio=rows["power"] / rows["weight"]))
    assert deviance(search.transform) < 1.005 * by_hand < deviance(lambda rows: rows)


@pytest.mark.parametrize("scoring", ["neg_mean_poisson_deviance", TWEEDIE], ids=["1", "1.5"])
@pytest.mark.parametrize("model", ["lightgbm", "xgboost", "catboost", "forest", "svm", Ridge()])
def test_every_model_can_be_scored_by_a_deviance(model, scoring):
    if model == "catboost":
        pytest.importorskip(model)
    table, y, exposure = policies(600)
    search = quick(model, scoring=scoring, max_order=1).fit(table, y, sample_weight=exposure)
    assert -20 < search.validation_.baseline < 0
    assert not search.result_.classes


def test_a_deviance_that_cannot_take_the_target_blames_the_target():
    table, y, _ = policies(200)
    with pytest.raises(FeatwrightError, match=r"needs a target above 0.*Tweedie"):
        quick(scoring="neg_mean_gamma_deviance").fit(table, y)


MONOTONE = {
    "sklearn, by name": lambda: HistGradientBoostingRegressor(max_iter=30, monotonic_cst={"n0": 1}),
    "lightgbm": lambda: LGBMRegressor(n_estimators=30, monotone_constraints=[0, 0, 1, 0]),
    "lightgbm, abbreviated": lambda: LGBMRegressor(n_estimators=30, mc=[0, 0, 1, 0]),
    "xgboost, as text": lambda: XGBRegressor(n_estimators=30, monotone_constraints="(0,0,1,0)"),
    "xgboost, by name": lambda: XGBRegressor(n_estimators=30, monotone_constraints={"n0": 1}),
    "catboost": lambda: catboost(monotone_constraints={"n0": 1}),
}


@pytest.mark.parametrize("name", MONOTONE)
def test_a_monotone_constraint_binds_and_no_feature_undoes_it(name):
    search = quick(MONOTONE[name](), validate=False).fit(X, Y - X["n0"] * X["n1"] / 3)
    assert "n0" in search.transform(X)
    assert all("n0" not in used for used in search.features_["inputs"])
    # The target falls with n0, which the model is forbidden to follow.
    assert -search.history_["score"].iloc[-1] > 1.0
    assert "monotone constraints still hold" in search.result_.notes[0]


@pytest.mark.parametrize(
    ("constraints", "settings", "message"),
    [
        ([1, 0], {}, "has 2 values, and the table has 4 columns"),
        ({"n9": 1}, {}, "'n9', which is no column"),
        ({"a": 1}, {"formulas": ["a / b"]}, "could undo the model's monotone constraint"),
    ],
)
def test_a_constraint_that_cannot_hold_is_named(constraints, settings, message):
    with pytest.raises(FeatwrightError, match=message):
        quick(HistGradientBoostingRegressor(monotonic_cst=constraints), **settings).fit(X, Y)


CATEGORICAL = {
    "catboost, by name": lambda: catboost(cat_features=["shop", "floor"]),
    "catboost, by position": lambda: catboost(cat_features=[4, 5]),
    "sklearn": lambda: HistGradientBoostingRegressor(
        max_iter=40, categorical_features=["shop", "floor"]
    ),
    "xgboost": lambda: XGBRegressor(n_estimators=30, enable_categorical=True),
}


@pytest.mark.parametrize("name", CATEGORICAL)
def test_declared_categories_are_honoured(name):
    search = quick(CATEGORICAL[name](), max_order=1, output="table", validate=False)
    table = search.fit_transform(SHOPS, Y + (SHOPS["shop"] == "q") + SHOPS["floor"] % 2)
    assert "a / b" in formulas(search)
    # XGBoost names no column, and takes only text for a category.
    assert ({"shop"} if name == "xgboost" else {"shop", "floor"}) <= set(table)


def stopping_lightgbm():
    return LGBMRegressor(n_estimators=5000, learning_rate=0.3, early_stopping_rounds=5)


STOPPING = {
    "lightgbm": stopping_lightgbm,
    "xgboost": lambda: XGBRegressor(n_estimators=5000, early_stopping_rounds=5),
    "catboost": lambda: catboost(early_stopping_rounds=5, use_best_model=True),
    "pipeline": lambda: make_pipeline(StandardScaler(), stopping_lightgbm()),
    "target": lambda: TransformedTargetRegressor(stopping_lightgbm(), transformer=StandardScaler()),
}


@pytest.mark.parametrize("name", STOPPING)
def test_a_model_that_stops_early_is_given_rows_to_watch(name):
    search = quick(STOPPING[name](), max_order=1).fit(X + 50, Y + 100, sample_weight=WEIGHTS)
    assert search.validation_.baseline < 0.3 * Y.std()


@pytest.mark.parametrize("model", ["linear", "svm", "lightgbm"])
def test_weights_work_with_metadata_routing(model):
    plain = quick(model, scoring="r2").fit(X, Y, sample_weight=WEIGHTS)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = quick(model, scoring="r2").fit(X, Y, sample_weight=WEIGHTS)
    assert routed.plan_ == plain.plan_


def test_a_pipeline_routes_groups_and_weights_to_the_search():
    with sklearn.config_context(enable_metadata_routing=True):
        search = quick("linear").set_fit_request(groups=True, sample_weight=True)
        pipeline = make_pipeline(search, Ridge().set_fit_request(sample_weight=True))
        pipeline.fit(X, Y, groups=X.index % 40, sample_weight=WEIGHTS)
    alone = quick("linear").fit(X, Y, groups=X.index % 40, sample_weight=WEIGHTS)
    assert pipeline[0].validation_ == alone.validation_ != quick("linear").fit(X, Y).validation_


@pytest.mark.parametrize(
    ("library", "setting"), [(XGBRegressor, "feature_weights"), (LGBMRegressor, "feature_contri")]
)
def test_a_number_for_each_column_is_extended_to_the_features(library, setting, monkeypatch):
    seen, usual, numbers = set(), library.fit, [2.0, 3.0, *[0.5] * (X.shape[1] - 2)]

    def fit(model, rows, y, **more):
        seen.add((rows.shape[1], tuple(model.get_params()[setting])))
        return usual(model, rows, y, **more)

    monkeypatch.setattr(library, "fit", fit)
    model = library(n_estimators=10, n_jobs=1, **{setting: numbers})
    quick(model, max_order=1, validate=False).fit(X, Y)
    assert len(seen) > 1
    assert all(given == (*numbers, *[1.0] * (width - len(numbers))) for width, given in seen)


@pytest.mark.parametrize(
    "model",
    [
        XGBRegressor(interaction_constraints=[[0, 1]]),
        HistGradientBoostingRegressor(interaction_cst=[[0]]),
    ],
)
def test_a_setting_that_cannot_be_extended_is_refused_by_name(model):
    with pytest.raises(FeatwrightError, match=r"interaction_c\w+ is about the table's own columns"):
        quick(model).fit(X, Y)


def test_what_only_shares_its_name_with_such_a_setting_is_left_alone():
    class Network(Ridge):
        def __init__(self, fc=(64, 32)):
            super().__init__()
            self.fc = fc

    steps = [(name, StandardScaler()) for name in ("fp", "cat_features", "text_features")]
    model = Pipeline([*steps, ("categorical_features", "passthrough"), ("network", Network())])
    assert "a / b" in formulas(quick(model, max_order=1, validate=False).fit(X, Y))


@pytest.mark.parametrize("convert", [np.array, np.ndarray.tolist, pd.DataFrame])
def test_a_survival_target_is_refused_clearly(convert):
    y = np.array(list(zip(Y > 1, Y, strict=True)), dtype=[("event", "?"), ("time", "f8")])
    with pytest.raises(FeatwrightError, match=r"one value for each row|1d array|several values"):
        quick().fit(X, convert(y))
