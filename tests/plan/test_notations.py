"""Cells in the rarer notations: their right values, by every way of applying a plan."""

from contextlib import suppress
from datetime import time

import numpy as np
import pandas as pd
import pytest
from plan.support import assert_same_features, make_plan, run_exported
from sklearn.ensemble import HistGradientBoostingRegressor

from featwright import FeatureSearch, FeatwrightWarning, Plan, cli, read_table
from featwright.api.target import read_target
from featwright.data import Schema, as_frame

ROWS = np.arange(300)
NOISE = np.random.default_rng(0).normal(0, 0.1, 300)
TIMES = pd.Timestamp("2023-01-01") + pd.to_timedelta(ROWS * 101_003, "s")
UNIX = np.asarray((TIMES - pd.Timestamp(0)).total_seconds(), int)
LOCAL = TIMES.tz_localize("UTC").tz_convert("America/Chicago")
TABLE = pd.DataFrame(
    {
        "stay": pd.to_timedelta(ROWS * 977 - 5000, "s").astype(str),
        "lap": [f"{row // 6}:{row % 60:02}" for row in ROWS],
        "created_at": UNIX * 1000,
        "lead": ["<0.5" if row % 4 == 0 else str(row / 4) for row in ROWS],
        "size": np.float32(ROWS % 7 / 10),
        "shop_id": 1_500_000_000_000_000_001 + ROWS % 9,
        "band": pd.cut(ROWS, [-1, 5, 100, 300]),
    }
)
FORMULAS = ["stay + 0", "lap + 0", "hour(created_at)", "lead + 0"]
FORMULAS += ["count(size)", "count(shop_id)", "count(band)"]


def fit(X, y, model="linear", **settings):
    return FeatureSearch(model, effort="quick", drop=False, **settings).fit(X, y + NOISE)


def read(cells, name="c"):
    frame = pd.DataFrame({name: cells})
    return Schema.infer(frame).values(frame)[name].tolist()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1:02:03", "1 day, 0:00:01", "PT2M", "1h 5m"], [3723, 86401, 120, 3900]),
        (["2:30 PM", "00:10", time(1, 0)], [52200, 600, 3600]),
        (["1 days", "2 days"], [86400, 172800]),
        ([b"1.5", b"20"], [1.5, 20]),
        (["2D", "3D"], ["2D", "3D"]),
        (LOCAL.strftime("%a %b %d %H:%M:%S %Z %Y"), UNIX.tolist()),
        (LOCAL.strftime("%d/%b/%Y:%H:%M:%S %z"), UNIX.tolist()),
        (TIMES.strftime("%H:%M:%S %d/%m/%Y"), UNIX.tolist()),
        (TIMES.strftime("%y-%m-%d %H:%M:%S"), UNIX.tolist()),
        (TIMES.strftime("%d-%m-%y %H:%M:%S"), UNIX.tolist()),
    ],
)
def test_spellings(cells, values):
    assert read(cells) == values


def test_every_way_of_applying_agrees(tmp_path):
    plan, saved, rows, out = make_plan(TABLE, FORMULAS), *(tmp_path / n for n in ("p", "r", "o"))
    expected = plan.transform(TABLE, "new")
    assert expected.iloc[4].tolist() == [-1092, 4, TIMES[4].hour, 0.5, 43, 33, 6]
    plan.save(saved)
    TABLE.to_csv(rows, index=False)
    with suppress(SystemExit):
        cli.main(["apply", str(saved), str(rows), "-o", str(out)])
    for actual in (
        Plan.load(saved).transform(read_table(rows), "new"),
        pd.DataFrame([plan.transform_row(row, "new") for row in TABLE.to_dict("records")]),
        run_exported(plan)["features"](TABLE),
        pd.read_csv(out),
    ):
        assert_same_features(plan, actual, expected)


def test_sql_agrees_or_names_the_column(database):
    plan = make_plan(TABLE, FORMULAS)
    rows = TABLE.assign(band=TABLE["band"].astype(str), size=ROWS % 7 / 10)
    assert_same_features(plan, database(plan, rows), plan.transform(TABLE, "new"))
    with pytest.raises(Exception, match="Column stay must hold numbers of seconds"):
        database(plan, rows.assign(stay="1h 5m"))


def test_pairs_are_a_place(database):
    X = pd.DataFrame({"home_coords": [f"({40 + r / 997}, {-74 - r % 17 / 97})" for r in ROWS]})
    formula = "haversine(home_latitude, home_longitude, 40.1, -74)"
    plan = fit(X, np.hypot(ROWS / 9 - 11, ROWS % 17), formulas=[formula]).plan_
    expected = plan.transform(X, "new")
    assert plan.inputs == ("home_coords",)
    assert plan.transform_row({"home_coords": (40.5, -74.25)})["home_longitude"] == -74.25
    assert_same_features(plan, database(plan, X), expected)
    assert_same_features(plan, run_exported(plan)["features"](X), expected)


