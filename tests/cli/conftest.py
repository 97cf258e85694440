import io
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from featwright.cli import main


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def table(self):
        return pd.read_csv(io.StringIO(self.out))


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main(list(map(str, arguments)))
        return Run(stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def sales():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "shop": rng.choice([f"s{i}" for i in range(12)], 200),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, 200), "D"),
            "unit price": rng.uniform(1, 9, 200).round(2),
            "area": rng.uniform(1, 5, 200).round(2),
            "customer": rng.integers(0, 50, 200),
        }
    )
    by_shop = table["shop"].str[1:].astype(int) % 3
    noise = rng.normal(0, 0.3, 200)
    return table.assign(sales=(table["unit price"] / table["area"] + by_shop + noise).round(3))


@pytest.fixture
def sales_file(sales, tmp_path):
    sales.to_csv(tmp_path / "sales.csv", index=False)
    return "sales.csv"
