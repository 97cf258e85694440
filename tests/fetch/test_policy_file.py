import numpy as np
import pytest
import safetensors.numpy

from featwright.agents.policy import SHIPPED, Policy, shipped_policy
from featwright.agents.weights import save_weights
from featwright.errors import InputError

WEIGHTS = Policy.untrained(3).weights


def saved(weights=WEIGHTS, kind="FETCH policy", version=1):
    return lambda path: save_weights(path, weights, kind=kind, version=version)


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
        (saved(kind="SMART agent"), "holds a SMART agent"),
        (saved(version=2), "format 2"),
        (saved(WEIGHTS | {"traits.bias": np.zeros(3)}), "needs 'traits.bias'"),
        (saved(WEIGHTS | {"traits.bias": np.full(64, np.nan)}), "not finite"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(tmp_path, write, message):
    write(tmp_path / "policy")
    with pytest.raises(InputError, match=message):
        Policy.load(tmp_path / "policy")


def test_saving_into_a_missing_folder_is_a_clear_error(tmp_path):
    with pytest.raises(InputError, match="Cannot write"):
        Policy(WEIGHTS).save(tmp_path / "absent" / "policy")
