"""Read the user's data dictionary, which says in their own words what each column holds."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike, fspath
from typing import Any, TypeAlias

import pandas as pd

from featwright.data.cells.reading import spell
from featwright.data.files import ReadOptions, open_file
from featwright.data.names import fold
from featwright.data.provenance import labels_of
from featwright.errors import InputError, warn_caller
from featwright.knowledge.ontology.words import singular, split

Dictionary: TypeAlias = Mapping[Any, str | None] | str | PathLike[str]
_Entries: TypeAlias = list[tuple[str, str]]

_MOST_CELLS = 500_000
_MOST_NAMED = 5
_NAME_TITLES = ("name", "column", "variable", "field", "feature", "attribute")
_TEXT_TITLES = ("description", "definition", "meaning", "label")
_SHAPE = "A dictionary has a column's name and then its description in each row."


def descriptions_of(table: pd.DataFrame, dictionary: Dictionary | None = None) -> dict[str, str]:
    """Find each column's description, in the dictionary or else among its file's labels.

    >>> descriptions_of(pd.DataFrame({"BW": [3.1]}), {"bw": "Birth weight (kg)", "y": "Outcome"})
    {'BW': 'Birth weight (kg)'}
    """
    columns = _ColumnFinder(table.columns)
    own = {name: label for name, label in labels_of(table).items() if name in columns.exact}
    if dictionary is None:
        return own
    if isinstance(dictionary, str | PathLike):
        label = f"The dictionary {fspath(dictionary)}"
        return own | _matched(_read(fspath(dictionary), columns, label), columns, label)
    return own | _matched(_given(dictionary), columns, "The dictionary")


class _ColumnFinder:
    def __init__(self, names: Iterable[Any]) -> None:
        self.exact = dict.fromkeys(map(str, names))
        self._folded = {fold(name): name for name in reversed(self.exact)}

    def find(self, name: str) -> str | None:
        return name if name in self.exact else self._folded.get(fold(name))

    def none_named(self, label: str) -> InputError:
        some = ", ".join(map(repr, list(self.exact)[:_MOST_NAMED]))
        return InputError(f"{label} names none of the table's columns, such as {some}. {_SHAPE}")


def _given(dictionary: object) -> _Entries:
    if not isinstance(dictionary, Mapping | pd.Series):
        raise InputError(
            'dictionary must look like {"bw": "Birth weight in grams"}, or be the path of a file, '
            f"not a {type(dictionary).__name__}."
        )
    for name, text in dictionary.items():
        if not isinstance(text, str) and pd.isna(text) is not True:
            raise InputError(f"dictionary[{name!r}] must be text, not {str(text)[:60]}.")
    return [(str(name), _text(text)) for name, text in dictionary.items()]


def _text(cell: object) -> str:
    return "" if pd.isna(cell) is True else spell(cell).replace("\xa0", " ")


def _read(path: str, columns: _ColumnFinder, label: str) -> _Entries:
    rows = _rows(path, label)
    places = range(len(rows[0]))
    named = [{columns.find(row[at]) for row in rows[1:] if row[at]} - {None} for at in places]
    if not any(named):
        raise columns.none_named(label)
    key = max(places, key=lambda at: len(named[at]))
    others = [at for at in places if at != key and any(row[at] for row in rows[1:])]
    if not any(row[at] for row in rows[1:] if columns.find(row[key]) for at in others):
        raise InputError(f"{label} has names and no descriptions. {_SHAPE}")
    text, unit = (others[0], None) if len(others) == 1 else _titled(rows, others, label)
    return [
        (row[key], f"{row[text]} [{row[unit]}]" if unit is not None and row[unit] else row[text])
        for row in rows[1:]
        if row[key] and not (_noun(row[key]) in _NAME_TITLES and _noun(row[text]) in _TEXT_TITLES)
    ]


def _rows(path: str, label: str) -> list[list[str]]:
    """Read the file's own names for its columns, and then its rows. A CSV's header is a row."""
    rows: list[list[str]] = []
    with open_file(path, ReadOptions(header=None)) as source:
        for block in source.blocks():
            if len(rows) * block.shape[1] + block.size > _MOST_CELLS:
                raise InputError(f"{label} has over {_MOST_CELLS:,} cells. {_SHAPE}")
            rows = rows or [list(map(str, block.columns))]
            cells = block.reindex(columns=rows[0]).itertuples(index=False)
            rows += [list(map(_text, row)) for row in cells]
    return rows or [[]]


def _titled(rows: Sequence[list[str]], others: list[int], label: str) -> tuple[int, int | None]:
    """Find the columns of descriptions and of units by their headings."""
    for row in rows[:20]:
        nouns = {_noun(row[at]): at for at in reversed(others)}
        title = next((title for title in _TEXT_TITLES if title in nouns), None)
        # Cells beyond the header are the rest of descriptions that a comma cut.
        if title and row[others[-1]]:
            return nouns[title], nouns.get("unit")
    raise InputError(
        f"{label} has {len(others) + 1} columns. Put quotes around each description that holds a "
        "comma, or give every column a heading, with 'description' as one."
    )


def _noun(title: str) -> str:
    """The last word of a heading, such as "Variable labels". A sentence has none."""
    words = split(title)
    return singular(words[-1]) if 0 < len(words) <= 2 else ""


def _matched(entries: _Entries, columns: _ColumnFinder, label: str) -> dict[str, str]:
    """Match entries to the table's columns. Others, such as the target's, are passed over."""
    said: dict[str, list[str]] = {}
    for name, text in entries:
        if (column := columns.find(name)) is not None:
            said.setdefault(column, []).extend([text] if text else [])
    if entries and not said:
        raise columns.none_named(label)
    if twice := [repr(column) for column, texts in said.items() if len(set(texts)) > 1]:
        some = ", ".join(twice[:_MOST_NAMED])
        warn_caller(f"{label} describes {some} in more than one way. The first is used.")
    strays = [name for name, _ in entries if columns.find(name) is None]
    _warn_of_slips(strays, [column for column in columns.exact if column not in said], label)
    return {column: texts[0] for column, texts in said.items() if texts}


def _warn_of_slips(strays: list[str], undescribed: list[str], label: str) -> None:
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    spellings = [fold(column) for column in undescribed]
    slips = []
    for name in strays:
        near = process.extractOne(
            fold(name), spellings, scorer=OSA.normalized_similarity, score_cutoff=0.8
        )
        if near:
            slips.append(f"{name!r} (did you mean {undescribed[near[2]]!r}?)")
        if len(slips) == _MOST_NAMED:
            break
    if slips:
        warn_caller(f"{label} names what the table lacks: {', '.join(slips)}.")
