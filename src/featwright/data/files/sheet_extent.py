"""How far a workbook's sheets reach. calamine makes room for all of that before it can be asked."""

import re
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from zipfile import ZipFile, is_zipfile

from featwright.data.limits import check_extent, check_unpacked

_PIECE = 2**22
# A cell of xlsx that holds something, since one that has only a style takes no room.
_PLACED = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]{1,7})(\d{1,10})["'][^<>]*(?<!/)>""")
# In ods, a row or a cell stands for any number of copies of itself.
_ROW_OR_CELL = re.compile(rb"<table:(?:covered-)?(table|table-row|table-cell)(\s[^<>]*|/?)>")
# A text is saved once, and is copied into each cell that gives its number.
_SHARED = re.compile(rb"""\bt=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,9})<""")
_COPIES = re.compile(rb"""-repeated=["'](\d{1,18})""")


def check_sheets(path: Path, label: str) -> None:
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
            *shape, copied = _of_ods(pieces) if name == "content.xml" else _of_xlsx(pieces, lengths)
            check_extent(f"A sheet of {label}", shape, size, True)
            check_unpacked(label, copied, size)


def _pieces(book: ZipFile, name: str) -> Iterator[bytes]:
    """Never cut within a tag."""
    with book.open(name) as part:
        rest = b""
        while piece := part.read(_PIECE):
            whole, mark, rest = (rest + piece).rpartition(b">")
            yield whole + mark


def _of_xlsx(pieces: Iterator[bytes], lengths: dict[int, int]) -> tuple[int, int, int]:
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


def _of_ods(pieces: Iterator[bytes]) -> tuple[int, int, int]:
    """As `_of_xlsx`. `rows` and `cells` count the copies of the latest row and cell."""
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
