"""Parquet, through DuckDB, so that pyarrow is not needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from featwright.errors import InputError
from featwright.tables.files.arrow_schema import units_and_zones
from featwright.tables.files.engine import connect, exact_path, first_line
from featwright.tables.files.source import Source, block_rows
from featwright.tables.limits import check_width
from featwright.tables.names import unique_names

_ROWS = "SELECT * FROM read_parquet(?, hive_partitioning = false)"
_NAMES = "SELECT name FROM parquet_schema(?)"
_ARROW = "SELECT value FROM parquet_kv_metadata(?) WHERE key = 'ARROW:schema'"
_VECTOR_ROWS = 2048
_PANDAS_INDEX = "__index_level_"


class Parquet(Source):
    def __init__(self, path: Path, label: str) -> None:
        super().__init__(label)
        self._path = path
        with self._database() as database:
            columns = database.execute(f"DESCRIBE {_ROWS}", [exact_path(path)]).fetchall()
            saved = set(database.execute(_NAMES, [exact_path(path)]).fetchall())
            arrow = database.execute(_ARROW, [exact_path(path)]).fetchone()
        check_width(len(columns))
        kinds = {
            name: kind
            for name, kind, *_ in columns
            if not name.startswith(_PANDAS_INDEX) or kind.startswith(("TIMESTAMP", "DATE"))
        }
        # DuckDB ignores case, and so calls the second of t and T "T_1".
        names = {name: name if (name,) in saved else name.rsplit("_", 1)[0] for name in kinds}
        shown = ("index" if name.startswith(_PANDAS_INDEX) else name for name in names.values())
        self._names = dict(zip(kinds, unique_names(shown), strict=True))
        units, zones = units_and_zones(arrow[0], label) if arrow else ({}, {})
        self._units = {n: units[names[n]] for n in kinds if names[n] in units}
        self.zones = {self._names[n]: zones[names[n]] for n in kinds if names[n] in zones}
        # Written out again, they are seconds: Parquet's own intervals cannot be negative.
        kinds |= dict.fromkeys(self._units, "DOUBLE")
        self.types = {self._names[name]: kind for name, kind in kinds.items()}

    def blocks(self) -> Iterator[pd.DataFrame]:
        vectors = max(1, block_rows(len(self.types)) // _VECTOR_ROWS)
        with self._database() as database:
            rows = database.execute(_ROWS, [exact_path(self._path)])
            while len(block := rows.fetch_df_chunk(vectors)):
                for name, unit in self._units.items():
                    block[name] = pd.to_timedelta(block[name], unit)
                yield block[list(self._names)].rename(columns=self._names)

    @contextmanager
    def _database(self) -> Iterator[Any]:
        import duckdb

        try:
            with connect() as database:
                yield database
        except duckdb.Error as error:
            raise InputError(
                f"{self.label} is a damaged Parquet file: {first_line(error)}"
            ) from error
