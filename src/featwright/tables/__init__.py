"""Reading and writing tables, and the kinds of their columns."""

from featwright.tables.frames import as_frame, like_input
from featwright.tables.read import read_table
from featwright.tables.schema import Schema
from featwright.tables.spec import ColumnSpec

__all__ = ["ColumnSpec", "Schema", "as_frame", "like_input", "read_table"]
