"""Find columns with two coordinates in each cell, and read them as a latitude and a longitude."""

import re
from collections.abc import Container
from dataclasses import replace

import numpy as np
import pandas as pd

from featwright.data.cells.notations import PAIR_PARTS, parse_pair
from featwright.data.cells.reading import Reading
from featwright.data.column_spec import ColumnSpec
from featwright.data.form_guessing import are_few, tally
from featwright.data.names import numbered_repeats, words
from featwright.data.schema import Schema
from featwright.kinds import Kind

_GLANCE = 40
_AXES = ("latitude", "longitude")
_PLACE_WORD = re.compile(
    r"lat(itude)?|lon(g|gitude)?|lng|lat_?l\w+|l(on|ong|ng)lat|coord\w*|geo\w*|gps|loc|location|"
    r"place|point|position"
)
_LONGITUDE_FIRST = re.compile(r"(lon|lng).*lat", re.IGNORECASE)


def with_places(schema: Schema, frame: pd.DataFrame, given: Container[str]) -> Schema:
    """Add two columns for each that holds places, unless it was `given` a kind by name."""
    own: list[ColumnSpec] = []
    parts: list[ColumnSpec] = []
    for spec in schema:
        is_open = spec.kind in (Kind.CATEGORY, Kind.ID, Kind.TEXT) and not spec.numeric
        notations = _notations(frame[spec.name], spec) if is_open and spec.name not in given else ()
        if notations:
            wanted = [f"{_stem(spec.name)}{axis}" for axis in _AXES]
            names = numbered_repeats([*schema.names, *(part.name for part in parts), *wanted])[-2:]
            reading = Reading(missing=spec.reading.missing)
            parts += [
                ColumnSpec(
                    name,
                    Kind.NUMBER,
                    f"the {axis} in {spec.name!r}",
                    reading=replace(reading, notation=notation),
                    source=spec.name,
                )
                for name, axis, notation in zip(names, _AXES, notations, strict=True)
            ]
            spec = replace(spec, note=f"a place, read as {names[0]!r} and {names[1]!r}", doubt="")
        own.append(spec)
    return Schema((*own, *parts))


def _notations(column: pd.Series, spec: ColumnSpec) -> tuple[str, ...]:
    """Which part is the latitude and which the longitude; nothing where the cells are no places."""
    blanks = Reading(missing=spec.reading.missing)
    some = list(tally(column.dropna().iloc[:_GLANCE], blanks)[0])
    if 2 * sum(parse_pair(cell) is not None for cell in some) <= len(some):
        return ()
    cells = tally(column, blanks)[0]
    pairs = {cell: parse_pair(cell) for cell in cells}
    sizes = np.abs([pair for pair in pairs.values() if pair])
    strays = sum(cells[cell] for cell, pair in pairs.items() if not pair)
    is_named = any(map(_PLACE_WORD.fullmatch, words(spec.name)))
    # Other pairs, such as sizes and ranges, are seldom given to three decimals.
    is_precise = np.mean(sizes.round(2) != sizes) > 0.5 and sizes.max() > 1
    if not are_few(strays, cells) or sizes.max() > 180 or sizes.max(axis=0).min() > 90:
        return ()
    if not (is_precise or (is_named and (sizes % 1).any())):
        return ()
    says_which = bool(re.search("[A-Za-z]", re.sub(r"np\.\w+|\de-", "", str(some[0]))))
    named_so = bool(_LONGITUDE_FIRST.search(spec.name)) and not says_which
    is_swapped = sizes[:, 0].max() > 90 or (named_so and sizes[:, 1].max() <= 90)
    return PAIR_PARTS[::-1] if is_swapped else PAIR_PARTS


def _stem(name: str) -> str:
    """The name without its words for coordinates: pickup_latlong gives pickup_latitude."""
    kept = [word for word in words(name) if not _PLACE_WORD.fullmatch(word)]
    return "".join(f"{word}_" for word in kept)
