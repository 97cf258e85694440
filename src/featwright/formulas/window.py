"""Windows: statistics of other rows, such as a customer's spend in the last 30 days.

To add a statistic, add one `Statistic` record below, from which parsing and naming follow. Then
compute it in `engines/windows.py` and in `engines/sql/statistics.py`.
"""

import math
import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from types import MappingProxyType
from typing import Literal, NamedTuple

from featwright.errors import InputError
from featwright.formulas.operators.dates import DAY
from featwright.formulas.tree import Call, Column, Constant, Formula, walk

PAST = "past"
OPTIONS = ("by", "via", "where", "per", "within", "before", "ago", "next", "last", "half_life")
ARITHMETIC = frozenset({"add", "subtract", "multiply", "divide"})
COMPARISONS = ("==", "!=", ">", ">=", "<", "<=")

# A unit's seconds, and its name. Months and years are the calendar's mean ones.
_UNITS = {
    "Y": (365.2425 * DAY, "year"),
    "M": (365.2425 * DAY / 12, "month"),
    "W": (7 * DAY, "week"),
    "D": (DAY, "day"),
    "h": (3600.0, "hour"),
    "min": (60.0, "minute"),
    "s": (1.0, "second"),
    "": (1.0, "step"),
}
_UNIT_WORDS = {"d": "D", "w": "W", "H": "h", "y": "Y"} | {
    spelling: unit for unit, (_, name) in _UNITS.items() if unit for spelling in (name, f"{name}s")
}


class Statistic(NamedTuple):
    """One way to summarise the rows that count for a main row.

    Attributes:
        name: How a formula calls it.
        takes: The "rows" of a table, a "condition" on them, a column that is a "number", or a
            column of "any" kind.
        gives: One "cell" of its column, a number in that "column's unit", a "time", or some other
            "number".
        wording: A phrase for people, with `{x}` for the column and `{rows}` for the rows.
        label: Its word in a feature's name.
        empty: Its value where no row counts.
        needs_time: Whether the rows must have a time.
        only_latest: Whether only the latest row counts, and any that tie with it.
        takes_half_life: Whether it is a mean, in which older rows may weigh less.
    """

    name: str
    takes: Literal["rows", "condition", "number", "any"]
    gives: Literal["cell", "column's unit", "time", "number"]
    wording: str
    label: str
    empty: float = math.nan
    needs_time: bool = False
    only_latest: bool = False
    takes_half_life: bool = False

    @property
    def keeps_unit(self) -> bool:
        return self.gives in ("cell", "column's unit")


_of_numbers = partial(Statistic, takes="number", gives="column's unit")
_time_since = partial(Statistic, takes="rows", gives="time", needs_time=True)
_STATISTICS = (
    Statistic(
        "value_of",
        takes="any",
        gives="cell",
        wording="the {x} in {rows}",
        label="",
    ),
    Statistic(
        "count_of",
        takes="rows",
        gives="number",
        wording="the number of {rows}",
        label="count",
        empty=0.0,
    ),
    Statistic(
        "share_of",
        takes="condition",
        gives="number",
        wording="the share of {rows}",
        label="share",
        takes_half_life=True,
    ),
    Statistic(
        "distinct_of",
        takes="any",
        gives="number",
        wording="the number of different {x} among {rows}",
        label="distinct",
        empty=0.0,
    ),
    _of_numbers("sum_of", wording="the total {x} of {rows}", label="total", empty=0.0),
    _of_numbers(
        "mean_of",
        wording="the mean {x} of {rows}",
        label="mean",
        takes_half_life=True,
    ),
    _of_numbers("median_of", wording="the median {x} of {rows}", label="median"),
    _of_numbers("min_of", wording="the lowest {x} of {rows}", label="min"),
    _of_numbers("max_of", wording="the highest {x} of {rows}", label="max"),
    _of_numbers(
        "spread_of",
        wording="the standard deviation of {x} among {rows}",
        label="spread",
    ),
    _of_numbers(
        "first_of",
        wording="the first {x} of {rows}",
        label="first",
        needs_time=True,
    ),
    _of_numbers(
        "last_of",
        wording="the latest {x} of {rows}",
        label="last",
        needs_time=True,
        only_latest=True,
    ),
    Statistic(
        "trend_of",
        takes="number",
        gives="number",
        wording="the trend in {x} among {rows}",
        label="trend",
        needs_time=True,
    ),
    _time_since(
        "since_first",
        wording="the time since the first of {rows}",
        label="since_first",
    ),
    _time_since(
        "since_last",
        wording="the time since the latest of {rows}",
        label="since_last",
    ),
    _time_since(
        "gap_of",
        wording="the mean time between {rows}",
        label="gap",
    ),
    Statistic(
        "days_of",
        takes="rows",
        gives="number",
        wording="the number of days that have any of {rows}",
        label="days",
        empty=0.0,
        needs_time=True,
    ),
)
STATISTICS: Mapping[str, Statistic] = MappingProxyType({each.name: each for each in _STATISTICS})


