"""Record samples of all that a release saves. Run it once, with that release's source on the path:

    PYTHONPATH=RELEASE/src:tests python -m release.record tests/release/COMMIT

It uses only the names that the manual shows. Each sample is a gzipped pickle of a dictionary:

    kept    what a user would have pickled
    table   the name of the generated table that it was fitted on
    target  "labels" if it was fitted on `labels` of that table's target
    new     later rows of that table
    tables  the other tables that those rows need, if it does not hold them
    values  what it gave

A sample that is or holds a plan also has that plan's own file, and an agent has its own file too.
"""

import contextlib
import gzip
import pickle
import sys
import tempfile
from pathlib import Path

import dask.dataframe as dd
import polars as pl
from lightgbm import LGBMRegressor
from release.own_operators import OWN
from release.tables import (
    FORMULAS,
    TABLES,
    WINDOWS,
    customers,
    labels,
    notations,
    reviews,
    shop_tables,
    visits,
    write_large_orders,
)
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

from featwright import (
    FeatureSearch,
    Fetch,
    Formulas,
    Past,
    Plan,
    RandomSearch,
    Related,
    Smart,
    evaluate,
    read_table,
)

FIGURES = ("metric", "baseline", "engineered", "gain", "low", "high", "error_cut", "rows", "kept")
PAST = Past(by="shop", horizon="1D", outcomes=["visitors"])


def quick(*model, **settings):
    return FeatureSearch(*model, effort="quick", validate=False, **settings)


def related():
    tables = shop_tables()
    return [
        Related("orders", tables["orders"], on="customer", time="ordered_at"),
        Related("lines", tables["lines"], on={"order": "order"}, parent="orders"),
        Related("shops", tables["shops"], on=["shop"]),
    ]


def sample(kept, table="visits", *, target="spend", tables=None, given_as=None):
    """A sample of something that transforms rows."""
    new, _ = TABLES[table](40, seed=1)
    new = given_as(new) if given_as else new
    values = kept.transform(new, tables=tables)
    return {
        "kept": kept,
        "table": table,
        "target": target,
        "new": new,
        "tables": tables,
        "values": values,
    }


def searches():
    X, y = visits()
    forest = RandomForestClassifier(10, class_weight={"high": 2})
    constrained = HistGradientBoostingRegressor(max_iter=20, monotonic_cst={"a": 1})
    settled = quick(
        "linear",
        cv=KFold(3),
        keep={"spread": "minus_median(a, city)", "length": "hypot(a, b) * over_largest(a)"},
        dictionary={"a": "Body weight, in kg", "b": "Height (m)"},
        ignore=["engine", "country"],
        exclude=["member"],
        columns={"visit_id": {"kind": "id"}},
        operators=["all", *OWN],
    )
    quick("tree", strategy=Smart(episodes=1, policy="shipped"), ignore=["country"])
    numbers = ["a", "b"]
    return {
        "default": sample(FeatureSearch().fit(X, y)),
        "classes": sample(quick("forest", output="table").fit(X, labels(y)), target="labels"),
        "own_forest": sample(quick(forest).fit(X, labels(y)), target="labels"),
        "own_lightgbm": sample(
            quick(LGBMRegressor(n_estimators=20), output="categorical").fit(X, y)
        ),
        "own_constraints": sample(quick(constrained, max_order=1).fit(X, y)),
        "svm": sample(quick("svm", max_order=1).fit(X, y)),
        "poisson": sample(quick("linear", scoring="neg_mean_poisson_deviance").fit(X, y)),
        "settings": sample(settled.fit(X, y)),
        "array": sample(
            quick("linear").fit(X[numbers].to_numpy(), y),
            given_as=lambda rows: rows[numbers].to_numpy(),
        ),
        "polars": sample(quick("linear").fit(pl.from_pandas(X), y)),
        "text": sample(FeatureSearch(effort="quick").fit(*reviews()), "reviews"),
        "random": sample(quick("tree", strategy=RandomSearch(epochs=1, workers=4)).fit(X, y)),
        "fetch": sample(quick("tree", strategy=Fetch(epochs=1, workers=4)).fit(X, y)),
        "smart": sample(quick("linear", strategy=Smart(episodes=1)).fit(X, y)),
        "smart_shipped": sample(
            quick("tree", strategy=Smart(episodes=1, policy="shipped"), ignore=["country"]).fit(
                X, y
            )
        ),
    }


def searches_of_other_rows():
    X, y = customers()
    lazy = dd.from_pandas(X.assign(spend=y), npartitions=2)
    on_dask = quick("linear", time="as_of", past=PAST)
    return {
        "past": sample(quick("linear", time="as_of", past=PAST).fit(X, y), "customers"),
        "related": sample(quick("linear", time="as_of", related=related()).fit(X, y), "customers"),
        "dask_past": sample(on_dask.fit(lazy.drop(columns="spend"), lazy["spend"]), "customers"),
    }


