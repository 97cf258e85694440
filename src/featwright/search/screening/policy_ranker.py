"""The shipped policy as the default search's ranker. It needs NumPy alone."""

from collections.abc import Sequence

from featwright.agents.policy import shipped_policy
from featwright.agents.state import observe
from featwright.formulas import Operator
from featwright.scoring.kernel import Singles
from featwright.search.screening.pool import Pool


def by_policy(pool: Pool, residuals: Singles, operators: Sequence[Operator]) -> Singles:
    """A candidate is as promising as the policy's pointer head finds it."""
    return shipped_policy().promise(observe(pool.values, pool.signal, residuals, operators))
