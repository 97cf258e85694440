"""What FETCH's benchmarks share: one search as the paper runs it, and what it reached."""

import time
import warnings
from typing import Any

from protocol import Table, rf10

from featwright import FeatureSearch

WORKERS = 8


def paper_search(table: Table, strategy: Any, **settings: Any) -> FeatureSearch:
    """`rf10` judges by 1 − RAE or by micro F1, which is accuracy. No row is held out."""
    return FeatureSearch(
        rf10(table.task),
        scoring="1-rae" if table.task == "regression" else "accuracy",
        strategy=strategy,
        knowledge=False,
        validate=False,
        verbose=0,
        **settings,
    )


def run(search: FeatureSearch, table: Table) -> dict[str, Any]:
    began = time.process_time()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        search.fit(table.X, table.y)
    scores = search.history_["score"]
    return {
        "base": float(scores.iloc[0]),
        "score": float(scores.iloc[-1]),
        "evaluations": len(scores),
        "cpu_seconds": round(time.process_time() - began, 1),
        "curve": list(search.agent_.curve) if search.agent_ else [],
        "best": scores.round(5).tolist(),
    }
