"""``csom assign``."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

import numpy as np
import pyarrow as pa

from csom._data.files import TableError, TableFile
from csom._data.files._base import listed
from csom._data.table import Rows
from csom._som import SOM
from csom.cli._columns import for_model
from csom.cli._console import Summary, counted, labelled, note
from csom.cli._inputs import open_data, open_model
from csom.cli._outputs import check_output, note_escapes, writing
from csom.cli._rows import Pass
from csom.io._export import table_format
from csom.io._tables import TableWriter


def run(args: Namespace) -> Summary:
    check_output(args)
    ending = args.format or ("csv" if args.output == "-" else table_format(args.output))
    if ending == "npy" and args.output == "-":
        raise ValueError("A .npy file cannot be streamed to standard output. Name one with -o.")
    som, held = open_model(args)
    table = for_model(open_data(args.data, args), som, args)
    assigner = _Assigner(som, held, table, args)
    if taken := sorted(set(assigner.names).intersection(map(str.strip, table.headings))):
        raise TableError(f"{table.label} already has a column {taken[0]!r}. Add --prefix som_.")

    reading = Pass(table, args, som._fitted_map().space.masked)
    writer = _writer_like(table, ending, args)
    with writing(args.output) as file:
        writer.write(file, (assigner.extended(cells, rows) for cells, rows in reading))
    note_escapes(writer.n_escaped)
    if empty := reading.empty_columns():
        note(f"warning: {table.label} has no values in {listed(empty)}, which the map uses.")

    error = assigner.total_distance / assigner.n_placed if assigner.n_placed else np.nan
    facts = {
        "added": assigner.names,
        "quantization_error": error,
        "clusters": assigner.clusters and assigner.clusters.n_clusters,
        "anomalies": assigner.detector and assigner.n_anomalies,
        "escaped_cells": writer.n_escaped,
        "output": args.output,
    }
    lines = {
        "Read": reading.describe(),
        "Gaps": reading.describe_gaps() + ", given unit -1" * (reading.n_blank_rows > 0),
        "Added": listed(assigner.names),
        "Distance": f"{error:.4g} on average",
        "Clusters": facts["clusters"],
        "Anomalies": assigner.detector and counted(assigner.n_anomalies, "row"),
        "Wrote": args.output != "-" and args.output,
    }
    return Summary(reading.facts() | facts, labelled(lines))


class _Assigner:
    """Works out the new columns, and keeps their totals."""

    def __init__(self, som: SOM, held: Any, table: TableFile, args: Namespace) -> None:
        self._som, self._headings = som, table.headings
        self.total_distance, self.n_placed, self.n_anomalies = 0.0, 0, 0
        self.clusters = held if type(held).__name__ == "Clusters" else None
        self.detector = held if type(held).__name__ == "AnomalyDetector" else None
        self._learn(table, args)
        names = ["unit", "row", "col", "distance"]
        names += ["cluster"] * bool(self.clusters)
        names += ["anomaly_score", "anomaly"] * bool(self.detector)
        self.names = [args.prefix + name for name in names]

    def _learn(self, table: TableFile, args: Namespace) -> None:
        """Find what was asked for, unless the model file brought it along."""
        rate = {} if args.false_alarm_rate is None else {"false_alarm_rate": args.false_alarm_rate}
        needs_clusters = args.n_clusters is not None or (args.clusters and not self.clusters)
        needs_detector = rate or (args.anomalies and not self.detector)
        if not (needs_clusters or needs_detector):
            if args.reference:
                raise ValueError("--reference has no effect without --clusters or --anomalies.")
            return
        from csom.analysis import AnomalyDetector, cluster  # slow to import, and seldom needed

        if args.reference:
            table = for_model(open_data(args.reference, args), self._som, args)
        rows = Pass(table, args, self._som._fitted_map().space.masked).sample()
        if needs_clusters:
            self.clusters = cluster(self._som, rows, args.n_clusters)
        if needs_detector:
            self.detector = AnomalyDetector(self._som, **rate).fit(rows)

    def extended(self, cells: pa.RecordBatch, rows: Rows) -> pa.RecordBatch:
        """Return the cells with the new columns. Rows without a unit have -1, and then nothing."""
        match = self._som.match(rows)
        units, distances = match[0][:, 0], match[1][:, 0]
        is_unplaced = units < 0
        self.total_distance += float(np.nansum(distances))
        self.n_placed += len(units) - int(is_unplaced.sum())
        added = [*np.divmod(units, self._som.topology_.shape[1]), distances]
        if self.clusters:
            added.append(self.clusters.unit_labels[units])
        if self.detector:
            scores = self.detector._scores(*match)
            added += [scores, (scores > self.detector.threshold_).astype(np.int8)]
            self.n_anomalies += int(added[-1].sum())
        mask = is_unplaced if is_unplaced.any() else None
        columns = [*cells.columns, pa.array(units), *(pa.array(a, mask=mask) for a in added)]
        return pa.record_batch(columns, [*self._headings, *self.names])


def _writer_like(table: TableFile, ending: str, args: Namespace) -> TableWriter:
    """Keep the input's conventions, so that the output opens wherever the input did."""
    delimiter = table.delimiter
    if delimiter == "\t" and (args.format or args.output != "-"):
        delimiter = ";" if table.decimal == "," else ","
    return TableWriter(
        ending,
        delimiter,
        table.decimal,
        has_bom=table.encoding != "utf-8" and args.output != "-",
        escapes_formulas=not args.verbatim,
        numeric=frozenset(() if table.options.na else table.selected),
    )
