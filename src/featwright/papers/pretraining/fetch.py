"""Pre-training FETCH (section 3.4): imitate the screening kernel, then PPO on summed rewards."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from featwright.errors import check_count, check_share
from featwright.papers.fetch.environment import STATE_ROWS, Environment
from featwright.papers.fetch.experience import Baseline, Experience, Lesson
from featwright.papers.fetch.policy import Policy
from featwright.papers.fetch.rollout import explore
from featwright.papers.fetch.strategy import Fetch, start_learner
from featwright.papers.pretraining.checkpoint import Checkpoint, Progress
from featwright.papers.pretraining.corpus import draw_problem
from featwright.papers.pretraining.teacher import teach
from featwright.search.monitor import Monitor
from featwright.search.problem import Problem

# Each phase draws from random numbers of its own.
_LESSON, _IMITATION, _PPO = range(3)
_STEPS_PER_STAGE = 100
_DRAWS_PER_STEP = 3
_IMITATION_RATE, _PPO_RATE = 0.003, 0.0001
# The columns of a lesson's state, and the share of lessons that are wide.
_NARROW, _WIDE, _WIDE_SHARE = 24, 72, 0.08
_PPO_ROWS, _PPO_COLUMNS, _PPO_ORDER = 600, 16, 2
# The critic has something to say only after the first round on a table.
_PPO_ROUNDS = 4


@dataclass(frozen=True)
class Pretraining:
    """The settings of `featwright pretrain`.

    Attributes:
        lessons: Tables drawn for the kernel to teach FETCH on, or for SMART to play an episode on.
        steps: Steps of FETCH's imitation, or of SMART's Q-learning.
        epochs: Epochs of PPO. This and the next two are for FETCH alone.
        tables: Tables drawn for each epoch, whose rewards are summed.
        workers: Plans on each of them.
        generated: The share of drawn tables that are generated, and not from the folder.
    """

    lessons: int = 100
    steps: int = 1000
    epochs: int = 30
    tables: int = 3
    workers: int = 6
    generated: float = 0.5
    seed: int = 0

    def __post_init__(self) -> None:
        for setting in ("lessons", "steps", "epochs", "seed"):
            check_count(setting, getattr(self, setting), least=0)
        check_count("tables", self.tables, least=1)
        check_count("workers", self.workers, least=2)
        check_share("generated", self.generated)

    def draws(self, corpus: Mapping[str, Problem]) -> dict[str, Any]:
        """All that decides which tables are drawn."""
        tables = {name: (len(each.data), each.data.usable) for name, each in corpus.items()}
        return {"corpus": tables, "generated": self.generated, "seed": self.seed}


class Pretrainer:
    """Every stage is seeded by its number, so a resumed run ends as an unbroken one would.

    Args:
        show: Receives the phase, how much of it is done, how much there is, and the last record.
    """

    def __init__(
        self,
        corpus: Mapping[str, Problem],
        settings: Pretraining,
        folder: Path,
        show: Callable[[str, int, int, str], None],
        n_jobs: int | None = None,
    ) -> None:
        self._real, self._settings, self._show = list(corpus.values()), settings, show
        self._n_jobs = n_jobs
        lessons = settings.draws(corpus)
        # The number of epochs is left out, so that a finished run can be extended.
        self.checkpoint = Checkpoint(folder, lessons, asdict(replace(settings, epochs=0)))
        progress = self.checkpoint.progress() or Progress(Policy.untrained(settings.seed).weights)
        self.curve = progress.curve
        self._learner = start_learner(Policy(progress.weights), progress.moments)

    def run(self) -> Policy:
        settings = self._settings
        for number in range(settings.lessons):
            self._show("Making lessons", number, settings.lessons, "")
            if not self.checkpoint.has_lessons(number):
                self.checkpoint.save_lessons(number, self._teach(number))
        steps = range(settings.steps if settings.lessons else 0)
        stages = [steps[start:][:_STEPS_PER_STAGE] for start in steps[::_STEPS_PER_STAGE]]
        for stage in stages[len(self.curve) :]:
            self._show("Imitating", stage.start, len(steps), self._latest("loss"))
            self._record({"step": stage.stop, "loss": float(np.mean([*map(self._imitate, stage)]))})
        for epoch in range(len(self.curve) - len(stages), settings.epochs):
            self._show("PPO", epoch, settings.epochs, self._latest("reward"))
            self._record({"epoch": epoch + 1} | self._reinforce(epoch))
        trained_with = asdict(settings) | {"corpus": len(self._real)}
        return Policy(self._learner.weights, tuple(self.curve), trained_with)

    def _latest(self, measure: str) -> str:
        value = self.curve[-1].get(measure) if self.curve else None
        return "" if value is None else f"{measure} {value:+.3f}"

    def _record(self, record: dict[str, Any]) -> None:
        self.curve.append(record)
        progress = Progress(self._learner.weights, self._learner.moments, self.curve)
        self.checkpoint.save_progress(progress)

    def _rng(self, phase: int, number: int) -> np.random.Generator:
        return np.random.default_rng([self._settings.seed, phase, number])

    def _draw(self, rows: int, columns: int, rng: np.random.Generator) -> Problem:
        problem = draw_problem(self._real, self._settings.generated, rows, columns, rng)
        return replace(problem, n_jobs=self._n_jobs)

    def _teach(self, number: int) -> list[Lesson]:
        rng = self._rng(_LESSON, number)
        rows = int(np.exp(rng.uniform(np.log(250), np.log(2 * STATE_ROWS))))
        # A second lesson adds four features, and should still fit the width.
        return teach(
            self._draw(rows, (_WIDE if rng.random() < _WIDE_SHARE else _NARROW) - 4, rng), rng
        )

    def _lessons(self, rng: np.random.Generator) -> list[Lesson]:
        numbers = rng.integers(self._settings.lessons or 1, size=_DRAWS_PER_STEP)
        drawn = numbers.tolist() if self._settings.lessons else []
        return [lesson for number in drawn for lesson in self.checkpoint.lessons(number)]

    def _imitate(self, step: int) -> float:
        rate = _IMITATION_RATE * min((step + 1) / 30, 1 - step / self._settings.steps)
        return self._learner.imitate(self._lessons(self._rng(_IMITATION, step)), rate=rate)

    def _reinforce(self, number: int) -> dict[str, float]:
        """A short search on each of a few tables, with one update for each round of them all.

        Rewards are recorded as shares of each table's error, which makes them add up.
        """
        rng, paper = self._rng(_PPO, number), Fetch()
        problems = [self._draw(_PPO_ROWS, _PPO_COLUMNS, rng) for _ in range(self._settings.tables)]
        searches = [
            (Environment(_of_order(problem, _PPO_ORDER), Monitor()), Baseline(paper.discount))
            for problem in problems
        ]
        cuts = []
        for _ in range(_PPO_ROUNDS):
            policy = Policy(self._learner.weights)
            batches: list[Experience] = []
            for environment, baseline in searches:
                epoch = explore(environment, policy, self._settings.workers, rng)
                assert epoch is not None
                batches += epoch.experience(baseline.advantages(epoch.rewards), environment)
                before, metric = environment.monitor.leaders[0].score, environment.problem.metric
                reached = epoch.rewards.mean(), epoch.scores[-1].mean()
                cuts.append([metric.error_cut(before, float(each)) for each in reached])
            self._learner.reinforce(
                batches,
                rate=_PPO_RATE,
                clip=paper.clip,
                entropy=paper.entropy_weight,
                lessons=self._lessons(rng),
            )
        summary = np.clip(cuts, -1, 1).mean(axis=0).tolist()
        return dict(zip(("reward", "error_cut"), summary, strict=True))


def _of_order(problem: Problem, order: int) -> Problem:
    return replace(problem, space=replace(problem.space, max_order=order))
