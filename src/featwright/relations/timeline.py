"""The rows that windows count, by key and time, and where each main row falls among them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from featwright.formulas.window import Window
from featwright.kinds import Floats, Indices


class Clock:
    """Gives each pair of a key and a time one whole number, so that one search finds both."""

    def __init__(self, times: Floats, asked: Floats, keys: Indices) -> None:
        self._moments = np.unique(times)
        self.asked, self._keys = asked, keys
        self._places: dict[tuple[float, bool], Indices] = {}

    def stamps(self, keys: Indices, times: Floats) -> Indices:
        return keys * (len(self._moments) + 1) + np.searchsorted(self._moments, times)

    def edge(self, back: float, *, inclusive: bool = False) -> Indices:
        """For each main row, the first stamp that is not before its time less `back`."""
        if (back, inclusive) not in self._places:
            places = np.searchsorted(
                self._moments, self.asked - back, "right" if inclusive else "left"
            )
            self._places[back, inclusive] = self._keys * (len(self._moments) + 1) + places
        return self._places[back, inclusive]


@dataclass(frozen=True)
class Timeline:
    """
    Attributes:
        stamps: The clock's, for each row in order.
        horizon: How long after its time a row is known. 0 is any time after.
    """

    clock: Clock
    stamps: Indices
    times: Floats
    horizon: float

    def only(self, kept: np.ndarray) -> "Timeline":
        return Timeline(self.clock, self.stamps[kept], self.times[kept], self.horizon)

    def range_of(self, window: Window) -> tuple[Indices, Indices]:
        """For each main row, where the rows that count for it start and end."""
        start, end = self._find(np.inf), self._find(self.horizon, self.horizon > 0)
        if window.within:
            start = self._find(window.within.length)
        if ago := window.ago:
            start = self._find(ago.length + ago.grain / 2)
            end = np.minimum(end, self._find(ago.length - ago.grain / 2))
        end = np.maximum(start, end)
        if not len(self.stamps):
            return start, end
        if count := (1 if window.statistic == "last_of" else window.last):
            earliest = np.maximum(end - count, start).clip(max=len(self.stamps) - 1)
            start = np.where(start < end, self._ties[0][earliest], start)
        if window.statistic == "first_of":
            end = np.where(start < end, self._ties[1][start.clip(max=len(self.stamps) - 1)], end)
        return start, end

    @cached_property
    def _ties(self) -> tuple[Indices, Indices]:
        """For each row, where those of its key and moment start and end."""
        is_first = np.diff(self.stamps, prepend=-1) != 0
        edges, run = np.append(np.flatnonzero(is_first), len(is_first)), np.cumsum(is_first)
        return edges[run - 1], edges[run]

    @cached_property
    def _found(self) -> dict[tuple[float, bool], Indices]:
        return {}

    def _find(self, back: float, inclusive: bool = False) -> Indices:
        if (back, inclusive) not in self._found:
            edges = self.clock.edge(back, inclusive=inclusive)
            self._found[back, inclusive] = np.searchsorted(self.stamps, edges)
        return self._found[back, inclusive]
