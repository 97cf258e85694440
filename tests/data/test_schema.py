import json
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from featwright.data import Schema, as_frame
from featwright.errors import FeatwrightWarning, InputError

N = 60
ROWS = np.arange(N)
NOISE = np.random.default_rng(0).normal(size=N)


def spec_of(cells, name="c", kind=None):
    return Schema.infer(pd.DataFrame({name: cells}), {name: kind} if kind else None)[name]


def values_of(cells, name="c", kind=None):
    frame = pd.DataFrame({name: cells})
    return Schema.infer(frame, {name: kind} if kind else None).values(frame)[name].tolist()


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("c", np.where(ROWS % 5, NOISE, np.nan), "number"),
        ("x", ROWS, "number"),
        ("t", ROWS, "number"),
        ("paid", ROWS * 7, "number"),
        ("lines_of_code", ROWS % 7, "number"),
        ("DAYS_ID_PUBLISH", -ROWS, "number"),
        ("no_of_rooms", ROWS % 7, "number"),
        ("c", ROWS % 2, "boolean"),
        ("c", ["TRUE", "false"], "boolean"),
        ("c", ["yes", "no"], "category"),
        ("c", ["Y", None], "category"),
        ("zipcode", 98000 + ROWS % 7, "category"),
        ("vendor_id", ROWS % 3, "category"),
        ("c", [f"shop{i // 2}" for i in ROWS], "category"),
        ("c", ["< 1 year", "2 years", "3 years", "10+ years"], "category"),
        ("c", ["0", "1", "2", "3+"], "category"),
        ("c", ["300xx", "939xx"], "category"),
        ("c", ["500 g", "750 g", "2 kg"], "number"),
        ("c", ["01234", "98765"], "category"),
        ("c", ["1234-56-78", "1001-01-01", "12-3456"], "category"),
        ("part", ["10-11-12", "01-02-03"], "category"),
        ("c", pd.Categorical([1, 2, 3]), "category"),
        ("order_date", [20240131, 20240201], "date"),
        ("c", [date(2024, 1, 1), None, date(2024, 2, 1)], "date"),
        ("c", pd.period_range("2024-01", periods=3, freq="M"), "date"),
        ("c", [[1], [2], [1]], "category"),
    ],
)
def test_kinds(name, cells, kind):
    assert spec_of(cells, name).kind == kind


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("c", [np.nan] * N, "empty"),
        ("c", [" ", None] * N, "empty"),
        ("c", [3.5] * N, "constant"),
        ("c", ["a"] * N, "constant"),
        ("PassengerId", ROWS[::-1] * 3, "id"),
        ("Unnamed: 0", ROWS, "id"),
        ("c", [f"u{i}" for i in ROWS], "id"),
        ("c", [f"the parcel came {i} days too late" for i in ROWS], "text"),
    ],
)
def test_useless_columns_are_set_aside_with_a_note(name, cells, kind):
    spec = spec_of(cells, name)
    assert (spec.kind, spec.note[:9]) == (kind, "set aside")


def test_units_in_cells():
    assert values_of([" 60 months", "1 month", "$2.39 "][:2]) == [60, 1]
    assert (spec_of(["$2.39 ", "0"]).unit, spec_of(["12%", "5%"]).unit) == ("$", "%")
    mixed = spec_of([f"{20 + i / 10} kmpl" for i in ROWS] + ["17.3 km/kg"])
    assert (mixed.kind, mixed.unit) == ("number", "kmpl")
    assert "'17.3 km/kg', hold no number in 'kmpl'" in mixed.note


def test_text_is_never_lost_in_silence():
    cells = [*map(str, NOISE), "see note"]
    assert "'see note'" in spec_of(cells).note
    with pytest.warns(FeatwrightWarning, match="see note") as caught:
        assert np.isnan(values_of(cells)[-1])
    assert caught[0].filename == __file__
    assert values_of(["EU", "NA", "?", ""]) == ["EU", "NA", "?", None]


def test_zones_become_utc_and_no_zone_is_utc():
    cells = ["2024-01-01T12:00:00Z", "2024-01-01T14:00:00+02:00", "2024-01-01 12:00", None]
    assert_array_equal(values_of(cells), [1704110400] * 3 + [np.nan])
    assert "UTC" in spec_of(cells).note


@pytest.mark.parametrize(
    ("plain", "other"),
    [
        ([2.0, np.nan, 5.0], pd.array([2, None, 5], "Int64")),
        ([2.5, np.nan, 5.0], pd.array([2.5, None, 5], "Float32")),
        ([2.5, np.nan, 5.0], pd.array([2.5, None, 5], "double[pyarrow]")),
        ([2.5, np.nan, 5.0], [Decimal("2.5"), None, Decimal(5)]),
        ([2.5, np.nan], pd.array([Decimal("2.5"), None], pd.ArrowDtype(pa.decimal128(5, 2)))),
        ([2.5, np.nan, 0.0], pd.arrays.SparseArray([2.5, np.nan, 0])),
        ([90.0, np.nan], pd.to_timedelta(["90s", None])),
        ([1.0, np.nan, 0.0], pd.array([True, None, False], "boolean")),
        ([1.0, np.nan, 0.0], pd.array([True, None, False], "bool[pyarrow]")),
        ([1.0, np.nan, 0.0], [True, None, False]),
        (["a", None, "b"], pd.array(["a", None, "b"], pd.ArrowDtype(pa.string()))),
        (["a", None, "b"], pd.Categorical(["a", None, "b"])),
        (["2024-01-02", None], pd.array([date(2024, 1, 2), None], "date32[pyarrow]")),
        (["2024-01-02", None], pd.to_datetime(["2024-01-02 01:00+01:00", None])),
        (["2024-01-02", None], pd.array([1704153600, None], "timestamp[s, tz=CET][pyarrow]")),
    ],
)
def test_dtypes_read_as_their_plain_equivalents(plain, other):
    assert spec_of(other).kind == spec_of(plain).kind
    assert pd.Series(values_of(other)).equals(pd.Series(values_of(plain)))


