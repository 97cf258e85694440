"""How new rows differ from the training rows: drift is noted, and a changed meaning is refused."""

from collections import Counter

import numpy as np
import pandas as pd

from featwright.data import ColumnSpec
from featwright.data.cells.checks import TELLING_ROWS
from featwright.data.cells.notations import loosened
from featwright.data.cells.reading import spell
from featwright.data.cells.units import is_currency
from featwright.data.kind_guessing import MISSING_CODE
from featwright.data.provenance import origins_of
from featwright.errors import InputError
from featwright.kinds import Kind, Values
from featwright.plan.training import Extent, Levels, Range
from featwright.plan.value import PlanValue

_EXAMPLES = 3


class Drift:
    """Counts *strangers*, the values outside what training covered, over any number of batches."""

    def __init__(self, plan: PlanValue) -> None:
        self._plan = plan
        # New rows are expected to be later, and to have keys of their own.
        time = plan.training.time
        keys = {spec.name for spec in plan.schema if spec.in_index}.difference(plan.read_columns)
        self._watched = [name for name in plan.extents if name != time and name not in keys]
        if plan.is_model:  # its other columns reach no model
            self._watched = [n for n in self._watched if n in (*plan.inputs, *plan.read_columns)]
        self._rows = 0
        self._strangers: Counter[str] = Counter()
        self._examples: dict[str, list[str | float]] = {}

    def add(self, frame: pd.DataFrame) -> None:
        """Count one batch. A column that it lacks is passed over."""
        schema = self._plan.schema
        self._rows += len(frame)
        for name in schema.present(self._watched, frame.columns):
            values = schema.values(frame, [name])[name]
            strangers = _strangers(self._plan.extents[name], values)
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
        """Whether there are more strangers than the training's rare categories would explain."""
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


def check_meaning(plan: PlanValue, frame: pd.DataFrame, name: str, values: Values) -> None:
    """Refuse a column whose values are plainly the training's in another spelling or unit."""
    extent = plan.extents.get(name)
    if extent is None or not len(strangers := _strangers(extent, values)):
        return
    spec, is_most = plan.schema[name], 2 * len(strangers) > pd.notna(values).sum()
    if isinstance(extent, Levels):
        # Rare spellings were strangers in training too.
        if is_most and values.dtype == object and len(strangers) > 2 * extent.rare * len(values):
            _check_spelling(name, extent, strangers)
    elif spec.kind is Kind.NUMBER:
        _check_codes(name, extent, strangers)
        if is_most and not spec.reading.units:
            _check_unit(spec, frame, plan.schema.locate(name, frame.columns), len(strangers))


def _strangers(extent: Extent, values: Values) -> Values:
    # A look at each distinct text is quicker than one at each row, and often enough.
    if (
        values.dtype == object
        and not extent.excludes(np.fromiter({*values.tolist()}, object)).any()
    ):
        return values[:0]
    return values[extent.excludes(values)]


def _check_spelling(name: str, levels: Levels, strangers: Values) -> None:
    if len(strangers) < TELLING_ROWS:
        return
    known = {loosened(str(level)): level for level in levels.known}
    counts = pd.Series(strangers, dtype=object).value_counts()
    respelt = counts[[loosened(cell) in known for cell in counts.index]]
    if 2 * respelt.sum() > len(strangers):
        cell = respelt.index[0]
        raise InputError(
            f"Column {name!r} spells its categories otherwise than at fit, such as {cell!r} for "
            f"{known[loosened(cell)]!r}, so they would count as unseen. Spell them as at fit."
        )


def _check_codes(name: str, extent: Range, strangers: Values) -> None:
    for extreme, nearest in ((strangers.min(), extent.low), (strangers.max(), extent.high)):
        is_code = MISSING_CODE.fullmatch(code := spell(extreme)) and nearest / extreme < 0.25
        if is_code and (count := (strangers == extreme).sum()) >= TELLING_ROWS:
            raise InputError(
                f"Column {name!r} holds {code} in {count:,} rows, far from all that it held at "
                f"fit. If that means missing, make those cells blank, as --missing={code} does."
            )


def _check_unit(spec: ColumnSpec, frame: pd.DataFrame, source: str, strangers: int) -> None:
    """Refuse a unit on a column that had none at fit, and is now mostly out of range."""
    column, origin = frame[source], origins_of(frame).get(source)
    if column.dtype.kind == "m":
        units = ["s"]
    elif strangers >= TELLING_ROWS:
        units = [*spec.reading.units_in(column), *(origin.reading.units if origin else ())]
    else:
        return
    # Prices that have gained a currency's sign have probably only risen.
    if units and not is_currency(units[0]):
        raise InputError(
            f"Column {spec.name!r} had no unit at fit. It is now in {units[0]!r}, and mostly "
            "outside the training range. Give it as bare numbers, in the unit that it was in."
        )


def _shown(value: str | float, spec: ColumnSpec) -> str:
    if isinstance(value, str):
        return repr(value[:40])
    if spec.kind is Kind.DATE:
        return str(np.datetime64(int(value), "s")).replace("T", " ").removesuffix(" 00:00:00")
    return spell(value) if spec.kind is Kind.CATEGORY else f"{value:.10g}"
