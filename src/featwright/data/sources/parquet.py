"""A Parquet file that stays on disk, from which DuckDB fetches the rows of some keys at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from featwright.data.keys import spelt_keys
from featwright.data.sources.base import SAMPLE_ROWS, FrameSource, Source
from featwright.data.sources.duckdb import connect, exact_path, first_line, quoted
from featwright.errors import InputError

# A file of more rows than this is never loaded whole.
LARGE_FILE = 2_000_000
_FILE = "read_parquet($path, hive_partitioning = false)"
# Looser than any form of key, since the rows fetched are matched again exactly.
_TIDY = "replace(nfc_normalize(CAST({} AS VARCHAR)), chr(160), ' ')"
_LOOSE = f"ltrim(regexp_replace(trim({_TIDY}), '[.]0*$', ''), '0')"
_PARTITION = "featwright_partition"


class ParquetSource(Source):
    """`table` is the file's path."""

    place = "disk"

    @classmethod
    def if_large(cls, path: Path, label: str) -> "ParquetSource | None":
        if path.suffix.lower() not in (".parquet", ".pq") or not path.is_file():
            return None
        source = cls(path, label)
        return source if source.size > LARGE_FILE else None

    @cached_property
    def size(self) -> int:
        return int(self._query(f"SELECT count(*) FROM {_FILE}").iat[0, 0])

    @cached_property
    def sample(self) -> FrameSource:
        return FrameSource(self._query(f"SELECT * FROM {_FILE} LIMIT {SAMPLE_ROWS}"), self.label)

    def blocks(self, columns: Sequence[str]) -> Iterator[FrameSource]:
        from pyarrow.parquet import ParquetFile

        names = [str(self.sample.column(name).name) for name in columns]
        with ParquetFile(self.table) as file:
            for batch in file.iter_batches(LARGE_FILE, columns=names):
                yield FrameSource(batch.to_pandas(ignore_metadata=True), self.label)

    def count(self, key: str, wanted: pd.Series) -> int:
        source, keys = self._joined(key, [wanted])
        return int(self._query(f"SELECT count(*) FROM {source}", keys=keys).iat[0, 0])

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
        self, sql: str, *, path: Path | None = None, failure: str = "cannot be read", **frames: Any
    ) -> pd.DataFrame:
        import duckdb

        try:
            with connect() as database:
                for name, frame in frames.items():
                    database.register(name, frame)
                return database.execute(sql, {"path": exact_path(path or self.table)}).df()
        except duckdb.Error as error:
            raise InputError(f"{self.table} {failure}: {first_line(error)}") from error
