"""Read Weka's ARFF.

SciPy's reader guesses the quoting from the first row alone, and so refuses valid files.
"""

import re
from collections.abc import Iterator

import pandas as pd

from featwright.data.files.table_file import TableFile
from featwright.data.files.text import TextFile
from featwright.data.names import numbered_repeats
from featwright.errors import InputError

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_CELL = re.compile(rf"{_QUOTED}|[^,\s][^,\t]*")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{|\w+)\s*(.*)", re.IGNORECASE)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
# The parts of a date's format in Java, and in Python.
_DATE_PARTS = {
    "yyyy": "%Y",
    "yy": "%y",
    "MM": "%m",
    "dd": "%d",
    "HH": "%H",
    "mm": "%M",
    "ss": "%S",
    "'": "",
}


class Arff(TableFile):
    def __init__(self, text: TextFile) -> None:
        super().__init__(text.label)
        with text.open() as stream:
            lines = (line for line in map(str.strip, stream) if line and line[0] != "%")
            attributes = self._attributes(lines)
            text.check_extent(len(attributes))
            rows = [self._row(line, len(attributes)) for line in lines]
        names = numbered_repeats(_unquoted(name) for name, _, _ in attributes)
        self._table = pd.DataFrame(rows, columns=names, dtype=object)
        for name, (_, kind, details) in zip(names, attributes, strict=True):
            self._table[name] = self._typed(self._table[name], kind.casefold(), details)

    @staticmethod
    def recognises(head: list[str]) -> bool:
        lines = (line.split() for line in head if line.strip() and line.lstrip()[0] != "%")
        return next(lines, [""])[0].casefold() == "@relation"

    def blocks(self) -> Iterator[pd.DataFrame]:
        yield self._table

    def _attributes(self, lines: Iterator[str]) -> list[tuple[str, ...]]:
        """Read the header: each attribute's name, its type, and the rest of its line."""
        attributes: list[tuple[str, ...]] = []
        for line in lines:
            if line.casefold().startswith("@data"):
                return attributes
            if found := _ATTRIBUTE.match(line):
                attributes.append(found.groups())
        raise self._unreadable("it has no line @data")

    def _row(self, line: str, width: int) -> list[str | None]:
        if line.startswith("{"):
            raise self._unreadable("its rows are sparse")
        cells = _CELL.findall(line)
        # A row may end in its weight, or in a comment.
        if len(cells) < width or (len(cells) > width and cells[width][0] not in "{%"):
            raise self._unreadable(f"the row {line[:40]!r} does not have {width} cells")
        return [None if cell.rstrip() == "?" else _unquoted(cell) for cell in cells[:width]]

    def _typed(self, cells: pd.Series, kind: str, details: str) -> pd.Series:
        try:
            if kind in ("numeric", "real", "integer", "int"):
                return cells.astype(float)
            if kind == "date" and details:
                pattern = "|".join(_DATE_PARTS)
                layout = re.sub(pattern, lambda part: _DATE_PARTS[part[0]], _unquoted(details))
                return pd.to_datetime(cells, format=layout)
        except (ValueError, re.error) as error:
            raise self._unreadable(f"not every cell of {cells.name!r} is {kind}") from error
        if kind == "{":
            self.nominal.add(str(cells.name))
        elif kind not in ("string", "date"):
            raise self._unreadable(f"{cells.name!r} has the type {kind}")
        return cells

    def _unreadable(self, reason: str) -> InputError:
        return InputError(
            f"{self.label} is an ARFF file that cannot be read, since {reason}. Save it as CSV."
        )


def _unquoted(text: str) -> str:
    text = text.strip()
    if len(text) < 2 or text[0] not in "'\"" or text[-1] != text[0]:
        return text
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text[1:-1])
