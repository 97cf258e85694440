"""How new rows differ from the training rows: unseen categories, and values out of range."""

from collections import Counter

import numpy as np
import pandas as pd

from featwright.data import ColumnSpec
from featwright.data.cells.reading import spell
from featwright.kinds import Kind, Values
from featwright.plan.training import Levels, Range
from featwright.plan.value import PlanValue

_EXAMPLES = 3


class Drift:
    """Counts what a plan never saw in training, over any number of batches, in bounded memory."""

    def __init__(self, plan: PlanValue) -> None:
        self._plan = plan
        # New rows are expected to be later, and to have keys of their own.
        time = plan.training.time
        keys = {spec.name for spec in plan.schema if spec.in_index}.difference(plan.read_columns)
        self._watched = [name for name in plan.extents if name != time and name not in keys]
        self._rows = 0
        self._strangers: Counter[str] = Counter()
        self._examples: dict[str, list[str | float]] = {}

    def add(self, frame: pd.DataFrame) -> None:
        """Count one batch. A column that it lacks is passed over."""
        schema = self._plan.schema
        self._rows += len(frame)
        for name in schema.present(self._watched, frame.columns):
            values = schema.values(frame, [name])[name]
            strangers = values[self._plan.extents[name].excludes(values)]
            if len(strangers):
                self._strangers[name] += len(strangers)
                self._keep_examples(name, strangers)

    def notes(self) -> list[str]:
        """A sentence for each column that has drifted, the worst first."""
        return [
            self._note(name, count)
            for name, count in self._strangers.most_common()
            if self._is_news(name, count)
        ]

    def _is_news(self, name: str, count: int) -> bool:
        """A plan does not know its rare categories, and about as many are to be expected again."""
        extent = self._plan.extents[name]
        expected = extent.rare * self._rows if isinstance(extent, Levels) else 0.0
        return count > 1.5 * expected + 3 * expected**0.5

    def _keep_examples(self, name: str, strangers: Values) -> None:
        found = [*self._examples.get(name, []), *pd.unique(strangers).tolist()]
        if isinstance(self._plan.extents[name], Range):
            self._examples[name] = list(dict.fromkeys([min(found), max(found)]))
        else:
            self._examples[name] = list(dict.fromkeys(found))[:_EXAMPLES]

    def _note(self, name: str, count: int) -> str:
        spec, extent = self._plan.schema[name], self._plan.extents[name]
        shown = [_shown(example, spec) for example in self._examples[name]]
        lead = f"Column {name!r}: {count:,} of {self._rows:,} rows"
        if isinstance(extent, Levels):
            how = "unseen or rare" if extent.rare else "unseen"
            return f"{lead} hold a category {how} in training, such as {', '.join(shown)}."
        return (
            f"{lead} are outside the training range of {_shown(extent.low, spec)} to "
            f"{_shown(extent.high, spec)}, such as {' and '.join(shown)}."
        )


def _shown(value: str | float, spec: ColumnSpec) -> str:
    if isinstance(value, str):
        return repr(value[:40])
    if spec.kind is Kind.DATE:
        return str(np.datetime64(int(value), "s")).replace("T", " ").removesuffix(" 00:00:00")
    return spell(value) if spec.kind is Kind.CATEGORY else f"{value:.10g}"
