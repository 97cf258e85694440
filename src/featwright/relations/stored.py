"""A Parquet file that stays on disk, from which DuckDB fetches the rows of some keys at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from featwright.errors import InputError
from featwright.relations.matching import spelt_keys
from featwright.relations.rows import Rows
from featwright.tables.files.engine import connect, exact_path, first_line

# A file of more rows than this is never loaded whole.
LARGE_FILE = 2_000_000
_FILE = "read_parquet($path, hive_partitioning = false)"
# Looser than any form of key, since the rows fetched are matched again exactly.
_LOOSE = r"ltrim(regexp_replace(trim(CAST({} AS VARCHAR)), '[.]0*$', ''), '0')"


@dataclass(frozen=True)
class Stored:
    path: Path
    label: str
    size: int = 0

    @classmethod
    def if_large(cls, path: Path, label: str) -> "Stored | None":
        if path.suffix.lower() not in (".parquet", ".pq") or not path.is_file():
            return None
        size = int(cls(path, label)._query(f"SELECT count(*) FROM {_FILE}").iat[0, 0])
        return cls(path, label, size) if size > LARGE_FILE else None

    def head(self) -> Rows:
        return Rows(self._query(f"SELECT * FROM {_FILE} LIMIT 10000"), self.label)

    def count(self, keys: Sequence[tuple[pd.Series, str]]) -> int:
        return int(self._select("count(*)", keys).iat[0, 0])

    def matching(
        self, keys: Sequence[tuple[pd.Series, str]], columns: Sequence[str] | None
    ) -> Rows:
        """The rows whose columns, each named beside some keys, hold one of those keys."""
        head = self.head()
        names = dict.fromkeys(str(head.column(name).name) for name in columns or head.frame.columns)
        return Rows(self._select(", ".join(map(_quoted, names)), keys), self.label)

    def _select(self, what: str, keys: Sequence[tuple[pd.Series, str]]) -> pd.DataFrame:
        head, conditions, wanted = self.head(), [], {}
        for place, (theirs, name) in enumerate(keys):
            ours = head.column(name)
            column, key, cells = _quoted(str(ours.name)), "key", theirs.drop_duplicates()
            if not (ours.dtype.kind in "iu" and theirs.dtype.kind in "iu"):
                column, key = _LOOSE.format(column), _LOOSE.format(key)
                cells = pd.Series(spelt_keys(cells, "text")[1], dtype=object)
            wanted[f"keys{place}"] = pd.DataFrame({"key": cells.dropna()})
            conditions.append(f"{column} IN (SELECT {key} FROM keys{place})")
        return self._query(f"SELECT {what} FROM {_FILE} WHERE {' AND '.join(conditions)}", **wanted)

    def _query(self, sql: str, **frames: Any) -> pd.DataFrame:
        import duckdb

        try:
            with connect() as database:
                for name, frame in frames.items():
                    database.register(name, frame)
                return database.execute(sql, {"path": exact_path(self.path)}).df()
        except duckdb.Error as error:
            raise InputError(f"{self.path} cannot be read: {first_line(error)}") from error


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
