"""Turn the cells of one column into values. Each cell is read alone, whatever its batch."""

import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from featwright.data.cells.dates import (
    UNIX_LIMIT,
    UNIX_SCALES,
    parse_date,
    parse_duration,
    parse_loose_date,
    parse_serial_date,
    to_seconds,
)
from featwright.data.cells.notations import (
    DURATIONS,
    LOOSE_DATES,
    PAIR_PARTS,
    PLAIN,
    YEAR_MONTH,
    as_list,
    bare_floats,
    decoded,
    parse_number,
    parse_pair,
    tidy,
    to_float32,
    with_whole_edges,
    without_limit_sign,
)
from featwright.data.cells.units import dimension_of, in_unit
from featwright.kinds import Floats, Indices, Values

Form: TypeAlias = Literal["number", "boolean", "date", "text"]

# In a column of text these may well be categories, and so a file's reader keeps them.
WEAK_BLANKS = frozenset({"none", "nil", "missing", "-", "--", "—", "–", "."})
BLANKS = WEAK_BLANKS | {
    *("", "?", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "(null)", "<na>", "\\n"),
    *("#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
}
TRUTHS = {"true": 1.0, "false": 0.0}
_ANSWERS = TRUTHS | {"yes": 1.0, "no": 0.0, "y": 1.0, "n": 0.0, "t": 1.0, "f": 0.0}
NUMBER_TYPES = (float, int, np.floating, np.integer, np.bool_, Decimal)
DATE_TYPES = (date, np.datetime64, pd.Period)
EXACT_INTEGERS = 2**53
_BEYOND_NUMBERS = re.compile(r"[^-+0-9.,eE ]")
_TEXT_DTYPE = pd.Series([""]).dtype


@dataclass(frozen=True)
class Reading:
    """How a column's cells are read: the choices that a cell alone cannot settle."""

    decimal: str | None = None
    """The decimal mark, "." or ","; None where nothing showed it."""
    dayfirst: bool | None = None
    """Whether 01/02/2024 is in February; None where nothing showed it."""
    units: tuple[str, ...] = ()
    """The units seen in cells, commonest first. Every cell is converted to the first."""
    missing: tuple[str, ...] = ()
    """The user's own codes for a blank."""
    words: tuple[str, ...] = ()
    """Categories that are spelled like a blank, such as NA for North America."""
    width: int = 0
    """The length of codes of digits, to restore leading zeros; 1 where they have none."""
    numbered: bool = False
    """Whether the categories are numbers, so that 1.0 and 1 are the same one."""
    notation: str = ""
    """One of `notations.NOTATIONS`, for cells that the usual rules do not read."""
    tidied: bool = False
    """Whether text goes through `tidy`, and a code loses the .0 that a program gave it."""

    @cached_property
    def codes(self) -> tuple[float, ...]:
        parsed = (parse_number(code) for code in self.missing)
        return tuple(number[0] for number in parsed if number)

    @property
    def has_one_zero(self) -> bool:
        """Whether -0.0, which rounding can give, is the same category as 0."""
        return self.tidied and (self.numbered or self.width > 0)

    @property
    def opposite(self) -> "Reading":
        """The reading with the other decimal mark, and the other order of day and month."""
        return replace(
            self, decimal="." if self.decimal == "," else ",", dayfirst=not self.dayfirst
        )

    def is_blank(self, cell: Any) -> bool:
        if isinstance(cell, str):
            text = cell.strip()
            return text in self.missing or (text.casefold() in BLANKS and text not in self.words)
        if isinstance(cell, NUMBER_TYPES):
            return bool(cell != cell) or cell in self.codes
        return cell is None or pd.isna(cell) is True

    def number(self, cell: Any) -> float | None:
        """Give NaN for a blank and None for an unreadable cell, as `boolean` and `date` do."""
        cell = decoded(cell) if self.notation else cell
        if self.is_blank(cell):
            return math.nan
        if self.notation in PAIR_PARTS:
            pair = parse_pair(cell)
            return None if pair is None else pair[PAIR_PARTS.index(self.notation)]
        if self.notation in DURATIONS and isinstance(cell, str | time):
            seconds = parse_duration(spell(cell), self.notation == "duration in minutes")
            if seconds is not None:
                return seconds
        if isinstance(cell, timedelta | np.timedelta64):
            return self._in_own_unit(pd.Timedelta(cell) // pd.Timedelta(1, "us") / 1e6, "s")
        value = self._written_number(cell.strip()) if isinstance(cell, str) else cell
        if not isinstance(value, NUMBER_TYPES):
            return None
        number = float(Decimal(value) if type(value) is int else value)  # a huge int overflows
        if not math.isfinite(number) or number in self.codes:
            return math.nan
        return to_float32(number) if self.notation == "float32" else number

    def boolean(self, cell: Any) -> float | None:
        if isinstance(cell, str) and (word := cell.strip().casefold()) in _ANSWERS:
            return _ANSWERS[word]
        value = self.number(cell)
        return value if value in (0, 1) or value != value else None

    def date(self, cell: Any) -> float | None:
        cell = decoded(cell) if self.notation else cell
        if self.is_blank(cell):
            return math.nan
        if isinstance(cell, DATE_TYPES):
            return _moment_to_seconds(cell)
        text = spell(cell)
        if self.notation in UNIX_SCALES and (count := parse_number(text)):
            moment = count[0] / UNIX_SCALES[self.notation]
            return round(moment * 1e6) / 1e6 if abs(moment) < UNIX_LIMIT else None
        if self.notation == YEAR_MONTH and len(text) == 6 and text.isdigit():
            return parse_date(f"{text[:4]}-{text[4:]}")
        if self.notation in LOOSE_DATES:
            return parse_loose_date(text, self.dayfirst, self.notation == "year first")
        seconds = parse_date(text, self.dayfirst)
        return parse_serial_date(text) if seconds is None else seconds

    def text(self, cell: Any) -> str | None:
        if self.is_blank(cell):
            return None
        is_digits = str(cell).isdigit() or (isinstance(cell, Decimal) and _is_long_key(cell))
        number = self.number(cell) if self.numbered and not is_digits else None
        if self.notation == "float32" and number is not None and abs(number) < 1e38:
            number = float(str(np.float32(number)))
        if self.notation == "date" and (moment := self.date(cell)) is not None:
            cell = str(np.datetime64(round(moment * 1e6), "us")).replace("T", " ")
            return cell.removesuffix(".000000").removesuffix(" 00:00:00")
        cell = as_list(cell) if self.notation == "list" else cell
        text = spell(cell if number is None else number)
        text = tidy(text) if self.tidied else text
        if self.notation == "interval":
            return with_whole_edges(text)
        text = "0" if text == "-0" and self.has_one_zero else text
        code = text.removesuffix(".0") if self.tidied else text
        return code.zfill(self.width) if self.width and code.isdigit() else text

    def column(self, column: pd.Series, form: Form) -> tuple[Values, list[Any]]:
        """The column's values, and the distinct cells that could not be read and are blank."""
        if form == "date" and column.dtype.kind == "M" and not _is_arrow(column):
            return _to_seconds(column.to_numpy("datetime64[us]")), []
        if form == "number" and is_plain_number(column) and self.notation not in PAIR_PARTS:
            numbers = self._without_codes(column.to_numpy(np.float64, na_value=np.nan))
            with np.errstate(all="ignore"):
                return to_float32(numbers) if self.notation == "float32" else numbers, []
        if self.notation in (*PAIR_PARTS, "list"):
            column = column.astype(object).map(as_list)
        positions, cells = distinct(column)
        if form == "text" and column.dtype == object and not {0, 1}.isdisjoint(cells):
            # pandas takes True for 1, and would spell both as the one that came first.
            positions, cells = distinct(column.map(lambda c: str(c) if type(c) is bool else c))
        read: Callable[[Any], Any] = getattr(self, form)
        is_usual = form == "number" and not self.notation
        if is_usual and self.decimal != "," and (floats := bare_floats(cells)) is not None:
            return self._without_codes(np.array([*floats, math.nan]))[positions], []
        values = self._numbers(cells) if is_usual else [read(cell) for cell in cells]
        if form == "text":
            return np.array([*values, None], dtype=object)[positions], []
        unread = [cell for cell, value in zip(cells, values, strict=True) if value is None]
        return np.array([*values, None], dtype=np.float64)[positions], unread

    def units_in(self, column: pd.Series) -> list[str]:
        """The units that a column's text is written with, the commonest first."""
        if column.dtype.kind != "O" or self.notation in PAIR_PARTS:
            return []
        texts = [cell for cell in distinct(column)[1] if type(cell) is str]
        if not _BEYOND_NUMBERS.search("".join(texts)):
            return []
        marked = (text.strip() for text in texts if _BEYOND_NUMBERS.search(text))
        parsed = (parse_number(text, self.decimal or ".") for text in marked)
        units = Counter(number[1] for number in parsed if number and number[1] not in ("", "+"))
        return [unit for unit, _ in units.most_common()]

    def _numbers(self, cells: list[Any]) -> list[float | None]:
        """`number` for each cell, with a short cut for the plain ones."""
        mark = self.decimal or "."
        is_plain = PLAIN[mark].fullmatch
        values = [
            float(cell.replace(mark, "."))
            if type(cell) is str and is_plain(cell)
            else self.number(cell)
            for cell in cells
        ]
        return [math.nan if v in self.codes else v for v in values] if self.codes else values

    def _written_number(self, text: str) -> float | None:
        text = without_limit_sign(text) if self.notation == "limit" else text
        parsed = parse_number(text, self.decimal or ".")
        if parsed is not None:
            return self._in_own_unit(*parsed)
        # 12:30 alone may be hours or minutes.
        seconds = parse_duration(text) if self.units and text.count(":") != 1 else None
        return TRUTHS.get(text.casefold()) if seconds is None else self._in_own_unit(seconds, "s")

    def _in_own_unit(self, value: float, unit: str) -> float | None:
        if not unit or not self.units or unit == self.units[0]:
            return value
        converted = in_unit(value, unit, self.units[0])
        # A listed unit that the ontology lacks is another spelling of the first.
        is_synonym = unit in self.units and not (dimension_of(unit) and dimension_of(self.units[0]))
        return value if converted is None and is_synonym else converted

    def _without_codes(self, values: Floats) -> Floats:
        values = np.ascontiguousarray(values)
        blank = np.isinf(values)
        if self.codes:
            blank |= np.isin(values, self.codes)
        return np.where(blank, np.nan, values) if blank.any() else values


def spell(cell: Any) -> str:
    """A cell as text, the same whether a program held it as 5, 5.0 or "5"."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, Decimal) and _is_long_key(cell):
        return str(int(cell))
    if isinstance(cell, float | np.floating | Decimal):
        return repr(float(cell)).removesuffix(".0")
    if isinstance(cell, datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def _is_long_key(cell: Decimal) -> bool:
    """Whether it is whole and too long for a float. Databases hold keys as such decimals."""
    return 15 <= cell.adjusted() < 76 and cell == cell.to_integral_value()


def is_plain_number(column: pd.Series) -> bool:
    return column.dtype.kind in "biuf"


def _is_arrow(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.ArrowDtype)


def are_integers(values: Floats) -> bool:
    """Whether they are all whole, and small enough for a float to hold exactly."""
    return bool(((np.floor(values) == values) & (np.abs(values) < EXACT_INTEGERS)).all())


def distinct(column: pd.Series) -> tuple[Indices, list[Any]]:
    """The distinct cells, and each row's place among them: -1 for a null."""
    try:
        positions, cells = pd.factorize(column)
    except (TypeError, NotImplementedError):  # lists and dicts have no hash
        positions, cells = pd.factorize(column.astype(object).map(str, na_action="ignore"))
    return positions, cells.tolist()


def as_series(values: Values, form: Form) -> pd.Series:
    """Values in the pandas dtype of their form, whatever they hold."""
    if form == "date":
        blank = np.isnan(values)
        moments = np.rint(np.where(blank, 0, values) * 1e6).astype(np.int64).view("datetime64[us]")
        moments[blank] = np.datetime64("NaT", "us")
        return pd.Series(moments, copy=False)
    return pd.Series(values, dtype=_TEXT_DTYPE if form == "text" else np.float64, copy=False)


def _to_seconds(moments: Values) -> Floats:
    microseconds = moments.astype("datetime64[us]", copy=False).view(np.int64)
    return np.where(np.isnat(moments), np.nan, microseconds / 1e6)


def _moment_to_seconds(moment: Any) -> float:
    if isinstance(moment, pd.Period):
        moment = moment.start_time
    if isinstance(moment, pd.Timestamp):
        moment = moment.to_datetime64()
    if isinstance(moment, datetime):
        return to_seconds(moment)
    return float(_to_seconds(np.array([moment], dtype="datetime64[us]"))[0])
