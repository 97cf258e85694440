"""A related table whose keys or values are now spelt otherwise is refused, wherever it lives."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from plan.support import run_exported

from featwright import Formulas, Plan, Related
from featwright.data.sources import parquet
from featwright.errors import InputError

MAIN = pd.DataFrame({"customer": [f"C{n}" for n in range(60)], "x": np.arange(60.0)})
ORDERS = pd.DataFrame(
    {"customer": MAIN["customer"].repeat(3).array, "status": ["paid", "paid", "sent back"] * 60}
)
KEYS = ORDERS["customer"]
FORMULAS = {"back": 'count_of(orders, where=orders.status == "sent back")'}
CHANGES = [
    ("customer", KEYS.str.lower(), "customer = 'c\\d+' for customer = 'C\\d+'"),
    ("customer", KEYS.str.replace("C", "C-00"), "spells its keys otherwise"),
    ("customer", KEYS.where(ORDERS.index < 120, KEYS.str.lower()), "spells its keys otherwise"),
    ("status", ORDERS["status"].str.title(), "spells 'sent back' as 'Sent Back'"),
    ("status", ORDERS["status"].str.replace(" ", "_"), "as 'sent_back'"),
    ("status", ORDERS["status"].replace("sent back", "R"), "has the new value 'R'"),
]


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    made = Formulas(FORMULAS, related=[Related("orders", ORDERS, on="customer")], output="new")
    made.fit(MAIN).plan_.save(path := tmp_path_factory.mktemp("keys") / "plan.json")
    return Plan.load(path)


@pytest.fixture
def on_disk(tmp_path, monkeypatch):
    def on_disk(table):
        monkeypatch.setattr(parquet, "LARGE_FILE", 1)
        table.to_parquet(path := tmp_path / "orders.parquet")
        return path

    return on_disk


@pytest.mark.parametrize(("name", "cells", "message"), CHANGES)
def test_another_spelling_is_refused(plan, on_disk, name, cells, message):
    orders = ORDERS.assign(**{name: cells})
    for table in (orders, on_disk(orders), dd.from_pandas(orders, npartitions=1)):
        with pytest.raises(InputError, match=message):
            plan.transform(MAIN, tables={"orders": table})
    with pytest.raises(ValueError, match=message):
        run_exported(plan)["features"](MAIN, {"orders": orders})


def test_one_row_is_refused_if_only_its_keys_case_differs(plan):
    with pytest.raises(InputError, match="spells its keys otherwise"):
        plan.transform_row({"customer": "c7", "x": 1}, tables={"orders": ORDERS})


def test_many_keys_that_match_nothing_are_refused(plan, on_disk):
    orders = ORDERS.assign(customer=KEYS.str[1:].astype(int))
    for table in (orders, on_disk(orders)):
        with pytest.raises(InputError, match="has none of the 60 keys"):
            plan.transform(MAIN, tables={"orders": table})
    assert not plan.transform(MAIN, tables={"orders": orders[:0]})["back"].any()


def test_keys_that_have_lost_digits_are_refused(plan):
    with pytest.raises(InputError, match="long keys as floats"):
        plan.transform(MAIN, tables={"orders": ORDERS.assign(customer=4e18)})


@pytest.mark.parametrize("rows", [1, 40])
def test_a_small_batch_of_new_keys_is_served(plan, rows):
    new = MAIN[:rows].assign(customer=[f"new {n}" for n in range(rows)])
    assert plan.transform(new, tables={"orders": ORDERS})["back"].tolist() == [0] * rows


def test_a_value_may_be_absent_and_keys_may_differ_in_case_alone(plan):
    paid = ORDERS.assign(status="paid")
    assert not plan.transform(MAIN, tables={"orders": paid})["back"].any()
    twins = ORDERS.replace({"C8": "c9"})
    assert plan.transform_row({"customer": "c7", "x": 1}, tables={"orders": twins})["back"] == 0


def test_a_code_for_missing_in_a_related_table_is_a_blank_with_a_warning():
    orders = Related("orders", ORDERS.assign(score=[1, 2, -999] * 60), on="customer")
    made = Formulas({"m": "mean_of(orders.score)"}, related=[orders], output="new")
    with pytest.warns(match="Table 'orders': in column 'score', -999 lies far"):
        assert set(made.fit_transform(MAIN)["m"]) == {1.5}
