"""Choose the tables that features may draw on, and the route from the main table to each.

A route goes down to children, such as a customer's orders and their lines, and then up to parents,
such as a line's product. It never turns down again, since a product's lines are other customers'.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from featwright.data.database.times import TimeFinder
from featwright.data.database.views import ForeignKey, Reference
from featwright.formulas.window import PAST

_MOST_DOWN, _MOST_UP = 3, 2


class Step(NamedTuple):
    """The join of one table, whose column `ours` equals the column `theirs` of the one before.

    Attributes:
        after: The name of the table before, or None for the main one.
        key: None for a join by a shared column that no table lists.
    """

    after: str | None
    table: str
    theirs: str
    ours: Reference
    key: ForeignKey | None
    is_up: bool = False

    @classmethod
    def down(cls, after: str | None, key: ForeignKey, theirs: str | None = None) -> "Step":
        return cls(after, key.table, theirs or key.parent_column, Reference(key.column), key)

    @classmethod
    def up(cls, after: str | None, key: ForeignKey) -> "Step":
        return cls(after, key.parent, key.column, Reference(key.parent_column), key, is_up=True)


@dataclass
class Routes:
    """The tables that can be reached from the main one.

    Attributes:
        steps: The last step to each table, by the name that formulas give it. Each comes after the
            one that it continues.
        undated: The children whose rows are not counted, since any might lie in the future.
    """

    steps: dict[str, Step] = field(default_factory=dict)
    undated: list[str] = field(default_factory=list)

    @classmethod
    def starting(
        cls,
        first: Sequence[Step],
        dating: TimeFinder,
        barred: Collection[str],
        preferred: Collection[str],
    ) -> "Routes":
        """Follow the keys onwards from these first steps.

        Args:
            barred: The tables that hold the main rows themselves.
            preferred: A parent that several tables have is joined to one of these, if it can be.
        """
        routes, first = cls(), [step for step in first if not step.key or step.key.matched]
        routes._go_down([step for step in first if not step.is_up], dating, set(barred))
        routes._go_up([step for step in first if step.is_up], dating.keys, set(barred), preferred)
        return routes

    def to(self, table: str) -> list[str]:
        """The names under which a table is reached."""
        return [name for name, step in self.steps.items() if step.table == table]

    def _go_down(self, steps: list[Step], dating: TimeFinder, seen: set[str]) -> None:
        keys = dating.keys
        for _ in range(_MOST_DOWN):
            steps = [step for step in steps if step.table not in seen]
            seen |= {step.table for step in steps}
            undated = [s for s in steps if s.table not in (*dating.times, *dating.given)]
            self.undated += dict.fromkeys(step.table for step in undated)
            added = self._add(step for step in steps if step not in undated)
            steps = [
                Step.down(name, key)
                for name in added
                for key in keys
                if key.parent == self.steps[name].table
            ]
            # The payments of a customer's undated accounts borrow the customer from their account.
            steps += (
                step._replace(table=key.table, ours=step.ours.through(key), key=key)
                for step in undated
                for key in keys
                if key.parent == step.table
            )

    def _go_up(
        self,
        steps: list[Step],
        keys: list[ForeignKey],
        seen: set[str],
        preferred: Collection[str],
    ) -> None:
        added = list(self.steps)
        for _ in range(_MOST_UP):
            # A table with more keys is more central, and more often the one that is asked about.
            added.sort(key=lambda n: (n not in preferred, -len(list(self._ups(n, keys)))))
            steps += (step for name in added for step in self._ups(name, keys))
            seen |= {step.table for step in self.steps.values()}
            after = {step.table: step.after for step in reversed(steps) if step.table not in seen}
            added = self._add(s for s in steps if s.table in after and after[s.table] == s.after)
            steps = []

    def _ups(self, name: str, keys: list[ForeignKey]) -> Iterator[Step]:
        step = self.steps[name]
        return (Step.up(name, key) for key in keys if key.table == step.table and key != step.key)

    def _add(self, steps: Iterable[Step]) -> list[str]:
        """A table that is reached in two ways gets two names, such as transfers_by_sender."""
        by_table, names = defaultdict(list), []
        for step in steps:
            by_table[step.table].append(step)
        for table, ways in by_table.items():
            for step in ways:
                column = step.theirs if step.is_up or not step.key else step.key.column
                by = step.after if step.after and len({way.after for way in ways}) > 1 else column
                name = f"{table}_by_{by}" if len(ways) > 1 else table
                while name in self.steps or name == PAST:
                    name += "_"
                self.steps[name] = step
                names.append(name)
        return names
