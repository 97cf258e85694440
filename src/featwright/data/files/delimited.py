"""Read CSV and its relatives: find the separator and the quoting, and let pandas parse the rows."""

import csv
import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from itertools import islice, product, zip_longest
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa

from featwright.data.files.layout import (
    FOOTER_ROWS,
    Layout,
    drop_empty_rows,
    drop_footer,
    find_layout,
    without_empty_rows,
)
from featwright.data.files.table_file import ReadOptions, TableFile, block_rows
from featwright.data.files.text import TextFile
from featwright.data.limits import check_length
from featwright.data.names import fold, names_a_code, names_a_date, numbered_repeats
from featwright.errors import InputError
from featwright.global_state import thread_warnings

_USUAL_BLANKS = ["", "?", "NA", "N/A", "NaN", "nan", "NULL", "null"]
# pandas rounds the last digit unless told not to; from 3.1 it is exact, and the option is gone.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT_FLOATS = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}
_PLAIN = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:[eE][-+]?\d+)?")
_STRAY_QUOTE = "holds lines that look like rows: if they are, remove the stray quote before it"
_MAYBE_THOUSANDS = re.compile(r"-?\d+|-?[1-9]\d{0,2}\.\d{3}")

# How a file parts and quotes its cells, in the keywords that the csv module and pandas share.
CsvFormat: TypeAlias = dict[str, Any]

# Cells hold commas far more often than the others, so those win a tie.
_SEPARATORS = ";\t|,"
_SAMPLE_LINES = 500
_ONE_COLUMN_OF_DECIMAL_COMMAS = re.compile(r"[^,\n]+(?:\n+-?\d+(?:,\d+)?)+\n*")


