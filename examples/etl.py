"""Fit a map on a Parquet folder, save it, and assign new rows to its units in another process.

python etl.py                                    # all of it, on made-up orders
python etl.py train HISTORY MODEL                # the weekly job
python etl.py assign MODEL ORDERS ASSIGNED       # the daily job
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import csom

FEATURES = ["amount", "items", "distance_km"]


def train(history: str, model: str) -> None:
    orders = csom.io.open_table(history).select(FEATURES)
    som = csom.SOM((10, 10), scale="standard", missing="mask").fit(orders)
    som.save(model)
    print(f"Trained on {orders.n_rows:,} orders; error {som.quantization_error(orders):.3f}")


def assign(model: str, orders: str, assigned: str) -> None:
    som = csom.load(model)  # the scaling and the column names come with it
    source, draft = pq.ParquetFile(orders), Path(f"{assigned}.tmp")
    schema = source.schema_arrow.append(pa.field("unit", pa.int64()))
    schema = schema.append(pa.field("error", pa.float64()))
    with source, pq.ParquetWriter(draft, schema) as writer:
        for batch in source.iter_batches():
            units, errors = som.match(batch)
            writer.write(pa.record_batch([*batch.columns, units[:, 0], errors[:, 0]], schema))
    draft.replace(assigned)  # so that a killed job leaves no half of a table
    print(f"Assigned {pq.read_metadata(assigned).num_rows:,} orders")


def made_up_orders(n_rows: int, seed: int) -> pa.Table:
    rng = np.random.default_rng(seed)
    items = 1 + rng.poisson(rng.choice([1, 12], n_rows))
    return pa.table(
        {
            "order": [f"{seed}-{row}" for row in range(n_rows)],
            "items": items,
            "amount": items * rng.lognormal(2.5, 0.3, n_rows),
            "distance_km": pa.array(rng.gamma(2, 15, n_rows), mask=rng.random(n_rows) < 0.05),
        }
    )


def demonstrate(folder: Path) -> None:
    history, model = folder / "history", folder / "orders.csom"
    orders, assigned = folder / "today.parquet", folder / "assigned.parquet"
    history.mkdir()
    for day in range(5):
        pq.write_table(made_up_orders(20_000, day), history / f"day-{day}.parquet")
    pq.write_table(made_up_orders(5_000, 5), orders)

    train(str(history), str(model))
    subprocess.run([sys.executable, __file__, "assign", model, orders, assigned], check=True)
    for row in pq.read_table(assigned, columns=["order", "unit", "error"])[:3].to_pylist():
        print("{order}: unit {unit}, error {error:.2f}".format(**row))


if __name__ == "__main__":
    match sys.argv[1:]:
        case []:
            with tempfile.TemporaryDirectory() as temporary:
                demonstrate(Path(temporary))
        case ["train", history, model]:
            train(history, model)
        case ["assign", model, orders, assigned]:
            assign(model, orders, assigned)
        case _:
            sys.exit(__doc__)
