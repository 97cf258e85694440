"""A ratio is blank where its denominator is 0, and a fill would make those rows look typical."""

import numpy as np

from featwright.formulas import Call, Formula, call, canonical
from featwright.formulas.canonical import rounded
from featwright.search.screening.workbench import Workbench

# A share of rows that may be left blank.
_FEW = 0.02


def defined_everywhere(bench: Workbench, formula: Formula) -> Formula:
    """`x / tenure` as `x / (tenure + 1)`, where many rows have no tenure yet."""
    if not (isinstance(formula, Call) and formula.operator.name == "divide"):
        return formula
    above, below = formula.args
    values = bench.values(below)
    # Where the sign varies, a shift would only move the blanks.
    if np.mean(values == 0) <= _FEW or (values < 0).any() or not (values > 0).any():
        return formula
    step = 1 if not (values % 1 > 0).any() else rounded(np.quantile(values[values > 0], 0.05), 1)
    shifted = canonical(call("divide", above, call("add", below, step)))
    return shifted if bench.space.allows(shifted) else formula
