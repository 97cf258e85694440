import numpy as np
import pandas as pd
import pytest

from featwright import FeatureSearch
from featwright.data.sources import dask as dask_source
from featwright.errors import InputError

dd = pytest.importorskip("dask.dataframe", reason="needs the dask extra")

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.uniform(1, 3, (600, 2)), columns=["a", "b"])
X["shop"] = rng.choice([f"shop {n}" for n in range(30)], len(X))
y = (X.a / X.b + rng.normal(0, 0.1, len(X))).rename("price")


def search(**settings):
    return FeatureSearch("tree", effort="quick", validate=False, **settings)


def test_a_small_table_gives_the_plan_that_pandas_does():
    lazily = search().fit(dd.from_pandas(X, npartitions=4), dd.from_pandas(y, npartitions=3))
    assert lazily.plan_.features
    assert lazily.plan_ == search().fit(X, y).plan_


@pytest.mark.parametrize("partitions", [1, 7])
def test_the_sample_keeps_rows_paired_whatever_the_partitions(monkeypatch, partitions):
    monkeypatch.setattr(dask_source, "FITTED_ROWS", 50)
    table = dd.from_pandas(pd.DataFrame({"row": range(1000)}), npartitions=partitions)
    table = table[table.row >= 400]  # which empties some partitions
    rows = np.arange(400, 1000)
    given = dask_source.in_memory(table, table.row, rows.tolist(), rows, seed=0)
    expected = np.sort(np.random.default_rng(0).choice(rows, 50, replace=False)).tolist()
    assert given.X.row.tolist() == given.y.tolist() == expected
    assert given.groups == given.sample_weight.tolist() == expected
    assert given.sampled_from == 600


def test_fit_transform_samples_says_so_and_transforms_every_row_lazily(monkeypatch):
    monkeypatch.setattr(dask_source, "FITTED_ROWS", 300)
    fitted = search(operators=["divide"])
    output = fitted.fit_transform(dd.from_pandas(X, npartitions=4), y)
    assert fitted.result_.notes == ("Fitted on a sample of 300 of the 600 rows.",)
    pd.testing.assert_frame_equal(output.compute(), fitted.transform(X))


def test_fit_transform_never_hands_back_a_leaky_target_mean():
    by_shop = X.shop.map(dict(zip(X.shop.unique(), np.arange(30.0), strict=True)))
    fitted = search(operators=["target_mean"], formulas=["target_mean(shop)"])
    with pytest.raises(InputError, match="must be cross-fitted"):
        fitted.fit_transform(dd.from_pandas(X, npartitions=2), by_shop + y)
    assert fitted.plan_.features


def test_a_target_of_another_length_is_refused():
    with pytest.raises(InputError, match="X has 600 rows but y has 599"):
        search().fit(dd.from_pandas(X, npartitions=2), dd.from_pandas(y[1:], npartitions=2))
