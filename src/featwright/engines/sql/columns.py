"""Read a table's columns in SQL as `Reading` reads them in Python, whatever their SQL types.

SQL reads the commonest spellings of each notation, and stops the query at any other.
"""

from collections.abc import Sequence

from featwright.data import ColumnSpec
from featwright.data.cells.dates import UNIX_LIMIT, UNIX_SCALES
from featwright.data.cells.notations import (
    DURATIONS,
    FLOAT32_SPLIT,
    LIMIT_SIGNS,
    LOOSE_DATES,
    PAIR_PARTS,
    WHOLE_EDGES,
    YEAR_MONTH,
    YEAR_MONTH_DAY,
)
from featwright.data.cells.reading import BLANKS
from featwright.data.links import Key, Link
from featwright.engines.sql.steps import Steps
from featwright.engines.sql.translator import Translator
from featwright.formulas import LARGEST, sql_number
from featwright.kinds import Kind

_DIGITS = "0123456789"
_TRUE = "'1', '1.0', '1.00', 't', 'true', 'y', 'yes'"
_FALSE = "'0', '0.0', '0.00', 'f', 'false', 'n', 'no'"
# The spaces beyond Latin-1 that Python trims. Spark's CHR does not reach them.
_WIDE_SPACES = "".join(map(chr, [0x1680, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000]))


def read_column(spec: ColumnSpec, steps: Steps, largest: float = LARGEST) -> str:
    """Add the steps that read a column of `t`. A number beyond `largest` becomes null."""
    if spec.kind is Kind.EMPTY:
        return steps.add(steps.translator.as_float("NULL"))
    x = steps.translator.column(spec.cells_from)
    match spec.form:
        case "number":
            return _number(x, spec, steps, largest)
        case "boolean":
            return _boolean(x, steps)
        case "date":
            return steps.add(_timestamp(x, spec, steps.translator))
    return _text(x, spec, steps)


def time_sql(spec: ColumnSpec, translator: Translator) -> str:
    """Read a time as a number, in one expression of `t` that a join can use."""
    x = translator.column(spec.name)
    if spec.kind is not Kind.DATE:
        return translator.dialect.number.format(x=x)
    timestamp = f"({_timestamp(x, spec, translator)})"
    return translator.as_float(translator.translate("EPOCH(_fw_x)", x=timestamp))


def key_sql(column: str, key: Key, translator: Translator) -> str:
    """Read one side of a key, in one expression of `t` that a join can use."""
    x = translator.column(column)
    if key.form == "number":
        return x
    # A timestamp at midnight is the same key as its date.
    midnight = f"CASE WHEN {translator.dialect.is_text.format(x=x)} THEN '' ELSE ' 00:00:00' END"
    trimmed = f"REPLACE({_trimmed(x, translator)}, {midnight}, '')"
    text = f"NULLIF({_tidied(trimmed, x, column, translator)}, '')"
    if key.form == "text":
        return text
    # 007 and 7.00 are both 7, and 0 is the empty text. SQLite cannot parse much deeper calls.
    digits = (
        f"CASE WHEN LTRIM(_fw_x, '{_DIGITS}') = '' THEN LTRIM(_fw_x, '0') "
        f"WHEN RTRIM(LTRIM(_fw_x, '{_DIGITS}'), '0') = '.' AND _fw_x NOT LIKE '.%' "
        "THEN RTRIM(TRIM(_fw_x, '0'), '.') ELSE _fw_x END"
    )
    return translator.translate(digits, x=text)


def is_single_sql(link: Link, keys: Sequence[str], translator: Translator) -> str:
    """Write a condition for HAVING that stops the query where a lookup's key has come to repeat."""
    is_repeated = " AND ".join(["COUNT(*) > 1", *(f"{key} IS NOT NULL" for key in keys)])
    names = ", ".join(key.ours for key in link.keys)
    failure = translator.failure(
        f"MAX({keys[0]})", f"{names} of {link.name}", "each key only once", "INTEGER"
    )
    return f"CASE WHEN {is_repeated} THEN {failure} ELSE 1 END = 1"


def needed_type(spec: ColumnSpec) -> str:
    """Say what a database must hold, if the column was spelt at fit in a way that SQL refuses."""
    reading = spec.reading
    if reading.notation == "list":
        return "text such as ['a', 'b'], not a list"
    if spec.form == "date" or reading.notation == "date":
        is_unread = reading.dayfirst is not None or reading.notation in (*LOOSE_DATES, "bytes")
        return "a date or a timestamp" if is_unread else ""
    if spec.form != "number" and not reading.numbered:
        return ""
    if reading.units and reading.notation not in DURATIONS:
        return f"a number, not text with {reading.units[0]!r}"
    if reading.decimal == "," and not reading.notation:
        return "a number, not text with decimal commas"
    return "a number, not bytes" if reading.notation == "bytes" else ""


