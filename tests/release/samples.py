"""Opens the samples that `record.py` made, of every release."""

import gzip
import pickle
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from release.tables import TABLES, labels

HERE = Path(__file__).parent


def each(*patterns):
    """Runs a test on the `path` of each release's samples with these names."""
    found = [sorted(HERE.glob(f"*/{pattern}.gz")) for pattern in patterns]
    assert all(found), f"One of {patterns} matches no sample."
    paths = [path for some in found for path in some]
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parent.name}-{p.stem}")


def name_of(path):
    return path.name.partition(".")[0]


def load(path):
    """The pickled sample of that name, with what `record.py` leaves out where it is the usual."""
    with gzip.open(path.with_name(f"{name_of(path)}.pickle.gz")) as file:
        sample = pickle.load(file)  # noqa: S301
    target = "labels" if name_of(path) == "classes" else "spend"
    return SimpleNamespace(**{"table": "visits", "target": target, "tables": None} | sample)


def unpacked(path, folder):
    file = folder / path.stem
    file.write_bytes(gzip.decompress(path.read_bytes()))
    return file


def pickled_again(value):
    return pickle.loads(pickle.dumps(value))  # noqa: S301


def labelled_rows(sample, seed=0):
    """The training rows of a sample, or with another seed, more rows like them."""
    X, y = TABLES[sample.table](seed=seed)
    if isinstance(sample.new, np.ndarray):
        X = X[["a", "b"]].to_numpy()
    return X, labels(y) if sample.target == "labels" else y


def assert_same(found, expected):
    assert type(found) is type(expected)
    if isinstance(expected, np.ndarray):
        np.testing.assert_allclose(found, expected, rtol=1e-12)
    else:
        pd.testing.assert_frame_equal(found, expected, rtol=1e-12)
