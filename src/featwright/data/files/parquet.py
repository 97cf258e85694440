"""Read Parquet with pyarrow, a block of rows at a time."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from featwright.data.files.table_file import TableFile, block_rows
from featwright.data.limits import check_extent, check_length, check_unpacked, check_width
from featwright.data.names import numbered_repeats
from featwright.errors import InputError

# A cell that repeats is saved once, so a row of this much text may take no room in the file.
_USUAL_ROW_BYTES = 1000
_BYTES_A_LIST_ITEM = 16
_EXACT_DIGITS = 15
_PANDAS_INDEX = "__index_level_"
# Types that many of Arrow's functions lack, each with an equal that they have.
_PLAINER = {
    pa.string_view(): pa.large_string(),
    pa.binary_view(): pa.large_binary(),
    pa.float16(): pa.float32(),
}
_TEXTS = (pa.string(), pa.large_string(), pa.string_view())
_MEASURED = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


class Parquet(TableFile):
    """An index with no name is kept if it holds dates, or with `keeps_row_labels`, text."""

    def __init__(self, path: Path, label: str, keeps_row_labels: bool) -> None:
        super().__init__(label)
        self._path, self._size = path, path.stat().st_size
        with self._open() as file:
            self._metadata, fields = file.metadata, list(file.schema_arrow)
            check_width(len(fields))
            self._dictionary_columns = self._check_chunks()
            self._intervals = {c.path for c in file.schema if c.converted_type == "INTERVAL"}
            kept = {
                place: field
                for place, field in enumerate(fields)
                if not field.name.startswith(_PANDAS_INDEX)
                or _holds_dates(field.type)
                or (keeps_row_labels and field.type in _TEXTS)
            }
            shown = ("index" if f.name.startswith(_PANDAS_INDEX) else f.name for f in kept.values())
            self._places = dict(zip(numbered_repeats(shown), kept, strict=True))
            for name, place in self._places.items():
                if zone := getattr(fields[place].type, "tz", None):
                    self.zones[name] = zone

    def whole(self) -> pd.DataFrame:
        check_extent(self.label, (self._metadata.num_rows, len(self._places)), self._size, True)
        return super().whole()

    def blocks(self) -> Iterator[pd.DataFrame]:
        return (cells for cells, _ in self.typed_blocks())

    def typed_blocks(self) -> Iterator[tuple[pd.DataFrame, dict[str, pa.Array]]]:
        text_bytes = -self._metadata.num_rows * _USUAL_ROW_BYTES
        with self._open(read_dictionary=self._dictionary_columns) as file:
            for batch in file.iter_batches(block_rows(len(self._places)), use_threads=False):
                batch.validate(full=True)
                columns = {}
                for name, place in self._places.items():
                    column = batch.column(place)
                    text_bytes += self._checked_text_bytes(column)
                    check_unpacked(self.label, text_bytes, self._size)
                    columns[name] = (
                        _durations(column) if name in self._intervals else _plain(column)
                    )
                cells = {name: as_cells(column) for name, column in columns.items()}
                yield pd.DataFrame(cells, copy=False), columns

    def _check_chunks(self) -> list[str]:
        """Check the sizes that the file states, and name the columns that save each text once."""
        unpacked = -self._metadata.num_rows * _USUAL_ROW_BYTES
        with_dictionary, with_deltas = set(), set()
        for group in map(self._metadata.row_group, range(self._metadata.num_row_groups)):
            for chunk in map(group.column, range(group.num_columns)):
                list_items = chunk.num_values - group.num_rows
                unpacked += chunk.total_uncompressed_size + _BYTES_A_LIST_ITEM * list_items
                if any("DELTA" in encoding for encoding in chunk.encodings):
                    with_deltas.add(chunk.path_in_schema)
                elif chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page:
                    with_dictionary.add(chunk.path_in_schema)
        check_unpacked(self.label, unpacked, self._size)
        top_level = (column.name for column in self._metadata.schema if column.name == column.path)
        return [name for name in top_level if name in with_dictionary - with_deltas]

    def _checked_text_bytes(self, column: pa.Array) -> int:
        """Measure a column's text before each repeated cell is given a copy of its own."""
        is_dictionary = pa.types.is_dictionary(column.type)
        texts = _plain(column.dictionary if is_dictionary else column)
        if texts.type not in _MEASURED:
            return 0
        lengths = pc.binary_length(texts)
        check_length(f"A cell of {self.label}", pc.max(lengths).as_py() or 0)
        return pc.sum(lengths.take(column.indices) if is_dictionary else lengths).as_py() or 0

    @contextmanager
    def _open(self, **options: Any) -> Iterator[pq.ParquetFile]:
        try:
            with pa.OSFile(str(self._path)) as stream:
                yield pq.ParquetFile(
                    stream, pre_buffer=False, coerce_int96_timestamp_unit="us", **options
                )
        except InputError:
            raise
        except (pa.ArrowException, OSError, ValueError, OverflowError, KeyError) as error:
            reason = str(error).partition("\n")[0]
            raise InputError(f"{self.label} is a damaged Parquet file: {reason}") from error


def as_cells(column: pa.Array) -> pd.Series:
    """Convert a column to pandas, with every digit of its keys."""
    column = _plain(column)
    kind = column.type
    if pa.types.is_decimal(kind) and kind.precision - kind.scale <= _EXACT_DIGITS:
        return column.cast(pa.string()).cast(pa.float64()).to_pandas()  # a direct cast is inexact
    if pa.types.is_boolean(kind) and column.null_count:
        return pd.Series(column.to_pylist(), dtype="boolean")
    if pa.types.is_integer(kind) and column.null_count:
        numbers = column.fill_null(0).to_numpy(zero_copy_only=False)
        blank = column.is_null().to_numpy(zero_copy_only=False)
        return pd.Series(pd.arrays.IntegerArray(numbers, blank))
    if pa.types.is_date(kind):
        return column.cast(pa.timestamp("us")).to_pandas()
    if pa.types.is_primitive(kind) or kind in _TEXTS:
        return column.to_pandas()
    cells = column.to_pylist(maps_as_pydicts="lossy")
    # With escapes, two keys of raw bytes never become the same text.
    texts = (c.decode(errors="backslashreplace") if isinstance(c, bytes) else c for c in cells)
    return pd.Series(list(texts), dtype=object)


def _plain(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        return _plain(column.dictionary).take(column.indices)
    is_rare = not isinstance(column.type, pa.BaseExtensionType) and column.type in _PLAINER
    return column.cast(_PLAINER[column.type]) if is_rare else column


def _holds_dates(kind: pa.DataType) -> bool:
    return pa.types.is_timestamp(kind) or pa.types.is_date(kind)


def _durations(intervals: pa.Array) -> pa.Array:
    """Read Parquet's own intervals, which pyarrow gives as bytes. A month counts as 30 days."""

    def duration(cell: bytes) -> timedelta:
        months, days, milliseconds = struct.unpack("<3I", cell)
        return timedelta(days=30 * months + days, milliseconds=milliseconds)

    return pa.array([cell and duration(cell) for cell in intervals.to_pylist()], pa.duration("us"))
