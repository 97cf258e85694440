"""Decode a file of text, plain or gzipped, and read one that holds JSON Lines."""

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


class TextFile:
    def __init__(self, path: Path, label: str, gzipped: bool, encoding: str | None) -> None:
        self.path, self.label, self.gzipped = path, label, gzipped
        codec = codecs.lookup(encoding or self._detect_encoding()).name
        self.encoding = "utf-8-sig" if codec == "utf-8" else codec
        self._size = path.stat().st_size
        self._lines, self.has_quotes = self._measure()
        self.head = self._read_head()

    def check_extent(self, width: int) -> None:
        check_extent(self.label, (self._lines, width), self._size, self.gzipped)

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
        lines, size, length, has_quotes = 0, 0, 0, False
        with self.open() as stream:
            while piece := stream.read(_PIECE):
                first, last = piece.find("\n"), piece.rfind("\n")
                length += len(piece) if first < 0 else first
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


class JsonLines(TableFile):
    """One object a line, its keys being the columns."""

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
