"""Decide a file's conventions: its decimal mark, and its order of day and month.

`settle` does so for columns that are read on their own, and `Evidence` for the columns of a plan.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from featwright.data.cells.checks import PLAIN_CELLS, PLAIN_LEAD
from featwright.data.cells.reading import Form, Reading, distinct
from featwright.data.files import ReadOptions
from featwright.data.form_guessing import CONVENTIONS, Finding

_ENOUGH_PROOFS, _ENOUGH_CELLS = 200, 20_000
_WAYS: dict[Form, tuple[Any, Any]] = {"number": (".", ","), "date": (False, True)}
# The way that a file's separator hints at, for each form.
_GOES_WITH = {("number", ","): ".", ("number", ";"): ",", ("date", ";"): True}


def settle(
    findings: Mapping[str, Finding], options: ReadOptions, separator: str
) -> dict[str, Finding]:
    """For each column in doubt, ask the user's option and then the file's other columns."""
    sure = [found for found in findings.values() if not found.doubt]
    proven = {
        form: _agreed(getattr(found.reading, choice) for found in sure if found.form == form)
        for form, choice in CONVENTIONS.items()
    }
    settled = dict(findings)
    for name, found in findings.items():
        if not found.doubt:
            continue
        choice = CONVENTIONS[found.form]
        told = getattr(options, choice)
        answer: Any = proven[found.form] if told is None else told
        if answer is not None:
            found = replace(found, doubt="")
        elif separator == ";" or proven["number"] == ",":  # saved where days lead too
            answer = True if found.form == "date" else "," if "," in found.doubt else "."
        if answer is not None:
            settled[name] = replace(found, reading=replace(found.reading, **{choice: answer}))
    return settled


def _agreed(answers: Iterable[Any]) -> Any:
    given = set(answers) - {None}
    return given.pop() if len(given) == 1 else None


class Evidence:
    """Whether a column of a later file is spelt as it was at fit.

    Attributes:
        counts: For each of the two conventions, how many cells only it can read.
        either: A cell that both can read, to different values.
    """

    def __init__(self, form: Form, reading: Reading) -> None:
        self.form, self.reading = form, reading
        self.counts: Counter[Any] = Counter()
        self.either, self._seen = "", 0

    def add(self, column: pd.Series) -> None:
        if column.dtype.kind != "O" or self._has_enough():
            return
        ways = _WAYS[self.form]
        readers = [getattr(self._as(way), self.form) for way in ways]
        for cell in filter(self._may_tell, distinct(column)[1]):
            first, second = (read(cell) for read in readers)
            self._seen += 1
            if (first is None) != (second is None):
                self.counts[ways[first is None]] += 1
            elif first != second and first == first:
                self.either = self.either or cell.strip()
            if self._has_enough():
                return

    def finding(
        self, others: Iterable["Evidence"], options: ReadOptions, separator: str
    ) -> Finding:
        """Take the user's choice or else the plan's, unless the file is plainly spelt otherwise.

        Where both made the same choice, it always holds. `others` is the evidence of all the
        plan's columns. No other column has a say.
        """
        told, fitted = (getattr(each, CONVENTIONS[self.form]) for each in (options, self.reading))
        hinted = _GOES_WITH.get((self.form, separator)) if told is None else None
        own = next(way for way in (told, fitted, self._guess(separator)) if way is not None)
        other = next(way for way in _WAYS[self.form] if way != own)
        alike = [each for each in others if each.form == self.form]
        pooled = sum((each.counts for each in alike), Counter())
        shown = self.counts or pooled
        backing = sum(each.counts[other] for each in alike if _leads(each.counts, other))
        is_open = told is None and fitted is None
        is_hinted = hinted == other and (separator == ";" or not self.either)
        needed = 1 if is_hinted or (is_open and self.form == "date") else PLAIN_CELLS
        is_held = told is not None and told == fitted
        if _leads(shown, other) and backing >= needed and not is_held:
            is_expected = is_open or told is not None or hinted == other
            way, is_sure = other, backing >= PLAIN_CELLS and is_expected
        else:
            is_usual = self.form == "number" and own == "." and "." in self.either
            is_questioned = shown[other] or hinted == other or (is_open and not is_usual)
            way, is_sure = own, shown[own] > shown[other] or not is_questioned
        is_same = told is None and way == own and not (is_open and self.either)
        reading = self.reading if is_same and (fitted is not None or not shown) else self._as(way)
        is_sure = is_sure or way == told
        return Finding(self.form, reading, "" if is_sure else self.either)

    def _guess(self, separator: str) -> Any:
        """Guess the convention of a column whose cells showed neither at fit."""
        if self.form == "date":
            return separator == ";" or "." in self.either[:3]
        return "," if separator == ";" and "," in self.either else "."

    def _as(self, way: Any) -> Reading:
        return replace(self.reading, **{CONVENTIONS[self.form]: way})

    def _may_tell(self, cell: Any) -> bool:
        if not isinstance(cell, str):
            return False
        return "." in cell or "," in cell if self.form == "number" else not cell[:4].isdigit()

    def _has_enough(self) -> bool:
        return self.counts.total() >= _ENOUGH_PROOFS or self._seen >= _ENOUGH_CELLS


def _leads(counts: Counter[Any], way: Any) -> bool:
    return counts[way] > PLAIN_LEAD * (counts.total() - counts[way])
