"""Find the table within a grid: below any title, under its header, above any total."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from featwright.data.cells.checks import TELLING_ROWS
from featwright.data.cells.dates import could_be_date
from featwright.data.cells.notations import could_be_number, parse_number
from featwright.data.cells.reading import BLANKS, TRUTHS, spell
from featwright.data.cells.units import dimension_of
from featwright.data.files.table_file import ReadOptions, TableFile
from featwright.data.limits import check_width
from featwright.data.names import fold, numbered_repeats
from featwright.errors import InputError

Row: TypeAlias = list[str]

_HEAD_ROWS, FOOTER_ROWS = 100, 10
_TOTAL = re.compile(
    r"((grand |sub-?)?tota(le?s?|al|ux)|sum(a|me)?|(ins)?gesamt(summe|ergebnis)?)( \(.*\))?:?",
    re.IGNORECASE,
)
_REMARK = re.compile(r"(```|# |\(\d+ rows?|(source|notes?|exported|generated)\b.*[: ]).*", re.I)
_UNIT = re.compile(r"[\[(].*[\])]|\S*/\S*|.{0,5}|-+")
_DASHES = re.compile(r"-*|\[-\]")
_EMPTY_ROWS = "rows in which every cell is empty are left out"
_NUMBERED = re.compile(r"(x|v|c|col|column|var|field)[ _]?\d+", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    names: list[str]
    header: int | None
    """The row that names the columns, if there is one."""
    start: int
    """The first row of data, counting from 0."""


def find_layout(grid: Sequence[Sequence[Any]], options: ReadOptions, file: TableFile) -> Layout:
    """Find the header and the first row of data, and note on the file what was decided."""
    header, width = options.header, max(map(len, grid))
    check_width(width)
    wanted = header if isinstance(header, int) else 0
    rows = [[*map(spell, row), *[""] * (width - len(row))] for row in grid[: _HEAD_ROWS + wanted]]
    if wanted > len(rows):
        raise InputError(f"{file.label} has no row {header} to take as its header.")
    if not any(map(any, rows)):
        raise InputError(f"{file.label} has no table in its first {len(rows)} rows.")
    if header == "auto" and options.known and (place := _known_header(rows, options.known)):
        at, start = place
        _explain_subheader(at, start, file)
    elif header == "auto":
        at, start = _find_header(rows)
        _explain(at, start, rows, file)
    else:
        at, start = wanted - 1 if wanted else None, wanted
    titles = [""] * width if at is None else rows[at]
    blank = "x{}" if at is None else "Unnamed: {}"
    names = numbered_repeats(title or blank.format(i) for i, title in enumerate(titles))
    file.unnamed = {name for name, title in zip(names, titles, strict=True) if not title}
    saved = () if at is None else zip(names, grid[at], strict=False)
    file.titles = {name: title for name, title in saved if isinstance(title, str)}
    if at is not None and start > at + 1 and _is_labels(rows[at + 1]):
        file.labels = dict(zip(names, rows[at + 1], strict=True))
    return Layout(names, at, start)


def _known_header(rows: list[Row], known: frozenset[str]) -> tuple[int | None, int] | None:
    """The row that names a plan's columns, and the first row of data."""
    merits = [(len(known.intersection(map(fold, row))), sum(map(bool, row)) > 1) for row in rows]
    at = merits.index(max(merits))
    if merits[at][0]:
        end, measured = at + 1, _measured(_body(rows[at + 1 :]))
        while end < min(len(rows) - 1, at + 4) and _describes(rows[end:], measured):
            end += 1
        return at, end
    if all(re.fullmatch(r"x\d+", name) for name in known):
        return None, next(at for at, row in enumerate(rows) if any(row))
    return None


def _find_header(rows: list[Row]) -> tuple[int | None, int]:
    """The header's row, if there is one, and the first row of data."""
    body = _body(rows)
    used, measured = sum(map(any, zip(*body, strict=True))), _measured(body)
    first = _first_full_row(rows, used)
    if not _is_header(rows[first], rows[first + 1 :], measured):
        above = rows[first - 1] if first else []
        return first - 1 if sum(map(_is_word, above)) > 1 else None, first
    at, end = first, first + 1
    while end < min(len(rows) - 1, first + 4) and _is_subheader(rows[end], measured):
        if _outranks(rows[end], rows[at]):
            at = end
        elif not _describes(rows[end:], measured):
            break
        end += 1
    return at, end


