"""The container of every ``.csom`` file: JSON and raw arrays under one checksum.

A *document* is a dict with string keys. It may hold None, bools, numbers, strings, NumPy arrays
of plain numbers, and lists, tuples and dicts of those. docs/format.md gives the bytes.
"""

from __future__ import annotations

import math
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from csom import _checks
from csom._atomic import FilePath, replacing

Document = dict[str, Any]

VERSION = 1
MAGIC = b"\x89CSOM\r\n\x1a"  # like PNG's, it does not survive a transfer in text mode
PREAMBLE = struct.Struct("<8sIIQ")  # magic, version, bytes of JSON, bytes of arrays
DIGEST_BYTES = 32
ALIGNMENT = 8
MOST_JSON_BYTES = 1 << 26
DTYPES = ("|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f4", "<f8")

_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


class ModelFileError(ValueError):
    """A file is not a whole, unaltered ``.csom`` file that this version can read."""


def write(path: FilePath, kind: str, document: Document) -> None:
    """Write `document` atomically. Equal documents give equal bytes."""
    import hashlib
    import json

    blocks: list[NDArray[np.uint8]] = []
    header = {"kind": kind, "content": _encode(document, blocks)}
    text = json.dumps(header, allow_nan=False, separators=(",", ":")).encode("ascii")
    text += b" " * (-len(text) % ALIGNMENT)
    if len(text) > MOST_JSON_BYTES:
        raise ValueError(f"The names and settings take over {MOST_JSON_BYTES >> 20} MB to save.")
    preamble = PREAMBLE.pack(MAGIC, VERSION, len(text), sum(map(len, blocks)))
    digest = hashlib.sha256()
    with replacing(path) as file:
        for piece in [memoryview(preamble + text), *(block.data for block in blocks)]:
            digest.update(piece)
            file.write(piece)
        file.write(digest.digest())


@contextmanager
def reading(path: FilePath) -> Iterator[tuple[str, Document]]:
    """Yield a file's kind and document, whose arrays are read-only.

    Rebuild objects inside the block: a missing key or a wrong type there becomes a
    `ModelFileError` that names the file.
    """
    import json

    with open(path, "rb") as file:
        text, data = _verified_parts(file, os.fspath(path))
    with blaming(path):
        header = json.loads(text)
        yield header["kind"], _decode(header["content"], data)


@contextmanager
def blaming(path: FilePath) -> Iterator[None]:
    """Report the errors that a malformed document causes as faults of its file."""
    try:
        yield
    except ModelFileError:
        raise
    except _MALFORMED as error:
        problem = f"it lacks the entry {error}" if isinstance(error, KeyError) else error
        raise ModelFileError(f"{path} does not hold what csom writes: {problem}") from error


def array(
    document: Document, key: str, dtype: Any, shape: tuple[int | None, ...], finite: bool = True
) -> NDArray[Any]:
    """Return ``document[key]`` after checking it. None in `shape` allows any length.

    `dtype` is a NumPy type, or a family such as ``np.floating``.
    """
    value = document[key]
    if not (
        isinstance(value, np.ndarray)
        and np.issubdtype(value.dtype, dtype)
        and value.ndim == len(shape)
        and all(wanted in (None, got) for wanted, got in zip(shape, value.shape, strict=True))
    ):
        raise ValueError(f"{key} must be an array of {dtype.__name__} with shape {shape}.")
    if finite and not np.isfinite(value).all():
        raise ValueError(f"{key} holds NaN or infinity.")
    return value


def _verified_parts(file: BinaryIO, name: str) -> tuple[bytes, NDArray[np.uint8]]:
    """Return the JSON and the arrays' bytes. No length is trusted beyond the file's real size."""
    import hashlib

    preamble, size = file.read(PREAMBLE.size), os.fstat(file.fileno()).st_size
    if not MAGIC.startswith(preamble[: len(MAGIC)]):
        raise ModelFileError(f"{name} is not a csom model file. SOM.save or `csom fit` writes one.")
    if len(preamble) < PREAMBLE.size:
        raise ModelFileError(f"{name} is truncated: it has only {size} bytes. Copy it again.")
    _, version, n_text, n_data = PREAMBLE.unpack(preamble)
    if version > VERSION:
        raise ModelFileError(
            f"{name} has format version {version}, but this csom reads up to {VERSION}. "
            "Upgrade csom."
        )
    expected = PREAMBLE.size + n_text + n_data + DIGEST_BYTES
    if size != expected:
        raise ModelFileError(
            f"{name} is {'truncated' if size < expected else 'oversized'}: it has {size:,} bytes, "
            f"but should have {expected:,}. Copy it again."
        )
    if n_text > MOST_JSON_BYTES:
        raise ModelFileError(f"{name} is oversized: its header is over {MOST_JSON_BYTES >> 20} MB.")
    _checks.fits_in_memory(n_data, f"Loading {name}", "Use a machine with more.")
    text, data = file.read(n_text), np.frombuffer(file.read(n_data), np.uint8)
    digest = hashlib.sha256(preamble + text)
    digest.update(data.data)
    if digest.digest() != file.read():
        raise ModelFileError(
            f"{name} was altered or damaged after it was saved: its checksum does not match. "
            "Copy it again."
        )
    return text, data


def _encode(value: Any, blocks: list[NDArray[np.uint8]]) -> Any:
    """Return `value` as plain JSON, and add the bytes of its arrays to `blocks`."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        items = [item if type(item) is str else _encode(item, blocks) for item in value]
        return items if isinstance(value, list) else {"$tuple": items}
    if isinstance(value, dict):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: _encode(item, blocks) for key, item in value.items()}
        return {"$dict": [_encode(list(pair), blocks) for pair in value.items()]}
    if isinstance(value, np.ndarray) and (dtype := value.dtype.newbyteorder("<").str) in DTYPES:
        offset = sum(map(len, blocks))
        blocks.append(np.ascontiguousarray(value, dtype).reshape(-1).view(np.uint8))
        blocks.append(np.zeros(-value.nbytes % ALIGNMENT, np.uint8))
        return {"$array": {"dtype": dtype, "shape": list(value.shape), "offset": offset}}
    raise TypeError(f"{value!r:.60} cannot be saved: use plain numbers, strings and arrays.")


def _decode(value: Any, data: NDArray[np.uint8]) -> Any:
    match value:
        case list():
            return [item if type(item) is str else _decode(item, data) for item in value]
        case {"$float": "nan" | "inf" | "-inf" as text}:
            return float(text)
        case {"$tuple": list(items)}:
            return tuple(_decode(items, data))
        case {"$dict": list(pairs)}:
            return dict(_decode(pairs, data))
        case {"$array": {"dtype": dtype, "shape": list(shape), "offset": int(offset)}}:
            if dtype not in DTYPES or min(offset, *shape, 0) < 0 or offset % ALIGNMENT:
                raise ValueError(f"{value} does not describe an array.")
            stored = np.frombuffer(data.data, dtype, math.prod(shape), offset).reshape(shape)
            return stored.astype(stored.dtype.newbyteorder("="), copy=False)
        case dict():
            return {key: _decode(item, data) for key, item in value.items()}
    return value
