"""How many of the kept features make sense, and whether our readability can tell which.

    python benchmarks/sense.py DATA

sense_labels.csv is model-labelled. The model saw each table's target and its features, with no
score, and graded meaning alone:

    3  The field has a name for it, or an expert would write it unprompted.
    2  An expert could say in one plain sentence what it measures, and would sign it.
    1  It mixes nothing absurd, but an expert could not say what it measures, or would not sign it.
    0  It is meaningless or misleading.

With --readable it takes the terms that `readable.py` recorded, apart from the plain columns.
A feature makes sense from grade 2. One that has no label yet is listed, and is not counted.
"""

import argparse
import warnings
from pathlib import Path

import pandas as pd
import yardstick
from ledger import Ledger

from featwright import FeatwrightWarning
from featwright.formulas import Column, parse

LABELS = Path(__file__).with_name("sense_labels.csv")
SUITES, SEEDS = ("named", "wild"), [3, 4, 5]


def kept_features(data: Path) -> pd.DataFrame:
    """A row for each feature of each plan, from the yardstick's runs with default settings."""
    for suite in SUITES:
        yardstick.run(data, suite, "tuned", SEEDS, [], {})
    rows = [
        (run["table"], run["seed"], *feature)
        for run in Ledger("yardstick").rows()
        if run["suite"] in SUITES and run["seed"] in SEEDS
        if run["model"] == "tuned" and not run["settings"]
        for feature in run["kept"]
    ]
    return pd.DataFrame(rows, columns=["table", "seed", "formula", "readability"])


def readable_terms() -> pd.DataFrame:
    """A row for each term of each model that is more than a column."""
    runs = Ledger("readable_featwright").table().explode("formulas").dropna(subset="formulas")
    terms = runs.rename(columns={"formulas": "formula"})[["table", "seed", "formula"]]
    is_column = terms["formula"].map(lambda text: type(parse(text)) is Column)
    print(f"{is_column.sum()} of the {len(terms)} terms are columns, and are not counted below.")
    return terms[~is_column]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--readable", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore", FeatwrightWarning)
    kept = readable_terms() if args.readable else kept_features(args.data)
    kept = kept.merge(pd.read_csv(LABELS), how="left")
    labelled, sizes = kept.dropna(subset="grade"), kept.groupby(["table", "seed"]).size()
    if len(labelled) < len(kept):
        print(kept[kept["grade"].isna()].to_csv(columns=["table", "formula"], index=False))
    print(f"{len(sizes)} plans have features, {sizes.mean():.1f} on average.")
    print(f"{(labelled['grade'] >= 2).mean():.1%} of {len(labelled)} labelled ones make sense.")
    if "readability" in labelled:
        agreement = labelled["readability"].corr(labelled["grade"], method="spearman")
        print(f"The rank correlation of readability with the grade is {agreement:.2f}.")


if __name__ == "__main__":
    main()
