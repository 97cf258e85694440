"""Numbers in the rarer notations. SQL reads their commonest spellings, and stops at any other."""

from typing import Protocol

from featwright.data import ColumnSpec
from featwright.data.cells.notations import DURATIONS, FLOAT32_SPLIT, LIMIT_SIGNS, PAIR_PARTS
from featwright.data.cells.reading import BLANKS
from featwright.engines.sql.spelling import Speller


class StepMaker(Protocol):
    speller: Speller

    def add(self, sql: str) -> str: ...


def float32_sql(steps: StepMaker, number: str) -> str:
    scaled = steps.add(f"{number} * {steps.speller.literal(FLOAT32_SPLIT)}")
    return steps.add(f"{scaled} - ({scaled} - {number})")


class NotatedNumber:
    """`read` gives the step that holds the column `x` as a float."""

    def __init__(self, steps: StepMaker, x: str, spec: ColumnSpec) -> None:
        self._steps, self._spec, self._speller = steps, spec, steps.speller
        raw = steps.add(f"TRIM({self._speller.dialect.text.format(x=x)})")
        blank = f"LOWER({raw}) IN ({self._speller.literals(BLANKS)})"
        if spec.reading.missing:
            blank += f" OR {raw} IN ({self._speller.literals(spec.reading.missing)})"
        self._text = steps.add(f"CASE WHEN {blank} THEN NULL ELSE {raw} END")

    def read(self) -> str:
        notation = self._spec.reading.notation
        if notation in DURATIONS:
            return self._duration()
        if notation in PAIR_PARTS:
            return self._coordinate(PAIR_PARTS.index(notation))
        text = self._text
        if notation == "limit":
            text = self._step(f"LTRIM({text}, '{LIMIT_SIGNS}')")
        return self._number(text, "numbers")

    def _duration(self) -> str:
        """Seconds, or days and a clock as pandas writes them and databases print an interval."""
        wanted, text = "numbers of seconds, or text such as 1:23:45", self._text
        plain = f"REPLACE(REPLACE(REPLACE({text}, ',', 'x'), 'days', 'day'), 'dayx', 'day')"
        plain = self._step(plain)
        dated = self._step(
            f"CASE WHEN {plain} LIKE '% day' THEN {plain} || ' 0' WHEN {plain} LIKE '% day %:%' "
            f"THEN {plain} ELSE '0 day ' || {plain} END"
        )
        days, clock = self._split(dated, " day ")
        is_short = self._spec.reading.notation == "duration in minutes"
        in_minutes = f"{plain} NOT LIKE '% day%'" + ("" if is_short else f" AND {clock} LIKE '%.%'")
        full = self._step(
            f"CASE WHEN {clock} LIKE '%:%:%' THEN {clock} WHEN {clock} NOT LIKE '%:%' "
            f"THEN '0:0:' || {clock} WHEN {in_minutes} THEN '0:' || {clock} "
            f"ELSE {clock} || ':0' END"
        )
        hours, rest = self._split(full, ":")
        parts = [self._number(part, wanted) for part in (days, hours, *self._split(rest, ":"))]
        size = "ABS({1}) * 3600 + ABS({2}) * 60 + ABS({3})".format(*parts)
        sign = f"CASE WHEN {clock} LIKE '-%' THEN -1 ELSE 1 END"
        return self._step(f"{parts[0]} * 86400 + {sign} * ({size})")

    def _coordinate(self, place: int) -> str:
        """Both must be bare numbers, since a letter such as W may say that they are swapped."""
        bare = self._step(f"RTRIM(LTRIM({self._text}, '(['), ')]')")
        parts = self._split(bare, ",")
        numbers = [self._number(part, "text such as 40.71, -74.01") for part in parts]
        return self._step(f"{numbers[place]} + 0 * {numbers[1 - place]}")

    def _split(self, text: str, mark: str) -> tuple[str, str]:
        at = self._step(f"STRPOS({text} || '{mark}', '{mark}')")
        before = self._step(f"TRIM(SUBSTRING({text}, 1, {at} - 1))")
        return before, self._step(f"TRIM(SUBSTRING({text}, {at} + {len(mark)}))")

    def _number(self, text: str, wanted: str) -> str:
        dialect, has_commas = self._speller.dialect, self._spec.reading.decimal == ","
        if has_commas:  # a point may then part thousands, so it is refused
            text = self._step(f"REPLACE(REPLACE({text}, '.', 'x'), ',', '.')")
        odd = f"LTRIM({text}, '0123456789.+-eE') <> '' OR LTRIM({text}, '.+-eE') = ''"
        refusals = [self._speller.condition(odd), *filter(None, [dialect.not_number])]
        refused = " OR ".join(f"({each.replace('{x}', text)})" for each in refusals)
        failure = self._speller.failure(
            self._text, self._spec.cells_from, wanted, "DOUBLE PRECISION"
        )
        number = dialect.number.format(x=text)
        return self._steps.add(f"CASE WHEN {refused} THEN {failure} ELSE {number} END")

    def _step(self, duckdb_sql: str) -> str:
        return self._steps.add(self._speller.translate(duckdb_sql))
