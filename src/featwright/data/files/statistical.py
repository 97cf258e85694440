"""The files of Stata, SAS and SPSS. pandas reads the first two."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from featwright.data.files.table_file import TableFile
from featwright.data.limits import (
    ALLOWED_BYTES,
    check_extent,
    check_length,
    check_unpacked,
    check_width,
)
from featwright.errors import InputError

HEAD_BYTES = 512
_SIGNATURES = {
    # Before Stata 13 there is no tag, but a version, a byte order and a 1.
    "Stata": re.compile(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01"),
    "SAS": re.compile(rb"\0{12}\xc2\xea\x81\x60\xb3\x14\x11\xcf"),
    "SAS transport": re.compile(rb"HEADER RECORD\*{7}LIB"),
    "SAS catalogue": re.compile(rb"\0{12}\xc2\xea\x81\x63|\*\*COMPRESSED\*\*"),
    "SPSS": re.compile(rb"\$FL[23]@\(#\)|.{40}ASCII SPSS PORT FILE", re.DOTALL),
}
_ADVICE = {
    "SPSS": "Save it as CSV or as a Stata file, or load it with pandas.read_spss.",
    "SAS catalogue": "Give the table's own .sas7bdat or .xpt file.",
}


def package_of(head: bytes) -> str | None:
    return next((name for name, start in _SIGNATURES.items() if start.match(head)), None)


class Statistical(TableFile):
    def __init__(self, path: Path, label: str, package: str, encoding: str | None) -> None:
        super().__init__(label)
        if package in _ADVICE:
            raise InputError(
                f"{label} is a file of {package}, which is not read. {_ADVICE[package]}"
            )
        # Reading from a file makes room for any length that a damaged header claims.
        content = path.read_bytes()
        try:
            table, self.labels = (
                _read_stata(content, label)
                if package == "Stata"
                else _read_sas(content, label, package, encoding)
            )
        except (InputError, MemoryError):
            raise
        except Exception as error:  # pandas checks little, so damage shows as any error at all
            reason = str(error) or "it is damaged"
            raise InputError(
                f"{label} is a {package} file that cannot be read ({reason}). Save it as CSV."
            ) from error
        if table.columns.has_duplicates:
            raise InputError(f"{label} is a {package} file whose names repeat. Save it as CSV.")
        check_width(table.shape[1])
        labelled = table.select_dtypes("category").columns
        self.nominal = {name for name in labelled if _is_all_labels(table[name])}
        self._table = table.astype(dict.fromkeys(labelled, object))

    def blocks(self) -> Iterator[pd.DataFrame]:
        yield self._table


def _read_stata(content: bytes, label: str) -> tuple[pd.DataFrame, dict[str, str]]:
    """The table, and the label of each of its variables."""
    if b"<strls>GSO" in content:
        _check_shared_text(content, label)
    with pd.read_stata(io.BytesIO(content), iterator=True) as reader:
        return reader.read(), reader.variable_labels()


def _check_shared_text(content: bytes, label: str) -> None:
    """Stata saves a long text once, and pandas copies it into each cell that holds it."""
    reader: Any
    with pd.read_stata(io.BytesIO(content), iterator=True, convert_categoricals=False) as reader:
        copied = reader.read(1).memory_usage(deep=True).sum()
        longest = max(map(len, reader.GSO.values()))
        check_length(f"A cell of {label}", longest)
        with suppress(StopIteration):
            while True:
                copied += reader.read(ALLOWED_BYTES // (longest + 1)).memory_usage(deep=True).sum()
                check_unpacked(label, copied, len(content))


def _read_sas(
    content: bytes, label: str, package: str, encoding: str | None
) -> tuple[pd.DataFrame, dict[str, str]]:
    reader: Any
    file = io.BytesIO(content)
    if package == "SAS":
        coding = encoding or "infer"
        with pd.read_sas(file, format="sas7bdat", encoding=coding, iterator=True) as reader:
            check_extent(label, (reader.row_count, len(reader.columns)), len(content), False)
            return reader.read(), {column.name: column.label for column in reader.columns}
    coding = encoding or "cp1252"
    with pd.read_sas(file, format="xport", encoding=coding, iterator=True) as reader:
        labels = (field["label"].decode(coding, "replace") for field in reader.fields)
        # pandas gives this format's zero as the least number that the format can hold.
        table = reader.read().replace(16.0**-65, 0.0)
        return table, dict(zip(table.columns, labels, strict=True))


def _is_all_labels(column: pd.Series) -> bool:
    """An amount may have labels for a few codes alone, such as 99 for "refused"."""
    return all(isinstance(level, str) for level in column.cat.categories)
