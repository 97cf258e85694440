"""Weka's ARFF, through SciPy."""

from collections.abc import Iterator

import pandas as pd

from featwright.errors import InputError
from featwright.tables.files.source import Source
from featwright.tables.files.text import TextFile
from featwright.tables.limits import check_width


class Arff(Source):
    def __init__(self, text: TextFile) -> None:
        from scipy.io import arff

        super().__init__(text.label)
        try:
            with text.open() as stream:
                rows, about = arff.loadarff(stream)
        except (OSError, ValueError, LookupError, NotImplementedError, StopIteration) as error:
            raise InputError(
                f"{text.label} is an ARFF file that cannot be read ({error}). Attributes of the "
                "type string, sparse rows and labels beyond ASCII are not read: save it as CSV."
            ) from error
        check_width(len(about.names()))
        self.nominal = {name for name in about.names() if about[name][0] == "nominal"}
        self._table = pd.DataFrame(
            {
                name.strip("'\""): rows[name].astype(str) if name in self.nominal else rows[name]
                for name in about.names()
            }
        )

    @staticmethod
    def recognises(head: list[str]) -> bool:
        lines = (line.split() for line in head if line.strip() and line.lstrip()[0] != "%")
        return next(lines, [""])[0].casefold() == "@relation"

    def blocks(self) -> Iterator[pd.DataFrame]:
        yield self._table
