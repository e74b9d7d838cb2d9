"""The one reader and the one writer that every CSV route shares."""

from service.formats.table.reading import read_table, table_options
from service.formats.table.writing import write_table

__all__ = ["read_table", "table_options", "write_table"]
