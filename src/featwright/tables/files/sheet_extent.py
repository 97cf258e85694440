"""How far a workbook's sheets reach. calamine makes room for all of that before it can be asked."""

import re
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from zipfile import ZipFile, is_zipfile

from featwright.tables.limits import check_extent, check_unpacked

_PIECE = 2**22
# A cell of xlsx that holds something, since one that has only a style takes no room.
_PLACED = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]{1,7})(\d{1,10})["'][^<>]*(?<!/)>""")
# In ods, a row or a cell stands for any number of copies of itself.
_ROW_OR_CELL = re.compile(rb"<table:(?:covered-)?(table|table-row|table-cell)(\s[^<>]*|/?)>")
_COPIES = re.compile(rb"""-repeated=["'](\d{1,18})""")


def check_sheets(path: Path, label: str) -> None:
    if not is_zipfile(path):
        return  # xls has 65,536 rows of 256 cells at most
    size = path.stat().st_size
    with ZipFile(path) as book:
        check_unpacked(label, sum(part.file_size for part in book.infolist()), size)
        for name in book.namelist():
            if name.casefold().endswith(".xml"):
                extent = _of_ods if name == "content.xml" else _of_xlsx
                check_extent(f"A sheet of {label}", extent(_pieces(book, name)), size, True)


def _pieces(book: ZipFile, name: str) -> Iterator[bytes]:
    """Never cut within a tag."""
    with book.open(name) as part:
        rest = b""
        while piece := part.read(_PIECE):
            whole, mark, rest = (rest + piece).rpartition(b">")
            yield whole + mark


def _of_xlsx(pieces: Iterator[bytes]) -> tuple[int, int]:
    last, columns = 0, set[bytes]()
    for places in filter(None, map(_PLACED.findall, pieces)):
        letters, rows = zip(*places, strict=True)
        last = max(last, *map(int, set(rows)))
        columns.update(letters)
    numbers = (reduce(lambda n, letter: 26 * n + letter - 64, each.upper(), 0) for each in columns)
    return last, max(numbers, default=0)


def _of_ods(pieces: Iterator[bytes]) -> tuple[int, int]:
    row = column = last_row = last_column = 0
    for piece in pieces:
        for tag, attributes in _ROW_OR_CELL.findall(piece):
            copies = int(found[1]) if (found := _COPIES.search(attributes)) else 1
            if tag == b"table-cell":
                column += copies
                if b"value" in attributes or not attributes.endswith(b"/"):
                    last_row, last_column = max(last_row, row), max(last_column, column)
            else:
                row, column = row + copies if tag == b"table-row" else 0, 0
    return last_row, last_column
