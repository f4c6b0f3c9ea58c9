"""How numbers and gaps are spelt in text."""

from __future__ import annotations

import re
from collections.abc import Collection

GAPS = ("", "na", "n/a", "nan", "null", "none", "#n/a", "<na>")

NUMBER_PATTERN = r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?"
"""With either decimal mark. Python and Arrow both read this syntax."""

NUMBER = re.compile(NUMBER_PATTERN)

# A number as a spreadsheet displays it: 1,234.5 or (12) or $5 or 12- or 39.1 mm.
_MINUS = "\N{MINUS SIGN}\N{EN DASH}"
FORMATTED = re.compile(
    rf"[(+\-{_MINUS}$€£¥ ]{{0,4}}(\d{{1,3}}(?:[,.'\s]\d{{3}})+|\d+)([.,]\d+)?"
    r"\s?[^\d\s]{0,8}"
)
_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def is_gap(cell: str, na: Collection[str]) -> bool:
    """Whether a cell without spaces round it stands for a missing value."""
    return cell.lower() in GAPS or cell in na


def is_numeral(cell: str) -> bool:
    """Whether a person would read the cell as a number, even if csom will not."""
    return bool(NUMBER.fullmatch(cell) or FORMATTED.fullmatch(cell))


def is_ambiguous(cell: str) -> bool:
    """Whether a number's one mark could set off thousands as well as decimals."""
    return bool(_THOUSANDS_OR_DECIMAL.fullmatch(cell))


def complaint(cell: str, decimal: str) -> str:
    """Say why a cell is not a number, and what to do."""
    shown = f"{cell!r:.60}"
    if NUMBER.fullmatch(cell) and not is_ambiguous(cell):
        return (
            f"{shown} does not have the decimal mark {decimal!r} that the file is read with. "
            "Use one mark throughout, and name it with --decimal if need be."
        )
    if FORMATTED.fullmatch(cell):
        return (
            f"{shown} is not a plain number like -12{decimal}5. Save the column without units, "
            "brackets, thousands separators and special signs, or leave it out with --exclude."
        )
    return (
        f"{shown} is not a number. Correct it, declare it a gap with --na, or leave the column "
        "out with --exclude."
    )
