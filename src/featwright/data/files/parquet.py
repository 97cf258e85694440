"""Parquet, through DuckDB, so that pyarrow is not needed."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

import pandas as pd

from featwright.data.files.arrow_schema import units_and_zones
from featwright.data.files.engine import connect, exact_path, first_line, quoted
from featwright.data.files.table_file import TableFile, block_rows
from featwright.data.limits import check_extent, check_length, check_unpacked, check_width
from featwright.data.names import unique_names
from featwright.errors import InputError

_ROWS = "SELECT * FROM read_parquet(?, hive_partitioning = false)"
_NAMES = "SELECT name FROM parquet_schema(?)"
_ARROW = "SELECT value FROM parquet_kv_metadata(?) WHERE key = 'ARROW:schema'"
_SIZES = """
    SELECT
        (SELECT num_rows FROM parquet_file_metadata($1)),
        sum(total_uncompressed_size + 16 * (num_values::HUGEINT - row_group_num_rows)) -- in lists
    FROM parquet_metadata($1)
"""
# A cell that repeats is saved once, so a row of this much text may take no room in the file.
_USUAL_ROW_BYTES = 1000
_LENGTHS = {"VARCHAR": "strlen", "BLOB": "octet_length"}
_EXACT_DIGITS = 15
_VECTOR_ROWS = 2048
_PANDAS_INDEX = "__index_level_"


class Parquet(TableFile):
    def __init__(self, path: Path, label: str, untouched: bool) -> None:
        super().__init__(label)
        self._path = path
        with self._database() as database:
            columns = database.execute(f"DESCRIBE {_ROWS}", [exact_path(path)]).fetchall()
            saved = set(database.execute(_NAMES, [exact_path(path)]).fetchall())
            arrow = database.execute(_ARROW, [exact_path(path)]).fetchone()
            check_width(len(columns))
            self._rows = self._checked_rows(database, [column[:2] for column in columns])
        kept = ("TIMESTAMP", "DATE", *["VARCHAR"] * untouched)
        kinds = {
            name: kind
            for name, kind, *_ in columns
            if not name.startswith(_PANDAS_INDEX) or kind.startswith(kept)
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
        # DuckDB gives a decimal as a float, which would lose the last digits of a long one.
        digits = {name: re.fullmatch(r"DECIMAL\((\d+),\d+\)", kind) for name, kind in kinds.items()}
        self._long = [name for name, n in digits.items() if n and int(n[1]) > _EXACT_DIGITS]

    def whole(self) -> pd.DataFrame:
        check_extent(self.label, (self._rows, len(self.types)), self._path.stat().st_size, True)
        return super().whole()

    def blocks(self) -> Iterator[pd.DataFrame]:
        vectors = max(1, block_rows(len(self.types)) // _VECTOR_ROWS)
        with self._database() as database:
            texts = ", ".join(f"{quoted(name)}::VARCHAR AS {quoted(name)}" for name in self._long)
            query = _ROWS.replace("*", f"* REPLACE ({texts})") if texts else _ROWS
            rows = database.execute(query, [exact_path(self._path)])
            while len(block := rows.fetch_df_chunk(vectors)):
                for name in self._long:
                    block[name] = block[name].astype(object).map(Decimal, na_action="ignore")
                for name, unit in self._units.items():
                    block[name] = pd.to_timedelta(block[name], unit)
                yield block[list(self._names)].rename(columns=self._names)

    def _checked_rows(self, database: Any, columns: list[tuple[str, str]]) -> int:
        path, size = [exact_path(self._path)], self._path.stat().st_size
        rows, unpacked = database.execute(_SIZES, path).fetchone()
        check_unpacked(self.label, (unpacked or 0) - rows * _USUAL_ROW_BYTES, size)
        lengths = [
            f"coalesce({_LENGTHS[kind]}({quoted(name)}), 0)"
            for name, kind in columns
            if kind in _LENGTHS
        ]
        if lengths:
            measures = ", ".join(f"max({each}), sum({each})" for each in lengths)
            found = database.execute(_ROWS.replace("*", measures), path).fetchone()
            check_length(f"A cell of {self.label}", max(each or 0 for each in found[::2]))
            text = sum(each or 0 for each in found[1::2])
            check_unpacked(self.label, text - rows * _USUAL_ROW_BYTES, size)
        return rows

    @contextmanager
    def _database(self) -> Iterator[Any]:
        import duckdb

        try:
            with connect() as database:
                yield database
        except (duckdb.Error, UnicodeError, OverflowError, pd.errors.OutOfBoundsTimedelta) as error:
            raise InputError(
                f"{self.label} is a damaged Parquet file: {first_line(error)}"
            ) from error
