"""Model files, tables, and the files of SOM_PAK, ESOM and Somoclu."""

from csom._data.files import TableError, open_table
from csom._storage import ModelFileError
from csom.io._esom import (
    BestMatches,
    read_bm,
    read_lrn,
    read_umx,
    read_wts,
    write_bm,
    write_lrn,
    write_umx,
    write_wts,
)
from csom.io._export import write_codebook
from csom.io._lines import Dataset
from csom.io._model import load
from csom.io._sompak import read_cod, read_dat, write_cod, write_dat

__all__ = [
    "BestMatches",
    "Dataset",
    "ModelFileError",
    "TableError",
    "load",
    "open_table",
    "read_bm",
    "read_cod",
    "read_dat",
    "read_lrn",
    "read_umx",
    "read_wts",
    "write_bm",
    "write_cod",
    "write_codebook",
    "write_dat",
    "write_lrn",
    "write_umx",
    "write_wts",
]
