"""Write CSV and Parquet, block by block. A file appears whole or not at all."""

import csv
import gzip
import io
import json
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from featwright.atomic_write import atomic_path, temporary_folder
from featwright.data.cells.reading import Form, are_integers
from featwright.errors import InputError

Block: TypeAlias = pd.DataFrame | Mapping[str, pd.Series | pa.Array]

ISO_TIME = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d(\.\d{1,6})?)?"

_PARQUET = (".parquet", ".pq")
_NOT_WRITTEN = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".ndjson", ".zip", ".feather")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_CSV_CELLS_AT_ONCE, _GLANCE = 250_000, 2000
_TEXT, _TIME = pa.large_string(), pa.timestamp("us")
# The types that a column of text may take in Parquet, best first, by its form if that is known.
_ANY_TYPE = (pa.int64(), pa.float64(), pa.date32(), _TIME, pa.bool_())
_TYPES_OF_FORM = {"number": _ANY_TYPE[:2], "text": ()}
_TYPE_IF_EMPTY = {"number": pa.float64(), "date": _TIME}


def check_table_format(path: Path) -> None:
    if path.suffix.lower() in _NOT_WRITTEN:
        raise InputError(f"{path}: tables are written as .csv, .tsv, .csv.gz or .parquet.")


def write_table(
    blocks: Iterable[Block],
    path: Path | None,
    *,
    made: Collection[str] = (),
    titles: Mapping[str, str] | None = None,
    untyped: Mapping[str, Form | None] | None = None,
) -> None:
    """Write Parquet or CSV, as the name says; with no path, CSV to standard output.

    Args:
        made: The features. In CSV, neither their names nor their text start a spreadsheet formula.
        titles: What the header of a CSV file calls some of the columns.
        untyped: The columns that are text only because a file was, each with its form if that is
            known. Parquet gives them another type where that changes no cell.
    """
    tables = (_as_arrow(block, untyped or ()) for block in blocks)
    if path is None:
        _write_csv(tables, sys.stdout.buffer, ",", made, titles or {})
        return
    check_table_format(path)
    name = path.name.lower()
    with atomic_path(path) as draft, draft.open("wb") as file:
        if name.endswith(_PARQUET):
            with temporary_folder(draft.parent) as scratch:
                _write_parquet(_typed(tables, untyped, scratch) if untyped else tables, file)
            return
        is_packed = name.endswith(".gz")
        sink: Any = gzip.GzipFile("", "wb", fileobj=file, mtime=0) if is_packed else file
        with sink:
            separator = "\t" if name.endswith((".tsv", ".tsv.gz")) else ","
            _write_csv(tables, sink, separator, made, titles or {})


def narrowed(table: pd.DataFrame) -> dict[str, pd.Series | pa.Array]:
    """Type a whole table's columns so that 12.0 is written as 12, and a midnight as a date."""
    columns = dict(table.items())
    for name, column in table.items():
        filled = column.dropna()
        if column.dtype.kind == "M" and (filled == filled.dt.normalize()).all():
            columns[name] = pa.array(column).cast(pa.date32())
        elif column.dtype.kind == "f" and len(filled) and are_integers(filled.to_numpy()):
            columns[name] = pa.array(column).cast(pa.int64())
    return columns


def _as_arrow(block: Block, texts: Collection[str]) -> pa.Table:
    """Give each column a type that does not depend on this block's cells. Durations are seconds."""
    columns = {}
    for name, column in block.items():
        if isinstance(column, pd.Series):
            is_text = name in texts or column.dtype.kind == "O"
            column = _as_strings(column) if is_text else pa.array(column)
        if pa.types.is_duration(column.type):
            column = pa.array(column.to_pandas().dt.total_seconds())
        columns[name] = column
    return pa.table(columns)


def _as_strings(column: pd.Series) -> pa.Array:
    # Text that Arrow holds needs no copy, unless it is too long for one array of this type.
    is_ready = isinstance(column.dtype, pd.StringDtype) and column.nbytes < 2**31
    return pa.array(column if is_ready else column.astype(object), pa.string())


def _write_parquet(tables: Iterator[pa.Table], file: IO[bytes]) -> None:
    first = next(tables)
    with pq.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _typed(
    tables: Iterator[pa.Table], untyped: Mapping[str, Form | None], scratch: Path
) -> Iterator[pa.Table]:
    """Give the `untyped` columns their types. The rows wait on disk until all have been seen."""
    possible = {name: _TYPES_OF_FORM.get(form or "", _ANY_TYPE) for name, form in untyped.items()}
    filled: set[str] = set()

    def tested(table: pa.Table) -> pa.Table:
        for name, form in untyped.items():
            if len(cells := table[name].drop_null()):
                filled.add(name)
                possible[name] = tuple(kind for kind in possible[name] if _fits(cells, kind, form))
        return table

    with (scratch / "rows").open("w+b") as file:
        _write_parquet(map(tested, tables), file)
        types = {
            name: next(iter(possible[name]), None)
            if name in filled
            else _TYPE_IF_EMPTY.get(form or "")
            for name, form in untyped.items()
        }
        saved = pq.ParquetFile(file)
        for group in range(saved.num_row_groups):
            table = saved.read_row_group(group, use_threads=False)
            columns = dict(zip(table.column_names, table.columns, strict=True))
            typed = {name: _parsed(columns[name], kind) for name, kind in types.items() if kind}
            yield pa.table(columns | typed)


