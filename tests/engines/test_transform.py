import warnings

import numpy as np
import pandas as pd
import pytest
from plan.support import SHOP_FORMULAS, make_plan, shops

from featwright import LeakWarning, read_table
from featwright.api.fitting import cross_fitted, select_features
from featwright.errors import InputError
from featwright.formulas import Target
from featwright.plan.drift import Drift

OUTPUTS = ["numeric", "table", "new"]
TRAIN, Y = shops()
NEW, _ = shops(40, seed=1)
pytestmark = pytest.mark.filterwarnings("error::featwright.FeatwrightWarning")


@pytest.fixture(scope="module")
def plan():
    return make_plan(TRAIN, SHOP_FORMULAS)


def test_which_columns_each_output_has(plan):
    usable = ["price", "items", "shop", "when", "member"]
    wanted = {"numeric": usable, "table": list(TRAIN), "new": []}
    for output, kept in wanted.items():
        assert list(plan.transform(NEW, output)) == [*kept, *SHOP_FORMULAS]
        assert plan.output_names(output) == [*kept, *SHOP_FORMULAS]
    with pytest.raises(InputError, match="Did you mean 'table'"):
        plan.transform(NEW, "tabel")


@pytest.mark.parametrize("one_hot", [False, True])
@pytest.mark.parametrize("output", OUTPUTS)
def test_a_row_is_the_same_alone_or_in_any_batch(output, one_hot):
    plan = make_plan(TRAIN, SHOP_FORMULAS, one_hot=one_hot)
    rows = NEW.head(8).assign(shop=["north", "unseen", None, "east"] * 2)
    whole = plan.transform(rows, output)
    alone = pd.concat(plan.transform(rows.iloc[[i]], output) for i in range(len(rows)))
    served = pd.DataFrame(plan.transform_row(row, output) for row in rows.to_dict("records"))
    pd.testing.assert_frame_equal(alone, whole, check_exact=True)
    pd.testing.assert_frame_equal(served.astype(whole.dtypes), whole, check_exact=True)


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize(
    "batch",
    [
        NEW.assign(price=1, shop="north"),
        NEW.assign(price=None, shop=np.nan, when=None),
        NEW.iloc[:, ::-1],
        NEW.assign(extra="x"),
        NEW.rename(columns={"price": " Price"}),
        NEW.head(0),
    ],
    ids=["constant", "empty", "reordered", "extra", "respelled", "no rows"],
)
def test_any_batch_gives_the_same_columns_and_types(plan, batch, output):
    assert plan.transform(batch, output).dtypes.equals(plan.transform(NEW, output).dtypes)


def test_only_the_needed_columns_must_be_present(plan):
    with pytest.raises(InputError, match="no column 'items'"):
        plan.transform(NEW.drop(columns="items"))
    with pytest.raises(InputError, match="no column 'items'"):
        plan.transform_row({"price": 1})
    assert "order_id" not in plan.transform(NEW.drop(columns="order_id"), "table")
    smaller = select_features(plan, ["unit_price"], ["shop"], "not validated")
    assert smaller.inputs == ("price", "items")
    assert not smaller.states
    assert list(smaller.transform(NEW[["items", "price"]], "new")) == ["unit_price"]
    assert "shop" not in smaller.transform(NEW.drop(columns="shop"))


def test_undefined_results_are_blank_and_numeric_output_is_finite():
    formulas = ["target_mean(shop)", "price / items", "log(price)", "price * price"]
    plan = make_plan(TRAIN, formulas, Y)
    row = NEW.head(1).assign(shop="unseen", items=0, price=-1e20)
    np.testing.assert_allclose(plan.transform(row, "new").iloc[0], [Y.mean(), *[np.nan] * 3])
    numeric = plan.transform(row)
    assert np.isfinite(numeric.astype(np.float32)).all(axis=None)
    assert numeric["f2"].item() == pytest.approx(np.log(TRAIN["price"]).median())


def test_a_column_that_was_blank_at_fit_stays_blank():
    plan = make_plan(TRAIN.assign(note=None), ["is_missing(note)"])
    result = plan.transform(NEW.assign(note="text"))
    assert "note" not in result
    assert (result["f0"] == 1).all()


def test_numeric_output_is_never_empty():
    table = pd.DataFrame({"same": [3.0] * 4, "word": "a"})
    assert make_plan(table, []).transform(table).to_dict("list") == {"same": [3.0] * 4}


