"""SMART's settings and its stages, in the order of the paper's Figure 2."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, ClassVar

from featwright.errors import InputError, check_count, check_share
from featwright.formulas import OPERATORS, Formula
from featwright.papers.smart.dqn import DQN, QLearner, QLearningSettings, QNetwork
from featwright.papers.smart.environment import ClassActions, SmartEnvironment
from featwright.papers.smart.feature_agent import (
    FeatureDQN,
    FeatureEnvironment,
    FeatureNetwork,
    shipped_agent,
)
from featwright.papers.weights import AGENT, WeightsFile
from featwright.pickling import Public
from featwright.search import thresholds
from featwright.search.default import on_strongest_columns
from featwright.search.monitor import Monitor, OutOfTime
from featwright.search.problem import Findings, Problem
from featwright.search.screening.cache import FormulaCache
from featwright.search.selection import Selection

EPISODES = {"quick": 4, "normal": 12, "thorough": 50}
_MOST_GATHERED = 12


@dataclass(frozen=True)
class Smart(Public):
    """SMART's search, for `FeatureSearch(strategy=Smart(...))`.

    Attributes:
        episodes: The number of episodes, which are runs of actions. None follows `effort`: 4 for
            "quick", 12 for "normal" and 50 for "thorough". 0 skips exploration.
        policy: The agent. None is the paper's, which chooses classes of operators and starts from
            scratch. "shipped" is a trained agent that chooses features one by one. An earlier
            search's `agent_`, or its saved file, goes on choosing as it did.
        steps: The most actions in an episode.
        picks: The features that a class of operators makes for each of the three residuals. A
            linear model has one residual, and gets twice this number. It has no effect on an agent
            that chooses features.
        evaluations: Exploration stops after this many cross-validations, even in mid-episode.
        epsilon_start: The chance of a random action at the start. None is 1 from scratch, 0.3 for
            a trained agent that chooses classes, and `epsilon_end` for one that chooses features.
        epsilon_end: That chance from halfway through exploration. With both at 1, every action is
            random.
        discount: The weight of later rewards against the present one.
        learning_rate: The step size of the optimiser, Adam. An agent that chooses features goes on
            learning at a tenth of it.
        batch_size: How many past steps one update learns from.
        replay_size: How many past steps the replay buffer remembers.
        target_every: The steps between refreshes of the target network, a lagging copy that
            steadies learning.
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
        """Section III-A: exploitation, then exploration. The pruning is ours."""
        agent = self._agent(problem)
        selection, cache = Selection(problem, monitor, cheap=True), FormulaCache(problem, monitor)
        selection.drop()
        gains: dict[Formula, float] = {}
        if problem.space.max_features:
            monitor.show("Exploiting the knowledge graph", 0.0)
            with suppress(OutOfTime):
                exploit(selection, cache)
            environment = (
                SmartEnvironment(selection, cache, self.steps, self.picks)
                if isinstance(agent, DQN)
                else FeatureEnvironment(selection, cache, self.steps)
            )
            with suppress(OutOfTime):
                self._explore(agent, environment, problem, monitor)
            gains = environment.gains
        return replace(finish(selection, gains), agent=agent.network, searched=cache.searched)

    def _explore(self, agent: Any, environment: Any, problem: Problem, monitor: Monitor) -> None:
        """Section III-C1: the agent acts ε-greedily, and learns from every step."""
        episodes = EPISODES[problem.effort.name] if self.episodes is None else self.episodes
        budget = ExplorationBudget(monitor, self.evaluations)
        for episode in range(episodes):
            if budget.spent >= 1:
                monitor.cut_short |= budget.time_spent >= 1
                return
            monitor.show(f"Episode {episode + 1}", 0.9 * max(episode / episodes, budget.spent))
            state = environment.reset()
            while state.actions and budget.spent < 1:
                progress = max(episode / episodes, budget.spent)
                action = agent.act(state, self.epsilon(progress, type(agent)))
                reward, next_state = environment.step(action)
                agent.learn(state, action, reward, next_state)
                state = next_state

    def epsilon(self, progress: float, agent: type[QLearner] = DQN) -> float:
        """The decaying ε, which falls in a straight line over the first half of the budget."""
        if self.epsilon_start is not None:
            first = self.epsilon_start
        elif agent is FeatureDQN:
            first = self.epsilon_end  # no step of it repeats another, so it explores anyway
        else:
            first = 0.3 if self.policy else 1.0
        return first + (self.epsilon_end - first) * min(2 * progress, 1.0)

    def _agent(self, problem: Problem) -> DQN | FeatureDQN:
        settings = QLearningSettings(
            self.discount, self.learning_rate, self.batch_size, self.replay_size, self.target_every
        )
        network = self.policy
        if isinstance(network, str | PathLike):
            network = shipped_agent() if network == "shipped" else load_agent(network)
        if isinstance(network, FeatureNetwork):
            return FeatureDQN(network, settings, problem.seed)
        operators = [*OPERATORS.values(), *problem.space.operators.values()]
        actions = list(dict.fromkeys(operator.concept for operator in operators))
        concepts = sorted({*problem.space.understanding.vocabulary, *actions})
        network = network or QNetwork.untrained(concepts, actions, problem.seed)
        return DQN(network.extended(concepts, actions), settings, problem.seed)