class Delimited(TableFile):
    def __init__(self, text: TextFile, options: ReadOptions) -> None:
        super().__init__(text.label)
        self._text, self._options = text, options
        # Whether a whole pass has found nothing to leave out, so that the next need not look.
        self._is_clean = False
        self._format = _find_format(text.head, options.separator, options.known or ())
        self.separator = self._format["delimiter"]
        grid, line_numbers = self._head_rows()
        text.check_extent(max(map(len, grid)))
        layout = find_layout(grid, options, self)
        self._width, self._skip = len(layout.names), line_numbers[layout.start]
        self._names = self._named(layout, grid)
        columns = zip(self._names, zip_longest(*grid[layout.start :], fillvalue=""), strict=False)
        self._plain = {at for at, column in enumerate(columns) if self._is_plain(*column)}

    def blocks(self) -> Iterator[pd.DataFrame]:
        # Each block waits for the next, so that any footer lies wholly in the last.
        held = None
        for block in self._parsed():
            if held is not None and len(block) <= FOOTER_ROWS:
                block = pd.concat([held.astype(object), block.astype(object)])
                block = block.infer_objects() if self._plain else block  # text stays as it is
            elif held is not None:
                yield held
            held = block
        if held is not None:
            yield drop_footer(held, self)

    def typed_blocks(self) -> Iterator[tuple[pd.DataFrame, dict[str, pa.Array]]]:
        """Hand the text to Arrow once, so that it can both parse the numbers and write it out."""
        for block in self.blocks():
            texts = {
                name: pd.arrays.ArrowStringArray(pa.array(cells, pa.large_string()))
                for place, (name, cells) in enumerate(block.items())
                if place not in self._plain
            }
            yield pd.DataFrame(dict(block.items()) | texts, copy=False), {}

    def _head_rows(self) -> tuple[list[list[str]], list[int]]:
        """The first rows, and how many lines lie above each."""
        lines = self._text.head
        if self._format["delimiter"] == " ":
            lines = [line.replace("\t", " ").strip() for line in lines]
        reader = csv.reader(lines, **self._format)
        rows = [(row, reader.line_num) for row in reader]
        return [row for row, _ in rows], [0, *(line for _, line in rows)]

    def _named(self, layout: Layout, grid: list[list[str]]) -> list[str]:
        """The header's columns. R leaves out the first name, which is that of its row labels."""
        if layout.header is None:
            return layout.names
        named, body = len(grid[layout.header]), [row for row in grid[layout.start : -1] if row]
        if body and all(len(row) == named + 1 and row[-1].strip() for row in body):
            self.doubts.append("the header is one cell short, so the first column is left unnamed")
            return numbered_repeats(["Unnamed: 0", *layout.names[:named]])
        return layout.names[:named]

    def _is_plain(self, name: str, cells: Sequence[str]) -> bool:
        """Whether pandas may parse these as numbers, which is much faster than a survey of text."""
        options = self._options
        is_category = fold(name) in map(fold, options.categories)
        if options.untouched or is_category or fold(name) in (options.known or ()):
            return False
        filled = {cell.strip() for cell in cells} - {*_USUAL_BLANKS}
        if not filled or not all(map(_PLAIN.fullmatch, filled)):
            return False
        if not all(map(_MAYBE_THOUSANDS.fullmatch, filled)):
            return True
        # Whole numbers may be followed by 1.250 for a thousand and more, or by a code like 01234.
        widths = set(map(len, filled))
        named_so = names_a_code(name) or names_a_date(name)
        like_codes = len(widths) == 1 and (named_so or widths <= {3, 4, 5})
        whole = not any("." in cell for cell in filled)
        return whole and not like_codes and self._format["delimiter"] == ","

    def _parsed(self) -> Iterator[pd.DataFrame]:
        # One column more than the table has shows a row that is too long, which pandas may cut.
        options, named = self._pandas_options(self._width + 1), len(self._names)
        dropped = 0
        with self._text.open(as_saved=True) as stream:
            for _ in islice(stream, self._skip):
                pass
            reader = self._checked(pd.read_csv, stream, **options)
            while (block := self._checked(next, reader, None)) is not None:
                overflow = drop_empty_rows(block.iloc[:, named:].dropna(how="all"))
                if len(overflow):
                    raise self._ragged(f"row {overflow.index[0] + 1:,} of the data")
                rows = block.iloc[:, :named].set_axis(self._names, axis=1)
                if not self._is_clean:
                    if self._text.has_quotes or self._format["quotechar"] != '"':
                        self._check_cells_of_several_lines(block.drop(columns=list(self._plain)))
                    rows = without_empty_rows(rows, self, self._options)
                    dropped += len(block) - len(rows)
                yield rows
        self._is_clean = not dropped

    def _check_cells_of_several_lines(self, texts: pd.DataFrame) -> None:
        """Look for rows that two stray quotes have made into one cell."""
        cells, gaps = texts.to_numpy(na_value="").ravel("K").tolist(), len(self._names) - 1
        for cell in (cell for cell in cells if "\n" in cell) if "\n" in "".join(cells) else ():
            check_length(f"A cell of {self.label}", len(cell))
            lines = [line.count(self.separator) for line in cell.split("\n")]
            is_rows = {*lines[1:-1], lines[0] + lines[-1]} == {gaps} and sum(lines) > 1
            # With one separator a line, prose looks like rows too often.
            if is_rows and gaps > 1 and self._options.separator is None:
                raise InputError(
                    f"{self.label}: the cell that starts {cell[:30]!r} {_STRAY_QUOTE}. If it is "
                    "one cell, give the --separator, and it is read so."
                )
            if is_rows and not any(_STRAY_QUOTE in doubt for doubt in self.doubts):
                self.doubts.append(f"the cell that starts {cell[:30]!r} {_STRAY_QUOTE}")

    def _pandas_options(self, width: int) -> dict[str, Any]:
        plain = self._plain
        # The first column keeps its NA as text, which tells a row of them from an empty row.
        blanks = {at: _USUAL_BLANKS if at and at in plain else [""] for at in range(width)}
        spaced = self._format["delimiter"] == " "
        return {
            **self._format,
            "delimiter": r"\s+" if spaced else self._format["delimiter"],
            "header": None,
            "names": range(width),
            "index_col": False,
            # With one column, an empty line is how most programs write a blank.
            "skip_blank_lines": len(self._names) > 1,
            "dtype": {at: object for at in range(width) if at not in plain},
            "keep_default_na": False,
            "na_values": blanks,
            **_EXACT_FLOATS,
            "low_memory": False,
            "chunksize": block_rows(width),
        }

    def _checked(self, step: Any, *args: Any, **options: Any) -> Any:
        """Run a step of pandas' parser, and put its errors in the user's terms."""
        try:
            with thread_warnings("error", pd.errors.ParserWarning):
                return step(*args, **options)
        except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
            if "read(nbytes)" in str(error):  # all that pandas keeps of a Ctrl-C while it reads
                raise KeyboardInterrupt from error
            found = re.search(r"(line|row) (\d+)", str(error))
            line = self._skip + int(found[2]) + (found[1] == "row") if found else None
            place = f"line {line:,}" if line else "a row"
            if "EOF inside string" in str(error):
                raise InputError(
                    f"{self.label}: a quote opens near {place} and never closes. "
                    "Close it, or check that the file is complete."
                ) from error
            raise self._ragged(place) from error

    def _ragged(self, place: str) -> InputError:
        return InputError(
            f"{self.label}: {place} has more cells than the {len(self._names)} columns. Put quotes "
            f"around cells that hold {self._format['delimiter']!r}, or give another --separator."
        )