def _parsed(texts: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    return pc.utf8_trim_whitespace(texts).cast(kind)


def _fits(texts: pa.ChunkedArray, kind: pa.DataType, form: Form | None) -> bool:
    """Whether the texts can take this type without a cell changing."""
    try:
        _parsed(texts[:100], kind)  # Arrow is slow to refuse many cells
        values = _parsed(texts, kind).combine_chunks()
    except pa.ArrowInvalid:
        return False
    if kind == pa.float64() and form == "number":
        return True
    if kind == _TIME:
        is_same = pc.match_substring_regex(texts, f"^{ISO_TIME}$")
    elif kind == pa.bool_():
        is_same = pc.equal(_spelt(values), pc.utf8_lower(texts))
    else:
        spelt = _spelt(values)
        whole = pc.replace_substring_regex(spelt, r"\.0$", "") if kind == pa.float64() else spelt
        is_same = pc.or_(pc.equal(spelt, texts), pc.equal(whole, texts))
    return pc.all(is_same).as_py()


def _write_csv(
    tables: Iterable[pa.Table],
    sink: IO[bytes],
    separator: str,
    made: Collection[str],
    titles: Mapping[str, str],
) -> None:
    """Write CSV. pyarrow's writer quotes every text, and pandas' is several times slower."""
    for number, table in enumerate(tables):
        if number == 0:
            header = io.StringIO()
            names = [_defused(n) if n in made else titles.get(n, n) for n in table.column_names]
            csv.writer(header, delimiter=separator, lineterminator="\n").writerow(names)
            sink.write(header.getvalue().encode())
        for rows in table.to_batches(_CSV_CELLS_AT_ONCE // table.num_columns + 1):
            fields = [
                _csv_field(column, separator, defuse=name in made)
                for name, column in zip(rows.column_names, rows.columns, strict=True)
            ]
            lines = pc.binary_join_element_wise(*fields, pa.scalar(separator, _TEXT))
            if len(lines):
                sink.write(_joined(lines, "\n"))
                sink.write(b"\n")
    sink.flush()


def _csv_field(column: pa.Array, separator: str, defuse: bool) -> pa.Array:
    texts = _spelt(column)
    if not pa.types.is_primitive(column.type):
        if defuse:
            texts = pa.array([text and _defused(text) for text in texts.to_pylist()], _TEXT)
        if _may_need_quotes(texts, separator):
            needs_quotes = pc.match_substring_regex(texts, f'^$|["\r\n{separator}]')
            quoted = _wrapped('"', pc.replace_substring(texts, '"', '""'), '"')
            texts = pc.if_else(needs_quotes, quoted, texts)
    return texts.fill_null("")


def _may_need_quotes(texts: pa.Array, separator: str) -> bool:
    """Search all the cells' bytes at once, which is much faster than a search of each cell."""
    _, offsets, characters = texts.buffers()
    start, end = np.frombuffer(offsets, np.int64)[[texts.offset, texts.offset + len(texts)]]
    cells = characters[start:end].to_pybytes()
    is_marked = any(mark in cells for mark in f'"\r\n{separator}'.encode())
    return is_marked or pc.min(pc.binary_length(texts)).as_py() == 0


def _joined(texts: pa.Array, between: str) -> pa.Buffer:
    as_one_list = pa.LargeListArray.from_arrays([0, len(texts)], texts)
    return pc.binary_join(as_one_list, pa.scalar(between, _TEXT))[0].as_buffer()


def _spelt(column: pa.Array) -> pa.Array:
    """Spell a column's cells: numbers with every digit, times in ISO and in UTC, lists as JSON."""
    kind = column.type
    if pa.types.is_floating(kind):
        # A float is slow to spell, and many features have few different values.
        if 4 * pc.count_distinct(column[:_GLANCE]).as_py() > 3 * _GLANCE:
            return _spelt_floats(column)
        encoded = column.dictionary_encode()
        return _spelt_floats(encoded.dictionary).take(encoded.indices)
    if pa.types.is_timestamp(kind) or pa.types.is_time(kind):
        zone = getattr(kind, "tz", None)
        texts = (column.cast(pa.timestamp(kind.unit)) if zone else column).cast(_TEXT)
        if kind.unit != "s":
            texts = pc.ascii_rtrim(pc.ascii_rtrim(texts, "0"), ".")
        texts = _wrapped("", texts, "+00") if zone else texts
        return pc.replace_substring_regex(texts, r"^<value out of range: (-?).*", r"\1infinity")
    if pa.types.is_primitive(kind) or kind in (pa.string(), _TEXT):
        return column.cast(_TEXT)
    cells = column.to_pylist()
    if pa.types.is_decimal(kind):
        return pa.array([None if cell is None else f"{cell:f}" for cell in cells], _TEXT)
    return pa.array([None if cell is None else _spelt_object(cell) for cell in cells], _TEXT)


def _spelt_floats(column: pa.Array) -> pa.Array:
    is_whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 1e16))
    whole = column.filter(is_whole).cast(pa.int64(), safe=False).cast(_TEXT)
    others = pc.if_else(is_whole, None, column).cast(_TEXT)
    return pc.replace_with_mask(others, is_whole, _wrapped("", whole, ".0"))


def _spelt_object(cell: Any) -> str:
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=_spelt_object)
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)


def _wrapped(before: str, texts: pa.Array, after: str) -> pa.Array:
    return pc.binary_join_element_wise(pa.scalar(before, _TEXT), pa.scalar(after, _TEXT), texts)


def _defused(text: str) -> str:
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text
