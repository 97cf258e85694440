"""Reading and writing tables, and the kinds of their columns."""

from featwright.data.column_spec import ColumnSpec
from featwright.data.frames import as_frame, like_input
from featwright.data.read import read_table
from featwright.data.schema import Schema

__all__ = ["ColumnSpec", "Schema", "as_frame", "like_input", "read_table"]
