"""Pre-train FETCH's policy (section 3.4): imitate a teacher, then run PPO on summed rewards."""

import hashlib
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from featwright.papers.fetch.environment import STATE_ROWS, FetchEnvironment
from featwright.papers.fetch.episodes import Epoch, run_episodes
from featwright.papers.fetch.policy import Policy
from featwright.papers.fetch.ppo import Experience, Lesson, PPOLearner, ReturnBaseline
from featwright.papers.fetch.strategy import Fetch
from featwright.papers.pretraining.corpus import draw_problem, with_untouched_rows
from featwright.papers.pretraining.teacher import load_lessons, save_lessons, teach
from featwright.papers.pretraining.trainer import Checkpoint, Pretrainer
from featwright.papers.weights import FORMATS, LESSONS, PROGRESS, WeightsFile
from featwright.search.monitor import Monitor
from featwright.search.problem import Problem
from featwright.search.scorer import FeatureSet

# Each phase draws from random numbers of its own.
_LESSON, _IMITATION, _PPO, _TRACKING = range(4)
_STEPS_PER_STAGE = 100
_DRAWS_PER_STEP = 2
_IMITATION_RATE, _FURTHER_RATE, _PPO_RATE = 0.003, 0.0008, 0.0001
# Features matter most to these, and their rewards are cheap.
_TRACKED_MODELS = ("linear", "linear", "linear", "additive")
# Most searches are given trees, and training without any makes a policy worse for them.
_MODELS = (*_TRACKED_MODELS, "lightgbm", "forest")
# The columns of a lesson's table, and the share of lessons that are wide.
_NARROW, _WIDE, _WIDE_SHARE = 16, 52, 0.05
_PPO_ROWS, _PPO_COLUMNS = 1000, 12
# The critic has something to say only after the first round on a table.
_PPO_ROUNDS = 4
# One table in so many is never trained on, and the policy is tried on those every so many epochs.
_TRACKED_SHARE, _MOST_TRACKED, _TRACK_EVERY = 7, 16, 10
_TRACKED_ROWS, _TRACKED_COLUMNS = 3000, 20