@pytest.mark.parametrize("writer", ["to_csv", "to_parquet"])
def test_zones_and_durations_survive_a_file(writer, tmp_path):
    X = pd.DataFrame({"start": LOCAL, "stay": pd.to_timedelta(ROWS, "min")})
    getattr(X, writer)(tmp_path / "rows", index=False)
    table = read_table(tmp_path / "rows")
    result = fit(table, LOCAL.hour.to_numpy(), operators=["hour"]).plan_.transform(table, "table")
    assert result["start_hour"].tolist() == LOCAL.hour.tolist()
    assert result["stay"].tolist() == (ROWS * 60).tolist()


def test_apply_writes_the_durations_of_parquet_as_seconds(tmp_path):
    X = pd.DataFrame({"delay": pd.to_timedelta([-1.5, 60], "s")})
    plan, rows, out = (str(tmp_path / name) for name in ("plan", "in.parquet", "out.parquet"))
    make_plan(X, ["abs(delay)"]).save(plan)
    X.to_parquet(rows)
    with suppress(SystemExit):
        cli.main(["apply", plan, rows, "-o", out])
    assert pd.read_parquet(out).to_dict("list") == {"delay": [-1.5, 60], "f0": [1.5, 60]}


def test_dates_in_the_index_are_used_and_order_the_rows():
    X, weekend = pd.DataFrame({"a": NOISE[::-1]}, TIMES.rename("day")), TIMES.weekday >= 5
    search = fit(X, 3.0 * weekend, time="day", operators=["is_weekend"])
    assert list(search.transform(X)) == ["a", "day_is_weekend"]
    exported = run_exported(search.plan_)["features"](X)
    assert exported["day_is_weekend"].tolist() == weekend.tolist()
    assert search.plan_.transform_row(X.iloc[0])["day_is_weekend"] == 1


def test_an_index_that_no_feature_reads_leaves_no_trace(tmp_path):
    X = pd.DataFrame({"a": ROWS % 11 + 0.5}, TIMES)
    model = HistGradientBoostingRegressor(max_iter=5, monotonic_cst=[1])
    fit(X, X["a"], model, operators=["log"]).plan_.save(tmp_path / "plan")
    assert Plan.load(tmp_path / "plan").schema.names == ["a"]


def test_bands_keep_their_order_and_features_use_it():
    bands = np.array(["<2", "2-10", "11-50", "Over 50"])[ROWS % 4]
    X = pd.DataFrame({"birds": bands, "area": ROWS % 37 + 5.0})
    plan = fit(X, (ROWS % 4 + 1) * X["area"]).plan_
    assert 'fact(birds, "rank")' in str(plan.features[0].formula)
    assert make_plan(X, []).transform(X)["birds"].tolist() == (ROWS % 4).tolist()


def test_signs_tell_names_apart():
    plan = make_plan(pd.DataFrame({"blood": ["A+", "A-"] * 5}), [], one_hot=True)
    assert plan.output_names() == ["blood_a_plus", "blood_a_minus"]


def test_two_levels_of_names_in_exported_python():
    X = pd.DataFrame({("load", "max"): [2.0, 3.0]})
    plan = make_plan(as_frame(X), ["square(`('load', 'max')`)"])
    assert run_exported(plan)["transform"](X)["f0"].tolist() == [4, 9]


def test_masks_and_written_targets():
    assert as_frame(np.ma.masked_equal([[1], [-9]], -9))["x0"].isna().tolist() == [False, True]
    target = read_target([f"${1000 + row:,}" for row in ROWS], 300, "auto")[0]
    assert target.values.tolist() == (1000 + ROWS).tolist()


def test_a_column_that_is_set_aside_names_its_setting():
    X = pd.DataFrame({"a": ROWS % 9, "half": [f"DNF{r}" for r in ROWS]})
    X["half"] = X["half"].where(ROWS % 5 == 1, TIMES.strftime("%H:%M:%S"))
    with pytest.warns(FeatwrightWarning, match="'half'.*look like durations"):
        assert "--kind half=number" in fit(X, X["a"]).columns_["note"][1]


@pytest.mark.parametrize("fitted_on_text", [False, True])
def test_lists_as_numpy_prints_them(fitted_on_text):
    lists = [["red", "sky blue"], ["it's"], ["sky blue", *map(str, range(30))], []]
    printed = pd.DataFrame({"tags": [str(np.array(items, dtype=object)) for items in lists]})
    X = printed if fitted_on_text else pd.DataFrame({"tags": lists})
    plan = make_plan(X, ['item_count(tags, ",")', 'has_item(tags, "sky blue", ",")'])
    expected = plan.transform(pd.DataFrame({"tags": lists}), "new")
    assert expected.to_numpy().tolist() == [[2, 1], [1, 0], [31, 1], [0, 0]]
    assert_same_features(plan, plan.transform(printed, "new"), expected)
    assert_same_features(plan, run_exported(plan)["features"](printed), expected)
