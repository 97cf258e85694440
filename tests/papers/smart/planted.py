"""Tables whose targets follow a known formula."""

import numpy as np
import pandas as pd

from featwright.formulas import calls
from featwright.formulas.tree import is_call_to

ROWS = 400


def numbers(seed=0, names="abcd"):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({name: rng.uniform(1, 5, ROWS) for name in names})


def noisy(signal, share=0.1):
    signal = np.asarray(signal, dtype=float)
    return signal + np.random.default_rng(99).normal(0, share * signal.std(), len(signal))


def ratio(seed=0, names="abcd"):
    X = numbers(seed, names)
    return X, noisy(X.iloc[:, 0] / X.iloc[:, 1])


def is_roundabout(formula):
    """Whether it multiplies or divides by a reciprocal."""
    products = (step for step in calls(formula) if is_call_to(step, "multiply", "divide"))
    return any(is_call_to(arg, "inverse") for step in products for arg in step.args[1:])


def bodies():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "weight_kg": rng.uniform(50, 120, ROWS),
            "height_m": rng.uniform(1.5, 2.0, ROWS),
            "age_years": rng.uniform(20, 80, ROWS),
        }
    )
    return X, noisy(X["weight_kg"] / X["height_m"] ** 2)
