"""The whole of SMART, in the order of the paper's Figure 2."""

import math
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from os import PathLike
from typing import Any, ClassVar

from featwright.errors import InputError, check_count, check_share
from featwright.formulas import OPERATORS
from featwright.papers.smart.actions import Choices
from featwright.papers.smart.dqn import DQN
from featwright.papers.smart.dqn_network import QNetwork
from featwright.papers.smart.environment import Environment
from featwright.papers.smart.feature_dqn import FeatureDQN
from featwright.papers.smart.feature_environment import FeatureEnvironment
from featwright.papers.smart.feature_network import FeatureNetwork, load_agent, shipped_agent
from featwright.papers.smart.replay import Learning
from featwright.search import thresholds
from featwright.search.default import on_strongest_columns
from featwright.search.monitor import Monitor, OutOfTime
from featwright.search.problem import Findings, Problem
from featwright.search.screening.cache import FormulaCache
from featwright.search.selection import Selection

EPISODES = {"quick": 4, "normal": 12, "thorough": 50}
_MOST_GATHERED = 12


@dataclass(frozen=True)
class Smart:
    """SMART's search, for `FeatureSearch(strategy=Smart(...))`. It needs the `train` extra.

    Attributes:
        episodes: Walks from the enriched table. None follows `effort`: 4, 12 or 50.
        policy: "shipped" is a trained agent that chooses features one by one. None is the paper's,
            which chooses classes of operators and starts from scratch. An earlier search's
            `agent_`, or its saved file, goes on in its own way.
        steps: The most actions in an episode.
        picks: The features that an action makes from each view of the residuals.
        evaluations: Exploration stops after this many cross-validations, even in mid-episode.
        epsilon_start: The first chance of a random action. None is 1, or 0.3 with a `policy`.
        epsilon_end: The last. With both at 1, every action is random.
        discount: γ, the weight of later rewards.
        learning_rate: Adam's step size.
        batch_size: Transitions in each update.
        replay_size: Transitions that the replay buffer holds.
        target_every: Steps between copies of the main network to the target network.
    """

    name: ClassVar[str] = "smart"
    outer_folds: ClassVar[int] = 1

    episodes: int | None = None
    policy: str | PathLike[str] | QNetwork | FeatureNetwork | None = None
    steps: int = 8
    picks: int = 1
    evaluations: int | None = None
    epsilon_start: float | None = None
    epsilon_end: float = 0.1
    discount: float = 0.5
    learning_rate: float = 0.001
    batch_size: int = 16
    replay_size: int = 2000
    target_every: int = 10

    def __post_init__(self) -> None:
        for setting in ("episodes", "evaluations"):
            if getattr(self, setting) is not None:
                check_count(setting, getattr(self, setting), least=0)
        for setting in ("steps", "picks", "batch_size", "replay_size", "target_every"):
            check_count(setting, getattr(self, setting), least=1)
        if self.epsilon_start is not None:
            check_share("epsilon_start", self.epsilon_start)
        for setting in ("epsilon_end", "discount", "learning_rate"):
            check_share(setting, getattr(self, setting))
        if not isinstance(self.policy, str | PathLike | QNetwork | FeatureNetwork | None):
            raise InputError(f"policy must be a SMART agent or its path, not {self.policy!r}.")

    def search(self, problem: Problem, monitor: Monitor) -> Findings:
        return on_strongest_columns(problem, lambda narrowed: self._search(narrowed, monitor))

    def _search(self, problem: Problem, monitor: Monitor) -> Findings:
        agent = self._agent(problem)
        selection, bench = Selection(problem, monitor), FormulaCache(problem, monitor)
        selection.drop()
        if problem.space.max_features:
            monitor.show("Exploiting the knowledge graph", 0.0)
            with suppress(OutOfTime):
                exploit(selection, bench)
            environment = (
                Environment(selection, bench, self.steps, self.picks)
                if isinstance(agent, DQN)
                else FeatureEnvironment(selection, bench, self.steps)
            )
            with suppress(OutOfTime):
                self._explore(agent, environment, problem, monitor)
            gather(selection, environment)
        monitor.show("Pruning", 0.9)
        selection.prune()
        selection.drop()
        return replace(selection.findings(), agent=agent.network, searched=bench.searched)

    def epsilon(self, progress: float) -> float:
        """It falls in a straight line over the first half of the budget."""
        first = (0.3 if self.policy else 1.0) if self.epsilon_start is None else self.epsilon_start
        return first + (self.epsilon_end - first) * min(2 * progress, 1.0)

    def _agent(self, problem: Problem) -> DQN | FeatureDQN:
        learning = Learning(**{each.name: getattr(self, each.name) for each in fields(Learning)})
        network = self.policy
        if isinstance(network, str | PathLike):
            network = shipped_agent() if network == "shipped" else load_agent(network)
        if isinstance(network, FeatureNetwork):
            return FeatureDQN(network, learning, problem.seed)
        operators = [*OPERATORS.values(), *problem.space.operators.values()]
        actions = list(dict.fromkeys(operator.concept for operator in operators))
        concepts = sorted({*problem.space.understanding.vocabulary, *actions})
        network = network or QNetwork.untrained(concepts, actions, problem.seed)
        return DQN(network.extended(concepts, actions), learning, problem.seed)

    def _explore(self, agent: Any, environment: Any, problem: Problem, monitor: Monitor) -> None:
        episodes = EPISODES[problem.effort.name] if self.episodes is None else self.episodes
        budget = Budget(monitor, self.evaluations, monitor.seconds_left, len(monitor.history))
        for episode in range(episodes):
            if budget.spent >= 1:
                monitor.cut_short |= budget.time_spent >= 1
                return
            monitor.show(f"Episode {episode + 1}", 0.9 * max(episode / episodes, budget.spent))
            seen = environment.reset()
            while seen.actions and budget.spent < 1:
                action = agent.act(seen, self.epsilon(max(episode / episodes, budget.spent)))
                earned, after = environment.step(action)
                agent.learn(seen, action, earned, after)
                seen = after


