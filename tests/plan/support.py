"""Making plans from formulas, and comparing what they give."""

from dataclasses import replace

import numpy as np
import pandas as pd

from featwright.api.fitting import fit_plan
from featwright.data import Schema
from featwright.formulas import Target, describe, parse, with_own
from featwright.plan.value import Feature


def make_plan(
    table, formulas, y=None, *, kinds=None, operators=None, classes=(), as_written=False, **settings
):
    """`formulas` is a list, whose features are f0, f1 ..., or a dictionary by name."""
    named = formulas if isinstance(formulas, dict) else {f"f{i}": f for i, f in enumerate(formulas)}
    known = with_own(operators) | {operator.name: operator for operator in operators or ()}
    trees = {name: parse(text, known) for name, text in named.items()}
    features = [
        Feature(name, f, describe(f), None, 0.5, "test", as_written=as_written)
        for name, f in trees.items()
    ]
    schema = Schema.infer(table, kinds)
    target = None if y is None else Target(np.asarray(y, dtype=float), None, classes)
    summary = settings.pop("summary", {})
    plan = fit_plan(schema, schema.values(table), target, features, **settings)
    return replace(plan, summary=summary)


def shops(rows=200, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "order_id": np.arange(rows) + 1000 * seed,
            "price": random.lognormal(3, 1, rows),
            "items": random.integers(0, 6, rows),
            "shop": random.choice(["north", "south", "east", None], rows),
            "when": pd.Timestamp("2024") + pd.to_timedelta(random.integers(0, 9000, rows), "h"),
            "member": random.random(rows) < 0.4,
            "country": "NL",
        }
    )
    table.loc[::17, "price"] = np.nan
    return table, random.normal(size=rows) + (table["shop"] == "north")


SHOP_FORMULAS = {
    "unit_price": "price / items",
    "price_vs_shop": "group_deviation(price, shop)",
    "shop_x_member": "cross(shop, member)",
    "on_weekend": "is_weekend(when)",
}


def run_exported(plan):
    namespace = {"__name__": __name__}
    exec(compile(plan.to_python(), "exported.py", "exec"), namespace)  # noqa: S102
    return namespace


def assert_same_features(plan, actual, expected):
    differing = [f for f in plan.features if not _same(actual[f.name], expected[f.name])]
    assert not differing, [str(feature.formula) for feature in differing]


def _same(got, wanted):
    if wanted.dtype.kind == "f":
        return np.allclose(got.astype(float), wanted, 1e-9, 1e-9, equal_nan=True)
    cells = pd.to_datetime(got, format="ISO8601") if wanted.dtype.kind == "M" else got
    return _cells(cells) == _cells(wanted)


def _cells(column):
    return [None if pd.isna(cell) else cell for cell in column]
