"""The sizes past which a table is refused, so that a small file cannot take gigabytes."""

from collections.abc import Sequence

from featwright.errors import InputError

MAX_COLUMNS = 20_000
MAX_CHARACTERS = 4_000_000
MAX_CODE_WIDTH = 100
# Any file may hold this much. A large one may hold more, in proportion to its size.
_ALLOWED_CELLS, _ALLOWED_BYTES = 20_000_000, 64 * 2**20
_CELLS_A_BYTE, _CELLS_A_PACKED_BYTE, _BYTES_A_PACKED_BYTE = 10, 100, 200


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Select the columns that matter first, or check that rows and columns are not swapped."
        )


def check_length(place: str, characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise InputError(
            f"{place} is longer than the limit of {MAX_CHARACTERS:,} characters. Shorten it, or "
            "check that the file is a table with one row a line."
        )


def check_extent(label: str, shape: Sequence[int], size: int, packed: bool) -> None:
    """Refuse too many cells for a file of `size` bytes: blanks take room in memory alone."""
    check_width(shape[1])
    limit = max(_ALLOWED_CELLS, size * (_CELLS_A_PACKED_BYTE if packed else _CELLS_A_BYTE))
    if shape[0] * shape[1] > limit:
        raise InputError(
            f"{label} spans {shape[0]:,} rows and {shape[1]:,} columns, and the limit for a file "
            f"of its size is {limit:,} cells. Remove any stray cell far from the table and the "
            "columns that are mostly empty, or load it yourself and pass the frame."
        )


def unpacked_limit(size: int) -> int:
    return max(_ALLOWED_BYTES, size * _BYTES_A_PACKED_BYTE)


def check_unpacked(label: str, unpacked: int, size: int) -> None:
    limit = unpacked_limit(size)
    if unpacked > limit:
        raise InputError(
            f"{label} unpacks to more than {limit >> 20:,} MiB, which is the limit for a file of "
            "its size. If it really holds that much, save it as plain CSV."
        )