@dataclass(frozen=True)
class Budget:
    """The evaluations and the time that exploration may take, from where the monitor stood."""

    monitor: Monitor
    evaluations: int | None
    seconds: float
    already: int

    @property
    def spent(self) -> float:
        """The share of whichever is nearer its end."""
        if self.evaluations is None:
            return self.time_spent
        done = len(self.monitor.history) - self.already
        return max(self.time_spent, done / self.evaluations if self.evaluations else 1.0)

    @property
    def time_spent(self) -> float:
        if self.monitor.out_of_time:
            return 1.0
        if not math.isfinite(self.seconds):
            return 0.0
        # In tenths, so that a generous limit changes no choice and a seed still repeats.
        share = (1 - self.monitor.seconds_left / self.seconds) / (1 - thresholds.TIME_TO_PRUNE)
        return math.floor(10 * share) / 10


def exploit(selection: Selection, bench: FormulaCache) -> None:
    """Enrich the table with the user's formulas and the inferred features that help."""
    space = selection.space
    selection.add(space.formulas, each=True)
    if space.inferred and not selection.monitor.out_of_time:
        choices = Choices(bench, selection.best, selection.scorer.tested)
        offered = [
            *choices.known(bench.problem.effort.picks),
            *space.inferred[: thresholds.MOST_TRUSTED],
        ]
        present = selection.best.feature_set.features
        if fresh := [each for each in dict.fromkeys(offered) if each not in present]:
            selection.add(fresh)


def gather(selection: Selection, environment: Environment | FeatureEnvironment) -> None:
    """Offer the best episode's table what helped in the other episodes."""
    gains, present = environment.gains, selection.best.feature_set.features
    helped = [each for each in gains if gains[each] > 0 and each not in present]
    if helped:
        selection.add(sorted(helped, key=lambda each: -gains[each])[:_MOST_GATHERED])
