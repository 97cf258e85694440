"""Each release pickled the agents of the sample files, so both ways must give the same agent."""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pytest

from featwright.errors import InputError
from featwright.migrations.agents import pickled_agent
from featwright.papers import agent_from_bytes

HERE = Path(__file__).parent
SAMPLES = HERE.parent / "papers"


class Pickled:
    """Receives the `__dict__` of a release's class."""


class StateReader(pickle.Unpickler):
    def find_class(self, module, name):
        return Pickled if module.startswith("featwright") else super().find_class(module, name)


@pytest.mark.parametrize(
    ("release", "class_name", "sample"),
    [
        ("dd36df5", "Policy", "fetch/policy_v1.safetensors.gz"),
        ("dd36df5", "QNetwork", "smart/agent_v1.safetensors"),
        ("c3b02c3", "Policy", "fetch/policy_v2.safetensors.gz"),
        ("c3b02c3", "QNetwork", "smart/agent_v1.safetensors"),
        ("c3b02c3", "FeatureNetwork", "smart/agent_v2.safetensors"),
    ],
)
def test_a_pickled_agent_opens_whole(release, class_name, sample):
    with gzip.open(HERE / f"agents_{release}.pickle.gz") as file:
        state = vars(StateReader(file).load()[class_name])
    agent = agent_from_bytes(pickled_agent(class_name, state))
    assert type(agent).__name__ == class_name
    known_then = {name: agent.weights[name] for name in state["weights"]}
    np.testing.assert_equal(vars(agent) | {"weights": known_then}, state)
    content = (SAMPLES / sample).read_bytes()
    saved = agent_from_bytes(gzip.decompress(content) if sample.endswith(".gz") else content)
    assert agent.to_bytes() == saved.to_bytes()


def test_an_unknown_class_is_named():
    with pytest.raises(InputError, match="'Ranker'"):
        pickled_agent("Ranker", {"weights": {}})
