import copy
import json
import pickle
import subprocess
import sys
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from plan.support import SHOP_FORMULAS, make_plan, shops

from featwright import Operator, Plan
from featwright.errors import InputError
from featwright.plan import loading
from featwright.plan.drift import Drift

SAMPLE = Path(__file__).with_name("format_1.json")
DATA = json.loads(SAMPLE.read_text(encoding="utf-8"))
ROW = {"price": 30.0, "items": 4, "shop": "north", "when": "2024-01-06", "member": True}
TRAIN, Y = shops()


def test_a_plan_of_format_1_still_gives_its_values():
    assert Plan.load(SAMPLE).transform_row(ROW, "new") == {
        "unit_price": 7.5,
        "price_vs_shop": 5.0,  # 15, clipped to its bounds
        "shop_x_member": "1 & north",
        "on_weekend": 1.0,
        "target_by_shop": 0.75,
    }


@pytest.mark.parametrize("one_hot", [False, True])
def test_saving_and_pickling_keep_the_content(tmp_path, one_hot):
    formulas = SHOP_FORMULAS | {"usual": "target_mean(shop, items)", "least": "min(price, items)"}
    plan = make_plan(TRAIN, formulas, Y, one_hot=one_hot, summary={"gain": np.float32("nan")})
    plan.save(tmp_path / "plan.json")
    assert [path.name for path in tmp_path.iterdir()] == ["plan.json"]
    assert "NaN" not in (tmp_path / "plan.json").read_text()
    assert Plan.load(tmp_path / "plan.json") == plan == pickle.loads(pickle.dumps(plan))  # noqa: S301
    assert plan != make_plan(TRAIN[1:], formulas, Y[1:], one_hot=one_hot, summary={"gain": None})


def test_a_new_process_applies_a_plan_without_the_heavy_libraries():
    script = (
        "import sys; from featwright import Plan\n"
        f"print(Plan.load(sys.argv[1]).transform([{ROW}], 'new')[0][:2].tolist())\n"
        "print({'numba', 'lightgbm', 'sklearn', 'rdflib', 'jax', 'sqlglot'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script, SAMPLE], text=True)
    assert output.splitlines() == ["[7.5, 5.0]", "set()"]


def test_own_operators_are_held_by_name(tmp_path):
    own = Operator("log1p", np.log1p)
    plan = make_plan(TRAIN, ["log1p(price)"], operators=[own])
    plan.save(tmp_path / "plan.json")
    with pytest.raises(InputError, match=r"own operator 'log1p'.*operators=\[...\]"):
        Plan.load(tmp_path / "plan.json")
    assert Plan.load(tmp_path / "plan.json", operators=[own]) == plan == copy.deepcopy(plan)


@pytest.mark.parametrize("state", [{1: 2.0}, np.nan, {"a"}])
def test_a_failed_save_leaves_the_old_file(tmp_path, state):
    own = Operator("own", lambda _, x: x, fit=lambda _: state)
    plan = make_plan(TRAIN, ["own(price)"], operators=[own])
    (tmp_path / "plan.json").write_text("old")
    with pytest.raises(InputError, match="state that 'own' fitted cannot be saved"):
        plan.save(tmp_path / "plan.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SAMPLE.read_text(encoding="utf-8")[:500], "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ('{"name": "other"}', "not a Featwright plan"),
        (json.dumps(DATA | {"featwright_plan": 99}), "format 99, from a newer Featwright"),
        (json.dumps(DATA | {"features": [0] * 10_001}), "the limit is 10,000"),
        (json.dumps(DATA | {"states": {}}), "damaged. Its field 'group_deviation"),
        (json.dumps(DATA | {"dropped": ["other"]}), "damaged. Its field 'dropped'"),
    ],
    ids=["cut", "deep", "other", "newer", "many", "no state", "unknown column"],
)
def test_errors_name_the_cause(tmp_path, content, message):
    (tmp_path / "plan.json").write_text(content)
    with pytest.raises(InputError, match=message):
        Plan.load(tmp_path / "plan.json")


def test_an_absent_or_oversized_file(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="Cannot read the plan"):
        Plan.load(tmp_path / "absent.json")
    monkeypatch.setattr(loading, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="larger than a plan may be"):
        Plan.load(SAMPLE)


def paths(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 7)):
            yield from paths(value[key], (*path, key))


DAMAGE = [
    *("remove", None, True, False, 0, -1, 10**400, 1e300, float("nan"), "", "shop", "price"),
    *("text", "constant", "log(shop)", "2", [], [[]], [None], ["a", "a"], [2, 1], {}, {"value": 1}),
]


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(list(paths(DATA))[1:]), st.sampled_from(DAMAGE))
def test_a_damaged_plan_is_refused_or_works(path, damage):
    parent = data = copy.deepcopy(DATA)
    for key in path[:-1]:
        parent = parent[key]
    if damage == "remove":
        del parent[path[-1]]
    else:
        parent[path[-1]] = damage
    with suppress(InputError), warnings.catch_warnings(action="ignore"):
        plan = loading.from_json(Plan, data, None)
        assert np.isfinite(plan.transform(TRAIN[:3], "numeric")).all(axis=None)
        drift = Drift(plan)
        drift.add(TRAIN[:3])
        drift.notes()
