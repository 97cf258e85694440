"""The strategies of the two papers. The default search imports nothing from here.

- `fetch`: a policy acts on every column of a table, and learns by PPO.
- `smart`: a knowledge graph enriches the table, and a deep Q-network explores from there.
- `pretraining`: both learners are trained on many tables.
- `weights`: the files that hold what they learnt.
"""

from featwright.papers.fetch.policy import Policy
from featwright.papers.smart.strategy import agent_from_file
from featwright.papers.weights import AGENT, POLICY, SavableNetwork, WeightsFile


def agent_from_bytes(content: bytes) -> SavableNetwork:
    """The FETCH policy or SMART agent whose `to_bytes` gave this. It needs no JAX."""
    file = WeightsFile.from_bytes(content, (POLICY, AGENT), name="The saved agent")
    return Policy.from_file(file) if file.kind == POLICY else agent_from_file(file)
