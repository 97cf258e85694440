"""SMART (Bouadi et al.): exploit the knowledge graph, then let a DQN explore from there.

Read it in this order. Sections and equations are the paper's.

1. `strategy`: the settings, and the stages of Figure 2.
2. `environment`: the state, the actions and the reward (section III-C1).
3. `dqn`: the Q-network, Equation 4, the replay buffer and the target network (section III-C1).
   `layers` has the arithmetic.
4. `feature_agent`: our second agent, which chooses single features and is shipped trained.
5. `facts`: what that agent is offered, and what it sees of each candidate.

The graph, its reasoner (section III-B) and the score of interpretability (section III-C2) serve
every strategy, and so are in `featwright.knowledge`.
"""

from featwright.papers.smart.strategy import Smart

__all__ = ["Smart"]
