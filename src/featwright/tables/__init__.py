"""Reading and writing tables, and the kinds of their columns."""

from featwright.tables.column_spec import ColumnSpec
from featwright.tables.frames import as_frame, like_input
from featwright.tables.from_file import read_table
from featwright.tables.schema import Schema

__all__ = ["ColumnSpec", "Schema", "as_frame", "like_input", "read_table"]
