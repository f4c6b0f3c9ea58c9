import errno
import hashlib
import os
import signal
import subprocess
import sys

import numpy as np
import pytest

from csom import _storage
from csom._atomic import replacing
from csom._storage import ModelFileError

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and signals")


def read(path):
    with _storage.reading(path) as (kind, document):
        return kind, document


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "file.csom"
    _storage.write(path, "test", {"values": np.arange(5.0)})
    return path


def test_a_document_comes_back_with_its_types(path):
    document = {
        "plain": [None, True, 2**100, 0.1, "né\ud800", np.inf, -np.inf],
        "pair": (1, (2, None)),
        "keys": {1: "a", "$array": 2},
        "rng": np.random.default_rng(0).bit_generator.state,
    }
    _storage.write(path, "test", document)
    assert read(path) == ("test", document)


@pytest.mark.parametrize("dtype", ["?", "u1", ">i4", "i8", "f4", ">f8"])
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 5)])
def test_arrays_come_back_native_and_aligned(path, rng, dtype, shape):
    values = np.array(rng.integers(0, 99, shape), dtype).T
    _storage.write(path, "test", {"odd": np.ones(3, bool), "values": values})
    loaded = read(path)[1]["values"]
    np.testing.assert_array_equal(
        loaded, values.astype(values.dtype.newbyteorder("=")), strict=True
    )
    assert loaded.flags.aligned


@pytest.mark.parametrize("value", [print, np.array([None]), {1}])
def test_objects_are_refused_and_the_old_file_stays(path, value):
    before = path.read_bytes()
    with pytest.raises(TypeError, match="cannot be saved"):
        _storage.write(path, "test", {"value": value})
    assert path.read_bytes() == before


def test_every_truncation_is_named(path):
    whole = path.read_bytes()
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        with pytest.raises(ModelFileError, match=r"file\.csom is truncated"):
            read(path)


def test_a_change_to_any_byte_is_noticed(path):
    whole = path.read_bytes()
    for place in range(len(whole)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        with pytest.raises(ModelFileError, match=r"file\.csom"):
            read(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda whole: whole + b"\0", "oversized"),
        (lambda whole: whole[:8] + b"\2" + whole[9:], "format version 2.*Upgrade csom"),
        (lambda whole: whole[:16] + b"\xff" * 8 + whole[24:], "truncated"),
        (lambda whole: whole[:-40] + b"\1" + whole[-39:], "altered"),
        (lambda whole: b"a,b\n1,2\n", "not a csom model file"),
    ],
)
def test_the_error_names_the_cause(path, change, message):
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(ModelFileError, match=message):
        read(path)


@pytest.mark.parametrize(
    "content",
    [
        '{"$array":{"dtype":"|O","shape":[1],"offset":0}}',
        '{"$array":{"dtype":"<f8","shape":[1000000000000,1000000000000],"offset":0}}',
        '{"$array":{"dtype":"<f8","shape":[-1],"offset":0}}',
        '{"$array":{"dtype":"<f8","shape":[1],"offset":8}}',
        "[" * 100_000,
    ],
    ids=["objects", "huge", "negative", "outside", "deep"],
)
def test_a_right_checksum_does_not_make_a_header_trusted(path, content):
    text = f'{{"kind":"test","content":{content}}}'.encode()
    body = _storage.PREAMBLE.pack(_storage.MAGIC, 1, len(text), 8) + text + bytes(8)
    path.write_bytes(body + hashlib.sha256(body).digest())
    with pytest.raises(ModelFileError, match="does not hold what csom writes"):
        read(path)


def test_a_full_disk_leaves_the_old_file_and_no_draft(path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*file\.csom'"):
        _storage.write(path, "test", {})
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@posix_only
def test_a_kill_while_writing_leaves_the_old_file(path):
    before = path.read_bytes()
    script = (
        "import os, sys\nfrom csom._atomic import replacing\n"
        "with replacing(sys.argv[1]) as file:\n"
        "    file.write(bytes(1 << 20)); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == -signal.SIGKILL
    assert path.read_bytes() == before


@posix_only
def test_replacing_keeps_links_and_permissions(path):
    link = path.with_name("link")
    link.symlink_to(path)
    path.chmod(0o600)
    with replacing(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)


def test_a_missing_folder_is_reported_under_the_given_name(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"map\.csom'"):
        _storage.write(tmp_path / "absent" / "map.csom", "test", {})