def _number(x: str, spec: ColumnSpec, steps: Steps, largest: float) -> str:
    translator, reading = steps.translator, spec.reading
    if reading.notation in ("", "float32"):
        raw = steps.add(_plain_number(x, spec, translator))
    else:
        raw = _NotatedNumber(x, spec, steps).read()
    known = f" AND {raw} NOT IN ({translator.literals(reading.codes)})" if reading.codes else ""
    number = steps.add(f"CASE WHEN ABS({raw}) <= {largest}{known} THEN {raw} END")
    if reading.notation != "float32":
        return number
    scaled = steps.add(f"{number} * {sql_number(FLOAT32_SPLIT)}")
    return steps.add(f"{scaled} - ({scaled} - {number})")


def _plain_number(x: str, spec: ColumnSpec, translator: Translator) -> str:
    dialect = translator.dialect
    number = dialect.number.format(x=x)
    # Where the decimal mark was a comma, even text that casts is misread: 1.250 is 1250.
    refused = dialect.is_text if spec.reading.decimal == "," else dialect.not_number
    if not refused:
        return number
    failure = translator.failure(x, spec.cells_from, "numbers", "DOUBLE PRECISION")
    return f"CASE WHEN {refused.format(x=x)} THEN {failure} ELSE {number} END"


class _NotatedNumber:
    """Reads a number that is written as a duration, a coordinate of a pair, or a limit."""

    def __init__(self, x: str, spec: ColumnSpec, steps: Steps) -> None:
        self._spec, self._steps, self._step = spec, steps, steps.step
        literals = steps.translator.literals
        raw = steps.add(f"TRIM({steps.dialect.text.format(x=x)})")
        blank = f"LOWER({raw}) IN ({literals(BLANKS)})"
        if spec.reading.missing:
            blank += f" OR {raw} IN ({literals(spec.reading.missing)})"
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
        """Read seconds, or days and a clock as pandas and databases print an interval."""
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
        # Both must be bare numbers, since a letter such as W may say that they are swapped.
        bare = self._step(f"RTRIM(LTRIM({self._text}, '(['), ')]')")
        parts = self._split(bare, ",")
        numbers = [self._number(part, "text such as 40.71, -74.01") for part in parts]
        return self._step(f"{numbers[place]} + 0 * {numbers[1 - place]}")

    def _split(self, text: str, mark: str) -> tuple[str, str]:
        at = self._step(f"STRPOS({text} || '{mark}', '{mark}')")
        before = self._step(f"TRIM(SUBSTRING({text}, 1, {at} - 1))")
        return before, self._step(f"TRIM(SUBSTRING({text}, {at} + {len(mark)}))")

    def _number(self, text: str, wanted: str) -> str:
        translator, dialect = self._steps.translator, self._steps.dialect
        if self._spec.reading.decimal == ",":  # a point may then part thousands, so it is refused
            text = self._step(f"REPLACE(REPLACE({text}, '.', 'x'), ',', '.')")
        odd = f"LTRIM({text}, '{_DIGITS}.+-eE') <> '' OR LTRIM({text}, '.+-eE') = ''"
        refused = f"({translator.condition(odd)})"
        if dialect.not_number:
            refused += f" OR ({dialect.not_number.format(x=text)})"
        failure = translator.failure(self._text, self._spec.cells_from, wanted, "DOUBLE PRECISION")
        number = dialect.number.format(x=text)
        return self._steps.add(f"CASE WHEN {refused} THEN {failure} ELSE {number} END")


def _boolean(x: str, steps: Steps) -> str:
    word = steps.add(f"LOWER({_trimmed(x, steps.translator)})")
    sql = f"CASE WHEN {word} IN ({_TRUE}) THEN 1 WHEN {word} IN ({_FALSE}) THEN 0 END"
    return steps.add(steps.translator.as_float(sql))