@dataclass
class FetchPretrainer(Pretrainer):
    """The curve has a record for each finished stage, so its length says where to resume.

    Attributes:
        start: The policy to train further, or None for scratch.
    """

    start: Policy | None = None

    def __post_init__(self) -> None:
        # The number of epochs is left out, so that a finished run can be extended.
        training = asdict(replace(self.settings, epochs=0))
        if self.start:
            training["start"] = hashlib.sha256(self.start.to_bytes()).hexdigest()
        draws = self._draw_settings() | {"format": FORMATS[LESSONS]}
        self.checkpoint = Checkpoint(self.folder, draws, training)
        self._curve: list[dict[str, Any]] = []
        weights, moments = (self.start or Policy.untrained(self.settings.seed)).weights, []
        if self.checkpoint.progress.exists():
            file = WeightsFile.load(self.checkpoint.progress, PROGRESS)
            weights, self._curve = file.arrays, file.metadata["curve"]
            moments = [weights.pop(f"moment.{place}") for place in range(file.metadata["moments"])]
        self._learner = PPOLearner(weights, moments)

    def run(self) -> Policy:
        settings = self.settings
        for number in range(settings.lessons):
            self.show("Making lessons", number, settings.lessons, "")
            if not (path := self.checkpoint.lessons(number)).exists():
                save_lessons(path, self._teach(number))
        steps = range(settings.steps if settings.lessons else 0)
        stages = [steps[start:][:_STEPS_PER_STAGE] for start in steps[::_STEPS_PER_STAGE]]
        for stage in stages[len(self._curve) :]:
            self.show("Imitating", stage.start, len(steps), self._latest("loss"))
            losses = [self._imitate(step) for step in stage]
            record = {"step": stage.stop, "loss": float(np.mean(losses))}
            self._save_progress(record | (self._track() if stage is stages[-1] else {}))
        for epoch in range(len(self._curve) - len(stages), settings.epochs):
            self.show("PPO", epoch, settings.epochs, self._latest("reward"))
            record = {"epoch": epoch + 1} | self._reinforce(epoch)
            is_due = (epoch + 1) % _TRACK_EVERY == 0 or epoch + 1 == settings.epochs
            self._save_progress(record | (self._track() if is_due else {}))
        trained_with = asdict(settings) | {"corpus": len(self.corpus), "tracked": self.tracked}
        if self.start:
            trained_with["start"] = dict(self.start.trained_with)
        return Policy(self._learner.weights, tuple(self._curve), trained_with)

    @cached_property
    def tracked(self) -> list[str]:
        """The names of the tables that are kept out of training, whatever the seed."""
        count = min(len(self.corpus) // _TRACKED_SHARE, _MOST_TRACKED)
        return np.random.default_rng(_TRACKING).permutation(sorted(self.corpus))[:count].tolist()

    def _problem(self, rows: int, columns: int, rng: np.random.Generator) -> Problem:
        real = [each for name, each in self.corpus.items() if name not in self.tracked]
        problem = draw_problem(real, self.settings.generated, rows, columns, rng, _MODELS)
        return replace(problem, n_jobs=self.n_jobs)

    def _teach(self, number: int) -> list[Lesson]:
        rng = self._rng(_LESSON, number)
        rows = int(np.exp(rng.uniform(np.log(500), np.log(2 * STATE_ROWS))))
        width = _WIDE if rng.random() < _WIDE_SHARE else _NARROW
        return teach(self._problem(rows, width, rng), rng)

    def _imitate(self, step: int) -> float:
        rate = _FURTHER_RATE if self.start else _IMITATION_RATE
        rate *= min((step + 1) / 30, 1 - step / self.settings.steps)
        return self._learner.imitate(self._some_lessons(self._rng(_IMITATION, step)), rate=rate)

    def _reinforce(self, number: int) -> dict[str, float]:
        """Run a short search on each of a few tables, with one update for each round of all."""
        rng, paper = self._rng(_PPO, number), Fetch()
        searches, rewards = [], []
        for _ in range(self.settings.tables):
            problem = self._problem(_PPO_ROWS, _PPO_COLUMNS, rng)
            searches.append((FetchEnvironment(problem, Monitor()), ReturnBaseline(paper.discount)))
        for done in range(_PPO_ROUNDS):
            policy = Policy(self._learner.weights)
            batches: list[Experience] = []
            for environment, baseline in searches:
                environment.next_epoch(deal=done > 0)
                epoch = run_episodes(environment, policy, self.settings.workers, rng)
                assert epoch is not None
                batches += epoch.experience(baseline.advantages(epoch.rewards), environment)
                rewards.append(_reward(environment, epoch))
            # Lessons keep the policy varied. Without any, the pull towards blind choice must.
            lessons = self._some_lessons(rng)
            entropy = 0.0 if lessons else paper.entropy_weight
            self._learner.reinforce(
                batches, rate=_PPO_RATE, clip=paper.clip, entropy=entropy, lessons=lessons
            )
        return {"reward": float(np.mean(rewards))}

    def _track(self) -> dict[str, float]:
        """Run one pass on each tracked table, always on the same rows and with the same draws.

        The pass sees half of the rows, and its best table's cut in error is taken on the others.
        """
        policy, rewards, cuts = Policy(self._learner.weights), [], []
        for place, name in enumerate(self.tracked):
            rng = np.random.default_rng([_TRACKING, place])
            tables = [self.corpus[name]]
            drawn = draw_problem(tables, 0, _TRACKED_ROWS, _TRACKED_COLUMNS, rng, _TRACKED_MODELS)
            problem, untouched = with_untouched_rows(replace(drawn, n_jobs=self.n_jobs), rng)
            environment = FetchEnvironment(problem, Monitor())
            epoch = run_episodes(environment, policy, self.settings.workers, rng)
            assert epoch is not None
            before, after = untouched([FeatureSet(), *environment.standings.best(1)])
            rewards.append(_reward(environment, epoch))
            cuts.append(_cut(problem, before.score, after.score))
        if not rewards:
            return {}
        return {"tracked_reward": float(np.mean(rewards)), "tracked_cut": float(np.mean(cuts))}

    def _some_lessons(self, rng: np.random.Generator) -> list[Lesson]:
        if not self.settings.lessons:
            return []
        numbers = rng.integers(self.settings.lessons, size=_DRAWS_PER_STEP).tolist()
        paths = map(self.checkpoint.lessons, numbers)
        return [lesson for path in paths for lesson in load_lessons(path)]

    def _rng(self, phase: int, number: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, phase, number])

    def _latest(self, measure: str) -> str:
        value = self._curve[-1].get(measure) if self._curve else None
        return "" if value is None else f"{measure} {value:+.3f}"

    def _save_progress(self, record: dict[str, Any]) -> None:
        self._curve.append(record)
        moments = {f"moment.{place}": array for place, array in enumerate(self._learner.moments)}
        metadata = {"moments": len(moments), "curve": self._curve}
        file = WeightsFile(PROGRESS, self._learner.weights | moments, metadata)
        file.save(self.checkpoint.progress)


def _reward(environment: FetchEnvironment, epoch: Epoch) -> float:
    """An epoch's mean reward as a share of the table's error, so that those of tables add up."""
    before = environment.trials[FeatureSet()].score
    return _cut(environment.problem, before, float(epoch.rewards.mean()))


def _cut(problem: Problem, before: float, after: float) -> float:
    return float(np.clip(problem.metric.error_cut(before, after), -1, 1))
