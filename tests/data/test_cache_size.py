"""The cache keeps to its limit, and drops nothing that is needed or that can't be made again."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

from lode_tune import InputError
from lode_tune.data.cache_size import cached_files
from lode_tune.data.readers import cache
from lode_tune.files import cache_folder
from tests.data.images import fill

HOLDER = """
import sys, pathlib
from lode_tune.data.cache_size import hold
hold(pathlib.Path(sys.argv[1]))
print(flush=True)
input()
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LODE_TUNE_CACHE", str(tmp_path / "cache"))
    fill(tmp_path / "images", "a", "b")
    return tmp_path / "cache"


def written(file):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(bytes(2**20))
    return file


def test_past_the_limit_the_images_that_are_longest_unused_go(load, caplog, monkeypatch):
    def is_decoded(side):
        load("images", image_size=side)
        return "Decoding" in caplog.text

    is_decoded(40)
    limit = 2.5 * sum(cached_files().values())
    monkeypatch.setenv("LODE_TUNE_CACHE_GIB", f"{limit / 2**30:.12f}")
    assert [is_decoded(side) for side in (39, 40, 41, 40, 39)] == [True, False, True, False, True]
    assert sum(cached_files().values()) <= limit
    monkeypatch.setenv("LODE_TUNE_CACHE_GIB", "0")
    assert [is_decoded(side) for side in (42, 42)] == [True, False] and len(cached_files()) == 1


@pytest.mark.parametrize("decoded_before", [False, True])
def test_mapped_images_stay_for_a_worker_that_opens_them_later(load, cli, monkeypatch, decoded_before):
    monkeypatch.setattr(cache, "MOST_BYTES_IN_MEMORY", 0)
    if decoded_before:
        with monkeypatch.context() as patch:
            patch.setattr(cache, "hold", lambda file: None)
            load("images")
    monkeypatch.setenv("LODE_TUNE_CACHE_GIB", "0")
    images = load("images").train.images
    load("images", image_size=5)
    assert "in use by a running command" in cli("cache", "--clear")[1]
    assert np.array_equal(pickle.loads(pickle.dumps(images))[:], images[:])


def test_another_commands_file_stays_until_that_command_is_dead(folder, cli):
    file = written(folder / "decoded" / f"{'a' * 32}.pixels")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, file], **pipes) as holder:
        holder.stdout.readline()
        cli("cache", "--clear")
        assert file.exists()
        holder.kill()
    cli("cache", "--clear")
    assert not file.exists()


def test_the_command_counts_and_clears_only_what_can_be_made_again(folder, cli, load):
    names = ["tiny-imagenet-200/wnids.txt", "cifar-10-python.tar.gz", "decoded/mine.pixels", "features/a.npy"]
    theirs = [written(folder / name) for name in (*names, f"{'a' * 32}.arrays", f"features/{'a' * 32}.npy")]
    left_by_a_kill = written(folder / "decoded" / f".{'a' * 32}.pixels.1234abcd.partial")
    load("images")
    code, printed, _ = cli("cache")
    assert code == 0 and f"{folder}: 1.0 MiB" in printed and "20 GiB" in printed
    assert "0.0 MiB" in cli("cache", "--clear")[1] and not left_by_a_kill.exists()
    assert {file for file in folder.rglob("*") if file.is_file()} == set(theirs)


@pytest.mark.parametrize("limit", ["20GB", "-1", "nan", "0,5"])
def test_a_limit_that_is_no_number_is_refused(load, monkeypatch, limit):
    monkeypatch.setenv("LODE_TUNE_CACHE_GIB", limit)
    with pytest.raises(InputError, match="Give a number of GiB"):
        load("images")


def test_without_our_variable_the_cache_is_in_the_users_cache_folder(tmp_path, monkeypatch):
    monkeypatch.delenv("LODE_TUNE_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", os.fspath(tmp_path))
    assert cache_folder() == tmp_path / "lode-tune"
