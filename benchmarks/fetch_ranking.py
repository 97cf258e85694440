"""How many candidates must be screened, in each ranker's order, to reach 90% of the best gain?

python benchmarks/fetch_ranking.py DATA

Every candidate is screened, to know the best. Its gain is what the default search sorts by: the
squares that it explains beyond its better parent. No table here was used in pre-training.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from fetch_searches import paper_search
from ledger import Ledger
from protocol import Table, index, load
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from featwright.fit.settings import Settings
from featwright.fit.setup import prepare
from featwright.formulas import OPERATORS
from featwright.pretraining.generated import generate
from featwright.scoring.judge import FeatureSet
from featwright.search.proposals import Ground, pairs
from featwright.search.screening import fused
from featwright.search.screening.policy_ranker import by_policy
from featwright.search.screening.pool import Pool, numeric_pool
from featwright.search.screening.ranking import by_own_signal
from featwright.search.screening.views import three_views
from featwright.search.screening.workbench import Workbench

RANKERS = {"policy": by_policy, "own_signal": by_own_signal}
VIEWS = ("target", "additive", "model")
WIDENED = ("openml_586", "ionosphere", "spambase", "wine_quality_red", "messidor_features")
WIDE, ROWS, FEWEST_COLUMNS = 200, 1500, 10


def cases(data: Path) -> Iterator[tuple[str, str]]:
    for suite in ("paper", "named"):
        yield from ((suite, name) for name in index(data, suite))
    yield from (("widened", name) for name in WIDENED)
    yield from (("generated", str(seed)) for seed in range(5))


def table_of(data: Path, suite: str, name: str) -> Table:
    if suite == "generated":
        X, y = generate(1000, WIDE, np.random.default_rng([2024, int(name)]))
        task = "regression" if y.dtype.kind == "f" else "classification"
        return Table(name, X, pd.Series(y), task, {})
    if suite != "widened":
        return load(data, suite, name).sample(ROWS)
    # Copies with their rows shuffled keep their correlations, and say nothing of the target.
    table = load(data, "paper", name).sample(1000)
    copies = [table.X.sample(frac=1, random_state=seed).to_numpy() for seed in range(WIDE)]
    values = np.hstack([table.X, *copies[: WIDE // table.X.shape[1]]])[:, :WIDE]
    return replace(table, X=pd.DataFrame(values).add_prefix("x"))


def screen_all(bench: Workbench, pool: Pool, views: Any) -> tuple[fused.Candidates, np.ndarray]:
    with mock.patch.object(pairs, "_MAX_CANDIDATES", 10**9):
        candidates = pairs.propose_fused(Ground(bench, pool, [], views), by_own_signal)
    return candidates, candidates.margins(views, bench)


def needed(pool: Pool, views: Any, rows: np.ndarray, gains: np.ndarray) -> dict[str, Any]:
    """For the best gain in any view, and then for each view's own best."""
    columns = dict(zip(("any", *VIEWS), (gains.max(axis=1), *gains.T), strict=True))
    good = {view: gain >= gain.max() - 0.1 * abs(gain.max()) for view, gain in columns.items()}
    found: dict[str, Any] = {"operands": len(pool), "candidates": len(rows)}
    found |= {f"uniform {v}": (len(rows) + 1) / (each.sum() + 1) for v, each in good.items()}
    for name, ranker in RANKERS.items():
        began = time.process_time()
        priority = ranker(pool, views, [OPERATORS[each.operator] for each in fused.PAIRS])
        found[f"{name} ms"] = 1000 * (time.process_time() - began)
        order = np.argsort(-priority[tuple(rows.T)], kind="stable")
        found |= {f"{name} {view}": int(each[order].argmax()) + 1 for view, each in good.items()}
    return found


def measure(data: Path, suite: str, name: str) -> dict[str, Any]:
    """At order 2, the best candidates of order 1 are in the model and among the operands."""
    table = table_of(data, suite, name)
    settings = Settings(**paper_search(table, "auto").get_params(deep=False))
    problem = prepare(settings, table.X, table.y, None, None).problem
    problem = replace(problem, effort=replace(problem.effort, cells=10**12))
    judge, bench, feature_set, orders = problem.judge(3), Workbench(problem), FeatureSet(), []
    for order in (1, 2):
        predictions = judge([feature_set])[0].predictions
        members = feature_set.members(problem.data.usable)
        views = three_views(bench, members, judge.tested, predictions)
        pool = numeric_pool(bench, feature_set.features, views)
        if order == 1 and len(pool) < FEWEST_COLUMNS:
            break
        candidates, gains = screen_all(bench, pool, views)
        orders.append({"order": order} | needed(pool, views, candidates.rows, gains))
        best = (candidates.formula(place, bench) for place in gains.argmax(axis=0))
        feature_set = FeatureSet(tuple(dict.fromkeys(best)))
    return {"orders": orders}


def shares(runs: pd.DataFrame, view: str = "any") -> dict[str, float]:
    """Candidates needed, as a share of what uniform sampling needs on average."""
    row = {"cases": len(runs)}
    for name in RANKERS:
        share = runs[f"{name} {view}"] / runs[f"uniform {view}"]
        row |= {f"{name} geomean": gmean(share), f"{name} <=0.1": (share <= 0.1).sum()}
        row[f"{name} total"] = runs[f"{name} {view}"].sum() / runs[f"uniform {view}"].sum()
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data, ledger, rows = parser.parse_args().data, Ledger("fetch_ranking"), []
    with threadpool_limits(1):
        for suite, name in cases(data):
            key = {"suite": suite, "table": name}
            rows += [
                key | each
                for each in ledger.run(key, partial(measure, data, suite, name))["orders"]
            ]
    runs = pd.DataFrame(rows)
    groups = {f"{s}, order {o}": shares(g) for (s, o), g in runs.groupby(["suite", "order"])}
    groups["all"] = shares(runs)
    groups |= {f"all, {view} view": shares(runs, view) for view in VIEWS}
    print(pd.DataFrame(groups).T.round(4).to_string())
    widest = runs[runs["operands"] >= WIDE - 5]
    print(f"The policy ranks {WIDE} operands in {widest['policy ms'].median():.0f} ms of CPU.")


if __name__ == "__main__":
    main()
