"""Tables in files. Importing this package is cheap: the libraries load when a file is opened."""

from csom._data.files._base import TableError, TableFile
from csom._data.files._open import open_table

__all__ = ["TableError", "TableFile", "open_table"]
