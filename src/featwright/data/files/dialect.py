"""How a text file parts and quotes its cells.

The sniffers of DuckDB and of the csv module take decimal commas for separators and apostrophes for
quotes, and CleverCSV splits a lone column at its spaces. So the csv module parses the first lines
in each way instead, and the evenest rows win.
"""

import csv
import re
from collections import Counter
from collections.abc import Container, Iterator
from itertools import islice, product
from typing import Any, TypeAlias

from featwright.data.names import fold

# In the keywords that the csv module and pandas share.
Dialect: TypeAlias = dict[str, Any]

# Cells hold commas far more often than the others, so those win a tie.
_SEPARATORS = ";\t|,"
_SAMPLE_LINES = 500
_ONE_COLUMN_OF_DECIMAL_COMMAS = re.compile(r"[^,\n]+(?:\n+-?\d+(?:,\d+)?)+\n*")


def find_dialect(head: list[str], separator: str | None, known: Container[str]) -> Dialect:
    """`known` are the folded names of a plan's columns, which the right separator sets apart."""
    csv.field_size_limit(max(csv.field_size_limit(), sum(map(len, head))))
    stated = re.fullmatch(r'"?sep=([^"\n])"?\n', head[0])
    lines = [line for line in head[bool(stated) :] if line.strip()][:_SAMPLE_LINES] or head
    sample, given = "".join(lines), separator or (stated and stated[1])
    if not given and _ONE_COLUMN_OF_DECIMAL_COMMAS.fullmatch(sample):
        given = "\t"
    gaps = given or [gap for gap in _SEPARATORS if gap in sample or gap == ","]
    ways = [way for gap in gaps for way in _ways(gap, sample)]
    best = max(ways, key=lambda way: _merit(lines, way, known))
    is_open = not given and best["delimiter"] not in sample and fold(lines[0]) not in known
    if is_open and _is_aligned(lines):
        return {**best, "delimiter": " ", "skipinitialspace": True}
    return best


def _ways(gap: str, sample: str) -> Iterator[Dialect]:
    """The standard way comes first."""
    spaces = [True] if gap == " " else [False, True] if f'{gap} "' in sample else [False]
    escapes = [None, "\\"] if '\\"' in sample and gap != "\\" else [None]
    quotes = "\"'" if "'" in sample and '"' not in sample and gap != "'" else '"'
    for way in product([gap], quotes, escapes, spaces):
        keywords = ("delimiter", "quotechar", "escapechar", "skipinitialspace")
        yield dict(zip(keywords, way, strict=True))


def _merit(lines: list[str], way: Dialect, known: Container[str]) -> tuple[float, ...]:
    rows = list(csv.reader(lines, **way))
    if way["quotechar"] == "'" and len(rows) < len(lines):
        return (-1,)  # an apostrophe opened a cell, and a later line's closed it
    named = max(sum(fold(cell) in known for cell in set(row)) for row in islice(rows, 60))
    widths = Counter(len(row) for row in rows if len(row) > 1)
    even = max(widths.values(), default=0) / len(rows)
    is_table = even > 0.5 or len(rows[0]) > 1
    quote = way["quotechar"]
    is_quoted = any(cell[:1] == quote == cell[-1:] for cell in re.split(r"[;\t|,] ?|\n", lines[0]))
    return (
        named,
        even if is_table else 0,
        is_table or way["delimiter"] == ",",
        _is_well_formed(lines, way),
        is_quoted,
        -sum(cell.startswith(' "') for row in rows for cell in row),
    )


def _is_well_formed(lines: list[str], way: Dialect) -> bool:
    try:
        return bool(list(csv.reader(lines, strict=True, **way)))
    except csv.Error:
        return False


def _is_aligned(lines: list[str]) -> bool:
    """Whether spaces alone part the lines into the same number of cells."""
    rows = csv.reader(map(str.strip, lines), delimiter=" ", skipinitialspace=True)
    header, *body = map(len, rows)
    return header > 1 and {*body} in ({header}, {header + 1})
