"""FETCH (Li et al., ICLR 2023): a policy acts on every column of a table, and learns by PPO.

Read it in this order. Sections and equations are the paper's.

1. `strategy`: the settings, and Algorithm 1. `episodes` has its inner loop.
2. `environment`: the decision process and its reward (section 3.2, Appendix A.1).
3. `actions`: the action space (Appendix A.1), and which actions are valid.
4. `state`: what the policy sees of a table. `gains` has what it sees of each action.
5. `policy`: the policy network (section 3.3).
6. `ppo`: the baseline, the loss and the update (Appendix A.3).
7. `critic`: our addition, which shares one reward among many actions.
8. `standings` and `choice`: our way to choose the result, by its expected score.

A *member* of a table is a column or a feature. An action is a *move*, which is an operator or a
selector, with a *partner* for the operators that take two members.
"""

from featwright.papers.fetch.strategy import Fetch, RandomSearch

__all__ = ["Fetch", "RandomSearch"]
