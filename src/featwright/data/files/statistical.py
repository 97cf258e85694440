"""Read the files of Stata, SAS and SPSS with pyreadstat."""

import codecs
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featwright.data.files.table_file import TableFile, with_dtypes
from featwright.data.limits import check_extent, check_length, check_unpacked, unpacked_limit
from featwright.errors import InputError, import_extra


class Package(NamedTuple):
    """A format: what it is called, how its files start, and pyreadstat's function for it."""

    name: str
    signature: bytes
    reader: str


HEAD_BYTES = 512
_DAMAGE = (ValueError, OverflowError, LookupError, TypeError)
_PACKAGES = (
    # Before Stata 13 there is no tag, but a version, a byte order and a 1.
    Package("Stata", rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01", "read_dta"),
    Package("SAS", rb"\0{12}\xc2\xea\x81\x60\xb3\x14\x11\xcf", "read_sas7bdat"),
    Package("SAS transport", rb"HEADER RECORD\*{7}LIB", "read_xport"),
    Package("SAS catalogue", rb"\0{12}\xc2\xea\x81\x63|\*\*COMPRESSED\*\*", ""),
    Package("SPSS", rb"\$FL[23]@\(#\)", "read_sav"),
    Package("SPSS portable", rb"(?s).{40}ASCII SPSS PORT FILE", "read_por"),
)
# pyreadstat knows only the commonest of the formats that mark a number as a date.
_SAS_TIME = re.compile(r"DATETIME|DATEAMPM|DT|MDYAMPM|NLDATM|[BE]8601(D[NTXZ]|LX)")
_SAS_DATE = re.compile(
    r"DATE|DAY|DDMMYY|DOWNAME|JUL|MINGUO|MMDDYY|MMYY|MON(NAME|TH|YY)|NENGO|NLDATE|QTR|WEEK|"
    r"WORDDAT|YEAR|YY|[BE]8601DA"
)
_STATA_DATE = re.compile(r"%-?(?:t([cdwmqhy])|d)")
_STATA_MONTHS = {"m": 1, "q": 3, "h": 6}


def package_of(head: bytes) -> Package | None:
    return next((each for each in _PACKAGES if re.match(each.signature, head)), None)


class Statistical(TableFile):
    """Value labels become categories, and variable labels become descriptions."""

    def __init__(self, path: Path, label: str, package: Package, encoding: str | None) -> None:
        super().__init__(label)
        if not package.reader:
            raise InputError(
                f"{label} is a file of {package.name}, which is not read. "
                "Give the table's own .sas7bdat or .xpt file."
            )
        library = import_extra("pyreadstat", "stats")
        read = partial(getattr(library, package.reader), str(path))
        # A transport file does not state its encoding.
        if encoding := encoding or ("cp1252" if package.name == "SAS transport" else None):
            read = partial(read, encoding=codecs.lookup(encoding).name)
        try:
            table, about = self._read(read, path, package)
        except InputError:
            raise
        except (library.ReadstatError, library.PyreadstatError, *_DAMAGE) as error:
            raise InputError(
                f"{label} is a {package.name} file that cannot be read ({error}). If it is whole, "
                "name the encoding of its text, as in --encoding cp1252, or save it as CSV."
            ) from error
        self.labels = {name: text for name, text in about.column_names_to_labels.items() if text}
        for name, labels in about.variable_value_labels.items():
            # An amount may have labels for a few codes alone, such as 99 for "refused".
            cells = table[name].astype(object)
            table[name] = cells.where(~cells.isin(labels), cells.map(labels))
            if pd.api.types.infer_dtype(table[name]) == "string":
                self.nominal.add(name)
        self._table = with_dtypes(table)

    def blocks(self) -> Iterator[pd.DataFrame]:
        yield self._table

    def _read(self, read: Callable[..., Any], path: Path, package: Package) -> tuple[Any, Any]:
        about, size = read(metadataonly=True)[1], path.stat().st_size
        rows, formats = about.number_rows or 0, about.original_variable_types
        check_extent(self.label, (rows, about.number_columns), size, package.name == "SPSS")
        if package.name != "Stata":
            named = {each for each in formats.values() if each and package.name.startswith("SAS")}
            times = set(filter(_SAS_TIME.match, named))
            dates = list(filter(_SAS_DATE.match, named - times))
            return read(extra_datetime_formats=list(times), extra_date_formats=dates)
        read = partial(read, disable_datetime_conversion=True)
        self._check_shared_text(read, path, about)
        table, about = read()
        for name, saved_as in about.readstat_variable_types.items():
            if saved_as != "string" and (date := _STATA_DATE.match(formats[name] or "")):
                table[name] = _stata_dates(table[name].astype(float), unit=date[1] or "d")
            elif saved_as == "float":
                table[name] = table[name].astype(np.float32)
        return table, about

    def _check_shared_text(self, read: Callable[..., Any], path: Path, about: Any) -> None:
        """Stata saves a long text once, and each cell that holds it is read as a copy."""
        content = path.read_bytes()
        shared = content.partition(b"<strls>GSO")[2]
        if not shared:
            return
        longest = max(map(len, shared.split(b"\0")))
        check_length(f"A cell of {self.label}", longest)
        step = max(1, unpacked_limit(len(content)) // (longest * about.number_columns + 1))
        copied = 0
        for start in range(0, about.number_rows, step) if step < about.number_rows else ():
            copied += read(row_offset=start, row_limit=step)[0].memory_usage(deep=True).sum()
            check_unpacked(self.label, copied, len(content))


def _stata_dates(counts: pd.Series, unit: str) -> pd.Series:
    """Convert Stata's counts from 1960. pyreadstat leaves weeks and longer periods as numbers."""
    whole = counts.fillna(0).to_numpy().astype(np.int64)
    if unit in "cd":
        dates = np.datetime64("1960-01-01") + whole.astype("m8[ms]" if unit == "c" else "m8[D]")
    elif unit == "w":
        dates = np.datetime64("1960") + whole // 52 + (whole % 52).astype("m8[W]").astype("m8[D]")
    elif unit == "y":
        dates = np.datetime64("1960") + (whole - 1960)
    else:
        dates = np.datetime64("1960-01") + whole * _STATA_MONTHS[unit]
    return pd.Series(dates.astype("M8[us]")).where(counts.notna())
