"""Overlapping the stages of reading a file."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")


def one_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Make the next item on another thread while the caller works on this one."""
    # A small file ends here, and so does a look at the start of a large one.
    yield from islice(items, 1)
    if (item := next(items, None)) is None:
        return
    with ThreadPoolExecutor(1) as maker:
        while item is not None:
            coming = maker.submit(next, items, None)
            yield item
            item = coming.result()