def given_formulas():
    X, y = customers()
    plain = Formulas({"ratio": "a / b", "usual": "target_mean(city)"}, model="linear")
    linked = Formulas(WINDOWS, time="as_of", past=PAST, related=related())
    write_large_orders("orders.parquet")
    orders = Related("orders", "orders.parquet", on="customer", time="ordered_at")
    on_disk = Formulas(WINDOWS[:2], time="as_of", related=[orders])
    lazy = dd.from_pandas(shop_tables()["orders"], npartitions=2)
    orders = Related("orders", lazy, on="customer", time="ordered_at")
    on_dask = Formulas(WINDOWS[:2], time="as_of", related=[orders])
    return {
        "formulas": sample(plain.fit(*visits())),
        "formulas_of_plan": sample(Formulas([plain.plan_, "count(city)"]).fit(*visits())),
        "formulas_linked": sample(linked.fit(X, y), "customers"),
        "formulas_on_disk": sample(on_disk.fit(X, y), "customers"),
        "formulas_on_dask": sample(on_dask.fit(X, y), "customers"),
    }


def plans(samples):
    """The first has every built-in operator and every notation, and the last has every window."""
    X, y = notations()
    national = Formulas(FORMULAS, model="linear").fit(X, y).plan_
    # The graph infers one calendar for a table, so the regions' holidays come from a second plan.
    local = Formulas({"local": "is_local_holiday(day, state)"}).fit(X[["day", "state"]]).plan_
    every = Formulas([national, local]).fit(X, y).plan_
    every.save("plan.json")
    searched = samples["default"]["kept"].plan_
    edited = searched.edit(rename={searched.features[0].name: "best"}, add={"product": "a * b"})
    X, y = customers()
    tables = shop_tables() | {"past": X.assign(spend=y)}
    found = {
        "plan": sample(every, "notations"),
        "plan_loaded": sample(Plan.load("plan.json"), "notations"),
        "plan_edited": sample(edited),
        "plan_own": sample(samples["settings"]["kept"].plan_),
        "plan_windows": sample(
            samples["formulas_linked"]["kept"].plan_, "customers", tables=tables
        ),
    }
    # A plan in service has answered requests, and may have cached something for them.
    every.transform_row(found["plan"]["new"].reset_index().iloc[0])
    return found


def results(samples):
    search = samples["default"]["kept"]
    evaluation = evaluate(search.plan_, *visits(seed=2))
    report = search.report()
    tables = {name: getattr(search, name) for name in ("features_", "columns_", "history_")}
    return {
        "validation": {"kept": search.validation_, "values": figures(search.validation_)},
        "evaluation": {
            "kept": evaluation,
            "values": figures(evaluation) | {"features": evaluation.features.to_csv()},
        },
        "report": {"kept": report, "values": report.html},
        "frames": {"kept": tables, "values": {name: t.to_csv() for name, t in tables.items()}},
        "tradeoff": {
            "kept": search.tradeoff_,
            "new": samples["default"]["new"],
            "values": [p.transform(samples["default"]["new"]) for p in search.tradeoff_["plan"]],
        },
    }


def figures(result):
    return {name: getattr(result, name) for name in FIGURES}


def unfitted():
    X, y = visits()
    pipeline = make_pipeline(quick("linear"), Ridge()).fit(X, y)
    new, _ = visits(40, seed=1)
    X.to_csv("visits.csv", sep=";", decimal=",", date_format="%d/%m/%Y", index=False)
    table = read_table("visits.csv")
    settings = {
        "search": quick("linear", keep=["a / b"], strategy=RandomSearch(epochs=1, workers=4)),
        "formulas": Formulas({"ratio": "a / b"}, output="new"),
        "past": PAST,
        "related": related(),
        "operators": OWN,
        "strategies": [Fetch(epochs=1, workers=2), RandomSearch(1, 2), Smart(episodes=1, steps=3)],
    }
    return {
        "pipeline": {"kept": pipeline, "new": new, "values": pipeline.predict(new)},
        "unfitted": {"kept": settings},
        "read_table": {"kept": table, "values": Formulas(["engine / a"]).fit_transform(table)},
    }


def agents(samples):
    return {
        f"agent_{name}": {"kept": samples[name]["kept"].agent_}
        for name in ("fetch", "smart", "smart_shipped")
    }


def write(path, content):
    path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(content, mtime=0))


def saved(value):
    value.save("saved")
    return Path("saved").read_bytes()


def main(folder):
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        samples = searches() | searches_of_other_rows() | given_formulas() | unfitted()
        samples |= plans(samples) | results(samples) | agents(samples)
        for name, each in samples.items():
            write(folder / f"{name}.pickle", pickle.dumps(each))
            kept = getattr(each["kept"], "plan_", each["kept"])
            if isinstance(kept, Plan):
                write(folder / f"{name}.json", saved(kept))
            elif name.startswith("agent"):
                write(folder / f"{name}.safetensors", saved(kept))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
