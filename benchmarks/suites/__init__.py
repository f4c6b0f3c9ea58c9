"""Each suite is a function that takes a ``Runner`` and returns tables; here is what they share."""

from collections.abc import Callable

from benchmarks import scoring
from benchmarks.runner import Result, fastest
from benchmarks.tables import Cell, Table, errors, number
from benchmarks.workloads import Workload

FAILED = Cell("not run")
EXTRAPOLATED = "`~`: from a run on fewer rows. A workload's fastest peer always runs in full."


def put_timings(
    table: Table, workload: Workload, results: list[Result], convert: Callable[[float], float]
) -> None:
    """Enter each result's time, converted from seconds to the table's unit."""
    for result in results:
        cell = FAILED if result.answer is None else _marked(number(convert(result.seconds)), result)
        table.put(result.name, workload.name, cell)


def put_speedups(
    table: Table, workload: Workload, ours: list[Result], rivals: list[Result], rival_name: str
) -> None:
    for result in ours if rivals else ():
        speedup = number(fastest(rivals) / result.seconds, "x")
        table.put(f"**{result.name}** against {rival_name}", workload.name, speedup)


def put_errors(
    table: Table, workload: Workload, results: list[Result]
) -> dict[str, tuple[float, float]]:
    """Enter every codebook's QE and TE; return those of the maps trained on all rows."""
    X = workload.data()
    complete = {}
    for result in results:
        cell = FAILED
        if result.answer is not None:
            figures = scoring.map_errors(X, result.answer, workload.shape)
            cell = _marked(errors(*figures), result)
            if not result.extrapolated:
                complete[result.name] = figures
        table.put(result.name, workload.name, cell)
    return complete


def thousands_per_second(workload: Workload) -> Callable[[float], float]:
    return lambda seconds: workload.rows / seconds / 1000


def _marked(cell: Cell, result: Result) -> Cell:
    """Add how the figure was got: the winning setting, and whether all rows were used."""
    details = {"figure": cell.value, "setting": result.setting, "extrapolated": result.extrapolated}
    return Cell(f"~{cell.text}" if result.extrapolated else cell.text, details)
