import math
import subprocess
import sys
from functools import partial

import duckdb
import numpy as np
import pandas as pd
import pytest
from plan.support import SHOP_FORMULAS, make_plan, run_exported, shops

from featwright import Operator
from featwright.errors import InputError

SCALE = 2.0


def finite(x):
    """Shares its name with a function of the exported module."""
    return x * math.pi


def scaled(x: pd.Series, power=SCALE) -> pd.Series:
    return finite(x) ** power / SCALE


def shifted(by):
    return lambda x: x + by


def test_the_module_runs_without_featwright_and_reads_text_as_at_fit(tmp_path):
    table = pd.DataFrame(
        {"cc": ["1.248 CC", "998,5 CC"], 'sold\n"""': ["13/04/2024", "03/04/2024"], 7: [2, 5]}
    )
    plan = make_plan(table.rename(columns=str), {"a": "cc * `7`", "b": 'month(`sold\n"""`)'})
    (tmp_path / "made.py").write_text(plan.to_python(), encoding="utf-8")
    script = (
        "import sys; sys.modules['featwright'] = None; import pandas, made\n"
        f"result = made.transform(pandas.DataFrame({table.to_dict('list')}))\n"
        "print(result.iloc[:, 2:].values.tolist())"
    )
    output = subprocess.check_output([sys.executable, "-W", "error", "-c", script], cwd=tmp_path)
    assert output.decode().strip() == "[[2.0, 2496.0, 4.0], [5.0, 4992.5, 4.0]]"


def test_transform_keeps_the_index_and_overwrites_nothing():
    table, _ = shops(30)
    transform = run_exported(make_plan(table, SHOP_FORMULAS))["transform"]
    table.index = [5] * 30
    result = transform(table)
    assert list(result) == [*table, *SHOP_FORMULAS]
    assert result.index.equals(table.index)
    with pytest.raises(ValueError, match="already has a column 'unit_price'"):
        transform(result)
    with pytest.raises(ValueError, match="no column 'shop'"):
        transform(table.drop(columns="shop"))


def test_own_operators_are_copied_with_what_they_use():
    table, _ = shops(30)
    first, second = (lambda x: x + 1), (lambda x: x * SCALE)
    functions = [scaled, shifted(0.5), first, second, np.log1p]
    operators = [Operator(f"own{i}", function) for i, function in enumerate(functions)]
    operators.append(Operator("centred", lambda s, x: x - s["at"], fit=lambda x: {"at": x[1]}))
    plan = make_plan(table, [f"{o.name}(price)" for o in operators], operators=operators)
    actual = run_exported(plan)["features"](table)
    pd.testing.assert_frame_equal(actual, plan.transform(table, "new"))


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (partial(np.add, 1), "a partial, which has no source"),
        (lambda x: x * len(duckdb.__version__), "needs duckdb"),
    ],
)
def test_an_operator_that_cannot_be_copied(function, reason):
    plan = make_plan(shops(30)[0], ["own(price)"], operators=[Operator("own", function)])
    with pytest.raises(InputError, match=f"'own' cannot be exported to Python.*{reason}"):
        plan.to_python()


def test_no_features():
    table, _ = shops(30)
    result = run_exported(make_plan(table, []))["transform"](table)
    assert result.equals(table)
