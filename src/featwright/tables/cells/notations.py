"""The rarer ways to write a cell. A column has at most one, which is chosen at fit.

A column with none is read by the usual rules alone, so a plan's values never change when a
notation is added here.
"""

import json
import re
import unicodedata
from typing import Any, TypeVar

import numpy as np

from featwright.kinds import Floats
from featwright.tables.cells.loose_dates import UNIX_SCALES
from featwright.tables.cells.pairs import PAIR_PARTS

_Numbers = TypeVar("_Numbers", float, Floats)

DURATIONS = ("duration", "duration in minutes")
LOOSE_DATES = ("loose date", "year first")
NOTATIONS = (
    *(*DURATIONS, "limit", "bytes", "float32", *PAIR_PARTS),
    *(*LOOSE_DATES, *UNIX_SCALES, "interval", "list", "date"),
)
LIMIT_SIGNS = "<>=≤≥ "
WHOLE_EDGES = ((".0,", ","), (".0]", "]"), (".0)", ")"))
# Multiplying by this and subtracting leaves the 24 leading bits of a float (Veltkamp's split).
FLOAT32_SPLIT = 2.0**29 + 1
_UNDETECTED = re.compile(r"<\s*(?:lod|loq|lloq|m?dl)|bdl|not detected", re.IGNORECASE)
_PRINTED_BYTES = re.compile(r"b'([^'\\]*)'|bytearray\(b'([^'\\]*)'\)")


def without_limit_sign(text: str) -> str:
    """A result that lay beyond what could be measured, as that limit.

    >>> without_limit_sign("< 0.5"), without_limit_sign("<LOD")
    ('0.5', '0')
    """
    return "0" if _UNDETECTED.fullmatch(text) else text.lstrip(LIMIT_SIGNS)


def decoded(cell: Any) -> Any:
    """Bytes as their text, also where a program printed them as b'1.5'."""
    if isinstance(cell, bytes | bytearray):
        return cell.decode(errors="replace")
    printed = isinstance(cell, str) and _PRINTED_BYTES.fullmatch(cell)
    return "".join(printed.groups("")) if printed else cell


def as_list(cell: Any) -> Any:
    """Python, NumPy, Arrow and JSON each hold a list in their own way, and print it so."""
    if isinstance(cell, str) and cell.startswith('["'):
        try:
            return json.loads(cell)
        except (ValueError, RecursionError):
            return cell
    if isinstance(cell, set | frozenset):
        return sorted(cell, key=str)
    if isinstance(cell, np.ndarray):
        return cell.tolist()
    return list(cell) if isinstance(cell, tuple) else cell


def tidy(text: str) -> str:
    """The same text whether accents were saved apart, as macOS does, or spaces as no-break."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")


def with_whole_edges(text: str) -> str:
    """pandas spells (5, 10] as (5.0, 10.0] in a column that has a blank."""
    for long, short in WHOLE_EDGES:
        text = text.replace(long, short)
    return text


def to_float32(values: _Numbers) -> _Numbers:
    """Rounded by plain arithmetic, which a database with no 32-bit floats can repeat."""
    scaled = values * FLOAT32_SPLIT
    return scaled - (scaled - values)
