import numpy as np
import pytest
from papers.fetch.small_tables import blank_context, plain_state

from featwright import Operator
from featwright.formulas import OPERATORS
from featwright.papers.fetch.actions import Selector
from featwright.papers.fetch.policy import Policy, shipped_policy
from featwright.papers.fetch.state import ROLE_WIDTH, observe, padded, traits

MOVES = (*(OPERATORS[name] for name in ("subtract", "multiply", "log")), *Selector)


def raw_table(columns, rows, components=1):
    rng = np.random.default_rng(0)
    values = rng.lognormal(size=(columns, rows)).astype(np.float32)
    residuals = rng.normal(size=(3, components, rows)).astype(np.float32)
    roles = rng.normal(size=(columns, ROLE_WIDTH)).astype(np.float32)
    return values, rng.exponential(5, (columns, 3)), residuals, roles


def state_of(values, signal, residuals, roles):
    own = np.eye(len(values), dtype=bool)
    valid = np.stack([~own, ~own, own, own, own, own], axis=1)
    observation = observe(values, signal, residuals, MOVES, blank_context(len(values)))
    return plain_state(observation, roles, valid)


def chances(state, policy=None):
    return np.exp((policy or shipped_policy()).log_probabilities(state))


def test_reordering_the_columns_reorders_the_actions():
    values, signal, residuals, roles = raw_table(7, 120)
    order = np.array([3, 0, 6, 1, 5, 2, 4])
    before = chances(state_of(values, signal, residuals, roles))
    after = chances(state_of(values[order], signal[order], residuals, roles[order]))
    np.testing.assert_allclose(after, before[order][:, :, order], atol=1e-4)
    assert not np.allclose(after, before, atol=1e-2)


def test_the_order_of_the_rows_does_not_matter():
    values, signal, residuals, roles = raw_table(5, 120)
    before = chances(state_of(values, signal, residuals, roles))
    after = chances(state_of(values[:, ::-1], signal, residuals[:, :, ::-1], roles))
    np.testing.assert_allclose(after, before, atol=1e-4)


@pytest.mark.parametrize("shape", [(1, 3, 1), (2, 20, 3), (9, 9000, 2), (150, 40, 1)])
def test_any_number_of_rows_and_columns_gives_a_distribution_over_valid_actions(shape):
    state = state_of(*raw_table(*shape))
    found = chances(state)
    np.testing.assert_allclose(found.sum(axis=(1, 2)), 1, atol=1e-4)
    assert not found[np.exp(state.prior) == 0].any()


def test_blank_constant_and_huge_columns_leave_it_finite():
    values, signal, residuals, roles = raw_table(6, 100)
    values[0], values[1], values[2, ::2], values[3, :98] = np.nan, 7, np.nan, 0
    values[4] = np.linspace(-1e38, 1e38, 100)
    values[5] *= 1e-35
    residuals[2] = 0
    found = chances(state_of(values, signal, residuals, roles))
    np.testing.assert_allclose(found.sum(axis=(1, 2)), 1, atol=1e-4)


def test_padding_changes_nothing():
    state = state_of(*raw_table(5, 80))
    assert len(padded(state).roles) > 5
    np.testing.assert_allclose(chances(padded(state))[:5, :, :5], chances(state), atol=1e-5)


def test_an_untrained_policy_chooses_blindly():
    found = chances(state_of(*raw_table(5, 80)), Policy.untrained(1))
    np.testing.assert_allclose(found.sum(axis=2), 1 / len(MOVES), atol=1e-6)


def test_an_operator_is_known_by_what_it_does():
    times = Operator("times", np.multiply, inputs=("number", "number"), commutative=True)
    impostor = Operator("times", np.add, inputs=("number", "number"), commutative=True)
    np.testing.assert_array_equal(traits([times]), traits([OPERATORS["multiply"]]))
    np.testing.assert_array_equal(traits([impostor]), traits([OPERATORS["add"]]))
