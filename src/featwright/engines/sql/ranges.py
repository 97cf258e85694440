"""Turn each window into a range of row numbers in SQL, as `Timeline` does in NumPy.

No main row is paired with its rows. Its edges are sorted in among them, and a running count says
how many come before each.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from featwright.engines.sql.calendar import SqlCalendar
from featwright.engines.sql.scope import SqlScope, is_finite
from featwright.engines.sql.stages import aliased, chosen, equal, of, select
from featwright.engines.sql.steps import Steps
from featwright.formulas.window import Window

SO_FAR = "ROWS UNBOUNDED PRECEDING"
# A block has one of these numbers of rows.
_SIZES = [2**power for power in range(32)]


class _Span(NamedTuple):
    """The rows that count for some windows, as SQL on an asked row and its steps.

    Attributes:
        turn: 0 if the end comes before the rows of its very moment, and 2 if after them.
    """

    series: int
    start: str
    end: str
    turn: str
    last: int


class SqlRanges:
    """The stages that all statistics of a dated scope share.

    A *series* is the rows that have a value in one of the scope's columns `x`. Those of each key
    have a `place`, from 1 in order of time. A *span* is the places above `lo` and up to `hi` in one
    series, and windows that differ only in their statistic share one.

    Attributes:
        ids: The columns that tell the asked rows apart.
        group: The columns within which places are counted.
    """

    def __init__(self, scope: SqlScope) -> None:
        self.scope, self.stages = scope, scope.stages
        self.ids, self.group = list(scope.asked.on), ["series", *scope.asked.keys]
        self._carried = [*scope.asked.columns, "series", "span"]
        self._series = list(dict.fromkeys(scope.x.values()))
        self._steps = Steps(self.stages.translator)
        self._span_of = {window: self._span(window) for window in scope.windows}
        self._spans = list(dict.fromkeys(self._span_of.values()))

    def span_of(self, window: Window) -> int:
        return self._spans.index(self._span_of[window])

    def ranges(self, windows: Iterable[Window]) -> str:
        """The stage with `lo` and `hi` for each asked row and span of these, unless it is empty."""
        return self._only(self._ranges, "span", len(self._spans), map(self.span_of, windows))

    def rows(self, windows: Iterable[Window]) -> str:
        """The stage with the numbered rows of their series."""
        series = (self._span_of[window].series for window in windows)
        return self._only(self._numbered, "series", len(self._series), series)

    def row_at(self, alias: str, table: str, place: str) -> str:
        """Write a join to the row at a place of the same series and key."""
        return self._beside(self._numbered, alias, table, {"place": place})

    def block_of_piece(self, blocks: str) -> str:
        """Write a join from the pieces `q` to a stage of blocks `b`."""
        return self._beside(blocks, "b", "q", {"size": "q.size", "upto": "q.upto"})

    def members(self, windows: Iterable[Window], rows: str) -> str:
        """Add each row once for every block that it is in.

        A *block* is the `size` rows that end at the place `upto`, which is a multiple of the size.
        """
        upto, sizes = self._floor("place + size - 1"), self.stages.numbers("size", _SIZES)
        if not self.stages.translator.dialect.repeats_stages:
            longest = f"(SELECT MAX(hi - lo) FROM {self.ranges(windows)})"
            sizes = self.stages.add("sizes", select(["size"], sizes, [f"size <= {longest}"]))
        source = f"{rows} AS r JOIN {sizes} AS s ON size <= places"
        return self.stages.add("members", select(["r.*", "size", f"{upto} AS upto"], source))

    def pieces(self, windows: Iterable[Window]) -> str:
        """Add the blocks that make up each range. It has at most one of a size at either end."""
        reach = "CASE WHEN side = 0 THEN hi ELSE lo + 2 * size - 1 END"
        source = (
            f"{self.ranges(windows)} AS q JOIN {self.stages.numbers('size', _SIZES)} AS s "
            f"ON size <= hi - lo{self._each('side', 2)[1]}"
        )
        columns = ["q.*", "size", "side", f"{self._floor(reach)} AS upto"]
        near = self.stages.add("near", select(columns, source))
        # The other half of a pair is in the range too, and so their larger block is taken.
        is_unpaired = self.stages.translator.condition("upto % (2 * size) <> side * size")
        where = ["upto - size >= lo", "upto <= hi", is_unpaired]
        return self.stages.add("pieces", select(["*"], near, where))

    def rows_before(self, marks: str, rows: str, group: Sequence[str], order: str) -> str:
        """Sort marks in among rows, whose `span` is null, and count the rows `so_far` at each."""
        stream = self.stages.add("stream", f"{marks}\n  UNION ALL {rows}")
        count = f"COUNT(CASE WHEN span IS NULL THEN 1 END) {self.stages.over(group, order, SO_FAR)}"
        return self.stages.add("running", select(["*", f"{count} AS so_far"], stream))

    def among_marks(self, columns: Sequence[str]) -> list[str]:
        """Select a row in the shape of a mark that has these columns."""
        return [name if name in self.group else "NULL" for name in columns]

    def _span(self, window: Window) -> _Span:
        scope, steps = self.scope, self._steps
        calendar = SqlCalendar(scope.links.timing, steps)
        start, (end, *caps) = scope.start(window, calendar), scope.ends(window, calendar)
        turn = "2" if scope.links.awaits_target(window) else "0"
        for cap in caps:
            turn = turn if turn == "0" else f"CASE WHEN {end} < {cap} THEN 2 ELSE 0 END"
            end = f"CASE WHEN {end} < {cap} THEN {end} ELSE {cap} END"
        series = self._series.index(scope.x[window])
        return _Span(series, start or "NULL", end, turn, window.last or 0)

    @cached_property
    def _counted(self) -> str:
        """The rows of all series, one below another."""
        days = ["day_start"] if self._needs("days_of") else []
        x = chosen("series", self._series)
        series, each = self._each("series", len(self._series))
        source = f"{self.scope.rows} AS r{each}"
        columns = [*aliased(series), *self.scope.asked.keys, "known", *days, f"{x} AS x"]
        return self.stages.add("counted", select(columns, source, [f"{x} IS NOT NULL"]))

    @cached_property
    def _numbered(self) -> str:
        over, in_time = self.stages.over, self.stages.over(self.group, "known")
        moment = over([*self.group, "known"])
        columns = {"place": f"ROW_NUMBER() {in_time}", "places": f"COUNT(*) {over(self.group)}"}
        if any(span.last for span in self._spans):
            columns["earlier"] = f"RANK() {in_time} - 1"
        if self._needs("gap_of"):
            columns["nth_moment"] = f"DENSE_RANK() {in_time}"
        if self._needs("days_of"):
            columns["nth_day"] = f"DENSE_RANK() {over(self.group, 'day_start')}"
        if self.scope.is_lead:
            columns["tied"] = f"CASE WHEN MIN(x) {moment} = MAX(x) {moment} THEN x END"
        elif self._needs("first_of", "last_of"):
            columns["tied"] = f"AVG(x) {moment}"
        return self.stages.to_join(
            "numbered", select(["c.*", *aliased(columns)], f"{self._counted} AS c")
        )

    @cached_property
    def _marks(self) -> str:
        """A row for the start (side 0) and the end (side 1) of each span of each asked row."""
        asked, stages = self.scope.asked, self.stages
        edges = asked.table
        if self._steps.names:
            edges = stages.add("edges", self._steps.select("*", f"{edges} AS t"))
        if asked.followed:
            tables, on = {"m": edges, "f": asked.followed}, [equal("f", "m", asked.on)]
            filled = [f"{key} IS NOT NULL" for key in asked.keys]
            edges = stages.joined("led", ["m.*", *asked.keys], tables, on, filled)
        series, start, end, turn, _ = (
            chosen("span", list(map(str, each))) for each in zip(*self._spans, strict=True)
        )
        span, each = self._each("span", len(self._spans))
        source = f"{edges} AS m{each}"
        columns = span | {"series": series, "side": "1", "moment": end, "turn": turn}
        if start != "NULL":
            source += self._each("side", 2)[1]
            columns["side"], columns["moment"] = "side", chosen("side", [start, end])
            columns["turn"] = chosen("side", ["0", turn])
        return stages.add("marks", select([*asked.columns, *aliased(columns)], source))

    @cached_property
    def _ranges(self) -> str:
        carried, stages = self._carried, self.stages
        marks = select([*carried, "side", "moment", "turn"], self._marks, [is_finite("moment")])
        rows = select([*self.among_marks([*carried, "side"]), "known", "1"], self._counted)
        running = self.rows_before(marks, rows, self.group, "moment, turn")
        if all(span.start == "NULL" for span in self._spans):
            columns = [*carried, "0 AS lo", "so_far AS hi"]
            sql = select(columns, running, ["span IS NOT NULL", "so_far > 0"])
        else:
            lo, hi = "MAX(so_far * (1 - side))", "MAX(so_far * side)"
            columns = [*carried, f"{lo} AS lo", f"{hi} AS hi"]
            sql = f"{select(columns, running, ['span IS NOT NULL'], carried)}\n  HAVING {lo} < {hi}"
        ranges = stages.to_join("ranges", sql)
        if not any(span.last for span in self._spans):
            return ranges
        last = chosen("span", [str(span.last or "NULL") for span in self._spans])
        source = f"{ranges} AS q{self.row_at('a', 'q', f'q.hi + 1 - {last}')}"
        lo = "CASE WHEN a.earlier > lo THEN a.earlier ELSE lo END"
        return stages.add("latest", select([*of("q", carried), f"{lo} AS lo", "hi"], source))

    def _beside(self, stage: str, alias: str, table: str, wanted: Mapping[str, str]) -> str:
        ours, theirs = of(alias, [*self.group, *wanted]), [*of(table, self.group), *wanted.values()]
        on = self.stages.translator.dialect.same_row.format(x=", ".join(ours), y=", ".join(theirs))
        on = on or " AND ".join(f"{x} = {y}" for x, y in zip(ours, theirs, strict=True))
        return f"\n  LEFT JOIN {stage} AS {alias} ON {on}"

    def _each(self, column: str, count: int) -> tuple[dict[str, str], str]:
        """A column, and the join that repeats each row with it as 0, 1 and so on."""
        if count == 1:
            return {column: "0"}, ""
        return {column: column}, f" CROSS JOIN {self.stages.numbers(column, range(count))}"

    def _needs(self, *statistics: str) -> bool:
        return any(window.statistic in statistics for window in self.scope.windows)

    def _floor(self, place: str) -> str:
        """Round down to a multiple of the size."""
        return self.stages.translator.translate(f"({place}) - ({place}) % size")

    def _only(self, table: str, column: str, count: int, wanted: Iterable[int]) -> str:
        # For IN, PostgreSQL would expect so few rows that it tries every pair in the next join.
        if not (others := sorted(set(range(count)) - set(wanted))):
            return table
        where = [f"{column} NOT IN ({', '.join(map(str, others))})"]
        return self.stages.add(f"some_{column}", select(["*"], table, where))
