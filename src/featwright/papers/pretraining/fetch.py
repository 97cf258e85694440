"""Pre-train FETCH's policy (section 3.4): imitate a teacher, then run PPO on summed rewards.

The teacher is the screening kernel, which scores all candidates at the price of one model fit.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from featwright.formulas import OPERATORS, Operator
from featwright.kinds import Floats, Singles
from featwright.papers.fetch.actions import Action, Move, Selector, arity, binary_operators
from featwright.papers.fetch.environment import STATE_ROWS, EpisodeTable, FetchEnvironment
from featwright.papers.fetch.policy import Policy
from featwright.papers.fetch.ppo import Experience, Lesson, PPOLearner, ReturnBaseline
from featwright.papers.fetch.state import FORBIDDEN, Observation, State, padded
from featwright.papers.fetch.strategy import Fetch, run_episodes
from featwright.papers.pretraining.corpus import halves
from featwright.papers.pretraining.trainer import Checkpoint, Pretrainer
from featwright.papers.weights import LESSONS, PROGRESS, WeightsFile
from featwright.search.monitor import Monitor
from featwright.search.problem import Problem
from featwright.search.screening import kernel
from featwright.search.screening.fused import PAIRS
from featwright.search.screening.residuals import MODEL, noise_floor
from featwright.search.screening.sketch import apply_to_arrays, is_balanced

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

# The teacher takes a candidate with 90% of the best gain as half as likely to be the best.
_SHARPNESS = 6.6
_BLIND_SHARE = 0.08
_FEATURES_PER_VIEW = 1.5
_BINS = 12
_ROWS_TO_HALVE = 700

_LESSON_ARRAYS = (*Observation._fields, "roles", "prior", "best", "actions")
# Lessons are saved in 16 bits, which cannot hold FORBIDDEN.
_HALF_FLOAT_FORBIDDEN = -1000


@dataclass
class FetchPretrainer(Pretrainer):
    """The curve has a record for each finished stage, so its length says where to resume."""

    def __post_init__(self) -> None:
        # The number of epochs is left out, so that a finished run can be extended.
        training = asdict(replace(self.settings, epochs=0))
        self.checkpoint = Checkpoint(self.folder, self._draw_settings(), training)
        self._curve: list[dict[str, Any]] = []
        weights, moments = Policy.untrained(self.settings.seed).weights, []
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
                _save_lessons(path, self._teach(number))
        steps = range(settings.steps if settings.lessons else 0)
        stages = [steps[start:][:_STEPS_PER_STAGE] for start in steps[::_STEPS_PER_STAGE]]
        for stage in stages[len(self._curve) :]:
            self.show("Imitating", stage.start, len(steps), self._latest("loss"))
            losses = [self._imitate(step) for step in stage]
            self._save_progress({"step": stage.stop, "loss": float(np.mean(losses))})
        for epoch in range(len(self._curve) - len(stages), settings.epochs):
            self.show("PPO", epoch, settings.epochs, self._latest("reward"))
            self._save_progress({"epoch": epoch + 1} | self._reinforce(epoch))
        trained_with = asdict(settings) | {"corpus": len(self.corpus)}
        return Policy(self._learner.weights, tuple(self._curve), trained_with)

    def _teach(self, number: int) -> list[Lesson]:
        rng = self._rng(_LESSON, number)
        rows = int(np.exp(rng.uniform(np.log(250), np.log(2 * STATE_ROWS))))
        width = _WIDE if rng.random() < _WIDE_SHARE else _NARROW
        # A second lesson adds four features, and should still fit the width.
        return teach(self._draw(rows, width - 4, rng), rng)

    def _imitate(self, step: int) -> float:
        rate = _IMITATION_RATE * min((step + 1) / 30, 1 - step / self.settings.steps)
        return self._learner.imitate(self._some_lessons(self._rng(_IMITATION, step)), rate=rate)

    def _reinforce(self, number: int) -> dict[str, float]:
        """Run a short search on each of a few tables, with one update for each round of them all.

        Rewards are recorded as shares of each table's error, which makes them add up.
        """
        rng, paper = self._rng(_PPO, number), Fetch()
        searches, cuts = [], []
        for _ in range(self.settings.tables):
            problem = self._draw(_PPO_ROWS, _PPO_COLUMNS, rng)
            problem = replace(problem, space=replace(problem.space, max_order=_PPO_ORDER))
            searches.append((FetchEnvironment(problem, Monitor()), ReturnBaseline(paper.discount)))
        for _ in range(_PPO_ROUNDS):
            policy = Policy(self._learner.weights)
            batches: list[Experience] = []
            for environment, baseline in searches:
                epoch = run_episodes(environment, policy, self.settings.workers, rng)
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
                lessons=self._some_lessons(rng),
            )
        reward, error_cut = np.clip(cuts, -1, 1).mean(axis=0).tolist()
        return {"reward": reward, "error_cut": error_cut}

    def _some_lessons(self, rng: np.random.Generator) -> list[Lesson]:
        if not self.settings.lessons:
            return []
        numbers = rng.integers(self.settings.lessons, size=_DRAWS_PER_STEP).tolist()
        paths = map(self.checkpoint.lessons, numbers)
        return [lesson for path in paths for lesson in _load_lessons(path)]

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


def _save_lessons(path: Path, lessons: Sequence[Lesson]) -> None:
    arrays = {}
    for place, (state, best, actions) in enumerate(lessons):
        parts = (*state.observation, state.roles, state.prior, best, actions)
        for name, array in zip(_LESSON_ARRAYS, parts, strict=True):
            arrays[f"{place}.{name}"] = np.maximum(array, _HALF_FLOAT_FORBIDDEN).astype(np.float16)
    WeightsFile(LESSONS, arrays).save(path)


def _load_lessons(path: Path) -> list[Lesson]:
    arrays, lessons = WeightsFile.load(path, LESSONS).arrays, []
    for place in range(len(arrays) // len(_LESSON_ARRAYS)):
        parts = (arrays[f"{place}.{name}"].astype(np.float32) for name in _LESSON_ARRAYS)
        *observation, roles, prior, best, actions = parts
        prior[prior == _HALF_FLOAT_FORBIDDEN] = FORBIDDEN
        lessons.append(Lesson(State(Observation(*observation), roles, prior), best, actions))
    return lessons


def teach(problem: Problem, rng: np.random.Generator) -> list[Lesson]:
    """Make a lesson on a table, and one on that table with some of its best candidates added.

    Of a table with rows enough, the policy sees half. The rest shows which gains hold up.
    """
    parts = halves(problem, rng) if len(problem.data) >= _ROWS_TO_HALVE else [problem]
    environment, *untouched = (FetchEnvironment(part, Monitor()) for part in parts)
    if rng.random() < 2 / 3:
        # More operators than FETCH uses by default, so that it knows those that a user may allow.
        fused = [OPERATORS[each.operator] for each in PAIRS]
        others = [move for move in environment.moves if move not in fused]
        environment.moves = (*fused, *others)
    first, start = _lesson(environment, environment.start, untouched), environment.start
    members, best = environment.members(start), first.best.max(axis=0)
    leading = np.unravel_index(np.argsort(-best, axis=None)[:8], best.shape)
    actions = [
        Action(members[left], environment.moves[move], members[right])
        for move, left, right in rng.permutation(np.transpose(leading))[:4]
        if best[move, left, right] > 0
    ]
    table = environment.step(start, actions)
    for each in (environment, *untouched):
        each.evaluate([table.feature_set])
    return [first, _lesson(environment, table, untouched)] if table != start else [first]


def _lesson(
    environment: FetchEnvironment, table: EpisodeTable, untouched: Sequence[FetchEnvironment]
) -> Lesson:
    state, moves = environment.state(table), environment.moves
    values, residuals = environment.values(table), environment.residuals(table)
    valid = state.prior.transpose(1, 0, 2) > FORBIDDEN
    binary = binary_operators(moves)
    valid = valid[: len(binary)]
    gains = _pair_gains(values, residuals, binary, valid)
    for other in untouched:
        again = _pair_gains(other.values(table), other.residuals(table), binary, valid)
        gains = np.minimum(gains, (gains + again) / 2)
    best = _chances_of_best(gains, len(residuals[0]))
    actions = _taught_actions(environment, state, best, values, residuals)
    state = padded(state)
    extra = (0, len(state.roles) - len(values))
    best = np.pad(best, ((0, 0), (0, 0), extra, extra))
    return Lesson(state, np.float32(best), np.float32(np.pad(actions, (extra, (0, 0), extra))))


def _pair_gains(
    values: Singles, residuals: Singles, moves: Sequence[Operator], valid: Any
) -> Floats:
    """[view, operator, left, right]: what a valid candidate explains beyond its better parent."""
    packed = kernel.packed(residuals)

    def screen(code: int, pairs: Any, weights: Any, operands: Singles = values) -> Floats:
        candidates = np.column_stack([np.full(len(pairs), code), pairs]).astype(np.int32, order="C")
        found = np.empty((len(pairs), kernel.VIEWS))
        weights = (np.ones(len(pairs)) * weights).clip(-1e30, 1e30).astype(np.float32)
        kernel.binned_gains(operands, candidates, weights, *packed, _BINS, found)
        return found.T

    own = screen(kernel.ADD, np.repeat(np.arange(len(values))[:, None], 2, axis=1), 0).clip(0)
    filled = np.nan_to_num(values.astype(np.float64))
    spread = filled.std(axis=1) + 1e-30
    gains = np.zeros((kernel.VIEWS, *valid.shape))
    for place, operator in enumerate(moves):
        left, right = np.nonzero(valid[place])
        fused = next((each for each in PAIRS if each.operator == operator.name), None)
        if fused:
            scale = spread[left] / spread[right] if is_balanced(moves, place) else 1
            found = screen(fused.code, np.column_stack([left, right]), fused.sign * scale)
        else:
            found = _cross_gains(filled, left, right, residuals)
        gains[:, place, left, right] = found - np.maximum(own[:, left], own[:, right])
    return gains


def _cross_gains(values: Floats, left: Any, right: Any, residuals: Singles) -> Floats:
    """[view, pair]: what the cross of each pair explains."""
    codes = [np.unique(each, return_inverse=True)[1].clip(max=32) for each in values]
    gains = np.zeros((len(residuals), len(left)))
    for place, (first, second) in enumerate(zip(left, right, strict=True)):
        cells = codes[first] * 33 + codes[second]
        counts = np.bincount(cells)
        sums = np.array([[np.bincount(cells, each) for each in view] for view in residuals])
        # Twice what chance gives is taken off, since a model pays for every level.
        explained = np.square(sums) / np.maximum(counts, 1) - 2 * (counts > 0)
        gains[:, place] = explained.sum(axis=(1, 2))
    return gains


def _chances_of_best(gains: Floats, components: int) -> Floats:
    """`Lesson.best`. A view whose best gain could be chance mostly teaches that nothing helps."""
    top = gains.max(axis=(1, 2, 3), keepdims=True).clip(1e-9)
    shares = (gains.clip(0) / top) ** _SHARPNESS
    floor = noise_floor((_BINS - 1) * components, int(np.count_nonzero(gains[0])))
    real = expit(3 * np.log(top / max(floor, 1)))
    return real * shares / (shares.sum(axis=(1, 2, 3), keepdims=True) + 1e-30)


def _taught_actions(
    environment: FetchEnvironment, state: State, best: Floats, values: Singles, residuals: Singles
) -> Floats:
    """`Lesson.actions`: make the best few, delete the idle, and leave the rest alone."""
    moves, own = environment.moves, np.arange(len(values))
    odds = np.zeros(state.prior.shape)
    odds[:, : best.shape[1]] = 2 * _FEATURES_PER_VIEW * best.sum(axis=0).transpose(1, 0, 2)
    if environment.problem.model.family != "trees":
        for place, move in enumerate(moves):
            odds[own, place, own] += _straightening(move, values, residuals[MODEL])
    # A member is idle where it has under a third of an even share of the model's importance.
    idleness = np.exp(2.5 * (np.log(0.35) - state.roles[:, 0]))
    odds[own, moves.index(Selector.DELETE), own] = idleness.clip(max=8)
    odds[own, moves.index(Selector.NONE), own] = 1.0
    odds *= state.prior > FORBIDDEN
    taught = odds / odds.sum(axis=(1, 2), keepdims=True)
    return (1 - _BLIND_SHARE) * taught + _BLIND_SHARE * np.exp(state.prior)


def _straightening(move: Move, values: Singles, residual: Singles) -> Any:
    """The odds of a function of each column, by what a straight line in it would add."""
    if not isinstance(move, Operator) or arity(move) != 1:
        return 0.0
    result = apply_to_arrays(move, values)
    if result is None:
        return 0.0
    x, made = (np.nan_to_num(each, posinf=0, neginf=0).astype(float) for each in (values, result))
    x, made = (each - each.mean(axis=1, keepdims=True) for each in (x, made))
    made -= x * (np.vecdot(x, made) / (np.vecdot(x, x) + 1e-300))[:, None]
    gains = np.square(made @ residual.T).sum(axis=1) / (np.vecdot(made, made) + 1e-300)
    return np.square(gains / (20 * len(residual))).clip(max=1)
