"""Say why a column is set aside, and how the user can give it to the model."""

import re
from itertools import islice
from typing import Literal, TypeAlias

from featwright.data import names
from featwright.data.cells.dates import parse_duration
from featwright.data.cells.notations import (
    could_be_number,
    parse_pair,
    without_limit_sign,
)
from featwright.data.cells.reading import (
    spell,
)
from featwright.data.form_guessing import (
    Tally,
)

Reason: TypeAlias = Literal[
    "text", "all different", "row id", "row number", "constant", "empty", "asked"
]

SET_ASIDE = "set aside: "
# Each reason in words, with the kind that would bring the column in.
_REASONS: dict[Reason, tuple[str, str | None]] = {
    "text": ("free text, which only features can read", "category"),
    "all different": ("a different value in nearly every row", "category"),
    "row id": ("a row id", "number"),
    "row number": ("a running row number", "number"),
    "constant": ("the same in every row", None),
    "empty": ("blank in every row", None),
    "asked": ("you gave it this kind", None),
}
_LONGEST_VALUE = 60
_DATE_WITHIN = re.compile(
    r"\b\d{4}[-/.]\d\d?[-/.]\d\d?(?!\d)|\b\d\d?[-/.]\d\d?[-/.]\d{4}\b|\b\d\d?/\d\d?/\d\d\b"
    r"|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b.{0,20}\b(?:19|20)\d\d\b",
    re.IGNORECASE,
)
_CLOCK_WITHIN = re.compile(r"(?<![\w:])\d+:[0-5]\d(?::[0-5]\d)?(?![\w:])")


def aside_note(name: str, reason: Reason, kind: str | None = None) -> str:
    """Say why a column is set aside, and which setting would give it to the model.

    >>> print(aside_note("no", "row number"))  # doctest: +ELLIPSIS
    set aside: a running row number; to give it to the model, pass columns={'no': {'kind': ...
    """
    said, usual = _REASONS[reason]
    kind = kind or usual
    return SET_ASIDE + (
        f"{said}; to give it to the model, pass {kind_setting(name, kind)}" if kind else said
    )


def lookalike(name: str, cells: Tally) -> tuple[str | None, str]:
    """For text whose cells look like values, give the kind that could read them and a warning."""
    some = [spell(cell) for cell in islice(cells, 200)]
    looks = [_look(text) for text in some]
    for what, kind in (("dates", "date"), ("durations", "number"), ("numbers", "number")):
        if 2 * looks.count(what) > len(some) and not names.names_a_label(name):
            return kind, (
                f"it is set aside, though cells such as {some[looks.index(what)]!r} look like "
                f"{what}: write them all in one usual way, or pass {kind_setting(name, kind)} to "
                "have those that cannot be read count as blank"
            )
    if 2 * looks.count("places") > len(some):
        return None, (
            f"it is set aside, though cells such as {some[looks.index('places')]!r} look like "
            "coordinates: give the latitude and the longitude a column each"
        )
    return None, ""


def _look(text: str) -> str:
    # Digits alone were set aside on purpose: they are postcodes, card numbers or phone numbers.
    if len(text) > _LONGEST_VALUE or text.lstrip("+").isdigit():
        return ""
    if _DATE_WITHIN.search(text):
        return "dates"
    if _CLOCK_WITHIN.search(text) or parse_duration(text) is not None:
        return "durations"
    if could_be_number(without_limit_sign(text)):
        return "numbers"
    return "places" if text.count("°") == 2 or ("." in text and parse_pair(text)) else ""


def kind_setting(name: str, kind: str) -> str:
    """Spell the argument and the flag that give a column this kind."""
    flag = f"{name}={kind}"
    flag = flag if re.fullmatch(r"[\w=.-]+", flag) else f'"{flag}"'
    return f"columns={ {name: {'kind': kind}} } (--kind {flag})"
