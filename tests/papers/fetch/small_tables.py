import numpy as np
import pandas as pd

from featwright import FeatureSearch
from featwright.papers.fetch.environment import FetchEnvironment
from featwright.papers.fetch.state import CONCEPTS, KINSHIP_WIDTH, GraphContext, State, blind_prior
from featwright.papers.pretraining import corpus
from featwright.search.monitor import Monitor

QUICK = {"model": "tree", "cv": 2, "knowledge": False, "validate": False}


def product_table(rows=200, columns=5, seed=0):
    """The target is x0 * x1, and neither says anything of it alone."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    return X, X["x0"] * X["x1"] + rng.normal(0, 0.3, rows)


def blank_context(count):
    concepts = np.zeros((count, len(CONCEPTS)), np.float32)
    return GraphContext(concepts, np.zeros((KINSHIP_WIDTH, count, count), np.float32))


def plain_state(observation, roles, valid):
    """No action has any credit or gain."""
    zeros = np.zeros((2, *valid.shape), np.float32)
    return State(observation, roles, blind_prior(valid), zeros[0], zeros)


def quick_search(**settings):
    return FeatureSearch(**QUICK | settings)


def problem_of(X, y, **settings):
    return corpus.problem_of(X, y, **QUICK | settings)


def environment_of(X, y, **settings):
    return FetchEnvironment(problem_of(X, y, **settings), Monitor())