class Span(NamedTuple):
    """A length of time. It has no unit where time is a plain number."""

    amount: float
    unit: str = ""

    @classmethod
    def read(cls, given: float | str) -> "Span":
        """Read a span from text or a number.

        >>> Span.read("30D").length / DAY, Span.read("2 weeks").phrase, str(Span.read(4))
        (30.0, '2 weeks', '4')
        """
        found = re.fullmatch(r"\s*(\d+\.?\d*(?:e[-+]?\d{1,2})?)\s*([A-Za-z]*)\s*", str(given))
        unit = _UNIT_WORDS.get(found[2], found[2]) if found else None
        if not found or unit not in _UNITS or not 0 < float(found[1]) < 1e15:
            raise InputError(
                f'{given!r} is no length of time. Write one above 0 such as "30D", with s, min, h, '
                "D, W, M or Y, or a plain number where time is a number."
            )
        return cls(float(found[1]), unit)

    @property
    def length(self) -> float:
        return self.amount * self.grain

    @property
    def grain(self) -> float:
        """The length of its unit."""
        return _UNITS[self.unit][0]

    @property
    def months(self) -> int:
        """How many it is, if it is written in months or years and is a whole number of months."""
        count = float(self.amount * {"M": 1, "Y": 12}.get(self.unit, 0))
        return int(count) if count.is_integer() else 0

    @property
    def phrase(self) -> str:
        noun = _UNITS[self.unit][1]
        return f"1 {noun}" if self.amount == 1 else f"{Constant(self.amount)} {noun}s"

    def __str__(self) -> str:
        amount = Constant(self.amount)
        return f'"{amount}{self.unit}"' if self.unit else str(amount)


@dataclass(frozen=True)
class Field(Column):
    """A column of another table. It is a leaf of the arithmetic inside a window."""

    name: str = field(init=False, repr=False)
    table: str
    column: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", f"{Column(self.table)}.{Column(self.column)}")

    def __str__(self) -> str:
        return self.name


class Condition(NamedTuple):
    """A test of one field against a constant, which says which rows count."""

    field: Field
    sign: str
    value: float | str

    def __str__(self) -> str:
        return f"{self.field} {self.sign} {Constant(self.value)}"