def _timestamp(x: str, spec: ColumnSpec, translator: Translator) -> str:
    """Read a date. Text must be in ISO order, since a database silently guesses at 03/04/2024."""
    dialect = translator.dialect
    text = dialect.iso_text.format(x=x) or translator.cast(x, "TEXT")
    is_unix, codes = spec.reading.notation in UNIX_SCALES, spec.reading.missing
    example = {YEAR_MONTH: "202311", YEAR_MONTH_DAY: "20231130"}.get(spec.reading.notation, "")
    is_month = spec.reading.notation == YEAR_MONTH
    spelling = f"{'months' if is_month else 'days'} such as {example}, " if example else ""
    digits = "Unix times, " if is_unix else spelling
    wanted = f"{digits}dates or ISO text"
    failure = translator.failure(x, spec.cells_from, wanted, dialect.timestamp)
    # No database lets a column of numbers be cast to a date, even in a branch never taken.
    date = dialect.date.format(x=text if digits else x)
    # Some databases pass over a zone's name, or the PM after a time.
    is_wordless = _has_only(f"REPLACE({text}, 'UTC', '')", f"{_DIGITS}-:.+ TZ", translator)
    cases = []
    if codes:
        cases.append(f"WHEN {text} IN ({translator.literals(codes)}) THEN NULL")
    if dialect.is_moment and not digits:
        cases.append(f"WHEN {dialect.is_moment.format(x=x)} THEN CAST({x} AS TIMESTAMP)")
    cases.append(
        f"WHEN {text} LIKE '____-__-__%' AND {is_wordless} THEN COALESCE({date}, {failure})"
    )
    if example:
        day = "'-01'" if is_month else "'-' || SUBSTR(_fw_x, 7, 2)"
        first = translator.translate(
            f"SUBSTR(_fw_x, 1, 4) || '-' || SUBSTR(_fw_x, 5, 2) || {day}", x=text
        )
        # A column of floats gives 202311.0 as its text.
        places = "_" * len(example)
        is_spelt = f"({text} LIKE '{places}' OR {text} LIKE '{places}.0')"
        is_spelt += f" AND {_has_only(text, f'{_DIGITS}.', translator)}"
        cases.append(
            f"WHEN {is_spelt} THEN COALESCE({dialect.date.format(x=f'({first})')}, {failure})"
        )
    if is_unix:
        cases.append(_unix_case(text, UNIX_SCALES[spec.reading.notation], failure, translator))
    return f"CASE {' '.join(cases)} WHEN {text} <> '' THEN {failure} END"


def _unix_case(text: str, scale: float, failure: str, translator: Translator) -> str:
    count = translator.dialect.number.format(x=text)
    microseconds = f"CAST(ROUND(_fw_x / {sql_number(scale)} * 1e6) AS BIGINT)"
    moment = translator.translate(f"MAKE_TIMESTAMP({microseconds})", x=count)
    return (
        f"WHEN {text} <> '' AND {_has_only(text, f'{_DIGITS}.+-eE', translator)} "
        f"THEN CASE WHEN ABS({count}) < {sql_number(UNIX_LIMIT * scale)} "
        f"THEN {moment} ELSE {failure} END"
    )


def _has_only(text: str, characters: str, translator: Translator) -> str:
    return translator.condition(f"LTRIM(_fw_x, '{characters}') = ''", x=text)


def _text(x: str, spec: ColumnSpec, steps: Steps) -> str:
    """Read text or categories, spelt as `Reading.text` spells them."""
    translator, reading = steps.translator, spec.reading
    text = steps.add(_trimmed(x, translator))
    blank = f"LOWER({text}) IN ({translator.literals(BLANKS)})"
    if reading.words:
        blank += f" AND {text} NOT IN ({translator.literals(reading.words)})"
    if reading.missing:
        blank += f" OR {text} IN ({translator.literals(reading.missing)})"
    is_text = steps.add(f"CASE WHEN {steps.dialect.is_text.format(x=x)} THEN 1 ELSE 0 END")
    cases = "".join(
        f" WHEN {translator.condition(condition)} THEN {result}"
        for condition, result in _spellings(text, f"{is_text} = 1", spec, translator)
    )
    spelt = steps.add(f"CASE WHEN {blank} THEN NULL{cases} ELSE {text} END")
    if reading.tidied:
        spelt = _tidied(spelt, spelt, spec.cells_from, translator)
    if reading.notation == "interval":
        for long, short in WHOLE_EDGES:
            spelt = f"REPLACE({spelt}, '{long}', '{short}')"
    spelt = steps.add(spelt)
    if reading.has_one_zero:
        spelt = steps.add(f"CASE WHEN {spelt} = '-0' THEN '0' ELSE {spelt} END")
    if (width := reading.width) < 2:
        return spelt
    return steps.step(
        f"CASE WHEN LENGTH({spelt}) < {width} AND LTRIM({spelt}, '{_DIGITS}') = '' "
        f"THEN SUBSTRING('{'0' * width}' || {spelt}, LENGTH({spelt}) + 1) ELSE {spelt} END"
    )


