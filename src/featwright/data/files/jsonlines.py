"""JSON Lines: one object a line, its keys being the columns."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pandas as pd

from featwright.data.files.table_file import TableFile, block_rows, with_dtypes
from featwright.data.files.text import TextFile
from featwright.errors import InputError

_OPENING = re.compile(r'\s*(\[\s*)?\{\s*["}]')


class JsonLines(TableFile):
    def __init__(self, text: TextFile) -> None:
        super().__init__(text.label)
        self._text = text

    @staticmethod
    def recognises(head: list[str]) -> bool:
        return bool(_OPENING.match("".join(head[:20]))) or any(map(_OPENING.match, head[:3]))

    def blocks(self) -> Iterator[pd.DataFrame]:
        size = block_rows(4 * self._text.head[0].count(":"))
        names: set[str] = set()
        with self._text.open() as stream:
            rows = (self._row(line, at) for at, line in enumerate(stream, start=1) if line.strip())
            while block := list(islice(rows, size)):
                names.update(*block)
                self._text.check_extent(len(names))
                yield with_dtypes(pd.DataFrame(block, dtype=object))

    def _row(self, line: str, number: int) -> dict[str, Any]:
        try:
            row = json.loads(line)
            if "\\ud" in line or "\\uD" in line:  # half of a character is no text
                json.dumps(row, ensure_ascii=False).encode()
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise InputError(
                f"{self.label}: line {number:,} is not one whole JSON object. "
                "JSON is read as JSON Lines, with one object on each line and no list around them."
            )
        return {
            key.strip(): json.dumps(cell, ensure_ascii=False)
            if isinstance(cell, list | dict)
            else cell
            for key, cell in row.items()
        }
