import errno
from contextlib import suppress

import numpy as np
import pytest

from maple_gym.core.system.files import atomic_write, read_arrays, sole_writer, write_text


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "answers.json"
    path.write_text("old")

    def interrupted():
        with atomic_write(path) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [(entry.name, entry.read_text()) for entry in tmp_path.iterdir()] == [(path.name, "old")]


def test_a_full_disk_names_the_file_and_leaves_the_old_one(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (path := tmp_path / "answers.json").write_text("old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match=r"No space left on device: '.*answers\.json'"):
        write_text(path, "new")
    assert [entry.read_text() for entry in tmp_path.iterdir()] == ["old"]


def test_the_next_writer_clears_away_a_killed_ones_draft_and_no_other(tmp_path):
    for name in (".a.json.0123abcd.part", ".b.json.0123abcd.part", ".notes.part"):
        (tmp_path / name).touch()
    for part, left in (("a.json", 2), ("", 1)):
        with sole_writer(tmp_path, part):
            assert len(list(tmp_path.glob("*.part"))) == left


def test_no_changed_byte_gives_other_arrays(tmp_path):
    numbers, path = np.arange(90, dtype=np.int8), tmp_path / "a.npz"
    np.savez(path, numbers=numbers)
    whole = path.read_bytes()
    assert read_arrays(path)["numbers"].tolist() == numbers.tolist()
    for k in range(len(whole)):
        path.write_bytes(whole[:k] + bytes([whole[k] ^ 1]) + whole[k + 1 :])
        with suppress(ValueError, KeyError):
            assert read_arrays(path)["numbers"].tolist() == numbers.tolist()
