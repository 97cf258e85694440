import subprocess
import sys

import numpy as np
import pytest
from papers.fetch.small_tables import environment_of, product_table

from featwright.formulas import OPERATORS
from featwright.search.screening.fused import PAIRS
from featwright.search.screening.operands import numeric_pool
from featwright.search.screening.sketch import by_estimated_gain


def first_proposal(X, y):
    environment = environment_of(X, y)
    views = environment.residuals(environment.start)
    pool = numeric_pool(environment.cache, [], views)
    priority = by_estimated_gain(pool, views, [OPERATORS[each.operator] for each in PAIRS])
    priority = np.where(np.eye(len(pool), dtype=bool), -np.inf, priority)
    place, left, right = np.unravel_index(priority.argmax(), priority.shape)
    return PAIRS[place].operator, {str(pool.formulas[left]), str(pool.formulas[right])}


def test_a_pure_interaction_comes_first():
    operator, pair = first_proposal(*product_table(400, 40))
    assert operator in ("multiply", "divide") and pair == {"x0", "x1"}


@pytest.mark.parametrize(("operator", "sign"), [("add", 1), ("subtract", -1)])
def test_it_tells_a_sum_from_a_difference(operator, sign):
    X, _ = product_table(400, 20)
    assert first_proposal(X, np.tanh(X["x3"] + sign * X["x7"])) == (operator, {"x3", "x7"})


def test_a_default_fit_ranks_a_wide_tables_pairs_without_jax():
    script = """
import sys
import numpy as np
from featwright import FeatureSearch

X = np.random.default_rng(0).normal(size=(300, 130))
search = FeatureSearch("tree", max_order=1, knowledge=False, validate=False, drop=False)
search.fit(X, X[:, 5] * X[:, 77])
print(search.features_["formula"][0], "jax" in sys.modules)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "x5 * x77 False"
