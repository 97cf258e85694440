"""Windows: what other rows say about this one, such as a customer's spend in the last 30 days."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import NamedTuple

from featwright.errors import InputError
from featwright.formulas.operators.dates import DAY
from featwright.formulas.tree import Column, Constant, Formula, walk

PAST = "past"
OPTIONS = ("by", "where", "within", "ago", "last", "half_life")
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


class Span(NamedTuple):
    """A length of time. It has no unit where time is a plain number."""

    amount: float
    unit: str = ""

    @classmethod
    def read(cls, given: float | str) -> "Span":
        """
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
        """One of its units."""
        return _UNITS[self.unit][0]

    @property
    def is_exact(self) -> bool:
        return self.unit not in ("M", "Y")

    @property
    def phrase(self) -> str:
        return f"{Constant(self.amount)} {_UNITS[self.unit][1]}{'s' * (self.amount != 1)}"

    def __str__(self) -> str:
        amount = Constant(self.amount)
        return f'"{amount}{self.unit}"' if self.unit else str(amount)


class Field(NamedTuple):
    """A column of another table."""

    table: str
    column: str

    def __str__(self) -> str:
        return f"{Column(self.table)}.{Column(self.column)}"


class Condition(NamedTuple):
    field: Field
    sign: str
    value: float | str

    def __str__(self) -> str:
        return f"{self.field} {self.sign} {Constant(self.value)}"


class Statistic(NamedTuple):
    """
    Attributes:
        takes: "rows" of a table, or a column that is a "number" or of "any" kind.
        wording: A phrase, with `{x}` for the column and `{rows}` for the rows that count.
        empty: Its value where no row counts.
        keeps_unit: Whether it is in its column's unit.
    """

    takes: str
    wording: str
    label: str
    empty: float = float("nan")
    needs_time: bool = False
    keeps_unit: bool = True


STATISTICS: Mapping[str, Statistic] = MappingProxyType(
    {
        "value_of": Statistic("any", "the {x} in {rows}", ""),
        "count_of": Statistic("rows", "the number of {rows}", "count", 0.0, keeps_unit=False),
        "share_of": Statistic("rows", "the share of {rows}", "share", keeps_unit=False),
        "distinct_of": Statistic(
            "any", "the number of different {x} among {rows}", "distinct", 0.0, keeps_unit=False
        ),
        "sum_of": Statistic("number", "the total {x} of {rows}", "total", 0.0),
        "mean_of": Statistic("number", "the mean {x} of {rows}", "mean"),
        "min_of": Statistic("number", "the lowest {x} of {rows}", "min"),
        "max_of": Statistic("number", "the highest {x} of {rows}", "max"),
        "spread_of": Statistic("number", "the standard deviation of {x} among {rows}", "spread"),
        "first_of": Statistic("number", "the first {x} of {rows}", "first", needs_time=True),
        "last_of": Statistic("number", "the latest {x} of {rows}", "last", needs_time=True),
        "trend_of": Statistic(
            "number", "the trend in {x} among {rows}", "trend", needs_time=True, keeps_unit=False
        ),
        **{
            f"since_{end}": Statistic(
                "rows",
                f"the time since the {word} of {{rows}}",
                f"since_{end}",
                needs_time=True,
                keeps_unit=False,
            )
            for end, word in (("first", "first"), ("last", "latest"))
        },
    }
)


@dataclass(frozen=True, repr=False)
class Window(Column):
    """A leaf of a formula, whose values are carried beside the columns under its text as `name`.

    Attributes:
        column: None for a statistic of rows.
        by: For the table's own past, the columns that say whose rows count.
        within: Only rows from this long before count, the start included.
        ago: Only rows from about this long before count, to half of its unit either way.
        last: Only this many of the latest rows count, and any that tie with them.
        half_life: In a mean, a row this much older than another weighs half as much.
    """

    name: str = field(init=False)
    statistic: str
    table: str
    column: str | None = None
    by: tuple[str, ...] = ()
    where: Condition | None = None
    within: Span | None = None
    ago: Span | None = None
    last: int | None = None
    half_life: Span | None = None

    def __post_init__(self) -> None:
        source = Column(self.table) if self.column is None else Field(self.table, self.column)
        keys = ", ".join(str(Column(name)) for name in self.by)
        options = {"by": f"({keys})" if len(self.by) > 1 else keys} | {
            name: getattr(self, name) for name in OPTIONS[1:]
        }
        given = "".join(f", {name}={value}" for name, value in options.items() if value)
        object.__setattr__(self, "name", f"{self.statistic}({source}{given})")

    @property
    def fields(self) -> list[Field]:
        """The columns that it reads, apart from keys and times."""
        own = [] if self.column is None else [Field(self.table, self.column)]
        return own + ([self.where.field] if self.where else [])

    @property
    def spans(self) -> list[Span]:
        return [span for span in (self.within, self.ago, self.half_life) if span]

    @property
    def flaw(self) -> str:
        """Why it makes no sense, whatever the tables; empty if it does."""
        name = self.statistic
        if (STATISTICS[name].takes == "rows") != (self.column is None):
            example = "a table, as in orders" if self.column else "a column, as in orders.amount"
            return f"{name} takes {example}"
        if name == "share_of" and not self.where:
            return 'share_of needs a condition, such as where=status == "paid"'
        if self.half_life and name not in ("mean_of", "share_of"):
            return "Only mean_of and share_of take half_life="
        if self.within and self.ago:
            return "Give within= or ago=, and not both"
        if self.within and not self.within.is_exact:
            return 'Months and years vary in length, so write within= in days, such as "92D"'
        if name == "value_of" and (self.spans or self.last or self.where):
            return "value_of takes only a column"
        return ""

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"Window({self.name!r})"

    def __hash__(self) -> int:
        return hash(self.name)


def windows_in(formulas: Iterable[Formula]) -> list[Window]:
    parts = (part for formula in formulas for part in walk(formula))
    return list(dict.fromkeys(part for part in parts if isinstance(part, Window)))
