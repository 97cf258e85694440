"""The windows that a search starts from: the graph's patterns, and a first look at every column."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from featwright.formulas import Call, Column, Formula, Window, call, windows_in
from featwright.formulas.window import PAST, STATISTICS, Span
from featwright.search.windows.survey import Events, Measure


def first_looks(events: Events) -> Iterator[Formula]:
    """One window of each column, and one for the rows themselves."""
    if events.are_counted:
        yield events.count
        if events.above:
            yield call("divide", events.count, events.above)
    for measure in events.measures:
        yield replace(measure.mean, half_life=next(iter(measure.rhythm.spans), None))
    for name in events.labels:
        yield replace(events.count, statistic="distinct_of", column=name)


def second_looks(events: Events) -> Iterator[Formula]:
    """The rows' times, and then each column in turn: lately, ever and last, and in other ways."""
    if events.are_counted and events.rhythm.spans:
        yield replace(events.count, statistic="since_last")
        yield from (replace(events.count, within=span) for span in events.rhythm.spans)
    yield from in_turn(_looks_at(each) for each in events.measures)


def _looks_at(measure: Measure) -> Iterator[Formula]:
    mean, rhythm = measure.mean, measure.rhythm
    if len(rhythm.spans) > 1:
        yield replace(mean, half_life=rhythm.spans[-2])
    yield mean
    if rhythm.spans:
        yield latest(mean)
    if measure.is_flow and not (mean.table == PAST and rhythm.step):
        total = replace(mean, statistic="sum_of" if mean.column else "count_of")
        yield from (total, replace(total, within=rhythm.usual))
    if mean.table == PAST and not measure.own:
        yield from _seasonal(mean, rhythm.lags, rhythm.seasons)
    if not measure.is_flag:
        for statistic in ("max_of", "min_of", "spread_of", *(["trend_of"] if rhythm.spans else [])):
            yield replace(mean, statistic=statistic, within=rhythm.usual)


def latest(mean: Window) -> Window:
    return replace(mean, statistic="last_of") if mean.column else replace(mean, last=1)


def _seasonal(mean: Window, lags: Sequence[Span], seasons: Sequence[Span]) -> Iterator[Formula]:
    for season in (each for each in seasons if each.amount > lags[0].amount):
        earlier = Span(season.amount + lags[0].amount, season.unit)
        now, then, before = (replace(mean, ago=span) for span in (lags[0], season, earlier))
        # The latest value, moved as it moved from there a cycle ago.
        yield from (then, call("subtract", call("add", now, then), before))
        yield call("subtract", then, before)


def bound_patterns(events: Events, templates: Sequence[Formula]) -> Iterator[Formula]:
    """Fill the graph's patterns with a table's rows and columns, as `history.ttl` describes."""
    return in_turn(_bindings(events, template) for template in templates)


def _bindings(events: Events, template: Formula) -> Iterator[Formula]:
    roles = {each.column for each in windows_in([template])} - {None}
    measures = [each for each in events.measures if each.mean.column and not each.is_flag]
    choices: Sequence[Measure | None] = [None] if events.are_counted else []
    if "amount" in roles:
        choices = [each for each in measures if each.is_flow and events.are_counted]
    elif roles:
        # A flag or a category is too coarse for a short span, so gets only a mean that decays.
        decays = isinstance(template, Window) and template.half_life
        choices = events.measures if decays else measures
    for measure in choices:
        if formula := _filled(template, events, measure):
            yield formula


def _filled(part: Formula, events: Events, measure: Measure | None) -> Formula | None:
    """None where the table lacks something that the pattern needs."""
    if isinstance(part, Call):
        args = [_filled(arg, events, measure) for arg in part.args]
        return Call(part.operator, tuple(filter(None, args))) if all(args) else None
    if not isinstance(part, Window):
        own = measure.own if measure else None
        return own if isinstance(part, Column) else part
    rhythm = (measure or events).rhythm
    span = rhythm.usual
    needs_time = part.spans or part.last or STATISTICS[part.statistic].needs_time
    lacks_days = part.statistic == "days_of" and not (span and span.unit)
    if (needs_time and not span) or lacks_days or (part.per and not events.parents):
        return None

    def fitting(given: Span | None) -> Span | None:
        """A pattern's span of 1 stands for the table's shortest, and any other for its usual."""
        return given and (rhythm.spans[0] if given.amount == 1 else span)

    return replace(
        part,
        statistic="share_of" if measure and measure.mean.where else part.statistic,
        where=measure.mean.where if measure else (),
        table=events.count.table,
        by=events.count.by,
        column=measure.mean.column if measure and part.column else None,
        within=fitting(part.within),
        before=fitting(part.before),
        half_life=fitting(part.half_life),
        per=part.per and events.parents[0],
    )


def in_turn(offers: Iterable[Iterable[Formula]]) -> Iterator[Formula]:
    """The first of each, then the second of each, and so on."""
    return (each for each in chain.from_iterable(zip_longest(*offers)) if each is not None)
