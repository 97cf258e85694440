"""The outputs that go straight into a model: numbers from SQL, and native categories."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from databases import DIALECTS
from plan.support import SHOP_FORMULAS, make_plan, shops

TRAIN, Y = shops()
NEW = shops(40, seed=1)[0].replace({"shop": {"east": "west"}}).assign(items=np.arange(40) % 9)
NEW.loc[3, "when"], NEW.loc[5, "price"] = pd.NaT, 1e7


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("linear", [False, True])
def test_sql_gives_the_numeric_output(request, dialect, linear):
    plan = make_plan(TRAIN, SHOP_FORMULAS, Y, one_hot=linear, dropped=["items"])
    query = plan.to_sql("rows", dialect, output="numeric", keys="order_id")
    result = request.getfixturevalue(f"on_{dialect}")(query, NEW).sort_values("order_id")
    expected = plan.transform(NEW)
    assert list(result) == ["order_id", *expected]
    np.testing.assert_allclose(result.iloc[:, 1:].to_numpy(float), expected, rtol=1e-9)


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake"])
def test_the_dialects_that_are_not_run_parse(dialect):
    import sqlglot

    plan = make_plan(TRAIN, SHOP_FORMULAS, Y)
    query = sqlglot.parse_one(plan.to_sql("rows", dialect, output="numeric"), dialect)
    assert [name.lower() for name in query.named_selects] == plan.output_names()


def test_every_batch_and_row_has_the_same_categories():
    plan = make_plan(TRAIN, SHOP_FORMULAS, Y, output="categorical")
    whole, one = plan.transform(NEW), plan.transform(NEW[:1])
    assert list(whole["shop"].cat.categories) == ["east", "north", "south", "(other)", "(blank)"]
    assert set(whole["shop"]) == {"north", "south", "(other)", "(blank)"}
    assert one.dtypes.equals(whole.dtypes)
    assert whole["price"].isna().any()
    row = plan.transform_row(NEW.iloc[1].to_dict())
    assert pd.Series(row).equals(whole.iloc[1].rename(None))
    polars = plan.transform(pl.DataFrame(NEW.replace({np.nan: None}).to_dict("list")))
    assert polars["shop"].dtype == pl.Enum(whole["shop"].cat.categories.tolist())


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
def test_boosters_take_the_categories_as_they_are(library):
    module = pytest.importorskip(library)
    plan = make_plan(TRAIN, SHOP_FORMULAS, Y, output="categorical")
    train = plan.transform(TRAIN)
    categories = list(train.select_dtypes("category"))
    model = {
        "lightgbm": lambda: module.LGBMRegressor(n_estimators=30, min_data_per_group=5, verbose=-1),
        "xgboost": lambda: module.XGBRegressor(n_estimators=30, enable_categorical=True),
        "catboost": lambda: module.CatBoostRegressor(
            30, learning_rate=0.3, cat_features=categories, verbose=0, allow_writing_files=False
        ),
    }[library]()
    predictions = model.fit(train, 5.0 * (TRAIN["shop"] == "north")).predict(plan.transform(NEW))
    known = NEW["shop"] != "west"
    np.testing.assert_array_equal((predictions > 2.5)[known], (NEW["shop"] == "north")[known])
