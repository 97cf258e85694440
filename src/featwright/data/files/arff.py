"""Weka's ARFF, through SciPy."""

import csv
import re
from collections.abc import Iterator

import pandas as pd

from featwright.data.files.table_file import TableFile
from featwright.data.files.text import TextFile
from featwright.errors import InputError

_DAMAGE = (OSError, ValueError, LookupError, RuntimeError, StopIteration, csv.Error, re.error)
_CHARACTERS_A_CELL = 16


class Arff(TableFile):
    def __init__(self, text: TextFile) -> None:
        from scipy.io import arff

        super().__init__(text.label)
        with text.open() as stream:
            declared = [line for line in stream if line.lstrip()[:10].casefold() == "@attribute"]
        # SciPy gives each cell of a column the room of that column's longest label.
        longest = (max(map(len, line.partition("{")[2].split(","))) for line in declared)
        text.check_extent(sum(1 + length // _CHARACTERS_A_CELL for length in longest))
        try:
            with text.open() as stream:
                rows, about = arff.loadarff(stream)
        except _DAMAGE as error:
            raise InputError(
                f"{text.label} is an ARFF file that cannot be read ({error}). Attributes of the "
                "type string, sparse rows and labels beyond ASCII are not read: save it as CSV."
            ) from error
        nominal = {name for name in about.names() if about[name][0] == "nominal"}
        self.nominal = {name.strip("'\"") for name in nominal}
        self._table = pd.DataFrame(
            {
                name.strip("'\""): rows[name].astype(str) if name in nominal else rows[name]
                for name in about.names()
            }
        )

    @staticmethod
    def recognises(head: list[str]) -> bool:
        lines = (line.split() for line in head if line.strip() and line.lstrip()[0] != "%")
        return next(lines, [""])[0].casefold() == "@relation"

    def blocks(self) -> Iterator[pd.DataFrame]:
        yield self._table