def test_integer_codes_stay_numbers_unless_the_user_asks_for_categories():
    assert values_of([98178, 98125], "zip") == [98178.0, 98125.0]
    assert values_of([1.0, np.nan, 2.0], kind="category") == ["1", None, "2"]
    assert values_of(["007", "12"], kind="number") == [7, 12]
    assert values_of([45306, 45307], kind="date")[0] == pd.Timestamp("2024-01-15").timestamp()


@pytest.mark.parametrize(
    ("kinds", "message"),
    [
        ({"shop": "number"}, "cannot be read as a number"),
        ({"shop": "categry"}, "Did you mean 'category'"),
        ({"shp": "id"}, "Did you mean 'shop'"),
    ],
)
def test_a_bad_override_is_named(kinds, message):
    with pytest.raises(InputError, match=message):
        Schema.infer(pd.DataFrame({"shop": ["a", "b"]}), kinds)


@pytest.mark.parametrize(
    "cells",
    [[*NOISE, -999, -999], [*ROWS, -9999], [*ROWS, *[999] * 5], [*ROWS % 2, *[-99] * 5]],
)
def test_a_plain_code_for_missing_is_a_blank_unless_the_kind_is_given(cells):
    assert "if it is a real value" in spec_of(cells).doubt
    assert np.isnan(values_of(cells)).sum() == len(cells) - N
    assert values_of(cells, kind="number") == cells


def test_a_value_that_may_be_a_cap_or_a_price_is_kept():
    cells = [*range(0, 600, 10), 999, 999]
    assert "--missing=999" in spec_of(cells).note
    assert values_of(cells) == cells
    assert values_of([*ROWS, *[99999] * 5], "zip")[-1] == 99999
    assert values_of([*ROWS, *[999] * 5], "unit_price")[-1] == 999
    assert spec_of([*range(900, 1000), 999]).note == ""


@pytest.fixture(scope="module")
def table():
    return pd.DataFrame(
        {
            "Unit Price": [2.5, np.inf, np.nan, -1.0],
            "engine": ["1248 CC", None, "998 CC", "?"],
            "sold": ["13/01/2024", "02/01/2024 10:30", None, "05/06/2023"],
            "at": pd.to_datetime(["2024-01-01 10:00:00.123456", None] * 2, utc=True),
            "wait": pd.to_timedelta([1.5, None, 3, 4], unit="s"),
            "postcode": ["01234", "98765", None, "01234"],
            "shop_id": [3, 3, 4, 4],
            "ok": [True, False, None, True],
            "later": [None] * 4,
        }
    )


def test_a_row_has_the_same_values_alone_in_a_batch_and_after_saving(table):
    schema = Schema.infer(table)
    loaded = Schema.from_json(json.loads(json.dumps(schema.to_json())))
    assert loaded == schema
    whole, dtypes = schema.values(table), schema.typed(table).dtypes
    for at, row in enumerate(table.to_dict("records")):
        alone = as_frame([row])
        assert loaded.typed(alone).dtypes.drop("later").equals(dtypes.drop("later"))
        by_cell = {spec.name: spec.cell_values(row[spec.name]) for spec in loaded}
        for got in (loaded.values(alone), by_cell):
            for name, values in whole.items():
                assert got[name].dtype == values.dtype
                assert pd.Series(got[name]).equals(pd.Series(values[at : at + 1])), name


def test_later_rows_may_be_spelled_otherwise(table):
    later = {"unit_price ": "1,250.5", "POSTCODE": 1234, "Sold": "01/02/2024", "later": "text"}
    values = Schema.infer(table).values(
        as_frame([later]), ["Unit Price", "postcode", "sold", "later"]
    )
    assert values["Unit Price"][0] == 1250.5
    assert values["postcode"][0] == "01234"
    assert values["sold"][0] == pd.Timestamp("2024-02-01").timestamp()
    assert np.isnan(values["later"][0])


def test_another_unit_is_not_taken_for_the_first(table):
    engine = Schema.infer(table)["engine"]
    assert engine.cell_values("1.2 L") == 1200
    with pytest.warns(FeatwrightWarning, match="90 kW"):
        assert np.isnan(engine.cell_values("90 kW"))


def test_an_absent_column_is_named_and_never_stood_in_for():
    schema = Schema.infer(pd.DataFrame({"t": [1.5, 2], "T": [3.5, 4]}))
    with pytest.raises(InputError, match=r"no column 't'\. Its columns are: 'T'"):
        schema.values(pd.DataFrame({"T": [1]}), ["t"])


@pytest.mark.parametrize(
    "damage",
    [
        {"kind": "colour"},
        {"name": 3},
        {"numeric": False},
        {"extra": 1},
        {"reading": {"decimal": ";"}},
        {"reading": {"width": 10**9}},
        {"reading": {"units": [1]}},
    ],
)
def test_a_damaged_schema_is_refused(table, damage):
    with pytest.raises(InputError):
        Schema.from_json({"columns": [Schema.infer(table).specs[0].to_json() | damage]})
