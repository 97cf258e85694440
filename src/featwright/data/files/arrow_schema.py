"""What Parquet has no type for, and pandas and polars note in the Arrow schema that they attach.

DuckDB passes over that schema, so it would give a duration as a bare count of unknown units. The
schema is a FlatBuffer, laid out by Schema.fbs of the Arrow format. pyarrow is too large to need for
this, and nanoarrow refuses a schema that has string views.
"""

import base64
import struct
from typing import NamedTuple

from featwright.errors import InputError

_TIMESTAMP, _DURATION = 10, 18
_UNITS = ("s", "ms", "us", "ns")
_CONTINUATION = b"\xff\xff\xff\xff"


class _Table(NamedTuple):
    data: bytes
    start: int

    def number(self, slot: int, layout: str, default: int) -> int:
        place = self._place(slot)
        return self._read(layout, place) if place else default

    def table(self, slot: int) -> "_Table":
        return _Table(self.data, self._follow(self._place(slot)))

    def tables(self, slot: int) -> list["_Table"]:
        start = self._follow(self._place(slot))
        places = range(start + 4, start + 4 + 4 * self._read("<I", start), 4)
        return [_Table(self.data, self._follow(place)) for place in places]

    def text(self, slot: int) -> str:
        if not self._place(slot):
            return ""
        start = self._follow(self._place(slot))
        return self.data[start + 4 : start + 4 + self._read("<I", start)].decode()

    def _place(self, slot: int) -> int:
        """Where a field is, or 0 if it was left at its default."""
        directory, entry = self.start - self._read("<i", self.start), 4 + 2 * slot
        offset = self._read("<H", directory + entry) if entry < self._read("<H", directory) else 0
        return offset and self.start + offset

    def _follow(self, place: int) -> int:
        return place + self._read("<I", place)

    def _read(self, layout: str, place: int) -> int:
        return struct.unpack_from(layout, self.data, place)[0]


def units_and_zones(encoded: bytes, label: str) -> tuple[dict[str, str], dict[str, str]]:
    """The unit of each column of durations, and the zone of each column of times that has one."""
    units, zones = {}, {}
    try:
        data = base64.b64decode(encoded).removeprefix(_CONTINUATION)[4:]
        message = _Table(data, struct.unpack_from("<I", data)[0])
        for field in message.table(2).tables(1):
            kind = field.number(2, "<B", 0)
            if kind == _DURATION:
                units[field.text(0)] = _UNITS[field.table(3).number(0, "<h", 1)]
            elif kind == _TIMESTAMP and (zone := field.table(3).text(1)):
                zones[field.text(0)] = zone
    except (IndexError, ValueError, struct.error) as error:
        raise InputError(f"{label} is a damaged Parquet file: see its Arrow schema.") from error
    return units, zones
