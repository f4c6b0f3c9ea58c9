import runpy
from pathlib import Path

import numpy as np
import pytest

import csom

pq = pytest.importorskip("pyarrow.parquet")

EXAMPLE = Path(__file__).parents[1] / "examples" / "etl.py"


def test_another_process_assigns_as_this_one_would(tmp_path):
    runpy.run_path(str(EXAMPLE))["demonstrate"](tmp_path)

    orders, assigned = (pq.read_table(tmp_path / f"{n}.parquet") for n in ("today", "assigned"))
    units, errors = csom.load(tmp_path / "orders.csom").match(orders)
    assert assigned.select(orders.column_names).equals(orders)
    np.testing.assert_array_equal(assigned["unit"], units[:, 0])
    np.testing.assert_array_equal(assigned["error"], errors[:, 0])
    assert len(np.unique(units)) > 90
