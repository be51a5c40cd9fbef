import os
import struct

import numpy as np
import pytest

from ncgt_stream import checkpoint
from ncgt_stream.checkpoint import DamagedCheckpointError
from ncgt_stream.errors import UserError

RECORD = np.dtype([("flag", "i1"), ("pair", "f8", (2,)), ("inner", [("n", "u2")])], align=True)


def test_arrays_and_document_come_back_exactly(tmp_path):
    arrays = {
        "records": np.ones(3, RECORD),
        "empty": np.zeros((0, 2)),
        "strided": np.arange(12).reshape(3, 4).T,
        "scalar": np.array(7),
    }
    meta = {"clock": -np.inf, "large": 2**64, "name": "José"}
    checkpoint.write(tmp_path / "file", arrays, meta)
    found, found_meta = checkpoint.read(tmp_path / "file")
    assert found_meta == meta
    for name, array in arrays.items():
        np.testing.assert_array_equal(found[name], array, strict=True)
        assert found[name].flags.writeable
    assert found["records"].dtype.isalignedstruct


def test_every_flipped_byte_and_every_cut_is_noticed(tmp_path):
    path = tmp_path / "file"
    checkpoint.write(path, {"a": np.arange(4)}, {"b": 1})
    whole = path.read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 0x41]) + whole[at + 1 :] for at in range(len(whole))]
    for damaged in [*flipped, *(whole[:at] for at in range(len(whole))), whole + b"\0"]:
        path.write_bytes(damaged)
        with pytest.raises(DamagedCheckpointError):
            checkpoint.read(path)


def test_a_newer_format_is_refused_and_not_taken_for_damage(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "FORMAT", newer := checkpoint.FORMAT + 1)
        checkpoint.write(tmp_path / "file", {}, {})
    assert struct.unpack_from("<I", (tmp_path / "file").read_bytes(), 8) == (newer,)
    with pytest.raises(UserError, match=f"format {newer}") as caught:
        checkpoint.read(tmp_path / "file")
    assert not isinstance(caught.value, DamagedCheckpointError)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    checkpoint.write(tmp_path / "file", {}, {"which": "old"})
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        checkpoint.write(tmp_path / "file", {}, {"which": "new"})
    assert os.listdir(tmp_path) == ["file"]
    assert checkpoint.read(tmp_path / "file")[1] == {"which": "old"}


def test_objects_are_not_pickled(tmp_path):
    with pytest.raises(TypeError, match="objects"):
        checkpoint.write(tmp_path / "file", {"a": np.array(["x", 1], object)}, {})
