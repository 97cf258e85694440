import subprocess
import sys

import numpy as np
import pytest

from featwright.errors import InputError
from featwright.papers import agent_from_bytes
from featwright.papers.fetch.policy import shipped_policy
from featwright.papers.smart.dqn import QNetwork
from featwright.papers.smart.feature_agent import shipped_agent


def output_of(script):
    command = [sys.executable, "-c", script]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(
    "make", [shipped_policy, shipped_agent, lambda: QNetwork.untrained(["date"], ["DatePart"])]
)
def test_an_agents_bytes_are_its_file_and_give_it_back(make, tmp_path):
    agent = make()
    agent.save(tmp_path / "agent")
    assert agent.to_bytes() == (tmp_path / "agent").read_bytes()
    opened = agent_from_bytes(agent.to_bytes())
    assert type(opened) is type(agent)
    np.testing.assert_equal(vars(opened), vars(agent))


@pytest.mark.parametrize("content", [b"", b"not an agent"])
def test_other_bytes_are_refused(content):
    with pytest.raises(InputError, match="not a FETCH policy or a SMART agent"):
        agent_from_bytes(content)


def test_opening_an_agent_imports_no_jax():
    script = """
import sys
from pathlib import Path
from featwright import papers

files = Path(papers.__file__).parent.rglob("*.safetensors")
print(len([papers.agent_from_bytes(path.read_bytes()) for path in files]), "jax" in sys.modules)
"""
    assert output_of(script) == "2 False\n"


def test_a_default_fit_imports_nothing_of_the_papers():
    script = """
import sys
import numpy as np
from featwright import FeatureSearch

X = np.random.default_rng(0).normal(size=(200, 3))
search = FeatureSearch(verbose=0).fit(X, X[:, 0] * X[:, 1])
print(len(search.features_) > 0, [name for name in sys.modules if "featwright.papers" in name])
"""
    assert output_of(script) == "True []\n"
