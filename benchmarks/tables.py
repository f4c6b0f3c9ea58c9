"""Result tables, printed as Markdown or saved as JSON."""

import math
import sys
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Cell:
    """What the reader sees, and the unrounded value behind it."""

    text: str
    value: Any = None


@dataclass
class Table:
    """Cells by row and column, both in order of first appearance."""

    title: str
    notes: list[str] = field(default_factory=list)
    rows: dict[str, dict[str, Cell]] = field(default_factory=dict)

    def put(self, row: str, column: str, cell: Cell) -> None:
        self.rows.setdefault(row, {})[column] = cell

    def markdown(self) -> str:
        columns = list(dict.fromkeys(column for cells in self.rows.values() for column in cells))
        lines = [["", *columns], ["---", *["---:"] * len(columns)]]
        for row, cells in self.rows.items():
            lines.append([row, *(cells.get(column, Cell("")).text for column in columns)])
        grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        return "\n\n".join([f"### {self.title}", grid, *self.notes]) + "\n"


def digits(value: float, significant: int = 3) -> str:
    """Format to a few significant digits, never in scientific notation."""
    if not math.isfinite(value):
        return "n/a"
    if value == 0:
        return "0"
    decimals = significant - 1 - math.floor(math.log10(abs(value)))
    return f"{value:,.{max(decimals, 0)}f}"


def number(value: float, unit: str = "") -> Cell:
    return Cell(digits(value) + (unit if math.isfinite(value) else ""), value)


def errors(qe: float, te: float) -> Cell:
    return Cell(f"{digits(qe, 4)} / {te:.3f}", {"qe": qe, "te": te})


def log(message: str) -> None:
    """Report progress on stderr, so that stdout stays a Markdown document."""
    print(message, file=sys.stderr, flush=True)
