"""A Parquet file that stays on disk, from which DuckDB fetches the rows of some keys at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from featwright.data.files.parquet import as_cells
from featwright.data.keys import check_some_match, key_codes, spelt_keys
from featwright.data.sources.base import SAMPLE_ROWS, FrameSource, Source
from featwright.data.sources.duckdb import connect, exact_path, first_line, quoted
from featwright.errors import InputError

# A file of more rows than this is never loaded whole.
LARGE_FILE = 2_000_000
_FILE = "read_parquet($path, hive_partitioning = false)"
# Looser than any form of key, since the rows fetched are matched again exactly.
_TIDY = "lower(replace(nfc_normalize(CAST({} AS VARCHAR)), chr(160), ' '))"
_BARE = f"regexp_replace(trim({_TIDY}), '[.]0*$| 00:00:00$', '')"
_LOOSE = f"regexp_replace({_BARE}, '([a-z]|^)[ _-]*0*|[ _-]', '\\1', 'g')"
# DuckDB reads a longer decimal as a float.
_MOST_DIGITS = 38
_INTERVAL = np.dtype([("months", "<i4"), ("days", "<i4"), ("nanoseconds", "<i8")])
_PARTITION = "featwright_partition"


class ParquetSource(Source):
    """`table` is the file's path."""

    place = "disk"

    @classmethod
    def if_large(cls, path: Path, label: str) -> "ParquetSource | None":
        path = path.expanduser()
        if path.suffix.lower() not in (".parquet", ".pq") or not path.is_file():
            return None
        source = cls(path, label)
        if source.size <= LARGE_FILE:
            return None
        digits = (getattr(kind, "precision", 0) for kind in source._types.values())
        return source if max(digits) <= _MOST_DIGITS else None

    @cached_property
    def _types(self) -> dict[str, pa.DataType]:
        return {field.name: field.type for field in pq.read_schema(self.table)}

    @cached_property
    def size(self) -> int:
        return int(self._query(f"SELECT count(*) FROM {_FILE}").iat[0, 0])

    @cached_property
    def sample(self) -> FrameSource:
        return FrameSource(self._query(f"SELECT * FROM {_FILE} LIMIT {SAMPLE_ROWS}"), self.label)

    def latest(self, by: Sequence[str], columns: Sequence[str], keys: int) -> Iterator[FrameSource]:
        names = [str(self.sample.column(name).name) for name in columns]
        with pq.ParquetFile(self.table) as file:
            for batch in file.iter_batches(LARGE_FILE, columns=names):
                cells = {name: as_cells(batch[name]) for name in batch.column_names}
                yield FrameSource(pd.DataFrame(cells, copy=False), self.label)

    def count(self, key: str, wanted: pd.Series) -> int:
        source, keys = self._joined(key, [wanted])
        count = int(self._query(f"SELECT count(*) FROM {source}", keys=keys).iat[0, 0])
        if not count:  # no row would be fetched, and so nothing later could tell
            theirs, ours = [wanted], [self.sample.column(key)]
            codes = key_codes(theirs, ours, ["loose"], (len(wanted), len(self.sample)))
            check_some_match(self.label, theirs, ours, codes)
        return count

    def matching(
        self, key: str, wanted: pd.Series, columns: Sequence[str] | None = None
    ) -> FrameSource:
        source, keys = self._joined(key, [wanted])
        sql = f"SELECT {self._listed(columns)} FROM {source}"
        return FrameSource(self._query(sql, keys=keys), self.label)

    def partitioned(
        self, key: str, partitions: Iterable[pd.Series], columns: Sequence[str], folder: Path
    ) -> Callable[[int], FrameSource]:
        """The file is read once, and each partition's rows are set down in the folder."""
        source, keys = self._joined(key, partitions)
        rows = f"SELECT {self._listed(columns)}, wanted.part AS {_PARTITION} FROM {source}"
        target = str(folder).replace("'", "''")
        self._query(
            f"COPY ({rows}) TO '{target}' (FORMAT parquet, PARTITION_BY {_PARTITION})",
            failure=f"cannot be divided into the temporary folder {folder}",
            keys=keys,
        )

        def partition(number: int) -> FrameSource:
            files = [
                self._query(f"SELECT * FROM {_FILE}", path=path)
                for path in sorted(folder.glob(f"{_PARTITION}={number}/*"))
            ]
            return FrameSource(
                pd.concat(files or [self.header.frame], ignore_index=True), self.label
            )

        return partition

    def _joined(self, key: str, partitions: Iterable[pd.Series]) -> tuple[str, pd.DataFrame]:
        """The file beside the wanted keys as a FROM clause, and the table `keys` that it reads."""
        ours, cells = self.sample.column(key), [each.drop_duplicates() for each in partitions]
        column, theirs = f"file.{quoted(str(ours.name))}", "key"
        if any(each.dtype.kind not in "iu" for each in (ours, *cells)):
            column, theirs = _LOOSE.format(column), _LOOSE.format(theirs)
            cells = [pd.Series(spelt_keys(each, "text")[1], dtype=object) for each in cells]
        keys = pd.concat(
            pd.DataFrame({"key": each.dropna(), "part": number})
            for number, each in enumerate(cells)
        )
        wanted = f"(SELECT DISTINCT {theirs} AS key, part FROM keys) AS wanted"
        return f"{_FILE} AS file JOIN {wanted} ON {column} = wanted.key", keys

    def _listed(self, columns: Sequence[str] | None) -> str:
        names = (
            str(self.sample.column(name).name) for name in columns or self.sample.frame.columns
        )
        return ", ".join(f"file.{quoted(name)}" for name in dict.fromkeys(names))

    def _query(
        self,
        sql: str,
        *,
        path: Path | None = None,
        keys: pd.DataFrame | None = None,
        failure: str = "cannot be read",
    ) -> pd.DataFrame:
        import duckdb

        try:
            with connect() as database:
                if keys is not None:
                    database.register("keys", keys)
                found = database.sql(sql, params={"path": exact_path(path or self.table)})
                rows = pa.table({}) if found is None else found.to_arrow_table()
        except duckdb.Error as error:
            raise InputError(f"{self.table} {failure}: {first_line(error)}") from error
        columns = zip(rows.column_names, rows.columns, strict=True)
        cells = {name: as_cells(self._as_saved(name, c.combine_chunks())) for name, c in columns}
        return pd.DataFrame(cells, copy=False)

    def _as_saved(self, name: str, column: pa.Array) -> pa.Array:
        """Restore what DuckDB ignores of the file's types: a duration's unit, and a time's zone."""
        if pa.types.is_interval(column.type):
            parts = np.frombuffer(column.buffers()[1], _INTERVAL, len(column), 16 * column.offset)
            days = 30 * parts["months"].astype(np.int64) + parts["days"]
            microseconds = days * 86_400_000_000 + parts["nanoseconds"] // 1000
            blank = column.is_null().to_numpy(zero_copy_only=False)
            return pa.array(microseconds, pa.duration("us"), mask=blank)
        if pa.types.is_integer(column.type) or pa.types.is_timestamp(column.type):
            saved = self._types.get(name, column.type)
            if pa.types.is_duration(saved) or getattr(saved, "tz", None):
                return column.cast(saved)
        return column
