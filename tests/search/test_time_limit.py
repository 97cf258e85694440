"""A time limit holds, and says that it did. The clock here counts work, not seconds."""

import itertools
import sys
import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from search.planted import quick, ratio_table

from featwright import FeatureSearch, Plan
from featwright.report.wording import plan_verdict, saved_figures
from featwright.results import Validation
from featwright.search import scorer
from featwright.search.screening import kernel
from featwright.search.screening.cache import FormulaCache


@pytest.fixture
def clock(monkeypatch):
    """A surrogate's fit takes 0.1 s, a finished one 1 s, and each step of screening a little."""
    clock = SimpleNamespace(now=0.0, widths=[])
    for name, module in list(sys.modules.items()):
        if name.startswith("featwright.") and vars(module).get("time") is time:
            monkeypatch.setattr(module, "time", SimpleNamespace(time=lambda: clock.now))

    def slowed(owner, name, seconds):
        function = getattr(owner, name)

        def slow(*args):
            clock.now += seconds(*args)
            return function(*args)

        monkeypatch.setattr(owner, name, slow)

    def of_fit(model, matrices, _):
        clock.widths.append(matrices.train.shape[1])
        return 0.1 if model.takes_bins else 1.0

    slowed(scorer, "fit_and_predict", of_fit)
    slowed(kernel, "binned_gains", lambda *_: 0.1)
    slowed(FormulaCache, "ranked", lambda *_: 0.002)
    return clock


@pytest.mark.parametrize(("limit", "validate"), [*itertools.product([2, 5, 12], [True, False])])
def test_the_limit_holds_within_a_fifth(clock, limit, validate):
    X, y = ratio_table(600, noise_columns=20, noise=0.3)
    search = FeatureSearch(time_limit=limit, validate=validate).fit(X, y)
    assert clock.now <= 1.2 * limit
    assert search.result_.cut_short or not validate


def test_a_limit_that_is_never_reached_changes_nothing_and_goes_unmentioned():
    limited, free = (quick(time_limit=limit).fit(*ratio_table()) for limit in (10_000, None))
    assert limited.plan_ == free.plan_
    assert limited.result_.notes == ()


def test_no_model_is_fitted_on_all_the_columns_of_a_very_wide_table(clock):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 600))).add_prefix("w")
    quick("linear", time_limit=2).fit(X, X["w0"] * X["w1"])
    assert max(clock.widths) < 250


@pytest.mark.parametrize("strategy", ["auto", "smart", "random"])
@pytest.mark.parametrize("validate", [True, False])
def test_a_search_that_was_cut_short_says_so(strategy, validate):
    search = quick(time_limit=1e-6, strategy=strategy, validate=validate).fit(*ratio_table())
    assert search.result_.notes[0].startswith("The time limit of 1e-06 s ended the search early")
    page = search.report().html
    assert "Nothing added: the time limit ended the search early" in page
    assert "no formula" not in page


def test_its_saved_plan_says_so_too(tmp_path):
    quick(time_limit=1e-6).fit(*ratio_table()).plan_.save(tmp_path / "plan.json")
    plan = Plan.load(tmp_path / "plan.json")
    assert "time limit" in plan_verdict(plan, saved_figures(plan, Validation)).headline
