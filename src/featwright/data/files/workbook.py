"""Read one sheet of an xlsx, xls or ods workbook with calamine, after checking its size."""

import re
import zlib
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile, is_zipfile

import pandas as pd

from featwright.data.files.layout import drop_footer, find_layout, without_empty_rows
from featwright.data.files.table_file import ReadOptions, TableFile, with_dtypes
from featwright.data.limits import check_extent, check_length, check_unpacked
from featwright.errors import InputError, did_you_mean

_DAMAGE = (BadZipFile, zlib.error, EOFError, NotImplementedError, OverflowError, UnicodeError)
_PIECE = 2**22
# A cell of xlsx that holds something, since one that has only a style takes no room.
_PLACED = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]{1,7})(\d{1,10})["'][^<>]*(?<!/)>""")
# In ods, a row or a cell stands for any number of copies of itself.
_ROW_OR_CELL = re.compile(rb"<table:(?:covered-)?(table|table-row|table-cell)(\s[^<>]*|/?)>")
# A text is saved once, and is copied into each cell that gives its number.
_SHARED = re.compile(rb"""\bt=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,9})<""")
_COPIES = re.compile(rb"""-repeated=["'](\d{1,18})""")


class Workbook(TableFile):
    def __init__(self, path: Path, label: str, options: ReadOptions) -> None:
        from python_calamine import CalamineError, CalamineWorkbook

        super().__init__(label)
        try:
            _check_sheets(path, label)
            with path.open("rb") as file:
                grid = self._read_sheet(CalamineWorkbook.from_filelike(file), options.sheet)
        except BaseException as error:
            # A panic in calamine's Rust is no Exception, and has no class to import.
            if not isinstance(error, (CalamineError, *_DAMAGE)) and "Panic" not in str(type(error)):
                raise
            raise InputError(
                f"{label} is no workbook that can be opened ({error}). "
                "If it is a zip archive, unpack it; if it has a password, save it without one."
            ) from error
        longest = max((len(cell) for row in grid for cell in row if type(cell) is str), default=0)
        check_length(f"A cell of {label}", longest)
        layout = find_layout(grid, options, self)
        rows = [[None if cell == "" else cell for cell in row] for row in grid[layout.start :]]
        table = pd.DataFrame(rows, columns=layout.names, dtype=object)
        self._table = with_dtypes(drop_footer(without_empty_rows(table, self, options), self))

    def blocks(self) -> Iterator[pd.DataFrame]:
        yield self._table

    def _read_sheet(self, book: Any, sheet: str | int | None) -> list[list[Any]]:
        names = book.sheet_names
        for name in _visible_first(book) if sheet is None else [self._find(sheet, names)]:
            cells = book.get_sheet_by_name(name, load_merged_cells=False)
            grid = cells.to_python(skip_empty_area=False)
            filled = [len(row) - row.count("") for row in grid]
            # A cover sheet has lines of text, and no rows of several cells.
            least = 2 if sheet is None and len(names) > 1 else 1
            if sum(cells >= least for cells in filled) >= 2:
                if least > 1:
                    self.notes.append(f"this is sheet {name!r} of {names}: --sheet picks another")
                return grid
        where = "that sheet" if sheet is not None else f"any sheet of {names}"
        raise InputError(f"{self.label} has no table with rows of data on {where}.")

    def _find(self, sheet: str | int, names: list[str]) -> str:
        for name in (sheet, *(n for n in names if n.strip().lower() == str(sheet).lower())):
            if name in names:
                return str(name)
        if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
            return names[int(sheet) - 1]
        raise InputError(
            f"{self.label} has no sheet {sheet!r}.{did_you_mean(str(sheet), names)} "
            f"Its sheets, numbered from 1, are {names}."
        )


def _visible_first(book: Any) -> list[str]:
    from python_calamine import SheetVisibleEnum

    sheets = sorted(book.sheets_metadata, key=lambda s: s.visible != SheetVisibleEnum.Visible)
    return [sheet.name for sheet in sheets]


def _check_sheets(path: Path, label: str) -> None:
    """Refuse a sheet that reaches too far, before calamine allocates all of its cells."""
    if not is_zipfile(path):
        return  # xls has 65,536 rows of 256 cells at most
    size = path.stat().st_size
    with ZipFile(path) as book:
        check_unpacked(label, sum(part.file_size for part in book.infolist()), size)
        names = [name for name in book.namelist() if name.casefold().endswith(".xml")]
        texts = b"".join(book.read(name) for name in names if "sharedstrings" in name.casefold())
        lengths = dict(enumerate(map(len, re.split(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>", texts))))
        for name in names:
            pieces = _pieces(book, name)
            is_ods = name == "content.xml"
            *shape, copied = _extent_of_ods(pieces) if is_ods else _extent_of_xlsx(pieces, lengths)
            check_extent(f"A sheet of {label}", shape, size, True)
            check_unpacked(label, copied, size)


def _pieces(book: ZipFile, name: str) -> Iterator[bytes]:
    """Read a part of the archive in pieces, each of which ends with a whole tag."""
    with book.open(name) as part:
        rest = b""
        while piece := part.read(_PIECE):
            whole, mark, rest = (rest + piece).rpartition(b">")
            yield whole + mark


def _extent_of_xlsx(pieces: Iterator[bytes], lengths: dict[int, int]) -> tuple[int, int, int]:
    """The last row, the last column, and the bytes of text that is copied."""
    last, columns, copied = 0, set[bytes](), 0
    for piece in pieces:
        copied += sum(lengths.get(int(number), 0) for number in _SHARED.findall(piece))
        if places := _PLACED.findall(piece):
            letters, rows = zip(*places, strict=True)
            last = max(last, *map(int, set(rows)))
            columns.update(letters)
    numbers = (reduce(lambda n, letter: 26 * n + letter - 64, each.upper(), 0) for each in columns)
    return last, max(numbers, default=0), copied


def _extent_of_ods(pieces: Iterator[bytes]) -> tuple[int, int, int]:
    """As `_extent_of_xlsx`. `rows` and `cells` count the copies of the latest row and cell."""
    row = column = last_row = last_column = copied = rows = cells = 0
    for piece in pieces:
        first, *parts = _ROW_OR_CELL.split(piece)
        copied += cells * len(first)
        for tag, attributes, content in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            copies = int(found[1]) if (found := _COPIES.search(attributes)) else 1
            cells = 0
            if tag != b"table-cell":
                row = row + copies if tag == b"table-row" else 0
                column, rows = 0, copies
                continue
            column += copies
            if b"value" in attributes or not attributes.endswith(b"/"):
                last_row, last_column = max(last_row, row), max(last_column, column)
                cells = rows * copies
                copied += cells * len(attributes + content)
    return last_row, last_column, copied
