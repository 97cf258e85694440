"""Decode a file of text, plain or gzipped, and read one that holds JSON records."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any, TextIO

import pandas as pd

from featwright.data.files.table_file import TableFile, block_rows, with_dtypes
from featwright.data.limits import MAX_CHARACTERS, check_extent, check_length, check_unpacked
from featwright.errors import InputError

# Nearly any bytes are valid in the last, so it is taken only where the others are not.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_ENCODING_SAMPLE_BYTES = 32 * 2**20
_HEAD_CHARACTERS, _HEAD_LINES = 2**17, 60
_PIECE = 2**20
_LIST_OPENING = re.compile(r'\s*\[\s*\{\s*["}]')


class TextFile:
    def __init__(self, path: Path, label: str, gzipped: bool, encoding: str | None) -> None:
        self.path, self.label, self.gzipped = path, label, gzipped
        codec = codecs.lookup(encoding or self._detect_encoding()).name
        self.encoding = "utf-8-sig" if codec == "utf-8" else codec
        self._size = path.stat().st_size
        self._lines, self.has_quotes = self._measure()
        self.head = self._read_head()

    def check_extent(self, width: int, rows: int = 0) -> None:
        check_extent(self.label, (max(self._lines, rows), width), self._size, self.gzipped)

    @contextmanager
    def open(self, as_saved: bool = False) -> Iterator[TextIO]:
        """The text, with every kind of line end read as \\n unless it is wanted `as_saved`."""
        newline = "" if as_saved else None
        try:
            with io.TextIOWrapper(self._open_bytes(), self.encoding, newline=newline) as stream:
                yield stream
        except UnicodeError as error:
            raise InputError(
                f"{self.label} is not {self.encoding.removesuffix('-sig')} text throughout. "
                "Name its encoding, as in --encoding cp1252."
            ) from error
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{self.label} is a damaged gzip file: {error}.") from error

    def _open_bytes(self) -> IO[Any]:
        opener: Any = gzip.open if self.gzipped else open
        return opener(self.path, "rb")

    def _detect_encoding(self) -> str:
        from charset_normalizer import from_bytes

        with self._open_bytes() as file:
            data = file.read(_ENCODING_SAMPLE_BYTES)
        if len(data) == _ENCODING_SAMPLE_BYTES:
            cut = data.rfind(b"\n")
            data = data[: cut + cut % 2]  # never within a character, in UTF-16 either
        # Codes and symbols look like garbled prose, so one byte alone is judged by its looks.
        match = from_bytes(
            data,
            steps=1,
            chunk_size=1,
            threshold=99,
            cp_isolation=_ENCODINGS,
            preemptive_behaviour=False,
        ).best()
        if match is None:
            raise self._not_text()
        return match.encoding

    def _not_text(self) -> InputError:
        return InputError(
            f"{self.label} is not text in UTF-8, UTF-16 or Windows-1252, nor Parquet or a "
            "workbook. If it is text, name its encoding, as in --encoding utf-16-le."
        )

    def _measure(self) -> tuple[int, bool]:
        """In pieces, so that the limits hold before any line is in memory."""
        lines, size, length, has_quotes, is_list = 0, 0, 0, False, False
        with self.open() as stream:
            while piece := stream.read(_PIECE):
                first, last = piece.find("\n"), piece.rfind("\n")
                length += len(piece) if first < 0 else first
                is_list = is_list or bool(not size and _LIST_OPENING.match(piece))
                if not is_list:  # which is often saved as one line
                    check_length(f"Line {lines + 1:,} of {self.label}", length)
                length = length if first < 0 else len(piece) - last - 1
                lines, size = lines + piece.count("\n"), size + len(piece)
                check_unpacked(self.label, size, self._size)
                has_quotes = has_quotes or '"' in piece
        return lines + bool(length), has_quotes

    def _read_head(self) -> list[str]:
        lines: list[str] = []
        size = 0
        with self.open() as stream:
            while size < (MAX_CHARACTERS if len(lines) < _HEAD_LINES else _HEAD_CHARACTERS):
                line = stream.readline()
                if not line:
                    break
                lines.append(line)
                size += len(line)
        if "\0" in "".join(lines[:1]):
            raise self._not_text()
        if not any(map(str.strip, lines)):
            raise InputError(f"{self.label} is empty.")
        return lines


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
            is_list = _LIST_OPENING.match("".join(self._text.head[:20]))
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
