"""One sheet of an xlsx, xls or ods workbook."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from featwright.errors import InputError, did_you_mean
from featwright.tables.files.grid import drop_empty_rows, drop_footer, find_layout
from featwright.tables.files.source import ReadOptions, Source


class Workbook(Source):
    def __init__(self, path: Path, label: str, options: ReadOptions) -> None:
        from python_calamine import CalamineError, CalamineWorkbook

        super().__init__(label)
        try:
            with path.open("rb") as file:
                grid = self._read_sheet(CalamineWorkbook.from_filelike(file), options.sheet)
        except CalamineError as error:
            raise InputError(
                f"{label} is no workbook that can be opened ({error}). "
                "If it is a zip archive, unpack it; if it has a password, save it without one."
            ) from error
        layout = find_layout(grid, options.header, self)
        rows = [[None if cell == "" else cell for cell in row] for row in grid[layout.start :]]
        table = drop_empty_rows(pd.DataFrame(rows, columns=layout.names, dtype=object))
        self._table = drop_footer(table, self).infer_objects()

    def blocks(self) -> Iterator[pd.DataFrame]:
        yield self._table

    def _read_sheet(self, book: Any, sheet: str | int | None) -> list[list[Any]]:
        names = book.sheet_names
        for name in _visible_first(book) if sheet is None else [self._find(sheet, names)]:
            grid = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            filled = [sum(cell != "" for cell in row) for row in grid]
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
