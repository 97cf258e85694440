"""One sheet of an xlsx, xls or ods workbook."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd

from featwright.data.files.grid import drop_empty_rows, drop_footer, find_layout
from featwright.data.files.sheet_extent import check_sheets
from featwright.data.files.table_file import ReadOptions, TableFile, with_dtypes
from featwright.data.limits import check_length
from featwright.errors import InputError, did_you_mean

_DAMAGE = (BadZipFile, zlib.error, EOFError, NotImplementedError, OverflowError, UnicodeError)


class Workbook(TableFile):
    def __init__(self, path: Path, label: str, options: ReadOptions) -> None:
        from python_calamine import CalamineError, CalamineWorkbook

        super().__init__(label)
        try:
            check_sheets(path, label)
            with path.open("rb") as file:
                grid = self._read_sheet(CalamineWorkbook.from_filelike(file), options.sheet)
        except BaseException as error:
            # A panic in calamine's Rust is no Exception, and has no class to import.
            if not isinstance(error, (CalamineError, *_DAMAGE)) and "Panic" not in str(type(error)):
                raise
            raise InputError(
                f"{label} is no workbook that can be opened ({error}). "
                "If it is a zip archive, unpack it; if it has a password, save it without one."
            ) from error
        longest = max((len(cell) for row in grid for cell in row if type(cell) is str), default=0)
        check_length(f"A cell of {label}", longest)
        layout = find_layout(grid, options, self)
        rows = [[None if cell == "" else cell for cell in row] for row in grid[layout.start :]]
        table = pd.DataFrame(rows, columns=layout.names, dtype=object)
        table = drop_empty_rows(table) if options.known is None else table
        self._table = with_dtypes(drop_footer(table, self, options))

    def blocks(self) -> Iterator[pd.DataFrame]:
        yield self._table

    def _read_sheet(self, book: Any, sheet: str | int | None) -> list[list[Any]]:
        names = book.sheet_names
        for name in _visible_first(book) if sheet is None else [self._find(sheet, names)]:
            grid = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            filled = [len(row) - row.count("") for row in grid]
            # A cover sheet has lines of text, and no rows of several cells.
            least = 2 if sheet is None and len(names) > 1 else 1
            if sum(cells >= least for cells in filled) >= 2:
                if least > 1:
                    self.notes.append(f"this is sheet {name!r} of {names}: --sheet picks another")
                return grid
        where = "that sheet" if sheet is not None else f"any sheet of {names}"
        raise InputError(f"{self.label} has no table with rows of data on {where}.")

    def _find(self, sheet: str | int, names: list[str]) -> str:
        for name in (sheet, *(n for n in names if n.strip().lower() == str(sheet).lower())):
            if name in names:
                return str(name)
        if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
            return names[int(sheet) - 1]
        raise InputError(
            f"{self.label} has no sheet {sheet!r}.{did_you_mean(str(sheet), names)} "
            f"Its sheets, numbered from 1, are {names}."
        )


def _visible_first(book: Any) -> list[str]:
    from python_calamine import SheetVisibleEnum

    sheets = sorted(book.sheets_metadata, key=lambda s: s.visible != SheetVisibleEnum.Visible)
    return [sheet.name for sheet in sheets]
