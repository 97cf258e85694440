"""What a first fit compiles and imports, and the second process that helps it."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from search.planted import quick, ratio_table

from featwright.search.screening import kernel, precompile


def test_a_first_fit_needs_just_the_signatures_compiled_ahead_and_no_idle_library(tmp_path):
    script = """
import sys
import numpy as np
from featwright import FeatureSearch
from featwright.search.screening.precompile import SIGNATURES
from featwright.search.surrogates.boosting import boost

X = np.random.default_rng(0).uniform(1, 5, (300, 3))
assert len(FeatureSearch(effort="quick").fit(X, X[:, 0] / X[:, 1]).features_)
assert all(loop.signatures == [signature] for loop, signature in SIGNATURES.items())
assert len(boost.signatures) == 1
assert not {"sqlglot", "duckdb", "matplotlib", "jinja2", "rdflib", "holidays"} & set(sys.modules)
"""
    # From a full cache, `boost` would be loaded whole, and would ask for no `find_cut`.
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], check=True, env=environment)


def test_the_second_process_imports_no_heavy_library_but_numba():
    script = """
import sys
import featwright.search.screening.precompile
assert not {"pandas", "sklearn", "joblib", "pyarrow"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.fixture
def started(monkeypatch, tmp_path):
    """The threads that were started, on two cores and with an empty cache in `tmp_path`."""
    threads = []
    loop = SimpleNamespace(stats=SimpleNamespace(cache_path=str(tmp_path)))
    uncached = SimpleNamespace(add_binned_gains=loop, __file__=kernel.__file__)
    monkeypatch.setattr(precompile, "kernel", uncached)
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    monkeypatch.setattr(
        precompile,
        "Thread",
        lambda target, daemon: SimpleNamespace(start=lambda: threads.append(target)),
    )
    precompile.start_compiling.cache_clear()
    yield threads
    precompile.start_compiling.cache_clear()


def test_only_the_first_fit_with_more_than_one_job_starts_a_process(started, monkeypatch):
    for n_jobs, count in [(1, 0), (None, 1), (2, 1)]:
        quick(n_jobs=n_jobs, validate=False).fit(*ratio_table(200))
        assert len(started) == count
    run, finished = subprocess.run, []
    monkeypatch.setattr(subprocess, "run", lambda *args, **kw: finished.append(run(*args, **kw)))
    started[0]()
    assert finished[0].returncode == 0, finished[0].stderr


def test_none_starts_once_the_cache_is_filled(started, monkeypatch):
    precompile.compile_all()
    monkeypatch.setattr(precompile, "kernel", kernel)
    precompile.start_compiling()
    assert not started


def test_one_starts_after_an_upgrade(started, tmp_path):
    left_behind = tmp_path / "kernel.add_binned_gains-1.py311.nbi"
    left_behind.touch()
    os.utime(left_behind, (0, 0))
    precompile.start_compiling()
    assert started


@pytest.mark.parametrize("lack", ["core", "cache", "python"])
def test_none_starts_where_it_cannot_help(started, monkeypatch, lack):
    if lack == "core":
        monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    elif lack == "cache":
        precompile.kernel.add_binned_gains.stats.cache_path = None
    else:
        monkeypatch.setattr(sys, "executable", "/opt/frozen/app")
    precompile.start_compiling()
    assert not started
