"""Decode a file of text, plain or gzipped, and check its size."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TextIO

from featwright.data.limits import MAX_CHARACTERS, check_extent, check_length, check_unpacked
from featwright.errors import InputError

# Nearly any bytes are valid in the last, so it is taken only where the others are not.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_ENCODING_SAMPLE_BYTES = 32 * 2**20
_HEAD_CHARACTERS, _HEAD_LINES = 2**17, 60
_PIECE = 2**20
# How a JSON list of records starts.
LIST_OPENING = re.compile(r'\s*\[\s*\{\s*["}]')


class TextFile:
    """A file of text, in whatever format.

    Attributes:
        head: Its first lines.
        has_quotes: Whether it has a double quote anywhere.
    """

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
            with (
                self._open_bytes() as file,
                io.TextIOWrapper(file, self.encoding, newline=newline) as stream,
            ):
                yield stream
        except UnicodeError as error:
            raise InputError(
                f"{self.label} is not {self.encoding.removesuffix('-sig')} text throughout. "
                "Name its encoding, as in --encoding cp1252."
            ) from error

    @contextmanager
    def _open_bytes(self) -> Iterator[IO[Any]]:
        opener: Any = gzip.open if self.gzipped else open
        try:
            with opener(self.path, "rb") as file:
                yield file
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{self.label} is a damaged gzip file: {error}.") from error

    def _detect_encoding(self) -> str:
        from charset_normalizer import from_bytes

        with self._open_bytes() as file:
            data = file.read(_ENCODING_SAMPLE_BYTES)
        if len(data) == _ENCODING_SAMPLE_BYTES:
            cut = data.rfind(b"\n")
            data = data[: cut + cut % 2]  # never within a character, in UTF-16 either
        # Codes and symbols look like garbled prose, so the test of how the text looks is given
        # only one byte. What decides is whether all of it decodes.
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
        """Count the lines and look for quotes, in pieces, so that no long line is ever loaded."""
        lines, size, length, has_quotes, is_list = 0, 0, 0, False, False
        with self.open() as stream:
            while piece := stream.read(_PIECE):
                first, last = piece.find("\n"), piece.rfind("\n")
                length += len(piece) if first < 0 else first
                is_list = is_list or bool(not size and LIST_OPENING.match(piece))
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
