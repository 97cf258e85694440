"""Candidates that the kernel computes itself, so that only the best become formulas."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from featwright.formulas import Formula, call
from featwright.formulas.canonical import weighted_sum
from featwright.kinds import Floats, Indices, Kind, Singles
from featwright.search.parallel import on_threads
from featwright.search.screening import kernel
from featwright.search.screening.kernel import Integers
from featwright.search.screening.keys import Key
from featwright.search.screening.pool import Pool
from featwright.search.screening.workbench import Workbench

# Candidates times rows between two looks at the clock: some thousandths of a second.
_CELLS_AT_ONCE = 2_000_000


class Fused(NamedTuple):
    """An operator as the kernel knows it. With `balanced`, both terms get the same spread."""

    operator: str
    code: int
    sign: float = 1.0
    balanced: bool = False


PAIRS = (
    Fused("divide", kernel.DIVIDE),
    Fused("subtract", kernel.ADD, -1.0),
    Fused("add", kernel.ADD),
    Fused("multiply", kernel.MULTIPLY),
    Fused("abs_diff", kernel.ABS_DIFF),
    Fused("min", kernel.MIN),
    Fused("max", kernel.MAX),
    Fused("subtract", kernel.ADD, -1.0, balanced=True),
    Fused("add", kernel.ADD, balanced=True),
)
GROUPS = (
    Fused("group_deviation", kernel.GROUP_DEVIATION),
    Fused("group_ratio", kernel.GROUP_RATIO),
    Fused("group_mean", kernel.GROUP_MEAN),
    Fused("group_spread", kernel.GROUP_SPREAD),
)
FUSED = PAIRS + GROUPS


@dataclass(frozen=True)
class Candidates:
    """Rows of (place in FUSED, left, right). `right` counts on from the pool into the keys."""

    pool: Pool
    keys: Sequence[Key]
    rows: Indices
    weights: Singles

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def operators(self) -> set[str]:
        return {FUSED[place].operator for place in np.unique(self.rows[:, 0])}

    def margins(self, views: Singles, bench: Workbench) -> Floats:
        """[candidate, view]: what each explains beyond its better parent, binned the same way."""
        residuals = kernel.packed(views)
        count, bins = len(self.pool) + len(self.keys), 2 * bench.segments
        # A parent is its own sum with nothing.
        plain = FUSED.index(Fused("add", kernel.ADD))
        alone = np.column_stack([np.full(count, plain), np.arange(count), np.arange(count)])
        parents = Candidates(self.pool, self.keys, alone, np.zeros(count, np.float32))
        own = parents.gains(kernel.binned_gains, bench, *residuals, bins)
        gains = self.gains(kernel.binned_gains, bench, *residuals, bins)
        return gains - own[self.rows[:, 1:]].max(axis=1).clip(0)

    def gains(self, loop: Callable[..., None], bench: Workbench, *args: object) -> Floats:
        """Run one of the kernel's loops over all candidates, on threads."""
        codes = [key.codes for key in self.keys]
        operands = np.vstack([self.pool.values, *codes], dtype=np.float32)
        coded: Integers = self.rows.astype(np.int32)
        coded[:, 0] = np.array([fused.code for fused in FUSED])[self.rows[:, 0]]
        gains = np.empty((len(self), kernel.VIEWS) if loop is kernel.binned_gains else len(self))
        step = max(_CELLS_AT_ONCE // bench.rows, 1)

        def run(start: int) -> None:
            bench.check_time()
            part = slice(start, start + step)
            loop(operands, coded[part], self.weights[part], *args, gains[part])

        parts = (partial(run, start) for start in range(0, len(self), step))
        on_threads(parts, bench.problem.n_jobs if len(self) > step else 1)
        return gains

    def best(self, gains: Floats, count: int) -> Iterator[int]:
        """The top candidates, with no operand or pair of them crowding out the rest."""
        uses: Counter[object] = Counter()
        for index in np.argsort(-gains, kind="stable")[: 40 * count].tolist():
            _, left, right = self.rows[index].tolist()
            pair = frozenset((left, right))
            if gains[index] <= 0 or uses["all"] == count:
                return
            if uses[pair] < 3 and max(uses[left], uses[right]) < count // 4:
                uses.update((pair, left, right, "all"))
                yield index

    def formula(self, index: int, bench: Workbench) -> Formula:
        place, left, right = self.rows[index]
        fused, first = FUSED[place], self.pool.formulas[left]
        if right >= len(self.pool):
            return call(fused.operator, first, *self.keys[right - len(self.pool)].parts)
        second = self.pool.formulas[right]
        if fused.balanced:
            return weighted_sum([first, second], [1.0, float(self.weights[index])])
        logical = {"multiply": "and", "max": "or"}.get(fused.operator)
        if logical and bench.kind(first) is bench.kind(second) is Kind.BOOLEAN:
            allowed = logical in bench.space.operators
            return call(logical if allowed else fused.operator, first, second)
        return call(fused.operator, first, second)
