"""Whether `validation_` tells the truth, on generated tables whose true gain can be measured.

The true gain is that of a tuned LightGBM, trained on the table and scored on 8,000 fresh rows.
Where validation refuses, it is the gain of the features refused, which the interval describes.
"""

import argparse
import warnings
from functools import partial

import numpy as np
import pandas as pd
import protocol
from ledger import Ledger

from featwright import FeatureSearch

FRESH_ROWS = 8_000
SIGNALS = {
    "ratio": lambda x: x[0] / x[1],
    "product": lambda x: (x[0] - 3) * (x[1] - 3),
    "difference": lambda x: np.tanh(2 * (x[0] - x[1])),
    "deep": lambda x: x[0] * x[1] / (x[2] + x[3]),
    "additive": lambda x: np.sin(2 * x[0]) + (x[1] > 3),
}


def generate(seed: int) -> tuple[pd.DataFrame, np.ndarray, int, dict]:
    rng = np.random.default_rng(seed)
    rows, columns = int(rng.choice([300, 600, 1200, 3000])), int(rng.integers(5, 16))
    kind, noise = list(SIGNALS)[seed % len(SIGNALS)], float(rng.choice([0.3, 0.7, 1.5, 3.0]))
    x = rng.uniform(1, 5, (columns, rows + FRESH_ROWS))
    signal = SIGNALS[kind](x)
    y = signal / signal.std() + rng.normal(0, noise, len(signal))
    y = y > np.median(y) if seed % 2 else y
    return pd.DataFrame(x.T).add_prefix("x"), y, rows, {"kind": kind, "noise": noise, "rows": rows}


def fresh_error(X: pd.DataFrame, y: np.ndarray, rows: int) -> float:
    table = protocol.Table(
        "", X, pd.Series(y), "classification" if y.dtype == bool else "regression", {}
    )
    split = protocol.Split(table, X[:rows], X[rows:], table.y[:rows], table.y[rows:])
    return protocol.measure("tuned", split)["error"]


def covers(seed: int) -> dict:
    X, y, rows, about = generate(seed)
    search = FeatureSearch(verbose=0).fit(X[:rows], y[:rows])
    validation = search.validation_
    if not validation.kept:
        search = FeatureSearch(verbose=0, validate=False).fit(X[:rows], y[:rows])
    true_gain = 0.0
    if len(search.features_) or search.dropped_:
        true_gain = fresh_error(X, y, rows) - fresh_error(search.transform(X), y, rows)
    interval = {name: getattr(validation, name) for name in ("gain", "low", "high", "kept")}
    return about | interval | {"true_gain": true_gain}


def passes_on_noise(seed: int) -> dict:
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=300) if seed % 2 else rng.normal(size=300)
    return {"kept": FeatureSearch(verbose=0).fit(rng.normal(size=(300, 40)), y).validation_.kept}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", type=int, default=100)
    parser.add_argument(
        "--first-seed", type=int, default=2000, help="The interval was tuned on seeds below 2000."
    )
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.tables)
    warnings.simplefilter("ignore")
    ledger = Ledger("honesty")
    runs = pd.DataFrame(ledger.run({"signal": s}, partial(covers, s)) for s in seeds)
    held, kept = runs["true_gain"].between(runs["low"], runs["high"]), runs["kept"]
    print(f"The interval holds the true gain on {held.sum()} of {len(runs)} tables")
    print(f"Features were kept on {kept.sum()}: it holds on {held[kept].sum()} of those,")
    print(f"and on {(runs['true_gain'][kept] < 0).sum()} the true gain was below 0")
    clear = runs["true_gain"][kept & (runs["low"] > 0)]
    print(f"It was above 0 on {len(clear)}, and so was the true gain on {(clear > 0).sum()}")
    noise = [ledger.run({"pure_noise": s}, partial(passes_on_noise, s))["kept"] for s in seeds]
    print(f"Pure noise passed on {sum(noise)} of {len(noise)} tables")


if __name__ == "__main__":
    main()
