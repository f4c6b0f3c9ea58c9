"""A progress bar that costs nothing unless it is shown."""

from __future__ import annotations

import sys
import time
from typing import Any

PATIENCE_SECONDS = 1.0


class Progress:
    """Counts rows. `show` is True, False, or "auto": once a fit runs long and someone watches."""

    def __init__(self, show: bool | str, total_rows: int) -> None:
        self._total_rows = total_rows
        self._bar: Any = None
        self._due = time.monotonic() + PATIENCE_SECONDS if show == "auto" else None
        if show and show != "auto":
            self._open(0)

    def update(self, rows_seen: int, error: float) -> None:
        """Report the end of a step."""
        if self._due is not None and time.monotonic() >= self._due:
            self._due = None
            if _is_watched():
                self._open(rows_seen)
        if self._bar is not None:
            self._bar.set_postfix_str(f"error={error:.4g}", refresh=False)
            self._bar.update(rows_seen - self._bar.n)

    def close(self) -> None:
        """Finish the bar, if there is one."""
        if self._bar is not None:
            self._bar.close()

    def _open(self, rows_seen: int) -> None:
        from tqdm import tqdm  # not tqdm.auto, which warns in notebooks that lack ipywidgets

        self._bar = tqdm(
            desc="Training", total=self._total_rows, initial=rows_seen, unit="row", unit_scale=True
        )


def _is_watched() -> bool:
    is_terminal = getattr(sys.stderr, "isatty", bool)()
    return is_terminal or "ipykernel" in sys.modules
