"""The interface of a file format, and the options for reading one."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import pandas as pd
import pyarrow as pa

from featwright.data.cells.reading import EXACT_INTEGERS, spell
from featwright.data.names import fold
from featwright.errors import InputError

Codes: TypeAlias = str | float | Iterable[str | float]
Header: TypeAlias = int | Literal["auto"] | None

BLOCK_CELLS = 1_000_000


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `read_table`, which explains them."""

    sheet: str | int | None = None
    header: Header = "auto"
    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    missing: Mapping[str | None, Codes] = field(default_factory=dict)
    """Each column's codes for a blank, and under None, those of every column."""
    known: frozenset[str] | None = None
    """The folded names of a plan's columns. Their row is the header."""
    keys: Collection[str] = ()
    """Columns that are matched as text, and so never become numbers, whatever they look like."""
    categories: Collection[str] = ()
    """Columns that stay text if two different cells would otherwise become the same value."""
    untouched: bool = False
    """Whether the columns that are not `known` must also keep their cells as they were saved."""

    def for_plan(self, names: Iterable[str], untouched: bool = False) -> "ReadOptions":
        """The options for a file that should hold a plan's columns, which have these names."""
        known = frozenset(map(fold, [*names, *self.keys]))
        return replace(self, known=known, untouched=untouched)

    def codes_for(self, name: str) -> list[str]:
        given = [c for key, c in self.missing.items() if key is None or fold(key) == fold(name)]
        lists = (c if isinstance(c, Iterable) and not isinstance(c, str) else [c] for c in given)
        return [spell(code) for codes in lists for code in codes]

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark is '.' or ',', not {self.decimal!r}.")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise InputError(
                f"The separator is one character, such as ';', not {self.separator!r}."
            )
        try:
            "".encode(self.encoding or "utf-8")  # this also refuses a codec such as base64
        except LookupError as error:
            raise InputError(
                f"There is no encoding {self.encoding!r}. Try cp1252 or utf-8."
            ) from error
        if self.header not in ("auto", None) and (type(self.header) is not int or self.header < 1):
            raise InputError(
                "The header is 'auto', None, or the number of its row counting from 1, "
                f"not {self.header!r}."
            )


class TableFile(ABC):
    """An open file. Each format is a subclass, which gives the cells as they were saved."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.notes: list[str] = []
        """What was decided about the file as a whole."""
        self.doubts: list[str] = []
        """The decisions about the file that call for a warning."""
        self.unnamed: set[str] = set()
        """Columns with nothing in the header, which are left out if they prove empty."""
        self.titles: dict[str, str] = {}
        """Each column's name as it was saved, which may be padded, repeated or empty."""
        self.zones: dict[str, str] = {}
        """The time zone of each column, where the file states it."""
        self.nominal: set[str] = set()
        """The columns that the file declares as categories."""
        self.separator = ""
        """What parts the cells, in a file that saved even its numbers as text."""
        self.labels: dict[str, str] = {}
        """The description of each column, where the file has one."""

    @abstractmethod
    def blocks(self) -> Iterator[pd.DataFrame]:
        """All the rows, in order. It can be called again."""

    def typed_blocks(self) -> Iterator[tuple[pd.DataFrame, dict[str, pa.Array]]]:
        """Each block as `apply` reads it, and its columns in the file's own types if it has any."""
        return ((block, {}) for block in self.blocks())

    def whole(self) -> pd.DataFrame:
        blocks = [block for block in self.blocks() if len(block)]
        return pd.concat(blocks, ignore_index=True) if blocks else pd.DataFrame()


def with_dtypes(cells: pd.DataFrame) -> pd.DataFrame:
    """Infer dtypes, except where long keys beside a blank would lose digits as floats."""
    typed = cells.infer_objects()
    for name, column in typed.select_dtypes("float").items():
        if (column.abs() >= EXACT_INTEGERS).any():
            typed[name] = cells[name]
    return typed


def block_rows(width: int) -> int:
    return max(100, BLOCK_CELLS // max(width, 4))