def test_bounds_are_the_training_range():
    plan = make_plan(TRAIN, ["square(items)"], one_hot=True)
    result = plan.transform(pd.DataFrame({"items": [100, 2, None]}), "new")
    np.testing.assert_array_equal(result["f0"], [25, 4, np.nan])


def test_the_container_comes_back(plan):
    polars = pytest.importorskip("polars")
    shuffled = NEW.set_axis([7, 3] * 20)
    assert plan.transform(shuffled).index.equals(shuffled.index)
    from_polars = plan.transform(polars.from_pandas(NEW))
    assert isinstance(from_polars, polars.DataFrame)
    np.testing.assert_array_equal(from_polars.to_numpy(), plan.transform(NEW))
    on_arrays = make_plan(pd.DataFrame({"x0": [2.0, 4.5], "x1": [3.5, 9.0]}), ["x0 * x1"])
    assert on_arrays.transform(np.array([[2, 3]])).tolist() == [[2, 3, 6]]


@pytest.mark.parametrize("output", OUTPUTS)
def test_dask_is_lazy_and_equal(plan, output):
    dask = pytest.importorskip("dask.dataframe")
    seen = []
    table = dask.from_pandas(NEW, npartitions=3)
    watched = table.map_partitions(lambda part: seen.append(1) or part, meta=table)
    lazy = plan.transform(watched[watched["order_id"] > 1020], output)
    assert not seen
    expected = plan.transform(NEW[NEW["order_id"] > 1020], output)
    actual = lazy.compute(scheduler="synchronous")
    pd.testing.assert_frame_equal(actual.astype(expected.dtypes), expected)


def test_a_column_with_a_features_name_is_not_replaced_silently(plan):
    with pytest.raises(InputError, match="already has a column 'unit_price'"):
        plan.transform(NEW.assign(unit_price=0), "table")
    with pytest.raises(InputError, match="'items' is already in use"):
        make_plan(TRAIN, {"items": "log(price)"})


def test_the_training_table_is_recognised(plan, tmp_path):
    leaky = make_plan(TRAIN, ["target_mean(shop)"], Y)
    TRAIN.to_csv(tmp_path / "train.csv", index=False)
    for rows in (TRAIN, TRAIN[::-1], TRAIN[:25], TRAIN[120:], read_table(tmp_path / "train.csv")):
        with pytest.warns(LeakWarning, match="fit_transform.*--features-out"):
            leaky.transform(rows)
    leaky.transform(pd.concat([NEW, shops(300, seed=2)[0], TRAIN[50:70]]))
    plan.transform(TRAIN)


def test_new_rows_that_repeat_training_rows_are_not_taken_for_them():
    leaky = make_plan(TRAIN[["shop", "items"]], ["target_mean(shop)"], Y)
    leaky.transform(shops(200, seed=3)[0])
    with pytest.warns(LeakWarning):
        leaky.transform(TRAIN)


def test_cross_fitted_values_have_not_seen_their_own_target():
    y = np.where(np.arange(200) < 10, np.nan, Y)
    first, second = np.arange(10, 100), np.arange(100, 200)
    splits = [(first, second), (second, first)]
    plan = make_plan(TRAIN, ["target_mean(shop)"], y)
    before, after = (
        pd.Series(
            cross_fitted(plan, plan.schema.values(TRAIN), target, splits)["target_mean(shop)"]
        )
        for target in (Target(y), Target(y + 50 * (np.arange(200) == 150)))
    )
    assert before[second].equals(after[second])
    assert (before[first] != after[first]).all()
    with warnings.catch_warnings(action="ignore"):
        assert before[:10].equals(plan.transform(TRAIN, "new")["f0"][:10])
    assert before.notna().all()


def test_drift_adds_up_over_batches(plan):
    drift = Drift(plan)
    drift.add(TRAIN)
    assert drift.notes() == []
    drift.add(TRAIN[:3].assign(shop=["west", None, "west"], items=[9, 1, -2]))
    drift.add(pd.DataFrame({"Shop": ["up"]}))
    assert drift.notes() == [
        "Column 'shop': 3 of 204 rows hold a category unseen in training, such as 'west', 'up'.",
        "Column 'items': 2 of 204 rows are outside the training range of 0 to 5, such as -2 and 9.",
    ]
