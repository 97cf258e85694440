"""The windows that a search screens: what a practitioner would try, over the data's own spans."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, zip_longest

import numpy as np
import pandas as pd

from featwright.data import ColumnSpec, Schema
from featwright.data.links import Link, kind_of_window
from featwright.data.related import LinkedTables
from featwright.engines.timeline import Scope
from featwright.formulas import OPERATORS, Column, Formula, call
from featwright.formulas.operators.dates import DAY
from featwright.formulas.window import PAST, STATISTICS, Condition, Field, Span, Window
from featwright.kinds import Floats, Kind
from featwright.knowledge import Understanding, understand
from featwright.knowledge.mapping.dictionary import descriptions_of


@dataclass(frozen=True)
class Rhythm:
    """
    Attributes:
        step: The usual gap between one key's neighbouring moments, where the rows keep to it.
        spans: Windows from a few gaps up to much of the history, shortest first.
        seasons: The cycles of a regular series that its history is long enough to show.
    """

    step: Span | None
    spans: tuple[Span, ...]
    seasons: tuple[Span, ...]


_MAX_COLUMNS, _MAX_OTHER_COLUMNS, _MAX_LEVELS = 12, 6, 4
# A category's value gets a condition if it is on this share of the rows.
_COMMON = 0.02
# With fewer windows than this, there is room to try more spans.
_FEW_WINDOWS = 80
_UNDATED = Rhythm(None, (), ())
_ROWS_TO_UNDERSTAND = 1000
# The graph's classes whose values cannot be added up, beyond those that its rules forbid.
_LEVELS = {"Rate", "Ratio", "Temperature", "UnitPrice", "Age", "Year", "Coordinate"}


class Survey:
    """Looks at the linked tables, to propose windows over them and say what those mean."""

    def __init__(self, linked: LinkedTables, knowledge: bool | list[str]) -> None:
        self.linked, self.links, self._knowledge = linked, linked.links, knowledge
        self._known: dict[str, Understanding] = {}

    def candidates(self, most: int) -> list[Formula]:
        """Windows, and a few formulas of them. Each table has a turn, and offers its best first."""
        offers: list[Iterator[Formula]] = []
        for link in self.links.tables:
            if link.name == PAST:
                offers += (self._of_past(link, entity) for entity in self.linked.entities or [()])
            else:
                offers.append(self._of_related(link))
        usual = list(dict.fromkeys(_in_turn(offers)))
        finer = _between_spans(usual) if len(usual) < _FEW_WINDOWS else ()
        return list(dict.fromkeys([*usual, *finer]))[:most]

    def explained(self, understanding: Understanding, windows: Iterable[Window]) -> Understanding:
        """With each window's kind, and the unit and meaning that it keeps from its column."""
        for_each = {}
        for window in windows:
            keeps = isinstance(window.column, str) and STATISTICS[window.statistic].keeps_unit
            source = (self._understood(window.table), Column(str(window.column))) if keeps else None
            for_each[window] = kind_of_window(window, self.links), source
        is_date = self.links.time is not None and self.links.time.kind is Kind.DATE
        return understanding.with_windows(for_each, "day" if is_date else None)

    def _is_flow(self, field: Field) -> bool:
        known, column = self._understood(field.table), Column(field.column)
        is_level = not _LEVELS.isdisjoint(known.concepts(column))
        return not is_level and bool(known.mask(OPERATORS["group_sum"], [column], [column])[0, 0])

    def _understood(self, table: str) -> Understanding:
        if table not in self._known:
            schema = Schema(self.links.link(table).columns)
            sample = self.linked.samples[table].frame.iloc[:_ROWS_TO_UNDERSTAND]
            self._known[table] = understand(
                schema,
                schema.values(sample),
                knowledge=self._knowledge,
                descriptions=descriptions_of(sample),
            )
        return self._known[table]

    def _scope(self, window: Window) -> Scope:
        return Scope(self.links, window, self.linked.main, self.linked.samples)

    def _rhythm(self, window: Window, scope: Scope) -> Rhythm:
        """Its spans reach back beyond the latest rows, which this window may not see."""
        links, times = self.links, scope.timeline.times
        if not (links.time and links.is_dated(window) and len(times)):
            return _UNDATED
        hidden = links.timing.gap if links.awaits_target(window) else 0.0
        if window.table != PAST and links.timing.horizon:
            hidden = links.timing.horizon.length
        gaps = np.diff(times)[np.diff(scope.owners) == 0]
        history, is_date = float(np.ptp(times)), links.time.kind is Kind.DATE
        return rhythm_of(gaps[gaps > 0], history, hidden, is_date=is_date)

    def _of_past(self, link: Link, entity: tuple[str, ...]) -> Iterator[Formula]:
        of = partial(Window, table=PAST, by=entity)
        scope = self._scope(of("count_of"))
        target, *outcomes = map(link.spec, self.linked.afterwards)
        rhythm = self._rhythm(of("mean_of", column=target.name), scope)
        of_known = self._rhythm(of("count_of"), scope)
        for mean in _means(of, target, scope):
            yield from _over_time(mean, rhythm)
            yield from _lags(mean, rhythm, self.links.timing.gap)
        if not rhythm.step or len(rhythm.spans) < 3:
            yield from _activity(of, of_known)
        if target.kind is Kind.NUMBER:
            yield from self._shapes(of("mean_of", column=target.name), rhythm)
        for spec in outcomes:
            for mean in _means(of, spec, scope):
                yield from _over_time(mean, rhythm)
        known = [
            s for s in link.columns if s.name not in (*self.linked.afterwards, link.time, *entity)
        ]
        moving = [s for s in known if s.kind in (Kind.NUMBER, Kind.BOOLEAN) and _moves(s, scope)]
        for spec in moving[:_MAX_OTHER_COLUMNS]:
            usual = of("mean_of", column=spec.name, within=_middle(of_known))
            for before in (of("last_of", column=spec.name), usual):
                yield from (before, call("subtract", Column(spec.name), before))

    def _of_related(self, link: Link) -> Iterator[Formula]:
        of, path = partial(Window, table=link.name), self.links.path(link.name)
        below = self.links.keys_to_children(link.name)
        keys = {link.time, *(key.ours for key in link.keys)}
        # A key to another table names things, however much it looks like a number.
        keys.update(name for name in below if link.spec(name).kind is Kind.NUMBER)
        specs = [spec for spec in link.columns if spec.name not in keys and spec.kind.usable]
        if all(each.is_lookup for each in path):
            yield from (of("value_of", column=spec.name) for spec in specs)
            yield from [of("since_last")] if link.time else []
            return
        scope = self._scope(of("count_of"))
        rhythm = self._rhythm(of("count_of"), scope)
        dated, spans = rhythm is not _UNDATED, (None, *rhythm.spans)
        if not link.is_lookup:
            yield from _activity(of, rhythm) if dated else [of("count_of")]
        numbers = [s for s in specs if s.kind in (Kind.NUMBER, Kind.BOOLEAN)][:_MAX_COLUMNS]
        categories = [s for s in specs if s.kind is Kind.CATEGORY][:_MAX_COLUMNS]
        means = [mean for spec in numbers + categories for mean in _means(of, spec, scope)]
        histories = [_over_time(mean, rhythm) if dated else iter([mean]) for mean in means]
        totals = [[_total(mean, span) for span in spans] for mean in means if self._adds_up(mean)]
        shapes = [
            self._shapes(of("mean_of", column=spec.name), rhythm)
            for spec in numbers
            if spec.kind is Kind.NUMBER
        ]
        variety = [
            iter([of("distinct_of", column=spec.name, within=span) for span in spans[::2]])
            for spec in categories
        ]
        conditional = self._conditional(means, path, scope, _middle(rhythm))
        rates = [] if link.is_lookup else self._rates(path, [each[0] for each in totals], rhythm)
        yield from _in_turn([rates, *histories, *totals, *shapes, *variety, conditional])

    def _rates(
        self, path: Sequence[Link], totals: Sequence[Window], rhythm: Rhythm
    ) -> Iterator[Formula]:
        """Rows a day, the recent share of rows, and totals for each row of the table above."""
        rows = Window("count_of", path[-1].name)
        if rhythm.spans:
            yield call("divide", rows, replace(rows, statistic="since_first"))
            yield call("divide", replace(rows, within=_middle(rhythm)), rows)
        if len(path) > 1 and not all(each.is_lookup for each in path[:-1]):
            above = Window("count_of", path[-2].name)
            yield from (call("divide", total, above) for total in (rows, *totals))

    def _adds_up(self, mean: Window) -> bool:
        return all(map(self._is_flow, mean.operands))

    def _shapes(self, mean: Window, rhythm: Rhythm) -> Iterator[Window]:
        for span in dict.fromkeys([None, _middle(rhythm)]):
            for statistic in ("max_of", "min_of", "spread_of"):
                yield replace(mean, statistic=statistic, within=span)
        if rhythm is not _UNDATED:
            yield replace(mean, statistic="trend_of", within=_middle(rhythm))
            yield replace(mean, statistic="first_of")
        if mean.table == PAST and not rhythm.step and self._adds_up(mean):
            yield from (_total(mean, span) for span in (None, *rhythm.spans))

    def _conditional(
        self, means: Sequence[Window], path: Sequence[Link], scope: Scope, span: Span | None
    ) -> Iterator[Window]:
        """A number among the rows of one kind, by a flag or category here or in a table above."""
        conditions = [
            condition
            for link in reversed(path)
            for spec in link.columns
            if spec.kind in (Kind.CATEGORY, Kind.BOOLEAN)
            for condition in _conditions(Field(link.name, spec.name), scope, common=0.1)[:2]
        ]
        for condition in conditions[:_MAX_LEVELS]:
            for mean in [m for m in means if m.column and m.column != condition.field.column][:3]:
                some = replace(mean, where=(condition,))
                yield _total(some, span) if self._adds_up(mean) else some