def _find_format(head: list[str], separator: str | None, known: Container[str]) -> CsvFormat:
    """Parse the first lines with each separator and quoting, and take the evenest rows.

    The sniffers of DuckDB and of the csv module take decimal commas for separators and apostrophes
    for quotes, and CleverCSV splits a lone column at its spaces. `known` are the folded names of a
    plan's columns, which the right separator sets apart.
    """
    csv.field_size_limit(max(csv.field_size_limit(), sum(map(len, head))))
    stated = re.fullmatch(r'"?sep=([^"\n])"?\n', head[0])
    lines = [line for line in head[bool(stated) :] if line.strip()][:_SAMPLE_LINES] or head
    sample, given = "".join(lines), separator or (stated and stated[1])
    if not given and _ONE_COLUMN_OF_DECIMAL_COMMAS.fullmatch(sample):
        given = "\t"
    gaps = given or [gap for gap in _SEPARATORS if gap in sample or gap == ","]
    formats = [way for gap in gaps for way in _formats_for(gap, sample)]
    best = max(formats, key=lambda way: _merit(lines, way, known))
    is_open = not given and best["delimiter"] not in sample and fold(lines[0]) not in known
    if is_open and _is_aligned(lines):
        return {**best, "delimiter": " ", "skipinitialspace": True}
    return best


def _formats_for(gap: str, sample: str) -> Iterator[CsvFormat]:
    """List the formats that the sample may have with this separator, the standard one first."""
    spaces = [True] if gap == " " else [False, True] if f'{gap} "' in sample else [False]
    escapes = [None, "\\"] if '\\"' in sample and gap != "\\" else [None]
    quotes = "\"'" if "'" in sample and '"' not in sample and gap != "'" else '"'
    for way in product([gap], quotes, escapes, spaces):
        keywords = ("delimiter", "quotechar", "escapechar", "skipinitialspace")
        yield dict(zip(keywords, way, strict=True))


def _merit(lines: list[str], way: CsvFormat, known: Container[str]) -> tuple[float, ...]:
    rows = list(csv.reader(lines, **way))
    if way["quotechar"] == "'" and len(rows) < len(lines):
        return (-1,)  # an apostrophe opened a cell, and a later line's closed it
    named = max(sum(fold(cell) in known for cell in set(row)) for row in islice(rows, 60))
    widths = Counter(len(row) for row in rows if len(row) > 1)
    even = max(widths.values(), default=0) / len(rows)
    is_table = even > 0.5 or len(rows[0]) > 1
    quote = way["quotechar"]
    is_quoted = any(cell[:1] == quote == cell[-1:] for cell in re.split(r"[;\t|,] ?|\n", lines[0]))
    return (
        named,
        even if is_table else 0,
        is_table or way["delimiter"] == ",",
        _is_well_formed(lines, way),
        is_quoted,
        -sum(cell.startswith(' "') for row in rows for cell in row),
    )


def _is_well_formed(lines: list[str], way: CsvFormat) -> bool:
    try:
        return bool(list(csv.reader(lines, strict=True, **way)))
    except csv.Error:
        return False


def _is_aligned(lines: list[str]) -> bool:
    """Whether spaces alone part the lines into the same number of cells."""
    rows = csv.reader(map(str.strip, lines), delimiter=" ", skipinitialspace=True)
    header, *body = map(len, rows)
    return header > 1 and {*body} in ({header}, {header + 1})