def exploit(selection: Selection, cache: FormulaCache) -> None:
    """Section III-B2: enrich the table with the user's formulas and inferred features that help."""
    space = selection.space
    selection.add(space.formulas, each=True)
    if space.inferred and not selection.monitor.out_of_time:
        actions = ClassActions(cache, selection.best, selection.scorer.tested)
        offered = [
            *actions.best_inferred(cache.problem.effort.picks),
            *space.inferred[: thresholds.MOST_TRUSTED],
        ]
        present = selection.best.feature_set.features
        if fresh := [each for each in dict.fromkeys(offered) if each not in present]:
            selection.add(fresh)


def finish(selection: Selection, gains: dict[Formula, float]) -> Findings:
    """Make a result of the best table, given what each feature gained when it was tried."""
    gather(selection, gains)
    selection.monitor.show("Pruning", 0.9)
    selection.prune()
    selection.drop()
    return selection.findings()


def gather(selection: Selection, gains: dict[Formula, float]) -> None:
    """Offer the best episode's table what helped in the other episodes."""
    present = selection.best.feature_set.features
    helped = [each for each in gains if gains[each] > 0 and each not in present]
    if helped:
        selection.add(sorted(helped, key=lambda each: -gains[each])[:_MOST_GATHERED])


class ExplorationBudget:
    """The evaluations and the time that exploration may take, counted from now."""

    def __init__(self, monitor: Monitor, evaluations: int | None) -> None:
        self._monitor, self._evaluations = monitor, evaluations
        self._seconds, self._evaluated_before = monitor.seconds_left, len(monitor.history)

    @property
    def spent(self) -> float:
        """The share of whichever is nearer its end."""
        if self._evaluations is None:
            return self.time_spent
        done = len(self._monitor.history) - self._evaluated_before
        return max(self.time_spent, done / self._evaluations if self._evaluations else 1.0)

    @property
    def time_spent(self) -> float:
        if self._monitor.out_of_time:
            return 1.0
        if not math.isfinite(self._seconds):
            return 0.0
        # In tenths, so that a generous limit changes no choice and a seed still repeats.
        share = (1 - self._monitor.seconds_left / self._seconds) / (1 - thresholds.TIME_TO_PRUNE)
        return math.floor(10 * share) / 10


def load_agent(path: str | PathLike[str]) -> QNetwork | FeatureNetwork:
    return agent_from_file(WeightsFile.load(path, AGENT))


def agent_from_file(file: WeightsFile) -> QNetwork | FeatureNetwork:
    match file.metadata.get("chooses"):
        case "classes":
            return QNetwork.from_file(file)
        case "features":
            return FeatureNetwork.from_file(file)
    raise file.lacks("to say whether it chooses classes or features")
