"""A codebook as a table."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from csom._atomic import replacing
from csom._extras import needs_extra

if TYPE_CHECKING:
    from pyarrow import RecordBatch

    from csom._atomic import FilePath
    from csom._som import SOM

TABLE_FORMATS = ("csv", "tsv", "csv.gz", "tsv.gz", "parquet", "npy")


def write_codebook(path: FilePath, som: SOM, *, verbatim: bool = False) -> None:
    """Write one line per unit: ``unit``, ``row``, ``col``, and its prototype in the data's units.

    Parameters
    ----------
    path : str or path
        Its ending picks the format: ``.csv``, ``.tsv`` (also with ``.gz``) or ``.parquet``.
    som : SOM
    verbatim : bool, default False
        Leave a column name that a spreadsheet would run as a formula as it is.
    """
    with needs_extra("cli", "Writing tables"):
        from csom.io._tables import TableWriter

    writer = TableWriter(table_format(path), escapes_formulas=not verbatim)
    with replacing(path) as file:
        writer.write(file, [codebook_table(som)])


def codebook_table(som: SOM) -> RecordBatch:
    """Return the lines that `write_codebook` writes."""
    import pyarrow as pa

    from csom.analysis._frames import feature_names

    units = np.arange(som.topology_.n_units)
    names = feature_names(som._fitted_map().space)
    places = [name + "_" * (name in names) for name in ("unit", "row", "col")]
    columns = [units, *np.divmod(units, som.topology_.shape[1]), *som.codebook_.T]
    return pa.record_batch(columns, [*places, *names])


def table_format(path: FilePath) -> str:
    """Return the format that the ending of an output's name asks for."""
    for ending in TABLE_FORMATS:
        if Path(path).name.lower().endswith(f".{ending}"):
            return ending
    raise ValueError(f"{path} must end in one of .{', .'.join(TABLE_FORMATS)}.")