@dataclass(frozen=True, repr=False)
class Window(Column):
    """A statistic of other rows. It is a leaf of a formula, like a column named by its text.

    Attributes:
        column: A column of the table, arithmetic on `Field`s, or None for a statistic of rows.
        by: For the table's own past, the columns that say whose rows count.
        via: The rows that count are those of any key, which have in this column what the key's own
            latest rows have. None count where those disagree.
        where: Only rows that meet all of these count.
        per: Rows of one moment that share this column are added up first, and count as one.
        within: Only rows from this long before count, the start included.
        before: Only rows that are older than this count, and `within` counts back from there.
        next: The rows of this long from the main row's time on count, and no earlier one. No
            feature may have it: it is for the target of a question.
        ago: Only rows from about this long before count, to half of its unit either way. For a
            year, that unit is the month.
        last: Only this many of the latest rows count, and any that tie with them.
        half_life: In a mean, a row this much older than another weighs half as much.
    """

    name: str = field(init=False)
    statistic: str
    table: str
    column: str | Call | None = None
    by: tuple[str, ...] = ()
    where: tuple[Condition, ...] = ()
    within: Span | None = None
    ago: Span | None = None
    last: int | None = None
    half_life: Span | None = None
    before: Span | None = None
    per: str | None = None
    via: str | None = None
    next: Span | None = None

    def __post_init__(self) -> None:
        keys = ", ".join(str(Column(name)) for name in self.by)
        options = {name: getattr(self, name) for name in OPTIONS} | {
            "by": f"({keys})" if len(self.by) > 1 else keys,
            "where": " and ".join(map(str, self.where)),
            "per": self.per and Column(self.per),
            "via": self.via and Column(self.via),
        }
        given = "".join(f", {name}={value}" for name, value in options.items() if value)
        source = self.value or Column(self.table)
        object.__setattr__(self, "name", f"{self.statistic}({source}{given})")

    @property
    def value(self) -> Field | Call | None:
        """What it takes from each row."""
        return Field(self.table, self.column) if isinstance(self.column, str) else self.column

    @property
    def operands(self) -> list[Field]:
        """The columns that its `value` is made of."""
        return fields_in(self.value) if self.value else []

    @property
    def fields(self) -> list[Field]:
        """The columns that it reads, apart from keys and times."""
        labels = (Field(self.table, name) for name in (self.per, self.via) if name)
        return [*self.operands, *(each.field for each in self.where), *labels]

    @property
    def spans(self) -> list[Span]:
        spans = (self.within, self.before, self.ago, self.next, self.half_life)
        return [span for span in spans if span]

    @property
    def latest_rows(self) -> int | None:
        """How many of the latest rows count, if not all do."""
        return 1 if STATISTICS[self.statistic].only_latest else self.last

    @property
    def lead(self) -> "Window":
        """For `via=`, the window whose rows say which key to follow."""
        return Window("last_of", self.table, self.via)

    @property
    def series(self) -> Hashable:
        """A key that is equal for windows of the same values and rows, whatever their spans."""
        return self.table, self.column, self.where, self.per, self.statistic == "share_of"

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"Window({self.name!r})"

    def __hash__(self) -> int:
        return hash(self.name)


def flaw_of(window: Window) -> str:
    """Say why a window makes no sense whatever the tables are, or nothing if it does."""
    name, statistic = window.statistic, STATISTICS[window.statistic]
    if (statistic.takes in ("rows", "condition")) != (window.column is None):
        example = "a table, as in orders" if window.column else "a column, as in orders.amount"
        return f"{name} takes {example}"
    if statistic.takes == "condition" and not window.where:
        return f'{name} needs a condition, such as where=status == "paid"'
    if window.half_life and not statistic.takes_half_life:
        means = sorted(each.name for each in STATISTICS.values() if each.takes_half_life)
        return f"Only {' and '.join(means)} take half_life="
    if window.ago and (window.within or window.before):
        return f"Give {'within' if window.within else 'before'}= or ago=, and not both"
    if window.next and (len(window.spans) > 1 or window.last or window.via):
        return "With next=, a window takes no other span, and neither last= nor via="
    if statistic.takes != "number" and (window.per or isinstance(window.column, Call)):
        return f"{name} takes no {'per=' if window.per else 'arithmetic'}"
    if statistic.gives == "cell" and (window.spans or window.last or window.where or window.via):
        return f"{name} takes only a column"
    return ""


def fields_in(value: Formula) -> list[Field]:
    return list(dict.fromkeys(part for part in walk(value) if isinstance(part, Field)))


def grouped(windows: Iterable[Window], key: Callable[[Window], Hashable]) -> list[list[Window]]:
    groups: dict[Hashable, list[Window]] = {}
    for window in dict.fromkeys(windows):
        groups.setdefault(key(window), []).append(window)
    return list(groups.values())


def windows_in(formulas: Iterable[Formula]) -> list[Window]:
    parts = (part for formula in formulas for part in walk(formula))
    return list(dict.fromkeys(part for part in parts if isinstance(part, Window)))
