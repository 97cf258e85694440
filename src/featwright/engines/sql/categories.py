"""A column of text or categories, spelt as `Reading.text` spells it, whatever its SQL type."""

from featwright.data import ColumnSpec
from featwright.data.cells.notations import WHOLE_EDGES
from featwright.data.cells.reading import BLANKS
from featwright.engines.sql.cells import StepMaker
from featwright.engines.sql.spelling import Speller

_DIGITS = "0123456789"
# The spaces beyond Latin-1 that Python trims. Spark's CHR does not reach them.
_WIDE_SPACES = "".join(map(chr, [0x1680, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000]))


def trimmed_sql(text: str, speller: Speller) -> str:
    codes = (f"CHR({code})" for code in (9, 10, 11, 12, 13, 160))
    spaces = " || ".join([f"' {_WIDE_SPACES}'", *codes])
    trimmed = speller.translate(f"TRIM(_fw_text, {spaces})")
    if is_bare := speller.dialect.is_bare.format(x="_fw_text"):
        trimmed = f"CASE WHEN {is_bare} THEN _fw_text ELSE {trimmed} END"
    return trimmed.replace("_fw_text", text)


def tidied_sql(text: str, column: str, speller: Speller) -> str:
    """What `tidy` does. A dialect that cannot compose accents stops at one that is apart."""
    dialect = speller.dialect
    plain = speller.translate("REPLACE(_fw_text, CHR(160), ' ')").replace("_fw_text", text)
    if dialect.composed:
        return dialect.composed.format(x=plain)
    failure = speller.failure_as_text(text, column, "text with its accents composed (NFC)")
    return f"CASE WHEN {dialect.has_marks.format(x=text)} THEN {failure} ELSE {plain} END"


def text_sql(steps: StepMaker, x: str, spec: ColumnSpec) -> str:
    speller, reading = steps.speller, spec.reading
    text = steps.add(trimmed_sql(speller.dialect.text.format(x=x), speller))
    blank = f"LOWER({text}) IN ({speller.literals(BLANKS)})"
    blank += f" AND {text} NOT IN ({speller.literals(reading.words)})" if reading.words else ""
    blank += f" OR {text} IN ({speller.literals(reading.missing)})" if reading.missing else ""
    is_text = steps.add(f"CASE WHEN {speller.dialect.is_text.format(x=x)} THEN 1 ELSE 0 END")
    cases = "".join(
        f" WHEN {speller.condition(condition)} THEN {result}"
        for condition, result in _spellings(text, f"{is_text} = 1", spec, speller)
    )
    spelt = steps.add(f"CASE WHEN {blank} THEN NULL{cases} ELSE {text} END")
    spelt = tidied_sql(spelt, spec.cells_from, speller) if reading.tidied else spelt
    for long, short in WHOLE_EDGES if reading.notation == "interval" else ():
        spelt = f"REPLACE({spelt}, '{long}', '{short}')"
    spelt = steps.add(spelt)
    if reading.has_one_zero:
        spelt = steps.add(f"CASE WHEN {spelt} = '-0' THEN '0' ELSE {spelt} END")
    if reading.width < 2:
        return spelt
    width = reading.width
    padded = (
        f"CASE WHEN LENGTH({spelt}) < {width} AND LTRIM({spelt}, '{_DIGITS}') = '' "
        f"THEN SUBSTRING('{'0' * width}' || {spelt}, LENGTH({spelt}) + 1) ELSE {spelt} END"
    )
    return steps.add(speller.translate(padded))


def _spellings(x: str, is_text: str, spec: ColumnSpec, speller: Speller) -> list[tuple[str, str]]:
    """Conditions in DuckDB's dialect, each with its result. The first that holds decides."""
    reading, sql = spec.reading, speller.translate
    wanted = "numbers" if reading.numbered else "dates" if reading.notation == "date" else "text"
    failure = speller.failure_as_text(x, spec.cells_from, wanted)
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
        return [
            *([(f"{is_text} AND {x} LIKE '%.%'", failure)] if reading.decimal == "," else []),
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
