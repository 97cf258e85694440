"""What is predicted, from which rows. A search, a refit and an evaluation each start from this."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import TimeSeriesSplit
from sklearn.utils import check_random_state

from featwright.api.main_table import MainTable, S
from featwright.api.origin import Origin, from_database, from_question, is_question
from featwright.api.settings import TaskSettings, as_list
from featwright.api.splitting.choice import SplitChooser
from featwright.api.splitting.value import Splitting
from featwright.api.target import (
    TaskKind,
    name_of,
    one_column,
    read_groups,
    read_target,
    read_weights,
)
from featwright.data import ColumnSpec, Schema
from featwright.data.database import Database
from featwright.data.links import Links
from featwright.data.related import History, LinkedTables, link_tables, rows_under, with_later_rows
from featwright.data.sources import FrameSource, Source, check_tables, main_source, open_sources
from featwright.data.sources.dask import DaskSource, in_memory, with_target
from featwright.data.timing import Timing
from featwright.engines import engine_for
from featwright.engines.staleness import measure_feed
from featwright.errors import InputError, warn_caller
from featwright.formulas import Split, Target, Window
from featwright.formulas.window import PAST
from featwright.kinds import Floats, Indices, Kind, Values
from featwright.plan.lineage import by_name
from featwright.plan.value import PlanValue
from featwright.search.dataset import Dataset
from featwright.search.folds import Folds
from featwright.search.metrics import Metric, power_of_scoring, resolve_metric, task_of_scoring
from featwright.search.models.model import Model, resolve_model, task_of_model

# The fewest rows with a target that a model is scored on.
MIN_ROWS = 20


class Task(MainTable[S]):
    """The main table with its target, time, groups and weights, and the tables that link to it.

    Each part is read and checked when it is first needed, so a refit asks for no target that none
    of its formulas learns from.

    Args:
        tables: Other tables by name, for the plans or in place of those in the settings.
        plans: They bring their links. The first also says how the columns are read, and fills in
            the settings that were not given.
        job: What messages call the work.

    Attributes:
        groups: A code for each row, where the user gave groups.
        sampled_from: The rows of a Dask table, where `table` has only some.
        origin: The database, if X is a `Question` or the related tables are a `Database`.
    """

    def __init__(
        self,
        settings: S,
        X: Any,
        y: Any,
        groups: Any = None,
        sample_weight: Any = None,
        *,
        tables: Mapping[str, Any] | Database | None = None,
        plans: Sequence[PlanValue] = (),
        job: str = "search",
    ) -> None:
        self.origin: Origin | None = None
        if is_question(X):
            is_alone = y is None and groups is None and sample_weight is None
            settings, X, y, self.origin = from_question(settings, X, plans, is_alone=is_alone)
        self.seed, self.X, self._whole_y = _seed_of(settings.random_state), X, y
        X, self.y, groups, sample_weight, self.sampled_from = in_memory(
            X, y, groups, sample_weight, self.seed
        )
        if isinstance(settings.related, Database):
            settings, self.origin = from_database(settings, main_source(X).frame, self.y)
        plan = next(iter(plans), None)
        super().__init__(_with_defaults_of(plan, settings) if plan else settings, X, plan)
        self.groups = read_groups(groups, len(self.table))
        self.weights = read_weights(sample_weight, len(self.table))
        self._plans, self._job, self._asks_for_random = plans, job, settings.split == "random"
        if tables is None and self.origin and not self.settings.related:
            tables = self.origin.database
        self._tables = _opened(tables, plans)
        self._has_own_past = False
        self._given_past: Source | None = None
        self._windows: dict[str, Values] = {}

    # The target and the time

    @cached_property
    def target_name(self) -> str | None:
        # A plan's windows over the past read the target under the name that it had then.
        if self.plan and (self.plan.target_name or self.plan.reads_past):
            return self.plan.target_name
        return name_of(self.y)

    @cached_property
    def _target_and_labels(self) -> tuple[Target, Values | None]:
        return read_target(self.y, len(self.table), _kind_of(self.settings), self.target_name)

    @cached_property
    def target(self) -> Target:
        """The target of every row, with NaN where it is blank."""
        return replace(self._target_and_labels[0], weights=self.weights)

    @cached_property
    def time(self) -> ColumnSpec | None:
        """The column that orders the rows. It need not be one that a plan reads."""
        time, schema = self.settings.time, self.schema
        if time is None and self.plan:
            time = self.plan.training.time
            if time and not schema.present([time], self.table.columns):
                return None
        if time is None:
            return None
        name = self._column(time)
        known = (spec for spec in schema if not spec.source and schema.present([spec.name], [name]))
        return next(known, None) or Schema.infer(self.table[[name]])[name]

    @cached_property
    def times(self) -> Floats | None:
        if (time := self.time) is None:
            if self.plan and self.plan.training.time and not self._asks_for_random:
                raise InputError(
                    f"The plan's rows were ordered by {self.plan.training.time!r}, which this "
                    'table lacks. Add that column, or pass split="random" (--split random) to let '
                    "earlier and later rows mix."
                )
            by_position = isinstance(self.settings.cv, TimeSeriesSplit)
            return np.arange(float(len(self.table))) if by_position else None
        if not time.numeric or time.kind in (Kind.EMPTY, Kind.CONSTANT):
            raise InputError(
                "time needs dates or numbers that order the rows, "
                f"but {time.name!r} is {time.kind}."
            )
        is_read = time.name in self.schema
        return self.read([time.name])[time.name] if is_read else self.source.values(time)

    @cached_property
    def timing(self) -> Timing:
        """What is known when, by the settings and otherwise by the plans."""
        remembered = (plan.training.timing for plan in self._plans)
        return self.settings.timing(self.time, max(remembered, key=lambda t: t.gap, default=None))

    # The rows that can be learnt from, and how they are split and scored

    @cached_property
    def rows(self) -> Indices:
        """The positions of the rows that have a target, a time and a weight."""
        target, job = self.target, self._job
        usable = np.ones(len(self.table), dtype=bool)
        for what, values in (("target", target.values), ("time", self.times)):
            if values is not None and (blank := np.isnan(values)).any():
                warn_caller(
                    f"{blank.sum():,} rows have a blank {what}, and are left out of the {job}."
                    if blank.sum() > 1
                    else f"1 row has a blank {what}, and is left out of the {job}."
                )
                usable &= ~blank
        if target.weights is not None:
            usable &= target.weights > 0
        if not usable.any():
            raise InputError(
                f"No row is left for the {job}: each has a blank target or time, or no weight."
            )
        return np.flatnonzero(usable)

    @cached_property
    def _labelled(self) -> Dataset:
        data = Dataset(
            target=self.target,
            labels=self._target_and_labels[1],
            columns=self.columns,
            kinds=self.schema.kinds,
            times=self.times,
            groups=self.groups,
            stands_for=len(self.table),
            unseen=frozenset(spec.name for spec in self.schema if spec.in_index),
        )
        return data if len(self.rows) == len(data) else data.take(self.rows)

    @cached_property
    def splitting(self) -> Splitting:
        """How those `rows` are split: as the user said, and as their own structure demands."""
        return SplitChooser(
            data=self._labelled,
            table=self.table,
            rows=self.rows,
            ignored=[n for n in self.ignored or self.unknown_to_plan if n not in self.protected],
            schema=self.schema,
            settings=self.settings,
            time=self.time,
            timing=self.timing,
            links=self.links,
            remembered=self.plan.training if self.plan else None,
            seed=self.seed,
        ).choose()

    @property
    def data(self) -> Dataset:
        """The columns and target of the usable `rows`, with the times and groups of the split."""
        return self.splitting.data

    @cached_property
    def folds(self) -> Folds:
        return Folds(self.settings.cv, self.seed, self.splitting.timing)

    def cross_fitting(self) -> list[Split]:
        """The splits that cross-fit target means, as positions in the whole table."""
        rows = self.rows
        return [(rows[fit], rows[test]) for fit, test in self.folds.cross_fitting(self.data)]

    @cached_property
    def model(self) -> Model:
        if not np.ptp(self.target.values[self.rows]):
            raise InputError(
                "The target has one class or value only on the rows that have a weight and a time: "
                "there is nothing to learn."
            )
        # A model's own settings may give a value for each column, and count only the table's own.
        data, settings = self._labelled, self.settings
        names = [name for name in self.schema.given if name in data.columns]
        own = replace(data.only(names), kinds={name: data.kinds[name] for name in names})
        chosen = settings.model
        if chosen is None and self.plan:  # it was judged by an estimator, which no plan holds
            chosen = "linear" if self.plan.training.one_hot else "lightgbm"
        model = resolve_model(chosen, own, self.seed, power_of_scoring(settings.scoring))
        if self.weights is not None and not model.takes_weights:
            warn_caller(f"{model.name} takes no sample weights, so they weigh only the scores.")
        return model

    @cached_property
    def metric(self) -> Metric:
        probabilities = self.model.gives_probabilities
        return resolve_metric(self.settings.scoring, self._labelled, probabilities=probabilities)

    # The other rows

    @cached_property
    def linked(self) -> LinkedTables | None:
        """The tables that the settings name."""
        past, related = self.settings.past, as_list(self.settings.related)
        if not past and not related:
            return None
        history = (past, self._history()) if past else None
        return link_tables(self.source, self.schema, self.time, self.timing, history, related)

    @cached_property
    def links(self) -> Links | None:
        """How all the other tables link, whether a plan or a setting names them."""
        each = [holder.links for holder in (*self._plans, self.linked) if holder and holder.links]
        links = reduce(Links.joined_with, each) if each else None
        if links and self.linked:
            check_tables(self._tables, [link.name for link in links.tables])
        return links and replace(links, timing=self.timing)

    @property
    def tables(self) -> dict[str, Any]:
        """The other tables by name. Those that a window has read are opened."""
        return {**(self.linked.sources if self.linked else {}), **self._tables}

    def windows(self, windows: Sequence[Window]) -> dict[str, Values]:
        """Their values for all main rows."""
        self._windows |= self._compute(
            [w for w in windows if w.name not in self._windows], self.source
        )
        return {each.name: self._windows[each.name] for each in windows}

    def windows_on(
        self, rows: Indices
    ) -> tuple[Callable[[Sequence[Window]], dict[str, Values]], bool]:
        """A function that computes windows for some main rows, and whether it does so in memory.

        The related rows of those are fetched once, if they are few enough.
        """
        assert self.links is not None
        main, sources = self.source.take(rows), self._sources(self.links)
        near = sources | rows_under(main, self.links, sources)

        def compute(windows: Sequence[Window]) -> dict[str, Values]:
            own = self._compute([each for each in windows if not each.via], main, near)
            return own | self._compute([each for each in windows if each.via], main)

        return compute, all(each.place == "memory" for each in near.values())

    def check_feeds(self, windows: Sequence[Window]) -> None:
        """Refuse tables that are stale for these rows, by what the plans measured at their fit."""
        if not (self.links and (links := self.links.needed_by(windows)) and links.feeds):
            return
        sources = self._sources(links)
        if self._given_past is not None:
            engine_for({PAST: self._given_past}).check_past_leads_up_to(links, self.source)
        engine_for(sources).check_feeds(links, self.source)

    def links_with_feeds(self, windows: Sequence[Window]) -> Links | None:
        """The links of a plan of these windows, with the gaps after which a table is stale."""
        if not (self.links and (links := self.links.needed_by(windows)) and links.time):
            return self.links
        feeds, sources = {feed.stream: feed for feed in links.feeds}, self._sources(links)
        samples = dict(self.linked.samples if self.linked else {})
        samples |= {name: each.sample for name, each in sources.items() if each.place == "memory"}
        for stream in links.streams_of(windows):
            rows, asked = samples.get(stream.table), self.source.values(links.time)
            if rows and (feed := measure_feed(stream, links, rows, asked)):
                feeds[stream] = feed
        return replace(links, feeds=tuple(feeds.values()))

    def _compute(
        self,
        windows: Sequence[Window],
        main: FrameSource,
        sources: Mapping[str, Source] | None = None,
    ) -> dict[str, Values]:
        if not (self.links and (links := self.links.needed_by(windows))):
            return {}
        return engine_for(sources or self._sources(links)).windows(windows, links, main)

    def _sources(self, links: Links) -> dict[str, Source]:
        if links.has_past and not self._has_own_past:
            self._tables[PAST], self._has_own_past = self._whole_past(links), True
        sources = open_sources(links, self.tables)
        self._tables |= sources
        return sources

    def _whole_past(self, links: Links) -> Source:
        """The task's own rows, after those of any past that was given which they do not repeat."""
        if PAST not in self._tables:
            if self.y is None:
                raise InputError(
                    'The features draw on earlier rows. Give y, or tables={"past": ...}.'
                )
            return (
                self.linked.sources[PAST]
                if self.linked and self.settings.past
                else self._own_past()[0]
            )
        past = links.link(PAST)
        given = open_sources(replace(links, tables=(past,)), self._tables)[PAST]
        if self.y is None:
            return given
        self._given_past = given
        return with_later_rows(given, self._own_past()[0], past)

    def _own_past(self) -> tuple[Source, FrameSource]:
        """The table with its target as one more column: all of it, and the rows in memory."""
        frame, name, label = self.source.frame, self.target_name or "target", f"Table {PAST!r}"
        if name in frame.columns:
            raise InputError(
                f"The past holds the target as {name!r}, but X has a column of that name."
            )
        cells = one_column(self.y, len(frame), "y")
        rows = FrameSource(frame.assign(**{name: cells.to_numpy()}), label)
        if self.sampled_from:
            return DaskSource(with_target(self.X, self._whole_y, name), label), rows
        return rows, rows

    def _history(self) -> History:
        if self.y is None:
            raise InputError("past= needs y, since the earlier rows hold their target.")
        source, rows = self._own_past()
        name = self.target_name or "target"
        cells = rows.column(name)
        is_flag = cells.dtype.kind in "biuf" and cells.dropna().isin([0, 1]).all()
        kind = "boolean" if is_flag else "category" if self.target.classes else "number"
        return History(source, rows, Schema.infer(rows.frame[[name, *self.outcomes]], {name: kind}))


