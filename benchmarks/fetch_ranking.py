"""How many candidates must be screened, in each ranker's order, to reach 90% of the best gain?

python benchmarks/fetch_ranking.py DATA [--policy FILE]

Every candidate is screened, to know the best. Its gain is what the default search sorts by: the
squares that it explains beyond its better parent. No table here was used in pre-training.
"""

import argparse
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from ledger import Ledger
from protocol import Table, index, load
from threadpoolctl import threadpool_limits

from featwright.formulas import OPERATORS
from featwright.papers.fetch.policy import SHIPPED, Policy, encode, point, promise
from featwright.papers.fetch.state import Observation, graph_context, observe, profile_of
from featwright.papers.pretraining.corpus import generate, problem_of
from featwright.search.scorer import FeatureSet
from featwright.search.screening import fused
from featwright.search.screening.cache import FormulaCache
from featwright.search.screening.operands import OperandPool, ProposalContext, numeric_pool
from featwright.search.screening.residuals import residual_views
from featwright.search.screening.sketch import by_estimated_gain, by_own_signal

WIDENED = ("openml_586", "ionosphere", "spambase", "wine_quality_red", "messidor_features")
WIDE, ROWS, FEWEST_COLUMNS, SEEDS = 200, 1500, 10, range(3)


def tables(data: Path) -> Iterator[tuple[str, str]]:
    for suite in ("paper", "named", "wild"):
        yield from ((suite, name) for name in index(data, suite))
    yield from (("widened", name) for name in WIDENED)
    yield from (("generated", str(seed)) for seed in range(5))


def table_of(data: Path, suite: str, name: str, seed: int) -> Table:
    if suite == "generated":
        X, y = generate(1000, WIDE, np.random.default_rng([2024, int(name), seed]))
        task = "regression" if y.dtype.kind == "f" else "classification"
        return Table(name, X, pd.Series(y), task, {})
    split = load(data, "paper" if suite == "widened" else suite, name).split(seed)
    table = replace(split.table, X=split.train[:ROWS], y=split.y_train[:ROWS])
    if suite != "widened":
        return table
    # Copies with their rows shuffled keep their correlations, and say nothing of the target.
    copies = [table.X.sample(frac=1, random_state=n) for n in range(WIDE // table.X.shape[1])]
    values = np.hstack([table.X, *copies])[:, :WIDE]
    return replace(table, X=pd.DataFrame(values).add_prefix("x"))


def promise_of(policy: Policy, seen: Observation) -> np.ndarray:
    """[operator, left, right]: higher for a candidate that the policy thinks likelier to help."""
    logits = point(np, policy.weights, seen, encode(np, policy.weights, seen))
    distinct = ~np.eye(len(seen.columns), dtype=bool)
    return promise(np, logits, np.broadcast_to(distinct, logits.shape[1:]))


def priorities(
    cache: FormulaCache, pool: OperandPool, views: Any, policy: Policy
) -> dict[str, np.ndarray]:
    operators = [OPERATORS[each.operator] for each in fused.PAIRS]
    known = graph_context([profile_of(cache.space.understanding, each) for each in pool.formulas])
    learnt = promise_of(policy, observe(pool.values, pool.signal, views, operators, known))
    weightless = by_estimated_gain(pool, views, operators)
    return {
        "weightless": weightless,
        "policy": learnt,
        "policy plus weightless": learnt + 2 * weightless,
        "own signal": by_own_signal(pool, views, operators),
    }


def needed(rows: np.ndarray, gains: np.ndarray, priority: np.ndarray) -> int:
    good = gains >= gains.max() - 0.1 * abs(gains.max())
    return int(good[np.argsort(-priority[tuple(rows.T)], kind="stable")].argmax()) + 1


def measure(data: Path, policy: Policy, suite: str, table: str, seed: int) -> dict[str, Any]:
    """At order 2, the best candidates of order 1 are in the model and among the operands."""
    drawn, orders = table_of(data, suite, table, seed), []
    if drawn.X.shape[1] < FEWEST_COLUMNS:
        return {"orders": orders}
    problem = problem_of(drawn.X, drawn.y, task=drawn.task, random_state=seed)
    problem = replace(problem, effort=replace(problem.effort, cells=10**12))
    scorer, cache, feature_set = problem.scorer(3), FormulaCache(problem), FeatureSet()
    for _ in range(2):
        members = feature_set.members(problem.data.usable)
        views = residual_views(cache, members, scorer.tested, scorer([feature_set])[0].predictions)
        pool = numeric_pool(cache, feature_set.features, views)
        if len(pool) < FEWEST_COLUMNS:
            break
        with mock.patch.object(fused, "_MAX_CANDIDATES", 10**9):
            candidates = fused.propose_fused(ProposalContext(cache, pool, [], views), by_own_signal)
        gains, ranked = candidates.margins(views, cache), priorities(cache, pool, views, policy)
        orders.append({n: needed(candidates.rows, gains.max(axis=1), p) for n, p in ranked.items()})
        best = (candidates.formula(place, cache) for place in gains.argmax(axis=0))
        feature_set = FeatureSet(tuple(dict.fromkeys(best)))
    return {"orders": orders}


def report(runs: pd.DataFrame) -> None:
    """Geometric means. The standard error is over tables, in the logarithm of the ratio."""
    logs = np.log(runs.drop(columns="seed").set_index(["suite", "table"]))
    logs = logs.groupby(["suite", "table"]).mean()
    ratios = logs.sub(logs["weightless"], axis=0)
    table = np.exp(logs.groupby("suite").mean())
    table.loc["all"], table.loc["ratio"] = np.exp(logs.mean()), np.exp(ratios.mean())
    table.loc["its error"] = ratios.sem()
    print(f"Candidates needed, over {len(logs)} tables", table.round(2).to_string(), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--policy", type=Path, default=SHIPPED)
    args, rows = parser.parse_args(), []
    ledger, policy = Ledger(f"fetch_ranking_{args.policy.stem}"), Policy.load(args.policy)
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for seed, (suite, name) in product(SEEDS, tables(args.data)):
            key = {"suite": suite, "table": name, "seed": seed}
            found = ledger.run(key, partial(measure, args.data, policy, **key))
            rows += [key | each for each in found["orders"]]
    report(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
