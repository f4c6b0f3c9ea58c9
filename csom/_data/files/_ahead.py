"""Overlapping the stages of reading a file."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from csom._core.runtime import default_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_WORKERS = 4  # whom one parser can keep busy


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


def mapped_ahead(function: Callable[[Item], Result], items: Iterator[Item]) -> Iterator[Result]:
    """Like `map`, but a few threads work on the next items."""
    yield from map(function, islice(items, 2))
    n_workers = min(default_threads(), MOST_WORKERS)
    with ThreadPoolExecutor(n_workers) as workers:
        coming = deque(workers.submit(function, item) for item in islice(items, n_workers))
        while coming:
            result = coming.popleft().result()
            coming.extend(workers.submit(function, item) for item in islice(items, 1))
            yield result
