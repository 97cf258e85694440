"""The sizes past which a table is refused."""

from featwright.errors import InputError

MAX_COLUMNS = 20_000
MAX_LINE_CHARACTERS = 4_000_000
MAX_CODE_WIDTH = 100


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Select the columns that matter first, or check that rows and columns are not swapped."
        )
