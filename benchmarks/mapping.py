"""How often columns are mapped to the right concept, and how long understanding a table takes.

    python benchmarks/mapping.py DATA

DATA holds wild.json, pool.json and the tables that they list. mapping_labels.csv is model-labelled:
it says of each column whether its name is meaningful, and which concepts fit it. A mapping is right
if it is a labelled concept or an ancestor of one; where the label is blank, any mapping is wrong.
The labelled tables are for measuring only, so develop the mapper on others.

Two of the 32 share many columns with tables that were used in development, and flatter the share
that is mapped by about two points. The rest are well known, perhaps also to the model that wrote
the vocabulary.
"""

import argparse
import csv
import itertools
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from featwright.data import Schema
from featwright.knowledge import Meaning, understand
from featwright.knowledge.ontology.index import load
from featwright.knowledge.terms import SURE

LABELS = Path(__file__).with_name("mapping_labels.csv")
SUITES = ("wild", "pool")
# These share many columns with tables that the mapper was developed on.
FAMILIAR = ("hotel_rates", "loan_rates")
WIDTH = 120


class Outcome(NamedTuple):
    table: str
    column: str
    is_meaningful: bool
    labels: list[str]
    meaning: Meaning

    @property
    def is_wrong(self) -> bool:
        concept = self.meaning.concept
        return bool(concept) and all(concept not in load().ancestors[c] for c in self.labels)


def read_tables(data: Path, names: list[str]) -> dict[str, pd.DataFrame]:
    index = {}
    for suite in SUITES:
        index |= json.loads((data / f"{suite}.json").read_text())
    return {
        name: pd.read_csv(data / index[name]["file"], nrows=2000).drop(
            columns=index[name]["target"]
        )
        for name in names
    }


def outcomes(tables: dict[str, pd.DataFrame], labels: list[dict[str, str]]) -> Iterator[Outcome]:
    for name, rows in itertools.groupby(labels, key=lambda row: row["table"]):
        schema = Schema.infer(tables[name])
        meanings = understand(schema, schema.values(tables[name])).meanings
        for row in rows:
            column, is_meaningful = row["column"], row["meaningful"] == "yes"
            yield Outcome(name, column, is_meaningful, row["concepts"].split(), meanings[column])


def seconds(tables: dict[str, pd.DataFrame]) -> list[float]:
    """CPU time of the first and of later calls, on the first columns of many tables together."""
    wide = pd.concat([table.iloc[:, :6] for table in tables.values()], axis=1)
    wide = wide.loc[:, ~wide.columns.duplicated()].iloc[:, :WIDTH]
    schema = Schema.infer(wide)
    columns, times = schema.values(wide), []
    for _ in range(6):
        start = time.process_time()
        understand(schema, columns)
        times.append(time.process_time() - start)
    return times


def share(label: str, part: list[Outcome], whole: list[Outcome]) -> None:
    print(f"  {label}: {len(part)} of {len(whole)} ({len(part) / max(len(whole), 1):.1%})")


def summarise(title: str, results: list[Outcome]) -> None:
    made = [result for result in results if result.meaning.concept]
    sure = [result for result in made if result.meaning.confidence >= SURE]
    wrong = [result for result in made if result.is_wrong]
    print(title)
    share("Mapped", made, results)
    share(
        "Mapped to a labelled concept", [r for r in made if r.meaning.concept in r.labels], results
    )
    share("Wrongly mapped", wrong, results)
    share("Wrong, of those mapped", wrong, made)
    share("Wrong, of those sure enough to forbid", [r for r in sure if r.is_wrong], sure)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the mapping of columns to concepts.")
    parser.add_argument("data", type=Path)
    parser.add_argument("--errors", action="store_true", help="list the wrong mappings")
    arguments = parser.parse_args()
    labels = list(csv.DictReader(LABELS.read_text().splitlines()))
    tables = read_tables(arguments.data, sorted({row["table"] for row in labels}))
    first, *later = seconds(tables)
    print(f"{WIDTH} columns: {first:.2f} s at first, then {sorted(later)[2]:.3f} s")
    results = list(outcomes(tables, labels))
    meaningful = [result for result in results if result.is_meaningful]
    summarise("Meaningful names", meaningful)
    summarise("Without the familiar tables", [r for r in meaningful if r.table not in FAMILIAR])
    summarise("Other names", [result for result in results if not result.is_meaningful])
    for result in results if arguments.errors else ():
        if result.is_wrong:
            print(f"{result.table}: {result.column}: {result.meaning.concept}, not {result.labels}")


if __name__ == "__main__":
    main()
