"""Dask arrays and frames, whose partitions are measured where they are."""

from __future__ import annotations

import copy
import functools
import math
import pickle
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from csom._data.frames import chosen_columns
from csom._data.sampling import held_rows, thinned_indices, thinning_for
from csom._data.sparse import stacked
from csom._data.streams import Names, StreamTable
from csom._data.table import Answer, Rows, Table, Weights, check_weight_count, reject_shape

Ask = Callable[[Table, int], NDArray[Any]]
Opener = Callable[..., Table]

FAN_IN = 8
TASK_THREADS = 1  # Dask already runs a task on each of its threads


def is_dask(X: Any) -> bool:
    """Whether `X` is a Dask collection, without importing Dask to find out."""
    return type(X).__module__.startswith(("dask.", "dask_expr."))


class DaskTable(StreamTable):
    """Runs of rows on whichever scheduler is current; `open_rows` checks each one on its worker.

    Every task is a pure function of its inputs, so Dask can redo those of a lost worker.
    """

    _weight_blocks: Sequence[Any] | None = None
    _all_weights: Weights = None

    def __init__(self, X: Any, names: Names, masked: bool, name: str, open_rows: Opener) -> None:
        self._is_frame = hasattr(type(X), "map_partitions")
        if not hasattr(type(X), "ndim"):
            raise TypeError(f"{name} is a Dask {type(X).__name__}. Pass a Dask array or frame.")
        if self._is_frame:
            if X.ndim != 2:
                raise ValueError(f"{name} is a series, but must be 2-D. Pass {name}.to_frame().")
            X = X[chosen_columns(X.columns, names, name)[0]]  # so that no other column is read
            example = X._meta_nonempty
        else:
            X = _whole_rows(X, name)
            example = np.zeros((1, X.shape[1]), X.dtype)
            if not math.isnan(X.shape[0]):
                self._sizes, self._count = list(X.chunks[0]), int(X.shape[0])
        self._describe_as(open_rows(example, names, masked, TASK_THREADS, name))
        self._collection = X
        self._open = partial(_opened, open_rows, self.names, masked, name)

    @cached_property
    def n_rows(self) -> int:
        """The number of rows, which the workers may have to count."""
        self._count = self._count or sum(self._sizes) or self._reject_empty()
        return self._count

    def locate(self, row: int) -> str:
        weights = self._all_weights
        return super().locate(row if weights is None else int(np.flatnonzero(weights)[row]))

    def weighted(self, weights: NDArray[np.float64]) -> Table:
        import dask

        check_weight_count(len(weights), self.n_rows)
        blocks = np.split(weights, np.cumsum(self._sizes, dtype=np.intp)[:-1])
        table = copy.copy(self)
        table._all_weights = weights
        table.weights = weights if weights.all() else weights[weights > 0]
        table._sizes = [int(np.count_nonzero(block)) for block in blocks]
        table._count = table.n_rows = len(table.weights)
        # Persisted, they cross the network once rather than on every pass.
        table._weight_blocks = dask.persist(*map(_opaque, blocks))
        return table

    def reduce(
        self,
        measure: Callable[[Table, int], Answer],
        merge: Callable[[Answer, Answer], Answer],
        n_threads: int,
    ) -> Answer:
        # The tree depends on the partitions alone, so any cluster rounds the sums alike.
        import dask

        level = self._tasks(partial(_measured, measure))
        while len(level) > 1:
            groups = (level[first : first + FAN_IN] for first in range(0, len(level), FAN_IN))
            level = [dask.delayed(_merged)(merge, *group) for group in groups]
        answer = level[0].compute()
        return self._reject_empty() if answer is None else _owned(answer)

    def reduce_and_sample(
        self, measure: Callable[[Table, int], Answer], merge: Callable[[Answer, Answer], Answer]
    ) -> tuple[Answer, Table]:
        """Return the merged measures, and the sample that a stream of these rows would keep."""
        import dask

        thinning = thinning_for(self.n_rows, held_rows(self.n_features))
        firsts = np.cumsum([0, *self._sizes[:-1]], dtype=np.intp).tolist()
        tasks = self._tasks(partial(_surveyed, measure, thinning), firsts)
        answers, samples = zip(*filter(None, dask.compute(*tasks)), strict=True)
        weights = self.weights
        if weights is not None:
            weights = weights[thinned_indices(0, self.n_rows, thinning)]
        sample = self.holding(_owned(stacked(samples)), weights, thinning)
        self.is_sparse = sample.is_sparse
        return _owned(_merged(merge, *answers)), sample

    def per_row(self, ask: Ask, n_threads: int, columns: Sequence[str] | None = None) -> Any:
        X = self._collection
        empty = ask(Table(np.ones((1, self.n_features))), TASK_THREADS)[:0]
        answer = _opaque(_Parcel(partial(_answered, self._open, ask, empty)))
        if self._is_frame:
            # Not an array: Dask may regroup a frame's partitions, and only an index stays aligned.
            labels = list(columns or X.columns)
            meta = _framed(empty, X._meta, labels)
            return X.map_partitions(
                _frame_answer, answer, labels, meta=meta, enforce_metadata=False
            )

        import dask.array as da

        axes = "ik"[: empty.ndim]
        return da.blockwise(
            _block_answer,
            axes,
            *(X, "ij", da.arange(X.numblocks[0], chunks=1), "i", answer, None),
            new_axes=dict(zip(axes[1:], empty.shape[1:], strict=True)),
            adjust_chunks={"i": X.chunks[0]},
            align_arrays=False,
            meta=empty,
        )

    @cached_property
    def _blocks(self) -> list[Any]:
        blocks = self._collection.to_delayed()
        return list(blocks if self._is_frame else blocks.ravel())

    @cached_property
    def _sizes(self) -> list[int]:
        import dask

        return list(dask.compute(*map(dask.delayed(_length), self._blocks)))

    def _tasks(self, work: Callable[..., Any], *arguments: Sequence[Any]) -> list[Any]:
        """Return ``work(table, *arguments)`` for each partition, delayed; None if it is empty."""
        import dask

        blocks = self._blocks
        unknown = [None] * len(blocks)
        sizes = unknown if self._count is None else self._sizes
        each = zip(blocks, self._weight_blocks or unknown, sizes, *arguments, strict=True)
        # As one node of the graph, the codebook goes to each worker once and is prepared once.
        shared = _opaque(_Parcel(partial(_run, self._open, work)))
        call = dask.delayed(_call)
        return [call(shared, index, *inputs) for index, inputs in enumerate(each)]

    def _parts(self) -> Iterator[Table]:
        import dask

        part = None
        for index, block in enumerate(self._blocks):
            weights = self._weight_blocks[index] if self._weight_blocks else None
            if (table := self._open(index, *dask.compute(block, weights))) is not None:
                yield (part := table)
        if part is None:
            self._reject_empty()

    def _reject_empty(self) -> NoReturn:
        reject_shape((0, self.n_features), self.name)