def _body(rows: list[Row]) -> list[Row]:
    """Some rows that lie well below any title."""
    body = [row for row in rows if any(row)]
    return body[len(body) // 2 :][:20]


def _measured(body: list[Row]) -> list[int]:
    """The columns of numbers and dates."""
    return [i for i, cells in enumerate(zip(*body, strict=True)) if _mostly_values(cells)]


def _describes(rows: list[Row], measured: list[int]) -> bool:
    """Whether the first of these rows gives the columns' units or labels, and is no data."""
    row, *below = rows
    if not _is_subheader(row, measured):
        return False
    recurs = any(
        cell == other[i] for i, cell in enumerate(row) if _is_word(cell) for other in below
    )
    is_units = all(_UNIT.fullmatch(cell) or dimension_of(cell) for cell in row)
    return not recurs and (is_units or (_is_labels(row) and len(below) >= TELLING_ROWS))


def _is_labels(row: Row) -> bool:
    """Whether each cell is a text of its own, as the questions of a survey are."""
    filled = [cell for cell in row if cell]
    is_wordy = 2 * sum(not _UNIT.fullmatch(cell) for cell in filled) > len(row)
    return is_wordy and len(set(filled)) == len(filled)


def _first_full_row(rows: list[Row], used: int) -> int:
    """Find the first row that spans the table. A title has one cell, and a detail has two."""
    for at, row in enumerate(rows):
        filled = sum(map(bool, row))
        is_comment = row[0].startswith("# ") and at < len(rows) - 2
        if is_comment and (filled != used or rows[at + 1][0].startswith("# ")):
            continue
        if filled > max(2, used / 2) or filled >= max(1, used - (not row[0])):
            return at
    return next(at for at, row in enumerate(rows) if any(row))


def _is_header(row: Row, below: list[Row], measured: list[int]) -> bool:
    """Whether a row names the columns. `measured` are the columns of numbers and dates."""
    if not below or any(_is_word(row[i]) for i in measured):
        return True
    recurring = sum(any(cell == other[i] for other in below) for i, cell in enumerate(row) if cell)
    if not measured:
        return recurring < 2 or 2 * recurring <= len(row)
    # Years, or the 0, 1, 2 that pandas writes for unnamed columns.
    numbers = [int(row[i]) for i in measured if row[i].isdecimal() and len(row[i]) < 6]
    counts_up = len(numbers) > 1 and all(b == a + 1 for a, b in pairwise(numbers))
    return (
        counts_up and len(numbers) >= len(measured) - 1 and (numbers[0] == 0 or numbers[0] > 1800)
    )


def _is_subheader(row: Row, measured: list[int]) -> bool:
    """Whether a row under the header has words where the data has numbers and dates."""
    cells = [row[i] for i in measured]
    if any(row) and all(map(_DASHES.fullmatch, row)):  # a rule, or units where there are none
        return True
    words = sum(map(_is_word, cells))
    no_other_text = sum(map(bool, cells)) == sum(map(bool, row))
    has_unit = any(dimension_of(cell.strip("[()]")) for cell in cells)
    needed = 1 if no_other_text and (len(cells) > 1 or has_unit) else 2
    return words >= needed and not any(map(_is_value, cells))


def _outranks(row: Row, above: Row) -> bool:
    """Whether the row above only groups the columns, numbers them, or remarks on the table."""
    fuller = len({*row} - {""}) > len({*above} - {""})
    numbered = sum(bool(_NUMBERED.fullmatch(cell)) for cell in above) > len(above) / 2
    remark = above[0].startswith("#") or above[0].endswith(":") or any(map(_is_value, above))
    return fuller or ((numbered or remark) and all(map(_is_word, row)))


def _is_value(cell: str) -> bool:
    word = cell.casefold()
    return word not in BLANKS and (word in TRUTHS or could_be_number(cell) or could_be_date(cell))


def _is_word(cell: str) -> bool:
    return cell.casefold() not in BLANKS and not _is_value(cell)


def _mostly_values(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell.casefold() not in BLANKS]
    return bool(filled) and sum(map(_is_value, filled)) > 0.6 * len(filled)


def _explain(at: int | None, start: int, rows: list[Row], file: TableFile) -> None:
    if at is None:
        file.doubts.append(
            f"row {start + 1} looks like data, so the columns are named x0, x1 and so on: "
            f"if it is the header, use --header {start + 1}"
        )
    _explain_subheader(at, start, file)
    if at and any(map(any, rows[:at])):
        file.notes.append(f"the header is row {at + 1}, and what is above it is left out")


def _explain_subheader(at: int | None, start: int, file: TableFile) -> None:
    if at is not None and start > at + 1:
        file.doubts.append(
            f"the words under the header, in row {at + 2}, are left out: "
            f"if they are data, use --header {at + 1}"
        )


def without_empty_rows(block: pd.DataFrame, file: TableFile, options: ReadOptions) -> pd.DataFrame:
    """Drop empty rows. Reading for a plan warns of that, and keeps a lone column's blanks."""
    if options.known is None:
        return drop_empty_rows(block)
    rows = drop_empty_rows(block) if block.shape[1] > 1 else block
    if len(rows) < len(block) and _EMPTY_ROWS not in file.doubts:
        file.doubts.append(_EMPTY_ROWS)
    return rows


def drop_empty_rows(block: pd.DataFrame) -> pd.DataFrame:
    empty = np.arange(len(block))
    # Columns of numbers are the quickest to look at, and usually leave no row in question.
    for name in sorted(block.columns, key=lambda name: block[name].dtype == object):
        cells = block[name].iloc[empty]
        empty = empty[_are_empty(cells)]
        if not empty.size:
            return block
    return block.drop(index=block.index[empty])


def _are_empty(cells: pd.Series) -> NDArray[np.bool_]:
    if cells.dtype != object:
        return cells.isna().to_numpy()
    with suppress(TypeError):  # a quick way past a column with text in every cell
        if all(map(str.strip, cells.to_numpy())):
            return np.zeros(len(cells), dtype=bool)
    are_spaces = [isinstance(cell, str) and not cell.strip() for cell in cells.to_numpy()]
    return cells.isna().to_numpy() | np.array(are_spaces, dtype=bool)


def drop_footer(block: pd.DataFrame, file: TableFile) -> pd.DataFrame:
    """Leave out a total and any remarks at the end."""
    for _ in range(min(FOOTER_ROWS, len(block) - 1) if block.shape[1] > 1 else 0):
        last = block.iloc[-1].dropna()
        filled = {name: spell(cell) for name, cell in last.items() if spell(cell)}
        words = {name: cell for name, cell in filled.items() if _is_word(cell)}
        is_new = not any((block[name].iloc[:-1] == last[name]).any() for name in words)
        label = " ".join(dict.fromkeys(words.values()))
        is_total = is_new and (
            _TOTAL.fullmatch(label) or _holds_sums(block, [*filled.keys() - words])
        )
        if not is_total and not (len(filled) == 1 and _REMARK.fullmatch(label)):
            break
        row = f"row {label[:40]!r}" if label else "row of sums"
        if (doubt := f"the {row} below the table is left out") not in file.doubts:
            file.doubts.append(doubt)
        block = block.iloc[:-1]
    return block


def _holds_sums(block: pd.DataFrame, names: list[str]) -> bool:
    """Whether most of these cells of the last row are the sums of the numbers above them."""

    def is_sum(column: pd.Series) -> bool:
        numbers = pd.to_numeric(column.astype(object), errors="coerce").astype(float)
        above, last = numbers.iloc[:-1], numbers.iloc[-1]
        is_telling = (above > 0).sum() >= TELLING_ROWS and last > 2 * above.max()
        return bool(is_telling and np.isclose(above.sum(), last, rtol=1e-4))

    def stands_out(column: pd.Series) -> bool:
        numbers = [parse_number(spell(cell)) for cell in column.iloc[-FOOTER_ROWS:]]
        *above, last = (number[0] if number else 0.0 for number in numbers)
        return last >= sum(above)

    sums = sum(stands_out(block[name]) and is_sum(block[name]) for name in names)
    return sums > 0 and 2 * sums >= len(names)
