import gzip
import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from papers.fetch.small_tables import blank_context, plain_state

from featwright.errors import InputError
from featwright.formulas import OPERATORS
from featwright.papers.fetch.actions import Selector
from featwright.papers.fetch.policy import SHIPPED, Policy, encode, point, promise, shipped_policy
from featwright.papers.fetch.state import ROLE_WIDTH, observe

WEIGHTS = Policy.untrained(3).weights
# Trained policies as `Policy.save` wrote them, their weights rounded so that they compress.
SAMPLES = {n: Path(__file__).parent / f"policy_v{n}.safetensors.gz" for n in (1, 2)}


def saved(weights=WEIGHTS, kind="FETCH policy", version=3):
    header = json.dumps({"kind": kind, "version": version, "metadata": {}})
    return lambda path: safetensors.numpy.save_file(weights, path, {"featwright": header})


def fixed_state():
    """Four columns, with residuals that follow the ratio of the first two. Nothing is random."""
    values = np.float32(1 + 4 * (np.outer(np.sqrt([2, 3, 5, 7]), np.arange(1, 121)) % 1))
    residual = 0.2 * values[0] / values[1] + np.sin(np.arange(120) ** 2)
    moves = (*(OPERATORS[name] for name in ("subtract", "divide", "log")), *Selector)
    signal = np.arange(12.0).reshape(4, 3)
    residuals = np.tile(np.float32(residual), (3, 1, 1))
    seen = observe(values, signal, residuals, moves, blank_context(4))
    own = np.eye(4, dtype=bool)
    roles = np.linspace(-1, 1, 4 * ROLE_WIDTH, dtype=np.float32).reshape(4, -1)
    return plain_state(seen, roles, np.stack([~own, ~own, own, own, own, own], axis=1))


def informed_state():
    """The same, where the first two columns are akin, and each action has an estimate."""
    state = fixed_state()
    state.observation.concepts[:2, :3] = state.observation.kinship[:4, :2, :2] = 1
    credit = np.zeros_like(state.prior)
    credit[:, -1] = -1
    gains = np.arange(2.0 * credit.size).reshape(2, *credit.shape) % 5
    return state._replace(credit=credit, gains=gains * (state.prior > -1e6))


def promise_of(policy, seen):
    logits = point(np, policy.weights, seen, encode(np, policy.weights, seen))
    return promise(np, logits, np.broadcast_to(~np.eye(4, dtype=bool), logits.shape[1:]))


def test_a_policy_saved_in_format_1_still_gives_its_values(tmp_path):
    """This fails too if the description of a table changes, since old weights would misread it."""
    (tmp_path / "policy").write_bytes(gzip.decompress(SAMPLES[1].read_bytes()))
    policy, state = Policy.load(tmp_path / "policy"), informed_state()
    moves = np.log(np.exp(policy.log_probabilities(state)[0]).sum(axis=1))
    np.testing.assert_allclose(moves, [-2.723, -2.296, -4.765, -0.863, -5.72, -0.916], atol=2e-3)
    partners = promise_of(policy, state.observation)[:, 0, 1:]
    np.testing.assert_allclose(
        partners, [[1.195, -1.142, -0.883], [1.576, -1.08, -1.269]], atol=2e-3
    )
    assert policy.trained_with["epochs"] == policy.curve[-1]["epoch"] == 100


def test_a_policy_saved_in_format_2_still_gives_its_values(tmp_path):
    (tmp_path / "policy").write_bytes(gzip.decompress(SAMPLES[2].read_bytes()))
    policy, state = Policy.load(tmp_path / "policy"), informed_state()
    moves = np.log(np.exp(policy.log_probabilities(state)[0]).sum(axis=1))
    np.testing.assert_allclose(moves, [-1.365, -3.648, -5.251, -0.346, -5.332, -7.307], atol=2e-3)
    partners = promise_of(policy, state.observation)[0, 0, 1:]
    np.testing.assert_allclose(partners, [1.271, -0.844, -0.502], atol=2e-3)


def test_a_policy_comes_back_as_it_was_saved(tmp_path):
    Policy(WEIGHTS, ({"epoch": 1, "reward": 0.5},)).save(tmp_path / "policy")
    loaded = Policy.load(tmp_path / "policy")
    np.testing.assert_equal(loaded.weights, WEIGHTS)
    assert loaded.curve == ({"epoch": 1, "reward": 0.5},)
    assert [path.name for path in tmp_path.iterdir()] == ["policy"]


def test_the_shipped_policy_is_small_and_says_how_it_was_trained():
    assert SHIPPED.stat().st_size < 2_000_000
    assert shipped_policy().trained_with["epochs"] == shipped_policy().curve[-1]["epoch"]


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "There is no file"),
        (lambda path: path.write_bytes(SHIPPED.read_bytes()[:50_000]), "is damaged"),
        (lambda path: safetensors.numpy.save_file(WEIGHTS, path), "not a FETCH policy saved by"),
        (saved({n: w for n, w in WEIGHTS.items() if "credit" not in n}), "needs 'decoder.credit"),
        (saved(kind="SMART agent"), "holds a SMART agent"),
        (saved(version=4), "format 4"),
        (saved(WEIGHTS | {"traits.bias": np.zeros(3)}), "needs 'traits.bias'"),
        (saved(WEIGHTS | {"traits.bias": np.full(64, np.nan)}), "not finite"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(tmp_path, write, message):
    write(tmp_path / "policy")
    with pytest.raises(InputError, match=message):
        Policy.load(tmp_path / "policy")


def test_saving_into_a_missing_folder_is_a_clear_error(tmp_path):
    with pytest.raises(InputError, match="there is no folder"):
        Policy(WEIGHTS).save(tmp_path / "absent" / "policy")
