"""A study records its data's fingerprint, so the same files must always give the same one."""

import numpy as np

from tests.data.images import fill, save


def test_an_ordinary_folder_keeps_its_fingerprint(tmp_path, load):
    fill(tmp_path, "train/10", "train/9", "train/9/more", "valid/10", "valid/9")
    assert load().fingerprint.startswith("sha256:38b64c6cf3fd8e2d")


def test_every_sixteen_bit_value_keeps_its_level(tmp_path, load):
    for number in range(8):
        image = np.roll(np.arange(65536, dtype="u2"), number).reshape(256, 256, 1)
        save(tmp_path / "ab"[number % 2] / f"{number}.png", image)
    assert load().fingerprint.startswith("sha256:20aaa8cb82650972")
