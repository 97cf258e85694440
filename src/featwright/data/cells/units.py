"""Convert a cell's number from the unit that it is written in to the unit of its column."""

import re
import unicodedata
from functools import lru_cache

from featwright.data.cells.unit_table import UNIT_TABLE

_SIZES = {
    name: (dimension, float(scale), float(offset))
    for dimension, scale, offset, *names in map(str.split, UNIT_TABLE.strip().splitlines())
    for name in names
}
# Case is all that tells a milliwatt from a megawatt, or a megabit from a megabyte.
_CASE_MATTERS = re.compile(r"m[A-Z].*|M[glms]|[kKMG]b")


def unit_key(unit: str) -> str:
    """The same for two spellings of one unit, such as "Month" and "months"."""
    is_symbol = len(unit) < 3 or _CASE_MATTERS.fullmatch(unit)
    return unit if is_symbol else unit.casefold().removesuffix("s")


@lru_cache(maxsize=1024)
def _size_of(unit: str) -> tuple[str, float, float] | None:
    text = re.sub(r"[.^]", "", unicodedata.normalize("NFKC", unit))
    if text in _SIZES or _CASE_MATTERS.fullmatch(text):
        return _SIZES.get(text)
    return _SIZES.get(text.casefold()) or _SIZES.get(unit_key(text))


def dimension_of(unit: str) -> str | None:
    """None for a unit that the ontology lacks. Each currency has its own, such as "money:EUR"."""
    size = _size_of(unit)
    return size[0] if size else None


def is_currency(unit: str) -> bool:
    return str(dimension_of(unit)).startswith("money")


def in_unit(value: float, unit: str, wanted: str) -> float | None:
    """The value in the wanted unit, or None where there is no fixed rate between the two.

    >>> in_unit(10, "lbs", "kg"), in_unit(212, "°F", "°C"), in_unit(10, "€", "$")
    (4.5359237, 100.0, None)
    """
    if unit_key(unit) == unit_key(wanted):
        return value
    source, target = _size_of(unit), _size_of(wanted)
    if not (source and target and source[0] == target[0]):
        return None
    if source == target:
        return value
    converted = (value * source[1] + source[2] - target[2]) / target[1]
    # Without the noise of the arithmetic, 600 s are the same key as 10 min.
    return round(converted, 9) + 0.0 if source[2] or target[2] else float(f"{converted:.14g}")
