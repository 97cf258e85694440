"""How often columns are mapped to the right concept, and how long understanding a table takes.

    python benchmarks/mapping.py DATA

DATA holds pool.json and the tables that it lists. mapping_labels.csv is a model-labelled sample of
their columns. A mapping is right if it is a labelled concept or an ancestor of one; where the label
is blank, no concept fits and any mapping is wrong.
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

from featwright.knowledge import Meaning, understand
from featwright.knowledge.mapping.terms import SURE
from featwright.knowledge.ontology.index import load
from featwright.tables import Schema

LABELS = Path(__file__).with_name("mapping_labels.csv")
WIDTH = 120


class Outcome(NamedTuple):
    table: str
    column: str
    labels: list[str]
    meaning: Meaning

    @property
    def is_right(self) -> bool:
        return any(self.meaning.concept in load().ancestors[label] for label in self.labels)


def read_tables(data: Path, names: list[str]) -> dict[str, pd.DataFrame]:
    index = json.loads((data / "pool.json").read_text())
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
            yield Outcome(name, row["column"], row["concepts"].split(), meanings[row["column"]])


def seconds(tables: dict[str, pd.DataFrame]) -> list[float]:
    """CPU time of the first and of later calls, on the first columns of many tables together."""
    wide = pd.concat([table.iloc[:, :4] for table in tables.values()], axis=1)
    wide = wide.loc[:, ~wide.columns.duplicated()].iloc[:, :WIDTH]
    schema = Schema.infer(wide)
    columns, times = schema.values(wide), []
    for _ in range(6):
        start = time.process_time()
        understand(schema, columns)
        times.append(time.process_time() - start)
    return times


def share(label: str, part: list[Outcome], whole: list[Outcome]) -> None:
    print(f"{label}: {len(part)} of {len(whole)} ({len(part) / len(whole):.0%})")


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
    made = [result for result in results if result.meaning.concept]
    sure = [result for result in made if result.meaning.confidence >= SURE]
    right = [result for result in made if result.is_right]
    share("Mapped", made, results)
    share("Right, of those mapped", right, made)
    share("Right, of those sure enough to forbid", [r for r in sure if r.is_right], sure)
    share("Right, of those with a labelled concept", right, [r for r in results if r.labels])
    for result in made if arguments.errors else ():
        if not result.is_right:
            print(
                f"  {result.table}: {result.column}: {result.meaning.concept}, not {result.labels}"
            )


if __name__ == "__main__":
    main()