def _opened(tables: Any, plans: Sequence[PlanValue]) -> dict[str, Any]:
    """The tables that were given, with the views that any of the plans reads."""
    opened = {} if isinstance(tables, Database) else tables
    check_tables(opened)
    for plan in plans:
        opened = {**(opened or {}), **(by_name(tables, plan.links, plan.lineage) or {})}
    return dict(opened or {})


def _with_defaults_of(plan: PlanValue, settings: S) -> S:
    training, task = plan.training, settings.task
    if task == "auto" and training.classes is not None:
        task = "classification" if training.classes else "regression"
    return replace(
        settings,
        task=task,
        split=settings.split or training.split,
        model=training.model if settings.model is None else settings.model,
        scoring=training.scoring if settings.scoring is None else settings.scoring,
    )


def _kind_of(settings: TaskSettings) -> TaskKind:
    of_model: Any = None if settings.model is None else task_of_model(settings.model)
    if settings.task == "auto":
        kind: Any = of_model or task_of_scoring(settings.scoring) or "auto"
        return kind
    if of_model not in (None, settings.task):
        raise InputError(f"task is {settings.task!r}, but the model is one for {of_model}.")
    return settings.task


def _seed_of(random_state: Any) -> int:
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**31:
        return int(random_state)
    try:
        return int(check_random_state(random_state).randint(2**31 - 1))
    except ValueError as error:
        raise InputError(f"random_state={random_state!r} cannot be a seed: {error}") from error