def _spellings(
    x: str, is_text: str, spec: ColumnSpec, translator: Translator
) -> list[tuple[str, str]]:
    """List how a category is respelt: conditions in DuckDB's dialect, each with its result."""
    reading, sql = spec.reading, translator.translate
    wanted = "numbers" if reading.numbered else "dates" if reading.notation == "date" else "text"
    failure = translator.failure_as_text(x, spec.cells_from, wanted)
    moment = f"REPLACE(REPLACE({x}, 'T', ' '), ' 00:00:00', '')"
    dates = [
        (f"{moment} LIKE '____-__-__' OR {moment} LIKE '____-__-__ __:__:__'", sql(moment)),
        (f"{x} LIKE '____-__-__%'" if wanted == "text" else f"{x} IS NOT NULL", failure),
    ]
    if wanted == "dates":
        return dates
    digits = f"LTRIM({x}, '-')"
    fraction = (
        f"LTRIM({digits}, '{_DIGITS}') LIKE '.%' AND {x} NOT LIKE '%.%.%' "
        f"AND LTRIM({digits}, '.{_DIGITS}') = '' AND {digits} NOT LIKE '.%' "
        f"AND ({digits} LIKE '0.%' OR {digits} NOT LIKE '0%')",
        sql(f"RTRIM(RTRIM({x}, '0'), '.')"),
    )
    if wanted == "numbers":
        starts = "".join(sorted({*_DIGITS, *"+-.,(", *(unit[:1] for unit in reading.units)}))
        refused = [(f"{is_text} AND {x} LIKE '%.%'", failure)] if reading.decimal == "," else []
        if reading.notation == "float32":  # 0.10000000149 is the category 0.1, which SQL cannot see
            significant = f"LTRIM(REPLACE({digits}, '.', ''), '0')"
            too_long = translator.failure_as_text(x, spec.cells_from, "numbers of up to 9 digits")
            refused.append((f"{fraction[0]} AND LENGTH(RTRIM({significant}, '0')) > 9", too_long))
        return [
            *refused,
            (f"LOWER({x}) = 'true'", "'1'"),
            (f"LOWER({x}) = 'false'", "'0'"),
            fraction,
            (f"LTRIM({digits}, '{_DIGITS}') = ''", x),
            (f"{x} LIKE '%e+15'", failure),  # so in PostgreSQL, but all digits in Python
            (f"NOT {is_text} AND {x} LIKE '%e%' AND {x} NOT LIKE '%.0e%' AND {x} = LOWER({x})", x),
            (f"LTRIM({x}, '{starts.replace(chr(39), '')}') <> {x}", failure),
        ]
    saved_as_float = (
        f"{x} LIKE '_%.0' AND LTRIM({x}, '{_DIGITS}') = '.0'",
        sql(f"SUBSTRING({x}, 1, LENGTH({x}) - 2)"),
    )
    return [
        *([saved_as_float] if reading.tidied and reading.width else []),
        (is_text, x),
        (f"{x} = 'true'", "'True'"),
        (f"{x} = 'false'", "'False'"),
        fraction,
        *dates,
    ]


def _trimmed(x: str, translator: Translator) -> str:
    """Cast a column to text, and trim the spaces that Python would."""
    dialect = translator.dialect
    text = dialect.text.format(x=x)
    codes = (f"CHR({code})" for code in (9, 10, 11, 12, 13, 160))
    spaces = " || ".join([f"' {_WIDE_SPACES}'", *codes])
    trimmed = translator.translate(f"TRIM(_fw_x, {spaces})", x=text)
    if not dialect.is_bare:
        return trimmed
    return f"CASE WHEN {dialect.is_bare.format(x=text)} THEN {text} ELSE {trimmed} END"


def _tidied(text: str, cell: str, column: str, translator: Translator) -> str:
    """Do what `tidy` does. A dialect that cannot compose accents stops if `cell` needs that."""
    dialect = translator.dialect
    plain = translator.translate("REPLACE(_fw_x, CHR(160), ' ')", x=text)
    if dialect.composed:
        return dialect.composed.format(x=plain)
    failure = translator.failure_as_text(cell, column, "text with its accents composed (NFC)")
    has_marks = dialect.has_marks.format(x=translator.cast(cell, "TEXT"))
    return f"CASE WHEN {has_marks} THEN {failure} ELSE {plain} END"