def _in_turn(offers: Iterable[Iterable[Formula]]) -> Iterator[Formula]:
    return (each for each in chain.from_iterable(zip_longest(*offers)) if each is not None)


def _between_spans(offered: Iterable[Formula]) -> Iterator[Window]:
    """A mean changes little with its span, but no other span stands in for a total's own."""
    for each in offered:
        if isinstance(each, Window) and each.within and each.statistic in ("sum_of", "count_of"):
            yield replace(each, within=next_longer(each.within))


def _means(of: Callable[..., Window], spec: ColumnSpec, scope: Scope) -> list[Window]:
    """A number's mean, or the share of each common value of a category."""
    if spec.kind in (Kind.NUMBER, Kind.BOOLEAN):
        return [of("mean_of", column=spec.name)]
    field = Field(of("count_of").table, spec.name)
    conditions = _conditions(field, scope, _COMMON) if spec.kind is Kind.CATEGORY else []
    return [of("share_of", where=(condition,)) for condition in conditions]


def _conditions(field: Field, scope: Scope, common: float) -> list[Condition]:
    values = scope.values(field)
    shares = pd.Series(values[:: len(values) // 50_000 + 1]).value_counts(normalize=True)
    levels = shares[shares > common].index[: 1 if len(shares) == 2 else _MAX_LEVELS]
    return [Condition(field, "==", level) for level in levels.tolist()]


def _over_time(mean: Window, rhythm: Rhythm) -> Iterator[Window]:
    """What it has been: ever, lately and last."""
    yield mean
    yield from (replace(mean, half_life=span) for span in rhythm.spans[:3])
    yield replace(mean, statistic="last_of") if mean.column else replace(mean, last=1)
    yield from (replace(mean, within=span) for span in rhythm.spans)
    yield from (replace(mean, last=count) for count in ([] if rhythm.step else [3, 10]))


def _lags(mean: Window, rhythm: Rhythm, horizon: float) -> Iterator[Formula]:
    if not (step := rhythm.step):
        return
    # A month is known after 28 days.
    first = max(int(np.ceil(horizon / step.length - 0.1)), 1)

    def ago(amount: float) -> Window:
        return replace(mean, ago=Span(amount, step.unit))

    yield from (ago((first + later) * step.amount) for later in range(3))
    for season in rhythm.seasons:
        latest, then, before = (
            ago(first * step.amount),
            ago(season.amount),
            ago(season.amount + first * step.amount),
        )
        if season.amount > first * step.amount:
            # The latest value, moved as it moved from there a cycle ago.
            yield from (then, call("subtract", call("add", latest, then), before))
            yield from (call("subtract", then, before), before, ago(2 * season.amount))


def _activity(of: Callable[..., Window], rhythm: Rhythm) -> Iterator[Window]:
    yield from (of("count_of"), of("since_last"), of("since_first"))
    yield from (of("count_of", within=span) for span in rhythm.spans)


def _total(mean: Window, span: Span | None) -> Window:
    return replace(mean, statistic="sum_of" if mean.column else "count_of", within=span)


def _middle(rhythm: Rhythm) -> Span | None:
    """The middle span. Of two that is the shorter, and of four the third."""
    count = len(rhythm.spans)
    return rhythm.spans[(count - 1) // 2 + (count > 3)] if count else None


def _moves(spec: ColumnSpec, scope: Scope) -> bool:
    """Whether it changes between one entity's rows. If not, its past is its present."""
    changes = np.diff(scope.values(Field(PAST, spec.name)))[np.diff(scope.owners) == 0]
    return bool(len(changes)) and float(np.mean(np.abs(changes) > 0)) > 0.05


# Spans that people use, to which a window's length is rounded.
_ROUND = (
    *(Span(count, "s") for count in (1, 5, 15)),
    *(Span(count, "min") for count in (1, 5, 15)),
    *(Span(count, "h") for count in (1, 3, 6, 12)),
    *(Span(count, "D") for count in (1, 3, 7, 14, 30, 60, 92, 183, 366, 731, 1827, 3653)),
)
# A calendar's step, and the cycles that a series of such steps tends to repeat on.
_CYCLES = {
    Span(1, "Y"): (),
    Span(3, "M"): (12,),
    Span(1, "M"): (12,),
    Span(1, "W"): (52,),
    Span(1, "D"): (7, 364),
    Span(1, "h"): (24, 168),
    **{Span(count, "min"): (1440, 10_080) for count in (30, 15, 10, 5, 1)},
}
# A series is regular if this share of its gaps is one step, or nearly.
_REGULAR = 0.6
_GROWTH = 3.0
_MOST_SPANS = 4


def rhythm_of(gaps: Floats, history: float, horizon: float, *, is_date: bool) -> Rhythm:
    """`gaps` are between the neighbouring moments of each key, and are above 0."""
    gap = float(np.median(gaps)) if len(gaps) else history / 10 or 1.0
    step = _step(gaps, gap, is_date)
    # An event is worth knowing of sooner than the next is due.
    shortest = max(3 * gap if step else gap, 2 * horizon, history / 300 if not step else 0)
    longest = max(history / 2, shortest)
    count = int(np.clip(np.log(longest / shortest) / np.log(_GROWTH) + 1.5, 1, _MOST_SPANS))
    lengths = np.geomspace(shortest, min(longest, shortest * 4.0 ** (count - 1)), count)
    spans = dict.fromkeys(_rounded(length, is_date) for length in lengths)
    cycles = _CYCLES.get(step, ()) if is_date and step else ()
    seasons = [Span(cycle, step.unit) for cycle in cycles if step]
    return Rhythm(
        step,
        tuple(span for span in spans if span.length >= horizon),
        tuple(each for each in seasons if horizon <= each.length < history),
    )


def next_longer(span: Span) -> Span:
    """
    >>> print(next_longer(Span(14, "D")))
    "30D"
    """
    return _rounded(2 * span.length, is_date=bool(span.unit))


def _step(gaps: Floats, usual: float, is_date: bool) -> Span | None:
    steps = list(_CYCLES) if is_date else [Span(round(usual))] if usual >= 1 else []
    for step in steps:
        if len(gaps) and np.mean(np.abs(gaps - step.length) <= 0.1 * step.length) >= _REGULAR:
            return step
    return None


def _rounded(length: float, is_date: bool) -> Span:
    if not is_date:
        return Span(float(f"{length:.1g}"))
    return min(_ROUND, key=lambda span: abs(np.log(span.length / min(length, 4000 * DAY))))
