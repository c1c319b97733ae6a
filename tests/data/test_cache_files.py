"""A cache file is either right or made again."""

import numpy as np
import pytest

from lode_tune.data.cache_files import read_arrays, write_arrays
from lode_tune.data.readers import cache
from tests.data.images import fill


def flipped(content, bit):
    changed = bytearray(content)
    changed[bit // 8] ^= 1 << bit % 8
    return bytes(changed)


def test_no_flipped_bit_and_no_cut_goes_unnoticed(tmp_path):
    write_arrays(file := tmp_path / "a.arrays", features=np.arange(6.0).reshape(3, 2))
    assert read_arrays(file)["features"].tolist() == [[0, 1], [2, 3], [4, 5]]
    whole = file.read_bytes()
    flips = [flipped(whole, bit) for bit in range(8 * len(whole))]
    for damaged in [*flips, *(whole[:end] for end in range(len(whole))), whole + b"\0"]:
        file.write_bytes(damaged)
        assert read_arrays(file) is None


@pytest.mark.parametrize("most_bytes", [0, 2**20], ids=["mapped", "in memory"])
def test_damaged_decoded_images_are_decoded_again(tmp_path, load, monkeypatch, most_bytes):
    monkeypatch.setenv("LODE_TUNE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "MOST_BYTES_IN_MEMORY", most_bytes)
    fill(tmp_path / "images", "a", "b")
    expected = load("images").fingerprint
    files = [file for file in (tmp_path / "cache" / "decoded").iterdir() if file.stat().st_size]
    assert len(files) == (1 if most_bytes else 2)
    for file in files:
        whole = file.read_bytes()
        for damaged in [b"", whole[:-1], *(flipped(whole, bit) for bit in range(0, 8 * len(whole), 397))]:
            file.write_bytes(damaged)
            assert load("images").fingerprint == expected and file.read_bytes() != damaged
        file.unlink()
        assert load("images").fingerprint == expected
