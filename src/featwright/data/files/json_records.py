"""Read JSON records: an object for each row."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, TextIO

import pandas as pd

from featwright.data.files.table_file import TableFile, block_rows, with_dtypes
from featwright.data.files.text import LIST_OPENING, TextFile
from featwright.data.limits import check_length
from featwright.errors import InputError

_OPENING = re.compile(r'\s*(\[\s*)?\{\s*["}]')


class JsonRecords(TableFile):
    """An object for each row, its keys being the columns: one on each line, or all in a list."""

    def __init__(self, text: TextFile) -> None:
        super().__init__(text.label)
        self._text = text

    @staticmethod
    def recognises(head: list[str]) -> bool:
        return bool(_OPENING.match("".join(head[:20]))) or any(map(_OPENING.match, head[:3]))

    def blocks(self) -> Iterator[pd.DataFrame]:
        names: set[str] = set()
        count = 0
        with self._text.open() as stream:
            is_list = LIST_OPENING.match("".join(self._text.head[:20]))
            rows = self._listed(stream.read()) if is_list else self._lines(stream)
            for first in rows:
                block = [first, *islice(rows, block_rows(4 * len(first)) - 1)]
                names.update(*block)
                count += len(block)
                self._text.check_extent(len(names), count)
                yield with_dtypes(pd.DataFrame(block, dtype=object))

    def _lines(self, stream: TextIO) -> Iterator[dict[str, Any]]:
        for number, line in enumerate(stream, start=1):
            if not line.strip():
                continue
            try:
                row = _parsed(line)
            except (ValueError, RecursionError):
                row = None
            yield self._cells(row, f"line {number:,}")

    def _listed(self, text: str) -> Iterator[dict[str, Any]]:
        try:
            rows = _parsed(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{self.label} is a damaged JSON list: {error}.") from error
        for number, row in enumerate(rows, start=1):
            cells = self._cells(row, f"item {number:,}")
            longest = max((len(cell) for cell in cells.values() if type(cell) is str), default=0)
            check_length(f"A cell of {self.label}", longest)
            yield cells

    def _cells(self, row: Any, place: str) -> dict[str, Any]:
        if not isinstance(row, dict):
            raise InputError(
                f"{self.label}: {place} is not one whole JSON object. Save an object for each row, "
                "either one on each line, or all in a list with nothing around it."
            )
        return {
            key.strip(): json.dumps(cell, ensure_ascii=False)
            if isinstance(cell, list | dict)
            else cell
            for key, cell in row.items()
        }


def _parsed(text: str) -> Any:
    value = json.loads(text)
    if "\\ud" in text or "\\uD" in text:  # half of a character is no text
        json.dumps(value, ensure_ascii=False).encode()
    return value
