"""What each part contributes: the named suite with LightGBM, with one part taken away at a time.

python benchmarks/ablations.py DATA [--seeds 0 1 2]

All but the first row skip validation, whose refusals would hide what the search found.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import protocol
import yardstick
from ledger import Ledger

from featwright.formulas import OPERATORS
from featwright.formulas.operators import effects
from featwright.search.default import DefaultSearch
from featwright.search.screening.sketch import by_own_signal

REFERENCE = "validation"
# To name a family also requests its rarer operators, so the families need a reference of their own.
EVERY_FAMILY = "no operators"


def variants() -> dict[str, dict[str, Any]]:
    """Each part, and the settings that take it away."""
    families = sorted({operator.family for operator in OPERATORS.values()} - {effects.FAMILY})
    parts: dict[str, dict[str, Any]] = {
        REFERENCE: {},
        "knowledge": {"knowledge": False},
        "the ranker": {"strategy": DefaultSearch(by_own_signal)},
        "dropping columns": {"drop": False},
        EVERY_FAMILY: {"operators": families},
        **{
            f"{one} operators": {"operators": [f for f in families if f != one]} for one in families
        },
    }
    return {"nothing": {}} | {part: {"validate": False} | parts[part] for part in parts}


def summary(runs: pd.DataFrame) -> pd.DataFrame:
    """`change` is against `EVERY_FAMILY` for a family of operators, and else `REFERENCE`."""
    cuts = runs.pivot(index=["table", "seed"], columns="without", values="error_cut")
    changes = cuts.apply(
        lambda cut: cut - cuts[EVERY_FAMILY if cut.name.endswith("operators") else REFERENCE]
    )
    by_table = changes.groupby("table").mean()
    columns = {
        "error cut": cuts.mean(),
        "over 2% worse": (cuts < -2).sum(),
        "change": changes.mean(),
        "standard error": changes.sem(),
        "missed most on": by_table.idxmin(),
        "there": by_table.min(),
    }
    return pd.DataFrame(columns).loc[list(variants())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    args, ledger, runs = parser.parse_args(), Ledger("ablations"), []
    warnings.simplefilter("ignore")
    for seed in args.seeds:
        for name in protocol.index(args.data, "named"):
            split = protocol.load(args.data, "named", name).split(seed)
            for part, settings in variants().items():
                trial = partial(yardstick.trial, "named", "lightgbm", split, seed, settings)
                runs.append(ledger.run({"without": part, "table": name, "seed": seed}, trial))
    print(summary(pd.DataFrame(runs)).round(2).to_string())


if __name__ == "__main__":
    main()
