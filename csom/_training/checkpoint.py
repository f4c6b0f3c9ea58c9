"""Keeping a fit's state in a file, so that a killed fit goes on from where it was."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from csom import _storage
from csom._atomic import FilePath
from csom._storage import Document
from csom._training import fingerprint
from csom._training.job import Driver, Job, Record, State

KIND = "checkpoint"
WORK_PER_WRITE = 50  # a write waits until training has taken this many times as long as the last


class Finished(NamedTuple):
    """A start that has run to its end."""

    loss: float
    state: State


@dataclass
class Run:
    """Where a fit is: the start that is running, and the best of those before it."""

    state: State
    best: Finished | None = None


class Checkpoint:
    """The file of one job. When it is written depends on the clock, but the map never does."""

    def __init__(self, path: FilePath, job: Job) -> None:
        self._path, self._job = path, job
        self._identity = {
            "settings": fingerprint.of_settings(job),
            "data": fingerprint.of_data(job),
        }
        self._written: tuple[tuple[int, int], int] | None = None
        self._due = 0.0

    def read(self, driver: Driver) -> Run | None:
        """Return the saved run, if there is one; refuse a file from any other job."""
        from csom import __version__

        if _is_unused(self._path):
            return None
        with _storage.reading(self._path) as (kind, document):
            if kind != KIND:
                objection = "is a saved model, not a checkpoint"
            elif document["csom"] != __version__:
                objection = f"was written by csom {document['csom']}, and this is {__version__}"
            elif not (objection := self._difference(document)):
                best = document["best"]
                run = Run(self._restored(document["state"], driver))
                if best is not None:
                    run.best = Finished(float(best["loss"]), self._restored(best["state"], driver))
                self._written = _place(run)
                return run
        raise ValueError(
            f"{os.fspath(self._path)} {objection}. "
            "To start afresh, delete it or pass another path as checkpoint."
        )

    def write_if_due(self, run: Run) -> None:
        """Write `run`, unless that would take a noticeable share of the fit's time."""
        if time.monotonic() >= self._due:
            self.write(run)

    def write(self, run: Run) -> None:
        """Replace the file with `run`, which must be between two steps."""
        from csom import __version__

        if _place(run) == self._written:
            return
        began, best = time.monotonic(), run.best
        document = {
            "csom": __version__,
            **self._identity,
            "state": _described(run.state),
            "best": best and {"loss": best.loss, "state": _described(best.state)},
        }
        _storage.write(self._path, KIND, document)
        self._written = _place(run)
        self._due = (now := time.monotonic()) + WORK_PER_WRITE * (now - began)

    def _difference(self, document: Document) -> str:
        # Data comes first, since an automatic shape, and so sigma, follow from it.
        for part in ("data", "settings"):
            for name, value in self._identity[part].items():
                if (saved := document[part][name]) != value:
                    is_digest = isinstance(value, dict) or isinstance(saved, dict)
                    detail = "not the same" if is_digest else f"{saved!r:.80}, not {value!r:.80}"
                    return f"is the checkpoint of a fit with other {part} ({name}: {detail})"
        return ""

    def _restored(self, document: Document, driver: Driver) -> State:
        job, (seed, start) = self._job, document["seed"]
        state = State((int(seed), int(start)), kept=dict(document["kept"]))
        width = job.space.n_features
        if document["is_projected"]:
            state.subspace = driver.subspace  # type: ignore[attr-defined]
            width = len(state.subspace.outward)
        shape = (job.topology.n_units, width)
        state.codebook = _storage.array(document, "codebook", np.float64, shape).copy()
        lines = _storage.array(document, "history", np.float64, (None, 4), finite=False).tolist()
        state.history = [Record(sigma, rate, int(n), error) for sigma, rate, n, error in lines]
        state.rng.bit_generator.state = document["rng"]
        return state


def check_path(path: Any) -> None:
    """Report a path that cannot hold a checkpoint, before any data is read."""
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise TypeError(f"checkpoint must be the path of a file, not {path!r}.")
    if os.path.exists(path) and not os.path.isfile(path):
        raise ValueError(f"checkpoint={os.fspath(path)!r} is not a regular file. Name a file.")
    if not os.path.isdir(folder := os.path.dirname(os.path.realpath(path))):
        raise FileNotFoundError(f"The checkpoint's folder {folder} does not exist. Create it.")


def _is_unused(path: FilePath) -> bool:
    # Writes are atomic, so an empty file is none of ours: it is a name reserved by mkstemp.
    return not os.path.exists(path) or not os.path.getsize(path)


def _place(run: Run) -> tuple[tuple[int, int], int]:
    return run.state.seed, len(run.state.history)


def _described(state: State) -> Document:
    return {
        "seed": state.seed,
        "codebook": state.codebook,
        "is_projected": state.subspace is not None,
        "history": np.array(state.history, np.float64).reshape(-1, len(Record._fields)),
        "rng": state.rng.bit_generator.state,
        "kept": state.kept,
    }
