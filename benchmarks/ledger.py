"""Results kept as they arrive, so that a stopped benchmark goes on where it left off."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

RUNS = Path(__file__).parent / "runs"


class Ledger:
    """One JSON line for each finished run, in runs/NAME.jsonl. Delete that to start again."""

    def __init__(self, name: str) -> None:
        RUNS.mkdir(exist_ok=True)
        self.path = RUNS / f"{name}.jsonl"

    def rows(self) -> list[dict[str, Any]]:
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        return [json.loads(line) for line in lines]

    def run(self, key: dict[str, Any], measure: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """The row for this key: the recorded one, or else the key with what `measure` returns."""
        for row in self.rows():
            if key.items() <= row.items():
                return row
        row = key | measure()
        with self.path.open("a") as file:
            file.write(json.dumps(row) + "\n")
        return row

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows())