class _Parcel:
    """A function that travels as plain bytes, and is unpacked by the first task to call it.

    Dask unpickles a task while reading its message, where any error, such as a package that is
    not installed, shuts the worker down and leaves the client waiting for ever.
    """

    def __init__(self, function: Callable[..., Any] | None, packed: bytes = b"") -> None:
        self._function, self._packed = function, packed

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle

        self._packed = self._packed or cloudpickle.dumps(self._function)
        return _Parcel, (None, self._packed)

    def __call__(self, *arguments: Any) -> Any:
        if self._function is None:
            self._function = pickle.loads(self._packed)
        return self._function(*arguments)


def _owned(value: Answer) -> Answer:
    """Copy arrays out of the message that brought them, where they lie unaligned or read-only."""
    return copy.deepcopy(value)


def _whole_rows(X: Any, name: str) -> Any:
    if X.ndim != 2 or 0 in X.shape:
        reject_shape(X.shape, name)
    if math.isnan(X.shape[1]):
        raise ValueError(f"{name} has an unknown width. Call {name}.compute_chunk_sizes() first.")
    return X.rechunk({1: -1}) if X.numblocks[1] > 1 else X


def _opaque(value: Any) -> Any:
    """Return `value` as a node of a graph, which Dask neither hashes nor looks into."""
    import dask

    return dask.delayed(value, pure=False, traverse=False)


def _opened(
    open_rows: Opener,
    names: Names,
    masked: bool,
    name: str,
    index: int,
    block: Any,
    weights: Weights = None,
) -> Table | None:
    if not _length(block) or (weights is not None and not weights.any()):
        return None
    if hasattr(block, "indptr") and not all(
        part.flags.aligned for part in (block.data, block.indices, block.indptr)
    ):
        block = _owned(block)
    table = open_rows(block, names, masked, TASK_THREADS, f"partition {index} of {name}")
    return table if weights is None else table.weighted(np.require(weights, requirements="A"))


def _run(
    open_block: Callable[..., Table | None],
    work: Callable[..., Any],
    index: int,
    block: Any,
    weights: Weights,
    size: int | None,
    *arguments: Any,
) -> Any:
    table = open_block(index, block, weights)
    n_rows = 0 if table is None else table.n_rows
    if size not in (None, n_rows):
        raise ValueError(
            f"Partition {index} of X has {n_rows:,} rows, where {size:,} were expected. It must "
            "give the same rows each time it is computed, and as many as its chunks declare."
        )
    return None if table is None else work(table, *arguments)


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


def _length(block: Any) -> int:
    return block.shape[0]


def _measured(measure: Callable[[Table, int], Answer], table: Table) -> Answer:
    return measure(table, TASK_THREADS)


def _merged(merge: Callable[[Answer, Answer], Answer], *answers: Answer | None) -> Any:
    present = [answer for answer in answers if answer is not None]
    return functools.reduce(merge, present) if present else None


def _surveyed(
    measure: Callable[[Table, int], Answer], thinning: int, table: Table, first: int
) -> tuple[Answer, Rows]:
    chosen = thinned_indices(first, first + table.n_rows, thinning) - first
    return measure(table, TASK_THREADS), table._read(chosen)


def _answered(
    open_block: Callable[..., Table | None], ask: Ask, empty: NDArray[Any], index: int, block: Any
) -> NDArray[Any]:
    table = open_block(index, block)
    return empty if table is None else ask(table, TASK_THREADS)


def _block_answer(blocks: list[Any], index: NDArray[np.intp], answer: Any) -> NDArray[Any]:
    return answer(int(index[0]), blocks[0])


def _frame_answer(frame: Any, answer: Any, labels: list[Any], partition_info: Any = None) -> Any:
    return _framed(answer(partition_info["number"], frame), frame, labels)


def _framed(values: NDArray[Any], like: Any, labels: list[Any]) -> Any:
    import pandas as pd

    if values.ndim == 1:
        return pd.Series(values, like.index, name="unit", copy=False)
    return pd.DataFrame(values, like.index, labels, copy=False)
