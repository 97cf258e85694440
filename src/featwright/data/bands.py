"""Put categories that are bands of numbers, such as "<30" and "30-40", in order."""

import math
import re
from collections.abc import Collection
from itertools import pairwise

# Beside the bands there may be a few answers such as "Unknown".
_MOST_OTHERS = 2
_NUMBER = r"(-?inf|-?\d+(?:\.\d+)?(?:e[-+]\d+)?)([km]\b)?"
_WORDS = r"[^\d<>]*"
_RANGE = re.compile(rf"[^\d-]*?{_NUMBER}{_WORDS}?(?:[-–—,]|to|and)\s*<?\s*{_NUMBER}{_WORDS}")
_SINGLE = re.compile(rf"([^\d-]*?){_NUMBER}(\D*)")
_BELOW = re.compile(r"[<≤]|\b(?:under|below|less|fewer|younger|up to|at most)\b")
_ABOVE = re.compile(r"[>≥+]|\b(?:over|above|more|greater|older|plus|and up|at least)\b")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_MULTIPLES = {"k": 1e3, "m": 1e6, "": 1.0}
_PERIOD = re.compile(r"min|hour|day|week|month|year")
_DAYS = {"min": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7, "month": 365 / 12, "year": 365}


def band_order(levels: Collection[str]) -> tuple[str, ...]:
    """The bands from low to high, or nothing where the categories are no bands.

    >>> band_order(["10+", "2-10", "Unknown", "<2"]), band_order(["1-0", "2-1", "0-3"])
    (('<2', '2-10', '10+'), ())
    """
    bands = {level: edges for level in levels if (edges := _edges(level))}
    others = [level for level in levels if level not in bands]
    if len(bands) < 2 or len(others) > _MOST_OTHERS or any(map(re.compile(r"\d").search, others)):
        return ()
    ordered = sorted(bands, key=lambda level: bands[level])
    edges_in_order = [bands[level] for level in ordered]
    are_apart = all(one[1] <= next_one[0] for one, next_one in pairwise(edges_in_order))
    are_ranges = all(low <= high for low, high in edges_in_order) and any(
        low < high for low, high in edges_in_order
    )
    return tuple(ordered) if are_apart and are_ranges else ()


def _edges(level: str) -> tuple[float, float] | None:
    if len(level) > 60:
        return None
    text = re.sub(r"[$€£¥₹]", "", level.casefold())
    text = text if text[:1] in "([" and text.count(",") == 1 else _THOUSANDS.sub("", text)
    periods = [_DAYS[period] for period in _PERIOD.findall(text)] or [1.0]
    if match := _RANGE.fullmatch(text):
        low, first, high, last = match.groups("")
        # In 10-20k the k is for both.
        first = first or (last if float(low) <= float(high) else "")
        return (
            float(low) * _MULTIPLES[first] * periods[0],
            float(high) * _MULTIPLES[last] * periods[-1],
        )
    if not (match := _SINGLE.fullmatch(text)):
        return None
    before, number, multiple, after = match.groups("")
    value, said = float(number) * _MULTIPLES[multiple] * periods[0], f"{before} {after}"
    if _BELOW.search(said):
        return -math.inf, value
    if _ABOVE.search(said):
        return value, math.inf
    return None if before.strip() or math.isinf(value) else (value, value)
