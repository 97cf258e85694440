"""A real cluster: a scheduler and two worker processes on loopback."""

import os
from dataclasses import dataclass

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

from featwright import FeatureSearch, Plan
from featwright.cli import main
from featwright.search.default import DefaultSearch

distributed = pytest.importorskip("distributed", reason="needs the dask extra")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # Its HTTP server starts even with no dashboard.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path_factory.mktemp("workers")),
    )
    with cluster, distributed.Client(cluster) as client:
        yield client


def fit(folder, kill_in=None):
    """A search that notes which process does what. The first worker to reach `kill_in` dies."""
    home = os.getpid()

    def note(work):
        (folder / f"{work}-{os.getpid()}").touch()
        if work == kill_in and os.getpid() != home and not (folder / "killed").exists():
            (folder / "killed").touch()
            os._exit(1)

    # Defined here so that they reach the workers by value.
    class Tree(DecisionTreeRegressor):
        def fit(self, X, y):
            note("fit")
            return super().fit(X, y)

    @dataclass(frozen=True)
    class Search(DefaultSearch):
        def search(self, problem, monitor):
            note("search")
            return super().search(problem, monitor)

    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.uniform(1, 3, (240, 3)), columns=["a", "b", "c"])
    y = X.a / X.b + rng.normal(0, 0.4, len(X))
    with pytest.MonkeyPatch.context() as patch:
        # The first fold runs on the client, and a clear gain there would leave none for workers.
        patch.setattr("featwright.search.validation._is_decisive", lambda *_: False)
        return FeatureSearch(Tree(max_depth=2), strategy=Search(), max_order=1).fit(X, y)


def processes(folder, work):
    return {int(path.name.split("-")[1]) for path in folder.glob(f"{work}-*")}


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    search = fit(tmp_path_factory.mktemp("local"))
    assert search.plan_.features
    return search


def test_workers_do_the_fits_and_folds_and_find_the_same_plan(client, local, tmp_path):
    workers = set(client.run(os.getpid).values())
    with joblib.parallel_config(backend="dask"):
        search = fit(tmp_path)
    assert search.plan_ == local.plan_
    assert search.validation_ == local.validation_
    assert processes(tmp_path, "fit") == workers
    assert processes(tmp_path, "search") & workers


def test_the_command_line_takes_a_scheduler(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(np.random.default_rng(0).uniform(1, 3, (100, 3)), columns=["a", "b", "y"])
    table.assign(y=table.a / table.b + table.y / 4).to_csv("t.csv", index=False)
    command = [
        "fit",
        "t.csv",
        "-t",
        "y",
        "--model",
        "tree",
        "--effort",
        "quick",
        "--no-validate",
        "-o",
        "plan.json",
    ]
    with distributed.get_task_stream(client) as tasks, pytest.raises(SystemExit, match="0"):
        main([*command, "--scheduler", client.scheduler.address])
    assert tasks.data
    assert Plan.load("plan.json").features


@pytest.mark.parametrize("work", ["fit", "search"])
def test_a_worker_killed_midway_changes_nothing(client, local, tmp_path, work):
    client.wait_for_workers(2, timeout=120)
    with joblib.parallel_config(backend="dask"):
        search = fit(tmp_path, kill_in=work)
    assert (tmp_path / "killed").exists()
    assert search.plan_ == local.plan_
    assert search.validation_ == local.validation_
