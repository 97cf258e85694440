from dataclasses import replace

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from plan.support import SHOP_FORMULAS, make_plan, shops

from featwright import FeatwrightError, Plan

TABLE, Y = shops()
PLAN = make_plan(TABLE, SHOP_FORMULAS, Y, status="validated", summary={"gain": 1.0}, output="table")


def test_what_stays_keeps_its_values_and_the_validation_goes(tmp_path):
    PLAN.edit(
        remove="on_weekend",
        rename={"unit_price": "price_vs_shop", "price_vs_shop": "unit_price"},
        add={"double": "2 * unit_price"},
    ).save(tmp_path / "plan.json")
    edited = Plan.load(tmp_path / "plan.json")
    before, after = PLAN.transform(TABLE, "numeric"), edited.transform(TABLE, "numeric")
    assert edited.output_names("new") == ["price_vs_shop", "unit_price", "shop_x_member", "double"]
    np.testing.assert_array_equal(after["unit_price"], before["price_vs_shop"])
    np.testing.assert_array_equal(after["shop_x_member"], before["shop_x_member"])
    new = edited.transform(TABLE, "new")
    np.testing.assert_array_equal(new["double"], 2 * new["unit_price"])
    assert (edited.status, edited.summary) == ("edited", {})
    assert "old validation no longer describes it" in repr(edited)
    assert PLAN.status == "validated"


def test_a_dropped_column_can_come_back():
    plan = replace(PLAN, dropped=("items",))
    assert_frame_equal(plan.edit(restore="items").transform(TABLE), PLAN.transform(TABLE))
    unasked = plan.edit(remove="unit_price")  # the only feature that read it
    assert_frame_equal(unasked.transform(TABLE), PLAN.transform(TABLE).drop(columns="unit_price"))


def test_a_blank_in_an_added_feature_is_its_value_for_the_usual_row():
    numeric = replace(PLAN, output="numeric")
    plan = numeric.edit(add={"both": "price * items"})
    blank = plan.transform(TABLE[:1].assign(price=float("nan")))["both"].item()
    assert blank == PLAN.encodings["price"].fill * PLAN.encodings["items"].fill > 0
    with pytest.raises(FeatwrightError, match="must be learnt from rows"):
        numeric.edit(add="price / (items - items)")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"remove": "unit_prise"}, "Did you mean 'unit_price'"),
        ({"rename": {"unit_price": "Shop"}}, "the name 'shop' is in use"),
        ({"rename": {"unit_price": " "}}, "must be some text"),
        ({"rename": {"unit_price": "a"}, "remove": "unit_price"}, "both removed and renamed"),
        ({"add": "price * itmes"}, r"Did you mean 'items'\?\n  price \* itmes\n +\^{5}"),
        ({"add": "group_mean(items, shop)"}, "add it in a refit"),
        ({"restore": "shop"}, "does not drop 'shop'"),
    ],
)
def test_a_mistake_is_named(change, message):
    with pytest.raises(FeatwrightError, match=message):
        PLAN.edit(**change)
