"""Choosing the reader for a file."""

from __future__ import annotations

import os
from collections.abc import Collection
from typing import TYPE_CHECKING

from csom._data.files._base import Options, TableFile, library_errors
from csom._extras import needs_extra

if TYPE_CHECKING:
    from csom._atomic import FilePath

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_table(
    path: FilePath,
    *,
    header: bool | None = None,
    skip: int = 0,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    na: Collection[str] = (),
    sheet: str | None = None,
    label: str | None = None,
) -> TableFile:
    """Open a table for use as `X`. Only its start is read now, and the rest on each pass.

    Parameters
    ----------
    path : str or path
        CSV or TSV (also gzipped), Parquet (a file or a folder), ``.npy`` or ``.xlsx``. The
        content tells which, not the name.
    header : bool, optional
        Whether the first line after `skip` holds the column names. By default the names are
        looked for below any title.
    skip : int, default 0
        Lines to pass over at the top.
    delimiter, decimal, encoding : str, optional
        By default they are worked out from the start of the file.
    na : collection of str
        What marks a gap, besides an empty cell, NA, N/A, NaN, null and None.
    sheet : str, optional
        The sheet of a workbook; by default the first visible one that has numbers.
    label : str, optional
        What messages call the file; by default its path.

    Returns
    -------
    TableFile
        ``.select(names)`` picks columns.
    """
    path = os.fspath(path)
    gaps = (na,) if isinstance(na, str) else tuple(na)
    options = Options(label or path, header, skip, delimiter, decimal, encoding, gaps, sheet)
    signature = b"PAR1"
    if not os.path.isdir(path):
        with open(path, "rb") as file:
            signature = file.read(6)
    with needs_extra("cli", "Reading table files"):
        from csom._data.files import _binary, _text, _workbook

    with library_errors(options.label):
        if signature.startswith(b"PAR1"):
            return _binary.ParquetTable(path, options)
        if signature == b"\x93NUMPY":
            return _binary.NumpyTable(path, options)
        if signature.startswith(_WORKBOOK_SIGNATURES):
            return _workbook.WorkbookTable(path, options)
        return _text.TextTable(path, options, is_gzipped=signature.startswith(b"\x1f\x8b"))
